/* A task: one call of a system, over its share of the indices, and the changes that it defers. */
#ifndef TW_ECS_TASK_H
#define TW_ECS_TASK_H

#include "base/bytes.h"

#include <tickwire/system.h>

typedef struct tw_task {
    uint32_t system;
    uint32_t first_index, end_index;
    uint64_t spent_ns;

    tw_buffer commands;
    tw_entity *spawned; /* what each placeholder came to stand for */
    uint32_t spawn_count, spawn_capacity;
} tw_task;

/* Applies and forgets the deferred changes. TW_ERR_MEMORY or TW_ERR_LIMIT when any was lost. */
tw_result tw_task_flush(tw_task *task, tw_world *world);
void tw_task_free(tw_task *task);

#endif
