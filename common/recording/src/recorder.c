/* The recorder's part on the tick's thread: it retains each frame and packs each event.
 *
 * A batch is handed over when a tick comes that does not belong in it. Chunks thus end by game time
 * alone, and the same match always gives the same bytes. */
#include "frames.h"

#include "base/file_writer.h"
#include "base/memory.h"
#include "ecs/blocks.h"
#include "header.h"
#include "replication/capture.h"
#include "write_pipeline.h"

#include <inttypes.h>

enum {
    DEFAULT_TICK_RATE = 60,
    DEFAULT_CHUNK_MS =
        1500, /* with time to spare for writing it, a crash loses under two seconds */
    MAX_WAITING_EVENT_BYTES = 16 << 20
};

struct tw_recorder {
    tw_allocator allocator;
    tw_layout *layout;
    uint32_t chunk_ticks;
    bool wait_for_disk;
    uint32_t timeout_ms;
    tw_block_writer *writer;
    tw_write_pipeline *pipeline;
    bool failure_reported;
    bool finishing, lost_last_events;

    tw_history *history; /* these two are made for the first world that is written */
    tw_capture *capture;
    const tw_frame *last_captured; /* before the newest; retained only while that is added */

    bool any_tick, any_tick_in_world;
    tw_tick last_tick;
    uint32_t world;

    tw_buffer events; /* that wait for their tick */
    uint32_t event_count;
    uint32_t *lanes;

    tw_sparse_list owners, owners_before;
    uint64_t copy_mark;
};

static void destroy(tw_recorder *recorder) {
    tw_pipeline_destroy(recorder->pipeline);
    tw_block_writer_close(recorder->writer);
    tw_capture_destroy(recorder->capture);
    tw_history_destroy(recorder->history);
    tw_buffer_free(&recorder->events);
    tw_buffer_free(&recorder->owners);
    tw_buffer_free(&recorder->owners_before);

    tw_allocator allocator = recorder->allocator;
    if (recorder->layout)
        tw_free(&allocator, recorder->lanes, recorder->layout->lane_count, sizeof(uint32_t));
    tw_layout_destroy(recorder->layout);
    tw_free(&allocator, recorder, 1, sizeof *recorder);
}

static tw_result check_desc(const tw_recorder_desc *desc, tw_error *err) {
    if (!desc->schema) return tw_fail(err, TW_ERR_ARGUMENT, "a recorder needs a schema");
    if (!desc->path && !desc->sink.write)
        return tw_fail(err, TW_ERR_ARGUMENT, "a recorder needs a path or a sink");

    for (uint32_t i = 0; i < desc->metadata_count; i++)
        if (!desc->metadata || !desc->metadata[i].key || !desc->metadata[i].value)
            return tw_fail(err, TW_ERR_ARGUMENT, "metadata needs a key and a value");
    return TW_OK;
}

/* The file comes last, so that no other failure leaves one behind. */
static tw_result start(tw_recorder *recorder, const tw_recorder_desc *desc, tw_error *err) {
    const tw_allocator *allocator = &recorder->allocator;
    tw_result result = tw_layout_create(desc->schema, allocator, &recorder->layout, err);
    if (result != TW_OK) return result;

    recorder->lanes = tw_alloc(allocator, recorder->layout->lane_count, sizeof(uint32_t));
    if (!recorder->lanes) return tw_no_memory(err);
    result = tw_pipeline_create(recorder->layout, recorder->chunk_ticks, &recorder->pipeline, err);
    if (result != TW_OK) return result;

    tw_buffer header = {.allocator = allocator};
    tw_header_write(desc, &header);
    result = header.failed ? tw_no_memory(err)
                           : tw_block_writer_open(desc, &header, allocator, &recorder->writer, err);
    tw_buffer_free(&header);
    if (result != TW_OK) return result;

    /* While nobody waits for it, a blocked disk may take as long as it likes to come back. */
    if (desc->wait_for_disk) tw_block_writer_set_timeout(recorder->writer, recorder->timeout_ms);
    tw_pipeline_set_writer(recorder->pipeline, recorder->writer);
    return TW_OK;
}

tw_result tw_recorder_open(const tw_recorder_desc *desc, tw_recorder **out, tw_error *err) {
    *out = NULL;
    tw_result result = check_desc(desc, err);
    if (result != TW_OK) return result;

    tw_recorder_desc resolved = *desc;
    if (resolved.tick_rate == 0) resolved.tick_rate = DEFAULT_TICK_RATE;
    if (resolved.chunk_ms == 0) resolved.chunk_ms = DEFAULT_CHUNK_MS;
    uint64_t chunk_ticks = (uint64_t)resolved.chunk_ms * resolved.tick_rate / 1000;

    tw_recorder *recorder = tw_alloc(&desc->allocator, 1, sizeof *recorder);
    if (!recorder) return tw_no_memory(err);
    recorder->allocator = desc->allocator;
    recorder->events = recorder->owners = recorder->owners_before =
        (tw_buffer){.allocator = &recorder->allocator};
    recorder->chunk_ticks = (uint32_t)TW_MIN(TW_MAX(chunk_ticks, 1), TW_CHUNK_MAX_TICKS);
    recorder->wait_for_disk = desc->wait_for_disk;
    recorder->timeout_ms = desc->timeout_ms;
    if (!desc->timeout_ms && !desc->wait_for_disk) recorder->timeout_ms = TW_WRITE_TIMEOUT_MS;

    result = start(recorder, &resolved, err);
    if (result == TW_OK)
        *out = recorder;
    else
        destroy(recorder);
    return result;
}

/* Gives the waiting events to the batch's last tick. */
static bool attach_events(tw_recorder *recorder, tw_batch *batch) {
    if (recorder->event_count == 0 || batch->count == 0) return true;
    size_t size = batch->events.size;
    tw_events_attach(&batch->events, &recorder->events,
                     tw_frame_tick(batch->ticks[batch->count - 1].frame));
    if (batch->events.failed) {
        batch->events.size = size;
        batch->events.failed = false;
        return false;
    }

    batch->ticks[batch->count - 1].event_count += recorder->event_count;
    recorder->event_count = 0;
    tw_buffer_clear(&recorder->events);
    return true;
}

static tw_result take_failure(tw_recorder *recorder, tw_error *err) {
    if (recorder->failure_reported) return TW_OK;
    tw_result result = tw_pipeline_failure(recorder->pipeline, err);
    recorder->failure_reported = result != TW_OK;
    return result;
}

void tw_recorder_flush(tw_recorder *recorder) {
    if (!recorder->finishing && tw_pipeline_batch(recorder->pipeline)->count > 0)
        tw_pipeline_submit(recorder->pipeline, recorder->wait_for_disk);
}

bool tw_recorder_finish(tw_recorder *recorder) {
    if (!recorder->finishing) {
        recorder->finishing = true;
        /* A client's last events may come after its last tick. */
        recorder->lost_last_events =
            !attach_events(recorder, tw_pipeline_batch(recorder->pipeline));
        tw_block_writer_set_timeout(recorder->writer, recorder->timeout_ms);
    }
    return tw_pipeline_finish(recorder->pipeline);
}

tw_result tw_recorder_close(tw_recorder *recorder, tw_error *err) {
    if (!recorder) return TW_OK;
    tw_recorder_finish(recorder);
    tw_pipeline_stop(recorder->pipeline);

    tw_result result = take_failure(recorder, err);
    if (result == TW_OK && recorder->lost_last_events) result = tw_no_memory(err);

    uint64_t dropped = tw_pipeline_stats(recorder->pipeline).ticks_dropped;
    if (result == TW_OK && dropped > 0 && !recorder->failure_reported)
        result =
            tw_fail(err, TW_ERR_LIMIT,
                    "the recording lacks %" PRIu64 " ticks, since writing it fell behind", dropped);
    destroy(recorder);
    return result;
}

static tw_result refuse_as_finished(tw_error *err) {
    return tw_fail(err, TW_ERR_CLOSED, "the recording is finished");
}

tw_result tw_recorder_begin_world(tw_recorder *recorder, const void *level, size_t size,
                                  tw_error *err) {
    if (recorder->finishing) return refuse_as_finished(err);
    tw_buffer copy = {.allocator = &recorder->allocator};
    if (size > 0) tw_put_bytes(&copy, level, size);
    if (copy.failed || !attach_events(recorder, tw_pipeline_batch(recorder->pipeline))) {
        tw_buffer_free(&copy);
        return tw_no_memory(err);
    }

    tw_recorder_flush(recorder);
    recorder->world += recorder->any_tick_in_world;
    recorder->any_tick_in_world = false;

    tw_batch *batch = tw_pipeline_batch(recorder->pipeline);
    tw_buffer_free(&batch->level);
    batch->level = copy;
    batch->world = recorder->world;
    batch->begins_world = true;
    return TW_OK;
}

tw_result tw_recorder_add_event(tw_recorder *recorder, const tw_event *event, tw_error *err) {
    return tw_recorder_add_event_for(recorder, event, (tw_cursor){0}, err);
}

tw_result tw_recorder_add_event_for(tw_recorder *recorder, const tw_event *event,
                                    tw_cursor recipients, tw_error *err) {
    if (recorder->finishing) return refuse_as_finished(err);
    const tw_type *type = tw_schema_type(recorder->layout->schema, event->type);
    if (!type || type->role != TW_ROLE_EVENT)
        return tw_fail(err, TW_ERR_ARGUMENT, "type %" PRIu32 " is not an event", event->type);
    if ((uint32_t)event->audience.reach > TW_REACH_NEAR)
        return tw_fail(err, TW_ERR_ARGUMENT, "the event's audience has an unknown reach");

    const tw_part *part = tw_layout_part(recorder->layout, event->type);
    if (!part || part->flags & TW_UNRECORDED || recorder->failure_reported) return TW_OK;
    if (recorder->events.size > MAX_WAITING_EVENT_BYTES)
        return tw_fail(err, TW_ERR_LIMIT, "too many events are waiting for a tick to be recorded");

    size_t size = recorder->events.size;
    tw_events_put(&recorder->events, recorder->layout, &(tw_stored_event){*event, part, recipients},
                  recorder->lanes);
    if (recorder->events.failed) {
        recorder->events.size = size;
        recorder->events.failed = false;
        return tw_no_memory(err);
    }
    recorder->event_count++;
    return TW_OK;
}

static void list_owners(const tw_world *world, tw_sparse_list *out) {
    tw_buffer_clear(out);
    tw_block_view block;
    for (uint32_t from = 0; tw_block_find(world, from, &block); from = block.number + 1) {
        if (block.number >= TW_LOCAL_INDEX / TW_BLOCK_ROWS) break;
        if (!tw_block_may_have_builtin(&block, TW_BUILTIN_OWNER)) continue;

        tw_player scratch[TW_BLOCK_ROWS];
        tw_column column = tw_block_builtin(world, &block, TW_BUILTIN_OWNER, scratch);
        for (uint32_t row = 0; row < TW_BLOCK_ROWS && column.present >> row; row++)
            if (column.present >> row & 1)
                tw_sparse_add(out, block.number * TW_BLOCK_ROWS + row,
                              ((const tw_player *)column.values)[row]);
    }
}

/* Annotates those that have changed. */
static void annotate_owners(tw_recorder *recorder, const tw_world *world, tw_annotations *out) {
    tw_swap_buffers(&recorder->owners, &recorder->owners_before);
    list_owners(world, &recorder->owners);
    out->log.failed |= recorder->owners.failed;

    const tw_sparse_item *now = tw_sparse_items(&recorder->owners);
    const tw_sparse_item *old = tw_sparse_items(&recorder->owners_before);
    size_t now_count = tw_sparse_count(&recorder->owners);
    size_t old_count = out->starts_chunk ? 0 : tw_sparse_count(&recorder->owners_before);
    for (size_t i = 0, j = 0; i < now_count || j < old_count;) {
        uint32_t index = TW_MIN(i < now_count ? now[i].index : UINT32_MAX,
                                j < old_count ? old[j].index : UINT32_MAX);
        tw_player owner = i < now_count && now[i].index == index ? now[i++].value : 0;
        tw_player former = j < old_count && old[j].index == index ? old[j++].value : 0;
        if (owner != former) tw_annotate_owner(out, index, owner);
    }
}

static bool annotate_last_tick(tw_recorder *recorder, tw_batch *batch, const tw_world *world,
                               tw_annotator annotator) {
    tw_annotations_begin_tick(&batch->annotations,
                              recorder->any_tick_in_world ? recorder->last_captured : NULL,
                              batch->ticks[batch->count - 1].frame);
    annotate_owners(recorder, world, &batch->annotations);
    if (annotator.annotate) annotator.annotate(annotator.user, &batch->annotations);
    return tw_annotations_end_tick(&batch->annotations);
}

static tw_result add_tick(tw_recorder *recorder, const tw_world *world, const tw_frame *frame,
                          bool complete, tw_annotator annotator, tw_error *err) {
    if (recorder->finishing) return refuse_as_finished(err);
    tw_result result = take_failure(recorder, err);
    if (recorder->failure_reported) return result;

    tw_tick tick = tw_frame_tick(frame);
    if (recorder->any_tick && tick <= recorder->last_tick)
        return tw_fail(err, TW_ERR_ARGUMENT, "cannot record tick %" PRIu64 " after tick %" PRIu64,
                       tick, recorder->last_tick);

    tw_batch *batch = tw_pipeline_batch(recorder->pipeline);
    if (tick - batch->span.first >= recorder->chunk_ticks) tw_recorder_flush(recorder);
    batch = tw_pipeline_batch(recorder->pipeline);

    batch->ticks[batch->count++] = (tw_pending_tick){.frame = frame, .complete = complete};
    tw_frame_retain(frame);
    /* Annotations build on each other, so the chunk cannot go on without this tick's. */
    if (!annotate_last_tick(recorder, batch, world, annotator) || !attach_events(recorder, batch)) {
        tw_pipeline_drop(recorder->pipeline);
        return tw_no_memory(err);
    }

    if (batch->count == 1) batch->span.first = tick;
    batch->span.last = recorder->last_tick = tick;
    batch->span.count = batch->count;
    recorder->any_tick = recorder->any_tick_in_world = true;
    return TW_OK;
}

static tw_result capture(tw_recorder *recorder, const tw_world *world, tw_error *err) {
    tw_result result = TW_OK;
    if (!recorder->history) {
        tw_history_desc desc = {.layout = recorder->layout, .allocator = recorder->allocator};
        result = tw_history_create(&desc, &recorder->history, err);
    }
    if (result == TW_OK && !recorder->capture)
        result = tw_capture_create(recorder->history, NULL, &recorder->allocator,
                                   &recorder->capture, err);
    return result == TW_OK ? tw_capture_world(recorder->capture, world, err) : result;
}

tw_result tw_recorder_write_annotated(tw_recorder *recorder, const tw_world *world,
                                      const tw_frame *frame, bool complete, tw_annotator annotator,
                                      tw_error *err) {
    if (frame) return add_tick(recorder, world, frame, complete, annotator, err);
    if (tw_world_schema(world) != recorder->layout->schema)
        return tw_fail(err, TW_ERR_ARGUMENT, "the world does not have the recorder's schema");
    if (recorder->failure_reported) return TW_OK;

    const tw_frame *last = recorder->history ? tw_history_newest(recorder->history) : NULL;
    recorder->last_captured = last ? tw_frame_retain(last) : NULL;
    tw_result result = capture(recorder, world, err);
    if (result == TW_OK)
        result = add_tick(recorder, world, tw_history_newest(recorder->history), complete,
                          annotator, err);
    tw_frame_release(last);
    recorder->last_captured = NULL;
    return result;
}

tw_result tw_recorder_write(tw_recorder *recorder, const tw_world *world, bool complete,
                            tw_error *err) {
    return tw_recorder_write_annotated(recorder, world, NULL, complete, (tw_annotator){0}, err);
}

uint64_t *tw_recorder_copy_mark(tw_recorder *recorder) {
    return &recorder->copy_mark;
}

tw_recorder_stats tw_recorder_get_stats(const tw_recorder *recorder) {
    return tw_pipeline_stats(recorder->pipeline);
}
