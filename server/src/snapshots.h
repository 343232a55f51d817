/* Snapshots: has a session's sender encode the deltas, and queues them with the input ack. */
#ifndef TW_SERVER_SNAPSHOTS_H
#define TW_SERVER_SNAPSHOTS_H

#include "exact_state.h"
#include "player_table.h"

/* One thread's working memory. */
typedef struct tw_snapshot_scratch {
    tw_snapshot_encoder *encoder;
    tw_buffer message;
    tw_buffer exact;   /* goes with the last datagram */
    tw_buffer relayed; /* as tw_input_relay_write leaves it */
} tw_snapshot_scratch;

/* These three are false when memory is short. */
bool tw_snapshot_scratch_init(tw_snapshot_scratch *scratch, const tw_allocator *allocator);
/* Sends the edits of the client's prediction set, and gathers the inputs to relay to it. */
bool tw_snapshot_share_prediction(const tw_player_slot *slot, const tw_input_relay *relay,
                                  uint32_t epoch, tw_snapshot_scratch *scratch);
/* Encodes what the session's bandwidth allows. */
bool tw_snapshot_encode(tw_session *session, const tw_exact_table *exact, uint32_t tick_rate,
                        tw_snapshot_scratch *scratch);
/* Queues both, with a batch of events, which may be empty and is so afterwards. */
void tw_snapshot_send(tw_session *session, const tw_message_codec *codec, tw_tick tick,
                      tw_snapshot_scratch *scratch, tw_buffer *events, tw_buffer *packets);
void tw_snapshot_scratch_free(tw_snapshot_scratch *scratch);

#endif
