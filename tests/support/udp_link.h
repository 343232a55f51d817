/* A poor link on real UDP, beneath ENet: a relay that delays, loses and queues datagrams by a clock
 * that the test moves. */
#ifndef TESTS_SUPPORT_UDP_LINK_H
#define TESTS_SUPPORT_UDP_LINK_H

#include "udp.h"

enum { UDP_LINK_MAX_HELD = 2048, UDP_LINK_MAX_SIZE = 1200, UDP_IPV4_HEADERS = 28 };

typedef struct udp_link {
    uint32_t latency_ms, jitter_ms, loss_percent; /* the latency is of a round trip */
    uint32_t bytes_per_second, queue_ms;          /* towards the client; 0 is no cap */
    uint64_t bytes_from_server;                   /* at its socket, with IP and UDP headers */

    udp_relay relay;
    uint64_t now_ns, busy_until_ns, random;
    struct udp_held {
        uint64_t due_ns;
        bool to_server;
        size_t size;
        uint8_t data[UDP_LINK_MAX_SIZE];
    } held[UDP_LINK_MAX_HELD];
    uint32_t held_count;
} udp_link;

/* A perfect one. The client connects to `relay.address`. */
udp_link *udp_link_open(const char *server_address);
/* Takes what was sent, moves the clock on, and delivers what is due by then. */
void udp_link_step(udp_link *link, uint64_t step_ns);
void udp_link_close(udp_link *link);

#endif
