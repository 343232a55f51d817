/* Parents and children. A child stores its parent's id and its neighbours in a ring of siblings.
 * The first child is found by the parent's id in a map, so that a mirror can hold the children of a
 * parent that it does not have. */
#include "state.h"

static tw_siblings *siblings_of(const tw_world *world, tw_entity child) {
    tw_location place = tw_location_of(&world->directory, tw_entity_index(child));
    return tw_value_at(world, TW_STORE_SIBLINGS, place);
}

tw_entity tw_entity_parent(const tw_world *world, tw_entity entity) {
    const tw_entity *parent = tw_value_of(world, TW_STORE_PARENT, entity);
    return parent ? *parent : 0;
}

tw_entity tw_entity_first_child(const tw_world *world, tw_entity parent) {
    return tw_map_get(&world->first_children, parent);
}

tw_entity tw_entity_next_sibling(const tw_world *world, tw_entity child) {
    tw_entity parent = tw_entity_parent(world, child);
    if (!parent) return 0;
    tw_entity next = siblings_of(world, child)->next;
    return next == tw_entity_first_child(world, parent) ? 0 : next;
}

void tw_detach_from_parent(tw_world *world, tw_entity entity) {
    tw_entity parent = tw_entity_parent(world, entity);
    if (!parent) return;

    tw_siblings ring = *siblings_of(world, entity);
    siblings_of(world, ring.previous)->next = ring.next;
    siblings_of(world, ring.next)->previous = ring.previous;
    if (ring.next == entity) {
        tw_map_remove(&world->first_children, parent);
    } else if (tw_entity_first_child(world, parent) == entity) {
        tw_map_put(&world->first_children, parent, ring.next);
    }

    tw_location place = tw_location_of(&world->directory, tw_entity_index(entity));
    tw_store_erase(world, TW_STORE_PARENT, place);
    tw_store_erase(world, TW_STORE_SIBLINGS, place);
}

tw_result tw_attach_to_parent(tw_world *world, tw_entity entity, tw_entity parent) {
    if (tw_entity_parent(world, entity) == parent) return TW_OK;

    tw_map *first_children = &world->first_children;
    tw_location place = tw_location_of(&world->directory, tw_entity_index(entity));
    if (parent &&
        (!tw_map_reserve(first_children, &world->desc.allocator, first_children->count + 1) ||
         !tw_store_reserve(world, TW_STORE_PARENT, place) ||
         !tw_store_reserve(world, TW_STORE_SIBLINGS, place))) {
        return TW_ERR_MEMORY;
    }

    world->attachments++;
    tw_detach_from_parent(world, entity);
    if (!parent) return TW_OK;

    tw_siblings ring = {entity, entity};
    tw_entity first = tw_entity_first_child(world, parent);
    if (first) {
        ring = (tw_siblings){.previous = siblings_of(world, first)->previous, .next = first};
        siblings_of(world, ring.previous)->next = entity;
        siblings_of(world, first)->previous = entity;
    } else {
        tw_map_put(first_children, parent, entity);
    }
    tw_store_put(world, TW_STORE_PARENT, place, &parent);
    tw_store_put(world, TW_STORE_SIBLINGS, place, &ring);
    return TW_OK;
}

static bool descends_from(const tw_world *world, tw_entity entity, tw_entity ancestor) {
    const tw_world *context = world->context;
    if (!context && !tw_entity_first_child(world, ancestor)) return entity == ancestor;

    /* Counted, since a mirror may hold a cycle. */
    uint32_t most = world->entity_count + (context ? context->entity_count : 0);
    for (uint32_t steps = 0; entity && steps < most; steps++) {
        if (entity == ancestor) return true;
        entity = tw_entity_parent(tw_holder_of(world, entity), entity);
    }
    return false;
}

static bool is_being_destroyed(const tw_world *world, tw_entity entity) {
    for (const tw_destruction *at = world->destruction; at; at = at->outer) {
        if (descends_from(world, entity, at->entity)) return true;
    }
    return false;
}

tw_result tw_entity_set_parent(tw_world *world, tw_entity entity, tw_entity parent) {
    tw_location place;
    tw_result result = tw_locate_to_change(world, "set the parent of", entity, &place);
    if (result != TW_OK) return result;
    if (parent && !tw_entity_exists(tw_holder_of(world, parent), parent)) {
        return tw_refuse(world, "attach a child to", parent);
    }
    if (parent && parent != tw_entity_parent(world, entity) && is_being_destroyed(world, parent)) {
        tw_warn(world, "cannot attach a child to entity %u:%u: it is being destroyed",
                tw_entity_index(parent), tw_entity_generation(parent));
        return TW_ERR_NOT_FOUND;
    }
    if (descends_from(world, parent, entity)) {
        tw_warn(world, "cannot make entity %u:%u its own ancestor", tw_entity_index(entity),
                tw_entity_generation(entity));
        return TW_ERR_ARGUMENT;
    }
    return tw_attach_to_parent(world, entity, parent);
}
