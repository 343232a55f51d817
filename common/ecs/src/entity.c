/* Creating and destroying entities. An entity is alive while its bit is set in TW_STORE_ALIVE. */
#include "state.h"

#include "base/memory.h"
#include "ecs/apply.h"

static uint64_t alive_in(const tw_world *world, uint32_t slot) {
    return tw_table_word(tw_table_of(world, TW_STORE_ALIVE), slot);
}

static bool reserve_entity(tw_world *world, uint32_t slot) {
    tw_directory *directory = &world->directory;
    if (directory->packed && !tw_directory_reserve_row(directory, &world->desc.allocator)) {
        return false;
    }
    return alive_in(world, slot) || tw_store_reserve(world, TW_STORE_ALIVE, (tw_location){slot, 0});
}

/* Their generations are set already. A packed world takes them one at a time. */
static void mark_alive(tw_world *world, uint32_t slot, uint64_t rows, uint32_t count) {
    tw_directory *directory = &world->directory;
    const tw_index_block *block = &directory->blocks[slot];
    uint64_t before = alive_in(world, slot);

    if (directory->packed)
        tw_directory_take_row(directory, (tw_location){slot, tw_first_row(rows)});
    tw_table_insert(&world->stores[TW_STORE_ALIVE].table, directory, slot, rows);
    if (!before || (before | rows | block->spent) == UINT64_MAX) {
        tw_index_allocator_update(&world->indices, block, before | rows);
    }
    world->entity_count += count;
}

tw_spawn_log *tw_world_spawn_log(tw_world *world) {
    return &world->spawn_log;
}

static void log_spawns(tw_world *world, uint32_t slot, uint64_t rows) {
    tw_spawn_log *log = &world->spawn_log;
    while (rows && tw_reserve(&world->desc.allocator, &log->entities, &log->capacity,
                              (size_t)log->count + 1, sizeof *log->entities))
        log->entities[log->count++] =
            tw_entity_in(&world->directory, (tw_location){slot, tw_pop_row(&rows)});
}

tw_result tw_create_rows(tw_world *world, uint32_t kind, uint32_t wanted, uint32_t *out_slot,
                         uint64_t *out_rows) {
    if (world->lock || world->clearing) return tw_refuse_create(world);
    if (wanted > world->desc.capacity - world->entity_count) return TW_ERR_LIMIT;

    tw_directory *directory = &world->directory;
    world->changes++; /* even a failure may move the generations */
    tw_result result =
        tw_index_allocator_find(&world->indices, directory, &world->desc.allocator, kind, out_slot);
    if (result != TW_OK) return result;
    if (!reserve_entity(world, *out_slot)) return TW_ERR_MEMORY;

    uint32_t *generations = tw_generations(directory, *out_slot);
    uint64_t vacancies = ~(alive_in(world, *out_slot) | directory->blocks[*out_slot].spent);
    uint64_t left = vacancies;
    uint32_t count = 0;
    if (directory->packed) wanted = 1;
    for (; left && count < wanted; count++) generations[tw_pop_row(&left)]++;

    *out_rows = vacancies & ~left;
    mark_alive(world, *out_slot, *out_rows, count);
    if (world->logs_spawns) log_spawns(world, *out_slot, *out_rows);
    return TW_OK;
}

tw_entity tw_apply_create(tw_world *world) {
    uint32_t slot = 0;
    uint64_t rows = 0;
    if (tw_create_rows(world, 0, 1, &slot, &rows) != TW_OK) return 0;
    return tw_entity_in(&world->directory, (tw_location){slot, tw_first_row(rows)});
}

TW_OUT_OF_LINE static tw_entity create_anyhow(tw_world *world) {
    tw_entity entity = tw_apply_create(world);
    if (entity && world->observer_count) tw_notify_changes(world, TW_STORE_ALIVE, entity);
    return entity;
}

/* The fast path: most creations leave their block neither newly used nor full. */
tw_entity tw_entity_create(tw_world *world) {
    const tw_directory *directory = &world->directory;
    uint32_t first = tw_index_allocator_guess(&world->indices) * TW_BLOCK_ROWS;
    if (first >= directory->direct_end || world->lock || world->observer_count ||
        world->logs_spawns || world->entity_count >= world->desc.capacity) {
        return create_anyhow(world);
    }

    uint32_t slot = tw_direct_location(first).slot;
    uint64_t alive = alive_in(world, slot);
    uint64_t vacancies = ~(alive | directory->blocks[slot].spent);
    if (!alive || !(vacancies & (vacancies - 1)) || directory->blocks[slot].kind) {
        return create_anyhow(world);
    }

    uint32_t bit = tw_first_row(vacancies);
    world->stores[TW_STORE_ALIVE].table.cells[slot].present = alive | tw_bit(bit);
    world->entity_count++;
    world->changes++;
    return tw_entity_make(first + bit, ++tw_generations(directory, slot)[bit]);
}

/* A mirror keeps nothing of another world's blocks once they are empty. */
static void release_if_foreign(tw_world *world, uint32_t slot) {
    uint32_t number = world->directory.blocks[slot].number;
    if (!alive_in(world, slot) && !tw_index_allocator_owns(&world->indices, number)) {
        tw_directory_release_block(&world->directory, slot);
    }
}

tw_result tw_apply_spawn(tw_world *world, tw_entity entity) {
    uint32_t index = tw_entity_index(entity);
    uint32_t generation = tw_entity_generation(entity);
    uint32_t number = index / TW_BLOCK_ROWS;
    if (world->lock || world->clearing) return tw_refuse_create(world);
    if (!generation || number >= world->indices.end_block) return TW_ERR_ARGUMENT;

    tw_directory *directory = &world->directory;
    tw_location place = tw_location_of(directory, index);
    bool stale = tw_index_allocator_owns(&world->indices, number) &&
                 generation <= tw_generations(directory, place.slot)[place.bit];
    if (stale || alive_in(world, place.slot) >> place.bit & 1) return TW_ERR_EXISTS;
    if (world->entity_count >= world->desc.capacity) return TW_ERR_LIMIT;

    world->changes++; /* even a failure may move the generations */
    if (!place.slot) {
        place.slot = tw_index_allocator_add_block(&world->indices, directory,
                                                  &world->desc.allocator, number, 0);
        if (!place.slot) return TW_ERR_MEMORY;
    }
    if (!reserve_entity(world, place.slot)) {
        release_if_foreign(world, place.slot);
        return TW_ERR_MEMORY;
    }

    tw_generations(directory, place.slot)[place.bit] = generation;
    mark_alive(world, place.slot, tw_bit(place.bit), 1);
    return TW_OK;
}

tw_result tw_entity_create_as(tw_world *world, tw_entity entity) {
    tw_result result = tw_apply_spawn(world, entity);
    if (result == TW_OK) tw_notify_changes(world, TW_STORE_ALIVE, entity);
    return result;
}

/* Out of a store that is not plain. */
TW_OUT_OF_LINE static void erase_with_care(tw_world *world, uint32_t store, tw_location place) {
    tw_entity entity = tw_entity_in(&world->directory, place);
    if (store == TW_STORE_PARENT) tw_detach_from_parent(world, entity);
    if (store == TW_STORE_NAME) tw_forget_name(world, entity);
    tw_store_drop(world, store, place);
    tw_store_erase(world, store, place);
}

static inline void erase(tw_world *world, uint32_t store, tw_location place) {
    tw_component_store *self = &world->stores[store];
    if (!tw_table_has(&self->table, place)) return;
    if (self->plain) {
        tw_table_erase(&self->table, &world->directory, place);
    } else {
        erase_with_care(world, store, place);
    }
}

/* For a block that has just got its first free index, or become empty. */
TW_OUT_OF_LINE static void reopen(tw_world *world, uint32_t slot) {
    tw_index_block *block = &world->directory.blocks[slot];
    tw_index_allocator_update(&world->indices, block, alive_in(world, slot));
    if (!alive_in(world, slot)) block->tables = 0;
    release_if_foreign(world, slot);
}

/* Removes all trace of an entity but its generation. */
static void update_freed_block(tw_world *world, tw_entity entity, tw_location place) {
    tw_index_block *block = &world->directory.blocks[place.slot];
    uint64_t alive = alive_in(world, place.slot);
    bool was_full = (alive | block->spent) == UINT64_MAX;

    for (uint64_t tables = block->tables; tables;) {
        for (uint32_t i = tw_pop_row(&tables); i < tw_store_count(world); i += 64) {
            if (i != TW_STORE_ALIVE) erase(world, i, place);
        }
    }
    erase(world, TW_STORE_ALIVE, place);
    if (world->directory.packed) tw_directory_release_row(&world->directory, place);
    world->entity_count--;
    world->changes++;

    if (tw_entity_generation(entity) == UINT32_MAX) block->spent |= tw_bit(place.bit);
    if (was_full || alive == tw_bit(place.bit)) reopen(world, place.slot);
}

void tw_uncreate_rows(tw_world *world, uint32_t slot, uint64_t rows) {
    while (rows) {
        tw_location place = {slot, tw_pop_row(&rows)};
        tw_generations(&world->directory, slot)[place.bit]--;
        update_freed_block(world, tw_entity_in(&world->directory, place), place);
    }
}

static void despawn(tw_world *world, tw_entity entity, tw_despawn_reason reason) {
    if (world->observer_count) {
        tw_destruction destruction = {world->destruction, entity, .despawning = true};
        world->destruction = &destruction;
        for (uint32_t store = TW_STORE_ALIVE; store < tw_store_count(world); store++) {
            if (world->stores[store].last_notified) tw_notify_removal(world, store, entity, reason);
        }
        world->destruction = destruction.outer;
    }

    tw_location place;
    if (tw_locate(world, entity, &place)) update_freed_block(world, entity, place);
}

tw_result tw_apply_despawn(tw_world *world, tw_entity entity, tw_despawn_reason reason) {
    tw_location place;
    tw_result result = tw_locate_to_change(world, "destroy", entity, &place);
    if (result == TW_OK) despawn(world, entity, reason);
    return result;
}

/* Leaves first, and with no recursion, since a chain may be a million long. Nothing can be
 * attached to the tree meanwhile, so it only shrinks. */
TW_OUT_OF_LINE static void destroy_tree(tw_world *world, tw_entity root) {
    tw_destruction destruction = {.outer = world->destruction, .entity = root};
    world->destruction = &destruction;
    for (tw_entity at = root; tw_entity_exists(world, root);) {
        tw_entity child = tw_entity_first_child(world, at);
        if (child == root)
            child = tw_entity_next_sibling(world, root); /* a mirror may hold a cycle */
        if (child) {
            at = child;
            continue;
        }

        tw_entity parent = tw_entity_parent(world, at);
        uint64_t attachments = world->attachments;
        despawn(world, at, TW_DESPAWN_DESTROYED);
        bool undisturbed = attachments == world->attachments && tw_entity_exists(world, parent);
        at = undisturbed ? parent : root; /* an observer may have rearranged the tree */
    }
    world->destruction = destruction.outer;
}

tw_result tw_entity_destroy(tw_world *world, tw_entity entity) {
    tw_location place;
    if (world->lock || !tw_locate(world, entity, &place)) {
        return tw_refuse(world, "destroy", entity);
    }

    if (world->first_children.count || world->observer_count) {
        destroy_tree(world, entity);
    } else {
        update_freed_block(world, entity, place);
    }
    return TW_OK;
}

void tw_world_clear(tw_world *world) {
    if (world->lock) {
        tw_refuse_locked(world, "clear the world");
        return;
    }

    bool was_clearing = world->clearing;
    world->clearing = true;
    for (tw_entity entity = 0; (entity = tw_entity_next(world, entity));) {
        tw_entity_destroy(world, entity);
    }
    world->clearing = was_clearing;
}

bool tw_entity_exists(const tw_world *world, tw_entity entity) {
    tw_location place;
    return tw_locate(world, entity, &place);
}

tw_entity tw_entity_at(const tw_world *world, uint32_t index) {
    tw_location place = tw_location_of(&world->directory, index);
    return alive_in(world, place.slot) >> place.bit & 1 ? tw_entity_in(&world->directory, place)
                                                        : 0;
}

tw_entity tw_entity_next(const tw_world *world, tw_entity after) {
    uint32_t from = after ? TW_MIN(tw_entity_index(after), (uint32_t)TW_INDEX_END) + 1 : 0;
    return tw_table_next(tw_table_of(world, TW_STORE_ALIVE), &world->directory, from);
}

uint32_t tw_entity_count(const tw_world *world) {
    return world->entity_count;
}
