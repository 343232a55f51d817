/* The supply of indices: where the next entity of each *kind* (prefab) goes.
 *
 * It takes the lowest free index in the blocks of its kind; failing that the lowest block that is
 * wholly empty, and failing that a new block. The choice follows from the blocks alone, so there is
 * no free list to save, and the sets here only make it quick. */
#ifndef TW_ECS_SUPPLY_H
#define TW_ECS_SUPPLY_H

#include "store/directory.h"

/* Prefabs beyond this many share kinds, which costs only some locality. */
enum { TW_KIND_COUNT = 256 };

typedef struct tw_block_set {
    tw_block_bits bits;
    uint32_t count;
    uint32_t floor; /* no block of a lower number is in it */
} tw_block_set;

typedef struct tw_supply {
    tw_block_set *open; /* by kind: its blocks that have a free index */
    uint32_t kind_capacity;
    tw_block_set vacant; /* open blocks with no entity */
    uint32_t first_block, end_block;
    uint32_t next_block; /* every block of the range below it is in use */
} tw_supply;

/* The others are a mirror's blocks of another world's ids. */
static inline bool tw_supply_owns(const tw_supply *supply, uint32_t block_number) {
    return block_number >= supply->first_block && block_number < supply->end_block;
}

/* The number of the block that tw_supply_find would give for kind 0, if it is of that kind and has
 * a free index. */
static inline uint32_t tw_supply_guess(const tw_supply *supply) {
    return supply->kind_capacity ? supply->open[0].floor : supply->end_block;
}

void tw_supply_init(tw_supply *supply, uint32_t first_index);
void tw_supply_free(tw_supply *supply, const tw_allocator *allocator);

/* Finds a block of `kind` with a free index. TW_ERR_LIMIT when the indices have run out. */
tw_result tw_supply_find(tw_supply *supply, tw_directory *directory, const tw_allocator *allocator,
                         uint32_t kind, uint32_t *out_slot);
/* Adds a particular block, which is empty and not in use; 0 when memory is short. */
uint32_t tw_supply_add_block(tw_supply *supply, tw_directory *directory,
                             const tw_allocator *allocator, uint32_t number, uint32_t kind);
/* Call it when a block has become, or ceased to be, full or empty. */
void tw_supply_update(tw_supply *supply, const tw_block *block, uint64_t alive);

/* A copy is made in two steps, so that a failure changes nothing. `directory` is that of `from`. */
bool tw_supply_reserve_copy(tw_supply *to, const tw_supply *from, const tw_directory *directory,
                            const tw_allocator *allocator);
void tw_supply_copy(tw_supply *to, const tw_supply *from);

#endif
