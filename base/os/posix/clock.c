#include "base/os.h"

#include "posix.h"

#include <stdio.h>

static uint64_t read_clock_ns(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * TW_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t tw_now_ns(void) {
    return read_clock_ns(CLOCK_MONOTONIC);
}

uint64_t tw_wall_clock_ms(void) {
    return read_clock_ns(CLOCK_REALTIME) / TW_MILLISECOND;
}

void tw_format_date(uint64_t wall_clock_ms, char out[TW_DATE_SIZE]) {
    time_t seconds = (time_t)(wall_clock_ms / 1000);
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    size_t length = strftime(out, TW_DATE_SIZE, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(out + length, TW_DATE_SIZE - length, ".%03uZ", (uint32_t)(wall_clock_ms % 1000));
}

uint64_t tw_thread_cpu_ns(void) {
    return read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

void tw_sleep_until(uint64_t deadline_ns) {
#ifdef __EMSCRIPTEN__
    (void)deadline_ns; /* it would spin */
#else
    struct timespec deadline = tw_timespec(deadline_ns);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
#endif
}
