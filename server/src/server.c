/* Creating and closing a server, and changing its world. */
#include "server_state.h"

#include "ecs/tick.h"

#include <inttypes.h>
#include <math.h>
#include <zstd.h>

enum {
    DEFAULT_TICK_RATE = 60,
    DEFAULT_MAX_CLIENTS = 64,
    DEFAULT_GRACE_MS = 10000,
    DEFAULT_HISTORY_MS = 500,
    DEFAULT_REFRESHES_PER_SECOND = 10,
    RADII_PER_DEFAULT_MARGIN = 10,
    MIN_DATAGRAM_SIZE = 64,
    DEFAULT_DATAGRAM_SIZE = 1172 - TW_SEAL_OVERHEAD, /* what the transports take by default */
    MS_PER_SECOND = 1000
};

static tw_server_desc with_defaults(tw_server_desc desc) {
    if (desc.tick_rate == 0) desc.tick_rate = DEFAULT_TICK_RATE;
    if (desc.send_rate == 0 || desc.send_rate > desc.tick_rate) desc.send_rate = desc.tick_rate;
    if (desc.max_clients == 0) desc.max_clients = DEFAULT_MAX_CLIENTS;
    if (desc.grace_ms == 0) desc.grace_ms = DEFAULT_GRACE_MS;
    desc.limits = tw_limits_resolve(desc.limits, desc.max_clients + desc.max_spectators);
    if (desc.history_ms == 0) desc.history_ms = DEFAULT_HISTORY_MS;
    if (!desc.game_version) desc.game_version = "";

    tw_interest *interest = &desc.interest;
    if (interest->margin == 0) interest->margin = interest->radius / RADII_PER_DEFAULT_MARGIN;
    if (interest->refresh_ticks == 0)
        interest->refresh_ticks = TW_MAX(desc.tick_rate / DEFAULT_REFRESHES_PER_SECOND, 1);
    return desc;
}

static tw_result check(const tw_server_desc *desc, tw_error *err) {
    const tw_interest *interest = &desc->interest;
    if (!desc->world || !tw_world_schema(desc->world))
        return tw_fail(err, TW_ERR_ARGUMENT, "a server needs a world that has a schema");
    tw_result result = tw_world_require_unlocked(desc->world, "create a server", err);
    if (result != TW_OK) return result;
    if (desc->tick_rate > TW_MAX_TICK_RATE)
        return tw_fail(err, TW_ERR_ARGUMENT, "the tick rate is %" PRIu32 ", and can be up to %d",
                       desc->tick_rate, TW_MAX_TICK_RATE);
    if (desc->datagram_size != 0 && desc->datagram_size < MIN_DATAGRAM_SIZE)
        return tw_fail(err, TW_ERR_ARGUMENT,
                       "the datagram size is %" PRIu32 ", and must be at least %d",
                       desc->datagram_size, MIN_DATAGRAM_SIZE);
    if (isnan(interest->prediction_radius))
        return tw_fail(err, TW_ERR_ARGUMENT, "a prediction radius of %g is not a length",
                       interest->prediction_radius);
    if (interest->radius < 0 || interest->margin < 0 ||
        !isfinite(interest->radius + interest->margin))
        return tw_fail(err, TW_ERR_ARGUMENT,
                       "the view's radius and margin must be finite and not negative");
    return TW_OK;
}

static uint32_t ticks_in(const tw_server_desc *desc, uint32_t ms) {
    return (uint32_t)(((uint64_t)ms * desc->tick_rate + MS_PER_SECOND - 1) / MS_PER_SECOND);
}

static tw_result check_fit(const tw_server *server, uint32_t datagram_size, tw_error *err) {
    return tw_check_datagram_size(server->layout, datagram_size - TW_INPUT_ACK_BYTES, err);
}

static tw_result create_counters(tw_server *server, tw_error *err) {
    const tw_allocator *allocator = &server->desc.allocator;
    uint32_t lanes = server->layout->lane_count;
    server->clamps = tw_alloc(allocator, lanes, sizeof *server->clamps);
    server->clamp_logged = tw_alloc(allocator, lanes, sizeof *server->clamp_logged);
    if (!server->clamps || !server->clamp_logged) return tw_no_memory(err);
    return tw_profile_builder_init(&server->profile, server->layout, err);
}

static void free_counters(tw_server *server) {
    const tw_allocator *allocator = &server->desc.allocator;
    uint32_t lanes = server->layout ? server->layout->lane_count : 0;
    tw_profile_builder_free(&server->profile);
    tw_free(allocator, server->clamps, lanes, sizeof *server->clamps);
    tw_free(allocator, server->clamp_logged, lanes, sizeof *server->clamp_logged);
}

static tw_result create_replication(tw_server *server, tw_error *err) {
    const tw_server_desc *desc = &server->desc;
    /* Baselines should outlast a long round trip, at any tick rate. */
    server->window = TW_MIN(TW_MAX(desc->tick_rate / 2, TW_DEFAULT_WINDOW), TW_MAX_WINDOW);
    tw_history_desc history = {
        .layout = server->layout,
        .ticks = TW_MAX(server->window, ticks_in(desc, desc->history_ms) + 1),
        .allocator = desc->allocator,
    };
    tw_result result = tw_history_create(&history, &server->history, err);
    if (result != TW_OK) return result;

    result =
        tw_capture_create(server->history, &desc->jobs, &desc->allocator, &server->capture, err);
    if (result != TW_OK) return result;

    tw_replicator_desc replicator = {
        .history = server->history,
        .window = server->window,
        .bit_counts = &server->profile.bit_counts,
        .jobs = desc->jobs,
        .allocator = desc->allocator,
    };
    return tw_replicator_create(&replicator, &server->replicator, err);
}

/* The text has a line for each element of an array, so a long one shrinks about fiftyfold. */
static void compress_schema(tw_buffer *message) {
    tw_buffer text = *message;
    *message = (tw_buffer){.allocator = text.allocator};
    tw_put_uint(message, TW_MESSAGE_LONG_SCHEMA, 1);
    size_t room = ZSTD_compressBound(text.size);
    uint8_t *frame = tw_buffer_extend(message, room);
    size_t size = frame ? ZSTD_compress(frame, room, text.data + 1, text.size - 1, 1) : 0;
    message->failed |= ZSTD_isError(size) != 0;
    if (!message->failed) message->size = 1 + size;
    tw_buffer_free(&text);
}

static tw_result create_schema_message(tw_server *server, tw_error *err) {
    enum { LONG_SCHEMA_BYTES = 8192 };
    const tw_schema *schema = server->layout->schema;
    size_t length = tw_schema_print(schema, TW_SERVER_ONLY, NULL, 0);
    tw_buffer message = {.allocator = &server->desc.allocator};
    tw_put_uint(&message, TW_MESSAGE_SCHEMA, 1);
    char *text = (char *)tw_buffer_extend(&message, length + 1);
    if (text) {
        tw_schema_print(schema, TW_SERVER_ONLY, text, length + 1);
        message.size--;
        if (length > LONG_SCHEMA_BYTES) compress_schema(&message);
    }
    if (!message.failed)
        server->schema = tw_shared_message_create(message.allocator, message.data, message.size);
    tw_buffer_free(&message);
    return server->schema ? TW_OK : tw_no_memory(err);
}

static tw_result replace_level(tw_server *server, uint32_t epoch, const void *level, size_t size,
                               tw_error *err) {
    tw_buffer message = {.allocator = &server->desc.allocator};
    tw_put_uint(&message, TW_MESSAGE_LEVEL, 1);
    tw_put_varint(&message, epoch);
    tw_put_bytes(&message, level, size);
    tw_shared_message *shared =
        message.failed ? NULL
                       : tw_shared_message_create(message.allocator, message.data, message.size);
    if (!shared) {
        tw_buffer_free(&message);
        return tw_no_memory(err);
    }

    for (uint32_t i = 0; i < server->players.count; i++)
        tw_slot_cancel_level(server, server->players.by_id[i]);
    tw_shared_message_release(server->level);
    tw_buffer_free(&server->level_message);
    server->level = shared;
    server->level_message = message;
    server->level_size = size;
    server->epoch = epoch;
    return TW_OK;
}

static void release_world(tw_server *server) {
    if (tw_world_host(server->desc.world) == server) tw_world_set_host(server->desc.world, NULL);
}

static void before_copy(void *host) {
    tw_server_save_events(host, false);
}

static void adopt_world(tw_server *server, tw_world *world) {
    if (tw_world_tick(world) < server->frame_tick) tw_world_set_tick(world, server->frame_tick);
    bool same_world = world == server->desc.world;
    release_world(server);
    server->desc.world = world;
    tw_world_set_host(world, server);
    tw_world_tick_watch(world)->before_copy = before_copy;
    server->input_tick = tw_world_tick(world);
    tw_server_restart_roster(server, same_world);
    tw_server_reserve_owner_ids(server);
}

static tw_result create_parts(tw_server *server, tw_error *err) {
    const tw_server_desc *desc = &server->desc;
    const tw_allocator *allocator = &desc->allocator;
    tw_listen_desc listen = {desc->admission, desc->limits,
                             desc->max_clients + desc->max_spectators, *allocator, desc->logger};
    server->game_version = tw_text_copy(allocator, desc->game_version);
    if (!server->game_version || !tw_workers_create(server)) return tw_no_memory(err);

    tw_result result =
        tw_layout_create(tw_world_schema(desc->world), allocator, &server->layout, err);
    uint32_t datagram_size = desc->datagram_size ? desc->datagram_size : DEFAULT_DATAGRAM_SIZE;
    if (result == TW_OK) result = check_fit(server, datagram_size, err);
    if (result == TW_OK) result = tw_message_codec_init(&server->codec, server->layout, err);
    if (result == TW_OK) result = create_counters(server, err);
    if (result == TW_OK) result = create_replication(server, err);
    if (result == TW_OK)
        result =
            tw_aoi_grid_init(&server->aoi, server->layout, &desc->interest, desc->tick_rate, err);
    if (result == TW_OK) result = create_schema_message(server, err);
    if (result == TW_OK) result = replace_level(server, 0, desc->level, desc->level_size, err);
    if (result == TW_OK) result = tw_endpoint_listen(&listen, &server->endpoint, err);
    return result;
}

static void free_server(tw_server *server) {
    tw_allocator allocator = server->desc.allocator;
    tw_server_close(server, NULL);
    release_world(server);
    tw_rerun_destroy(server);
    tw_endpoint_destroy(server->endpoint);
    tw_server_stop_journal(server, NULL);
    tw_server_stop_recording(server, NULL); /* after the goodbye, which waits for no disk */
    tw_shared_message_release(server->level);
    tw_shared_message_release(server->schema);
    tw_buffer_free(&server->level_message);
    tw_buffer_free(&server->message);
    tw_free(&allocator, server->rejoining, server->rejoining_capacity, sizeof *server->rejoining);
    tw_free(&allocator, server->muted, server->muted_capacity, sizeof *server->muted);
    tw_player_table_free(&server->players, &allocator);

    tw_workers_destroy(server);
    tw_fanout_free(&server->fanout);
    tw_aoi_grid_free(&server->aoi);
    tw_input_relay_free(&server->relay);
    tw_exact_table_free(&server->exact, server->layout);
    tw_replicator_destroy(server->replicator);
    tw_capture_destroy(server->capture);
    tw_history_destroy(server->history);
    free_counters(server);
    tw_message_codec_free(&server->codec);
    tw_layout_destroy(server->layout);
    tw_text_free(&allocator, server->game_version);
    tw_free(&allocator, server, 1, sizeof *server);
}

tw_result tw_server_create(const tw_server_desc *desc, tw_server **out, tw_error *err) {
    *out = NULL;
    tw_server_desc filled = with_defaults(*desc);
    tw_result result = check(&filled, err);
    if (result != TW_OK) return result;

    tw_server *server = tw_alloc(&desc->allocator, 1, sizeof *server);
    if (!server) return tw_no_memory(err);
    server->desc = filled;
    server->message.allocator = server->fanout.bytes.allocator = &server->desc.allocator;
    server->takes_tokens = desc->admission.token_issuer && *desc->admission.token_issuer;

    result = create_parts(server, err);
    if (result != TW_OK) {
        free_server(server);
        return result;
    }

    /* What these point to was only lent for the call. */
    server->desc.admission = (tw_admission){0};
    server->desc.level = server->desc.game_version = NULL;
    adopt_world(server, desc->world);
    *out = server;
    return TW_OK;
}

void tw_server_destroy(tw_server *server) {
    if (!server) return;
    tw_error why;
    if (tw_server_refused(server, tw_server_require_idle(server, "destroy a server", &why), &why))
        return;

    free_server(server);
}

tw_result tw_server_listen(tw_server *server, tw_transport *transport, tw_error *err) {
    tw_result allowed = tw_server_require_unlocked(server, "listen", err);
    if (allowed != TW_OK) return allowed;

    if (server->rerun) return tw_fail(err, TW_ERR_ARGUMENT, "a rerun takes no clients");
    return tw_endpoint_add(server->endpoint, transport, err);
}

const char *tw_server_key(const tw_server *server) {
    return tw_endpoint_server_key(server->endpoint);
}

tw_result tw_server_set_password(tw_server *server, const char *password,
                                 const char *spectator_password, tw_error *err) {
    tw_result allowed = tw_server_require_unlocked(server, "set a password", err);
    if (allowed != TW_OK) return allowed;

    return tw_endpoint_set_passwords(server->endpoint, password, spectator_password, err);
}

tw_world *tw_server_world(const tw_server *server) {
    return server->desc.world;
}

tw_server *tw_world_server(const tw_world *world) {
    return tw_world_host(world);
}

tw_result tw_server_set_world(tw_server *server, tw_world *world, const void *level, size_t size,
                              tw_error *err) {
    if (!world || tw_world_schema(world) != server->layout->schema)
        return tw_fail(err, TW_ERR_ARGUMENT, "the new world must have the server's schema");
    tw_result result = tw_server_require_idle(server, "change a server's world", err);
    if (result == TW_OK) result = tw_world_require_idle(world, "give a world to a server", err);
    if (result != TW_OK) return result;
    if (!tw_server_reserve_rejoining(server, world)) return tw_no_memory(err);
    tw_server_save_events(server, world == server->desc.world);
    result = replace_level(server, server->epoch + 1, level, size, err);
    if (result != TW_OK) return result;

    server->desc.await_world = false;
    adopt_world(server, world);
    tw_aoi_grid_clear(&server->aoi);
    server->exact.now.count = 0;
    tw_history_forget(server->history);
    server->frame_prepared = false;
    tw_server_record_level(server);

    for (uint32_t i = 0; i < server->players.count; i++) {
        tw_player_slot *slot = server->players.by_id[i];
        slot->in_roster = false;
        slot->viewer = (tw_viewer){.player = slot->id, .spectator = slot->viewer.spectator};
        tw_slot_start_loading(server, slot);
    }
    return TW_OK;
}

void tw_server_set_draining(tw_server *server, bool draining) {
    server->draining = draining;
}

void tw_server_close(tw_server *server, const char *message) {
    if (server->closed) return;
    tw_error why;
    if (tw_server_refused(server, tw_server_require_unlocked(server, "close a server", &why), &why))
        return;

    server->closed = true;
    tw_copy_text(server->closing_message, sizeof server->closing_message,
                 message && *message ? message : "the match ended");
    if (server->players.count > 0)
        tw_server_remove_players(server, NULL, TW_REASON_SHUTDOWN, server->closing_message);
}

bool tw_server_closed(const tw_server *server) {
    return server->closed && tw_endpoint_idle(server->endpoint);
}
