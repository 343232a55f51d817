/* The HTTP side of a server. CivetWeb's threads never touch the match: one that needs its state
 * posts a question, which the tick's thread answers between two ticks. */
#ifndef TW_OPS_HTTP_H
#define TW_OPS_HTTP_H

#include "base/bytes.h"
#include "pulse.h"

enum { TW_FILTER_SIZE = 128 };

typedef enum tw_topic { TW_TOPIC_METRICS, TW_TOPIC_STATE } tw_topic;

typedef struct tw_question {
    tw_topic topic;
    char filter[TW_FILTER_SIZE]; /* of the inspector's entities */
} tw_question;

typedef void (*tw_answerer)(void *user, const tw_question *question, tw_buffer *answer);

typedef struct tw_http tw_http;

/* `token` may be NULL. It, `pulse` and `allocator` are borrowed. */
tw_result tw_http_start(const char *address, const char *token, const tw_pulse *pulse,
                        const tw_allocator *allocator, tw_logger logger, tw_http **out,
                        tw_error *err);
void tw_http_stop(tw_http *http);

/* Answers the waiting question, if there is one. One a tick bounds what watchers can cost. */
void tw_http_answer(tw_http *http, tw_answerer answer, void *user);

#endif
