/* Indices. Every kind of key becomes an unsigned number that sorts the same way, so that one sort
 * and one search serve them all. */
#include "query.h"
#include "state.h"

#include "base/memory.h"
#include "base/text.h"
#include "store/sort.h"

#include <tickwire/index.h>

struct tw_index {
    tw_allocator allocator;
    const tw_world *world;
    tw_index_desc desc;
    const tw_field *field; /* NULL when the key is computed */
    tw_sorter sorted;
};

static uint64_t key_of_number(double number) {
    const uint64_t sign = tw_bit(63);
    uint64_t bits;
    if (number == 0) return sign; /* either zero */
    memcpy(&bits, &number, sizeof bits);
    return bits & sign ? ~bits : bits | sign;
}

static uint64_t key_of(const tw_index *index, const void *value) {
    const tw_field *field = index->field;
    if (!field) return key_of_number(index->desc.key(index->desc.user, value));

    switch (field->kind) {
    case TW_KIND_FLOAT:
    case TW_KIND_ANGLE:
        return key_of_number(tw_float_load((const char *)value + field->offset, field->size));
    case TW_KIND_INT: return tw_field_bits(field, value) ^ tw_bit(8 * field->size - 1);
    case TW_KIND_STRING: return tw_hash_field(0, field, value);
    default: return tw_field_bits(field, value);
    }
}

static tw_result find_field(tw_index *index, tw_error *err) {
    const tw_index_desc *desc = &index->desc;
    const tw_type *type = &index->world->stores[tw_store_of(desc->component)].type;
    if (!type->size || !desc->field == !desc->key) {
        return tw_fail(err, TW_ERR_ARGUMENT,
                       "an index on %s needs either one of its fields or a key function",
                       type->name);
    }
    if (desc->key) return TW_OK;

    index->field = tw_type_field(type, desc->field);
    if (!index->field) {
        tw_suggestion suggestion = {.typed = desc->field};
        for (uint32_t i = 0; i < type->field_count; i++)
            tw_suggest(&suggestion, type->fields[i].name);
        return tw_fail(err, TW_ERR_NOT_FOUND, "%s has no field '%s'%s", type->name, desc->field,
                       suggestion.hint);
    }
    if (index->field->kind != TW_KIND_QUAT) return TW_OK;
    return tw_fail(err, TW_ERR_ARGUMENT, "%s.%s is a quaternion, which has no order", type->name,
                   desc->field);
}

tw_result tw_index_create(const tw_world *world, const tw_index_desc *desc, tw_index **out,
                          tw_error *err) {
    *out = NULL;
    if (!tw_is_component(world, desc->component)) {
        return tw_fail(err, TW_ERR_NOT_FOUND, "cannot index type %u, which is no component",
                       desc->component);
    }

    tw_index index = {.allocator = world->desc.allocator, .world = world, .desc = *desc};
    tw_result result = find_field(&index, err);
    if (result == TW_OK) {
        result = tw_query_keep(&index.desc.filter, world->desc.schema, desc->component, err);
    }
    if (result != TW_OK) return result;

    *out = tw_alloc(&index.allocator, 1, sizeof **out);
    if (!*out) return tw_no_memory(err);
    **out = index;
    return TW_OK;
}

void tw_index_destroy(tw_index *index) {
    if (!index) return;

    tw_allocator allocator = index->allocator;
    tw_sorter_free(&index->sorted, &allocator);
    tw_free(&allocator, index, 1, sizeof *index);
}

tw_result tw_index_update(tw_index *index) {
    const tw_query_desc *filter = &index->desc.filter;
    tw_sorter *sorted = &index->sorted;
    if (!tw_sorter_reserve(sorted, &index->allocator, tw_query_count(index->world, filter))) {
        return TW_ERR_MEMORY;
    }

    for (tw_query query = tw_query_begin(index->world, filter); tw_query_next(&query);) {
        sorted->keys[sorted->count] = key_of(index, tw_query_get(&query, index->desc.component));
        sorted->entities[sorted->count++] = query.entity;
    }
    tw_sorter_sort(sorted);
    return TW_OK;
}

/* How many keys are below `key`, or with `or_equal` not above it. */
static uint32_t count_below(const tw_sorter *sorted, uint64_t key, bool or_equal) {
    uint32_t low = 0;
    for (uint32_t high = sorted->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (sorted->keys[middle] < key || (or_equal && sorted->keys[middle] == key)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

tw_entities tw_index_range(const tw_index *index, const void *low, const void *high) {
    const tw_sorter *sorted = &index->sorted;
    uint32_t first = low ? count_below(sorted, key_of(index, low), false) : 0;
    uint32_t end = high ? count_below(sorted, key_of(index, high), true) : sorted->count;
    return first < end ? (tw_entities){sorted->entities + first, end - first} : (tw_entities){0};
}

tw_entities tw_index_find(const tw_index *index, const void *value) {
    return tw_index_range(index, value, value);
}

tw_entities tw_index_all(const tw_index *index) {
    return tw_index_range(index, NULL, NULL);
}
