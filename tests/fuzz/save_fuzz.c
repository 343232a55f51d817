/* Any bytes as a save's content, behind the checksum and compression, and as the compressed frame
 * behind a right checksum. What loads must save, and load again the same. */
#include "common/storage/src/save_format.h"
#include "ecs/visibility.h"
#include "keep.h"

#include <stdlib.h>
#include <tickwire/storage.h>

static void ignore(void *user, tw_log_level level, const char *message) {
    (void)user, (void)level, (void)message;
}

static tw_world *empty_world(void) {
    tw_world *world;
    if (tw_world_create(&(tw_world_desc){.schema = &keep_schema, .logger.write = ignore}, &world,
                        NULL) != TW_OK)
        abort();
    return world;
}

static tw_result load_into(void *world, const void *bytes, size_t size, tw_error *err) {
    return tw_world_load_bytes(world, bytes, size, err);
}

static void load_as_frame(tw_world *world, const uint8_t *data, size_t size) {
    tw_buffer file = {0};
    tw_put_bytes(&file, TW_SAVE_MAGIC, TW_SAVE_VERSION_AT);
    tw_put_uint(&file, TW_SAVE_VERSION, 4);
    tw_put_uint(&file, tw_crc32(0, data, size), 4);
    tw_put_bytes(&file, data, size);
    tw_world_load_bytes(world, file.data, file.size, NULL);
    tw_buffer_free(&file);
}

static void load_as_content(tw_world *again, uint32_t version, const uint8_t *data, size_t size) {
    tw_world *world = empty_world();
    tw_cursor in = {.data = data, .size = size};
    tw_error err;
    if (tw_save_read_content(world, &in, version, &err) == TW_OK) {
        if (tw_world_save_bytes(world, load_into, again, &err) != TW_OK) abort();
        if (!tw_world_equal(world, again, NULL)) abort();
        for (tw_entity e = 0; (e = tw_entity_next(world, e));)
            if (!tw_visibility_equal(tw_entity_visibility(world, e),
                                     tw_entity_visibility(again, e)))
                abort();
    }
    tw_world_destroy(world);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tw_world *again = empty_world();
    load_as_frame(again, data, size);
    for (uint32_t version = 1; version <= TW_SAVE_VERSION; version++)
        load_as_content(again, version, data, size);
    tw_world_destroy(again);
    return 0;
}
