/* A world read a block at a time. */
#include "state.h"

enum { TYPE_TO_STORE = TW_FIRST_TYPE_STORE - 1 };

bool tw_block_find(const tw_world *world, uint32_t from, tw_block_view *out) {
    const tw_table *alive = tw_table_of(world, TW_STORE_ALIVE);
    const tw_table *inactive = tw_table_of(world, TW_STORE_INACTIVE);
    for (;;) {
        uint32_t slot = tw_block_bits_find(&alive->summary, &world->directory, from);
        if (!slot) return false;

        const tw_index_block *block = &world->directory.blocks[slot];
        *out = (tw_block_view){
            .number = block->number,
            .slot = slot,
            .active = tw_table_word(alive, slot) & ~tw_table_word(inactive, slot),
            .generations = tw_generations(&world->directory, slot),
            .types = block->tables >> TYPE_TO_STORE | block->tables << (64 - TYPE_TO_STORE),
            .builtins = (uint32_t)block->tables};
        if (out->active) return true;
        from = block->number + 1;
    }
}

static tw_column column_of(const tw_world *world, const tw_block_view *block, uint32_t store,
                           void *scratch) {
    const tw_table *table = tw_table_of(world, store);
    uint64_t present = tw_table_word(table, block->slot) & block->active;
    if (!present || !table->size) return (tw_column){present, NULL};
    if (!world->directory.packed) return (tw_column){present, table->cells[block->slot].page};

    memset(scratch, 0, (size_t)table->size * TW_BLOCK_ROWS);
    for (uint64_t rows = present; rows;) {
        tw_location place = {block->slot, tw_pop_row(&rows)};
        memcpy((char *)scratch + (size_t)place.bit * table->size, tw_value_at(world, store, place),
               table->size);
    }
    return (tw_column){present, scratch};
}

tw_column tw_block_column(const tw_world *world, const tw_block_view *block, tw_type_id component,
                          void *scratch) {
    if (!tw_is_type(world, component)) return (tw_column){0};
    return column_of(world, block, tw_store_of(component), scratch);
}

tw_column tw_block_builtin(const tw_world *world, const tw_block_view *block, tw_builtin builtin,
                           void *scratch) {
    return column_of(world, block, builtin, scratch);
}
