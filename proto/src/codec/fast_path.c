/* Builds a fast path from sampled deltas. */
#include "codec/fast_path.h"

#include "codec/differences.h"

#include "base/memory.h"

enum {
    MAX_BUCKETS = 1 << (32 - TW_FAST_HASH_SHIFT),
    HASH_TRIES = 64, /* for each number of buckets */
    MAX_DELTA_BYTES = 8 * TW_FAST_ROW_WORDS
};

static bool processor_suits(void) {
#if TW_HAS_FAST_PATH
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2");
#else
    return false;
#endif
}

tw_fast_path *tw_fast_path_create(const tw_codebook *codebook) {
    const tw_layout *layout = codebook->plan.layout;
    if (!processor_suits() || layout->presence_words > TW_FAST_PRESENCE_WORDS) return NULL;

    tw_fast_path *path = tw_alloc(&layout->allocator, 1, sizeof *path);
    if (path) path->code_count = TW_VALUE_CLASSES;
    return path;
}

static void lay_out_shape(tw_fast_shape *shape, const tw_codebook *codebook, const uint32_t *row) {
    const tw_layout *layout = codebook->plan.layout;
    uint32_t at = shape->words = tw_row_first_lane(layout), raw_bits = TW_OPENING_FLAGS;
    memcpy(shape->presence, row + TW_ROW_PRESENCE, layout->presence_words * sizeof *row);

    for (tw_row_cursor cursor = {0}; tw_row_next(layout, row, &cursor);) {
        for (uint32_t i = 0; i < cursor.part->lane_count; i++, at++) {
            const tw_lane *lane = &layout->lanes[cursor.part->first_lane + i];
            bool is_private = lane->flags & TW_PRIVATE_FLAGS;
            shape->defaults[at] = layout->defaults[cursor.part->first_lane + i];
            shape->has_private |= is_private;
            if (is_private) continue;
            raw_bits += lane->bits;
            shape->public_lanes |= UINT64_C(1) << at;
            shape->words = at + 1;
        }
    }
    for (uint32_t side = TW_UPDATES; side <= TW_SPAWNS; side++) {
        const tw_code_table *opening = codebook->tables[codebook->plan.sides[side].blocks];
        shape->raw_bits[side] = raw_bits + (opening ? tw_code_length(opening->escape) : 0);
    }
}

/* False when two keys collide. */
static bool fill_buckets(uint32_t *buckets, const tw_fast_table *fast) {
    const tw_code_table *table = fast->table;
    memset(buckets, 0, (size_t)2 * (fast->bucket_mask + 1u) * sizeof *buckets);
    for (const tw_bucket *from = table->buckets; from <= table->buckets + table->bucket_mask;
         from++) {
        if (!from->codeword) continue;
        size_t hash = from->key * fast->multiplier >> TW_FAST_HASH_SHIFT & fast->bucket_mask;
        if (buckets[2 * hash + 1]) return false;
        buckets[2 * hash] = from->key;
        buckets[2 * hash + 1] = from->codeword;
    }
    return true;
}

static bool hash_keys(tw_fast_path *path, tw_fast_table *fast) {
    const uint32_t room = TW_MIN((TW_FAST_CODES - path->code_count) / 2, MAX_BUCKETS);
    fast->buckets = (uint16_t)path->code_count;
    fast->multiplier = 1;
    for (uint32_t count = fast->table->bucket_mask + 1; count <= room; count *= 2) {
        fast->bucket_mask = (uint16_t)(count - 1);
        for (uint32_t tries = 0; tries < HASH_TRIES; tries++) {
            fast->multiplier *= 0x9E3779B3;
            if (!fill_buckets(path->codes + fast->buckets, fast)) continue;
            path->code_count += 2 * count;
            return true;
        }
    }
    return false;
}

/* Adds it if it is new. NULL when it does not fit. */
static const tw_fast_table *fast_table_of(tw_fast_path *path, const tw_code_table *table) {
    tw_fast_table *fast = path->tables;
    while (fast < path->tables + path->table_count && fast->table != table) fast++;
    if (fast < path->tables + path->table_count) return fast->classes ? fast : NULL;
    if (path->table_count == TW_FAST_TABLES) return NULL;

    path->tables[path->table_count++] = (tw_fast_table){.table = table};
    if (table->buckets && !hash_keys(path, fast)) return NULL;
    if (path->code_count + TW_VALUE_CLASSES > TW_FAST_CODES) return NULL;

    fast->classes = (uint16_t)path->code_count;
    for (uint32_t i = 0; i < TW_VALUE_CLASSES; i++)
        path->codes[path->code_count++] = table->classes[i];
    return fast;
}

/* Some ready bits, and then a value, if it has one. */
typedef struct step {
    uint32_t masks, mask_bits;
    bool has_value;
    uint32_t slot;
} step;

/* Follows the general writer through one delta, whose bits it has. */
typedef struct tracing {
    const tw_plan *plan;
    tw_bit_reader written;
    step steps[TW_FAST_ROW_WORDS + 1];
    uint32_t count; /* of those that are finished */
    bool failed;
} tracing;

static void trace_symbol(void *user, const tw_coded_symbol *symbol) {
    tracing *trace = user;
    step *next = &trace->steps[trace->count];
    uint32_t lane;
    next->slot = symbol->slot;
    next->has_value =
        next->slot == TW_SLOT_GENERATION || tw_slot_lane(trace->plan, next->slot, &lane);
    if (next->has_value) {
        trace->written.at += symbol->bits;
        trace->count++;
    } else if (next->mask_bits + symbol->bits < 32) {
        next->masks |= tw_take_bits(&trace->written, symbol->bits) << next->mask_bits;
        next->mask_bits += symbol->bits;
    } else {
        trace->failed = true;
    }
}

typedef struct batch_maker {
    tw_fast_path *path;
    const tw_codebook *codebook;
    const uint32_t *row;
    tw_lane_batch *batch;
    uint32_t count; /* of its operands */
} batch_maker;

static void set_operand(const batch_maker *maker, uint32_t i, const tw_lane_source *lane,
                        bool as_float) {
    const tw_layout *layout = maker->codebook->plan.layout;
    maker->batch->at[i] = (uint8_t)(tw_part_offset(layout, maker->row, lane->part) + lane->offset);
    maker->batch->is_float[i] = maker->batch->is_bounded[i] = as_float ? -1 : 0;
    maker->batch->has_floats |= as_float;
    maker->batch->zero[i] = as_float ? 0 : lane->zero;
}

/* Finds or adds the operand. False when the row lacks it, or the batch is full. */
static bool add_source(batch_maker *maker, const tw_lane_source *source, int8_t *out) {
    tw_lane_batch *batch = maker->batch;
    if (!tw_row_has(maker->row, source->part)) return false;

    uint32_t i = 0, at = tw_part_offset(maker->codebook->plan.layout, maker->row, source->part);
    at += source->offset;
    while (i < maker->count &&
           (batch->at[i] != at || (batch->is_float[i] != 0) != source->is_float))
        i++;
    if (i == TW_BATCH) return false;
    if (i == maker->count) set_operand(maker, maker->count++, source, source->is_float);
    batch->is_bounded[i] = -1;
    *out = (int8_t)i;
    return true;
}

static bool add_term(batch_maker *maker, uint32_t i, const tw_term *term, tw_batch_term *out) {
    static const struct {
        int8_t before, after, constant, factor;
    } forms[TW_TERM_KINDS] = {
        [TW_TERM_AGE] = {0, 0, 1, TW_FACTOR_AGE},    [TW_TERM_TICK] = {0, 0, 1, TW_FACTOR_TICK},
        [TW_TERM_SPEED] = {1, 1, 0, TW_FACTOR_AGE},  [TW_TERM_FOLLOW] = {-1, 1, 0, TW_FACTOR_ONE},
        [TW_TERM_BEFORE] = {1, 0, 0, TW_FACTOR_ONE}, [TW_TERM_AFTER] = {0, 1, 0, TW_FACTOR_ONE},
        [TW_TERM_TRAVEL] = {1, 1, 0, TW_FACTOR_ZERO}};

    out->before_sign[i] = forms[term->kind].before;
    out->after_sign[i] = forms[term->kind].after;
    out->constant[i] = forms[term->kind].constant;
    out->factor[i] = forms[term->kind].factor;
    out->timed[i] = term->kind == TW_TERM_TRAVEL ? -1 : 0;
    out->amount[i] = term->amount;
    for (uint32_t k = 0; k < tw_term_source_count(term->kind); k++)
        if (!add_source(maker, &term->sources[k], k ? &out->timer[i] : &out->source[i]))
            return false;
    return true;
}

static bool add_table(batch_maker *maker, uint32_t i, const tw_code_table *table) {
    const tw_value_predictor *predictor = &table->predictor;
    const tw_fast_table *fast = fast_table_of(maker->path, table);
    if (!fast) return false;

    tw_lane_batch *batch = maker->batch;
    batch->classes[i] = fast->classes;
    batch->buckets[i] = fast->buckets;
    batch->bucket_mask[i] = fast->bucket_mask;
    batch->multiplier[i] = fast->multiplier;
    batch->has_keys |= table->buckets != NULL;
    batch->escape[i] = table->escape;

    batch->is_whole[i] = predictor->whole ? -1 : 0;
    batch->keeps_old[i] = predictor->centred ? 0 : -1;
    batch->centre[i] = predictor->centred ? predictor->centre - batch->zero[i] : 0;
    batch->spare_bits[i] = (int8_t)(32 - tw_bit_length(predictor->mask));
    batch->term_count = (uint8_t)TW_MAX(batch->term_count, predictor->term_count);
    for (uint32_t k = 0; k < predictor->term_count; k++)
        if (!add_term(maker, i, &predictor->terms[k], &batch->terms[k])) return false;
    return true;
}

/* False when the steps and their sources do not fit. */
static bool make_batch(batch_maker maker, const step *steps, uint32_t count) {
    const tw_plan *plan = &maker.codebook->plan;
    tw_code_table *const *tables = maker.codebook->tables;
    tw_lane_batch *batch = memset(maker.batch, 0, sizeof *batch);
    maker.count = count;

    for (uint32_t i = 0; i < count; i++) {
        batch->masks[i] = steps[i].masks;
        batch->mask_bits[i] = (int8_t)steps[i].mask_bits;
        if (!steps[i].has_value) continue;

        /* A generation is the first word of its row, and needs no more than a zeroed operand. */
        uint32_t slot = steps[i].slot, number;
        if (tw_slot_lane(plan, slot, &number)) {
            tw_lane_source own = tw_lane_source_of(plan->layout, number);
            set_operand(&maker, i, &own, tables[slot] && tables[slot]->predictor.whole);
        }
        const tw_lane *lane = tw_value_lane(plan, &plan->sides[tw_slot_side(plan, slot)], slot);
        uint32_t plain_bits = lane->max > 1 ? lane->bits : 0;
        batch->plain_bits[i] = (int8_t)(tw_lane_is_wide(lane) ? TW_FAST_TOO_LONG : plain_bits);
    }
    for (uint32_t i = 0; i < count; i++)
        if (steps[i].has_value && tables[steps[i].slot] &&
            !add_table(&maker, i, tables[steps[i].slot]))
            return false;
    return true;
}

/* Makes them after the path's others. Returns how many they are, or 0. */
static uint32_t make_batches(tw_fast_path *path, const tw_codebook *codebook,
                             const tw_delta *delta) {
    uint8_t bytes[MAX_DELTA_BYTES + TW_BITS_SLACK];
    tw_bit_writer writer = {.data = bytes, .capacity = MAX_DELTA_BYTES};
    tw_delta_write_general(&writer, codebook, delta);

    tracing trace = {&codebook->plan, .written = {.data = bytes, .size = tw_bits_finish(&writer)}};
    tw_symbol_visitor visitor = {trace_symbol, &trace};
    if (tw_delta_visit(codebook, delta, TW_FORM_CODED, &visitor) || trace.failed) return 0;
    trace.count += trace.steps[trace.count].mask_bits > 0;

    uint32_t made = 0;
    for (uint32_t done = 0, count; done < trace.count; done += count, made++) {
        if (path->batch_count + made == TW_FAST_BATCHES) return 0;
        batch_maker maker = {path, codebook, delta->row, &path->batches[path->batch_count + made],
                             0};
        count = TW_MIN(trace.count - done, TW_BATCH);
        while (!make_batch(maker, trace.steps + done, count))
            if (--count == 0) return 0;
    }
    return made;
}

void tw_fast_path_learn(tw_fast_path *path, const tw_codebook *codebook, const tw_delta *delta) {
    const tw_layout *layout = codebook->plan.layout;
    if (path->batch_count == TW_FAST_BATCHES || !tw_fast_path_covers(layout, delta)) return;

    uint32_t place = tw_fast_shape_place(path, layout, delta->row);
    tw_fast_shape *shape = &path->shapes[place];
    if (!shape->words) {
        if (path->shape_count == TW_COUNT(path->shapes) / 2) return;
        if (tw_row_words(layout, delta->row) > TW_FAST_ROW_WORDS) return;
        lay_out_shape(shape, codebook, delta->row);
        path->shape_count++;
    }

    const uint32_t *base = delta->spawn ? shape->defaults : delta->base;
    uint64_t changes =
        (tw_differences(delta->row, base, shape->words) & shape->public_lanes) | delta->spawn;
    tw_fast_pattern *pattern = &path->patterns[tw_fast_pattern_place(path, place, changes)];
    if (pattern->batch_count) return;

    *pattern = (tw_fast_pattern){.changes = changes,
                                 .shape = (uint16_t)place,
                                 .first_batch = (uint16_t)path->batch_count,
                                 .batch_count = (uint16_t)make_batches(path, codebook, delta)};
    path->batch_count += pattern->batch_count;
}
