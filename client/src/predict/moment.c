#include "predict/moment.h"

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

void tw_moment_free(tw_moment *moment, const tw_layout *layout) {
    tw_free(&layout->allocator, moment->poses, moment->capacity, sizeof *moment->poses);
    tw_free(&layout->allocator, moment->words, moment->word_capacity, sizeof *moment->words);
}

tw_pose *tw_moment_find(const tw_moment *moment, tw_entity entity) {
    if (!moment) return NULL;
    uint32_t at = tw_seek_entity(moment->poses, moment->count, sizeof(tw_pose), entity);
    return at < moment->count && moment->poses[at].entity == entity ? &moment->poses[at] : NULL;
}

/* ---- Filling ---- */

static bool has_predicted_part(const tw_layout *layout, const tw_world *world, tw_entity entity) {
    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if (part->any_flags & TW_PREDICTED && tw_has(world, entity, part->id)) return true;
    }
    return false;
}

static bool add_pose(tw_moment *moment, const tw_layout *layout, tw_entity entity, bool owned) {
    if (!tw_reserve(&layout->allocator, &moment->poses, &moment->capacity, moment->count + 1,
                    sizeof *moment->poses))
        return false;
    moment->poses[moment->count++] = (tw_pose){.entity = entity, .owned = owned};
    return true;
}

bool tw_moment_list(tw_moment *moment, const tw_layout *layout, const tw_world *world,
                    tw_player player) {
    moment->count = moment->word_count = 0;
    for (tw_query q = tw_query_begin(world, &(tw_query_desc){.owner = player}); tw_query_next(&q);)
        if (has_predicted_part(layout, world, q.entity) &&
            !add_pose(moment, layout, q.entity, true))
            return false;

    uint32_t sorted_count = moment->count;
    for (uint32_t i = 0; i < moment->count; i++) {
        tw_entity child = tw_entity_first_child(world, moment->poses[i].entity);
        for (; child; child = tw_entity_next_sibling(world, child)) {
            bool owned = tw_entity_owner(world, child) == player;
            bool listed = owned && has_predicted_part(layout, world, child);
            if (!listed && !add_pose(moment, layout, child, owned)) return false;
        }
    }
    if (moment->count > sorted_count)
        tw_sort_by_entity(moment->poses, moment->count, sizeof *moment->poses);
    return true;
}

/* NULL when memory is short. */
static uint32_t *add_words(tw_moment *moment, const tw_layout *layout, uint32_t count) {
    if (!tw_reserve(&layout->allocator, &moment->words, &moment->word_capacity,
                    (size_t)moment->word_count + count, sizeof *moment->words))
        return NULL;
    moment->word_count += count;
    return moment->words + moment->word_count - count;
}

bool tw_moment_put(tw_moment *moment, const tw_layout *layout, tw_pose *pose, const uint32_t *row,
                   uint32_t word_count) {
    pose->first_word = moment->word_count;
    pose->word_count = word_count;
    uint32_t *words = add_words(moment, layout, word_count);
    if (words) memcpy(words, row, word_count * sizeof *row);
    return words != NULL;
}

bool tw_moment_pack(tw_moment *moment, const tw_layout *layout, tw_pose *pose,
                    const tw_world *world) {
    tw_entity entity = pose->entity;
    tw_entity parent = tw_entity_parent(world, entity);
    uint8_t teleports = tw_entity_teleports(world, entity);

    pose->first_word = moment->word_count;
    uint32_t *row = add_words(moment, layout, TW_ROW_PRESENCE + layout->presence_words);
    if (!row) return false;
    row[TW_ROW_GENERATION] = tw_entity_generation(entity);
    memset(row + TW_ROW_PRESENCE, 0, layout->presence_words * sizeof *row);

    for (uint32_t i = 0; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if (part->type ? !tw_has(world, entity, part->id) : !parent && !teleports) continue;

        uint32_t *lanes = add_words(moment, layout, part->lane_count);
        if (!lanes) return false;
        moment->words[pose->first_word + TW_ROW_PRESENCE + i / 32] |= UINT32_C(1) << i % 32;
        if (part->type) {
            tw_part_pack(layout, part, tw_get(world, entity, part->id), lanes, NULL);
        } else {
            lanes[TW_LANE_TELEPORTS] = teleports;
            lanes[TW_LANE_PARENT_INDEX] = tw_entity_index(parent);
            lanes[TW_LANE_PARENT_GENERATION] = tw_entity_generation(parent);
        }
    }
    pose->word_count = moment->word_count - pose->first_word;
    return true;
}

/* ---- Pairing ---- */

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

static void join(tw_pose *a, tw_pose *b) {
    a->twin = b->entity;
    b->twin = a->entity;
}

static void pair_spawns(tw_moment *earlier, tw_moment *later, const tw_layout *layout,
                        uint64_t closer_than) {
    uint32_t first_spawn = tw_seek_entity(earlier->poses, earlier->count, sizeof(tw_pose),
                                          tw_entity_make(TW_LOCAL_INDEX, 0));
    for (uint32_t i = 0; i < later->count; i++) {
        tw_pose *newcomer = &later->poses[i];
        tw_pose *nearest = NULL;
        uint64_t least = closer_than;
        for (uint32_t j = first_spawn; j < earlier->count && !newcomer->twin && least > 0; j++) {
            tw_pose *spawn = &earlier->poses[j];
            if (spawn->twin) continue;
            uint64_t apart =
                distance(layout, tw_pose_row(earlier, spawn), tw_pose_row(later, newcomer));
            if (apart >= least) continue;
            nearest = spawn;
            least = apart;
        }
        if (nearest) join(nearest, newcomer);
    }
}

void tw_moment_pair(tw_moment *earlier, tw_moment *later, const tw_layout *layout) {
    for (uint32_t i = 0; i < earlier->count; i++) earlier->poses[i].twin = 0;
    for (uint32_t i = 0; i < later->count; i++) {
        tw_pose *same = tw_moment_find(earlier, later->poses[i].entity);
        later->poses[i].twin = 0;
        if (same) join(same, &later->poses[i]);
    }

    /* Equal ones first, so that no rough likeness takes their place. */
    pair_spawns(earlier, later, layout, 1);
    pair_spawns(earlier, later, layout, UNLIKE);
}
