#include "interest/teams.h"

#include "base/memory.h"

#include <tickwire/player.h>

static uint32_t team_in_roster(const tw_world *world, tw_player player) {
    const tw_player_info *info = tw_player_find(world, player);
    return info ? info->team : 0;
}

static bool is_current(const tw_teams *teams, const tw_world *world) {
    uint32_t at = 0;
    for (uint32_t i = 0; i < tw_player_count(world); i++) {
        const tw_player_info *info = tw_player_at(world, i);
        if (!info->team) continue;
        const tw_team_member *member = at < teams->count ? &teams->members[at++] : NULL;
        if (!member || member->player != info->id || member->team != info->team) return false;
    }
    return at == teams->count;
}

bool tw_teams_update(tw_teams *teams, const tw_world *world, const tw_allocator *allocator) {
    if (is_current(teams, world)) return true;
    uint32_t players = tw_player_count(world);
    if (!tw_reserve(allocator, &teams->members, &teams->capacity, players, sizeof *teams->members))
        return false;

    for (uint32_t i = 0; i < teams->count; i++) {
        const tw_team_member *member = &teams->members[i];
        if (team_in_roster(world, member->player) != member->team)
            teams->changes[member->team % TW_TEAM_COUNTERS]++;
    }
    for (uint32_t i = 0; i < players; i++) {
        const tw_player_info *info = tw_player_at(world, i);
        if (info->team && tw_team_of(teams, info->id) != info->team)
            teams->changes[info->team % TW_TEAM_COUNTERS]++;
    }

    teams->count = 0;
    for (uint32_t i = 0; i < players; i++) {
        const tw_player_info *info = tw_player_at(world, i);
        if (info->team) teams->members[teams->count++] = (tw_team_member){info->id, info->team};
    }
    return true;
}

void tw_teams_free(tw_teams *teams, const tw_allocator *allocator) {
    tw_free(allocator, teams->members, teams->capacity, sizeof *teams->members);
}

uint32_t tw_team_of(const tw_teams *teams, tw_player player) {
    uint32_t low = 0, high = teams->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (teams->members[middle].player < player)
            low = middle + 1;
        else
            high = middle;
    }
    return low < teams->count && teams->members[low].player == player ? teams->members[low].team
                                                                      : 0;
}

uint64_t tw_team_version(const tw_teams *teams, tw_player player) {
    uint32_t team = tw_team_of(teams, player);
    return team ? (uint64_t)team << 32 | teams->changes[team % TW_TEAM_COUNTERS] : 0;
}
