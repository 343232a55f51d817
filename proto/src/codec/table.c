/* Lays a spec out as a table: canonical codewords, and a look-up in each direction. */
#include "codec/table.h"

#include "base/memory.h"
#include <stdalign.h>

enum { BUCKETS_PER_KEY = 3 }; /* at least, so that most searches end at the first */

/* A codeword's first bit is its highest, and a stream's first is its lowest. */
static uint32_t reversed(uint32_t code, uint32_t length) {
    uint32_t result = 0;
    for (uint32_t i = 0; i < length; i++) result |= (code >> i & 1) << (length - 1 - i);
    return result;
}

static void add_symbol(tw_code_table *table, uint32_t symbol, uint32_t bits, uint32_t length) {
    for (uint32_t next = bits; next <= table->peek_mask; next += UINT32_C(1) << length)
        table->symbols[next] = (tw_code)(symbol << TW_LENGTH_BITS | length);

    tw_code codeword = (tw_code)(bits << TW_LENGTH_BITS | length);
    if (symbol < TW_SYMBOL_ESCAPE) {
        table->classes[symbol] = codeword;
    } else if (symbol == TW_SYMBOL_ESCAPE) {
        table->escape = codeword;
    } else {
        uint32_t key = table->keys[symbol - TW_SYMBOL_KEYS];
        *tw_code_table_bucket(table, key) = (tw_bucket){key, codeword};
    }
}

/* Shortest first, which also gives the commonest keys the buckets that they hash to. */
static void add_symbols(tw_code_table *table, const tw_table_spec *spec) {
    uint32_t code = 0;
    for (uint32_t length = 1; table->peek_mask >> (length - 1); length++, code <<= 1)
        for (uint32_t symbol = 0; symbol < TW_SYMBOL_KEYS + spec->key_count; symbol++)
            if (spec->lengths[symbol] == length)
                add_symbol(table, symbol, reversed(code++, length), length);
}

tw_code_table *tw_code_table_create(const tw_plan *plan, const tw_table_spec *spec) {
    uint32_t longest = 0;
    for (uint32_t symbol = 0; symbol < TW_SYMBOL_KEYS + spec->key_count; symbol++)
        longest = TW_MAX(longest, spec->lengths[symbol]);
    uint32_t peek_count = UINT32_C(1) << longest;
    uint32_t bucket_count =
        spec->key_count ? UINT32_C(1) << tw_bit_length(spec->key_count * BUCKETS_PER_KEY) : 0;

    size_t symbols_at = sizeof(tw_code_table) + tw_slot_classes(plan, spec->slot) * sizeof(tw_code);
    size_t keys_at = symbols_at + peek_count * sizeof(tw_code);
    keys_at += keys_at % alignof(uint32_t); /* after an odd number of classes */
    size_t buckets_at = keys_at + spec->key_count * sizeof(uint32_t);
    size_t size = buckets_at + bucket_count * sizeof(tw_bucket);
    tw_code_table *table = tw_alloc_aligned(&plan->layout->allocator, size, alignof(tw_code_table));
    if (!table) return NULL;

    char *memory = memset(table, 0, size);
    table->predictor = spec->predictor;
    table->slot = spec->slot;
    table->peek_mask = peek_count - 1;
    table->bucket_mask = bucket_count - 1;
    table->symbols = (void *)(memory + symbols_at);
    table->keys = memcpy(memory + keys_at, spec->keys, spec->key_count * sizeof(uint32_t));
    table->buckets = bucket_count ? (void *)(memory + buckets_at) : NULL;
    table->size = size;
    add_symbols(table, spec);
    return table;
}

void tw_code_table_destroy(const tw_plan *plan, tw_code_table *table) {
    if (table) tw_free(&plan->layout->allocator, table, 1, table->size);
}
