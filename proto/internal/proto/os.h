/* All that the library asks of the operating system, sockets aside. A port rewrites proto/os. */
#ifndef TW_PROTO_OS_H
#define TW_PROTO_OS_H

#include "proto/bytes.h"

#include <tickwire/platform.h>

#include <stdarg.h>

TW_BEGIN_API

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

/* A lock with a condition to wait on. */
typedef struct tw_monitor tw_monitor;
tw_monitor *tw_monitor_create(const tw_allocator *allocator);
void tw_monitor_destroy(tw_monitor *monitor);
void tw_monitor_lock(tw_monitor *monitor);
void tw_monitor_unlock(tw_monitor *monitor);
/* Either may return without a cause, so call it in a loop. */
void tw_monitor_wait(tw_monitor *monitor);
void tw_monitor_wait_until(tw_monitor *monitor, uint64_t deadline_ns);
void tw_monitor_wake_all(tw_monitor *monitor);

/* Call it before anything that opens a file or socket, which would otherwise take the place of a
 * closed standard stream. It fills each such place with a descriptor that acts as closed: reading
 * or writing fails, and no child inherits it. */
void tw_reserve_standard_descriptors(void);
/* For a descriptor that another library opened. Our own are opened with O_CLOEXEC. */
void tw_close_on_exec(int descriptor);

/* How many lines tw_queue_output has dropped. */
uint64_t tw_dropped_output_lines(void);

/* A game may set any locale. Between these two calls, the calling thread has the C locale. */
typedef struct tw_locale tw_locale;
tw_locale *tw_use_c_locale(void);
void tw_restore_locale(tw_locale *before);
/* vsnprintf in the C locale. */
int tw_vformat(char *out, size_t capacity, const char *format, va_list arguments) TW_PRINTF(3, 0);

/* The environment's value for `name`, or NULL. */
const char *tw_environment(const char *name);

/* Reads what standard input holds now, without waiting. Returns the size, which may be 0. Sets
 * `*ended` when no more will come. */
size_t tw_console_read(char *out, size_t capacity, bool *ended);

bool tw_file_exists(const char *path);
/* Whether two paths are spelled alike, or lead to one file that exists. */
bool tw_file_same(const char *a, const char *b);
/* Whether it exists, and only its owner may use it. */
bool tw_file_is_private(const char *path);
/* Whether it is a plain file with a zero byte near its start, as recordings and saves have. */
bool tw_file_is_binary(const char *path);

/* Appends a whole file to `out`, with a zero after it that `size` does not count. Every error of
 * the file functions names the path: TW_ERR_NOT_FOUND, _EXISTS, _LIMIT, _MEMORY or _IO. */
tw_result tw_file_read(const char *path, size_t max_size, tw_buffer *out, tw_error *err);

enum { TW_FILE_OVERWRITE = 1 << 0, TW_FILE_PRIVATE = 1 << 1 };

/* Fails as writing there later would, and changes nothing. A file that exists is to be replaced by
 * way of its folder, or with `in_place` opened. */
tw_result tw_file_check_writable(const char *path, bool in_place, tw_error *err);

/* Writes a whole file so that a crash at any moment leaves the old one or the new one. */
tw_result tw_file_write(const char *path, const void *bytes, size_t size, uint32_t flags,
                        tw_error *err);

/* Waits until nobody else, in any process, holds the lock of `path`: an empty file beside it. */
tw_result tw_file_lock(const char *path, int *out_lock, tw_error *err);
void tw_file_unlock(int lock);

TW_END_API
#endif
