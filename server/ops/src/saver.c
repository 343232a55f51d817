#include "saver.h"

#include "base/file_writer.h"
#include "base/memory.h"

#include <inttypes.h>
#include <string.h>
#include <tickwire/log.h>
#include <tickwire/storage.h>

/* Longer than a recording's, since a save that is given up is lost whole. */
enum { SAVE_TIMEOUT_MS = 2 * TW_WRITE_TIMEOUT_MS, LATER_SAVE_TIMEOUT_MS = 2000 };

static tw_result write_bytes(void *desc, const void *bytes, size_t size, tw_error *err) {
    return tw_file_writer_run(desc, bytes, size, err);
}

static void write_job(tw_saver *saver, const tw_save_job *job) {
    tw_file_writer_desc desc = {
        .path = job->path,
        .flags = job->overwrite ? TW_FILE_OVERWRITE : 0,
        .timeout_ms = &saver->timeout_ms,
    };
    tw_error err;
    saver->result = tw_world_save_bytes(job->copy, write_bytes, &desc, &err);
    const tw_log_field more[] = {
        {"file", .text = job->path}, {"tick", .number = (int64_t)tw_world_tick(job->copy)}, {0}};
    if (saver->result == TW_OK) {
        if (saver->own_path && strcmp(job->path, saver->own_path) == 0)
            saver->saved_ns = tw_now_ns();
        tw_log_event(&saver->logger, TW_LOG_INFO, &(tw_log_fields){"saved", .more = more},
                     "saved tick %" PRIu64 " to %s", tw_world_tick(job->copy), job->path);
        return;
    }
    saver->failures++;
    tw_log_event(&saver->logger, TW_LOG_ERROR,
                 &(tw_log_fields){"save_failed", .reason = err.message, .more = more}, "%s",
                 err.message);
    if (saver->timeout_ms && saver->result == TW_ERR_IO) saver->timeout_ms = LATER_SAVE_TIMEOUT_MS;
}

static void write_jobs(void *context) {
    tw_saver *saver = context;
    do write_job(saver, &saver->jobs[saver->done++ % TW_MAX_SAVES]);
    while (--saver->pending > 0);
}

static void join(tw_saver *saver) {
    tw_thread_join(saver->thread);
    saver->thread = NULL;
}

tw_result tw_saver_begin(tw_saver *saver, const tw_world *world, const char *path, bool overwrite,
                         bool last, tw_error *err) {
    uint32_t pending = saver->pending;
    if (!last && pending >= TW_MAX_SAVES - 1)
        return tw_fail(err, TW_ERR_LIMIT, "%" PRIu32 " saves are still being written", pending);
    if (pending == 0) {
        join(saver);
        saver->begun = saver->done = 0; /* so that one copy's memory serves again and again */
    }

    tw_save_job *job = &saver->jobs[saver->begun % TW_MAX_SAVES];
    const tw_world_desc desc = {.schema = tw_world_schema(world), .allocator = *saver->allocator};
    tw_result result = job->copy ? TW_OK : tw_world_create(&desc, &job->copy, err);
    if (result == TW_OK) result = tw_world_copy(job->copy, world, err);
    if (result != TW_OK) return result;

    job->overwrite = overwrite;
    tw_text_free(saver->allocator, job->path);
    job->path = tw_text_copy(saver->allocator, path);
    if (!job->path) return tw_no_memory(err);

    saver->begun++;
    if (saver->pending++ > 0) return TW_OK;
    join(saver);
    saver->thread = tw_thread_start(saver->allocator, write_jobs, saver);
    if (!saver->thread) write_jobs(saver); /* a late tick is better than a lost save */
    return TW_OK;
}

void tw_saver_set_timeout(tw_saver *saver) {
    saver->timeout_ms = SAVE_TIMEOUT_MS;
}

tw_result tw_saver_finish(tw_saver *saver) {
    join(saver);
    for (tw_save_job *job = saver->jobs; job < saver->jobs + TW_MAX_SAVES; job++) {
        tw_world_destroy(job->copy);
        tw_text_free(saver->allocator, job->path);
        *job = (tw_save_job){0};
    }
    return saver->result;
}
