/* The server's log: a line for each message on standard error, as text or JSON. */
#ifndef TW_OPS_LOG_H
#define TW_OPS_LOG_H

#include "base/bytes.h"
#include "base/log_sink.h"

#include <stdatomic.h>

#define TW_LOG_LEVELS "debug|info|warning|error"

typedef struct tw_log_style {
    tw_log_sink sink; /* private */
    _Atomic tw_log_level least;
    bool json;
} tw_log_style;

/* `name` is one of TW_LOG_LEVELS. */
tw_log_level tw_log_level_named(const char *name);
/* Borrows the style. Any thread may use the logger. */
tw_logger tw_stderr_logger(tw_log_style *style);
/* Until it is called with NULL, what the calling thread logs above the debug level is also appended
 * to `copy`, whatever the log's own level. */
void tw_log_copy_to(tw_buffer *copy);

#endif
