/* Input packets: the acks and inputs that are most of what clients send. Each touches only its own
 * session, so they wait until all has been received, and the workers then read them. */
#include "server_state.h"

#include "base/jobs.h"

/* More are read at once, so that a flood needs no more memory. Fewer are not worth waking a job. */
enum { MAX_QUEUED_BYTES = 1 << 18, MIN_BYTES_FOR_JOB = 1 << 12 };
enum { PREFETCH_AHEAD = 4 };

/* Its bytes follow, and then padding. */
typedef struct queued_packet {
    tw_player_slot *slot; /* NULL once its session has ended */
    const char *violation;
    uint32_t size;
    uint32_t key; /* the same for all of a slot's, so that one job reads them in order */
} queued_packet;

static size_t stride_of(size_t size) {
    size_t align = _Alignof(queued_packet);
    return sizeof(queued_packet) + (size + align - 1) / align * align;
}

/* Lists the packets of one of `jobs`. `*cursor` starts at 0. */
static queued_packet *next_packet(const tw_buffer *queue, size_t *cursor, uint32_t job,
                                  uint32_t jobs) {
    while (*cursor < queue->size) {
        queued_packet *packet = (void *)(queue->data + *cursor);
        *cursor += stride_of(packet->size);
        if (packet->key % jobs == job && packet->slot) return packet;
    }
    return NULL;
}

void tw_server_queue_input_packet(tw_server *server, tw_player_slot *slot, const uint8_t *bytes,
                                  size_t size) {

    /* When memory is short, it is as if it were lost. */
    queued_packet *packet = (void *)tw_buffer_extend(&server->input_packets, stride_of(size));
    if (!packet) return;
    *packet = (queued_packet){.slot = slot, .size = (uint32_t)size, .key = (uint32_t)slot->id};
    if (size) memcpy(packet + 1, bytes, size);
    if (server->input_packets.size > MAX_QUEUED_BYTES) tw_server_read_input_packets(server);
}

void tw_server_forget_input_packets(tw_server *server, const tw_session *session) {
    size_t cursor = 0;
    for (queued_packet *packet; (packet = next_packet(&server->input_packets, &cursor, 0, 1));)
        if (packet->slot->session == session) packet->slot = NULL;
}

/* Returns what is wrong with it, or NULL. */
static const char *read_packet(const tw_server *server, const tw_player_slot *slot,
                               const uint8_t *bytes, size_t size) {
    tw_session *session = slot->session;
    if (!session->playing) return NULL;

    tw_input_packet_reader packet;
    tw_tick next_tick = server->input_tick + 1;
    tw_input_packet_open(&packet, bytes, size, server->epoch, next_tick);
    if (packet.ack_size &&
        tw_sender_read_ack(session->sender, packet.ack, packet.ack_size, NULL) != TW_OK)
        return "the client sent a malformed acknowledgement";

    if (packet.ack_size) tw_congestion_on_ack(&session->bandwidth.congestion, packet.received);

    /* An input names only its tick's low bits. After a jump it is near the client's newest tick. */
    const tw_sender_stats *sent = tw_sender_get_stats(session->sender);
    if (sent->acked && next_tick - sent->last_ack_tick > TW_MAX_TICK_RATE)
        tw_input_packet_open(&packet, bytes, size, server->epoch, sent->last_ack_tick);

    if (!slot->viewer.spectator)
        tw_input_buffer_fill(&session->inputs, &server->codec, &packet, next_tick);
    if (tw_bits_failed(&packet.bits))
        return "the client sent an input that is malformed or out of range";
    return NULL;
}

typedef struct reading {
    const tw_server *server;
    uint32_t jobs;
} reading;

static void read_share(void *context, uint32_t job) {
    const reading *all = context;
    const tw_server *server = all->server;
    const tw_buffer *queue = &server->input_packets;

    /* Each part of a client's state is found through the one before, as in tw_slots_prefetch. */
    queued_packet *ahead[PREFETCH_AHEAD] = {0};
    for (size_t cursor = 0;;) {
        queued_packet *packet = ahead[0];
        memmove(ahead, ahead + 1, sizeof ahead - sizeof *ahead);
        ahead[PREFETCH_AHEAD - 1] = next_packet(queue, &cursor, job, all->jobs);
        if (ahead[3]) tw_prefetch(ahead[3]->slot, offsetof(tw_player_slot, viewer.groups));
        if (ahead[2]) tw_session_prefetch(ahead[2]->slot->session);
        if (ahead[1]) {
            const tw_session *next = ahead[1]->slot->session;
            tw_sender_prefetch(next->sender);
            tw_input_buffer_prefetch(&next->inputs, &server->codec, server->input_tick + 1);
        }
        if (ahead[0]) tw_sender_prefetch_acks(ahead[0]->slot->session->sender);

        if (packet)
            packet->violation =
                read_packet(server, packet->slot, (const uint8_t *)(packet + 1), packet->size);
        else if (!ahead[0] && !ahead[1] && !ahead[2] && !ahead[3])
            return;
    }
}

void tw_server_read_input_packets(tw_server *server) {
    tw_buffer *queue = &server->input_packets;
    reading all = {server,
                   (uint32_t)TW_MIN(queue->size / MIN_BYTES_FOR_JOB + 1, server->worker_count)};
    tw_jobs_run(&server->desc.jobs, read_share, &all, all.jobs);

    size_t cursor = 0;
    for (const queued_packet *packet; (packet = next_packet(queue, &cursor, 0, 1));)
        if (packet->violation)
            tw_slot_drop(server, packet->slot, TW_REASON_PROTOCOL, packet->violation);
    tw_buffer_clear(queue);
}
