/* Built-in columns: an entity's owner, teleports, activity, name and visibility. Each is a
 * store that holds only the entities for which it is not zero. */
#include "state.h"

#include "ecs/apply.h"
#include "ecs/visibility.h"

/* A NULL `value` takes the entity out of the store. */
static tw_result set_builtin(tw_world *world, const char *action, uint32_t store, tw_entity entity,
                             const void *value) {
    tw_location place;
    tw_result result = tw_locate_to_change(world, action, entity, &place);
    if (result != TW_OK) return result;

    if (value) return tw_store_put(world, store, place, value) ? TW_OK : TW_ERR_MEMORY;
    tw_store_erase(world, store, place);
    return TW_OK;
}

tw_player tw_entity_owner(const tw_world *world, tw_entity entity) {
    const tw_player *owner = tw_value_of(world, TW_STORE_OWNER, entity);
    return owner ? *owner : 0;
}

tw_result tw_entity_set_owner(tw_world *world, tw_entity entity, tw_player owner) {
    return set_builtin(world, "set the owner of", TW_STORE_OWNER, entity, owner ? &owner : NULL);
}

/* The count of teleports, and that of activations in the byte above it. */
static uint16_t counts_of(const tw_world *world, tw_entity entity) {
    const uint16_t *counts = tw_value_of(world, TW_STORE_TELEPORTS, entity);
    return counts ? *counts : 0;
}

uint8_t tw_entity_teleports(const tw_world *world, tw_entity entity) {
    return (uint8_t)counts_of(world, entity);
}

uint8_t tw_entity_activations(const tw_world *world, tw_entity entity) {
    return (uint8_t)(counts_of(world, entity) >> 8);
}

static tw_result set_counts(tw_world *world, const char *action, tw_entity entity,
                            uint16_t counts) {
    return set_builtin(world, action, TW_STORE_TELEPORTS, entity, counts ? &counts : NULL);
}

static tw_result count_teleport(tw_world *world, tw_entity entity) {
    uint16_t counts = counts_of(world, entity);
    return set_counts(world, "teleport", entity,
                      (uint16_t)((counts & 0xFF00) | (uint8_t)(counts + 1)));
}

/* NULL when it has none. */
static const tw_field *position_of(const tw_world *world, tw_entity entity) {
    for (uint32_t i = 0; i < world->pose_source_count; i++) {
        const tw_pose_source *source = &world->pose_sources[i];
        if (source->axes[0] && tw_value_of(world, tw_store_of(source->component), entity))
            return source->axes[0];
    }
    return NULL;
}

/* A client may have a rider and its vehicle from different ticks. The rider's own count then says
 * whether it was aboard. A mirror may hold a cycle, which leads back to `top`. */
static tw_result teleport_riders(tw_world *world, tw_entity top, tw_entity parent, int depth) {
    tw_result result = TW_OK;
    for (tw_entity child = tw_entity_first_child(world, parent);
         child && result == TW_OK && depth < TW_MAX_ATTACHMENT_DEPTH;
         child = tw_entity_next_sibling(world, child)) {
        const tw_field *position = position_of(world, child);
        if (child == top || (position && !(position->flags & TW_RELATIVE))) continue;
        if (position) result = count_teleport(world, child);
        if (result == TW_OK) result = teleport_riders(world, top, child, depth + 1);
    }
    return result;
}

tw_result tw_entity_teleport(tw_world *world, tw_entity entity) {
    tw_result result = count_teleport(world, entity);
    return result == TW_OK ? teleport_riders(world, entity, entity, 0) : result;
}

tw_result tw_apply_builtins(tw_world *world, tw_entity entity, tw_entity parent, uint16_t counts) {
    tw_result result = set_counts(world, "teleport", entity, counts);
    return result == TW_OK ? tw_attach_to_parent(world, entity, parent) : result;
}

bool tw_entity_is_active(const tw_world *world, tw_entity entity) {
    tw_location place;
    return tw_locate(world, entity, &place) &&
           !tw_table_has(tw_table_of(world, TW_STORE_INACTIVE), place);
}

tw_result tw_entity_set_active(tw_world *world, tw_entity entity, bool active) {
    const char *action = active ? "activate" : "deactivate";
    if (active && tw_entity_exists(world, entity) && !tw_entity_is_active(world, entity)) {
        tw_result result =
            set_counts(world, action, entity, (uint16_t)(counts_of(world, entity) + 0x100));
        if (result != TW_OK) return result;
    }
    return set_builtin(world, action, TW_STORE_INACTIVE, entity, active ? NULL : &active);
}

const char *tw_entity_name(const tw_world *world, tw_entity entity) {
    return tw_value_of(world, TW_STORE_NAME, entity);
}

tw_entity tw_entity_find(const tw_world *world, const char *name) {
    tw_entity entity = name ? tw_map_get(&world->names, tw_hash_text(name)) : 0;
    return entity && strcmp(tw_entity_name(world, entity), name) == 0 ? entity : 0;
}

void tw_forget_name(tw_world *world, tw_entity entity) {
    const char *name = tw_entity_name(world, entity);
    if (name) tw_map_remove(&world->names, tw_hash_text(name));
}

tw_result tw_entity_set_name(tw_world *world, tw_entity entity, const char *name) {
    tw_location place;
    tw_result result = tw_locate_to_change(world, "name", entity, &place);
    if (result != TW_OK) return result;
    if (!name || !*name) {
        tw_forget_name(world, entity);
        tw_store_erase(world, TW_STORE_NAME, place);
        return TW_OK;
    }

    char padded[TW_NAME_SIZE] = {0};
    size_t size = strlen(name) + 1;
    if (size > sizeof padded) return TW_ERR_LIMIT;
    memcpy(padded, name, size);

    /* Two names with one 64-bit hash count as the same. */
    uint64_t hash = tw_hash_text(name);
    tw_entity bearer = tw_map_get(&world->names, hash);
    if (bearer && bearer != entity) return TW_ERR_EXISTS;
    if (!tw_map_reserve(&world->names, &world->desc.allocator, world->names.count + 1) ||
        !tw_store_reserve(world, TW_STORE_NAME, place)) {
        return TW_ERR_MEMORY;
    }

    tw_forget_name(world, entity);
    tw_map_put(&world->names, hash, entity);
    tw_store_put(world, TW_STORE_NAME, place, padded);
    return TW_OK;
}

tw_stored_visibility tw_entity_visibility(const tw_world *world, tw_entity entity) {
    const tw_stored_visibility *stored = tw_value_of(world, TW_STORE_VISIBILITY, entity);
    return stored ? *stored : (tw_stored_visibility){0};
}

/* Goes straight to the table and leaves `changes` alone, which other systems may be reading. */
tw_result tw_entity_set_visibility(tw_world *world, tw_entity entity,
                                   tw_stored_visibility visibility) {
    tw_table *table = &world->stores[TW_STORE_VISIBILITY].table;
    tw_directory *directory = &world->directory;
    tw_location place;
    if (!tw_locate(world, entity, &place)) return TW_ERR_NOT_FOUND;

    if (!tw_visibility_equal(visibility, (tw_stored_visibility){0})) {
        if (!tw_table_reserve(table, directory, &world->desc.allocator, place))
            return TW_ERR_MEMORY;
        tw_table_insert(table, directory, place.slot, tw_bit(place.bit));
        directory->blocks[place.slot].tables |= tw_bit(TW_STORE_VISIBILITY);
        tw_store_write(world, TW_STORE_VISIBILITY, place, &visibility);
    } else if (tw_table_has(table, place)) {
        tw_table_erase(table, directory, place);
    }
    world->visibility_changes++;
    return TW_OK;
}

uint64_t tw_world_visibility_changes(const tw_world *world) {
    return world->visibility_changes;
}
