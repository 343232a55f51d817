#include "versions.h"

#include "base/memory.h"

#include <string.h>

uint32_t tw_tracks_seek(const tw_tracks *tracks, uint32_t from, uint32_t index) {
    /* Gallops first, since in a datagram the answer is usually the next track. */
    uint32_t end = from;
    for (uint32_t stride = 1; end < tracks->count && tracks->items[end].index < index;
         stride *= 2) {
        from = end + 1;
        end = TW_MIN(end + stride, tracks->count);
    }
    while (from < end) {
        uint32_t middle = from + (end - from) / 2;
        if (tracks->items[middle].index < index)
            from = middle + 1;
        else
            end = middle;
    }
    return from;
}

tw_track *tw_tracks_find(const tw_tracks *tracks, uint32_t index) {
    uint32_t at = tw_tracks_seek(tracks, 0, index);
    return at < tracks->count && tracks->items[at].index == index ? &tracks->items[at] : NULL;
}

void tw_tracks_insert(tw_tracks *tracks, const tw_track *fresh, uint32_t count) {
    uint32_t old = tracks->count;
    tracks->count += count;
    while (count) {
        tw_track *to = &tracks->items[old + count - 1];
        bool old_is_later = old && tracks->items[old - 1].index > fresh[count - 1].index;
        *to = old_is_later ? tracks->items[--old] : fresh[--count];
    }
}

/* Keeps the newest version at or before the horizon, which may still be a baseline. */
static void prune_track(tw_track *track, tw_pool *pool, tw_tick horizon) {
    uint32_t dropped = 0;
    for (; dropped + 1 < track->count && track->versions[dropped + 1].tick <= horizon; dropped++) {
        if (track->applied == track->versions[dropped].row) track->applied = NULL;
        tw_pool_give_row(pool, track->versions[dropped].row);
    }
    if (!dropped) return;
    track->count -= dropped;
    memmove(track->versions, track->versions + dropped, track->count * sizeof *track->versions);
}

/* An absence has to outlive every older datagram that could still be accepted. */
static bool is_forgotten(const tw_track *track, tw_tick horizon) {
    const tw_entity_version *newest = &track->versions[track->count - 1];
    return !newest->row && newest->tick <= horizon && !track->unapplied;
}

void tw_tracks_prune(tw_tracks *tracks, tw_pool *pool, tw_tick horizon) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < tracks->count; i++) {
        tw_track *track = &tracks->items[i];
        prune_track(track, pool, horizon);
        if (is_forgotten(track, horizon))
            tw_pool_give(pool, track->versions, track->capacity * sizeof *track->versions);
        else
            tracks->items[kept++] = *track;
    }
    tracks->count = kept;
}

uint32_t tw_track_count_until(const tw_track *track, tw_tick tick) {
    uint32_t count = track ? track->count : 0;
    while (count && track->versions[count - 1].tick > tick) count--;
    return count;
}

const tw_entity_version *tw_track_at(const tw_track *track, tw_tick tick) {
    uint32_t count = tw_track_count_until(track, tick);
    return count ? &track->versions[count - 1] : NULL;
}

void tw_track_add(tw_track *track, tw_entity_version version) {
    uint32_t at = track->count++;
    if (at == 0 || track->versions[at - 1].tick < version.tick) track->unapplied = true;
    for (; at && track->versions[at - 1].tick > version.tick; at--)
        track->versions[at] = track->versions[at - 1];
    track->versions[at] = version;
}
