/* The send path. A peer's unreliable packets and ENet's commands for it share UDP datagrams, which
 * wait in one queue for the flush and then leave in batches. */
#include "enet/host.h"

#include "base/jobs.h"
#include "base/memory.h"

enum { UDP_IPV4_BYTES = 28, UDP_IPV6_BYTES = 48 };
/* A job is worth waking for a batch. Neighbouring peers go to the same one. */
enum { MAX_SEND_JOBS = 16, PEERS_IN_A_ROW = 8 };

/* A UDP datagram that is being filled. Each has room for the largest. */
typedef struct tx_datagram {
    tw_udp_path path;
    tw_peer peer;
    uint16_t header, time;
    uint32_t size, count; /* of its commands, which start after room for a timed header */
    uint8_t data[];
} tx_datagram;

/* Ahead of each packet in `tx_late`. */
typedef struct late_packet {
    tw_peer peer;
    uint32_t size;
} late_packet;

static size_t datagram_stride(const tw_enet_host *host) {
    size_t align = _Alignof(tx_datagram);
    return sizeof(tx_datagram) + (host->desc.max_datagram_bytes + align - 1) / align * align;
}

static tx_datagram *datagram_ending_at(const tw_enet_host *host, size_t end) {
    return (void *)(host->tx_queue.data + end - datagram_stride(host));
}

static tx_datagram *open_datagram(tw_enet_host *host, tw_peer peer, const tw_udp_path *path) {
    tx_datagram *opened = (void *)tw_buffer_extend(&host->tx_queue, datagram_stride(host));
    if (opened) *opened = (tx_datagram){.path = *path, .peer = peer};
    return opened;
}

static bool can_share(const tx_datagram *into, const tw_wire_datagram *part, uint32_t mtu) {
    bool both_timed = into->header & part->header & TW_WIRE_TIMED;
    return (into->header | TW_WIRE_TIMED) == (part->header | TW_WIRE_TIMED) &&
           (!both_timed || into->time == part->time) &&
           into->count + part->count <= TW_WIRE_MAX_COMMANDS &&
           TW_WIRE_TIMED_HEADER + into->size + part->size <= mtu;
}

/* The peer's latest datagram if `part` fits, or a new one. A peer that is not open has an MTU of 0,
 * so a connect is always alone. */
static tx_datagram *find_room(tw_enet_host *host, tw_peer peer, const tw_wire_datagram *part) {
    tw_peer_slot *slot = &host->slots[peer];
    tx_datagram *latest = slot->datagram_end ? datagram_ending_at(host, slot->datagram_end) : NULL;
    if (latest && can_share(latest, part, slot->session.mtu)) return latest;

    latest = open_datagram(host, peer, &slot->path);
    if (latest) slot->datagram_end = host->tx_queue.size;
    return latest;
}

static size_t header_size(const tx_datagram *datagram) {
    return datagram->header & TW_WIRE_TIMED ? TW_WIRE_TIMED_HEADER : TW_WIRE_WORD;
}

static size_t wire_size(const tx_datagram *datagram) {
    size_t below = tw_ip_is_v4(&datagram->path.remote.ip) ? UDP_IPV4_BYTES : UDP_IPV6_BYTES;
    return datagram->count ? below + header_size(datagram) + datagram->size : 0;
}

/* Returns where the part's commands go. */
static uint8_t *append(tw_enet_host *host, tx_datagram *into, const tw_wire_datagram *part) {
    size_t wire_size_before = wire_size(into);
    uint8_t *at = into->data + TW_WIRE_TIMED_HEADER + into->size;
    if (part->header & TW_WIRE_TIMED) into->time = part->time;
    into->header |= part->header;
    into->count += part->count;
    into->size += (uint32_t)part->size;
    host->slots[into->peer].wire_bytes += wire_size(into) - wire_size_before;
    return at;
}

void tw_host_send_commands(void *user, tw_peer peer, const tw_wire_datagram *datagram) {
    tw_enet_host *host = user;
    if (datagram->commands[0] == TW_WIRE_CONNECT) tw_connector_aim(host, datagram);
    if (TW_WIRE_TIMED_HEADER + datagram->size > host->desc.max_datagram_bytes) return;
    tx_datagram *into = find_room(host, peer, datagram);
    if (into) memcpy(append(host, into, datagram), datagram->commands, datagram->size);
}

/* A NULL `path` is the peer's own. */
static tw_result queue_unsequenced(tw_enet_host *host, tw_peer peer, const tw_udp_path *path,
                                   const uint8_t *data, size_t size) {
    tw_peer_slot *slot = &host->slots[peer];
    tw_wire_datagram part = {
        .header = slot->session.header_out, .count = 1, .size = TW_UNSEQUENCED_SIZE + size};
    tx_datagram *into = path ? open_datagram(host, peer, path) : find_room(host, peer, &part);
    if (!into) return TW_ERR_MEMORY;

    /* The type, channel 0 and no sequence number; then the group and the size. */
    uint8_t *command = append(host, into, &part);
    tw_wire_store(command, (uint32_t)TW_WIRE_UNSEQUENCED << 24, 4);
    tw_wire_store(command + 4, (uint32_t)++slot->unsequenced_group << 16 | (uint32_t)size, 4);
    memcpy(command + TW_UNSEQUENCED_SIZE, data, size);
    return TW_OK;
}

tw_result tw_host_send_on_path(tw_enet_host *host, tw_peer peer, const tw_udp_path *path,
                               const uint8_t *data, size_t size) {
    return queue_unsequenced(host, peer, path, data, size);
}

tw_result tw_host_send_unreliable(tw_enet_host *host, tw_peer peer, const uint8_t *data,
                                  size_t size) {
    if (host->flushes >= host->slots[peer].reliable_until_flush)
        return queue_unsequenced(host, peer, NULL, data, size);

    late_packet head = {.peer = peer, .size = (uint32_t)size};
    uint8_t *at = tw_buffer_extend(&host->tx_late, sizeof head + size);
    if (!at) return TW_ERR_MEMORY;
    memcpy(at, &head, sizeof head);
    memcpy(at + sizeof head, data, size);
    return TW_OK;
}

static void queue_late_packets(tw_enet_host *host) {
    late_packet head;
    for (size_t at = 0; at < host->tx_late.size; at += sizeof head + head.size) {
        memcpy(&head, host->tx_late.data + at, sizeof head);
        /* Unless the slot has gone to another peer since. */
        if (host->flushes < host->slots[head.peer].reliable_until_flush)
            queue_unsequenced(host, head.peer, NULL, host->tx_late.data + at + sizeof head,
                              head.size);
    }
    tw_buffer_clear(&host->tx_late);
}

static tw_udp_message finish_datagram(tx_datagram *datagram) {
    uint8_t *start = datagram->data + TW_WIRE_TIMED_HEADER - header_size(datagram);
    tw_wire_store(datagram->data + TW_WIRE_WORD, datagram->time, TW_WIRE_WORD);
    tw_wire_store(start, datagram->header, TW_WIRE_WORD);
    return (tw_udp_message){datagram->path, start, header_size(datagram) + datagram->size};
}

typedef struct sent_counts {
    uint64_t datagrams, bytes;
} sent_counts;

static void send_batch(const tw_enet_host *host, tw_udp_message *messages, uint32_t count,
                       sent_counts *sent) {
    tw_udp_send(&host->socket, messages, count);
    for (uint32_t i = 0; i < count; i++) {
        sent->datagrams += messages[i].size > 0;
        sent->bytes += messages[i].size;
    }
}

static void count_sent(tw_enet_host *host, sent_counts sent) {
    host->stats.datagrams_sent += sent.datagrams;
    host->stats.bytes_sent += sent.bytes;
}

void tw_host_reply(tw_enet_host *host, const tw_udp_path *path, uint8_t *data, size_t size) {
    sent_counts sent = {0};
    send_batch(host, &(tw_udp_message){*path, data, size}, 1, &sent);
    count_sent(host, sent);
}

typedef struct send_jobs {
    tw_enet_host *host;
    uint32_t count;
    sent_counts sent[MAX_SEND_JOBS];
} send_jobs;

/* One job sends all of a peer's datagrams, so that they keep their order. */
static void send_share(void *context, uint32_t job) {
    send_jobs *jobs = context;
    tw_enet_host *host = jobs->host;
    sent_counts sent = {0};
    for (size_t end = 0; end < host->tx_queue.size;) {
        tw_udp_message messages[TW_UDP_BATCH];
        uint32_t count = 0;
        while (count < TW_UDP_BATCH && end < host->tx_queue.size) {
            end += datagram_stride(host);
            tx_datagram *datagram = datagram_ending_at(host, end);
            if (datagram->peer / PEERS_IN_A_ROW % jobs->count != job) continue;
            host->slots[datagram->peer].datagram_end = 0;
            messages[count++] = finish_datagram(datagram);
        }
        if (count > 0) send_batch(host, messages, count, &sent);
    }
    jobs->sent[job] = sent;
}

void tw_host_flush_on_jobs(tw_transport *self, const tw_jobs *jobs) {
    tw_enet_host *host = (tw_enet_host *)self;
    tw_bridge_flush(host->bridge);
    queue_late_packets(host);

    size_t batches = host->tx_queue.size / datagram_stride(host) / TW_UDP_BATCH;
    uint32_t most = jobs->run ? TW_MIN(jobs->threads, MAX_SEND_JOBS) : 1;
    send_jobs shares = {.host = host, .count = (uint32_t)TW_MAX(TW_MIN(batches, most), 1)};
    tw_jobs_run(jobs, send_share, &shares, shares.count);
    for (uint32_t i = 0; i < shares.count; i++) count_sent(host, shares.sent[i]);

    tw_buffer_clear(&host->tx_queue);
    host->flushes++;
}

void tw_host_flush(tw_transport *self) {
    tw_host_flush_on_jobs(self, &(tw_jobs){0});
}
