/* The client object: creation, the update loop, disconnection and statistics. */
#include "client_state.h"

#include "ecs/tick.h"

#define DEFAULT_MEMORY_LIMIT ((size_t)256 << 20)

/* A level is held twice as it arrives, beside the last one and that one's worlds. */
enum { LIMITS_PER_MESSAGE = 4, LEVEL_HEAD_BYTES = 6 /* at most: its kind and its epoch */ };

static tw_result create_world(const tw_client *client, tw_world **out, tw_error *err) {
    tw_world_desc desc = {
        .schema = client->layout->schema,
        .mirror = true,
        .allocator = client->allocator,
        .logger = client->desc.logger,
    };
    return tw_world_create(&desc, out, err);
}

tw_result tw_client_use_schema(tw_client *client, const tw_schema *schema, tw_error *err) {
    tw_result result = tw_layout_create(schema, &client->allocator, &client->layout, err);
    if (result == TW_OK) result = tw_message_codec_init(&client->codec, client->layout, err);
    if (result == TW_OK) result = create_world(client, &client->mirror, err);
    if (result == TW_OK) result = create_world(client, &client->display.world, err);
    client->display.layout = client->layout;
    tw_inputs_init(&client->inputs, &client->codec);
    return result;
}

static tw_result connect_to_server(tw_client *client, const tw_client_desc *desc, tw_error *err) {
    tw_hello hello;
    tw_copy_text(hello.name, sizeof hello.name, desc->name ? desc->name : "");
    memcpy(client->name, hello.name, sizeof client->name);
    memcpy(hello.ticket, desc->ticket.bytes, sizeof hello.ticket);
    tw_hello_write(&client->message, &hello);
    if (client->message.failed) return tw_no_memory(err);

    size_t max_message_bytes = client->desc.memory_limit / LIMITS_PER_MESSAGE + LEVEL_HEAD_BYTES;
    tw_connect_desc connect = {
        .transport = desc->transport,
        .credentials = desc->credentials,
        .hello = client->message.data,
        .hello_size = client->message.size,
        .max_message_bytes = (uint32_t)TW_MIN(max_message_bytes, UINT32_MAX),
        .connect_timeout_ms = desc->connect_timeout_ms,
        .idle_timeout_ms = desc->idle_timeout_ms,
        .allocator = client->allocator,
    };
    return tw_endpoint_connect(&connect, &client->endpoint, err);
}

tw_result tw_client_create(const tw_client_desc *desc, tw_client **out, tw_error *err) {
    *out = NULL;
    if (!desc->transport) return tw_fail(err, TW_ERR_ARGUMENT, "a client needs a transport");
    if (desc->prediction.schedule && !desc->schema)
        return tw_fail(err, TW_ERR_ARGUMENT, "a client that predicts needs a schema of its own");
    tw_client *client = tw_alloc(&desc->allocator, 1, sizeof *client);
    if (!client) return tw_no_memory(err);

    /* The descriptor's text was only lent for the call. */
    client->desc = *desc;
    client->desc.name = client->desc.game_version = NULL;
    client->desc.credentials = (tw_credentials){.spectator = desc->credentials.spectator};
    if (desc->memory_limit == 0) client->desc.memory_limit = DEFAULT_MEMORY_LIMIT;

    client->quota = (tw_quota){.inner = desc->allocator, .limit = client->desc.memory_limit};
    client->allocator = tw_quota_allocator(&client->quota);
    client->message.allocator = client->level.allocator = &client->allocator;
    client->notices.values.allocator = client->stream.log.allocator = &client->allocator;
    tw_display_init(&client->display, &client->allocator, &desc->display, &desc->prediction);

    client->game_version =
        tw_text_copy(&client->allocator, desc->game_version ? desc->game_version : "");
    tw_result result = client->game_version ? TW_OK : tw_no_memory(err);
    if (result == TW_OK && desc->schema) result = tw_client_use_schema(client, desc->schema, err);
    if (result == TW_OK) result = tw_client_use_ticket(client, &desc->ticket, err);
    if (result == TW_OK) result = connect_to_server(client, desc, err);
    if (result != TW_OK) {
        tw_client_destroy(client);
        return result;
    }
    *out = client;
    return TW_OK;
}

/* Fails in a call of the game that the client, or one of its worlds, has yet to return from. */
static tw_result require_idle(const tw_client *client, const char *action, tw_error *err) {
    if (client->updating)
        return tw_fail(err, TW_ERR_ARGUMENT, "cannot %s during its update", action);

    tw_result result = client->mirror ? tw_world_require_idle(client->mirror, action, err) : TW_OK;
    if (result != TW_OK || !client->display.world) return result;
    return tw_world_require_idle(client->display.world, action, err);
}

void tw_client_destroy(tw_client *client) {
    if (!client) return;
    tw_error why;
    if (require_idle(client, "destroy a client", &why) != TW_OK) {
        tw_log(&client->desc.logger, TW_LOG_ERROR, "%s", why.message);
        return;
    }

    tw_endpoint_destroy(client->endpoint); /* first, so that the goodbye waits for no disk */
    tw_client_stop_recording(client, NULL);
    tw_receiver_destroy(client->receiver);
    tw_world_destroy(client->mirror);
    tw_display_free(&client->display);
    tw_predictor_free(&client->predictor);
    tw_shared_clear(&client->shared, &client->codec);
    tw_inputs_free(&client->inputs);
    tw_message_codec_free(&client->codec);
    tw_layout_destroy(client->layout);
    tw_schema_destroy(client->received_schema);
    tw_notices_free(&client->notices);
    tw_buffer_free(&client->level);
    tw_buffer_free(&client->message);
    tw_stream_free(&client->stream);
    tw_text_free(&client->allocator, client->game_version);

    tw_allocator allocator = client->desc.allocator;
    tw_free(&allocator, client, 1, sizeof *client);
}

void tw_client_close(tw_client *client, tw_reason reason, const char *message) {
    if (client->connection) tw_connection_close(client->connection, reason, message);
}

void tw_client_fail(tw_client *client, tw_result failure, const tw_error *err) {
    if (failure == TW_ERR_MEMORY && client->quota.exceeded) {
        tw_error why;
        tw_fail(&why, TW_ERR_LIMIT, "the server's data passes the client's limit of %zu bytes",
                client->quota.limit);
        tw_client_close(client, TW_REASON_TOO_LARGE, why.message);
    } else if (failure == TW_ERR_MEMORY) {
        tw_client_close(client, TW_REASON_MEMORY, "the client is out of memory");
    } else if (failure == TW_ERR_LIMIT) {
        tw_client_close(client, TW_REASON_TOO_LARGE, err->message);
    } else {
        bool is_schema = failure == TW_ERR_VERSION && !client->schema_agreed;
        tw_client_close(client, is_schema ? TW_REASON_SCHEMA : TW_REASON_PROTOCOL, err->message);
    }
}

void tw_client_leave(tw_client *client) {
    client->leaving = true;
    if (client->state == TW_CLIENT_PLAYING)
        tw_stream_send(&client->stream, client->connection, UINT32_MAX);
    tw_client_close(client, TW_REASON_LEFT, NULL);
}

tw_result tw_client_update(tw_client *client, uint64_t now_ns, tw_error *err) {
    tw_result result = require_idle(client, "update a client", err);
    if (result != TW_OK) return result;

    client->updating = true;
    client->now_ns = now_ns;
    tw_notices_clear(&client->notices);
    if (!client->desc.wait_for_ready) tw_client_ready(client);

    tw_endpoint_update(client->endpoint, now_ns);
    for (tw_channel_event event; tw_endpoint_poll(client->endpoint, &event);)
        tw_client_handle(client, &event);
    if (client->leaving) tw_client_leave(client);
    tw_client_update_stream(client);
    tw_client_advance(client);
    tw_client_record_idle(client);
    tw_endpoint_flush(client->endpoint);
    client->updating = false;

    if (client->state != TW_CLIENT_ENDED) return TW_OK;
    return tw_fail(err, TW_ERR_CLOSED, "%s", client->ending.message);
}

tw_client_state tw_client_get_state(const tw_client *client) {
    return client->state;
}

const tw_ending *tw_client_ending(const tw_client *client) {
    return &client->ending;
}

const char *tw_client_game_version(const tw_client *client) {
    return client->game_version;
}

tw_world *tw_client_mirror(const tw_client *client) {
    return client->mirror;
}

tw_world *tw_client_displayed(tw_client *client) {
    client->display.wanted = true;
    return client->display.world;
}

const tw_world *tw_client_predicted(const tw_client *client) {
    return client->predictor.world;
}

tw_result tw_client_set_input(tw_client *client, tw_type_id input, const void *value) {
    return tw_inputs_set(&client->inputs, input, value) ? TW_OK : TW_ERR_ARGUMENT;
}

tw_player tw_client_player(const tw_client *client) {
    return client->player;
}

uint32_t tw_client_tick_rate(const tw_client *client) {
    return client->tick_rate;
}

const void *tw_client_level(const tw_client *client, size_t *out_size) {
    if (out_size) *out_size = client->has_level ? client->level.size : 0;
    return client->has_level ? client->level.data : NULL;
}

tw_client_stats tw_client_get_stats(const tw_client *client) {
    tw_client_stats stats = client->stats;
    stats.memory = client->quota.used;

    tw_traffic traffic = tw_endpoint_get_stats(client->endpoint).traffic;
    stats.bytes_sent = traffic.bytes_sent;
    stats.bytes_received = traffic.bytes_received;
    stats.packets_sent = traffic.packets_sent;
    stats.packets_received = traffic.packets_received;
    stats.packets_rejected = traffic.packets_rejected;

    if (client->connection) {
        tw_connection_stats link = tw_connection_get_stats(client->connection);
        stats.round_trip_ns = link.round_trip_ns;
        stats.jitter_ns = link.jitter_ns;
        stats.loss = link.loss_in;
        stats.arriving_bytes = link.arriving_bytes;
    }
    if (client->receiver) {
        const tw_receiver_stats *received = tw_receiver_get_stats(client->receiver);
        stats.snapshot_bytes = received->bytes;
        stats.snapshot_datagrams = received->datagrams;
        stats.entities_received = received->entries;
    }
    return stats;
}
