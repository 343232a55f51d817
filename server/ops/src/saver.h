/* Saves a running match. The tick's thread only copies the world; another compresses and writes. */
#ifndef TW_OPS_SAVER_H
#define TW_OPS_SAVER_H

#include "proto/os.h"

#include <stdatomic.h>
#include <tickwire/world.h>

/* Starts zeroed but for the allocator, which is borrowed, and the logger. */
typedef struct tw_saver {
    const tw_allocator *allocator;
    tw_logger logger;

    /* The thread's own while `busy`: */
    tw_world *copy;
    char *path;
    bool overwrite;
    tw_result result;

    tw_thread *thread;
    atomic_bool busy;
} tw_saver;

/* Waits first if the last save is still `busy`. The outcome of the write is logged. */
tw_result tw_saver_begin(tw_saver *saver, const tw_world *world, const char *path, bool overwrite,
                         tw_error *err);
/* Waits for the last save, frees what the saver holds, and returns that save's result. */
tw_result tw_saver_finish(tw_saver *saver);

#endif
