/* A pool of threads behind tw_jobs. One batch runs at a time: the caller publishes it, then takes
 * jobs from it like any worker, and waits for the last to end. */
#include "base/memory.h"
#include "base/os.h"

enum { MAX_THREADS = 1024 };

typedef struct pool {
    tw_allocator allocator;
    tw_mutex *mutex; /* guards everything below `workers` */
    uint32_t worker_count;
    tw_thread **workers;

    void (*job)(void *context, uint32_t index);
    void *context;
    uint32_t count, taken, ended;
    bool stopping;
} pool;

/* Called, and returns, with the lock held. */
static void take_jobs(pool *self) {
    while (self->taken < self->count) {
        uint32_t index = self->taken++;
        tw_mutex_unlock(self->mutex);
        self->job(self->context, index);
        tw_mutex_lock(self->mutex);
        if (++self->ended == self->count) tw_mutex_wake_all(self->mutex);
    }
}

static void work(void *context) {
    pool *self = context;
    tw_mutex_lock(self->mutex);
    for (take_jobs(self); !self->stopping; take_jobs(self)) tw_mutex_wait(self->mutex);
    tw_mutex_unlock(self->mutex);
}

static void run_batch(void *user, void (*job)(void *, uint32_t), void *context, uint32_t count) {
    pool *self = user;
    tw_mutex_lock(self->mutex);
    if (self->count || count < 2) { /* a batch from within a job, or nothing to share */
        tw_mutex_unlock(self->mutex);
        for (uint32_t i = 0; i < count; i++) job(context, i);
        return;
    }

    self->job = job;
    self->context = context;
    self->count = count;
    tw_mutex_wake_all(self->mutex);
    take_jobs(self);
    while (self->ended < count) tw_mutex_wait(self->mutex);

    self->count = self->taken = self->ended = 0;
    tw_mutex_unlock(self->mutex);
}

static void destroy(pool *self) {
    if (self->mutex && self->workers) {
        tw_mutex_lock(self->mutex);
        self->stopping = true;
        tw_mutex_wake_all(self->mutex);
        tw_mutex_unlock(self->mutex);
        for (uint32_t i = 0; i < self->worker_count; i++) tw_thread_join(self->workers[i]);
    }

    tw_allocator allocator = self->allocator;
    tw_mutex_destroy(self->mutex);
    tw_free(&allocator, self->workers, self->worker_count, sizeof *self->workers);
    tw_free(&allocator, self, 1, sizeof *self);
}

tw_result tw_jobs_start(uint32_t threads, const tw_allocator *allocator, tw_jobs *out,
                        tw_error *err) {
    *out = (tw_jobs){0};
    if (threads > MAX_THREADS) {
        return tw_fail(err, TW_ERR_LIMIT, "%u threads are more than the limit of %d", threads,
                       MAX_THREADS);
    }

#ifdef __EMSCRIPTEN__
    threads = 1;
#endif
    pool *self = tw_alloc(allocator, 1, sizeof *self);
    if (!self) return tw_no_memory(err);
    if (allocator) self->allocator = *allocator;
    self->worker_count = threads ? threads - 1 : 0;
    self->workers = tw_alloc(allocator, self->worker_count, sizeof *self->workers);
    self->mutex = tw_mutex_create(allocator);

    bool started = self->workers && self->mutex;
    for (uint32_t i = 0; started && i < self->worker_count; i++) {
        self->workers[i] = tw_thread_start(allocator, work, self);
        started = self->workers[i] != NULL;
    }
    if (!started) {
        destroy(self);
        return tw_fail(err, TW_ERR_MEMORY, "out of memory for %u threads", threads);
    }

    *out = (tw_jobs){.run = run_batch, .user = self, .threads = self->worker_count + 1};
    return TW_OK;
}

void tw_jobs_stop(tw_jobs *jobs) {
    if (!jobs || jobs->run != run_batch) return;
    destroy(jobs->user);
    *jobs = (tw_jobs){0};
}
