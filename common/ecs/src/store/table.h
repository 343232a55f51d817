/* A table: which entities have one component, and their values.
 *
 * Each block slot has a *cell*: a word of presence bits, and a page of 64 values. The *summary* has
 * a bit for each cell that is not empty. Pages are cut from slabs that belong to this table alone,
 * so blocks that were filled in turn lie side by side and a join reads them as one array. A page
 * stays with its cell for good. In a packed world the two halves of a cell are unrelated: presence
 * goes by block, and pages by row. */
#ifndef TW_ECS_TABLE_H
#define TW_ECS_TABLE_H

#include "store/directory.h"

typedef struct tw_page_slab {
    void *memory;
    size_t size;
} tw_page_slab;

/* Starts zeroed but for `size`, which is 0 for a tag, and `align`. */
typedef struct tw_table {
    tw_cell *cells;
    uint32_t cell_count;
    uint32_t size, align;
    tw_block_bits summary;

    tw_page_slab *slabs;
    uint32_t slab_count, slab_capacity;
    unsigned char *spare; /* the rest of the newest slab */
    uint32_t spare_pages, page_count;
} tw_table;

static inline uint64_t tw_table_word(const tw_table *table, uint32_t slot) {
    return slot < table->cell_count ? table->cells[slot].present : 0;
}

static inline bool tw_table_has(const tw_table *table, tw_location place) {
    return tw_table_word(table, place.slot) >> place.bit & 1;
}

/* NULL for a tag. The place has been reserved. */
static inline void *tw_table_value(const tw_table *table, const tw_directory *directory,
                                   tw_location place) {
    if (!table->size) return NULL;
    tw_location row = tw_row_of(directory, place);
    return table->cells[row.slot].page + (size_t)row.bit * table->size;
}

/* Marks reserved rows of a block as present. */
static inline void tw_table_insert(tw_table *table, const tw_directory *directory, uint32_t slot,
                                   uint64_t rows) {
    tw_cell *cell = &table->cells[slot];
    if (!cell->present) tw_block_bits_set(&table->summary, &directory->blocks[slot]);
    cell->present |= rows;
}

/* The entity is present. */
static inline void tw_table_erase(tw_table *table, const tw_directory *directory,
                                  tw_location place) {
    tw_cell *cell = &table->cells[place.slot];
    cell->present &= ~tw_bit(place.bit);
    if (!cell->present) tw_block_bits_clear(&table->summary, &directory->blocks[place.slot]);
}

/* Makes room for a live entity. Unless the world is packed, that is room for its whole block. */
bool tw_table_reserve(tw_table *table, const tw_directory *directory, const tw_allocator *allocator,
                      tw_location place);
/* The lowest entity in the table whose index is at least `from`, or 0. */
tw_entity tw_table_next(const tw_table *table, const tw_directory *directory, uint32_t from);
void tw_table_free(tw_table *table, const tw_allocator *allocator);

/* A copy is made in two steps, so that a failure changes nothing. `directory` is that of `from`. */
bool tw_table_reserve_copy(tw_table *to, const tw_table *from, const tw_directory *directory,
                           const tw_allocator *allocator);
void tw_table_copy(tw_table *to, const tw_table *from);

#endif
