/* Where a path leads, and changing what has that name. */
#include "win32.h"

#include <errno.h>
#include <string.h>
#include <wchar.h>

/* A virus scanner or an indexer holds a new file open for a moment. */
enum { BUSY_TRIES = 20, BUSY_WAIT_MS = 25 };
enum { PREFIX_LENGTH = 4, LONGEST_PLAIN_PATH = MAX_PATH - 12 };

static const wchar_t LONG_PREFIX[] = L"\\\\?\\";

bool tw_widen_path(const char *path, wchar_t out[TW_PATH_SIZE]) {
    wchar_t given[TW_PATH_SIZE];
    if (!tw_widen(path, given)) return false;
    DWORD length = *path ? GetFullPathNameW(given, TW_PATH_SIZE - PREFIX_LENGTH, out, NULL) : 0;
    if (!length || length >= TW_PATH_SIZE - PREFIX_LENGTH) {
        errno = length ? ENAMETOOLONG : ENOENT;
        return false;
    }
    if (length >= LONGEST_PLAIN_PATH && out[1] == L':') {
        wmemmove(out + PREFIX_LENGTH, out, length + 1);
        wmemcpy(out, LONG_PREFIX, PREFIX_LENGTH);
    }
    return true;
}

static bool narrow_path(const wchar_t *path, char out[TW_PATH_SIZE]) {
    if (wcsncmp(path, LONG_PREFIX, PREFIX_LENGTH) == 0 && path[PREFIX_LENGTH + 1] == L':')
        path += PREFIX_LENGTH;
    if (!tw_narrow(path, out)) return false;
    for (char *slash = out; (slash = strchr(slash, '\\'));) *slash = '/';
    return true;
}

static bool resolve_existing(const char *path, char out[TW_PATH_SIZE]) {
    HANDLE file = tw_open_handle(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    if (file == INVALID_HANDLE_VALUE) return false;
    wchar_t wide[TW_PATH_SIZE];
    DWORD length = GetFinalPathNameByHandleW(file, wide, TW_PATH_SIZE, 0);
    CloseHandle(file);

    /* Some drivers cannot tell, and they have no links. */
    bool known = length > 0 && length < TW_PATH_SIZE;
    return (known || tw_widen_path(path, wide)) && narrow_path(wide, out);
}

bool tw_path_resolve(const char *path, char out[TW_PATH_SIZE], bool *is_descriptor) {
    *is_descriptor = false;
    wchar_t wide[TW_PATH_SIZE];
    if (!tw_widen_path(path, wide) || !narrow_path(wide, out)) return false;
    if (strncmp(out, "//./", PREFIX_LENGTH) == 0 || resolve_existing(path, out)) return true;
    if (errno != ENOENT) return false;

    char name[TW_PATH_SIZE], folder[TW_PATH_SIZE];
    char *slash = strrchr(out, '/');
    snprintf(name, sizeof name, "%s", slash + 1);
    slash[1] = '\0';
    if (!*name || !resolve_existing(out, folder)) return false;

    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    if (snprintf(out, TW_PATH_SIZE, "%s%s%s", folder, separator, name) < TW_PATH_SIZE) return true;
    errno = ENAMETOOLONG;
    return false;
}

bool tw_path_same_name(const char *a, const char *b) {
    wchar_t first[TW_PATH_SIZE], second[TW_PATH_SIZE];
    return tw_widen(a, first) && tw_widen(b, second) &&
           CompareStringOrdinal(first, -1, second, -1, TRUE) == CSTR_EQUAL;
}

static bool can_open(const char *path, DWORD access) {
    HANDLE file = tw_open_handle(path, access, OPEN_EXISTING, 0, NULL);
    return file != INVALID_HANDLE_VALUE && CloseHandle(file);
}

bool tw_path_may_write(const char *path) {
    tw_file_status status;
    if (!tw_path_status(path, &status)) return false;
    return status.kind != TW_NODE_FILE || can_open(path, GENERIC_WRITE);
}

bool tw_path_delete(const char *path) {
    wchar_t wide[TW_PATH_SIZE];
    return tw_widen_path(path, wide) && (DeleteFileW(wide) || tw_fail_as_last_error());
}

static bool move(const char *from, const char *to, DWORD flags) {
    wchar_t source[TW_PATH_SIZE], target[TW_PATH_SIZE];
    if (!tw_widen_path(from, source) || !tw_widen_path(to, target)) return false;

    for (int tries = 1; !MoveFileExW(source, target, flags | MOVEFILE_WRITE_THROUGH); tries++) {
        tw_fail_as_last_error();
        if (tries == BUSY_TRIES || (errno != EBUSY && errno != EACCES)) return false;
        Sleep(BUSY_WAIT_MS);
    }
    return true;
}

bool tw_path_rename_over(const char *from, const char *to) {
    return move(from, to, MOVEFILE_REPLACE_EXISTING);
}

bool tw_path_rename_to_free(const char *from, const char *to) {
    return move(from, to, 0);
}

/* Each rename is written through. */
void tw_path_sync_folder(const char *folder) {
    (void)folder;
}

const char *tw_path_find_obstacle(const char *resolved, const char *folder, const char *spare) {
    (void)folder, (void)spare;
    if (can_open(resolved, DELETE)) return NULL;
    return errno == EBUSY ? "another program has it open" : "this user may not replace it";
}
