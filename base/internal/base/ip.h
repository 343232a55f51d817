/* IP addresses and prefixes, as numbers. */
#ifndef TW_BASE_IP_H
#define TW_BASE_IP_H

#include <tickwire/base.h>

TW_BEGIN_API

enum { TW_IPV4_BITS = 32, TW_IPV6_BITS = 128, TW_IPV6_SUBSCRIBER_BITS = 64 };

typedef struct tw_ip {
    uint8_t bytes[TW_IPV6_BITS / 8]; /* in network order; IPv4 takes the first four */
    uint8_t bits;                    /* TW_IPV4_BITS or TW_IPV6_BITS */
} tw_ip;

/* A literal address, with no brackets or port. ::ffff:10.0.0.1 reads as 10.0.0.1. */
bool tw_ip_parse(const char *text, tw_ip *out);

/* Zeroes all but the first `prefix` bits. */
static inline tw_ip tw_ip_network(tw_ip ip, uint32_t prefix) {
    for (uint32_t byte = prefix / 8; byte < sizeof ip.bytes; byte++)
        ip.bytes[byte] &= (uint8_t)(byte == prefix / 8 ? 0xFF00 >> prefix % 8 : 0);
    return ip;
}

TW_END_API
#endif
