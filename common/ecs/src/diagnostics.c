/* Diagnostics for invalid calls: which error each gets, and what a strict world logs. */
#include "state.h"

#include "ecs/tick.h"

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

const char *tw_lock_reason(const tw_world *world) {
    switch (world->lock) {
    case TW_LOCK_DESTRUCTOR: return "a destructor must not change the world";
    case TW_LOCK_DEPTH: return "observers are nested too deeply";
    default: return "a system that declares its reads and writes must defer that";
    }
}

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
           system ? ": " : "", action, part, entity || why != tw_lock_reason(world) ? whole : "",
           why);
}

tw_result tw_refuse_locked(const tw_world *world, const char *action) {
    report(world, TW_LOG_WARNING, action, 0, 0, tw_lock_reason(world));
    return TW_ERR_ARGUMENT;
}

tw_result tw_refuse_create(const tw_world *world) {
    if (world->lock) return tw_refuse_locked(world, "create an entity");
    tw_warn(world, "cannot create an entity: the world is being cleared");
    return TW_ERR_ARGUMENT;
}

tw_result tw_world_require_unlocked(const tw_world *world, const char *action, tw_error *err) {
    if (!world->lock) return TW_OK;
    return tw_fail(err, TW_ERR_ARGUMENT, "cannot %s: %s", action, tw_lock_reason(world));
}

tw_result tw_world_require_idle(const tw_world *world, const char *action, tw_error *err) {
    if (!world->in_tick && !world->dispatch && !world->lock) return TW_OK;
    const char *when = world->lock == TW_LOCK_DESTRUCTOR ? "from a destructor"
                       : world->dispatch                 ? "from an observer"
                                                         : "during its tick";
    return tw_fail(err, TW_ERR_ARGUMENT, "cannot %s %s", action, when);
}

bool tw_world_check_idle(const tw_world *world, const char *action) {
    tw_error why;
    if (tw_world_require_idle(world, action, &why) == TW_OK) return true;
    tw_log(&world->desc.logger, TW_LOG_ERROR, "%s", why.message);
    return false;
}

tw_result tw_refuse(const tw_world *world, const char *action, tw_entity entity) {
    bool exists = tw_entity_exists(world, entity);
    report(world, TW_LOG_WARNING, action, entity, 0,
           exists ? tw_lock_reason(world) : "it does not exist");
    return exists ? TW_ERR_ARGUMENT : TW_ERR_NOT_FOUND;
}

static const char *why_absent(const tw_world *world, tw_entity entity, tw_type_id component) {
    if (!tw_is_component(world, component)) return "that is no component";
    return tw_entity_exists(world, entity) ? "it has none" : "it does not exist";
}

tw_result tw_refuse_component(const tw_world *world, const char *action, tw_entity entity,
                              tw_type_id component) {
    bool known = tw_is_component(world, component);
    bool untimely = known && world->lock && tw_entity_exists(world, entity);
    report(world, TW_LOG_WARNING, action, entity, component,
           untimely ? tw_lock_reason(world) : why_absent(world, entity, component));
    return known && !untimely ? TW_ERR_NOT_FOUND : TW_ERR_ARGUMENT;
}

/* Asking is how a game finds out that a reference has gone stale, so this is no warning. */
void tw_note_absent(const tw_world *world, tw_entity entity, tw_type_id component) {
    if (!entity) return;
    report(world, TW_LOG_DEBUG, "get", entity, component, why_absent(world, entity, component));
}

tw_result tw_locate_to_change(const tw_world *world, const char *action, tw_entity entity,
                              tw_location *out) {
    if (tw_locate(world, entity, out) && !world->lock) return TW_OK;
    return tw_refuse(world, action, entity);
}

void tw_check_access(const tw_world *world, tw_type_id component, bool writing) {
    const tw_system_desc *system = world->running_system;
    if (!system || world->lock != TW_LOCK_BATCH ||
        tw_listed(system->writes, TW_SYSTEM_TERMS, component))
        return;
    if (!writing && tw_listed(system->reads, TW_SYSTEM_TERMS, component)) return;

    tw_warn(world, "%s %s without declaring it", writing ? "writes" : "reads",
            tw_type_label(world, component));
}
