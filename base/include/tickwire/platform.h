/* A clock and threads, for games that bring none of their own. */
#ifndef TICKWIRE_PLATFORM_H
#define TICKWIRE_PLATFORM_H

#include <tickwire/base.h>

#define TW_MILLISECOND UINT64_C(1000000)
#define TW_SECOND UINT64_C(1000000000)

TW_BEGIN_API

/* Nanoseconds on a monotonic clock: the unit of every `now_ns`. Any thread may call these. */
uint64_t tw_now_ns(void);
/* Returns early if a signal is handled, and at once in a browser, where nothing may wait. */
void tw_sleep_until(uint64_t deadline_ns);

/* A game's loop: calls `frame` until it returns false. Natively that is all, so `frame` sets the
 * pace. In a browser it is called once for each of the display's frames, and up to 20 times a
 * second in a hidden tab; there this never returns, and `user` must not point into the stack. */
void tw_run_frames(bool (*frame)(void *user), void *user);

/* Says when ticks are due, to a loop that runs at any rate and on any clock. Set the rate, and zero
 * the rest:
 *
 *     while (tw_pacer_next(&pacer, now_ns)) tw_server_tick(server, now_ns, &err);
 *
 * Ticks do not drift. After a stall, up to 250 ms of them are made up and the rest given up. */
typedef struct tw_pacer {
    uint32_t tick_rate;  /* 0 selects 60 */
    uint64_t ticks;      /* begun so far */
    uint64_t late_ticks; /* begun when the next one was already due */
    uint64_t dropped_ns; /* time given up */
    uint64_t origin_ns;  /* private */
    uint64_t reserved[3];
} tw_pacer;

/* Whether a tick is due, which then counts as begun. The first is due at once. */
bool tw_pacer_next(tw_pacer *pacer, uint64_t now_ns);
/* When the next tick is due, for a loop to sleep until. */
uint64_t tw_pacer_due_ns(const tw_pacer *pacer);

/* Fills `out` with a job system of `threads` threads, the caller's among them. Fails with
 * TW_ERR_MEMORY, or TW_ERR_LIMIT above 1,024. `allocator` may be NULL. In a browser it has only
 * the caller's. */
tw_result tw_jobs_start(uint32_t threads, const tw_allocator *allocator, tw_jobs *out,
                        tw_error *err);
/* Ends the threads of a job system from tw_jobs_start, and zeroes it. */
void tw_jobs_stop(tw_jobs *jobs);

/* From this call on, SIGINT, SIGTERM and SIGHUP ask the process to stop, and SIGPIPE is ignored.
 * SIGHUP is left alone if it is ignored, as under nohup, or handled. Of the library, only ops calls
 * this. */
void tw_catch_stop_signals(void);
/* How many such signals have come. A SIGHUP counts only as the first. */
uint32_t tw_stop_signals(void);

enum {
    TW_QUEUE_STDOUT = 1 << 0,  /* `stdout` too; not where it carries data, which must not be lost */
    TW_QUEUE_JSON_LOG = 1 << 1 /* the line that counts what was dropped is JSON */
};
/* From this call on, a reader that stops reading `stderr` holds up neither the program nor its
 * exit. Up to 1 MiB waits for it; further lines are dropped, and a line on `stderr` says how many.
 * Call it before other threads print. Fails with TW_ERR_MEMORY. Of the library, only ops calls it.
 */
tw_result tw_queue_output(uint32_t flags, tw_error *err);

/* Whether a person is likely to be watching standard error, for showing progress. */
bool tw_stderr_is_terminal(void);

/* Raises the process's limit on open files and sockets toward `wanted`, as far as it may, and
 * returns the limit now in force. */
uint64_t tw_raise_descriptor_limit(uint64_t wanted);

TW_END_API
#endif
