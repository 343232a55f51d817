/* Delta decoding. Every entry of a datagram is decoded, checked and given its memory first; only
 * then is any stored, which cannot fail. So a datagram is taken whole or not at all. */
#include "receiver_state.h"

#include "base/memory.h"
#include "proto/delta.h"

enum { PRUNE_INTERVAL_TICKS = 8 };

typedef enum outcome { FINE, SKIPPED, TOO_OLD, MALFORMED, NO_ROOM } outcome;

typedef struct decoder {
    tw_receiver *receiver;
    tw_epoch_state *epoch;
    tw_bit_reader reader;
    tw_snapshot_header header;
    const tw_codebook *codebook;
    uint32_t next_index;
    uint32_t position; /* of the first history that is not before the current index */
    uint32_t based_spawns;
    const uint32_t *previous_spawn; /* the row of the last public one in the datagram */
    bool doubted;                   /* it assumes what has not arrived */
} decoder;

/* A spawn's owner-only and team-only data. */
static void read_access(const decoder *in, tw_bit_reader *reader, bool is_private,
                        tw_entity_version *version) {
    version->team =
        is_private && in->receiver->desc.layout->has_team_only && tw_take_bits(reader, 1);
    version->owned = is_private && !version->team;
}

static outcome read_delta(const decoder *in, tw_bit_reader *reader, const tw_codebook *codebook,
                          tw_delta *delta, tw_entity_version *version) {
    delta->tick = (uint32_t)version->tick;
    uint32_t words = tw_delta_read(reader, codebook, delta, in->receiver->row);
    if (!words) return MALFORMED;
    version->row = tw_pool_copy_row(&in->epoch->pool, in->receiver->row, words);
    return version->row ? FINE : NO_ROOM;
}

/* `baseline` is NULL for a spawn. */
static outcome read_row(const decoder *in, tw_bit_reader *reader, const tw_codebook *codebook,
                        const tw_entity_version *baseline, uint32_t age,
                        tw_entity_version *version) {
    if (baseline) {
        version->owned = baseline->owned;
        version->team = baseline->team;
    }
    tw_delta delta = {.base = baseline ? baseline->row : NULL,
                      .age = age,
                      .spawn = !baseline,
                      .owned = version->owned || version->team};
    return read_delta(in, reader, codebook, &delta, version);
}

static outcome decode_update(decoder *in, uint32_t age, const tw_entity_history *history,
                             tw_entity_version *version) {
    tw_tick tick = in->header.tick;
    if (age == 0 || age > in->receiver->desc.window || age > tick) return MALFORMED;
    if (tick - age < tw_receive_window_horizon(&in->epoch->window)) return TOO_OLD;

    const tw_entity_version *baseline = tw_entity_history_at(history, tick - age);
    if (!baseline || !baseline->row) return MALFORMED;
    return read_row(in, &in->reader, in->codebook, baseline, age, version);
}

/* From its `key` bit on. SKIPPED when the baseline is missing. */
static outcome decode_exact(const decoder *in, tw_bit_reader *reader, const tw_codebook *codebook,
                            const tw_entity_history *history, tw_entity_version *version) {
    version->key = tw_take_bits(reader, 1);
    if (tw_take_bits(reader, 1)) {
        version->key_age = UINT32_MAX;
        read_access(in, reader, tw_take_bits(reader, 1), version);
        return read_row(in, reader, codebook, NULL, 0, version);
    }

    tw_tick age = tw_take_wide(reader);
    if (age > version->tick) return MALFORMED;
    const tw_entity_version *baseline = tw_entity_history_find(history, version->tick - age);
    if (!baseline || !baseline->row ||
        (!baseline->key && baseline->tick < tw_receive_window_horizon(&in->epoch->window)))
        return SKIPPED;
    version->key_age = (uint32_t)TW_MIN(age, UINT32_MAX);
    return read_row(in, reader, codebook, baseline, (uint32_t)age, version);
}

static outcome decode_exact_entry(decoder *in, const tw_entity_history *history,
                                  tw_entity_version *version) {
    bool optional = tw_take_bits(&in->reader, 1);
    uint32_t length = optional ? tw_take_gamma(&in->reader) : 0;
    if (length > in->reader.size * 8) return MALFORMED;
    size_t end = in->reader.at + length;

    outcome decoded = decode_exact(in, &in->reader, in->codebook, history, version);
    if (!optional) return decoded == SKIPPED ? MALFORMED : decoded;
    in->reader.invalid |= decoded == SKIPPED ? in->reader.at > end : in->reader.at != end;
    in->reader.at = end;
    in->doubted |= decoded == SKIPPED && !in->header.partial;
    return decoded;
}

static tw_tick baseline_tick(const decoder *in) {
    return in->header.tick - in->header.baseline_age;
}

/* From the first in a relative datagram on, departed rows are kept. */
static outcome decode_absence(const decoder *in) {
    tw_epoch_state *epoch = in->epoch;
    if (epoch->departed || !in->header.relative) return FINE;

    const size_t size = TW_DEPARTED_SLOTS * sizeof *epoch->departed;
    epoch->departed = tw_pool_take(&epoch->pool, size);
    if (epoch->departed) memset(epoch->departed, 0, size);
    return epoch->departed ? FINE : NO_ROOM;
}

static outcome decode_based_spawn(decoder *in, tw_op op, const tw_entity_history *history,
                                  tw_entity_version *version) {
    const uint32_t *last =
        op == TW_OP_SPAWN_LIKE
            ? in->previous_spawn
            : tw_entity_history_last_row(history, in->epoch->departed, baseline_tick(in));
    const uint32_t *base = op == TW_OP_RESPAWN ? last : in->previous_spawn;
    if (!last || !base) return MALFORMED;
    tw_delta delta = {.base = base, .last_generation = last[TW_ROW_GENERATION], .spawn = true};
    in->based_spawns++;
    return read_delta(in, &in->reader, in->codebook, &delta, version);
}

static outcome decode_version(decoder *in, tw_op op, const tw_entity_history *history,
                              tw_entity_version *version) {
    *version = (tw_entity_version){.tick = in->header.tick,
                                   .left_view = op == TW_OP_LEAVE || op == TW_OP_LEAVE_HELD};
    if (version->left_view || op == TW_OP_DESTROY || op == TW_OP_DESTROY_HELD)
        return decode_absence(in);
    if (op >= TW_OP_RESPAWN) return decode_based_spawn(in, op, history, version);
    if (op == TW_OP_UPDATE) return decode_update(in, in->header.baseline_age, history, version);
    if (op == TW_OP_UPDATE_FROM) {
        uint32_t age = tw_take_gamma(&in->reader);
        return age ? decode_update(in, age, history, version)
                   : decode_exact_entry(in, history, version);
    }
    read_access(in, &in->reader, op == TW_OP_SPAWN_OWNED, version);
    return read_row(in, &in->reader, in->codebook, NULL, 0, version);
}

/* Begins the next staged version. Returns the history of its index, or a fresh one, with room for
 * one more; NULL when the pool fails. */
static tw_entity_history *open_history(decoder *in, uint32_t index) {
    tw_epoch_state *epoch = in->epoch;
    if (!tw_pool_reserve(&epoch->pool, &epoch->staged, &epoch->staged_capacity,
                         epoch->staged_count + 1, sizeof(tw_staged_version)))
        return NULL;

    tw_entity_histories *histories = &epoch->histories;
    tw_staged_version *staged = &epoch->staged[epoch->staged_count];
    in->next_index = index + 1;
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

static void free_versions(tw_pool *pool, const tw_entity_history *history) {
    tw_pool_give(pool, history->versions, history->capacity * sizeof(tw_entity_version));
}

/* The index that an entry is for, or TW_LOCAL_INDEX if there is none. */
static uint32_t index_of(decoder *in, tw_entry_header entry) {
    if (!in->header.relative && entry.op > TW_OP_LEAVE) return TW_LOCAL_INDEX;
    if (!in->header.relative || !tw_op_counts_held(entry.op))
        return TW_MIN(in->next_index + entry.skip, TW_LOCAL_INDEX);

    const tw_entity_histories *histories = &in->epoch->histories;
    in->position = tw_entity_histories_seek(histories, in->position, in->next_index);
    for (; in->position < histories->count; in->position++) {
        const tw_entity_history *history = &histories->items[in->position];
        const tw_entity_version *version = tw_entity_history_at(history, baseline_tick(in));
        if (version && version->row && entry.skip-- == 0) return history->index;
    }
    return TW_LOCAL_INDEX;
}

static outcome stage_entry(decoder *in) {
    tw_epoch_state *epoch = in->epoch;
    tw_entry_header entry = tw_entry_header_read(&in->reader, in->codebook);
    uint32_t index = index_of(in, entry);
    if (index == TW_LOCAL_INDEX) return MALFORMED;
    const tw_entity_history *history = open_history(in, index);
    if (!history) return NO_ROOM;

    tw_staged_version *staged = &epoch->staged[epoch->staged_count];
    outcome decoded = decode_version(in, entry.op, history, &staged->version);
    if (decoded == FINE) epoch->staged_count++;
    if (entry.op == TW_OP_SPAWN || entry.op >= TW_OP_RESPAWN)
        in->previous_spawn = staged->version.row;
    if (decoded != SKIPPED) return decoded;

    if (staged->fresh) free_versions(&epoch->pool, &epoch->fresh.items[--epoch->fresh.count]);
    return FINE;
}

static outcome stage_entries(decoder *in, size_t end) {
    if (in->header.relative) {
        if (in->header.baseline_age > TW_MIN(in->receiver->desc.window, in->header.tick))
            return MALFORMED;
        if (baseline_tick(in) < tw_receive_window_horizon(&in->epoch->window)) return TOO_OLD;
    }

    in->codebook = in->receiver->codebook[in->header.codebook_slot];
    if (!in->codebook && in->header.codebook_slot == 0)
        in->codebook = in->receiver->default_codebook;
    if (!in->codebook) return MALFORMED;

    while (in->reader.at < end) {
        outcome staged = stage_entry(in);
        if (staged != FINE) return staged;
    }
    if (in->reader.at != end || tw_bits_failed(&in->reader)) return MALFORMED;
    return in->header.to_end || in->next_index > in->header.first_index ? FINE : MALFORMED;
}

static outcome stage_transfer(decoder *in, const tw_entity_reassembly *whole) {
    const tw_entity_history *history = open_history(in, whole->index);
    if (!history) return NO_ROOM;

    tw_entity_version *version = &in->epoch->staged[0].version;
    tw_bit_reader reader = {.data = whole->bytes, .size = whole->size};
    *version = (tw_entity_version){.tick = whole->tick};
    outcome decoded = decode_exact(in, &reader, in->receiver->default_codebook, history, version);
    if (decoded != FINE) return decoded == SKIPPED ? MALFORMED : decoded;
    in->epoch->staged_count = 1;
    return version->key && tw_bits_ended(&reader) ? FINE : MALFORMED;
}

/* A fragment of a transfer that is over, or that was given up for a newer one, is only
 * acknowledged. */
static outcome stage_fragment(decoder *in, size_t end) {
    tw_epoch_state *epoch = in->epoch;
    tw_fragment_header fragment = tw_fragment_header_read(&in->reader);
    if (tw_bits_failed(&in->reader) || in->reader.at >= end || (end - in->reader.at) % 8)
        return MALFORMED;
    size_t count = (end - in->reader.at) / 8;
    if (fragment.age > in->header.tick || fragment.size > TW_MAX_TRANSFER_BYTES ||
        fragment.offset > fragment.size || count > fragment.size - fragment.offset)
        return MALFORMED;

    uint32_t index = in->header.first_index;
    tw_tick tick = in->header.tick - fragment.age;
    const tw_entity_history *history = tw_entity_histories_find(&epoch->histories, index);
    tw_entity_version *same = tw_entity_history_find(history, tick);
    if (same) same->key = true; /* it came as an entry, before its tick was repeated */
    if (history && history->versions[history->count - 1].tick >= tick) return FINE;

    tw_entity_reassembly *reassembly =
        tw_reassembly_open(&epoch->reassemblies, &epoch->pool, index, tick, fragment.size);
    if (!reassembly) return NO_ROOM;
    if (reassembly->tick > tick) return FINE;
    if (reassembly->size != fragment.size) return MALFORMED;
    tw_reassembly_fill(reassembly, &in->reader, fragment.offset, (uint32_t)count);
    return reassembly->missing ? FINE : stage_transfer(in, reassembly);
}

static outcome stage_datagram(decoder *in, uint64_t counter) {
    const tw_receiver_desc *desc = &in->receiver->desc;
    tw_epoch_state *epoch = in->epoch;
    epoch->staged_count = 0;
    epoch->fresh.count = 0;

    size_t end;
    if (!tw_snapshot_open(&in->reader, &in->header, &end)) return MALFORMED;
    in->header.counter = counter;
    if (in->header.has_full_tick && in->header.epoch != desc->epoch) return TOO_OLD;
    if (!tw_receive_window_admit(&epoch->window, &in->header)) return TOO_OLD;
    if (!tw_receive_window_reserve(&epoch->window, &epoch->pool, in->header.tick)) return NO_ROOM;

    in->next_index = in->header.first_index;
    in->doubted = !tw_receive_window_bears_out(&epoch->window, &in->header);
    if (desc->light) return FINE;

    outcome staged = in->header.fragment ? stage_fragment(in, end) : stage_entries(in, end);
    if (staged != FINE) return staged;
    tw_entity_histories *histories = &epoch->histories;
    bool room = tw_pool_reserve(&epoch->pool, &histories->items, &histories->capacity,
                                histories->count + epoch->fresh.count, sizeof(tw_entity_history));
    return room ? FINE : NO_ROOM;
}

static void discard_staged(tw_epoch_state *epoch) {
    for (uint32_t i = 0; i < epoch->staged_count; i++)
        tw_pool_give_row(&epoch->pool, epoch->staged[i].version.row);
    for (uint32_t i = 0; i < epoch->fresh.count; i++)
        free_versions(&epoch->pool, &epoch->fresh.items[i]);
}

/* A tick that is repeated brings the same version again, perhaps now as a key. */
static void store_version(tw_pool *pool, tw_entity_history *history, tw_entity_version version) {
    tw_entity_version *same = tw_entity_history_find(history, version.tick);
    if (same) {
        same->key |= version.key;
        tw_pool_give_row(pool, version.row);
    } else {
        tw_entity_history_add(history, version);
    }
}

static void store_staged(const decoder *in) {
    tw_epoch_state *epoch = in->epoch;
    for (uint32_t i = 0; i < epoch->staged_count; i++) {
        const tw_staged_version *staged = &epoch->staged[i];
        tw_entity_histories *histories = staged->fresh ? &epoch->fresh : &epoch->histories;
        store_version(&epoch->pool, &histories->items[staged->position], staged->version);
    }
    tw_entity_histories_insert(&epoch->histories, epoch->fresh.items, epoch->fresh.count);
    epoch->unapplied_from = TW_MIN(epoch->unapplied_from, in->header.first_index);
    epoch->unapplied_end = TW_MAX(epoch->unapplied_end, in->next_index);

    tw_receive_window *window = &epoch->window;
    tw_receive_window_add(window, &in->header, in->next_index, in->doubted);
    if (window->newest - epoch->pruned_at >= PRUNE_INTERVAL_TICKS) {
        tw_reassemblies_prune(&epoch->reassemblies, &epoch->pool, &epoch->histories);
        tw_entity_histories_prune(&epoch->histories, epoch->departed, &epoch->pool,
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
    stats->relative += in->header.relative;
    stats->short_headers += in->header.is_short;
    stats->based_spawns += in->based_spawns;
    stats->ticks += arrival.newest;
    stats->ticks_complete += arrival.complete;
    return arrival;
}

tw_result tw_receiver_read(tw_receiver *receiver, const uint8_t *bytes, size_t size,
                           uint64_t counter, tw_arrival *arrival, tw_error *err) {
    tw_epoch_state *epoch = &receiver->epoch;
    decoder in = {.receiver = receiver, .epoch = epoch, .reader = {.data = bytes, .size = size}};
    outcome staged = stage_datagram(&in, counter);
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
