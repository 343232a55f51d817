/* A hash map from 64-bit keys to 64-bit values that are not 0. Open addressing, at most half full.
 */
#ifndef TW_ECS_MAP_H
#define TW_ECS_MAP_H

#include <tickwire/base.h>

typedef struct tw_map_entry {
    uint64_t key, value;
} tw_map_entry;

/* Starts zeroed. */
typedef struct tw_map {
    tw_map_entry *entries;
    uint32_t count, capacity;
} tw_map;

/* Folds a word, or text, into a hash. The same on every machine. */
uint64_t tw_hash_word(uint64_t hash, uint64_t word);
uint64_t tw_hash_text(const char *text);

/* 0 when the key is absent. */
uint64_t tw_map_get(const tw_map *map, uint64_t key);
/* Makes room for `count` entries in all, so that tw_map_put and tw_map_copy cannot fail. */
bool tw_map_reserve(tw_map *map, const tw_allocator *allocator, uint32_t count);
void tw_map_put(tw_map *map, uint64_t key, uint64_t value);
void tw_map_remove(tw_map *map, uint64_t key);
void tw_map_copy(tw_map *to, const tw_map *from);
void tw_map_free(tw_map *map, const tw_allocator *allocator);

#endif
