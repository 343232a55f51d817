/* A running dedicated server. ops.c sets it up and takes it down, loop.c runs its ticks, and the
 * console, the metrics, the inspector and the report each read it in a file of their own. */
#ifndef TW_OPS_OPS_H
#define TW_OPS_OPS_H

#include "agones.h"
#include "http.h"
#include "json.h"
#include "log.h"
#include "options.h"
#include "saver.h"
#include "tick_stats.h"

#include <tickwire/platform.h>

enum { TW_CONSOLE_LINE_SIZE = 1024 };

typedef struct tw_console {
    char line[TW_CONSOLE_LINE_SIZE];
    size_t length; /* of the line so far, which may be more than fits */
    bool ended;
} tw_console;

/* A recording that takes no more ticks, while its end is written. */
typedef struct tw_stopped_recording {
    tw_recorder *recorder;
    bool whole; /* so far */
} tw_stopped_recording;

enum { TW_MAX_STOPPED_RECORDINGS = 16 };

typedef struct tw_ops {
    tw_match match; /* first, so that a built-in command finds the rest from it */
    const tw_ops_desc *desc;
    const tw_allocator *allocator;
    tw_settings *settings;
    tw_options options;
    tw_log_style log_style;

    tw_jobs jobs;
    tw_transport *transport;
    tw_http *http;
    tw_agones *agones;
    tw_saver saver;
    tw_file_claim *save_claim;
    bool moves_recording; /* what is at --record was never finished, and is to be kept */
    tw_stopped_recording stopped[TW_MAX_STOPPED_RECORDINGS];
    tw_console console;

    tw_pacer pacer;
    tw_liveness liveness;
    tw_tick_stats tick_stats;
    bool quitting;
} tw_ops;

/* Runs ticks until it is time to stop. */
tw_result tw_ops_run(tw_ops *ops, tw_error *err);

/* Whether --save is the file of --load. */
bool tw_ops_resumes(const tw_ops *ops);
/* Checks the paths of the outputs, and claims the save's. */
tw_result tw_ops_prepare_outputs(tw_ops *ops, tw_error *err);

/* Starts the recording of --record. */
tw_result tw_ops_begin_recording(tw_ops *ops, tw_error *err);
tw_result tw_ops_record(tw_ops *ops, const char *path, tw_error *err);
/* Never waits: tw_ops_close_recordings does the rest. */
tw_result tw_ops_stop_recording(tw_ops *ops, tw_error *err);
/* Closes the stopped recordings that are written, or with `wait` all. False if one is not whole. */
bool tw_ops_close_recordings(tw_ops *ops, bool wait);
/* A NULL `path` is that of --save. */
tw_result tw_ops_save(tw_ops *ops, const char *path, tw_error *err);

/* Runs the commands that have been typed. Never waits. */
void tw_ops_read_console(tw_ops *ops);
/* Runs each line that these bytes complete. */
void tw_ops_feed_console(tw_ops *ops, const char *typed, size_t size);

void tw_ops_write_metrics(const tw_ops *ops, tw_buffer *out);
void tw_ops_write_state(const tw_ops *ops, const char *filter, tw_buffer *out);
tw_result tw_ops_write_report(const tw_ops *ops, tw_error *err);

/* The live entities that match a filter, as members of `state`. */
void tw_inspect_entities(const tw_world *world, const char *text, json_t *state);

#endif
