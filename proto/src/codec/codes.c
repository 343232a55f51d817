/* Loads a code set: a version, then drafts, each after a one bit, then a zero bit. */
#include "codec/set.h"

#include "base/memory.h"

/* The links of one side so far, in the order in which their values are written. */
typedef struct link_order {
    uint32_t sources[TW_MAX_LINKS];
    uint32_t count;
} link_order;

/* A reader has a link's source only if that is no link itself, or an earlier one. */
static const char *add_link(link_order *order, uint32_t lane, uint32_t source) {
    if (order->count == TW_MAX_LINKS) return "is one link too many";

    order->sources[order->count++] = source;
    for (uint32_t i = 0; i < order->count; i++)
        if (order->sources[i] == lane) return "comes after a link that needs it";
    return NULL;
}

static tw_result read_table(tw_codes *codes, tw_bit_reader *reader, link_order orders[2],
                            tw_error *err) {
    const tw_plan *plan = &codes->plan;
    tw_draft draft;
    const char *fault = tw_draft_read(reader, plan, &draft);
    if (!fault && codes->tables[draft.slot]) fault = "comes twice";

    bool spawn = draft.slot >= plan->sides[1].blocks;
    uint32_t link = orders[spawn].count;
    if (!fault && tw_is_link(&draft.predictor))
        fault = add_link(&orders[spawn], draft.slot - plan->sides[spawn].lanes,
                         draft.predictor.source.lane);
    if (fault)
        return tw_fail(err, TW_ERR_FORMAT, "a code set is damaged: table %u %s",
                       (unsigned)draft.slot, fault);

    tw_table *table = tw_table_create(plan, &draft);
    if (!table) return tw_no_memory(err);
    table->link = link;
    codes->tables[draft.slot] = table;
    return TW_OK;
}

static tw_result read_set(tw_codes *codes, const uint8_t *bytes, size_t size, tw_error *err) {
    const tw_allocator *allocator = &codes->plan.layout->allocator;
    codes->tables = tw_alloc(allocator, codes->plan.slot_count, sizeof *codes->tables);
    codes->bytes = tw_alloc(allocator, size, 1);
    codes->size = size;
    if (!codes->tables || !codes->bytes) return tw_no_memory(err);
    memcpy(codes->bytes, bytes, size);

    tw_bit_reader reader = {.data = bytes + 1, .size = size - 1};
    link_order orders[2] = {0};
    while (tw_take_bits(&reader, 1)) {
        tw_result result = read_table(codes, &reader, orders, err);
        if (result != TW_OK) return result;
    }
    if (tw_bits_ended(&reader)) return TW_OK;
    return tw_fail(err, TW_ERR_FORMAT, "a code set is damaged: it does not end with its tables");
}

tw_result tw_codes_load(const tw_layout *layout, const uint8_t *bytes, size_t size, tw_codes **out,
                        tw_error *err) {
    *out = NULL;
    if (size < 1 || size > TW_CODES_MAX_SIZE)
        return tw_fail(err, TW_ERR_FORMAT, "a code set of %zu bytes is empty or too large", size);
    if (bytes[0] != TW_CODES_VERSION)
        return tw_fail(err, TW_ERR_VERSION, "a code set has version %d, but this build reads %d",
                       bytes[0], TW_CODES_VERSION);

    tw_codes *codes = tw_alloc(&layout->allocator, 1, sizeof *codes);
    if (!codes) return tw_no_memory(err);

    bool planned = tw_plan_init(&codes->plan, layout);
    tw_result result = planned ? read_set(codes, bytes, size, err) : tw_no_memory(err);
    if (result == TW_OK)
        *out = codes;
    else
        tw_codes_destroy(codes);
    return result;
}

tw_result tw_codes_create(const tw_layout *layout, tw_codes **out, tw_error *err) {
    const uint8_t no_tables[] = {TW_CODES_VERSION, 0};
    return tw_codes_load(layout, no_tables, sizeof no_tables, out, err);
}

void tw_codes_destroy(tw_codes *codes) {
    if (!codes) return;

    const tw_allocator *allocator = &codes->plan.layout->allocator;
    for (uint32_t slot = 0; codes->tables && slot < codes->plan.slot_count; slot++)
        tw_table_destroy(&codes->plan, codes->tables[slot]);
    tw_free(allocator, codes->tables, codes->plan.slot_count, sizeof *codes->tables);
    tw_free(allocator, codes->bytes, codes->size, 1);
    tw_plan_free(&codes->plan);
    tw_free(allocator, codes, 1, sizeof *codes);
}

const uint8_t *tw_codes_bytes(const tw_codes *codes, size_t *out_size) {
    *out_size = codes->size;
    return codes->bytes;
}
