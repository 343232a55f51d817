/* How a query works.
 *
 * Its `columns` are its required terms and then its optional ones. The required tables' summaries
 * are ANDed to find the `candidates` among a region's blocks, and then their presence words to find
 * a block's matches, which are `pending` until they are handed out. Two more words mark the
 * region's blocks that need a closer look: in `excluding` some entities may be inactive or have a
 * component of `none`, and the `solitary` must be handed out alone.
 *
 * All this is good until the world's count of changes moves. Then the query seeks again, from the
 * first index that it has not handed out. */
#ifndef TW_ECS_QUERY_H
#define TW_ECS_QUERY_H

#include "store/directory.h"

/* As tw_query_begin, from index `first` up to `end`, a multiple of 64. */
tw_query tw_query_begin_range(const tw_world *world, const tw_query_desc *desc, uint32_t first,
                              uint32_t end);
/* Readies a copy of a caller's filter for later use, and has it require `component` too. */
tw_result tw_query_keep(tw_query_desc *desc, const tw_schema *schema, tw_type_id component,
                        tw_error *err);

/* The rows of a block that are inactive, or have a component of `none`. */
uint64_t tw_query_excluded(const tw_query *query, uint32_t slot);
/* Moves the start of the open block to its row `bit`. */
void tw_query_skip_rows(tw_query *query, uint32_t bit);

static inline uint32_t tw_block_in_region(uint32_t index) {
    return index / TW_BLOCK_ROWS % TW_REGION_BLOCKS;
}

/* Leaves the open block's rows from `bit` on for a later step. */
static inline void tw_query_put_back(tw_query *query, uint32_t bit) {
    query->next_index = query->first_index + bit;
    query->candidates |= tw_bit(tw_block_in_region(query->first_index));
}

#endif
