/* What the library asks of the operating system. A port adds a folder to base/os. */
#ifndef TW_BASE_OS_H
#define TW_BASE_OS_H

#include "base/bytes.h"

#include <tickwire/file.h>
#include <tickwire/platform.h>

#include <stdarg.h>

TW_BEGIN_API

/* The C library's heap. Memory that is `zeroed` has the plain alignment. */
void *tw_heap_allocate(size_t size, size_t align);
void *tw_heap_allocate_zeroed(size_t size);
void tw_heap_release(void *memory);

enum { TW_ERRNO_TEXT_SIZE = 128 };
/* strerror, for any thread. Returns `out`. */
const char *tw_errno_text(int cause, char out[TW_ERRNO_TEXT_SIZE]);

/* Since 1970, in UTC. It can step back. */
uint64_t tw_wall_clock_ms(void);
enum { TW_DATE_SIZE = 32 };
/* Writes such a time as 2030-01-31T23:59:59.000Z. */
void tw_format_date(uint64_t wall_clock_ms, char out[TW_DATE_SIZE]);
/* Processor time that the calling thread has used. */
uint64_t tw_thread_cpu_ns(void);

typedef struct tw_thread tw_thread;
/* The thread takes no signals. NULL on failure. */
tw_thread *tw_thread_start(const tw_allocator *allocator, void (*run)(void *), void *context);
/* Waits for it and frees it. Accepts NULL. */
void tw_thread_join(tw_thread *thread);
/* Frees it without waiting. Only for a thread whose `run` has begun. */
void tw_thread_detach(tw_thread *thread);

/* A lock with a condition to wait on. */
typedef struct tw_mutex tw_mutex;
tw_mutex *tw_mutex_create(const tw_allocator *allocator);
void tw_mutex_destroy(tw_mutex *mutex);
void tw_mutex_lock(tw_mutex *mutex);
void tw_mutex_unlock(tw_mutex *mutex);
/* Either may return without a cause, so call it in a loop. */
void tw_mutex_wait(tw_mutex *mutex);
void tw_mutex_wait_until(tw_mutex *mutex, uint64_t deadline_ns);
void tw_mutex_wake_all(tw_mutex *mutex);

/* Call it before anything that opens a file or socket, which would otherwise take the place of a
 * closed standard stream. It fills each such place with a descriptor that acts as closed: reading
 * or writing fails, and no child inherits it. */
void tw_reserve_standard_descriptors(void);
/* For a socket that another library opened. Our own pass to no child already. */
void tw_close_on_exec(int descriptor);

/* How many lines tw_queue_output has dropped. */
uint64_t tw_dropped_output_lines(void);

/* A game may set any locale. Between these two calls, the calling thread has the C locale. */
typedef struct tw_locale tw_locale;
tw_locale *tw_use_c_locale(void);
void tw_restore_locale(tw_locale *before);
/* vsnprintf in the C locale. */
int tw_vformat(char *out, size_t capacity, const char *format, va_list arguments) TW_PRINTF(3, 0);

/* For a program's start. Makes the standard streams carry bytes as they are, and returns `argv` in
 * UTF-8, valid until the process ends. */
char **tw_process_start(int argc, char **argv);

/* The environment's value for `name`, or NULL. */
const char *tw_environment(const char *name);

/* Reads what standard input holds now, without waiting. Returns the size, which may be 0. Sets
 * `*ended` when no more will come. */
size_t tw_console_read(char *out, size_t capacity, bool *ended);

/* Files, beyond <tickwire/file.h>. A link counts as what it leads to. */
bool tw_file_exists(const char *path);
bool tw_file_is_pipe(const char *path);
/* Whether it exists, and only its owner may use it. Its group may also read one that is
 * read-only or another user's. */
bool tw_file_is_private(const char *path);
/* Of a plain file. EOF when it is empty, unreadable or anything else. */
int tw_file_first_byte(const char *path);

/* Appends a whole file to `out`, with a zero after it that `size` does not count. Every error of
 * the file functions names the path: TW_ERR_NOT_FOUND, _EXISTS, _LIMIT, _MEMORY or _IO. */
tw_result tw_file_read(const char *path, size_t max_size, tw_buffer *out, tw_error *err);

/* The steps of tw_file_write, for a file that is written piece by piece. */
typedef struct tw_new_file tw_new_file;
/* Waits for a pipe's reader. */
tw_result tw_new_file_create(const char *path, uint32_t flags, tw_new_file **out, tw_error *err);
tw_result tw_new_file_write(tw_new_file *file, const void *bytes, size_t size, tw_error *err);
/* Gives it its name while it still grows, so that it is found there after a crash. Nobody can
 * replace it until it is closed. The old file waits beside it, as NAME.*.old, until the commit. */
tw_result tw_new_file_publish(tw_new_file *file, tw_error *err);
tw_result tw_new_file_sync(tw_new_file *file, tw_error *err);
/* After the sync: the new file stays and the old one goes. */
tw_result tw_new_file_commit(tw_new_file *file, tw_error *err);
/* Without a commit the old file is back at its name. What was published is never deleted: if it has
 * to make way, it becomes NAME.*.part. Accepts NULL. */
void tw_new_file_close(tw_new_file *file);

enum { TW_PATH_SIZE = 4096 };

/* The absolute path of a folder, free of links, and with a slash at its end. */
tw_result tw_folder_resolve(const char *path, char out[TW_PATH_SIZE], tw_error *err);
/* Whether `path` leads to such a folder's inside, or will once it is made. */
bool tw_file_is_beneath(const char *folder, const char *path);
/* Opens a plain file in such a folder, or below it, for reading. False unless `name` is the file's
 * own path from there: with no link, no "..", and none of Windows's other names for it. */
bool tw_file_open_beneath(const char *folder, const char *name, FILE **out, uint64_t *out_size);

/* Its last part. */
const char *tw_path_name(const char *path);

/* Renames match.twr to the first free one of match.1.twr, match.2.twr and so on. */
tw_result tw_file_move_aside(const char *path, char new_path[TW_PATH_SIZE], tw_error *err);

/* Reserves a path for a process that will replace the file again and again. Until the release, or
 * the end of the process, another claim and tw_file_check_writable fail. It is NAME.lock. */
typedef struct tw_file_claim tw_file_claim;
tw_result tw_file_claim_take(const char *path, tw_file_claim **out, tw_error *err);
/* Accepts NULL. */
void tw_file_claim_release(tw_file_claim *claim);

/* Waits until nobody else, in any process, holds the lock of `path`: an empty file beside it. */
tw_result tw_file_lock(const char *path, int *out_lock, tw_error *err);
/* Also closes a locked file. */
void tw_file_unlock(int lock);

/* For a record of a few bytes that processes share. It is locked and changed in place, so that all
 * of the file's names, hard links too, go on meaning one file. Opening waits for other holders. */
tw_result tw_locked_file_open(const char *path, int *out_lock, tw_error *err);
tw_result tw_locked_file_read(int lock, const char *path, size_t max_size, tw_buffer *out,
                              tw_error *err);
/* Overwrites its start and syncs. A disk writes one sector whole or not at all. */
tw_result tw_locked_file_write(int lock, const char *path, const void *bytes, size_t size,
                               tw_error *err);

TW_END_API
#endif
