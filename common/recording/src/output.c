/* Compresses payloads, and writes them as blocks. */
#include "recording/output.h"

#include "base/file_writer.h"
#include "base/memory.h"
#include "index.h"

#define ZSTD_STATIC_LINKING_ONLY /* for a context in memory from our allocator */
#include <zstd.h>

/* Records are entropy coded already, and higher levels gain next to nothing on the rest. */
enum { COMPRESSION_LEVEL = 3 };

struct tw_output {
    const tw_allocator *allocator;
    tw_file_writer *writer;
    tw_buffer start; /* the bytes that come before there is a writer */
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

static tw_result write_bytes(tw_output *output, const uint8_t *bytes, size_t size, tw_error *err) {
    tw_result result = TW_OK;
    if (output->writer) {
        result = tw_file_writer_write(output->writer, bytes, size, err);
    } else {
        tw_put_bytes(&output->start, bytes, size);
        if (output->start.failed) result = tw_no_memory(err);
    }
    if (result == TW_OK) output->size += size;
    return result;
}

/* Fills in the block's place, sizes and checksum, and writes it. */
static tw_result write_block(tw_output *output, tw_block *block, const tw_buffer *payload,
                             tw_error *err) {
    if (payload->failed) return tw_no_memory(err);
    size_t room = ZSTD_compressBound(payload->size);
    if (room > UINT32_MAX) return tw_fail(err, TW_ERR_LIMIT, "a block cannot hold 4 GiB or more");

    tw_buffer_clear(&output->block);
    uint8_t *head = tw_buffer_extend(&output->block, TW_BLOCK_HEAD_SIZE + room);
    if (!head) return tw_no_memory(err);

    uint8_t *stored = head + TW_BLOCK_HEAD_SIZE;
    size_t stored_size = 0;
    if (payload->size > 0) {
        stored_size = ZSTD_compressCCtx(output->compressor, stored, room, payload->data,
                                        payload->size, COMPRESSION_LEVEL);
        if (ZSTD_isError(stored_size))
            return tw_fail(err, TW_ERR_IO, "cannot compress: %s", ZSTD_getErrorName(stored_size));
    }

    block->offset = output->size;
    block->stored_size = (uint32_t)stored_size;
    block->plain_size = (uint32_t)payload->size;
    block->checksum = tw_crc32(0, stored, stored_size);
    tw_block_pack(block, head);
    return write_bytes(output, head, TW_BLOCK_HEAD_SIZE + stored_size, err);
}

static tw_result write_start(tw_output *output, const tw_buffer *header, tw_error *err) {
    uint8_t signature[TW_SIGNATURE_SIZE] = TW_RECORDING_MAGIC;
    tw_store_uint(signature + TW_RECORDING_MAGIC_SIZE, TW_RECORDING_VERSION, 4);

    tw_result result = write_bytes(output, signature, sizeof signature, err);
    if (result != TW_OK) return result;
    return write_block(output, &(tw_block){.kind = TW_BLOCK_HEADER}, header, err);
}

static tw_result open_writer(tw_output *output, const tw_recorder_desc *desc, tw_error *err) {
    const tw_file_writer_desc writer = {
        .path = desc->path,
        .flags = TW_FILE_ALLOW_PIPE | (desc->overwrite ? TW_FILE_OVERWRITE : 0),
        .sink = desc->sink.write,
        .user = desc->sink.user,
        .header = &output->start,
        .timeout_ms = &output->timeout_ms,
    };
    tw_result result = desc->path ? tw_file_check_writable(desc->path, writer.flags, err) : TW_OK;
    if (result == TW_OK) result = tw_file_writer_open(&writer, &output->writer, err);
    return result == TW_ERR_NOT_FOUND ? TW_ERR_IO : result;
}

tw_result tw_output_open(const tw_recorder_desc *desc, const tw_buffer *header,
                         const tw_allocator *allocator, tw_output **out, tw_error *err) {
    tw_output *output = tw_alloc(allocator, 1, sizeof *output);
    if (!output) return tw_no_memory(err);
    output->allocator = allocator;
    output->block.allocator = output->start.allocator = allocator;

    output->workspace_size = ZSTD_estimateCCtxSize(COMPRESSION_LEVEL);
    output->workspace = tw_alloc_aligned(allocator, output->workspace_size, _Alignof(max_align_t));
    if (output->workspace)
        output->compressor = ZSTD_initStaticCCtx(output->workspace, output->workspace_size);

    tw_result result = output->compressor ? write_start(output, header, err) : tw_no_memory(err);
    if (result == TW_OK) result = open_writer(output, desc, err);
    tw_buffer_free(&output->start);
    if (result == TW_OK)
        *out = output;
    else
        tw_output_close(output);
    return result;
}

void tw_output_close(tw_output *output) {
    if (!output) return;
    tw_file_writer_close(output->writer);
    tw_free(output->allocator, output->workspace, 1, output->workspace_size);
    tw_buffer_free(&output->block);
    tw_free(output->allocator, output, 1, sizeof *output);
}

tw_result tw_output_world(tw_output *output, uint32_t world, const tw_buffer *level,
                          tw_error *err) {
    output->world = world;
    output->level_offset = level->size > 0 ? output->size : 0;

    tw_result result = TW_OK;
    for (int copy = 0; copy < TW_LEVEL_COPIES && level->size > 0 && result == TW_OK; copy++) {
        tw_block block = {.kind = TW_BLOCK_LEVEL, .world = world, .link = output->level_offset};
        result = write_block(output, &block, level, err);
    }
    return result;
}

tw_result tw_output_chunk(tw_output *output, tw_tick_span ticks, const tw_buffer *payload,
                          tw_error *err) {
    tw_block block = {
        .kind = TW_BLOCK_CHUNK,
        .ticks = ticks,
        .world = output->world,
        .link = output->level_offset,
    };
    tw_result result = write_block(output, &block, payload, err);
    if (result == TW_OK) tw_chunk_index_add(&output->index, &block);
    return result;
}

tw_result tw_output_finish(tw_output *output, tw_error *err) {
    tw_buffer payload = {.allocator = output->allocator};
    tw_chunk_index_write(&output->index, &payload);
    tw_block index = {.kind = TW_BLOCK_INDEX};
    tw_result result = write_block(output, &index, &payload, err);
    tw_buffer_free(&payload);
    if (result != TW_OK) return result;

    tw_block end = {.kind = TW_BLOCK_END, .ticks = output->index.ticks, .link = index.offset};
    result = write_block(output, &end, &(tw_buffer){0}, err);
    return result == TW_OK ? tw_file_writer_finish(output->writer, err) : result;
}

void tw_output_close_file(tw_output *output) {
    tw_file_writer_close(output->writer);
    output->writer = NULL;
}

void tw_output_set_timeout(tw_output *output, uint32_t timeout_ms) {
    output->timeout_ms = timeout_ms;
}

uint64_t tw_output_size(const tw_output *output) {
    return output->size;
}
