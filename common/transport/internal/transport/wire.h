/* ENet's wire format, as far as Tickwire uses it. A datagram is a header word (flags, a session and
 * the receiver's id for the peer), a time if a flag says so, and then commands, each of a fixed
 * size but for its payload. Numbers are big-endian.
 *
 * The parser is also a filter. ENet's own limits count only payload, so a few fragments or empty
 * packets can make it hold megabytes. Tickwire never sends those, and only what it sends passes. */
#ifndef TW_TRANSPORT_WIRE_H
#define TW_TRANSPORT_WIRE_H

#include <tickwire/base.h>

TW_BEGIN_API

/* A sender keeps at most this many reliable packets from its oldest unacknowledged one on, so a
 * receiver never holds more than this behind a gap. */
enum { TW_RELIABLE_WINDOW = 64 };

enum {
    TW_WIRE_MIN_MTU = 576,
    TW_WIRE_MAX_MTU = 4096,
    TW_WIRE_MAX_COMMANDS = 32,
    TW_WIRE_WORD = 2,
    TW_WIRE_TIMED_HEADER = 2 * TW_WIRE_WORD,
    /* ENet fragments a packet that leaves less of the datagram than this. */
    TW_WIRE_OVERHEAD = 28,

    /* In the header word. An id with all its bits set is that of no peer yet. */
    TW_WIRE_ID_MASK = 0x0FFF,
    TW_WIRE_SESSION_SHIFT = 12,
    TW_WIRE_SESSION_MASK = 3 << TW_WIRE_SESSION_SHIFT,
    TW_WIRE_COMPRESSED = 1 << 14,
    TW_WIRE_TIMED = 1 << 15,

    /* In a connect command. */
    TW_CONNECT_PEER_AT = 4,
    TW_CONNECT_MTU_AT = 8,
    TW_CONNECT_ID_AT = 40,
    TW_CONNECT_DATA_AT = 44,
    TW_CONNECT_SIZE = 48,
    TW_UNSEQUENCED_SIZE = 8
};

/* A command's first byte: its number, with the flags that Tickwire's traffic has on it. */
typedef enum tw_wire_type {
    TW_WIRE_ACK = 0x01,
    TW_WIRE_CONNECT = 0x82,
    TW_WIRE_VERIFY_CONNECT = 0x83,
    TW_WIRE_DISCONNECT = 0x84,
    TW_WIRE_DISCONNECT_NOW = 0x44,
    TW_WIRE_PING = 0x85,
    TW_WIRE_RELIABLE = 0x86,
    TW_WIRE_UNSEQUENCED = 0x49,
    TW_WIRE_BANDWIDTH_LIMIT = 0x8A,
    TW_WIRE_THROTTLE = 0x8B
} tw_wire_type;

typedef struct tw_wire_datagram {
    uint16_t header;
    uint16_t time; /* if the header says TW_WIRE_TIMED */
    uint32_t count;
    const uint8_t *commands;
    size_t size;
} tw_wire_datagram;

typedef struct tw_wire_command {
    tw_wire_type type;
    const uint8_t *bytes;
    size_t size; /* with its payload, which is last */
    size_t payload_size;
} tw_wire_command;

typedef enum tw_wire_kind {
    TW_WIRE_IS_JUNK,
    TW_WIRE_IS_CONNECT, /* one connect command, and nothing else */
    TW_WIRE_IS_TRAFFIC  /* harmless commands, which claim to belong to a connection */
} tw_wire_kind;

tw_wire_kind tw_wire_parse(const uint8_t *data, size_t size, tw_wire_datagram *out);
/* Takes the first command off a datagram. False at its end, and for one that is not allowed. */
bool tw_wire_take(tw_wire_datagram *datagram, tw_wire_command *out);
/* Whether its reliable packets lie within the window after the last one delivered in order. */
bool tw_wire_within_window(tw_wire_datagram datagram, uint16_t delivered);

static inline uint32_t tw_wire_load(const uint8_t *from, size_t size) {
    uint32_t value = 0;
    for (size_t i = 0; i < size; i++) value = value << 8 | from[i];
    return value;
}

static inline void tw_wire_store(uint8_t *to, uint32_t value, size_t size) {
    for (size_t i = 0; i < size; i++) to[i] = (uint8_t)(value >> (8 * (size - 1 - i)));
}

TW_END_API
#endif
