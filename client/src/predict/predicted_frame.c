#include "predict/predicted_frame.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <tickwire/query.h>

#define UNLIKE UINT64_MAX

static int compare_entities(const void *a, const void *b) {
    tw_entity x = *(const tw_entity *)a;
    tw_entity y = *(const tw_entity *)b;
    if (tw_entity_index(x) != tw_entity_index(y))
        return tw_entity_index(x) < tw_entity_index(y) ? -1 : 1;
    return (x > y) - (x < y);
}

void tw_sort_by_entity(void *items, uint32_t count, size_t size) {
    if (count > 1) qsort(items, count, size, compare_entities);
}

uint32_t tw_seek_entity(const void *items, uint32_t count, size_t size, tw_entity entity) {
    uint32_t low = 0;
    while (low < count) {
        uint32_t middle = low + (count - low) / 2;
        if (compare_entities((const char *)items + middle * size, &entity) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

void tw_predicted_frame_free(tw_predicted_frame *frame, const tw_layout *layout) {
    tw_free(&layout->allocator, frame->entities, frame->capacity, sizeof *frame->entities);
    tw_free(&layout->allocator, frame->words, frame->word_capacity, sizeof *frame->words);
}

tw_predicted_entity *tw_predicted_frame_find(const tw_predicted_frame *frame, tw_entity entity) {
    if (!frame) return NULL;
    uint32_t at =
        tw_seek_entity(frame->entities, frame->count, sizeof(tw_predicted_entity), entity);
    return at < frame->count && frame->entities[at].entity == entity ? &frame->entities[at] : NULL;
}

/* ---- Filling ---- */

/* The one test of whether a client predicts an entity in its own right. */
static bool is_predicted(const tw_layout *layout, const tw_world *world, tw_entity entity,
                         tw_player player) {
    if (tw_entity_owner(world, entity) != player) return false;
    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if (part->any_flags & TW_PREDICTED && tw_has(world, entity, part->id)) return true;
    }
    return false;
}

static bool add_entity(tw_predicted_frame *frame, const tw_layout *layout,
                       tw_predicted_entity item) {
    if (!tw_reserve(&layout->allocator, &frame->entities, &frame->capacity, frame->count + 1,
                    sizeof item))
        return false;
    frame->entities[frame->count++] = item;
    return true;
}

bool tw_predicted_frame_list(tw_predicted_frame *frame, const tw_layout *layout,
                             const tw_world *world, tw_player player) {
    frame->count = frame->word_count = 0;
    for (tw_query q = tw_query_begin(world, &(tw_query_desc){.owner = player});
         tw_query_next(&q);) {
        tw_predicted_entity item = {q.entity, .predicted = true, .owned = true};
        if (is_predicted(layout, world, q.entity, player) && !add_entity(frame, layout, item))
            return false;
    }

    uint32_t sorted_count = frame->count;
    for (uint32_t i = 0; i < frame->count; i++) {
        tw_entity child = tw_entity_first_child(world, frame->entities[i].entity);
        for (; child; child = tw_entity_next_sibling(world, child)) {
            tw_predicted_entity item = {child, .owned = tw_entity_owner(world, child) == player};
            if (!is_predicted(layout, world, child, player) && !add_entity(frame, layout, item))
                return false;
        }
    }
    if (frame->count > sorted_count)
        tw_sort_by_entity(frame->entities, frame->count, sizeof *frame->entities);
    return true;
}

/* Room for the next row. NULL when memory is short. */
static uint32_t *reserve_words(tw_predicted_frame *frame, const tw_layout *layout, uint32_t count) {
    if (!tw_reserve(&layout->allocator, &frame->words, &frame->word_capacity,
                    (size_t)frame->word_count + count, sizeof *frame->words))
        return NULL;
    return frame->words + frame->word_count;
}

static void keep_words(tw_predicted_frame *frame, tw_predicted_entity *item, uint32_t count) {
    item->first_word = frame->word_count;
    item->word_count = count;
    frame->word_count += count;
}

bool tw_predicted_frame_put(tw_predicted_frame *frame, const tw_layout *layout,
                            tw_predicted_entity *item, const uint32_t *row, uint32_t word_count) {
    uint32_t *words = reserve_words(frame, layout, word_count);
    if (!words) return false;
    memcpy(words, row, word_count * sizeof *row);
    keep_words(frame, item, word_count);
    return true;
}

bool tw_predicted_frame_pack(tw_predicted_frame *frame, const tw_layout *layout,
                             tw_predicted_entity *item, const tw_world *world) {
    tw_entity entity = item->entity;
    tw_traits traits = {tw_entity_parent(world, entity), tw_entity_teleports(world, entity)};
    uint32_t *row = reserve_words(frame, layout, layout->max_row_words);
    if (!row) return false;

    uint32_t words = tw_row_begin(layout, row, tw_entity_generation(entity), traits);
    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if (tw_has(world, entity, part->id))
            tw_part_pack(layout, part, tw_get(world, entity, part->id),
                         tw_row_add(layout, row, &words, i), NULL);
    }
    keep_words(frame, item, words);
    return true;
}

/* ---- Matching ---- */

/* How far apart their predicted lanes are. UNLIKE unless they have the same predicted parts. */
static uint64_t distance(const tw_layout *layout, const uint32_t *a, const uint32_t *b) {
    uint64_t sum = 0;
    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if (!(part->any_flags & TW_PREDICTED)) continue;
        const uint32_t *x = tw_row_lanes(layout, a, part);
        const uint32_t *y = tw_row_lanes(layout, b, part);
        if (!x != !y) return UNLIKE;

        for (uint32_t lane = 0; x && y && lane < part->lane_count; lane++)
            if (layout->lanes[part->first_lane + lane].flags & TW_PREDICTED)
                sum += TW_MAX(x[lane], y[lane]) - TW_MIN(x[lane], y[lane]);
    }
    return sum;
}

static void join(tw_predicted_entity *a, tw_predicted_entity *b) {
    a->match = b->entity;
    b->match = a->entity;
}

static void match_spawns(tw_predicted_frame *earlier, tw_predicted_frame *later,
                         const tw_layout *layout, uint64_t closer_than) {
    uint32_t first_spawn =
        tw_seek_entity(earlier->entities, earlier->count, sizeof(tw_predicted_entity),
                       tw_entity_make(TW_LOCAL_INDEX, 0));
    for (uint32_t i = 0; i < later->count; i++) {
        tw_predicted_entity *newcomer = &later->entities[i];
        tw_predicted_entity *nearest = NULL;
        uint64_t least = closer_than;
        for (uint32_t j = first_spawn; j < earlier->count && !newcomer->match && least > 0; j++) {
            tw_predicted_entity *spawn = &earlier->entities[j];
            if (spawn->match) continue;
            uint64_t apart = distance(layout, tw_predicted_row(earlier, spawn),
                                      tw_predicted_row(later, newcomer));
            if (apart >= least) continue;
            nearest = spawn;
            least = apart;
        }
        if (nearest) join(nearest, newcomer);
    }
}

void tw_predicted_frame_match(tw_predicted_frame *earlier, tw_predicted_frame *later,
                              const tw_layout *layout) {
    for (uint32_t i = 0; i < earlier->count; i++) earlier->entities[i].match = 0;
    for (uint32_t i = 0; i < later->count; i++) {
        tw_predicted_entity *same = tw_predicted_frame_find(earlier, later->entities[i].entity);
        later->entities[i].match = 0;
        if (same) join(same, &later->entities[i]);
    }

    /* Equal ones first, so that no rough likeness takes their place. */
    match_spawns(earlier, later, layout, 1);
    match_spawns(earlier, later, layout, UNLIKE);
}
