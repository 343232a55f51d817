/* A send queue: one worker's datagrams of a tick, in a buffer that has room for each one's seal. */
#ifndef TW_SERVER_PACKETS_H
#define TW_SERVER_PACKETS_H

#include "channel/channel.h"
#include "proto/messages.h"

/* Returns where the payload goes, or NULL when memory is short: then it is as if it were lost. */
uint8_t *tw_packets_add(tw_buffer *packets, tw_connection *connection, tw_datagram_kind kind,
                        size_t size);
/* Makes a datagram of a batch of events, if it holds any, and empties it. */
void tw_packets_add_events(tw_buffer *packets, tw_connection *connection, tw_buffer *batch);
void tw_packets_seal(tw_buffer *packets);
/* Hands them to the network, on the endpoint's thread, and empties the queue. */
void tw_packets_send(tw_buffer *packets);

#endif
