/* A table as it travels, and the checks on one that arrives. */
#include "codec/table.h"

#include "base/memory.h"

enum { TERM_COUNT_BITS = 2, KIND_BITS = 3, WIDTH_BITS = 6 };

/* Version 1 has one of these in place of terms. */
enum { V1_CENTRE, V1_RATE, V1_SPEED, V1_FOLLOW, V1_KIND_BITS = 2 };

uint32_t tw_slot_classes(const tw_plan *plan, uint32_t slot) {
    uint32_t lane;
    if (slot == TW_SLOT_HEADER) return TW_HEADER_CLASSES;
    return tw_slot_is_generation(plan, slot) || tw_slot_lane(plan, slot, &lane) ? TW_VALUE_CLASSES
                                                                                : 0;
}

tw_value_predictor tw_slot_holding(const tw_plan *plan, uint32_t slot) {
    uint32_t lane;
    uint32_t bits = tw_slot_lane(plan, slot, &lane) ? plan->layout->lanes[lane].bits : 32;
    return (tw_value_predictor){.mask = (uint32_t)tw_low_bits(UINT32_MAX, bits)};
}

static void write_amount(tw_bit_writer *writer, int32_t amount) {
    uint32_t folded = (uint32_t)amount << 1 ^ (amount < 0 ? UINT32_MAX : 0);
    tw_put_bits(writer, tw_bit_length(folded), WIDTH_BITS);
    tw_put_bits(writer, folded, tw_bit_length(folded));
}

static void write_predictor(tw_bit_writer *writer, const tw_plan *plan,
                            const tw_value_predictor *predictor) {
    tw_put_bits(writer, predictor->whole, 1);
    tw_put_bits(writer, predictor->centred, 1);
    if (predictor->centred) write_amount(writer, tw_signed(predictor->centre));

    tw_put_bits(writer, predictor->term_count, TERM_COUNT_BITS);
    for (uint32_t i = 0; i < predictor->term_count; i++) {
        const tw_term *term = &predictor->terms[i];
        tw_put_bits(writer, term->kind, KIND_BITS);
        write_amount(writer, term->amount);
        for (uint32_t k = 0; k < tw_term_source_count(term->kind); k++)
            tw_put_bits(writer, term->sources[k].lane, tw_bit_length(plan->lane_count));
    }
}

static void write_classes(tw_bit_writer *writer, const tw_table_spec *spec) {
    uint32_t count = 0, next = 0;
    for (uint32_t class = 0; class < TW_SYMBOL_ESCAPE; class ++) count += spec->lengths[class] != 0;

    tw_put_gamma(writer, count);
    for (uint32_t class = 0; class < TW_SYMBOL_ESCAPE; class ++) {
        if (!spec->lengths[class]) continue;
        tw_put_gamma(writer, class - next);
        tw_put_bits(writer, spec->lengths[class], TW_LENGTH_BITS);
        next = class + 1;
    }
}

static void write_keys(tw_bit_writer *writer, const tw_table_spec *spec) {
    uint32_t all = 0;
    for (uint32_t i = 0; i < spec->key_count; i++) all |= spec->keys[i];

    tw_put_gamma(writer, spec->key_count);
    if (spec->key_count) tw_put_bits(writer, tw_bit_length(all), WIDTH_BITS);
    for (uint32_t i = 0; i < spec->key_count; i++) {
        tw_put_bits(writer, spec->keys[i], tw_bit_length(all));
        tw_put_bits(writer, spec->lengths[TW_SYMBOL_KEYS + i], TW_LENGTH_BITS);
    }
}

void tw_table_spec_write(tw_bit_writer *writer, const tw_plan *plan, const tw_table_spec *spec) {
    uint32_t classes = tw_slot_classes(plan, spec->slot);

    tw_put_bits(writer, spec->slot, tw_bit_length(plan->slot_count));
    if (classes == TW_VALUE_CLASSES) write_predictor(writer, plan, &spec->predictor);
    if (classes) write_classes(writer, spec);
    tw_put_bits(writer, spec->lengths[TW_SYMBOL_ESCAPE], TW_LENGTH_BITS);
    write_keys(writer, spec);
}

static const char *read_amount(tw_bit_reader *reader, int32_t *out) {
    uint32_t width = tw_take_bits(reader, WIDTH_BITS);
    if (width > 32) return "has an amount of over 32 bits";

    uint32_t folded = tw_take_bits(reader, width);
    *out = tw_signed(folded >> 1 ^ (0 - (folded & 1)));
    return NULL;
}

static const char *read_centre(tw_bit_reader *reader, tw_value_predictor *predictor) {
    int32_t centre = 0;
    const char *fault = read_amount(reader, &centre);
    predictor->centred = true;
    predictor->centre = (uint32_t)centre;
    return fault;
}

static const char *read_term(tw_bit_reader *reader, const tw_plan *plan, uint32_t kind,
                             tw_table_spec *spec) {
    if (kind >= TW_TERM_KINDS) return "has a term of no known kind";

    tw_term term = {.kind = (tw_term_kind)kind};
    const char *fault = read_amount(reader, &term.amount);
    if (fault) return fault;

    for (uint32_t i = 0; i < tw_term_source_count(term.kind); i++) {
        uint32_t own, source = tw_take_bits(reader, tw_bit_length(plan->lane_count));
        if (!tw_slot_lane(plan, spec->slot, &own) || source >= plan->lane_count ||
            (plan->layout->lanes[source].flags & TW_PRIVATE_FLAGS))
            return "has a source that it may not use";
        term.sources[i] = tw_lane_source_of(plan->layout, source);
    }
    tw_predictor_add(&spec->predictor, term);
    return NULL;
}

static const char *read_predictor(tw_bit_reader *reader, const tw_plan *plan, tw_table_spec *spec) {
    tw_value_predictor *predictor = &spec->predictor;
    uint32_t lane, v1_kind = plan->version == 1 ? tw_take_bits(reader, V1_KIND_BITS) : 0;
    bool for_lane = tw_slot_lane(plan, spec->slot, &lane);

    *predictor = tw_slot_holding(plan, spec->slot);
    predictor->whole = tw_take_bits(reader, 1);
    if (predictor->whole && !(for_lane && plan->layout->lanes[lane].kind == TW_LANE_FLOAT))
        return "takes as a whole number what is no float";

    if (plan->version == 1) {
        static const uint32_t kinds[] = {
            [V1_RATE] = TW_TERM_AGE, [V1_SPEED] = TW_TERM_SPEED, [V1_FOLLOW] = TW_TERM_FOLLOW};
        return v1_kind == V1_CENTRE ? read_centre(reader, predictor)
                                    : read_term(reader, plan, kinds[v1_kind], spec);
    }

    const char *fault = tw_take_bits(reader, 1) ? read_centre(reader, predictor) : NULL;
    uint32_t count = tw_take_bits(reader, TERM_COUNT_BITS);
    if (!fault && count > TW_MAX_TERMS) fault = "has too many terms";
    while (!fault && predictor->term_count < count)
        fault = read_term(reader, plan, tw_take_bits(reader, KIND_BITS), spec);
    return fault;
}

/* Returns the share of all bit strings that the codeword begins, so a whole code adds up to
 * 2^TW_MAX_CODE_BITS. A length that cannot be gives more than that. */
static uint32_t read_length(tw_bit_reader *reader, tw_table_spec *spec, uint32_t symbol) {
    uint32_t length = tw_take_bits(reader, TW_LENGTH_BITS);
    spec->lengths[symbol] = (uint8_t)length;
    if (length < 1 || length > TW_MAX_CODE_BITS) return 2u << TW_MAX_CODE_BITS;
    return 1u << (TW_MAX_CODE_BITS - length);
}

static const char *read_code(tw_bit_reader *reader, uint32_t classes, tw_table_spec *spec) {
    uint32_t share = 0, next = 0;
    for (uint32_t left = classes ? tw_take_gamma(reader) : 0; left; left--) {
        uint32_t gap = tw_take_gamma(reader);
        if (gap >= classes - next) return "has a class that does not exist";
        share += read_length(reader, spec, next + gap);
        next += gap + 1;
    }
    share += read_length(reader, spec, TW_SYMBOL_ESCAPE);

    spec->key_count = tw_take_gamma(reader);
    uint32_t width = spec->key_count ? tw_take_bits(reader, WIDTH_BITS) : 0;
    if (spec->key_count > TW_MAX_KEYS || width > 32) return "has too many keys, or too long";
    for (uint32_t i = 0; i < spec->key_count; i++) {
        spec->keys[i] = tw_take_bits(reader, width);
        share += read_length(reader, spec, TW_SYMBOL_KEYS + i);
    }
    return share == 1u << TW_MAX_CODE_BITS ? NULL : "is not a whole prefix code";
}

const char *tw_table_spec_read(tw_bit_reader *reader, const tw_plan *plan, tw_table_spec *spec) {
    /* Version 1 has no based spawns, and 3 bits of operation in an entry header's key. */
    bool first = plan->version == 1;
    uint32_t slot_count = first ? plan->sides[TW_BASED_SPAWNS].generation : plan->slot_count;
    *spec = (tw_table_spec){.slot = tw_take_bits(reader, tw_bit_length(slot_count))};
    if (spec->slot >= slot_count) return "is for a slot that does not exist";

    uint32_t classes = tw_slot_classes(plan, spec->slot);
    const char *fault = classes == TW_VALUE_CLASSES ? read_predictor(reader, plan, spec) : NULL;
    if (!fault) fault = read_code(reader, classes, spec);
    for (uint32_t i = 0; !fault && first && spec->slot == TW_SLOT_HEADER && i < spec->key_count;
         i++)
        spec->keys[i] = TW_MIN(spec->keys[i] / 8, TW_LOCAL_INDEX) << TW_OP_BITS | spec->keys[i] % 8;
    return tw_bits_failed(reader) ? "is cut short" : fault;
}
