/* A predicted frame is the predicted entities at one tick, as rows in index order. What was
 * predicted and what the server confirmed are both kept so, and compared lane by lane. */
#ifndef TW_CLIENT_PREDICTED_FRAME_H
#define TW_CLIENT_PREDICTED_FRAME_H

#include "predict/shared.h"
#include "proto/row.h"
#include "replication/sample.h"
#include "replication/simulate.h"

typedef struct tw_predicted_entity {
    tw_entity entity;
    tw_entity match; /* in the frame that this one was last matched with; 0 for none */
    tw_spawn_key key;
    uint32_t first_word, word_count;           /* its row, */
    uint32_t first_remainder, remainder_count; /* and its remainders, among the frame's words */
    tw_player owner;                           /* as far as the client knows */
    uint32_t hidden;                           /* the flags of what its row leaves out */
    bool has_remainders;                       /* or else they are not known */
    bool predicted; /* in its own right; otherwise it is here as a descendant */
    bool owned;     /* by the client's player */
    bool is_passenger;
} tw_predicted_entity;

/* Starts zeroed. Memory comes from the layout's allocator. */
typedef struct tw_predicted_frame {
    tw_predicted_entity *entities;
    uint32_t count, capacity;
    uint32_t *words;
    uint32_t word_count, word_capacity;
} tw_predicted_frame;

void tw_predicted_frame_free(tw_predicted_frame *frame, const tw_layout *layout);

/* Lists the entities that `player` predicts in a world, with no rows yet. Those that return bool
 * are false when memory is short. */
bool tw_predicted_frame_list(tw_predicted_frame *frame, const tw_layout *layout,
                             const tw_world *world, tw_player player,
                             const tw_shared_state *shared);
/* Adds those of `earlier` that the world still has, though they are no longer the player's. */
bool tw_predicted_frame_add_survivors(tw_predicted_frame *frame, const tw_layout *layout,
                                      const tw_world *world, const tw_predicted_frame *earlier,
                                      tw_player player);
/* Give an entity its row: a copy, or the entity as the world has it, with its remainders. */
bool tw_predicted_frame_put(tw_predicted_frame *frame, const tw_layout *layout,
                            tw_predicted_entity *item, const uint32_t *row, uint32_t word_count);
bool tw_predicted_frame_pack(tw_predicted_frame *frame, const tw_layout *layout,
                             tw_predicted_entity *item, const tw_world *world);

/* Room for so many remainders of an entity, which replace any that it had. NULL when memory is
 * short. */
uint32_t *tw_predicted_frame_add_remainders(tw_predicted_frame *frame, const tw_layout *layout,
                                            tw_predicted_entity *item, uint32_t count);

/* NULL when it is not there, or `frame` is NULL. */
tw_predicted_entity *tw_predicted_frame_find(const tw_predicted_frame *frame, tw_entity entity);

static inline const uint32_t *tw_predicted_row(const tw_predicted_frame *frame,
                                               const tw_predicted_entity *item) {
    return item ? frame->words + item->first_word : NULL;
}

/* The fields whose remainders the client is not sent. */
static inline uint32_t tw_hidden_flags(const tw_predicted_entity *item) {
    return item->owned ? 0 : TW_PRIVATE_FLAGS;
}

/* A predicted spawn has a local id, and another after each rollback. */
static inline bool tw_is_local(tw_entity entity) {
    return tw_entity_index(entity) >= TW_LOCAL_INDEX;
}

/* Sets the matches of both: the same id, or for a predicted spawn of `earlier`, the newcomer of
 * `later` that has the same cause. False when memory is short. */
bool tw_predicted_frame_match(tw_predicted_frame *earlier, tw_predicted_frame *later,
                              const tw_layout *layout);

/* These are for any array whose items begin with an entity. It is sorted by index, then generation,
 * and `seek` gives the place of the first item that is not before `entity`. */
void tw_sort_by_entity(void *items, uint32_t count, size_t size);
uint32_t tw_seek_entity(const void *items, uint32_t count, size_t size, tw_entity entity);

#endif
