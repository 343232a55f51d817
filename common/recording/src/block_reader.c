/* Finds, checks and decompresses blocks.
 *
 * A whole file ends with a block that points to the index. Any other is scanned when it is opened,
 * from head to head. A stream has no index, and is counted as it passes. */
#include "block_reader.h"

#include "base/memory.h"
#include "index.h"
#include "source.h"

#include <inttypes.h>
#include <string.h>

#define ZSTD_STATIC_LINKING_ONLY /* for a context in memory from our allocator */
#include <zstd.h>

enum { REMEMBERED_DAMAGE = 256 };

struct tw_block_reader {
    const tw_allocator *allocator;
    tw_logger logger;
    tw_replay_info *info;
    tw_byte_source source;
    uint64_t body; /* where the block after the header starts */
    tw_chunk_index index;

    void *workspace;
    size_t workspace_size;
    ZSTD_DCtx *decompressor;
    tw_buffer stored;

    /* The last level that was read, kept because a stream cannot go back for it. */
    tw_buffer level;
    uint64_t level_link;

    bool stream_ended;
    uint64_t damage[REMEMBERED_DAMAGE]; /* the offsets last reported */
};

const char *tw_block_reader_name(const tw_block_reader *reader) {
    return reader->source.name;
}

bool tw_block_reader_is_stream(const tw_block_reader *reader) {
    return reader->source.stream;
}

void tw_block_reader_report_damage(tw_block_reader *reader, const tw_file_block *block) {
    if (reader->body == 0) return; /* in the header, which fails the opening */
    for (uint32_t i = 0; i < TW_MIN(reader->info->damaged, REMEMBERED_DAMAGE); i++)
        if (reader->damage[i] == block->offset) return;
    reader->damage[reader->info->damaged++ % REMEMBERED_DAMAGE] = block->offset;

    if (block->kind == TW_BLOCK_CHUNK)
        tw_log(&reader->logger, TW_LOG_WARNING,
               "%s is damaged: the chunk at byte %" PRIu64 " had ticks %" PRIu64 " to %" PRIu64,
               reader->source.name, block->offset, block->ticks.first, block->ticks.last);
    else
        tw_log(&reader->logger, TW_LOG_WARNING, "%s is damaged at byte %" PRIu64,
               reader->source.name, block->offset);
}

/* TW_ERR_FORMAT, with no message, when no intact head starts at `offset`. */
static tw_result read_head(tw_block_reader *reader, uint64_t offset, uint8_t *head,
                           tw_file_block *out, tw_error *err) {
    tw_result result = tw_source_read(&reader->source, offset, head, TW_BLOCK_HEAD_SIZE, err);
    if (result != TW_OK) return result;
    return tw_file_block_unpack(head, offset, out) ? TW_OK : TW_ERR_FORMAT;
}

/* The first intact head at or after `offset` whose payload is not cut off. */
static tw_result find_block(tw_block_reader *reader, uint64_t offset, tw_file_block *out,
                            tw_error *err) {
    uint8_t head[TW_BLOCK_HEAD_SIZE];
    tw_result result = read_head(reader, offset, head, out, err);
    if (result == TW_ERR_FORMAT)
        tw_block_reader_report_damage(reader, &(tw_file_block){.offset = offset});

    while (result == TW_ERR_FORMAT) {
        memmove(head, head + 1, sizeof head - 1);
        result =
            tw_source_read(&reader->source, offset + sizeof head, &head[sizeof head - 1], 1, err);
        if (result == TW_OK && !tw_file_block_unpack(head, ++offset, out)) result = TW_ERR_FORMAT;
    }

    if (result != TW_OK || reader->source.stream || tw_file_block_end(out) <= reader->info->size)
        return result;
    if (!reader->info->truncated) tw_block_reader_report_damage(reader, out);
    return TW_ERR_CLOSED;
}

static tw_result decompress(tw_block_reader *reader, const tw_file_block *block, tw_buffer *payload,
                            tw_error *err) {
    const tw_buffer *stored = &reader->stored;
    if (tw_crc32(0, stored->data, stored->size) != block->checksum) return TW_ERR_FORMAT;
    if (stored->size == 0) return block->plain_size == 0 ? TW_OK : TW_ERR_FORMAT;

    uint8_t *plain = tw_buffer_extend(payload, block->plain_size);
    if (payload->failed) return tw_no_memory(err);
    size_t size = ZSTD_decompressDCtx(reader->decompressor, plain, block->plain_size, stored->data,
                                      stored->size);
    return size == block->plain_size ? TW_OK : TW_ERR_FORMAT;
}

tw_result tw_block_reader_load(tw_block_reader *reader, const tw_file_block *block,
                               tw_buffer *payload, tw_error *err) {
    tw_buffer_clear(payload);
    tw_buffer_clear(&reader->stored);
    uint8_t *stored = tw_buffer_extend(&reader->stored, block->stored_size);
    if (reader->stored.failed) return tw_no_memory(err);

    tw_result result = tw_source_read(&reader->source, block->offset + TW_BLOCK_HEAD_SIZE, stored,
                                      block->stored_size, err);
    if (result == TW_OK) result = decompress(reader, block, payload, err);
    if (result == TW_ERR_FORMAT) tw_block_reader_report_damage(reader, block);
    return result;
}

/* Whether a chunk's head makes sense after `previous`, which may be NULL. */
static bool follows(const tw_file_block *chunk, const tw_tick_span *previous) {
    const tw_tick_span *ticks = &chunk->ticks;
    return ticks->first <= ticks->last && ticks->count > 0 &&
           ticks->count - 1 <= ticks->last - ticks->first &&
           (!previous || ticks->first > previous->last);
}

static void update_info(tw_block_reader *reader) {
    reader->info->ticks = reader->index.ticks.count;
    reader->info->first_tick = reader->index.ticks.first;
    reader->info->last_tick = reader->index.ticks.last;
}

static tw_result load_index(tw_block_reader *reader, tw_error *err) {
    uint8_t head[TW_BLOCK_HEAD_SIZE];
    tw_file_block end;
    tw_result result = read_head(reader, reader->info->size - sizeof head, head, &end, err);
    if (result != TW_OK) return result;
    if (end.kind != TW_BLOCK_END || end.ticks.first > end.ticks.last) return TW_ERR_FORMAT;

    tw_file_block index;
    result = read_head(reader, end.link, head, &index, err);
    if (result != TW_OK) return result;
    if (index.kind != TW_BLOCK_INDEX || tw_file_block_end(&index) != end.offset)
        return TW_ERR_FORMAT;

    tw_buffer payload = {.allocator = reader->allocator};
    result = tw_block_reader_load(reader, &index, &payload, err);
    if (result == TW_OK && !tw_chunk_index_read(&reader->index, &payload)) {
        tw_block_reader_report_damage(reader, &index);
        result = TW_ERR_FORMAT;
    }
    if (result == TW_OK) reader->index.ticks = end.ticks;
    tw_buffer_free(&payload);
    return result;
}

static tw_result rebuild_index(tw_block_reader *reader, tw_error *err) {
    tw_chunk_index *index = &reader->index;
    reader->info->truncated = true;

    tw_file_block block;
    for (uint64_t offset = reader->body;; offset = tw_file_block_end(&block)) {
        tw_result result = find_block(reader, offset, &block, err);
        if (result != TW_OK) return result == TW_ERR_CLOSED ? TW_OK : result;

        if (block.kind == TW_BLOCK_CHUNK && follows(&block, index->chunks ? &index->ticks : NULL))
            tw_chunk_index_add(index, &block);
        if (block.kind == TW_BLOCK_END) break;
    }

    reader->info->truncated = false;
    if (tw_file_block_end(&block) < reader->info->size)
        tw_block_reader_report_damage(reader,
                                      &(tw_file_block){.offset = tw_file_block_end(&block)});
    return TW_OK;
}

static tw_result check_signature(tw_block_reader *reader, tw_error *err) {
    uint8_t signature[TW_SIGNATURE_SIZE];
    tw_result result = tw_source_read(&reader->source, 0, signature, sizeof signature, err);
    if (result == TW_ERR_IO) return result;
    if (result != TW_OK && reader->source.source.size == 0 && reader->source.position == 0)
        return tw_fail(err, TW_ERR_FORMAT, "%s is not a Tickwire recording: it is empty",
                       reader->source.name);
    if (result != TW_OK || memcmp(signature, TW_RECORDING_MAGIC, TW_RECORDING_MAGIC_SIZE) != 0)
        return tw_fail(err, TW_ERR_FORMAT, "%s is not a Tickwire recording", reader->source.name);

    reader->info->format_version = (uint32_t)tw_load_uint(signature + TW_RECORDING_MAGIC_SIZE, 4);
    uint32_t version = reader->info->format_version;
    if (version >= 1 && version <= TW_RECORDING_VERSION) return TW_OK;
    return tw_fail(err, TW_ERR_VERSION,
                   "%s is in recording format version %" PRIu32 ", but this build reads 1 to %d",
                   reader->source.name, version, TW_RECORDING_VERSION);
}

static tw_result load_header(tw_block_reader *reader, tw_buffer *header, tw_error *err) {
    uint8_t head[TW_BLOCK_HEAD_SIZE];
    tw_file_block block;
    tw_result result = read_head(reader, TW_SIGNATURE_SIZE, head, &block, err);
    if (result == TW_OK && block.kind != TW_BLOCK_HEADER) result = TW_ERR_FORMAT;
    if (result == TW_OK) result = tw_block_reader_load(reader, &block, header, err);
    if (result == TW_OK) reader->body = tw_file_block_end(&block);

    if (result != TW_ERR_CLOSED && result != TW_ERR_FORMAT) return result;
    return tw_fail(err, TW_ERR_FORMAT, "the header of %s is %s", reader->source.name,
                   result == TW_ERR_CLOSED ? "cut short" : "damaged");
}

static tw_result start(tw_block_reader *reader, const tw_replay_desc *desc, tw_buffer *header,
                       tw_error *err) {
    reader->workspace_size = ZSTD_estimateDCtxSize();
    reader->workspace = tw_alloc_aligned(reader->allocator, reader->workspace_size, TW_PLAIN_ALIGN);
    if (!reader->workspace) return tw_no_memory(err);
    reader->decompressor = ZSTD_initStaticDCtx(reader->workspace, reader->workspace_size);

    tw_result result = tw_source_open(&reader->source, desc, err);
    if (result == TW_OK) result = check_signature(reader, err);
    if (result == TW_OK) result = load_header(reader, header, err);
    if (result != TW_OK || reader->source.stream) return result;

    reader->info->size = reader->source.source.size;
    result = load_index(reader, err);
    if (result == TW_ERR_FORMAT || result == TW_ERR_CLOSED) result = rebuild_index(reader, err);
    update_info(reader);
    return result;
}

tw_result tw_block_reader_open(const tw_replay_desc *desc, const tw_allocator *allocator,
                               tw_replay_info *info, tw_buffer *header, tw_block_reader **out,
                               tw_error *err) {
    tw_block_reader *reader = tw_alloc(allocator, 1, sizeof *reader);
    if (!reader) return tw_no_memory(err);
    reader->allocator = reader->stored.allocator = reader->level.allocator = allocator;
    reader->logger = desc->logger;
    reader->info = info;

    tw_result result = start(reader, desc, header, err);
    if (result == TW_OK)
        *out = reader;
    else
        tw_block_reader_close(reader);
    return result;
}

void tw_block_reader_close(tw_block_reader *reader) {
    if (!reader) return;
    tw_source_close(&reader->source);
    tw_free(reader->allocator, reader->workspace, 1, reader->workspace_size);
    tw_buffer_free(&reader->stored);
    tw_buffer_free(&reader->level);
    tw_free(reader->allocator, reader, 1, sizeof *reader);
}

/* Loads a copy of a level, through `scratch` so that a damaged one does not spoil a good one. */
static tw_result keep_level(tw_block_reader *reader, const tw_file_block *block, tw_buffer *scratch,
                            tw_error *err) {
    tw_result result = tw_block_reader_load(reader, block, scratch, err);
    if (result != TW_OK) return result;

    tw_buffer older = reader->level;
    reader->level = *scratch;
    reader->level_link = block->link;
    *scratch = older;
    return TW_OK;
}

/* Every payload on the way is checked, so that playing a recording through verifies all of it. */
static tw_result walk_to_chunk(tw_block_reader *reader, uint64_t offset,
                               const tw_tick_span *previous, tw_file_block *block,
                               tw_buffer *payload, tw_error *err) {
    for (;; offset = tw_file_block_end(block)) {
        tw_result result = find_block(reader, offset, block, err);
        if (result != TW_OK) return result;
        if (block->kind == TW_BLOCK_END) return TW_ERR_CLOSED;

        if (block->kind == TW_BLOCK_CHUNK && !follows(block, previous)) {
            tw_block_reader_report_damage(reader, block);
            continue;
        }
        result = block->kind == TW_BLOCK_LEVEL ? keep_level(reader, block, payload, err)
                                               : tw_block_reader_load(reader, block, payload, err);
        if (result == TW_OK ? block->kind == TW_BLOCK_CHUNK : result != TW_ERR_FORMAT)
            return result;
    }
}

static void end_stream(tw_block_reader *reader, const tw_file_block *last) {
    reader->info->truncated = last->kind != TW_BLOCK_END;
    reader->stream_ended = !reader->info->truncated || !reader->source.follow;

    uint8_t extra;
    uint64_t end = tw_file_block_end(last);
    if (!reader->info->truncated && tw_source_read(&reader->source, end, &extra, 1, NULL) == TW_OK)
        tw_block_reader_report_damage(reader, &(tw_file_block){.offset = end});
}

tw_result tw_block_reader_next_chunk(tw_block_reader *reader, const tw_file_block *previous,
                                     tw_file_block *out, tw_buffer *payload, tw_error *err) {
    if (reader->stream_ended) return TW_ERR_CLOSED;

    tw_file_block block = {0};
    tw_result result = walk_to_chunk(reader, previous ? tw_file_block_end(previous) : reader->body,
                                     previous ? &previous->ticks : NULL, &block, payload, err);
    if (result == TW_OK) *out = block;
    if (!reader->source.stream) return result;

    if (result == TW_OK) tw_chunk_index_add(&reader->index, &block);
    if (result == TW_ERR_CLOSED) end_stream(reader, &block);
    reader->info->size = reader->source.position;
    update_info(reader);
    return result;
}

tw_result tw_block_reader_next_head(tw_block_reader *reader, tw_file_block *chunk, tw_error *err) {
    const tw_file_block previous = *chunk;
    for (uint64_t offset = previous.offset ? tw_file_block_end(&previous) : reader->body;;
         offset = tw_file_block_end(chunk)) {
        tw_result result = find_block(reader, offset, chunk, err);
        if (result != TW_OK) return result;
        if (chunk->kind == TW_BLOCK_END) return TW_ERR_CLOSED;
        if (chunk->kind == TW_BLOCK_CHUNK &&
            follows(chunk, previous.offset ? &previous.ticks : NULL))
            return TW_OK;
    }
}

/* Looks at the heads from `offset` on. */
static tw_result last_chunk_until(tw_block_reader *reader, uint64_t offset, tw_tick tick,
                                  tw_file_block *out, tw_error *err) {
    tw_result found = TW_ERR_CLOSED;
    for (tw_file_block block;; offset = tw_file_block_end(&block)) {
        tw_result result = find_block(reader, offset, &block, err);
        if (result != TW_OK) return result == TW_ERR_CLOSED ? found : result;
        if (block.kind == TW_BLOCK_END) return found;
        if (block.kind != TW_BLOCK_CHUNK || !follows(&block, NULL)) continue;
        if (block.ticks.first > tick) return found;

        *out = block;
        found = TW_OK;
        if (block.ticks.last >= tick) return found;
    }
}

tw_result tw_block_reader_find_chunk(tw_block_reader *reader, tw_tick tick, tw_file_block *out,
                                     tw_error *err) {
    uint64_t offset = TW_MAX(tw_chunk_index_find(&reader->index, tick), reader->body);
    tw_result result = last_chunk_until(reader, offset, tick, out, err);

    /* The head that the index names may be damaged. */
    if (result == TW_ERR_CLOSED && offset > reader->body)
        result = last_chunk_until(reader, reader->body, tick, out, err);
    return result;
}

static tw_result fetch_level(tw_block_reader *reader, uint64_t link, tw_buffer *scratch,
                             tw_error *err) {
    tw_file_block block;
    for (uint64_t offset = link;; offset = tw_file_block_end(&block)) {
        tw_result result = find_block(reader, offset, &block, err);
        if (result != TW_OK) return result == TW_ERR_CLOSED ? TW_OK : result;
        if (block.kind != TW_BLOCK_LEVEL || block.link != link) return TW_OK;

        result = keep_level(reader, &block, scratch, err);
        if (result != TW_ERR_FORMAT) return result;
    }
}

tw_result tw_block_reader_load_level(tw_block_reader *reader, const tw_file_block *chunk,
                                     tw_buffer *level, tw_error *err) {
    tw_result result = TW_OK;
    if (chunk->link != 0 && chunk->link != reader->level_link && !reader->source.stream)
        result = fetch_level(reader, chunk->link, level, err);

    tw_buffer_clear(level);
    if (result != TW_OK || chunk->link == 0 || chunk->link != reader->level_link) return result;
    tw_put_bytes(level, reader->level.data, reader->level.size);
    return level->failed ? tw_no_memory(err) : TW_OK;
}
