/* A stand-in for the Agones sidecar and its controller, written from the documented REST contract.
 * Like the real one, it applies /ready to an allocated server too, and refuses a count that is out
 * of range. */
#ifndef TESTS_OPS_SIDECAR_H
#define TESTS_OPS_SIDECAR_H

#include "support/support.h"

#include <pthread.h>

typedef enum sidecar_route {
    ROUTE_ANNOTATION,
    ROUTE_READY,
    ROUTE_HEALTH,
    ROUTE_STATE,
    ROUTE_ALLOCATE,
    ROUTE_READ_COUNT,
    ROUTE_UPDATE_COUNT,
    ROUTE_SHUTDOWN,
    ROUTE_COUNT
} sidecar_route;

typedef struct sidecar {
    struct mg_context *civetweb;
    int port;
    _Atomic int calls[ROUTE_COUNT];
    _Atomic int failures[ROUTE_COUNT]; /* this many more calls get a 500 */
    _Atomic int silences[ROUTE_COUNT]; /* are acted on, and get no answer */
    _Atomic int losses[ROUTE_COUNT];   /* get no answer, and are not acted on */

    const char *_Atomic state;
    _Atomic int count, capacity;
    _Atomic bool had_key_when_ready;
    pthread_mutex_t mutex; /* for the key */
    char key[128];
} sidecar;

/* Port 0 takes a free one. */
sidecar *sidecar_start(int port);
void sidecar_stop(sidecar *self);

void await_value(const _Atomic int *value, int wanted);
/* Waits for this many further calls. */
void await_calls(const sidecar *self, sidecar_route route, int more);
void await_state(const sidecar *self, const char *state);

#endif
