/* The one way to write a file. It begins as a spare beside its target, and so on the same file
 * system, where a rename is atomic. Only a pipe or a device is written directly. */
#include "file.h"

#include "base/memory.h"

#include <errno.h>
#include <string.h>

enum { SPARE_NAME_TRIES = 1000, COPY_STEP = 1 << 14 };

/* What is at a path now. */
typedef struct target {
    char path[TW_PATH_SIZE]; /* resolved, unless it is `direct` */
    tw_file_status status;
    bool exists, direct;
} target;

struct tw_new_file {
    char name[TW_PATH_SIZE]; /* as it was given, for messages */
    uint32_t flags;
    target target;
    int descriptor;
    bool published, committed;
    char spare[TW_PATH_SIZE]; /* the new file, until it is published */
    char old[TW_PATH_SIZE];   /* the old file between then and the commit, or empty */
};

static tw_result refuse(const char *path, const char *reason, tw_error *err) {
    return tw_fail_on_path(err, TW_ERR_IO, "write", path, reason);
}

static tw_result fail_as_existing(const char *path, tw_error *err) {
    char shown[256];
    return tw_fail(err, TW_ERR_EXISTS, "%s exists", tw_printable(path, shown, sizeof shown));
}

static tw_result check_not_growing(const char *resolved, const char *path, tw_error *err) {
    return tw_file_is_locked(resolved) ? refuse(path, "it is still being written", err) : TW_OK;
}

static tw_result inspect(const char *path, uint32_t flags, target *out, tw_error *err) {
    /* This also fails for a link that the system forbids us to follow. */
    out->exists = tw_path_status(path, &out->status);
    if (!out->exists && errno != ENOENT) return tw_fail_with_errno(err, "write", path);

    tw_node_kind kind = out->exists ? out->status.kind : TW_NODE_FILE;
    if (kind == TW_NODE_FOLDER) return refuse(path, "it is a folder", err);
    if (!tw_path_resolve(path, out->path, &out->direct))
        return tw_fail_with_errno(err, "write", path);

    out->direct |= kind != TW_NODE_FILE;
    if (out->direct && (!(flags & TW_FILE_ALLOW_PIPE) || !out->exists || kind == TW_NODE_DISK))
        return refuse(path, "it is not a plain file", err);
    if (out->direct || !out->exists) return TW_OK;

    if (!(flags & TW_FILE_OVERWRITE)) return fail_as_existing(path, err);
    if (!tw_path_may_write(path)) return tw_fail_with_errno(err, "write", path);
    return check_not_growing(out->path, path, err);
}

static bool name_spare(const char *resolved, int attempt, const char *kind,
                       char out[TW_PATH_SIZE]) {
    char suffix[48];
    snprintf(suffix, sizeof suffix, ".%u-%d.%s", (unsigned)tw_process_id(), attempt, kind);
    return tw_path_beside(resolved, suffix, out);
}

static int create_spare(const target *to, bool is_private, char spare[TW_PATH_SIZE]) {
    for (int i = 0; i < SPARE_NAME_TRIES && name_spare(to->path, i, "part", spare); i++) {
        int file = tw_fd_create(spare, to->exists ? to->path : NULL, is_private);
        if (file >= 0 || errno != EEXIST) return file;
    }
    return -1;
}

static bool rename_to_spare(const char *resolved, const char *kind, char out[TW_PATH_SIZE]) {
    for (int i = 0; i < SPARE_NAME_TRIES && name_spare(resolved, i, kind, out); i++) {
        if (tw_path_rename_to_free(resolved, out)) return true;
        if (errno != EEXIST) break;
    }
    *out = '\0';
    return false;
}

/* -1 when it is none of them. */
static int standard_stream_of(const target *to) {
    for (int stream = TW_STDERR; stream >= TW_STDIN && to->exists; stream--) {
        tw_file_status status;
        if (tw_fd_status(stream, &status) && tw_same_inode(&status, &to->status)) return stream;
    }
    return -1;
}

tw_result tw_file_check_writable(const char *path, uint32_t flags, tw_error *err) {
    target to;
    tw_result result = inspect(path, flags, &to, err);
    if (result != TW_OK) return result;
    if (to.direct) {
        bool allowed = standard_stream_of(&to) > TW_STDIN || tw_path_may_write(path);
        return allowed ? TW_OK : tw_fail_with_errno(err, "write", path);
    }

    if (standard_stream_of(&to) >= 0)
        return refuse(path, "a standard stream is redirected to it", err);
    result = tw_file_check_unclaimed(to.path, path, err);
    if (result != TW_OK) return result;

    char spare[TW_PATH_SIZE], folder[TW_PATH_SIZE];
    int file = create_spare(&to, true, spare);
    if (file < 0) return tw_fail_with_errno(err, "write", path);
    tw_fd_close(file);
    tw_path_delete(spare);

    tw_path_folder(to.path, folder);
    const char *obstacle = to.exists ? tw_path_find_obstacle(to.path, folder, spare) : NULL;
    return obstacle ? refuse(path, obstacle, err) : TW_OK;
}

/* A redirected stream is shared, so that what else goes to it is not written over. */
static int open_direct(const tw_new_file *file) {
    int stream = standard_stream_of(&file->target);
    tw_node_kind kind = file->target.status.kind;
    if (stream > TW_STDIN && (kind == TW_NODE_FILE || kind == TW_NODE_SOCKET))
        return tw_fd_duplicate(stream);
    return tw_fd_open(file->name, TW_OPEN_APPEND);
}

tw_result tw_new_file_create(const char *path, uint32_t flags, tw_new_file **out, tw_error *err) {
    *out = NULL;
    tw_new_file *file = tw_alloc(NULL, 1, sizeof *file);
    if (!file) return tw_no_memory(err);
    snprintf(file->name, sizeof file->name, "%s", path);
    file->flags = flags;

    tw_result result = inspect(path, flags, &file->target, err);
    if (result == TW_OK) {
        file->descriptor = file->target.direct
                               ? open_direct(file)
                               : create_spare(&file->target, flags & TW_FILE_PRIVATE, file->spare);
        if (file->descriptor < 0) result = tw_fail_with_errno(err, "write", path);
    }
    if (result == TW_OK) *out = file;
    if (result != TW_OK) tw_free(NULL, file, 1, sizeof *file);
    return result;
}

static tw_result fail_to_write(const tw_new_file *file, tw_error *err) {
    if (errno == EEXIST) return fail_as_existing(file->name, err);
    tw_result result = tw_fail_with_errno(err, "write", file->name);
    if (!*file->old || !err) return result;
    return tw_fail(err, result, "%s; the old file stays, and the new one is a .part beside it",
                   err->message);
}

tw_result tw_new_file_write(tw_new_file *file, const void *bytes, size_t size, tw_error *err) {
    return tw_fd_write(file->descriptor, bytes, size) ? TW_OK : fail_to_write(file, err);
}

tw_result tw_new_file_publish(tw_new_file *file, tw_error *err) {
    const target *to = &file->target;
    if (to->direct) return TW_OK;

    tw_result result = check_not_growing(to->path, file->name, err);
    if (result != TW_OK) return result;

    tw_fd_lock(file->descriptor, TW_LOCK_TRY);
    if (to->exists && !rename_to_spare(to->path, "old", file->old) && errno != ENOENT)
        return fail_to_write(file, err);
    file->published = tw_path_rename_to_free(file->spare, to->path);
    return file->published ? TW_OK : fail_to_write(file, err);
}

tw_result tw_new_file_sync(tw_new_file *file, tw_error *err) {
    return file->target.direct || tw_fd_sync(file->descriptor) ? TW_OK : fail_to_write(file, err);
}

tw_result tw_new_file_commit(tw_new_file *file, tw_error *err) {
    const target *to = &file->target;
    if (to->direct) return TW_OK;

    if (!file->published) {
        /* A recording may have begun there while this file was written. */
        tw_result result =
            file->flags & TW_FILE_OVERWRITE ? check_not_growing(to->path, file->name, err) : TW_OK;
        if (result != TW_OK) return result;
        file->published = file->flags & TW_FILE_OVERWRITE
                              ? tw_path_rename_over(file->spare, to->path)
                              : tw_path_rename_to_free(file->spare, to->path);
        if (!file->published) return fail_to_write(file, err);
    }
    char folder[TW_PATH_SIZE];
    tw_path_folder(to->path, folder);
    tw_path_sync_folder(folder);
    if (*file->old) tw_path_delete(file->old);
    file->committed = true;
    return TW_OK;
}

void tw_new_file_close(tw_new_file *file) {
    if (!file) return;
    const target *to = &file->target;
    if (!to->direct && !file->published) tw_path_delete(file->spare);
    if (*file->old && !file->committed) {
        if (file->published) rename_to_spare(to->path, "part", file->spare);
        tw_path_rename_to_free(file->old, to->path);
    }

    if (to->direct)
        tw_fd_close(file->descriptor);
    else
        tw_file_unlock(file->descriptor);
    tw_free(NULL, file, 1, sizeof *file);
}

static tw_result finish(tw_new_file *file, tw_result result, tw_error *err) {
    if (result == TW_OK) result = tw_new_file_sync(file, err);
    if (result == TW_OK) result = tw_new_file_commit(file, err);
    tw_new_file_close(file);
    return result;
}

tw_result tw_file_write(const char *path, const void *bytes, size_t size, uint32_t flags,
                        tw_error *err) {
    tw_new_file *file;
    tw_result result = tw_new_file_create(path, flags, &file, err);
    return file ? finish(file, tw_new_file_write(file, bytes, size, err), err) : result;
}

tw_result tw_file_write_from(const char *path, FILE *from, uint32_t flags, tw_error *err) {
    tw_new_file *file;
    tw_result result = tw_new_file_create(path, flags, &file, err);
    if (!file) return result;

    while (result == TW_OK && !feof(from)) {
        uint8_t bytes[COPY_STEP];
        size_t size = fread(bytes, 1, sizeof bytes, from);
        result = ferror(from) ? tw_fail_with_errno(err, "read the content for", path)
                              : tw_new_file_write(file, bytes, size, err);
    }
    return finish(file, result, err);
}

tw_result tw_file_move_aside(const char *path, char new_path[TW_PATH_SIZE], tw_error *err) {
    target from;
    tw_result result = inspect(path, TW_FILE_OVERWRITE, &from, err);
    if (result != TW_OK) return result;

    const char *name = strrchr(from.path, '/') + 1, *dot = strrchr(name, '.');
    if (!dot || dot == name) dot = name + strlen(name);
    for (unsigned number = 1;; number++) {
        int stem = (int)(dot - from.path);
        if (snprintf(new_path, TW_PATH_SIZE, "%.*s.%u%s", stem, from.path, number, dot) >=
            TW_PATH_SIZE)
            return refuse(path, "its name is too long", err);
        if (tw_path_rename_to_free(from.path, new_path)) return TW_OK;
        if (errno != EEXIST) return tw_fail_with_errno(err, "rename", path);
    }
}
