/* Any bytes as the file of durable ids, as they are and with a right checksum. No id may repeat
 * across a restart. */
#include "base/bytes.h"
#include "support/support.h"

#include <tickwire/storage.h>

enum { CHECKSUM_AT = 20, FILE_SIZE = 24 };

/* 0 if the file is refused, or the ids have run out. */
static uint64_t draw(const char *path, bool timed) {
    tw_ids *ids;
    uint64_t id = 0;
    if (tw_ids_create(&(tw_ids_desc){.timed = timed, .path = path}, &ids, NULL) == TW_OK)
        tw_ids_next(ids, &id, NULL);
    tw_ids_destroy(ids);
    return id;
}

static void try_file(const uint8_t *data, size_t size) {
    static const char *path;
    if (!path) path = temp_path("ids");
    for (int timed = 0; timed < 2; timed++) {
        write_file(path, data, size);
        uint64_t first = draw(path, timed), second = draw(path, timed);
        if (first >> 63 || second >> 63 || (second && (!first || second <= first))) abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    try_file(data, size);
    if (size < CHECKSUM_AT) return 0;

    uint8_t file[FILE_SIZE];
    memcpy(file, data, CHECKSUM_AT);
    tw_store_uint(file + CHECKSUM_AT, tw_crc32(0, file, CHECKSUM_AT), 4);
    try_file(file, sizeof file);
    return 0;
}
