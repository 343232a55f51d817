/* Command buffers for deferred changes. A task's buffer is a sequence of commands, each followed by
 * its value and padded to the strictest alignment. */
#include "state.h"
#include "task.h"

#include "base/memory.h"

enum { ALIGN = TW_PLAIN_ALIGN };

typedef enum verb { SPAWN, DESTROY, SET, UNSET, EMIT, CALL } verb;

typedef struct command {
    _Alignas(ALIGN) verb verb;
    tw_type_id type;
    tw_entity entity;
    size_t size; /* of the value; 0 selects the defaults */
    union {
        const tw_prefab *prefab;
        tw_audience audience;
        void (*call)(tw_world *world, tw_entity entity, const void *data);
    } with;
} command;

static size_t padded(size_t size) {
    return (size + ALIGN - 1) / ALIGN * ALIGN;
}

static void record(const tw_step *step, command change, const void *value) {
    if (!value) change.size = 0;
    uint8_t *bytes = tw_buffer_extend(&step->task->commands, sizeof change + padded(change.size));
    if (!bytes) return;

    memcpy(bytes, &change, sizeof change);
    if (value) memcpy(bytes + sizeof change, value, change.size);
}

static size_t size_of(const tw_step *step, tw_type_id type) {
    return tw_is_type(step->world, type) ? tw_table_of(step->world, tw_store_of(type))->size : 0;
}

/* A placeholder has an index past all real ones, which counts the task's spawns. */
tw_entity tw_defer_spawn(const tw_step *step, const tw_prefab *prefab) {
    tw_task *task = step->task;
    if (!tw_reserve(task->commands.allocator, &task->spawned, &task->spawn_capacity,
                    task->spawn_count + 1, sizeof *task->spawned)) {
        task->commands.failed = true;
        return 0;
    }

    tw_entity placeholder = tw_entity_make(TW_INDEX_END + task->spawn_count, 1);
    task->spawned[task->spawn_count++] = 0;
    record(step, (command){.verb = SPAWN, .entity = placeholder, .with.prefab = prefab}, NULL);
    return placeholder;
}

void tw_defer_destroy(const tw_step *step, tw_entity entity) {
    record(step, (command){.verb = DESTROY, .entity = entity}, NULL);
}

void tw_defer_set(const tw_step *step, tw_entity entity, tw_type_id component, const void *value) {
    size_t size = size_of(step, component);
    record(step, (command){.verb = SET, .entity = entity, .type = component, .size = size}, value);
}

void tw_defer_unset(const tw_step *step, tw_entity entity, tw_type_id component) {
    record(step, (command){.verb = UNSET, .entity = entity, .type = component}, NULL);
}

void tw_defer_emit(const tw_step *step, tw_type_id event, const void *value, tw_audience to) {
    size_t size = size_of(step, event);
    record(step, (command){.verb = EMIT, .type = event, .size = size, .with.audience = to}, value);
}

void tw_defer_call(const tw_step *step, tw_entity entity,
                   void (*call)(tw_world *world, tw_entity entity, const void *data),
                   const void *data, size_t size) {
    record(step, (command){.verb = CALL, .entity = entity, .size = size, .with.call = call}, data);
}

/* NULL for an id that is no placeholder. */
static tw_entity *spawn_behind(const tw_task *task, tw_entity entity) {
    uint32_t spawn = tw_entity_index(entity) - TW_INDEX_END;
    return spawn < task->spawn_count ? &task->spawned[spawn] : NULL;
}

/* A value that never reached an entity is destroyed, since nobody else can. */
static tw_result set_or_drop(tw_world *world, tw_entity entity, tw_type_id component, void *value) {
    bool exists = tw_entity_exists(world, entity);
    tw_result result = exists ? tw_set(world, entity, component, value) : TW_ERR_NOT_FOUND;
    if (result == TW_OK || !value) return result;

    const tw_component_store *store = &world->stores[tw_store_of(component)];
    if (store->destroy) store->destroy(store->destroy_user, value);
    return result;
}

static tw_result apply(const tw_task *task, tw_world *world, command *change) {
    void *value = change->size ? change + 1 : NULL;
    tw_entity *spawned = spawn_behind(task, change->entity);
    tw_entity entity = spawned ? *spawned : change->entity;
    bool exists = tw_entity_exists(world, entity);

    switch (change->verb) {
    case SPAWN: return tw_spawn_many(world, change->with.prefab, 1, spawned);
    case DESTROY: return exists ? tw_entity_destroy(world, entity) : TW_OK;
    case SET: return set_or_drop(world, entity, change->type, value);
    case UNSET:
        return tw_has(world, entity, change->type) ? tw_unset(world, entity, change->type) : TW_OK;
    case EMIT: return tw_event_emit(world, change->type, value, change->with.audience);
    case CALL:
        if (exists || !change->entity) change->with.call(world, entity, value);
        break;
    }
    return TW_OK;
}

tw_result tw_task_flush(tw_task *task, tw_world *world) {
    tw_buffer *commands = &task->commands;
    tw_result worst = commands->failed ? TW_ERR_MEMORY : TW_OK;
    for (size_t at = 0; at < commands->size;) {
        command *change = (command *)(commands->data + at);
        tw_result result = apply(task, world, change);
        if (result == TW_ERR_MEMORY || result == TW_ERR_LIMIT) worst = result;
        at += sizeof *change + padded(change->size);
    }

    tw_buffer_clear(commands);
    task->spawn_count = 0;
    return worst;
}

void tw_task_free(tw_task *task) {
    tw_free(task->commands.allocator, task->spawned, task->spawn_capacity, sizeof *task->spawned);
    tw_buffer_free(&task->commands);
}
