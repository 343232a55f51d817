/* Reports to the Agones sidecar through its REST SDK, from a thread of its own, so that a slow or
 * missing sidecar never holds up a tick. */
#ifndef TW_OPS_AGONES_H
#define TW_OPS_AGONES_H

#include "liveness.h"

#define TW_AGONES_PORT_VARIABLE "AGONES_SDK_HTTP_PORT"

typedef struct tw_agones tw_agones;

/* Call it once clients can connect. `port` is the variable's text; `liveness` is borrowed. */
tw_result tw_agones_start(const char *port, const tw_liveness *liveness, uint32_t max_players,
                          const tw_allocator *allocator, tw_logger logger, tw_agones **out,
                          tw_error *err);
/* Reports the shutdown, trying for a few seconds at most. Accepts NULL. */
void tw_agones_stop(tw_agones *agones);

#endif
