/* Open files. */
#include "native.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

const char *tw_errno_text(int cause, char out[TW_ERRNO_TEXT_SIZE]) {
    *out = '\0';
    strerror_r(cause, out, TW_ERRNO_TEXT_SIZE);
    return out;
}

static tw_node_kind kind_of(mode_t mode) {
    if (S_ISREG(mode)) return TW_NODE_FILE;
    if (S_ISDIR(mode)) return TW_NODE_FOLDER;
    if (S_ISFIFO(mode)) return TW_NODE_PIPE;
    if (S_ISSOCK(mode)) return TW_NODE_SOCKET;
    return S_ISBLK(mode) ? TW_NODE_DISK : TW_NODE_DEVICE;
}

static bool describe(const struct stat *status, tw_file_status *out) {
    *out = (tw_file_status){.kind = kind_of(status->st_mode),
                            .volume = (uint64_t)status->st_dev,
                            .inode = status->st_ino,
                            .size = (uint64_t)status->st_size};
    return true;
}

bool tw_path_status(const char *path, tw_file_status *out) {
    struct stat status;
    return stat(path, &status) == 0 && describe(&status, out);
}

bool tw_fd_status(int file, tw_file_status *out) {
    struct stat status;
    return fstat(file, &status) == 0 && describe(&status, out);
}

static int open_file(const char *path, int flags, mode_t mode) {
    tw_reserve_standard_descriptors();
    int file;
    do file = open(path, flags | O_CLOEXEC | O_NOCTTY, mode);
    while (file < 0 && errno == EINTR);
    return file;
}

int tw_fd_open(const char *path, tw_open_mode mode) {
    static const int flags[] = {[TW_OPEN_READ] = O_RDONLY,
                                [TW_OPEN_PROBE] = O_RDONLY | O_NONBLOCK,
                                [TW_OPEN_UPDATE] = O_RDWR,
                                [TW_OPEN_APPEND] = O_WRONLY | O_APPEND,
                                [TW_OPEN_LOCK] = O_RDWR | O_CREAT | O_NOFOLLOW};
    int file = open_file(path, flags[mode], 0666);
    if (file >= 0 || errno != EACCES || mode != TW_OPEN_LOCK) return file;

    /* NFS locks only what is open for writing, but another user's file may be read-only. */
    file = open_file(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW, 0);
    errno = EACCES;
    return file;
}

int tw_fd_create(const char *path, const char *like, bool is_private) {
    int file = open_file(path, O_WRONLY | O_CREAT | O_EXCL, is_private || like ? 0600 : 0666);
    struct stat old;
    if (file < 0 || !like || stat(like, &old) != 0) return file;

    /* Only root can give a file away. A group that cannot be kept does not pass on its rights. */
    mode_t mode = old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
    if (fchown(file, old.st_uid, old.st_gid) != 0 && fchown(file, (uid_t)-1, old.st_gid) != 0)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    if (!is_private) fchmod(file, mode);
    return file;
}

int tw_fd_create_temporary(char out_path[TW_PATH_SIZE]) {
    const char *folder = tw_environment("TMPDIR");
    if (!folder || access(folder, W_OK) != 0) folder = "/tmp";

    snprintf(out_path, TW_PATH_SIZE, "%s/tickwire-XXXXXX", folder);
    tw_reserve_standard_descriptors();
    int file = mkstemp(out_path);
    if (file >= 0) {
        tw_close_on_exec(file);
        unlink(out_path);
    }
    return file;
}

int tw_fd_duplicate(int file) {
    return fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

int64_t tw_fd_read(int file, void *out, size_t capacity) {
    ssize_t size;
    do size = read(file, out, capacity);
    while (size < 0 && errno == EINTR);
    return size;
}

bool tw_fd_write(int file, const void *bytes, size_t size) {
    for (size_t at = 0; at < size;) {
        ssize_t written = write(file, (const uint8_t *)bytes + at, size - at);
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) at += (size_t)written;
    }
    return true;
}

bool tw_fd_rewind(int file) {
    return lseek(file, 0, SEEK_SET) == 0;
}

bool tw_fd_sync(int file) {
    return fsync(file) == 0;
}

FILE *tw_fd_stream(int file, const char *mode) {
    return fdopen(file, mode);
}

void tw_fd_close(int file) {
    close(file);
}

bool tw_fd_lock(int file, tw_lock_mode mode) {
    static const int operations[] = {[TW_LOCK_WAIT] = LOCK_EX,
                                     [TW_LOCK_TRY] = LOCK_EX | LOCK_NB,
                                     [TW_LOCK_TRY_SHARED] = LOCK_SH | LOCK_NB};
    while (flock(file, operations[mode]) != 0)
        if (errno != EINTR) return false;
    return true;
}

/* Closing alone would leave the lock with any child that was forked meanwhile. */
void tw_file_unlock(int lock) {
    flock(lock, LOCK_UN);
    close(lock);
}

bool tw_file_seek(FILE *file, int64_t offset, int whence) {
    return fseeko(file, offset, whence) == 0;
}

int64_t tw_file_tell(FILE *file) {
    return ftello(file);
}
