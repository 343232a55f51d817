/* Raw datagrams between a real UDP listener and client on loopback. The first byte says how far the
 * two connect first. Each record after it is a byte of flags and a datagram, in which the flags can
 * have the harness put what a stranger would not know: the peer's id, the cookie, or the id of the
 * connect. Whatever passes the filter must leave ENet holding little, and nothing may move a peer.
 */
#include "enet/host.h"

#include <enet/enet.h>
#include <stdlib.h>
#include <tickwire/a2s.h>

enum {
    TO_CLIENT = 1 << 0,
    REAL_PEER = 1 << 1,
    REAL_COOKIE = 1 << 2,
    REAL_CONNECT_ID = 1 << 3,
    FROM_STRANGER = 1 << 4,
    SAME_ROUND = 1 << 5,
    SECONDS_SHIFT = 6
};
enum { MAX_RECORDS = 100, MAX_SIZE = 1400, WORD_BYTES = 4, HALF_OPEN = 8 };
/* Three for each packet in a window, for the client and each peer that a listener can gain. */
enum { MAX_ENET_BLOCKS = (1 + HALF_OPEN) * (3 * TW_RELIABLE_WINDOW + 16) };

static size_t enet_blocks;

static void require(bool condition) {
    if (!condition) abort();
}

static void *counted_malloc(size_t size) {
    enet_blocks++;
    return malloc(size);
}

static void counted_free(void *memory) {
    enet_blocks -= memory != NULL;
    free(memory);
}

static void run_round(tw_enet_host *host, uint64_t now_ns) {
    tw_transport *transport = &host->transport;
    tw_transport_event event;
    transport->update(transport, now_ns);
    while (transport->receive(transport, &event)) {
        if (event.kind != TW_TRANSPORT_RECEIVED) continue;
        require(event.size > 0 && event.size < host->desc.max_datagram_bytes);
        require(!event.path || (host->guard && event.delivery == TW_DELIVERY_DATAGRAM));
        if (event.path) {
            transport->send_on_path(transport, event.peer, event.path, event.data, event.size);
        } else if (event.delivery == TW_DELIVERY_DATAGRAM) {
            transport->send(transport, event.peer, event.delivery, event.data, event.size);
        }
    }
    transport->flush(transport);
    require(enet_blocks <= MAX_ENET_BLOCKS);
}

static tw_udp_address address_of(const tw_udp_socket *socket) {
    return (tw_udp_address){.ip = tw_ip_from_v4("\x7F\0\0\1"), .port = socket->bound.port};
}

static void fill_in(uint8_t *datagram, size_t size, uint64_t flags, const tw_enet_host *server,
                    const tw_enet_host *client) {
    const tw_enet_host *from = flags & TO_CLIENT ? server : client;
    if (flags & REAL_PEER && size >= TW_WIRE_WORD) {
        uint32_t kept = tw_wire_load(datagram, TW_WIRE_WORD) & (TW_WIRE_TIMED | TW_WIRE_COMPRESSED);
        tw_wire_store(datagram, kept | tw_bridge_session(from->bridge, 0).header_out, TW_WIRE_WORD);
    }
    if (flags & REAL_COOKIE && size >= WORD_BYTES) {
        tw_udp_address source = address_of(&client->socket);
        uint8_t *at = datagram + size - WORD_BYTES;
        if (datagram[0] == UINT8_MAX) {
            tw_store_uint(at, tw_guard_cookie(server, TW_COOKIE_QUERY, &source), WORD_BYTES);
        } else {
            tw_wire_store(at, tw_guard_cookie(server, TW_COOKIE_CONNECT, &source), WORD_BYTES);
        }
    }
    if (flags & REAL_CONNECT_ID && size >= TW_REPLY_ID_AT + WORD_BYTES)
        tw_wire_store(datagram + TW_REPLY_ID_AT, client->slots[0].connect_id, WORD_BYTES);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ENetCallbacks counting = {.malloc = counted_malloc, .free = counted_free};
    require(enet_initialize_with_callbacks(ENET_VERSION, &counting) == 0);

    tw_transport *listening, *dialing;
    tw_udp_socket stranger;
    tw_enet_desc desc = {.address = "127.0.0.1:0", .max_clients = 1, .max_half_open = HALF_OPEN};
    require(tw_enet_listen(&desc, &listening, NULL) == TW_OK);
    require(tw_enet_connect(&(tw_enet_desc){.address = listening->name}, &dialing, NULL) == TW_OK);
    require(tw_enet_advertise(listening, &(tw_a2s_status){.name = "fuzz"}, NULL) == TW_OK);
    tw_enet_host *server = (tw_enet_host *)listening, *client = (tw_enet_host *)dialing;
    tw_udp_address any_port = {.ip = server->socket.bound.ip};
    require(tw_udp_open(&any_port, 1 << 16, &stranger, NULL) == TW_OK);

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
        const uint8_t *given = tw_take_blob(&input, &length);
        if (!given || length == 0 || length > MAX_SIZE) break;

        uint8_t *datagram = malloc(length); /* exact, so that a read past its end is caught */
        require(datagram);
        memcpy(datagram, given, length);
        fill_in(datagram, length, flags, server, client);
        tw_wire_datagram parsed;
        if (tw_wire_parse(datagram, length, &parsed) == TW_WIRE_IS_TRAFFIC)
            tw_wire_within_window(parsed, 0);

        tw_enet_host *to = flags & TO_CLIENT ? client : server;
        const tw_udp_socket *from = to == client ? &server->socket : &client->socket;
        tw_udp_message message = {{.remote = address_of(&to->socket)}, datagram, length};
        tw_udp_send(flags & FROM_STRANGER ? &stranger : from, &message, 1);
        free(datagram);

        now_ns += (flags >> SECONDS_SHIFT) * 2 * TW_SECOND;
        if (!(flags & SAME_ROUND)) run_round(to, now_ns);
        require(server->slots[0].stage != TW_PEER_OPEN ||
                server->slots[0].path.remote.port == client->socket.bound.port);
    }

    tw_udp_close(&stranger);
    tw_transport_destroy(dialing);
    tw_transport_destroy(listening);
    enet_deinitialize();
    require(enet_blocks == 0);
    return 0;
}
