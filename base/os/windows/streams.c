/* `stdout` and `stderr` cannot be replaced here, so their descriptors become pipes, which a thread
 * reads. That matters on a console too, where selecting text stops all output. */
#include "win32.h"

#include <fcntl.h>
#include <io.h>

enum { PIPE_BYTES = 1 << 16, FLUSH_WAIT_MS = 2000 };

typedef struct capture {
    int original, pipe; /* 0 until it is captured */
    HANDLE drained;
    tw_stream_sink *sink;
    void *context;
} capture;

/* The streams belong to the process, and so does this. */
static capture captures[TW_STDERR + 1];

static FILE *file_of(int stream) {
    return stream == TW_STDERR ? stderr : stdout;
}

/* The printer is at the pipe's other end, so waiting would not hold it back. */
bool tw_stream_is_ready(int stream) {
    (void)stream;
    return false;
}

void tw_stream_write(int stream, const char *bytes, size_t size) {
    tw_fd_write(captures[stream].original ? captures[stream].original : stream, bytes, size);
}

static void drain(void *context) {
    capture *self = context;
    char bytes[PIPE_BYTES];
    for (int64_t size; (size = tw_fd_read(self->pipe, bytes, sizeof bytes)) > 0;)
        self->sink(self->context, bytes, (size_t)size);
    SetEvent(self->drained);
}

void tw_stream_flush(int stream) {
    capture *self = &captures[stream];
    if (!self->original) return;
    fflush(file_of(stream));
    _dup2(self->original, stream);
    WaitForSingleObject(self->drained, FLUSH_WAIT_MS); /* a child may hold the pipe open */
}

bool tw_stream_capture(int stream, tw_stream_sink *sink, void *context) {
    int original = tw_fd_duplicate(stream), ends[2];
    if (original < 0) return true; /* it is closed, and so cannot block */

    capture *self = &captures[stream];
    *self = (capture){
        .drained = CreateEventW(NULL, TRUE, FALSE, NULL), .sink = sink, .context = context};
    if (!self->drained || _pipe(ends, PIPE_BYTES, _O_BINARY | _O_NOINHERIT) != 0) {
        _close(original);
        return false;
    }

    self->pipe = ends[0];
    self->original = original;
    bool started = tw_thread_start(NULL, drain, self);
    fflush(file_of(stream));
    if (started) _dup2(ends[1], stream);
    _close(ends[1]);
    setvbuf(file_of(stream), NULL, _IONBF, 0); /* there is no buffering by lines */
    return started;
}
