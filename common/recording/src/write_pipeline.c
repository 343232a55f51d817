/* The ring of batches, and its two threads. */
#include "write_pipeline.h"

#include "base/memory.h"
#include "base/os.h"

#include <stdatomic.h>

enum {
    RING_SIZE = 16,
    MAX_UNENCODED = 4 /* these cost far more memory than the others */
};

struct tw_write_pipeline {
    const tw_allocator *allocator;
    uint32_t batch_ticks;
    tw_batch ring[RING_SIZE];
    tw_thread *encode_thread, *write_thread;
    tw_trainer *trainer;     /* the encode thread's */
    tw_block_writer *writer; /* the write thread's */

    tw_mutex *mutex; /* guards the rest */
    /* Counts of batches, each at most the one before. They say which thread has which batch. */
    uint64_t submitted, encoded, written;
    bool stopping, finishing, finished;
    tw_recorder_stats stats;
    tw_error error;            /* written once, before `failure` */
    _Atomic tw_result failure; /* read each tick, and so without the lock */
};

static void release_frames(tw_batch *batch) {
    for (uint32_t i = 0; i < batch->count; i++) tw_frame_release(batch->ticks[i].frame);
    batch->count = 0;
    tw_buffer_clear(&batch->events);
    batch->has_roster = batch->annotations.entry_count > 0;
    tw_annotations_clear(&batch->annotations);
}

/* Waits for the batch after the first `done`, which is there once `*ready` has passed it. NULL when
 * there will be no more. */
static tw_batch *await_batch(tw_write_pipeline *pipeline, uint64_t done, const uint64_t *ready) {
    tw_mutex_lock(pipeline->mutex);
    while (done == *ready && !(pipeline->stopping && done == pipeline->submitted))
        tw_mutex_wait(pipeline->mutex);
    bool more = done < *ready;
    tw_mutex_unlock(pipeline->mutex);
    return more ? &pipeline->ring[done % RING_SIZE] : NULL;
}

static void note_failure(tw_write_pipeline *pipeline, tw_result result, const tw_error *err) {
    if (result == TW_OK || pipeline->failure != TW_OK) return;
    pipeline->error = *err;
    pipeline->failure = result;
}

static void pass_on(tw_write_pipeline *pipeline, uint64_t *done, tw_result result,
                    const tw_error *err) {
    tw_mutex_lock(pipeline->mutex);
    note_failure(pipeline, result, err);
    ++*done;
    tw_mutex_wake_all(pipeline->mutex);
    tw_mutex_unlock(pipeline->mutex);
}

static void run_encoder(void *context) {
    tw_write_pipeline *pipeline = context;
    for (tw_batch *batch;
         (batch = await_batch(pipeline, pipeline->encoded, &pipeline->submitted));) {
        tw_error err;
        tw_result result = TW_OK;
        if (pipeline->failure == TW_OK)
            result = tw_chunk_encode(batch->ticks, batch->count, &batch->events,
                                     &batch->annotations, pipeline->trainer, &batch->payload, &err);
        release_frames(batch);
        pass_on(pipeline, &pipeline->encoded, result, &err);
    }
}

static tw_result write_batch(tw_write_pipeline *pipeline, tw_batch *batch, tw_error *err) {
    tw_result result = TW_OK;
    if (batch->begins_world)
        result = tw_block_writer_world(pipeline->writer, batch->world, &batch->level, err);
    if (result == TW_OK)
        result = tw_block_writer_chunk(pipeline->writer, batch->span, batch->has_roster,
                                       &batch->payload, err);

    tw_mutex_lock(pipeline->mutex);
    if (result == TW_OK) pipeline->stats.ticks_written += batch->span.count;
    pipeline->stats.bytes_written = tw_block_writer_size(pipeline->writer);
    tw_mutex_unlock(pipeline->mutex);
    return result;
}

static void run_writer(void *context) {
    tw_write_pipeline *pipeline = context;
    for (tw_batch *batch; (batch = await_batch(pipeline, pipeline->written, &pipeline->encoded));) {
        tw_error err;
        tw_result result = pipeline->failure == TW_OK ? write_batch(pipeline, batch, &err) : TW_OK;
        batch->begins_world = false;
        tw_buffer_free(&batch->level);
        pass_on(pipeline, &pipeline->written, result, &err);
    }
    if (!pipeline->finishing) return;

    tw_error err;
    tw_result result =
        pipeline->failure == TW_OK ? tw_block_writer_finish(pipeline->writer, &err) : TW_OK;
    tw_block_writer_close_file(pipeline->writer);

    tw_mutex_lock(pipeline->mutex);
    note_failure(pipeline, result, &err);
    pipeline->finished = true;
    tw_mutex_unlock(pipeline->mutex);
}

static tw_result start(tw_write_pipeline *pipeline, const tw_layout *layout, tw_error *err) {
    const tw_allocator *allocator = pipeline->allocator;
    for (tw_batch *batch = pipeline->ring; batch && batch < pipeline->ring + RING_SIZE; batch++) {
        batch->events.allocator = batch->level.allocator = batch->payload.allocator = allocator;
        batch->annotations.log.allocator = allocator;
        batch->ticks = tw_alloc(allocator, pipeline->batch_ticks, sizeof *batch->ticks);
        if (!batch->ticks) return tw_no_memory(err);
    }

    tw_result result = tw_trainer_create(layout, &pipeline->trainer, err);
    if (result != TW_OK) return result;

    pipeline->mutex = tw_mutex_create(allocator);
    if (pipeline->mutex)
        pipeline->encode_thread = tw_thread_start(allocator, run_encoder, pipeline);
    if (pipeline->encode_thread)
        pipeline->write_thread = tw_thread_start(allocator, run_writer, pipeline);
    return pipeline->write_thread
               ? TW_OK
               : tw_fail(err, TW_ERR_MEMORY, "cannot start a thread to record on");
}

tw_result tw_pipeline_create(const tw_layout *layout, uint32_t batch_ticks, tw_write_pipeline **out,
                             tw_error *err) {
    tw_write_pipeline *pipeline = tw_alloc(&layout->allocator, 1, sizeof *pipeline);
    if (!pipeline) return tw_no_memory(err);
    pipeline->allocator = &layout->allocator;
    pipeline->batch_ticks = batch_ticks;

    tw_result result = start(pipeline, layout, err);
    if (result == TW_OK)
        *out = pipeline;
    else
        tw_pipeline_destroy(pipeline);
    return result;
}

void tw_pipeline_set_writer(tw_write_pipeline *pipeline, tw_block_writer *writer) {
    pipeline->writer = writer;
    pipeline->stats.bytes_written = tw_block_writer_size(writer);
}

/* No batch is filled after the last, so there is room for it even in a full ring. */
bool tw_pipeline_finish(tw_write_pipeline *pipeline) {
    tw_mutex_lock(pipeline->mutex);
    if (!pipeline->stopping) {
        pipeline->submitted += tw_pipeline_batch(pipeline)->count > 0;
        pipeline->stopping = pipeline->finishing = true;
        tw_mutex_wake_all(pipeline->mutex);
    }
    bool finished = pipeline->finished;
    tw_mutex_unlock(pipeline->mutex);
    return finished;
}

void tw_pipeline_stop(tw_write_pipeline *pipeline) {
    if (!pipeline->encode_thread) return;
    tw_mutex_lock(pipeline->mutex);
    pipeline->stopping = true;
    tw_mutex_wake_all(pipeline->mutex);
    tw_mutex_unlock(pipeline->mutex);

    tw_thread_join(pipeline->encode_thread);
    tw_thread_join(pipeline->write_thread);
    pipeline->encode_thread = pipeline->write_thread = NULL;
}

void tw_pipeline_destroy(tw_write_pipeline *pipeline) {
    if (!pipeline) return;
    tw_pipeline_stop(pipeline);

    for (tw_batch *batch = pipeline->ring; batch && batch < pipeline->ring + RING_SIZE; batch++) {
        release_frames(batch);
        tw_free(pipeline->allocator, batch->ticks, pipeline->batch_ticks, sizeof *batch->ticks);
        tw_buffer_free(&batch->events);
        tw_annotations_free(&batch->annotations);
        tw_buffer_free(&batch->level);
        tw_buffer_free(&batch->payload);
    }
    tw_mutex_destroy(pipeline->mutex);
    tw_trainer_destroy(pipeline->trainer);
    tw_free(pipeline->allocator, pipeline, 1, sizeof *pipeline);
}

tw_batch *tw_pipeline_batch(tw_write_pipeline *pipeline) {
    return &pipeline->ring[pipeline->submitted % RING_SIZE];
}

/* One batch must stay behind, to be filled next. */
static bool is_full(const tw_write_pipeline *pipeline) {
    return pipeline->submitted - pipeline->written == RING_SIZE - 1 ||
           pipeline->submitted - pipeline->encoded == MAX_UNENCODED;
}

void tw_pipeline_submit(tw_write_pipeline *pipeline, bool wait) {
    tw_mutex_lock(pipeline->mutex);
    while (wait && is_full(pipeline)) tw_mutex_wait(pipeline->mutex);
    bool full = is_full(pipeline);
    pipeline->submitted += !full;
    tw_mutex_wake_all(pipeline->mutex);
    tw_mutex_unlock(pipeline->mutex);

    if (full) tw_pipeline_drop(pipeline);
}

void tw_pipeline_drop(tw_write_pipeline *pipeline) {
    tw_batch *batch = tw_pipeline_batch(pipeline);
    tw_mutex_lock(pipeline->mutex);
    pipeline->stats.ticks_dropped += batch->count;
    tw_mutex_unlock(pipeline->mutex);
    release_frames(batch);
}

tw_result tw_pipeline_failure(tw_write_pipeline *pipeline, tw_error *err) {
    tw_result result = pipeline->failure;
    if (result != TW_OK && err) *err = pipeline->error;
    return result;
}

tw_recorder_stats tw_pipeline_stats(tw_write_pipeline *pipeline) {
    tw_mutex_lock(pipeline->mutex);
    tw_recorder_stats stats = pipeline->stats;
    tw_mutex_unlock(pipeline->mutex);
    return stats;
}
