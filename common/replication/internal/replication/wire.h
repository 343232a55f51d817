/* Limits that a sender and a receiver share. docs/wire-format.md has the format. */
#ifndef TW_REPLICATION_WIRE_H
#define TW_REPLICATION_WIRE_H

enum {
    /* The window: how many ticks old a baseline may be. The handshake fixes it. A round trip
     * longer than the window costs bytes, not correctness. */
    TW_DEFAULT_WINDOW = 32,
    TW_MAX_WINDOW = 63,

    /* Room that always holds some acknowledgement, and room beyond which none grows. */
    TW_MIN_ACK_SIZE = 16,
    TW_MAX_ACK_SIZE = 256
};

#endif
