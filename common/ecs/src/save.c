/* A world's entities as bytes. All numbers are varints.
 *
 *     tick, block count, then for each block in order:
 *         its number, its kind, its alive and inactive words, and 64 generations
 *     owners, teleports, names and parents: each a list of (entity, value) that ends with entity 0
 *
 * Parents are listed in the order of each family's children, so attaching them in turn restores it.
 *
 * *Numbered built-ins* follow: each is its number and such a list, in ascending order, and number 0
 * ends them. One that no entity has is left out, so a new one changes no save that lacks it.
 */
#include "state.h"

#include "base/memory.h"
#include "ecs/apply.h"
#include "ecs/save.h"
#include "ecs/visibility.h"

#include <inttypes.h>

static void write_block(const tw_world *world, uint32_t slot, tw_buffer *out) {
    const tw_index_block *block = &world->directory.blocks[slot];
    tw_put_varint(out, block->number);
    tw_put_varint(out, block->kind);
    tw_put_varint(out, tw_table_word(tw_table_of(world, TW_STORE_ALIVE), slot));
    tw_put_varint(out, tw_table_word(tw_table_of(world, TW_STORE_INACTIVE), slot));
    for (uint32_t bit = 0; bit < TW_BLOCK_ROWS; bit++)
        tw_put_varint(out, tw_generations(&world->directory, slot)[bit]);
}

/* Returns their number. A NULL `out` only counts them. */
static uint32_t write_blocks(const tw_world *world, tw_buffer *out) {
    const tw_region *regions = world->directory.regions;
    uint32_t count = 0;
    for (uint32_t region = regions[0].next; region; region = regions[region].next) {
        for (uint32_t i = 0; i < TW_REGION_BLOCKS; i++) {
            if (!regions[region].slots[i]) continue;
            if (out) write_block(world, regions[region].slots[i], out);
            count++;
        }
    }
    return count;
}

static void write_family(const tw_world *world, tw_entity entity, tw_buffer *out) {
    tw_entity parent = tw_entity_parent(world, entity);
    if (tw_entity_first_child(world, parent) != entity) return;

    for (tw_entity child = entity; child; child = tw_entity_next_sibling(world, child)) {
        tw_put_varint(out, child);
        tw_put_varint(out, parent);
    }
}

static void write_builtin(const tw_world *world, uint32_t store, tw_entity entity, tw_buffer *out) {
    if (store == TW_STORE_PARENT) {
        write_family(world, entity, out);
        return;
    }

    tw_put_varint(out, entity);
    if (store == TW_STORE_NAME) {
        const char *name = tw_entity_name(world, entity);
        tw_put_blob(out, name, strlen(name));
    } else if (store == TW_STORE_VISIBILITY) {
        tw_stored_visibility visibility = tw_entity_visibility(world, entity);
        tw_put_varint(out, visibility.seen);
        tw_put_varint(out, visibility.with);
        tw_put_varint(out, visibility.group);
        tw_put_varint(out, visibility.priority);
    } else {
        tw_put_varint(out, store == TW_STORE_OWNER
                               ? tw_entity_owner(world, entity)
                               : *(const uint16_t *)tw_value_of(world, store, entity));
    }
}

static const uint32_t saved_builtins[] = {TW_STORE_OWNER, TW_STORE_TELEPORTS, TW_STORE_NAME,
                                          TW_STORE_PARENT};

/* Numbered from 1. Saves hold the numbers, so add only to the end. */
static const uint32_t numbered_builtins[] = {TW_STORE_VISIBILITY};

static void write_list(const tw_world *world, uint32_t store, tw_buffer *out) {
    const tw_table *table = tw_table_of(world, store);
    tw_entity entity = tw_table_next(table, &world->directory, 0);
    while (entity) {
        write_builtin(world, store, entity, out);
        entity = tw_table_next(table, &world->directory, tw_entity_index(entity) + 1);
    }
    tw_put_varint(out, 0);
}

void tw_world_write_entities(const tw_world *world, tw_buffer *out) {
    tw_put_varint(out, world->tick);
    tw_put_varint(out, write_blocks(world, NULL));
    write_blocks(world, out);
    for (size_t i = 0; i < TW_COUNT(saved_builtins); i++) write_list(world, saved_builtins[i], out);
}

void tw_world_write_numbered_builtins(const tw_world *world, tw_buffer *out) {
    for (size_t i = 0; i < TW_COUNT(numbered_builtins); i++) {
        if (!tw_table_next(tw_table_of(world, numbered_builtins[i]), &world->directory, 0))
            continue;
        tw_put_varint(out, i + 1);
        write_list(world, numbered_builtins[i], out);
    }
    tw_put_varint(out, 0);
}

static tw_result read_row(tw_world *world, tw_cursor *in, tw_location place, bool alive) {
    tw_index_block *block = &world->directory.blocks[place.slot];
    uint64_t generation = tw_take_varint(in);
    if (generation > UINT32_MAX) return TW_ERR_FORMAT;

    if (alive) {
        uint32_t index = block->number * TW_BLOCK_ROWS + place.bit;
        return tw_apply_spawn(world, tw_entity_make(index, (uint32_t)generation));
    }
    tw_generations(&world->directory, place.slot)[place.bit] = (uint32_t)generation;
    if (generation == UINT32_MAX) block->spent |= tw_bit(place.bit);
    return TW_OK;
}

static tw_result read_block(tw_world *world, tw_cursor *in) {
    tw_directory *directory = &world->directory;
    uint64_t number = tw_take_varint(in);
    uint64_t kind = tw_take_varint(in);
    uint64_t alive = tw_take_varint(in);
    uint64_t inactive = tw_take_varint(in);
    bool is_local = number >= world->indices.end_block && number < TW_INDEX_END / TW_BLOCK_ROWS;
    if (is_local && !in->failed) return TW_ERR_ARGUMENT;
    if (in->failed || number >= world->indices.end_block || kind >= TW_KIND_COUNT ||
        inactive & ~alive || tw_block_slot(directory, (uint32_t)number)) {
        return TW_ERR_FORMAT;
    }

    uint32_t slot = tw_index_allocator_add_block(&world->indices, directory, &world->desc.allocator,
                                                 (uint32_t)number, (uint32_t)kind);
    if (!slot) return TW_ERR_MEMORY;

    for (tw_location place = {slot, 0}; place.bit < TW_BLOCK_ROWS; place.bit++) {
        tw_result result = read_row(world, in, place, alive >> place.bit & 1);
        if (result == TW_OK && inactive >> place.bit & 1) {
            result = tw_entity_set_active(world, tw_entity_in(directory, place), false);
        }
        if (result != TW_OK) return result;
    }
    tw_index_allocator_update(&world->indices, &directory->blocks[slot], alive);
    return TW_OK;
}

static tw_result read_name(tw_world *world, tw_cursor *in, tw_entity entity) {
    char name[TW_NAME_SIZE] = {0};
    size_t size = 0;
    const uint8_t *bytes = tw_take_blob(in, &size);
    if (!bytes || size >= sizeof name) return TW_ERR_FORMAT;
    return tw_entity_set_name(world, entity, memcpy(name, bytes, size));
}

static tw_result read_visibility(tw_world *world, tw_cursor *in, tw_entity entity) {
    uint64_t seen = tw_take_varint(in);
    tw_entity with = tw_take_varint(in);
    uint64_t group = tw_take_varint(in);
    uint64_t priority = tw_take_varint(in);
    if (seen >= TW_SEEN_COUNT || group > UINT32_MAX || priority > UINT16_MAX) return TW_ERR_FORMAT;

    tw_stored_visibility visibility = {with, (uint32_t)group, (uint16_t)priority, (uint8_t)seen};
    return tw_entity_set_visibility(world, entity, visibility);
}

static tw_result read_builtin(tw_world *world, tw_cursor *in, uint32_t store, tw_entity entity) {
    if (!tw_entity_exists(world, entity)) return TW_ERR_FORMAT;
    if (store == TW_STORE_NAME) return read_name(world, in, entity);
    if (store == TW_STORE_VISIBILITY) return read_visibility(world, in, entity);

    uint64_t value = tw_take_varint(in);
    if (store == TW_STORE_OWNER) return tw_entity_set_owner(world, entity, value);
    if (store == TW_STORE_TELEPORTS) {
        return value > UINT16_MAX ? TW_ERR_FORMAT
                                  : tw_apply_builtins(world, entity, 0, (uint16_t)value);
    }

    /* A cycle is let through: looking for one could take quadratic time, and it does no harm. So
     * is a parent that is not there, as in the save of a mirror. */
    bool is_id = tw_entity_generation(value) && tw_entity_index(value) < TW_LOCAL_INDEX;
    if (!world->desc.mirror && !is_id) return TW_ERR_FORMAT;
    return tw_attach_to_parent(world, entity, value);
}

static tw_result read_list(tw_world *world, tw_cursor *in, uint32_t store) {
    for (tw_entity entity; (entity = tw_take_varint(in));) {
        tw_result result = read_builtin(world, in, store, entity);
        if (result != TW_OK) return result;
    }
    return TW_OK;
}

static tw_result read_all(tw_world *world, tw_cursor *in) {
    world->tick = tw_take_varint(in);
    for (uint64_t blocks = tw_take_varint(in); blocks > 0; blocks--) {
        tw_result result = read_block(world, in);
        if (result != TW_OK) return result;
    }

    for (size_t i = 0; i < TW_COUNT(saved_builtins); i++) {
        tw_result result = read_list(world, in, saved_builtins[i]);
        if (result != TW_OK) return result;
    }
    return in->failed ? TW_ERR_FORMAT : TW_OK;
}

tw_result tw_world_read_entities(tw_world *world, tw_cursor *in, tw_error *err) {
    if (world->directory.block_count > 1) {
        return tw_fail(err, TW_ERR_ARGUMENT, "entities are read only into a new world");
    }

    switch (read_all(world, in)) {
    case TW_OK: return TW_OK;
    case TW_ERR_MEMORY: return tw_no_memory(err);
    case TW_ERR_ARGUMENT:
        return tw_fail(err, TW_ERR_FORMAT, "it has local entities, which only a mirror can hold");
    case TW_ERR_LIMIT:
        return tw_fail(err, TW_ERR_LIMIT, "it has more entities than the world's capacity of %u",
                       world->desc.capacity);
    default: return tw_fail(err, TW_ERR_FORMAT, "its list of entities is damaged");
    }
}

tw_result tw_world_read_numbered_builtins(tw_world *world, tw_cursor *in, tw_error *err) {
    tw_result result = TW_OK;
    for (uint64_t last = 0, number; result == TW_OK && (number = tw_take_varint(in));
         last = number) {
        /* To skip one would lose it in silence, and it might be what hides an entity. */
        if (number > TW_COUNT(numbered_builtins)) {
            return tw_fail(err, TW_ERR_VERSION,
                           "its entities have property %" PRIu64 ", which needs a later build",
                           number);
        }
        result =
            number > last ? read_list(world, in, numbered_builtins[number - 1]) : TW_ERR_FORMAT;
    }

    if (result == TW_ERR_MEMORY) return tw_no_memory(err);
    if (result == TW_OK && !in->failed) return TW_OK;
    return tw_fail(err, TW_ERR_FORMAT, "its entities' properties are damaged");
}
