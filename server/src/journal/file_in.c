/* Reads a journal's header and blocks, trusting nothing. */
#include "format.h"

#include "base/memory.h"

#include <inttypes.h>
#include <string.h>
#include <tickwire/file.h>
#include <tickwire/storage.h>

/* A block is read in steps, so that a false size takes no more memory than the file has bytes. */
enum { READ_STEP = 1 << 16, SHOWN_PATH_SIZE = 256 };

struct tw_journal {
    tw_allocator allocator;
    FILE *file;
    char name[SHOWN_PATH_SIZE];
    tw_journal_info info;

    tw_buffer header; /* which the metadata and the world point into */
    tw_metadata *metadata;
    uint32_t schema_checksum;
    uint64_t world_hash;
    tw_tick world_tick;
    tw_cursor world;

    tw_buffer block;
    tw_cursor entries;
    tw_result ending; /* once there are no more */
    tw_error why;
};

static tw_result damaged(const tw_journal *journal, tw_error *err) {
    return tw_fail(err, TW_ERR_FORMAT, "%s is damaged", journal->name);
}

static tw_result read_bytes(tw_journal *journal, size_t size, tw_buffer *out, tw_error *err) {
    tw_buffer_clear(out);
    while (out->size < size) {
        size_t step = TW_MIN(size - out->size, READ_STEP);
        uint8_t *to = tw_buffer_extend(out, step);
        if (!to) return tw_no_memory(err);
        if (fread(to, 1, step, journal->file) == step) continue;
        if (ferror(journal->file)) return tw_fail(err, TW_ERR_IO, "cannot read %s", journal->name);
        if (!journal->info.truncated) return damaged(journal, err);
        return tw_fail(err, TW_ERR_CLOSED, "%s was cut short", journal->name);
    }
    return TW_OK;
}

static tw_result read_block(tw_journal *journal, tw_buffer *out, tw_error *err) {
    tw_result result = read_bytes(journal, TW_JOURNAL_BLOCK_HEAD, out, err);
    if (result != TW_OK) return result;
    size_t size = (size_t)tw_load_uint(out->data, TW_JOURNAL_WORD);
    uint64_t checksum = tw_load_uint(out->data + TW_JOURNAL_WORD, TW_JOURNAL_WORD);
    if (size == 0) return tw_fail(err, TW_ERR_CLOSED, "%s has ended", journal->name);

    result = read_bytes(journal, size, out, err);
    if (result != TW_OK) return result;
    return tw_crc32(0, out->data, size) == checksum ? TW_OK : damaged(journal, err);
}

tw_cursor *tw_journal_entries(tw_journal *journal, tw_result *result, tw_error *err) {
    tw_cursor *entries = &journal->entries;
    if (journal->ending == TW_OK && entries->failed)
        journal->ending = damaged(journal, &journal->why);
    if (journal->ending == TW_OK && entries->at == entries->size) {
        journal->ending = read_block(journal, &journal->block, &journal->why);
        *entries = (tw_cursor){.data = journal->block.data, .size = journal->block.size};
    }
    *result = journal->ending;
    if (*result == TW_OK) return entries;
    tw_fail(err, *result, "%s", journal->why.message);
    return NULL;
}

static const char *take_text(tw_cursor *in) {
    size_t size;
    const uint8_t *text = tw_take_blob(in, &size);
    if (text && size && !text[size - 1]) return (const char *)text;
    in->failed = true;
    return "";
}

static tw_result parse_header(tw_journal *journal, tw_error *err) {
    tw_cursor in = {.data = journal->header.data, .size = journal->header.size};
    journal->schema_checksum = (uint32_t)tw_take_uint(&in, TW_JOURNAL_WORD);
    journal->info.tick_rate = (uint32_t)tw_take_varint(&in);
    uint64_t count = tw_take_varint(&in);
    if (count > (in.size - in.at) / TW_JOURNAL_WORD) return damaged(journal, err);

    journal->info.metadata_count = (uint32_t)count;
    journal->info.metadata = journal->metadata =
        tw_alloc(&journal->allocator, (size_t)count, sizeof *journal->metadata);
    if (!journal->metadata) return tw_no_memory(err);
    for (uint32_t i = 0; i < count; i++) {
        journal->metadata[i].key = take_text(&in);
        journal->metadata[i].value = take_text(&in);
    }

    journal->world_tick = tw_take_varint(&in);
    journal->world_hash = tw_take_uint(&in, sizeof journal->world_hash);
    journal->world.data = tw_take_blob(&in, &journal->world.size);
    return in.failed ? damaged(journal, err) : TW_OK;
}

static bool ends_with_empty_block(FILE *file) {
    const uint8_t empty[TW_JOURNAL_BLOCK_HEAD] = {0};
    uint8_t last[TW_JOURNAL_BLOCK_HEAD];
    if (!tw_file_seek(file, -TW_JOURNAL_BLOCK_HEAD, SEEK_END)) return false;
    bool ends = fread(last, sizeof last, 1, file) == 1 && memcmp(last, empty, sizeof last) == 0;
    tw_file_seek(file, 0, SEEK_SET);
    return ends;
}

static tw_result read_start(tw_journal *journal, tw_error *err) {
    journal->info.truncated = !ends_with_empty_block(journal->file);
    uint8_t start[TW_JOURNAL_MAGIC_SIZE + TW_JOURNAL_WORD];
    if (fread(start, sizeof start, 1, journal->file) != 1 ||
        memcmp(start, TW_JOURNAL_MAGIC, TW_JOURNAL_MAGIC_SIZE) != 0)
        return tw_fail(err, TW_ERR_FORMAT, "%s is not a Tickwire journal", journal->name);

    uint64_t version = tw_load_uint(start + TW_JOURNAL_MAGIC_SIZE, TW_JOURNAL_WORD);
    if (version != TW_JOURNAL_VERSION)
        return tw_fail(err, TW_ERR_VERSION, "%s has version %" PRIu64 ", but this build reads %d",
                       journal->name, version, TW_JOURNAL_VERSION);

    tw_result result = read_block(journal, &journal->header, err);
    if (result == TW_ERR_CLOSED) return damaged(journal, err);
    return result == TW_OK ? parse_header(journal, err) : result;
}

tw_result tw_journal_open(const char *path, const tw_allocator *allocator, tw_journal **out,
                          tw_error *err) {
    *out = NULL;
    tw_journal *journal = tw_alloc(allocator, 1, sizeof *journal);
    if (!journal) return tw_no_memory(err);
    if (allocator) journal->allocator = *allocator;
    journal->header.allocator = journal->block.allocator = &journal->allocator;
    tw_printable(path, journal->name, sizeof journal->name);

    tw_result result = tw_file_open(path, &journal->file, err);
    if (result == TW_OK) result = read_start(journal, err);
    if (result == TW_OK) *out = journal;
    if (result != TW_OK) tw_journal_close(journal);
    return result;
}

void tw_journal_close(tw_journal *journal) {
    if (!journal) return;
    tw_allocator allocator = journal->allocator;
    if (journal->file) fclose(journal->file);
    tw_free(&allocator, journal->metadata, journal->info.metadata_count, sizeof *journal->metadata);
    tw_buffer_free(&journal->header);
    tw_buffer_free(&journal->block);
    tw_free(&allocator, journal, 1, sizeof *journal);
}

const tw_journal_info *tw_journal_get_info(const tw_journal *journal) {
    return &journal->info;
}

uint32_t tw_journal_schema_checksum(const tw_journal *journal) {
    return journal->schema_checksum;
}

/* A world that the game has made alike keeps its local components. */
tw_result tw_journal_load_world(const tw_journal *journal, tw_world *world, tw_error *err) {
    if (tw_world_tick(world) == journal->world_tick && tw_world_hash(world) == journal->world_hash)
        return TW_OK;
    return tw_world_load_bytes(world, journal->world.data, journal->world.size, err);
}
