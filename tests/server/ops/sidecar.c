#include "sidecar.h"

#include <civetweb.h>
#include <jansson.h>
#include <unistd.h>

enum { TIMEOUT_POLLS = 30000, POLL_US = 2000, BODY_SIZE = 512 };

static const char *const routes[ROUTE_COUNT] = {"PUT /metadata/annotation",
                                                "POST /ready",
                                                "POST /health",
                                                "GET /gameserver",
                                                "POST /allocate",
                                                "GET /v1beta1/counters/players",
                                                "PATCH /v1beta1/counters/players",
                                                "POST /shutdown"};

static bool take_one(_Atomic int *left) {
    return *left > 0 && (*left)-- > 0;
}

static int number_in(const json_t *body, const char *key, int fallback) {
    const char *text = json_string_value(json_object_get(body, key));
    return text ? (int)strtol(text, NULL, 10) : fallback;
}

static int update_count(sidecar *self, const json_t *body) {
    int capacity = number_in(body, "capacity", self->capacity), now = self->count;
    int change = number_in(body, "count", now) - now + number_in(body, "countDiff", 0);
    if (now + change < 0 || now + change > capacity) return 400;
    self->capacity = capacity;
    self->count += change;
    return 200;
}

static int act(sidecar *self, sidecar_route route, const json_t *body, char answer[BODY_SIZE]) {
    const char *key, *value;
    switch (route) {
    case ROUTE_ANNOTATION:
        if (json_unpack((json_t *)body, "{ss ss!}", "key", &key, "value", &value) != 0) return 400;
        snprintf(self->key, sizeof self->key, "%s=%s", key, value);
        break;
    case ROUTE_READY:
        self->had_key_when_ready = *self->key != '\0';
        self->state = "Ready";
        break;
    case ROUTE_ALLOCATE: self->state = "Allocated"; break;
    case ROUTE_SHUTDOWN: self->state = "Shutdown"; break;
    case ROUTE_STATE:
        snprintf(answer, BODY_SIZE,
                 "{\"object_meta\":{\"name\":\"a\"},\"status\":{\"state\":\"%s\"}}", self->state);
        break;
    case ROUTE_READ_COUNT:
        snprintf(answer, BODY_SIZE, "{\"name\":\"players\",\"count\":\"%d\",\"capacity\":\"%d\"}",
                 self->count, self->capacity);
        break;
    case ROUTE_UPDATE_COUNT: return update_count(self, body);
    default: break;
    }
    return 200;
}

static int handle(struct mg_connection *connection) {
    const struct mg_request_info *request = mg_get_request_info(connection);
    sidecar *self = request->user_data;
    char line[BODY_SIZE], text[BODY_SIZE] = "", answer[BODY_SIZE] = "{}";
    snprintf(line, sizeof line, "%s %s", request->request_method, request->local_uri);
    sidecar_route route = 0;
    while (route < ROUTE_COUNT && strcmp(routes[route], line) != 0) route++;
    mg_read(connection, text, sizeof text - 1);
    json_t *body = json_loads(text, 0, NULL);

    int status = 404;
    bool silent = false;
    pthread_mutex_lock(&self->mutex);
    if (route < ROUTE_COUNT) {
        bool lost = take_one(&self->losses[route]);
        silent = lost || take_one(&self->silences[route]);
        status = take_one(&self->failures[route])   ? 500
                 : (*line == 'G') == (body != NULL) ? 400
                                                    : 200;
        if (status == 200 && !lost) status = act(self, route, body, answer);
        self->calls[route]++;
    }
    pthread_mutex_unlock(&self->mutex);
    json_decref(body);

    if (!silent)
        mg_printf(connection, "HTTP/1.1 %d X\r\nContent-Length: %zu\r\n\r\n%s", status,
                  strlen(answer), answer);
    return status;
}

sidecar *sidecar_start(int port) {
    sidecar *self = calloc(1, sizeof *self);
    assert_non_null(self);
    self->state = "Scheduled";
    pthread_mutex_init(&self->mutex, NULL);

    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%d", port);
    const char *options[] = {"listening_ports", address, "num_threads", "2", NULL};
    mg_init_library(0);
    self->civetweb = mg_start(&(struct mg_callbacks){.begin_request = handle}, self, options);
    struct mg_server_port bound;
    assert_int_equal(mg_get_server_ports(self->civetweb, 1, &bound), 1);
    self->port = bound.port;
    return self;
}

void sidecar_stop(sidecar *self) {
    mg_stop(self->civetweb);
    mg_exit_library();
    pthread_mutex_destroy(&self->mutex);
    free(self);
}

void await_value(const _Atomic int *value, int wanted) {
    for (int polls = 0; polls < TIMEOUT_POLLS && *value != wanted; polls++) usleep(POLL_US);
    assert_int_equal(*value, wanted);
}

void await_calls(const sidecar *self, sidecar_route route, int more) {
    int wanted = self->calls[route] + more;
    for (int polls = 0; polls < TIMEOUT_POLLS && self->calls[route] < wanted; polls++)
        usleep(POLL_US);
    assert_true(self->calls[route] >= wanted);
}

void await_state(const sidecar *self, const char *state) {
    for (int polls = 0; polls < TIMEOUT_POLLS && strcmp(self->state, state) != 0; polls++)
        usleep(POLL_US);
    assert_string_equal(self->state, state);
}
