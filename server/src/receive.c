/* Reads what clients have sent. Nothing in it names a player: whatever a client says counts for its
 * own slot alone. It is sealed, so one that is malformed is the client's fault, and drops it. */
#include "server_state.h"

#include <string.h>

/* While no ticks run, messages pile up in the world. */
enum { MAX_MESSAGES_WAITING = 4096 };

/* Why a client has to go. Zeroed, it need not. */
typedef struct violation {
    tw_reason reason;
    const char *message;
} violation;

static const violation none = {0};

static violation malformed(const char *message) {
    return (violation){TW_REASON_PROTOCOL, message};
}

bool tw_slot_post_message(tw_server *server, tw_player_slot *slot, const tw_part *part,
                          bool stale) {
    if (slot->held_messages.size) tw_slot_post_held_messages(server, slot);
    if (stale) tw_clear_references(part->type, server->codec.value);
    tw_event message = {.type = part->id, .value = server->codec.value, .sender = slot->id};
    if (tw_event_post(server->desc.world, &message) != TW_OK) return false;
    server->stats.messages_received++;
    tw_journal_log_message(server, slot->id, part, stale);
    return true;
}

/* A client's batch holds one event, so that the limit on its messages is one on its events too. */
static violation read_event(tw_server *server, tw_player_slot *slot, tw_cursor *in, bool reliable) {
    tw_batch_head head = tw_batch_head_read(in);
    tw_wire_event event;
    if (!tw_wire_event_read(&server->codec, in, &event) || in->at != in->size)
        return malformed("the client sent an event that is malformed or out of range");
    if (!(event.part->flags & TW_FROM_CLIENT))
        return malformed("the client sent an event that is not marked from_client");

    tw_session *session = slot->session;
    /* A client sends its unacknowledged messages again once it is ready. */
    if (!session->playing) return none;
    bool is_new = reliable ? tw_stream_accept(&slot->stream, session->connection)
                           : head.epoch == server->epoch;
    if (!is_new || slot->viewer.spectator) return none;
    if (tw_server_is_muted(server, slot->id)) return none;
    if (++session->messages_waiting > MAX_MESSAGES_WAITING)
        return (violation){TW_REASON_FLOOD, "the client sent too many messages for one tick"};

    if (!tw_slot_post_message(server, slot, event.part, head.epoch != server->epoch))
        return (violation){TW_REASON_MEMORY, TW_OUT_OF_MEMORY};
    return none;
}

/* `attempt` is NULL for the slot's own session. */
static violation read_ready(tw_server *server, tw_player_slot *slot, tw_reconnect *attempt,
                            tw_cursor *in) {
    uint64_t epoch = tw_take_varint(in), lost = tw_take_varint(in);
    bool predicts = server->codec.shares_prediction && tw_take_uint(in, 1);
    if (in->failed) return malformed("the client sent a malformed message");
    if (epoch != server->epoch || (!attempt && slot->session->playing)) return none;

    if (attempt && !tw_reconnect_finish(server, slot, attempt))
        return (violation){TW_REASON_MEMORY, TW_OUT_OF_MEMORY};
    if (lost > slot->stream.received) {
        tw_slot_drop(server, slot, TW_REASON_BACKLOG,
                     "the player sent too many messages during the outage to return");
        return none;
    }
    tw_slot_finish_loading(server, slot, predicts);
    return none;
}

static violation read_sequence(tw_player_slot *slot, tw_cursor *in) {
    bool valid = tw_stream_read_sequence(&slot->stream, in);
    return valid ? none : malformed("the client sent a malformed message");
}

static violation read_data(tw_server *server, tw_player_slot *slot, tw_reconnect *attempt,
                           const tw_channel_event *event, tw_cursor *in) {
    if (event->kind == TW_CHANNEL_DATAGRAM) {
        if (attempt) return none; /* it has overtaken the READY message */
        if (event->tag == TW_DATAGRAM_INPUT) {
            tw_server_queue_input_packet(server, slot, in->data, in->size);
            return none;
        }
        if (event->tag == TW_DATAGRAM_EVENTS) return read_event(server, slot, in, false);
    } else {
        uint64_t kind = tw_take_uint(in, 1);
        if (kind == TW_MESSAGE_READY) return read_ready(server, slot, attempt, in);
        if (kind == TW_MESSAGE_EVENTS) return attempt ? none : read_event(server, slot, in, true);
        if (kind == TW_MESSAGE_SEQUENCE) return attempt ? none : read_sequence(slot, in);
    }
    return malformed("the client sent a message of an unknown kind");
}

/* One that is still returning gives the slot its address when it has returned. */
static void follow_move(tw_server *server, const tw_connection *connection) {
    const tw_connection_info *info = tw_connection_get_info(connection);
    tw_player_slot *slot = info->user;
    if (tw_reconnect_find(slot, connection) || strcmp(slot->address, info->address) == 0) return;
    tw_copy_text(slot->address, sizeof slot->address, info->address);
    /* Another address is another path, of which nothing is known. */
    if (slot->session) slot->session->bandwidth.congestion = (tw_congestion){0};
    tw_slot_log(server, slot, "move", TW_REASON_NONE, "moved to ", slot->address);
}

static void handle_channel_event(tw_server *server, const tw_channel_event *event) {
    tw_cursor in = {.data = event->data, .size = event->size};
    if (event->kind == TW_CHANNEL_HELLO) {
        tw_server_handle_hello(server, event->connection, &in);
    } else if (event->kind == TW_CHANNEL_MOVED) {
        follow_move(server, event->connection);
    } else if (event->kind == TW_CHANNEL_ENDED) {
        tw_slots_handle_disconnect(server, event->connection, event->ending);
    } else {
        tw_player_slot *slot = tw_connection_get_info(event->connection)->user;
        tw_reconnect *attempt = tw_reconnect_find(slot, event->connection);
        violation found = read_data(server, slot, attempt, event, &in);
        if (found.reason && attempt)
            tw_reconnect_close(server, slot, attempt, found.reason, found.message);
        else if (found.reason)
            tw_slot_drop(server, slot, found.reason, found.message);
    }
}

void tw_server_receive(tw_server *server, uint64_t now_ns) {
    if (server->rerun) {
        tw_rerun_receive(server);
        return;
    }

    /* A stall of the server's own is held against no client. */
    uint64_t step_ns = now_ns > server->now_ns ? TW_MIN(now_ns - server->now_ns, TW_SECOND) : 0;
    server->now_ns = now_ns;
    tw_endpoint_update(server->endpoint, now_ns);
    if (tw_endpoint_reload_bans(server->endpoint)) tw_server_drop_banned(server);
    tw_channel_event event;
    while (tw_endpoint_poll_on_jobs(server->endpoint, &server->desc.jobs, &event))
        handle_channel_event(server, &event);
    tw_server_read_input_packets(server);
    tw_slots_expire(server, step_ns);
}
