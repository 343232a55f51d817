/* A *moment* is the predicted entities at one tick, as rows: a *pose* for each, in index order.
 * What was predicted and what the server confirmed are both kept so, and compared lane by lane. */
#ifndef TW_CLIENT_MOMENT_H
#define TW_CLIENT_MOMENT_H

#include "replication/sample.h"

typedef struct tw_pose {
    tw_entity entity;
    tw_entity twin; /* in the moment that this one was last paired with; 0 for none */
    uint32_t first_word, word_count;
    bool owned; /* otherwise it is here as a descendant */
} tw_pose;

/* Starts zeroed. Memory comes from the layout's allocator. */
typedef struct tw_moment {
    tw_pose *poses;
    uint32_t count, capacity;
    uint32_t *words;
    uint32_t word_count, word_capacity;
} tw_moment;

void tw_moment_free(tw_moment *moment, const tw_layout *layout);

/* Lists the entities that `player` predicts in a world, with no rows yet. Those that return bool
 * are false when memory is short. */
bool tw_moment_list(tw_moment *moment, const tw_layout *layout, const tw_world *world,
                    tw_player player);
/* Give a pose its row: a copy, or the entity as the world has it. */
bool tw_moment_put(tw_moment *moment, const tw_layout *layout, tw_pose *pose, const uint32_t *row,
                   uint32_t word_count);
bool tw_moment_pack(tw_moment *moment, const tw_layout *layout, tw_pose *pose,
                    const tw_world *world);

/* NULL when it is not there, or `moment` is NULL. */
tw_pose *tw_moment_find(const tw_moment *moment, tw_entity entity);

static inline const uint32_t *tw_pose_row(const tw_moment *moment, const tw_pose *pose) {
    return pose ? moment->words + pose->first_word : NULL;
}

/* A predicted spawn has a local id, and another after each rollback. */
static inline bool tw_is_local(tw_entity entity) {
    return tw_entity_index(entity) >= TW_LOCAL_INDEX;
}

/* Sets the twins of both: the same id, or for a predicted spawn of `earlier`, the newcomer of
 * `later` that is most like it. */
void tw_moment_pair(tw_moment *earlier, tw_moment *later, const tw_layout *layout);

/* These are for any array whose items begin with an entity. It is sorted by index, then generation,
 * and `seek` gives the place of the first item that is not before `entity`. */
void tw_sort_by_entity(void *items, uint32_t count, size_t size);
uint32_t tw_seek_entity(const void *items, uint32_t count, size_t size, tw_entity entity);

#endif
