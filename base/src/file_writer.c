#include "base/file_writer.h"

#include "base/memory.h"

#include <string.h>

#define OPEN_WAIT_NS TW_SECOND
#define POLL_NS (100 * TW_MILLISECOND) /* for a timeout that is set during a wait */

enum {
    PIECE_SIZE = 1 << 16,
    SYNCED_BYTES_PER_MS = 1000 /* a sync shows no progress, so it gets the time of a slow disk */
};

typedef enum step { IDLE, OPEN, WRITE, SYNC, COMMIT, CLOSE } step;

struct tw_file_writer {
    tw_file_writer_desc desc;
    char *path;
    tw_thread *thread;
    uint64_t size;  /* the caller's: bytes so far */
    bool timed_out; /* the caller's */

    /* The thread's own during a step: */
    tw_new_file *file;
    tw_buffer piece;
    tw_result result; /* the first failure, after which only CLOSE does anything */
    tw_error error;
    _Atomic uint64_t progress;

    tw_mutex *mutex; /* guards the rest */
    step step;
    bool abandoned;
};

static void destroy(tw_file_writer *self) {
    tw_mutex_destroy(self->mutex);
    tw_buffer_free(&self->piece);
    tw_text_free(NULL, self->path);
    tw_free(NULL, self, 1, sizeof *self);
}

static bool is_abandoned(tw_file_writer *self) {
    tw_mutex_lock(self->mutex);
    bool abandoned = self->abandoned;
    tw_mutex_unlock(self->mutex);
    return abandoned;
}

static tw_result write_piece(tw_file_writer *self) {
    const tw_buffer *piece = &self->piece;
    if (self->file) return tw_new_file_write(self->file, piece->data, piece->size, &self->error);

    for (size_t at = 0; at < piece->size && !is_abandoned(self); self->progress++) {
        size_t taken = self->desc.sink(self->desc.user, piece->data + at, piece->size - at);
        if (taken == 0 || taken > piece->size - at)
            return tw_fail(&self->error, TW_ERR_IO, "cannot write the recording");
        at += taken;
    }
    return TW_OK;
}

static tw_result open_file(tw_file_writer *self) {
    tw_result result = TW_OK;
    if (self->path)
        result = tw_new_file_create(self->path, self->desc.flags, &self->file, &self->error);
    if (result != TW_OK || self->piece.size == 0) return result;

    result = write_piece(self);
    if (result != TW_OK || !self->file || is_abandoned(self)) return result;
    return tw_new_file_publish(self->file, &self->error);
}

static tw_result run_step(tw_file_writer *self, step next) {
    if (next == OPEN) return open_file(self);
    if (next == WRITE) return write_piece(self);
    if (!self->file) return TW_OK;
    return (next == SYNC ? tw_new_file_sync : tw_new_file_commit)(self->file, &self->error);
}

static void run(void *context) {
    tw_file_writer *self = context;
    tw_mutex_lock(self->mutex);
    while (self->step != CLOSE && !self->abandoned) {
        step next = self->step;
        if (next == IDLE) {
            tw_mutex_wait(self->mutex);
            continue;
        }
        tw_mutex_unlock(self->mutex);
        if (self->result == TW_OK) self->result = run_step(self, next);
        tw_mutex_lock(self->mutex);
        self->step = IDLE;
        tw_mutex_wake_all(self->mutex);
    }
    tw_mutex_unlock(self->mutex);

    tw_new_file_close(self->file);

    tw_mutex_lock(self->mutex);
    bool abandoned = self->abandoned;
    self->step = IDLE;
    tw_mutex_wake_all(self->mutex);
    tw_mutex_unlock(self->mutex);
    if (!abandoned) return;
    tw_thread_detach(self->thread);
    destroy(self);
}

static bool is_idle_by(tw_file_writer *self, uint64_t deadline_ns) {
    tw_mutex_lock(self->mutex);
    while (self->step != IDLE && tw_now_ns() < deadline_ns)
        tw_mutex_wait_until(self->mutex, deadline_ns);
    bool idle = self->step == IDLE;
    tw_mutex_unlock(self->mutex);
    return idle;
}

/* Time is counted in polls, so a process that was suspended does not wake to a timeout. */
static tw_result await_step(tw_file_writer *self, uint64_t extra_ms, tw_error *err) {
    uint64_t waited_ms = 0, progress = self->progress;
    while (!self->timed_out && !is_idle_by(self, tw_now_ns() + POLL_NS)) {
        uint64_t timeout_ms = *self->desc.timeout_ms, now = self->progress;
        waited_ms = timeout_ms && now == progress ? waited_ms + POLL_NS / TW_MILLISECOND : 0;
        progress = now;
        self->timed_out = timeout_ms && waited_ms >= timeout_ms + extra_ms;
    }

    if (self->timed_out) {
        char shown[256];
        return tw_fail(
            err, TW_ERR_IO, "cannot write %s: it is blocked",
            tw_printable(self->path ? self->path : "the recording", shown, sizeof shown));
    }
    if (self->result != TW_OK && err) *err = self->error;
    return self->result;
}

static void begin_step(tw_file_writer *self, step next) {
    tw_mutex_lock(self->mutex);
    self->step = next;
    tw_mutex_wake_all(self->mutex);
    tw_mutex_unlock(self->mutex);
}

tw_result tw_file_writer_open(const tw_file_writer_desc *desc, tw_file_writer **out,
                              tw_error *err) {
    *out = NULL;
    tw_file_writer *self = tw_alloc(NULL, 1, sizeof *self);
    if (!self) return tw_no_memory(err);
    self->desc = *desc;
    self->step = OPEN;
    if (desc->header) tw_put_bytes(&self->piece, desc->header->data, desc->header->size);
    if (desc->path) self->path = tw_text_copy(NULL, desc->path);
    self->mutex = tw_mutex_create(NULL);
    if (self->mutex && !self->piece.failed && (self->path || !desc->path))
        self->thread = tw_thread_start(NULL, run, self);
    if (!self->thread) {
        destroy(self);
        return tw_fail(err, TW_ERR_MEMORY, "cannot start a thread to write on");
    }

    uint64_t wait_ns = desc->path && tw_file_is_pipe(desc->path) ? 0 : OPEN_WAIT_NS;
    tw_result result = is_idle_by(self, tw_now_ns() + wait_ns) ? await_step(self, 0, err) : TW_OK;
    if (result == TW_OK) *out = self;
    if (result != TW_OK) tw_file_writer_close(self);
    return result;
}

tw_result tw_file_writer_write(tw_file_writer *writer, const void *bytes, size_t size,
                               tw_error *err) {
    tw_result result = await_step(writer, 0, err);
    for (size_t at = 0; at < size && result == TW_OK; at += PIECE_SIZE) {
        tw_buffer_clear(&writer->piece);
        tw_put_bytes(&writer->piece, (const uint8_t *)bytes + at, TW_MIN(size - at, PIECE_SIZE));
        if (writer->piece.failed) return tw_no_memory(err);
        begin_step(writer, WRITE);
        result = await_step(writer, 0, err);
    }
    writer->size += size;
    return result;
}

/* Two steps, so that a sync that was given up on cannot later replace a newer file. */
tw_result tw_file_writer_finish(tw_file_writer *writer, tw_error *err) {
    tw_result result = await_step(writer, 0, err);
    for (step next = SYNC; next <= COMMIT && result == TW_OK; next++) {
        begin_step(writer, next);
        result = await_step(writer, writer->size / SYNCED_BYTES_PER_MS, err);
    }
    return result;
}

void tw_file_writer_close(tw_file_writer *writer) {
    if (!writer) return;
    await_step(writer, 0, NULL);
    if (!writer->timed_out) {
        begin_step(writer, CLOSE);
        await_step(writer, 0, NULL);
    }

    tw_mutex_lock(writer->mutex);
    bool abandoned = writer->abandoned = writer->step != IDLE;
    if (!abandoned) writer->step = CLOSE; /* a step may have returned after its timeout */
    tw_mutex_wake_all(writer->mutex);
    tw_mutex_unlock(writer->mutex);
    if (abandoned) return;
    tw_thread_join(writer->thread);
    destroy(writer);
}

tw_result tw_file_writer_run(const tw_file_writer_desc *desc, const void *bytes, size_t size,
                             tw_error *err) {
    tw_file_writer *writer;
    tw_result result = tw_file_writer_open(desc, &writer, err);
    if (!writer) return result;
    result = tw_file_writer_write(writer, bytes, size, err);
    if (result == TW_OK) result = tw_file_writer_finish(writer, err);
    tw_file_writer_close(writer);
    return result;
}
