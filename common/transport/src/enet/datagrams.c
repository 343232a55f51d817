/* Datagrams, in ENet's format for unsequenced packets, but not through ENet's queues. Those cost
 * three allocations for each packet and a system call for each peer, and a throttle in them drops
 * what it likes. ENet is left with connections and reliable packets. */
#define _GNU_SOURCE /* NOLINT: for sendmmsg */
#include "enet/host.h"

#include "proto/memory.h"

#include <errno.h>
#include <string.h>

enum {
    HEADER_BYTES = offsetof(ENetProtocolHeader, sentTime), /* which is left out */
    COMMAND = ENET_PROTOCOL_COMMAND_SEND_UNSEQUENCED | ENET_PROTOCOL_COMMAND_FLAG_UNSEQUENCED,
    SENDS_PER_CALL = 64
};

/* One UDP datagram that is being filled. Each has room for the largest. */
typedef struct envelope {
    struct sockaddr_in to;
    tw_peer peer;
    uint32_t size, commands;
    uint8_t data[];
} envelope;

/* Ahead of each payload that has arrived. */
typedef struct arrival {
    tw_peer peer;
    uint32_t size;
} arrival;

/* ---- Sending ---- */

static size_t envelope_size(const tw_host *host) {
    size_t align = _Alignof(envelope);
    return sizeof(envelope) + (host->desc.max_datagram_bytes + align - 1) / align * align;
}

static envelope *envelope_ending_at(const tw_host *host, size_t end) {
    return (void *)(host->departures.data + end - envelope_size(host));
}

static envelope *open_envelope(tw_host *host, tw_peer peer) {
    envelope *opened = (void *)tw_buffer_extend(&host->departures, envelope_size(host));
    if (!opened) return NULL;

    const ENetPeer *to = &host->enet->peers[peer];
    *opened = (envelope){.to = {.sin_family = AF_INET,
                                .sin_port = ENET_HOST_TO_NET_16(to->address.port),
                                .sin_addr.s_addr = to->address.host},
                         .peer = peer,
                         .size = HEADER_BYTES};
    uint16_t header = ENET_HOST_TO_NET_16(
        (uint16_t)(to->outgoingPeerID | to->outgoingSessionID
                                            << ENET_PROTOCOL_HEADER_SESSION_SHIFT));
    memcpy(opened->data, &header, HEADER_BYTES);
    host->slots[peer].envelope_end = host->departures.size;
    return opened;
}

tw_result tw_datagrams_send(tw_host *host, tw_peer peer, const uint8_t *data, size_t size) {
    ENetPeer *to = &host->enet->peers[peer];
    ENetProtocolSendUnsequenced command = {
        .header.command = COMMAND,
        .unsequencedGroup = ENET_HOST_TO_NET_16(++to->outgoingUnsequencedGroup),
        .dataLength = ENET_HOST_TO_NET_16((uint16_t)size),
    };

    size_t end = host->slots[peer].envelope_end;
    envelope *into = end ? envelope_ending_at(host, end) : NULL;
    if (!into || into->commands == ENET_PROTOCOL_MAXIMUM_PACKET_COMMANDS ||
        into->size + sizeof command + size > TW_MIN(to->mtu, host->desc.max_datagram_bytes))
        into = open_envelope(host, peer);
    if (!into) return TW_ERR_MEMORY;

    memcpy(into->data + into->size, &command, sizeof command);
    memcpy(into->data + into->size + sizeof command, data, size);
    into->size += (uint32_t)(sizeof command + size);
    into->commands++;
    return TW_OK;
}

/* One that the system refuses is lost, as it might be on the way. */
static void send_messages(tw_host *host, struct mmsghdr *messages, uint32_t count) {
    for (uint32_t next = 0; next < count;) {
        int sent = sendmmsg(host->enet->socket, messages + next, count - next, MSG_NOSIGNAL);
        if (sent <= 0 && errno != EINTR) next++;
        for (; sent > 0; sent--) {
            host->stats.datagrams_sent++;
            host->stats.bytes_sent += messages[next++].msg_len;
        }
    }
}

void tw_datagrams_flush(tw_host *host) {
    struct mmsghdr messages[SENDS_PER_CALL];
    struct iovec contents[SENDS_PER_CALL];
    for (size_t end = 0; end < host->departures.size;) {
        uint32_t count = 0;
        for (; count < SENDS_PER_CALL && end < host->departures.size; count++) {
            end += envelope_size(host);
            envelope *full = envelope_ending_at(host, end);
            host->slots[full->peer].envelope_end = 0;
            contents[count] = (struct iovec){.iov_base = full->data, .iov_len = full->size};
            messages[count] = (struct mmsghdr){.msg_hdr = {.msg_name = &full->to,
                                                           .msg_namelen = sizeof full->to,
                                                           .msg_iov = &contents[count],
                                                           .msg_iovlen = 1}};
        }
        send_messages(host, messages, count);
    }
    tw_buffer_clear(&host->departures);
}

/* ---- Receiving ---- */

bool tw_datagrams_take(tw_host *host, tw_peer peer) {
    const ENetHost *enet = host->enet;
    if (!host->slots[peer].open || enet->peers[peer].state != ENET_PEER_STATE_CONNECTED ||
        enet->receivedData[0] << 8 & ENET_PROTOCOL_HEADER_FLAG_SENT_TIME)
        return false;

    size_t before = host->arrivals.size;
    for (size_t at = HEADER_BYTES; at < enet->receivedDataLength;) {
        const ENetProtocolSendUnsequenced *command = (const void *)(enet->receivedData + at);
        bool takes = command->header.command == COMMAND;
        if (takes) {
            arrival head = {.peer = peer, .size = ENET_NET_TO_HOST_16(command->dataLength)};
            tw_put_bytes(&host->arrivals, &head, sizeof head);
            tw_put_bytes(&host->arrivals, command + 1, head.size);
            at += sizeof *command + head.size;
        }
        if (!takes || host->arrivals.failed) {
            host->arrivals.size = before;
            return false;
        }
    }
    return true;
}

bool tw_datagrams_receive(tw_host *host, tw_transport_event *out) {
    while (host->next_arrival < host->arrivals.size) {
        arrival head;
        const uint8_t *at = host->arrivals.data + host->next_arrival;
        memcpy(&head, at, sizeof head);
        host->next_arrival += sizeof head + head.size;
        if (!host->slots[head.peer].open) continue;

        *out = (tw_transport_event){.kind = TW_TRANSPORT_RECEIVED,
                                    .peer = head.peer,
                                    .delivery = TW_DELIVERY_DATAGRAM,
                                    .data = at + sizeof head,
                                    .size = head.size};
        return true;
    }
    host->next_arrival = 0;
    tw_buffer_clear(&host->arrivals);
    return false;
}
