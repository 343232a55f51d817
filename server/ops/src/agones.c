#include "agones.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/os.h"

#include <civetweb.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#define HEALTH_PERIOD_NS (2 * TW_SECOND)
#define READ_PERIOD_NS (500 * TW_MILLISECOND)
#define POLL_PERIOD_NS (100 * TW_MILLISECOND)
#define SHUTDOWN_TIMEOUT_NS (3 * TW_SECOND)
/* How long a change of state may take to show. */
#define SETTLE_NS (5 * TW_SECOND)
#define COUNTER_PATH "/v1beta1/counters/players"

enum { RESPONSE_TIMEOUT_MS = 1000, MAX_PORT = 65535, BODY_SIZE = 256, MAX_RESPONSE = 1 << 20 };
/* In place of an HTTP status. A call that was sent and not answered may have been acted on. */
enum { NOT_SENT = 0, UNANSWERED = 1 };

/* One kind of call. Each backs off by itself, so that one that the sidecar keeps refusing (a
 * counter that the fleet does not declare) does not starve the health pings. */
typedef struct route {
    const char *method, *path;
    uint64_t not_before_ns, backoff_ns;
} route;

typedef enum ready_stage { READY_TO_SEND, READY_IN_DOUBT, READY_DONE } ready_stage;

/* The count that Agones holds is our players plus the places that allocations have reserved. */
typedef struct player_counter {
    route read, update;
    uint32_t players, capacity; /* as last accounted for */
    int64_t reserved;
    uint64_t reserved_until_ns;
} player_counter;

struct tw_agones {
    tw_agones_desc desc;
    int port;
    atomic_bool allocated;

    tw_thread *thread;
    tw_mutex *mutex;
    bool stopping; /* under the mutex */

    /* The thread's own. */
    route annotate, ready, health, read_state, allocate;
    bool key_offered, key_published;
    ready_stage stage;
    uint64_t resend_ready_ns;
    player_counter counter;
};

static bool is_success(int status) {
    return status / 100 == 2;
}

static json_t *read_json(const tw_agones *self, struct mg_connection *connection) {
    tw_buffer text = {.allocator = self->desc.allocator};
    char piece[TW_PATH_SIZE];
    for (int size = 1; size > 0 && text.size < MAX_RESPONSE;) {
        size = mg_read(connection, piece, sizeof piece);
        if (size > 0) tw_put_bytes(&text, piece, (size_t)size);
    }
    json_t *value = text.size ? json_loadb((const char *)text.data, text.size, 0, NULL) : NULL;
    tw_buffer_free(&text);
    return value;
}

static int send_request(const tw_agones *self, const route *to, const char *body, json_t **out) {
    char ignored[128];
    struct mg_connection *connection =
        mg_connect_client("127.0.0.1", self->port, 0, ignored, sizeof ignored);
    if (!connection) return NOT_SENT;

    mg_printf(connection,
              "%s %s HTTP/1.1\r\nHost: localhost:%d\r\nContent-Type: application/json\r\n"
              "Content-Length: %u\r\nConnection: close\r\n\r\n%s",
              to->method, to->path, self->port, (unsigned)strlen(body), body);
    int status = UNANSWERED;
    if (mg_get_response(connection, ignored, sizeof ignored, RESPONSE_TIMEOUT_MS) > 0) {
        status = mg_get_response_info(connection)->status_code;
    }
    if (out && is_success(status)) *out = read_json(self, connection);
    mg_close_connection(connection);
    return status;
}

/* Returns the HTTP status. `out`, which may be NULL, is set only on success. */
static int call(const tw_agones *self, route *to, const char *body, json_t **out) {
    if (tw_now_ns() < to->not_before_ns) return NOT_SENT;

    int status = send_request(self, to, body, out);
    if (is_success(status)) {
        to->backoff_ns = 0;
        return status;
    }

    const tw_logger *logger = &self->desc.logger;
    if (to->backoff_ns == 0 && status > UNANSWERED) {
        tw_log(logger, TW_LOG_WARNING, "Agones answers %s with %d", to->path, status);
    } else if (to->backoff_ns == 0) {
        tw_log(logger, TW_LOG_WARNING, "Agones does not answer %s on port %d", to->path,
               self->port);
    }
    to->backoff_ns = TW_MIN(to->backoff_ns * 2 + POLL_PERIOD_NS, HEALTH_PERIOD_NS);
    to->not_before_ns = tw_now_ns() + to->backoff_ns;
    return status;
}

static void publish_key(tw_agones *self) {
    if (self->key_published) return;
    char body[BODY_SIZE];
    snprintf(body, sizeof body, "{\"key\":\"public-key\",\"value\":\"%s\"}", self->desc.public_key);
    int status = call(self, &self->annotate, body, NULL);
    self->key_offered |= status > UNANSWERED;
    self->key_published = is_success(status);
}

static void set_ready(tw_agones *self) {
    if (self->stage != READY_DONE)
        tw_log(&self->desc.logger, TW_LOG_INFO, "Agones knows that this server is ready");
    self->stage = READY_DONE;
}

/* After the key, so that an allocation finds it. A second /ready would put an allocated server back
 * into the buffer, so one that may have arrived is repeated only if the state shows that it has
 * not. */
static void report_ready(tw_agones *self) {
    if (self->stage != READY_TO_SEND || !self->key_offered) return;
    int status = call(self, &self->ready, "{}", NULL);
    if (is_success(status)) set_ready(self);
    if (status == UNANSWERED) self->stage = READY_IN_DOUBT;
    self->resend_ready_ns = tw_now_ns() + SETTLE_NS;
}

static bool is_before_ready(const char *state) {
    static const char *const states[] = {"PortAllocation", "Creating", "Starting", "Scheduled"};
    for (size_t i = 0; i < TW_COUNT(states); i++)
        if (strcmp(state, states[i]) == 0) return true;
    return false;
}

static void set_allocated(tw_agones *self, const char *cause) {
    tw_log(&self->desc.logger, TW_LOG_INFO, "%s", cause);
    atomic_store(&self->allocated, true);
}

/* A player who comes without an allocation needs one all the same, or a scale-down may delete the
 * server under it. */
static void follow_state(tw_agones *self) {
    if (self->stage == READY_TO_SEND || atomic_load(&self->allocated)) return;
    json_t *game_server = NULL;
    if (!is_success(call(self, &self->read_state, "", &game_server))) return;
    self->read_state.not_before_ns = tw_now_ns() + READ_PERIOD_NS;

    const char *state =
        json_string_value(json_object_get(json_object_get(game_server, "status"), "state"));
    if (state && is_before_ready(state)) {
        if (self->stage == READY_IN_DOUBT && tw_now_ns() > self->resend_ready_ns)
            self->stage = READY_TO_SEND;
    } else if (state) {
        set_ready(self);
        bool is_free = strcmp(state, "Ready") == 0 || strcmp(state, "Reserved") == 0;
        if (strcmp(state, "Allocated") == 0)
            set_allocated(self, "Agones has allocated this server");
        if (is_free && atomic_load(&self->desc.liveness->players) > 0 &&
            is_success(call(self, &self->allocate, "{}", NULL)))
            set_allocated(self, "a player came, so this server has allocated itself");
    }
    json_decref(game_server);
}

/* 64-bit numbers come as text, and 0 may be left out. */
static int64_t read_count(const json_t *counter) {
    const json_t *value = json_object_get(counter, "count");
    int64_t count = json_integer_value(value);
    if (json_is_string(value)) tw_int_parse(json_string_value(value), &count);
    return TW_MIN(TW_MAX(count, 0), INT32_MAX);
}

/* A join takes a reserved place if there is one. The change goes as a difference, so that an
 * allocation between the read and the update still counts. */
static void count_players(tw_agones *self) {
    player_counter *counter = &self->counter;
    json_t *value = NULL;
    if (self->stage != READY_DONE || !is_success(call(self, &counter->read, "", &value))) return;
    int64_t count = read_count(value);
    json_decref(value);
    uint64_t now_ns = tw_now_ns();
    counter->read.not_before_ns = now_ns + READ_PERIOD_NS;

    int64_t reserved = TW_MAX(count - counter->players, 0);
    if (reserved > counter->reserved)
        counter->reserved_until_ns = now_ns + self->desc.reservation_ns;
    counter->reserved = reserved;

    uint32_t players = atomic_load(&self->desc.liveness->players);
    int64_t joins = TW_MAX((int64_t)players - counter->players, 0);
    reserved = now_ns < counter->reserved_until_ns ? TW_MAX(reserved - joins, 0) : 0;
    int64_t wanted = players + reserved;
    uint32_t capacity = (uint32_t)TW_MAX(wanted, atomic_load(&self->desc.liveness->max_players));
    if (wanted != count || capacity != counter->capacity) {
        char body[BODY_SIZE];
        snprintf(body, sizeof body, "{\"countDiff\":\"%" PRId64 "\",\"capacity\":\"%u\"}",
                 wanted - count, capacity);
        if (!is_success(call(self, &counter->update, body, NULL))) return;
    }
    counter->players = players;
    counter->capacity = capacity;
    counter->reserved = reserved;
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
    do {
        publish_key(self);
        report_ready(self);
        if (tw_is_live(self->desc.liveness) && is_success(call(self, &self->health, "{}", NULL))) {
            self->health.not_before_ns = tw_now_ns() + HEALTH_PERIOD_NS;
        }
        follow_state(self);
        count_players(self);
    } while (rest(self));

    route shutdown = {.method = "POST", .path = "/shutdown"};
    uint64_t deadline_ns = tw_now_ns() + SHUTDOWN_TIMEOUT_NS;
    while (!is_success(call(self, &shutdown, "{}", NULL)) && shutdown.not_before_ns < deadline_ns) {
        tw_sleep_until(shutdown.not_before_ns);
    }
}

tw_result tw_agones_start(const tw_agones_desc *desc, tw_agones **out, tw_error *err) {
    *out = NULL;
    uint64_t port;
    if (!tw_uint_parse(desc->port, &port) || port < 1 || port > MAX_PORT) {
        return tw_fail(err, TW_ERR_ARGUMENT, TW_AGONES_PORT_VARIABLE ": '%s' is no port",
                       desc->port);
    }

    tw_agones *self = tw_alloc(desc->allocator, 1, sizeof *self);
    if (!self) return tw_no_memory(err);
    *self = (tw_agones){
        .desc = *desc,
        .port = (int)port,
        .mutex = tw_mutex_create(desc->allocator),
        .annotate = {.method = "PUT", .path = "/metadata/annotation"},
        .ready = {.method = "POST", .path = "/ready"},
        .health = {.method = "POST", .path = "/health"},
        .read_state = {.method = "GET", .path = "/gameserver"},
        .allocate = {.method = "POST", .path = "/allocate"},
        .counter.read = {.method = "GET", .path = COUNTER_PATH},
        .counter.update = {.method = "PATCH", .path = COUNTER_PATH},
    };

    tw_reserve_standard_descriptors();
    mg_init_library(0);
    if (self->mutex) self->thread = tw_thread_start(desc->allocator, report_until_stopped, self);
    if (!self->thread) {
        tw_agones_stop(self);
        return tw_no_memory(err);
    }
    *out = self;
    return TW_OK;
}

bool tw_agones_is_unallocated(const tw_agones *agones) {
    return agones && !atomic_load(&agones->allocated);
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
    tw_free(agones->desc.allocator, agones, 1, sizeof *agones);
}
