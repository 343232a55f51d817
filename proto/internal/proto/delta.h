/* Delta encoding, of which snapshots and recordings are made. docs/codec.md has the bits.
 *
 * An *entry header* says "skip so many entities, then do this to the next". After an update or a
 * spawn comes a *delta*: the entity's row, written against a baseline that the reader has. Nothing
 * here keeps state or allocates, so the bits follow from the tw_delta and the codebook alone. */
#ifndef TW_PROTO_DELTA_H
#define TW_PROTO_DELTA_H

#include "base/bits.h"
#include "proto/codebook.h"

TW_BEGIN_API

typedef enum tw_op {
    TW_OP_UPDATE,      /* against the snapshot's baseline; owned if it was owned there */
    TW_OP_UPDATE_FROM, /* the same, against another baseline, which the caller names */
    TW_OP_SPAWN,       /* needs no baseline, so it also serves for a change of owner */
    TW_OP_SPAWN_OWNED,
    TW_OP_DESTROY,
    TW_OP_LEAVE, /* it lives on, out of view */
    /* The rest are for relative snapshots (docs/wire-format.md). */
    TW_OP_DESTROY_HELD, /* of an entity that was there at the baseline */
    TW_OP_LEAVE_HELD,
    TW_OP_RESPAWN,      /* a spawn against the last row of its index */
    TW_OP_RESPAWN_LIKE, /* against the spawn before it, with the generation from that last row */
    TW_OP_SPAWN_LIKE,   /* against the spawn before it */
    TW_OP_COUNT
} tw_op;

/* Whether in a relative snapshot its skip counts only the entities that the baseline has. */
static inline bool tw_op_counts_held(tw_op op) {
    return op == TW_OP_UPDATE || op == TW_OP_DESTROY_HELD || op == TW_OP_LEAVE_HELD;
}

typedef struct tw_entry_header {
    tw_op op;
    uint32_t skip; /* below TW_LOCAL_INDEX */
} tw_entry_header;

enum { TW_ENTRY_HEADER_MAX_BITS = 66 };

void tw_entry_header_write(tw_bit_writer *writer, const tw_codebook *codebook,
                           tw_entry_header header);
/* On failure, marks the reader; the header is valid all the same. */
tw_entry_header tw_entry_header_read(tw_bit_reader *reader, const tw_codebook *codebook);

typedef struct tw_delta {
    const uint32_t *row; /* what is written; unused in reading */
    /* An update's baseline, of the same generation and with the same `owned`. In reading, it is a
     * row as it was read. A spawn ignores `age`, and is written against the defaults if this is
     * NULL; with any row of any entity here, it is a *based spawn*. */
    const uint32_t *base;
    uint32_t age;             /* the ticks from `base` to `row` */
    uint32_t last_generation; /* a based spawn's is written as its rise over this */
    bool spawn;
    /* Unless it is set, what is private in `row` and `base` has no effect on the bits: such a
     * lane is read as its default, and such a component as absent. */
    bool owned;
    uint32_t tick; /* the low bits of the tick that `row` is sent for */
} tw_delta;

void tw_delta_write(tw_bit_writer *writer, const tw_codebook *codebook, const tw_delta *delta);
/* Fills `row`, which has room for the layout's max_row_words and is not `base`, and returns its
 * words. Every lane is within its range. On failure, marks the reader and returns 0. */
uint32_t tw_delta_read(tw_bit_reader *reader, const tw_codebook *codebook, const tw_delta *delta,
                       uint32_t *row);

/* Unless this holds, the spawn of a row, with no base, has the same bits at any tick. */
bool tw_spawn_may_use_tick(const tw_codebook *codebook, const uint32_t *row);

/* The most that a delta takes in any codebook, given the sum of its parts' raw_bits. */
size_t tw_delta_max_bits(const tw_layout *layout, size_t raw_bits);

/* One part with no codebook, each lane in its own number of bits. */
void tw_part_write(tw_bit_writer *writer, const tw_layout *layout, const tw_part *part,
                   const uint32_t *lanes);
/* False, with the reader marked, when the bits run out or a lane is above its range. */
bool tw_part_read(tw_bit_reader *reader, const tw_layout *layout, const tw_part *part,
                  uint32_t *lanes);

/* The same at the cost of what it holds: a list without its unused slots, and a string as its
 * length and its bytes. The lanes come from tw_part_pack. */
void tw_part_write_compact(tw_bit_writer *writer, const tw_layout *layout, const tw_part *part,
                           const uint32_t *lanes);
bool tw_part_read_compact(tw_bit_reader *reader, const tw_layout *layout, const tw_part *part,
                          uint32_t *lanes);
/* The most that those take. */
size_t tw_part_compact_max_bits(const tw_part *part);

TW_END_API
#endif
