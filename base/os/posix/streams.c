/* `stdout` and `stderr` become streams that call a sink. The descriptors stay as they are, so a
 * child process, a sanitizer and isatty see the real thing. */
#define _GNU_SOURCE /* NOLINT: for fopencookie */
#include "native.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

typedef struct capture {
    FILE *file;
    tw_stream_sink *sink;
    void *context;
} capture;

/* The streams belong to the process, and so does this. */
static capture captures[TW_STDERR + 1];

static bool is_writable(int stream, int timeout_ms) {
    return poll(&(struct pollfd){.fd = stream, .events = POLLOUT}, 1, timeout_ms) > 0;
}

bool tw_stream_is_ready(int stream) {
    return is_writable(stream, 0);
}

void tw_stream_write(int stream, const char *bytes, size_t size) {
    for (size_t at = 0; at < size;) {
        ssize_t written = write(stream, bytes + at, size - at);
        if (written > 0) {
            at += (size_t)written;
        } else if (written < 0 && errno == EAGAIN) {
            is_writable(stream, -1);
        } else if (written == 0 || errno != EINTR) {
            return;
        }
    }
}

void tw_stream_flush(int stream) {
    if (captures[stream].file) fflush(captures[stream].file);
}

static ssize_t call_sink(void *cookie, const char *bytes, size_t size) {
    const capture *self = cookie;
    self->sink(self->context, bytes, size);
    return (ssize_t)size;
}

/* musl's standard streams cannot be replaced, so there they stay as they are. */
bool tw_stream_capture(int stream, tw_stream_sink *sink, void *context) {
    capture *self = &captures[stream];
    *self = (capture){.sink = sink, .context = context};
    self->file = fopencookie(self, "w", (cookie_io_functions_t){.write = call_sink});
    if (!self->file) return false;

    setvbuf(self->file, NULL, stream == TW_STDERR ? _IONBF : _IOLBF, 0);
#ifdef __GLIBC__
    /* So that a game's fileno(stdout) and freopen work as they do on glibc's own streams. */
    self->file->_fileno = stream;
    self->file->_wide_data = NULL;

    FILE **standard = stream == TW_STDERR ? &stderr : &stdout;
    fflush(*standard);
    *standard = self->file;
#endif
    return true;
}
