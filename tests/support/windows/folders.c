/* Temporary folders on Windows. */
#include "support/files.h"

#include <windows.h>

void remove_tree(const char *path) {
    wchar_t wide[MAX_PATH];
    char *pattern = format_text("%s/*", path);
    MultiByteToWideChar(CP_UTF8, 0, pattern, -1, wide, MAX_PATH);

    WIN32_FIND_DATAW entry;
    HANDLE search = FindFirstFileW(wide, &entry);
    for (bool more = search != INVALID_HANDLE_VALUE; more; more = FindNextFileW(search, &entry)) {
        char name[4 * MAX_PATH];
        WideCharToMultiByte(CP_UTF8, 0, entry.cFileName, -1, name, sizeof name, NULL, NULL);
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            remove_tree(format_text("%s/%s", path, name));
    }
    FindClose(search);

    MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, MAX_PATH);
    if (!RemoveDirectoryW(wide)) DeleteFileW(wide);
}

/* Its name has a space and Cyrillic letters, so that every test of a file tries those. */
const char *make_temp_folder(void) {
    wchar_t parent[MAX_PATH], wide[MAX_PATH];
    GetTempPathW(MAX_PATH, parent);
    swprintf(wide, MAX_PATH, L"%lstickwire \u0442\u0435\u0441\u0442 %lu-%lu", parent,
             GetCurrentProcessId(), GetTickCount());
    assert_true(CreateDirectoryW(wide, NULL));

    char folder[4 * MAX_PATH];
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, folder, sizeof folder, NULL, NULL);
    return format_text("%s", folder);
}

FILE *open_utf8_path(const char *path, const char *mode) {
    wchar_t wide[4096], wide_mode[8];
    MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, sizeof wide / sizeof *wide);
    MultiByteToWideChar(CP_UTF8, 0, mode, -1, wide_mode, sizeof wide_mode / sizeof *wide_mode);
    return _wfopen(wide, wide_mode);
}
