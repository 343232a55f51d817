#include "entity_history.h"

#include "base/memory.h"
#include "proto/snapshot.h"
#include "replication/frame.h"

#include <assert.h>
#include <string.h>

uint32_t tw_entity_histories_seek(const tw_entity_histories *histories, uint32_t from,
                                  uint32_t index) {
    /* Gallops first, since in a datagram the answer is usually the next history. */
    uint32_t end = from;
    for (uint32_t stride = 1; end < histories->count && histories->items[end].index < index;
         stride *= 2) {
        from = end + 1;
        end = TW_MIN(end + stride, histories->count);
    }
    while (from < end) {
        uint32_t middle = from + (end - from) / 2;
        if (histories->items[middle].index < index)
            from = middle + 1;
        else
            end = middle;
    }
    return from;
}

tw_entity_history *tw_entity_histories_find(const tw_entity_histories *histories, uint32_t index) {
    uint32_t at = tw_entity_histories_seek(histories, 0, index);
    return at < histories->count && histories->items[at].index == index ? &histories->items[at]
                                                                        : NULL;
}

void tw_entity_histories_insert(tw_entity_histories *histories, const tw_entity_history *fresh,
                                uint32_t count) {
    uint32_t old = histories->count;
    histories->count += count;
    assert(histories->count <= histories->capacity);
    while (count) {
        tw_entity_history *to = &histories->items[old + count - 1];
        bool old_is_later = old && histories->items[old - 1].index > fresh[count - 1].index;
        *to = old_is_later ? histories->items[--old] : fresh[--count];
    }
}

/* Keeps a row that an absence followed, unless its slot has one that departed later. Returns the
 * row that is left over. */
static const uint32_t *keep_departed(tw_departed_row *departed, tw_departed_row next) {
    tw_departed_row *slot = &departed[next.index % TW_DEPARTED_SLOTS];
    if (tw_stored_row_words(next.row) > TW_MAX_DEPARTED_WORDS || slot->tick > next.tick ||
        (slot->tick == next.tick && slot->index > next.index))
        return next.row;
    const uint32_t *replaced = slot->row;
    *slot = next;
    return replaced;
}

/* Keeps the newest version at or before the horizon, and the keys, which may still be baselines. */
static void prune_history(tw_entity_history *history, tw_departed_row *departed, tw_pool *pool,
                          tw_tick horizon) {
    uint32_t old = 0;
    while (old + 1 < history->count && history->versions[old + 1].tick <= horizon) old++;
    if (!old) return;

    const tw_entity_version *baseline = &history->versions[old];
    uint32_t kept = 0;
    for (uint32_t i = 0; i < old; i++) {
        const tw_entity_version *version = &history->versions[i];
        if (version->key &&
            TW_MIN(baseline->tick - version->tick, UINT32_MAX) <= baseline->key_age) {
            history->versions[kept++] = *version;
            continue;
        }
        if (history->applied == version->row) history->applied = NULL;
        const uint32_t *row = version->row;
        if (departed && row && !version[1].row)
            row = keep_departed(departed, (tw_departed_row){row, version[1].tick, history->index});
        tw_pool_give_row(pool, row);
    }
    memmove(history->versions + kept, baseline, (history->count - old) * sizeof *baseline);
    history->count -= old - kept;
}

/* An absence has to outlive every older datagram that could still be accepted. */
static bool is_forgotten(const tw_entity_history *history, tw_tick horizon) {
    const tw_entity_version *newest = &history->versions[history->count - 1];
    return !newest->row && newest->tick <= horizon && !history->unapplied;
}

void tw_entity_histories_prune(tw_entity_histories *histories, tw_departed_row *departed,
                               tw_pool *pool, tw_tick horizon) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < histories->count; i++) {
        tw_entity_history *history = &histories->items[i];
        assert(history->count > 0 && (!kept || histories->items[kept - 1].index < history->index));
        prune_history(history, departed, pool, horizon);
        if (is_forgotten(history, horizon))
            tw_pool_give(pool, history->versions, history->capacity * sizeof *history->versions);
        else
            histories->items[kept++] = *history;
    }
    histories->count = kept;
}

uint32_t tw_entity_history_count_until(const tw_entity_history *history, tw_tick tick) {
    uint32_t count = history ? history->count : 0;
    while (count && history->versions[count - 1].tick > tick) count--;
    return count;
}

const tw_entity_version *tw_entity_history_at(const tw_entity_history *history, tw_tick tick) {
    uint32_t count = tw_entity_history_count_until(history, tick);
    return count ? &history->versions[count - 1] : NULL;
}

const uint32_t *tw_entity_history_last_row(const tw_entity_history *history,
                                           const tw_departed_row *departed, tw_tick tick) {
    for (uint32_t count = tw_entity_history_count_until(history, tick); count > 0; count--)
        if (history->versions[count - 1].row) return history->versions[count - 1].row;
    const tw_departed_row *slot = departed ? &departed[history->index % TW_DEPARTED_SLOTS] : NULL;
    return slot && slot->index == history->index ? slot->row : NULL;
}

tw_entity_version *tw_entity_history_find(const tw_entity_history *history, tw_tick tick) {
    uint32_t count = tw_entity_history_count_until(history, tick);
    return count && history->versions[count - 1].tick == tick ? &history->versions[count - 1]
                                                              : NULL;
}

void tw_entity_history_add(tw_entity_history *history, tw_entity_version version) {
    assert(history->count < history->capacity);
    uint32_t at = history->count++;
    if (at == 0 || history->versions[at - 1].tick < version.tick) history->unapplied = true;
    for (; at && history->versions[at - 1].tick > version.tick; at--)
        history->versions[at] = history->versions[at - 1];
    assert(at == 0 || history->versions[at - 1].tick < version.tick); /* one for each tick */
    history->versions[at] = version;
}
