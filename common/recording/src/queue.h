/* Takes batches of ticks to the disk, away from the tick's thread.
 *
 * Batches go round a ring: the tick's thread fills one, a second thread encodes it and lets go of
 * its frames, and a third writes it. Those two are apart because a frame that is held keeps all
 * later ones in memory; this way a stalled disk holds up only a bounded number of small payloads.
 */
#ifndef TW_RECORDING_QUEUE_H
#define TW_RECORDING_QUEUE_H

#include "chunk.h"
#include "recording/output.h"

/* The ticks of one chunk. */
typedef struct tw_batch {
    tw_pending_tick *ticks; /* whose frames it retains */
    uint32_t count;
    tw_tick_span span;
    tw_buffer events;

    bool begins_world;
    uint32_t world;
    tw_buffer level;

    tw_buffer payload;
} tw_batch;

typedef struct tw_queue tw_queue;

/* Borrows the layout, whose allocator it uses. A batch has room for `batch_ticks`. */
tw_result tw_queue_create(const tw_layout *layout, uint32_t batch_ticks, tw_queue **out,
                          tw_error *err);
/* The output is the queue's to use until it is stopped. */
void tw_queue_set_output(tw_queue *queue, tw_output *output);
/* Submits the last batch, after which the writer finishes the output. Never waits, and may be
 * called again. Returns whether all of that is done. */
bool tw_queue_finish(tw_queue *queue);
/* Waits until all that was submitted is written, and ends the threads. */
void tw_queue_stop(tw_queue *queue);
void tw_queue_destroy(tw_queue *queue);

/* The batch that is being filled. */
tw_batch *tw_queue_batch(tw_queue *queue);
/* Hands that batch over. When the ring is full it waits, or else drops the batch's ticks. */
void tw_queue_submit(tw_queue *queue, bool wait);

/* The first failure of either thread, after which they discard what they get. */
tw_result tw_queue_failure(tw_queue *queue, tw_error *err);
tw_recorder_stats tw_queue_stats(tw_queue *queue);

#endif
