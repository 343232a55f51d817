/* The connect guard: stateless cookies, and limits on half-open peers. Decides which raw datagrams
 * reach ENet.
 *
 * ENet gives a slot, and several replies, to one connect datagram from any claimed address. So a
 * listener first answers with a cookie, a keyed hash of that address, and keeps nothing. Only a
 * connect that carries the cookie back as its data goes on. The answer is smaller than the connect,
 * so it amplifies nothing. */
#include "enet/host.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <string.h>

enum { PASS = 0, DROP = 1 };
enum { LOOPBACK_CONNECTS_PER_SECOND = 4000, SHARES_OF_HALF_OPEN = 4 };
static const uint64_t COOKIE_PERIOD_NS = 30 * TW_SECOND;
static const uint64_t HALF_OPEN_NS = 5 * TW_SECOND;

/* No ENet datagram starts like this. The last byte is the version. */
static const uint8_t REPLY_MARK[] = {0xFF, 0xFF, 'T', 'W', 1};

typedef enum reply_kind { REPLY_COOKIE, REPLY_FULL } reply_kind;

typedef struct cookie_reply {
    uint8_t mark[sizeof REPLY_MARK];
    uint8_t kind;
    uint8_t connect_id[4]; /* echoed, so that only one who saw the connect can answer it */
    uint8_t cookie[4];
} cookie_reply;

static bool same_address(const ENetAddress *a, const ENetAddress *b) {
    return a->host == b->host && a->port == b->port;
}

static uint32_t keyed_hash(const tw_connect_guard *guard, uint32_t address, uint16_t port,
                           uint64_t period) {
    uint64_t words[] = {(uint64_t)address << 16 | port, period};
    uint8_t hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, (const uint8_t *)words, sizeof words, guard->key);
    return (uint32_t)tw_load_uint(hash, sizeof(uint32_t));
}

static uint32_t sender_cookie(const tw_enet_host *host, uint64_t periods_ago) {
    const ENetAddress *sender = &host->enet->receivedAddress;
    uint64_t period = host->now_ns / COOKIE_PERIOD_NS - periods_ago;
    return keyed_hash(host->guard, sender->host, sender->port, period);
}

static void send_cookie_reply(tw_enet_host *host, const ENetProtocolConnect *connect,
                              reply_kind kind) {
    cookie_reply reply = {.kind = (uint8_t)kind};
    uint32_t connect_id = connect->connectID;
    memcpy(reply.mark, REPLY_MARK, sizeof reply.mark);
    memcpy(reply.connect_id, &connect_id, sizeof reply.connect_id);
    tw_store_uint(reply.cookie, sender_cookie(host, 0), sizeof reply.cookie);

    ENetBuffer buffer = {.data = &reply, .dataLength = sizeof reply};
    enet_socket_send(host->enet->socket, &host->enet->receivedAddress, &buffer, 1);
    host->stats.datagrams_sent++;
    host->stats.bytes_sent += sizeof reply;
}

static bool within_connect_rate(tw_enet_host *host) {
    const ENetAddress *sender = &host->enet->receivedAddress;
    uint32_t bucket = keyed_hash(host->guard, sender->host, 0, 0) % TW_CONNECT_BUCKETS;
    uint32_t rate = host->desc.connects_per_second;
    if (tw_address_is_loopback(sender)) rate = TW_MAX(rate, LOOPBACK_CONNECTS_PER_SECOND);
    return tw_rate_limiter_take(&host->guard->connects[bucket], host->now_ns, 1, rate);
}

/* The slots, as one who wants to connect finds them. */
typedef struct slot_scan {
    ENetPeer *free; /* the one that ENet will take */
    ENetPeer *oldest_half_open, *closing;
    uint32_t half_open, half_open_from_sender;
    bool repeat; /* this very connect has a slot already */
} slot_scan;

static slot_scan scan_slots(const tw_enet_host *host, uint32_t connect_id) {
    const ENetAddress *sender = &host->enet->receivedAddress;
    slot_scan found = {0};
    uint64_t earliest_ns = UINT64_MAX;

    for (uint32_t i = 0; i < host->slot_count; i++) {
        ENetPeer *peer = &host->enet->peers[i];
        if (peer->state == ENET_PEER_STATE_DISCONNECTED) {
            if (!found.free) found.free = peer;
            continue;
        }
        found.repeat |= peer->connectID == connect_id && same_address(&peer->address, sender);

        if (peer->state == ENET_PEER_STATE_ACKNOWLEDGING_CONNECT) {
            found.half_open++;
            found.half_open_from_sender += peer->address.host == sender->host;
            if (host->slots[i].deadline_ns < earliest_ns) found.oldest_half_open = peer;
            earliest_ns = TW_MIN(earliest_ns, host->slots[i].deadline_ns);
        } else if (!host->slots[i].open) {
            found.closing = peer;
        }
    }
    return found;
}

/* The slot that ENet will give to the sender, after making way if need be. NULL when full. */
static ENetPeer *make_room(const tw_enet_host *host, const slot_scan *found) {
    ENetPeer *evicted = NULL;
    if (!found->free) evicted = found->closing ? found->closing : found->oldest_half_open;
    if (found->half_open >= host->desc.max_half_open) evicted = found->oldest_half_open;
    if (!evicted) return found->free;

    enet_peer_reset(evicted);
    return found->free && found->free < evicted ? found->free : evicted;
}

static int screen_connect(tw_enet_host *host) {
    ENetHost *enet = host->enet;
    ENetProtocolConnect *connect =
        (void *)(enet->receivedData + enet->receivedDataLength - sizeof *connect);

    uint32_t cookie = ENET_NET_TO_HOST_32(connect->data);
    if (cookie != sender_cookie(host, 0) && cookie != sender_cookie(host, 1)) {
        send_cookie_reply(host, connect, REPLY_COOKIE);
        return DROP;
    }

    /* A sender that is ignored here tries again by itself. */
    if (!within_connect_rate(host)) return DROP;
    slot_scan found = scan_slots(host, connect->connectID);
    uint32_t share = TW_MAX(host->desc.max_half_open / SHARES_OF_HALF_OPEN, 1);
    if (found.repeat || found.half_open_from_sender >= share) return DROP;

    ENetPeer *peer = make_room(host, &found);
    if (!peer) {
        send_cookie_reply(host, connect, REPLY_FULL);
        return DROP;
    }
    host->slots[peer - enet->peers] = (tw_peer_slot){.deadline_ns = host->now_ns + HALF_OPEN_NS};

    /* ENet takes the client's size. Lowered here, ours goes back to the client in its reply. */
    uint32_t mtu = TW_MIN(ENET_NET_TO_HOST_32(connect->mtu), host->desc.max_datagram_bytes);
    connect->mtu = ENET_HOST_TO_NET_32(mtu);
    return PASS;
}

static bool take_cookie_reply(tw_enet_host *host) {
    const ENetHost *enet = host->enet;
    const ENetPeer *peer = &enet->peers[0];
    cookie_reply reply;
    if (peer->state != ENET_PEER_STATE_CONNECTING || enet->receivedDataLength != sizeof reply) {
        return false;
    }

    memcpy(&reply, enet->receivedData, sizeof reply);
    if (!same_address(&enet->receivedAddress, &host->server) ||
        memcmp(reply.mark, REPLY_MARK, sizeof reply.mark) != 0 ||
        memcmp(reply.connect_id, &peer->connectID, sizeof reply.connect_id) != 0) {
        return false;
    }

    host->cookie = (uint32_t)tw_load_uint(reply.cookie, sizeof reply.cookie);
    host->reconnect = reply.kind == REPLY_COOKIE;
    host->refused = reply.kind == REPLY_FULL;
    return true;
}

static bool is_harmless_traffic(tw_enet_host *host, uint32_t index) {
    const ENetHost *enet = host->enet;
    if (index >= host->slot_count) return false;

    const ENetPeer *peer = &enet->peers[index];
    if (peer->state == ENET_PEER_STATE_DISCONNECTED) return false;
    if (!same_address(&peer->address, &enet->receivedAddress)) return false;
    if (host->guard && !tw_rate_limiter_take(&host->slots[index].datagrams, host->now_ns, 1,
                                             host->desc.datagrams_per_second)) {
        return false;
    }

    uint16_t delivered = peer->channels ? peer->channels[0].incomingReliableSequenceNumber : 0;
    return tw_filter_commands(enet->receivedData, enet->receivedDataLength, delivered);
}

int tw_guard_intercept(ENetHost *enet, ENetEvent *event) {
    (void)event;
    tw_enet_host *host = enet->compressor.context;
    uint32_t index = 0;
    tw_raw_kind kind = tw_filter_classify(enet->receivedData, enet->receivedDataLength, &index);

    if (kind == TW_RAW_TRAFFIC && is_harmless_traffic(host, index))
        return tw_fast_path_take(host, index) ? DROP : PASS;
    if (kind == TW_RAW_CONNECT && host->guard) return screen_connect(host);
    if (host->guard || !take_cookie_reply(host)) host->stats.datagrams_dropped++;
    return DROP;
}
