/* The index allocator: where the next entity of each *kind* (prefab) goes.
 *
 * It takes the lowest free index in the blocks of its kind; failing that the lowest block that is
 * wholly empty, and failing that a new block. The choice follows from the blocks alone, so there is
 * no free list to save, and the sets here only make it quick. */
#ifndef TW_ECS_INDEX_ALLOCATOR_H
#define TW_ECS_INDEX_ALLOCATOR_H

#include "store/directory.h"

/* Prefabs beyond this many share kinds, which costs only some locality. */
enum { TW_KIND_COUNT = 256 };

typedef struct tw_block_set {
    tw_block_bits bits;
    uint32_t count;
    uint32_t floor; /* no block of a lower number is in it */
} tw_block_set;

typedef struct tw_index_allocator {
    tw_block_set *open; /* by kind: its blocks that have a free index */
    uint32_t kind_capacity;
    tw_block_set vacant; /* open blocks with no entity */
    uint32_t first_block, end_block;
    uint32_t next_block; /* every block of the range below it is in use */
} tw_index_allocator;

/* The others are a mirror's blocks of another world's ids. */
static inline bool tw_index_allocator_owns(const tw_index_allocator *indices,
                                           uint32_t block_number) {
    return block_number >= indices->first_block && block_number < indices->end_block;
}

/* The number of the block that tw_index_allocator_find would give for kind 0, if it is of that kind
 * and has a free index. */
static inline uint32_t tw_index_allocator_guess(const tw_index_allocator *indices) {
    return indices->kind_capacity ? indices->open[0].floor : indices->end_block;
}

void tw_index_allocator_init(tw_index_allocator *indices, uint32_t first_index);
void tw_index_allocator_free(tw_index_allocator *indices, const tw_allocator *allocator);

/* Finds a block of `kind` with a free index. TW_ERR_LIMIT when the indices have run out. */
tw_result tw_index_allocator_find(tw_index_allocator *indices, tw_directory *directory,
                                  const tw_allocator *allocator, uint32_t kind, uint32_t *out_slot);
/* Adds a particular block, which is empty and not in use; 0 when memory is short. */
uint32_t tw_index_allocator_add_block(tw_index_allocator *indices, tw_directory *directory,
                                      const tw_allocator *allocator, uint32_t number,
                                      uint32_t kind);
/* Call it when a block has become, or ceased to be, full or empty. */
void tw_index_allocator_update(tw_index_allocator *indices, const tw_index_block *block,
                               uint64_t alive);

/* A copy is made in two steps, so that a failure changes nothing. `directory` is that of `from`. */
bool tw_index_allocator_reserve_copy(tw_index_allocator *to, const tw_index_allocator *from,
                                     const tw_directory *directory, const tw_allocator *allocator);
void tw_index_allocator_copy(tw_index_allocator *to, const tw_index_allocator *from);

#endif
