#include "describe.h"

#include <emscripten.h>

/* clang-format off */
EM_JS(void, describe_count, (const char* name, double value), {
    Module.description[UTF8ToString(name)] = value;
})

EM_JS(void, describe_component, (uint32_t index, uint32_t generation, const char* type), {
    const mirror = Module.description.mirror, id = index + ":" + generation;
    Module.describedFields = (mirror[id] || (mirror[id] = {}))[UTF8ToString(type)] = {};
})

/* Of the last component. */
EM_JS(void, describe_field, (const char* name, const char* text), {
    Module.describedFields[UTF8ToString(name)] = UTF8ToString(text);
})
/* clang-format on */

static void describe_entity(const tw_world *world, tw_entity entity) {
    for (tw_type_id id = 1; id <= arena_schema.type_count; id++) {
        const tw_type *type = tw_schema_type(&arena_schema, id);
        if (type->role == TW_ROLE_INPUT || type->role == TW_ROLE_EVENT ||
            type->flags & TW_SERVER_ONLY || !tw_has(world, entity, id))
            continue;

        describe_component(tw_entity_index(entity), tw_entity_generation(entity), type->name);
        for (uint32_t i = 0; i < type->field_count; i++) {
            if (type->fields[i].flags & TW_SERVER_ONLY) continue;
            char text[256];
            tw_field_print(&type->fields[i], tw_get(world, entity, id), text, sizeof text);
            describe_field(type->fields[i].name, text);
        }
    }
}

void describe_session(const client_session *session) {
    const tw_world *mirror = tw_client_mirror(session->client);
    tw_prediction_stats prediction = tw_client_get_prediction_stats(session->client);
    describe_count("player", (double)tw_client_player(session->client));
    describe_count("tick", (double)tw_world_tick(mirror));
    /* An incomplete tick is applied at once, but its notice waits for the next. */
    describe_count("complete", session->complete && tw_world_tick(mirror) == session->tick);
    describe_count("shownTick", prediction.shown_tick);
    describe_count("ticksPredicted", (double)prediction.ticks_predicted);
    describe_count("corrections", (double)prediction.corrections);
    describe_count("framesStarved", (double)prediction.frames_starved);
    describe_count("shots", (double)session->shots);
    if (session_body(session)) describe_count("body", tw_entity_index(session_body(session)));

    for (tw_entity entity = 0; (entity = tw_entity_next(mirror, entity));)
        describe_entity(mirror, entity);
}
