#include "win32.h"

#include "base/memory.h"

/* The system counts in steps of 100 ns, from 1601. */
enum { STEP_NS = 100, STEPS_PER_MS = 10000, HIGH_RESOLUTION_TIMER = 2 };
#define MS_BEFORE_1970 UINT64_C(11644473600000)

static uint64_t steps_of(FILETIME time) {
    return (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
}

uint64_t tw_now_ns(void) {
    LARGE_INTEGER counter, frequency;
    QueryPerformanceCounter(&counter);
    QueryPerformanceFrequency(&frequency);
    uint64_t count = (uint64_t)counter.QuadPart, rate = (uint64_t)frequency.QuadPart;
    return count / rate * TW_SECOND + count % rate * TW_SECOND / rate;
}

uint64_t tw_wall_clock_ms(void) {
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return steps_of(now) / STEPS_PER_MS - MS_BEFORE_1970;
}

void tw_format_date(uint64_t wall_clock_ms, char out[TW_DATE_SIZE]) {
    const uint64_t last_ms = UINT64_C(253402300799999); /* of the year 9999 */
    uint64_t steps = (TW_MIN(wall_clock_ms, last_ms) + MS_BEFORE_1970) * STEPS_PER_MS;
    SYSTEMTIME date = {0};
    FileTimeToSystemTime(&(FILETIME){(DWORD)steps, (DWORD)(steps >> 32)}, &date);
    snprintf(out, TW_DATE_SIZE, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", date.wYear % 10000,
             date.wMonth % 100, date.wDay % 100, date.wHour % 100, date.wMinute % 100,
             date.wSecond % 100, date.wMilliseconds % 1000);
}

uint64_t tw_thread_cpu_ns(void) {
    FILETIME created, ended, kernel = {0}, user = {0};
    GetThreadTimes(GetCurrentThread(), &created, &ended, &kernel, &user);
    return (steps_of(kernel) + steps_of(user)) * STEP_NS;
}

/* Sleep has steps of 15.6 ms, which is a tick at 60 Hz. */
void tw_sleep_until(uint64_t deadline_ns) {
    HANDLE waits[] = {CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION_TIMER, TIMER_ALL_ACCESS),
                      tw_stop_event()};
    for (uint64_t now_ns; (now_ns = tw_now_ns()) < deadline_ns;) {
        LARGE_INTEGER due = {.QuadPart = -(LONGLONG)((deadline_ns - now_ns) / STEP_NS + 1)};
        if (!waits[0] || !SetWaitableTimer(waits[0], &due, 0, NULL, NULL, FALSE))
            Sleep(1);
        else if (WaitForMultipleObjects(waits[1] ? 2 : 1, waits, FALSE, INFINITE) != WAIT_OBJECT_0)
            break;
    }
    if (waits[0]) CloseHandle(waits[0]);
}
