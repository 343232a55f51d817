/* Calls that cannot be done: which error each gets, and what a strict world says about it. */
#include "state.h"

#include <stdarg.h>
#include <stdio.h>

enum { DESCRIPTION_SIZE = 2 * TW_NAME_SIZE };

bool tw_listed(const tw_type_id *list, uint32_t capacity, tw_type_id id) {
    for (uint32_t i = 0; i < capacity && list[i]; i++) {
        if (list[i] == id) return true;
    }
    return false;
}

void tw_warn(const tw_world *world, const char *format, ...) {
    if (!world->desc.strict) return;

    tw_error text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.message, sizeof text.message, format, arguments);
    va_end(arguments);

    const tw_system_desc *system = world->running_system;
    tw_log(&world->desc.logger, TW_LOG_WARNING, "%s%s%s", system ? system->name : "",
           system ? ": " : "", text.message);
}

const char *tw_type_label(const tw_world *world, tw_type_id id) {
    return tw_is_type(world, id) ? world->stores[tw_store_of(id)].type.name : "an unknown type";
}

static const char must_defer[] = "a system that declares its reads and writes must defer that";

/* Says "SYSTEM: cannot ACTION COMPONENT of entity ID NAME: WHY", less the parts that are 0. */
static void report(const tw_world *world, tw_log_level level, const char *action, tw_entity entity,
                   tw_type_id component, const char *why) {
    if (!world->desc.strict) return;

    char part[DESCRIPTION_SIZE] = "";
    if (tw_is_type(world, component)) {
        snprintf(part, sizeof part, " %s of", world->stores[tw_store_of(component)].type.name);
    } else if (component) {
        snprintf(part, sizeof part, " type %u of", component);
    }

    char whole[DESCRIPTION_SIZE] = "";
    const char *name = tw_entity_name(world, entity);
    snprintf(whole, sizeof whole, " entity %u:%u%s%s", tw_entity_index(entity),
             tw_entity_generation(entity), name ? " " : "", name ? name : "");

    const tw_system_desc *system = world->running_system;
    tw_log(&world->desc.logger, level, "%s%scannot %s%s%s: %s", system ? system->name : "",
           system ? ": " : "", action, part, entity || why != must_defer ? whole : "", why);
}

tw_result tw_refuse_in_batch(const tw_world *world, const char *action) {
    report(world, TW_LOG_WARNING, action, 0, 0, must_defer);
    return TW_ERR_ARGUMENT;
}

tw_result tw_refuse(const tw_world *world, const char *action, tw_entity entity) {
    bool exists = tw_entity_exists(world, entity);
    report(world, TW_LOG_WARNING, action, entity, 0, exists ? must_defer : "it does not exist");
    return exists ? TW_ERR_ARGUMENT : TW_ERR_NOT_FOUND;
}

static const char *why_absent(const tw_world *world, tw_entity entity, tw_type_id component) {
    if (!tw_is_component(world, component)) return "that is no component";
    return tw_entity_exists(world, entity) ? "it has none" : "it does not exist";
}

tw_result tw_refuse_component(const tw_world *world, const char *action, tw_entity entity,
                              tw_type_id component) {
    bool known = tw_is_component(world, component);
    bool untimely = known && world->in_batch && tw_entity_exists(world, entity);
    report(world, TW_LOG_WARNING, action, entity, component,
           untimely ? must_defer : why_absent(world, entity, component));
    return known && !untimely ? TW_ERR_NOT_FOUND : TW_ERR_ARGUMENT;
}

/* Asking is how a game finds out that a reference has gone stale, so this is no warning. */
void tw_note_absent(const tw_world *world, tw_entity entity, tw_type_id component) {
    if (!entity) return;
    report(world, TW_LOG_DEBUG, "get", entity, component, why_absent(world, entity, component));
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

    tw_warn(world, "%s %s without declaring it", writing ? "writes" : "reads",
            tw_type_label(world, component));
}
