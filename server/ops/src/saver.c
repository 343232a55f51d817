#include "saver.h"

#include "proto/memory.h"

#include <inttypes.h>
#include <tickwire/storage.h>

static void write_copy(void *context) {
    tw_saver *saver = context;
    tw_error err;
    saver->result = tw_world_save(saver->copy, saver->path, saver->overwrite, &err);
    if (saver->result == TW_OK) {
        tw_log(&saver->logger, TW_LOG_INFO, "saved tick %" PRIu64 " to %s",
               tw_world_tick(saver->copy), saver->path);
    } else {
        tw_log(&saver->logger, TW_LOG_ERROR, "%s", err.message);
    }
    atomic_store(&saver->busy, false);
}

static void await_write(tw_saver *saver) {
    tw_thread_join(saver->thread);
    tw_text_free(saver->allocator, saver->path);
    saver->thread = NULL;
    saver->path = NULL;
}

tw_result tw_saver_begin(tw_saver *saver, const tw_world *world, const char *path, bool overwrite,
                         tw_error *err) {
    await_write(saver);
    const tw_world_desc desc = {.schema = tw_world_schema(world), .allocator = *saver->allocator};
    tw_result result = saver->copy ? TW_OK : tw_world_create(&desc, &saver->copy, err);
    if (result == TW_OK) result = tw_world_copy(saver->copy, world, err);
    if (result != TW_OK) return result;

    saver->overwrite = overwrite;
    saver->path = tw_text_copy(saver->allocator, path);
    if (!saver->path) return tw_no_memory(err);

    atomic_store(&saver->busy, true);
    saver->thread = tw_thread_start(saver->allocator, write_copy, saver);
    if (!saver->thread) write_copy(saver); /* a late tick is better than a lost save */
    return TW_OK;
}

tw_result tw_saver_finish(tw_saver *saver) {
    await_write(saver);
    tw_world_destroy(saver->copy);
    saver->copy = NULL;
    return saver->result;
}
