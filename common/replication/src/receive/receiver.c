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
        result = tw_codebook_create(desc->layout, &receiver->codebook[0], err);
    if (result)
        tw_receiver_destroy(receiver);
    else
        *out = receiver;
    return result;
}

void tw_receiver_destroy(tw_receiver *receiver) {
    if (!receiver) return;
    tw_allocator allocator = receiver->desc.allocator;
    tw_pool_clear(&receiver->reception.pool);
    tw_codebook_destroy(receiver->codebook[0]);
    tw_codebook_destroy(receiver->codebook[1]);
    tw_free(&allocator, receiver->row, receiver->desc.layout->max_row_words, sizeof(uint32_t));
    tw_free(&allocator, receiver, 1, sizeof *receiver);
}

void tw_receiver_restart(tw_receiver *receiver, uint32_t epoch) {
    tw_pool_clear(&receiver->reception.pool);
    receiver->desc.epoch = epoch;
    receiver->stats.memory = 0;
    receiver->reception = (tw_reception){
        .pool = {.allocator = &receiver->desc.allocator, .limit = receiver->desc.memory_limit},
        .arrivals = {.window = receiver->desc.window},
        .unapplied_from = TW_LOCAL_INDEX};
}

/* The sender offers a set only when no datagram in the one that it replaces can be accepted. */
tw_result tw_receiver_read_codebook(tw_receiver *receiver, const uint8_t *bytes, size_t size,
                                    tw_error *err) {
    tw_codebook *codebook = NULL;
    if (!receiver->desc.light) {
        tw_result result = tw_codebook_load(receiver->desc.layout, bytes, size, &codebook, err);
        if (result) return result;
    }

    receiver->newest_code_slot ^= 1;
    tw_codebook_destroy(receiver->codebook[receiver->newest_code_slot]);
    receiver->codebook[receiver->newest_code_slot] = codebook;
    receiver->stats.bytes += size;
    return TW_OK;
}

static tw_result apply_track(tw_track *track, const tw_layout *layout, tw_world *mirror,
                             tw_player player, tw_error *err) {
    const tw_entity_version *newest = &track->versions[track->count - 1];
    const uint32_t *before = track->applied;
    track->applied = NULL;
    if (newest->row) {
        tw_result result = tw_apply_row(mirror, layout, track->index, before, newest->row, err);
        if (result) return result;
        tw_entity entity = tw_entity_make(track->index, newest->row[TW_ROW_GENERATION]);
        tw_player owner = newest->owned ? player : 0;
        if (tw_entity_owner(mirror, entity) != owner && tw_entity_set_owner(mirror, entity, owner))
            return tw_no_memory(err);
    } else {
        tw_apply_absence(mirror, track->index, newest->left_view);
    }

    track->applied = newest->row;
    track->unapplied = false;
    return TW_OK;
}

tw_result tw_receiver_apply(tw_receiver *receiver, tw_world *mirror, tw_player player,
                            tw_error *err) {
    tw_reception *reception = &receiver->reception;
    if (reception->arrivals.any) tw_world_set_tick(mirror, reception->arrivals.newest);

    uint32_t from = tw_tracks_seek(&reception->tracks, 0, reception->unapplied_from);
    uint32_t end = tw_tracks_seek(&reception->tracks, from, reception->unapplied_end);
    for (uint32_t i = from; i < end; i++) {
        tw_track *track = &reception->tracks.items[i];
        if (!track->unapplied) continue;
        tw_result result = apply_track(track, receiver->desc.layout, mirror, player, err);
        if (result) return result;
    }
    for (uint32_t i = from; i < end; i++) {
        const tw_track *track = &reception->tracks.items[i];
        if (track->applied)
            tw_apply_notify(mirror,
                            tw_entity_make(track->index, track->applied[TW_ROW_GENERATION]));
    }

    reception->unapplied_from = TW_LOCAL_INDEX;
    reception->unapplied_end = 0;
    return TW_OK;
}

size_t tw_receiver_write_ack(tw_receiver *receiver, uint8_t *out, size_t capacity) {
    return tw_arrivals_write_ack(&receiver->reception.arrivals, receiver->newest_code_slot, out,
                                 capacity);
}

bool tw_receiver_newest_tick(const tw_receiver *receiver, tw_tick *out) {
    *out = receiver->reception.arrivals.newest;
    return receiver->reception.arrivals.any;
}

/* `version` is NULL for an index that has never been heard of. */
static tw_entity_state sighting(const tw_entity_version *version, tw_tick tick) {
    if (!version) return (tw_entity_state){.tick = tick};
    return (tw_entity_state){tick, version->row, version->owned, version->left_view};
}

bool tw_receiver_at_or_before(const tw_receiver *receiver, uint32_t index, tw_tick tick,
                              tw_entity_state *out) {
    const tw_arrivals *arrivals = &receiver->reception.arrivals;
    const tw_entity_version *version =
        tw_track_at(tw_tracks_find(&receiver->reception.tracks, index), tick);

    tw_tick oldest = TW_MAX(tw_arrivals_horizon(arrivals), version ? version->tick : 0);
    for (tw_tick at = TW_MIN(tick, arrivals->newest); at >= oldest; at--) {
        if (tw_arrivals_cover(arrivals, at, index)) {
            *out = sighting(version, at);
            return true;
        }
        if (at == oldest) break;
    }

    if (version) *out = sighting(version, version->tick);
    return version != NULL;
}

bool tw_receiver_after(const tw_receiver *receiver, uint32_t index, tw_tick tick,
                       tw_entity_state *out) {
    const tw_arrivals *arrivals = &receiver->reception.arrivals;
    const tw_track *track = tw_tracks_find(&receiver->reception.tracks, index);
    uint32_t earlier = tw_track_count_until(track, tick);
    const tw_entity_version *next =
        track && earlier < track->count ? &track->versions[earlier] : NULL;

    tw_tick until = next ? next->tick : arrivals->newest;
    tw_tick horizon = tw_arrivals_horizon(arrivals);
    for (tw_tick at = tick < horizon ? horizon - 1 : tick; at < until; at++) {
        if (!tw_arrivals_cover(arrivals, at + 1, index)) continue;
        *out = sighting(tw_track_at(track, at + 1), at + 1);
        return true;
    }

    if (next) *out = sighting(next, next->tick);
    return next != NULL;
}

bool tw_receiver_next_index(const tw_receiver *receiver, uint32_t *index) {
    const tw_tracks *tracks = &receiver->reception.tracks;
    uint32_t at = tw_tracks_seek(tracks, 0, *index);
    if (at < tracks->count) *index = tracks->items[at].index;
    return at < tracks->count;
}

const tw_receiver_stats *tw_receiver_get_stats(const tw_receiver *receiver) {
    return &receiver->stats;
}
