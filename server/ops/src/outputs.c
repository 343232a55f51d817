/* The server's recording, save and report: where they may go, and what a crash left there. */
#include "ops.h"

#include "base/housekeeping.h"
#include "proto/migration.h"

#include <string.h>
#include <tickwire/replay.h>
#include <tickwire/storage.h>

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

tw_result tw_ops_check_recording(const tw_ops *ops, const char *path, bool overwrite,
                                 tw_error *err) {
    const char *const own[] = {"record", NULL};
    uint32_t flags = TW_FILE_ALLOW_PIPE | (overwrite ? TW_FILE_OVERWRITE : 0);
    tw_result result = check_purpose(ops, path, own, err);
    return result == TW_OK ? hint_at_force(tw_file_check_writable(path, flags, err), err) : result;
}

/* Only a save may replace the world that was loaded. */
static tw_result check_save(const tw_ops *ops, const char *path, bool overwrite, tw_error *err) {
    const char *const own[] = {"save", "load", "world", NULL};
    uint32_t flags = overwrite ? TW_FILE_OVERWRITE : 0;
    tw_result result = check_purpose(ops, path, own, err);
    return result == TW_OK ? hint_at_force(tw_file_check_writable(path, flags, err), err) : result;
}

/* A restart, which may be automatic, must not cost the only account of the crash. With --world,
 * no earlier run is in the way of the next. */
static bool must_move_recording(const tw_ops *ops) {
    const tw_replay_desc desc = {.path = ops->options.record, .allocator = *ops->allocator};
    if (!ops->options.force && !tw_ops_resumes(ops)) return false;

    tw_replay *replay;
    if (tw_file_first_byte(desc.path) == EOF || tw_replay_open(&desc, &replay, NULL) != TW_OK)
        return false;
    bool keep =
        tw_replay_get_info(replay)->truncated || (ops->options.world && !ops->options.force);
    tw_replay_close(replay);
    return keep;
}

/* Likewise. */
static tw_result check_journal(tw_ops *ops, tw_error *err) {
    const tw_options *options = &ops->options;
    tw_journal *earlier;
    if ((options->force || tw_ops_resumes(ops)) && tw_file_first_byte(options->journal) != EOF &&
        tw_journal_open(options->journal, ops->allocator, &earlier, NULL) == TW_OK) {
        ops->moves_journal = tw_journal_get_info(earlier)->truncated || !options->force;
        tw_journal_close(earlier);
    }

    const char *const own[] = {"journal", NULL};
    uint32_t flags = options->force || ops->moves_journal ? TW_FILE_OVERWRITE : 0;
    tw_result result = check_purpose(ops, options->journal, own, err);
    if (result == TW_OK) result = tw_file_check_writable(options->journal, flags, err);
    return hint_at_force(result, err);
}

tw_result tw_ops_begin_journal(tw_ops *ops, tw_error *err) {
    if (ops->moves_journal) {
        char moved[TW_PATH_SIZE];
        tw_result result = tw_file_move_aside(ops->options.journal, moved, err);
        if (result != TW_OK) return result;
        tw_log(&ops->match.logger, TW_LOG_WARNING, "kept the last run's journal as %s", moved);
    }
    return ops->options.journal ? tw_ops_start_journal(ops, ops->options.force, err) : TW_OK;
}

typedef struct split_path {
    char folder[TW_PATH_SIZE];
    const char *name;
} split_path;

/* NAME.PID-N.part, as tw_new_file_create names it. */
static void delete_if_partial(void *user, const char *name) {
    const split_path *save = user;
    if (strncmp(name, save->name, strlen(save->name)) != 0) return;
    const char *at = name + strlen(save->name);
    for (const char *mark = ".-"; *mark; mark++) {
        size_t digits = *at == *mark ? strspn(at + 1, "0123456789") : 0;
        if (digits == 0) return;
        at += 1 + digits;
    }
    char path[2 * TW_PATH_SIZE];
    snprintf(path, sizeof path, "%s%s", save->folder, name);
    if (strcmp(at, ".part") == 0) tw_file_delete(path, NULL);
}

/* Each kill during a save leaves one, and in time they would fill the disk. The claim is ours, so
 * nobody is writing them. */
static void delete_partial_saves(const char *path) {
    split_path save = {.folder = "./", .name = tw_path_name(path)};
    if (save.name > path)
        snprintf(save.folder, sizeof save.folder, "%.*s", (int)(save.name - path), path);
    if (tw_file_exists(path)) tw_folder_list(save.folder, delete_if_partial, &save, NULL);
}

tw_result tw_ops_prepare_outputs(tw_ops *ops, tw_error *err) {
    const tw_options *options = &ops->options;
    tw_result result = TW_OK;
    if (options->record_dir)
        result = tw_record_dir_open(&ops->recordings.dir, options->record_dir, err);
    if (options->record) {
        bool moves = ops->recordings.moves_earlier = must_move_recording(ops);
        result = tw_ops_check_recording(ops, options->record, options->force || moves, err);
    }
    if (result == TW_OK && options->journal) result = check_journal(ops, err);
    if (result == TW_OK && options->report) {
        const char *const own[] = {"report", NULL};
        result = check_purpose(ops, options->report, own, err);
        if (result == TW_OK)
            result = hint_at_force(tw_report_check(options->report, options->force, err), err);
    }
    if (result != TW_OK || !options->save) return result;

    result = check_save(ops, options->save, options->force || tw_ops_resumes(ops), err);
    if (result == TW_OK) result = tw_file_claim_take(options->save, &ops->save_claim, err);
    if (result == TW_OK && options->world) delete_partial_saves(options->world);
    return result == TW_OK ? copy_admission_files(options, err) : result;
}

static void print_schema(const tw_schema *schema, tw_buffer *out) {
    size_t size = tw_schema_print_stored(schema, 0, NULL, 0) + 1;
    char *text = (char *)tw_buffer_extend(out, size);
    if (text) tw_schema_print_stored(schema, 0, text, size);
}

static tw_result has_our_schema(const tw_ops *ops, const char *path, bool *out, tw_error *err) {
    tw_schema *saved;
    tw_result result = tw_save_load_schema(path, ops->allocator, &saved, err);
    if (result != TW_OK) return result;

    tw_buffer theirs = {.allocator = ops->allocator}, ours = theirs;
    print_schema(saved, &theirs);
    print_schema(ops->desc->schema, &ours);
    if (theirs.failed || ours.failed)
        result = tw_no_memory(err);
    else
        *out = theirs.size == ours.size && memcmp(theirs.data, ours.data, ours.size) == 0;
    tw_buffer_free(&ours);
    tw_buffer_free(&theirs);
    tw_schema_destroy(saved);
    return result;
}

/* The copy is named after its content, so that a server that keeps crashing makes only one. */
tw_result tw_ops_back_up_migrated_save(const tw_ops *ops, tw_error *err) {
    if (!ops->match.loaded || !tw_ops_resumes(ops)) return TW_OK;
    const char *path = ops->options.load;
    bool same = false;
    tw_result result = has_our_schema(ops, path, &same, err);
    if (result != TW_OK || same) return result;

    tw_buffer file = {.allocator = ops->allocator};
    char copy[TW_PATH_SIZE + sizeof ".12345678.old"];
    result = tw_file_read(path, SIZE_MAX / 2, &file, err);
    if (result == TW_OK) {
        snprintf(copy, sizeof copy, "%s.%08" PRIx32 ".old", path,
                 tw_crc32(0, file.data, file.size));
        if (!tw_file_exists(copy))
            result = tw_file_write(copy, file.data, file.size, TW_FILE_PRIVATE, err);
    }
    tw_buffer_free(&file);
    if (result != TW_OK) return result;
    tw_log(&ops->match.logger, TW_LOG_WARNING, "%s has another schema, so it is kept as %s", path,
           copy);
    return TW_OK;
}

tw_result tw_ops_save(tw_ops *ops, const char *path, tw_error *err) {
    const char *own = ops->options.save;
    if (!path && !own)
        return tw_fail(err, TW_ERR_ARGUMENT, "name a file, or start with --save or --world");

    bool is_own = !path || same_path(path, own);
    tw_result result = is_own ? TW_OK : check_save(ops, path, ops->options.force, err);
    if (result != TW_OK) return result;
    return tw_saver_begin(&ops->saver, ops->match.world, is_own ? own : path,
                          is_own || ops->options.force, false, err);
}
