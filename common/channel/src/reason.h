/* Disconnect reasons. */
#ifndef TW_CHANNEL_REASON_H
#define TW_CHANNEL_REASON_H

#include <tickwire/admission.h>

/* Escapes `message`. When that is NULL or empty, takes the reason's usual one. */
tw_ending tw_ending_make(tw_reason reason, const char *message);

/* Whether a connection that ends so is still worth sending its queued messages to. */
bool tw_reason_is_graceful(tw_reason reason);

#endif
