/* codec.md: "An entry header", "A mask", "A value" and "A delta". */
#include "spec.h"

#include <math.h>

typedef struct delta {
    spec_reader *reader;
    const spec_row *baseline;
    spec_row *row;
    uint32_t age;
    uint32_t presence_slots, block_slots, group_slots,
        lane_slots; /* the first of each, for this kind of delta */
    bool postponed[SPEC_MAX_LANES];
} delta;

static spec_symbol symbol_of(spec_reader *reader, uint32_t slot) {
    return spec_read_symbol(&reader->in, reader->codebook, slot);
}

static uint32_t sized(spec_bits *in, uint32_t n) {
    return n ? (1u << (n - 1)) + (uint32_t)spec_u(in, n - 1) : 0;
}

spec_operation spec_read_entry_header(spec_reader *reader, uint32_t *out_skip) {
    spec_symbol symbol = symbol_of(reader, 0);
    uint32_t operation = symbol.is == CLASS ? symbol.value / 25
                         : symbol.is == KEY ? symbol.value % 16
                                            : spec_gamma(&reader->in);
    *out_skip = symbol.is == CLASS ? sized(&reader->in, symbol.value % 25)
                : symbol.is == KEY ? symbol.value / 16
                                   : spec_gamma(&reader->in);
    assert_true(operation <= SPAWN_LIKE && *out_skip < 1u << 24);
    reader->coverage->operations[operation]++;
    return (spec_operation)operation;
}

static uint32_t finish_mask(spec_bits *in, spec_symbol symbol, uint32_t among) {
    uint32_t mask = symbol.is == KEY ? symbol.value : 0;
    for (uint32_t byte = 0; byte < 32 && symbol.is == ESCAPE; byte += 8) {
        if (!(among >> byte & 0xff) || !spec_u(in, 1)) continue;
        for (uint32_t bit = byte; bit < byte + 8; bit++) {
            if (among >> bit & 1) mask |= (uint32_t)spec_u(in, 1) << bit;
        }
    }
    assert_int_equal(mask & ~among, 0);
    return mask;
}

static uint32_t read_mask(spec_reader *reader, uint32_t slot, uint32_t among) {
    return finish_mask(&reader->in, symbol_of(reader, slot), among);
}

static int64_t truncated(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return fabsf(value) < 0x1p31f ? (int64_t)value : 0;
}

static uint64_t source_value(const delta *self, const spec_row *row, uint32_t source) {
    const spec_lane *lane = &self->reader->layout->lanes[source];
    uint32_t value = row ? row->lanes[source] : lane->initial;
    return (uint64_t)(lane->is_float ? truncated(value) : (int32_t)(value - lane->initial));
}

static uint64_t driver(const delta *self, const spec_term *term) {
    uint64_t before = source_value(self, self->baseline, term->source);
    uint64_t after = source_value(self, self->row, term->source);
    switch (term->kind) {
    case AGE: return self->age;
    case CLOCK: return self->reader->tick % (UINT64_C(1) << 32);
    case SPEED: return (before + after) * (self->age % 65536);
    case FOLLOW: return after - before;
    case BEFORE: return before;
    case AFTER: return after;
    default:
        return (before + after) * (source_value(self, self->row, term->timer) -
                                   source_value(self, self->baseline, term->timer));
    }
}

static uint64_t guess(const delta *self, const spec_table *table, uint32_t old) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i < table->term_count; i++) {
        sum += driver(self, &table->terms[i]) * (uint64_t)table->terms[i].amount;
        self->reader->coverage->kinds[table->terms[i].kind]++;
    }
    uint64_t start = table->whole ? (uint64_t)truncated(old) : old;
    return (table->centred ? (uint64_t)table->centre : start) + ((sum + (1 << 19)) >> 20);
}

static uint32_t plain_value(spec_bits *in, const spec_lane *lane, uint32_t old) {
    if (lane->max == 1) return old ^ 1;
    if (lane->max != UINT32_MAX || lane->is_float) return (uint32_t)spec_u(in, lane->bits);
    return old ^ (uint32_t)spec_u(in, 8 * (uint32_t)spec_u(in, 2) + 8);
}

static uint32_t read_value(const delta *self, uint32_t slot, const spec_lane *lane, uint32_t old) {
    spec_reader *reader = self->reader;
    spec_symbol symbol = symbol_of(reader, slot);
    uint32_t value = symbol.is == ESCAPE ? plain_value(&reader->in, lane, old) : symbol.value;
    reader->coverage->keys += symbol.is == KEY;

    if (symbol.is == CLASS) {
        const spec_table *table = spec_table_of(reader->codebook, slot);
        uint64_t m = sized(&reader->in, symbol.value % 32);
        uint64_t miss = symbol.value < 32 ? m : UINT64_MAX - m;
        value = (uint32_t)((guess(self, table, old) + miss) % (UINT64_C(1) << lane->bits));
        if (table->whole) memcpy(&value, &(float){(float)(int32_t)value}, sizeof value);
        reader->coverage->centred += table->centred;
        reader->coverage->two_terms += table->term_count == 2;
        reader->coverage->whole_floats += table->whole;
    }
    assert_true(value <= lane->max);
    return value;
}

static void read_lane(const delta *self, uint32_t number) {
    const spec_lane *lane = &self->reader->layout->lanes[number];
    uint32_t *value = &self->row->lanes[number];
    *value = read_value(self, self->lane_slots + number, lane, *value);
}

static void read_presence(const delta *self) {
    const spec_layout *layout = self->reader->layout;
    for (uint32_t word = 0; word < layout->word_count; word++) {
        uint32_t parts = layout->part_count - word * 32;
        uint32_t among = parts >= 32 ? UINT32_MAX : (1u << parts) - 1;
        self->row->presence[word] = read_mask(self->reader, self->presence_slots + word, among);
    }
}

static void read_group(delta *self, uint32_t number) {
    const spec_group *group = &self->reader->layout->groups[number];
    uint32_t mask = read_mask(self->reader, self->group_slots + number, group->among);
    for (uint32_t lane = group->first_lane; mask; lane++, mask /= 2) {
        if (!(mask & 1)) continue;
        const spec_table *table = spec_table_of(self->reader->codebook, self->lane_slots + lane);
        self->postponed[lane] = table && table->is_link;
        if (!self->postponed[lane]) read_lane(self, lane);
    }
}

static void read_changes(delta *self, spec_symbol opening) {
    spec_reader *reader = self->reader;
    const spec_layout *layout = reader->layout;
    for (uint32_t number = 0; number < layout->block_count; number++) {
        const spec_block *block = &layout->blocks[number];
        uint32_t among = 0;
        for (uint32_t i = 0; i < block->group_count; i++) {
            among |= (uint32_t)spec_holds(self->row, layout->groups[block->first_group + i].part)
                     << i;
        }
        if ((block->is_private && !self->row->owned) || (number > 0 && !among)) continue;

        uint32_t mask = number == 0 ? finish_mask(&reader->in, opening, among)
                                    : read_mask(reader, self->block_slots + number, among);
        for (uint32_t i = 0; i < block->group_count; i++) {
            if (mask >> i & 1) read_group(self, block->first_group + i);
        }
    }

    for (uint32_t i = 0; i < reader->codebook->count; i++) {
        uint32_t lane = reader->codebook->tables[i].slot - self->lane_slots;
        if (lane < layout->lane_count && self->postponed[lane]) read_lane(self, lane);
    }
}

static void read_any(delta self, bool spawn, uint32_t last_generation) {
    spec_reader *reader = self.reader;
    const spec_layout *layout = reader->layout;
    const spec_row *baseline = self.baseline;
    spec_row *row = self.row;
    uint32_t each = layout->block_count + layout->group_count + layout->lane_count;
    uint32_t generation_slot = spawn && baseline ? 2 + layout->word_count + 2 * each : 1;
    self.presence_slots = generation_slot + 1;
    self.block_slots = self.presence_slots + layout->word_count + (baseline ? 0 : each);
    self.group_slots = self.block_slots + layout->block_count;
    self.lane_slots = self.group_slots + layout->group_count;

    if (!spawn) {
        row->generation = baseline->generation;
        memcpy(row->presence, baseline->presence, sizeof row->presence);
    } else {
        row->generation =
            last_generation +
            read_value(&self, generation_slot, &(spec_lane){.max = UINT32_MAX, .bits = 32}, 0);
        assert_int_not_equal(row->generation, 0);
        read_presence(&self);
    }

    spec_symbol opening = symbol_of(reader, self.block_slots);
    bool raw = opening.is == ESCAPE && spec_u(&reader->in, 1);
    bool reshaped = opening.is == ESCAPE && spec_u(&reader->in, 1);
    assert_false(spawn && reshaped);
    if (reshaped) read_presence(&self);
    reader->coverage->raw += raw;
    reader->coverage->reshaped += reshaped;

    for (uint32_t i = 0; i < layout->lane_count; i++) {
        const spec_lane *lane = &layout->lanes[i];
        bool held = spec_holds(row, lane->part);
        row->lanes[i] = held && baseline ? baseline->lanes[i] : lane->initial;
        if (raw && held && (row->owned || !lane->is_private)) {
            row->lanes[i] = (uint32_t)spec_u(&reader->in, lane->bits);
        }
    }
    if (!raw) read_changes(&self, opening);
}

void spec_read_delta(spec_reader *reader, const spec_row *baseline, uint32_t age, spec_row *row) {
    read_any((delta){.reader = reader, .baseline = baseline, .row = row, .age = age}, !baseline, 0);
}

void spec_read_based_spawn(spec_reader *reader, const spec_row *base, uint32_t last_generation,
                           spec_row *row) {
    read_any((delta){.reader = reader, .baseline = base, .row = row}, true, last_generation);
}
