#include "checksum.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "base/prefetch.h"
#include "ecs/blocks.h"
#include "proto/field.h"

#include <string.h>
#include <tickwire/math.h>

enum { CHUNK_WORDS = 1024, CHUNK_BYTES = 4 * CHUNK_WORDS, MASK_BYTES = 2048 };

typedef struct column_plan {
    /* For `rows` values in a row: 0xFF in each byte of a field that is always in use. */
    uint8_t *mask;
    uint32_t rows;
    bool has_others; /* strings and elements of lists, whose unused bytes must not count */
} column_plan;

struct tw_checksummer {
    const tw_schema *schema;
    const tw_allocator *allocator;
    column_plan *plans; /* by type */
    void *scratch;      /* for a mirror's column */
    size_t largest;
    uint32_t keys[CHUNK_WORDS];
};

static bool is_always_used(const tw_field *field) {
    return field->kind != TW_KIND_STRING && !field->list;
}

static bool plan_column(const tw_allocator *allocator, const tw_type *type, column_plan *plan) {
    plan->rows = TW_MIN(TW_MAX(MASK_BYTES / TW_MAX(type->size, 1), 1), TW_BLOCK_ROWS);
    plan->mask = tw_alloc(allocator, plan->rows, type->size);
    for (uint32_t i = 0; plan->mask && i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        plan->has_others |= !is_always_used(field);
        for (size_t row = 0; is_always_used(field) && row < plan->rows; row++)
            memset(plan->mask + row * type->size + field->offset, 0xFF, field->size);
    }
    return plan->mask != NULL;
}

tw_checksummer *tw_checksummer_create(const tw_schema *schema, const tw_allocator *allocator) {
    tw_checksummer *self = tw_alloc(allocator, 1, sizeof *self);
    if (!self) return NULL;
    self->schema = schema;
    self->allocator = allocator;
    uint64_t random = 0;
    for (uint32_t i = 0; i < CHUNK_WORDS; i++)
        self->keys[i] = (uint32_t)tw_random_next(&random) | 1;

    self->largest = sizeof(tw_entity);
    self->plans = tw_alloc(allocator, schema->type_count, sizeof *self->plans);
    bool whole = self->plans != NULL;
    for (uint32_t i = 0; whole && i < schema->type_count; i++) {
        if (!tw_type_is_component(&schema->types[i])) continue;
        whole = plan_column(allocator, &schema->types[i], &self->plans[i]);
        self->largest = TW_MAX(self->largest, schema->types[i].size);
    }
    if (whole) self->scratch = tw_alloc(allocator, TW_BLOCK_ROWS, self->largest);
    if (self->scratch) return self;
    tw_checksummer_destroy(self);
    return NULL;
}

void tw_checksummer_destroy(tw_checksummer *self) {
    if (!self) return;
    const tw_schema *schema = self->schema;
    for (uint32_t i = 0; self->plans && i < schema->type_count; i++)
        tw_free(self->allocator, self->plans[i].mask, self->plans[i].rows, schema->types[i].size);
    tw_free(self->allocator, self->plans, schema->type_count, sizeof *self->plans);
    tw_free(self->allocator, self->scratch, TW_BLOCK_ROWS, self->largest);
    tw_free(self->allocator, self, 1, sizeof *self);
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}

static uint32_t load(const uint8_t *bytes, size_t word) {
    uint32_t value;
    memcpy(&value, bytes + word * sizeof value, sizeof value);
    return value;
}

/* A sum of products, which a compiler vectorises. `mask` may be NULL. */
static uint64_t mix_bytes(const tw_checksummer *self, uint64_t hash, const uint8_t *bytes,
                          const uint8_t *mask, size_t size) {
    for (size_t at = 0; at < size; at += CHUNK_BYTES) {
        size_t length = TW_MIN(size - at, CHUNK_BYTES), words = length / sizeof(uint32_t);
        uint64_t sum = 0;
        if (mask) {
            for (size_t i = 0; i < words; i++)
                sum += (uint64_t)(load(bytes + at, i) & load(mask + at, i)) * self->keys[i];
        } else {
            for (size_t i = 0; i < words; i++) sum += (uint64_t)load(bytes + at, i) * self->keys[i];
        }
        for (size_t i = at + words * sizeof(uint32_t); i < at + length; i++)
            sum = sum * 257 + (bytes[i] & (mask ? mask[i] : 0xFFu));
        hash = mix(hash, sum);
    }
    return hash;
}

static uint64_t mix_others(const tw_checksummer *self, uint64_t hash, const tw_type *type,
                           const uint8_t *value) {
    for (const tw_field *field = type->fields; field && field < type->fields + type->field_count;
         field++) {
        if (is_always_used(field) ||
            (field->list &&
             field->list_slot >= tw_field_bits(&type->fields[field->list - 1], value)))
            continue;
        const uint8_t *start = value + field->offset;
        const uint8_t *end = field->kind == TW_KIND_STRING ? memchr(start, 0, field->size) : NULL;
        hash = mix_bytes(self, hash + 1, start, NULL, end ? (size_t)(end - start) : field->size);
    }
    return hash;
}

/* `plan` is NULL for values that have no padding. */
static uint64_t mix_column(const tw_checksummer *self, uint64_t hash, tw_column column, size_t size,
                           const column_plan *plan) {
    hash = mix(hash, column.present);
    uint32_t most = plan ? plan->rows : TW_BLOCK_ROWS;
    for (uint64_t left = column.values ? column.present : 0; left;) {
        uint32_t first = tw_pop_bit(&left);
        uint64_t absent = ~(column.present >> first);
        uint32_t count = TW_MIN(absent ? tw_pop_bit(&absent) : TW_BLOCK_ROWS, most);
        left &= UINT64_MAX << (first + count - 1) << 1;
        hash = mix_bytes(self, hash, (const uint8_t *)column.values + first * size,
                         plan ? plan->mask : NULL, count * size);
    }
    return hash;
}

static uint64_t mix_components(const tw_checksummer *self, uint64_t hash, const tw_world *world,
                               const tw_block_view *block) {
    for (tw_type_id id = 1; id <= self->schema->type_count; id++) {
        const column_plan *plan = &self->plans[id - 1];
        if (!plan->mask || !tw_block_may_have(block, id)) continue;
        tw_column column = tw_block_column(world, block, id, self->scratch);
        if (!column.present) continue;

        const tw_type *type = &self->schema->types[id - 1];
        hash = mix_column(self, mix(hash, id), column, type->size, plan);
        for (uint64_t left = plan->has_others ? column.present : 0; left;)
            hash =
                mix_others(self, hash, type,
                           (const uint8_t *)column.values + (size_t)tw_pop_bit(&left) * type->size);
    }
    return hash;
}

uint32_t tw_checksummer_run(const tw_checksummer *self, const tw_world *world) {
    static const size_t sizes[] = {[TW_BUILTIN_OWNER] = sizeof(tw_player),
                                   [TW_BUILTIN_PARENT] = sizeof(tw_entity),
                                   [TW_BUILTIN_TELEPORTS] = sizeof(uint16_t)};
    uint64_t hash = 0;
    tw_block_view block;
    for (uint32_t from = 0; tw_block_find(world, from, &block); from = block.number + 1) {
        hash =
            mix_column(self, mix(hash, block.number), (tw_column){block.active, block.generations},
                       sizeof *block.generations, NULL);
        for (tw_builtin builtin = 0; builtin <= TW_BUILTIN_TELEPORTS; builtin++) {
            if (!tw_block_may_have_builtin(&block, builtin)) continue;
            tw_column column = tw_block_builtin(world, &block, builtin, self->scratch);
            if (column.present)
                hash = mix_column(self, mix(hash, (uint64_t)builtin), column, sizes[builtin], NULL);
        }
        hash = mix_components(self, hash, world, &block);
    }
    return (uint32_t)hash;
}

bool tw_schema_checksum(const tw_schema *schema, const tw_allocator *allocator, uint32_t *out) {
    size_t size = tw_schema_print(schema, 0, NULL, 0) + 1;
    char *text = tw_alloc(allocator, size, 1);
    if (!text) return false;
    tw_schema_print(schema, 0, text, size);
    *out = tw_crc32(0, text, size - 1);
    tw_free(allocator, text, size, 1);
    return true;
}
