#include "base/housekeeping.h"

#include "file.h"
#include "win32.h"

#include <errno.h>
#include <psapi.h>

tw_result tw_folder_create(const char *path, tw_error *err) {
    tw_file_status status;
    if (tw_path_status(path, &status) && status.kind == TW_NODE_FOLDER) return TW_OK;

    wchar_t wide[TW_PATH_SIZE];
    bool made =
        tw_widen_path(path, wide) && (CreateDirectoryW(wide, NULL) || tw_fail_as_last_error());
    return made ? TW_OK : tw_fail_with_errno(err, "make the folder", path);
}

tw_result tw_folder_list(const char *path, void (*visit)(void *user, const char *name), void *user,
                         tw_error *err) {
    char name[TW_PATH_SIZE];
    wchar_t pattern[TW_PATH_SIZE];
    snprintf(name, sizeof name, "%s/*", path);
    if (!tw_widen_path(name, pattern)) return tw_fail_with_errno(err, "list", path);

    WIN32_FIND_DATAW entry;
    HANDLE search = FindFirstFileW(pattern, &entry);
    if (search == INVALID_HANDLE_VALUE) {
        if (GetLastError() == ERROR_FILE_NOT_FOUND) return TW_OK; /* the root of an empty disk */
        tw_fail_as_last_error();
        return tw_fail_with_errno(err, "list", path);
    }
    do {
        const DWORD not_plain = FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT;
        if (!(entry.dwFileAttributes & not_plain) && tw_narrow(entry.cFileName, name))
            visit(user, name);
    } while (FindNextFileW(search, &entry));
    FindClose(search);
    return TW_OK;
}

tw_result tw_file_delete(const char *path, tw_error *err) {
    return tw_path_delete(path) ? TW_OK : tw_fail_with_errno(err, "delete", path);
}

uint64_t tw_file_fingerprint(const char *path) {
    HANDLE file = tw_open_handle(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    if (file == INVALID_HANDLE_VALUE) return 0;
    BY_HANDLE_FILE_INFORMATION about = {0};
    GetFileInformationByHandle(file, &about);
    CloseHandle(file);

    const DWORD facts[] = {about.nFileIndexLow, about.nFileIndexHigh, about.nFileSizeLow,
                           about.ftLastWriteTime.dwLowDateTime,
                           about.ftLastWriteTime.dwHighDateTime};
    return UINT64_C(1) << 32 | tw_crc32(0, facts, sizeof facts);
}

uint64_t tw_resident_bytes(void) {
    PROCESS_MEMORY_COUNTERS counters = {0};
    GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return counters.WorkingSetSize;
}
