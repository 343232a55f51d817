/* Loads a codebook: a version, then table specs, each after a one bit, then a zero bit. */
#include "codec/codebook.h"

#include "codec/fast_path.h"

#include "base/memory.h"

/* The links of one side so far, in the order in which their values are written. */
typedef struct link_order {
    uint32_t needed[TW_MAX_LINKS * TW_MAX_TERMS * 2]; /* the lanes whose new values they use */
    uint32_t needed_count, count;
} link_order;

/* A reader has a lane's new value only if that is no link itself, or an earlier one. */
static const char *add_link(link_order *order, uint32_t lane, const tw_value_predictor *link) {
    if (order->count++ == TW_MAX_LINKS) return "is one link too many";

    for (const tw_term *term = link->terms; term < link->terms + link->term_count; term++)
        for (uint32_t i = 0; i < tw_term_needed_count(term->kind); i++)
            order->needed[order->needed_count++] = term->sources[i].lane;
    for (uint32_t i = 0; i < order->needed_count; i++)
        if (order->needed[i] == lane) return "comes after a link that needs it";
    return NULL;
}

static void note_use_of_tick(tw_codebook *codebook, const tw_table_spec *spec) {
    const tw_plan *plan = &codebook->plan;
    uint32_t lane;
    for (uint32_t i = 0; i < spec->predictor.term_count; i++) {
        if (spec->predictor.terms[i].kind != TW_TERM_TICK) continue;
        codebook->generation_uses_tick |= spec->slot == TW_SLOT_GENERATION;
        if (tw_slot_side(plan, spec->slot) != TW_SPAWNS || !tw_slot_lane(plan, spec->slot, &lane))
            continue;
        uint32_t part = tw_lane_part(plan->layout, lane);
        codebook->parts_using_tick[part / TW_WORD_PARTS] |= UINT32_C(1) << part % TW_WORD_PARTS;
    }
}

static tw_result read_table(tw_codebook *codebook, tw_bit_reader *reader,
                            link_order orders[TW_SIDES], tw_error *err) {
    const tw_plan *plan = &codebook->plan;
    tw_table_spec spec;
    const char *fault = tw_table_spec_read(reader, plan, &spec);
    if (!fault && codebook->tables[spec.slot]) fault = "comes twice";

    uint32_t side = tw_slot_side(plan, spec.slot);
    uint32_t link = orders[side].count;
    if (!fault && spec.predictor.is_link)
        fault = add_link(&orders[side], spec.slot - plan->sides[side].lanes, &spec.predictor);
    if (fault)
        return tw_fail(err, TW_ERR_FORMAT, "a codebook is damaged: table %u %s",
                       (unsigned)spec.slot, fault);

    tw_code_table *table = tw_code_table_create(plan, &spec);
    if (!table) return tw_no_memory(err);
    table->link = link;
    codebook->tables[spec.slot] = table;
    note_use_of_tick(codebook, &spec);
    return TW_OK;
}

static tw_result read_tables(tw_codebook *codebook, const uint8_t *bytes, size_t size,
                             tw_error *err) {
    const tw_allocator *allocator = &codebook->plan.layout->allocator;
    codebook->tables = tw_alloc(allocator, codebook->plan.slot_count, sizeof *codebook->tables);
    codebook->bytes = tw_alloc(allocator, size, 1);
    codebook->size = size;
    codebook->parts_using_tick =
        tw_alloc(allocator, codebook->plan.layout->presence_words, sizeof(uint32_t));
    if (!codebook->tables || !codebook->bytes || !codebook->parts_using_tick)
        return tw_no_memory(err);
    memcpy(codebook->bytes, bytes, size);

    tw_bit_reader reader = {.data = bytes + 1, .size = size - 1};
    link_order orders[TW_SIDES] = {0};
    while (tw_take_bits(&reader, 1)) {
        tw_result result = read_table(codebook, &reader, orders, err);
        if (result != TW_OK) return result;
    }
    if (tw_bits_ended(&reader)) return TW_OK;
    return tw_fail(err, TW_ERR_FORMAT, "a codebook is damaged: it does not end with its tables");
}

tw_result tw_codebook_load(const tw_layout *layout, const uint8_t *bytes, size_t size,
                           tw_codebook **out, tw_error *err) {
    *out = NULL;
    if (size < 1 || size > TW_CODEBOOK_MAX_SIZE)
        return tw_fail(err, TW_ERR_FORMAT, "a codebook of %zu bytes is empty or too large", size);
    if (bytes[0] < 1 || bytes[0] > TW_CODEBOOK_VERSION)
        return tw_fail(err, TW_ERR_VERSION,
                       "a codebook has version %d, but this build reads 1 to %d", bytes[0],
                       TW_CODEBOOK_VERSION);

    tw_codebook *codebook = tw_alloc(&layout->allocator, 1, sizeof *codebook);
    if (!codebook) return tw_no_memory(err);

    bool planned = tw_plan_init(&codebook->plan, layout);
    codebook->plan.version = bytes[0];
    tw_result result = planned ? read_tables(codebook, bytes, size, err) : tw_no_memory(err);
    if (result == TW_OK)
        *out = codebook;
    else
        tw_codebook_destroy(codebook);
    return result;
}

tw_result tw_codebook_create(const tw_layout *layout, tw_codebook **out, tw_error *err) {
    const uint8_t no_tables[] = {TW_CODEBOOK_VERSION, 0};
    return tw_codebook_load(layout, no_tables, sizeof no_tables, out, err);
}

void tw_codebook_destroy(tw_codebook *codebook) {
    if (!codebook) return;

    const tw_allocator *allocator = &codebook->plan.layout->allocator;
    for (uint32_t slot = 0; codebook->tables && slot < codebook->plan.slot_count; slot++)
        tw_code_table_destroy(&codebook->plan, codebook->tables[slot]);
    tw_free(allocator, codebook->tables, codebook->plan.slot_count, sizeof *codebook->tables);
    tw_free(allocator, codebook->fast_path, 1, sizeof *codebook->fast_path);
    tw_free(allocator, codebook->parts_using_tick, codebook->plan.layout->presence_words,
            sizeof(uint32_t));
    tw_free(allocator, codebook->bytes, codebook->size, 1);
    tw_plan_free(&codebook->plan);
    tw_free(allocator, codebook, 1, sizeof *codebook);
}

bool tw_spawn_may_use_tick(const tw_codebook *codebook, const uint32_t *row) {
    return codebook->generation_uses_tick ||
           tw_row_has_any(codebook->plan.layout, row, codebook->parts_using_tick);
}

const uint8_t *tw_codebook_bytes(const tw_codebook *codebook, size_t *out_size) {
    *out_size = codebook->size;
    return codebook->bytes;
}
