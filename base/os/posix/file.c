/* Opening and reading files, and changing a shared record in place. */
#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { READ_STEP = 1 << 16 };

tw_result tw_fail_on_path(tw_error *err, tw_result result, const char *verb, const char *path,
                          const char *reason) {
    char shown[256];
    return tw_fail(err, result, "cannot %s %s: %s", verb, tw_printable(path, shown, sizeof shown),
                   reason);
}

tw_result tw_fail_with_errno(tw_error *err, const char *verb, const char *path) {
    int cause = errno;
    char reason[128] = "";
    strerror_r(cause, reason, sizeof reason);

    tw_result result = TW_ERR_IO;
    if (cause == ENOENT) result = TW_ERR_NOT_FOUND;
    if (cause == EEXIST) result = TW_ERR_EXISTS;
    return tw_fail_on_path(err, result, verb, path, reason);
}

int tw_open(const char *path, int flags, mode_t mode) {
    tw_reserve_standard_descriptors();
    int file;
    do file = open(path, flags | O_CLOEXEC | O_NOCTTY, mode);
    while (file < 0 && errno == EINTR);
    return file;
}

bool tw_write_all(int file, const void *bytes, size_t size) {
    for (size_t at = 0; at < size;) {
        ssize_t written = write(file, (const uint8_t *)bytes + at, size - at);
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) at += (size_t)written;
    }
    return true;
}

bool tw_file_exists(const char *path) {
    struct stat status;
    return stat(path, &status) == 0;
}

bool tw_file_is_pipe(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

bool tw_file_is_private(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

int tw_file_first_byte(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return EOF;
    int file = tw_open(path, O_RDONLY, 0);
    if (file < 0) return EOF;

    uint8_t byte;
    ssize_t size = pread(file, &byte, 1, 0);
    close(file);
    return size == 1 ? byte : EOF;
}

static tw_result read_all(int file, const char *path, size_t max_size, tw_buffer *out,
                          tw_error *err) {
    for (size_t start = out->size; out->size - start <= max_size;) {
        uint8_t *to = tw_buffer_extend(out, READ_STEP);
        if (!to) return tw_fail(err, TW_ERR_MEMORY, "out of memory for %s", path);

        ssize_t size = read(file, to, READ_STEP);
        out->size -= READ_STEP - (size > 0 ? (size_t)size : 0);
        if (size < 0 && errno != EINTR) return tw_fail_with_errno(err, "read", path);
        if (size == 0) {
            *to = 0;
            return TW_OK;
        }
    }
    return tw_fail(err, TW_ERR_LIMIT, "%s is larger than the limit of %zu bytes", path, max_size);
}

tw_result tw_file_read(const char *path, size_t max_size, tw_buffer *out, tw_error *err) {
    int file = tw_open(path, O_RDONLY, 0);
    if (file < 0) return tw_fail_with_errno(err, "open", path);

    size_t size_before = out->size;
    tw_result result = read_all(file, path, max_size, out, err);
    if (result != TW_OK) out->size = size_before;
    close(file);
    return result;
}

static tw_result as_stream(int file, const char *mode, const char *path, FILE **out,
                           tw_error *err) {
    *out = file < 0 ? NULL : fdopen(file, mode);
    if (*out) return TW_OK;
    tw_result result = tw_fail_with_errno(err, "open", path);
    if (file >= 0) close(file);
    return result;
}

tw_result tw_file_open(const char *path, FILE **out, tw_error *err) {
    return as_stream(tw_open(path, O_RDONLY, 0), "rb", path, out, err);
}

tw_result tw_file_open_temporary(FILE **out, tw_error *err) {
    const char *folder = tw_environment("TMPDIR");
    if (!folder || access(folder, W_OK) != 0) folder = "/tmp";

    char path[TW_PATH_SIZE];
    snprintf(path, sizeof path, "%s/tickwire-XXXXXX", folder);
    tw_reserve_standard_descriptors();
    int file = mkstemp(path);
    if (file >= 0) {
        tw_close_on_exec(file);
        unlink(path);
    }
    return as_stream(file, "w+b", path, out, err);
}

bool tw_file_seek(FILE *file, int64_t offset, int whence) {
    return fseeko(file, offset, whence) == 0;
}

int64_t tw_file_tell(FILE *file) {
    return ftello(file);
}

tw_result tw_await_lock(int file, const char *path, tw_error *err) {
    if (file < 0) return tw_fail_with_errno(err, "lock", path);

    while (flock(file, LOCK_EX) != 0) {
        if (errno == EINTR) continue;
        tw_result result = tw_fail_with_errno(err, "lock", path);
        close(file);
        return result;
    }
    return TW_OK;
}

tw_result tw_locked_file_open(const char *path, int *out_lock, tw_error *err) {
    *out_lock = tw_open(path, O_RDWR, 0);
    return tw_await_lock(*out_lock, path, err);
}

tw_result tw_locked_file_read(int lock, const char *path, size_t max_size, tw_buffer *out,
                              tw_error *err) {
    if (lseek(lock, 0, SEEK_SET) != 0) return tw_fail_with_errno(err, "read", path);
    return read_all(lock, path, max_size, out, err);
}

tw_result tw_locked_file_write(int lock, const char *path, const void *bytes, size_t size,
                               tw_error *err) {
    bool done = lseek(lock, 0, SEEK_SET) == 0 && tw_write_all(lock, bytes, size) && !fsync(lock);
    return done ? TW_OK : tw_fail_with_errno(err, "write", path);
}

/* Closing alone would leave the lock with any child that was forked meanwhile. */
void tw_file_unlock(int lock) {
    flock(lock, LOCK_UN);
    close(lock);
}
