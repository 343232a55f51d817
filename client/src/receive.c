/* Reads what the server has sent, which is trusted no more than a client is. The reliable messages
 * come in this order: the schema, the welcome, and then levels, codebooks and events. */
#include "client_state.h"

#include <zstd.h>

static tw_result malformed(const char *what, tw_error *err) {
    return tw_fail(err, TW_ERR_FORMAT, "the server sent %s", what);
}

static tw_result notify(tw_client *client, tw_notice_kind kind, tw_error *err) {
    return tw_client_notify(client, (tw_queued_notice){.kind = kind}, NULL, err);
}

/* ---- Joining ---- */

static tw_result read_schema(tw_client *client, tw_cursor *in, tw_error *err) {
    if (client->schema_agreed) return malformed("a second schema", err);

    tw_schema *theirs;
    tw_result result = tw_schema_parse((const char *)in->data + in->at, in->size - in->at,
                                       "the server's schema", &client->allocator, &theirs, err);
    if (result != TW_OK) return result;

    if (client->desc.schema) {
        result = tw_schema_match(client->desc.schema, theirs, err);
        tw_schema_destroy(theirs);
    } else {
        client->received_schema = theirs;
        result = tw_client_use_schema(client, theirs, err);
    }
    client->schema_agreed = result == TW_OK;
    return result;
}

static tw_result read_long_schema(tw_client *client, tw_cursor *in, tw_error *err) {
    const uint8_t *frame = in->data + in->at;
    unsigned long long size = ZSTD_getFrameContentSize(frame, in->size - in->at);
    if (size == 0 || size > TW_SCHEMA_MAX_TEXT_BYTES) return malformed("a malformed schema", err);
    uint8_t *text = tw_alloc(&client->allocator, 1, (size_t)size);
    if (!text) return tw_no_memory(err);

    tw_cursor plain = {.data = text, .size = (size_t)size};
    tw_result result = ZSTD_decompress(text, plain.size, frame, in->size - in->at) == size
                           ? read_schema(client, &plain, err)
                           : malformed("a malformed schema", err);
    tw_free(&client->allocator, text, 1, plain.size);
    return result;
}

static bool has_our_version(tw_client *client, const tw_welcome *welcome) {
    size_t size = welcome->game_version_size;
    if (!client->desc.schema || (size == strlen(client->game_version) &&
                                 memcmp(welcome->game_version, client->game_version, size) == 0))
        return true;

    tw_error why;
    tw_fail(&why, TW_ERR_VERSION, "the server runs version '%.*s' of the game, and the client '%s'",
            (int)TW_MIN(size, TW_HELLO_NAME_SIZE), welcome->game_version, client->game_version);
    tw_client_close(client, TW_REASON_VERSION, why.message);
    return false;
}

static bool take_game_version(tw_client *client, const tw_welcome *welcome) {
    const char *zero = memchr(welcome->game_version, 0, welcome->game_version_size);
    size_t size = zero ? (size_t)(zero - welcome->game_version) : welcome->game_version_size;
    char *text = tw_alloc(&client->allocator, 1, size + 1);
    if (!text) return false;

    tw_text_free(&client->allocator, client->game_version);
    client->game_version = memcpy(text, welcome->game_version, size);
    return true;
}

static tw_result read_welcome(tw_client *client, tw_cursor *in, tw_error *err) {
    tw_welcome welcome;
    if (client->receiver || !tw_welcome_read(in, &welcome) || welcome.window > TW_MAX_WINDOW)
        return malformed("a malformed welcome", err);
    if (!has_our_version(client, &welcome)) return TW_OK;
    if (!client->desc.schema && !take_game_version(client, &welcome)) return tw_no_memory(err);

    client->player = welcome.player;
    client->tick_rate = welcome.tick_rate;
    client->send_rate = welcome.send_rate;
    /* With another ticket it is a new player, and the old one has left. */
    if (!tw_same_secret(client->ticket, welcome.ticket, sizeof client->ticket))
        tw_stream_free(&client->stream);
    memcpy(client->ticket, welcome.ticket, sizeof client->ticket);
    client->stream.last_number = TW_MAX(client->stream.last_number, welcome.last_message);
    tw_stream_restart(&client->stream, client->connection);

    tw_receiver_desc receiver = {
        .layout = client->layout,
        .window = welcome.window,
        .memory_limit = client->desc.memory_limit,
        .light = client->desc.light,
        .allocator = client->allocator,
    };
    tw_result result = tw_receiver_create(&receiver, &client->receiver, err);
    if (result == TW_OK) result = tw_client_start_play(client, welcome.window, err);
    if (result != TW_OK) return result;

    client->state = TW_CLIENT_LOADING;
    tw_client_record_connected(client);
    return notify(client, TW_NOTICE_CONNECTED, err);
}

/* ---- Snapshots ---- */

/* A tick is over when it is complete, or else when the mirror is about to move on. */
static tw_result close_tick(tw_client *client, bool complete, tw_error *err) {
    if (!client->tick_is_open) return TW_OK;

    client->tick_is_open = false;
    client->stats.ticks_applied++;
    client->stats.ticks_complete += complete;
    tw_client_record_tick(client, complete);
    tw_queued_notice notice = {TW_NOTICE_TICK, .tick = client->open_tick, .complete = complete};
    return tw_client_notify(client, notice, NULL, err);
}

/* `input_ack` is 0 for none. */
static tw_result read_snapshot(tw_client *client, tw_cursor *in, uint64_t counter,
                               uint8_t input_ack, tw_cursor exact, tw_error *err) {
    tw_arrival arrival;
    tw_result result = tw_receiver_read(client->receiver, in->data + in->at, in->size - in->at,
                                        counter, &arrival, err);
    if (result != TW_OK || !arrival.accepted) return result;
    client->input_packet_due = client->must_reconcile = true;

    if (arrival.newest || arrival.repeated) client->server_is_paused = arrival.repeated;
    if (arrival.newest) {
        result = close_tick(client, false, err);
        if (result != TW_OK) return result;
        client->open_tick = arrival.tick;
        client->tick_is_open = true;
        client->unacked_ticks++;
    }
    if (input_ack && arrival.tick == client->open_tick && !client->server_is_paused) {
        client->stats.input_lead = input_ack - TW_LEAD_ZERO;
        tw_inputs_handle_ack(&client->inputs, &client->clock, arrival.tick,
                             client->stats.input_lead);
    }

    if (exact.size > 0 && arrival.tick == client->open_tick && client->predictor.world) {
        result = tw_predictor_set_exact(&client->predictor, arrival.tick, exact, err);
        if (result != TW_OK) return result;
    }

    /* A spectator is sent everything as if it owned it. */
    tw_player owner = client->desc.credentials.spectator ? 0 : client->player;
    result = tw_receiver_apply(client->receiver, client->mirror, owner, err);
    return result == TW_OK && arrival.complete ? close_tick(client, true, err) : result;
}

static tw_result read_level(tw_client *client, tw_cursor *in, tw_error *err) {
    uint64_t epoch = tw_take_varint(in);
    if (in->failed || epoch > UINT32_MAX) return malformed("a malformed level", err);
    tw_result result = close_tick(client, false, err);
    if (result != TW_OK) return result;

    client->state = TW_CLIENT_LOADING;
    client->epoch = (uint32_t)epoch;
    tw_receiver_restart(client->receiver, client->epoch);
    tw_world_clear(client->mirror);
    tw_client_restart_play(client);

    /* The zero after it makes even an empty level a pointer. */
    size_t size = in->size - in->at;
    tw_buffer_free(&client->level);
    uint8_t *level = tw_buffer_extend(&client->level, size + 1);
    client->has_level = level != NULL;
    if (!level) return tw_no_memory(err);
    memcpy(level, in->data + in->at, size);
    level[--client->level.size] = 0;

    tw_client_record_level(client);
    return notify(client, TW_NOTICE_LEVEL, err);
}

/* ---- Events ---- */

static tw_result read_events(tw_client *client, tw_cursor *in, bool reliable, tw_error *err) {
    tw_batch_head head = tw_batch_head_read(in);
    bool of_this_world = head.epoch == client->epoch;
    bool is_new = reliable ? tw_stream_accept(&client->stream, client->connection) : of_this_world;
    if (!in->failed && !is_new) return TW_OK;

    for (tw_wire_event wire; tw_wire_event_read(&client->codec, in, &wire);) {
        if (wire.age > head.tick) return malformed("an event from before tick 0", err);
        if (!of_this_world) tw_clear_references(wire.part->type, client->codec.value);
        tw_event event = {.type = wire.part->id, .value = wire.value, .tick = head.tick - wire.age};
        if (wire.is_private) event.audience = tw_to_player(client->player);
        client->stats.events_received++;
        tw_client_record_event(client, &event);
        if (!tw_display_add_event(&client->display, &event, wire.is_own)) return tw_no_memory(err);

        tw_queued_notice notice = {TW_NOTICE_EVENT, .type = event.type, .tick = event.tick,
                                   .recipient = event.audience.player};
        tw_result result = tw_client_notify(client, notice, event.value, err);
        if (result != TW_OK) return result;
    }
    return in->failed ? malformed("an event that is malformed or out of range", err) : TW_OK;
}

/* ---- Dispatch ---- */

static tw_result read_predicted(tw_client *client, tw_cursor *in, tw_error *err) {
    if (tw_take_varint(in) != client->epoch && !in->failed) return TW_OK;
    client->must_reconcile = true;
    return tw_shared_read_edits(&client->shared, &client->codec, client->player, in, err);
}

static tw_result read_relayed(tw_client *client, tw_cursor *in, tw_error *err) {
    tw_tick newest = 0, tick;
    bool has_snapshot = tw_receiver_newest_tick(client->receiver, &newest);
    if (!tw_relayed_head_read(in, client->epoch, newest, &tick) || !has_snapshot)
        return in->failed ? malformed("a malformed bundle", err) : TW_OK;
    return tw_shared_read_inputs(&client->shared, &client->codec, tick, in, err);
}

static tw_result read_message(tw_client *client, tw_cursor *in, tw_error *err) {
    uint64_t kind = tw_take_uint(in, 1);
    if (kind == TW_MESSAGE_SCHEMA) return read_schema(client, in, err);
    if (kind == TW_MESSAGE_LONG_SCHEMA) return read_long_schema(client, in, err);
    if (kind == TW_MESSAGE_WELCOME && client->schema_agreed) return read_welcome(client, in, err);
    if (kind == TW_MESSAGE_LEVEL && client->receiver) return read_level(client, in, err);
    if (kind == TW_MESSAGE_EVENTS && client->receiver) return read_events(client, in, true, err);
    if (kind == TW_MESSAGE_SEQUENCE && client->receiver)
        return tw_stream_read_sequence(&client->stream, in)
                   ? TW_OK
                   : malformed("a malformed sequence number", err);
    if (kind == TW_MESSAGE_PREDICTED && client->has_level) return read_predicted(client, in, err);
    if (kind == TW_MESSAGE_CODEBOOK && client->receiver)
        return tw_receiver_read_codebook(client->receiver, in->data + in->at, in->size - in->at,
                                         err);
    return malformed("a message that is out of turn, or of an unknown kind", err);
}

static tw_result read_bundle(tw_client *client, tw_cursor *in, uint64_t counter, tw_error *err) {
    uint8_t input_ack = (uint8_t)tw_take_uint(in, TW_INPUT_ACK_BYTES);
    tw_cursor events = {0}, exact = {0}, relayed = {0};
    events.data = tw_take_blob(in, &events.size);
    exact.data = tw_take_blob(in, &exact.size);
    if (client->codec.relays_inputs) relayed.data = tw_take_blob(in, &relayed.size);
    if (in->failed) return malformed("a malformed bundle", err);

    tw_result result = events.size ? read_events(client, &events, false, err) : TW_OK;
    if (result == TW_OK && (in->at < in->size || !relayed.size))
        result = read_snapshot(client, in, counter, input_ack, exact, err);
    return result == TW_OK && relayed.size ? read_relayed(client, &relayed, err) : result;
}

static tw_result read_datagram(tw_client *client, uint32_t kind, tw_cursor *in, uint64_t counter,
                               tw_error *err) {
    /* Those of a world are sent once the client is ready for it, so this one is of an older. */
    if (client->state != TW_CLIENT_PLAYING) return TW_OK;

    if (kind == TW_DATAGRAM_EVENTS) return read_events(client, in, false, err);
    if (kind == TW_DATAGRAM_BUNDLE) return read_bundle(client, in, counter, err);

    bool has_ack = kind == TW_DATAGRAM_SNAPSHOT_WITH_INPUT_ACK;
    uint8_t input_ack = has_ack ? (uint8_t)tw_take_uint(in, TW_INPUT_ACK_BYTES) : 0;
    if (in->failed) return malformed("an empty snapshot", err);
    return read_snapshot(client, in, counter, input_ack, (tw_cursor){0}, err);
}

static void handle_disconnect(tw_client *client, const tw_ending *ending) {
    close_tick(client, false, NULL);
    client->stats = tw_client_get_stats(client);
    client->connection = NULL;
    client->state = TW_CLIENT_ENDED;
    client->ending = *ending;
    client->notices.ending_due = true;
    tw_log(&client->desc.logger, TW_LOG_INFO, "disconnected: %s", ending->message);
}

void tw_client_handle(tw_client *client, const tw_channel_event *event) {
    tw_cursor in = {.data = event->data, .size = event->size};
    tw_error err;
    tw_result result = TW_OK;

    if (event->kind == TW_CHANNEL_ADMITTED)
        client->connection = event->connection;
    else if (event->kind == TW_CHANNEL_ENDED)
        handle_disconnect(client, event->ending);
    else if (event->kind == TW_CHANNEL_MESSAGE)
        result = read_message(client, &in, &err);
    else
        result = read_datagram(client, event->tag, &in, event->counter, &err);

    if (result != TW_OK) tw_client_fail(client, result, &err);
}
