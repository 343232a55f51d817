/* Names beside a file, and whether two paths lead to one. */
#include "file.h"

#include <errno.h>
#include <string.h>

enum { MAX_KEPT_NAME = 200 };

static int folder_length(const char *resolved) {
    return (int)(strrchr(resolved, '/') + 1 - resolved);
}

void tw_path_folder(const char *resolved, char out[TW_PATH_SIZE]) {
    snprintf(out, TW_PATH_SIZE, "%.*s", folder_length(resolved), resolved);
}

bool tw_path_beside(const char *resolved, const char *suffix, char out[TW_PATH_SIZE]) {
    int kept = folder_length(resolved) + MAX_KEPT_NAME;
    /* Half a character is no name on Windows. */
    if ((size_t)kept < strlen(resolved))
        for (int back = 0; back < 3 && (resolved[kept] & 0xC0) == 0x80; back++) kept--;
    if (snprintf(out, TW_PATH_SIZE, "%.*s%s", kept, resolved, suffix) < TW_PATH_SIZE) return true;
    errno = ENAMETOOLONG;
    return false;
}

/* A folder is known by its inode, since a bind mount gives it two paths. */
static const char *locate(const char *path, char resolved[TW_PATH_SIZE], tw_file_status *folder) {
    bool is_descriptor;
    if (!tw_path_resolve(path, resolved, &is_descriptor)) return NULL;
    char folder_path[TW_PATH_SIZE];
    tw_path_folder(resolved, folder_path);
    return tw_path_status(folder_path, folder) ? resolved + folder_length(resolved) : NULL;
}

bool tw_file_same(const char *a, const char *b) {
    if (strcmp(a, b) == 0) return true;
    tw_file_status first, second;
    if (tw_path_status(a, &first) && tw_path_status(b, &second))
        return tw_same_inode(&first, &second);

    char first_path[TW_PATH_SIZE], second_path[TW_PATH_SIZE];
    const char *first_name = locate(a, first_path, &first);
    const char *second_name = locate(b, second_path, &second);
    return first_name && second_name && tw_same_inode(&first, &second) &&
           tw_path_same_name(first_name, second_name);
}

const char *tw_path_name(const char *path) {
    const char *name = path + strlen(path);
    while (name > path && !strchr(TW_PATH_SEPARATORS, name[-1])) name--;
    return name;
}
