/* Delta decoding. Every entry of a datagram is decoded, checked and given its memory first; only
 * then is any stored, which cannot fail. So a datagram is taken whole or not at all. */
#include "receiver_state.h"

#include "base/memory.h"
#include "proto/delta.h"

enum { PRUNE_INTERVAL_TICKS = 8 };

typedef enum outcome { FINE, TOO_OLD, MALFORMED, NO_ROOM } outcome;

typedef struct decoder {
    tw_receiver *receiver;
    tw_epoch_state *epoch;
    tw_bit_reader reader;
    tw_snapshot_header header;
    const tw_codebook *codebook;
    uint32_t next_index;
    uint32_t position; /* of the first history that is not before the current index */
} decoder;

static outcome find_baseline(const decoder *in, const tw_entity_history *history, tw_delta *delta,
                             tw_entity_version *version) {
    tw_tick tick = in->header.tick;
    if (delta->age == 0 || delta->age > in->receiver->desc.window || delta->age > tick)
        return MALFORMED;
    if (tick - delta->age < tw_receive_window_horizon(&in->epoch->window)) return TOO_OLD;

    const tw_entity_version *baseline = tw_entity_history_at(history, tick - delta->age);
    if (!baseline || !baseline->row) return MALFORMED;
    delta->base = baseline->row;
    version->owned = baseline->owned;
    version->team = baseline->team;
    return FINE;
}

static outcome decode_version(decoder *in, tw_entry_header entry, const tw_entity_history *history,
                              tw_entity_version *version) {
    *version = (tw_entity_version){.tick = in->header.tick, .left_view = entry.op == TW_OP_LEAVE};
    if (entry.op == TW_OP_DESTROY || entry.op == TW_OP_LEAVE) return FINE;

    tw_delta delta = {.spawn = entry.op == TW_OP_SPAWN || entry.op == TW_OP_SPAWN_OWNED};
    if (delta.spawn) {
        bool is_private = entry.op == TW_OP_SPAWN_OWNED;
        version->team =
            is_private && in->receiver->desc.layout->has_team_only && tw_take_bits(&in->reader, 1);
        version->owned = is_private && !version->team;
    } else {
        delta.age =
            entry.op == TW_OP_UPDATE ? in->header.baseline_age : tw_take_gamma(&in->reader) + 1;
        outcome found = find_baseline(in, history, &delta, version);
        if (found != FINE) return found;
    }

    delta.owned = version->owned || version->team;
    uint32_t words = tw_delta_read(&in->reader, in->codebook, &delta, in->receiver->row);
    if (!words) return MALFORMED;
    version->row = tw_pool_copy_row(&in->epoch->pool, in->receiver->row, words);
    return version->row ? FINE : NO_ROOM;
}

/* The history of an index, or a fresh one, with room for one more version. */
static tw_entity_history *open_history(decoder *in, uint32_t index, tw_staged_version *staged) {
    tw_epoch_state *epoch = in->epoch;
    tw_entity_histories *histories = &epoch->histories;
    in->position = tw_entity_histories_seek(histories, in->position, index);
    staged->position = in->position;
    staged->fresh =
        in->position == histories->count || histories->items[in->position].index != index;

    if (staged->fresh) {
        histories = &epoch->fresh;
        if (!tw_pool_reserve(&epoch->pool, &histories->items, &histories->capacity,
                             histories->count + 1, sizeof(tw_entity_history)))
            return NULL;
        staged->position = histories->count++;
        histories->items[staged->position] = (tw_entity_history){.index = index};
    }

    tw_entity_history *history = &histories->items[staged->position];
    bool room = tw_pool_reserve(&epoch->pool, &history->versions, &history->capacity,
                                history->count + 1, sizeof(tw_entity_version));
    return room ? history : NULL;
}

static outcome stage_entry(decoder *in) {
    tw_epoch_state *epoch = in->epoch;
    tw_entry_header entry = tw_entry_header_read(&in->reader, in->codebook);
    if (entry.skip >= TW_LOCAL_INDEX - in->next_index) return MALFORMED;
    uint32_t index = in->next_index + entry.skip;
    in->next_index = index + 1;

    if (!tw_pool_reserve(&epoch->pool, &epoch->staged, &epoch->staged_capacity,
                         epoch->staged_count + 1, sizeof(tw_staged_version)))
        return NO_ROOM;
    tw_staged_version *staged = &epoch->staged[epoch->staged_count];
    const tw_entity_history *history = open_history(in, index, staged);
    if (!history) return NO_ROOM;

    const tw_entity_version *held = tw_entity_history_at(history, in->header.tick);
    outcome decoded = decode_version(in, entry, history, &staged->version);
    if (decoded != FINE) return decoded;

    /* A tick that is repeated brings the same version again. */
    if (held && held->tick == in->header.tick)
        tw_pool_give_row(&epoch->pool, staged->version.row);
    else
        epoch->staged_count++;
    return FINE;
}

static outcome stage_entries(decoder *in, size_t end) {
    tw_epoch_state *epoch = in->epoch;
    in->codebook = in->receiver->codebook[in->header.codebook_slot];
    if (!in->codebook) return MALFORMED;

    while (in->reader.at < end) {
        outcome staged = stage_entry(in);
        if (staged != FINE) return staged;
    }
    if (in->reader.at != end || tw_bits_failed(&in->reader)) return MALFORMED;
    if (!in->header.last && in->next_index == in->header.first_index) return MALFORMED;

    tw_entity_histories *histories = &epoch->histories;
    bool room = tw_pool_reserve(&epoch->pool, &histories->items, &histories->capacity,
                                histories->count + epoch->fresh.count, sizeof(tw_entity_history));
    return room ? FINE : NO_ROOM;
}

static outcome stage_datagram(decoder *in) {
    const tw_receiver_desc *desc = &in->receiver->desc;
    tw_epoch_state *epoch = in->epoch;
    epoch->staged_count = 0;
    epoch->fresh.count = 0;

    size_t end;
    if (!tw_snapshot_open(&in->reader, &in->header, &end)) return MALFORMED;
    if (in->header.has_full_tick && in->header.epoch != desc->epoch) return TOO_OLD;
    if (!tw_receive_window_admit(&epoch->window, &in->header)) return TOO_OLD;
    if (!tw_receive_window_reserve(&epoch->window, &epoch->pool, in->header.tick)) return NO_ROOM;

    in->next_index = in->header.first_index;
    return desc->light ? FINE : stage_entries(in, end);
}

static void discard_staged(tw_epoch_state *epoch) {
    for (uint32_t i = 0; i < epoch->staged_count; i++)
        tw_pool_give_row(&epoch->pool, epoch->staged[i].version.row);
    for (uint32_t i = 0; i < epoch->fresh.count; i++) {
        const tw_entity_history *history = &epoch->fresh.items[i];
        tw_pool_give(&epoch->pool, history->versions,
                     history->capacity * sizeof(tw_entity_version));
    }
}

static void store_staged(const decoder *in) {
    tw_epoch_state *epoch = in->epoch;
    for (uint32_t i = 0; i < epoch->staged_count; i++) {
        const tw_staged_version *staged = &epoch->staged[i];
        tw_entity_histories *histories = staged->fresh ? &epoch->fresh : &epoch->histories;
        tw_entity_history_add(&histories->items[staged->position], staged->version);
    }
    tw_entity_histories_insert(&epoch->histories, epoch->fresh.items, epoch->fresh.count);
    epoch->unapplied_from = TW_MIN(epoch->unapplied_from, in->header.first_index);
    epoch->unapplied_end = TW_MAX(epoch->unapplied_end, in->next_index);

    tw_receive_window *window = &epoch->window;
    tw_receive_window_add(window, &in->header, in->header.last ? TW_LOCAL_INDEX : in->next_index);
    if (window->newest - epoch->pruned_at >= PRUNE_INTERVAL_TICKS) {
        tw_entity_histories_prune(&epoch->histories, &epoch->pool,
                                  TW_MIN(tw_receive_window_horizon(window), epoch->kept_from));
        epoch->pruned_at = window->newest;
    }
}

static tw_arrival accept_datagram(const decoder *in) {
    const tw_receive_window *window = &in->epoch->window;
    tw_tick tick = in->header.tick;
    tw_arrival arrival = {.accepted = true,
                          .tick = tick,
                          .newest = !window->any || tick > window->newest,
                          .repeated = tw_receive_window_repeats(window, &in->header),
                          .entries = in->epoch->staged_count};
    store_staged(in);
    if (arrival.newest) in->epoch->newest_is_complete = false;
    arrival.complete = tick == window->newest && !in->epoch->newest_is_complete &&
                       tw_receive_window_complete(window, tick);
    in->epoch->newest_is_complete |= arrival.complete;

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
    tw_epoch_state *epoch = &receiver->epoch;
    decoder in = {.receiver = receiver, .epoch = epoch, .reader = {.data = bytes, .size = size}};
    outcome staged = stage_datagram(&in);
    receiver->stats.memory = epoch->pool.reserved;
    if (staged == FINE) {
        *arrival = accept_datagram(&in);
        return TW_OK;
    }

    *arrival = (tw_arrival){0};
    discard_staged(epoch);
    if (staged == NO_ROOM) return tw_pool_failure(&epoch->pool, err);
    if (staged == TOO_OLD) {
        receiver->stats.dropped++;
        return TW_OK;
    }
    receiver->stats.malformed++;
    return tw_fail(err, TW_ERR_FORMAT, "a snapshot of %zu bytes is malformed near bit %zu", size,
                   in.reader.at);
}
