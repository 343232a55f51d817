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

struct tw_mutex {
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

tw_mutex *tw_mutex_create(const tw_allocator *allocator) {
    tw_mutex *mutex = tw_alloc(allocator, 1, sizeof *mutex);
    if (!mutex) return NULL;
    if (allocator) mutex->allocator = *allocator;

    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&mutex->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&mutex->lock, NULL);
    return mutex;
}

void tw_mutex_destroy(tw_mutex *mutex) {
    if (!mutex) return;
    pthread_cond_destroy(&mutex->changed);
    pthread_mutex_destroy(&mutex->lock);
    tw_allocator allocator = mutex->allocator;
    tw_free(&allocator, mutex, 1, sizeof *mutex);
}

void tw_mutex_lock(tw_mutex *mutex) {
    pthread_mutex_lock(&mutex->lock);
}

void tw_mutex_unlock(tw_mutex *mutex) {
    pthread_mutex_unlock(&mutex->lock);
}

void tw_mutex_wait(tw_mutex *mutex) {
    pthread_cond_wait(&mutex->changed, &mutex->lock);
}

void tw_mutex_wait_until(tw_mutex *mutex, uint64_t deadline_ns) {
    struct timespec deadline = tw_timespec(deadline_ns);
    pthread_cond_timedwait(&mutex->changed, &mutex->lock, &deadline);
}

void tw_mutex_wake_all(tw_mutex *mutex) {
    pthread_cond_broadcast(&mutex->changed);
}
