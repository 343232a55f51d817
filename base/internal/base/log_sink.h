/* The receiving end of tw_log_event. */
#ifndef TW_BASE_LOG_SINK_H
#define TW_BASE_LOG_SINK_H

#include <tickwire/log.h>

TW_BEGIN_API

typedef struct tw_log_sink tw_log_sink;
struct tw_log_sink {
    /* `fields` is NULL for a line from tw_log. */
    void (*write)(tw_log_sink *self, tw_log_level level, const tw_log_fields *fields,
                  const char *message);
};

/* Borrows the sink. */
tw_logger tw_log_sink_logger(tw_log_sink *sink);

TW_END_API
#endif
