/* Starting and stopping a listener. All of its memory is allocated here. */
#include "listener.h"

#include "base/memory.h"
#include "transport/address.h"

enum { DEFAULT_MAX_CLIENTS = 128 };
/* Three sockets, and a file while it is downloaded. The rest of the process keeps a usual limit. */
enum { DESCRIPTORS_PER_SLOT = 4, OTHER_DESCRIPTORS = 1024 };

_Static_assert(2 * (TW_MAX_WEBSOCKET_CLIENTS + TW_WEB_SPARE_CONNECTIONS) < TW_TCP_MAX_WATCHES,
               "the forwarder waits for all of its sockets at once");

static void destroy(tw_transport *transport) {
    tw_web_listener *self = (tw_web_listener *)transport;
    self->stopping = true;
    tw_thread_join(self->forwarder);
    if (self->listening) tw_tcp_close(self->socket);
    tw_web_stop_civetweb(self);

    const tw_allocator allocator = self->allocator;
    for (uint32_t i = 0; self->slots && i < self->slot_count; i++) {
        tw_mutex_destroy(self->slots[i].mutex);
        tw_free(&allocator, self->slots[i].buffers, 1, sizeof(tw_web_buffers));
    }
    tw_free(&allocator, self->slots, self->slot_count, sizeof *self->slots);
    tw_free(&allocator, self->peers, self->slot_count, sizeof *self->peers);
    tw_free(&allocator, self->watches, tw_web_watch_count(self), sizeof *self->watches);
    tw_text_free(&allocator, self->origins);
    tw_free(&allocator, self, 1, sizeof *self);
}

static tw_result configure(tw_web_listener *self, const tw_websocket_desc *desc, tw_error *err) {
    self->has_proxy = desc->proxy != NULL;
    if (desc->proxy && !tw_ip_parse(desc->proxy, &self->proxy)) {
        return tw_fail(err, TW_ERR_ARGUMENT,
                       "the proxy '%s' is not an IP address, such as 127.0.0.1", desc->proxy);
    }
    self->origins = tw_text_copy(&self->allocator, desc->origins ? desc->origins : "");
    if (!self->origins) return tw_no_memory(err);
    tw_result result = tw_web_check_origins(self->origins, err);
    return result == TW_OK && desc->root ? tw_folder_resolve(desc->root, self->root, err) : result;
}

static tw_result open_socket(tw_web_listener *self, const char *text, tw_error *err) {
    if (text && *text && !text[strspn(text, "0123456789")]) {
        return tw_fail(err, TW_ERR_ARGUMENT,
                       "expected ADDRESS:PORT, such as 127.0.0.1:%s, not '%s'", text, text);
    }
    tw_address_list list;
    tw_result result = tw_address_resolve(text, true, &list, err);
    if (result != TW_OK) return result;

    tw_udp_address address = list.addresses[0];
    tw_error reason;
    uint16_t port = (uint16_t)address.port;
    self->listening = tw_tcp_listen(address.ip, &port, &self->socket, &reason) == TW_OK;
    address.port = port;
    tw_address_format(&address, self->name);
    if (self->listening) return TW_OK;
    return tw_fail(err, TW_ERR_IO, "cannot listen on TCP %s: %s", self->name, reason.message);
}

static bool allocate(tw_web_listener *self) {
    const tw_allocator *allocator = &self->allocator;
    self->slots = tw_alloc(allocator, self->slot_count, sizeof *self->slots);
    self->peers = tw_alloc(allocator, self->slot_count, sizeof *self->peers);
    self->watches = tw_alloc(allocator, tw_web_watch_count(self), sizeof *self->watches);
    if (!self->slots || !self->peers || !self->watches) return false;

    for (tw_web_slot *slot = self->slots; slot < self->slots + self->slot_count; slot++) {
        slot->mutex = tw_mutex_create(allocator);
        slot->buffers = tw_alloc_aligned(allocator, sizeof *slot->buffers, TW_PLAIN_ALIGN);
        if (!slot->mutex || !slot->buffers) return false;
    }
    return true;
}

static tw_result start(tw_web_listener *self, const tw_websocket_desc *desc, tw_error *err) {
    tw_result result = configure(self, desc, err);
    if (result == TW_OK) result = open_socket(self, desc->address, err);
    if (result == TW_OK && !allocate(self)) result = tw_no_memory(err);
    if (result == TW_OK) result = tw_web_start_civetweb(self, err);
    if (result != TW_OK) return result;

    tw_raise_descriptor_limit((uint64_t)self->slot_count * DESCRIPTORS_PER_SLOT +
                              OTHER_DESCRIPTORS);
    self->forwarder = tw_thread_start(&self->allocator, tw_web_forward, self);
    return self->forwarder ? TW_OK : tw_fail(err, TW_ERR_MEMORY, "cannot start a thread");
}

tw_result tw_websocket_listen(const tw_websocket_desc *desc, tw_transport **out, tw_error *err) {
    *out = NULL;
    tw_web_listener *self = tw_alloc(&desc->allocator, 1, sizeof *self);
    if (!self) return tw_no_memory(err);
    self->transport = tw_web_transport();
    self->transport.name = self->name;
    self->transport.destroy = destroy;
    self->allocator = desc->allocator;
    self->logger = desc->logger;
    self->max_clients = TW_MIN(desc->max_clients ? desc->max_clients : DEFAULT_MAX_CLIENTS,
                               TW_MAX_WEBSOCKET_CLIENTS);
    self->slot_count = self->max_clients + TW_WEB_SPARE_CONNECTIONS;

    tw_result result = start(self, desc, err);
    if (result == TW_OK) *out = &self->transport;
    if (result != TW_OK) destroy(&self->transport);
    return result;
}
