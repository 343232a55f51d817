/* The ring of batches, and its two threads. */
#include "queue.h"

#include "base/memory.h"
#include "base/os.h"

#include <stdatomic.h>

enum {
    RING_SIZE = 16,
    MAX_UNENCODED = 4 /* these cost far more memory than the others */
};

struct tw_queue {
    const tw_allocator *allocator;
    uint32_t batch_ticks;
    tw_batch ring[RING_SIZE];
    tw_thread *encoder, *writer;
    tw_trainer *trainer; /* the encoder's */
    tw_output *output;   /* the writer's */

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
}

/* Waits for the batch after the first `done`, which is there once `*ready` has passed it. NULL when
 * there will be no more. */
static tw_batch *await_batch(tw_queue *queue, uint64_t done, const uint64_t *ready) {
    tw_mutex_lock(queue->mutex);
    while (done == *ready && !(queue->stopping && done == queue->submitted))
        tw_mutex_wait(queue->mutex);
    bool more = done < *ready;
    tw_mutex_unlock(queue->mutex);
    return more ? &queue->ring[done % RING_SIZE] : NULL;
}

static void note_failure(tw_queue *queue, tw_result result, const tw_error *err) {
    if (result == TW_OK || queue->failure != TW_OK) return;
    queue->error = *err;
    queue->failure = result;
}

static void pass_on(tw_queue *queue, uint64_t *done, tw_result result, const tw_error *err) {
    tw_mutex_lock(queue->mutex);
    note_failure(queue, result, err);
    ++*done;
    tw_mutex_wake_all(queue->mutex);
    tw_mutex_unlock(queue->mutex);
}

static void run_encoder(void *context) {
    tw_queue *queue = context;
    for (tw_batch *batch; (batch = await_batch(queue, queue->encoded, &queue->submitted));) {
        tw_error err;
        tw_result result = TW_OK;
        if (queue->failure == TW_OK)
            result = tw_chunk_encode(batch->ticks, batch->count, &batch->events, queue->trainer,
                                     &batch->payload, &err);
        release_frames(batch);
        pass_on(queue, &queue->encoded, result, &err);
    }
}

static tw_result write_batch(tw_queue *queue, tw_batch *batch, tw_error *err) {
    tw_result result = TW_OK;
    if (batch->begins_world)
        result = tw_output_world(queue->output, batch->world, &batch->level, err);
    if (result == TW_OK) result = tw_output_chunk(queue->output, batch->span, &batch->payload, err);

    tw_mutex_lock(queue->mutex);
    if (result == TW_OK) queue->stats.ticks_written += batch->span.count;
    queue->stats.bytes_written = tw_output_size(queue->output);
    tw_mutex_unlock(queue->mutex);
    return result;
}

static void run_writer(void *context) {
    tw_queue *queue = context;
    for (tw_batch *batch; (batch = await_batch(queue, queue->written, &queue->encoded));) {
        tw_error err;
        tw_result result = queue->failure == TW_OK ? write_batch(queue, batch, &err) : TW_OK;
        batch->begins_world = false;
        tw_buffer_free(&batch->level);
        pass_on(queue, &queue->written, result, &err);
    }
    if (!queue->finishing) return;

    tw_error err;
    tw_result result = queue->failure == TW_OK ? tw_output_finish(queue->output, &err) : TW_OK;
    tw_output_close_file(queue->output);

    tw_mutex_lock(queue->mutex);
    note_failure(queue, result, &err);
    queue->finished = true;
    tw_mutex_unlock(queue->mutex);
}

static tw_result start(tw_queue *queue, const tw_layout *layout, tw_error *err) {
    const tw_allocator *allocator = queue->allocator;
    for (tw_batch *batch = queue->ring; batch < queue->ring + RING_SIZE; batch++) {
        batch->events.allocator = batch->level.allocator = batch->payload.allocator = allocator;
        batch->ticks = tw_alloc(allocator, queue->batch_ticks, sizeof *batch->ticks);
        if (!batch->ticks) return tw_no_memory(err);
    }

    tw_result result = tw_trainer_create(layout, &queue->trainer, err);
    if (result != TW_OK) return result;

    queue->mutex = tw_mutex_create(allocator);
    if (queue->mutex) queue->encoder = tw_thread_start(allocator, run_encoder, queue);
    if (queue->encoder) queue->writer = tw_thread_start(allocator, run_writer, queue);
    return queue->writer ? TW_OK
                         : tw_fail(err, TW_ERR_MEMORY, "cannot start a thread to record on");
}

tw_result tw_queue_create(const tw_layout *layout, uint32_t batch_ticks, tw_queue **out,
                          tw_error *err) {
    tw_queue *queue = tw_alloc(&layout->allocator, 1, sizeof *queue);
    if (!queue) return tw_no_memory(err);
    queue->allocator = &layout->allocator;
    queue->batch_ticks = batch_ticks;

    tw_result result = start(queue, layout, err);
    if (result == TW_OK)
        *out = queue;
    else
        tw_queue_destroy(queue);
    return result;
}

void tw_queue_set_output(tw_queue *queue, tw_output *output) {
    queue->output = output;
    queue->stats.bytes_written = tw_output_size(output);
}

/* No batch is filled after the last, so there is room for it even in a full ring. */
bool tw_queue_finish(tw_queue *queue) {
    tw_mutex_lock(queue->mutex);
    if (!queue->stopping) {
        queue->submitted += tw_queue_batch(queue)->count > 0;
        queue->stopping = queue->finishing = true;
        tw_mutex_wake_all(queue->mutex);
    }
    bool finished = queue->finished;
    tw_mutex_unlock(queue->mutex);
    return finished;
}

void tw_queue_stop(tw_queue *queue) {
    if (!queue->encoder) return;
    tw_mutex_lock(queue->mutex);
    queue->stopping = true;
    tw_mutex_wake_all(queue->mutex);
    tw_mutex_unlock(queue->mutex);

    tw_thread_join(queue->encoder);
    tw_thread_join(queue->writer);
    queue->encoder = queue->writer = NULL;
}

void tw_queue_destroy(tw_queue *queue) {
    if (!queue) return;
    tw_queue_stop(queue);

    for (tw_batch *batch = queue->ring; batch < queue->ring + RING_SIZE; batch++) {
        release_frames(batch);
        tw_free(queue->allocator, batch->ticks, queue->batch_ticks, sizeof *batch->ticks);
        tw_buffer_free(&batch->events);
        tw_buffer_free(&batch->level);
        tw_buffer_free(&batch->payload);
    }
    tw_mutex_destroy(queue->mutex);
    tw_trainer_destroy(queue->trainer);
    tw_free(queue->allocator, queue, 1, sizeof *queue);
}

tw_batch *tw_queue_batch(tw_queue *queue) {
    return &queue->ring[queue->submitted % RING_SIZE];
}

/* One batch must stay behind, to be filled next. */
static bool is_full(const tw_queue *queue) {
    return queue->submitted - queue->written == RING_SIZE - 1 ||
           queue->submitted - queue->encoded == MAX_UNENCODED;
}

void tw_queue_submit(tw_queue *queue, bool wait) {
    tw_batch *batch = tw_queue_batch(queue);

    tw_mutex_lock(queue->mutex);
    while (wait && is_full(queue)) tw_mutex_wait(queue->mutex);
    bool dropped = is_full(queue);
    if (dropped)
        queue->stats.ticks_dropped += batch->count;
    else
        queue->submitted++;
    tw_mutex_wake_all(queue->mutex);
    tw_mutex_unlock(queue->mutex);

    if (dropped) release_frames(batch);
}

tw_result tw_queue_failure(tw_queue *queue, tw_error *err) {
    tw_result result = queue->failure;
    if (result != TW_OK && err) *err = queue->error;
    return result;
}

tw_recorder_stats tw_queue_stats(tw_queue *queue) {
    tw_mutex_lock(queue->mutex);
    tw_recorder_stats stats = queue->stats;
    tw_mutex_unlock(queue->mutex);
    return stats;
}
