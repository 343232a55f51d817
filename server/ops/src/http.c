#include "http.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/os.h"
#include "dom_js.h"
#include "http_guard.h"
#include "inspector_css.h"
#include "inspector_html.h"
#include "inspector_js.h"
#include "map_js.h"

#include <civetweb.h>
#include <stdio.h>
#include <string.h>

#define PLAIN_TEXT "text/plain; charset=utf-8"

enum { STATUS_OK = 200, UNAUTHORIZED = 401, FORBIDDEN = 403, NOT_FOUND = 404 };
enum { WRONG_METHOD = 405, UNAVAILABLE = 503 };

/* So that /healthz finds a free thread even while the others wait on stalled ticks. */
enum { MAX_WAITING = 4 };
#define THREAD_COUNT "8"

typedef enum stage { FREE, POSTED, HANDLING, HANDLED } stage;

struct tw_http {
    const tw_allocator *allocator;
    const tw_liveness *liveness;
    const char *token;
    bool on_loopback;
    struct mg_context *civetweb;

    tw_mutex *mutex; /* guards the rest; nobody holds it while working */
    uint32_t waiting;
    stage stage;
    tw_http_request request;
    tw_buffer *response;
    bool stopping;
};

static int respond(struct mg_connection *connection, int status, const char *type, const void *body,
                   size_t size) {
    char length[24];
    snprintf(length, sizeof length, "%zu", size);
    const char *const headers[][2] = {
        {"Content-Type", type},
        {"Content-Length", length},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Opener-Policy", "same-origin"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; "
                                    "connect-src 'self'; img-src data:; frame-ancestors 'none'"},
    };

    mg_response_header_start(connection, status);
    for (size_t i = 0; i < TW_COUNT(headers); i++) {
        mg_response_header_add(connection, headers[i][0], headers[i][1], -1);
    }
    if (status == WRONG_METHOD) mg_response_header_add(connection, "Allow", "GET, HEAD", -1);
    if (status == UNAUTHORIZED)
        mg_response_header_add(connection, "WWW-Authenticate", "Bearer", -1);
    mg_response_header_send(connection);
    if (strcmp(mg_get_request_info(connection)->request_method, "HEAD") != 0) {
        mg_write(connection, body, size);
    }
    return status;
}

static int respond_text(struct mg_connection *connection, int status, const char *type,
                        const void *text) {
    return respond(connection, status, type, text, strlen(text));
}

/* Called with the lock held. Returns whether the stage came. */
static bool await_stage(tw_http *self, stage wanted, uint64_t deadline_ns) {
    while (self->stage != wanted && !self->stopping && tw_now_ns() < deadline_ns) {
        tw_mutex_wait_until(self->mutex, deadline_ns);
    }
    return self->stage == wanted;
}

static bool post_and_wait(tw_http *self, const tw_http_request *request, tw_buffer *response) {
    uint64_t deadline_ns = tw_now_ns() + TW_STALLED_AFTER_NS;
    bool handled = false;

    tw_mutex_lock(self->mutex);
    if (++self->waiting <= MAX_WAITING && await_stage(self, FREE, deadline_ns)) {
        self->stage = POSTED;
        self->request = *request;
        self->response = response;
        await_stage(self, HANDLED, deadline_ns);
        while (self->stage == HANDLING) tw_mutex_wait(self->mutex); /* it holds `response` */

        handled = self->stage == HANDLED;
        self->stage = FREE;
        tw_mutex_wake_all(self->mutex);
    }
    self->waiting--;
    tw_mutex_unlock(self->mutex);
    return handled && !response->failed;
}

void tw_http_serve_pending(tw_http *http, tw_http_handler handle, void *user) {
    tw_mutex_lock(http->mutex);
    if (http->stage == POSTED) {
        http->stage = HANDLING;
        tw_mutex_unlock(http->mutex);
        handle(user, &http->request, http->response);
        tw_mutex_lock(http->mutex);
        http->stage = HANDLED;
        tw_mutex_wake_all(http->mutex);
    }
    tw_mutex_unlock(http->mutex);
}

static int respond_live(tw_http *self, struct mg_connection *connection, tw_http_route route,
                        const char *type) {
    tw_http_request request = {.route = route};
    const char *query = mg_get_request_info(connection)->query_string;
    if (query) {
        char player[TW_NUMBER_TEXT_SIZE] = "";
        mg_get_var(query, strlen(query), "filter", request.filter, sizeof request.filter);
        mg_get_var(query, strlen(query), "player", player, sizeof player);
        if (!tw_uint_parse(player, &request.player)) request.player = 0;
    }

    tw_buffer response = {.allocator = self->allocator};
    bool handled = post_and_wait(self, &request, &response);
    if (handled && route == TW_ROUTE_MAP) tw_map_copy_to_json(&response);
    int status = handled && !response.failed
                     ? respond(connection, STATUS_OK, type, response.data, response.size)
                     : respond_text(connection, UNAVAILABLE, PLAIN_TEXT, "the server is busy\n");
    tw_buffer_free(&response);
    return status;
}

static int respond_inspector(tw_http *self, struct mg_connection *connection, const char *path,
                             const tw_http_headers *headers) {
    /* Without a token, the Host is all that tells this page from another site whose name has been
     * pointed at 127.0.0.1. */
    bool local = self->on_loopback && tw_is_loopback(headers->host) && !headers->forwarded;
    if (!self->token && !local) {
        return respond_text(connection, FORBIDDEN, PLAIN_TEXT,
                            "off loopback the inspector needs a token: set --http-token\n");
    }
    static const struct {
        const char *path, *type;
        const void *text;
    } assets[] = {
        {"/inspector.css", "text/css", inspector_css},
        {"/inspector.js", "text/javascript", inspector_js},
        {"/dom.js", "text/javascript", dom_js},
        {"/map.js", "text/javascript", map_js},
    };
    for (size_t i = 0; i < TW_COUNT(assets); i++)
        if (strcmp(path, assets[i].path) == 0)
            return respond_text(connection, STATUS_OK, assets[i].type, assets[i].text);

    bool admitted = !self->token || tw_has_bearer_token(headers, self->token);
    if (strcmp(path, "/") == 0) { /* the page holds no data, and asks for the token */
        return respond_text(connection, admitted ? STATUS_OK : UNAUTHORIZED,
                            "text/html; charset=utf-8", inspector_html);
    }
    bool is_map = strcmp(path, "/map") == 0;
    if (!is_map && strcmp(path, "/state") != 0) {
        return respond_text(connection, NOT_FOUND, PLAIN_TEXT, "no such page\n");
    }
    if (!admitted) return respond_text(connection, UNAUTHORIZED, PLAIN_TEXT, "wrong token\n");
    return respond_live(self, connection, is_map ? TW_ROUTE_MAP : TW_ROUTE_STATE,
                        "application/json");
}

static int dispatch(struct mg_connection *connection) {
    const struct mg_request_info *request = mg_get_request_info(connection);
    tw_http *self = request->user_data;
    const char *method = request->request_method;
    const char *path = request->local_uri ? request->local_uri : "";
    const tw_http_headers headers = {
        .host = mg_get_header(connection, "Host"),
        .origin = mg_get_header(connection, "Origin"),
        .fetch_site = mg_get_header(connection, "Sec-Fetch-Site"),
        .fetch_mode = mg_get_header(connection, "Sec-Fetch-Mode"),
        .fetch_dest = mg_get_header(connection, "Sec-Fetch-Dest"),
        .authorization = mg_get_header(connection, "Authorization"),
        .forwarded = mg_get_header(connection, "Forwarded") || mg_get_header(connection, "Via") ||
                     mg_get_header(connection, "X-Forwarded-For") ||
                     mg_get_header(connection, "X-Real-IP"),
    };

    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
        return respond_text(connection, WRONG_METHOD, PLAIN_TEXT, "this server is read-only\n");
    }
    /* Another site may link to the page, since it cannot read what the link opens. */
    bool follows_link = strcmp(path, "/") == 0 && tw_is_navigation(&headers);
    if (tw_is_cross_site(&headers) && !follows_link) {
        return respond_text(connection, FORBIDDEN, PLAIN_TEXT, "not for another site's page\n");
    }
    if (strcmp(path, "/healthz") == 0) {
        if (tw_is_live(self->liveness)) {
            return respond_text(connection, STATUS_OK, PLAIN_TEXT, "ok\n");
        }
        return respond_text(connection, UNAVAILABLE, PLAIN_TEXT, "ticks have stopped\n");
    }
    if (strcmp(path, "/metrics") == 0) {
        return respond_live(self, connection, TW_ROUTE_METRICS,
                            "text/plain; version=0.0.4; charset=utf-8");
    }
    return respond_inspector(self, connection, path, &headers);
}

/* CivetWeb would also take a bare port, or a list, and listen on every interface. */
static bool is_one_address(const char *address) {
    const char *colon = strrchr(address, ':');
    return colon && colon > address && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")] &&
           !strchr(address, ',');
}

static tw_result listen_on(tw_http *self, const char *address, tw_logger logger, tw_error *err) {
    const char *options[] = {
        "listening_ports", address, "num_threads", THREAD_COUNT, "request_timeout_ms", "3000", NULL,
    };
    self->civetweb = mg_start(&(struct mg_callbacks){.begin_request = dispatch}, self, options);

    struct mg_server_port bound = {0};
    if (!self->civetweb || mg_get_server_ports(self->civetweb, 1, &bound) != 1) {
        return tw_fail(err, TW_ERR_IO,
                       "cannot serve HTTP on %s: the port is in use, or the address is not this "
                       "machine's",
                       address);
    }
    tw_log(&logger, TW_LOG_INFO, "serving http://%.*s:%d/%s",
           (int)(strrchr(address, ':') - address), address, bound.port,
           self->on_loopback || self->token ? "" : " (no inspector without --http-token)");
    return TW_OK;
}

tw_result tw_http_start(const char *address, const char *token, const tw_liveness *liveness,
                        const tw_allocator *allocator, tw_logger logger, tw_http **out,
                        tw_error *err) {
    *out = NULL;
    if (!is_one_address(address)) {
        return tw_fail(err, TW_ERR_ARGUMENT, "--http: expected ADDRESS:PORT, not '%s'", address);
    }

    if (address[0] == '[' && !mg_check_feature(MG_FEATURES_IPV6)) {
        return tw_fail(err, TW_ERR_ARGUMENT,
                       "--http: cannot serve on %s, since this CivetWeb was built without IPv6; "
                       "give an IPv4 address",
                       address);
    }

    tw_http *self = tw_alloc(allocator, 1, sizeof *self);
    if (!self) return tw_no_memory(err);
    *self = (tw_http){
        .allocator = allocator,
        .liveness = liveness,
        .token = token,
        .on_loopback = tw_is_loopback(address),
        .mutex = tw_mutex_create(allocator),
    };

    tw_reserve_standard_descriptors();
    mg_init_library(0);
    tw_result result = self->mutex ? listen_on(self, address, logger, err) : tw_no_memory(err);
    if (result == TW_OK) *out = self;
    if (result != TW_OK) tw_http_stop(self);
    return result;
}

void tw_http_stop(tw_http *http) {
    if (!http) return;
    if (http->civetweb) {
        tw_mutex_lock(http->mutex);
        http->stopping = true;
        tw_mutex_wake_all(http->mutex);
        tw_mutex_unlock(http->mutex);
        mg_stop(http->civetweb);
    }
    mg_exit_library();
    tw_mutex_destroy(http->mutex);
    tw_free(http->allocator, http, 1, sizeof *http);
}
