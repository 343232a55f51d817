/* Reads what clients have sent. Nothing in it names a player: whatever a client says counts for its
 * own seat alone. It is sealed, so one that is malformed is the client's fault, and drops it. */
#include "server_state.h"

/* While no ticks run, messages pile up in the world. */
enum { MAX_MESSAGES_WAITING = 4096 };

/* Why a client has to go. Zeroed, it need not. */
typedef struct offence {
    tw_reason reason;
    const char *message;
} offence;

static const offence none = {0};

static offence malformed(const char *message) {
    return (offence){TW_REASON_PROTOCOL, message};
}

static offence read_report(tw_server *server, tw_seat *seat, const tw_cursor *in) {
    tw_session *session = seat->session;
    tw_session_prefetch(session);
    if (!session->playing) return none;
    tw_sender_prefetch(session->sender);
    tw_input_buffer_prefetch(&session->inputs, &server->codec, server->input_tick + 1);

    tw_input_packet_reader report;
    tw_tick next_tick = server->input_tick + 1;
    tw_input_packet_open(&report, in->data, in->size, server->epoch, next_tick);
    if (report.ack_size &&
        tw_sender_read_ack(session->sender, report.ack, report.ack_size, NULL) != TW_OK)
        return malformed("the client sent a malformed acknowledgement");

    /* An input names only its tick's low bits. After a jump it is near the client's newest tick. */
    const tw_sender_stats *sent = tw_sender_get_stats(session->sender);
    if (sent->acked && next_tick - sent->last_ack_tick > TW_MAX_TICK_RATE)
        tw_input_packet_open(&report, in->data, in->size, server->epoch, sent->last_ack_tick);

    if (!seat->viewer.spectator)
        tw_input_buffer_fill(&session->inputs, &server->codec, &report, next_tick);
    if (tw_bits_failed(&report.bits))
        return malformed("the client sent an input that is malformed or out of range");
    return none;
}

/* A client's batch holds one event, so that the limit on its messages is one on its events too. */
static offence read_event(tw_server *server, tw_seat *seat, tw_cursor *in) {
    tw_batch_head head = tw_batch_head_read(in);
    tw_wire_event event;
    if (!tw_wire_event_read(&server->codec, in, &event) || in->at != in->size)
        return malformed("the client sent an event that is malformed or out of range");
    if (!(event.part->flags & TW_FROM_CLIENT))
        return malformed("the client sent an event that is not marked from_client");

    tw_session *session = seat->session;
    if (head.epoch != server->epoch || !session->playing || seat->viewer.spectator) return none;
    if (++session->messages_waiting > MAX_MESSAGES_WAITING)
        return (offence){TW_REASON_FLOOD, "the client sent too many messages for one tick"};

    tw_event message = {.type = event.part->id, .value = event.value, .sender = seat->id};
    if (tw_event_post(server->desc.world, &message) != TW_OK)
        return (offence){TW_REASON_MEMORY, TW_OUT_OF_MEMORY};
    server->stats.messages_received++;
    return none;
}

/* `attempt` is NULL for the seat's own session. */
static offence read_ready(tw_server *server, tw_seat *seat, tw_return *attempt, tw_cursor *in) {
    uint64_t epoch = tw_take_varint(in);
    if (in->failed) return malformed("the client sent a malformed message");
    if (epoch != server->epoch || (!attempt && seat->session->playing)) return none;

    if (attempt && !tw_return_finish(server, seat, attempt))
        return (offence){TW_REASON_MEMORY, TW_OUT_OF_MEMORY};
    tw_seat_finish_loading(server, seat);
    return none;
}

static offence read_data(tw_server *server, tw_seat *seat, tw_return *attempt,
                         const tw_channel_event *event, tw_cursor *in) {
    if (event->kind == TW_CHANNEL_DATAGRAM) {
        if (attempt) return none; /* it has overtaken the word that the client is ready */
        if (event->tag == TW_DATAGRAM_INPUT) return read_report(server, seat, in);
        if (event->tag == TW_DATAGRAM_EVENTS) return read_event(server, seat, in);
    } else {
        uint64_t kind = tw_take_uint(in, 1);
        if (kind == TW_MESSAGE_READY) return read_ready(server, seat, attempt, in);
        if (kind == TW_MESSAGE_EVENTS) return attempt ? none : read_event(server, seat, in);
    }
    return malformed("the client sent a message of an unknown kind");
}

static void hear(tw_server *server, const tw_channel_event *event) {
    tw_cursor in = {.data = event->data, .size = event->size};
    if (event->kind == TW_CHANNEL_HELLO) {
        tw_server_hear_hello(server, event->connection, &in);
    } else if (event->kind == TW_CHANNEL_ENDED) {
        tw_seats_hear_ending(server, event->connection, event->ending);
    } else {
        tw_seat *seat = tw_connection_get_info(event->connection)->user;
        tw_return *attempt = tw_return_find(seat, event->connection);
        offence found = read_data(server, seat, attempt, event, &in);
        if (found.reason && attempt)
            tw_return_close(server, seat, attempt, found.reason, found.message);
        else if (found.reason)
            tw_seat_drop(server, seat, found.reason, found.message);
    }
}

void tw_server_receive(tw_server *server, uint64_t now_ns) {
    /* A stall of the server's own is held against no client. */
    uint64_t step_ns = now_ns > server->now_ns ? TW_MIN(now_ns - server->now_ns, TW_SECOND) : 0;
    server->now_ns = now_ns;
    tw_endpoint_update(server->endpoint, now_ns);
    for (tw_channel_event event; tw_endpoint_poll(server->endpoint, &event);) hear(server, &event);
    tw_seats_expire(server, step_ns);
}
