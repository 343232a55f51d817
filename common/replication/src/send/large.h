/* Large entities: those whose lanes do not fit a datagram.
 *
 * Their baselines must outlast the window, since sending one whole may take longer than that. So
 * the receiver keeps the versions that are marked as *keys*, and every delta is against the newest
 * key that is acknowledged. One more key is in flight at a time.
 *
 * A delta that fits a datagram is an entry like any other. One that does not becomes a *transfer*:
 * it is encoded once and sent in fragments, of which the lost ones are sent again. The entity
 * counts as deferred until all are acknowledged, and the receiver shows nothing of it before it has
 * all. */
#ifndef TW_REPLICATION_LARGE_H
#define TW_REPLICATION_LARGE_H

#include "encoder.h"

typedef struct tw_key_version {
    tw_shared_row *row; /* NULL for none */
    tw_tick tick;
    uint64_t serial;
} tw_key_version;

/* Bytes of a transfer that are not yet acknowledged. */
typedef struct tw_fragment {
    uint32_t offset, size;
    uint64_t snapshot; /* the number of the one that has them, or 0 while they wait */
    uint32_t datagram;
} tw_fragment;

typedef struct tw_transfer {
    uint8_t *bytes; /* NULL when there is no transfer */
    uint32_t size;
    uint32_t unsent; /* of its bytes */
    tw_fragment *fragments;
    uint32_t fragment_count, fragment_capacity;
} tw_transfer;

typedef struct tw_large_entity {
    uint32_t index;
    /* Its delta fitted no datagram: from `base`, or during a transfer from `next`. */
    bool oversize;
    tw_key_version base, next;
    uint64_t next_snapshot; /* the number of the one that has `next`, unless that is transferred */
    tw_transfer transfer;
} tw_large_entity;

/* large.c */
/* For an entry that is TW_LARGE, before anything is chosen for it: takes in the acknowledgements.
 * NULL, with `failed` set, when memory is short. */
tw_large_entity *tw_large_update(tw_sender *sender, tw_snapshot_encoder *encoder, uint32_t index,
                                 tw_entity_ack_state *state);
/* Then: turns its pending update into an exact entry, or has it wait for a transfer. */
void tw_large_select(tw_sender *sender, tw_snapshot_encoder *encoder, tw_large_entity *large,
                     tw_entity_ack_state *state, tw_pending_update *pending);
/* Whether it has nothing in flight, and needs no new key. */
bool tw_large_is_idle(const tw_sender *sender, const tw_large_entity *large,
                      const tw_pending_update *pending);
/* Notes that a key went out as an entry, in the snapshot of that number. */
void tw_large_key_sent(tw_sender *sender, uint32_t index, uint64_t number);
/* Makes the prepared frame's version `next`. False when memory is short. */
bool tw_large_take_key(tw_sender *sender, tw_large_entity *large);
/* A delta from `base`, or a spawn. */
tw_exact_entry tw_large_entry(const tw_sender *sender, const tw_large_entity *large,
                              tw_access access);
void tw_large_forget(tw_sender *sender, uint32_t index);
void tw_large_forget_all(tw_sender *sender);

/* transfer.c */
/* Drops the fragments that were delivered, and has the lost ones wait again. */
void tw_transfer_update(tw_transfer *transfer, const tw_sent_history *sent);
void tw_transfer_end(tw_sender *sender, tw_transfer *transfer);
/* Adds fragments to a snapshot until it costs `limit`, and at least one. False when memory is
 * short. */
bool tw_encode_fragments(tw_sender *sender, tw_snapshot_encoder *encoder, size_t limit);

#endif
