/* The server's log: a line for each message on standard error, as text or JSON. */
#ifndef TW_OPS_LOG_H
#define TW_OPS_LOG_H

#include <tickwire/base.h>

#define TW_LOG_LEVELS "debug|info|warning|error"

typedef struct tw_log_style {
    tw_log_level least;
    bool json;
} tw_log_style;

/* `name` is one of TW_LOG_LEVELS. */
tw_log_level tw_log_level_named(const char *name);
/* Borrows the style. Any thread may use the logger. */
tw_logger tw_stderr_logger(tw_log_style *style);

#endif
