#include "agones.h"

#include "base/memory.h"
#include "base/os.h"

#include <civetweb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEALTH_PERIOD_NS (2 * TW_SECOND)
#define POLL_PERIOD_NS (100 * TW_MILLISECOND)
#define SHUTDOWN_TIMEOUT_NS (3 * TW_SECOND)

enum { RESPONSE_TIMEOUT_MS = 1000, MAX_PORT = 65535 };

/* One kind of report. Each backs off by itself, so that one that the sidecar keeps refusing (a
 * counter that the fleet does not declare) does not starve the health pings. */
typedef struct report {
    const char *method, *path;
    uint64_t not_before_ns, backoff_ns;
} report;

struct tw_agones {
    const tw_allocator *allocator;
    tw_logger logger;
    const tw_liveness *liveness;
    int port;
    uint32_t max_players;

    tw_thread *thread;
    tw_mutex *mutex;
    bool stopping; /* under the mutex */
};

/* Returns the HTTP status, or 0 when there was no answer. */
static int call(const tw_agones *self, const report *kind, const char *body) {
    char ignored[128];
    struct mg_connection *connection =
        mg_connect_client("127.0.0.1", self->port, 0, ignored, sizeof ignored);
    if (!connection) return 0;

    mg_printf(connection,
              "%s %s HTTP/1.1\r\nHost: localhost:%d\r\nContent-Type: application/json\r\n"
              "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
              kind->method, kind->path, self->port, strlen(body), body);
    int status = 0;
    if (mg_get_response(connection, ignored, sizeof ignored, RESPONSE_TIMEOUT_MS) > 0) {
        status = mg_get_response_info(connection)->status_code;
    }
    mg_close_connection(connection);
    return status;
}

static bool try_report(const tw_agones *self, report *kind, const char *body) {
    if (tw_now_ns() < kind->not_before_ns) return false;

    int status = call(self, kind, body);
    if (status / 100 == 2) {
        kind->backoff_ns = 0;
        return true;
    }

    if (kind->backoff_ns == 0 && status) {
        tw_log(&self->logger, TW_LOG_WARNING, "Agones answers %s with %d; trying again", kind->path,
               status);
    } else if (kind->backoff_ns == 0) {
        tw_log(&self->logger, TW_LOG_WARNING, "Agones does not answer %s on port %d; trying again",
               kind->path, self->port);
    }
    kind->backoff_ns = TW_MIN(kind->backoff_ns * 2 + POLL_PERIOD_NS, HEALTH_PERIOD_NS);
    kind->not_before_ns = tw_now_ns() + kind->backoff_ns;
    return false;
}

/* Returns false once the server is stopping. */
static bool rest(tw_agones *self) {
    tw_mutex_lock(self->mutex);
    if (!self->stopping) tw_mutex_wait_until(self->mutex, tw_now_ns() + POLL_PERIOD_NS);
    bool goes_on = !self->stopping;
    tw_mutex_unlock(self->mutex);
    return goes_on;
}

static void report_until_stopped(void *context) {
    tw_agones *self = context;
    report ready = {.method = "POST", .path = "/ready"};
    report health = {.method = "POST", .path = "/health"};
    report count = {.method = "PATCH", .path = "/v1beta1/counters/players"};
    report shutdown = {.method = "POST", .path = "/shutdown"};

    bool is_ready = false;
    int64_t counted = -1;
    do {
        if (!is_ready && try_report(self, &ready, "{}")) {
            tw_log(&self->logger, TW_LOG_INFO, "Agones knows that this server is ready");
            is_ready = true;
        }
        if (tw_is_live(self->liveness) && try_report(self, &health, "{}")) {
            health.not_before_ns = tw_now_ns() + HEALTH_PERIOD_NS;
        }

        uint32_t players = atomic_load(&self->liveness->players);
        if (is_ready && players != counted) {
            char body[64];
            snprintf(body, sizeof body, "{\"count\":\"%u\",\"capacity\":\"%u\"}", players,
                     TW_MAX(players, self->max_players));
            if (try_report(self, &count, body)) counted = players;
        }
    } while (rest(self));

    uint64_t deadline_ns = tw_now_ns() + SHUTDOWN_TIMEOUT_NS;
    while (!try_report(self, &shutdown, "{}") && shutdown.not_before_ns < deadline_ns) {
        tw_sleep_until(shutdown.not_before_ns);
    }
}

tw_result tw_agones_start(const char *port, const tw_liveness *liveness, uint32_t max_players,
                          const tw_allocator *allocator, tw_logger logger, tw_agones **out,
                          tw_error *err) {
    *out = NULL;
    char *end;
    long number = strtol(port, &end, 10);
    if (*end || number < 1 || number > MAX_PORT) {
        return tw_fail(err, TW_ERR_ARGUMENT, TW_AGONES_PORT_VARIABLE ": '%s' is no port", port);
    }

    tw_agones *self = tw_alloc(allocator, 1, sizeof *self);
    if (!self) return tw_no_memory(err);
    *self = (tw_agones){
        .allocator = allocator,
        .logger = logger,
        .liveness = liveness,
        .port = (int)number,
        .max_players = max_players,
        .mutex = tw_mutex_create(allocator),
    };

    tw_reserve_standard_descriptors();
    mg_init_library(0);
    if (self->mutex) self->thread = tw_thread_start(allocator, report_until_stopped, self);
    if (!self->thread) {
        tw_agones_stop(self);
        return tw_no_memory(err);
    }
    *out = self;
    return TW_OK;
}

void tw_agones_stop(tw_agones *agones) {
    if (!agones) return;
    if (agones->thread) {
        tw_mutex_lock(agones->mutex);
        agones->stopping = true;
        tw_mutex_wake_all(agones->mutex);
        tw_mutex_unlock(agones->mutex);
        tw_thread_join(agones->thread);
    }
    mg_exit_library();
    tw_mutex_destroy(agones->mutex);
    tw_free(agones->allocator, agones, 1, sizeof *agones);
}
