/* What a client held at its baseline, for *relative* snapshots, whose entries refer to it.
 *
 * Both ends know the view of a fully acknowledged snapshot exactly, whatever was lost or is late.
 * So the sender logs what enters and leaves, and applies the log up to each such baseline.
 * It also keeps the last rows of entities that have departed, where it is sure that the receiver
 * had those very rows and has kept them. All this only saves bytes: when anything is amiss, or
 * memory is short, the sender forgets it and starts again. */
#ifndef TW_REPLICATION_BASELINE_VIEW_H
#define TW_REPLICATION_BASELINE_VIEW_H

#include "pool.h"
#include "replication/sender.h"

typedef struct tw_held_entity {
    uint32_t index;
    bool is_public; /* the client's row has nothing private */
} tw_held_entity;

/* An entity entered or left the view, or was replaced or changed hands. */
typedef struct tw_view_change {
    uint64_t snapshot; /* its number */
    tw_held_entity entity;
    bool present;
    bool relative; /* the snapshot was, so a receiver that has it keeps departed rows */
} tw_view_change;

typedef struct tw_departed_entity {
    const uint32_t *row; /* NULL unless the receiver surely has it */
    uint32_t index;
} tw_departed_entity;

/* Starts zeroed. */
typedef struct tw_baseline_view {
    uint64_t serial;      /* of the baseline; 0 while it is off */
    uint64_t last;        /* the number of the last snapshot that it followed */
    tw_held_entity *held; /* in ascending order of index */
    uint32_t held_count, held_capacity;
    tw_view_change *log; /* since the baseline, in order of snapshot and index */
    uint32_t log_count, log_capacity;
    tw_departed_entity *departed; /* NULL, or TW_DEPARTED_SLOTS */
    tw_pool pool;                 /* for all of these */
} tw_baseline_view;

/* After the updates are selected: decides whether the snapshot is relative, and logs it.
 * `baseline` is the serial of its own, or 0 unless that is fully acknowledged. */
void tw_baseline_view_update(tw_sender *sender, tw_snapshot_encoder *encoder, uint64_t baseline);
void tw_baseline_view_clear(tw_baseline_view *view);

/* The position of the first held entity at or after an index, which is not before `from`.
 * It is usually near, so a few are counted at a time, with no branch to mispredict. */
static inline uint32_t tw_baseline_view_seek(const tw_baseline_view *view, uint32_t from,
                                             uint32_t index) {
    enum { AT_ONCE = 4 };
    for (uint32_t before = AT_ONCE; before == AT_ONCE && from + AT_ONCE <= view->held_count;
         from += before) {
        before = 0;
        for (uint32_t i = 0; i < AT_ONCE; i++) before += view->held[from + i].index < index;
    }
    while (from < view->held_count && view->held[from].index < index) from++;
    return from;
}

#endif
