/* UDP sockets: every socket call of the transport. */
#ifndef TW_BASE_UDP_H
#define TW_BASE_UDP_H

#include "base/ip.h"

TW_BEGIN_API

enum { TW_UDP_BATCH = 64 }; /* the most datagrams that one call moves */

/* These two have no padding, so memcmp compares them. */
typedef struct tw_udp_address {
    tw_ip ip;
    uint32_t scope; /* the interface of a link-local address, or 0 */
    uint32_t port;
} tw_udp_address;

typedef struct tw_udp_path {
    tw_udp_address remote;
    tw_ip local; /* all zero lets the system choose */
} tw_udp_path;

typedef struct tw_udp_message {
    tw_udp_path path;
    uint8_t *data;
    size_t size;
} tw_udp_message;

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
