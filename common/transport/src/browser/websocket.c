/* A client's transport over the browser's WebSocket. A packet is one binary message: its
 * tw_delivery in a byte, then the payload. Datagrams are dropped rather than queued, both ways. */
#include <tickwire/browser.h>

#include "base/memory.h"

#include <emscripten.h>
#include <string.h>

enum {
    MAX_PAYLOAD = 1172,
    DATAGRAM_BACKLOG_BYTES = 8 << 10, /* unsent, past which a datagram is dropped */
    RELIABLE_BACKLOG_BYTES = 256 << 10,
    MAX_UNREAD_DATAGRAMS = 1024, /* past which the oldest is dropped */
    MAX_UNREAD_RELIABLE = 1 << 16,
    RECEIVES_PER_ROUND = 4096,
    CLOSE_TRY_AGAIN_LATER = 1013 /* the close code of a full server */
};

typedef enum socket_stage { SOCKET_CONNECTING, SOCKET_OPEN, SOCKET_CLOSED } socket_stage;

typedef struct browser_transport {
    tw_transport transport;
    tw_allocator allocator;
    socket_stage stage; /* as the caller has been told */
    uint32_t receives_left;
    tw_transport_stats stats;
    char name[TW_ADDRESS_TEXT_SIZE];
    uint8_t message[1 + MAX_PAYLOAD];
} browser_transport;

/* JavaScript finds a socket by its transport's address. `unread` is indexed by tw_delivery. */
/* clang-format off */
EM_JS(bool, tw_js_socket_open, (void* key, const char* text, char* name, size_t name_size,
                                size_t max_size, int max_datagrams, int max_reliable), {
    let socket;
    try {
        const url = new URL(UTF8ToString(text), location.href);
        url.protocol = url.protocol.replace("http", "ws");
        socket = new WebSocket(url);
        stringToUTF8(url.host, name, name_size);
    } catch (error) {
        stringToUTF8(error.message, name, name_size);
        return false;
    }
    const state = {socket, opened: false, closeCode: 0, unread: [[], []], dropped: 0};
    socket.binaryType = "arraybuffer";
    socket.onopen = () => { state.opened = true; };
    socket.onclose = (event) => { state.closeCode = event.code; };
    socket.onmessage = ({data}) => {
        const message = new Uint8Array(data instanceof ArrayBuffer ? data : 0);
        const queue = state.unread[message[0]];
        if (!queue || message.length < 2 || message.length > max_size ||
            state.unread[1].length >= max_reliable) {
            socket.close();
            return;
        }
        queue.push(message);
        if (state.unread[0].length > max_datagrams) {
            state.unread[0].shift();
            state.dropped++;
        }
        if (Module.tickwireWake) Module.tickwireWake();
    };
    Module.tickwireSockets = (Module.tickwireSockets || new Map()).set(key, state);
    return true;
})

EM_JS(bool, tw_js_socket_opened, (const void* key), {
    return Module.tickwireSockets.get(key).opened;
})

/* 0 until it has closed. */
EM_JS(int, tw_js_socket_close_code, (const void* key), {
    return Module.tickwireSockets.get(key).closeCode;
})

EM_JS(uint32_t, tw_js_socket_dropped, (const void* key), {
    return Module.tickwireSockets.get(key).dropped;
})

EM_JS(uint32_t, tw_js_socket_unsent, (const void* key), {
    return Module.tickwireSockets.get(key).socket.bufferedAmount;
})

/* Returns the size, or 0 for no message. */
EM_JS(size_t, tw_js_socket_read, (const void* key, uint8_t* out), {
    const [datagrams, reliable] = Module.tickwireSockets.get(key).unread;
    const message = reliable.shift() || datagrams.shift() || [];
    HEAPU8.set(message, out);
    return message.length;
})

EM_JS(void, tw_js_socket_write, (const void* key, const uint8_t* bytes, size_t size), {
    const {socket} = Module.tickwireSockets.get(key);
    if (socket.readyState == WebSocket.OPEN) socket.send(HEAPU8.slice(bytes, bytes + size));
})

EM_JS(void, tw_js_socket_close, (const void* key, bool forget), {
    Module.tickwireSockets.get(key).socket.close();
    if (forget) Module.tickwireSockets.delete(key);
})
/* clang-format on */

static void update(tw_transport *transport, uint64_t now_ns) {
    (void)now_ns;
    ((browser_transport *)transport)->receives_left = RECEIVES_PER_ROUND;
}

static bool receive(tw_transport *transport, tw_transport_event *out) {
    browser_transport *self = (browser_transport *)transport;
    if (self->stage == SOCKET_CLOSED || self->receives_left == 0) return false;
    self->receives_left--;

    if (self->stage == SOCKET_CONNECTING && tw_js_socket_opened(self)) {
        self->stage = SOCKET_OPEN;
        *out = (tw_transport_event){
            .kind = TW_TRANSPORT_CONNECTED, .address = self->name, .max_payload = MAX_PAYLOAD};
        return true;
    }

    size_t size = tw_js_socket_read(self, self->message);
    if (size) {
        self->stats.datagrams_received++;
        self->stats.bytes_received += size;
        *out = (tw_transport_event){.kind = TW_TRANSPORT_RECEIVED,
                                    .delivery = self->message[0],
                                    .data = self->message + 1,
                                    .size = size - 1};
        return true;
    }

    int code = tw_js_socket_close_code(self);
    if (!code) return false;
    self->stage = SOCKET_CLOSED;
    *out = (tw_transport_event){.kind = code == CLOSE_TRY_AGAIN_LATER ? TW_TRANSPORT_FULL
                                                                      : TW_TRANSPORT_DISCONNECTED};
    return true;
}

static uint32_t reliable_room(tw_transport *transport, tw_peer peer) {
    browser_transport *self = (browser_transport *)transport;
    if (peer != 0 || self->stage != SOCKET_OPEN) return 0;
    uint32_t unsent = TW_MIN(tw_js_socket_unsent(self), (uint32_t)RELIABLE_BACKLOG_BYTES);
    return (RELIABLE_BACKLOG_BYTES - unsent) / sizeof self->message;
}

static tw_result send_packet(tw_transport *transport, tw_peer peer, tw_delivery delivery,
                             const uint8_t *data, size_t size) {
    browser_transport *self = (browser_transport *)transport;
    if (peer != 0 || self->stage != SOCKET_OPEN) return TW_ERR_CLOSED;
    if (size == 0 || size > MAX_PAYLOAD) return TW_ERR_ARGUMENT;
    if (delivery == TW_DELIVERY_RELIABLE && reliable_room(transport, peer) == 0)
        return TW_ERR_LIMIT;
    if (delivery == TW_DELIVERY_DATAGRAM && tw_js_socket_unsent(self) > DATAGRAM_BACKLOG_BYTES) {
        self->stats.datagrams_dropped++;
        return TW_OK;
    }

    uint8_t message[sizeof self->message]; /* the last event may still point into that one */
    message[0] = (uint8_t)delivery;
    memcpy(message + 1, data, size);
    tw_js_socket_write(self, message, 1 + size);
    self->stats.datagrams_sent++;
    self->stats.bytes_sent += 1 + size;
    return TW_OK;
}

static void flush(tw_transport *transport) {
    (void)transport; /* the browser sends at once */
}

static void close_peer(tw_transport *transport, tw_peer peer) {
    if (peer != 0) return;
    ((browser_transport *)transport)->stage = SOCKET_CLOSED;
    tw_js_socket_close(transport, false);
}

static void destroy(tw_transport *transport) {
    tw_allocator allocator = ((browser_transport *)transport)->allocator;
    tw_js_socket_close(transport, true);
    tw_free(&allocator, transport, 1, sizeof(browser_transport));
}

static void get_stats(const tw_transport *transport, tw_transport_stats *out) {
    *out = ((const browser_transport *)transport)->stats;
    out->datagrams_dropped += tw_js_socket_dropped(transport);
}

tw_result tw_browser_connect(const tw_browser_desc *desc, tw_transport **out, tw_error *err) {
    *out = NULL;
    browser_transport *self = tw_alloc(&desc->allocator, 1, sizeof *self);
    if (!self) return tw_no_memory(err);

    const char *url = desc->url ? desc->url : "play";
    if (!tw_js_socket_open(self, url, self->name, sizeof self->name, sizeof self->message,
                           MAX_UNREAD_DATAGRAMS, MAX_UNREAD_RELIABLE)) {
        tw_fail(err, TW_ERR_ARGUMENT, "cannot connect to %s: %s", url, self->name);
        tw_free(&desc->allocator, self, 1, sizeof *self);
        return TW_ERR_ARGUMENT;
    }

    self->allocator = desc->allocator;
    self->transport = (tw_transport){.name = self->name,
                                     .update = update,
                                     .receive = receive,
                                     .send = send_packet,
                                     .reliable_room = reliable_room,
                                     .flush = flush,
                                     .close = close_peer,
                                     .destroy = destroy,
                                     .stats = get_stats};
    *out = &self->transport;
    return TW_OK;
}
