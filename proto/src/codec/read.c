/* Reads entry headers and deltas, as write.c wrote them or as anybody else did.
 *
 * A row starts as a copy of its baseline and is changed in place. A mask is cut down to what the
 * row holds before it is used, so bad bits can spoil the row and nothing else. */
#include "codec/codebook.h"

/* The links that changed, by their places in the order. */
typedef struct waiting_links {
    const tw_code_table *tables[TW_MAX_LINKS];
    uint32_t *lanes[TW_MAX_LINKS];
} waiting_links;

typedef struct decoder {
    tw_bit_reader in;
    const tw_plan *plan;
    tw_code_table *const *tables;
    const tw_slot_range *side;
    uint32_t *row;
    const uint32_t *base; /* a spawn may have none */
    uint32_t age, tick;
    bool owned;
    bool aligned;     /* the two rows hold the same parts, so lanes are at the same offsets */
    uint32_t waiting; /* a bit for each link that changed */
} decoder;

/* Leaves the bits that follow the codeword in `*rest`. No table reads as an escape of no bits. */
TW_INLINE uint32_t take_symbol(tw_bit_reader *in, const tw_code_table *table, uint64_t *rest) {
    if (!table) return TW_SYMBOL_ESCAPE;

    uint64_t next = tw_peek_bits(in);
    tw_code entry = table->symbols[next & table->peek_mask];
    in->at += tw_code_length(entry);
    *rest = next >> tw_code_length(entry);
    return tw_code_value(entry);
}

/* A number of `length` bits, whose leading one is not written. */
TW_INLINE uint32_t take_number(tw_bit_reader *in, uint32_t length, uint64_t rest) {
    uint32_t extra_bits = tw_extra_bits(length);
    in->at += extra_bits;
    return (uint32_t)(UINT64_C(1) << length >> 1 | tw_low_bits(rest, extra_bits));
}

tw_entry_header tw_entry_header_read(tw_bit_reader *reader, const tw_codebook *codebook) {
    const tw_code_table *table = codebook->tables[TW_SLOT_HEADER];
    uint64_t rest = 0;
    uint32_t symbol = take_symbol(reader, table, &rest);

    tw_entry_header header;
    if (symbol > TW_SYMBOL_ESCAPE) {
        header = tw_entry_header_of_key(table->keys[symbol - TW_SYMBOL_KEYS]);
    } else if (symbol < TW_SYMBOL_ESCAPE) {
        header.op = (tw_op)(symbol / TW_SKIP_CLASSES);
        header.skip = take_number(reader, symbol % TW_SKIP_CLASSES, rest);
    } else {
        uint32_t op = tw_take_gamma(reader);
        header.op = op < TW_OP_COUNT ? (tw_op)op : TW_OP_COUNT;
        header.skip = tw_take_gamma(reader);
    }
    if (header.op < TW_OP_COUNT && header.skip < TW_LOCAL_INDEX) return header;

    reader->invalid = true;
    return (tw_entry_header){0};
}

TW_INLINE uint32_t take_plain_mask(tw_bit_reader *in, uint32_t among) {
    uint64_t bits = tw_peek_bits(in);
    uint32_t mask = 0, count = 0;
    for (uint32_t byte = 0xFF; byte; byte <<= 8) {
        if (!(among & byte) || !(bits >> count++ & 1)) continue;
        for (uint32_t left = among & byte; left; left &= left - 1)
            mask |= (uint32_t)(bits >> count++ & 1) << tw_lowest_bit(left);
    }
    in->at += count;
    return mask;
}

/* The rest of a mask whose symbol has been taken. */
TW_INLINE uint32_t finish_mask(tw_bit_reader *in, const tw_code_table *table, uint32_t symbol,
                               uint32_t among) {
    if (symbol == TW_SYMBOL_ESCAPE) return take_plain_mask(in, among);

    uint32_t mask = table->keys[symbol - TW_SYMBOL_KEYS];
    if (mask & ~among) in->invalid = true;
    return mask & among;
}

TW_INLINE uint32_t take_mask(decoder *d, uint32_t slot, uint32_t among) {
    uint64_t rest;
    const tw_code_table *table = d->tables[slot];
    return finish_mask(&d->in, table, take_symbol(&d->in, table, &rest), among);
}

TW_INLINE uint32_t take_plain_value(tw_bit_reader *in, const tw_lane *lane, uint32_t old) {
    if (tw_lane_is_wide(lane)) return old ^ tw_take_bits(in, 8 * (tw_take_bits(in, 2) + 1));
    return lane->max > 1 ? tw_take_bits(in, lane->bits) : old ^ 1;
}

/* `walk` is as in tw_guess_inputs. */
TW_INLINE uint32_t take_value(decoder *d, uint32_t slot, const tw_code_table *table, uint32_t old,
                              const tw_row_walk *walk) {
    const tw_lane *lane = tw_value_lane(d->plan, d->side, slot);
    uint64_t rest = 0;
    uint32_t value, symbol = take_symbol(&d->in, table, &rest);
    if (symbol < TW_SYMBOL_ESCAPE) {
        const tw_value_predictor *predictor = &table->predictor;
        const tw_guess_inputs in = {d->plan->layout, d->row, d->base, walk, d->age, d->tick};
        uint32_t below = 0 - symbol / TW_NEGATIVE_CLASSES;
        uint32_t miss = take_number(&d->in, symbol % TW_NEGATIVE_CLASSES, rest) ^ below;
        value = (tw_guess(predictor, old, &in) + miss) & predictor->mask;
        if (predictor->whole) value = tw_float_of_whole(value);
    } else if (symbol > TW_SYMBOL_ESCAPE) {
        value = table->keys[symbol - TW_SYMBOL_KEYS];
    } else {
        value = take_plain_value(&d->in, lane, old);
    }

    if (value > lane->max) d->in.invalid = true;
    return value;
}

TW_INLINE void take_presence(decoder *d) {
    const tw_layout *layout = d->plan->layout;
    for (uint32_t word = 0; word < layout->presence_words; word++) {
        uint32_t parts = take_mask(d, d->side->presence + word, tw_word_parts(layout, word));
        if (!d->owned && (parts & ~d->plan->public_parts[word])) d->in.invalid = true;
        d->row[TW_ROW_PRESENCE + word] = parts;
    }
}

/* Gives each part that the row holds the lanes of `base`, or its defaults. Returns the words. */
static uint32_t fill_parts(const tw_layout *layout, const uint32_t *base, uint32_t *row) {
    uint32_t at = tw_row_first_lane(layout), base_at = at;
    for (uint32_t word = 0; word < layout->presence_words; word++) {
        uint32_t now = row[TW_ROW_PRESENCE + word], old = base ? base[TW_ROW_PRESENCE + word] : 0;
        for (uint32_t left = now | old; left; left &= left - 1) {
            uint32_t i = tw_lowest_bit(left);
            const tw_part *part = &layout->parts[word * TW_WORD_PARTS + i];
            if (now >> i & 1) {
                const uint32_t *from =
                    old >> i & 1 ? base + base_at : layout->defaults + part->first_lane;
                memcpy(row + at, from, part->lane_count * sizeof *row);
                at += part->lane_count;
            }
            if (old >> i & 1) base_at += part->lane_count;
        }
    }
    return at;
}

TW_INLINE uint32_t start_row(decoder *d) {
    const tw_layout *layout = d->plan->layout;
    if (!d->aligned) return fill_parts(layout, d->base, d->row);

    uint32_t words = tw_row_words(layout, d->base);
    memcpy(d->row, d->base, words * sizeof *d->row);
    return words;
}

TW_INLINE void take_group(decoder *d, uint32_t index, const tw_row_walk *walk,
                          waiting_links *links) {
    const tw_group *group = &d->plan->groups[index];
    uint32_t mask = take_mask(d, d->side->groups + index, group->lanes);

    uint32_t first_slot = d->side->lanes + group->first_lane;
    uint32_t *lanes = d->row + tw_group_at(walk, group);
    tw_code_table *const *tables = d->tables + first_slot;
    for (; mask; mask &= mask - 1) {
        uint32_t i = tw_lowest_bit(mask);
        const tw_code_table *table = tables[i];
        if (table && table->predictor.is_link) {
            links->tables[table->link] = table;
            links->lanes[table->link] = &lanes[i];
            d->waiting |= UINT32_C(1) << table->link;
        } else {
            lanes[i] = take_value(d, first_slot + i, table, lanes[i], NULL);
        }
    }
}

TW_INLINE void take_links(decoder *d, const tw_row_walk *walk, const waiting_links *links) {
    for (uint32_t left = d->waiting; left; left &= left - 1) {
        uint32_t i = tw_lowest_bit(left);
        const tw_code_table *table = links->tables[i];
        *links->lanes[i] =
            take_value(d, table->slot, table, *links->lanes[i], d->aligned ? walk : NULL);
    }
}

TW_INLINE void take_coded(decoder *d, uint32_t opening) {
    tw_row_walk walk;
    waiting_links links;

    walk.start = walk.end = tw_row_first_lane(d->plan->layout);
    for (uint32_t index = 0; index < d->plan->block_count; index++) {
        const tw_mask_block *block = &d->plan->blocks[index];
        if (block->is_private && !d->owned) continue;

        uint32_t among = tw_walk_block(&walk, d->plan, block, d->row), changed = 0;
        if (index == 0)
            changed = finish_mask(&d->in, d->tables[d->side->blocks], opening, among);
        else if (among)
            changed = take_mask(d, d->side->blocks + index, among);

        for (; changed; changed &= changed - 1)
            take_group(d, block->first_group + tw_lowest_bit(changed), &walk, &links);
    }
    take_links(d, &walk, &links);
}

TW_INLINE void take_raw(decoder *d) {
    const tw_layout *layout = d->plan->layout;
    uint32_t *value = d->row + tw_row_first_lane(layout);
    for (uint32_t index = 0; index < layout->component_count; index++) {
        const tw_part *part = &layout->parts[index];
        if (!tw_row_has(d->row, index)) continue;
        for (uint32_t i = 0; i < part->lane_count; i++, value++) {
            const tw_lane *lane = &layout->lanes[part->first_lane + i];
            if (!d->owned && (lane->flags & TW_PRIVATE_FLAGS)) continue;
            *value = tw_take_bits(&d->in, lane->bits);
            if (*value > lane->max) d->in.invalid = true;
        }
    }
}

/* Reads what comes before the opening. */
TW_INLINE decoder begin(tw_bit_reader in, const tw_codebook *codebook, const tw_delta *delta,
                        uint32_t *row) {
    decoder d = {.in = in,
                 .plan = &codebook->plan,
                 .tables = codebook->tables,
                 .side = &codebook->plan.sides[tw_delta_side(delta)],
                 .row = row,
                 .base = delta->base,
                 .tick = delta->tick,
                 .owned = delta->owned};
    if (delta->spawn) {
        row[TW_ROW_GENERATION] =
            delta->last_generation +
            take_value(&d, d.side->generation, d.tables[d.side->generation], 0, NULL);
        if (!row[TW_ROW_GENERATION]) d.in.invalid = true;
        take_presence(&d);
        return d;
    }

    d.age = delta->age;
    d.aligned = true;
    row[TW_ROW_GENERATION] = d.base[TW_ROW_GENERATION];
    return d;
}

uint32_t tw_delta_read(tw_bit_reader *reader, const tw_codebook *codebook, const tw_delta *delta,
                       uint32_t *row) {
    decoder d = begin(*reader, codebook, delta, row);

    uint64_t rest;
    uint32_t opening = take_symbol(&d.in, d.tables[d.side->blocks], &rest);
    bool raw = opening == TW_SYMBOL_ESCAPE && tw_take_bits(&d.in, 1);
    bool reshaped = opening == TW_SYMBOL_ESCAPE && tw_take_bits(&d.in, 1);
    if (reshaped) {
        d.in.invalid |= delta->spawn;
        d.aligned = false;
        take_presence(&d);
    }

    uint32_t words = start_row(&d);
    if (raw)
        take_raw(&d);
    else
        take_coded(&d, opening);

    *reader = d.in;
    return tw_bits_failed(reader) ? 0 : words;
}
