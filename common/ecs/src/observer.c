/* Observers. An observed store has a second table, `last_notified`, and the pending changes are the
 * difference between the two. So nothing is queued, nothing is reported twice, and a write through
 * a pointer is noticed like any other. Spawns are the additions to TW_STORE_ALIVE.
 *
 * An observer may act on the very thing that later observers have yet to be notified of. Each of
 * those still gets the addition first, and gets the removal exactly if it got the addition. */
#include "state.h"

#include "base/memory.h"
#include "ecs/apply.h"
#include "ecs/tick.h"

enum {
    ON_ENTITY = TW_ON_SPAWN | TW_ON_DESPAWN,
    ON_COMPONENT = TW_ON_ADD | TW_ON_REMOVE | TW_ON_CHANGE,
    ON_ARRIVAL = TW_ON_SPAWN | TW_ON_ADD,
    ON_REMOVAL = TW_ON_DESPAWN | TW_ON_REMOVE,
    MAX_DEPTH = 1000 /* about half a megabyte of stack */
};

/* One observation on its way round the observers. These are on the C stack. */
typedef struct tw_dispatch {
    struct tw_dispatch *outer;
    struct tw_dispatch *earlier; /* the next outer one about the same entity and store */
    uint32_t depth;
    uint32_t store;
    uint32_t next;       /* the place of the next observer to call */
    uint64_t end_serial; /* observers that were added since it began are not called */
    bool outdated;       /* its subject has been removed */
    tw_observation observation;
} tw_dispatch;

static bool watch(tw_world *world, uint32_t store) {
    tw_component_store *self = &world->stores[store];
    const tw_allocator *allocator = &world->desc.allocator;
    if (self->last_notified) return true;

    tw_table *last_notified = tw_alloc(allocator, 1, sizeof *last_notified);
    if (!last_notified) return false;
    *last_notified = (tw_table){.size = self->table.size, .align = self->table.align};
    if (!tw_table_reserve_copy(last_notified, &self->table, &world->directory, allocator)) {
        tw_table_free(last_notified, allocator);
        tw_free(allocator, last_notified, 1, sizeof *last_notified);
        return false;
    }

    tw_table_copy(last_notified, &self->table);
    self->last_notified = last_notified;
    self->plain = false;
    tw_store_find_fast_ends(world, store);
    return true;
}

tw_result tw_observer_add(tw_world *world, const tw_observer_desc *desc, tw_error *err) {
    if (!desc->call || !(desc->on & (ON_ENTITY | ON_COMPONENT))) {
        return tw_fail(err, TW_ERR_ARGUMENT,
                       "an observer needs a function, and something to observe");
    }
    if (desc->on & ON_COMPONENT && !tw_is_component(world, desc->component)) {
        return tw_fail(err, TW_ERR_ARGUMENT, "cannot observe type %u, which is no component",
                       desc->component);
    }
    tw_result result = tw_world_require_unlocked(world, "add an observer", err);
    if (result != TW_OK) return result;

    if (!tw_reserve(&world->desc.allocator, &world->observers, &world->observer_capacity,
                    world->observer_count + 1, sizeof *world->observers) ||
        (desc->on & ON_ENTITY && !watch(world, TW_STORE_ALIVE)) ||
        (desc->on & ON_COMPONENT && !watch(world, tw_store_of(desc->component)))) {
        return tw_no_memory(err);
    }

    /* Removed observers keep their places, as a call may be under way; the last ones are reused. */
    uint32_t place = world->observer_count;
    while (place && !world->observers[place - 1].desc.call) place--;
    world->observers[place] = (tw_observer){*desc, world->observers_added++};
    world->observer_count = place + 1;
    return TW_OK;
}

void tw_observer_remove(tw_world *world, void (*call)(void *, const tw_observation *), void *user) {
    for (uint32_t i = 0; i < world->observer_count; i++) {
        tw_observer_desc *observer = &world->observers[i].desc;
        if (observer->call == call && observer->user == user) observer->call = NULL;
    }
}

/* The innermost dispatch about this, or NULL. */
static tw_dispatch *dispatch_about(const tw_world *world, uint32_t store, tw_entity entity) {
    tw_dispatch *at = world->dispatch;
    while (at && (at->store != store || at->observation.entity != entity)) at = at->outer;
    return at;
}

static bool is_for(const tw_dispatch *dispatch, const tw_observer *observer) {
    const tw_observation *observation = &dispatch->observation;
    return observer->desc.call && observer->serial < dispatch->end_serial &&
           observer->desc.on & observation->what &&
           (!observation->component || observer->desc.component == observation->component);
}

/* Whether the observer at `place` is still waiting its turn to be notified of the addition. */
static bool awaits_addition(const tw_world *world, const tw_dispatch *dispatch, uint32_t place) {
    for (const tw_dispatch *at = dispatch->earlier; at && !at->outdated; at = at->earlier) {
        if (at->observation.what & ON_ARRIVAL) {
            return place >= at->next && is_for(at, &world->observers[place]);
        }
    }
    return false;
}

static void call_observers(tw_world *world, tw_dispatch *dispatch) {
    tw_observation *observation = &dispatch->observation;
    while (dispatch->next < world->observer_count && !dispatch->outdated) {
        uint32_t at = dispatch->next++;
        const tw_observer *observer = &world->observers[at];
        if (!is_for(dispatch, observer) || awaits_addition(world, dispatch, at)) continue;

        observation->value = tw_value_of(world, dispatch->store, observation->entity);
        observer->desc.call(observer->desc.user, observation);
    }
}

/* Runs a dispatch, which is new or has taken over from an outer one. */
static void run(tw_world *world, tw_dispatch *dispatch) {
    dispatch->outer = world->dispatch;
    dispatch->depth = dispatch->outer ? dispatch->outer->depth + 1 : 1;
    world->dispatch = dispatch;
    if (dispatch->depth == MAX_DEPTH) {
        tw_log(&world->desc.logger, TW_LOG_ERROR,
               "observers are nested %d deep, so the innermost can only change values", MAX_DEPTH);
        world->lock = TW_LOCK_DEPTH;
    }

    call_observers(world, dispatch);
    world->lock = TW_UNLOCKED;
    world->dispatch = dispatch->outer;
}

static void notify(tw_world *world, uint32_t store, tw_observation observation) {
    observation.world = world;
    observation.component = store == TW_STORE_ALIVE ? 0 : tw_type_of(store);
    run(world, &(tw_dispatch){.earlier = dispatch_about(world, store, observation.entity),
                              .store = store,
                              .end_serial = world->observers_added,
                              .observation = observation});
}

/* Its removal is being reported, or has been. To report it as added would undo that for good. */
static bool is_leaving(const tw_world *world, uint32_t store, tw_entity entity) {
    for (const tw_destruction *at = world->destruction; at; at = at->outer) {
        if (at->despawning && at->entity == entity) return true;
    }
    const tw_dispatch *dispatch = dispatch_about(world, store, entity);
    return dispatch && dispatch->observation.what & ON_REMOVAL;
}

static void remember(tw_world *world, uint32_t store, tw_location place) {
    tw_table *last_notified = world->stores[store].last_notified;
    tw_table_insert(last_notified, &world->directory, place.slot, tw_bit(place.bit));
    if (!last_notified->size) return;
    memcpy(tw_table_value(last_notified, &world->directory, place),
           tw_value_at(world, store, place), last_notified->size);
}

/* Padding may differ between equal values, so where there are fields they have the last word. */
static bool differs(const tw_type *type, const void *a, const void *b) {
    return type->size && memcmp(a, b, type->size) != 0 &&
           (!type->field_count || tw_first_difference(type, a, b));
}

void tw_notify_changes(tw_world *world, uint32_t store, tw_entity entity) {
    const tw_component_store *self = &world->stores[store];
    tw_location place;
    if (!self->last_notified || !tw_locate_in(world, store, entity, &place)) return;
    if (world->dispatch && is_leaving(world, store, entity)) return;

    if (!tw_table_has(self->last_notified, place)) {
        uint32_t what = store == TW_STORE_ALIVE ? TW_ON_SPAWN : TW_ON_ADD;
        remember(world, store, place);
        notify(world, store, (tw_observation){.what = what, .entity = entity});
        return;
    }

    const void *old = tw_table_value(self->last_notified, &world->directory, place);
    if (self->notifying_change || !differs(&self->type, old, tw_value_at(world, store, place)))
        return;

    world->stores[store].notifying_change = true;
    notify(world, store, (tw_observation){.what = TW_ON_CHANGE, .entity = entity, .old = old});
    world->stores[store].notifying_change = false;
    if (tw_locate_in(world, store, entity, &place)) remember(world, store, place);
}

void tw_notify_removal(tw_world *world, uint32_t store, tw_entity entity,
                       tw_despawn_reason reason) {
    tw_table *last_notified = world->stores[store].last_notified;
    tw_location place;
    if (!last_notified || !tw_locate_in(world, store, entity, &place)) return;

    tw_dispatch *earlier = dispatch_about(world, store, entity);
    if (earlier && earlier->observation.what & ON_REMOVAL) {
        /* An observer is removing it again: notify the others while the value is still there. */
        tw_dispatch rest = *earlier;
        earlier->next = UINT32_MAX;
        run(world, &rest);
    } else if (tw_table_has(last_notified, place)) {
        uint32_t what = store == TW_STORE_ALIVE ? TW_ON_DESPAWN : TW_ON_REMOVE;
        tw_table_erase(last_notified, &world->directory, place);
        notify(world, store, (tw_observation){.what = what, .entity = entity, .reason = reason});
    }
    for (; earlier; earlier = earlier->earlier) earlier->outdated = true;
}

void tw_apply_notify(tw_world *world, tw_entity entity) {
    if (!world->observer_count) return;
    for (uint32_t store = TW_STORE_ALIVE; store < tw_store_count(world); store++) {
        if (world->stores[store].last_notified) tw_notify_changes(world, store, entity);
    }
}

/* False when comparing the whole block shows no change. */
static bool may_have_changes(const tw_world *world, const tw_component_store *store,
                             uint32_t slot) {
    if (tw_table_word(store->last_notified, slot) != store->table.cells[slot].present) return true;
    if (!store->table.size) return false;
    return world->directory.packed ||
           memcmp(store->last_notified->cells[slot].page, store->table.cells[slot].page,
                  (size_t)store->table.size * TW_BLOCK_ROWS) != 0;
}

static void notify_store(tw_world *world, uint32_t store) {
    const tw_directory *directory = &world->directory;
    uint32_t from = 0;
    for (;;) {
        uint32_t slot = tw_block_bits_find(&tw_table_of(world, store)->summary, directory, from);
        if (!slot) return;

        uint32_t number = directory->blocks[slot].number;
        from = number + 1;
        if (!may_have_changes(world, &world->stores[store], slot)) continue;
        for (uint64_t rows = tw_table_word(tw_table_of(world, store), slot); rows;) {
            uint32_t index = number * TW_BLOCK_ROWS + tw_pop_row(&rows);
            tw_notify_changes(world, store, tw_entity_at(world, index));
        }
    }
}

void tw_world_notify(tw_world *world) {
    if (!world->observer_count || world->lock) return;
    for (uint32_t store = TW_STORE_ALIVE; store < tw_store_count(world); store++) {
        if (world->stores[store].last_notified) notify_store(world, store);
    }
}
