/* A relay: a spectator of one server, and a server that broadcasts what it saw a set time later.
 *
 * The spectator records into memory, where a match is small, and a replay follows that recording.
 * Each tick is sent when the delay has passed since it arrived. It takes time as an argument and
 * never waits, so a test can run it faster than the clock. */
#ifndef TOOLS_RELAY_H
#define TOOLS_RELAY_H

#include "broadcast.h"

#include <tickwire/client.h>

typedef struct relay_desc {
    tw_client_desc upstream; /* with its transport, which is borrowed */
    tw_transport *web;       /* a second listener, or NULL; borrowed */
    tw_transport *listener;  /* borrowed */
    broadcast_options broadcast;
    uint64_t delay_ns;
    size_t buffer_bytes;
    bool owner_data;
} relay_desc;

typedef struct match_relay match_relay;

typedef enum relay_state {
    RELAY_JOINING,
    RELAY_SERVING, /* viewers can connect, and wait until the first tick is due */
    RELAY_ENDED
} relay_state;

/* Destroy it even after a failure. */
tw_result relay_create(const relay_desc *desc, match_relay **out, tw_error *err);
void relay_destroy(match_relay *relay);

/* Call it about every millisecond. When the spectator's connection ends, for whatever reason, what
 * has arrived is still served to its end. */
relay_state relay_update(match_relay *relay, uint64_t now_ns);
/* Ends it without serving the rest. Go on updating. */
void relay_stop(match_relay *relay);
/* Its first failure so far. */
tw_result relay_result(const match_relay *relay, tw_error *err);

#endif
