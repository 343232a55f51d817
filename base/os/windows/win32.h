/* What the sources for Windows share. Text is UTF-8 outside this folder, and UTF-16 in each call.
 */
#ifndef TW_OS_WIN32_H
#define TW_OS_WIN32_H

#include "native.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

/* Sets errno from GetLastError. Returns false. */
bool tw_fail_as_last_error(void);

bool tw_widen(const char *text, wchar_t out[TW_PATH_SIZE]);
bool tw_narrow(const wchar_t *text, char out[TW_PATH_SIZE]);
/* For text of any length. Free it with tw_heap_release. NULL when out of memory. */
char *tw_narrow_copy(const wchar_t *text);
/* An absolute path, in the form that has no limit of 260 characters where it needs that. */
bool tw_widen_path(const char *path, wchar_t out[TW_PATH_SIZE]);

/* Others may read, write, rename and delete it meanwhile, as on POSIX. */
HANDLE tw_open_handle(const char *path, DWORD access, DWORD disposition, DWORD flags,
                      PSECURITY_DESCRIPTOR security);

/* Each is NULL on failure. Free it with LocalFree. */
PSECURITY_DESCRIPTOR tw_private_security(void);
PSECURITY_DESCRIPTOR tw_security_of(const char *path);

/* Set by a request to stop, so that a sleep ends. NULL until tw_catch_stop_signals. */
HANDLE tw_stop_event(void);

#endif
