/* Who is on which team, for deciding who is sent team-only data: the roster as of the last frame.
 */
#ifndef TW_SERVER_INTEREST_TEAMS_H
#define TW_SERVER_INTEREST_TEAMS_H

#include <tickwire/world.h>

enum { TW_TEAM_COUNTERS = 256 };

typedef struct tw_team_member {
    tw_player player;
    uint32_t team;
} tw_team_member;

/* Starts zeroed. */
typedef struct tw_teams {
    tw_team_member *members; /* the players that have a team, in the order of their ids */
    uint32_t count, capacity;
    uint32_t changes[TW_TEAM_COUNTERS]; /* by the low bits of a team: its joins and leaves */
} tw_teams;

/* False when memory is short, and then nothing has changed. */
bool tw_teams_update(tw_teams *teams, const tw_world *world, const tw_allocator *allocator);
void tw_teams_free(tw_teams *teams, const tw_allocator *allocator);

/* 0 for none. */
uint32_t tw_team_of(const tw_teams *teams, tw_player player);
/* Differs whenever the player's team, or who is on it, does. */
uint64_t tw_team_version(const tw_teams *teams, tw_player player);

#endif
