#include "store/map.h"

#include "base/memory.h"

#include <string.h>

enum { FIRST_CAPACITY = 8 };

uint64_t tw_hash_word(uint64_t hash, uint64_t word) {
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    hash = ((hash ^ word) + 1) * golden_ratio;
    hash = (hash ^ hash >> 32) * golden_ratio;
    return hash ^ hash >> 29;
}

uint64_t tw_hash_text(const char *text) {
    uint64_t hash = 0;
    while (*text) hash = tw_hash_word(hash, (unsigned char)*text++);
    return hash;
}

/* Salted with the table's address, so that keys from outside cannot be chosen to collide. Nothing
 * depends on the order of the entries. */
static uint32_t home_of(const tw_map *map, uint64_t key) {
    return (uint32_t)tw_hash_word((uintptr_t)map->entries, key) & (map->capacity - 1);
}

/* The key's entry, or the empty one where it would go. */
static tw_map_entry *probe(const tw_map *map, uint64_t key) {
    uint32_t at = home_of(map, key);
    while (map->entries[at].value && map->entries[at].key != key) {
        at = (at + 1) & (map->capacity - 1);
    }
    return &map->entries[at];
}

uint64_t tw_map_get(const tw_map *map, uint64_t key) {
    return map->count ? probe(map, key)->value : 0;
}

bool tw_map_reserve(tw_map *map, const tw_allocator *allocator, uint32_t count) {
    if (count <= map->capacity / 2) return true;
    if (count > UINT32_MAX / 4) return false;

    tw_map larger = {.capacity = FIRST_CAPACITY};
    while (count > larger.capacity / 2) larger.capacity *= 2;
    larger.entries = tw_alloc(allocator, larger.capacity, sizeof *larger.entries);
    if (!larger.entries) return false;

    tw_map_copy(&larger, map);
    tw_map_free(map, allocator);
    *map = larger;
    return true;
}

void tw_map_put(tw_map *map, uint64_t key, uint64_t value) {
    tw_map_entry *entry = probe(map, key);
    if (!entry->value) map->count++;
    *entry = (tw_map_entry){key, value};
}

void tw_map_remove(tw_map *map, uint64_t key) {
    if (!tw_map_get(map, key)) return;

    /* Close the gap with each later entry whose probe would have crossed it. */
    uint32_t mask = map->capacity - 1;
    uint32_t gap = (uint32_t)(probe(map, key) - map->entries);
    for (uint32_t at = (gap + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        uint32_t home = home_of(map, map->entries[at].key);
        if (((at - home) & mask) < ((at - gap) & mask)) continue;
        map->entries[gap] = map->entries[at];
        gap = at;
    }
    map->entries[gap].value = 0;
    map->count--;
}

void tw_map_copy(tw_map *to, const tw_map *from) {
    if (to->count) memset(to->entries, 0, to->capacity * sizeof *to->entries);
    to->count = 0;
    for (uint32_t i = 0; to->count < from->count; i++) {
        if (from->entries[i].value) tw_map_put(to, from->entries[i].key, from->entries[i].value);
    }
}

void tw_map_free(tw_map *map, const tw_allocator *allocator) {
    tw_free(allocator, map->entries, map->capacity, sizeof *map->entries);
    *map = (tw_map){0};
}
