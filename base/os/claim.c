/* Locks and claims. Each is held on an empty file beside the one that is meant, whose own inode
 * changes with each replacement. The system drops the lock of a process that dies. */
#include "file.h"

#include "base/memory.h"

#include <errno.h>

#define SUFFIX ".lock"

enum { TRIES = 100 };

struct tw_file_claim {
    int lock;
    char path[TW_PATH_SIZE];
};

static tw_result fail_as_claimed(const char *path, tw_error *err) {
    return tw_fail_on_path(err, TW_ERR_IO, "write", path, "a running server saves to it");
}

bool tw_file_is_locked(const char *path) {
    int file = tw_fd_open(path, TW_OPEN_PROBE);
    if (file < 0) return false;
    bool locked = !tw_fd_lock(file, TW_LOCK_TRY_SHARED) && errno == EWOULDBLOCK;
    tw_file_unlock(file);
    return locked;
}

tw_result tw_file_check_unclaimed(const char *resolved, const char *path, tw_error *err) {
    char lock_path[TW_PATH_SIZE];
    bool claimed = tw_path_beside(resolved, SUFFIX, lock_path) && tw_file_is_locked(lock_path);
    return claimed ? fail_as_claimed(path, err) : TW_OK;
}

static bool is_still_named(const tw_file_claim *claim) {
    tw_file_status held, named;
    return tw_fd_status(claim->lock, &held) && tw_path_status(claim->path, &named) &&
           tw_same_inode(&held, &named);
}

static bool find_lock(const char *path, char out[TW_PATH_SIZE]) {
    char resolved[TW_PATH_SIZE];
    bool is_descriptor;
    return tw_path_resolve(path, resolved, &is_descriptor) && tw_path_beside(resolved, SUFFIX, out);
}

tw_result tw_file_lock(const char *path, int *out_lock, tw_error *err) {
    char lock_path[TW_PATH_SIZE];
    *out_lock = find_lock(path, lock_path) ? tw_fd_open(lock_path, TW_OPEN_LOCK) : -1;
    return tw_await_lock(*out_lock, path, err);
}

static tw_result take(tw_file_claim *claim, const char *path, tw_error *err) {
    if (!find_lock(path, claim->path)) return tw_fail_with_errno(err, "write", path);

    /* The last holder may delete the file between our opening and our locking it. */
    for (int attempt = 0; attempt < TRIES; attempt++) {
        claim->lock = tw_fd_open(claim->path, TW_OPEN_LOCK);
        if (claim->lock < 0) return tw_fail_with_errno(err, "write", claim->path);

        /* Any other failure is a file system that has no locks, which is no reason not to save. */
        bool taken = !tw_fd_lock(claim->lock, TW_LOCK_TRY) && errno == EWOULDBLOCK;
        if (!taken && is_still_named(claim)) return TW_OK;
        tw_fd_close(claim->lock);
        if (taken) break;
    }
    return fail_as_claimed(path, err);
}

tw_result tw_file_claim_take(const char *path, tw_file_claim **out, tw_error *err) {
    tw_file_claim *claim = tw_alloc(NULL, 1, sizeof *claim);
    tw_result result = claim ? take(claim, path, err) : tw_no_memory(err);
    *out = result == TW_OK ? claim : NULL;
    if (result != TW_OK) tw_free(NULL, claim, 1, sizeof *claim);
    return result;
}

void tw_file_claim_release(tw_file_claim *claim) {
    if (!claim) return;
    /* One with content is somebody's own file that happens to have this name. */
    tw_file_status status;
    if (is_still_named(claim) && tw_fd_status(claim->lock, &status) && status.size == 0)
        tw_path_delete(claim->path);
    tw_file_unlock(claim->lock);
    tw_free(NULL, claim, 1, sizeof *claim);
}
