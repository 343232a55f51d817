/* Archetypes. The world does not keep them: they are found by sorting the entities by a hash of
 * their sets of components. */
#include "state.h"

#include "base/memory.h"
#include "store/sort.h"

static void add_block(const tw_world *world, const tw_block_view *block, tw_sorter *sorter) {
    uint64_t hashes[TW_BLOCK_ROWS] = {0};
    for (tw_type_id id = 1; id <= world->type_count; id++) {
        uint64_t rows = tw_table_word(tw_table_of(world, tw_store_of(id)), block->slot);
        while (rows) {
            uint64_t *hash = &hashes[tw_pop_row(&rows)];
            *hash = tw_hash_word(*hash, id);
        }
    }

    for (uint64_t rows = block->active; rows; sorter->count++) {
        tw_location place = {block->slot, tw_pop_row(&rows)};
        sorter->keys[sorter->count] = hashes[place.bit];
        sorter->entities[sorter->count] = tw_entity_in(&world->directory, place);
    }
}

static tw_archetype archetype_from(const tw_world *world, const tw_sorter *sorter, uint32_t first,
                                   tw_type_id *components) {
    tw_archetype archetype = {.components = components, .entities = &sorter->entities[first]};
    for (tw_type_id id = 1; id <= world->type_count; id++) {
        if (tw_has(world, archetype.entities[0], id)) components[archetype.component_count++] = id;
    }
    for (uint32_t i = first; i < sorter->count && sorter->keys[i] == sorter->keys[first]; i++) {
        archetype.entity_count++;
    }
    return archetype;
}

tw_result tw_world_archetypes(const tw_world *world,
                              void (*visit)(void *user, const tw_archetype *archetype),
                              void *user) {
    const tw_allocator *allocator = &world->desc.allocator;
    tw_sorter sorter = {0};
    tw_type_id *components = tw_alloc(allocator, world->type_count, sizeof *components);
    bool room = components && tw_sorter_reserve(&sorter, allocator, world->entity_count);

    tw_block_view block;
    for (uint32_t from = 0; room && tw_block_find(world, from, &block); from = block.number + 1) {
        add_block(world, &block, &sorter);
    }
    tw_sorter_sort(&sorter);

    for (uint32_t first = 0; room && first < sorter.count;) {
        tw_archetype archetype = archetype_from(world, &sorter, first, components);
        visit(user, &archetype);
        first += archetype.entity_count;
    }

    tw_sorter_free(&sorter, allocator);
    tw_free(allocator, components, world->type_count, sizeof *components);
    return room ? TW_OK : TW_ERR_MEMORY;
}
