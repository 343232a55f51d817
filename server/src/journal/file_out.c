/* Writes a journal's blocks on a thread. The memory is the C library's, as the file writer's is. */
#include "format.h"

#include "base/file_writer.h"
#include "base/memory.h"

enum { MAX_BACKLOG_BYTES = 64 << 20 };

struct tw_journal_file {
    tw_file_writer *writer;
    tw_thread *thread;
    _Atomic uint32_t timeout_ms;

    tw_mutex *mutex; /* guards the rest */
    tw_buffer waiting;
    bool closing;
    tw_result result;
    tw_error error;
};

/* The thread looks by itself, since waking it would cost the tick more than all the rest. */
#define POLL_NS (50 * TW_MILLISECOND)

static void put_block(tw_buffer *out, const tw_buffer *block) {
    tw_put_uint(out, block->size, TW_JOURNAL_WORD);
    tw_put_uint(out, 0, TW_JOURNAL_WORD);
    tw_put_bytes(out, block->data, block->size);
}

/* Fills in the checksums of the blocks from `at` on, as far as they are whole. */
static void add_checksums(tw_buffer *blocks, size_t at) {
    while (at + TW_JOURNAL_BLOCK_HEAD <= blocks->size) {
        uint8_t *head = blocks->data + at;
        size_t size = (size_t)tw_load_uint(head, TW_JOURNAL_WORD);
        at += TW_JOURNAL_BLOCK_HEAD + size;
        if (at > blocks->size) return;
        tw_store_uint(head + TW_JOURNAL_WORD, tw_crc32(0, head + TW_JOURNAL_BLOCK_HEAD, size),
                      TW_JOURNAL_WORD);
    }
}

static void write_until_closed(void *context) {
    tw_journal_file *file = context;
    tw_buffer taken = {0};
    tw_result result = TW_OK;
    tw_error error;

    tw_mutex_lock(file->mutex);
    while (result == TW_OK && (file->waiting.size || !file->closing)) {
        if (!file->waiting.size) {
            tw_mutex_wait_until(file->mutex, tw_now_ns() + POLL_NS);
            continue;
        }
        tw_buffer spare = taken;
        taken = file->waiting;
        file->waiting = spare;
        tw_buffer_clear(&file->waiting);

        tw_mutex_unlock(file->mutex);
        add_checksums(&taken, 0);
        result = tw_file_writer_write(file->writer, taken.data, taken.size, &error);
        tw_mutex_lock(file->mutex);
    }
    if (result != TW_OK) file->result = tw_fail(&file->error, result, "%s", error.message);
    tw_mutex_unlock(file->mutex);
    tw_buffer_free(&taken);
}

static void release(tw_journal_file *file) {
    tw_file_writer_close(file->writer);
    tw_mutex_destroy(file->mutex);
    tw_buffer_free(&file->waiting);
    tw_free(NULL, file, 1, sizeof *file);
}

tw_result tw_journal_file_create(const tw_journal_desc *desc, const tw_buffer *header,
                                 tw_journal_file **out, tw_error *err) {
    *out = NULL;
    tw_journal_file *file = tw_alloc(NULL, 1, sizeof *file);
    if (!file) return tw_no_memory(err);

    tw_buffer start = {0};
    tw_put_bytes(&start, TW_JOURNAL_MAGIC, TW_JOURNAL_MAGIC_SIZE);
    tw_put_uint(&start, TW_JOURNAL_VERSION, TW_JOURNAL_WORD);
    put_block(&start, header);
    add_checksums(&start, TW_JOURNAL_MAGIC_SIZE + TW_JOURNAL_WORD);
    const tw_file_writer_desc writer = {.path = desc->path,
                                        .flags = TW_FILE_PRIVATE |
                                                 (desc->overwrite ? TW_FILE_OVERWRITE : 0u),
                                        .header = &start,
                                        .timeout_ms = &file->timeout_ms};
    file->mutex = tw_mutex_create(NULL);
    tw_result result = file->mutex && !start.failed
                           ? tw_file_writer_open(&writer, &file->writer, err)
                           : tw_no_memory(err);
    tw_buffer_free(&start);

    if (result == TW_OK) file->thread = tw_thread_start(NULL, write_until_closed, file);
    if (result == TW_OK && !file->thread) result = tw_no_memory(err);
    if (result == TW_OK) *out = file;
    if (result != TW_OK) release(file);
    return result;
}

tw_result tw_journal_file_add(tw_journal_file *file, const tw_buffer *block, tw_error *err) {
    tw_mutex_lock(file->mutex);
    tw_result result = file->result;
    if (result != TW_OK) {
        tw_fail(err, result, "%s", file->error.message);
    } else if (file->waiting.size > MAX_BACKLOG_BYTES) {
        result = tw_fail(err, TW_ERR_LIMIT, "the disk is %d MiB behind", MAX_BACKLOG_BYTES >> 20);
    } else {
        put_block(&file->waiting, block);
        if (file->waiting.failed) result = tw_no_memory(err);
    }
    tw_mutex_unlock(file->mutex);
    return result;
}

tw_result tw_journal_file_close(tw_journal_file *file, bool whole, tw_error *err) {
    tw_result result = whole ? tw_journal_file_add(file, &(tw_buffer){0}, err) : TW_OK;
    atomic_store(&file->timeout_ms, TW_WRITE_TIMEOUT_MS);
    tw_mutex_lock(file->mutex);
    file->closing = true;
    tw_mutex_wake_all(file->mutex);
    tw_mutex_unlock(file->mutex);
    tw_thread_join(file->thread);

    if (file->result != TW_OK) result = tw_fail(err, file->result, "%s", file->error.message);
    if (result == TW_OK) result = tw_file_writer_finish(file->writer, err);
    release(file);
    return result;
}
