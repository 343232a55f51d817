/* The fast path: unreliable packets in ENet's format for unsequenced packets, but not through
 * ENet's queues, which cost three allocations for each packet and a system call for each peer.
 *
 * A peer's packets keep their order all the same. Once one of them needs ENet, those after it in
 * that flush or service go through ENet too, and ENet's are sent, or given out, last. */
#define _GNU_SOURCE /* NOLINT: for sendmmsg */
#include "enet/host.h"

#include "base/memory.h"

#include <errno.h>
#include <string.h>

enum {
    HEADER_BYTES = offsetof(ENetProtocolHeader, sentTime), /* which is left out */
    COMMAND = ENET_PROTOCOL_COMMAND_SEND_UNSEQUENCED | ENET_PROTOCOL_COMMAND_FLAG_UNSEQUENCED,
    SENDS_PER_CALL = 64
};

/* One UDP datagram that is being filled. Each has room for the largest. */
typedef struct udp_datagram {
    struct sockaddr_in to;
    tw_peer peer;
    uint32_t size, commands;
    uint8_t data[];
} udp_datagram;

/* Ahead of each payload that has arrived. */
typedef struct rx_header {
    tw_peer peer;
    uint32_t size;
} rx_header;

/* ---- Sending ---- */

static size_t datagram_stride(const tw_enet_host *host) {
    size_t align = _Alignof(udp_datagram);
    return sizeof(udp_datagram) + (host->desc.max_datagram_bytes + align - 1) / align * align;
}

static udp_datagram *datagram_ending_at(const tw_enet_host *host, size_t end) {
    return (void *)(host->tx_queue.data + end - datagram_stride(host));
}

static udp_datagram *open_datagram(tw_enet_host *host, tw_peer peer) {
    udp_datagram *opened = (void *)tw_buffer_extend(&host->tx_queue, datagram_stride(host));
    if (!opened) return NULL;

    const ENetPeer *to = &host->enet->peers[peer];
    *opened = (udp_datagram){.to = {.sin_family = AF_INET,
                                    .sin_port = ENET_HOST_TO_NET_16(to->address.port),
                                    .sin_addr.s_addr = to->address.host},
                             .peer = peer,
                             .size = HEADER_BYTES};
    uint16_t header = ENET_HOST_TO_NET_16(
        (uint16_t)(to->outgoingPeerID | to->outgoingSessionID
                                            << ENET_PROTOCOL_HEADER_SESSION_SHIFT));
    memcpy(opened->data, &header, HEADER_BYTES);
    host->slots[peer].datagram_end = host->tx_queue.size;
    return opened;
}

static tw_result send_through_enet(ENetPeer *to, const void *data, size_t size) {
    ENetPacket *packet = enet_packet_create(data, size, ENET_PACKET_FLAG_UNSEQUENCED);
    if (packet && enet_peer_send(to, 0, packet) == 0) return TW_OK;
    enet_packet_destroy(packet);
    return TW_ERR_MEMORY;
}

tw_result tw_fast_path_send(tw_enet_host *host, tw_peer peer, const uint8_t *data, size_t size) {
    ENetPeer *to = &host->enet->peers[peer];
    if (host->flushes < host->slots[peer].sends_from) return send_through_enet(to, data, size);

    ENetProtocolSendUnsequenced command = {
        .header.command = COMMAND,
        .unsequencedGroup = ENET_HOST_TO_NET_16(++to->outgoingUnsequencedGroup),
        .dataLength = ENET_HOST_TO_NET_16((uint16_t)size),
    };

    size_t end = host->slots[peer].datagram_end;
    udp_datagram *into = end ? datagram_ending_at(host, end) : NULL;
    if (!into || into->commands == ENET_PROTOCOL_MAXIMUM_PACKET_COMMANDS ||
        into->size + sizeof command + size > TW_MIN(to->mtu, host->desc.max_datagram_bytes))
        into = open_datagram(host, peer);
    if (!into) return TW_ERR_MEMORY;

    memcpy(into->data + into->size, &command, sizeof command);
    memcpy(into->data + into->size + sizeof command, data, size);
    into->size += (uint32_t)(sizeof command + size);
    into->commands++;
    return TW_OK;
}

void tw_fast_path_hand_over(tw_enet_host *host, tw_peer peer) {
    tw_peer_slot *slot = &host->slots[peer];
    slot->sends_from = host->flushes + 1;
    if (!slot->datagram_end) return;

    udp_datagram *last = datagram_ending_at(host, slot->datagram_end);
    for (size_t at = HEADER_BYTES; at < last->size;) {
        const ENetProtocolSendUnsequenced *command = (const void *)(last->data + at);
        size_t size = ENET_NET_TO_HOST_16(command->dataLength);
        send_through_enet(&host->enet->peers[peer], command + 1, size);
        at += sizeof *command + size;
    }
    last->commands = 0;
    slot->datagram_end = 0;
}

/* One that the system refuses is lost, as it might be on the way. */
static void send_messages(tw_enet_host *host, struct mmsghdr *messages, uint32_t count) {
    for (uint32_t next = 0; next < count;) {
        int sent = sendmmsg(host->enet->socket, messages + next, count - next, MSG_NOSIGNAL);
        if (sent <= 0 && errno != EINTR) next++;
        for (; sent > 0; sent--) {
            host->stats.datagrams_sent++;
            host->stats.bytes_sent += messages[next++].msg_len;
        }
    }
}

void tw_fast_path_flush(tw_enet_host *host) {
    struct mmsghdr messages[SENDS_PER_CALL];
    struct iovec contents[SENDS_PER_CALL];
    for (size_t end = 0; end < host->tx_queue.size;) {
        uint32_t count = 0;
        while (count < SENDS_PER_CALL && end < host->tx_queue.size) {
            end += datagram_stride(host);
            udp_datagram *full = datagram_ending_at(host, end);
            if (!full->commands) continue;

            host->slots[full->peer].datagram_end = 0;
            contents[count] = (struct iovec){.iov_base = full->data, .iov_len = full->size};
            messages[count] = (struct mmsghdr){.msg_hdr = {.msg_name = &full->to,
                                                           .msg_namelen = sizeof full->to,
                                                           .msg_iov = &contents[count],
                                                           .msg_iovlen = 1}};
            count++;
        }
        send_messages(host, messages, count);
    }
    tw_buffer_clear(&host->tx_queue);
    host->flushes++;
}

/* ---- Receiving ---- */

/* ENet looks for repeats in a window of groups, and drops a packet that is far ahead of it. */
static void move_enets_window(ENetPeer *from, uint16_t group) {
    uint16_t start = (uint16_t)(group - group % ENET_PEER_UNSEQUENCED_WINDOW_SIZE);
    if (from->incomingUnsequencedGroup == start) return;
    from->incomingUnsequencedGroup = start;
    memset(from->unsequencedWindow, 0, sizeof from->unsequencedWindow);
}

/* False when it holds anything but unsequenced packets, or memory is short. */
static bool queue_packets(tw_enet_host *host, tw_peer peer, const uint8_t *data, size_t size) {
    if (data[0] << 8 & ENET_PROTOCOL_HEADER_FLAG_SENT_TIME) return false;

    for (size_t at = HEADER_BYTES; at < size;) {
        if (data[at] != COMMAND) return false;
        const ENetProtocolSendUnsequenced *command = (const void *)(data + at);
        rx_header head = {.peer = peer, .size = ENET_NET_TO_HOST_16(command->dataLength)};
        tw_put_bytes(&host->rx_queue, &head, sizeof head);
        tw_put_bytes(&host->rx_queue, command + 1, head.size);
        move_enets_window(&host->enet->peers[peer], ENET_NET_TO_HOST_16(command->unsequencedGroup));
        at += sizeof *command + head.size;
    }
    return !host->rx_queue.failed;
}

bool tw_fast_path_take(tw_enet_host *host, tw_peer peer) {
    const ENetHost *enet = host->enet;
    tw_peer_slot *slot = &host->slots[peer];
    size_t before = host->rx_queue.size;
    if (slot->open && enet->peers[peer].state == ENET_PEER_STATE_CONNECTED &&
        host->services >= slot->reads_from &&
        queue_packets(host, peer, enet->receivedData, enet->receivedDataLength))
        return true;

    host->rx_queue.size = before;
    slot->reads_from = host->services + 1;
    return false;
}

bool tw_fast_path_receive(tw_enet_host *host, tw_transport_event *out) {
    while (host->rx_at < host->rx_queue.size) {
        rx_header head;
        const uint8_t *at = host->rx_queue.data + host->rx_at;
        memcpy(&head, at, sizeof head);
        host->rx_at += sizeof head + head.size;
        if (!host->slots[head.peer].open) continue;

        *out = (tw_transport_event){.kind = TW_TRANSPORT_RECEIVED,
                                    .peer = head.peer,
                                    .delivery = TW_DELIVERY_DATAGRAM,
                                    .data = at + sizeof head,
                                    .size = head.size};
        return true;
    }
    host->rx_at = 0;
    tw_buffer_clear(&host->rx_queue);
    return false;
}
