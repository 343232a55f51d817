/* Matches column names in any letter case, an exact match first, and parses cells. */
#include "csv/binding.h"

#include "csv/cell.h"
#include "print.h"
#include "tick_reader.h"

#include <stdlib.h>
#include <string.h>

static bool has_sent_fields(const tw_type *type) {
    for (uint32_t i = 0; i < type->field_count; i++)
        if (!(type->fields[i].flags & TW_SERVER_ONLY)) return true;
    return false;
}

static bound_column find_column(const tw_schema *schema, const char *name) {
    bound_column found = {0};
    for (tw_type_id id = 1; id <= schema->type_count; id++) {
        const tw_type *type = tw_schema_type(schema, id);
        size_t length = strlen(type->name);
        if (!is_component(type) || !starts_alike(name, type->name, length)) continue;

        bool exact = strncmp(name, type->name, length) == 0;
        const char *rest = name + length;
        if (!*rest && !has_sent_fields(type) && (exact || !found.type))
            found = (bound_column){id, NULL};

        for (uint32_t i = 0; *rest == '.' && i < type->field_count; i++) {
            const tw_field *field = &type->fields[i];
            if (!tw_same_word(rest + 1, field->name)) continue;
            if (!found.type || (exact && strcmp(rest + 1, field->name) == 0))
                found = (bound_column){id, field};
        }
    }
    return found;
}

/* `taken` has, for each field of each type and then for the type itself, 1 + its column or 0. */
static bool bind_column(table_binding *binding, size_t column, size_t **taken) {
    csv_table *table = binding->table;
    bound_column bound = find_column(binding->schema, table->header[column]);
    if (!bound.type) return table_complain(table, column, "the schema has no such field or tag");

    const tw_type *type = tw_schema_type(binding->schema, bound.type);
    if ((bound.field ? bound.field->flags : type->flags) & TW_SERVER_ONLY)
        return table_complain(table, column, "it is server_only, and so cannot be in a recording");

    size_t *other =
        &taken[bound.type - 1][bound.field ? bound.field - type->fields : type->field_count];
    if (*other) return table_complain(table, column, "it repeats column %zu", *other);
    *other = column + 1;
    binding->columns[column] = bound;
    return true;
}

bool binding_start(table_binding *binding) {
    const tw_schema *schema = binding->schema;
    csv_table *table = binding->table;
    binding->columns = allocate(table->column_count, sizeof *binding->columns);
    binding->values = allocate(schema->type_count, sizeof *binding->values);

    size_t **taken = allocate(schema->type_count, sizeof *taken);
    for (uint32_t i = 0; i < schema->type_count; i++) {
        const tw_type *type = &schema->types[i];
        taken[i] = allocate(type->field_count + 1, sizeof **taken);
        binding->values[i].value = allocate(type->size, 1);
        if (type->size > 0) memcpy(binding->values[i].value, type->defaults, type->size);
    }

    for (size_t i = 0; i < table->column_count && !table->failed; i++)
        if (is_data_column(table, i)) bind_column(binding, i, taken);

    for (uint32_t i = 0; i < schema->type_count; i++) free(taken[i]);
    free(taken);
    return !table->failed;
}

void binding_free(table_binding *binding) {
    for (uint32_t i = 0; binding->values && i < binding->schema->type_count; i++)
        free(binding->values[i].value);
    free(binding->values);
    free(binding->columns);
}

static bool parse_cell(table_binding *binding, size_t column, const tw_field *field, void *value) {
    char number[NUMBER_SIZE];
    char *text = binding->table->cells[column].text;
    if (field->kind != TW_KIND_STRING) text = trim(text);

    if (field_is_text(field))
        text = decode_text(text);
    else if (plain_number(text, binding->decimal_mark, number))
        text = number;

    tw_error err;
    return tw_field_parse(field, text, value, &err) == TW_OK ||
           table_complain(binding->table, column, "%s", err.message);
}

bool binding_read_key(table_binding *binding, size_t column, uint64_t min, uint64_t max,
                      uint64_t *out) {
    const tw_field field = {
        .kind = TW_KIND_UINT, .size = sizeof *out, .int_min = (int64_t)min, .int_span = max - min};
    return parse_cell(binding, column, &field, out);
}

static bool is_empty(const csv_table *table, size_t column, const tw_field *field) {
    const csv_cell *cell = &table->cells[column];
    if (!field || field->kind != TW_KIND_STRING) return is_blank(cell->text);
    return !*cell->text && (!cell->quoted || table->quotes_all);
}

static bool read_tag(table_binding *binding, size_t column, bool *out) {
    static const tw_field flag = {.kind = TW_KIND_BOOL, .size = sizeof(bool)};
    char number[NUMBER_SIZE];
    const char *text = trim(binding->table->cells[column].text);
    if (plain_number(text, binding->decimal_mark, number)) text = number;

    return tw_field_parse(&flag, text, out, NULL) == TW_OK ||
           table_complain(binding->table, column,
                          "expected a tag's 1 or nothing, found '%.64s'; a column of values is "
                          "named Component.field",
                          text);
}

/* A component is there when any of its cells has something. */
static bool find_components(table_binding *binding) {
    for (uint32_t i = 0; i < binding->schema->type_count; i++) binding->values[i].present = false;

    for (size_t i = 0; i < binding->table->column_count; i++) {
        const bound_column *column = &binding->columns[i];
        if (!column->type || is_empty(binding->table, i, column->field)) continue;

        bound_value *value = &binding->values[column->type - 1];
        if (value->present) continue;
        value->present = true;
        value->column = i;
        if (!column->field && !read_tag(binding, i, &value->present)) return false;
    }
    return true;
}

static uint32_t list_length(const tw_field *count, const void *value) {
    const uint8_t *bytes = (const uint8_t *)value + count->offset;
    if (count->size == 1) return *bytes;
    uint16_t length;
    memcpy(&length, bytes, sizeof length);
    return length;
}

/* The count of a list that ends before this element, or NULL. */
static const tw_field *short_list(const tw_type *type, const tw_field *field, const void *value) {
    for (; field->list; field = &type->fields[field->list - 1]) {
        const tw_field *count = &type->fields[field->list - 1];
        if (list_length(count, value) <= field->list_slot) return count;
    }
    return NULL;
}

static bool is_default_or_zero(const tw_type *type, const tw_field *field, const void *value) {
    const char *bytes = (const char *)value + field->offset;
    size_t zeros = 0;
    while (zeros < field->size && !bytes[zeros]) zeros++;
    return zeros == field->size ||
           memcmp(bytes, (const char *)type->defaults + field->offset, field->size) == 0;
}

/* A recording keeps nothing past a list's count. */
static bool check_lists(table_binding *binding) {
    for (size_t i = 0; i < binding->table->column_count; i++) {
        const bound_column *column = &binding->columns[i];
        if (!column->field || !binding->values[column->type - 1].present) continue;

        const tw_type *type = tw_schema_type(binding->schema, column->type);
        const void *value = binding->values[column->type - 1].value;
        const tw_field *count = short_list(type, column->field, value);
        if (count && !is_default_or_zero(type, column->field, value))
            return table_complain(binding->table, i,
                                  "it has a value, but %s.%s ends the list before it", type->name,
                                  count->name);
    }
    return true;
}

bool binding_read_row(table_binding *binding) {
    csv_table *table = binding->table;
    if (!find_components(binding)) return false;

    for (size_t i = 0; i < table->column_count; i++) {
        const bound_column *column = &binding->columns[i];
        const bound_value *value = column->field ? &binding->values[column->type - 1] : NULL;
        if (!value || !value->present) continue;

        if (column->field->kind != TW_KIND_STRING && is_blank(table->cells[i].text))
            return table_complain(table, i, "it is empty, though %s has a value",
                                  table->header[value->column]);
        if (!parse_cell(binding, i, column->field, value->value)) return false;
    }
    return check_lists(binding);
}
