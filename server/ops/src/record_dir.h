/* --record-dir: a folder with a numbered recording for each world, and their retention.
 *
 * A recording is deleted only if its metadata holds this folder's random id and its own present
 * name. So whatever somebody else wrote, copied in or renamed stays. */
#ifndef TW_OPS_RECORD_DIR_H
#define TW_OPS_RECORD_DIR_H

#include "base/os.h"

#define TW_RETENTION_KEY "retention"

enum { TW_FOLDER_ID_SIZE = 17, TW_RETENTION_MARK_SIZE = 96 };

typedef struct tw_prune_job tw_prune_job;

/* Starts zeroed. */
typedef struct tw_record_dir {
    const char *folder; /* borrowed */
    char id[TW_FOLDER_ID_SIZE];
    uint64_t last_number;
    tw_file_claim *claim;
    tw_prune_job *job;
    tw_thread *thread;
} tw_record_dir;

/* Makes the folder if need be, and claims it. */
tw_result tw_record_dir_open(tw_record_dir *dir, const char *folder, tw_error *err);
/* Gives a running prune a few seconds. */
void tw_record_dir_close(tw_record_dir *dir, const tw_logger *logger);

/* The next recording's path, and the value of its TW_RETENTION_KEY. */
void tw_record_dir_next(tw_record_dir *dir, char path[TW_PATH_SIZE],
                        char mark[TW_RETENTION_MARK_SIZE]);

/* Starts a thread that deletes all but the newest `keep`. With `last_is_open`, that one is neither
 * counted nor touched. Call it only while no prune is running. */
void tw_record_dir_prune(tw_record_dir *dir, uint32_t keep, bool last_is_open);
/* Logs the outcome of a prune that has ended. False while one is still running after `wait_ns`. */
bool tw_record_dir_is_idle(tw_record_dir *dir, uint64_t wait_ns, const tw_logger *logger);

#endif
