/* What the sources that deal with files share. A function that returns false or -1 sets errno. */
#ifndef TW_OS_FILE_H
#define TW_OS_FILE_H

#include "base/os.h"

#include <sys/stat.h>

/* "cannot VERB PATH: REASON" */
tw_result tw_fail_on_path(tw_error *err, tw_result result, const char *verb, const char *path,
                          const char *reason);
tw_result tw_fail_with_errno(tw_error *err, const char *verb, const char *path);

/* Every file is opened here: close-on-exec, and above the standard descriptors. */
int tw_open(const char *path, int flags, mode_t mode);
bool tw_write_all(int file, const void *bytes, size_t size);

static inline bool tw_same_inode(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* The absolute path, free of links, at which the file is or would be made. It stops at a link that
 * stands for an open descriptor, as /dev/stdout leads to, and then sets `*is_descriptor`. */
bool tw_path_resolve(const char *path, char out[TW_PATH_SIZE], bool *is_descriptor);
/* A resolved path with `suffix` added, and a long name shortened to make room for it. */
bool tw_path_beside(const char *resolved, const char *suffix, char out[TW_PATH_SIZE]);

/* Takes the result of tw_open, and closes it on failure. */
tw_result tw_await_lock(int file, const char *path, tw_error *err);
/* Whether a process, which may be this one, holds the lock on that very file. */
bool tw_file_is_locked(const char *path);
/* Fails if somebody holds the claim on a resolved path. `path` is for the message. */
tw_result tw_file_check_unclaimed(const char *resolved, const char *path, tw_error *err);

#endif
