/* Drives a bare transport, and keeps what it reports. Packets start with a 32-bit number. */
#ifndef TESTS_TRANSPORT_DRIVER_H
#define TESTS_TRANSPORT_DRIVER_H

#include "support/support.h"

#include <tickwire/platform.h>
#include <tickwire/transport.h>

enum { KEPT_NUMBERS = 10000 };

typedef struct driver {
    tw_transport *transport;
    uint32_t connects, disconnects, refusals;
    tw_peer peer; /* the last to connect */
    uint32_t max_payload;
    char address[64];
    bool local;

    uint32_t reliable; /* each must carry the count of those before it */
    uint32_t datagrams;
    uint32_t datagrams_before_reliable; /* before the last one */
    uint32_t off_path;                  /* datagrams that came by another path */
    tw_peer_path path;                  /* of the last of those */
    uint32_t numbers[KEPT_NUMBERS];
} driver;

void driver_step(driver *self, uint64_t now_ns);
tw_result driver_send(driver *self, tw_delivery delivery, uint32_t number, size_t size);

#endif
