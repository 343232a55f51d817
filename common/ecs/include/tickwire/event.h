/* Events: things that happen in a tick, for later systems and for clients.
 *
 * An event stays in the world until the next tick begins. One that is emitted between two ticks
 * belongs to the second, so all of that tick's systems see it. */
#ifndef TICKWIRE_EVENT_H
#define TICKWIRE_EVENT_H

#include <tickwire/math.h>
#include <tickwire/world.h>

TW_BEGIN_API

typedef enum tw_reach {
    TW_REACH_LOCAL,    /* this world's systems alone */
    TW_REACH_EVERYONE, /* and every client */
    TW_REACH_PLAYER,   /* and `player` */
    TW_REACH_VIEWERS,  /* and the clients that see either of `entities` */
    TW_REACH_TEAM,     /* and the players of `team` */
    TW_REACH_GROUP,    /* and the clients in `group` */
    TW_REACH_NEAR      /* and those in `group` whose viewpoint is within `radius` of `centre` */
} tw_reach;

/* Whom a server sends an event to. Zeroed, it is nobody. */
typedef struct tw_audience {
    tw_reach reach;
    tw_player player;
    tw_entity entities[2];
    uint32_t team;  /* nobody is on team 0 */
    uint32_t group; /* everybody is in group 0 */
    tw_vec3 centre;
    float radius;
    /* Who it comes from, such as the player who speaks, or 0. Unreliable events share what
     * bandwidth there is equally among their sources. Clients are not told. */
    uint64_t source;
} tw_audience;

tw_audience tw_to_systems(void);
tw_audience tw_to_everyone(void);
tw_audience tw_to_player(tw_player player);
/* `other` may be 0. */
tw_audience tw_to_viewers(tw_entity entity, tw_entity other);
tw_audience tw_to_team(uint32_t team);
/* The groups are those of tw_server_set_groups. */
tw_audience tw_to_group(uint32_t group);
/* Set `group` in the result to keep it within a room. To a spectator every point is near. */
tw_audience tw_to_near(tw_vec3 centre, float radius);

/* Whether it is a player, a team or a group, and so not for whoever looks on. */
bool tw_audience_is_private(const tw_audience *to);

typedef struct tw_event {
    tw_type_id type;
    const void *value; /* a struct of that type */
    tw_tick tick;
    tw_player sender; /* the client that sent it, or 0 */
    /* On a client it is zeroed, or names its own player if it was for a player, team or group. */
    tw_audience audience;
    uint64_t reserved[2];
} tw_event;

/* Copies `value`; NULL is the defaults. TW_ERR_ARGUMENT when `type` is no event of the schema. */
tw_result tw_event_emit(tw_world *world, tw_type_id type, const void *value, tw_audience to);
/* The same for an event from elsewhere, which keeps its sender and, unless that is 0, its tick. */
tw_result tw_event_post(tw_world *world, const tw_event *event);

/* Reads the events of one type, or of any for 0, in the order of emission. `*cursor` starts at 0.
 * A loop also meets the events that it emits. The value is good until the next tick begins. */
bool tw_event_next(const tw_world *world, tw_type_id type, uint32_t *cursor, tw_event *out);

TW_END_API
#endif
