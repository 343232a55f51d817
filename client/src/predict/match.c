/* Matching predicted spawns, across a rollback or with the server's. Values play no part. Spawns of
 * one kind and ordinal form a series in the order of their ticks, which a late input may shift. */
#include "predict/predicted_frame.h"

#include "base/memory.h"

#include <stdlib.h>

typedef struct spawn {
    uint64_t kind;
    tw_predicted_entity *item;
} spawn;

/* Some spawns of one side, in sorted order. */
typedef struct series {
    spawn *spawns;
    uint32_t count;
} series;

typedef int comparison(const spawn *a, const spawn *b);

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_kind(const spawn *a, const spawn *b) {
    return COMPARE(a->kind, b->kind);
}

static int by_series(const spawn *a, const spawn *b) {
    return a->kind != b->kind ? by_kind(a, b) : COMPARE(a->item->key.ordinal, b->item->key.ordinal);
}

static int sort_by_series(const void *x, const void *y) {
    const spawn *a = x, *b = y;
    int order = by_series(a, b);
    if (!order) order = COMPARE(a->item->key.tick, b->item->key.tick);
    return order ? order : COMPARE(a->item, b->item);
}

static int sort_by_birth(const void *x, const void *y) {
    const spawn *a = x, *b = y;
    int order = by_kind(a, b);
    if (!order) order = COMPARE(a->item->key.tick, b->item->key.tick);
    return order ? order : sort_by_series(a, b);
}

static void join(tw_predicted_entity *a, tw_predicted_entity *b) {
    a->match = b->entity;
    b->match = a->entity;
}

static void join_in_order(series earlier, series later) {
    for (uint32_t i = 0, j = 0; i < earlier.count && j < later.count;) {
        if (earlier.spawns[i].item->match)
            i++;
        else if (later.spawns[j].item->match)
            j++;
        else
            join(earlier.spawns[i].item, later.spawns[j].item);
    }
}

/* If one side lacks some, those that kept their ticks show which. */
static void join_series(series earlier, series later) {
    for (uint32_t i = 0, j = 0;
         earlier.count != later.count && i < earlier.count && j < later.count;) {
        tw_tick ours = earlier.spawns[i].item->key.tick, theirs = later.spawns[j].item->key.tick;
        if (ours == theirs) join(earlier.spawns[i].item, later.spawns[j].item);
        i += ours <= theirs;
        j += theirs <= ours;
    }
    join_in_order(earlier, later);
}

/* Takes those that equal `like` from the front. */
static series take(series *from, spawn like, comparison *compare) {
    series taken = {from->spawns, 0};
    while (taken.count < from->count && compare(&from->spawns[taken.count], &like) == 0)
        taken.count++;
    from->spawns += taken.count;
    from->count -= taken.count;
    return taken;
}

static void join_groups(series earlier, series later, comparison *compare,
                        void (*join_group)(series, series)) {
    while (earlier.count > 0 && later.count > 0) {
        spawn first = compare(earlier.spawns, later.spawns) < 0 ? *earlier.spawns : *later.spawns;
        series ours = take(&earlier, first, compare);
        join_group(ours, take(&later, first, compare));
    }
}

/* One frame's side of the matching. */
typedef struct side {
    tw_predicted_frame *frame;
    uint32_t first; /* of the entities that may be matched */
    bool is_earlier;
    spawn *room;
} side;

/* With `by_key`, those that the server numbers. Otherwise all, and the kind includes the parent as
 * the later frame names it, so a child waits for its parent's match. */
static series list_unmatched(side from, const tw_layout *layout, bool by_key) {
    const tw_predicted_frame *frame = from.frame;
    series listed = {from.room, 0};
    for (tw_predicted_entity *item = frame->entities + from.first;
         item < frame->entities + frame->count; item++) {
        const uint32_t *row = tw_predicted_row(frame, item);
        tw_entity parent = tw_row_traits(layout, row).parent;
        if (item->match || (by_key && (!item->key.tick || (parent && !item->owned)))) continue;

        if (!by_key && from.is_earlier && tw_is_local(parent)) {
            const tw_predicted_entity *above = tw_predicted_frame_find(frame, parent);
            if (!above || !above->match) continue;
            parent = above->match;
        }
        listed.spawns[listed.count++] =
            (spawn){tw_spawn_kind(layout, row) ^ (by_key ? 0 : parent), item};
    }
    qsort(listed.spawns, listed.count, sizeof *listed.spawns,
          by_key ? sort_by_series : sort_by_birth);
    return listed;
}

static uint32_t count_unmatched(side from) {
    uint32_t count = 0;
    for (uint32_t i = from.first; i < from.frame->count; i++)
        count += !from.frame->entities[i].match;
    return count;
}

bool tw_predicted_frame_match(tw_predicted_frame *earlier, tw_predicted_frame *later,
                              const tw_layout *layout) {
    for (uint32_t i = 0; i < earlier->count; i++) earlier->entities[i].match = 0;
    for (uint32_t i = 0; i < later->count; i++) {
        tw_predicted_entity *same = tw_predicted_frame_find(earlier, later->entities[i].entity);
        later->entities[i].match = 0;
        if (same) join(same, &later->entities[i]);
    }

    uint32_t first = tw_seek_entity(earlier->entities, earlier->count, sizeof *earlier->entities,
                                    tw_entity_make(TW_LOCAL_INDEX, 0));
    uint32_t stand_ins = earlier->count - first;
    if (stand_ins == 0 || later->count == 0) return true;
    size_t room = (size_t)stand_ins + later->count;
    spawn *spawns = tw_alloc(&layout->allocator, room, sizeof *spawns);
    if (!spawns) return false;

    side ours = {earlier, first, true, spawns}, theirs = {later, 0, false, spawns + stand_ins};
    join_groups(list_unmatched(ours, layout, true), list_unmatched(theirs, layout, true), by_series,
                join_series);

    /* What is left lacks a key on one side, as a child with no owner does, and goes by its order.
     */
    for (uint32_t left = count_unmatched(ours), before = left + 1; left > 0 && left < before;
         left = count_unmatched(ours)) {
        before = left;
        join_groups(list_unmatched(ours, layout, false), list_unmatched(theirs, layout, false),
                    by_kind, join_in_order);
    }
    tw_free(&layout->allocator, spawns, room, sizeof *spawns);
    return true;
}
