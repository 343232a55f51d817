/* A running dedicated server. ops.c sets it up and takes it down, loop.c runs its ticks, and the
 * console, the metrics, the inspector and the report each read it in a file of their own. */
#ifndef TW_OPS_OPS_H
#define TW_OPS_OPS_H

#include "agones.h"
#include "base/memory.h"
#include "console.h"
#include "http.h"
#include "json.h"
#include "log.h"
#include "options.h"
#include "rcon.h"
#include "record_dir.h"
#include "saver.h"
#include "tick_stats.h"

#include <inttypes.h>
#include <tickwire/journal.h>
#include <tickwire/platform.h>

/* A recording that takes no more ticks, while its end is written. */
typedef struct tw_stopped_recording {
    tw_recorder *recorder;
    char *path; /* NULL for one that the game started */
    bool whole; /* so far */
    bool failure_counted;
} tw_stopped_recording;

enum { TW_MAX_STOPPED_RECORDINGS = 16 };

typedef struct tw_recordings {
    tw_stopped_recording stopped[TW_MAX_STOPPED_RECORDINGS];
    bool moves_earlier; /* what is at --record is the last run's, and is to be kept */
    tw_record_dir dir;
    bool in_dir; /* the present recording is the folder's */
    bool prune_due;

    char *path;                  /* of the present one */
    bool expected;               /* one is running, or should be */
    uint64_t bytes, progress_ns; /* how much of it is written, and when that last grew */
    uint64_t failures;
    bool failure_counted; /* of the present one */
} tw_recordings;

struct tw_ops {
    tw_match match; /* first, so that a built-in command finds the rest from it */
    const tw_ops_desc *desc;
    const tw_allocator *allocator;
    tw_settings *settings;
    tw_options options;
    tw_log_style log_style;

    tw_jobs jobs;
    tw_transport *transport, *web;
    uint32_t client_capacity; /* of the transport */
    tw_rcon *rcon;
    uint64_t next_advertise_ns;
    tw_http *http;
    tw_agones *agones;
    tw_saver saver;
    tw_file_claim *save_claim;
    tw_recordings recordings;
    tw_console console;
    tw_journal *rerun;
    bool moves_journal; /* what is at --journal is the last run's, and is to be kept */

    tw_pacer pacer;
    tw_liveness liveness;
    tw_tick_stats tick_stats;
    bool paused, quitting;
};

/* Runs ticks until it is time to stop. */
tw_result tw_ops_run(tw_ops *ops, tw_error *err);
/* Runs the ticks of --rerun. It goes on past a departure from the journal, and then fails. */
tw_result tw_ops_rerun(tw_ops *ops, tw_error *err);

/* Whether --save is the file of --load. */
bool tw_ops_resumes(const tw_ops *ops);
/* Checks the paths of the outputs, and claims the save's. */
tw_result tw_ops_prepare_outputs(tw_ops *ops, tw_error *err);
tw_result tw_ops_check_recording(const tw_ops *ops, const char *path, bool overwrite,
                                 tw_error *err);
tw_result tw_ops_begin_journal(tw_ops *ops, tw_error *err);
/* Copies a loaded save that has another schema, since the next save would make its losses final. */
tw_result tw_ops_back_up_migrated_save(const tw_ops *ops, tw_error *err);
/* A NULL `path` is that of --save. */
tw_result tw_ops_save(tw_ops *ops, const char *path, tw_error *err);

/* Starts the recording of --record or --record-dir, if either is given. */
tw_result tw_ops_begin_recording(tw_ops *ops, tw_error *err);
tw_result tw_ops_record(tw_ops *ops, const char *path, tw_error *err);
/* With --record-dir, goes on to the next file. A failure is logged. */
void tw_ops_record_new_world(tw_ops *ops);
/* Never waits: the next two do the rest. */
tw_result tw_ops_stop_recording(tw_ops *ops, tw_error *err);
/* Between ticks: closes what is finished, deletes what is old, and counts failures. */
void tw_ops_tend_recordings(tw_ops *ops, const tw_server_stats *stats, uint64_t now_ns);
/* At the end: waits for them all. False if one is not whole. */
bool tw_ops_finish_recordings(tw_ops *ops);

/* journal.c */
tw_result tw_ops_start_journal(tw_ops *ops, bool overwrite, tw_error *err);
void tw_ops_journal_action(tw_ops *ops, tw_action action);
/* Takes the journal's settings, before anything has used them. */
tw_result tw_ops_open_rerun(tw_ops *ops, tw_error *err);
/* Redoes the actions before the next tick. TW_ERR_CLOSED at the journal's end. */
tw_result tw_ops_rerun_next(tw_ops *ops, tw_error *err);
/* Called before the tick of --until, as a place for a debugger to stop. */
void tw_ops_last_tick(const tw_ops *ops);

/* Renews the replies to server queries, when that is due. */
void tw_ops_advertise(tw_ops *ops, uint64_t now_ns);

void tw_ops_write_metrics(const tw_ops *ops, tw_buffer *out);
void tw_ops_write_state(const tw_ops *ops, const char *filter, tw_buffer *out);
/* For tw_map_copy_to_json. */
void tw_ops_copy_map(const tw_ops *ops, tw_player viewer, tw_buffer *out);
tw_result tw_ops_write_report(const tw_ops *ops, tw_error *err);

/* The live entities that match a filter, as members of `state`. */
void tw_inspect_entities(const tw_world *world, const char *text, json_t *state);

#endif
