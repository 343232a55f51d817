/* Peers that speak the sealed channel properly and the protocol above it as they please. */
#ifndef TESTS_SERVER_RAW_PEER_H
#define TESTS_SERVER_RAW_PEER_H

#include "channel/channel.h"
#include "fixture.h"
#include "proto/messages.h"

typedef struct raw_peer {
    tw_transport *transport;
    tw_endpoint *endpoint;
    tw_connection *connection; /* NULL before it is admitted, and after its end */
    tw_ending ending;
    tw_layout *layout;
    tw_message_codec codec;
    tw_buffer buffer; /* for the test to write in */
} raw_peer;

/* A client. A NULL `hello` is a proper one. */
raw_peer *raw_peer_connect(tw_network *network, const void *hello, size_t size);
/* A server, which admits whoever comes. */
raw_peer *raw_peer_listen(tw_network *network);
void raw_peer_destroy(raw_peer *r);
void raw_peer_update(raw_peer *r, uint64_t now_ns);

/* Sends `buffer`, after the kind, and empties it. */
void raw_peer_send_message(raw_peer *r, tw_message_kind kind);
void raw_peer_send_datagram(raw_peer *r, tw_datagram_kind kind);

/* Sends the next step of a fuzzer's script: a byte whose low three bits are the kind and whose next
 * bit selects a datagram, a byte of size, and the contents. False when the script or the connection
 * has ended. */
bool raw_peer_play(raw_peer *r, tw_cursor *script);

/* Runs the match and the raw client side by side. */
void raw_peer_run(raw_peer *r, server_fixture *f, uint32_t ticks);
/* A raw client that has joined properly. Its id is the highest. */
raw_peer *raw_peer_join(server_fixture *f);
/* A raw server's proper schema, welcome and level. */
void raw_peer_welcome(raw_peer *r);

#endif
