/* Messages, progress and input for all the commands. */
#include "tool.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_SIZE = 1024, PROGRESS_INTERVAL_MS = 250, DEFAULT_MEMORY_MIB = 192 };

#define CLEAR_LINE "\r\033[K"

static void say(const char *format, va_list arguments) TW_PRINTF(1, 0);

static void say(const char *format, va_list arguments) {
    char message[MESSAGE_SIZE];
    char shown[4 * MESSAGE_SIZE];
    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "%s" PROGRAM ": %s\n", tw_stderr_is_terminal() ? CLEAR_LINE : "",
            tw_printable(message, shown, sizeof shown));
}

void warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

bool fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    return false;
}

int wrong_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    return TW_EXIT_USAGE;
}

bool succeeded(tw_result result, const tw_error *err) {
    /* The library's messages are safe already, and a schema's have several lines. */
    if (result != TW_OK)
        fprintf(stderr, "%s" PROGRAM ": %s\n", tw_stderr_is_terminal() ? CLEAR_LINE : "",
                err->message);
    return result == TW_OK;
}

static void log_warning(void *user, tw_log_level level, const char *message) {
    (void)user;
    if (level >= TW_LOG_WARNING) warn("%s", message);
}

tw_logger warning_logger(void) {
    return (tw_logger){.write = log_warning};
}

static void *or_exit(void *memory) {
    if (memory) return memory;
    warn("out of memory");
    exit(TW_EXIT_FAILED);
}

void *allocate(size_t count, size_t size) {
    return or_exit(calloc(count ? count : 1, size ? size : 1));
}

void *reserve(void *items, size_t *capacity, size_t needed, size_t size) {
    if (needed <= *capacity) return items;
    *capacity = 2 * needed;
    return or_exit(realloc(items, *capacity * size));
}

bool output_open(void) {
    return !ferror(stdout);
}

int finish_output(int status) {
    /* After a failure one more write is tried, because `errno` may since have changed. */
    if (ferror(stdout)) putchar('\n');
    if (fflush(stdout) == 0 && !ferror(stdout)) return status;
#ifdef _WIN32
    if (errno == EINVAL) return status; /* its word for a closed pipe */
#endif
    if (errno == EPIPE) return status;
    return exit_status(fail("cannot write the output: %s", strerror(errno)));
}

void progress_update(progress_meter *progress, uint64_t done, uint64_t total) {
    uint64_t now_ns = tw_now_ns();
    if (now_ns < progress->next_ns) return;

    bool first = progress->next_ns == 0; /* short work shows nothing */
    progress->next_ns = now_ns + PROGRESS_INTERVAL_MS * TW_MILLISECOND;
    if (first || !tw_stderr_is_terminal()) return;

    progress->shown = true;
    if (total > 0)
        fprintf(stderr, CLEAR_LINE "%s: %.0f%%\r", progress->verb,
                100.0 * (double)done / (double)total);
    else
        fprintf(stderr, CLEAR_LINE "%s: %" PRIu64 " ticks\r", progress->verb, done);
}

void progress_end(progress_meter *progress) {
    if (progress->shown) fputs(CLEAR_LINE, stderr);
    progress->shown = false;
}

bool is_pipe(const char *path) {
    return strcmp(path, "-") == 0;
}

const char *input_name(const char *path) {
    return is_pipe(path) ? "the input" : path;
}

static size_t read_stream(void *stream, uint64_t offset, void *out, size_t size) {
    (void)offset;
    return fread(out, 1, size, stream);
}

tw_setting owner_data_setting(bool *on) {
    return (tw_setting){"owner-data", NULL, "send spectators owner-only and team-only data too",
                        .on = on};
}

tw_setting memory_limit_setting(uint32_t *mebibytes) {
    *mebibytes = DEFAULT_MEMORY_MIB;
    return (tw_setting){"memory-limit", "MIB", "refuse a recording that needs more than this",
                        .u32 = mebibytes, .min = 1};
}

tw_result open_replay(const char *path, uint32_t memory_mib, tw_replay_desc desc, tw_replay **out,
                      tw_error *err) {
    desc.memory_limit = (size_t)memory_mib << 20;
    desc.logger = warning_logger();
    if (is_pipe(path))
        desc.source = (tw_source){.read = read_stream, .user = stdin};
    else
        desc.path = path;

    return tw_replay_open(&desc, out, err);
}

bool replay_was_intact(const tw_replay *replay, const char *path) {
    const tw_replay_info *info = tw_replay_get_info(replay);
    path = input_name(path);

    if (info->truncated && info->ticks > 0)
        warn("%s was cut short after tick %" PRIu64, path, info->last_tick);
    else if (info->truncated)
        warn("%s was cut short before its first tick", path);
    return info->damaged == 0;
}

bool copy_stream(FILE *from, FILE *to) {
    char bytes[1 << 16];
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, from)) > 0;)
        if (fwrite(bytes, 1, size, to) != size) return false;
    return !ferror(from) && fflush(to) == 0;
}
