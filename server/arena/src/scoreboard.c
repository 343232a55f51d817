/* The ten best fighters, in one singleton, so that no client needs every profile. */
#include <arena/match.h>
#include <arena/systems.h>

#include <string.h>

enum { REFRESH_MS = 250 };

static bool ranks_above(const arena_profile *profile, const arena_standing *standing) {
    if (profile->kills != standing->kills) return profile->kills > standing->kills;
    return profile->deaths < standing->deaths;
}

static void rank(arena_scoreboard *board, const arena_profile *profile) {
    arena_standing *best = board->best.items;
    size_t places = sizeof board->best.items / sizeof *best;

    size_t place = board->best.count;
    while (place > 0 && ranks_above(profile, &best[place - 1])) place--;
    if (place == places) return;

    if (board->best.count < places) board->best.count++;
    memmove(&best[place + 1], &best[place], (board->best.count - 1 - place) * sizeof *best);
    best[place] = (arena_standing){.kills = profile->kills, .deaths = profile->deaths};
    tw_copy_text(best[place].name, sizeof best[place].name, profile->name);
}

arena_scoreboard arena_standings(const tw_world *world) {
    arena_scoreboard board = arena_scoreboard_default();
    tw_query q = tw_query_begin(world, &(tw_query_desc){.all = {ARENA_PROFILE}});
    while (tw_query_next(&q)) rank(&board, arena_profile_of(&q));
    return board;
}

void arena_rank_fighters(const tw_step *step) {
    if (step->tick % arena_ticks(REFRESH_MS, step->dt) == 0)
        *arena_scoreboard_get(step->world) = arena_standings(step->world);
}
