/* The write pipeline: takes batches of ticks to the disk, away from the tick's thread.
 *
 * Batches go round a ring: the tick's thread fills one, a second thread encodes it and lets go of
 * its frames, and a third writes it. Those two are apart because a frame that is held keeps all
 * later ones in memory; this way a stalled disk holds up only a bounded number of small payloads.
 */
#ifndef TW_RECORDING_WRITE_PIPELINE_H
#define TW_RECORDING_WRITE_PIPELINE_H

#include "chunk.h"
#include "recording/block_writer.h"

/* The ticks of one chunk. */
typedef struct tw_batch {
    tw_pending_tick *ticks; /* whose frames it retains */
    uint32_t count;
    tw_tick_span span;
    tw_buffer events;
    tw_annotations annotations;
    bool has_roster;

    bool begins_world;
    uint32_t world;
    tw_buffer level;

    tw_buffer payload;
} tw_batch;

typedef struct tw_write_pipeline tw_write_pipeline;

/* Borrows the layout, whose allocator it uses. A batch has room for `batch_ticks`. */
tw_result tw_pipeline_create(const tw_layout *layout, uint32_t batch_ticks, tw_write_pipeline **out,
                             tw_error *err);
/* The writer is the pipeline's to use until it is stopped. */
void tw_pipeline_set_writer(tw_write_pipeline *pipeline, tw_block_writer *writer);
/* Submits the last batch, after which the recording is finished. Never waits, and may be
 * called again. Returns whether all of that is done. */
bool tw_pipeline_finish(tw_write_pipeline *pipeline);
/* Waits until all that was submitted is written, and ends the threads. */
void tw_pipeline_stop(tw_write_pipeline *pipeline);
void tw_pipeline_destroy(tw_write_pipeline *pipeline);

/* The batch that is being filled. */
tw_batch *tw_pipeline_batch(tw_write_pipeline *pipeline);
/* Hands that batch over. When the ring is full it waits, or else drops the batch's ticks. */
void tw_pipeline_submit(tw_write_pipeline *pipeline, bool wait);

/* Drops its ticks, and counts them. */
void tw_pipeline_drop(tw_write_pipeline *pipeline);

/* The first failure of either thread, after which they discard what they get. */
tw_result tw_pipeline_failure(tw_write_pipeline *pipeline, tw_error *err);
tw_recorder_stats tw_pipeline_stats(tw_write_pipeline *pipeline);

#endif
