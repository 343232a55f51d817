#include "predict/predicted_frame.h"

#include "base/memory.h"
#include "ecs/apply.h"

#include <stdlib.h>
#include <string.h>
#include <tickwire/query.h>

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

static bool has_part_with(const tw_layout *layout, const tw_world *world, tw_entity entity,
                          uint32_t flag) {
    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if (part->any_flags & flag && tw_has(world, entity, part->id)) return true;
    }
    return false;
}

/* The one test of whether a client predicts an entity in its own right. */
static tw_predicted_entity describe(const tw_layout *layout, const tw_world *world,
                                    tw_entity entity, tw_player player,
                                    const tw_shared_state *shared) {
    tw_predicted_entity item = {entity, .owner = tw_entity_owner(world, entity)};
    item.owned = item.owner == player;
    const tw_shared_entity *listed = item.owned ? NULL : tw_shared_find(shared, entity);
    item.is_passenger = listed && listed->is_passenger;
    item.predicted = item.owned ? has_part_with(layout, world, entity, TW_PREDICTED)
                                : listed && !listed->is_passenger;
    return item;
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
                             const tw_world *world, tw_player player,
                             const tw_shared_state *shared) {
    frame->count = frame->word_count = 0;
    for (tw_query q = tw_query_begin(world, &(tw_query_desc){.owner = player});
         tw_query_next(&q);) {
        tw_predicted_entity item = describe(layout, world, q.entity, player, shared);
        if (item.predicted && !add_entity(frame, layout, item)) return false;
    }

    uint32_t sorted_count = frame->count;
    for (uint32_t i = 0; i < shared->count; i++) {
        tw_entity entity = shared->entities[i].entity;
        tw_predicted_entity item = {entity, .owner = tw_entity_owner(world, entity),
                                    .predicted = true};
        if (item.owner != player && !shared->entities[i].is_passenger &&
            tw_entity_is_active(world, entity) && !add_entity(frame, layout, item))
            return false;
    }

    for (uint32_t i = 0; i < frame->count; i++) {
        tw_entity child = tw_entity_first_child(world, frame->entities[i].entity);
        for (; child; child = tw_entity_next_sibling(world, child)) {
            tw_predicted_entity item = describe(layout, world, child, player, shared);
            if (!item.predicted && !add_entity(frame, layout, item)) return false;
        }
    }
    if (frame->count > sorted_count)
        tw_sort_by_entity(frame->entities, frame->count, sizeof *frame->entities);
    return true;
}

bool tw_predicted_frame_add_survivors(tw_predicted_frame *frame, const tw_layout *layout,
                                      const tw_world *world, const tw_predicted_frame *earlier,
                                      tw_player player) {
    const tw_predicted_frame listed = *frame;
    for (uint32_t i = 0; i < earlier->count && frame->count < tw_entity_count(world); i++) {
        tw_entity entity = earlier->entities[i].entity;
        uint32_t at =
            tw_seek_entity(frame->entities, listed.count, sizeof *frame->entities, entity);
        if (!tw_entity_is_active(world, entity) ||
            (at < listed.count && frame->entities[at].entity == entity))
            continue;
        tw_player owner = tw_entity_owner(world, entity);
        tw_predicted_entity item = {entity, .owner = owner, .owned = owner == player};
        if (!add_entity(frame, layout, item)) return false;
    }
    if (frame->count > listed.count)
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
    tw_traits traits = {tw_entity_parent(world, entity), tw_entity_teleports(world, entity),
                        tw_entity_activations(world, entity)};
    uint32_t *kept = reserve_words(frame, layout, (item->hidden ? 2 : 1) * layout->max_row_words);
    if (!kept) return false;
    uint32_t *row = item->hidden ? kept + layout->max_row_words : kept;

    uint32_t words = tw_row_begin(layout, row, tw_entity_generation(entity), traits);
    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if (tw_has(world, entity, part->id))
            tw_part_pack(layout, part, tw_get(world, entity, part->id),
                         tw_row_add(layout, row, &words, i), NULL);
    }
    if (item->hidden) {
        tw_row_redact(layout, row, item->hidden, kept);
        words = tw_row_words(layout, kept);
    }
    keep_words(frame, item, words);

    uint32_t most = TW_REMAINDERS_PER_WORD * words;
    uint32_t *remainders = tw_predicted_frame_add_remainders(frame, layout, item, most);
    if (!remainders) return false;
    item->remainder_count = tw_remainders_take(layout, world, entity, tw_predicted_row(frame, item),
                                               tw_hidden_flags(item), remainders, NULL);
    frame->word_count -= most - item->remainder_count;
    return true;
}

uint32_t *tw_predicted_frame_add_remainders(tw_predicted_frame *frame, const tw_layout *layout,
                                            tw_predicted_entity *item, uint32_t count) {
    uint32_t *remainders = reserve_words(frame, layout, count);
    if (!remainders) return NULL;
    item->first_remainder = frame->word_count;
    item->remainder_count = count;
    item->has_remainders = true;
    frame->word_count += count;
    return remainders;
}
