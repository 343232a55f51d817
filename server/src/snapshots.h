/* Snapshots: has a session's sender encode the deltas, and queues them with the input ack. */
#ifndef TW_SERVER_SNAPSHOTS_H
#define TW_SERVER_SNAPSHOTS_H

#include "player_table.h"

/* One thread's working memory. */
typedef struct tw_snapshot_scratch {
    tw_snapshot_encoder *encoder;
    tw_buffer message;
} tw_snapshot_scratch;

/* These two are false when memory is short. */
bool tw_snapshot_scratch_init(tw_snapshot_scratch *scratch, const tw_allocator *allocator);
/* Encodes what the session's bandwidth allows. */
bool tw_snapshot_encode(tw_session *session, tw_snapshot_scratch *scratch);
/* Queues that, with a batch of events, which may be empty and is so afterwards. */
void tw_snapshot_send(tw_session *session, tw_tick tick, tw_snapshot_scratch *scratch,
                      tw_buffer *events, tw_buffer *packets);
void tw_snapshot_scratch_free(tw_snapshot_scratch *scratch);

#endif
