/* A save's content. Values are stored field by field, unquantised, so that neither a compiler's
 * padding nor the network's rounding reaches the file. */
#include "save_format.h"

#include "base/memory.h"
#include "ecs/save.h"
#include "proto/field.h"
#include "proto/migration.h"

#include <string.h>

/* A quaternion is stored as its four floats. */
static tw_field quat_part(const tw_field *quat, uint32_t part) {
    uint32_t size = sizeof(float);
    return (tw_field){.kind = TW_KIND_FLOAT, .offset = quat->offset + part * size, .size = size};
}

static void write_field(const tw_field *field, const char *value, tw_buffer *out) {
    if (field->kind == TW_KIND_STRING) {
        const char *text = value + field->offset, *end = memchr(text, '\0', field->size);
        tw_put_blob(out, text, end ? (size_t)(end - text) : field->size - 1);
    } else if (field->kind == TW_KIND_QUAT) {
        for (uint32_t i = 0; i < 4; i++) {
            tw_field part = quat_part(field, i);
            tw_put_uint(out, tw_field_bits(&part, value), part.size);
        }
    } else {
        tw_put_uint(out, tw_field_bits(field, value), field->size);
    }
}

static void read_field(const tw_field *field, char *value, tw_cursor *in) {
    if (field->kind == TW_KIND_STRING) {
        size_t length;
        const uint8_t *text = tw_take_blob(in, &length);
        if (length >= field->size) in->failed = true;
        memset(value + field->offset, 0, field->size);
        if (!in->failed) memcpy(value + field->offset, text, length);
    } else if (field->kind == TW_KIND_QUAT) {
        for (uint32_t i = 0; i < 4; i++) {
            tw_field part = quat_part(field, i);
            tw_field_set_bits(&part, value, tw_take_uint(in, part.size));
        }
    } else {
        uint64_t bits = tw_take_uint(in, field->size);
        tw_field_set_bits(field, value, field->kind == TW_KIND_BOOL ? bits != 0 : bits);
    }
}

/* Each holder is the distance from the last one's index, counted from -1; 0 ends them. */
static void write_holders(const tw_world *world, tw_type_id id, tw_buffer *out) {
    const tw_type *type = tw_schema_type(tw_world_schema(world), id);
    uint32_t next_index = 0;
    for (tw_entity e = tw_entity_next(world, 0); e; e = tw_entity_next(world, e)) {
        if (!tw_has(world, e, id)) continue;
        tw_put_varint(out, tw_entity_index(e) + 1 - next_index);
        next_index = tw_entity_index(e) + 1;

        const char *value = tw_get(world, e, id);
        for (uint32_t i = 0; i < type->field_count; i++) write_field(&type->fields[i], value, out);
        if (type->role == TW_ROLE_SINGLETON) break; /* a mirror may have a stale second holder */
    }
    tw_put_varint(out, 0);
}

void tw_save_write_content(const tw_world *world, tw_buffer *out) {
    const tw_schema *schema = tw_world_schema(world);
    size_t length = tw_schema_print_stored(schema, 0, NULL, 0);
    tw_put_varint(out, length);
    char *text = (char *)tw_buffer_extend(out, length + 1);
    if (!text) return;
    tw_schema_print_stored(schema, 0, text, length + 1);
    out->size--;

    tw_world_write_entities(world, out);
    tw_world_write_numbered_builtins(world, out);
    for (tw_type_id id = 1; id <= schema->type_count; id++) {
        if (tw_type_is_component(tw_schema_type(schema, id))) write_holders(world, id, out);
    }
}

typedef struct loader {
    tw_world *world;
    tw_cursor *in;
    tw_schema *saved;
    tw_migration *migration;
} loader;

static tw_result read_holders(const loader *self, tw_type_id saved_id, char *value) {
    const tw_type *type = tw_schema_type(self->saved, saved_id);
    tw_type_id id = tw_migration_target(self->migration, saved_id);
    uint32_t next_index = 0;
    for (uint64_t gap = tw_take_varint(self->in); gap; gap = tw_take_varint(self->in)) {
        if (gap > 2 * TW_LOCAL_INDEX) return TW_ERR_FORMAT;
        next_index += (uint32_t)gap;
        tw_entity entity = tw_entity_at(self->world, next_index - 1);
        for (uint32_t i = 0; i < type->field_count; i++) {
            read_field(&type->fields[i], value, self->in);
        }
        if (!entity || self->in->failed) return TW_ERR_FORMAT;

        tw_result result = id ? tw_set(self->world, entity, id, NULL) : TW_OK;
        if (result != TW_OK) return result;
        tw_migration_value(self->migration, saved_id, value,
                           id ? tw_get(self->world, entity, id) : NULL);
    }
    return self->in->failed ? TW_ERR_FORMAT : TW_OK;
}

static tw_result read_components(const loader *self, tw_error *err) {
    const tw_allocator *allocator = &tw_world_describe(self->world)->allocator;
    for (tw_type_id id = 1; id <= self->saved->type_count; id++) {
        const tw_type *type = tw_schema_type(self->saved, id);
        if (!tw_type_is_component(type)) continue;

        char *value = tw_alloc(allocator, 1, type->size);
        tw_result result = value ? read_holders(self, id, value) : TW_ERR_MEMORY;
        tw_free(allocator, value, 1, type->size);
        if (result == TW_ERR_MEMORY) return tw_no_memory(err);
        if (result == TW_ERR_EXISTS) {
            return tw_fail(err, TW_ERR_FORMAT, "%s is a singleton, but the save has several",
                           type->name);
        }
        if (result != TW_OK) {
            return tw_fail(err, TW_ERR_FORMAT, "the save's %s values are malformed", type->name);
        }
    }
    if (self->in->at == self->in->size) return TW_OK;
    return tw_fail(err, TW_ERR_FORMAT, "the save goes on past its last component");
}

tw_result tw_save_read_schema(tw_cursor *in, const tw_allocator *allocator, tw_schema **out,
                              tw_error *err) {
    size_t length;
    const char *text = (const char *)tw_take_blob(in, &length);
    if (!text) return tw_fail(err, TW_ERR_FORMAT, "the save has no schema");
    return tw_schema_parse(text, length, "its schema", allocator, out, err);
}

tw_result tw_save_read_content(tw_world *world, tw_cursor *in, uint32_t version, tw_error *err) {
    const tw_world_desc *desc = tw_world_describe(world);
    loader self = {.world = world, .in = in};
    tw_result result = tw_save_read_schema(in, &desc->allocator, &self.saved, err);
    if (result == TW_OK) result = tw_world_read_entities(world, in, err);
    if (result == TW_OK && version >= 2) result = tw_world_read_numbered_builtins(world, in, err);
    if (result == TW_OK) {
        const tw_migration_desc migration = {.from = self.saved,
                                             .to = desc->schema,
                                             .logger = desc->logger,
                                             .allocator = &desc->allocator};
        result = tw_migration_create(&migration, &self.migration, err);
    }
    if (result == TW_OK) result = read_components(&self, err);

    tw_migration_destroy(self.migration);
    tw_schema_destroy(self.saved);
    return result;
}
