#include "replication/simulate.h"

#include <tickwire/ecs.h>

void tw_give_input(tw_world *world, tw_player player, tw_message_codec *codec,
                   const uint32_t *input) {
    for (uint32_t i = 0; i < codec->input_part_count; i++) {
        const tw_input_part *at = &codec->input_parts[i];
        tw_player_set_input(world, player, at->part->id,
                            input ? tw_message_unpack(codec, at->part, input + at->first_lane)
                                  : NULL);
    }
}
