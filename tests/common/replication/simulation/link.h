/* One direction of a bad network, in whole ticks. */
#ifndef TESTS_SIMULATION_LINK_H
#define TESTS_SIMULATION_LINK_H

#include <tickwire/base.h>

typedef struct packet {
    uint32_t due;
    uint32_t step, number; /* when it was sent, and which of that step's it is */
    size_t size;
    uint8_t *bytes; /* of exactly that size, so that a sanitizer sees an overrun */
} packet;

typedef struct conditions {
    uint32_t latency, jitter;
    uint32_t loss, duplication, stragglers; /* chances in 100 */
    uint32_t outages;                       /* the chance in 1,000 that one starts in a tick */
    uint32_t longest_outage;
} conditions;

/* Starts zeroed, which is a perfect link with no delay. */
typedef struct lossy_link {
    conditions conditions;
    uint64_t random;
    uint32_t now, down_until;
    packet *packets;
    uint32_t count, capacity;
} lossy_link;

conditions random_conditions(uint64_t *random, uint32_t window);
void link_advance(lossy_link *self, uint32_t now);
void link_send(lossy_link *self, const uint8_t *bytes, size_t size, uint32_t number);
/* The caller frees its bytes. Packets that are due together come in any order, unless the link has
 * no jitter. */
bool link_receive(lossy_link *self, packet *out);
void link_close(lossy_link *self);

#endif
