#include "exact_state.h"

#include "base/memory.h"
#include "base/prefetch.h"
#include "ecs/tick.h"
#include "marks.h"
#include "proto/row.h"

#include <stdlib.h>

void tw_exact_table_free(tw_exact_table *table, const tw_layout *layout) {
    const tw_allocator *allocator = layout ? &layout->allocator : NULL;
    tw_free(allocator, table->now.items, table->now.capacity, sizeof(tw_exact_entity));
    tw_free(allocator, table->before.items, table->before.capacity, sizeof(tw_exact_entity));
    tw_free(allocator, table->now.indices, table->now.index_capacity, sizeof(uint32_t));
    tw_free(allocator, table->before.indices, table->before.index_capacity, sizeof(uint32_t));
    tw_free(allocator, table->remainders, table->remainder_capacity, sizeof *table->remainders);
    tw_free(allocator, table->spawns, table->spawn_capacity, sizeof *table->spawns);
}

static int compare_indices(const void *a, const void *b) {
    uint32_t x = tw_entity_index(*(const tw_entity *)a), y = tw_entity_index(*(const tw_entity *)b);
    return (x > y) - (x < y);
}

static tw_exact_entity *find(const tw_exact_list *list, tw_entity entity) {
    size_t at = tw_count_below(list->indices, list->count, tw_entity_index(entity));
    return at < list->count && list->items[at].entity == entity ? &list->items[at] : NULL;
}

static bool index_list(tw_exact_list *list, const tw_allocator *allocator) {
    if (!tw_reserve_ahead(allocator, &list->indices, &list->index_capacity, list->count,
                          sizeof *list->indices))
        return false;
    for (uint32_t i = 0; i < list->count; i++)
        list->indices[i] = tw_entity_index(list->items[i].entity);
    return true;
}

typedef struct update {
    tw_exact_table *table;
    const tw_layout *layout;
    tw_world *world;
    const tw_frame *frame;
    bool unsorted, failed;
} update;

static void take_version(update *job, tw_entity entity, const uint32_t *row, uint32_t hidden,
                         tw_exact_version *version) {
    tw_exact_table *table = job->table;
    uint64_t hash;
    version->first = table->remainder_count;
    version->count = tw_remainders_take(job->layout, job->world, entity, row, hidden,
                                        table->remainders + version->first, &hash);
    table->remainder_count += version->count;

    /* A new owner has yet to be sent it. */
    if (hash && !hidden) hash ^= tw_entity_owner(job->world, entity);
    if (hash != version->hash) version->changed = table->tick;
    version->hash = hash;
}

static void add_entity(void *user, tw_entity entity) {
    update *job = user;
    tw_exact_table *table = job->table;
    tw_exact_list *list = &table->now;
    const tw_allocator *allocator = &job->layout->allocator;
    const uint32_t *row = tw_frame_row(job->frame, tw_entity_index(entity));
    if (!row || !tw_row_has_flag(job->layout, row, TW_PREDICTED)) return;

    size_t most = (size_t)2 * TW_REMAINDERS_PER_WORD * tw_stored_row_words(row);
    job->failed |= !tw_reserve_ahead(allocator, &list->items, &list->capacity, list->count + 1,
                                     sizeof *list->items) ||
                   !tw_reserve_ahead(allocator, &table->remainders, &table->remainder_capacity,
                                     table->remainder_count + most, sizeof *table->remainders);
    if (job->failed) return;

    const tw_exact_entity *before = find(&table->before, entity);
    tw_exact_entity *item = &list->items[list->count++];
    *item = before ? *before : (tw_exact_entity){.entity = entity};
    job->unsorted |= list->count > 1 && compare_indices(item - 1, item) >= 0;
    take_version(job, entity, row, 0, &item->for_owner);
    if (tw_row_has_flag(job->layout, row, TW_PREDICTED_BY_ALL))
        take_version(job, entity, row, TW_PRIVATE_FLAGS, &item->for_others);
    else
        item->for_others = (tw_exact_version){0};
}

static bool number_spawns(const update *job) {
    tw_exact_table *table = job->table;
    const tw_spawn_log *log = tw_world_spawn_log(job->world);
    if (!tw_reserve_ahead(&job->layout->allocator, &table->spawns, &table->spawn_capacity,
                          log->count, sizeof *table->spawns))
        return false;

    uint32_t count = 0;
    for (uint32_t i = 0; i < log->count; i++) {
        tw_exact_entity *item = find(&table->now, log->entities[i]);
        if (!item || item->key.tick) continue;
        const uint32_t *row = tw_frame_row(job->frame, tw_entity_index(item->entity));
        table->spawns[count++] = (tw_logged_spawn){tw_entity_owner(job->world, item->entity),
                                                   tw_spawn_kind(job->layout, row), i, &item->key};
    }
    tw_number_spawns(table->spawns, count, table->tick);
    return true;
}

bool tw_exact_table_update(tw_exact_table *table, const tw_layout *layout, tw_world *world,
                           const tw_frame *frame) {
    tw_exact_list spare = table->before;
    table->before = table->now;
    table->now = spare;
    table->now.count = table->remainder_count = 0;
    table->tick = tw_frame_tick(frame);

    update job = {table, layout, world, frame, false, false};
    tw_visit_predictable(world, layout, add_entity, &job);
    if (job.unsorted)
        qsort(table->now.items, table->now.count, sizeof(tw_exact_entity), compare_indices);
    bool whole = !job.failed && index_list(&table->now, &layout->allocator) && number_spawns(&job);
    if (!whole) table->now.count = 0;
    tw_world_spawn_log(world)->count = 0;
    return whole;
}

/* Visits what one client lacks. */
typedef struct lack {
    const tw_exact_table *table;
    const tw_sender *sender;
    tw_tick acked, keys_acked;
    uint32_t cursor;
    tw_exact_head head;
    const uint32_t *remainders;
} lack;

static bool next_lacking(lack *at) {
    const tw_exact_table *table = at->table;
    for (tw_view_entry entry; tw_sender_next_predicted(at->sender, &at->cursor, &entry);) {
        const tw_exact_entity *item = find(&table->now, entry.entity);
        if (!item) continue;

        bool owned = entry.flags & TW_VIEW_OWNED;
        const tw_exact_version *version = owned ? &item->for_owner : &item->for_others;
        at->remainders = table->remainders + version->first;
        at->head =
            (tw_exact_head){tw_entity_index(entry.entity), owned && item->key.tick > at->keys_acked,
                            table->tick - item->key.tick, item->key.ordinal, version->count};
        if (at->head.has_spawn_key || version->changed > at->acked) return true;
    }
    return false;
}

static bool write_within(const lack *at, size_t room, tw_buffer *out) {
    size_t size = out->size;
    tw_exact_write(out, &at->head, at->remainders);
    if (out->size <= room) return true;
    out->size = size;
    return false;
}

static void write_in_turns(lack first, size_t room, uint32_t *next_index, tw_buffer *out) {
    /* The keys come with no remainders, which a later entry for the same index may bring. */
    for (lack at = first; next_lacking(&at);) {
        at.head.remainder_count = 0;
        if (at.head.has_spawn_key && !write_within(&at, room, out)) return;
    }

    uint32_t from = *next_index;
    *next_index = 0;
    for (lack at = first; next_lacking(&at);) {
        at.head.has_spawn_key = false;
        if (at.head.index < from || write_within(&at, room, out)) continue;
        *next_index = at.head.index + (at.head.index == from); /* or it would never make way */
        return;
    }
}

void tw_exact_table_write(const tw_exact_table *table, const tw_sender *sender, uint32_t tick_rate,
                          size_t room, uint32_t *next_index, tw_buffer *out) {
    const tw_sender_stats *sent = tw_sender_get_stats(sender);
    lack first = {
        .table = table,
        .sender = sender,
        .acked = sent->acked ? sent->acked_tick : 0,
        .keys_acked = TW_MAX(sent->fully_acked ? sent->fully_acked_tick : 0,
                             table->tick - TW_MIN(table->tick, tick_rate)),
    };

    tw_buffer_clear(out);
    bool fits = true;
    for (lack at = first; fits && table->now.count > 0 && next_lacking(&at);)
        fits = write_within(&at, room, out);
    if (!fits) {
        tw_buffer_clear(out);
        write_in_turns(first, room, next_index, out);
    }
    if (out->failed) tw_buffer_clear(out);
}
