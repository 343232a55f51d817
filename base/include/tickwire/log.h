/* Structured logging: a log line with fields, for the programs that read a server's log. */
#ifndef TICKWIRE_LOG_H
#define TICKWIRE_LOG_H

#include <tickwire/base.h>

TW_BEGIN_API

typedef struct tw_log_field {
    const char *name; /* NULL ends a list */
    const char *text; /* any bytes; NULL selects `number` */
    int64_t number;
} tw_log_field;

/* What is zero is left out. */
typedef struct tw_log_fields {
    const char *event; /* a word that stays the same between releases, such as "chat" */
    tw_player player;
    const char *name, *address, *reason;
    const tw_log_field *more;
    uint64_t reserved[2];
} tw_log_fields;

/* As tw_log. The JSON log of tw_ops_main also writes the fields; any other logger gets only the
 * message, which should therefore say it all. */
void tw_log_event(const tw_logger *logger, tw_log_level level, const tw_log_fields *fields,
                  const char *format, ...) TW_PRINTF(4, 5);

TW_END_API
#endif
