#ifndef TW_OS_POSIX_H
#define TW_OS_POSIX_H

#include <tickwire/platform.h>

#include <time.h>

static inline struct timespec tw_timespec(uint64_t ns) {
    return (struct timespec){.tv_sec = (time_t)(ns / TW_SECOND), .tv_nsec = (long)(ns % TW_SECOND)};
}

#endif
