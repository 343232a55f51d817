#include "web_client.h"

#include "base/os.h"

#include <civetweb.h>

enum { MAX_PAYLOAD = 1172, MAX_UNREAD = 1024, MAX_POLLS = 120000 };

typedef struct message {
    size_t size;
    uint8_t bytes[1 + MAX_PAYLOAD];
} message;

typedef struct web_client {
    tw_transport transport;
    struct mg_connection *connection;
    bool announced, ended;
    uint32_t pings;

    atomic_bool stalled, closed;
    _Atomic uint32_t pongs, written, read;
    message unread[MAX_UNREAD], last;
} web_client;

int port_of(const tw_transport *listener) {
    return (int)strtol(strrchr(listener->name, ':') + 1, NULL, 10);
}

void poll_again(int *polls) {
    assert_true(++*polls < MAX_POLLS);
    tw_sleep_until(tw_now_ns() + TW_MILLISECOND / 2);
}

static int on_frame(struct mg_connection *connection, int bits, char *data, size_t size,
                    void *user) {
    web_client *self = user;
    while (self->stalled) tw_sleep_until(tw_now_ns() + TW_MILLISECOND);

    int opcode = bits & 15;
    if (opcode == MG_WEBSOCKET_OPCODE_PING)
        mg_websocket_client_write(connection, MG_WEBSOCKET_OPCODE_PONG, data, size);
    if (opcode == MG_WEBSOCKET_OPCODE_PONG) self->pongs++;
    if (opcode != MG_WEBSOCKET_OPCODE_BINARY) return 1;
    if (size > 1 + MAX_PAYLOAD || self->written - self->read == MAX_UNREAD) return 0;

    message *to = &self->unread[self->written % MAX_UNREAD];
    to->size = size;
    memcpy(to->bytes, data, size);
    self->written++;
    return 1;
}

static void on_close(const struct mg_connection *connection, void *user) {
    (void)connection;
    ((web_client *)user)->closed = true;
}

static bool receive(tw_transport *transport, tw_transport_event *out) {
    web_client *self = (web_client *)transport;
    bool closed = self->closed;
    if (self->ended) return false;
    if (!self->announced) {
        self->announced = true;
        *out = (tw_transport_event){
            .kind = TW_TRANSPORT_CONNECTED, .address = "server", .max_payload = MAX_PAYLOAD};
        return true;
    }
    if (self->read == self->written) {
        *out = (tw_transport_event){.kind = TW_TRANSPORT_DISCONNECTED};
        return self->ended = closed;
    }
    self->last = self->unread[self->read % MAX_UNREAD];
    self->read++;
    *out = (tw_transport_event){.kind = TW_TRANSPORT_RECEIVED,
                                .delivery = self->last.bytes[0],
                                .data = self->last.bytes + 1,
                                .size = self->last.size - 1};
    return true;
}

static tw_result send_packet(tw_transport *transport, tw_peer peer, tw_delivery delivery,
                             const uint8_t *data, size_t size) {
    (void)peer;
    char bytes[1 + MAX_PAYLOAD] = {(char)delivery};
    memcpy(bytes + 1, data, size);
    mg_websocket_client_write(((web_client *)transport)->connection, MG_WEBSOCKET_OPCODE_BINARY,
                              bytes, 1 + size);
    return TW_OK;
}

static uint32_t reliable_room(tw_transport *transport, tw_peer peer) {
    (void)transport, (void)peer;
    return 16;
}

static void update(tw_transport *transport, uint64_t now_ns) {
    (void)transport, (void)now_ns;
}

static void flush(tw_transport *transport) {
    (void)transport;
}

static void close_peer(tw_transport *transport, tw_peer peer) {
    (void)peer;
    web_client *self = (web_client *)transport;
    self->ended = true;
    mg_websocket_client_write(self->connection, MG_WEBSOCKET_OPCODE_CONNECTION_CLOSE, "", 0);
}

static void destroy(tw_transport *transport) {
    web_client *self = (web_client *)transport;
    self->stalled = false;
    mg_close_connection(self->connection);
    mg_exit_library();
    free(self);
}

tw_transport *web_connect(int port) {
    web_client *self = calloc(1, sizeof *self);
    assert_non_null(self);
    self->transport = (tw_transport){.name = "server",
                                     .update = update,
                                     .receive = receive,
                                     .send = send_packet,
                                     .reliable_room = reliable_room,
                                     .flush = flush,
                                     .close = close_peer,
                                     .destroy = destroy};
    char error[256] = "";
    mg_init_library(0);
    self->connection = mg_connect_websocket_client("127.0.0.1", port, 0, error, sizeof error,
                                                   "/play", NULL, on_frame, on_close, self);
    if (!self->connection) fail_msg("%s", error);
    return &self->transport;
}

void web_stall(tw_transport *client, bool stalled) {
    ((web_client *)client)->stalled = stalled;
}

void web_ping(tw_transport *client) {
    web_client *self = (web_client *)client;
    self->pings++;
    mg_websocket_client_write(self->connection, MG_WEBSOCKET_OPCODE_PING, "?", 1);
}

bool web_is_answered(tw_transport *client) {
    web_client *self = (web_client *)client;
    return self->closed || self->pongs == self->pings;
}
