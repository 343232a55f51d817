/* The snapshot header and the acknowledgement.
 *
 * Both name a tick by its *sequence*: the low bits of a clock that the sender advances with the
 * tick, but by exactly TW_MAX_SEQUENCE_GAP across a longer jump, a change of epoch or a repeat of a
 * tick. So whatever was sent before such a break is simply too old, and the usual header needs
 * neither the epoch nor the tick. Until a recent sequence is acknowledged, the header carries both
 * in full, and more bits of the clock, which the acknowledgement echoes. Otherwise a receiver that
 * has heard nothing for a lap of the sequence would seem to acknowledge a new snapshot.
 *
 * A *short* header has only enough bits of the sequence to tell apart the ticks since its baseline.
 * The receiver counts on from the last datagram that it has of those that were sent before. */
#ifndef TW_PROTO_SNAPSHOT_H
#define TW_PROTO_SNAPSHOT_H

#include "base/bits.h"

TW_BEGIN_API

enum {
    /* The window: how many ticks old a baseline may be. The handshake fixes it. A round trip
     * longer than the window costs bytes, not correctness. */
    TW_DEFAULT_WINDOW = 32,
    TW_MAX_WINDOW = 63,

    /* For relative snapshots, a receiver keeps one departed row of up to so many words for the
     * indices that are alike modulo this. */
    TW_DEPARTED_SLOTS = 1024,
    TW_MAX_DEPARTED_WORDS = 128,

    /* Room that always holds some acknowledgement, and room beyond which none grows. */
    TW_MIN_ACK_SIZE = 16,
    TW_MAX_ACK_SIZE = 256
};

enum {
    TW_SEQUENCE_BITS = 14,
    TW_SEQUENCE_MASK = (1 << TW_SEQUENCE_BITS) - 1,
    /* Without its full tick, a sequence is less than this ahead of the receiver's newest. */
    TW_MAX_SEQUENCE_GAP = 128,
    TW_LAP_BITS = 10,
    TW_AGE_BITS = 6,
    TW_AGES = 1 << TW_AGE_BITS,
    TW_SNAPSHOT_HEADER_MAX_BITS = 300,
    TW_WIDE_MAX_BITS = 70,
    TW_FRAGMENT_HEADER_MAX_BITS = TW_WIDE_MAX_BITS + 2 * 35,

    /* The most that a client is sent of one entity, in the bits of its lanes, and with its framing.
     */
    TW_MAX_ENTITY_BYTES = 128 << 10,
    TW_MAX_TRANSFER_BYTES = TW_MAX_ENTITY_BYTES + 1024
};

typedef struct tw_snapshot_header {
    bool is_short; /* it is relative, its tick's only datagram, and has no other flag */
    uint32_t sequence;
    uint32_t codebook_slot; /* the receiver holds two codebooks, and replaces them in turn */
    uint32_t number;        /* among the datagrams of its tick, from 0 */
    uint32_t first_index;
    uint32_t baseline_age;
    bool relative; /* its entries may refer to all that the receiver held at the baseline */
    bool last, partial;
    bool to_end;   /* its range has every index from `first_index` on */
    bool extended; /* it can be `to_end` and not `last`, and can have the next two */
    bool fragment; /* it has no range, but a part of a transfer of `first_index` */
    /* Unless 0, it counts as partial if the snapshot of this age has not all arrived. */
    uint32_t assumed_age;
    bool has_full_tick;
    uint32_t
        lap; /* the bits of the clock above the sequence; these three only when has_full_tick */
    uint32_t epoch;
    tw_tick tick;
    uint64_t counter; /* the channel's, which the receiver fills in */
} tw_snapshot_header;

static inline uint32_t tw_short_sequence_bits(const tw_snapshot_header *header) {
    return tw_bit_length(header->baseline_age - 1);
}

/* Leaves `last`, `to_end` and `partial` for later. `partial` may be set then only if it is here. */
void tw_snapshot_begin(tw_bit_writer *writer, const tw_snapshot_header *header);
/* Returns the size in bytes. It adds one bit and the padding. */
size_t tw_snapshot_finish(tw_bit_writer *writer, const tw_snapshot_header *header, bool to_end,
                          bool partial);
void tw_snapshot_mark_last(uint8_t *datagram);

/* Reads the header, and gives the bit at which the entries end. False when it is malformed. */
bool tw_snapshot_open(tw_bit_reader *reader, tw_snapshot_header *header, size_t *out_end);

/* Any 64-bit number: its length, then its bits. */
void tw_put_wide(tw_bit_writer *writer, uint64_t value);
uint64_t tw_take_wide(tw_bit_reader *reader);

/* What follows a fragment's snapshot header. Its bytes come next. */
typedef struct tw_fragment_header {
    tw_tick age;           /* of the version that is being transferred */
    uint32_t size, offset; /* of the whole transfer, and of this part in it */
} tw_fragment_header;

void tw_fragment_header_write(tw_bit_writer *writer, tw_fragment_header header);
tw_fragment_header tw_fragment_header_read(tw_bit_reader *reader);

/* An acknowledgement is this, and then any runs. Ages count back from `sequence`. */
typedef struct tw_ack {
    uint32_t sequence;      /* the receiver's newest */
    uint32_t codebook_slot; /* where it put the newest codebook */
    uint64_t arrived;       /* a bit for each age of the window: every datagram of that tick has */
    bool doubt;             /* some datagram in the window assumed what had not arrived */
    bool has_lap;           /* the header that brought `sequence` had one */
    uint32_t lap;
} tw_ack;

/* Consecutive datagrams that have arrived, of a tick that lacks others. */
typedef struct tw_ack_run {
    uint32_t age, first, count;
} tw_ack_run;

void tw_ack_write(tw_bit_writer *writer, uint32_t window, const tw_ack *ack);
void tw_ack_write_run(tw_bit_writer *writer, tw_ack_run run);
tw_ack tw_ack_read(tw_bit_reader *reader, uint32_t window);
/* False at the end, or with the reader marked. */
bool tw_ack_read_run(tw_bit_reader *reader, tw_ack_run *run);

TW_END_API
#endif
