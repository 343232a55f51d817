/* What a client predicts without owning it: the `predicted_by_all` entities that the server has
 * listed, their owners, and those players' relayed inputs. */
#ifndef TW_CLIENT_SHARED_H
#define TW_CLIENT_SHARED_H

#include "proto/shared_prediction.h"

#include <tickwire/world.h>

typedef struct tw_remote_player {
    tw_player id;
    tw_tick tick;     /* of the snapshot that its inputs follow */
    uint32_t count;   /* of its inputs; 0 for none */
    uint32_t *inputs; /* room for TW_MAX_RELAYED_TICKS; NULL until the first arrive */
} tw_remote_player;

/* Starts zeroed. Memory comes from the allocator of the codec's layout. */
typedef struct tw_shared_state {
    tw_shared_entity *entities; /* by index */
    uint32_t count, capacity;
    tw_remote_player *players; /* by id: the others who own any */
    uint32_t player_count, player_capacity;

    /* Since the last rollback, an input has turned out to differ from the one that was assumed. */
    bool inputs_changed;
} tw_shared_state;

/* Forgets and frees everything. */
void tw_shared_clear(tw_shared_state *shared, const tw_message_codec *codec);

/* Both fail with TW_ERR_FORMAT for what is malformed. `self` is the client's own player. */
tw_result tw_shared_read_edits(tw_shared_state *shared, const tw_message_codec *codec,
                               tw_player self, tw_cursor *in, tw_error *err);
/* `tick` is the one in the head, which has been read. */
tw_result tw_shared_read_inputs(tw_shared_state *shared, const tw_message_codec *codec,
                                tw_tick tick, tw_cursor *in, tw_error *err);

/* NULL for an entity that is not listed. */
const tw_shared_entity *tw_shared_find(const tw_shared_state *shared, tw_entity entity);

/* Makes the world's players `self` and the listed owners, with no join or leave for a system to
 * see. False when memory is short. */
bool tw_shared_fill_roster(const tw_shared_state *shared, tw_world *world, tw_player self);
/* Gives each of those owners its input for the world's next tick. */
void tw_shared_give_inputs(const tw_shared_state *shared, tw_message_codec *codec, tw_world *world);

#endif
