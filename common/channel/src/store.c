#include "store.h"

#include "base/housekeeping.h"
#include "base/memory.h"
#include "base/os.h"

#include <stdatomic.h>
#include <string.h>

enum {
    MAX_FILE_BYTES = 64 << 20,
    /* A token stays in the file a while longer, in case the clock is set back. */
    EXPIRED_TOKEN_SECONDS = 300,
    MILLISECONDS_PER_SECOND = 1000
};
static const uint64_t POLL_NS = 250 * TW_MILLISECOND;
static const uint64_t CLOSING_TIMEOUT_NS = 5 * TW_SECOND;
static const uint8_t TOKEN_FILE_HEAD[] = {'T', 'W', 'U', 'T', 1, 0, 0, 0};

typedef tw_result edit_function(tw_cursor old, const char *path, const tw_buffer *changes,
                                tw_buffer *out, tw_error *err);

typedef struct stored_file {
    tw_buffer path;
    edit_function *edit;
    tw_buffer queued; /* under the mutex */
    tw_buffer taken;  /* the thread's own, until it is written */
    bool failing;
} stored_file;

/* Its memory is the C library's, since a thread that the disk holds up outlives the server. */
struct tw_store {
    tw_logger logger;
    stored_file bans, tokens;
    tw_thread *thread; /* NULL if it could not be started yet */
    tw_mutex *mutex;
    bool started, closing, finished;
    bool abandoned; /* the thread frees the store */
    atomic_bool has_failure;
    tw_error failure;

    /* Fingerprints of the ban file: as it was last read, and at the last poll. The thread's own. */
    uint64_t loaded, polled;
    atomic_bool has_reloaded; /* these two are the file's, and no change has been made since: */
    tw_ban_list reloaded;
    tw_error reload_error; /* "" if it was read */
    bool stale;            /* they were discarded */
};

static const char *path_of(const stored_file *file) {
    return (const char *)file->path.data;
}

/* A missing file reads as an empty one. */
static tw_result read_stored(const stored_file *file, tw_buffer *out, tw_error *err) {
    tw_result result = tw_file_read(path_of(file), MAX_FILE_BYTES, out, err);
    return result == TW_ERR_NOT_FOUND ? TW_OK : result;
}

static tw_cursor cursor_over(const tw_buffer *buffer) {
    return (tw_cursor){.data = buffer->data, .size = buffer->size};
}

static void free_file(stored_file *file) {
    tw_buffer_free(&file->path);
    tw_buffer_free(&file->queued);
    tw_buffer_free(&file->taken);
}

static void free_store(tw_store *store) {
    if (store->mutex) tw_mutex_destroy(store->mutex);
    tw_ban_list_free(&store->reloaded);
    free_file(&store->bans);
    free_file(&store->tokens);
    tw_free(NULL, store, 1, sizeof *store);
}

/* ---- The files' contents ---- */

tw_result tw_token_file_parse(tw_cursor bytes, const char *path, uint64_t unix_seconds,
                              tw_buffer *used_tokens, tw_error *err) {
    if (bytes.size == 0) return TW_OK;
    const uint8_t *head = tw_take_bytes(&bytes, sizeof TOKEN_FILE_HEAD);
    if (!head || memcmp(head, TOKEN_FILE_HEAD, sizeof TOKEN_FILE_HEAD) != 0 ||
        (bytes.size - bytes.at) % sizeof(tw_used_token) != 0)
        return tw_fail(err, TW_ERR_FORMAT, "%s is damaged, or is not version 1 of the used tokens",
                       path);

    while (bytes.at < bytes.size) {
        const tw_used_token *token = (const tw_used_token *)tw_take_bytes(&bytes, sizeof *token);
        if (tw_load_uint(token->expires_unix_seconds, sizeof token->expires_unix_seconds) >=
            unix_seconds)
            tw_put_bytes(used_tokens, token, sizeof *token);
    }
    return used_tokens->failed ? tw_no_memory(err) : TW_OK;
}

static tw_result edit_tokens(tw_cursor old, const char *path, const tw_buffer *changes,
                             tw_buffer *out, tw_error *err) {
    uint64_t now = tw_wall_clock_ms() / MILLISECONDS_PER_SECOND;
    tw_put_bytes(out, TOKEN_FILE_HEAD, sizeof TOKEN_FILE_HEAD);
    tw_put_bytes(out, changes->data, changes->size);
    return tw_token_file_parse(old, path, now - TW_MIN(now, EXPIRED_TOKEN_SECONDS), out, err);
}

static tw_result edit_bans(tw_cursor old, const char *path, const tw_buffer *changes,
                           tw_buffer *out, tw_error *err) {
    (void)path, (void)err;
    tw_ban_file_edit(old, (const void *)changes->data, changes->size / sizeof(tw_ban_change), out);
    return TW_OK;
}

/* ---- The thread ---- */

static tw_result rewrite(const stored_file *file, tw_error *err) {
    int lock;
    tw_result result = tw_file_lock(path_of(file), &lock, err);
    if (result != TW_OK) return result;

    tw_buffer old = {0}, edited = {0};
    result = read_stored(file, &old, err);
    if (result == TW_OK)
        result = file->edit(cursor_over(&old), path_of(file), &file->taken, &edited, err);
    if (result == TW_OK && edited.failed) result = tw_no_memory(err);
    if (result == TW_OK)
        result = tw_file_write(path_of(file), edited.data, edited.size, TW_FILE_OVERWRITE, err);

    tw_file_unlock(lock);
    tw_buffer_free(&old);
    tw_buffer_free(&edited);
    return result;
}

/* All or nothing, and a failure does not stick. */
static bool append(tw_buffer *to, const void *bytes, size_t size) {
    tw_put_bytes(to, bytes, size);
    bool done = !to->failed;
    to->failed = false;
    return done;
}

/* Called with the mutex held, which it lets go of while it writes. */
static void write_changes(tw_store *store, stored_file *file) {
    if (file->queued.size && append(&file->taken, file->queued.data, file->queued.size))
        tw_buffer_clear(&file->queued);
    if (file->taken.size == 0) return;

    tw_error err;
    tw_mutex_unlock(store->mutex);
    bool failed = rewrite(file, &err) != TW_OK;
    tw_mutex_lock(store->mutex);

    if (!failed) tw_buffer_clear(&file->taken);
    if (failed && !file->failing) {
        store->failure = err;
        atomic_store(&store->has_failure, true);
    }
    file->failing = failed;
}

/* The file's bans, with the changes that could not be written yet. */
static tw_result read_bans(const stored_file *file, tw_ban_list *out, tw_error *err) {
    tw_buffer text = {0}, edited = {0};
    tw_result result = read_stored(file, &text, err);
    if (result == TW_OK) result = tw_ban_file_parse(cursor_over(&text), path_of(file), out, err);
    if (result == TW_OK && file->taken.size) {
        out->count = 0;
        edit_bans(cursor_over(&text), path_of(file), &file->taken, &edited, err);
        result = edited.failed ? tw_no_memory(err)
                               : tw_ban_file_parse(cursor_over(&edited), path_of(file), out, err);
    }
    tw_buffer_free(&text);
    tw_buffer_free(&edited);
    return result;
}

/* A file is read once it has stood still for a poll, since an editor may empty it and then write.
 * Called with the mutex held, which it lets go of meanwhile. */
static void poll_bans(tw_store *store) {
    tw_ban_list bans = {0};
    tw_error problem = {""};
    if (store->stale) store->loaded = UINT64_MAX;
    store->stale = false;
    tw_mutex_unlock(store->mutex);
    const char *path = path_of(&store->bans);
    uint64_t fingerprint = tw_file_fingerprint(path);
    bool is_new = fingerprint == store->polled && fingerprint != store->loaded;
    store->polled = fingerprint;
    if (is_new) read_bans(&store->bans, &bans, &problem);
    is_new = is_new && tw_file_fingerprint(path) == fingerprint;
    tw_mutex_lock(store->mutex);

    if (is_new && store->bans.queued.size == 0) {
        tw_ban_list_free(&store->reloaded);
        store->reloaded = bans;
        store->reload_error = problem;
        store->loaded = fingerprint;
        atomic_store(&store->has_reloaded, true);
    } else {
        tw_ban_list_free(&bans);
    }
}

static bool has_changes(const stored_file *file) {
    return file->queued.size > 0 && !file->failing;
}

static void keep_writing(void *context) {
    tw_store *store = context;
    tw_mutex_lock(store->mutex);
    store->started = true;
    for (uint64_t poll_ns = tw_now_ns() + POLL_NS;;) {
        bool is_last = store->closing;
        write_changes(store, &store->bans);
        write_changes(store, &store->tokens);
        if (is_last) break;

        if (tw_now_ns() >= poll_ns) {
            poll_bans(store);
            poll_ns = tw_now_ns() + POLL_NS;
        }
        if (!store->closing && !has_changes(&store->bans) && !has_changes(&store->tokens))
            tw_mutex_wait_until(store->mutex, poll_ns);
    }
    bool abandoned = store->abandoned;
    store->finished = true;
    tw_mutex_wake_all(store->mutex);
    tw_mutex_unlock(store->mutex);
    if (abandoned) free_store(store);
}

/* ---- The server's side ---- */

static bool enqueue(tw_store *store, stored_file *file, const void *change, size_t size) {
    if (!store->thread) store->thread = tw_thread_start(NULL, keep_writing, store);
    if (!store->thread) return false;

    tw_mutex_lock(store->mutex);
    bool queued = append(&file->queued, change, size);
    /* A list that waits to be taken lacks this change, so the file is to be read again. */
    if (file == &store->bans && atomic_exchange(&store->has_reloaded, false)) store->stale = true;
    tw_mutex_wake_all(store->mutex);
    tw_mutex_unlock(store->mutex);
    return queued;
}

bool tw_store_change_ban(tw_store *store, const tw_ban_change *change) {
    return !store || enqueue(store, &store->bans, change, sizeof *change);
}

bool tw_store_use_token(tw_store *store, const tw_used_token *token) {
    return !store || enqueue(store, &store->tokens, token, sizeof *token);
}

static bool same_ban(const tw_ban *a, const tw_ban *b) {
    return a->player == b->player && a->until_unix_seconds == b->until_unix_seconds &&
           strcmp(a->address, b->address) == 0;
}

bool tw_store_reload_bans(tw_store *store, tw_ban_list *bans) {
    if (!store || !atomic_load(&store->has_reloaded)) return false;
    tw_mutex_lock(store->mutex);
    tw_ban_list read = store->reloaded;
    tw_error problem = store->reload_error;
    store->reloaded = (tw_ban_list){0};
    atomic_store(&store->has_reloaded, false);
    tw_mutex_unlock(store->mutex);

    if (!*problem.message &&
        !tw_reserve(bans->allocator, &bans->bans, &bans->capacity, read.count, sizeof *read.bans))
        tw_no_memory(&problem);

    bool changed = false;
    if (*problem.message) {
        tw_log(&store->logger, TW_LOG_ERROR, "the bans stay as they were: %s", problem.message);
    } else {
        changed = read.count != bans->count;
        for (uint32_t i = 0; i < read.count; i++) {
            changed = changed || !same_ban(&bans->bans[i], &read.bans[i]);
            bans->bans[i] = read.bans[i];
        }
        bans->count = read.count;
    }
    if (changed)
        tw_log(&store->logger, TW_LOG_INFO, "read %u bans from %s", read.count,
               path_of(&store->bans));
    tw_ban_list_free(&read);
    return changed;
}

void tw_store_log_failure(tw_store *store) {
    if (!store || !atomic_load(&store->has_failure)) return;
    tw_mutex_lock(store->mutex);
    tw_error failure = store->failure;
    atomic_store(&store->has_failure, false);
    tw_mutex_unlock(store->mutex);
    tw_log(&store->logger, TW_LOG_ERROR, "a restart would forget bans or used tokens: %s",
           failure.message);
}

/* Beside the key, unless that cannot be written or the save has such a file and the key has not. */
static bool choose_path(const tw_admission *admission, const char *suffix, tw_buffer *out) {
    const char *key = admission->key_file, *save = admission->save_file;
    tw_put_format(out, "%s%s", key ? key : save, suffix);
    if (!key || !save || out->failed) return !out->failed;

    tw_buffer beside_save = {0};
    tw_put_format(&beside_save, "%s%s", save, suffix);
    const char *first = (const char *)out->data, *second = (const char *)beside_save.data;
    if (beside_save.failed ||
        (!tw_file_exists(first) &&
         (tw_file_exists(second) || tw_file_check_writable(first, 0, NULL) != TW_OK))) {
        tw_buffer_free(out);
        *out = beside_save;
    } else {
        tw_buffer_free(&beside_save);
    }
    return !out->failed;
}

static tw_result load(tw_store *store, tw_ban_list *bans, tw_buffer *used_tokens, tw_error *err) {
    tw_buffer bytes = {0};
    store->loaded = store->polled = tw_file_fingerprint(path_of(&store->bans));
    tw_result result = read_bans(&store->bans, bans, err);
    if (result == TW_OK) result = read_stored(&store->tokens, &bytes, err);
    if (result == TW_OK)
        result =
            tw_token_file_parse(cursor_over(&bytes), path_of(&store->tokens), 0, used_tokens, err);
    tw_buffer_free(&bytes);
    return result;
}

tw_result tw_store_open(const tw_admission *admission, tw_logger logger, tw_ban_list *bans,
                        tw_buffer *used_tokens, tw_store **out, tw_error *err) {
    *out = NULL;
    if (!admission->key_file && !admission->save_file) return TW_OK;
    tw_store *store = tw_alloc(NULL, 1, sizeof *store);
    if (!store) return tw_no_memory(err);

    store->logger = logger;
    store->bans.edit = edit_bans;
    store->tokens.edit = edit_tokens;
    store->mutex = tw_mutex_create(NULL);
    bool made = store->mutex && choose_path(admission, ".bans", &store->bans.path) &&
                choose_path(admission, ".tokens", &store->tokens.path);

    tw_result result = made ? load(store, bans, used_tokens, err) : tw_no_memory(err);
    if (result != TW_OK) {
        free_store(store);
        return result;
    }
    store->thread = tw_thread_start(NULL, keep_writing, store);
    *out = store;
    return TW_OK;
}

/* False if it was given up on, and the store is now the thread's. */
static bool await_thread(tw_store *store) {
    tw_thread *thread = store->thread;
    tw_mutex_lock(store->mutex);
    store->closing = true;
    tw_mutex_wake_all(store->mutex);
    do {
        uint64_t deadline_ns = tw_now_ns() + CLOSING_TIMEOUT_NS;
        while (!store->finished && tw_now_ns() < deadline_ns)
            tw_mutex_wait_until(store->mutex, deadline_ns);
    } while (!store->started);
    bool finished = store->finished;
    store->abandoned = !finished;
    tw_mutex_unlock(store->mutex);

    if (finished)
        tw_thread_join(thread);
    else
        tw_thread_detach(thread);
    return finished;
}

void tw_store_close(tw_store *store) {
    if (!store) return;
    tw_logger logger = store->logger;
    if (store->thread && !await_thread(store)) {
        tw_log(&logger, TW_LOG_ERROR, "gave up waiting for bans or used tokens to be written");
        return;
    }
    tw_store_log_failure(store);
    free_store(store);
}
