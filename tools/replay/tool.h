/* What the commands share: messages, progress, and opening recordings. A path of "-" is standard
 * input or output. A function that returns false or NULL has said why. */
#ifndef TOOLS_TOOL_H
#define TOOLS_TOOL_H

#include <tickwire/platform.h>
#include <tickwire/replay.h>
#include <tickwire/settings.h>

#include <inttypes.h>
#include <stdio.h>

#define PROGRAM "tickwire-replay"
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* These print one line to standard error, safe for a terminal. */
void warn(const char *format, ...) TW_PRINTF(1, 2);
/* Returns false. */
bool fail(const char *format, ...) TW_PRINTF(1, 2);
/* Returns TW_EXIT_USAGE. */
int wrong_usage(const char *format, ...) TW_PRINTF(1, 2);
/* Prints the error unless `result` is TW_OK. */
bool succeeded(tw_result result, const tw_error *err);
/* Passes on the library's warnings and errors. */
tw_logger warning_logger(void);

static inline int exit_status(bool done) {
    return done ? TW_EXIT_DONE : TW_EXIT_FAILED;
}

/* Zeroed, and freed with free(). Ends the program when there is no memory. */
void *allocate(size_t count, size_t size);
/* Makes room for `needed` items in a growing array, likewise, and returns it. */
void *reserve(void *items, size_t *capacity, size_t needed, size_t size);

/* Whether standard output still takes what is written. */
bool output_open(void);
/* Flushes it. Returns `status`, unless a write failed other than because the reader has gone. */
int finish_output(int status);

/* Shows how far long work has come, when standard error is a terminal. Set `verb`, zero the rest.
 */
typedef struct progress_meter {
    const char *verb;
    uint64_t next_ns;
    bool shown;
} progress_meter;

/* With a `total` of 0, it shows `done` itself. */
void progress_update(progress_meter *progress, uint64_t done, uint64_t total);
void progress_end(progress_meter *progress);

bool is_pipe(const char *path);
/* What messages call the file that is read from `path`. */
const char *input_name(const char *path);

/* For the commands that have viewers. */
tw_setting owner_data_setting(bool *on);
/* The flag that every command which reads a recording has, and its default. */
tw_setting memory_limit_setting(uint32_t *mebibytes);

/* Fills in where `desc` reads from, its limit and its logger. It leaves a failure to the caller. */
tw_result open_replay(const char *path, uint32_t memory_mib, tw_replay_desc desc, tw_replay **out,
                      tw_error *err);
/* Warns if it was cut short. False, with no more said, if damage has been reported. */
bool replay_was_intact(const tw_replay *replay, const char *path);

/* Copies the rest of a stream; false, with `errno` set and nothing said, on failure. */
bool copy_stream(FILE *from, FILE *to);

#endif
