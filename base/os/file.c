/* Opening and reading files, and changing a shared record in place. */
#include "file.h"

#include <errno.h>
#include <string.h>

enum { READ_STEP = 1 << 16, CONVERT_STEP = 4096 };

tw_result tw_fail_on_path(tw_error *err, tw_result result, const char *verb, const char *path,
                          const char *reason) {
    char shown[256];
    return tw_fail(err, result, "cannot %s %s: %s", verb, tw_printable(path, shown, sizeof shown),
                   reason);
}

tw_result tw_fail_with_errno(tw_error *err, const char *verb, const char *path) {
    int cause = errno;
    char reason[TW_ERRNO_TEXT_SIZE];
    tw_errno_text(cause, reason);

    tw_result result = TW_ERR_IO;
    if (cause == ENOENT) result = TW_ERR_NOT_FOUND;
    if (cause == EEXIST) result = TW_ERR_EXISTS;
    return tw_fail_on_path(err, result, verb, path, reason);
}

bool tw_file_exists(const char *path) {
    tw_file_status status;
    return tw_path_status(path, &status);
}

bool tw_file_is_pipe(const char *path) {
    tw_file_status status;
    return tw_path_status(path, &status) && status.kind == TW_NODE_PIPE;
}

int tw_file_first_byte(const char *path) {
    tw_file_status status;
    if (!tw_path_status(path, &status) || status.kind != TW_NODE_FILE) return EOF;
    int file = tw_fd_open(path, TW_OPEN_READ);
    if (file < 0) return EOF;

    uint8_t byte;
    int64_t size = tw_fd_read(file, &byte, 1);
    tw_fd_close(file);
    return size == 1 ? byte : EOF;
}

static tw_result read_all(int file, const char *path, size_t max_size, tw_buffer *out,
                          tw_error *err) {
    for (size_t start = out->size; out->size - start <= max_size;) {
        uint8_t *to = tw_buffer_extend(out, READ_STEP);
        if (!to) return tw_fail(err, TW_ERR_MEMORY, "out of memory for %s", path);

        int64_t size = tw_fd_read(file, to, READ_STEP);
        out->size -= READ_STEP - (size > 0 ? (size_t)size : 0);
        if (size < 0) return tw_fail_with_errno(err, "read", path);
        if (size == 0) {
            *to = 0;
            return TW_OK;
        }
    }
    return tw_fail(err, TW_ERR_LIMIT, "%s is larger than the limit of %zu bytes", path, max_size);
}

tw_result tw_file_read(const char *path, size_t max_size, tw_buffer *out, tw_error *err) {
    int file = tw_fd_open(path, TW_OPEN_READ);
    if (file < 0) return tw_fail_with_errno(err, "open", path);

    size_t size_before = out->size;
    tw_result result = read_all(file, path, max_size, out, err);
    if (result != TW_OK) out->size = size_before;
    tw_fd_close(file);
    return result;
}

static tw_result as_stream(int file, const char *mode, const char *path, FILE **out,
                           tw_error *err) {
    *out = file < 0 ? NULL : tw_fd_stream(file, mode);
    if (*out) return TW_OK;
    tw_result result = tw_fail_with_errno(err, "open", path);
    if (file >= 0) tw_fd_close(file);
    return result;
}

tw_result tw_file_open(const char *path, FILE **out, tw_error *err) {
    return as_stream(tw_fd_open(path, TW_OPEN_READ), "rb", path, out, err);
}

tw_result tw_folder_resolve(const char *path, char out[TW_PATH_SIZE], tw_error *err) {
    tw_file_status status;
    if (!tw_path_status(path, &status)) return tw_fail_with_errno(err, "open", path);
    if (status.kind != TW_NODE_FOLDER)
        return tw_fail_on_path(err, TW_ERR_ARGUMENT, "open", path, "it is not a folder");

    char inside[TW_PATH_SIZE];
    bool is_descriptor;
    errno = ENAMETOOLONG;
    if (snprintf(inside, sizeof inside, "%s/.tickwire-none", path) >= TW_PATH_SIZE ||
        !tw_path_resolve(inside, out, &is_descriptor))
        return tw_fail_with_errno(err, "open", path);
    out[tw_path_name(out) - out] = '\0';
    return TW_OK;
}

bool tw_file_is_beneath(const char *folder, const char *path) {
    char resolved[TW_PATH_SIZE];
    bool is_descriptor;
    if (!tw_path_resolve(path, resolved, &is_descriptor) || strlen(resolved) < strlen(folder))
        return false;
    resolved[strlen(folder)] = '\0';
    return tw_path_same_name(resolved, folder);
}

bool tw_file_open_beneath(const char *folder, const char *name, FILE **out, uint64_t *out_size) {
    char path[TW_PATH_SIZE], resolved[TW_PATH_SIZE];
    bool is_descriptor;
    tw_file_status status;
    if (strpbrk(name, "\\:") || snprintf(path, sizeof path, "%s%s", folder, name) >= TW_PATH_SIZE ||
        !tw_path_resolve(path, resolved, &is_descriptor) || is_descriptor ||
        !tw_path_same_name(path, resolved) || !tw_path_status(path, &status) ||
        status.kind != TW_NODE_FILE)
        return false;
    *out_size = status.size;
    return as_stream(tw_fd_open(path, TW_OPEN_PROBE), "rb", path, out, NULL) == TW_OK;
}

tw_result tw_file_open_temporary(FILE **out, tw_error *err) {
    char path[TW_PATH_SIZE];
    int file = tw_fd_create_temporary(path);
    return as_stream(file, "w+b", path, out, err);
}

tw_result tw_file_convert_utf16(FILE *from, bool big_endian, FILE *to, tw_error *err) {
    _Alignas(uint16_t) char in[CONVERT_STEP];
    char out[2 * CONVERT_STEP];
    size_t left = 0; /* the start of a character that the next step ends */
    for (size_t got; (got = fread(in + left, 1, sizeof in - left, from)) > 0;) {
        left += got;
        size_t used = left, size = sizeof out;
        if (!tw_utf16_decode(in, &used, big_endian, out, &size)) break;
        fwrite(out, 1, size, to);
        left -= used;
        memmove(in, in + used, left);
    }
    if (ferror(from) || fflush(to) != 0 || ferror(to))
        return tw_fail_with_errno(err, "convert", "UTF-16");
    return left ? tw_fail(err, TW_ERR_FORMAT, "it is not valid UTF-16") : TW_OK;
}

tw_result tw_await_lock(int file, const char *path, tw_error *err) {
    if (file >= 0 && tw_fd_lock(file, TW_LOCK_WAIT)) return TW_OK;

    tw_result result = tw_fail_with_errno(err, "lock", path);
    if (file >= 0) tw_fd_close(file);
    return result;
}

tw_result tw_locked_file_open(const char *path, int *out_lock, tw_error *err) {
    *out_lock = tw_fd_open(path, TW_OPEN_UPDATE);
    return tw_await_lock(*out_lock, path, err);
}

tw_result tw_locked_file_read(int lock, const char *path, size_t max_size, tw_buffer *out,
                              tw_error *err) {
    if (!tw_fd_rewind(lock)) return tw_fail_with_errno(err, "read", path);
    return read_all(lock, path, max_size, out, err);
}

tw_result tw_locked_file_write(int lock, const char *path, const void *bytes, size_t size,
                               tw_error *err) {
    bool done = tw_fd_rewind(lock) && tw_fd_write(lock, bytes, size) && tw_fd_sync(lock);
    return done ? TW_OK : tw_fail_with_errno(err, "write", path);
}
