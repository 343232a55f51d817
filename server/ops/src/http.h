/* The HTTP side of a server. CivetWeb's threads never touch the match: one that needs its state
 * posts a request, which the tick's thread answers between two ticks. */
#ifndef TW_OPS_HTTP_H
#define TW_OPS_HTTP_H

#include "base/bytes.h"
#include "liveness.h"

enum { TW_FILTER_SIZE = 128 };

typedef enum tw_http_route { TW_ROUTE_METRICS, TW_ROUTE_STATE, TW_ROUTE_MAP } tw_http_route;

typedef struct tw_http_request {
    tw_http_route route;
    char filter[TW_FILTER_SIZE]; /* of the inspector's entities */
    tw_player player;            /* whose view the map shows, or 0 */
} tw_http_request;

typedef void (*tw_http_handler)(void *user, const tw_http_request *request, tw_buffer *response);

typedef struct tw_http tw_http;

/* `token` may be NULL. It, `liveness` and `allocator` are borrowed. */
tw_result tw_http_start(const char *address, const char *token, const tw_liveness *liveness,
                        const tw_allocator *allocator, tw_logger logger, tw_http **out,
                        tw_error *err);
void tw_http_stop(tw_http *http);

/* Handles the waiting request, if any. At most one a tick, which bounds what HTTP clients cost. */
void tw_http_serve_pending(tw_http *http, tw_http_handler handle, void *user);

/* The handler answers TW_ROUTE_MAP with a copy of the positions. This replaces it with the JSON. */
void tw_map_copy_to_json(tw_buffer *copy);

#endif
