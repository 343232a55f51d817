/* Reading a datagram. Every record is decoded, checked and given its memory first; only then is any
 * stored, which cannot fail. So a datagram is taken whole or not at all. */
#include "receiver_state.h"

#include "base/memory.h"
#include "proto/delta.h"

enum { PRUNE_INTERVAL_TICKS = 8 };

typedef enum outcome { FINE, TOO_OLD, MALFORMED, NO_ROOM } outcome;

typedef struct decoder {
    tw_receiver *receiver;
    tw_reception *reception;
    tw_bit_reader reader;
    tw_snapshot_header header;
    const tw_codebook *codebook;
    uint32_t next_index;
    uint32_t position; /* of the first track that is not before the current index */
} decoder;

static outcome find_baseline(const decoder *in, const tw_track *track, tw_delta *record) {
    tw_tick tick = in->header.tick;
    if (record->age == 0 || record->age > in->receiver->desc.window || record->age > tick)
        return MALFORMED;
    if (tick - record->age < tw_arrivals_horizon(&in->reception->arrivals)) return TOO_OLD;

    const tw_entity_version *baseline = tw_track_at(track, tick - record->age);
    if (!baseline || !baseline->row) return MALFORMED;
    record->base = baseline->row;
    record->owned = baseline->owned;
    return FINE;
}

static outcome decode_version(decoder *in, tw_entry_header step, const tw_track *track,
                              tw_entity_version *version) {
    *version = (tw_entity_version){.tick = in->header.tick, .left_view = step.op == TW_OP_LEAVE};
    if (step.op == TW_OP_DESTROY || step.op == TW_OP_LEAVE) return FINE;

    tw_delta record = {.spawn = step.op == TW_OP_SPAWN || step.op == TW_OP_SPAWN_OWNED};
    if (record.spawn) {
        record.owned = step.op == TW_OP_SPAWN_OWNED;
    } else {
        record.age =
            step.op == TW_OP_UPDATE ? in->header.baseline_age : tw_take_gamma(&in->reader) + 1;
        outcome found = find_baseline(in, track, &record);
        if (found != FINE) return found;
    }

    uint32_t words = tw_delta_read(&in->reader, in->codebook, &record, in->receiver->row);
    if (!words) return MALFORMED;
    version->row = tw_pool_copy_row(&in->reception->pool, in->receiver->row, words);
    version->owned = record.owned;
    return version->row ? FINE : NO_ROOM;
}

/* The track of an index, or a fresh one, with room for one more version. */
static tw_track *open_track(decoder *in, uint32_t index, tw_staged *staged) {
    tw_reception *reception = in->reception;
    tw_tracks *tracks = &reception->tracks;
    in->position = tw_tracks_seek(tracks, in->position, index);
    staged->position = in->position;
    staged->fresh = in->position == tracks->count || tracks->items[in->position].index != index;

    if (staged->fresh) {
        tracks = &reception->fresh;
        if (!tw_pool_reserve(&reception->pool, &tracks->items, &tracks->capacity, tracks->count + 1,
                             sizeof(tw_track)))
            return NULL;
        staged->position = tracks->count++;
        tracks->items[staged->position] = (tw_track){.index = index};
    }

    tw_track *track = &tracks->items[staged->position];
    bool room = tw_pool_reserve(&reception->pool, &track->versions, &track->capacity,
                                track->count + 1, sizeof(tw_entity_version));
    return room ? track : NULL;
}

static outcome stage_record(decoder *in) {
    tw_reception *reception = in->reception;
    tw_entry_header step = tw_entry_header_read(&in->reader, in->codebook);
    if (step.skip >= TW_LOCAL_INDEX - in->next_index) return MALFORMED;
    uint32_t index = in->next_index + step.skip;
    in->next_index = index + 1;

    if (!tw_pool_reserve(&reception->pool, &reception->staged, &reception->staged_capacity,
                         reception->staged_count + 1, sizeof(tw_staged)))
        return NO_ROOM;
    tw_staged *staged = &reception->staged[reception->staged_count];
    const tw_track *track = open_track(in, index, staged);
    if (!track) return NO_ROOM;

    const tw_entity_version *held = tw_track_at(track, in->header.tick);
    if (held && held->tick == in->header.tick) return MALFORMED; /* two ranges overlap */
    outcome decoded = decode_version(in, step, track, &staged->version);
    if (decoded == FINE) reception->staged_count++;
    return decoded;
}

static outcome stage_records(decoder *in, size_t end) {
    tw_reception *reception = in->reception;
    in->codebook = in->receiver->codebook[in->header.codebook_slot];
    if (!in->codebook) return MALFORMED;

    while (in->reader.at < end) {
        outcome staged = stage_record(in);
        if (staged != FINE) return staged;
    }
    if (in->reader.at != end || tw_bits_failed(&in->reader)) return MALFORMED;
    if (!in->header.last && !reception->staged_count) return MALFORMED;

    tw_tracks *tracks = &reception->tracks;
    bool room = tw_pool_reserve(&reception->pool, &tracks->items, &tracks->capacity,
                                tracks->count + reception->fresh.count, sizeof(tw_track));
    return room ? FINE : NO_ROOM;
}

static outcome stage_datagram(decoder *in) {
    const tw_receiver_desc *desc = &in->receiver->desc;
    tw_reception *reception = in->reception;
    reception->staged_count = 0;
    reception->fresh.count = 0;

    size_t end;
    if (!tw_snapshot_open(&in->reader, &in->header, &end)) return MALFORMED;
    if (in->header.has_full_tick && in->header.epoch != desc->epoch) return TOO_OLD;
    if (!tw_arrivals_admit(&reception->arrivals, &in->header)) return TOO_OLD;
    if (!tw_arrivals_reserve(&reception->arrivals, &reception->pool, in->header.tick))
        return NO_ROOM;

    in->next_index = in->header.first_index;
    return desc->light ? FINE : stage_records(in, end);
}

static void discard_staged(tw_reception *reception) {
    for (uint32_t i = 0; i < reception->staged_count; i++)
        tw_pool_give_row(&reception->pool, reception->staged[i].version.row);
    for (uint32_t i = 0; i < reception->fresh.count; i++) {
        const tw_track *track = &reception->fresh.items[i];
        tw_pool_give(&reception->pool, track->versions,
                     track->capacity * sizeof(tw_entity_version));
    }
}

static void store_staged(const decoder *in) {
    tw_reception *reception = in->reception;
    for (uint32_t i = 0; i < reception->staged_count; i++) {
        const tw_staged *staged = &reception->staged[i];
        tw_tracks *tracks = staged->fresh ? &reception->fresh : &reception->tracks;
        tw_track_add(&tracks->items[staged->position], staged->version);
    }
    tw_tracks_insert(&reception->tracks, reception->fresh.items, reception->fresh.count);
    reception->unapplied_from = TW_MIN(reception->unapplied_from, in->header.first_index);
    reception->unapplied_end = TW_MAX(reception->unapplied_end, in->next_index);

    tw_arrivals *arrivals = &reception->arrivals;
    tw_arrivals_add(arrivals, &in->header, in->header.last ? TW_LOCAL_INDEX : in->next_index);
    if (arrivals->newest - reception->pruned_at >= PRUNE_INTERVAL_TICKS) {
        tw_tracks_prune(&reception->tracks, &reception->pool, tw_arrivals_horizon(arrivals));
        reception->pruned_at = arrivals->newest;
    }
}

static tw_arrival accept_datagram(const decoder *in) {
    const tw_arrivals *arrivals = &in->reception->arrivals;
    tw_tick tick = in->header.tick;
    tw_arrival arrival = {.accepted = true,
                          .tick = tick,
                          .newest = !arrivals->any || tick > arrivals->newest,
                          .entries = in->reception->staged_count};
    store_staged(in);
    arrival.complete = tick == arrivals->newest && tw_arrivals_complete(arrivals, tick);

    tw_receiver_stats *stats = &in->receiver->stats;
    stats->datagrams++;
    stats->bytes += in->reader.size;
    stats->entries += arrival.entries;
    stats->ticks += arrival.newest;
    stats->ticks_complete += arrival.complete;
    return arrival;
}

tw_result tw_receiver_read(tw_receiver *receiver, const uint8_t *bytes, size_t size,
                           tw_arrival *arrival, tw_error *err) {
    tw_reception *reception = &receiver->reception;
    decoder in = {
        .receiver = receiver, .reception = reception, .reader = {.data = bytes, .size = size}};
    outcome staged = stage_datagram(&in);
    receiver->stats.memory = reception->pool.reserved;
    if (staged == FINE) {
        *arrival = accept_datagram(&in);
        return TW_OK;
    }

    *arrival = (tw_arrival){0};
    discard_staged(reception);
    if (staged == NO_ROOM) return tw_pool_failure(&reception->pool, err);
    if (staged == TOO_OLD) {
        receiver->stats.dropped++;
        return TW_OK;
    }
    receiver->stats.malformed++;
    return tw_fail(err, TW_ERR_FORMAT, "a snapshot of %zu bytes is malformed near bit %zu", size,
                   in.reader.at);
}
