/* The connect guard: stateless cookies, and limits on half-open peers.
 *
 * ENet gives a slot, and several replies, to one connect datagram from any claimed address. So a
 * listener first replies with a cookie, a keyed hash of that address, and keeps nothing. Only a
 * connect that carries the cookie back as its data goes on. The reply is smaller than the connect,
 * so it amplifies nothing. */
#include "enet/host.h"

#include "base/memory.h"

enum { LOOPBACK_CONNECTS_PER_SECOND = 4000, SHARES_OF_HALF_OPEN = 4 };
static const uint64_t COOKIE_PERIOD_NS = 30 * TW_SECOND;
static const uint64_t HALF_OPEN_NS = 5 * TW_SECOND;

/* ---- Cookies ---- */

static uint64_t keyed_hash(const tw_enet_host *host, const void *data, size_t size) {
    uint8_t hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, data, size, host->guard->key);
    return tw_load_uint(hash, sizeof hash);
}

static uint32_t make_cookie(const tw_enet_host *host, tw_cookie_purpose purpose,
                            const tw_udp_address *source, uint32_t periods_ago) {
    const struct {
        tw_udp_address source;
        uint32_t purpose, period;
    } input = {*source, purpose, (uint32_t)(host->now_ns / COOKIE_PERIOD_NS) - periods_ago};
    return (uint32_t)(1 + keyed_hash(host, &input, sizeof input) % (UINT32_MAX - 1));
}

uint32_t tw_guard_cookie(const tw_enet_host *host, tw_cookie_purpose purpose,
                         const tw_udp_address *source) {
    return make_cookie(host, purpose, source, 0);
}

bool tw_guard_accepts_cookie(const tw_enet_host *host, tw_cookie_purpose purpose,
                             const tw_udp_address *source, uint32_t cookie) {
    return cookie == make_cookie(host, purpose, source, 0) ||
           cookie == make_cookie(host, purpose, source, 1);
}

uint32_t tw_guard_bucket(const tw_enet_host *host, const tw_ip *source) {
    tw_ip subscriber = tw_ip_subscriber(source);
    return (uint32_t)(keyed_hash(host, &subscriber, sizeof subscriber) % TW_SOURCE_BUCKETS);
}

/* The connect's id is echoed, so that only one who saw the connect can reply to it. */
static void send_reply(tw_enet_host *host, const tw_udp_path *path, uint32_t connect_id,
                       tw_reply_kind kind) {
    uint8_t reply[TW_COOKIE_REPLY_SIZE] = TW_COOKIE_REPLY_MARK;
    uint32_t cookie = tw_guard_cookie(host, TW_COOKIE_CONNECT, &path->remote);
    reply[TW_REPLY_KIND_AT] = (uint8_t)kind;
    tw_wire_store(reply + TW_REPLY_ID_AT, connect_id, sizeof connect_id);
    tw_store_uint(reply + TW_REPLY_COOKIE_AT, cookie, sizeof cookie);
    tw_host_reply(host, path, reply, sizeof reply);
}

/* ---- Slots ---- */

static bool within_connect_rate(tw_enet_host *host, const tw_ip *source) {
    uint32_t rate = host->desc.connects_per_second;
    if (tw_ip_is_loopback(source)) rate = TW_MAX(rate, LOOPBACK_CONNECTS_PER_SECOND);
    tw_rate_limiter *limiter = &host->guard->connects[tw_guard_bucket(host, source)];
    return tw_rate_limiter_take(limiter, host->now_ns, 1, rate);
}

/* The slots, as one who wants to connect finds them. */
typedef struct slot_scan {
    tw_peer_slot *free, *oldest_half_open, *closing;
    uint32_t half_open, half_open_from_source;
    bool repeat; /* this very connect has a slot already */
} slot_scan;

static slot_scan scan_slots(const tw_enet_host *host, const tw_udp_address *source,
                            uint32_t connect_id) {
    slot_scan found = {0};
    size_t subscriber_bytes = tw_ip_subscriber_bits(&source->ip) / 8;
    for (tw_peer_slot *slot = host->slots; slot < host->slots + host->slot_count; slot++) {
        if (slot->stage == TW_PEER_FREE) {
            if (!found.free) found.free = slot;
            continue;
        }
        const tw_udp_address *remote = &slot->path.remote;
        found.repeat |= slot->connect_id == connect_id && !memcmp(remote, source, sizeof *source);
        if (slot->stage == TW_PEER_CLOSING) found.closing = slot;
        if (slot->stage != TW_PEER_HALF_OPEN) continue;

        found.half_open++;
        found.half_open_from_source += memcmp(&remote->ip, &source->ip, subscriber_bytes) == 0;
        if (!found.oldest_half_open || slot->deadline_ns < found.oldest_half_open->deadline_ns)
            found.oldest_half_open = slot;
    }
    return found;
}

/* A free slot, or one that must make way. NULL when full. */
static tw_peer_slot *choose_slot(const tw_enet_host *host, const slot_scan *found) {
    if (found->half_open >= host->desc.max_half_open) return found->oldest_half_open;
    if (found->free) return found->free;
    return found->closing ? found->closing : found->oldest_half_open;
}

void tw_guard_handle_connect(tw_enet_host *host, const tw_udp_path *path,
                             const tw_wire_datagram *connect) {
    uint32_t connect_id = tw_wire_load(connect->commands + TW_CONNECT_ID_AT, sizeof connect_id);
    uint32_t cookie = tw_wire_load(connect->commands + TW_CONNECT_DATA_AT, sizeof cookie);
    if (!tw_guard_accepts_cookie(host, TW_COOKIE_CONNECT, &path->remote, cookie)) {
        send_reply(host, path, connect_id, TW_REPLY_COOKIE);
        return;
    }

    /* A sender that is ignored here tries again by itself. */
    if (!within_connect_rate(host, &path->remote.ip)) return;
    slot_scan found = scan_slots(host, &path->remote, connect_id);
    uint32_t share = TW_MAX(host->desc.max_half_open / SHARES_OF_HALF_OPEN, 1);
    if (found.repeat || found.half_open_from_source >= share) return;

    tw_peer_slot *slot = choose_slot(host, &found);
    if (!slot) {
        send_reply(host, path, connect_id, TW_REPLY_FULL);
        return;
    }
    tw_peer peer = (tw_peer)(slot - host->slots);
    tw_host_reset_slot(host, peer);
    *slot = (tw_peer_slot){.stage = TW_PEER_HALF_OPEN,
                           .path = *path,
                           .connect_id = connect_id,
                           .deadline_ns = host->now_ns + HALF_OPEN_NS};
    tw_bridge_feed_connect(host->bridge, peer, connect);
}
