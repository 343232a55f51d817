/* Looks at a raw datagram before ENet parses it. ENet's own limits count only payload, so a few
 * fragments or empty packets can make it hold megabytes. Tickwire never sends those, and this
 * passes only what Tickwire sends. */
#ifndef TW_TRANSPORT_FILTER_H
#define TW_TRANSPORT_FILTER_H

#include <tickwire/base.h>

TW_BEGIN_API

/* A sender keeps at most this many reliable packets from its oldest unacknowledged one on, so a
 * receiver never holds more than this behind a gap. */
enum { TW_RELIABLE_WINDOW = 64 };

typedef enum tw_raw_kind {
    TW_RAW_JUNK,
    TW_RAW_CONNECT, /* one connect command, and nothing else */
    TW_RAW_TRAFFIC  /* claims to belong to a connection */
} tw_raw_kind;

/* For TRAFFIC, gives the index of the peer that it names. */
tw_raw_kind tw_filter_classify(const uint8_t *data, size_t size, uint32_t *out_peer);

/* Whether every command of a TRAFFIC datagram is harmless. `delivered` is the number of the last
 * reliable packet that its peer has delivered in order. */
bool tw_filter_commands(const uint8_t *data, size_t size, uint16_t delivered);

TW_END_API
#endif
