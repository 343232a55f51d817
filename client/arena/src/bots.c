/* A full bot plays as an NPC does, but by what its client displays, and through its inputs. A light
 * one sees nothing, and runs about blindly. */
#include "bots.h"

#include <arena/brain.h>

#include <tickwire/platform.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SPARE_DESCRIPTORS = 32, /* the standard streams, the report, and name look-ups */
    JOINS_PER_FRAME = 8,    /* a server takes only so many handshakes a tick */
    FRAME_RATE = 120,
    BLIND_TURN_MS = 500
};

#define BLIND_FIRE_CHANCE 0.02f

typedef struct bot {
    client_session session;
    arena_brain brain;
    bool light;
} bot;

typedef struct squad {
    const client_options *options;
    arena_game *game;
    bot *bots;
    uint32_t opened; /* so far, of options->bots */
} squad;

static void run_blindly(arena_brain *brain, tw_tick tick, float dt) {
    if (tick < brain->plan_tick) return;
    brain->plan_tick = tick + arena_ticks(BLIND_TURN_MS, dt);

    float heading = tw_random_between(&brain->random, -TW_PI, TW_PI);
    brain->intent = (arena_intent){.move_x = (int8_t)lroundf(tw_cos(heading)),
                                   .move_y = (int8_t)lroundf(tw_sin(heading)),
                                   .aim = heading,
                                   .rifle = tw_random_unit(&brain->random) < BLIND_FIRE_CHANCE};
}

static void think(bot *self, arena_game *game, float dt) {
    const tw_world *world = self->session.displayed;
    arena_senses senses = {.world = world,
                           .game = game,
                           .map = session_map(&self->session),
                           .tick = self->session.tick,
                           .dt = dt};
    tw_entity body = session_body(&self->session);
    if (!senses.map || !arena_health_has(world, body)) return;

    /* The bots share the game's indices, which a brain reads only when it plans. */
    if (senses.tick >= self->brain.plan_tick && arena_game_update_indices(game, world) != TW_OK)
        return;
    arena_think(&self->brain, body, &senses);
}

static void play_frame(bot *self, arena_game *game, uint64_t now_ns) {
    tw_client *client = self->session.client;
    if (tw_client_get_state(client) == TW_CLIENT_PLAYING) {
        float dt = 1 / (float)tw_client_tick_rate(client);
        if (self->light)
            run_blindly(&self->brain, self->session.tick, dt);
        else
            think(self, game, dt);
        tw_client_set_input(client, ARENA_CONTROLS,
                            &(arena_controls){.intent = self->brain.intent});
    }

    session_update(&self->session, now_ns);
}

static tw_result open_next(squad *self, tw_error *err) {
    const client_options *options = self->options;
    uint32_t number = self->opened + 1;

    bot *recruit = &self->bots[self->opened];
    recruit->light = options->light && number > FULL_BOTS;
    recruit->brain = arena_brain_default();
    recruit->brain.random = options->seed + number;

    char name[TW_NAME_SIZE * 2];
    char path[FILENAME_MAX];
    snprintf(name, sizeof name, "%.*s %" PRIu32, TW_NAME_SIZE, options->name, number);
    session_desc desc = {.options = options,
                         .game = self->game,
                         .name = options->bots > 1 ? name : options->name,
                         .seed = tw_random_next(&recruit->brain.random),
                         .light = recruit->light};
    if (options->record_path && number <= options->recorded_bots) {
        bots_record_path(options, number, path);
        desc.record_path = path;
    }

    tw_result result = session_open(&recruit->session, &desc, err);
    if (result == TW_OK) self->opened++;
    return result;
}

/* A large squad saves its time by waking only once a tick. */
static uint64_t frame_ns(const squad *self) {
    uint32_t tick_rate = tw_client_tick_rate(self->bots[0].session.client);
    return TW_SECOND / (tick_rate && self->opened > FULL_BOTS ? tick_rate : FRAME_RATE);
}

static tw_result play(squad *self, tw_error *err) {
    for (uint64_t due_ns = tw_now_ns();;) {
        bool stopping = tw_stop_signals() > 0;
        for (int i = 0; i < JOINS_PER_FRAME && self->opened < self->options->bots; i++) {
            tw_result result = stopping ? TW_OK : open_next(self, err);
            if (result != TW_OK) return result;
        }

        uint32_t playing = 0;
        for (bot *each = self->bots; each < self->bots + self->opened; each++) {
            if (session_ended(&each->session)) continue;
            if (stopping) tw_client_leave(each->session.client);
            play_frame(each, self->game, tw_now_ns());
            playing++;
        }
        bool more_to_come = !stopping && self->opened < self->options->bots;
        if ((playing == 0 && !more_to_come) || tw_stop_signals() > 1) return TW_OK;

        uint64_t now_ns = tw_now_ns();
        due_ns += frame_ns(self);
        if (due_ns < now_ns) due_ns = now_ns;
        tw_sleep_until(due_ns);
    }
}

static tw_result close_all(squad *self, report *totals, tw_error *err) {
    uint32_t failures = 0;
    tw_error first;
    for (uint32_t i = 0; i < self->opened; i++)
        if (session_close(&self->bots[i].session, totals, failures ? NULL : &first) != TW_OK)
            failures++;

    if (failures == 0) return TW_OK;
    if (self->opened == 1) return tw_fail(err, TW_ERR_CLOSED, "%s", first.message);
    return tw_fail(err, TW_ERR_CLOSED, "%" PRIu32 " of %" PRIu32 " bots failed, the first with: %s",
                   failures, self->opened, first.message);
}

static tw_result reserve_descriptors(const client_options *options, tw_error *err) {
    uint64_t needed = 2 * (uint64_t)options->bots + options->recorded_bots + SPARE_DESCRIPTORS;
    uint64_t limit = tw_raise_descriptor_limit(needed);
    if (limit >= needed) return TW_OK;
    return tw_fail(
        err, TW_ERR_LIMIT,
        "%" PRIu32 " bots need %" PRIu64 " open files, but the hard limit is %" PRIu64
        "; raise it (ulimit -Hn, or LimitNOFILE under systemd) or run fewer in a process",
        options->bots, needed, limit);
}

void bots_record_path(const client_options *options, uint32_t number, char out[FILENAME_MAX]) {
    if (number == 1)
        snprintf(out, FILENAME_MAX, "%s", options->record_path);
    else
        snprintf(out, FILENAME_MAX, "%s.%" PRIu32, options->record_path, number);
}

tw_result bots_play(const client_options *options, arena_game *game, report *totals,
                    tw_error *err) {
    tw_result result = reserve_descriptors(options, err);
    if (result != TW_OK) return result;

    squad self = {.options = options, .game = game, .bots = calloc(options->bots, sizeof(bot))};
    if (!self.bots) return tw_fail(err, TW_ERR_MEMORY, "out of memory");

    result = play(&self, err);
    tw_result closed = close_all(&self, totals, result == TW_OK ? err : NULL);
    free(self.bots);
    return result == TW_OK ? closed : result;
}
