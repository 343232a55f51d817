/* The least that any sealed server over ENet does in a tick: for each client it opens a datagram of
 * 40 bytes, and seals and sends one of 600. No Tickwire code runs. */
#ifndef BENCH_SERVER_FLOOR_H
#define BENCH_SERVER_FLOOR_H

#include <stdint.h>

typedef struct bare_server bare_server;

bare_server *floor_start(uint32_t clients);
void floor_stop(bare_server *self);
/* Runs a round, and returns the server's processor time for a tick, in nanoseconds. */
uint64_t floor_round(bare_server *self);

#endif
