/* What a receiver holds of each index: a history of versions, in ascending order of tick. The
 * histories are sorted by index, so memory follows the view and a datagram is one pass over them.
 */
#ifndef TW_REPLICATION_ENTITY_HISTORY_H
#define TW_REPLICATION_ENTITY_HISTORY_H

#include "pool.h"

typedef struct tw_entity_version {
    tw_tick tick;
    const uint32_t *row; /* NULL for an absence */
    bool owned, team;    /* it has all private data; or the team's alone */
    bool left_view;      /* why it is absent */
    bool key;            /* it may be a baseline however old it is */
    uint32_t
        key_age; /* no later delta is against a key older than this; UINT32_MAX if any may be */
} tw_entity_version;

typedef struct tw_entity_history {
    uint32_t index;
    uint32_t count, capacity;
    bool unapplied; /* the mirror lacks its newest version */
    tw_entity_version *versions;
    const uint32_t *applied; /* what the mirror has, while that is among the versions */
} tw_entity_history;

typedef struct tw_entity_histories {
    tw_entity_history *items;
    uint32_t count, capacity;
} tw_entity_histories;

/* The last row of an index that has since been absent, once its versions no longer have it. */
typedef struct tw_departed_row {
    const uint32_t *row; /* NULL while the slot is unused */
    tw_tick tick;        /* of the absence that followed it */
    uint32_t index;
} tw_departed_row;

/* The position of the first history at or after `index`, which is known not to be before `from`. */
uint32_t tw_entity_histories_seek(const tw_entity_histories *histories, uint32_t from,
                                  uint32_t index);
tw_entity_history *tw_entity_histories_find(const tw_entity_histories *histories, uint32_t index);
/* Merges in new histories, sorted by index. The room for them is reserved already. */
void tw_entity_histories_insert(tw_entity_histories *histories, const tw_entity_history *fresh,
                                uint32_t count);
/* Frees what no datagram from `horizon` on can need. `departed` is NULL, or TW_DEPARTED_SLOTS. */
void tw_entity_histories_prune(tw_entity_histories *histories, tw_departed_row *departed,
                               tw_pool *pool, tw_tick horizon);

/* How many of its versions are at or before `tick`. Accepts NULL. */
uint32_t tw_entity_history_count_until(const tw_entity_history *history, tw_tick tick);
/* The newest of those, or NULL. */
const tw_entity_version *tw_entity_history_at(const tw_entity_history *history, tw_tick tick);
/* The row of the newest of those that has one, or else the index's departed row, or NULL. */
const uint32_t *tw_entity_history_last_row(const tw_entity_history *history,
                                           const tw_departed_row *departed, tw_tick tick);
/* The one of exactly that tick, or NULL. Accepts NULL. */
tw_entity_version *tw_entity_history_find(const tw_entity_history *history, tw_tick tick);
/* The room for it is reserved already. */
void tw_entity_history_add(tw_entity_history *history, tw_entity_version version);

#endif
