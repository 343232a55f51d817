#include "base/os.h"

#include "base/memory.h"
#include "posix.h"

#include <pthread.h>
#include <signal.h>

struct tw_thread {
    tw_allocator allocator;
    pthread_t handle;
    void (*run)(void *);
    void *context;
};

struct tw_monitor {
    tw_allocator allocator;
    pthread_mutex_t lock;
    pthread_cond_t changed;
};

static void *enter(void *argument) {
    tw_thread *thread = argument;
    thread->run(thread->context);
    return NULL;
}

tw_thread *tw_thread_start(const tw_allocator *allocator, void (*run)(void *), void *context) {
    tw_thread *thread = tw_alloc(allocator, 1, sizeof *thread);
    if (!thread) return NULL;
    if (allocator) thread->allocator = *allocator;
    thread->run = run;
    thread->context = context;

    /* A thread inherits its mask, so signals keep waking the thread that sleeps between ticks. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&thread->handle, NULL, enter, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    if (!failure) return thread;
    tw_free(allocator, thread, 1, sizeof *thread);
    return NULL;
}

void tw_thread_join(tw_thread *thread) {
    if (!thread) return;
    pthread_join(thread->handle, NULL);
    tw_allocator allocator = thread->allocator;
    tw_free(&allocator, thread, 1, sizeof *thread);
}

void tw_thread_detach(tw_thread *thread) {
    pthread_detach(thread->handle);
    tw_allocator allocator = thread->allocator;
    tw_free(&allocator, thread, 1, sizeof *thread);
}

tw_monitor *tw_monitor_create(const tw_allocator *allocator) {
    tw_monitor *monitor = tw_alloc(allocator, 1, sizeof *monitor);
    if (!monitor) return NULL;
    if (allocator) monitor->allocator = *allocator;

    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&monitor->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&monitor->lock, NULL);
    return monitor;
}

void tw_monitor_destroy(tw_monitor *monitor) {
    if (!monitor) return;
    pthread_cond_destroy(&monitor->changed);
    pthread_mutex_destroy(&monitor->lock);
    tw_allocator allocator = monitor->allocator;
    tw_free(&allocator, monitor, 1, sizeof *monitor);
}

void tw_monitor_lock(tw_monitor *monitor) {
    pthread_mutex_lock(&monitor->lock);
}

void tw_monitor_unlock(tw_monitor *monitor) {
    pthread_mutex_unlock(&monitor->lock);
}

void tw_monitor_wait(tw_monitor *monitor) {
    pthread_cond_wait(&monitor->changed, &monitor->lock);
}

void tw_monitor_wait_until(tw_monitor *monitor, uint64_t deadline_ns) {
    struct timespec deadline = tw_timespec(deadline_ns);
    pthread_cond_timedwait(&monitor->changed, &monitor->lock, &deadline);
}

void tw_monitor_wake_all(tw_monitor *monitor) {
    pthread_cond_broadcast(&monitor->changed);
}
