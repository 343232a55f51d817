/* The ENet transport over loopback, with a relay between its two ends. */
#ifndef TESTS_COMMON_TRANSPORT_ENET_PAIR_H
#define TESTS_COMMON_TRANSPORT_ENET_PAIR_H

#include "../driver.h"
#include "support/udp.h"

enum { MAX_STEPS = 30000 };

typedef struct pair {
    driver server, client;
    udp_relay relay;
    uint64_t skipped_ns; /* added to the clock, to reach a deadline without waiting */
    uint8_t header[4];   /* of the client's last datagram */
    size_t largest;
    uint64_t random;
    uint32_t loss_percent;
} pair;

void pair_step(pair *self);
void pair_await(pair *self, const uint32_t *counter, uint32_t value);
pair *pair_listen(tw_enet_desc server);
void pair_start_client(pair *self, tw_enet_desc client);
pair *pair_connect(tw_enet_desc server, tw_enet_desc client);
void pair_destroy(pair *self);
tw_transport_stats pair_server_stats(pair *self);

#endif
