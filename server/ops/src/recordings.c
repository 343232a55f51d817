/* How the server's recordings begin and end: --record, --record-dir and the console's. None of it
 * waits for a recording to be finished. */
#include "ops.h"

#include "base/file_writer.h"

#include <string.h>

#define FINISH_WAIT_NS TW_SECOND

/* For a failure whose cause the server has logged. */
#define INCOMPLETE "some of the match is lost"

/* `path` is NULL for a recording that the game started. */
static void count_failure(tw_ops *ops, const char *path, const char *reason) {
    ops->recordings.failures++;
    const tw_log_field more[] = {{path ? "file" : NULL, .text = path}, {0}};
    tw_log_event(&ops->match.logger, TW_LOG_ERROR,
                 &(tw_log_fields){"recording_failed", .reason = reason, .more = more},
                 "recording: %s", reason);
}

static bool close_recorder(tw_ops *ops, tw_stopped_recording *stopped) {
    tw_error err;
    tw_result result = tw_recorder_close(stopped->recorder, &err);
    bool whole = result == TW_OK && stopped->whole;
    if (!whole && !stopped->failure_counted)
        count_failure(ops, stopped->path, result == TW_OK ? INCOMPLETE : err.message);
    else if (result != TW_OK)
        tw_log(&ops->match.logger, TW_LOG_ERROR, "recording: %s", err.message);
    if (whole) {
        const tw_log_field more[] = {{stopped->path ? "file" : NULL, .text = stopped->path}, {0}};
        tw_log_event(&ops->match.logger, TW_LOG_INFO,
                     &(tw_log_fields){"recording_finished", .more = more},
                     "finished the recording %s", stopped->path ? stopped->path : "of the game");
    }
    tw_text_free(ops->allocator, stopped->path);
    *stopped = (tw_stopped_recording){0};
    return whole;
}

/* Closes the stopped recordings that are written, or with `wait` all. False if one is not whole. */
static bool close_stopped(tw_ops *ops, bool wait, bool *any_left) {
    bool whole = true;
    *any_left = false;
    for (size_t i = 0; i < TW_MAX_STOPPED_RECORDINGS; i++) {
        tw_stopped_recording *stopped = &ops->recordings.stopped[i];
        if (stopped->recorder && (wait || tw_recorder_finish(stopped->recorder)))
            whole &= close_recorder(ops, stopped);
        *any_left |= stopped->recorder != NULL;
    }
    return whole;
}

static void prune(tw_ops *ops, uint64_t wait_ns) {
    tw_recordings *self = &ops->recordings;
    uint32_t keep = ops->options.keep_recordings;
    if (!tw_record_dir_is_idle(&self->dir, wait_ns, &ops->match.logger) || !self->prune_due ||
        !keep)
        return;
    tw_record_dir_prune(&self->dir, keep, self->in_dir);
    self->prune_due = false;
}

void tw_ops_tend_recordings(tw_ops *ops, const tw_server_stats *stats, uint64_t now_ns) {
    tw_recordings *self = &ops->recordings;
    if (stats->recording_bytes > self->bytes || ops->paused) self->progress_ns = now_ns;
    self->bytes = stats->recording_bytes;
    if (stats->recording_failed && !self->failure_counted)
        count_failure(ops, self->path, INCOMPLETE);
    self->failure_counted = stats->recording_failed;
    self->in_dir &= stats->recording; /* the game may stop it too */

    bool any_left;
    close_stopped(ops, false, &any_left);
    if (!any_left) prune(ops, 0);
}

bool tw_ops_finish_recordings(tw_ops *ops) {
    bool any_left, whole = close_stopped(ops, true, &any_left);
    prune(ops, TW_WRITE_TIMEOUT_MS * TW_MILLISECOND);
    return whole;
}

/* NULL when all are taken. */
static tw_stopped_recording *free_slot(tw_recordings *self) {
    for (size_t i = 0; i < TW_COUNT(self->stopped); i++)
        if (!self->stopped[i].recorder) return &self->stopped[i];
    return NULL;
}

tw_result tw_ops_stop_recording(tw_ops *ops, tw_error *err) {
    tw_recordings *self = &ops->recordings;
    tw_stopped_recording *stopped = free_slot(self);
    if (!stopped) return TW_OK; /* only the game can have started one; it ends with the server */
    tw_result result = tw_server_detach_recorder(ops->match.server, &stopped->recorder, err);
    stopped->whole = result == TW_OK;
    if (stopped->recorder) stopped->path = self->path;
    if (!stopped->recorder) tw_text_free(ops->allocator, self->path);
    self->path = NULL;
    stopped->failure_counted = self->failure_counted;
    self->prune_due |= self->in_dir;
    self->in_dir = self->failure_counted = self->expected = false;
    self->bytes = 0;
    return result;
}

/* `record stop` and a `record` over that same file may come in one tick. */
static void let_stopped_recordings_finish(tw_recordings *self) {
    uint64_t deadline_ns = tw_now_ns() + FINISH_WAIT_NS;
    for (size_t i = 0; i < TW_COUNT(self->stopped); i++) {
        tw_recorder *recorder = self->stopped[i].recorder;
        while (recorder && !tw_recorder_finish(recorder) && tw_now_ns() < deadline_ns)
            tw_sleep_until(tw_now_ns() + TW_MILLISECOND);
    }
}

static tw_result start(tw_ops *ops, tw_recorder_desc desc, tw_error *err) {
    if (!free_slot(&ops->recordings))
        return tw_fail(err, TW_ERR_LIMIT, "too many recordings are still being finished");
    desc.wait_for_disk = ops->options.unpaced;
    tw_result result = tw_server_record(ops->match.server, &desc, err);
    if (result != TW_OK) return result;

    tw_text_free(ops->allocator, ops->recordings.path);
    ops->recordings.path = tw_text_copy(ops->allocator, desc.path);
    ops->recordings.expected = true;
    ops->recordings.progress_ns = tw_now_ns();
    const tw_log_field more[] = {{"file", .text = desc.path}, {0}};
    tw_log_event(&ops->match.logger, TW_LOG_INFO,
                 &(tw_log_fields){"recording_started", .more = more}, "recording to %s", desc.path);
    return TW_OK;
}

tw_result tw_ops_record(tw_ops *ops, const char *path, tw_error *err) {
    bool force = ops->options.force;
    if (force && tw_file_first_byte(path) != EOF) let_stopped_recordings_finish(&ops->recordings);
    const tw_recorder_desc desc = {
        .path = path,
        .overwrite = force,
        .metadata = ops->match.metadata,
        .metadata_count = ops->match.metadata_count,
    };
    tw_result result = tw_ops_check_recording(ops, path, force, err);
    return result == TW_OK ? start(ops, desc, err) : result;
}

static tw_result record_in_dir(tw_ops *ops, char path[TW_PATH_SIZE], tw_error *err) {
    uint32_t count = ops->match.metadata_count;
    tw_metadata *metadata = tw_alloc(ops->allocator, (size_t)count + 1, sizeof *metadata);
    if (!metadata) return tw_no_memory(err);

    char mark[TW_RETENTION_MARK_SIZE];
    tw_record_dir_next(&ops->recordings.dir, path, mark);
    if (count) memcpy(metadata, ops->match.metadata, count * sizeof *metadata);
    metadata[count] = (tw_metadata){TW_RETENTION_KEY, mark};
    tw_result result = start(
        ops, (tw_recorder_desc){.path = path, .metadata = metadata, .metadata_count = count + 1},
        err);
    tw_free(ops->allocator, metadata, (size_t)count + 1, sizeof *metadata);
    ops->recordings.in_dir = result == TW_OK;
    ops->recordings.expected = ops->recordings.prune_due = true;
    return result;
}

void tw_ops_record_new_world(tw_ops *ops) {
    if (!ops->options.record_dir) return;
    tw_error err;
    if (ops->recordings.in_dir) tw_ops_stop_recording(ops, &err); /* a failure has been logged */
    if (tw_server_get_stats(ops->match.server).recording) return;

    char path[TW_PATH_SIZE] = "";
    if (record_in_dir(ops, path, &err) != TW_OK) count_failure(ops, path, err.message);
}

tw_result tw_ops_begin_recording(tw_ops *ops, tw_error *err) {
    char path[TW_PATH_SIZE];
    if (ops->options.record_dir) return record_in_dir(ops, path, err);
    if (!ops->options.record) return TW_OK;

    if (ops->recordings.moves_earlier) {
        char moved[TW_PATH_SIZE];
        tw_result result = tw_file_move_aside(ops->options.record, moved, err);
        if (result != TW_OK) return result;
        tw_log(&ops->match.logger, TW_LOG_WARNING, "kept the last run's recording as %s", moved);
    }
    return tw_ops_record(ops, ops->options.record, err);
}
