/* Open files. Each is opened by the system's call, since the C library's cannot share one or create
 * it exclusively, and is then given a descriptor. */
#include "win32.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdatomic.h>
#include <wchar.h>

enum { MAX_STEP = 1 << 30, NAME_TRIES = 1000 };

/* A lock keeps readers off its bytes, so it is taken on one that no file has. */
#define LOCKED_BYTE ((OVERLAPPED){.OffsetHigh = 0x7FFFFFFF})

static HANDLE handle_of(int file) {
    return (HANDLE)_get_osfhandle(file); /* NOLINT: the C library's own convention */
}

HANDLE tw_open_handle(const char *path, DWORD access, DWORD disposition, DWORD flags,
                      PSECURITY_DESCRIPTOR security) {
    wchar_t wide[TW_PATH_SIZE];
    if (!tw_widen_path(path, wide)) return INVALID_HANDLE_VALUE;

    SECURITY_ATTRIBUTES attributes = {.nLength = sizeof attributes,
                                      .lpSecurityDescriptor = security};
    HANDLE file = CreateFileW(wide, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                              &attributes, disposition, flags, NULL);
    if (file == INVALID_HANDLE_VALUE) tw_fail_as_last_error();
    return file;
}

static int adopt(HANDLE handle) {
    if (handle == INVALID_HANDLE_VALUE) return -1;
    tw_reserve_standard_descriptors();
    int file = _open_osfhandle((intptr_t)handle, _O_BINARY | _O_NOINHERIT);
    if (file < 0) CloseHandle(handle);
    return file;
}

static bool describe(HANDLE file, tw_file_status *out) {
    DWORD type = GetFileType(file);
    if (type != FILE_TYPE_DISK) {
        /* Nothing tells two of these apart, so no two are the same. */
        static atomic_uint serial;
        *out = (tw_file_status){.kind = type == FILE_TYPE_PIPE ? TW_NODE_PIPE : TW_NODE_DEVICE,
                                .volume = UINT64_MAX,
                                .inode = atomic_fetch_add(&serial, 1)};
        return type != FILE_TYPE_UNKNOWN || tw_fail_as_last_error();
    }

    BY_HANDLE_FILE_INFORMATION about;
    if (!GetFileInformationByHandle(file, &about)) return tw_fail_as_last_error();
    *out = (tw_file_status){
        .kind = about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? TW_NODE_FOLDER : TW_NODE_FILE,
        .volume = about.dwVolumeSerialNumber,
        .inode = (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow,
        .size = (uint64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow};
    return true;
}

/* By its name alone, since opening a named pipe connects to it. */
static tw_file_status describe_device(const wchar_t *name) {
    tw_file_status status = {.kind = TW_NODE_DISK, .volume = UINT64_MAX - 1};
    if (_wcsnicmp(name, L"pipe\\", wcslen(L"pipe\\")) == 0) status.kind = TW_NODE_PIPE;
    if (_wcsicmp(name, L"nul") == 0 || _wcsicmp(name, L"con") == 0) status.kind = TW_NODE_DEVICE;
    for (; *name; name++) status.inode = status.inode * 65599 + towlower(*name);
    return status;
}

bool tw_path_status(const char *path, tw_file_status *out) {
    static const wchar_t devices[] = L"\\\\.\\";
    wchar_t wide[TW_PATH_SIZE];
    if (!tw_widen_path(path, wide)) return false;
    if (wcsncmp(wide, devices, wcslen(devices)) == 0) {
        *out = describe_device(wide + wcslen(devices));
        return true;
    }

    HANDLE file = tw_open_handle(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    if (file == INVALID_HANDLE_VALUE) return false;
    bool described = describe(file, out);
    CloseHandle(file);
    return described;
}

bool tw_fd_status(int file, tw_file_status *out) {
    return describe(handle_of(file), out);
}

int tw_fd_open(const char *path, tw_open_mode mode) {
    static const DWORD access[] = {[TW_OPEN_READ] = GENERIC_READ,
                                   [TW_OPEN_PROBE] = GENERIC_READ,
                                   [TW_OPEN_UPDATE] = GENERIC_READ | GENERIC_WRITE,
                                   [TW_OPEN_APPEND] = GENERIC_WRITE, /* only pipes and devices */
                                   [TW_OPEN_LOCK] = GENERIC_READ};
    bool lock = mode == TW_OPEN_LOCK;
    int file = adopt(tw_open_handle(path, access[mode], lock ? OPEN_ALWAYS : OPEN_EXISTING,
                                    lock ? FILE_FLAG_OPEN_REPARSE_POINT : 0, NULL));
    if (file >= 0 || errno != EACCES) return file;

    tw_file_status status = {0};
    errno = tw_path_status(path, &status) && status.kind == TW_NODE_FOLDER ? EISDIR : EACCES;
    return -1;
}

static int create(const char *path, PSECURITY_DESCRIPTOR security, DWORD flags) {
    int file =
        adopt(tw_open_handle(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW, flags, security));
    LocalFree(security);
    return file;
}

int tw_fd_create(const char *path, const char *like, bool is_private) {
    if (!is_private) return create(path, like ? tw_security_of(like) : NULL, 0);

    PSECURITY_DESCRIPTOR security = tw_private_security();
    if (!security) tw_fail_as_last_error();
    return security ? create(path, security, 0) : -1;
}

int tw_fd_create_temporary(char out_path[TW_PATH_SIZE]) {
    wchar_t wide[MAX_PATH + 1] = L"";
    char folder[TW_PATH_SIZE] = "";
    GetTempPathW(MAX_PATH + 1, wide);
    tw_narrow(wide, folder);

    int file = -1;
    errno = EEXIST;
    for (int i = 0; i < NAME_TRIES && file < 0 && errno == EEXIST; i++) {
        snprintf(out_path, TW_PATH_SIZE, "%.1024stickwire-%u-%d", folder, tw_process_id(), i);
        file = create(out_path, NULL, FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
    }
    return file;
}

int tw_fd_duplicate(int file) {
    HANDLE process = GetCurrentProcess(), copy;
    if (DuplicateHandle(process, handle_of(file), process, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS))
        return adopt(copy);
    tw_fail_as_last_error();
    return -1;
}

int64_t tw_fd_read(int file, void *out, size_t capacity) {
    DWORD size;
    if (ReadFile(handle_of(file), out, (DWORD)TW_MIN(capacity, MAX_STEP), &size, NULL)) return size;
    tw_fail_as_last_error();
    return errno == EPIPE ? 0 : -1;
}

bool tw_fd_write(int file, const void *bytes, size_t size) {
    DWORD written;
    for (size_t at = 0; at < size; at += written)
        if (!WriteFile(handle_of(file), (const uint8_t *)bytes + at,
                       (DWORD)TW_MIN(size - at, MAX_STEP), &written, NULL))
            return tw_fail_as_last_error();
    return true;
}

bool tw_fd_rewind(int file) {
    return _lseeki64(file, 0, SEEK_SET) == 0;
}

bool tw_fd_sync(int file) {
    return FlushFileBuffers(handle_of(file)) || tw_fail_as_last_error();
}

FILE *tw_fd_stream(int file, const char *mode) {
    return _fdopen(file, mode);
}

void tw_fd_close(int file) {
    _close(file);
}

bool tw_fd_lock(int file, tw_lock_mode mode) {
    static const DWORD flags[] = {[TW_LOCK_WAIT] = LOCKFILE_EXCLUSIVE_LOCK,
                                  [TW_LOCK_TRY] =
                                      LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY,
                                  [TW_LOCK_TRY_SHARED] = LOCKFILE_FAIL_IMMEDIATELY};
    return LockFileEx(handle_of(file), flags[mode], 0, 1, 0, &LOCKED_BYTE) ||
           tw_fail_as_last_error();
}

/* Closing alone frees the lock only in the system's own time. */
void tw_file_unlock(int lock) {
    UnlockFileEx(handle_of(lock), 0, 1, 0, &LOCKED_BYTE);
    _close(lock);
}

/* The C library claims to seek in a pipe. */
static bool can_seek(FILE *file) {
    if (GetFileType(handle_of(_fileno(file))) == FILE_TYPE_DISK) return true;
    errno = ESPIPE;
    return false;
}

bool tw_file_seek(FILE *file, int64_t offset, int whence) {
    return can_seek(file) && _fseeki64(file, offset, whence) == 0;
}

int64_t tw_file_tell(FILE *file) {
    return can_seek(file) ? _ftelli64(file) : -1;
}
