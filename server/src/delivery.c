/* Exactly-once delivery of reliable events and messages, where a connection alone would lose them.
 *
 * A slot's events go into its stream, which outlives sessions and worlds, and leave it only for a
 * session that is playing. What a world still holds when a player is removed, or the world itself
 * is replaced, is taken out of it first. */
#include "server_state.h"

#include "ecs/tick.h"

/* ---- From the stream to the client ---- */

void tw_slot_send_events(tw_player_slot *slot) {
    /* While two clients run, an event waits for the one that will remain. */
    const tw_session *session = tw_playing_session(slot);
    if (session && slot->reconnect_count == 0)
        tw_stream_send(&slot->stream, session->connection, UINT32_MAX);
}

void tw_slot_update_stream(tw_player_slot *slot) {
    if (!slot->session || tw_stream_is_empty(&slot->stream)) return;
    tw_stream_trim(&slot->stream, slot->session->connection);
    tw_slot_send_events(slot);
}

void tw_slot_send_last_events(const tw_server *server, tw_player_slot *slot) {
    tw_slot_cancel_level(server, slot);
    tw_connection *connection = slot->session ? slot->session->connection : NULL;
    const tw_reconnect *newest =
        slot->reconnect_count ? &slot->reconnects[slot->reconnect_count - 1] : NULL;
    if (newest && !(connection && newest->awaits_old_session)) {
        connection = newest->connection;
        tw_stream_restart(&slot->stream, connection);
    }
    if (connection) tw_stream_send(&slot->stream, connection, UINT32_MAX);
}

/* ---- From the world to the streams ---- */

tw_event_client tw_slot_event_client(const tw_server *server, tw_player_slot *slot) {
    tw_session *session = tw_playing_session(slot);
    const tw_player_info *player = server->fanout.has_teams && slot->in_roster
                                       ? tw_player_find(server->desc.world, slot->id)
                                       : NULL;
    return (tw_event_client){
        .viewer = &slot->viewer,
        .team = player ? player->team : 0,
        .view = session ? &session->view : NULL,
        .stream = &slot->stream,
        .max_held_bytes = server->desc.limits.max_queued_bytes,
        .fault = &slot->fault,
        .connection = session ? session->connection : NULL,
        .max_datagram = session ? session->max_datagram : 0,
        .queue = session ? &session->events : NULL,
    };
}

tw_result tw_server_gather_events(tw_server *server, uint32_t first, uint32_t end, bool for_all,
                                  tw_error *err) {
    tw_event_fanout *fanout = &server->fanout;
    bool whole = true;
    tw_event event;
    for (uint32_t cursor = first;
         whole && cursor < end && tw_event_next(server->desc.world, 0, &cursor, &event);) {
        tw_wire_event wire = {
            .part = tw_layout_part(server->layout, event.type),
            .value = event.value,
            .is_private = tw_audience_is_private(&event.audience),
            .age = event.tick < fanout->tick ? fanout->tick - event.tick : 0,
        };
        if (!wire.part || event.audience.reach == TW_REACH_LOCAL) continue;

        whole = tw_fanout_add(fanout, server->desc.world, &server->codec, &wire, &event,
                              for_all ? server->clamps : NULL);
    }
    if (whole && tw_fanout_sort(fanout)) return TW_OK;

    /* A reliable event that cannot be sent would leave a gap that no client could see. */
    tw_fanout_clear(fanout);
    for (uint32_t i = 0; for_all && i < server->players.count; i++)
        server->players.by_id[i]->fault = TW_REASON_MEMORY;
    return tw_no_memory(err);
}

/* Gives slots the events, before the world's `end`th, that no tick has sent. With `for_all` they
 * count as sent, and the caller sees to it that no tick finds them again. */
static void take_unsent(tw_server *server, tw_player_slot *const *slots, uint32_t count,
                        uint32_t end, bool for_all) {
    tw_world *world = server->desc.world;
    tw_event_fanout *fanout = &server->fanout;
    tw_fanout_clear(fanout);
    fanout->epoch = server->epoch;
    fanout->tick = tw_world_tick(world);
    uint32_t first =
        tw_world_tick_watch(world)->events_unsent ? 0 : tw_world_past_event_count(world);
    tw_server_gather_events(server, first, end, for_all, NULL);
    tw_fanout_name_leaders(fanout, &server->aoi);
    if (for_all) tw_server_record_events(server, first, end);

    tw_event_scratch scratch = {0};
    tw_event_scratch_init(&scratch, &server->desc.allocator);
    for (uint32_t i = 0; i < count && fanout->event_count > 0; i++) {
        tw_event_client client = tw_slot_event_client(server, slots[i]);
        client.queue = NULL;
        if (!tw_fanout_collect(fanout, &server->aoi, &client, &scratch))
            slots[i]->fault = TW_REASON_MEMORY;
        tw_slot_send_events(slots[i]);
    }
    tw_event_scratch_free(&scratch);
    tw_fanout_clear(fanout);
}

void tw_server_remove_players(tw_server *server, tw_player_slot *only, tw_reason reason,
                              const char *message) {
    tw_player_table *players = &server->players;
    take_unsent(server, only ? &only : players->by_id, only ? 1 : players->count, UINT32_MAX,
                false);
    if (only) tw_slot_drop(server, only, reason, message);
    while (!only && players->count > 0)
        tw_slot_drop(server, players->by_id[players->count - 1], reason, message);
}

/* ---- Clients' messages that no tick has seen. Each is held as a tw_event and its value. ---- */

static bool is_message(const tw_event *event) {
    return event->sender != 0 && event->audience.reach == TW_REACH_LOCAL;
}

static bool is_sent_or_message(const tw_event *event) {
    return event->sender != 0 || event->audience.reach != TW_REACH_LOCAL;
}

static size_t held_size(const tw_server *server, tw_type_id type) {
    size_t size = sizeof(tw_event) + tw_schema_type(server->layout->schema, type)->size;
    return (size + TW_PLAIN_ALIGN - 1) / TW_PLAIN_ALIGN * TW_PLAIN_ALIGN;
}

static void hold_messages(tw_server *server) {
    const tw_world *world = server->desc.world;
    tw_event event;
    for (uint32_t cursor = tw_world_past_event_count(world);
         tw_event_next(world, 0, &cursor, &event);) {
        tw_player_slot *slot =
            is_message(&event) ? tw_slot_find(&server->players, event.sender) : NULL;
        if (!slot) continue;

        tw_event *held =
            (void *)tw_buffer_extend(&slot->held_messages, held_size(server, event.type));
        if (!held) {
            slot->fault = TW_REASON_MEMORY;
            continue;
        }
        const tw_type *type = tw_schema_type(server->layout->schema, event.type);
        *held = (tw_event){.type = event.type, .sender = event.sender};
        if (type->size) memcpy(held + 1, event.value, type->size);
        tw_clear_references(type, held + 1);
    }
}

void tw_slot_post_held_messages(const tw_server *server, tw_player_slot *slot) {
    tw_buffer *messages = &slot->held_messages;
    for (size_t at = 0; at < messages->size;) {
        const tw_event *held = (const void *)(messages->data + at);
        tw_event message = {.type = held->type, .value = held + 1, .sender = held->sender};
        if (tw_event_post(server->desc.world, &message) != TW_OK) slot->fault = TW_REASON_MEMORY;
        at += held_size(server, held->type);
    }
    tw_buffer_free(messages);
}

void tw_server_save_events(tw_server *server, bool world_goes_on) {
    tw_world *world = server->desc.world;
    take_unsent(server, server->players.by_id, server->players.count,
                world_goes_on ? tw_world_past_event_count(world) : UINT32_MAX, true);
    tw_world_tick_watch(world)->events_unsent = false;
    hold_messages(server);
    tw_world_drop_future_events(world, world_goes_on ? is_message : is_sent_or_message);
}
