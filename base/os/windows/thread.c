#include "win32.h"

#include "base/memory.h"

#include <process.h>

struct tw_thread {
    tw_allocator allocator;
    HANDLE handle;
    void (*run)(void *);
    void *context;
};

struct tw_mutex {
    tw_allocator allocator;
    SRWLOCK lock;
    CONDITION_VARIABLE changed;
};

static unsigned __stdcall enter(void *argument) {
    tw_thread *thread = argument;
    thread->run(thread->context);
    return 0;
}

tw_thread *tw_thread_start(const tw_allocator *allocator, void (*run)(void *), void *context) {
    tw_thread *thread = tw_alloc(allocator, 1, sizeof *thread);
    if (!thread) return NULL;
    if (allocator) thread->allocator = *allocator;
    thread->run = run;
    thread->context = context;

    thread->handle = (HANDLE)_beginthreadex(NULL, 0, enter, thread, 0, NULL); /* NOLINT */
    if (thread->handle) return thread;
    tw_free(allocator, thread, 1, sizeof *thread);
    return NULL;
}

void tw_thread_join(tw_thread *thread) {
    if (!thread) return;
    WaitForSingleObject(thread->handle, INFINITE);
    tw_thread_detach(thread);
}

void tw_thread_detach(tw_thread *thread) {
    CloseHandle(thread->handle);
    tw_allocator allocator = thread->allocator;
    tw_free(&allocator, thread, 1, sizeof *thread);
}

tw_mutex *tw_mutex_create(const tw_allocator *allocator) {
    tw_mutex *mutex = tw_alloc(allocator, 1, sizeof *mutex);
    if (!mutex) return NULL;
    if (allocator) mutex->allocator = *allocator;
    InitializeSRWLock(&mutex->lock);
    InitializeConditionVariable(&mutex->changed);
    return mutex;
}

void tw_mutex_destroy(tw_mutex *mutex) {
    if (!mutex) return;
    tw_allocator allocator = mutex->allocator;
    tw_free(&allocator, mutex, 1, sizeof *mutex);
}

void tw_mutex_lock(tw_mutex *mutex) {
    AcquireSRWLockExclusive(&mutex->lock);
}

void tw_mutex_unlock(tw_mutex *mutex) {
    ReleaseSRWLockExclusive(&mutex->lock);
}

void tw_mutex_wait(tw_mutex *mutex) {
    SleepConditionVariableSRW(&mutex->changed, &mutex->lock, INFINITE, 0);
}

void tw_mutex_wait_until(tw_mutex *mutex, uint64_t deadline_ns) {
    uint64_t now_ns = tw_now_ns();
    uint64_t wait_ms = deadline_ns > now_ns ? (deadline_ns - now_ns) / TW_MILLISECOND + 1 : 0;
    SleepConditionVariableSRW(&mutex->changed, &mutex->lock, (DWORD)TW_MIN(wait_ms, INFINITE - 1),
                              0);
}

void tw_mutex_wake_all(tw_mutex *mutex) {
    WakeAllConditionVariable(&mutex->changed);
}
