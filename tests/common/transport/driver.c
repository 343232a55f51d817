#include "driver.h"

static void note_packet(driver *self, const tw_transport_event *event) {
    uint32_t number = 0;
    assert_true(event->size >= sizeof number);
    memcpy(&number, event->data, sizeof number);

    if (event->path) {
        self->off_path++;
        self->path = *event->path;
    }
    if (event->delivery == TW_DELIVERY_RELIABLE) {
        assert_int_equal(number, self->reliable++);
        self->datagrams_before_reliable = self->datagrams;
    } else {
        self->numbers[self->datagrams++ % KEPT_NUMBERS] = number;
    }
}

void driver_step(driver *self, uint64_t now_ns) {
    tw_transport *transport = self->transport;
    tw_transport_event event;
    transport->update(transport, now_ns);

    while (transport->receive(transport, &event)) {
        self->disconnects += event.kind == TW_TRANSPORT_DISCONNECTED;
        self->refusals += event.kind == TW_TRANSPORT_FULL;
        if (event.kind == TW_TRANSPORT_RECEIVED) note_packet(self, &event);
        if (event.kind != TW_TRANSPORT_CONNECTED) continue;

        self->connects++;
        self->peer = event.peer;
        self->max_payload = event.max_payload;
        self->local = event.local;
        snprintf(self->address, sizeof self->address, "%s", event.address);
    }
    transport->flush(transport);
}

tw_result driver_send(driver *self, tw_delivery delivery, uint32_t number, size_t size) {
    uint8_t packet[TW_MAX_PAYLOAD + 1] = {0};
    memcpy(packet, &number, sizeof number);
    return self->transport->send(self->transport, self->peer, delivery, packet, size);
}
