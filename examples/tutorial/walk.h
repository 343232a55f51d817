/* The one rule that both ends run: the server for everybody, and a client for its own player. */
#include "coins.h"

enum { FIELD_SIZE = 20, WALK_SPEED = 8 };

static void walk(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {COINS_PLACE}});
    while (tw_query_next(&q)) {
        tw_player owner = tw_entity_owner(step->world, q.entity);
        const coins_controls *controls = coins_controls_of(step->world, owner);
        if (!controls) continue;

        tw_vec2 move = tw_vec2_scale(tw_vec2_normalize(controls->heading), WALK_SPEED * step->dt);
        tw_vec2 *at = &coins_place_of(&q)->at;
        at->x = tw_clamp(at->x + move.x, 0, FIELD_SIZE);
        at->y = tw_clamp(at->y + move.y, 0, FIELD_SIZE);
    }
}

static const tw_system_desc walk_system = {.name = "walk", .run = walk, .predicted = true};
