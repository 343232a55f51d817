/* The directory: which parts of the index space are in use, and where their data is.
 *
 * 64 indices are a *block*, and 64 blocks a *region*. Those in use get *slots*, counted from 1,
 * and every other array is indexed by slot, so memory follows what is in use and not the highest
 * index. Slot 0 is an empty block or region that stands for all the unused ones, which spares a
 * look-up its branches.
 *
 * An entity's values are at its *row* of each table. That is its block's slot times 64 plus its
 * offset in the block, except in a *packed* directory: a mirror may hold one entity from each of
 * many blocks, so it hands out rows one at a time. */
#ifndef TW_ECS_DIRECTORY_H
#define TW_ECS_DIRECTORY_H

#include "ecs/blocks.h"

#include <tickwire/query.h>

enum {
    TW_REGION_BLOCKS = 64,
    TW_REGION_ROWS = TW_REGION_BLOCKS * TW_BLOCK_ROWS,
    TW_INDEX_END = 2 * TW_LOCAL_INDEX
};

typedef struct tw_index_block {
    uint64_t spent;  /* indices that have used up their generations */
    uint64_t tables; /* bit n % 64 is set if table n may have one of its entities */
    uint32_t number; /* in a released slot, the next released slot */
    uint16_t region; /* slot */
    uint16_t kind;   /* the prefab that it serves */
} tw_index_block;

typedef struct tw_region {
    uint32_t slots[TW_REGION_BLOCKS];
    uint32_t number;
    uint32_t next; /* slot of the next higher region; slot 0 has the lowest */
} tw_region;

typedef struct tw_directory {
    uint16_t *region_slots; /* by region number */
    tw_region *regions;
    tw_index_block *blocks;
    uint32_t *generations; /* 64 for each block slot: of each index's entity, or of its last */
    uint32_t region_span, region_count, region_capacity;
    uint32_t block_count, block_capacity, generation_capacity;
    uint32_t released_block;
    /* Below this index a block's slot is its number plus 1, as in any world that chose its own ids.
     */
    uint32_t direct_end;

    bool packed;
    uint32_t *rows;       /* 64 for each block slot */
    uint32_t *spare_rows; /* a stack, with room for every row */
    uint32_t row_count, row_capacity;
    uint32_t spare_count, spare_capacity;
} tw_directory;

/* Where an index is: a block's slot, and a bit of that block's words. */
typedef struct tw_location {
    uint32_t slot, bit;
} tw_location;

/* A bit for each block, in a word for each region slot. */
typedef struct tw_block_bits {
    uint64_t *words;
    uint32_t capacity;
} tw_block_bits;

static inline uint64_t tw_bit(uint32_t bit) {
    return UINT64_C(1) << bit;
}

static inline uint32_t tw_first_row(uint64_t word) {
    return tw_pop_row(&word);
}

uint32_t tw_count_bits(uint64_t word);

static inline uint32_t tw_region_slot(const tw_directory *directory, uint32_t number) {
    return number < directory->region_span ? directory->region_slots[number] : 0;
}

static inline uint32_t tw_block_slot(const tw_directory *directory, uint32_t number) {
    uint32_t region = tw_region_slot(directory, number / TW_REGION_BLOCKS);
    return directory->regions[region].slots[number % TW_REGION_BLOCKS];
}

static inline tw_location tw_direct_location(uint32_t index) {
    return (tw_location){index / TW_BLOCK_ROWS + 1, index % TW_BLOCK_ROWS};
}

static inline uint32_t *tw_generations(const tw_directory *directory, uint32_t slot) {
    return &directory->generations[(size_t)slot * TW_BLOCK_ROWS];
}

static inline tw_location tw_location_of(const tw_directory *directory, uint32_t index) {
    if (index < directory->direct_end) return tw_direct_location(index);
    return (tw_location){tw_block_slot(directory, index / TW_BLOCK_ROWS), index % TW_BLOCK_ROWS};
}

static inline tw_entity tw_entity_in(const tw_directory *directory, tw_location place) {
    uint32_t index = directory->blocks[place.slot].number * TW_BLOCK_ROWS + place.bit;
    return tw_entity_make(index, tw_generations(directory, place.slot)[place.bit]);
}

/* The page, and the place in it, of a live entity's values. */
static inline tw_location tw_row_of(const tw_directory *directory, tw_location place) {
    if (!directory->packed) return place;
    uint32_t row = directory->rows[place.slot * TW_BLOCK_ROWS + place.bit];
    return (tw_location){row / TW_BLOCK_ROWS, row % TW_BLOCK_ROWS};
}

static inline uint64_t tw_block_bits_word(const tw_block_bits *bits, uint32_t region) {
    return region < bits->capacity ? bits->words[region] : 0;
}

static inline void tw_block_bits_set(tw_block_bits *bits, const tw_index_block *block) {
    bits->words[block->region] |= tw_bit(block->number % TW_REGION_BLOCKS);
}

static inline void tw_block_bits_clear(tw_block_bits *bits, const tw_index_block *block) {
    bits->words[block->region] &= ~tw_bit(block->number % TW_REGION_BLOCKS);
}

bool tw_block_bits_reserve(tw_block_bits *bits, const tw_allocator *allocator, uint32_t regions);
/* `to` has room for the regions in use. */
void tw_block_bits_copy(tw_block_bits *to, const tw_block_bits *from);
void tw_block_bits_free(tw_block_bits *bits, const tw_allocator *allocator);
/* The slot of the lowest block in `bits` whose number is at least `from`, or 0. */
uint32_t tw_block_bits_find(const tw_block_bits *bits, const tw_directory *directory,
                            uint32_t from);

bool tw_directory_init(tw_directory *directory, const tw_allocator *allocator, bool packed);
void tw_directory_free(tw_directory *directory, const tw_allocator *allocator);

/* The slot of the lowest region whose number is at least `from`, or 0. */
uint32_t tw_region_from(const tw_directory *directory, uint32_t from);

/* Gives an unused block a slot; 0 when memory is short. */
uint32_t tw_directory_add_block(tw_directory *directory, const tw_allocator *allocator,
                                uint32_t number);
/* Forgets an empty block, its generations included. */
void tw_directory_release_block(tw_directory *directory, uint32_t slot);

/* In a packed directory, an entity takes a row when it is batch and gives it back when it dies. */
bool tw_directory_reserve_row(tw_directory *directory, const tw_allocator *allocator);
void tw_directory_take_row(tw_directory *directory, tw_location place);
void tw_directory_release_row(tw_directory *directory, tw_location place);

/* A copy is made in two steps, so that a failure changes nothing. */
bool tw_directory_reserve_copy(tw_directory *to, const tw_directory *from,
                               const tw_allocator *allocator);
void tw_directory_copy(tw_directory *to, const tw_directory *from);

#endif
