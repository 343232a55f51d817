/* Between the library's UTF-8 and errno, and the system's UTF-16 and error codes. */
#include "win32.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int errno_of(DWORD code) {
    switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH: return ENOENT;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS: return EEXIST;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT: return EACCES;
    case ERROR_SHARING_VIOLATION: return EBUSY;
    case ERROR_LOCK_VIOLATION: return EWOULDBLOCK;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL: return ENOSPC;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA: return EPIPE;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER: return ENAMETOOLONG;
    case ERROR_NO_UNICODE_TRANSLATION: return EILSEQ;
    case ERROR_INVALID_NAME:
    case ERROR_INVALID_PARAMETER: return EINVAL;
    case ERROR_DIRECTORY: return ENOTDIR;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY: return ENOMEM;
    case ERROR_INVALID_HANDLE: return EBADF;
    default: return EIO;
    }
}

bool tw_fail_as_last_error(void) {
    errno = errno_of(GetLastError());
    return false;
}

const char *tw_errno_text(int cause, char out[TW_ERRNO_TEXT_SIZE]) {
    const char *text = strerror(cause); /* each thread has its own buffer */
    if (cause == EBUSY) text = "another program has it open";
    if (cause == EADDRINUSE) text = "Address already in use";
    if (cause == EADDRNOTAVAIL) text = "Cannot assign requested address";
    snprintf(out, TW_ERRNO_TEXT_SIZE, "%s", text);
    return out;
}

bool tw_widen(const char *text, wchar_t out[TW_PATH_SIZE]) {
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, out, TW_PATH_SIZE) ||
           tw_fail_as_last_error();
}

bool tw_narrow(const wchar_t *text, char out[TW_PATH_SIZE]) {
    return WideCharToMultiByte(CP_UTF8, 0, text, -1, out, TW_PATH_SIZE, NULL, NULL) ||
           tw_fail_as_last_error();
}

char *tw_narrow_copy(const wchar_t *text) {
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *copy = tw_heap_allocate_zeroed((size_t)size + 1);
    if (copy) WideCharToMultiByte(CP_UTF8, 0, text, -1, copy, size, NULL, NULL);
    return copy;
}

bool tw_utf16_decode(char *in, size_t *size, bool big_endian, char *out, size_t *out_size) {
    int count = (int)(*size / 2);
    if (count && (in[2 * count - 1 - big_endian] & 0xFC) == 0xD8) count--; /* half of a pair */
    if (big_endian) _swab(in, in, 2 * count);

    int written = WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, (const wchar_t *)in, count,
                                      out, (int)*out_size, NULL, NULL);
    *size = 2 * (size_t)count;
    *out_size = (size_t)written;
    return written || !count;
}
