/* What every test includes: cmocka, a watchful allocator, files and child processes. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <tickwire/base.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#include <cmocka.h>

#ifdef _WIN32
char *strsep(char **rest, const char *separators);
void *memmem(const void *bytes, size_t size, const void *part, size_t part_size);
#endif

/* Declares a test that takes no state. */
#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_ok(call) assert_int_equal((call), TW_OK)
#define assert_contains(text, part) check_contains((text), (part), true, __FILE__, __LINE__)
#define assert_lacks(text, part) check_contains((text), (part), false, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, bool wanted, const char *file, int line);

/* A number from the environment, for the longer form of a test. */
uint64_t number_from_environment(const char *name, uint64_t fallback);

/* Counts what goes through it, checks the size given on release, and fails on demand. */
typedef struct test_heap {
    _Atomic size_t allocations, live_blocks, live_bytes, peak_bytes;
    size_t fail_at;     /* this allocation, counted from 1, fails; 0 is none */
    size_t limit_bytes; /* an allocation that would pass this fails; 0 is no limit */
} test_heap;

tw_allocator heap_allocator(test_heap *heap);

/* Runs `attempt` with its first allocation failing, then its second, and so on until none does.
 * Each run must leak nothing and give TW_OK or TW_ERR_MEMORY, and the last must give TW_OK. */
void fail_each_allocation(tw_result (*attempt)(tw_allocator allocator, void *context),
                          void *context);

/* Keeps what is logged, a line each. */
typedef struct test_log {
    char text[16384];
} test_log;

tw_logger log_collector(test_log *log);

/* Text that lasts until the process exits. */
char *format_text(const char *format, ...) TW_PRINTF(1, 2);

/* fopen, with a path in UTF-8 on every system. */
FILE *open_utf8_path(const char *path, const char *mode);
/* A path in a folder of this process's own. Both last until it exits. */
const char *temp_path(const char *name);
void write_file(const char *path, const void *bytes, size_t size);
/* Writes a temporary file and returns its path. */
const char *temp_text(const char *name, const char *text);
/* The caller frees it. A zero follows the bytes. `out_size` may be NULL. */
char *read_file(const char *path, size_t *out_size);

/* A program started through the shell, with the build's programs first on its PATH. It is killed
 * if the test dies. */
typedef struct child {
    pid_t pid;
    int input; /* its standard input */
    const char *out_path, *err_path;
    char *out, *err; /* what it had written when last waited for; they last until exit */
} child;

/* The command replaces the shell, so `pid` is the program's. Wrap a pipeline in `sh -c`. */
child child_start(const char *format, ...) TW_PRINTF(1, 2);
/* Waits for `text` on its standard output or error, and returns what follows it. */
const char *child_await(child *process, const char *text);
/* Waits for "listening on ADDRESS:PORT". */
int child_port(child *process);
void child_type(child *process, const char *text);
/* Waits for its end. Returns the exit status, or 128 plus the signal that killed it. */
int child_wait(child *process);
/* Sends a signal, then waits. */
int child_stop(child *process, int signal_number);
/* Runs a whole shell command line to its end. `process` may be NULL. */
int run_command(child *process, const char *format, ...) TW_PRINTF(2, 3);
/* Runs one that must exit with `status`, having written `message` to either stream. */
void expect_failure(int status, const char *message, const char *format, ...) TW_PRINTF(3, 4);

/* Skips the test, visibly, unless `program` is on the PATH. Where TICKWIRE_NO_SKIP is set, fails.
 */
void need_program(const char *program);
/* Likewise, unless `what` is present. */
void need(bool present, const char *what);

#endif
