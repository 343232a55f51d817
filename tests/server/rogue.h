/* Peers that speak the sealed channel properly and the protocol above it as they please. */
#ifndef TESTS_SERVER_ROGUE_H
#define TESTS_SERVER_ROGUE_H

#include "channel/channel.h"
#include "match.h"
#include "proto/messages.h"

typedef struct rogue {
    tw_transport *transport;
    tw_endpoint *endpoint;
    tw_connection *connection; /* NULL before it is admitted, and after its end */
    tw_ending ending;
    tw_layout *layout;
    tw_message_codec codec;
    tw_buffer buffer; /* for the test to write in */
} rogue;

/* A client. A NULL `hello` is a proper one. */
rogue *rogue_dial(tw_network *network, const void *hello, size_t size);
/* A server, which admits whoever comes. */
rogue *rogue_listen(tw_network *network);
void rogue_destroy(rogue *r);
void rogue_update(rogue *r, uint64_t now_ns);

/* Sends `buffer`, after the kind, and empties it. */
void rogue_send_message(rogue *r, tw_message_kind kind);
void rogue_send_datagram(rogue *r, tw_datagram_kind kind);

/* Sends the next step of a fuzzer's script: a byte whose low three bits are the kind and whose next
 * bit selects a datagram, a byte of size, and the contents. False when the script or the connection
 * has ended. */
bool rogue_play(rogue *r, tw_cursor *script);

/* Runs the match and the rogue client side by side. */
void rogue_run(rogue *r, match *m, uint32_t ticks);
/* A rogue client that has joined properly. Its id is the highest. */
rogue *rogue_join(match *m);
/* A rogue server's proper schema, welcome and level. */
void rogue_greet(rogue *r);

#endif
