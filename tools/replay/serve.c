/* serve: broadcasts a recording.
 *
 * A snapshot that overflows a socket is gone, so the replay runs only a little ahead of what its
 * viewers have acknowledged. On a link that loses nothing they get every tick, at any speed. But
 * one viewer may keep another waiting only briefly, and at real time not at all. */
#include "broadcast.h"
#include "commands.h"
#include "tick_reader.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_AHEAD_TICKS = 16,       /* besides those that a round trip takes */
    MAX_AHEAD_BYTES = 32 << 10, /* well within a socket's buffer */
    REMEMBERED_TICKS = 1024,
    TIMEOUT_MS = 3000, /* for an acknowledgement, which may have been lost */
    LOADING_TIMEOUT_MS = 30000,
    MAX_HOLD_UP_MS = 500,  /* in all, by one viewer, above real time */
    MAX_PAUSE_SECONDS = 2, /* a gap in the recording is shortened to this */
    MAX_LATE_MS = 100      /* more than this is not made up for */
};

typedef struct serve_options {
    broadcast_options broadcast;
    const char *game_version;
    double speed;
} serve_options;

/* How long a viewer has kept others waiting. */
typedef struct hold_up {
    tw_player viewer;
    uint64_t ns;
} hold_up;

typedef struct broadcast {
    tw_server *server;
    uint32_t tick_rate;
    tw_tick sent[REMEMBERED_TICKS]; /* a ring */
    uint64_t sent_count;            /* in this world */
    uint64_t last_bytes;            /* that the last tick took, for each client */
    uint64_t due_ns;

    uint64_t max_hold_up_ns;
    hold_up *hold_ups;
    size_t hold_up_count, hold_up_capacity;
} broadcast;

typedef bool player_test(const broadcast *show, const tw_player_stats *player);

static bool is_loaded(const broadcast *show, const tw_player_stats *player) {
    (void)show;
    return player->state != TW_PLAYER_LOADING;
}

static bool lacks_at_most(const broadcast *show, const tw_player_stats *player, uint64_t ticks) {
    if (player->state != TW_PLAYER_PLAYING || ticks >= show->sent_count ||
        ticks >= player->snapshots)
        return true;
    tw_tick needed = show->sent[(show->sent_count - 1 - ticks) % REMEMBERED_TICKS];
    return player->acknowledged && player->acknowledged_tick >= needed;
}

static bool has_everything(const broadcast *show, const tw_player_stats *player) {
    return lacks_at_most(show, player, 0);
}

static bool has_room(const broadcast *show, const tw_player_stats *player) {
    if (player->state == TW_PLAYER_PLAYING && player->queued_bytes > MAX_AHEAD_BYTES)
        return false; /* events are sent at a pace of their own */

    uint64_t ahead = MAX_AHEAD_BYTES / (show->last_bytes + 1);
    if (ahead > MAX_AHEAD_TICKS) ahead = MAX_AHEAD_TICKS;
    ahead += player->round_trip_ns * show->tick_rate / TW_SECOND;
    return lacks_at_most(show, player, ahead < REMEMBERED_TICKS ? ahead : REMEMBERED_TICKS - 1);
}

static tw_player_stats viewer_at(const broadcast *show, uint32_t number) {
    tw_player_stats stats = {0};
    tw_server_get_player_stats(show->server, tw_server_player_at(show->server, number), &stats);
    return stats;
}

/* Whether a viewer who is watching passes `test`, which may be NULL. */
static bool anyone(const broadcast *show, player_test *test) {
    for (uint32_t i = 0; i < tw_server_player_count(show->server); i++) {
        tw_player_stats viewer = viewer_at(show, i);
        if (viewer.state == TW_PLAYER_PLAYING && (!test || test(show, &viewer))) return true;
    }
    return false;
}

/* Adds to a viewer's time, and says whether it has any left. */
static bool may_hold_up(broadcast *show, tw_player viewer, uint64_t more_ns) {
    if (show->max_hold_up_ns == 0) return false;

    size_t i = 0;
    while (i < show->hold_up_count && show->hold_ups[i].viewer != viewer) i++;
    if (i == show->hold_up_count) {
        show->hold_ups = reserve(show->hold_ups, &show->hold_up_capacity, i + 1, sizeof(hold_up));
        show->hold_ups[show->hold_up_count++] = (hold_up){.viewer = viewer};
    }
    show->hold_ups[i].ns += more_ns;
    return show->hold_ups[i].ns < show->max_hold_up_ns;
}

/* `waited_ns` is since it was last asked. */
static bool must_wait(broadcast *show, player_test *test, uint64_t waited_ns) {
    bool others_wait = anyone(show, test), wait = false;
    for (uint32_t i = 0; i < tw_server_player_count(show->server); i++) {
        tw_player_stats viewer = viewer_at(show, i);
        if (!test(show, &viewer))
            wait |=
                !others_wait || may_hold_up(show, tw_server_player_at(show->server, i), waited_ns);
    }
    return wait;
}

static void pump(const broadcast *show, uint64_t until_ns) {
    uint64_t soon_ns = tw_now_ns() + TW_MILLISECOND;
    tw_sleep_until(until_ns < soon_ns ? until_ns : soon_ns);
    tw_server_pump(show->server, tw_now_ns());
}

static void await_viewers(broadcast *show, player_test *test, uint64_t timeout_ms) {
    uint64_t now_ns = tw_now_ns(), deadline_ns = now_ns + timeout_ms * TW_MILLISECOND;
    for (uint64_t before_ns = now_ns;
         must_wait(show, test, now_ns - before_ns) && now_ns < deadline_ns && !tw_stop_signals();) {
        pump(show, deadline_ns);
        before_ns = now_ns;
        now_ns = tw_now_ns();
    }
}

static void await_first_client(const broadcast *show) {
    while (!anyone(show, NULL) && !tw_stop_signals()) pump(show, UINT64_MAX);
}

static void await_time(broadcast *show, tw_tick gap, double speed) {
    double seconds = fmin((double)gap / show->tick_rate, MAX_PAUSE_SECONDS) / speed;
    show->due_ns += (uint64_t)(seconds * (double)TW_SECOND);

    uint64_t now_ns = tw_now_ns();
    if (show->due_ns + MAX_LATE_MS * TW_MILLISECOND < now_ns) show->due_ns = now_ns;
    while (tw_now_ns() < show->due_ns && !tw_stop_signals()) pump(show, show->due_ns);
}

static tw_result send_tick(broadcast *show, const tick_reader *reader, tw_error *err) {
    const tw_server_stats before = tw_server_get_stats(show->server);
    tw_result result =
        broadcast_events(reader->replay, reader->view.player || reader->view.all_events, err);
    if (result == TW_OK) result = broadcast_tick(show->server, tw_now_ns(), err);

    const tw_server_stats after = tw_server_get_stats(show->server);
    uint64_t snapshots = after.snapshots - before.snapshots;
    show->last_bytes = snapshots ? (after.snapshot_bytes - before.snapshot_bytes) / snapshots : 0;
    show->sent[show->sent_count++ % REMEMBERED_TICKS] = reader->tick->tick;
    return result;
}

static tw_result change_world(broadcast *show, const tick_reader *reader, tw_error *err) {
    await_viewers(show, has_everything, TIMEOUT_MS);
    tw_result result = tw_server_set_world(show->server, reader->world, reader->tick->level,
                                           reader->tick->level_size, err);
    show->sent_count = 0;
    if (result == TW_OK) await_viewers(show, is_loaded, LOADING_TIMEOUT_MS);
    return result;
}

/* `reader` is at its first tick. */
static tw_result run_show(broadcast *show, tick_reader *reader, double speed, tw_error *err) {
    await_first_client(show);

    tw_result result = TW_OK;
    tw_replay_tick last = *reader->tick;
    do {
        if (reader->tick->world != last.world) result = change_world(show, reader, err);
        await_time(show, reader->tick->tick - last.tick, speed);
        await_viewers(show, has_room, TIMEOUT_MS);
        if (result == TW_OK) result = send_tick(show, reader, err);
        last = *reader->tick;
    } while (result == TW_OK && !tw_stop_signals() && reader_next(reader));

    show->max_hold_up_ns = UINT64_MAX; /* nobody misses anything by waiting now */
    await_viewers(show, has_everything, TIMEOUT_MS);
    tw_server_close(show->server, "the recording has ended");
    while (!tw_server_closed(show->server)) pump(show, UINT64_MAX);
    return result;
}

static bool serve(tick_reader *reader, void *user) {
    const serve_options *options = user;
    if (!reader_next(reader)) return explain_no_ticks(reader);

    broadcast show = {.tick_rate = tw_replay_get_info(reader->replay)->tick_rate};
    if (options->speed > 1) show.max_hold_up_ns = MAX_HOLD_UP_MS * TW_MILLISECOND;
    tw_server_desc desc = broadcast_desc(&options->broadcast, reader->replay);
    desc.level = reader->tick->level;
    desc.level_size = reader->tick->level_size;
    desc.game_version = options->game_version;

    tw_error err;
    tw_transport *transport = NULL, *web = NULL;
    tw_result result = tw_server_create(&desc, &show.server, &err);
    if (result == TW_OK) result = broadcast_listen(&options->broadcast, &transport, &err);
    if (result == TW_OK) result = tw_server_listen(show.server, transport, &err);
    if (result == TW_OK) result = broadcast_listen_web(&options->broadcast, &web, &err);
    if (result == TW_OK && web) result = tw_server_listen(show.server, web, &err);
    if (result == TW_OK) result = tw_queue_output(TW_QUEUE_STDOUT, &err);
    if (result == TW_OK) {
        tw_catch_stop_signals();
        broadcast_announce(transport, web);
        result = run_show(&show, reader, options->speed, &err);
    }

    tw_server_destroy(show.server);
    tw_transport_destroy(transport);
    tw_transport_destroy(web);
    free(show.hold_ups);
    return succeeded(result, &err);
}

int serve_command(int argc, char **argv) {
    serve_options options = {.broadcast.max_clients = 64, .speed = 1};
    tw_setting flags[] = {
        [BROADCAST_SETTINGS] = {"speed", "X", "times real time", .number = &options.speed,
                                .min = 0.001, .max = 1e9},
        {"password", "TEXT", "what clients must know", .text = &options.broadcast.password,
         .secret = true},
        {"game-version", "TEXT", "what a game's own clients expect", .text = &options.game_version},
        {0},
    };
    broadcast_settings(&options.broadcast, flags);
    const reader_command command = {
        .settings = {.program = PROGRAM " serve",
                     .arguments = "FILE",
                     .summary = "Plays a recording over ENet, from when the first client joins.",
                     .example = PROGRAM " serve match.twr --bind 127.0.0.1 --port 24680 --speed 4",
                     .settings = flags},
        .flags = READ_RANGE | READ_AS | READ_ALL_EVENTS | READ_OWNER_DATA,
        .verb = "serving",
        .run = serve,
    };
    return reader_main(&command, &options, argc, argv);
}
