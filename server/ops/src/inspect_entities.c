/* The inspector's entity list. A filter is words that must all hold: a component that an entity
 * has, -component for one that it lacks, an index, or its name. */
#include "ops.h"

#include "base/text.h"
#include "proto/field.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The listing is built between two ticks, so its size is bounded whatever the world's. */
enum { MAX_LISTED_ENTITIES = 50, MAX_LISTED_FIELDS = 2000, VALUE_SIZE = 256 };

typedef struct filter {
    tw_query_desc query;
    uint32_t all_count, none_count;
    bool picks_one;
    tw_entity picked;
} filter;

static tw_result add_word(filter *self, const tw_world *world, const char *word, tw_error *err) {
    const tw_schema *schema = tw_world_schema(world);
    bool lacking = *word == '-';
    tw_suggestion suggestion = {.typed = word + lacking};
    for (tw_type_id id = 1; id <= schema->type_count; id++) {
        const tw_type *type = tw_schema_type(schema, id);
        if (!tw_type_is_component(type)) continue;
        tw_suggest(&suggestion, type->name);
        if (!tw_same_word(type->name, suggestion.typed)) continue;

        uint32_t *count = lacking ? &self->none_count : &self->all_count;
        if (*count == TW_QUERY_TERMS) return tw_fail(err, TW_ERR_LIMIT, "too many components");
        (lacking ? self->query.none : self->query.all)[(*count)++] = id;
        return TW_OK;
    }

    bool is_index = *word >= '0' && *word <= '9';
    self->picks_one = true;
    self->picked = is_index ? tw_entity_at(world, (uint32_t)strtoul(word, NULL, 10))
                            : tw_entity_find(world, word);
    if (self->picked || is_index) return TW_OK;
    return tw_fail(err, TW_ERR_NOT_FOUND, "no component or entity is called '%s'%s",
                   suggestion.typed, suggestion.hint);
}

static tw_result read_filter(filter *self, const tw_world *world, const char *text, tw_error *err) {
    tw_result result = TW_OK;
    for (text += strspn(text, " ,"); *text && result == TW_OK; text += strspn(text, " ,")) {
        char word[TW_FILTER_SIZE];
        text += snprintf(word, sizeof word, "%.*s", (int)strcspn(text, " ,"), text);
        result = add_word(self, world, word, err);
    }
    return result;
}

static bool is_in_use(const tw_type *type, const tw_field *field, const void *value) {
    for (; field->list; field = &type->fields[field->list - 1]) {
        if (field->list_slot >= tw_field_bits(&type->fields[field->list - 1], value)) return false;
    }
    return true;
}

static json_t *describe_component(const tw_type *type, const void *value, uint32_t *field_total) {
    json_t *fields = json_array();
    for (uint32_t i = 0; i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        if (!is_in_use(type, field, value)) continue;

        char text[VALUE_SIZE];
        tw_field_print(field, value, text, sizeof text);
        json_array_append_new(fields,
                              json_pack("[oo]", tw_json_text(field->name), tw_json_text(text)));
        ++*field_total;
    }
    return json_pack("{so so}", "name", tw_json_text(type->name), "fields", fields);
}

static json_t *describe_entity(const tw_world *world, tw_entity entity, uint32_t *field_total) {
    const tw_schema *schema = tw_world_schema(world);
    json_t *components = json_array();
    for (tw_type_id id = 1; id <= schema->type_count; id++) {
        const tw_type *type = tw_schema_type(schema, id);
        if (!tw_type_is_component(type) || !tw_has(world, entity, id)) continue;
        json_array_append_new(components,
                              describe_component(type, tw_get(world, entity, id), field_total));
    }

    return json_pack("{so so so}", "id", tw_json_entity(entity), "name",
                     tw_json_text(tw_entity_name(world, entity)), "components", components);
}

void tw_inspect_entities(const tw_world *world, const char *text, json_t *state) {
    filter self = {0};
    tw_error problem = {""};
    json_t *list = json_array();
    uint32_t matches = 0, field_total = 0;

    if (read_filter(&self, world, text, &problem) == TW_OK) {
        for (tw_query query = tw_query_begin(world, &self.query); tw_query_next(&query);) {
            if (self.picks_one && query.entity != self.picked) continue;
            if (matches++ >= MAX_LISTED_ENTITIES || field_total >= MAX_LISTED_FIELDS) continue;
            json_array_append_new(list, describe_entity(world, query.entity, &field_total));
        }
    }

    json_object_set_new(state, "entities", list);
    json_object_set_new(state, "matches", tw_json_count(matches));
    json_object_set_new(state, "filter_problem", tw_json_text(problem.message));
}
