/* Writes a file, or feeds a callback, so that the caller can give up when the other end blocks.
 *
 * A write to a stuck disk cannot be interrupted, so each step runs on a thread of the writer's own
 * while the caller waits. A thread that is given up on cleans up if its step ever returns. Since
 * that may be after all else is gone, it works on copies, in memory from the C library. */
#ifndef TW_BASE_FILE_WRITER_H
#define TW_BASE_FILE_WRITER_H

#include "base/os.h"

#include <stdatomic.h>

TW_BEGIN_API

/* How long a recording or a report may make no progress while somebody waits for it. */
enum { TW_WRITE_TIMEOUT_MS = 5000 };

typedef struct tw_file_writer tw_file_writer;

typedef struct tw_file_writer_desc {
    const char *path; /* NULL selects `sink` */
    uint32_t flags;   /* TW_FILE_* */
    size_t (*sink)(void *user, const void *bytes, size_t size);
    void *user;

    /* If given, these are written first, and the file is published as soon as it has them. */
    const tw_buffer *header;
    /* Borrowed, and may change during a wait. A step that has been waited for this long without
     * progress fails, as do all after it. 0 is no limit. */
    const _Atomic uint32_t *timeout_ms;
} tw_file_writer_desc;

/* Waits a second at most, and not at all for a pipe. A later failure comes from the next call. */
tw_result tw_file_writer_open(const tw_file_writer_desc *desc, tw_file_writer **out, tw_error *err);
/* When this returns, the operating system has the bytes. */
tw_result tw_file_writer_write(tw_file_writer *writer, const void *bytes, size_t size,
                               tw_error *err);
/* Syncs and commits the file. */
tw_result tw_file_writer_finish(tw_file_writer *writer, tw_error *err);
/* As tw_new_file_close. Accepts NULL. */
void tw_file_writer_close(tw_file_writer *writer);

/* All of those in turn. */
tw_result tw_file_writer_run(const tw_file_writer_desc *desc, const void *bytes, size_t size,
                             tw_error *err);

TW_END_API
#endif
