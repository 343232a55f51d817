/* What the commands share: messages, progress, and opening files. A path of "-" is standard input
 * or output. A function that returns false or NULL has said why. */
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
bool complain(const char *format, ...) TW_PRINTF(1, 2);
/* Returns TW_EXIT_USAGE. */
int wrong_usage(const char *format, ...) TW_PRINTF(1, 2);
/* Complains unless `result` is TW_OK. */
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

/* The flag that every command which reads a recording has, and its default. */
tw_setting memory_limit_setting(uint32_t *mebibytes);
enum { DEFAULT_MEMORY_MIB = 192 };

tw_replay *open_replay(const char *path, uint32_t memory_mib);
/* Warns if it was cut short. False, with no more said, if damage has been reported. */
bool replay_was_intact(const tw_replay *replay, const char *path);

/* -o and --force, for the commands that make a recording. */
tw_setting output_setting(const char **path);
tw_setting force_setting(bool *force);
/* Says that -o is required, and returns TW_EXIT_USAGE. */
int missing_output(void);
/* False if a recording may not be made at `path`. */
bool check_destination(const char *path, bool force);
bool is_pipe(const char *path);
tw_sink stream_sink(FILE *stream);

/* A recording that reaches its path only once it is whole, so a failure leaves nothing there. */
typedef struct draft_recording {
    const char *path;
    bool force;
    FILE *spool;
    tw_recorder *recorder;
} draft_recording;

/* `desc` needs no destination. End the draft even when this fails. */
bool draft_begin(draft_recording *draft, tw_recorder_desc desc);
/* Publishes it if `keep` is set, and returns whether it did. */
bool draft_end(draft_recording *draft, bool keep);

/* Copies the rest of a stream; false, with `errno` set and nothing said, on failure. */
bool copy_stream(FILE *from, FILE *to);

#endif
