/* codec.md: the notation, and "A code codebook". */
#include "spec.h"

uint64_t spec_u(spec_bits *in, uint32_t n) {
    assert_true(n <= in->end - in->at);
    uint64_t value = 0;
    for (uint32_t i = 0; i < n; i++, in->at++) {
        value |= (uint64_t)(in->bytes[in->at / 8] >> in->at % 8 & 1) << i;
    }
    return value;
}

uint64_t spec_varint(spec_bits *in) {
    uint64_t value = 0;
    for (uint32_t shift = 0;; shift += 7) {
        value |= spec_u(in, 7) << shift;
        if (!spec_u(in, 1)) return value;
    }
}

uint32_t spec_gamma(spec_bits *in) {
    uint32_t k = 0;
    while (!spec_u(in, 1)) assert_true(++k <= 32);
    return (uint32_t)((UINT64_C(1) << k) + spec_u(in, k) - 1);
}

uint32_t spec_length(uint64_t v) {
    uint32_t length = 0;
    for (; v; v /= 2) length++;
    return length;
}

static uint32_t classes_of(const spec_layout *layout, uint32_t slot) {
    if (slot < 2) return slot == 0 ? 275 : 64;
    if (slot < 2 + layout->word_count) return 0;
    uint32_t masks = layout->block_count + layout->group_count;
    uint32_t each = masks + layout->lane_count, based = 2 + layout->word_count + 2 * each;
    if (slot < based) return (slot - 2 - layout->word_count) % each < masks ? 0 : 64;
    return slot == based || slot > based + layout->word_count + masks ? 64 : 0;
}

static void add_symbol(spec_bits *in, spec_table *table, spec_symbol symbol) {
    assert_true(table->symbol_count < SPEC_MAX_SYMBOLS);
    symbol.length = (uint32_t)spec_u(in, 4);
    assert_in_range(symbol.length, 1, 10);
    table->symbols[table->symbol_count++] = symbol;
}

static void assign_codewords(spec_table *table) {
    uint32_t code = 0;
    for (uint32_t length = 1; length <= 10; length++) {
        code *= 2;
        for (uint32_t i = 0; i < table->symbol_count; i++) {
            if (table->symbols[i].length == length) table->symbols[i].code = code++;
        }
    }
    assert_int_equal(code, 1 << 10);
}

static int64_t read_amount(spec_bits *in) {
    int64_t folded = (int64_t)spec_u(in, (uint32_t)spec_u(in, 6));
    return folded % 2 ? -(folded + 1) / 2 : folded / 2;
}

static void read_predictor(spec_bits *in, const spec_layout *layout, spec_table *table) {
    table->whole = spec_u(in, 1);
    table->centred = spec_u(in, 1);
    if (table->centred) table->centre = read_amount(in);
    table->term_count = (uint32_t)spec_u(in, 2);
    assert_true(table->term_count <= 2);

    for (spec_term *term = table->terms; term < table->terms + table->term_count; term++) {
        term->kind = (spec_kind)spec_u(in, 3);
        assert_true(term->kind <= TRAVEL);
        term->amount = read_amount(in);
        if (term->kind >= SPEED)
            term->source = (uint32_t)spec_u(in, spec_length(layout->lane_count));
        if (term->kind == TRAVEL)
            term->timer = (uint32_t)spec_u(in, spec_length(layout->lane_count));
        table->is_link |= term->kind >= SPEED;
    }
}

static void read_table(spec_bits *in, const spec_layout *layout, spec_table *table) {
    *table = (spec_table){.slot = (uint32_t)spec_u(in, spec_length(layout->slot_count))};
    assert_true(table->slot < layout->slot_count);
    uint32_t classes = classes_of(layout, table->slot);

    if (classes == 64) read_predictor(in, layout, table);

    for (uint32_t left = classes ? spec_gamma(in) : 0, next = 0; left; left--, next++) {
        next += spec_gamma(in);
        assert_true(next < classes);
        add_symbol(in, table, (spec_symbol){CLASS, .value = next});
    }
    add_symbol(in, table, (spec_symbol){.is = ESCAPE});
    uint32_t keys = spec_gamma(in), key_width = keys ? (uint32_t)spec_u(in, 6) : 0;
    for (; keys; keys--) {
        add_symbol(in, table, (spec_symbol){KEY, .value = (uint32_t)spec_u(in, key_width)});
    }
    assign_codewords(table);
}

void spec_read_codebook(spec_codebook *codebook, const spec_layout *layout, const uint8_t *bytes,
                        size_t size) {
    spec_bits in = {bytes, 0, size * 8};
    assert_true(size <= 8192);
    assert_int_equal(spec_u(&in, 8), 2);

    free(codebook->tables);
    *codebook = (spec_codebook){.tables = malloc(layout->slot_count * sizeof(spec_table))};
    assert_non_null(codebook->tables);
    while (spec_u(&in, 1)) read_table(&in, layout, &codebook->tables[codebook->count++]);

    assert_true(in.end - in.at < 8);
    assert_int_equal(spec_u(&in, (uint32_t)(in.end - in.at)), 0);
}

const spec_table *spec_table_of(const spec_codebook *codebook, uint32_t slot) {
    for (uint32_t i = 0; i < codebook->count; i++) {
        if (codebook->tables[i].slot == slot) return &codebook->tables[i];
    }
    return NULL;
}

spec_symbol spec_read_symbol(spec_bits *in, const spec_codebook *codebook, uint32_t slot) {
    const spec_table *table = spec_table_of(codebook, slot);
    for (uint32_t length = 1, code = 0; table; length++) {
        code = code * 2 + (uint32_t)spec_u(in, 1);
        for (uint32_t i = 0; i < table->symbol_count; i++) {
            const spec_symbol *symbol = &table->symbols[i];
            if (symbol->length == length && symbol->code == code) return *symbol;
        }
    }
    return (spec_symbol){.is = ESCAPE};
}
