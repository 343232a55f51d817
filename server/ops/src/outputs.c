/* The server's recording, save and report: where they may go, and how each begins and ends. */
#include "ops.h"

#include "base/memory.h"

#include <tickwire/replay.h>

#define FINISH_WAIT_NS TW_SECOND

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

/* The bans and the used tokens are kept beside the key or the save, under no setting's name. */
static const char *const KINDS[] = {"bans", "tokens"};

static tw_result check_purpose(const tw_ops *ops, const char *path, const char *const *except,
                               tw_error *err) {
    const char *const stems[] = {ops->options.server.admission.key_file, ops->options.save,
                                 ops->options.load};
    for (size_t i = 0; i < TW_COUNT(stems); i++) {
        for (size_t j = 0; j < TW_COUNT(KINDS) && stems[i]; j++) {
            char stored[TW_PATH_SIZE];
            snprintf(stored, sizeof stored, "%s.%s", stems[i], KINDS[j]);
            if (!tw_file_same(path, stored)) continue;
            return tw_fail(err, TW_ERR_ARGUMENT, "%s is named for two purposes: it holds the %s",
                           path, KINDS[j]);
        }
    }
    return tw_settings_check_output(ops->settings, path, except, err);
}

/* A world that goes on under another name takes its bans and used tokens along. */
static tw_result copy_admission_files(const tw_options *options, tw_error *err) {
    tw_result result = TW_OK;
    for (size_t i = 0; i < TW_COUNT(KINDS) && options->load && result == TW_OK; i++) {
        char from[TW_PATH_SIZE], to[TW_PATH_SIZE];
        snprintf(from, sizeof from, "%s.%s", options->load, KINDS[i]);
        snprintf(to, sizeof to, "%s.%s", options->save, KINDS[i]);
        if (!tw_file_exists(from) || tw_file_exists(to)) continue;

        FILE *file;
        result = tw_file_open(from, &file, err);
        if (result != TW_OK) break;
        result = tw_file_write_from(to, file, 0, err);
        fclose(file);
    }
    return result;
}

static tw_result check_recording(const tw_ops *ops, const char *path, bool overwrite,
                                 tw_error *err) {
    const char *const own[] = {"record", NULL};
    uint32_t flags = TW_FILE_ALLOW_PIPE | (overwrite ? TW_FILE_OVERWRITE : 0);
    tw_result result = check_purpose(ops, path, own, err);
    return result == TW_OK ? hint_at_force(tw_file_check_writable(path, flags, err), err) : result;
}

/* Only a save may replace the world that was loaded. */
static tw_result check_save(const tw_ops *ops, const char *path, bool overwrite, tw_error *err) {
    const char *const own[] = {"save", "load", NULL};
    uint32_t flags = overwrite ? TW_FILE_OVERWRITE : 0;
    tw_result result = check_purpose(ops, path, own, err);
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
        result = check_purpose(ops, options->report, own, err);
        if (result == TW_OK)
            result = hint_at_force(tw_report_check(options->report, options->force, err), err);
    }
    if (result != TW_OK || !options->save) return result;

    result = check_save(ops, options->save, options->force || tw_ops_resumes(ops), err);
    if (result == TW_OK) result = tw_file_claim_take(options->save, &ops->save_claim, err);
    return result == TW_OK ? copy_admission_files(options, err) : result;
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
static tw_stopped_recording *free_slot(tw_ops *ops) {
    for (size_t i = 0; i < TW_COUNT(ops->stopped); i++)
        if (!ops->stopped[i].recorder) return &ops->stopped[i];
    return NULL;
}

tw_result tw_ops_stop_recording(tw_ops *ops, tw_error *err) {
    tw_stopped_recording *stopped = free_slot(ops);
    if (!stopped) return TW_OK; /* only the game can have started one; it ends with the server */
    tw_result result = tw_server_detach_recorder(ops->match.server, &stopped->recorder, err);
    stopped->whole = result == TW_OK;
    return result;
}

/* `record stop` and a `record` over that same file may come in one tick. */
static void let_stopped_recordings_finish(tw_ops *ops) {
    uint64_t deadline_ns = tw_now_ns() + FINISH_WAIT_NS;
    for (size_t i = 0; i < TW_COUNT(ops->stopped); i++) {
        tw_recorder *recorder = ops->stopped[i].recorder;
        while (recorder && !tw_recorder_finish(recorder) && tw_now_ns() < deadline_ns)
            tw_sleep_until(tw_now_ns() + TW_MILLISECOND);
    }
}

tw_result tw_ops_record(tw_ops *ops, const char *path, tw_error *err) {
    if (ops->options.force && tw_file_first_byte(path) != EOF) let_stopped_recordings_finish(ops);
    if (!free_slot(ops))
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
