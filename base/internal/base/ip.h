/* IP addresses and prefixes, as numbers. */
#ifndef TW_BASE_IP_H
#define TW_BASE_IP_H

#include <tickwire/base.h>

#include <string.h>

TW_BEGIN_API

enum {
    TW_IPV4_BITS = 32,
    TW_IPV6_BITS = 128,
    TW_IPV4_AT = 12, /* where an IPv4 address starts in a tw_ip */
    TW_IP_TEXT_SIZE = 46
};

/* IPv6, or IPv4 mapped into it as ::ffff:a.b.c.d. */
typedef struct tw_ip {
    uint8_t bytes[16];
} tw_ip;

static inline tw_ip tw_ip_from_v4(const void *four_bytes) {
    tw_ip ip = {{[TW_IPV4_AT - 2] = 0xFF, [TW_IPV4_AT - 1] = 0xFF}};
    memcpy(ip.bytes + TW_IPV4_AT, four_bytes, 4);
    return ip;
}

static inline bool tw_ip_is_v4(const tw_ip *ip) {
    tw_ip mapped = tw_ip_from_v4(ip->bytes + TW_IPV4_AT);
    return memcmp(ip, &mapped, sizeof mapped) == 0;
}

/* 0.0.0.0 or :: */
static inline bool tw_ip_is_any(const tw_ip *ip) {
    static const tw_ip zero = {{0}};
    size_t from = tw_ip_is_v4(ip) ? TW_IPV4_AT : 0;
    return memcmp(ip->bytes + from, &zero, sizeof zero - from) == 0;
}

static inline bool tw_ip_is_loopback(const tw_ip *ip) {
    static const tw_ip one = {{[15] = 1}};
    return tw_ip_is_v4(ip) ? ip->bytes[TW_IPV4_AT] == 127 : memcmp(ip, &one, sizeof one) == 0;
}

/* How many leading bits stand for one subscriber, for limits and bans. An IPv6 subscriber has a
 * whole /64. IPv4 has none to spare, nor where it is translated into 64:ff9b::/96. */
static inline uint32_t tw_ip_subscriber_bits(const tw_ip *ip) {
    static const uint8_t translated[TW_IPV4_AT] = {0, 0x64, 0xFF, 0x9B};
    bool single = tw_ip_is_v4(ip) || tw_ip_is_loopback(ip) ||
                  memcmp(ip->bytes, translated, sizeof translated) == 0;
    return single ? TW_IPV6_BITS : 64;
}

/* Zeroes all but the first `bits`. */
static inline tw_ip tw_ip_network(tw_ip ip, uint32_t bits) {
    for (uint32_t i = bits / 8; i < sizeof ip.bytes; i++)
        ip.bytes[i] &= (uint8_t)(i == bits / 8 ? 0xFF00U >> bits % 8 : 0);
    return ip;
}

static inline tw_ip tw_ip_subscriber(const tw_ip *ip) {
    return tw_ip_network(*ip, tw_ip_subscriber_bits(ip));
}

/* A numeric address of either family, and nothing else. */
bool tw_ip_parse(const char *text, tw_ip *out);
void tw_ip_format(const tw_ip *ip, char out[TW_IP_TEXT_SIZE]);

TW_END_API
#endif
