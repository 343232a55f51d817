/* A receiver's life, and what it hands on: the mirror, acknowledgements and past versions. */
#include "receiver_state.h"

#include "base/memory.h"
#include "ecs/apply.h"
#include "replication/apply.h"

enum { DEFAULT_MEMORY_LIMIT = 256 << 20 };

tw_result tw_receiver_create(const tw_receiver_desc *desc, tw_receiver **out, tw_error *err) {
    *out = NULL;
    if (desc->window > TW_MAX_WINDOW)
        return tw_fail(err, TW_ERR_LIMIT, "a window of %u ticks is above the most, %d",
                       desc->window, TW_MAX_WINDOW);
    tw_receiver *receiver = tw_alloc(&desc->allocator, 1, sizeof *receiver);
    if (!receiver) return tw_no_memory(err);

    receiver->desc = *desc;
    if (!desc->window) receiver->desc.window = TW_DEFAULT_WINDOW;
    if (!desc->memory_limit) receiver->desc.memory_limit = DEFAULT_MEMORY_LIMIT;
    tw_receiver_restart(receiver, desc->epoch);

    receiver->row = tw_alloc(&desc->allocator, desc->layout->max_row_words, sizeof(uint32_t));
    tw_result result = receiver->row ? TW_OK : tw_no_memory(err);
    if (!result && !desc->light)
        result = tw_codebook_create(desc->layout, &receiver->default_codebook, err);
    if (result)
        tw_receiver_destroy(receiver);
    else
        *out = receiver;
    return result;
}

void tw_receiver_destroy(tw_receiver *receiver) {
    if (!receiver) return;
    tw_allocator allocator = receiver->desc.allocator;
    tw_pool_clear(&receiver->epoch.pool);
    tw_codebook_destroy(receiver->default_codebook);
    tw_codebook_destroy(receiver->codebook[0]);
    tw_codebook_destroy(receiver->codebook[1]);
    tw_free(&allocator, receiver->row, receiver->desc.layout->max_row_words, sizeof(uint32_t));
    tw_free(&allocator, receiver, 1, sizeof *receiver);
}

void tw_receiver_restart(tw_receiver *receiver, uint32_t epoch) {
    tw_pool_clear(&receiver->epoch.pool);
    receiver->desc.epoch = epoch;
    receiver->stats.memory = 0;
    receiver->epoch = (tw_epoch_state){
        .pool = {.allocator = &receiver->desc.allocator, .limit = receiver->desc.memory_limit},
        .window = {.size = receiver->desc.window},
        .kept_from = UINT64_MAX,
        .unapplied_from = TW_LOCAL_INDEX};
}

/* The sender offers a codebook only when no datagram in the one that it replaces can be accepted.
 */
tw_result tw_receiver_read_codebook(tw_receiver *receiver, const uint8_t *bytes, size_t size,
                                    tw_error *err) {
    tw_codebook *codebook = NULL;
    if (!receiver->desc.light) {
        tw_result result = tw_codebook_load(receiver->desc.layout, bytes, size, &codebook, err);
        if (result) return result;
    }

    receiver->newest_codebook_slot ^= 1;
    tw_codebook_destroy(receiver->codebook[receiver->newest_codebook_slot]);
    receiver->codebook[receiver->newest_codebook_slot] = codebook;
    receiver->stats.bytes += size;
    return TW_OK;
}

static tw_result apply_history(tw_entity_history *history, const tw_layout *layout,
                               tw_world *mirror, tw_player player, tw_error *err) {
    const tw_entity_version *newest = &history->versions[history->count - 1];
    const uint32_t *before = history->applied;
    history->applied = NULL;
    if (newest->row) {
        tw_result result = tw_apply_row(mirror, layout, history->index, before, newest->row, err);
        if (result) return result;
        tw_entity entity = tw_entity_make(history->index, newest->row[TW_ROW_GENERATION]);
        tw_player owner = newest->owned ? player : 0;
        if (tw_entity_owner(mirror, entity) != owner && tw_entity_set_owner(mirror, entity, owner))
            return tw_no_memory(err);
    } else {
        tw_apply_absence(mirror, history->index, newest->left_view);
    }

    history->applied = newest->row;
    history->unapplied = false;
    return TW_OK;
}

tw_result tw_receiver_apply(tw_receiver *receiver, tw_world *mirror, tw_player player,
                            tw_error *err) {
    tw_epoch_state *epoch = &receiver->epoch;
    if (epoch->window.any) tw_world_set_tick(mirror, epoch->window.newest);

    uint32_t from = tw_entity_histories_seek(&epoch->histories, 0, epoch->unapplied_from);
    uint32_t end = tw_entity_histories_seek(&epoch->histories, from, epoch->unapplied_end);
    for (uint32_t i = from; i < end; i++) {
        tw_entity_history *history = &epoch->histories.items[i];
        if (!history->unapplied) continue;
        tw_result result = apply_history(history, receiver->desc.layout, mirror, player, err);
        if (result) return result;
    }
    for (uint32_t i = from; i < end; i++) {
        const tw_entity_history *history = &epoch->histories.items[i];
        if (history->applied)
            tw_apply_notify(mirror,
                            tw_entity_make(history->index, history->applied[TW_ROW_GENERATION]));
    }

    epoch->unapplied_from = TW_LOCAL_INDEX;
    epoch->unapplied_end = 0;
    return TW_OK;
}

size_t tw_receiver_write_ack(tw_receiver *receiver, uint8_t *out, size_t capacity) {
    return tw_receive_window_write_ack(&receiver->epoch.window, receiver->newest_codebook_slot, out,
                                       capacity);
}

bool tw_receiver_newest_tick(const tw_receiver *receiver, tw_tick *out) {
    *out = receiver->epoch.window.newest;
    return receiver->epoch.window.any;
}

/* `version` is NULL for an index that has never been heard of. */
static tw_entity_state state_at(const tw_entity_version *version, tw_tick tick) {
    if (!version) return (tw_entity_state){.tick = tick};
    return (tw_entity_state){tick, version->row, version->owned, version->left_view, version->tick};
}

bool tw_receiver_at_or_before(const tw_receiver *receiver, uint32_t index, tw_tick tick,
                              tw_entity_state *out) {
    const tw_receive_window *window = &receiver->epoch.window;
    const tw_entity_version *version =
        tw_entity_history_at(tw_entity_histories_find(&receiver->epoch.histories, index), tick);

    tw_tick oldest = TW_MAX(tw_receive_window_horizon(window), version ? version->tick : 0);
    for (tw_tick at = TW_MIN(tick, window->newest); at >= oldest; at--) {
        if (tw_receive_window_cover(window, at, index)) {
            *out = state_at(version, at);
            return true;
        }
        if (at == oldest) break;
    }

    if (version) *out = state_at(version, version->tick);
    return version != NULL;
}

bool tw_receiver_after(const tw_receiver *receiver, uint32_t index, tw_tick tick,
                       tw_entity_state *out) {
    const tw_receive_window *window = &receiver->epoch.window;
    const tw_entity_history *history = tw_entity_histories_find(&receiver->epoch.histories, index);
    uint32_t earlier = tw_entity_history_count_until(history, tick);
    const tw_entity_version *next =
        history && earlier < history->count ? &history->versions[earlier] : NULL;

    tw_tick until = next ? next->tick : window->newest;
    tw_tick horizon = tw_receive_window_horizon(window);
    for (tw_tick at = tick < horizon ? horizon - 1 : tick; at < until; at++) {
        if (!tw_receive_window_cover(window, at + 1, index)) continue;
        *out = state_at(tw_entity_history_at(history, at + 1), at + 1);
        return true;
    }

    if (next) *out = state_at(next, next->tick);
    return next != NULL;
}

bool tw_receiver_reached(const tw_receiver *receiver, tw_tick tick, tw_tick *out) {
    return tw_receive_window_reached(&receiver->epoch.window, tick, out);
}

void tw_receiver_keep_from(tw_receiver *receiver, tw_tick tick) {
    receiver->epoch.kept_from = tick;
}

bool tw_receiver_next_index(const tw_receiver *receiver, uint32_t *index) {
    const tw_entity_histories *histories = &receiver->epoch.histories;
    uint32_t at = tw_entity_histories_seek(histories, 0, *index);
    if (at < histories->count) *index = histories->items[at].index;
    return at < histories->count;
}

const tw_receiver_stats *tw_receiver_get_stats(const tw_receiver *receiver) {
    return &receiver->stats;
}
