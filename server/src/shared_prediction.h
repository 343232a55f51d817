/* The server's half of `predicted_by_all` and `relayed`. Interest chooses what each client
 * predicts. With each snapshot, this tells the client how that set has changed, reliably, and
 * relays the inputs of the players who own its members. */
#ifndef TW_SERVER_SHARED_PREDICTION_H
#define TW_SERVER_SHARED_PREDICTION_H

#include "interest/view.h"
#include "proto/shared_prediction.h"

struct tw_player_table;

typedef struct tw_relayed_player {
    tw_player player;
    size_t at, size; /* in the relay's bytes */
} tw_relayed_player;

/* Every player's relayed inputs, encoded once a tick for all clients. Starts zeroed but for the
 * allocator of its bytes. */
typedef struct tw_input_relay {
    tw_buffer bytes;            /* the head, and then each player's */
    tw_relayed_player *players; /* by id */
    uint32_t count, capacity;
} tw_input_relay;

/* For the snapshots of the world's tick. When memory is short it relays nothing. */
void tw_input_relay_update(tw_input_relay *relay, const tw_message_codec *codec,
                           const tw_world *world, uint32_t epoch,
                           const struct tw_player_table *players);
void tw_input_relay_free(tw_input_relay *relay);

/* What one client has been told that it predicts. Starts zeroed. */
typedef struct tw_prediction_set {
    tw_shared_entity *entities; /* by index */
    tw_player *owners;          /* the other players who own any, ascending */
    uint32_t count, capacity, owner_count, owner_capacity;
} tw_prediction_set;

/* Brings the set in line with the view. `message` gets the edits, or stays empty if there are none.
 * False when memory is short. */
bool tw_prediction_set_update(tw_prediction_set *set, const tw_view *view, tw_player player,
                              uint32_t epoch, tw_buffer *message);
void tw_prediction_set_free(tw_prediction_set *set, const tw_allocator *allocator);

/* Appends the inputs of the set's owners, in pieces of up to `room` bytes that each have a head.
 * Each piece follows its size. */
enum { TW_RELAYED_SIZE_BYTES = 2 };
void tw_input_relay_write(const tw_input_relay *relay, const tw_prediction_set *set, size_t room,
                          tw_buffer *out);

#endif
