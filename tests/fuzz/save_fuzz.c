/* Any bytes as a save's content, behind the checksum and compression, and as the compressed frame
 * behind a right checksum. What loads must save, and load again the same. */
#include "common/storage/src/save_format.h"
#include "keep.h"

#include <stdlib.h>
#include <tickwire/storage.h>

static tw_world *empty_world(void) {
    tw_world *world;
    if (tw_world_create(&(tw_world_desc){.schema = &keep_schema}, &world, NULL) != TW_OK) abort();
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tw_world *world = empty_world(), *again = empty_world();
    tw_error err;
    load_as_frame(again, data, size);

    if (tw_save_read_content(world, &(tw_cursor){.data = data, .size = size}, &err) == TW_OK) {
        if (tw_world_save_bytes(world, load_into, again, &err) != TW_OK) abort();
        if (!tw_world_equal(world, again, NULL)) abort();
    }
    tw_world_destroy(world);
    tw_world_destroy(again);
    return 0;
}
