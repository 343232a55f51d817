/* Where a path leads, and changing what has that name. */
#include "native.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

_Static_assert(TW_PATH_SIZE >= PATH_MAX, "realpath fills up to PATH_MAX bytes");

static bool fits(int length) {
    if (length >= TW_PATH_SIZE) errno = ENAMETOOLONG;
    return length < TW_PATH_SIZE;
}

/* Resolves all but the last part of `path`, which it spoils. */
static bool resolve_folder(char *path, char out[TW_PATH_SIZE]) {
    char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (!*name) {
        errno = ENOENT;
        return false;
    }
    if (slash) *slash = '\0';

    char folder[TW_PATH_SIZE];
    if (!realpath(!slash ? "." : slash == path ? "/" : path, folder)) return false;
    return fits(snprintf(out, TW_PATH_SIZE, "%s/%s", folder[1] ? folder : "", name));
}

static bool names_descriptor(const char *resolved) {
    return strncmp(resolved, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
           (strncmp(resolved, "/proc/", strlen("/proc/")) == 0 && strstr(resolved, "/fd/"));
}

bool tw_path_resolve(const char *path, char out[TW_PATH_SIZE], bool *is_descriptor) {
    char next[TW_PATH_SIZE];
    if (!fits(snprintf(next, sizeof next, "%s", path))) return false;

    for (int links = 0; links < MAX_LINKS; links++) {
        if (!resolve_folder(next, out)) return false;
        *is_descriptor = names_descriptor(out);
        if (*is_descriptor) return true;

        char link[TW_PATH_SIZE];
        ssize_t size = readlink(out, link, sizeof link - 1);
        if (size < 0) return errno == EINVAL || errno == ENOENT;
        link[size] = '\0';

        int folder = link[0] == '/' ? 0 : (int)(strrchr(out, '/') + 1 - out);
        if (!fits(snprintf(next, sizeof next, "%.*s%s", folder, out, link))) return false;
    }
    errno = ELOOP;
    return false;
}

bool tw_path_same_name(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

bool tw_path_may_write(const char *path) {
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
}

bool tw_file_is_private(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return false;
    /* A Kubernetes Secret or a systemd credential is given to us through its group. */
    bool is_lent = !(status.st_mode & S_IWUSR) || status.st_uid != geteuid();
    return (status.st_mode & (is_lent ? S_IWGRP | S_IRWXO : S_IRWXG | S_IRWXO)) == 0;
}

bool tw_path_delete(const char *path) {
    return unlink(path) == 0;
}

bool tw_path_rename_over(const char *from, const char *to) {
    return rename(from, to) == 0;
}

bool tw_path_rename_to_free(const char *from, const char *to) {
    if (link(from, to) == 0) {
        if (unlink(from) == 0) return true;
        int cause = errno;
        unlink(to);
        errno = cause;
        return false;
    }
    /* Some file systems have no links. */
    if (errno != EEXIST && !tw_file_exists(to)) return rename(from, to) == 0;
    errno = EEXIST;
    return false;
}

void tw_path_sync_folder(const char *folder) {
    int file = tw_fd_open(folder, TW_OPEN_READ);
    if (file < 0) return;
    fsync(file);
    close(file);
}

const char *tw_path_find_obstacle(const char *resolved, const char *folder, const char *spare) {
    struct stat outer, file;
    uid_t user = geteuid();
    if (stat(folder, &outer) == 0 && stat(resolved, &file) == 0 && (outer.st_mode & S_ISVTX) &&
        user != 0 && user != outer.st_uid && user != file.st_uid)
        return "only its owner may replace it in this folder";

    if (link(resolved, spare) != 0)
        return errno == EXDEV ? "a mounted file cannot be replaced; mount its folder" : NULL;
    unlink(spare);
    return NULL;
}
