/* The player list (roster): who is playing, and each one's input for this tick.
 *
 * A server keeps it; so does a game with no network, or a test, with the calls at the end. They
 * also add bots beside a server's clients, which stay until the server starts over with a world.
 * Joins and leaves made between two ticks show throughout the second. */
#ifndef TICKWIRE_PLAYER_H
#define TICKWIRE_PLAYER_H

#include <tickwire/world.h>

TW_BEGIN_API

typedef struct tw_player_info {
    tw_player id;
    char name[TW_NAME_SIZE];
    bool joined;   /* this is its first tick */
    bool left;     /* this is its last; both may be set */
    bool away;     /* its connection is lost, and it may yet come back */
    uint32_t team; /* 0 is none */
    /* For lag compensation: the interpolated tick on its screen when it made this tick's input. */
    double shown_tick;
    double
        predicted_tick; /* as `shown_tick`, for the entities that it predicts; 0 is the present */
    uint64_t reserved[3];
} tw_player_info;

/* Players come in the order of their ids. A pointer is NULL when there is no such player, and is
 * otherwise good until one is added or the next tick begins. */
uint32_t tw_player_count(const tw_world *world);
const tw_player_info *tw_player_at(const tw_world *world, uint32_t place);
const tw_player_info *tw_player_find(const tw_world *world, tw_player player);
/* NULL too while the player has no input of this type. */
const void *tw_player_input(const tw_world *world, tw_player player, tw_type_id input);

/* The first active entity that a player owns and that has `component`, such as its avatar. 0 when
 * there is none, and for player 0, which is what a client is until it is connected. It looks
 * through all that players own, so to visit every player's entity use one query and
 * tw_entity_owner. */
tw_entity tw_player_entity(const tw_world *world, tw_player player, tw_type_id component);

/* Puts a player on a team, or with 0 on none, until it leaves or its server starts over with a
 * world. A game with a server calls this too, in a system that runs alone or between ticks. */
tw_result tw_player_set_team(tw_world *world, tw_player player, uint32_t team);

/* A longer name is cut at a whole character; NULL is "". TW_ERR_EXISTS for a player who is there
 * and not leaving. Adding one whose leave no tick has seen yet takes the leave back. */
tw_result tw_player_add(tw_world *world, tw_player player, const char *name);
/* Its entities stay: what becomes of them is the game's rule. */
tw_result tw_player_remove(tw_world *world, tw_player player);
tw_result tw_player_set_away(tw_world *world, tw_player player, bool away);
tw_result tw_player_set_shown_tick(tw_world *world, tw_player player, double shown_tick);
tw_result tw_player_set_predicted_tick(tw_world *world, tw_player player, double predicted_tick);
/* Copies `value`, which holds until it is replaced. NULL leaves the player with none. */
tw_result tw_player_set_input(tw_world *world, tw_player player, tw_type_id input,
                              const void *value);

TW_END_API
#endif
