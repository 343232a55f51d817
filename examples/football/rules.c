/* Puts the rules together: the order of the systems, and what they share. */
#include "rules.h"

/* Each client runs the predicted ones too, for every car, the ball and the platform. */
static const tw_system_desc systems[] = {
    {.name = "seat players", .run = seat_players},
    {.name = "drive bots", .run = drive_bots},
    {.name = "drive cars", .run = drive_cars, .predicted = true},
    {.name = "step physics", .run = step_physics, .predicted = true},
    {.name = "move platform", .run = move_platform, .predicted = true},
    {.name = "board platform", .run = board_platform, .predicted = true},
    {.name = "kick off", .run = kick_off, .predicted = true},
    {.name = "score goals", .run = score_goals},
    {0},
};

#define END PITCH_HALF_LENGTH
#define SIDE PITCH_HALF_WIDTH
#define NET (PITCH_HALF_LENGTH + GOAL_DEPTH)
#define POST GOAL_HALF_WIDTH
#define BEVEL CORNER_BEVEL

const tw_vec2 outline[OUTLINE_CORNERS] = {
    {END - BEVEL, SIDE},  {END, SIDE - BEVEL},  {END, POST},          {NET, POST},
    {NET, -POST},         {END, -POST},         {END, BEVEL - SIDE},  {END - BEVEL, -SIDE},
    {BEVEL - END, -SIDE}, {-END, BEVEL - SIDE}, {-END, -POST},        {-NET, -POST},
    {-NET, POST},         {-END, POST},         {-END, SIDE - BEVEL}, {BEVEL - END, SIDE},
};

tw_result create_schedule(tw_schedule **out, tw_error *err) {
    tw_result result = tw_schedule_create(NULL, out, err);
    return result == TW_OK ? tw_schedule_add_all(*out, systems, err) : result;
}

tw_entity first_with(const tw_world *world, tw_type_id component) {
    tw_query q = tw_query_begin(world, &(tw_query_desc){.all = {component}});
    return tw_query_next(&q) ? q.entity : 0;
}

football_body body_in_world(const tw_world *world, tw_entity entity) {
    tw_transform place;
    tw_entity_transform(world, entity, &place);
    return (football_body){{place.position.x, place.position.y}, tw_transform_angle(place)};
}

void set_body_in_world(tw_world *world, tw_entity entity, football_body body) {
    tw_transform place = {{body.at.x, body.at.y, 0},
                          tw_quat_from_axis_angle((tw_vec3){0, 0, 1}, body.facing)};
    tw_entity_set_transform(world, entity, place);
}
