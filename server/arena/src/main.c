/* arena-server. The library's ops target supplies the network, the tick loop, the console, saves,
 * recordings and metrics; this file adds arena's settings, and starts each round. */
#include <arena/map.h>
#include <arena/match.h>

#include <tickwire/ops.h>

#include <inttypes.h>
#include <stdio.h>

enum { MAX_NPCS = 1000000 };

typedef struct host {
    arena_game game; /* first, since ops hands the same pointer to these functions and to systems */

    arena_round_desc round;
    uint32_t round_seconds;
    const char *prefab_path;
    bool uncompensated, show_kills;

    arena_level level;
    char seed_text[24];
    tw_metadata metadata[2];
} host;

static tw_tick end_of_round(const tw_match *match) {
    const host *self = match->game;
    if (self->round_seconds == 0) return 0;
    return tw_world_tick(match->world) + (tw_tick)self->round_seconds * match->tick_rate;
}

static tw_result start_round(tw_match *match, uint32_t number, tw_error *err) {
    host *self = match->game;
    self->round.number = number;
    self->round.end_tick = end_of_round(match);
    return arena_start_round(match->world, &self->game, &self->round, err);
}

static tw_result resume_round(tw_match *match, tw_error *err) {
    tw_result result = arena_resume_round(match->world, err);
    if (result != TW_OK) return result;

    /* A timed round keeps the time that it had left, if rounds are still timed. */
    arena_round *round = arena_round_get(match->world);
    tw_tick latest = end_of_round(match);
    if (round->end_tick == 0 || round->end_tick > latest) round->end_tick = latest;
    return TW_OK;
}

static tw_result start(tw_match *match, tw_error *err) {
    host *self = match->game;

    tw_result result = arena_game_init(&self->game, self->prefab_path, err);
    if (result == TW_OK) result = arena_add_systems(match->schedule, err);
    if (result == TW_OK)
        result = match->loaded ? resume_round(match, err) : start_round(match, 1, err);
    if (result != TW_OK) return result;

    self->game.uncompensated = self->uncompensated;
    self->level = arena_level_of(arena_map_get(match->world));
    match->level = &self->level;
    match->level_size = sizeof self->level;

    snprintf(self->seed_text, sizeof self->seed_text, "%" PRIu64, self->round.seed);
    self->metadata[0] = (tw_metadata){"game", "arena"};
    self->metadata[1] = (tw_metadata){"seed", self->seed_text};
    match->metadata = self->metadata;
    match->metadata_count = 2;
    return TW_OK;
}

/* Clients stay connected, load the new map, and join again. */
static tw_result next_round(tw_match *match, tw_error *err) {
    host *self = match->game;
    uint32_t number = arena_round_get(match->world)->number + 1;

    tw_world_clear(match->world);
    tw_result result = start_round(match, number, err);
    if (result != TW_OK) return result;

    tw_log(&match->logger, TW_LOG_INFO, "round %" PRIu32 " begins", number);
    self->level = arena_level_of(arena_map_get(match->world));
    return tw_server_set_world(match->server, match->world, &self->level, sizeof self->level, err);
}

static void print_kills(const tw_world *world) {
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(world, ARENA_KILL, &cursor, &event);) {
        const arena_kill *kill = arena_kill_from(&event);
        char source[TW_NAME_SIZE * 2];
        char victim[TW_NAME_SIZE * 2];
        printf("tick %" PRIu64 ": %s killed %s with a %s\n", event.tick,
               tw_printable(kill->source_name, source, sizeof source),
               tw_printable(kill->victim_name, victim, sizeof victim),
               kill->cause == ARENA_CAUSE_ROCKET ? "rocket" : "rifle");
        fflush(stdout);
    }
}

static tw_result after_tick(tw_match *match, tw_error *err) {
    const host *self = match->game;
    if (self->show_kills) print_kills(match->world);

    tw_tick end_tick = arena_round_get(match->world)->end_tick;
    bool over = end_tick != 0 && tw_world_tick(match->world) >= end_tick;
    return over ? next_round(match, err) : TW_OK;
}

static tw_result say(tw_match *match, const char *text, tw_error *err) {
    arena_chat chat = {0}; /* a line with no name is the server's */
    tw_copy_text(chat.text, sizeof chat.text, text);
    if (arena_chat_emit(match->world, chat, tw_to_everyone()) == TW_OK) return TW_OK;
    return tw_fail(err, TW_ERR_MEMORY, "out of memory");
}

static tw_result round_command(tw_match *match, const char *text, tw_error *err) {
    (void)text;
    return next_round(match, err);
}

static void stop(tw_match *match) {
    arena_game_free(match->game);
}

int main(int argc, char **argv) {
    host self = {.round = {.seed = 1, .npcs = 8}};

    const tw_setting settings[] = {
        {.name = "seed",
         .placeholder = "N",
         .u64 = &self.round.seed,
         .help = "the same seed and inputs give the same match"},
        {.name = "npcs",
         .placeholder = "N",
         .u32 = &self.round.npcs,
         .max = MAX_NPCS,
         .help = "server-run fighters"},
        {.name = "map-size",
         .placeholder = "UNITS",
         .u32 = &self.round.map_size,
         .max = ARENA_MAX_MAP_SIZE,
         .help = "side of the map, rounded up to rooms of 512; 0 suits the NPCs"},
        {.name = "round-seconds",
         .placeholder = "N",
         .u32 = &self.round_seconds,
         .help = "start a new round on a new map this often; 0 is never"},
        {.name = "prefabs",
         .placeholder = "FILE",
         .text = &self.prefab_path,
         .help = "the kinds of fighter, rocket and pickup, in place of the built-in ones"},
        {.name = "no-rewind",
         .on = &self.uncompensated,
         .help = "turn lag compensation off, to feel what it does"},
        {.name = "show-kills", .on = &self.show_kills, .help = "print each kill"},
        {0},
    };
    const tw_command commands[] = {
        {.name = "round", .help = "start the next round now", .run = round_command},
        {0},
    };
    const tw_counter counters[] = {
        {.name = "kills", .help = "Fighters killed.", .value = &self.game.kills},
        {.name = "respawns", .help = "Fighters brought back.", .value = &self.game.respawns},
        {0},
    };

    tw_ops_desc desc = {.program = "arena-server",
                        .summary = "Runs a match of arena, Tickwire's reference game.",
                        .example = "arena-server --npcs 12 --round-seconds 300 --record match.twr",
                        .environment = "ARENA",
                        .schema = &arena_schema,
                        .start = start,
                        .after_tick = after_tick,
                        .say = say,
                        .stop = stop,
                        .settings = settings,
                        .commands = commands,
                        .counters = counters,
                        .server.game = &self};
    return tw_ops_main(&desc, argc, argv);
}
