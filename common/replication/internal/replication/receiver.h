/* The client's half of replication: datagrams in; versions of entities, a mirror and
 * acknowledgements out.
 *
 * For each index it keeps the versions of the last `window` ticks and the newest before them.
 * Absence is a version too. They are the baselines of later deltas, and the past that
 * interpolation and rollback read. */
#ifndef TW_REPLICATION_RECEIVER_H
#define TW_REPLICATION_RECEIVER_H

#include "proto/snapshot.h"
#include "replication/frame.h"

#include <tickwire/world.h>

TW_BEGIN_API

typedef struct tw_receiver tw_receiver;

typedef struct tw_receiver_desc {
    const tw_layout *layout;
    uint32_t window; /* the replicator's; 0 selects TW_DEFAULT_WINDOW */
    uint32_t epoch;
    size_t memory_limit; /* in bytes, for versions but not the mirror; 0 is 256 MiB */
    bool light;          /* for load tests: reads headers and acknowledges, and keeps nothing */
    tw_allocator allocator;
} tw_receiver_desc;

tw_result tw_receiver_create(const tw_receiver_desc *desc, tw_receiver **out, tw_error *err);
void tw_receiver_destroy(tw_receiver *receiver);
/* Forgets every entity and takes only datagrams of `epoch`. The caller clears the mirror. */
void tw_receiver_restart(tw_receiver *receiver, uint32_t epoch);

typedef struct tw_arrival {
    bool accepted; /* false for one that is a duplicate, too old or of another epoch */
    tw_tick tick;
    bool newest;   /* it is the first of a tick newer than any before */
    bool repeated; /* it is the first of a repeat of the newest tick, so the sender is paused */
    bool complete; /* with it the tick has all arrived, nothing was deferred, and none is newer */
    uint32_t entries;
} tw_arrival;

/* Checks a whole datagram, then stores it. TW_ERR_FORMAT when it is malformed, TW_ERR_LIMIT at the
 * memory limit. It leaves the mirror alone, so the caller can finish with the tick before.
 * `counter` is any number that rises in the order in which the datagrams were written. */
tw_result tw_receiver_read(tw_receiver *receiver, const uint8_t *bytes, size_t size,
                           uint64_t counter, tw_arrival *arrival, tw_error *err);
/* Takes the bytes of tw_snapshot_encoder_codebook, in order. */
tw_result tw_receiver_read_codebook(tw_receiver *receiver, const uint8_t *bytes, size_t size,
                                    tw_error *err);

/* Brings every entity of the mirror to its newest version, with `player` as the owner of those
 * that the client owns, and sets the mirror's tick to the newest. After a failure the next call
 * goes on from there. */
tw_result tw_receiver_apply(tw_receiver *receiver, tw_world *mirror, tw_player player,
                            tw_error *err);

/* Writes what has lately arrived, in about 7 bytes. Each one repeats the ones before, so send it
 * unreliably, once a tick. `capacity` is at least TW_MIN_ACK_SIZE. Returns 0 when nothing has. */
size_t tw_receiver_write_ack(tw_receiver *receiver, uint8_t *out, size_t capacity);

/* False until a datagram of this epoch has been accepted. */
bool tw_receiver_newest_tick(const tw_receiver *receiver, tw_tick *out);

/* An index as the server had it at `tick`. The row is valid until the next read or restart. */
typedef struct tw_entity_state {
    tw_tick tick;
    const uint32_t *row; /* NULL when it was absent */
    bool owned;
    bool left_view;  /* why it was absent */
    tw_tick written; /* the tick that the row came with */
} tw_entity_state;

/* An entity is *known* at a tick when a datagram of that tick had an entry for it, or skipped it
 * and deferred nothing. These find the last tick at or before `tick`, and the first after it, at
 * which the index is known. False when there is none. Pass UINT64_MAX for the newest. */
bool tw_receiver_at_or_before(const tw_receiver *receiver, uint32_t index, tw_tick tick,
                              tw_entity_state *out);
bool tw_receiver_after(const tw_receiver *receiver, uint32_t index, tw_tick tick,
                       tw_entity_state *out);

/* The first tick by which every index has been in the range of some datagram of `tick` or later, so
 * that all which was sent of that tick's state has come. False while there is none. */
bool tw_receiver_reached(const tw_receiver *receiver, tw_tick tick, tw_tick *out);
/* Keeps the versions that give the state from `tick` on, even if they are older than the window. */
void tw_receiver_keep_from(tw_receiver *receiver, tw_tick tick);

/* Visits, in ascending order, the indices that have versions, present or lately gone: finds the
 * first from `*index` on. */
bool tw_receiver_next_index(const tw_receiver *receiver, uint32_t *index);

typedef struct tw_receiver_stats {
    uint64_t datagrams, bytes, entries;             /* accepted; bytes include codebooks */
    uint64_t relative, short_headers, based_spawns; /* among those */
    uint64_t dropped;                               /* repeated, too old or of another epoch */
    uint64_t malformed;
    uint64_t ticks, ticks_complete;
    size_t memory; /* as the limit counts it */
} tw_receiver_stats;

const tw_receiver_stats *tw_receiver_get_stats(const tw_receiver *receiver);

TW_END_API
#endif
