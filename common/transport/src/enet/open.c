/* Makes an ENet host that listens or connects, with ENet's generous defaults tightened. */
#include "enet/host.h"

#include "base/memory.h"
#include "base/os.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    DEFAULT_DATAGRAM_BYTES = 1200,
    DEFAULT_CLIENTS = 1024,
    DEFAULT_HALF_OPEN = 256,
    DEFAULT_CONNECTS_PER_SECOND = 20,
    DEFAULT_DATAGRAMS_PER_SECOND = 4000,

    MAX_CLIENTS = 4000, /* ENet has 4,095 slots */
    SPARE_SLOTS = 384,
    SOCKET_BUFFER_BYTES = 4 << 20,
    BUFFER_BYTES_PER_CLIENT = 2048, /* the kernel's charge for two ticks of small inputs */
    CLIENT_WAITING_BYTES = 2 << 20
};

static tw_result resolve_desc(tw_enet_desc *desc, tw_error *err) {
    if (!desc->max_datagram_bytes) desc->max_datagram_bytes = DEFAULT_DATAGRAM_BYTES;
    if (!desc->max_clients) desc->max_clients = DEFAULT_CLIENTS;
    if (!desc->max_half_open) desc->max_half_open = TW_MAX(desc->max_clients, DEFAULT_HALF_OPEN);
    if (!desc->connects_per_second) desc->connects_per_second = DEFAULT_CONNECTS_PER_SECOND;
    if (!desc->datagrams_per_second) desc->datagrams_per_second = DEFAULT_DATAGRAMS_PER_SECOND;
    desc->address = NULL;

    if (desc->max_datagram_bytes < ENET_PROTOCOL_MINIMUM_MTU ||
        desc->max_datagram_bytes > ENET_PROTOCOL_MAXIMUM_MTU) {
        return tw_fail(err, TW_ERR_ARGUMENT, "the datagram size must be from %d to %d, not %u",
                       ENET_PROTOCOL_MINIMUM_MTU, ENET_PROTOCOL_MAXIMUM_MTU,
                       desc->max_datagram_bytes);
    }
    if (desc->max_clients > MAX_CLIENTS) {
        return tw_fail(err, TW_ERR_ARGUMENT, "one ENet port takes at most %d clients, not %u",
                       MAX_CLIENTS, desc->max_clients);
    }
    return TW_OK;
}

/* In place of ENet's, which aborts. */
static void let_the_call_fail(void) {
}

static void configure(tw_enet_host *host) {
    ENetHost *enet = host->enet;
    enet->randomSeed = randombytes_random();
    enet->mtu = host->desc.max_datagram_bytes;
    enet->maximumPacketSize = enet->mtu;

    /* If a whole window did not fit, the packet that fills its gap would be refused for ever. */
    enet->maximumWaitingData =
        host->guard ? 2 * TW_RELIABLE_WINDOW * enet->mtu : CLIENT_WAITING_BYTES;

    /* The intercept callback has no pointer of its own. A compressor with no functions is off. */
    enet->intercept = tw_guard_intercept;
    enet->compressor.context = host;

    enet_socket_set_option(enet->socket, ENET_SOCKOPT_RCVBUF, SOCKET_BUFFER_BYTES);
    enet_socket_set_option(enet->socket, ENET_SOCKOPT_SNDBUF, SOCKET_BUFFER_BYTES);
    enet_socket_set_option(enet->socket, ENET_SOCKOPT_BROADCAST, 0);
}

static tw_result fill_host(tw_enet_host *host, bool listening, tw_error *err) {
    const tw_allocator *allocator = &host->desc.allocator;
    /* For each client, one more that is not yet admitted; and some that are half open. */
    uint32_t slots = listening ? 2 * host->desc.max_clients + SPARE_SLOTS : 1;
    host->slot_count = TW_MIN(slots, ENET_PROTOCOL_MAXIMUM_PEER_ID);
    host->slots = tw_alloc(allocator, host->slot_count, sizeof *host->slots);
    if (listening) host->guard = tw_alloc(allocator, 1, sizeof *host->guard);
    if (!host->slots || (listening && !host->guard)) return tw_no_memory(err);
    if (listening) crypto_shorthash_keygen(host->guard->key);

    host->enet = enet_host_create(NULL, host->slot_count, 1, 0, 0);
    if (!host->enet) {
        return tw_fail(err, TW_ERR_IO, "cannot open a UDP socket: %s%s", strerror(errno),
                       errno == EMFILE ? "; raise the limit with `ulimit -n`" : "");
    }
    tw_close_on_exec(host->enet->socket);
    configure(host);
    return TW_OK;
}

static void name_after(tw_enet_host *host, const ENetAddress *address) {
    enet_address_get_host_ip(address, host->event_address, sizeof host->event_address);
    snprintf(host->name, sizeof host->name, "%s:%u", host->event_address, address->port);
}

/* Linux grants no more than net.core.rmem_max, and says nothing. ENet cannot read it back. */
static void warn_of_a_small_buffer(const tw_enet_host *host) {
    int bytes = 0;
    socklen_t size = sizeof bytes;
    if (getsockopt(host->enet->socket, SOL_SOCKET, SO_RCVBUF, &bytes, &size) != 0) return;

    uint32_t enough_for = (uint32_t)bytes / BUFFER_BYTES_PER_CLIENT;
    if (enough_for >= host->desc.max_clients) return;
    tw_log(&host->desc.logger, TW_LOG_WARNING,
           "the socket's buffer suits about %u clients; for more, raise net.core.rmem_max and "
           "net.core.wmem_max to %d",
           enough_for, SOCKET_BUFFER_BYTES);
}

static tw_result start_listening(tw_enet_host *host, const ENetAddress *address, tw_error *err) {
    ENetHost *enet = host->enet;
    name_after(host, address);
    if (enet_socket_bind(enet->socket, address) < 0 ||
        enet_socket_get_address(enet->socket, &enet->address) < 0) {
        int cause = errno;
        const char *why = cause == EADDRINUSE      ? "the port is already in use"
                          : cause == EADDRNOTAVAIL ? "this machine has no such address"
                                                   : strerror(cause);
        return tw_fail(err, cause == EADDRINUSE ? TW_ERR_EXISTS : TW_ERR_IO,
                       "cannot listen on %s: %s", host->name, why);
    }
    name_after(host, &enet->address);
    warn_of_a_small_buffer(host);
    return TW_OK;
}

static tw_result start_connecting(tw_enet_host *host, const ENetAddress *address, tw_error *err) {
    host->server = *address;
    name_after(host, address);
    return tw_host_connect(host) ? TW_OK : tw_no_memory(err);
}

static tw_result open_host(const tw_enet_desc *given, bool listening, tw_transport **out,
                           tw_error *err) {
    *out = NULL;
    tw_reserve_standard_descriptors();
    tw_enet_desc desc = *given;
    ENetAddress address;
    tw_result result = resolve_desc(&desc, err);
    if (result == TW_OK) result = tw_address_resolve(given->address, listening, &address, err);
    if (result != TW_OK) return result;

    tw_enet_host *host = tw_alloc(&desc.allocator, 1, sizeof *host);
    if (!host) return tw_no_memory(err);
    host->transport = tw_host_functions();
    host->transport.name = host->name;
    host->desc = desc;
    host->tx_queue.allocator = host->rx_queue.allocator = &host->desc.allocator;

    const ENetCallbacks callbacks = {.no_memory = let_the_call_fail};
    bool ready =
        enet_initialize_with_callbacks(ENET_VERSION, &callbacks) == 0 && sodium_init() >= 0;
    result = ready ? fill_host(host, listening, err)
                   : tw_fail(err, TW_ERR_IO, "cannot start ENet and libsodium");
    if (result == TW_OK) {
        result = (listening ? start_listening : start_connecting)(host, &address, err);
    }

    if (result == TW_OK) {
        *out = &host->transport;
    } else {
        tw_transport_destroy(&host->transport);
    }
    return result;
}

tw_result tw_enet_listen(const tw_enet_desc *desc, tw_transport **out, tw_error *err) {
    return open_host(desc, true, out, err);
}

tw_result tw_enet_connect(const tw_enet_desc *desc, tw_transport **out, tw_error *err) {
    return open_host(desc, false, out, err);
}
