/* A TCP forwarder between the public socket and CivetWeb, which bounds connections, their time and
 * their bytes. It does not look at what it passes on. */
#include "listener.h"

#include "base/memory.h"

#define HANDSHAKE_TIMEOUT_NS (5 * TW_SECOND)
#define DOWNLOAD_TIMEOUT_NS (20 * TW_SECOND) /* without progress */
#define CLOSING_TIMEOUT_NS (2 * TW_SECOND)
#define STOPPING_TIMEOUT_NS (250 * TW_MILLISECOND)

enum { MAX_PENDING_PER_ADDRESS = 16, ACCEPTS_PER_ROUND = 16 };
/* Other threads open the read window and fill outboxes, and do not wake this one. */
enum { BUSY_WAIT_MS = 10, IDLE_WAIT_MS = 100 };

void tw_web_enter(tw_web_slot *slot, tw_web_stage stage) {
    slot->stage = stage;
    slot->connection.since_ns = tw_now_ns();
}

static void consume(uint8_t *bytes, size_t *size, size_t count) {
    *size -= count;
    memmove(bytes, bytes + count, *size);
}

void tw_web_write_outbox(tw_web_slot *slot) {
    tw_web_connection *connection = &slot->connection;
    uint8_t *outbox = slot->buffers->outbox;
    bool broken = false; /* which the next read finds too */
    size_t written = tw_tcp_write(connection->client, outbox, connection->outbox_size, &broken);
    consume(outbox, &connection->outbox_size, broken ? connection->outbox_size : written);
    if (slot->stage != TW_WEB_DOWNLOADING) return;
    if (written) connection->since_ns = tw_now_ns();
    if (broken) tw_web_enter(slot, TW_WEB_CLOSING);
}

static uint64_t deadline_ns(const tw_web_slot *slot) {
    uint64_t since_ns = slot->connection.since_ns;
    if (slot->stage == TW_WEB_DOWNLOADING) return since_ns + DOWNLOAD_TIMEOUT_NS;
    return since_ns + (slot->stage == TW_WEB_CLOSING ? CLOSING_TIMEOUT_NS : HANDSHAKE_TIMEOUT_NS);
}

/* This also frees CivetWeb's thread, wherever it waits. */
static void close_backend(tw_web_slot *slot) {
    tw_web_connection *connection = &slot->connection;
    if (!connection->backend_open) return;
    tw_tcp_close(connection->backend);
    connection->backend_open = false;
    connection->unforwarded_size = connection->unparsed = 0;
    if (slot->stage != TW_WEB_PEER) tw_web_enter(slot, TW_WEB_CLOSING);
}

static void release(tw_web_slot *slot) {
    close_backend(slot);
    tw_tcp_close(slot->connection.client);
    slot->stage = TW_WEB_FREE;
}

/* ---- Passing bytes on ---- */

static size_t read_room(const tw_web_connection *connection) {
    size_t held = connection->unparsed + connection->inbox_size;
    bool waits = connection->backend_open && !connection->backend_connected;
    if (waits || connection->client_finished || connection->unforwarded_size) return 0;
    return TW_MIN(TW_WEB_READ_WINDOW - TW_MIN(held, TW_WEB_READ_WINDOW), TW_WEB_FORWARD_STEP);
}

static void forward_from_client(tw_web_slot *slot) {
    tw_web_connection *connection = &slot->connection;
    uint8_t *bytes = slot->buffers->unforwarded;
    size_t size =
        tw_tcp_read(connection->client, bytes, read_room(connection), &connection->client_finished);
    connection->unparsed += size;
    if (!connection->backend_open) return;

    bool broken = false; /* CivetWeb may have answered first, so the next read decides */
    connection->unforwarded_size += size;
    size = tw_tcp_write(connection->backend, bytes, connection->unforwarded_size, &broken);
    consume(bytes, &connection->unforwarded_size, broken ? connection->unforwarded_size : size);
    if (connection->client_finished) tw_tcp_finish(connection->backend);
}

static void forward_from_backend(tw_web_slot *slot) {
    tw_web_connection *connection = &slot->connection;
    if (connection->outbox_size) return;
    bool ended = false;
    connection->outbox_size =
        tw_tcp_read(connection->backend, slot->buffers->outbox, TW_WEB_OUTBOX_SIZE, &ended);
    if (ended) close_backend(slot);
}

/* Closing a socket with unread bytes resets it, which can destroy what was sent last. So the client
 * is told of the end, and has a while to close its side. */
static void finish(tw_web_slot *slot) {
    tw_web_connection *connection = &slot->connection;
    close_backend(slot);
    if (connection->outbox_size) return;
    if (!connection->finish_sent) tw_tcp_finish(connection->client);
    connection->finish_sent = true;
    if (connection->client_finished) release(slot);
}

/* `watches` are the client's and the backend's. It reads their results, and sets them anew. */
static void serve(tw_web_slot *slot, tw_tcp_watch watches[2], uint64_t now_ns) {
    tw_web_connection *connection = &slot->connection;
    if (watches[1].ready) connection->backend_connected = true;
    if (watches[0].ready || watches[1].ready) {
        if (connection->backend_connected || !connection->backend_open) forward_from_client(slot);
        if (watches[1].ready && connection->backend_open) forward_from_backend(slot);
        tw_web_write_outbox(slot);
    }

    /* A peer times out only on a frame that is larger than the window, and so never ends. */
    if (slot->stage == TW_WEB_PEER) {
        if (connection->unparsed < TW_WEB_READ_WINDOW) connection->since_ns = now_ns;
        if (now_ns >= deadline_ns(slot)) close_backend(slot);
    } else if (now_ns >= deadline_ns(slot)) {
        release(slot);
    } else if (slot->stage == TW_WEB_CLOSING) {
        finish(slot);
    }

    bool live = slot->stage != TW_WEB_FREE, backend = connection->backend_open;
    watches[0] = (tw_tcp_watch){.socket = connection->client,
                                .read = live && read_room(connection),
                                .write = live && connection->outbox_size};
    watches[1] = (tw_tcp_watch){
        .socket = connection->backend,
        .read = backend && !connection->outbox_size,
        .write = backend && (!connection->backend_connected || connection->unforwarded_size)};
}

/* ---- Accepting ---- */

/* A free slot, or else the one that is nearest its timeout, so that idle connections keep nobody
 * out. NULL if the address has too many. */
static tw_web_slot *choose_slot(tw_web_listener *self, const tw_ip *ip) {
    const tw_ip subscriber = tw_ip_subscriber(ip);
    tw_web_slot *chosen = NULL;
    uint64_t earliest_ns = UINT64_MAX;
    uint32_t pending = 0;
    for (tw_web_slot *slot = self->slots; slot < self->slots + self->slot_count; slot++) {
        tw_web_stage stage = slot->stage;
        if (stage == TW_WEB_PEER) continue;
        uint64_t due_ns = 0;
        if (stage != TW_WEB_FREE) {
            tw_mutex_lock(slot->mutex);
            due_ns = deadline_ns(slot);
            const tw_ip other = tw_ip_subscriber(&slot->connection.ip);
            tw_mutex_unlock(slot->mutex);
            pending += memcmp(&other, &subscriber, sizeof other) == 0;
        }
        if (due_ns >= earliest_ns) continue;
        earliest_ns = due_ns;
        chosen = slot;
    }
    bool shared = tw_ip_is_loopback(ip) || tw_web_is_proxy(self, ip);
    return shared || pending < MAX_PENDING_PER_ADDRESS ? chosen : NULL;
}

static bool admit(tw_web_listener *self, tw_tcp client, const char *address) {
    tw_web_connection connection = {.client = client, .backend_open = true};
    tw_web_slot *slot =
        tw_ip_parse(address, &connection.ip) ? choose_slot(self, &connection.ip) : NULL;
    if (!slot) return false;

    tw_mutex_lock(slot->mutex);
    bool admitted =
        slot->stage != TW_WEB_PEER &&
        tw_tcp_connect_loopback(self->backend_port, &connection.backend, &connection.backend_port);
    if (admitted) {
        if (slot->stage != TW_WEB_FREE) release(slot);
        slot->generation++;
        slot->connection = connection;
        tw_web_enter(slot, TW_WEB_REQUESTING);
        memset(&self->watches[2 * (slot - self->slots)], 0, 2 * sizeof *self->watches);
    }
    tw_mutex_unlock(slot->mutex);
    return admitted;
}

/* False if there was nobody to accept, as when descriptors have run out. */
static bool accept_some(tw_web_listener *self) {
    tw_tcp client;
    char address[TW_TCP_ADDRESS_SIZE];
    uint32_t count = 0;
    for (; count < ACCEPTS_PER_ROUND && tw_tcp_accept(self->socket, &client, address); count++) {
        if (!admit(self, client, address)) tw_tcp_close(client);
    }
    return count > 0;
}

/* Returns how many connections are left. */
static uint32_t serve_all(tw_web_listener *self, bool stopping) {
    uint64_t now_ns = tw_now_ns();
    uint32_t count = 0;
    for (size_t i = 0; i < self->slot_count; i++) {
        tw_web_slot *slot = &self->slots[i];
        if (slot->stage == TW_WEB_FREE) continue;
        tw_mutex_lock(slot->mutex);
        if (stopping) slot->stage = TW_WEB_CLOSING;
        serve(slot, &self->watches[2 * i], now_ns);
        count += slot->stage != TW_WEB_FREE;
        tw_mutex_unlock(slot->mutex);
    }
    return count;
}

void tw_web_forward(void *listener) {
    tw_web_listener *self = listener;
    tw_tcp_watch *accepting = &self->watches[tw_web_watch_count(self) - 1];
    while (!self->stopping) {
        bool rest = accepting->ready && !accept_some(self);
        *accepting = (tw_tcp_watch){.socket = self->socket, .read = !rest};
        bool busy = serve_all(self, false) || rest;
        tw_tcp_wait(self->watches, tw_web_watch_count(self), busy ? BUSY_WAIT_MS : IDLE_WAIT_MS);
    }

    accepting->read = false;
    uint64_t end_ns = tw_now_ns() + STOPPING_TIMEOUT_NS;
    while (serve_all(self, true) && tw_now_ns() < end_ns)
        tw_tcp_wait(self->watches, tw_web_watch_count(self), BUSY_WAIT_MS);
    for (tw_web_slot *slot = self->slots; slot < self->slots + self->slot_count; slot++) {
        tw_mutex_lock(slot->mutex);
        if (slot->stage != TW_WEB_FREE) release(slot);
        tw_mutex_unlock(slot->mutex);
    }
}
