/* Reports to the Agones sidecar through its REST SDK, from a thread of its own, so that a slow or
 * missing sidecar never holds up a tick. */
#ifndef TW_OPS_AGONES_H
#define TW_OPS_AGONES_H

#include "liveness.h"

#define TW_AGONES_PORT_VARIABLE "AGONES_SDK_HTTP_PORT"

typedef struct tw_agones tw_agones;

/* The pointers are borrowed. */
typedef struct tw_agones_desc {
    const char *port; /* the variable's text */
    const char *public_key;
    uint64_t reservation_ns; /* how long a place that an allocation reserved is held */
    const tw_liveness *liveness;
    const tw_allocator *allocator;
    tw_logger logger;
} tw_agones_desc;

/* Call it once clients can connect. */
tw_result tw_agones_start(const tw_agones_desc *desc, tw_agones **out, tw_error *err);
/* Reports the shutdown, trying for a few seconds at most. Accepts NULL. */
void tw_agones_stop(tw_agones *agones);

/* Whether it is in the fleet's buffer, with no match given to it yet. False for NULL. */
bool tw_agones_is_unallocated(const tw_agones *agones);

#endif
