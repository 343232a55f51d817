/* Interest management (area of interest, relevancy): which entities each player is sent.
 *
 * Its owner always sees an entity and its ancestors, and a spectator sees all,
 * owner-only data too. For the others, unless tw_server_set_visibility says otherwise, an entity is
 * seen:
 *
 *  1. with the target of its `visible_with` reference, or else with its parent;
 *  2. within the radius of the player's viewpoint, if it has a position;
 *  3. by nobody, if it has a `visible_with` reference that is null;
 *  4. by everybody.
 *
 * Where references form a cycle, its members that have another reference, a parent, a
 * position or a group go by that instead, and the rest are seen with them. If none has, everybody
 * sees them. */
#ifndef TICKWIRE_INTEREST_H
#define TICKWIRE_INTEREST_H

#include <tickwire/ecs.h>

TW_BEGIN_API

typedef struct tw_server tw_server;

typedef struct tw_interest {
    float radius; /* 0 is any distance */
    /* Hysteresis: how much further an entity must go to leave the view again; 0 selects a tenth of
     * the radius.
     */
    float margin;
    /* Movement across the edge is noticed within this many ticks; 0 selects a tenth of a second.
     * Any other change, a teleport too, is noticed in its own tick. */
    uint32_t refresh_ticks;

    /* The game's own rule, asked each tick about each entity that a player would see but does not
     * own. Returns the priority to send it with, or 0 to hide it and what is seen with it. It runs
     * on the server's jobs, and only reads. May be NULL. */
    uint16_t (*rule)(void *game, const tw_world *world, tw_player player, tw_entity entity,
                     uint16_t priority);

    /* A client predicts the `predicted_by_all` entities within this distance of its viewpoint, and
     * those with no position. One stays predicted until it is a tenth further. 0 is all it sees,
     * and a negative value is none. */
    float prediction_radius;

    /* The most entities in a player's view; 0 is no limit. The nearest are kept, each with all that
     * is seen with it. These count, but are never left out: what the player owns and all that is
     * seen with that, its ancestors, its viewpoint, and what is seen at any distance. */
    uint32_t max_view;
    uint64_t reserved[3];
} tw_interest;

typedef enum tw_seen {
    TW_SEEN_BY_DEFAULT,
    TW_SEEN_ALWAYS,
    TW_SEEN_NEARBY, /* by its own position, whatever it references */
    TW_SEEN_BY_OWNER,
    TW_SEEN_WITH /* by those who see `with` */
} tw_seen;

typedef struct tw_visibility {
    tw_seen seen;
    tw_entity with;
    uint32_t group; /* a room or a team: only its members see it, and only if `seen` lets them */
    /* Under a bandwidth budget, what its priority accumulator gains for each snapshot that it
     * waits; 0 selects 1. An entity that a player owns and that has a `predicted` field never
     * waits. */
    uint16_t priority;
    uint64_t reserved[2];
} tw_visibility;

/* All of these take effect in the present tick, and fail with TW_ERR_NOT_FOUND for an unknown
 * entity or player. */

/* It belongs to the entity: it holds for its life, through tw_server_set_world, and in a copy or a
 * save of its world. NULL restores the default. */
tw_result tw_server_set_visibility(tw_server *server, tw_entity entity,
                                   const tw_visibility *visibility, tw_error *err);

/* The entity whose position a player sees from. While there is none, the server picks one that the
 * player owns and keeps to it. When that goes, the player sees from the same place until it has a
 * new entity, or one with the same components. What else it owns, such as a missile in flight, is
 * used only after five seconds. */
tw_result tw_server_set_viewpoint(tw_server *server, tw_player player, tw_entity entity,
                                  tw_error *err);

enum { TW_MAX_GROUPS = 16 };

/* Replaces the groups that a player is in, until it leaves or the world changes. More than
 * TW_MAX_GROUPS is TW_ERR_LIMIT. */
tw_result tw_server_set_groups(tw_server *server, tw_player player, const uint32_t *groups,
                               uint32_t count, tw_error *err);

/* Replaces the descriptor's `max_view`. */
void tw_server_set_max_view(tw_server *server, uint32_t max_view);

/* Whether the entity was in the player's view when the last tick ended. */
bool tw_server_sees(const tw_server *server, tw_player player, tw_entity entity);

TW_END_API
#endif
