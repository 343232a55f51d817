/* Components: reading, adding, overwriting and removing them. Each common call has a short path for
 * a plain store, and leaves destructors, observers and mistakes to a general one. */
#include "state.h"

#include "ecs/apply.h"

/* Whether the id is that of its index's entity, or of its last. The index is below `direct_end`. */
static inline bool is_current(const tw_world *world, tw_entity entity) {
    const uint32_t *generations = tw_generations(&world->directory, 1);
    return generations[tw_entity_index(entity)] == tw_entity_generation(entity);
}

TW_OUT_OF_LINE static void *get_anyhow(const tw_world *world, tw_entity entity,
                                       tw_type_id component) {
    tw_location place;
    bool found =
        tw_is_type(world, component) && tw_locate_in(world, tw_store_of(component), entity, &place);
    if (world->desc.strict && found) tw_check_access(world, component, false);
    if (world->desc.strict && !found) tw_note_absent(world, entity, component);
    return found ? tw_value_at(world, tw_store_of(component), place) : NULL;
}

void *tw_get(const tw_world *world, tw_entity entity, tw_type_id component) {
    uint32_t index = tw_entity_index(entity);
    if (!tw_is_type(world, component)) return get_anyhow(world, entity, component);
    const tw_component_store *store = &world->stores[tw_store_of(component)];
    if (index >= store->fast_read_end) return get_anyhow(world, entity, component);

    tw_location place = tw_direct_location(index);
    const tw_cell *cell = &store->table.cells[place.slot];
    if (!is_current(world, entity) || !(cell->present >> place.bit & 1)) return NULL;
    return cell->page + (size_t)place.bit * store->table.size;
}

tw_lookup tw_lookup_begin(const tw_world *world, tw_type_id component) {
    tw_lookup lookup = {world, &world->changes, world->changes, .component = component};
    if (!tw_is_type(world, component)) return lookup;

    const tw_component_store *store = &world->stores[tw_store_of(component)];
    lookup.generations = tw_generations(&world->directory, 1);
    lookup.cells = store->fast_read_end ? &store->table.cells[1] : NULL;
    lookup.size = store->table.size;
    lookup.end_index = store->fast_read_end;
    return lookup;
}

bool tw_has(const tw_world *world, tw_entity entity, tw_type_id component) {
    tw_location place;
    return tw_is_type(world, component) &&
           tw_locate_in(world, tw_store_of(component), entity, &place);
}

/* The first entity that has it, active or not. */
static tw_entity holder_of(const tw_world *world, tw_type_id singleton) {
    if (!tw_is_type(world, singleton)) return 0;
    return tw_table_next(tw_table_of(world, tw_store_of(singleton)), &world->directory, 0);
}

static bool is_singleton(const tw_world *world, tw_type_id id) {
    return tw_is_type(world, id) && world->stores[tw_store_of(id)].type.role == TW_ROLE_SINGLETON;
}

static void overwrite(tw_world *world, uint32_t store, tw_location place, const void *value,
                      void *old) {
    void *current = tw_value_at(world, store, place);
    uint32_t size = tw_table_of(world, store)->size;
    if (old && old == value) {
        for (unsigned char *a = current, *b = old; size--; a++, b++) {
            unsigned char kept = *a;
            *a = *b;
            *b = kept;
        }
        return;
    }

    if (old) {
        tw_copy_value(old, current, size);
    } else if (value != current) {
        tw_store_drop(world, store, place);
    }
    tw_store_write(world, store, place, value);
}

TW_OUT_OF_LINE tw_result tw_replace(tw_world *world, tw_entity entity, tw_type_id component,
                                    const void *value, void *old, bool *had) {
    tw_location place;
    if (had) *had = false;
    if (!tw_is_component(world, component) || !tw_locate(world, entity, &place)) {
        return tw_refuse_component(world, "set", entity, component);
    }

    uint32_t store = tw_store_of(component);
    if (tw_table_has(tw_table_of(world, store), place)) {
        if (had) *had = true;
        tw_check_access(world, component, true);
        overwrite(world, store, place, value, old);
    } else if (world->lock) {
        return tw_refuse_component(world, "add", entity, component);
    } else if (is_singleton(world, component) && holder_of(world, component)) {
        return TW_ERR_EXISTS;
    } else if (!tw_store_put(world, store, place, value)) {
        return TW_ERR_MEMORY;
    }

    if (!world->lock) tw_notify_changes(world, store, entity);
    return TW_OK;
}

/* Whether the id is current, and there is nothing to see to but the component's cell. */
static inline bool takes_fast_path(const tw_world *world, tw_entity entity, tw_type_id component) {
    return tw_is_type(world, component) && !world->lock &&
           tw_entity_index(entity) < world->stores[tw_store_of(component)].fast_write_end &&
           is_current(world, entity);
}

tw_result tw_set(tw_world *world, tw_entity entity, tw_type_id component, const void *value) {
    if (!takes_fast_path(world, entity, component))
        return tw_replace(world, entity, component, value, NULL, NULL);

    /* An empty cell may have no page, and its summary would change. */
    const tw_component_store *store = &world->stores[tw_store_of(component)];
    tw_location place = tw_direct_location(tw_entity_index(entity));
    tw_cell *cell = &store->table.cells[place.slot];
    if (!cell->present || !tw_table_has(tw_table_of(world, TW_STORE_ALIVE), place)) {
        return tw_replace(world, entity, component, value, NULL, NULL);
    }

    uint32_t size = store->table.size;
    if (!value) value = store->type.defaults;
    world->changes += ~cell->present >> place.bit & 1;
    cell->present |= tw_bit(place.bit);
    if (size) tw_copy_value(cell->page + (size_t)place.bit * size, value, size);
    return TW_OK;
}

TW_OUT_OF_LINE tw_result tw_take(tw_world *world, tw_entity entity, tw_type_id component,
                                 void *old) {
    if (world->lock || !tw_has(world, entity, component)) {
        return tw_refuse_component(world, "remove", entity, component);
    }

    uint32_t store = tw_store_of(component);
    tw_location place;
    tw_notify_removal(world, store, entity, TW_DESPAWN_DESTROYED);
    if (!tw_locate_in(world, store, entity, &place)) return TW_ERR_NOT_FOUND;

    if (old) {
        tw_copy_value(old, tw_value_at(world, store, place), tw_table_of(world, store)->size);
    } else {
        tw_store_drop(world, store, place);
    }
    tw_store_erase(world, store, place);
    return TW_OK;
}

tw_result tw_unset(tw_world *world, tw_entity entity, tw_type_id component) {
    if (!takes_fast_path(world, entity, component)) return tw_take(world, entity, component, NULL);

    tw_location place = tw_direct_location(tw_entity_index(entity));
    tw_cell *cell = &world->stores[tw_store_of(component)].table.cells[place.slot];
    uint64_t others = cell->present & ~tw_bit(place.bit);
    if (!others || others == cell->present) return tw_take(world, entity, component, NULL);

    cell->present = others;
    world->changes++;
    return TW_OK;
}

tw_result tw_apply_component(tw_world *world, tw_entity entity, tw_type_id component, void **out) {
    tw_location place;
    *out = NULL;
    if (!tw_is_component(world, component) || !tw_locate(world, entity, &place)) {
        return tw_refuse_component(world, "set", entity, component);
    }

    uint32_t store = tw_store_of(component);
    bool present = tw_table_has(tw_table_of(world, store), place);
    if (!present && !tw_store_put(world, store, place, NULL)) return TW_ERR_MEMORY;
    *out = tw_value_at(world, store, place);
    return TW_OK;
}

tw_result tw_entity_reset(tw_world *world, tw_entity entity) {
    if (!tw_entity_exists(world, entity)) return tw_refuse(world, "reset", entity);

    for (tw_type_id id = 1; id <= world->type_count; id++) {
        if (tw_has(world, entity, id)) tw_set(world, entity, id, NULL);
    }
    return TW_OK;
}

tw_result tw_entity_strip(tw_world *world, tw_entity entity, const tw_type_id *keep) {
    tw_location place;
    tw_result result = tw_locate_to_change(world, "strip", entity, &place);
    if (result != TW_OK) return result;

    for (tw_type_id id = 1; id <= world->type_count; id++) {
        bool kept = keep && tw_listed(keep, UINT32_MAX, id);
        if (!kept && tw_has(world, entity, id)) tw_unset(world, entity, id);
    }
    return TW_OK;
}

static bool check_singleton(const tw_world *world, tw_type_id id) {
    if (is_singleton(world, id)) return true;
    tw_warn(world, "%s is no singleton", tw_type_label(world, id));
    return false;
}

void *tw_singleton(const tw_world *world, tw_type_id singleton) {
    if (!check_singleton(world, singleton)) return NULL;
    tw_entity holder = holder_of(world, singleton);
    return holder ? tw_get(world, holder, singleton) : NULL;
}

tw_result tw_singleton_set(tw_world *world, tw_type_id singleton, const void *value) {
    if (!check_singleton(world, singleton)) return TW_ERR_ARGUMENT;
    tw_entity holder = holder_of(world, singleton);
    if (holder) return tw_set(world, holder, singleton, value);

    uint32_t slot = 0;
    uint64_t rows = 0;
    tw_result result = tw_create_rows(world, 0, 1, &slot, &rows);
    if (result != TW_OK) return result;

    tw_location place = {slot, tw_first_row(rows)};
    if (!tw_store_put(world, tw_store_of(singleton), place, value)) {
        tw_uncreate_rows(world, slot, rows);
        return TW_ERR_MEMORY;
    }
    tw_apply_notify(world, tw_entity_in(&world->directory, place));
    return TW_OK;
}
