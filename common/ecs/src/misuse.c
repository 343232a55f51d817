/* Calls that cannot be done: which error each gets, and what a strict world says about it. */
#include "state.h"

#include <stdio.h>

enum { DESCRIPTION_SIZE = 2 * TW_NAME_SIZE };

bool tw_listed(const tw_type_id *list, uint32_t capacity, tw_type_id id) {
    for (uint32_t i = 0; i < capacity && list[i]; i++) {
        if (list[i] == id) return true;
    }
    return false;
}

static void describe_target(const tw_world *world, tw_entity entity, tw_type_id component,
                            char out[2 * DESCRIPTION_SIZE]) {
    char part[DESCRIPTION_SIZE] = "";
    if (tw_is_type(world, component)) {
        snprintf(part, sizeof part, "%s of ", world->stores[tw_store_of(component)].type.name);
    } else if (component) {
        snprintf(part, sizeof part, "type %u of ", component);
    }

    const char *name = tw_entity_name(world, entity);
    snprintf(out, (size_t)2 * DESCRIPTION_SIZE, " %sentity %u:%u%s%s", part,
             tw_entity_index(entity), tw_entity_generation(entity), name ? " " : "",
             name ? name : "");
}

static void report(const tw_world *world, const char *action, const char *target, const char *why) {
    const tw_system_desc *system = world->running_system;
    if (!world->desc.strict) return;
    tw_log(&world->desc.logger, TW_LOG_WARNING, "%s%scannot %s%s: %s", system ? system->name : "",
           system ? ": " : "", action, target, why);
}

static const char in_batch[] = "a system that declares its reads and writes must defer that";

tw_result tw_refuse_in_batch(const tw_world *world, const char *action) {
    report(world, action, "", in_batch);
    return TW_ERR_ARGUMENT;
}

static tw_result refuse_because(const tw_world *world, const char *action, tw_entity entity,
                                tw_type_id component, const char *why, tw_result result) {
    if (!world->desc.strict) return result;

    char target[2 * DESCRIPTION_SIZE];
    describe_target(world, entity, component, target);
    report(world, action, target, why);
    return result;
}

tw_result tw_refuse(const tw_world *world, const char *action, tw_entity entity) {
    if (!tw_entity_exists(world, entity)) {
        return refuse_because(world, action, entity, 0, "it does not exist", TW_ERR_NOT_FOUND);
    }
    return refuse_because(world, action, entity, 0, in_batch, TW_ERR_ARGUMENT);
}

tw_result tw_refuse_component(const tw_world *world, const char *action, tw_entity entity,
                              tw_type_id component, bool structural) {
    const char *why = "it has none";
    tw_result result = TW_ERR_NOT_FOUND;
    if (!tw_is_component(world, component)) {
        why = "that is no component";
        result = TW_ERR_ARGUMENT;
    } else if (!tw_entity_exists(world, entity)) {
        why = "it does not exist";
    } else if (structural && world->in_batch) {
        why = in_batch;
        result = TW_ERR_ARGUMENT;
    }
    return refuse_because(world, action, entity, component, why, result);
}

tw_result tw_locate_to_change(const tw_world *world, const char *action, tw_entity entity,
                              tw_place *out) {
    if (tw_locate(world, entity, out) && !world->in_batch) return TW_OK;
    return tw_refuse(world, action, entity);
}

void tw_check_access(const tw_world *world, tw_type_id component, bool writing) {
    const tw_system_desc *system = world->running_system;
    if (!system || !world->in_batch || tw_listed(system->writes, TW_SYSTEM_TERMS, component))
        return;
    if (!writing && tw_listed(system->reads, TW_SYSTEM_TERMS, component)) return;

    tw_log(&world->desc.logger, TW_LOG_WARNING, "%s: %s %s without declaring it", system->name,
           writing ? "writes" : "reads", world->stores[tw_store_of(component)].type.name);
}
