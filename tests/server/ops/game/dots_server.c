/* The least game that reaches every part of ops. */
#include "dots.h"

#include <inttypes.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <tickwire/ops.h>
#include <unistd.h>

typedef struct game {
    uint32_t dots;
    bool placed;
    const char *motd;
    uint64_t visitors;
} game;

static void move_dots(const tw_step *step) {
    tw_query query = tw_step_query(step, &(tw_query_desc){.all = {DOTS_DOT}});
    while (tw_query_next(&query)) {
        dots_dot *dot = dots_dot_of(&query);
        dot->x = (dot->x + dot->speed) % 1000;
    }
}

static void greet_visitors(const tw_step *step) {
    for (uint32_t i = 0; i < tw_player_count(step->world); i++) {
        const tw_player_info *player = tw_player_at(step->world, i);
        if (!player->joined) continue;
        dots_visitor visitor;
        tw_copy_text(visitor.name, sizeof visitor.name, player->name);
        tw_entity entity = tw_entity_create(step->world);
        tw_entity_set_owner(step->world, entity, player->id);
        dots_visitor_set(step->world, entity, visitor);
        dots_spot_set(step->world, entity, (dots_spot){{100.0f * (float)player->id, 5}});
        ((game *)step->game)->visitors++;
    }
}

static int32_t score(tw_match *match, tw_player player) {
    (void)match;
    return 10 * (int32_t)player;
}

static tw_result start(tw_match *match, tw_error *err) {
    match->map = "meadow";
    const game *self = match->game;
    for (uint32_t i = 0; i < self->dots && !match->loaded; i++) {
        tw_entity entity = tw_entity_create(match->world);
        dots_dot_set(match->world, entity, (dots_dot){.speed = 7 + i, .trail = {1, {5}}});
        if (self->placed) dots_spot_set(match->world, entity, (dots_spot){{(float)i, 1000}});
        if (i > 0) continue;
        dots_gauge_set(match->world, entity, (dots_gauge){.level = 11});
        tw_entity_set_name(match->world, entity, "first");
    }

    const tw_system_desc move = {"move \"dots\" \\", move_dots, .writes = {DOTS_DOT}};
    const tw_system_desc greet = {"greet", .run = greet_visitors};
    tw_result result = tw_schedule_add(match->schedule, &move, err);
    return result == TW_OK ? tw_schedule_add(match->schedule, &greet, err) : result;
}

static tw_result say(tw_match *match, const char *text, tw_error *err) {
    (void)err;
    dots_notice notice;
    tw_copy_text(notice.text, sizeof notice.text, text);
    return dots_notice_emit(match->world, notice, tw_to_everyone());
}

static tw_result repeat_talk(tw_match *match, tw_error *err) {
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(match->world, DOTS_TALK, &cursor, &event);)
        say(match, dots_talk_from(&event)->text, err);
    return TW_OK;
}

static tw_result announce(tw_match *match, const char *setting, tw_error *err) {
    const game *self = match->game;
    if (strcmp(setting, "motd") != 0) abort();
    if (strcmp(self->motd, "rude") == 0) return tw_fail(err, TW_ERR_ARGUMENT, "no rudeness");
    if (strcmp(self->motd, "dull") == 0) return TW_ERR_ARGUMENT;
    return say(match, self->motd, err);
}

static tw_result answer(tw_match *match, const char *count, tw_error *err) {
    (void)err;
    for (long i = 0; i < strtol(count, NULL, 10); i++)
        tw_match_reply(match, "answer %ld %100s", i, "");
    return TW_OK;
}

static tw_result show_budget(tw_match *match, const char *player, tw_error *err) {
    (void)err;
    tw_player_stats stats = {0};
    tw_server_get_player_stats(match->server, strtoull(player, NULL, 10), &stats);
    tw_match_reply(match, "budget %u", stats.budget);
    return TW_OK;
}

/* Holds up the ticks until a file appears. */
static tw_result stall(tw_match *match, const char *path, tw_error *err) {
    (void)err;
    tw_log(&match->logger, TW_LOG_INFO, "stalling");
    while (access(path, F_OK) != 0) usleep(1000);
    return TW_OK;
}

/* Moves to a new world with one dot. It misuses the old one, for --strict to notice. */
static tw_result restart(tw_match *match, const char *text, tw_error *err) {
    (void)text;
    tw_world *next;
    tw_result result = tw_world_create(&(tw_world_desc){.schema = &dots_schema}, &next, err);
    if (result != TW_OK) return result;

    dots_dot_set(next, tw_entity_create(next), dots_dot_default());
    result = tw_server_set_world(match->server, next, NULL, 0, err);
    dots_dot_unset(match->world, 0);
    tw_world_destroy(result == TW_OK ? match->world : next);
    return result;
}

/* Prints numbered lines in each of the ways that a game has. */
static tw_result chatter(tw_match *match, const char *count, tw_error *err) {
    (void)err;
    for (long i = 0; i < strtol(count, NULL, 10); i++) {
        printf("out %ld %100s\n", i, "");
        tw_log(&match->logger, TW_LOG_INFO, "log %ld %100s", i, "");
    }
    fflush(stdout);
    return TW_OK;
}

static tw_result use_streams(tw_match *match, const char *path, tw_error *err) {
    (void)match;
    if (!freopen(path, "w", stdout)) return tw_fail(err, TW_ERR_IO, "cannot open it");
    printf("descriptors %d and %d\n", fileno(stdout), fileno(stderr));
    return TW_OK;
}

static tw_result crash(tw_match *match, const char *text, tw_error *err) {
    (void)match, (void)err;
    fprintf(stderr, "%s\n", text);
    raise(SIGKILL);
    return TW_OK;
}

/* Replaces the C library's, so that a test can kill the server in the middle of a save. */
int fsync(int fd) {
    if (getenv("DOTS_DIE_IN_SYNC")) raise(SIGKILL);
    return (int)syscall(SYS_fsync, fd);
}

int main(int argc, char **argv) {
    if (getenv("DOTS_LOCALE") && !setlocale(LC_ALL, getenv("DOTS_LOCALE"))) return 1;
    game self = {.dots = 3, .motd = "hello"};
    const tw_ops_desc desc = {
        .program = "dots-server",
        .schema = &dots_schema,
        .start = start,
        .say = say,
        .after_tick = repeat_talk,
        .setting_changed = announce,
        .score = score,
        .environment = "DOTS",
        .settings =
            (const tw_setting[]){
                {"dots", "N", "how many", .u32 = &self.dots},
                {"placed", NULL, "give the dots a position", .on = &self.placed},
                {"motd", "TEXT", "said when it changes", .text = &self.motd, .live = true},
                {0}},
        .commands = (const tw_command[]){{"stall", "FILE", "wait for it", .run = stall},
                                         {"restart", "", "start over", .run = restart},
                                         {"chatter", "N", "print lines", .run = chatter},
                                         {"reopen", "FILE", "print there", .run = use_streams},
                                         {"answer", "N", "reply with lines", .run = answer},
                                         {"budget", "ID", "show a cap", .run = show_budget},
                                         {"crash", "TEXT", "die saying it", .run = crash},
                                         {0}},
        .counters = (const tw_counter[]){{"visitors", "Joins.", .value = &self.visitors}, {0}},
        .server = {.game = &self},
    };
    return tw_ops_main(&desc, argc, argv);
}
