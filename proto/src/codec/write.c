/* Encodes deltas and their entry headers. read.c decodes them, function for function.
 *
 * A delta is a spawn's generation and presence; for each block, the mask of its changed groups;
 * for each of those, the mask of its changed lanes and their values; and last, the values of links.
 * The first block's mask also *opens* the delta: what is unusual comes after its escape. */
#include "codec/differences.h"
#include "codec/fast_path.h"

/* The links that changed, by their places in the order. */
typedef struct waiting_links {
    const tw_code_table *tables[TW_MAX_LINKS];
    uint32_t values[TW_MAX_LINKS], olds[TW_MAX_LINKS];
} waiting_links;

typedef struct encoder {
    tw_bit_writer out;
    const tw_plan *plan;
    tw_code_table *const *tables;
    const tw_slot_range *side;
    const uint32_t *row, *base; /* a spawn may have no base */
    uint32_t age, tick;
    bool owned;
    bool aligned;     /* the two rows hold the same parts, so lanes are at the same offsets */
    bool reshaped;    /* the reader will see that they do not */
    uint32_t waiting; /* a bit for each link that changed */
    const tw_symbol_visitor *visitor;
    size_t visited_at;
} encoder;

TW_INLINE void visit_symbol(encoder *e, tw_coded_symbol symbol) {
    if (!e->visitor) return;
    symbol.bits = (uint32_t)(e->out.at - e->visited_at);
    e->visited_at = e->out.at;
    e->visitor->visit(e->visitor->user, &symbol);
}

TW_INLINE void put_codeword(tw_bit_writer *out, tw_code codeword) {
    tw_put_bits(out, tw_code_value(codeword), tw_code_length(codeword));
}

TW_INLINE void put_escape(tw_bit_writer *out, const tw_code_table *table) {
    if (table) put_codeword(out, table->escape);
}

/* These two write nothing, and return false, when the table has no such codeword. */
TW_INLINE bool put_key(tw_bit_writer *out, const tw_code_table *table, uint32_t key) {
    tw_code codeword = tw_code_table_find(table, key);
    if (codeword) put_codeword(out, codeword);
    return codeword;
}

TW_INLINE bool put_split(tw_bit_writer *out, const tw_code_table *table, tw_split split) {
    tw_code codeword = table->classes[split.class];
    if (!codeword) return false;

    uint32_t length = tw_code_length(codeword);
    tw_put_bits(out, tw_code_value(codeword) | (uint64_t)split.extra << length,
                length + split.extra_bits);
    return true;
}

void tw_entry_header_write(tw_bit_writer *writer, const tw_codebook *codebook,
                           tw_entry_header header) {
    const tw_code_table *table = codebook->tables[TW_SLOT_HEADER];
    if (put_key(writer, table, tw_entry_header_key(header))) return;
    if (table && put_split(writer, table, tw_split_entry_header(header))) return;

    put_escape(writer, table);
    tw_put_gamma(writer, header.op);
    tw_put_gamma(writer, header.skip);
}

/* For each byte of `among` that is not 0: whether the mask has any of it, and if so, which. Returns
 * the bits above their count. */
static uint64_t plain_mask(uint32_t mask, uint32_t among) {
    uint64_t bits = 0;
    uint32_t count = 0;
    for (; among; among >>= 8, mask >>= 8) {
        if (!(among & 0xFF)) continue;
        bits |= (uint64_t)((mask & 0xFF) != 0) << count++;
        for (uint32_t left = mask & 0xFF ? among & 0xFF : 0; left; left &= left - 1)
            bits |= (uint64_t)(mask >> tw_lowest_bit(left) & 1) << count++;
    }
    return bits << 8 | count;
}

TW_INLINE void put_plain_mask(tw_bit_writer *out, uint32_t mask, uint32_t among) {
    uint64_t plain = plain_mask(mask, among);
    tw_put_bits(out, plain >> 8, plain & 0xFF);
}

TW_INLINE void put_mask(encoder *e, uint32_t slot, uint32_t mask, uint32_t among) {
    if (!put_key(&e->out, e->tables[slot], mask)) {
        put_escape(&e->out, e->tables[slot]);
        put_plain_mask(&e->out, mask, among);
    }
    visit_symbol(e, (tw_coded_symbol){.slot = slot, .key = mask});
}

/* A lane of two values needs no bits, since its mask has said that it changed. */
TW_INLINE void put_plain_value(tw_bit_writer *out, const tw_lane *lane, uint32_t value,
                               uint32_t old) {
    if (tw_lane_is_wide(lane)) {
        uint32_t more_bytes = tw_bit_length((value ^ old) >> 1 | 1) / 8;
        tw_put_bits(out, more_bytes | (uint64_t)(value ^ old) << 2, 2 + 8 * (more_bytes + 1));
    } else if (lane->max > 1) {
        tw_put_bits(out, value, lane->bits);
    }
}

TW_INLINE bool put_predicted(tw_bit_writer *out, const tw_code_table *table, uint32_t value,
                             uint32_t old, const tw_guess_inputs *in) {
    if (put_key(out, table, value)) return true;

    tw_split split;
    uint32_t guess = tw_guess(&table->predictor, old, in);
    return tw_split_value(&table->predictor, value, guess, &split) && put_split(out, table, split);
}

/* `walk` is as in tw_guess_inputs. */
TW_INLINE void put_value(encoder *e, uint32_t slot, const tw_code_table *table, uint32_t value,
                         uint32_t old, const tw_row_walk *walk) {
    const tw_guess_inputs in = {e->plan->layout, e->row, e->base, walk, e->age, e->tick};
    if (!table || !put_predicted(&e->out, table, value, old, &in)) {
        put_escape(&e->out, table);
        put_plain_value(&e->out, tw_value_lane(e->plan, e->side, slot), value, old);
    }
    visit_symbol(e, (tw_coded_symbol){.slot = slot, .key = value, .old = old});
}

TW_INLINE uint32_t visible_parts(const encoder *e, const uint32_t *row, uint32_t word) {
    return row[TW_ROW_PRESENCE + word] & (e->owned ? UINT32_MAX : e->plan->public_parts[word]);
}

TW_INLINE void put_presence(encoder *e) {
    const tw_layout *layout = e->plan->layout;
    for (uint32_t word = 0; word < layout->presence_words; word++)
        put_mask(e, e->side->presence + word, visible_parts(e, e->row, word),
                 tw_word_parts(layout, word));
}

TW_INLINE void put_unusual_opening(encoder *e, bool raw) {
    put_escape(&e->out, e->tables[e->side->blocks]);
    tw_put_bits(&e->out, (uint32_t)raw | (uint32_t)e->reshaped << 1, TW_OPENING_FLAGS);
    if (e->reshaped) put_presence(e);
}

TW_INLINE void put_opening(encoder *e, uint32_t changed, uint32_t among) {
    if (e->reshaped || !put_key(&e->out, e->tables[e->side->blocks], changed)) {
        put_unusual_opening(e, false);
        put_plain_mask(&e->out, changed, among);
    }
    visit_symbol(
        e, (tw_coded_symbol){.slot = e->side->blocks, .key = changed, .escaped = e->reshaped});
}

TW_INLINE const uint32_t *old_lanes(const encoder *e, const tw_group *group, uint32_t at) {
    if (e->aligned) return e->base + at;
    return tw_lanes_or_defaults(e->plan->layout, e->base, group->part) + group->offset;
}

TW_INLINE void put_group(encoder *e, uint32_t index, uint32_t mask, const tw_row_walk *walk,
                         waiting_links *links) {
    const tw_group *group = &e->plan->groups[index];
    put_mask(e, e->side->groups + index, mask, group->lanes);

    uint32_t at = tw_group_at(walk, group), first_slot = e->side->lanes + group->first_lane;
    const uint32_t *now = e->row + at, *old = old_lanes(e, group, at);
    tw_code_table *const *tables = e->tables + first_slot;
    for (; mask; mask &= mask - 1) {
        uint32_t i = tw_lowest_bit(mask);
        const tw_code_table *table = tables[i];
        if (table && table->predictor.is_link) {
            links->tables[table->link] = table;
            links->values[table->link] = now[i];
            links->olds[table->link] = old[i];
            e->waiting |= UINT32_C(1) << table->link;
        } else {
            put_value(e, first_slot + i, table, now[i], old[i], NULL);
        }
    }
}

/* Returns the bits that its lanes would take raw. */
TW_INLINE size_t put_block(encoder *e, uint32_t index, tw_row_walk *walk, waiting_links *links) {
    const tw_mask_block *block = &e->plan->blocks[index];
    uint32_t among = tw_walk_block(walk, e->plan, block, e->row);

    /* Most rows are short and keep their shape, and are compared in one go. */
    bool at_once = e->aligned && walk->end <= TW_MAX_COMPARED;
    uint64_t all = at_once ? tw_differences(e->row, e->base, walk->end) : 0;

    uint32_t masks[TW_BLOCK_GROUPS], changed = 0;
    size_t raw_bits = 0;
    for (uint32_t left = among; left; left &= left - 1) {
        uint32_t i = tw_lowest_bit(left);
        const tw_group *group = &e->plan->groups[block->first_group + i];
        uint32_t at = tw_group_at(walk, group);
        uint64_t differing =
            at_once ? all >> at
                    : tw_differences(e->row + at, old_lanes(e, group, at), group->width);
        masks[i] = (uint32_t)differing & group->lanes;
        changed |= (uint32_t)(masks[i] != 0) << i;
        raw_bits += group->raw_bits;
    }

    if (index == 0)
        put_opening(e, changed, among);
    else if (among)
        put_mask(e, e->side->blocks + index, changed, among);

    for (; changed; changed &= changed - 1) {
        uint32_t i = tw_lowest_bit(changed);
        put_group(e, block->first_group + i, masks[i], walk, links);
    }
    return raw_bits;
}

TW_INLINE void put_links(encoder *e, const tw_row_walk *walk, const waiting_links *links) {
    for (uint32_t left = e->waiting; left; left &= left - 1) {
        uint32_t i = tw_lowest_bit(left);
        const tw_code_table *table = links->tables[i];
        put_value(e, table->slot, table, links->values[i], links->olds[i],
                  e->aligned ? walk : NULL);
    }
}

/* Returns whether it would have been shorter raw. */
TW_INLINE bool put_coded(encoder *e) {
    tw_row_walk walk;
    waiting_links links;
    const tw_code_table *opening = e->tables[e->side->blocks];
    size_t raw_end = e->out.at + (opening ? tw_code_length(opening->escape) : 0) + TW_OPENING_FLAGS;

    walk.start = walk.end = tw_row_first_lane(e->plan->layout);
    for (uint32_t index = 0; index < e->plan->block_count; index++)
        if (e->owned || !e->plan->blocks[index].is_private)
            raw_end += put_block(e, index, &walk, &links);
    put_links(e, &walk, &links);
    return e->out.at > raw_end;
}

TW_INLINE void put_raw(encoder *e) {
    const tw_layout *layout = e->plan->layout;
    put_unusual_opening(e, true);
    visit_symbol(e, (tw_coded_symbol){.slot = e->side->blocks, .escaped = true});

    const uint32_t *value = e->row + tw_row_first_lane(layout);
    for (uint32_t index = 0; index < layout->component_count; index++) {
        const tw_part *part = &layout->parts[index];
        if (!tw_row_has(e->row, index)) continue;
        for (uint32_t lane = part->first_lane; lane < part->first_lane + part->lane_count;
             lane++, value++) {
            if (!e->owned && (layout->lanes[lane].flags & TW_PRIVATE_FLAGS)) continue;
            tw_put_bits(&e->out, *value, layout->lanes[lane].bits);
            visit_symbol(e, (tw_coded_symbol){.slot = e->side->lanes + lane, .key = *value});
        }
    }
}

/* Writes a delta in one form. Returns whether the raw one is better. */
TW_INLINE bool put_delta(tw_bit_writer *writer, const tw_codebook *codebook, const tw_delta *delta,
                         bool aligned, tw_form form, const tw_symbol_visitor *visitor) {
    encoder e = {.out = *writer,
                 .plan = &codebook->plan,
                 .tables = codebook->tables,
                 .side = &codebook->plan.sides[aligned ? TW_UPDATES : tw_delta_side(delta)],
                 .row = delta->row,
                 .base = delta->base,
                 .age = delta->spawn ? 0 : delta->age,
                 .tick = delta->tick,
                 .owned = delta->owned,
                 .aligned = aligned,
                 .visitor = visitor};
    if (delta->spawn) {
        uint32_t rise = e.row[TW_ROW_GENERATION] - delta->last_generation;
        put_value(&e, e.side->generation, e.tables[e.side->generation], rise, 0, NULL);
        put_presence(&e);
    } else if (!aligned) {
        for (uint32_t word = 0; word < e.plan->layout->presence_words; word++)
            e.reshaped |= visible_parts(&e, e.row, word) != visible_parts(&e, e.base, word);
    }

    bool better_raw = true;
    if (form == TW_FORM_RAW)
        put_raw(&e);
    else
        better_raw = put_coded(&e);
    *writer = e.out;
    return better_raw;
}

static bool put_any_delta(tw_bit_writer *writer, const tw_codebook *codebook, const tw_delta *delta,
                          tw_form form, const tw_symbol_visitor *visitor) {
    return put_delta(writer, codebook, delta, tw_delta_is_aligned(codebook->plan.layout, delta),
                     form, visitor);
}

/* Nearly every delta is an update that keeps its shape. It gets a copy of the code to itself, from
 * which the compiler drops all that the others need. */
void tw_delta_write_general(tw_bit_writer *writer, const tw_codebook *codebook,
                            const tw_delta *delta) {
    tw_bit_writer start = *writer;
    bool better_raw = tw_delta_is_aligned(codebook->plan.layout, delta)
                          ? put_delta(writer, codebook, delta, true, TW_FORM_CODED, NULL)
                          : put_any_delta(writer, codebook, delta, TW_FORM_CODED, NULL);
    if (!better_raw) return;

    *writer = start;
    put_any_delta(writer, codebook, delta, TW_FORM_RAW, NULL);
}

void tw_delta_write(tw_bit_writer *writer, const tw_codebook *codebook, const tw_delta *delta) {
    if (codebook->fast_path && tw_fast_path_write(writer, codebook, delta)) return;
    tw_delta_write_general(writer, codebook, delta);
}

bool tw_delta_visit(const tw_codebook *codebook, const tw_delta *delta, tw_form form,
                    const tw_symbol_visitor *visitor) {
    uint8_t slack[TW_BITS_SLACK];
    return put_any_delta(&(tw_bit_writer){.data = slack}, codebook, delta, form, visitor);
}

size_t tw_delta_bits(const tw_codebook *codebook, const tw_delta *delta) {
    uint8_t slack[TW_BITS_SLACK];
    tw_bit_writer counter = {.data = slack};
    tw_delta_write(&counter, codebook, delta);
    return counter.at;
}

uint32_t tw_entry_header_bits(const tw_codebook *codebook, tw_entry_header header) {
    uint8_t slack[TW_BITS_SLACK];
    tw_bit_writer counter = {.data = slack};
    tw_entry_header_write(&counter, codebook, header);
    return (uint32_t)counter.at;
}

size_t tw_delta_max_bits(const tw_layout *layout, size_t raw_bits) {
    const size_t generation = TW_MAX_CODE_BITS + 2 + 32,
                 opening = TW_MAX_CODE_BITS + TW_OPENING_FLAGS;
    size_t presence = layout->presence_words * (TW_MAX_CODE_BITS + 4) + layout->component_count;
    return generation + presence + opening + raw_bits;
}
