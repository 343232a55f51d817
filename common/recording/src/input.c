/* Finds, checks and decompresses blocks.
 *
 * A whole file ends with a block that points to the index. Any other is surveyed when it is opened,
 * from head to head. A stream has no index, and is summed up as it passes. */
#include "input.h"

#include "base/memory.h"
#include "index.h"
#include "source.h"

#include <inttypes.h>
#include <string.h>

#define ZSTD_STATIC_LINKING_ONLY /* for a context in memory from our allocator */
#include <zstd.h>

enum { REMEMBERED_DAMAGE = 256 };

struct tw_input {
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

const char *tw_input_name(const tw_input *input) {
    return input->source.name;
}

bool tw_input_is_stream(const tw_input *input) {
    return input->source.stream;
}

void tw_input_report_damage(tw_input *input, const tw_block *block) {
    if (input->body == 0) return; /* in the header, which fails the opening */
    for (uint32_t i = 0; i < TW_MIN(input->info->damaged, REMEMBERED_DAMAGE); i++)
        if (input->damage[i] == block->offset) return;
    input->damage[input->info->damaged++ % REMEMBERED_DAMAGE] = block->offset;

    if (block->kind == TW_BLOCK_CHUNK)
        tw_log(&input->logger, TW_LOG_WARNING,
               "%s is damaged: the chunk at byte %" PRIu64 " had ticks %" PRIu64 " to %" PRIu64,
               input->source.name, block->offset, block->ticks.first, block->ticks.last);
    else
        tw_log(&input->logger, TW_LOG_WARNING, "%s is damaged at byte %" PRIu64, input->source.name,
               block->offset);
}

/* TW_ERR_FORMAT, with no message, when no intact head starts at `offset`. */
static tw_result read_head(tw_input *input, uint64_t offset, uint8_t *head, tw_block *out,
                           tw_error *err) {
    tw_result result = tw_source_read(&input->source, offset, head, TW_BLOCK_HEAD_SIZE, err);
    if (result != TW_OK) return result;
    return tw_block_unpack(head, offset, out) ? TW_OK : TW_ERR_FORMAT;
}

/* The first intact head at or after `offset` whose payload is not cut off. */
static tw_result find_block(tw_input *input, uint64_t offset, tw_block *out, tw_error *err) {
    uint8_t head[TW_BLOCK_HEAD_SIZE];
    tw_result result = read_head(input, offset, head, out, err);
    if (result == TW_ERR_FORMAT) tw_input_report_damage(input, &(tw_block){.offset = offset});

    while (result == TW_ERR_FORMAT) {
        memmove(head, head + 1, sizeof head - 1);
        result =
            tw_source_read(&input->source, offset + sizeof head, &head[sizeof head - 1], 1, err);
        if (result == TW_OK && !tw_block_unpack(head, ++offset, out)) result = TW_ERR_FORMAT;
    }

    if (result != TW_OK || input->source.stream || tw_block_end(out) <= input->info->size)
        return result;
    if (!input->info->truncated) tw_input_report_damage(input, out);
    return TW_ERR_CLOSED;
}

static tw_result decompress(tw_input *input, const tw_block *block, tw_buffer *payload,
                            tw_error *err) {
    const tw_buffer *stored = &input->stored;
    if (tw_crc32(0, stored->data, stored->size) != block->checksum) return TW_ERR_FORMAT;
    if (stored->size == 0) return block->plain_size == 0 ? TW_OK : TW_ERR_FORMAT;

    uint8_t *plain = tw_buffer_extend(payload, block->plain_size);
    if (payload->failed) return tw_no_memory(err);
    size_t size = ZSTD_decompressDCtx(input->decompressor, plain, block->plain_size, stored->data,
                                      stored->size);
    return size == block->plain_size ? TW_OK : TW_ERR_FORMAT;
}

tw_result tw_input_load(tw_input *input, const tw_block *block, tw_buffer *payload, tw_error *err) {
    tw_buffer_clear(payload);
    tw_buffer_clear(&input->stored);
    uint8_t *stored = tw_buffer_extend(&input->stored, block->stored_size);
    if (input->stored.failed) return tw_no_memory(err);

    tw_result result = tw_source_read(&input->source, block->offset + TW_BLOCK_HEAD_SIZE, stored,
                                      block->stored_size, err);
    if (result == TW_OK) result = decompress(input, block, payload, err);
    if (result == TW_ERR_FORMAT) tw_input_report_damage(input, block);
    return result;
}

/* Whether a chunk's head makes sense after `previous`, which may be NULL. */
static bool follows(const tw_block *chunk, const tw_tick_span *previous) {
    const tw_tick_span *ticks = &chunk->ticks;
    return ticks->first <= ticks->last && ticks->count > 0 &&
           ticks->count - 1 <= ticks->last - ticks->first &&
           (!previous || ticks->first > previous->last);
}

static void sum_up(tw_input *input) {
    input->info->ticks = input->index.ticks.count;
    input->info->first_tick = input->index.ticks.first;
    input->info->last_tick = input->index.ticks.last;
}

static tw_result load_index(tw_input *input, tw_error *err) {
    uint8_t head[TW_BLOCK_HEAD_SIZE];
    tw_block end;
    tw_result result = read_head(input, input->info->size - sizeof head, head, &end, err);
    if (result != TW_OK) return result;
    if (end.kind != TW_BLOCK_END || end.ticks.first > end.ticks.last) return TW_ERR_FORMAT;

    tw_block index;
    result = read_head(input, end.link, head, &index, err);
    if (result != TW_OK) return result;
    if (index.kind != TW_BLOCK_INDEX || tw_block_end(&index) != end.offset) return TW_ERR_FORMAT;

    tw_buffer payload = {.allocator = input->allocator};
    result = tw_input_load(input, &index, &payload, err);
    if (result == TW_OK && !tw_chunk_index_read(&input->index, &payload)) {
        tw_input_report_damage(input, &index);
        result = TW_ERR_FORMAT;
    }
    if (result == TW_OK) input->index.ticks = end.ticks;
    tw_buffer_free(&payload);
    return result;
}

static tw_result rebuild_index(tw_input *input, tw_error *err) {
    tw_chunk_index *index = &input->index;
    input->info->truncated = true;

    tw_block block;
    for (uint64_t offset = input->body;; offset = tw_block_end(&block)) {
        tw_result result = find_block(input, offset, &block, err);
        if (result != TW_OK) return result == TW_ERR_CLOSED ? TW_OK : result;

        if (block.kind == TW_BLOCK_CHUNK && follows(&block, index->chunks ? &index->ticks : NULL))
            tw_chunk_index_add(index, &block);
        if (block.kind == TW_BLOCK_END) break;
    }

    input->info->truncated = false;
    if (tw_block_end(&block) < input->info->size)
        tw_input_report_damage(input, &(tw_block){.offset = tw_block_end(&block)});
    return TW_OK;
}

static tw_result check_signature(tw_input *input, tw_error *err) {
    uint8_t signature[TW_SIGNATURE_SIZE];
    tw_result result = tw_source_read(&input->source, 0, signature, sizeof signature, err);
    if (result == TW_ERR_IO) return result;
    if (result != TW_OK && input->source.source.size == 0 && input->source.position == 0)
        return tw_fail(err, TW_ERR_FORMAT, "%s is not a Tickwire recording: it is empty",
                       input->source.name);
    if (result != TW_OK || memcmp(signature, TW_RECORDING_MAGIC, TW_RECORDING_MAGIC_SIZE) != 0)
        return tw_fail(err, TW_ERR_FORMAT, "%s is not a Tickwire recording", input->source.name);

    input->info->format_version = (uint32_t)tw_load_uint(signature + TW_RECORDING_MAGIC_SIZE, 4);
    if (input->info->format_version == TW_RECORDING_VERSION) return TW_OK;
    return tw_fail(err, TW_ERR_VERSION,
                   "%s is in recording format version %" PRIu32 ", but this build reads version %d",
                   input->source.name, input->info->format_version, TW_RECORDING_VERSION);
}

static tw_result load_header(tw_input *input, tw_buffer *header, tw_error *err) {
    uint8_t head[TW_BLOCK_HEAD_SIZE];
    tw_block block;
    tw_result result = read_head(input, TW_SIGNATURE_SIZE, head, &block, err);
    if (result == TW_OK && block.kind != TW_BLOCK_HEADER) result = TW_ERR_FORMAT;
    if (result == TW_OK) result = tw_input_load(input, &block, header, err);
    if (result == TW_OK) input->body = tw_block_end(&block);

    if (result != TW_ERR_CLOSED && result != TW_ERR_FORMAT) return result;
    return tw_fail(err, TW_ERR_FORMAT, "the header of %s is %s", input->source.name,
                   result == TW_ERR_CLOSED ? "cut short" : "damaged");
}

static tw_result start(tw_input *input, const tw_replay_desc *desc, tw_buffer *header,
                       tw_error *err) {
    input->workspace_size = ZSTD_estimateDCtxSize();
    input->workspace =
        tw_alloc_aligned(input->allocator, input->workspace_size, _Alignof(max_align_t));
    if (!input->workspace) return tw_no_memory(err);
    input->decompressor = ZSTD_initStaticDCtx(input->workspace, input->workspace_size);

    tw_result result = tw_source_open(&input->source, desc, err);
    if (result == TW_OK) result = check_signature(input, err);
    if (result == TW_OK) result = load_header(input, header, err);
    if (result != TW_OK || input->source.stream) return result;

    input->info->size = input->source.source.size;
    result = load_index(input, err);
    if (result == TW_ERR_FORMAT || result == TW_ERR_CLOSED) result = rebuild_index(input, err);
    sum_up(input);
    return result;
}

tw_result tw_input_open(const tw_replay_desc *desc, const tw_allocator *allocator,
                        tw_replay_info *info, tw_buffer *header, tw_input **out, tw_error *err) {
    tw_input *input = tw_alloc(allocator, 1, sizeof *input);
    if (!input) return tw_no_memory(err);
    input->allocator = input->stored.allocator = input->level.allocator = allocator;
    input->logger = desc->logger;
    input->info = info;

    tw_result result = start(input, desc, header, err);
    if (result == TW_OK)
        *out = input;
    else
        tw_input_close(input);
    return result;
}

void tw_input_close(tw_input *input) {
    if (!input) return;
    tw_source_close(&input->source);
    tw_free(input->allocator, input->workspace, 1, input->workspace_size);
    tw_buffer_free(&input->stored);
    tw_buffer_free(&input->level);
    tw_free(input->allocator, input, 1, sizeof *input);
}

/* Loads a copy of a level, through `scratch` so that a damaged one does not spoil a good one. */
static tw_result keep_level(tw_input *input, const tw_block *block, tw_buffer *scratch,
                            tw_error *err) {
    tw_result result = tw_input_load(input, block, scratch, err);
    if (result != TW_OK) return result;

    tw_buffer older = input->level;
    input->level = *scratch;
    input->level_link = block->link;
    *scratch = older;
    return TW_OK;
}

/* Every payload on the way is checked, so that playing a recording through verifies all of it. */
static tw_result walk_to_chunk(tw_input *input, uint64_t offset, const tw_tick_span *previous,
                               tw_block *block, tw_buffer *payload, tw_error *err) {
    for (;; offset = tw_block_end(block)) {
        tw_result result = find_block(input, offset, block, err);
        if (result != TW_OK) return result;
        if (block->kind == TW_BLOCK_END) return TW_ERR_CLOSED;

        if (block->kind == TW_BLOCK_CHUNK && !follows(block, previous)) {
            tw_input_report_damage(input, block);
            continue;
        }
        result = block->kind == TW_BLOCK_LEVEL ? keep_level(input, block, payload, err)
                                               : tw_input_load(input, block, payload, err);
        if (result == TW_OK ? block->kind == TW_BLOCK_CHUNK : result != TW_ERR_FORMAT)
            return result;
    }
}

static void end_stream(tw_input *input, const tw_block *last) {
    input->stream_ended = true;
    input->info->truncated = last->kind != TW_BLOCK_END;

    uint8_t extra;
    uint64_t end = tw_block_end(last);
    if (!input->info->truncated && tw_source_read(&input->source, end, &extra, 1, NULL) == TW_OK)
        tw_input_report_damage(input, &(tw_block){.offset = end});
}

tw_result tw_input_next_chunk(tw_input *input, const tw_block *previous, tw_block *out,
                              tw_buffer *payload, tw_error *err) {
    if (input->stream_ended) return TW_ERR_CLOSED;

    tw_block block = {0};
    tw_result result = walk_to_chunk(input, previous ? tw_block_end(previous) : input->body,
                                     previous ? &previous->ticks : NULL, &block, payload, err);
    if (result == TW_OK) *out = block;
    if (!input->source.stream) return result;

    if (result == TW_OK) tw_chunk_index_add(&input->index, &block);
    if (result == TW_ERR_CLOSED) end_stream(input, &block);
    input->info->size = input->source.position;
    sum_up(input);
    return result;
}

/* Looks at the heads from `offset` on. */
static tw_result last_chunk_until(tw_input *input, uint64_t offset, tw_tick tick, tw_block *out,
                                  tw_error *err) {
    tw_result found = TW_ERR_CLOSED;
    for (tw_block block;; offset = tw_block_end(&block)) {
        tw_result result = find_block(input, offset, &block, err);
        if (result != TW_OK) return result == TW_ERR_CLOSED ? found : result;
        if (block.kind == TW_BLOCK_END) return found;
        if (block.kind != TW_BLOCK_CHUNK || !follows(&block, NULL)) continue;
        if (block.ticks.first > tick) return found;

        *out = block;
        found = TW_OK;
        if (block.ticks.last >= tick) return found;
    }
}

tw_result tw_input_find_chunk(tw_input *input, tw_tick tick, tw_block *out, tw_error *err) {
    uint64_t offset = TW_MAX(tw_chunk_index_find(&input->index, tick), input->body);
    tw_result result = last_chunk_until(input, offset, tick, out, err);

    /* The head that the index names may be damaged. */
    if (result == TW_ERR_CLOSED && offset > input->body)
        result = last_chunk_until(input, input->body, tick, out, err);
    return result;
}

static tw_result fetch_level(tw_input *input, uint64_t link, tw_buffer *scratch, tw_error *err) {
    tw_block block;
    for (uint64_t offset = link;; offset = tw_block_end(&block)) {
        tw_result result = find_block(input, offset, &block, err);
        if (result != TW_OK) return result == TW_ERR_CLOSED ? TW_OK : result;
        if (block.kind != TW_BLOCK_LEVEL || block.link != link) return TW_OK;

        result = keep_level(input, &block, scratch, err);
        if (result != TW_ERR_FORMAT) return result;
    }
}

tw_result tw_input_load_level(tw_input *input, const tw_block *chunk, tw_buffer *level,
                              tw_error *err) {
    tw_result result = TW_OK;
    if (chunk->link != 0 && chunk->link != input->level_link && !input->source.stream)
        result = fetch_level(input, chunk->link, level, err);

    tw_buffer_clear(level);
    if (result != TW_OK || chunk->link == 0 || chunk->link != input->level_link) return result;
    tw_put_bytes(level, input->level.data, input->level.size);
    return level->failed ? tw_no_memory(err) : TW_OK;
}
