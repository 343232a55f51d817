#include "record_dir.h"

#include "base/file_writer.h"
#include "base/housekeeping.h"
#include "base/memory.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <tickwire/replay.h>

/* What follows the number in a name; each 0 is any digit. */
#define NAME_PATTERN "-0000-00-00T000000Z.twr"

enum { MAX_NUMBER_DIGITS = 18, NAME_SIZE = MAX_NUMBER_DIGITS + sizeof NAME_PATTERN };

typedef struct numbered_file {
    uint64_t number;
    char name[NAME_SIZE];
} numbered_file;

/* It holds copies, in the C library's memory, since a thread that the disk holds up is left behind.
 */
struct tw_prune_job {
    char folder[TW_PATH_SIZE - NAME_SIZE - 1], id[TW_FOLDER_ID_SIZE];
    uint32_t keep;
    uint64_t last_number;
    tw_buffer files; /* of numbered_file */
    uint32_t deleted;
    tw_error failure;
    atomic_bool started, released; /* the second of the two owners to release it frees it */
};

/* 0 for a name that is not of our kind. */
static uint64_t number_of(const char *name) {
    size_t digits = strspn(name, "0123456789");
    if (digits > MAX_NUMBER_DIGITS || strlen(name + digits) != strlen(NAME_PATTERN)) return 0;
    for (const char *at = name + digits, *pattern = NAME_PATTERN; *at; at++, pattern++)
        if (*pattern == '0' ? *at < '0' || *at > '9' : *at != *pattern) return 0;
    return strtoull(name, NULL, 10);
}

static void note_number(void *user, const char *name) {
    tw_record_dir *dir = user;
    dir->last_number = TW_MAX(dir->last_number, number_of(name));
}

static tw_result read_or_make_id(tw_record_dir *dir, const char *path, tw_error *err) {
    if (!tw_file_exists(path)) {
        uint8_t random[TW_FOLDER_ID_SIZE / 2];
        if (sodium_init() < 0) return tw_fail(err, TW_ERR_IO, "libsodium does not start");
        randombytes_buf(random, sizeof random);
        sodium_bin2hex(dir->id, sizeof dir->id, random, sizeof random);
        return tw_file_write(path, dir->id, strlen(dir->id), 0, err);
    }
    tw_buffer text = {0};
    tw_result result = tw_file_read(path, TW_PATH_SIZE, &text, err);
    if (result == TW_OK) tw_printable((const char *)text.data, dir->id, sizeof dir->id);
    tw_buffer_free(&text);
    return result;
}

tw_result tw_record_dir_open(tw_record_dir *dir, const char *folder, tw_error *err) {
    if (strlen(folder) >= sizeof dir->job->folder)
        return tw_fail(err, TW_ERR_ARGUMENT, "--record-dir: the path is too long");
    dir->folder = folder;
    char path[TW_PATH_SIZE];
    snprintf(path, sizeof path, "%s/.tickwire-recordings", folder);

    tw_result result = tw_folder_create(folder, err);
    if (result == TW_OK) result = tw_file_claim_take(path, &dir->claim, err);
    if (result == TW_OK) result = read_or_make_id(dir, path, err);
    if (result == TW_OK) result = tw_folder_list(folder, note_number, dir, err);
    return result == TW_OK ? TW_OK : tw_fail(err, result, "--record-dir: %s", err->message);
}

static void print_mark(const char *id, const char *name, char out[TW_RETENTION_MARK_SIZE]) {
    snprintf(out, TW_RETENTION_MARK_SIZE, "%s/%.*s", id, (int)NAME_SIZE, name);
}

void tw_record_dir_next(tw_record_dir *dir, char path[TW_PATH_SIZE],
                        char mark[TW_RETENTION_MARK_SIZE]) {
    /* Without the colons, which some file systems refuse. */
    char date[TW_DATE_SIZE];
    tw_format_date(tw_wall_clock_ms(), date);
    const char *minute = strchr(date, ':') + 1, *second = strrchr(date, ':') + 1;
    snprintf(path, TW_PATH_SIZE, "%s/%06" PRIu64 "-%.13s%.2s%.2sZ.twr", dir->folder,
             ++dir->last_number, date, minute, second);
    print_mark(dir->id, strrchr(path, '/') + 1, mark);
}

/* ---- Retention ---- */

static void collect(void *user, const char *name) {
    tw_prune_job *job = user;
    numbered_file file = {.number = number_of(name)};
    if (file.number == 0 || file.number > job->last_number) return;
    tw_copy_text(file.name, sizeof file.name, name);
    tw_put_bytes(&job->files, &file, sizeof file);
}

static int newest_first(const void *a, const void *b) {
    const numbered_file *first = a, *second = b;
    return (first->number < second->number) - (first->number > second->number);
}

static bool is_ours(const tw_prune_job *job, const char *path, const char *name, bool *is_empty) {
    tw_replay *replay;
    if (tw_replay_open(&(tw_replay_desc){.path = path}, &replay, NULL) != TW_OK) return false;

    char mark[TW_RETENTION_MARK_SIZE];
    print_mark(job->id, name, mark);
    const tw_replay_info *info = tw_replay_get_info(replay);
    bool marked = false;
    for (uint32_t i = 0; i < info->metadata_count; i++) {
        marked |= strcmp(info->metadata[i].key, TW_RETENTION_KEY) == 0 &&
                  strcmp(info->metadata[i].value, mark) == 0;
    }
    *is_empty = info->ticks == 0 && info->damaged == 0;
    tw_replay_close(replay);
    return marked;
}

/* A recording with no tick is not counted, so that a crash loop cannot push out the real ones. */
static void prune(void *context) {
    tw_prune_job *job = context;
    atomic_store(&job->started, true);
    tw_folder_list(job->folder, collect, job, &job->failure);
    numbered_file *files = (numbered_file *)job->files.data;
    size_t count = job->files.failed ? 0 : job->files.size / sizeof *files;
    if (count) qsort(files, count, sizeof *files, newest_first);

    for (size_t i = 0, kept = 0; i < count; i++) {
        char path[TW_PATH_SIZE];
        snprintf(path, sizeof path, "%s/%s", job->folder, files[i].name);
        bool is_empty;
        if (!is_ours(job, path, files[i].name, &is_empty)) continue;
        if (!is_empty && kept++ < job->keep) continue;
        job->deleted += tw_file_delete(path, &job->failure) == TW_OK;
    }
    tw_buffer_free(&job->files);
    if (atomic_exchange(&job->released, true)) tw_free(NULL, job, 1, sizeof *job);
}

void tw_record_dir_prune(tw_record_dir *dir, uint32_t keep, bool last_is_open) {
    tw_prune_job *job = dir->job = tw_alloc(NULL, 1, sizeof *job);
    if (!job) return; /* the next prune makes up for it */
    snprintf(job->folder, sizeof job->folder, "%s", dir->folder);
    memcpy(job->id, dir->id, sizeof job->id);
    job->keep = keep;
    job->last_number = dir->last_number - last_is_open;
    dir->thread = tw_thread_start(NULL, prune, job);
    if (!dir->thread) prune(job);
}

bool tw_record_dir_is_idle(tw_record_dir *dir, uint64_t wait_ns, const tw_logger *logger) {
    tw_prune_job *job = dir->job;
    if (!job) return true;
    for (uint64_t deadline_ns = tw_now_ns() + wait_ns; !atomic_load(&job->released);) {
        if (tw_now_ns() >= deadline_ns) return false;
        tw_sleep_until(tw_now_ns() + TW_MILLISECOND);
    }

    tw_thread_join(dir->thread);
    if (job->deleted) tw_log(logger, TW_LOG_INFO, "deleted %u old recordings", job->deleted);
    if (*job->failure.message) tw_log(logger, TW_LOG_ERROR, "retention: %s", job->failure.message);
    tw_free(NULL, job, 1, sizeof *job);
    dir->job = NULL;
    return true;
}

void tw_record_dir_close(tw_record_dir *dir, const tw_logger *logger) {
    while (!tw_record_dir_is_idle(dir, TW_WRITE_TIMEOUT_MS * TW_MILLISECOND, logger)) {
        if (!atomic_load(&dir->job->started)) continue;
        tw_thread_detach(dir->thread);
        if (atomic_exchange(&dir->job->released, true))
            tw_free(NULL, dir->job, 1, sizeof *dir->job);
        dir->job = NULL;
    }
    tw_file_claim_release(dir->claim);
}
