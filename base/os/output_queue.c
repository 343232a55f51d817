/* Standard output and error behind a queue each. What is printed is appended to the queue, and a
 * thread does the writing that may block. */
#include "native.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { QUEUE_BYTES = 1 << 20, BATCH_BYTES = 1 << 16, WAIT_SHARE = 50, NOTICE_SIZE = 192 };
enum { ATOMIC_WRITE_BYTES = 4096 }; /* what a pipe takes in one piece */

#define LONGEST_WAIT_NS (100 * TW_MILLISECOND)
#define EXIT_IDLE_NS (2 * TW_SECOND)
#define EXIT_AFTER_SIGNAL_NS (4 * TW_SECOND)

typedef struct queue {
    int descriptor;
    tw_thread *thread;
    char *ring;
    uint64_t added, written; /* bytes, ever */
    uint64_t written_ns;     /* when the reader last took some, or was last given a first line */
    uint64_t wait_paid_ns;   /* when the time spent waiting is down to its share again */
    uint64_t unreported;     /* dropped lines */
    bool dropping;           /* from when it is full until it is empty */
    bool closed;             /* at exit; the thread ends */
} queue;

/* The streams belong to the process, and so does this. */
static struct {
    tw_mutex *mutex; /* guards the queues; nobody holds it while writing */
    uint32_t process;
    queue out, err;
    uint64_t dropped_lines;
    bool json;
} streams;

static size_t backlog(const queue *self) {
    return (size_t)(self->added - self->written);
}

static void append(queue *self, const char *bytes, size_t size) {
    if (!backlog(self)) self->written_ns = tw_now_ns();
    for (size_t i = 0; i < size; i++) self->ring[self->added++ % QUEUE_BYTES] = bytes[i];
    tw_mutex_wake_all(streams.mutex);
}

static void count_dropped(queue *self, char byte) {
    self->unreported += byte == '\n';
    streams.dropped_lines += byte == '\n';
}

/* In the form of the server's log, which a program may be reading. */
static void report_dropped(queue *from) {
    queue *log = &streams.err;
    if (!from->unreported || from->dropping || !log->thread || log->dropping ||
        backlog(log) > QUEUE_BYTES - NOTICE_SIZE)
        return;

    char time[TW_DATE_SIZE], line[NOTICE_SIZE];
    tw_format_date(tw_wall_clock_ms(), time);
    int length = snprintf(
        line, sizeof line, "%s%s%sdropped %" PRIu64 " lines of standard %s, which was not read%s\n",
        streams.json ? "{\"time\":\"" : "", time,
        streams.json ? "\",\"level\":\"warning\",\"message\":\"" : " warning ", from->unreported,
        from == log ? "error" : "output", streams.json ? "\"}" : "");
    append(log, line, (size_t)length);
    from->unreported = 0;
}

/* Whole lines, and no more than a pipe takes in one piece, so that no other writer splits one. */
static size_t copy_lines(const queue *self, char out[ATOMIC_WRITE_BYTES]) {
    size_t size = TW_MIN(backlog(self), ATOMIC_WRITE_BYTES), lines_end = 0;
    for (size_t i = 0; i < size; i++) {
        out[i] = self->ring[(self->written + i) % QUEUE_BYTES];
        if (out[i] == '\n') lines_end = i + 1;
    }
    return lines_end && size < backlog(self) ? lines_end : size;
}

static void write_until_closed(void *context) {
    queue *self = context;
    tw_mutex_lock(streams.mutex);
    while (!self->closed) {
        char lines[ATOMIC_WRITE_BYTES];
        size_t size = copy_lines(self, lines);
        if (!size) {
            tw_mutex_wait(streams.mutex);
            continue;
        }
        tw_mutex_unlock(streams.mutex);
        tw_stream_write(self->descriptor, lines, size);
        tw_mutex_lock(streams.mutex);

        self->written += size;
        self->written_ns = tw_now_ns();
        if (self->dropping && !backlog(self)) {
            self->dropping = false;
            if (lines[size - 1] != '\n') append(self, "\n", 1);
        }
        report_dropped(&streams.err);
        report_dropped(&streams.out);
        tw_mutex_wake_all(streams.mutex);
    }
    tw_mutex_unlock(streams.mutex);
}

static bool await_written(const queue *self, uint64_t position, uint64_t deadline_ns) {
    while (self->written < position && tw_now_ns() < deadline_ns) {
        tw_mutex_wait_until(streams.mutex, deadline_ns);
    }
    return self->written >= position;
}

/* A burst loses nothing to a reader that takes a batch promptly. Any other costs one wait. */
static bool make_room(queue *self, size_t size) {
    while (!self->dropping && backlog(self) + size > QUEUE_BYTES) {
        if (!await_written(self, self->written + BATCH_BYTES, tw_now_ns() + LONGEST_WAIT_NS))
            self->dropping = true;
    }
    return !self->dropping;
}

/* While the reader keeps up, a line is out before its writer goes on. So the two streams keep their
 * order, and a crash keeps its last words. A slow disk gets only a small share of the time. */
static void await_delivery(queue *self) {
    if (self->dropping || !tw_stream_is_ready(self->descriptor)) return;

    uint64_t start_ns = tw_now_ns();
    self->wait_paid_ns = TW_MAX(self->wait_paid_ns, start_ns);
    uint64_t spent_ns = (self->wait_paid_ns - start_ns) / WAIT_SHARE;
    if (spent_ns >= LONGEST_WAIT_NS) return;

    await_written(self, self->added, start_ns + LONGEST_WAIT_NS - spent_ns);
    self->wait_paid_ns += TW_MIN(tw_now_ns() - start_ns, LONGEST_WAIT_NS) * WAIT_SHARE;
}

/* False when the caller is to write by itself, after the thread has ended at exit. */
static bool enqueue(queue *self, const char *bytes, size_t size) {
    if (self->closed) return backlog(self) > 0;

    size_t at = 0;
    while (at < size) {
        size_t part = TW_MIN(size - at, BATCH_BYTES);
        if (!make_room(self, part)) break;
        append(self, bytes + at, part);
        at += part;
    }
    while (at < size) count_dropped(self, bytes[at++]);
    await_delivery(self);
    return true;
}

static void take_printed(void *context, const char *bytes, size_t size) {
    queue *self = context;
    bool queued = tw_process_id() == streams.process; /* a fork has no threads */
    if (queued) {
        tw_mutex_lock(streams.mutex);
        queued = enqueue(self, bytes, size);
        tw_mutex_unlock(streams.mutex);
    }
    if (!queued) tw_stream_write(self->descriptor, bytes, size);
}

/* Waits for as long as the reader goes on reading, unless the process has been told to stop. */
static void close_queue(queue *self, uint64_t exit_ns) {
    if (!self->thread) return;
    tw_stream_flush(self->descriptor);

    tw_mutex_lock(streams.mutex);
    while (backlog(self) && tw_now_ns() < TW_MAX(self->written_ns, exit_ns) + EXIT_IDLE_NS &&
           !(tw_stop_signals() && tw_now_ns() > exit_ns + EXIT_AFTER_SIGNAL_NS)) {
        tw_mutex_wait_until(streams.mutex, tw_now_ns() + LONGEST_WAIT_NS);
    }
    bool blocked = backlog(self) > 0;
    for (uint64_t at = self->written; at < self->added; at++)
        count_dropped(self, self->ring[at % QUEUE_BYTES]);
    self->closed = true;
    self->dropping = false;
    if (self == &streams.out) report_dropped(self);
    tw_mutex_wake_all(streams.mutex);
    tw_mutex_unlock(streams.mutex);

    if (!blocked) tw_thread_join(self->thread);
}

static void close_queues(void) {
    if (tw_process_id() != streams.process) return;
    uint64_t exit_ns = tw_now_ns();
    close_queue(&streams.out, exit_ns);
    close_queue(&streams.err, exit_ns);
}

static bool open_queue(queue *self, int descriptor) {
    if (self->thread) return true;
    self->descriptor = descriptor;
    if (!self->ring) self->ring = tw_alloc(NULL, QUEUE_BYTES, 1);
    if (!self->ring) return false;

    tw_mutex_lock(streams.mutex);
    self->thread = tw_thread_start(NULL, write_until_closed, self);
    tw_mutex_unlock(streams.mutex);
    return self->thread && tw_stream_capture(descriptor, take_printed, self);
}

tw_result tw_queue_output(uint32_t flags, tw_error *err) {
    tw_reserve_standard_descriptors();
    if (!streams.mutex) {
        streams.process = tw_process_id();
        if (atexit(close_queues) == 0) streams.mutex = tw_mutex_create(NULL);
        if (!streams.mutex) return tw_no_memory(err);
    }
    tw_mutex_lock(streams.mutex);
    streams.json = flags & TW_QUEUE_JSON_LOG;
    tw_mutex_unlock(streams.mutex);

    bool opened = open_queue(&streams.err, TW_STDERR);
    if (opened && flags & TW_QUEUE_STDOUT) opened = open_queue(&streams.out, TW_STDOUT);
    return opened ? TW_OK : tw_no_memory(err);
}

uint64_t tw_dropped_output_lines(void) {
    if (!streams.mutex) return 0;
    tw_mutex_lock(streams.mutex);
    uint64_t lines = streams.dropped_lines;
    tw_mutex_unlock(streams.mutex);
    return lines;
}
