/* A second decoder, written from docs/wire-format.md and docs/codec.md alone, to keep those pages
 * true. It is plain and slow, shares no code with the library, and fails the test on anything that
 * the pages call invalid. Its names are the pages' own. */
#ifndef TESTS_CONFORMANCE_SPEC_H
#define TESTS_CONFORMANCE_SPEC_H

#include "support/support.h"

#include <tickwire/schema.h>

enum { SPEC_MAX_LANES = 1024, SPEC_MAX_PARTS = 128, SPEC_MAX_SYMBOLS = 275 + 1 + 127 };
enum { SPEC_MAX_WORDS = SPEC_MAX_PARTS / 32 };

typedef struct spec_bits {
    const uint8_t *bytes;
    size_t at, end;
} spec_bits;

uint64_t spec_u(spec_bits *in, uint32_t n);
uint64_t spec_varint(spec_bits *in);
uint32_t spec_gamma(spec_bits *in);
uint32_t spec_length(uint64_t v);

typedef struct spec_lane {
    uint32_t max, bits, initial, part;
    bool is_float, is_private;
} spec_lane;

typedef struct spec_group {
    uint32_t part, first_lane, among;
} spec_group;

typedef struct spec_block {
    uint32_t first_group, group_count;
    bool is_private;
} spec_block;

typedef struct spec_layout {
    spec_lane lanes[SPEC_MAX_LANES];
    spec_group groups[SPEC_MAX_LANES];
    spec_block blocks[SPEC_MAX_LANES];
    uint32_t lane_count, part_count, word_count, group_count, block_count, slot_count;
    bool has_team_only;
} spec_layout;

/* `defaults` is what each lane's default packs to. */
void spec_lay_out(spec_layout *layout, const tw_schema *schema, const uint32_t *defaults);

typedef enum spec_kind { AGE, CLOCK, SPEED, FOLLOW, BEFORE, AFTER, TRAVEL } spec_kind;

typedef struct spec_term {
    spec_kind kind;
    int64_t amount;
    uint32_t source, timer;
} spec_term;

typedef struct spec_symbol {
    enum { ESCAPE, CLASS, KEY } is;
    uint32_t value, length, code;
} spec_symbol;

typedef struct spec_table {
    uint32_t slot, term_count;
    bool whole, centred, is_link;
    int64_t centre;
    spec_term terms[2];
    spec_symbol symbols[SPEC_MAX_SYMBOLS];
    uint32_t symbol_count;
} spec_table;

/* Zeroed, it is codebook 0. */
typedef struct spec_codebook {
    spec_table *tables;
    uint32_t count;
} spec_codebook;

void spec_read_codebook(spec_codebook *codebook, const spec_layout *layout, const uint8_t *bytes,
                        size_t size);
/* NULL when the slot has none. */
const spec_table *spec_table_of(const spec_codebook *codebook, uint32_t slot);
spec_symbol spec_read_symbol(spec_bits *in, const spec_codebook *codebook, uint32_t slot);

/* With a generation of 0, an absence. Lanes of parts that it lacks are their defaults. */
typedef struct spec_row {
    uint32_t generation, presence[SPEC_MAX_WORDS];
    bool owned, team; /* a team's row is owned too, as deltas go */
    uint32_t lanes[SPEC_MAX_LANES];
} spec_row;

static inline bool spec_holds(const spec_row *row, uint32_t part) {
    return row->presence[part / 32] >> part % 32 & 1;
}

typedef enum spec_operation {
    UPDATE,
    UPDATE_FROM,
    SPAWN,
    SPAWN_OWNED,
    DESTROY,
    LEAVE,
    DESTROY_HELD,
    LEAVE_HELD,
    RESPAWN,
    RESPAWN_LIKE,
    SPAWN_LIKE
} spec_operation;

/* What was met, to show that a test reached all of the format. */
typedef struct spec_coverage {
    uint64_t operations[SPAWN_LIKE + 1], kinds[TRAVEL + 1], centred, two_terms;
    uint64_t keys, whole_floats, raw, reshaped, partial, split, ack_runs;
    uint64_t team, exact, optional, skipped, transfers, assumed, doubts, repeats, late_shorts;
} spec_coverage;

typedef struct spec_reader {
    spec_bits in;
    const spec_layout *layout;
    const spec_codebook *codebook;
    spec_coverage *coverage;
    uint64_t tick;
} spec_reader;

spec_operation spec_read_entry_header(spec_reader *reader, uint32_t *out_skip);
/* A spawn has no baseline. `row->owned` is set beforehand. */
void spec_read_delta(spec_reader *reader, const spec_row *baseline, uint32_t age, spec_row *row);
void spec_read_based_spawn(spec_reader *reader, const spec_row *base, uint32_t last_generation,
                           spec_row *row);

typedef struct spec_version {
    uint32_t index;
    uint64_t tick;
    bool key;
    spec_row row;
} spec_version;

typedef struct spec_datagram {
    uint64_t tick, counter;
    uint32_t number;
    bool last, partial, doubted;
} spec_datagram;

typedef struct spec_transfer {
    uint32_t index, size, arrived_count;
    uint64_t tick;
    uint8_t bytes[4 * SPEC_MAX_LANES];
    bool arrived[4 * SPEC_MAX_LANES];
} spec_transfer;

/* It stays in epoch 0, and forgets no version. */
typedef struct spec_receiver {
    const spec_layout *layout;
    spec_coverage *coverage;
    uint32_t window;
    spec_codebook codebooks[2];
    uint32_t codebooks_received;
    uint64_t newest, first_since_break;
    uint32_t newest_sequence, lap;
    bool has_lap;
    spec_version *versions;
    spec_datagram *accepted;
    spec_transfer *transfers;
    size_t version_count, accepted_count, transfer_count;
} spec_receiver;

void spec_receive_codebook(spec_receiver *self, const uint8_t *bytes, size_t size);
/* False when it is dropped. */
bool spec_receive(spec_receiver *self, const uint8_t *bytes, size_t size, uint64_t counter);
bool spec_is_complete(const spec_receiver *self, uint64_t tick);
/* NULL when the index is absent. */
const spec_row *spec_version_at(const spec_receiver *self, uint32_t index, uint64_t tick);
/* Checks that an acknowledgement says what this receiver has accepted. */
void spec_check_ack(const spec_receiver *self, const uint8_t *bytes, size_t size);
void spec_free(spec_receiver *self);

#endif
