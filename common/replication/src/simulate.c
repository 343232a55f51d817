#include "replication/simulate.h"

#include "ecs/blocks.h"
#include "proto/field.h"
#include "proto/row.h"
#include "replication/interpolate.h"

#include <stdlib.h>
#include <tickwire/ecs.h>

void tw_give_input(tw_world *world, tw_player player, tw_message_codec *codec,
                   const uint32_t *input) {
    for (uint32_t i = 0; i < codec->input_part_count; i++) {
        const tw_input_part *at = &codec->input_parts[i];
        tw_player_set_input(world, player, at->part->id,
                            input ? tw_message_unpack(codec, at->part, input + at->first_lane)
                                  : NULL);
    }
}

void tw_visit_predictable(tw_world *world, const tw_layout *layout,
                          void (*visit)(void *user, tw_entity entity), void *user) {
    tw_player scratch[TW_BLOCK_ROWS];
    tw_block_view block;
    for (uint32_t from = 0; tw_block_find(world, from, &block); from = block.number + 1) {
        if (!tw_block_may_have_builtin(&block, TW_BUILTIN_OWNER)) continue;
        uint64_t owned = tw_block_builtin(world, &block, TW_BUILTIN_OWNER, scratch).present;
        while (owned) {
            uint32_t row = tw_pop_row(&owned);
            visit(user, tw_entity_make(block.number * TW_BLOCK_ROWS + row, block.generations[row]));
        }
    }

    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if (!(part->any_flags & TW_PREDICTED_BY_ALL)) continue;
        for (tw_query q = tw_query_begin(world, &(tw_query_desc){.all = {part->id}});
             tw_query_next(&q);)
            if (!tw_entity_owner(world, q.entity)) visit(user, q.entity);
    }
}

typedef struct clamping {
    tw_world *world;
    const tw_layout *layout;
    uint64_t *clamps;
} clamping;

static void clamp_entity(void *user, tw_entity entity) {
    const clamping *job = user;
    for (uint32_t i = 1; i < job->layout->component_count; i++) {
        const tw_part *part = &job->layout->parts[i];
        void *value = part->any_flags & TW_PREDICTED ? tw_get(job->world, entity, part->id) : NULL;
        if (value) tw_part_clamp(job->layout, part, TW_PREDICTED, value, job->clamps);
    }
}

void tw_clamp_predicted(tw_world *world, const tw_layout *layout, uint64_t *clamps) {
    tw_visit_predictable(world, layout, clamp_entity, &(clamping){world, layout, clamps});
}

/* ---- Remainders ---- */

/* Visits the `predicted` fields of a row that the wire rounds. Starts zeroed but for `hidden`. */
typedef struct rounded_cursor {
    uint32_t hidden;
    tw_row_cursor row;
    uint32_t number, next;
    tw_sent_field sent;
} rounded_cursor;

static bool next_rounded(const tw_layout *layout, const uint32_t *row, rounded_cursor *at) {
    do {
        const tw_part *part = at->row.part;
        while (part && part->any_flags & TW_PREDICTED && !(part->flags & at->hidden) &&
               at->next < part->packing_count) {
            at->number = at->next++;
            at->sent = tw_part_field(layout, part, at->number);
            const tw_field *field = at->sent.field;
            if (field->flags & TW_PREDICTED &&
                (field->kind == TW_KIND_ANGLE || field->kind == TW_KIND_QUAT ||
                 (field->kind == TW_KIND_FLOAT && field->step > 0)))
                return true;
        }
        at->next = 0;
    } while (tw_row_next(layout, row, &at->row));
    return false;
}

/* A word of a value, counted from the low end of a double on any machine. */
static uint32_t load_word(const tw_field *field, const uint8_t *value, size_t number) {
    if (field->size == sizeof(uint64_t))
        return (uint32_t)(tw_integer_load(value, sizeof(uint64_t), false) >> 32 * number);
    return (uint32_t)tw_integer_load(value + number * sizeof(uint32_t), sizeof(uint32_t), false);
}

static void add_to_word(const tw_field *field, uint8_t *value, size_t number, uint32_t more) {
    uint32_t word = load_word(field, value, number) + more;
    if (field->size == sizeof(uint64_t)) {
        uint64_t other = load_word(field, value, 1 - number);
        tw_integer_store(value, sizeof other,
                         (uint64_t)word << 32 * number | other << 32 * (1 - number));
    } else {
        tw_integer_store(value + number * sizeof word, sizeof word, word);
    }
}

static const uint8_t *field_in(const tw_world *world, tw_entity entity, const rounded_cursor *at) {
    const uint8_t *value = tw_get(world, entity, at->row.part->id);
    return value && !(at->sent.field->flags & at->hidden) ? value + at->sent.field->offset : NULL;
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash ^= value;
    return tw_random_next(&hash);
}

uint32_t tw_remainders_take(const tw_layout *layout, const tw_world *world, tw_entity entity,
                            const uint32_t *row, uint32_t hidden, uint32_t *out,
                            uint64_t *out_hash) {
    uint32_t count = 0;
    uint64_t hash = 0;
    for (rounded_cursor at = {.hidden = hidden}; next_rounded(layout, row, &at);) {
        const tw_field *field = at.sent.field;
        const uint8_t *exact = field_in(world, entity, &at);
        tw_interpolated_value rounded;
        bool used =
            exact && tw_field_unpack(layout, at.row.part, at.number, at.row.lanes, &rounded);
        for (size_t i = 0; i < field->size / sizeof *out; i++) {
            uint32_t word = exact ? load_word(field, exact, i) : 0;
            out[count++] = used ? word - load_word(field, rounded.bytes, i) : 0;
            if (exact && out_hash) hash = mix(hash, word);
        }
    }
    if (out_hash) *out_hash = hash;
    while (count > 0 && out[count - 1] == 0) count--;
    return count;
}

void tw_remainders_apply(const tw_layout *layout, tw_world *world, tw_entity entity,
                         const uint32_t *row, uint32_t hidden, const uint32_t *remainders,
                         uint32_t count) {
    if (count == 0) return;
    const uint32_t *end = remainders + count;
    for (rounded_cursor at = {.hidden = hidden};
         remainders < end && next_rounded(layout, row, &at);) {
        const tw_field *field = at.sent.field;
        uint8_t *value = tw_get(world, entity, at.row.part->id);
        for (size_t i = 0; i < field->size / sizeof *end && remainders < end; i++)
            add_to_word(field, value + field->offset, i, *remainders++);
    }
    clamp_entity(&(clamping){world, layout, NULL}, entity);
}

bool tw_rows_round_alike(const tw_layout *layout, const uint32_t *a, const uint32_t *b) {
    rounded_cursor x = {0}, y = {0};
    while (next_rounded(layout, a, &x))
        if (!next_rounded(layout, b, &y) || x.row.part != y.row.part ||
            memcmp(x.row.lanes + x.sent.lane, y.row.lanes + y.sent.lane,
                   x.sent.lane_count * sizeof *a) != 0)
            return false;
    return !next_rounded(layout, b, &y);
}

/* ---- Spawn keys ---- */

uint64_t tw_spawn_kind(const tw_layout *layout, const uint32_t *row) {
    uint64_t kind = 0;
    for (tw_row_cursor at = {0}; tw_row_next(layout, row, &at);)
        if (at.part->any_flags & TW_PREDICTED)
            kind = mix(kind, (uint64_t)(at.part - layout->parts));
    return kind;
}

static int compare_spawns(const void *a, const void *b) {
    const tw_logged_spawn *x = a, *y = b;
    if (x->owner != y->owner) return x->owner < y->owner ? -1 : 1;
    if (x->kind != y->kind) return x->kind < y->kind ? -1 : 1;
    return (x->order > y->order) - (x->order < y->order);
}

void tw_number_spawns(tw_logged_spawn *spawns, uint32_t count, tw_tick tick) {
    if (count > 1) qsort(spawns, count, sizeof *spawns, compare_spawns);
    for (uint32_t i = 0, ordinal = 0; i < count; i++) {
        bool follows =
            i > 0 && spawns[i].owner == spawns[i - 1].owner && spawns[i].kind == spawns[i - 1].kind;
        ordinal = follows ? ordinal + 1 : 0;
        *spawns[i].key = (tw_spawn_key){tick, ordinal};
    }
}
