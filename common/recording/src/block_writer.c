/* Compresses payloads, and writes them as blocks. */
#include "recording/block_writer.h"

#include "base/file_writer.h"
#include "base/memory.h"
#include "index.h"

#define ZSTD_STATIC_LINKING_ONLY /* for a context in memory from our allocator */
#include <zstd.h>

/* Deltas are entropy coded already, and higher levels gain next to nothing on the rest. */
enum { COMPRESSION_LEVEL = 3 };

struct tw_block_writer {
    const tw_allocator *allocator;
    tw_file_writer *file;
    tw_buffer start; /* the bytes that come before the file is open */
    _Atomic uint32_t timeout_ms;
    uint64_t size;

    void *workspace;
    size_t workspace_size;
    ZSTD_CCtx *compressor;
    tw_buffer block; /* the one being written */

    uint32_t world;
    uint64_t level_offset;
    tw_chunk_index index;
};

static tw_result write_bytes(tw_block_writer *writer, const uint8_t *bytes, size_t size,
                             tw_error *err) {
    tw_result result = TW_OK;
    if (writer->file) {
        result = tw_file_writer_write(writer->file, bytes, size, err);
    } else {
        tw_put_bytes(&writer->start, bytes, size);
        if (writer->start.failed) result = tw_no_memory(err);
    }
    if (result == TW_OK) writer->size += size;
    return result;
}

/* Fills in the block's place, sizes and checksum, and writes it. */
static tw_result write_block(tw_block_writer *writer, tw_file_block *block,
                             const tw_buffer *payload, tw_error *err) {
    if (payload->failed) return tw_no_memory(err);
    size_t room = ZSTD_compressBound(payload->size);
    if (room > UINT32_MAX) return tw_fail(err, TW_ERR_LIMIT, "a block cannot hold 4 GiB or more");

    tw_buffer_clear(&writer->block);
    uint8_t *head = tw_buffer_extend(&writer->block, TW_BLOCK_HEAD_SIZE + room);
    if (!head) return tw_no_memory(err);

    uint8_t *stored = head + TW_BLOCK_HEAD_SIZE;
    size_t stored_size = 0;
    if (payload->size > 0) {
        stored_size = ZSTD_compressCCtx(writer->compressor, stored, room, payload->data,
                                        payload->size, COMPRESSION_LEVEL);
        if (ZSTD_isError(stored_size))
            return tw_fail(err, TW_ERR_IO, "cannot compress: %s", ZSTD_getErrorName(stored_size));
    }

    block->offset = writer->size;
    block->stored_size = (uint32_t)stored_size;
    block->plain_size = (uint32_t)payload->size;
    block->checksum = tw_crc32(0, stored, stored_size);
    tw_file_block_pack(block, head);
    return write_bytes(writer, head, TW_BLOCK_HEAD_SIZE + stored_size, err);
}

static tw_result write_start(tw_block_writer *writer, const tw_buffer *header, tw_error *err) {
    uint8_t signature[TW_SIGNATURE_SIZE] = TW_RECORDING_MAGIC;
    tw_store_uint(signature + TW_RECORDING_MAGIC_SIZE, TW_RECORDING_VERSION, 4);

    tw_result result = write_bytes(writer, signature, sizeof signature, err);
    if (result != TW_OK) return result;
    return write_block(writer, &(tw_file_block){.kind = TW_BLOCK_HEADER}, header, err);
}

static tw_result open_file(tw_block_writer *writer, const tw_recorder_desc *desc, tw_error *err) {
    const tw_file_writer_desc file = {
        .path = desc->path,
        .flags = TW_FILE_ALLOW_PIPE | (desc->overwrite ? TW_FILE_OVERWRITE : 0),
        .sink = desc->sink.write,
        .user = desc->sink.user,
        .header = &writer->start,
        .timeout_ms = &writer->timeout_ms,
    };
    tw_result result = desc->path ? tw_file_check_writable(desc->path, file.flags, err) : TW_OK;
    if (result == TW_OK) result = tw_file_writer_open(&file, &writer->file, err);
    return result == TW_ERR_NOT_FOUND ? TW_ERR_IO : result;
}

tw_result tw_block_writer_open(const tw_recorder_desc *desc, const tw_buffer *header,
                               const tw_allocator *allocator, tw_block_writer **out,
                               tw_error *err) {
    tw_block_writer *writer = tw_alloc(allocator, 1, sizeof *writer);
    if (!writer) return tw_no_memory(err);
    writer->allocator = allocator;
    writer->block.allocator = writer->start.allocator = allocator;

    writer->workspace_size = ZSTD_estimateCCtxSize(COMPRESSION_LEVEL);
    writer->workspace = tw_alloc_aligned(allocator, writer->workspace_size, TW_PLAIN_ALIGN);
    if (writer->workspace)
        writer->compressor = ZSTD_initStaticCCtx(writer->workspace, writer->workspace_size);

    tw_result result = writer->compressor ? write_start(writer, header, err) : tw_no_memory(err);
    if (result == TW_OK) result = open_file(writer, desc, err);
    tw_buffer_free(&writer->start);
    if (result == TW_OK)
        *out = writer;
    else
        tw_block_writer_close(writer);
    return result;
}

void tw_block_writer_close(tw_block_writer *writer) {
    if (!writer) return;
    tw_file_writer_close(writer->file);
    tw_free(writer->allocator, writer->workspace, 1, writer->workspace_size);
    tw_buffer_free(&writer->block);
    tw_free(writer->allocator, writer, 1, sizeof *writer);
}

tw_result tw_block_writer_world(tw_block_writer *writer, uint32_t world, const tw_buffer *level,
                                tw_error *err) {
    writer->world = world;
    writer->level_offset = level->size > 0 ? writer->size : 0;

    tw_result result = TW_OK;
    for (int copy = 0; copy < TW_LEVEL_COPIES && level->size > 0 && result == TW_OK; copy++) {
        tw_file_block block = {
            .kind = TW_BLOCK_LEVEL, .world = world, .link = writer->level_offset};
        result = write_block(writer, &block, level, err);
    }
    return result;
}

tw_result tw_block_writer_chunk(tw_block_writer *writer, tw_tick_span ticks, bool has_roster,
                                const tw_buffer *payload, tw_error *err) {
    tw_file_block block = {
        .kind = TW_BLOCK_CHUNK,
        .has_roster = has_roster,
        .ticks = ticks,
        .world = writer->world,
        .link = writer->level_offset,
    };
    tw_result result = write_block(writer, &block, payload, err);
    if (result == TW_OK) tw_chunk_index_add(&writer->index, &block);
    return result;
}

tw_result tw_block_writer_finish(tw_block_writer *writer, tw_error *err) {
    tw_buffer payload = {.allocator = writer->allocator};
    tw_chunk_index_write(&writer->index, &payload);
    tw_file_block index = {.kind = TW_BLOCK_INDEX};
    tw_result result = write_block(writer, &index, &payload, err);
    tw_buffer_free(&payload);
    if (result != TW_OK) return result;

    tw_file_block end = {.kind = TW_BLOCK_END, .ticks = writer->index.ticks, .link = index.offset};
    result = write_block(writer, &end, &(tw_buffer){0}, err);
    return result == TW_OK ? tw_file_writer_finish(writer->file, err) : result;
}

void tw_block_writer_close_file(tw_block_writer *writer) {
    tw_file_writer_close(writer->file);
    writer->file = NULL;
}

void tw_block_writer_set_timeout(tw_block_writer *writer, uint32_t timeout_ms) {
    writer->timeout_ms = timeout_ms;
}

uint64_t tw_block_writer_size(const tw_block_writer *writer) {
    return writer->size;
}
