/* The server's half of replication, by delta compression: frames and views in, datagrams out.
 *
 * A *replicator* holds what all clients share: when each entity last changed, the trained codebook,
 * and the delta cache. A *sender* holds one client's view and what it has acknowledged. A *snapshot
 * encoder* is one thread's working memory. A tick goes:
 *
 *     tw_sender_read_ack      for each acknowledgement that came
 *     tw_capture_world        commits the frame
 *     tw_replicator_prepare
 *     tw_sender_edit_view     for each client whose view changed   } different senders may run on
 *     tw_sender_write         for each client that is due          } different threads
 *
 * The datagrams do not depend on the threads or on the order of the senders. */
#ifndef TW_REPLICATION_SENDER_H
#define TW_REPLICATION_SENDER_H

#include "proto/bit_counts.h"
#include "proto/snapshot.h"
#include "replication/frame.h"

TW_BEGIN_API

typedef struct tw_replicator tw_replicator;
typedef struct tw_sender tw_sender;
typedef struct tw_snapshot_encoder tw_snapshot_encoder;

typedef struct tw_replicator_desc {
    const tw_history *history;  /* outlives it, and keeps at least `window` ticks */
    uint32_t window;            /* up to TW_MAX_WINDOW; 0 selects TW_DEFAULT_WINDOW */
    bool fixed_codebook;        /* never train: keep to the default one */
    uint32_t training_interval; /* ticks between codebooks; 0 lets the trainer choose */
    uint32_t cache_threshold;   /* updates that a cached baseline must save; 0 selects 4,096 */
    uint32_t relative_limit; /* on senders times a view, for relative snapshots; 0 selects 12,288 */
    tw_bit_counts *bit_counts; /* counts one client's snapshot each tick, in turn; may be NULL */
    tw_jobs jobs;
    tw_allocator allocator;
} tw_replicator_desc;

tw_result tw_replicator_create(const tw_replicator_desc *desc, tw_replicator **out, tw_error *err);
/* Destroy its senders first. */
void tw_replicator_destroy(tw_replicator *replicator);
/* Makes the history's newest frame the one that senders write. After a failure, write nothing
 * until a later call has succeeded. */
tw_result tw_replicator_prepare(tw_replicator *replicator, tw_error *err);

/* TW_ERR_LIMIT for a size that snapshots cannot use, or naming a component that is above
 * TW_MAX_ENTITY_BYTES. */
tw_result tw_check_datagram_size(const tw_layout *layout, size_t size, tw_error *err);

typedef struct tw_sender_desc {
    tw_replicator *replicator;
    uint32_t datagram_size;     /* the most bytes in a datagram, checked as above */
    uint32_t datagram_overhead; /* bytes that each one costs the budget besides */
    uint32_t epoch;
} tw_sender_desc;

/* These two and tw_sender_restart run on the replicator's thread. */
tw_result tw_sender_create(const tw_sender_desc *desc, tw_sender **out, tw_error *err);
void tw_sender_destroy(tw_sender *sender);
/* Starts over with an empty view, for a receiver that is restarted with the same epoch. Needed
 * whenever the world is replaced or its tick goes back. Datagrams and acknowledgements from before
 * have no effect; codebooks stay. */
void tw_sender_restart(tw_sender *sender, uint32_t epoch);

enum {
    TW_VIEW_OWNED = 1 << 0,     /* the client gets all its data, and is told that it owns it */
    TW_VIEW_PREDICTED = 1 << 1, /* never deferred */
    TW_VIEW_REMOVED = 1 << 2,   /* in an edit: the index leaves the view */
    TW_VIEW_TEAM = 1 << 3       /* the client gets its team-only data; only if the layout has any */
};

typedef struct tw_view_entry {
    tw_entity entity;
    uint16_t priority; /* gained for each snapshot that it waits; 0 counts as 1 */
    uint16_t flags;
} tw_view_entry;

/* The view holds until it is set again. Indices ascend strictly. An id that the frame does not
 * hold counts as absent, so a view may be some ticks old, but its flags must be current. */
tw_result tw_sender_set_view(tw_sender *sender, const tw_view_entry *view, uint32_t count,
                             tw_error *err);
/* The same for the listed indices alone, at a cost that follows them. Edits apply in order, and
 * each ascending run of them is one pass. */
tw_result tw_sender_edit_view(tw_sender *sender, const tw_view_entry *edits, uint32_t count,
                              tw_error *err);
/* Visits the entries of the view that are TW_VIEW_PREDICTED, by index. `*cursor` starts at 0. */
bool tw_sender_next_predicted(const tw_sender *sender, uint32_t *cursor, tw_view_entry *out);

/* Hints that a sender is about to be written for: the first two senders ahead, the second one. */
void tw_sender_prefetch(const tw_sender *sender);
void tw_sender_prefetch_view(const tw_sender *sender);
/* In place of the second, for one that is about to read an acknowledgement. */
void tw_sender_prefetch_acks(const tw_sender *sender);

#define TW_NO_BYTE_LIMIT UINT32_MAX

/* Fills the encoder with the snapshot of the prepared frame. Call it less often than once a tick
 * for a lower send rate. `allowance` is the most bytes that it should take; the least snapshot may
 * take more, which the caller's token bucket must repay. There is no datagram for an allowance of
 * 0, nor for a tick that is not after the last one written. Fails only for memory, and can be
 * called again on a later frame. */
tw_result tw_sender_write(tw_sender *sender, uint32_t allowance, tw_snapshot_encoder *encoder,
                          tw_error *err);

/* Whether the prepared frame has been written. */
bool tw_sender_has_written(const tw_sender *sender);
/* For a server that is paused: lets the next tw_sender_write send that frame once more, with what
 * is still unacknowledged. The view must not have been edited since the frame was first written. */
void tw_sender_repeat(tw_sender *sender);

/* TW_ERR_FORMAT when it is malformed. Old and repeated ones are harmless. */
tw_result tw_sender_read_ack(tw_sender *sender, const uint8_t *bytes, size_t size, tw_error *err);

typedef struct tw_sender_stats {
    uint64_t snapshots, datagrams, bytes; /* bytes include codebooks, but no overhead */
    uint64_t codebook_bytes;
    uint64_t datagrams_acked;
    uint64_t datagrams_lost; /* not acknowledged, though one 4 ticks later was */
    uint64_t entries;
    uint64_t deferred; /* for each snapshot, the entities that had to wait */
    uint64_t withheld; /* likewise, those above TW_MAX_ENTITY_BYTES */
    tw_entity last_withheld;
    uint64_t transfers; /* deltas that were sent in fragments */
    uint64_t assuming;  /* snapshots that are complete only if the spawns in flight arrive */

    /* Since the last restart: the newest tick of which any datagram was acknowledged, and the
     * newest of which all were, with nothing deferred. */
    bool acked, fully_acked;
    tw_tick acked_tick, fully_acked_tick;
    tw_tick last_ack_tick; /* the newest that the last one read names, though it was overtaken */
} tw_sender_stats;

const tw_sender_stats *tw_sender_get_stats(const tw_sender *sender);

/* An encoder serves the senders of one replicator. */
tw_result tw_snapshot_encoder_create(const tw_allocator *allocator, tw_snapshot_encoder **out,
                                     tw_error *err);
void tw_snapshot_encoder_destroy(tw_snapshot_encoder *encoder);
/* What the last tw_sender_write left, valid until the next. */
uint32_t tw_snapshot_encoder_count(const tw_snapshot_encoder *encoder);
const uint8_t *tw_snapshot_encoder_datagram(const tw_snapshot_encoder *encoder, uint32_t number,
                                            size_t *out_size);
/* Now and then, a codebook, which must reach tw_receiver_read_codebook reliably; otherwise NULL. */
const uint8_t *tw_snapshot_encoder_codebook(const tw_snapshot_encoder *encoder, size_t *out_size);

TW_END_API
#endif
