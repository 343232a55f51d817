/* The server's recording, save and report: where they may go, and how each begins and ends. */
#include "ops.h"

#include "proto/memory.h"

#include <tickwire/replay.h>

static tw_result hint_at_force(tw_result result, tw_error *err) {
    if (result != TW_ERR_EXISTS) return result;
    return tw_fail(err, result, "%s; --force overwrites it", err->message);
}

static bool same_path(const char *a, const char *b) {
    return a && b && tw_file_same(a, b);
}

bool tw_ops_resumes(const tw_ops *ops) {
    return same_path(ops->options.load, ops->options.save);
}

static tw_result check_recording(const tw_ops *ops, const char *path, bool overwrite,
                                 tw_error *err) {
    const char *const own[] = {"record", NULL};
    uint32_t flags = TW_FILE_ALLOW_PIPE | (overwrite ? TW_FILE_OVERWRITE : 0);
    tw_result result = tw_settings_check_output(ops->settings, path, own, err);
    return result == TW_OK ? hint_at_force(tw_file_check_writable(path, flags, err), err) : result;
}

/* Only a save may replace the world that was loaded. */
static tw_result check_save(const tw_ops *ops, const char *path, bool overwrite, tw_error *err) {
    const char *const own[] = {"save", "load", NULL};
    uint32_t flags = overwrite ? TW_FILE_OVERWRITE : 0;
    tw_result result = tw_settings_check_output(ops->settings, path, own, err);
    return result == TW_OK ? hint_at_force(tw_file_check_writable(path, flags, err), err) : result;
}

/* A restart, which may be automatic, must not cost the only account of the crash. */
static bool must_move_recording(const tw_ops *ops) {
    const tw_replay_desc desc = {.path = ops->options.record, .allocator = *ops->allocator};
    if (!ops->options.force && !tw_ops_resumes(ops)) return false;

    tw_replay *replay;
    if (tw_file_first_byte(desc.path) == EOF || tw_replay_open(&desc, &replay, NULL) != TW_OK)
        return false;
    bool unfinished = tw_replay_get_info(replay)->truncated;
    tw_replay_close(replay);
    return unfinished;
}

tw_result tw_ops_prepare_outputs(tw_ops *ops, tw_error *err) {
    const tw_options *options = &ops->options;
    if (options->save_seconds > 0 && !options->save) {
        return tw_fail(err, TW_ERR_ARGUMENT, "--save-seconds needs --save");
    }

    tw_result result = TW_OK;
    if (options->record) {
        ops->moves_recording = must_move_recording(ops);
        result = check_recording(ops, options->record, options->force || ops->moves_recording, err);
    }
    if (result == TW_OK && options->report) {
        const char *const own[] = {"report", NULL};
        result = tw_settings_check_output(ops->settings, options->report, own, err);
        if (result == TW_OK)
            result = hint_at_force(tw_report_check(options->report, options->force, err), err);
    }
    if (result != TW_OK || !options->save) return result;

    result = check_save(ops, options->save, options->force || tw_ops_resumes(ops), err);
    return result == TW_OK ? tw_file_claim_take(options->save, &ops->save_claim, err) : result;
}

static bool close_recorder(tw_ops *ops, tw_stopped_recording *stopped) {
    tw_error err;
    tw_result result = tw_recorder_close(stopped->recorder, &err);
    bool whole = result == TW_OK && stopped->whole;
    if (result != TW_OK) tw_log(&ops->match.logger, TW_LOG_ERROR, "recording: %s", err.message);
    if (whole) tw_log(&ops->match.logger, TW_LOG_INFO, "finished the recording");
    stopped->recorder = NULL;
    return whole;
}

bool tw_ops_close_recordings(tw_ops *ops, bool wait) {
    bool whole = true;
    for (size_t i = 0; i < TW_COUNT(ops->stopped); i++) {
        tw_stopped_recording *stopped = &ops->stopped[i];
        if (stopped->recorder && (wait || tw_recorder_finish(stopped->recorder)))
            whole &= close_recorder(ops, stopped);
    }
    return whole;
}

/* NULL when all are taken. */
static tw_stopped_recording *free_place(tw_ops *ops) {
    for (size_t i = 0; i < TW_COUNT(ops->stopped); i++)
        if (!ops->stopped[i].recorder) return &ops->stopped[i];
    return NULL;
}

tw_result tw_ops_stop_recording(tw_ops *ops, tw_error *err) {
    tw_stopped_recording *stopped = free_place(ops);
    if (!stopped) return TW_OK; /* only the game can have started one; it ends with the server */
    tw_result result = tw_server_detach_recorder(ops->match.server, &stopped->recorder, err);
    stopped->whole = result == TW_OK;
    return result;
}

tw_result tw_ops_record(tw_ops *ops, const char *path, tw_error *err) {
    if (!free_place(ops))
        return tw_fail(err, TW_ERR_LIMIT, "too many recordings are still being finished");

    const tw_recorder_desc desc = {
        .path = path,
        .overwrite = ops->options.force,
        .metadata = ops->match.metadata,
        .metadata_count = ops->match.metadata_count,
        .wait_for_disk = ops->options.unpaced,
    };
    tw_result result = check_recording(ops, path, desc.overwrite, err);
    if (result == TW_OK) result = tw_server_record(ops->match.server, &desc, err);
    if (result == TW_OK) tw_log(&ops->match.logger, TW_LOG_INFO, "recording to %s", path);
    return result;
}

tw_result tw_ops_begin_recording(tw_ops *ops, tw_error *err) {
    if (ops->moves_recording) {
        char moved[TW_PATH_SIZE];
        tw_result result = tw_file_move_aside(ops->options.record, moved, err);
        if (result != TW_OK) return result;
        tw_log(&ops->match.logger, TW_LOG_WARNING, "kept an unfinished recording as %s", moved);
    }
    return tw_ops_record(ops, ops->options.record, err);
}

tw_result tw_ops_save(tw_ops *ops, const char *path, tw_error *err) {
    const char *own = ops->options.save;
    if (!path && !own) return tw_fail(err, TW_ERR_ARGUMENT, "name a file, or start with --save");

    bool is_own = !path || same_path(path, own);
    tw_result result = is_own ? TW_OK : check_save(ops, path, ops->options.force, err);
    if (result != TW_OK) return result;
    return tw_saver_begin(&ops->saver, ops->match.world, is_own ? own : path,
                          is_own || ops->options.force, false, err);
}
