/* CivetWeb's callbacks: which requests are answered, and the frames of a WebSocket. */
#include "listener.h"

#include "base/memory.h"

#include <civetweb.h>

#define PLAY_PATH "/play"

enum { BAD_REQUEST = 400, FORBIDDEN = 403, WRONG_METHOD = 405 };
enum { SHORT_FRAME = 125, SHORT_HEADER = 6, LONG_HEADER = 8 };

/* Which connection a thread of CivetWeb's has. The slot may pass to another at any time. */
typedef struct worker {
    tw_web_slot *slot;
    uint64_t generation;
} worker;

static _Thread_local worker current;

/* NULL if the connection has ended. */
static tw_web_slot *lock_current(void) {
    tw_web_slot *slot = current.slot;
    tw_mutex_lock(slot->mutex);
    if (slot->generation == current.generation && slot->connection.backend_open &&
        slot->stage != TW_WEB_CLOSING)
        return slot;
    tw_mutex_unlock(slot->mutex);
    return NULL;
}

/* False for a connection that did not come through the forwarder. */
static bool find_current(tw_web_listener *self, const struct mg_request_info *request, tw_ip *ip) {
    current.slot = NULL;
    if (strcmp(request->remote_addr, "127.0.0.1") != 0) return false;
    for (uint32_t i = 0; i < self->slot_count && !current.slot; i++) {
        tw_web_slot *slot = &self->slots[i];
        tw_mutex_lock(slot->mutex);
        if (slot->stage == TW_WEB_REQUESTING &&
            slot->connection.backend_port == request->remote_port) {
            current = (worker){slot, slot->generation};
            *ip = slot->connection.ip;
        }
        tw_mutex_unlock(slot->mutex);
    }
    return current.slot != NULL;
}

/* The proxy adds the last address. Those before it are whatever the client wrote. */
static bool read_forwarded_for(const struct mg_request_info *request, tw_ip *out) {
    const char *list = NULL;
    for (int i = 0; i < request->num_headers; i++) {
        const struct mg_header *header = &request->http_headers[i];
        if (tw_same_word(header->name, "X-Forwarded-For")) list = header->value;
    }
    /* CivetWeb ignores the headers that it has no room for, and the proxy's may be among them. */
    if (!list || request->num_headers >= MG_MAX_HEADERS) return false;
    const char *comma = strrchr(list, ',');
    const char *last = comma ? comma + 1 : list;
    return tw_ip_parse(last + strspn(last, " \t"), out);
}

static int refuse(tw_web_listener *self, struct mg_connection *http, int status, const char *reason,
                  const char *detail) {
    char shown[96];
    tw_web_note_stage expected = TW_NOTE_FREE;
    if (atomic_compare_exchange_strong(&self->note_stage, &expected, TW_NOTE_TAKEN)) {
        tw_fail(&self->note, TW_ERR_ARGUMENT, "%s: %s", reason,
                tw_printable(detail, shown, sizeof shown));
        self->note_stage = TW_NOTE_WRITTEN;
    }
    return tw_web_send_text(http, status, reason);
}

/* Returns 0 to let CivetWeb go on with the WebSocket handshake. */
static int check_upgrade(tw_web_listener *self, struct mg_connection *http, tw_ip ip,
                         const char *host) {
    const char *origin = mg_get_header(http, "Origin");
    if (origin && !tw_web_allows_origin(self->origins, origin, host))
        return refuse(self, http, FORBIDDEN, "the page's origin is not an allowed one", origin);
    if (tw_web_is_proxy(self, &ip) && !read_forwarded_for(mg_get_request_info(http), &ip))
        return refuse(self, http, BAD_REQUEST, "the proxy sent no X-Forwarded-For address", host);

    tw_web_slot *slot = lock_current();
    if (!slot) return BAD_REQUEST;
    tw_ip_format(&ip, slot->connection.address);
    tw_mutex_unlock(slot->mutex);
    return 0;
}

static int begin_request(struct mg_connection *http) {
    const struct mg_request_info *request = mg_get_request_info(http);
    tw_web_listener *self = request->user_data;
    const char *path = request->local_uri ? request->local_uri : "";
    const char *host = mg_get_header(http, "Host");
    if (!host) host = "";

    tw_ip ip = {{0}};
    if (!find_current(self, request, &ip))
        return tw_web_send_text(http, FORBIDDEN, "this is not the public port");
    bool is_get = strcmp(request->request_method, "GET") == 0;
    if (!is_get && strcmp(request->request_method, "HEAD") != 0)
        return tw_web_send_text(http, WRONG_METHOD, "this server is read-only");
    /* DNS rebinding: another site points its own name at this machine. */
    if (tw_ip_is_loopback(&ip) && !tw_web_is_proxy(self, &ip) &&
        !tw_web_trusts_host(self->origins, host)) {
        return refuse(self, http, FORBIDDEN,
                      "from this machine, a host's name needs a declared proxy or origin", host);
    }
    if (is_get && strcmp(path, PLAY_PATH) == 0 && mg_get_header(http, "Upgrade"))
        return check_upgrade(self, http, ip, host);

    tw_web_slot *slot = lock_current();
    if (!slot) return BAD_REQUEST;
    tw_web_enter(slot, TW_WEB_DOWNLOADING);
    tw_mutex_unlock(slot->mutex);
    return tw_web_send_file(http, self->root, path);
}

static void on_upgrade(struct mg_connection *http, void *user) {
    (void)http;
    (void)user;
    tw_web_slot *slot = lock_current();
    if (!slot) return;
    slot->connection.unparsed = 0;
    tw_web_enter(slot, TW_WEB_UPGRADED);
    tw_mutex_unlock(slot->mutex);
}

/* Returns 0 to end the connection. */
/* NOLINTNEXTLINE(readability-non-const-parameter): CivetWeb's signature */
static int on_frame(struct mg_connection *http, int first_byte, char *data, size_t size,
                    void *user) {
    (void)http;
    (void)user;
    tw_web_slot *slot = size <= TW_WEB_MAX_MESSAGE ? lock_current() : NULL;
    if (!slot) return 0;

    tw_web_connection *connection = &slot->connection;
    bool fits = connection->inbox_size + TW_WEB_INBOX_HEADER + size <= TW_WEB_READ_WINDOW;
    if (fits) {
        uint8_t *to = slot->buffers->inbox + connection->inbox_size;
        to[0] = (uint8_t)first_byte;
        tw_store_uint(to + 1, size, 2);
        memcpy(to + TW_WEB_INBOX_HEADER, data, size);
        connection->inbox_size += TW_WEB_INBOX_HEADER + size;

        size_t framed = size + (size <= SHORT_FRAME ? SHORT_HEADER : LONG_HEADER);
        connection->unparsed -= TW_MIN(framed, connection->unparsed);
    }
    tw_mutex_unlock(slot->mutex);
    return fits;
}

tw_result tw_web_start_civetweb(tw_web_listener *self, tw_error *err) {
    if (!mg_check_feature(MG_FEATURES_WEBSOCKET))
        return tw_fail(err, TW_ERR_IO, "this CivetWeb was built without WebSocket");

    char threads[16];
    snprintf(threads, sizeof threads, "%u", (unsigned)self->slot_count);
    /* With no document root, CivetWeb itself opens no file and runs no script. */
    const char *options[] = {"listening_ports", "127.0.0.1:0", "num_threads", threads,
                             "tcp_nodelay",     "1",           NULL};
    mg_init_library(0);
    self->civetweb =
        mg_start(&(struct mg_callbacks){.begin_request = begin_request}, self, options);
    if (!self->civetweb) mg_exit_library();

    struct mg_server_port bound = {0};
    if (!self->civetweb || mg_get_server_ports(self->civetweb, 1, &bound) != 1)
        return tw_fail(err, TW_ERR_IO, "cannot start CivetWeb on 127.0.0.1 with %s threads",
                       threads);
    self->backend_port = (uint16_t)bound.port;
    mg_set_websocket_handler(self->civetweb, PLAY_PATH, NULL, on_upgrade, on_frame, NULL, NULL);
    return TW_OK;
}

void tw_web_stop_civetweb(tw_web_listener *self) {
    if (!self->civetweb) return;
    mg_stop(self->civetweb);
    mg_exit_library();
}
