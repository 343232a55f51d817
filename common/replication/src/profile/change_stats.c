/* Walks pairs of rows, a part at a time. */
#include "replication/change_stats.h"

#include "base/memory.h"
#include <inttypes.h>
#include <math.h>
#include <proto/field.h>
#include <proto/row.h>

bool tw_change_stats_init(tw_change_stats *changes, tw_profile_builder *builder, bool owner) {
    const tw_layout *layout = builder->layout;
    *changes = (tw_change_stats){.builder = builder, .owner = owner};
    for (uint32_t part = 1; part < layout->component_count; part++)
        changes->value_size = TW_MAX(changes->value_size, layout->parts[part].type->size);

    changes->holders = tw_alloc(&layout->allocator, layout->component_count, sizeof(uint32_t));
    changes->value = tw_alloc(&layout->allocator, changes->value_size, 1);
    return changes->holders && changes->value;
}

void tw_change_stats_free(tw_change_stats *changes) {
    if (!changes->builder) return;

    const tw_layout *layout = changes->builder->layout;
    tw_free(&layout->allocator, changes->holders, layout->component_count, sizeof(uint32_t));
    tw_free(&layout->allocator, changes->value, changes->value_size, 1);
}

/* Takes a part's lanes from a row, moving `*at` past them. NULL when the row is, or lacks it. */
static const uint32_t *next_part(const tw_layout *layout, const uint32_t *row, uint32_t part,
                                 uint32_t *at) {
    if (!row || !tw_row_has(row, part)) return NULL;

    const uint32_t *lanes = row + tw_row_first_lane(layout) + *at;
    *at += layout->parts[part].lane_count;
    return lanes;
}

static bool is_hidden(const tw_change_stats *changes, uint32_t flags) {
    return !changes->owner && (flags & TW_PRIVATE_FLAGS);
}

/* NaN for what is no number. */
static double number_in(const tw_field *field, const void *value) {
    const char *from = (const char *)value + field->offset;
    switch (field->kind) {
    case TW_KIND_INT: return (double)(int64_t)tw_integer_load(from, field->size, true);
    case TW_KIND_BOOL:
    case TW_KIND_UINT:
    case TW_KIND_ENUM: return (double)tw_field_bits(field, value);
    case TW_KIND_FLOAT:
    case TW_KIND_ANGLE: return tw_float_load(from, field->size);
    default: return NAN;
    }
}

static void widen_range(tw_field_profile *seen, const void *value) {
    double number = seen->field ? number_in(seen->field, value) : NAN;
    if (!isfinite(number)) return;

    if (!seen->has_range || number < seen->lowest) seen->lowest = number;
    if (!seen->has_range || number > seen->highest) seen->highest = number;
    seen->has_range = true;
}

/* `old` is NULL when the entity has just got the part. */
static void count_part(tw_change_stats *changes, const tw_part *part, const uint32_t *old,
                       const uint32_t *now) {
    tw_profile_builder *builder = changes->builder;
    if (old && !memcmp(old, now, part->lane_count * sizeof *now)) return;
    if (part->type) tw_part_unpack(builder->layout, part, now, changes->value);

    const tw_field_profile *counted = NULL;
    bool sent = false;
    for (uint32_t i = 0; i < part->lane_count; i++) {
        tw_field_profile *seen = &builder->fields[builder->field_of_lane[part->first_lane + i]];
        if (seen == counted || (old && old[i] == now[i])) continue;
        counted = seen;
        seen->changes += old != NULL;
        widen_range(seen, changes->value);
        sent |= !is_hidden(changes, builder->layout->lanes[part->first_lane + i].flags);
    }
    if (sent && part->type) builder->profile.struct_bytes += part->type->size;
}

/* Returns whether they are the same entity. */
static bool count_rows(tw_change_stats *changes, const uint32_t *before, const uint32_t *after) {
    const tw_layout *layout = changes->builder->layout;
    bool same = before && after && before[TW_ROW_GENERATION] == after[TW_ROW_GENERATION];
    uint32_t before_at = 0, after_at = 0;
    for (uint32_t part = 0; part < layout->component_count; part++) {
        const uint32_t *old = next_part(layout, before, part, &before_at);
        const uint32_t *now = next_part(layout, after, part, &after_at);
        if (old) changes->holders[part]--;
        if (!now) continue;
        changes->holders[part]++;
        count_part(changes, &layout->parts[part], same ? old : NULL, now);
    }
    return same;
}

bool tw_change_stats_take(tw_change_stats *changes, const tw_frame *before, const tw_frame *frame) {
    tw_profile_builder *builder = changes->builder;
    const tw_layout *layout = builder->layout;
    if (!before) memset(changes->holders, 0, layout->component_count * sizeof *changes->holders);

    bool ids_changed = false;
    for (tw_frame_diff diff = {.from = before, .to = frame}; tw_frame_diff_next(&diff);)
        ids_changed |= !count_rows(changes, diff.before, diff.after);

    for (tw_field_profile *seen = builder->fields;
         seen && seen < builder->fields + builder->profile.field_count; seen++) {
        tw_type_id id = seen->type ? (tw_type_id)(seen->type - layout->schema->types) + 1 : 0;
        seen->holdings += changes->holders[id ? tw_layout_part(layout, id) - layout->parts : 0];
    }
    return ids_changed;
}

static bool part_matches(const tw_change_stats *changes, const tw_part *part, const uint32_t *sent,
                         const uint32_t *mirrored) {
    const tw_layout *layout = changes->builder->layout;
    if (!sent || is_hidden(changes, part->flags)) return !mirrored;
    if (!mirrored) return false;

    for (uint32_t i = 0, lane = part->first_lane; i < part->lane_count; i++, lane++) {
        bool hidden = is_hidden(changes, layout->lanes[lane].flags);
        if (mirrored[i] != (hidden ? layout->defaults[lane] : sent[i])) return false;
    }
    return true;
}

/* The name of what differs, or NULL. */
static const char *compare_rows(const tw_change_stats *changes, const uint32_t *sent,
                                const uint32_t *mirrored) {
    const tw_layout *layout = changes->builder->layout;
    if (!mirrored || sent[TW_ROW_GENERATION] != mirrored[TW_ROW_GENERATION]) return "id";

    uint32_t sent_at = 0, mirrored_at = 0;
    for (uint32_t index = 0; index < layout->component_count; index++) {
        const tw_part *part = &layout->parts[index];
        if (!part_matches(changes, part, next_part(layout, sent, index, &sent_at),
                          next_part(layout, mirrored, index, &mirrored_at)))
            return part->type ? part->type->name : "parent or teleports";
    }
    return NULL;
}

/* Equal rows are compared too: one that is equal may hold what should have been hidden. */
tw_result tw_change_stats_check(const tw_change_stats *changes, const tw_frame *sent,
                                const tw_frame *mirrored, tw_error *err) {
    for (tw_frame_diff all = {.to = sent}; tw_frame_diff_next(&all);) {
        const char *what = compare_rows(changes, all.after, tw_frame_row(mirrored, all.index));
        if (what)
            return tw_fail(err, TW_ERR_FORMAT,
                           "the mirror differs at tick %" PRIu64 ", in entity %" PRIu32 "'s %s",
                           tw_frame_tick(sent), all.index, what);
    }
    if (tw_frame_entity_count(mirrored) == tw_frame_entity_count(sent)) return TW_OK;
    return tw_fail(err, TW_ERR_FORMAT, "the mirror has an entity too many at tick %" PRIu64,
                   tw_frame_tick(sent));
}
