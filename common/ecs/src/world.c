/* A world's life: its stores, its ticks, and its end. */
#include "state.h"

#include "base/memory.h"
#include "ecs/save.h"
#include "ecs/tick.h"
#include "ecs/visibility.h"

enum { MAX_COMPONENT_SIZE = 1 << 24 };

static const uint32_t own_store_sizes[TW_FIRST_TYPE_STORE] = {
    [TW_STORE_OWNER] = sizeof(tw_player),    [TW_STORE_PARENT] = sizeof(tw_entity),
    [TW_STORE_TELEPORTS] = sizeof(uint16_t), [TW_STORE_SIBLINGS] = sizeof(tw_siblings),
    [TW_STORE_NAME] = TW_NAME_SIZE,          [TW_STORE_VISIBILITY] = sizeof(tw_stored_visibility),
};

static tw_component_store store_for(const tw_type *type) {
    return (tw_component_store){
        .table = {.size = type->size, .align = type->align},
        .type = *type,
        .attachable = tw_type_is_component(type),
        .plain = type->role == TW_ROLE_COMPONENT || type->role == TW_ROLE_TAG,
    };
}

static bool reserve_stores(tw_world *world, uint32_t type_count) {
    return tw_reserve(&world->desc.allocator, &world->stores, &world->store_capacity,
                      (size_t)TW_FIRST_TYPE_STORE + type_count, sizeof *world->stores);
}

tw_result tw_world_create(const tw_world_desc *desc, tw_world **out, tw_error *err) {
    const tw_world_desc defaults = {0};
    if (!desc) desc = &defaults;

    *out = NULL;
    tw_world *world = tw_alloc(&desc->allocator, 1, sizeof *world);
    if (!world) return tw_no_memory(err);

    world->desc = *desc;
    if (!desc->capacity) world->desc.capacity = TW_INDEX_END;
    if (!tw_directory_init(&world->directory, &desc->allocator, desc->mirror) ||
        !reserve_stores(world, tw_schema_type_count(world))) {
        tw_world_destroy(world);
        return tw_no_memory(err);
    }

    for (uint32_t store = 0; store < TW_FIRST_TYPE_STORE; store++) {
        world->stores[store].table.size = own_store_sizes[store];
        world->stores[store].plain = store != TW_STORE_PARENT && store != TW_STORE_NAME;
    }
    world->type_count = tw_schema_type_count(world);
    for (tw_type_id id = 1; id <= world->type_count; id++) {
        world->stores[tw_store_of(id)] = store_for(tw_schema_type(desc->schema, id));
    }

    tw_index_allocator_init(&world->indices, desc->mirror ? TW_LOCAL_INDEX : 0);
    tw_events_init(world);
    tw_roster_init(world);
    if (!tw_find_pose_sources(world)) {
        tw_world_destroy(world);
        return tw_no_memory(err);
    }
    *out = world;
    return TW_OK;
}

static void free_local_type(const tw_allocator *allocator, const tw_type *type) {
    tw_text_free(allocator, (char *)type->name);
    tw_free(allocator, (void *)type->defaults, 1, type->size);
}

static void free_stores(tw_world *world) {
    const tw_allocator *allocator = &world->desc.allocator;
    for (uint32_t i = 0; i < tw_store_count(world); i++) tw_store_drop_all(world, i);

    for (uint32_t i = 0; i < tw_store_count(world); i++) {
        tw_component_store *store = &world->stores[i];
        tw_table_free(&store->table, allocator);
        if (store->last_notified) tw_table_free(store->last_notified, allocator);
        tw_free(allocator, store->last_notified, 1, sizeof *store->last_notified);
        if (i > tw_store_of(tw_schema_type_count(world))) free_local_type(allocator, &store->type);
    }
    tw_free(allocator, world->stores, world->store_capacity, sizeof *world->stores);
}

void tw_world_destroy(tw_world *world) {
    if (!world || !tw_world_check_idle(world, "destroy a world")) return;

    tw_allocator allocator = world->desc.allocator;
    if (world->stores) free_stores(world);
    tw_events_free(world);
    tw_free(&allocator, world->roster.records, world->roster.capacity, world->roster.record_size);
    tw_free(&allocator, world->observers, world->observer_capacity, sizeof *world->observers);
    tw_free(&allocator, world->pose_sources, world->pose_source_capacity, sizeof(tw_pose_source));
    tw_free(&allocator, world->spawn_log.entities, world->spawn_log.capacity, sizeof(tw_entity));
    tw_map_free(&world->names, &allocator);
    tw_map_free(&world->first_children, &allocator);
    tw_index_allocator_free(&world->indices, &allocator);
    tw_directory_free(&world->directory, &allocator);
    tw_free(&allocator, world, 1, sizeof *world);
}

static tw_result check_component(const tw_world *world, const tw_component_desc *desc,
                                 tw_error *err) {
    if (!desc->name || !*desc->name) {
        return tw_fail(err, TW_ERR_ARGUMENT, "a component needs a name");
    }
    if (world->lock) {
        return tw_fail(err, TW_ERR_ARGUMENT, "cannot register '%s': %s", desc->name,
                       tw_lock_reason(world));
    }
    if (desc->size > MAX_COMPONENT_SIZE) {
        return tw_fail(err, TW_ERR_LIMIT, "component '%s' has %u bytes; the limit is %d",
                       desc->name, desc->size, MAX_COMPONENT_SIZE);
    }
    if (desc->align && ((desc->align & (desc->align - 1)) || desc->size % desc->align)) {
        return tw_fail(err, TW_ERR_ARGUMENT,
                       "component '%s': alignment %u must be a power of two that divides size %u",
                       desc->name, desc->align, desc->size);
    }
    for (uint32_t i = TW_FIRST_TYPE_STORE; i < tw_store_count(world); i++) {
        if (strcmp(world->stores[i].type.name, desc->name) != 0) continue;
        return tw_fail(err, TW_ERR_EXISTS, "there is already a type named '%s'", desc->name);
    }
    return TW_OK;
}

tw_result tw_component_register(tw_world *world, const tw_component_desc *desc, tw_type_id *out,
                                tw_error *err) {
    *out = 0;
    tw_result result = check_component(world, desc, err);
    if (result != TW_OK) return result;

    const tw_allocator *allocator = &world->desc.allocator;
    void *defaults = tw_alloc(allocator, 1, desc->size);
    tw_type type = {.name = tw_text_copy(allocator, desc->name),
                    .role = desc->size ? TW_ROLE_COMPONENT : TW_ROLE_TAG,
                    .size = desc->size,
                    .align = desc->align,
                    .defaults = defaults};
    if (!type.name || !defaults || !reserve_stores(world, world->type_count + 1)) {
        free_local_type(allocator, &type);
        return tw_no_memory(err);
    }
    if (desc->defaults) memcpy(defaults, desc->defaults, desc->size);

    *out = ++world->type_count;
    tw_component_store *store = &world->stores[tw_store_of(*out)];
    *store = store_for(&type);
    store->destroy = desc->size ? desc->destroy : NULL;
    store->destroy_user = desc->user;
    store->plain = !store->destroy;
    return TW_OK;
}

const tw_schema *tw_world_schema(const tw_world *world) {
    return world->desc.schema;
}

const tw_world_desc *tw_world_describe(const tw_world *world) {
    return &world->desc;
}

tw_tick tw_world_tick(const tw_world *world) {
    return world->tick;
}

void tw_world_set_tick(tw_world *world, tw_tick tick) {
    if (world->lock) {
        tw_refuse_locked(world, "set the tick");
    } else {
        world->tick = tick;
    }
}

void tw_world_begin_tick(tw_world *world) {
    if (world->watch.before_tick) world->watch.before_tick(world->host);
    world->watch.inputs_used = world->watch.events_unsent = true;
    world->tick++;
    world->in_tick = true;
    tw_events_begin_tick(&world->events);
    tw_roster_begin_tick(&world->roster);
}

void tw_world_end_tick(tw_world *world) {
    tw_world_notify(world);
    world->in_tick = false;
    world->events.seen = world->events.count;
    tw_roster_end_tick(&world->roster);
}

void tw_world_set_host(tw_world *world, void *host) {
    world->host = host;
    world->spawn_log.wanted = false;
    world->spawn_log.count = 0;
    world->watch = (tw_tick_watch){0};
}

tw_tick_watch *tw_world_tick_watch(tw_world *world) {
    return &world->watch;
}

uint32_t tw_world_past_event_count(const tw_world *world) {
    return world->events.seen;
}

void *tw_world_host(const tw_world *world) {
    return world->host;
}
