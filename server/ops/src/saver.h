/* Saves a running match. The tick's thread only copies the world, and never waits; another
 * compresses and writes the copies, in order. */
#ifndef TW_OPS_SAVER_H
#define TW_OPS_SAVER_H

#include "base/os.h"

#include <stdatomic.h>
#include <tickwire/world.h>

/* The last slot is kept for the save at exit. */
enum { TW_MAX_SAVES = 8 };

typedef struct tw_save_job {
    tw_world *copy;
    char *path;
    bool overwrite;
} tw_save_job;

/* Starts zeroed but for the first three members. The pointers are borrowed. */
typedef struct tw_saver {
    const tw_allocator *allocator;
    tw_logger logger;
    const char *own_path; /* of --save, or NULL */

    _Atomic uint64_t saved_ns; /* when a save to `own_path` last succeeded */
    _Atomic uint64_t failures;

    tw_save_job jobs[TW_MAX_SAVES]; /* a ring */
    uint64_t begun;
    _Atomic uint32_t pending;    /* jobs that are the thread's, which ends when there are none */
    _Atomic uint32_t timeout_ms; /* none before the exit: a disk may come back */
    tw_thread *thread;
    uint64_t done;    /* the thread's */
    tw_result result; /* the thread's */
} tw_saver;

/* The outcome of the write is logged. TW_ERR_LIMIT when too many saves wait and this is not the
 * `last`. */
tw_result tw_saver_begin(tw_saver *saver, const tw_world *world, const char *path, bool overwrite,
                         bool last, tw_error *err);
/* From now on, a save that is blocked is given up. */
void tw_saver_set_timeout(tw_saver *saver);
/* Waits for the saves, frees what the saver holds, and returns the last one's result. */
tw_result tw_saver_finish(tw_saver *saver);

#endif
