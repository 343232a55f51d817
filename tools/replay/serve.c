/* serve: a server whose world is a replay's mirror.
 *
 * A snapshot that overflows a socket is gone, so the replay runs only a little ahead of what its
 * clients have acknowledged. On a link that loses nothing they get every tick, at any speed. */
#include "commands.h"
#include "tick_reader.h"

#include <tickwire/server.h>

#include <math.h>

enum {
    MAX_AHEAD_TICKS = 16,       /* besides those that a round trip takes */
    MAX_AHEAD_BYTES = 32 << 10, /* well within a socket's buffer */
    REMEMBERED_TICKS = 1024,
    TIMEOUT_MS = 3000, /* for an acknowledgement, which may have been lost */
    LOADING_TIMEOUT_MS = 30000,
    MAX_PAUSE_SECONDS = 2, /* a gap in the recording is shortened to this */
    MAX_LATE_MS = 100      /* more than this is not made up for */
};

typedef struct serve_options {
    const char *bind, *password, *game_version;
    uint32_t port, max_clients;
    double speed;
} serve_options;

typedef struct broadcast {
    tw_server *server;
    uint32_t tick_rate;
    tw_tick sent[REMEMBERED_TICKS]; /* a ring */
    uint64_t sent_count;            /* in this world */
    uint64_t last_bytes;            /* that the last tick took, for each client */
    uint64_t due_ns;
} broadcast;

typedef bool player_test(const broadcast *show, const tw_player_stats *player);

static bool is_loaded(const broadcast *show, const tw_player_stats *player) {
    (void)show;
    return player->state != TW_PLAYER_LOADING;
}

static bool is_not_watching(const broadcast *show, const tw_player_stats *player) {
    (void)show;
    return player->state != TW_PLAYER_PLAYING;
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

static bool everyone(const broadcast *show, player_test *test) {
    for (uint32_t i = 0; i < tw_server_player_count(show->server); i++) {
        tw_player_stats player;
        if (tw_server_get_player_stats(show->server, tw_server_player_at(show->server, i),
                                       &player) &&
            !test(show, &player))
            return false;
    }
    return true;
}

static void pump(const broadcast *show, uint64_t until_ns) {
    uint64_t soon_ns = tw_now_ns() + TW_MILLISECOND;
    tw_sleep_until(until_ns < soon_ns ? until_ns : soon_ns);
    tw_server_pump(show->server, tw_now_ns());
}

static void await_everyone(const broadcast *show, player_test *test, uint64_t timeout_ms) {
    uint64_t deadline_ns = tw_now_ns() + timeout_ms * TW_MILLISECOND;
    while (!everyone(show, test) && tw_now_ns() < deadline_ns && !tw_stop_signals())
        pump(show, deadline_ns);
}

static void await_first_client(const broadcast *show) {
    while (everyone(show, is_not_watching) && !tw_stop_signals()) pump(show, UINT64_MAX);
}

static void await_time(broadcast *show, tw_tick gap, double speed) {
    double seconds = fmin((double)gap / show->tick_rate, MAX_PAUSE_SECONDS) / speed;
    show->due_ns += (uint64_t)(seconds * (double)TW_SECOND);

    uint64_t now_ns = tw_now_ns();
    if (show->due_ns + MAX_LATE_MS * TW_MILLISECOND < now_ns) show->due_ns = now_ns;
    while (tw_now_ns() < show->due_ns && !tw_stop_signals()) pump(show, show->due_ns);
}

/* A recording is played whole, though a reference in it may be null or name what it lacks. */
static tw_result show_everything(const broadcast *show, const tw_world *world, tw_error *err) {
    const tw_visibility always = {.seen = TW_SEEN_ALWAYS};
    tw_result result = TW_OK;
    for (tw_entity entity = 0; result == TW_OK && (entity = tw_entity_next(world, entity));)
        result = tw_server_set_visibility(show->server, entity, &always, err);
    return result;
}

static tw_result send_tick(broadcast *show, tw_world *world, const tw_replay_tick *tick,
                           tw_error *err) {
    const tw_server_stats before = tw_server_get_stats(show->server);
    for (uint32_t i = 0; i < tick->event_count; i++) {
        tw_event event = tick->events[i];
        event.audience = tw_to_everyone();
        if (tw_event_post(world, &event) != TW_OK)
            return tw_fail(err, TW_ERR_MEMORY, "out of memory");
    }
    tw_result result = show_everything(show, world, err);
    if (result == TW_OK) result = tw_server_tick(show->server, tw_now_ns(), err);

    const tw_server_stats after = tw_server_get_stats(show->server);
    uint64_t snapshots = after.snapshots - before.snapshots;
    show->last_bytes = snapshots ? (after.snapshot_bytes - before.snapshot_bytes) / snapshots : 0;
    show->sent[show->sent_count++ % REMEMBERED_TICKS] = tick->tick;
    return result;
}

static tw_result change_world(broadcast *show, const tick_reader *reader, tw_error *err) {
    await_everyone(show, has_everything, TIMEOUT_MS);
    tw_result result = tw_server_set_world(show->server, reader->world, reader->tick->level,
                                           reader->tick->level_size, err);
    show->sent_count = 0;
    if (result == TW_OK) await_everyone(show, is_loaded, LOADING_TIMEOUT_MS);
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
        await_everyone(show, has_room, TIMEOUT_MS);
        if (result == TW_OK) result = send_tick(show, reader->world, reader->tick, err);
        last = *reader->tick;
    } while (result == TW_OK && !tw_stop_signals() && reader_next(reader));

    await_everyone(show, has_everything, TIMEOUT_MS);
    tw_server_close(show->server, "the recording has ended");
    while (!tw_server_closed(show->server)) pump(show, UINT64_MAX);
    return result;
}

static tw_result open_transport(const serve_options *options, tw_transport **out, tw_error *err) {
    char address[TW_ADDRESS_TEXT_SIZE];
    tw_address_join(options->bind, options->port, address);
    const tw_enet_desc desc = {
        .address = address, .max_clients = options->max_clients, .logger = warning_logger()};
    return tw_enet_listen(&desc, out, err);
}

static bool serve(tick_reader *reader, void *user) {
    const serve_options *options = user;
    if (!reader_next(reader)) return explain_no_ticks(reader);

    broadcast show = {.tick_rate = tw_replay_get_info(reader->replay)->tick_rate};
    const tw_server_desc desc = {
        .world = reader->world,
        .level = reader->tick->level,
        .level_size = reader->tick->level_size,
        .game_version = options->game_version,
        .tick_rate = show.tick_rate,
        .max_clients = options->max_clients,
        .grace_ms = TW_NO_GRACE,
        .admission = {.password = options->password, .allow_spectators = true},
        .logger = warning_logger(),
    };

    tw_error err;
    tw_transport *transport = NULL;
    tw_result result = tw_server_create(&desc, &show.server, &err);
    if (result == TW_OK) result = open_transport(options, &transport, &err);
    if (result == TW_OK) result = tw_server_listen(show.server, transport, &err);
    if (result == TW_OK) result = tw_queue_output(TW_QUEUE_STDOUT, &err);
    if (result == TW_OK) {
        tw_catch_stop_signals();
        printf("listening on %s\n", transport->name);
        fflush(stdout);
        result = run_show(&show, reader, options->speed, &err);
    }

    tw_server_destroy(show.server);
    tw_transport_destroy(transport);
    return succeeded(result, &err);
}

int serve_command(int argc, char **argv) {
    serve_options options = {
        .bind = "127.0.0.1", .port = TW_DEFAULT_PORT, .max_clients = 64, .speed = 1};
    const tw_setting flags[] = {
        {"bind", "ADDRESS", "where to listen; :: is everywhere", .text = &options.bind,
         .guard = true},
        {"port", "N", "0 takes a free one", .u32 = &options.port, .max = UINT16_MAX},
        {"speed", "X", "times real time", .number = &options.speed, .min = 0.001, .max = 1e9},
        {"max-clients", "N", "how many may watch", .u32 = &options.max_clients, .min = 1},
        {"password", "TEXT", "what clients must know", .text = &options.password, .secret = true},
        {"game-version", "TEXT", "what a game's own clients expect", .text = &options.game_version},
        {0},
    };
    const reader_command command = {
        .settings = {.program = PROGRAM " serve",
                     .arguments = "FILE",
                     .summary = "Plays a recording over ENet, from when the first client joins.",
                     .example = PROGRAM " serve match.twr --bind 127.0.0.1 --port 24680 --speed 4",
                     .settings = flags},
        .flags = READ_RANGE,
        .verb = "serving",
        .run = serve,
    };
    return reader_main(&command, &options, argc, argv);
}
