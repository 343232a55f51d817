/* The exact state of predicted entities: the remainders that their rows round away, and the keys of
 * predicted spawns (replication/simulate.h). It rides with the snapshots of whoever predicts them,
 * from each change until a later tick is acknowledged.
 *
 * A client that misses it predicts a little less exactly, so it takes only the room that there is.
 */
#ifndef TW_SERVER_EXACT_STATE_H
#define TW_SERVER_EXACT_STATE_H

#include "replication/sender.h"
#include "replication/simulate.h"

/* As one kind of client is sent it. */
typedef struct tw_exact_version {
    uint64_t hash;
    tw_tick changed;
    uint32_t first, count; /* among the table's remainders */
} tw_exact_version;

typedef struct tw_exact_entity {
    tw_entity entity;
    tw_spawn_key key;
    tw_exact_version for_owner, for_others;
} tw_exact_entity;

typedef struct tw_exact_list {
    tw_exact_entity *items; /* in the order of their indices */
    uint32_t *indices;      /* those alone, to search in */
    uint32_t count, capacity, index_capacity;
} tw_exact_list;

/* Starts zeroed. Memory comes from the layout's allocator. */
typedef struct tw_exact_table {
    tw_tick tick;
    tw_exact_list now, before;
    uint32_t *remainders;
    uint32_t remainder_count, remainder_capacity;
    tw_logged_spawn *spawns;
    uint32_t spawn_capacity;
} tw_exact_table;

void tw_exact_table_free(tw_exact_table *table, const tw_layout *layout);
/* `frame` is the world's, whose spawn log it empties. False when memory is short, and then the
 * table is empty. */
bool tw_exact_table_update(tw_exact_table *table, const tw_layout *layout, tw_world *world,
                           const tw_frame *frame);

/* Replaces `out` with what a client lacks, in at most `room` bytes. When that is too few, spawn
 * keys go first, and the rest take turns by `*next_index`. */
void tw_exact_table_write(const tw_exact_table *table, const tw_sender *sender, uint32_t tick_rate,
                          size_t room, uint32_t *next_index, tw_buffer *out);

#endif
