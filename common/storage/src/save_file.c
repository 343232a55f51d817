/* A save's envelope: the header, compression and the checksum. */
#include "save_format.h"

#include "base/memory.h"
#include "base/os.h"
#include "ecs/save.h"
#include "proto/migration.h"

#include <string.h>
#include <tickwire/storage.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { INFLATE_STEP = 1 << 16, MAX_FILE_SIZE = TW_SAVE_MAX_CONTENT + (TW_SAVE_MAX_CONTENT >> 6) };

static uint32_t checksum(const uint8_t *file, size_t size) {
    return tw_crc32(0, file + TW_SAVE_CONTENT_SIZE_AT, size - TW_SAVE_CONTENT_SIZE_AT);
}

static tw_result wrap(const tw_buffer *content, tw_buffer *file, tw_error *err) {
    if (content->failed) return tw_no_memory(err);
    if (content->size > TW_SAVE_MAX_CONTENT) {
        return tw_fail(err, TW_ERR_LIMIT, "the world is larger than a save's limit of 1 GiB");
    }

    size_t room = ZSTD_compressBound(content->size);
    uint8_t *bytes = tw_buffer_extend(file, TW_SAVE_HEADER_SIZE + room);
    if (!bytes) return tw_no_memory(err);
    size_t packed = ZSTD_compress(bytes + TW_SAVE_HEADER_SIZE, room, content->data, content->size,
                                  ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(packed)) return tw_no_memory(err);
    file->size = TW_SAVE_HEADER_SIZE + packed;

    memcpy(bytes, TW_SAVE_MAGIC, TW_SAVE_VERSION_AT);
    tw_store_uint(bytes + TW_SAVE_VERSION_AT, TW_SAVE_VERSION, 4);
    tw_store_uint(bytes + TW_SAVE_CONTENT_SIZE_AT, content->size, 8);
    tw_store_uint(bytes + TW_SAVE_CHECKSUM_AT, checksum(bytes, file->size), 4);
    return TW_OK;
}

tw_result tw_world_save_bytes(const tw_world *world,
                              tw_result (*take)(void *user, const void *bytes, size_t size,
                                                tw_error *err),
                              void *user, tw_error *err) {
    const tw_world_desc *desc = tw_world_describe(world);
    if (!desc->schema) return tw_fail(err, TW_ERR_ARGUMENT, "a save needs a world with a schema");
    if (tw_schema_print_stored(desc->schema, 0, NULL, 0) > TW_SCHEMA_MAX_TEXT_BYTES) {
        return tw_fail(err, TW_ERR_LIMIT, "a save's schema is at most %d bytes as flat text",
                       TW_SCHEMA_MAX_TEXT_BYTES);
    }

    tw_buffer content = {.allocator = &desc->allocator}, file = content;
    tw_save_write_content(world, &content);
    tw_result result = wrap(&content, &file, err);
    tw_buffer_free(&content);

    if (result == TW_OK) result = take(user, file.data, file.size, err);
    tw_buffer_free(&file);
    return result;
}

typedef struct destination {
    const char *path;
    uint32_t flags;
} destination;

static tw_result write_file(void *user, const void *bytes, size_t size, tw_error *err) {
    const destination *to = user;
    return tw_file_write(to->path, bytes, size, to->flags, err);
}

tw_result tw_world_save(const tw_world *world, const char *path, bool overwrite, tw_error *err) {
    destination to = {path, overwrite ? TW_FILE_OVERWRITE : 0};
    return tw_world_save_bytes(world, write_file, &to, err);
}

static uint32_t version_of(const uint8_t *file) {
    return (uint32_t)tw_load_uint(file + TW_SAVE_VERSION_AT, 4);
}

static bool is_save(const uint8_t *file, size_t size) {
    return size >= TW_SAVE_HEADER_SIZE && memcmp(file, TW_SAVE_MAGIC, TW_SAVE_VERSION_AT) == 0;
}

static tw_result check_header(const uint8_t *file, size_t size, tw_error *err) {
    if (!is_save(file, size)) {
        return tw_fail(err, TW_ERR_FORMAT, "this is not a Tickwire save");
    }
    uint32_t version = version_of(file);
    if (version < 1 || version > TW_SAVE_VERSION) {
        return tw_fail(err, TW_ERR_VERSION,
                       "the save has format version %u; this build reads 1 to %d", version,
                       TW_SAVE_VERSION);
    }
    if (tw_load_uint(file + TW_SAVE_CHECKSUM_AT, 4) != checksum(file, size)) {
        return tw_fail(err, TW_ERR_FORMAT, "the save is damaged or cut short");
    }
    if (tw_load_uint(file + TW_SAVE_CONTENT_SIZE_AT, 8) > TW_SAVE_MAX_CONTENT) {
        return tw_fail(err, TW_ERR_LIMIT, "the save claims more than the limit of 1 GiB");
    }
    return TW_OK;
}

/* In steps, so that memory follows what the frame holds and not what the header claims. */
static tw_result unwrap(const uint8_t *file, size_t size, tw_buffer *content, tw_error *err) {
    uint64_t claimed = tw_load_uint(file + TW_SAVE_CONTENT_SIZE_AT, 8);
    ZSTD_inBuffer in = {file, size, TW_SAVE_HEADER_SIZE};
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    if (!zstd) return tw_no_memory(err);

    size_t missing = 1;
    for (bool more = true; more && content->size <= claimed;) {
        ZSTD_outBuffer out = {tw_buffer_extend(content, INFLATE_STEP), INFLATE_STEP, 0};
        if (!out.dst) break;
        missing = ZSTD_decompressStream(zstd, &out, &in);
        content->size -= INFLATE_STEP - out.pos;
        more = missing && !ZSTD_isError(missing) && (out.pos || in.pos < in.size);
    }
    ZSTD_freeDCtx(zstd);

    if (content->failed || ZSTD_getErrorCode(missing) == ZSTD_error_memory_allocation) {
        return tw_no_memory(err);
    }
    if (missing == 0 && content->size == claimed) return TW_OK;
    return tw_fail(err, TW_ERR_FORMAT, "the save does not decompress");
}

tw_result tw_world_load_bytes(tw_world *world, const void *bytes, size_t size, tw_error *err) {
    const tw_world_desc *desc = tw_world_describe(world);
    if (!desc->schema) return tw_fail(err, TW_ERR_ARGUMENT, "a save needs a world with a schema");

    tw_buffer content = {.allocator = &desc->allocator};
    tw_world *loaded = NULL;
    tw_result result = check_header(bytes, size, err);
    if (result == TW_OK) result = unwrap(bytes, size, &content, err);
    if (result == TW_OK) result = tw_world_create(desc, &loaded, err);
    if (result == TW_OK) {
        tw_cursor in = {.data = content.data, .size = content.size};
        result = tw_save_read_content(loaded, &in, version_of(bytes), err);
    }
    tw_buffer_free(&content);

    if (result == TW_OK) result = tw_world_copy(world, loaded, err);
    tw_world_destroy(loaded);
    return result;
}

tw_result tw_world_load(tw_world *world, const char *path, tw_error *err) {
    tw_buffer file = {.allocator = &tw_world_describe(world)->allocator};
    tw_result result = tw_file_read(path, MAX_FILE_SIZE, &file, err);
    if (result == TW_OK) {
        result = tw_world_load_bytes(world, file.data, file.size, err);
        if (result != TW_OK && err) tw_fail(err, result, "%s: %s", path, err->message);
    }
    tw_buffer_free(&file);
    return result;
}

tw_result tw_save_load_schema(const char *path, const tw_allocator *allocator, tw_schema **out,
                              tw_error *err) {
    *out = NULL;
    if (tw_file_is_pipe(path))
        return tw_fail(err, TW_ERR_ARGUMENT, "%s is a pipe, which can be read only once", path);

    tw_buffer file = {.allocator = allocator}, content = {.allocator = allocator};
    tw_result result = tw_file_read(path, MAX_FILE_SIZE, &file, err);
    if (result == TW_OK) {
        result = check_header(file.data, file.size, err);
        if (result == TW_OK) result = unwrap(file.data, file.size, &content, err);
        if (result == TW_OK)
            result = tw_save_read_schema(&(tw_cursor){.data = content.data, .size = content.size},
                                         allocator, out, err);
        if (!is_save(file.data, file.size)) result = TW_ERR_ARGUMENT;
        if (result != TW_OK && err) tw_fail(err, result, "%s: %s", path, err->message);
    }
    tw_buffer_free(&content);
    tw_buffer_free(&file);
    return result;
}
