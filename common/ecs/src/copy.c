/* Copying a world. The copy takes the original's slots and rows, so every array is copied as it is.
 * All memory is found first, so that a failure changes nothing. */
#include "state.h"

#include "base/memory.h"
#include "ecs/tick.h"
#include "ecs/visibility.h"

/* Whether a store of `to` has a counterpart in `from` whose values are plain bytes. */
static bool is_copied(const tw_world *to, const tw_world *from, uint32_t store) {
    if (store <= tw_store_of(tw_schema_type_count(to))) return true;
    if (store >= tw_store_count(from)) return false;

    const tw_component_store *ours = &to->stores[store];
    const tw_component_store *theirs = &from->stores[store];
    return !ours->destroy && !theirs->destroy && ours->type.size == theirs->type.size &&
           strcmp(ours->type.name, theirs->type.name) == 0;
}

static bool reserve(tw_world *to, const tw_world *from) {
    const tw_allocator *allocator = &to->desc.allocator;
    const tw_directory *directory = &from->directory;
    for (uint32_t i = 0; i < tw_store_count(to); i++) {
        if (!is_copied(to, from, i)) continue;

        tw_component_store *store = &to->stores[i];
        const tw_table *source = tw_table_of(from, i);
        if (!tw_table_reserve_copy(&store->table, source, directory, allocator) ||
            (store->last_notified &&
             !tw_table_reserve_copy(store->last_notified, source, directory, allocator))) {
            return false;
        }
    }

    return tw_directory_reserve_copy(&to->directory, directory, allocator) &&
           tw_index_allocator_reserve_copy(&to->indices, &from->indices, directory, allocator) &&
           tw_map_reserve(&to->first_children, allocator, from->first_children.count) &&
           tw_map_reserve(&to->names, allocator, from->names.count) &&
           tw_events_reserve(to, from->events.count) && tw_roster_reserve(to, from->roster.count);
}

static void copy_stores(tw_world *to, const tw_world *from) {
    const tw_table empty = {0};
    for (uint32_t i = 0; i < tw_store_count(to); i++) tw_store_drop_all(to, i);

    for (uint32_t i = 0; i < tw_store_count(to); i++) {
        tw_component_store *store = &to->stores[i];
        const tw_table *source = is_copied(to, from, i) ? tw_table_of(from, i) : &empty;
        tw_table_copy(&store->table, source);
        if (store->last_notified) tw_table_copy(store->last_notified, source);
    }
}

static void copy_roster(tw_roster *to, const tw_roster *from) {
    to->count = from->count;
    if (from->count) memcpy(to->records, from->records, (size_t)from->count * from->record_size);
}

tw_result tw_world_copy(tw_world *to, const tw_world *from, tw_error *err) {
    if (to == from) return TW_OK;
    if (to->desc.schema != from->desc.schema || to->desc.mirror != from->desc.mirror) {
        return tw_fail(err, TW_ERR_ARGUMENT,
                       "a copy needs the same schema object and `mirror` as its original");
    }
    tw_result result = tw_world_require_idle(to, "replace a world", err);
    if (result != TW_OK) return result;
    if (from->entity_count > to->desc.capacity) {
        return tw_fail(err, TW_ERR_LIMIT, "%u entities do not fit a world with a capacity of %u",
                       from->entity_count, to->desc.capacity);
    }
    to->changes++;
    if (!reserve(to, from)) return tw_no_memory(err);

    if (to->watch.before_copy) to->watch.before_copy(to->host);
    copy_stores(to, from);
    tw_directory_copy(&to->directory, &from->directory);
    for (uint32_t i = 0; i < tw_store_count(to); i++) tw_store_find_fast_ends(to, i);
    tw_index_allocator_copy(&to->indices, &from->indices);
    tw_map_copy(&to->first_children, &from->first_children);
    tw_map_copy(&to->names, &from->names);
    tw_events_copy(to, from);

    if (!to->host) copy_roster(&to->roster, &from->roster); /* a server's follows its clients */
    to->entity_count = from->entity_count;
    to->tick = from->tick;
    to->visibility_changes++;
    to->replacements++;
    return TW_OK;
}

uint64_t tw_world_replacements(const tw_world *world) {
    return world->replacements;
}
