/* Running jobs on a job system that may be zeroed. */
#ifndef TW_BASE_JOBS_H
#define TW_BASE_JOBS_H

#include <tickwire/base.h>

static inline void tw_jobs_run(const tw_jobs *jobs, void (*job)(void *context, uint32_t index),
                               void *context, uint32_t count) {
    if (jobs->run && count > 1)
        jobs->run(jobs->user, job, context, count);
    else
        for (uint32_t i = 0; i < count; i++) job(context, i);
}

#endif
