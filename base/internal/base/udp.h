/* IP addresses and UDP sockets: every socket call of the transport. */
#ifndef TW_BASE_UDP_H
#define TW_BASE_UDP_H

#include <tickwire/base.h>

#include <string.h>

TW_BEGIN_API

enum {
    TW_UDP_IP_TEXT_SIZE = 46,
    TW_IPV4_AT = 12,  /* where an IPv4 address starts in a tw_udp_ip */
    TW_UDP_BATCH = 64 /* the most datagrams that one call moves */
};

/* IPv6, or IPv4 mapped into it as ::ffff:a.b.c.d. */
typedef struct tw_udp_ip {
    uint8_t bytes[16];
} tw_udp_ip;

/* These two have no padding, so memcmp compares them. */
typedef struct tw_udp_address {
    tw_udp_ip ip;
    uint32_t scope; /* the interface of a link-local address, or 0 */
    uint32_t port;
} tw_udp_address;

typedef struct tw_udp_path {
    tw_udp_address remote;
    tw_udp_ip local; /* all zero lets the system choose */
} tw_udp_path;

typedef struct tw_udp_message {
    tw_udp_path path;
    uint8_t *data;
    size_t size;
} tw_udp_message;

static inline tw_udp_ip tw_udp_ip_from_v4(const void *four_bytes) {
    tw_udp_ip ip = {{[TW_IPV4_AT - 2] = 0xFF, [TW_IPV4_AT - 1] = 0xFF}};
    memcpy(ip.bytes + TW_IPV4_AT, four_bytes, 4);
    return ip;
}

static inline bool tw_udp_ip_is_v4(const tw_udp_ip *ip) {
    tw_udp_ip mapped = tw_udp_ip_from_v4(ip->bytes + TW_IPV4_AT);
    return memcmp(ip, &mapped, sizeof mapped) == 0;
}

/* 0.0.0.0 or :: */
static inline bool tw_udp_ip_is_any(const tw_udp_ip *ip) {
    static const tw_udp_ip zero = {{0}};
    size_t from = tw_udp_ip_is_v4(ip) ? TW_IPV4_AT : 0;
    return memcmp(ip->bytes + from, &zero, sizeof zero - from) == 0;
}

static inline bool tw_udp_ip_is_loopback(const tw_udp_ip *ip) {
    static const tw_udp_ip one = {{[15] = 1}};
    return tw_udp_ip_is_v4(ip) ? ip->bytes[TW_IPV4_AT] == 127 : memcmp(ip, &one, sizeof one) == 0;
}

/* How many leading bits stand for one subscriber, for limits and bans. An IPv6 subscriber has a
 * whole /64. IPv4 has none to spare, nor where it is translated into 64:ff9b::/96. */
static inline uint32_t tw_udp_ip_subscriber_bits(const tw_udp_ip *ip) {
    static const uint8_t translated[TW_IPV4_AT] = {0, 0x64, 0xFF, 0x9B};
    bool single = tw_udp_ip_is_v4(ip) || tw_udp_ip_is_loopback(ip) ||
                  memcmp(ip->bytes, translated, sizeof translated) == 0;
    return single ? 128 : 64;
}

/* Zeroes all but the first `bits`. */
static inline tw_udp_ip tw_udp_ip_prefix(tw_udp_ip ip, uint32_t bits) {
    for (uint32_t i = bits / 8; i < sizeof ip.bytes; i++)
        ip.bytes[i] &= (uint8_t)(i == bits / 8 ? 0xFF00U >> bits % 8 : 0);
    return ip;
}

static inline tw_udp_ip tw_udp_ip_subscriber(const tw_udp_ip *ip) {
    return tw_udp_ip_prefix(*ip, tw_udp_ip_subscriber_bits(ip));
}

/* A numeric address of either family, and nothing else. */
bool tw_udp_ip_parse(const char *text, tw_udp_ip *out);
void tw_udp_ip_format(const tw_udp_ip *ip, char out[TW_UDP_IP_TEXT_SIZE]);

/* Looks up a name, which may block, or with `numeric` only reads an address such as fe80::1%eth0.
 * Returns how many addresses it wrote, best first and with port 0. */
uint32_t tw_udp_lookup(const char *host, bool numeric, tw_udp_address *out, uint32_t capacity);

/* It never blocks, and no child process inherits it. */
typedef struct tw_udp_socket {
    intptr_t handle;
    bool is_open, is_v6;
    tw_udp_address bound;          /* with the port that it was given */
    uint32_t receive_buffer_bytes; /* as granted */
} tw_udp_socket;

/* Bound to ::, it takes IPv4 too. Bound to either wildcard, it reports each datagram's local
 * address. Fails with TW_ERR_EXISTS for a port in use, TW_ERR_NOT_FOUND for an address or a family
 * that this machine lacks, or TW_ERR_IO; the message is the cause alone. */
tw_result tw_udp_open(const tw_udp_address *address, uint32_t buffer_bytes, tw_udp_socket *out,
                      tw_error *err);
/* Accepts one that is zeroed. */
void tw_udp_close(tw_udp_socket *udp);

/* Reads up to `count` datagrams, each into the `data` of a message, which has room for `capacity`
 * bytes. Returns how many; 0 means that none is waiting. One that was too large, and an error,
 * each give a message of size 0. */
uint32_t tw_udp_receive(const tw_udp_socket *udp, tw_udp_message *messages, uint32_t count,
                        size_t capacity);
/* One that the system refuses is lost, as it might be on the way, and gets size 0. Several threads
 * may send on one socket at once. */
void tw_udp_send(const tw_udp_socket *udp, tw_udp_message *messages, uint32_t count);

TW_END_API
#endif
