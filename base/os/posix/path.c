/* Where a path leads. */
#include "file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_LINKS = 40, MAX_KEPT_NAME = 200 };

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

bool tw_path_beside(const char *resolved, const char *suffix, char out[TW_PATH_SIZE]) {
    int kept = (int)(strrchr(resolved, '/') + 1 - resolved) + MAX_KEPT_NAME;
    return fits(snprintf(out, TW_PATH_SIZE, "%.*s%s", kept, resolved, suffix));
}

/* A folder is known by its inode, since a bind mount gives it two paths. */
static const char *locate(const char *path, char scratch[TW_PATH_SIZE], struct stat *folder) {
    bool is_descriptor;
    if (!tw_path_resolve(path, scratch, &is_descriptor)) return NULL;
    char *slash = strrchr(scratch, '/');
    *slash = '\0';
    return stat(slash == scratch ? "/" : scratch, folder) == 0 ? slash + 1 : NULL;
}

bool tw_file_same(const char *a, const char *b) {
    if (strcmp(a, b) == 0) return true;
    struct stat first, second;
    if (stat(a, &first) == 0 && stat(b, &second) == 0) return tw_same_inode(&first, &second);

    char first_path[TW_PATH_SIZE], second_path[TW_PATH_SIZE];
    const char *first_name = locate(a, first_path, &first);
    const char *second_name = locate(b, second_path, &second);
    return first_name && second_name && tw_same_inode(&first, &second) &&
           strcmp(first_name, second_name) == 0;
}
