/* What the server and the client's predictor must do alike, for prediction to be exact. */
#ifndef TW_REPLICATION_SIMULATE_H
#define TW_REPLICATION_SIMULATE_H

#include "proto/messages.h"

#include <tickwire/world.h>

TW_BEGIN_API

/* Sets each of a player's input types from the lanes of one input, or to its defaults for NULL. */
void tw_give_input(tw_world *world, tw_player player, tw_message_codec *codec,
                   const uint32_t *input);

TW_END_API
#endif
