/* Makes a UDP transport that listens or connects. */
#include "enet/host.h"

#include "base/memory.h"

enum {
    DEFAULT_DATAGRAM_BYTES = 1200,
    DEFAULT_CLIENTS = 1024,
    DEFAULT_HALF_OPEN = 256,
    DEFAULT_CONNECTS_PER_SECOND = 20,
    DEFAULT_DATAGRAMS_PER_SECOND = 4000,

    MAX_CLIENTS = 4000, /* ENet has 4,095 slots */
    SPARE_SLOTS = 384,
    CLIENT_BATCH = 8,
    SOCKET_BUFFER_BYTES = 4 << 20,
    BUFFER_BYTES_PER_CLIENT = 2048 /* the kernel's charge for two ticks of small inputs */
};

static tw_result resolve_desc(tw_enet_desc *desc, tw_error *err) {
    if (!desc->max_datagram_bytes) desc->max_datagram_bytes = DEFAULT_DATAGRAM_BYTES;
    if (!desc->max_clients) desc->max_clients = DEFAULT_CLIENTS;
    if (!desc->max_half_open) desc->max_half_open = TW_MAX(desc->max_clients, DEFAULT_HALF_OPEN);
    if (!desc->connects_per_second) desc->connects_per_second = DEFAULT_CONNECTS_PER_SECOND;
    if (!desc->datagrams_per_second) desc->datagrams_per_second = DEFAULT_DATAGRAMS_PER_SECOND;
    desc->address = NULL;

    if (desc->max_datagram_bytes < TW_WIRE_MIN_MTU || desc->max_datagram_bytes > TW_WIRE_MAX_MTU) {
        return tw_fail(err, TW_ERR_ARGUMENT, "the datagram size must be from %d to %d, not %u",
                       TW_WIRE_MIN_MTU, TW_WIRE_MAX_MTU, desc->max_datagram_bytes);
    }
    if (desc->max_clients > MAX_CLIENTS) {
        return tw_fail(err, TW_ERR_ARGUMENT, "one ENet port takes at most %d clients, not %u",
                       MAX_CLIENTS, desc->max_clients);
    }
    return TW_OK;
}

static tw_result fill_host(tw_enet_host *host, bool listening, tw_error *err) {
    const tw_allocator *allocator = &host->desc.allocator;
    host->tx_queue.allocator = host->tx_late.allocator = allocator;

    /* For each client, one more that is not yet admitted; and some that are half open. */
    uint32_t slots = listening ? 2 * host->desc.max_clients + SPARE_SLOTS : 1;
    host->slot_count = TW_MIN(slots, TW_WIRE_ID_MASK);
    host->slots = tw_alloc(allocator, host->slot_count, sizeof *host->slots);
    if (listening) host->guard = tw_alloc(allocator, 1, sizeof *host->guard);

    tw_rx_batch *rx = &host->rx;
    size_t mtu = host->desc.max_datagram_bytes;
    rx->capacity = listening ? TW_UDP_BATCH : CLIENT_BATCH;
    rx->storage = tw_alloc(allocator, rx->capacity, mtu);
    if (!host->slots || !rx->storage || (listening && !host->guard)) return tw_no_memory(err);
    for (uint32_t i = 0; i < rx->capacity; i++) rx->messages[i].data = rx->storage + i * mtu;

    const tw_bridge_desc bridge = {.peer_count = host->slot_count,
                                   .mtu = host->desc.max_datagram_bytes,
                                   .listening = listening,
                                   .allocator = allocator,
                                   .output = tw_host_send_commands,
                                   .user = host};
    return tw_bridge_create(&bridge, &host->bridge, err);
}

static void warn_of_a_small_buffer(const tw_enet_host *host) {
    uint32_t enough_for = host->socket.receive_buffer_bytes / BUFFER_BYTES_PER_CLIENT;
    if (enough_for >= host->desc.max_clients) return;
    tw_log(&host->desc.logger, TW_LOG_WARNING,
           "the socket's buffer suits about %u clients; for more, raise net.core.rmem_max and "
           "net.core.wmem_max to %d",
           enough_for, SOCKET_BUFFER_BYTES);
}

/* A name listens on one address: its first of IPv4, which more clients can reach, if it has one. */
static const tw_udp_address *choose_to_bind(const tw_address_list *list) {
    for (uint32_t i = 0; i < list->count; i++)
        if (tw_ip_is_v4(&list->addresses[i].ip)) return &list->addresses[i];
    return &list->addresses[0];
}

static tw_result start_listening(tw_enet_host *host, const tw_address_list *list, tw_error *err) {
    const tw_udp_address *address = choose_to_bind(list);
    tw_error cause;
    tw_result result = tw_udp_open(address, SOCKET_BUFFER_BYTES, &host->socket, &cause);
    tw_address_format(result == TW_OK ? &host->socket.bound : address, host->name);
    if (result != TW_OK) {
        return tw_fail(err, result == TW_ERR_EXISTS ? result : TW_ERR_IO, "cannot listen on %s: %s",
                       host->name, cause.message);
    }
    crypto_shorthash_keygen(host->guard->key);
    warn_of_a_small_buffer(host);
    return TW_OK;
}

static tw_result start_connecting(tw_enet_host *host, const tw_address_list *list, tw_error *err) {
    tw_address_list *server = &host->connector.server;
    *server = *list;
    tw_result result = tw_address_list_open(server, SOCKET_BUFFER_BYTES, &host->socket, err);
    if (result != TW_OK) return result;

    memcpy(host->name, server->name, sizeof host->name);
    host->slots[0] = (tw_peer_slot){.stage = TW_PEER_CONNECTING, .path.remote = *server->addresses};
    return tw_bridge_connect(host->bridge, 0) ? TW_OK : tw_no_memory(err);
}

static tw_result open_host(const tw_enet_desc *given, const tw_address_list *list, bool listening,
                           tw_transport **out, tw_error *err) {
    *out = NULL;
    tw_enet_desc desc = *given;
    tw_result result = resolve_desc(&desc, err);
    if (result != TW_OK) return result;

    tw_enet_host *host = tw_alloc(&desc.allocator, 1, sizeof *host);
    if (!host) return tw_no_memory(err);
    host->transport = tw_host_functions();
    host->transport.name = host->name;
    host->desc = desc;

    result = fill_host(host, listening, err);
    if (result == TW_OK) result = (listening ? start_listening : start_connecting)(host, list, err);
    if (result == TW_OK) {
        *out = &host->transport;
    } else {
        tw_transport_destroy(&host->transport);
    }
    return result;
}

tw_result tw_enet_listen(const tw_enet_desc *desc, tw_transport **out, tw_error *err) {
    *out = NULL;
    tw_address_list list;
    tw_result result = tw_address_resolve(desc->address, true, &list, err);
    return result == TW_OK ? open_host(desc, &list, true, out, err) : result;
}

tw_result tw_enet_connect_to(const tw_enet_desc *desc, const tw_address_list *server,
                             tw_transport **out, tw_error *err) {
    return open_host(desc, server, false, out, err);
}

tw_result tw_enet_connect(const tw_enet_desc *desc, tw_transport **out, tw_error *err) {
    *out = NULL;
    tw_address_list list;
    tw_result result = tw_address_resolve(desc->address, false, &list, err);
    return result == TW_OK ? tw_enet_connect_to(desc, &list, out, err) : result;
}
