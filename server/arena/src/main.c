/* arena-server. The library's ops target supplies the network, the tick loop, the console, saves,
 * recordings and metrics; this file adds arena's settings, and starts each round. */
#include <arena/map.h>
#include <arena/match.h>
#include <arena/systems.h>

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
    char seed_text[24], map_name[24];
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

/* A timed round keeps the time that it has left, if rounds are still timed and as long. */
static void limit_round(tw_match *match) {
    arena_round *round = arena_round_get(match->world);
    tw_tick latest = end_of_round(match);
    if (round->end_tick == 0 || round->end_tick > latest) round->end_tick = latest;
}

static tw_result resume_round(tw_match *match, tw_error *err) {
    tw_result result = arena_resume_round(match->world, err);
    if (result == TW_OK) limit_round(match);
    return result;
}

/* Maps are generated, so one is known by its size and seed. */
static void take_map(tw_match *match) {
    host *self = match->game;
    const arena_map *map = arena_map_get(match->world);
    self->level = arena_level_of(map);
    snprintf(self->map_name, sizeof self->map_name, "%dx%d-%" PRIu32, map->rooms, map->rooms,
             map->seed);
    match->map = self->map_name;
}

static tw_result start(tw_match *match, tw_error *err) {
    host *self = match->game;

    tw_result result = arena_game_init(&self->game, self->prefab_path, err);
    if (result == TW_OK) result = arena_add_systems(match->schedule, err);
    if (result == TW_OK)
        result = match->loaded ? resume_round(match, err) : start_round(match, 1, err);
    if (result != TW_OK) return result;

    self->game.uncompensated = self->uncompensated;
    take_map(match);
    match->level = &self->level;
    match->level_size = sizeof self->level;

    snprintf(self->seed_text, sizeof self->seed_text, "%" PRIu64, self->round.seed);
    self->metadata[0] = (tw_metadata){"game", "arena"};
    self->metadata[1] = (tw_metadata){"seed", self->seed_text};
    match->metadata = self->metadata;
    match->metadata_count = 2;
    return TW_OK;
}

/* A line for each place on the scoreboard, and one for the round. */
static void log_result(const tw_match *match) {
    uint32_t number = arena_round_get(match->world)->number;
    const arena_scoreboard board = arena_standings(match->world);
    for (uint32_t i = 0; i < board.best.count; i++) {
        const arena_standing *standing = &board.best.items[i];
        const tw_log_field more[] = {{"round", .number = number},
                                     {"place", .number = i + 1},
                                     {"kills", .number = standing->kills},
                                     {"deaths", .number = standing->deaths},
                                     {0}};
        tw_log_event(&match->logger, TW_LOG_INFO,
                     &(tw_log_fields){"standing", .name = standing->name, .more = more},
                     "round %" PRIu32 ", place %" PRIu32 ": %s, with %u kills and %u deaths",
                     number, i + 1, standing->name, standing->kills, standing->deaths);
    }

    const arena_standing *best = board.best.items;
    bool won = board.best.count > 0 && best[0].kills > 0 &&
               (board.best.count == 1 || best[0].kills != best[1].kills ||
                best[0].deaths != best[1].deaths);
    const tw_log_field more[] = {
        {"round", .number = number}, {won ? "winner" : NULL, .text = best->name}, {0}};
    tw_log_event(&match->logger, TW_LOG_INFO, &(tw_log_fields){"round_end", .more = more},
                 "round %" PRIu32 " ends: %s%s", number, won ? "the winner is " : "a draw",
                 won ? best->name : "");
}

/* Clients stay connected, load the new map, and join again. */
static tw_result next_round(tw_match *match, tw_error *err) {
    host *self = match->game;
    uint32_t number = arena_round_get(match->world)->number + 1;

    log_result(match);
    tw_world_clear(match->world);
    tw_result result = start_round(match, number, err);
    if (result != TW_OK) return result;

    const tw_log_field more[] = {{"round", .number = number}, {0}};
    tw_log_event(&match->logger, TW_LOG_INFO, &(tw_log_fields){"round_start", .more = more},
                 "round %" PRIu32 " begins", number);
    take_map(match);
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

static void log_chat(const tw_match *match) {
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(match->world, ARENA_CHAT, &cursor, &event);) {
        const arena_chat *chat = arena_chat_from(&event);
        tw_player_stats speaker = {0};
        if (!tw_server_get_player_stats(match->server, chat->speaker, &speaker)) continue;

        const tw_log_field more[] = {{"text", .text = chat->text}, {0}};
        const tw_log_fields fields = {"chat", chat->speaker, speaker.name, speaker.address,
                                      .more = more};
        tw_log_event(&match->logger, TW_LOG_INFO, &fields, "player %" PRIu64 " (%s) says: %s",
                     chat->speaker, speaker.name, chat->text);
    }
}

static tw_result after_tick(tw_match *match, tw_error *err) {
    const host *self = match->game;
    log_chat(match);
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

static int32_t score(tw_match *match, tw_player player) {
    const arena_profile *profile = arena_player_profile(match->world, player);
    return profile ? profile->kills : 0;
}

static tw_result round_command(tw_match *match, const char *text, tw_error *err) {
    (void)text;
    return next_round(match, err);
}

static tw_result setting_changed(tw_match *match, const char *name, tw_error *err) {
    (void)err;
    host *self = match->game;
    self->game.uncompensated = self->uncompensated;
    if (tw_same_word(name, "round-seconds")) limit_round(match);
    return TW_OK;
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
         .live = true,
         .max = MAX_NPCS,
         .help = "server-run fighters; a change counts from the next round"},
        {.name = "map-size",
         .placeholder = "UNITS",
         .u32 = &self.round.map_size,
         .live = true,
         .max = ARENA_MAX_MAP_SIZE,
         .help = "side of the map, rounded up to rooms of 512; 0 suits the NPCs"},
        {.name = "round-seconds",
         .placeholder = "N",
         .u32 = &self.round_seconds,
         .live = true,
         .help = "start a new round on a new map this often; 0 is never"},
        {.name = "prefabs",
         .placeholder = "FILE",
         .text = &self.prefab_path,
         .help = "the kinds of fighter, rocket and pickup, in place of the built-in ones"},
        {.name = "no-rewind",
         .on = &self.uncompensated,
         .live = true,
         .help = "turn lag compensation off, to feel what it does"},
        {.name = "show-kills", .on = &self.show_kills, .live = true, .help = "print each kill"},
        {0},
    };
    const tw_command commands[] = {
        {.name = "round",
         .arguments = "",
         .help = "start the next round now",
         .run = round_command},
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
                        .score = score,
                        .stop = stop,
                        .setting_changed = setting_changed,
                        .settings = settings,
                        .commands = commands,
                        .counters = counters,
                        .server.game = &self};
    return tw_ops_main(&desc, argc, argv);
}
