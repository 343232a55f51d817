/* A table: the prefix code of one slot, with a predictor if the slot is for values.
 *
 * Its symbols are size *classes*; *keys*, which each stand for one whole value or mask; and the
 * *escape*, after which the thing is written plainly. Only the escape must have a codeword.
 *
 * A *spec* is what the trainer decides and what travels. A table is a spec laid out for speed. */
#ifndef TW_CODEC_TABLE_H
#define TW_CODEC_TABLE_H

#include "codec/value.h"

enum {
    TW_MAX_KEYS = 127,
    TW_SYMBOL_ESCAPE = TW_HEADER_CLASSES, /* classes come before it, and keys after */
    TW_SYMBOL_KEYS,
    TW_SYMBOL_COUNT = TW_SYMBOL_KEYS + TW_MAX_KEYS,
    TW_MAX_CODE_BITS = 10,
    TW_LENGTH_BITS = 4
};

typedef struct tw_table_spec {
    uint32_t slot;
    tw_value_predictor predictor;
    uint8_t lengths[TW_SYMBOL_COUNT]; /* of the codewords; 0 is none */
    uint32_t keys[TW_MAX_KEYS];
    uint32_t key_count;
} tw_table_spec;

/* The classes that a slot's table may have: none for masks. */
uint32_t tw_slot_classes(const tw_plan *plan, uint32_t slot);
/* A predictor for a slot of values that expects no change. */
tw_value_predictor tw_slot_holding(const tw_plan *plan, uint32_t slot);

void tw_table_spec_write(tw_bit_writer *writer, const tw_plan *plan, const tw_table_spec *spec);
/* Returns what is wrong with it, or NULL. */
const char *tw_table_spec_read(tw_bit_reader *reader, const tw_plan *plan, tw_table_spec *spec);

/* A codeword or a symbol, above the codeword's length in TW_LENGTH_BITS. 0 is none. */
typedef uint16_t tw_code;

typedef struct tw_bucket {
    uint32_t key;
    tw_code codeword;
} tw_bucket;

typedef struct tw_code_table {
    uint32_t slot;
    uint32_t link; /* a link's place in the order of its side */
    uint32_t peek_mask, bucket_mask;
    tw_code escape;
    tw_code *symbols;   /* by the next bits of a stream */
    uint32_t *keys;     /* by symbol */
    tw_bucket *buckets; /* by the hash of a key; NULL when there are no keys */
    size_t size;        /* of the one allocation that holds all of this */
    tw_value_predictor predictor;
    tw_code classes[];
} tw_code_table;

/* The spec has passed tw_table_spec_read. NULL when out of memory. */
tw_code_table *tw_code_table_create(const tw_plan *plan, const tw_table_spec *spec);
void tw_code_table_destroy(const tw_plan *plan, tw_code_table *table);

static inline uint32_t tw_code_length(tw_code entry) {
    return (uint32_t)tw_low_bits(entry, TW_LENGTH_BITS);
}

static inline uint32_t tw_code_value(tw_code entry) {
    return (uint32_t)entry >> TW_LENGTH_BITS;
}

static inline uint32_t tw_hash_key(uint32_t key) {
    return (uint32_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> 48);
}

/* The bucket that has the key, or else the empty one where it would go. */
TW_INLINE tw_bucket *tw_code_table_bucket(const tw_code_table *table, uint32_t key) {
    for (uint32_t at = tw_hash_key(key);; at++) {
        tw_bucket *bucket = &table->buckets[at & table->bucket_mask];
        if (bucket->key == key || !bucket->codeword) return bucket;
    }
}

/* The key's codeword, or 0. `table` may be NULL. */
TW_INLINE tw_code tw_code_table_find(const tw_code_table *table, uint32_t key) {
    return table && table->buckets ? tw_code_table_bucket(table, key)->codeword : 0;
}

#endif
