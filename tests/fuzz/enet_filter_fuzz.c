/* Raw datagrams between a real ENet listener and client on loopback. The first byte says whether
 * the two connect first. Each record after it is a byte of flags and a datagram, in which the flags
 * can have the harness put what a stranger would not know: the peer's id, the cookie, or the id of
 * the connect. Whatever passes the filter must leave ENet holding little. */
#include "enet/host.h"

#include "base/bytes.h"

#include <stdlib.h>
#include <string.h>

enum { TO_CLIENT = 1 << 0, REAL_PEER = 1 << 1, REAL_COOKIE = 1 << 2, REAL_CONNECT_ID = 1 << 3 };
enum { MAX_RECORDS = 100, MAX_SIZE = 1400, REPLY_ID_AT = 6, WORD_BYTES = 4 };

static void require(bool condition) {
    if (!condition) abort();
}

static void run_round(tw_enet_host *host, uint64_t now_ns) {
    tw_transport *transport = &host->transport;
    tw_transport_event event;
    transport->update(transport, now_ns);
    while (transport->receive(transport, &event)) {
        require(event.kind != TW_TRANSPORT_RECEIVED || event.size > 0);
    }
    transport->flush(transport);

    ENetChannel *channel = host->enet->peers[0].channels;
    if (!channel) return;
    require(enet_list_size(&channel->incomingReliableCommands) <= TW_RELIABLE_WINDOW);
    require(enet_list_empty(&channel->incomingUnreliableCommands));
}

static void fill_in(uint8_t *datagram, size_t size, uint64_t flags, const tw_enet_host *from,
                    const tw_enet_host *client) {
    const ENetPeer *peer = &from->enet->peers[0];
    if (flags & REAL_PEER && size >= 2) {
        datagram[0] = (uint8_t)((datagram[0] & 0xC0) | (peer->outgoingSessionID & 3) << 4);
        datagram[1] = 0;
    }
    if (flags & REAL_COOKIE && size >= WORD_BYTES) {
        uint32_t cookie = ENET_HOST_TO_NET_32(client->cookie);
        memcpy(datagram + size - WORD_BYTES, &cookie, WORD_BYTES);
    }
    if (flags & REAL_CONNECT_ID && size >= REPLY_ID_AT + WORD_BYTES) {
        memcpy(datagram + REPLY_ID_AT, &client->enet->peers[0].connectID, WORD_BYTES);
    }
}

static void deliver(tw_enet_host *from, tw_enet_host *to, const tw_enet_host *client,
                    uint64_t flags, const uint8_t *data, size_t size) {
    uint8_t *datagram = malloc(size); /* exact, so that a read past its end is caught */
    require(datagram);
    memcpy(datagram, data, size);
    fill_in(datagram, size, flags, from, client);

    uint32_t peer = 0;
    if (tw_filter_classify(datagram, size, &peer) == TW_RAW_TRAFFIC) {
        tw_filter_commands(datagram, size, 0);
    }

    ENetAddress address;
    require(enet_socket_get_address(to->enet->socket, &address) == 0);
    address.host = client->server.host;
    enet_socket_send(from->enet->socket, &address,
                     &(ENetBuffer){.data = datagram, .dataLength = size}, 1);
    free(datagram);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tw_transport *listening, *dialing;
    tw_enet_desc desc = {.address = "127.0.0.1:0", .max_clients = 1, .max_half_open = 8};
    require(tw_enet_listen(&desc, &listening, NULL) == TW_OK);
    require(tw_enet_connect(&(tw_enet_desc){.address = listening->name}, &dialing, NULL) == TW_OK);
    tw_enet_host *server = (tw_enet_host *)listening, *client = (tw_enet_host *)dialing;

    tw_cursor input = {.data = data, .size = size};
    uint64_t now_ns = 0, rounds = tw_take_uint(&input, 1) % 5;
    dialing->flush(dialing);
    for (uint64_t round = 0; round < rounds; round++) {
        run_round(server, now_ns);
        run_round(client, now_ns);
    }

    for (uint32_t record = 0; record < MAX_RECORDS; record++) {
        size_t length = 0;
        uint64_t flags = tw_take_uint(&input, 1);
        const uint8_t *datagram = tw_take_blob(&input, &length);
        if (!datagram || length == 0 || length > MAX_SIZE) break;

        tw_enet_host *to = flags & TO_CLIENT ? client : server;
        deliver(to == client ? server : client, to, client, flags, datagram, length);
        now_ns += (flags >> 4) * TW_SECOND;
        run_round(to, now_ns);
    }

    tw_transport_destroy(dialing);
    tw_transport_destroy(listening);
    return 0;
}
