#include "checksum.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "base/prefetch.h"
#include "ecs/blocks.h"
#include "proto/field.h"

#include <string.h>

enum { WORD = sizeof(uint64_t) };

typedef struct column_plan {
    /* For each word of a value, 0xFF in the bytes of fields that are always in use. */
    uint64_t *mask;
    uint32_t first_word, end_word; /* the whole words that have any */
    /* The fields between these include the strings and the lists, whose unused bytes do not count.
     */
    const tw_field *others, *others_end;
} column_plan;

struct tw_checksummer {
    const tw_schema *schema;
    const tw_allocator *allocator;
    column_plan *plans; /* by type */
    void *scratch;      /* for a mirror's column */
    size_t largest;
};

static bool is_always_used(const tw_field *field) {
    return field->kind != TW_KIND_STRING && !field->list;
}

static bool plan_column(const tw_allocator *allocator, const tw_type *type, column_plan *plan) {
    plan->mask = tw_alloc(allocator, type->size / WORD + 1, WORD);
    for (uint32_t i = 0; plan->mask && i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        if (is_always_used(field)) {
            memset((uint8_t *)plan->mask + field->offset, 0xFF, field->size);
        } else {
            if (!plan->others) plan->others = field;
            plan->others_end = field + 1;
        }
    }
    if (!plan->mask) return false;
    plan->end_word = type->size / WORD;
    while (plan->end_word > 0 && !plan->mask[plan->end_word - 1]) plan->end_word--;
    while (plan->first_word < plan->end_word && !plan->mask[plan->first_word]) plan->first_word++;
    return true;
}

tw_checksummer *tw_checksummer_create(const tw_schema *schema, const tw_allocator *allocator) {
    tw_checksummer *self = tw_alloc(allocator, 1, sizeof *self);
    if (!self) return NULL;
    self->schema = schema;
    self->allocator = allocator;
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
        tw_free(self->allocator, self->plans[i].mask, schema->types[i].size / WORD + 1, WORD);
    tw_free(self->allocator, self->plans, schema->type_count, sizeof *self->plans);
    tw_free(self->allocator, self->scratch, TW_BLOCK_ROWS, self->largest);
    tw_free(self->allocator, self, 1, sizeof *self);
}

static inline uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}

/* Up to a word of the `size` bytes that are left. */
static inline uint64_t load(const uint8_t *bytes, size_t size) {
    uint64_t word = 0;
    uint32_t half;
    if (size >= WORD) {
        memcpy(&word, bytes, WORD);
    } else if (size == sizeof half) {
        memcpy(&half, bytes, sizeof half);
        word = half;
    } else {
        word = tw_load_uint(bytes, size);
    }
    return word;
}

static inline uint64_t mix_string(uint64_t hash, const uint8_t *text, size_t size) {
    const uint64_t ones = UINT64_MAX / 0xFF;
    for (size_t at = 0; at < size; at += WORD) {
        uint64_t word = load(text + at, size - at);
        uint64_t zeros = (word - ones) & ~word & ones << 7; /* the lowest marks the first zero */
        hash = mix(hash + 1, word & (zeros ^ (zeros - 1)));
        if (zeros) break;
    }
    return hash;
}

static uint64_t mix_others(uint64_t hash, const tw_type *type, const column_plan *plan,
                           const uint8_t *value) {
    for (const tw_field *field = plan->others; field != plan->others_end; field++) {
        if (is_always_used(field) ||
            (field->list &&
             field->list_slot >= tw_field_bits(&type->fields[field->list - 1], value)))
            continue;
        const uint8_t *start = value + field->offset;
        if (field->kind == TW_KIND_STRING) {
            hash = mix_string(hash, start, field->size);
            continue;
        }
        for (size_t at = 0; at < field->size; at += WORD)
            hash = mix(hash + 1, load(start + at, field->size - at));
    }
    return hash;
}

static inline uint64_t seed_of(size_t row) {
    return (row + 1) * UINT64_C(0xD6E8FEB86659FD93);
}

/* Rows are hashed apart and summed, so that the processor can overlap them. */
static uint64_t sum_component(tw_column column, const tw_type *type, const column_plan *plan) {
    size_t last = type->size / WORD;
    uint64_t sum = 0, last_mask = plan->mask[last];
    for (uint64_t left = column.values ? column.present : 0; left;) {
        size_t row = tw_pop_bit(&left);
        const uint8_t *value = (const uint8_t *)column.values + row * type->size;
        uint64_t hash = seed_of(row);
        for (size_t i = plan->first_word; i < plan->end_word; i++)
            hash = mix(hash, load(value + i * WORD, WORD) & plan->mask[i]);
        if (last_mask) hash = mix(hash, load(value + last * WORD, type->size % WORD) & last_mask);
        sum += plan->others ? mix_others(hash, type, plan, value) : hash;
    }
    return sum;
}

static inline uint64_t sum_numbers(tw_column column, size_t size) {
    uint64_t sum = 0;
    for (uint64_t left = column.present; left;) {
        size_t row = tw_pop_bit(&left);
        sum += mix(seed_of(row), load((const uint8_t *)column.values + row * size, size));
    }
    return sum;
}

static uint64_t mix_components(const tw_checksummer *self, uint64_t hash, const tw_world *world,
                               const tw_block_view *block) {
    for (tw_type_id id = 1; id <= self->schema->type_count; id++) {
        const column_plan *plan = &self->plans[id - 1];
        if (!plan->mask || !tw_block_may_have(block, id)) continue;
        tw_column column = tw_block_column(world, block, id, self->scratch);
        if (!column.present) continue;
        hash = mix(mix(mix(hash, id), column.present),
                   sum_component(column, &self->schema->types[id - 1], plan));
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
        tw_column entities = {block.active, block.generations};
        hash = mix(mix(hash, block.number), sum_numbers(entities, sizeof *block.generations));
        for (tw_builtin builtin = 0; builtin <= TW_BUILTIN_TELEPORTS; builtin++) {
            if (!tw_block_may_have_builtin(&block, builtin)) continue;
            tw_column column = tw_block_builtin(world, &block, builtin, self->scratch);
            if (column.present)
                hash = mix(mix(hash, (uint64_t)builtin), sum_numbers(column, sizes[builtin]));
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
