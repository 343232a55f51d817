/* Prefab files. A section is a prefab, `[name]` or `[name : base]`. A key is `Component`, with yes
 * or no, or `Component.field`, with a value. */
#include "base/memory.h"
#include "base/os.h"
#include "base/text.h"
#include "proto/field.h"
#include "settings/ini.h"

#include <stdio.h>
#include <string.h>
#include <tickwire/storage.h>

enum { MAX_KEYS_IN_A_PREFAB = 4096 };

/* A key of the current section, kept to refuse a second line for it. */
typedef struct given_key {
    const void *target; /* a tw_type or a tw_field */
    uint32_t line;
} given_key;

typedef struct prefab_reader {
    const tw_schema *schema;
    const tw_allocator *allocator;
    tw_prefabs *prefabs;
    tw_prefab *prefab;
    given_key *keys;
    uint32_t key_count, key_capacity;
} prefab_reader;

/* Finds a name whatever its letter case, unless that leaves it ambiguous. */
typedef struct name_search {
    tw_suggestion suggestion;
    uint32_t found; /* counted from 1 */
    bool exact, ambiguous;
} name_search;

static void offer(name_search *search, const char *name, uint32_t number) {
    if (search->exact) return;
    if (!tw_same_word(search->suggestion.typed, name)) return;
    search->exact = strcmp(search->suggestion.typed, name) == 0;
    search->ambiguous = search->found && !search->exact;
    search->found = number;
}

static tw_result conclude(const name_search *search, const char *what, tw_error *err) {
    const char *typed = search->suggestion.typed;
    if (search->ambiguous) {
        return tw_fail(err, TW_ERR_FORMAT, "'%s' could be more than one %s; mind the letter case",
                       typed, what);
    }
    if (search->found) return TW_OK;
    return tw_fail(err, TW_ERR_FORMAT, "unknown %s '%s'%s", what, typed, search->suggestion.hint);
}

static tw_result find_component(const tw_schema *schema, const char *name, tw_type_id *out,
                                tw_error *err) {
    name_search search = {.suggestion.typed = name};
    for (tw_type_id id = 1; id <= schema->type_count; id++) {
        if (tw_type_is_component(&schema->types[id - 1]))
            offer(&search, schema->types[id - 1].name, id);
    }
    for (uint32_t i = 0; i < schema->type_count && !search.found; i++) {
        if (tw_type_is_component(&schema->types[i]))
            tw_suggest(&search.suggestion, schema->types[i].name);
    }
    *out = search.found;
    return conclude(&search, "component", err);
}

static tw_result find_field(const tw_type *type, const char *name, const tw_field **out,
                            tw_error *err) {
    name_search search = {.suggestion.typed = name};
    for (uint32_t i = 0; i < type->field_count; i++) offer(&search, type->fields[i].name, i + 1);
    for (uint32_t i = 0; i < type->field_count && !search.found; i++) {
        tw_suggest(&search.suggestion, type->fields[i].name);
    }
    *out = search.found ? &type->fields[search.found - 1] : NULL;

    char what[TW_INI_NAME_SIZE];
    snprintf(what, sizeof what, "%s field", type->name);
    return conclude(&search, what, err);
}

/* Cuts `text` at the first `mark`, drops the spaces there, and returns what follows, or NULL. */
static char *split_at(char *text, char mark) {
    char *end = strchr(text, mark);
    if (!end) return NULL;
    char *rest = end + 1 + strspn(end + 1, " \t");
    while (end > text && (end[-1] == ' ' || end[-1] == '\t')) end--;
    *end = '\0';
    return rest;
}

static tw_result open_prefab(prefab_reader *self, const char *section, tw_error *err) {
    char name[TW_INI_NAME_SIZE];
    snprintf(name, sizeof name, "%s", section);
    const char *base_name = split_at(name, ':');
    if (!*name) return tw_fail(err, TW_ERR_FORMAT, "expected a name after '['");

    const tw_prefab *base = base_name ? tw_prefabs_find(self->prefabs, base_name) : NULL;
    if (base_name && !base) {
        tw_suggestion suggestion = {.typed = base_name};
        for (uint32_t i = 0; i < tw_prefabs_count(self->prefabs); i++) {
            tw_suggest(&suggestion, tw_prefab_name(tw_prefabs_at(self->prefabs, i)));
        }
        return tw_fail(err, TW_ERR_FORMAT, "no prefab '%s' stands above this line%s", base_name,
                       suggestion.hint);
    }

    self->key_count = 0;
    tw_result result = tw_prefabs_add(self->prefabs, name, base, &self->prefab, err);
    return result == TW_OK || result == TW_ERR_MEMORY ? result : TW_ERR_FORMAT;
}

static tw_result note_key(prefab_reader *self, const void *target, const tw_ini_entry *entry,
                          tw_error *err) {
    for (uint32_t i = 0; i < self->key_count; i++) {
        if (self->keys[i].target != target) continue;
        return tw_fail(err, TW_ERR_FORMAT, "%s is also set on line %u", entry->key,
                       self->keys[i].line);
    }
    if (self->key_count == MAX_KEYS_IN_A_PREFAB) {
        return tw_fail(err, TW_ERR_LIMIT, "a prefab may have %d lines", MAX_KEYS_IN_A_PREFAB);
    }
    if (!tw_reserve(self->allocator, &self->keys, &self->key_capacity, self->key_count + 1,
                    sizeof *self->keys)) {
        return tw_no_memory(err);
    }
    self->keys[self->key_count++] = (given_key){target, entry->line};
    return TW_OK;
}

/* Keeps the values of a component that is there already. */
static tw_result include(tw_prefab *prefab, tw_type_id id, tw_error *err) {
    if (tw_prefab_has(prefab, id)) return TW_OK;
    tw_result result = tw_prefab_set(prefab, id, NULL);
    if (result == TW_ERR_MEMORY) return tw_no_memory(err);
    return result == TW_OK ? TW_OK
                           : tw_fail(err, TW_ERR_FORMAT, "a prefab cannot hold a singleton");
}

static tw_result set_presence(tw_prefab *prefab, tw_type_id id, const tw_ini_entry *entry,
                              tw_error *err) {
    static const tw_field yes_or_no = {.name = "", .kind = TW_KIND_BOOL, .size = sizeof(bool)};
    bool present;
    if (tw_field_parse(&yes_or_no, entry->value, &present, NULL) != TW_OK) {
        return tw_fail(err, TW_ERR_FORMAT, "%s: expected yes or no, or %s.FIELD = VALUE",
                       entry->key, entry->key);
    }
    if (present) return include(prefab, id, err);
    tw_prefab_unset(prefab, id);
    return TW_OK;
}

/* Giving an element makes its list that long, and any list around that one. */
static void lengthen_lists(const tw_type *type, const tw_field *field, void *value) {
    while (field->list) {
        const tw_field *count = &type->fields[field->list - 1];
        if (tw_field_bits(count, value) <= field->list_slot) {
            tw_field_set_bits(count, value, field->list_slot + 1);
        }
        field = count;
    }
}

static tw_result set_field(prefab_reader *self, tw_type_id id, const char *name,
                           const tw_ini_entry *entry, tw_error *err) {
    const tw_type *type = tw_schema_type(self->schema, id);
    const tw_field *field;
    tw_result result = find_field(type, name, &field, err);
    if (!field) return result;

    if (result == TW_OK) result = note_key(self, field, entry, err);
    if (result == TW_OK) result = include(self->prefab, id, err);
    if (result != TW_OK) return result;

    void *value = tw_prefab_get(self->prefab, id);
    if (tw_field_parse(field, entry->value, value, err) != TW_OK) {
        return tw_fail(err, TW_ERR_FORMAT, "%s.%s: %s", type->name, field->name, err->message);
    }
    lengthen_lists(type, field, value);
    return TW_OK;
}

static tw_result read_entry(void *user, const tw_ini_entry *entry, tw_error *err) {
    prefab_reader *self = user;
    if (entry->comment) return TW_OK;
    if (entry->section) return open_prefab(self, entry->section, err);
    if (!self->prefab) return tw_fail(err, TW_ERR_FORMAT, "expected [NAME] before the first value");

    char component[TW_INI_NAME_SIZE];
    snprintf(component, sizeof component, "%s", entry->key);
    const char *field = split_at(component, '.');

    tw_type_id id;
    tw_result result = find_component(self->schema, component, &id, err);
    if (result != TW_OK) return result;
    if (field) return set_field(self, id, field, entry, err);

    result = note_key(self, tw_schema_type(self->schema, id), entry, err);
    return result == TW_OK ? set_presence(self->prefab, id, entry, err) : result;
}

tw_result tw_prefabs_parse(const tw_schema *schema, const char *text, size_t size,
                           const char *origin, const tw_allocator *allocator, tw_prefabs **out,
                           tw_error *err) {
    *out = NULL;
    prefab_reader self = {.schema = schema, .allocator = allocator};
    tw_result result = tw_prefabs_create(schema, allocator, &self.prefabs, err);
    if (result == TW_OK)
        result = tw_ini_parse(text, size, origin, allocator, read_entry, &self, err);

    tw_free(allocator, self.keys, self.key_capacity, sizeof *self.keys);
    if (result == TW_OK) *out = self.prefabs;
    if (result != TW_OK) tw_prefabs_destroy(self.prefabs);
    return result;
}

tw_result tw_prefabs_load(const tw_schema *schema, const char *path, const tw_allocator *allocator,
                          tw_prefabs **out, tw_error *err) {
    *out = NULL;
    tw_buffer file = {.allocator = allocator};
    tw_result result = tw_file_read(path, TW_INI_MAX_FILE_SIZE, &file, err);
    if (result == TW_OK) {
        result =
            tw_prefabs_parse(schema, (const char *)file.data, file.size, path, allocator, out, err);
    }
    tw_buffer_free(&file);
    return result;
}
