#include "proto/os.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_STEP = 1 << 16, SPARE_NAME_TRIES = 100, SNIFFED_BYTES = 64 };

static tw_result fail_with_errno(tw_error *err, const char *verb, const char *path) {
    int cause = errno;
    char reason[128] = "";
    strerror_r(cause, reason, sizeof reason);

    tw_result result = TW_ERR_IO;
    if (cause == ENOENT) result = TW_ERR_NOT_FOUND;
    if (cause == EEXIST) result = TW_ERR_EXISTS;
    return tw_fail(err, result, "cannot %s %s: %s", verb, path, reason);
}

bool tw_file_exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

bool tw_file_same(const char *a, const char *b) {
    if (strcmp(a, b) == 0) return true;
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool tw_file_is_private(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

bool tw_file_is_binary(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return false;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;

    char start[SNIFFED_BYTES];
    ssize_t size = pread(file, start, sizeof start, 0);
    close(file);
    return size > 0 && memchr(start, 0, (size_t)size);
}

static tw_result read_all(int file, const char *path, size_t max_size, tw_buffer *out,
                          tw_error *err) {
    for (size_t start = out->size; out->size - start <= max_size;) {
        uint8_t *to = tw_buffer_extend(out, READ_STEP);
        if (!to) return tw_fail(err, TW_ERR_MEMORY, "out of memory for %s", path);

        ssize_t size = read(file, to, READ_STEP);
        out->size -= READ_STEP - (size > 0 ? (size_t)size : 0);
        if (size < 0 && errno != EINTR) return fail_with_errno(err, "read", path);
        if (size == 0) {
            *to = 0;
            return TW_OK;
        }
    }
    return tw_fail(err, TW_ERR_LIMIT, "%s is larger than the limit of %zu bytes", path, max_size);
}

tw_result tw_file_read(const char *path, size_t max_size, tw_buffer *out, tw_error *err) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return fail_with_errno(err, "open", path);

    size_t size_before = out->size;
    tw_result result = read_all(file, path, max_size, out, err);
    if (result != TW_OK) out->size = size_before;
    close(file);
    return result;
}

/* A new file beside `path`, and so on its file system, where a rename is atomic. */
static int create_spare(const char *path, uint32_t flags, char spare[static PATH_MAX]) {
    mode_t mode = flags & TW_FILE_PRIVATE ? 0600 : 0666;
    for (int attempt = 0; attempt < SPARE_NAME_TRIES; attempt++) {
        if (snprintf(spare, PATH_MAX, "%s.%d-%d.part", path, (int)getpid(), attempt) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            break;
        }
        int file = open(spare, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (file >= 0 || errno != EEXIST) return file;
    }
    return -1;
}

tw_result tw_file_check_writable(const char *path, bool in_place, tw_error *err) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        if (!S_ISDIR(status.st_mode)) return TW_OK;
        return tw_fail(err, TW_ERR_IO, "cannot write %s: it is a folder", path);
    }
    if (exists && in_place) {
        return access(path, W_OK) == 0 ? TW_OK : fail_with_errno(err, "write", path);
    }

    char spare[PATH_MAX];
    int file = create_spare(path, TW_FILE_PRIVATE, spare);
    if (file < 0) return fail_with_errno(err, "write", path);
    close(file);
    unlink(spare);
    return TW_OK;
}

static bool write_durably(int file, const uint8_t *bytes, size_t size) {
    for (size_t at = 0; at < size;) {
        ssize_t written = write(file, bytes + at, size - at);
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) at += (size_t)written;
    }
    return fsync(file) == 0;
}

static bool publish(const char *spare, const char *path, uint32_t flags) {
    if (flags & TW_FILE_OVERWRITE) return rename(spare, path) == 0;
    if (link(spare, path) == 0) return true;
    /* Some file systems have no links. */
    return errno != EEXIST && !tw_file_exists(path) && rename(spare, path) == 0;
}

/* Makes the new name itself survive a power cut, where the file system can. */
static void sync_folder(char *path) {
    char *slash = strrchr(path, '/');
    if (slash) slash[1] = '\0';
    int folder = open(slash ? path : ".", O_RDONLY | O_CLOEXEC);
    if (folder < 0) return;
    fsync(folder);
    close(folder);
}

tw_result tw_file_write(const char *path, const void *bytes, size_t size, uint32_t flags,
                        tw_error *err) {
    /* A rename would put a plain file in the place of a device or a pipe. */
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        return tw_fail(err, TW_ERR_IO, "cannot write %s: it is not a plain file", path);
    }

    char spare[PATH_MAX];
    int file = create_spare(path, flags, spare);
    if (file < 0) return fail_with_errno(err, "write", path);

    bool done = write_durably(file, bytes, size) && publish(spare, path, flags);
    tw_result result = done ? TW_OK : fail_with_errno(err, "write", path);
    close(file);
    unlink(spare);
    if (done) sync_folder(spare);
    return result;
}

tw_result tw_file_lock(const char *path, int *out_lock, tw_error *err) {
    char lock_path[PATH_MAX];
    snprintf(lock_path, sizeof lock_path, "%s.lock", path);
    *out_lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (*out_lock < 0) return fail_with_errno(err, "lock", path);

    while (flock(*out_lock, LOCK_EX) != 0) {
        if (errno == EINTR) continue;
        tw_result result = fail_with_errno(err, "lock", path);
        close(*out_lock);
        return result;
    }
    return TW_OK;
}

void tw_file_unlock(int lock) {
    close(lock);
}
