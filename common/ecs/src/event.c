/* The tick's events. Each slot of the queue owns the memory of its value, so values stay where they
 * are when the queue grows, and a steady game allocates nothing. */
#include "state.h"

#include "base/memory.h"
#include "ecs/tick.h"

static const tw_type *event_type(const tw_world *world, tw_type_id id) {
    if (!tw_is_type(world, id)) return NULL;
    const tw_type *type = &world->stores[tw_store_of(id)].type;
    return type->role == TW_ROLE_EVENT ? type : NULL;
}

void tw_events_init(tw_world *world) {
    for (tw_type_id id = 1; id <= world->type_count; id++) {
        const tw_type *type = event_type(world, id);
        if (type) world->events.value_size = TW_MAX(world->events.value_size, type->size);
    }
}

void tw_events_free(tw_world *world) {
    const tw_allocator *allocator = &world->desc.allocator;
    tw_world_events *events = &world->events;
    for (uint32_t i = 0; i < events->capacity; i++) {
        tw_free(allocator, (void *)events->slots[i].value, 1, events->value_size);
    }
    tw_free(allocator, events->slots, events->capacity, sizeof *events->slots);
}

bool tw_events_reserve(tw_world *world, uint32_t count) {
    const tw_allocator *allocator = &world->desc.allocator;
    tw_world_events *events = &world->events;
    if (count <= events->ready) return true;
    if (!tw_reserve(allocator, &events->slots, &events->capacity, count, sizeof *events->slots)) {
        return false;
    }

    for (; events->ready < events->capacity; events->ready++) {
        events->slots[events->ready].value = tw_alloc(allocator, 1, events->value_size);
        if (!events->slots[events->ready].value) return false;
    }
    return true;
}

void tw_events_begin_tick(tw_world_events *events) {
    for (uint32_t i = events->seen; i < events->count; i++) {
        tw_event dropped = events->slots[i - events->seen];
        events->slots[i - events->seen] = events->slots[i];
        events->slots[i] = dropped;
    }
    events->count -= events->seen;
    events->seen = 0;
}

void tw_world_drop_future_events(tw_world *world, bool (*test)(const tw_event *event)) {
    tw_world_events *events = &world->events;
    uint32_t kept = events->seen;
    for (uint32_t i = kept; i < events->count; i++) {
        tw_event event = events->slots[i];
        if (test(&event)) continue;
        events->slots[i] = events->slots[kept];
        events->slots[kept++] = event;
    }
    events->count = kept;
}

/* There is room for it. */
static tw_event *append(tw_world *world, const tw_event *event) {
    const tw_type *type = &world->stores[tw_store_of(event->type)].type;
    tw_event *slot = &world->events.slots[world->events.count++];
    void *value = (void *)slot->value;
    if (type->size) memmove(value, event->value ? event->value : type->defaults, type->size);
    *slot = *event;
    slot->value = value;
    return slot;
}

void tw_events_copy(tw_world *to, const tw_world *from) {
    to->events.count = 0;
    to->events.seen = from->events.seen;
    for (uint32_t i = 0; i < from->events.count; i++) append(to, &from->events.slots[i]);
}

tw_result tw_event_post(tw_world *world, const tw_event *event) {
    if (!event_type(world, event->type)) {
        tw_warn(world, "cannot emit %s: that is no event", tw_type_label(world, event->type));
        return TW_ERR_ARGUMENT;
    }
    if (world->lock) return tw_refuse_locked(world, "emit an event");
    if (!tw_events_reserve(world, world->events.count + 1)) return TW_ERR_MEMORY;

    tw_event *posted = append(world, event);
    if (!posted->tick) posted->tick = world->in_tick ? world->tick : world->tick + 1;
    return TW_OK;
}

tw_result tw_event_emit(tw_world *world, tw_type_id type, const void *value, tw_audience to) {
    return tw_event_post(world, &(tw_event){.type = type, .value = value, .audience = to});
}

bool tw_event_next(const tw_world *world, tw_type_id type, uint32_t *cursor, tw_event *out) {
    while (*cursor < world->events.count) {
        const tw_event *event = &world->events.slots[(*cursor)++];
        if (type && event->type != type) continue;
        *out = *event;
        return true;
    }
    return false;
}

tw_audience tw_to_systems(void) {
    return (tw_audience){.reach = TW_REACH_LOCAL};
}

tw_audience tw_to_everyone(void) {
    return (tw_audience){.reach = TW_REACH_EVERYONE};
}

tw_audience tw_to_player(tw_player player) {
    return (tw_audience){.reach = TW_REACH_PLAYER, .player = player};
}

tw_audience tw_to_viewers(tw_entity entity, tw_entity other) {
    return (tw_audience){.reach = TW_REACH_VIEWERS, .entities = {entity, other}};
}

tw_audience tw_to_team(uint32_t team) {
    return (tw_audience){.reach = TW_REACH_TEAM, .team = team};
}

tw_audience tw_to_group(uint32_t group) {
    return (tw_audience){.reach = TW_REACH_GROUP, .group = group};
}

bool tw_audience_is_private(const tw_audience *to) {
    bool by_group = to->reach == TW_REACH_GROUP || to->reach == TW_REACH_NEAR;
    return to->reach == TW_REACH_PLAYER || to->reach == TW_REACH_TEAM || (by_group && to->group);
}

tw_audience tw_to_near(tw_vec3 centre, float radius) {
    return (tw_audience){.reach = TW_REACH_NEAR, .centre = centre, .radius = radius};
}
