/* What the sources that deal with files share. */
#ifndef TW_OS_FILE_H
#define TW_OS_FILE_H

#include "native.h"

/* "cannot VERB PATH: REASON" */
tw_result tw_fail_on_path(tw_error *err, tw_result result, const char *verb, const char *path,
                          const char *reason);
tw_result tw_fail_with_errno(tw_error *err, const char *verb, const char *path);

/* A resolved path with `suffix` added, and a long name shortened to make room for it. */
bool tw_path_beside(const char *resolved, const char *suffix, char out[TW_PATH_SIZE]);
/* A resolved path up to its last slash. */
void tw_path_folder(const char *resolved, char out[TW_PATH_SIZE]);

/* Takes the result of tw_fd_open, and closes it on failure. */
tw_result tw_await_lock(int file, const char *path, tw_error *err);
/* Whether a process, which may be this one, holds the lock on that very file. */
bool tw_file_is_locked(const char *path);
/* Fails if somebody holds the claim on a resolved path. `path` is for the message. */
tw_result tw_file_check_unclaimed(const char *resolved, const char *path, tw_error *err);

#endif
