/* Lays a draft out as a table: canonical codewords, and a look-up in each direction. */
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

static void add_symbol(tw_table *table, uint32_t symbol, uint32_t bits, uint32_t length) {
    for (uint32_t next = bits; next <= table->peek_mask; next += UINT32_C(1) << length)
        table->symbols[next] = (tw_entry)(symbol << TW_LENGTH_BITS | length);

    tw_entry codeword = (tw_entry)(bits << TW_LENGTH_BITS | length);
    if (symbol < TW_SYMBOL_ESCAPE) {
        table->classes[symbol] = codeword;
    } else if (symbol == TW_SYMBOL_ESCAPE) {
        table->escape = codeword;
    } else {
        uint32_t key = table->keys[symbol - TW_SYMBOL_KEYS];
        *tw_table_bucket(table, key) = (tw_bucket){key, codeword};
    }
}

/* Shortest first, which also gives the commonest keys the buckets that they hash to. */
static void add_symbols(tw_table *table, const tw_draft *draft) {
    uint32_t code = 0;
    for (uint32_t length = 1; table->peek_mask >> (length - 1); length++, code <<= 1)
        for (uint32_t symbol = 0; symbol < TW_SYMBOL_KEYS + draft->key_count; symbol++)
            if (draft->lengths[symbol] == length)
                add_symbol(table, symbol, reversed(code++, length), length);
}

tw_table *tw_table_create(const tw_plan *plan, const tw_draft *draft) {
    uint32_t longest = 0;
    for (uint32_t symbol = 0; symbol < TW_SYMBOL_KEYS + draft->key_count; symbol++)
        longest = TW_MAX(longest, draft->lengths[symbol]);
    uint32_t peek_count = UINT32_C(1) << longest;
    uint32_t bucket_count =
        draft->key_count ? UINT32_C(1) << tw_bit_length(draft->key_count * BUCKETS_PER_KEY) : 0;

    /* There are even numbers of classes and of symbols, which keeps the keys aligned. */
    size_t symbols_at = sizeof(tw_table) + tw_slot_classes(plan, draft->slot) * sizeof(tw_entry);
    size_t keys_at = symbols_at + peek_count * sizeof(tw_entry);
    size_t buckets_at = keys_at + draft->key_count * sizeof(uint32_t);
    size_t size = buckets_at + bucket_count * sizeof(tw_bucket);
    tw_table *table = tw_alloc_aligned(&plan->layout->allocator, size, alignof(tw_table));
    if (!table) return NULL;

    char *memory = memset(table, 0, size);
    table->predictor = draft->predictor;
    table->slot = draft->slot;
    table->peek_mask = peek_count - 1;
    table->bucket_mask = bucket_count - 1;
    table->symbols = (void *)(memory + symbols_at);
    table->keys = memcpy(memory + keys_at, draft->keys, draft->key_count * sizeof(uint32_t));
    table->buckets = bucket_count ? (void *)(memory + buckets_at) : NULL;
    table->size = size;
    add_symbols(table, draft);
    return table;
}

void tw_table_destroy(const tw_plan *plan, tw_table *table) {
    if (table) tw_free(&plan->layout->allocator, table, 1, table->size);
}
