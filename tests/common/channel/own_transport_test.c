/* A connector on a transport that a studio might write, and that gives it one event. */
#include "fixture.h"

typedef struct scripted {
    tw_transport transport;
    tw_transport_event event;
    bool delivered;
    tw_result send_result;
    uint32_t closes;
} scripted;

static void update(tw_transport *self, uint64_t now_ns) {
    (void)self;
    (void)now_ns;
}

static bool receive(tw_transport *transport, tw_transport_event *out) {
    scripted *self = (scripted *)transport;
    if (self->delivered) return false;
    self->delivered = true;
    *out = self->event;
    return true;
}

static tw_result send_packet(tw_transport *self, tw_peer peer, tw_delivery delivery,
                             const uint8_t *data, size_t size) {
    assert_int_equal(peer, ((scripted *)self)->event.peer);
    assert_int_equal(delivery, TW_DELIVERY_RELIABLE);
    assert_true(size > 3 && memcmp(data, "TW\2", 3) == 0);
    return ((scripted *)self)->send_result;
}

static void do_nothing(tw_transport *self) {
    (void)self;
}

static void close_peer(tw_transport *self, tw_peer peer) {
    assert_int_equal(peer, ((scripted *)self)->event.peer);
    ((scripted *)self)->closes++;
}

static void expect(scripted script, tw_reason reason, const char *words) {
    script.transport = (tw_transport){.name = "the lobby",
                                      .update = update,
                                      .receive = receive,
                                      .send = send_packet,
                                      .flush = do_nothing,
                                      .close = close_peer,
                                      .destroy = do_nothing};
    fixture *self = fixture_start((tw_listen_desc){0}, (tw_network_desc){0});
    fixture_client *client =
        fixture_connect(self, NULL, (tw_connect_desc){.transport = &script.transport});
    fixture_await_login(self, client);

    assert_ended(client->self, reason);
    assert_contains(client->self.ending.message, words);
    assert_int_equal(script.closes, script.event.kind == TW_TRANSPORT_CONNECTED);
    fixture_stop(self);
}

TEST(a_transport_that_cannot_connect_says_why) {
    expect((scripted){.event.kind = TW_TRANSPORT_FULL}, TW_REASON_FULL, "the server is full");
    expect((scripted){.event.kind = TW_TRANSPORT_DISCONNECTED}, TW_REASON_NO_SERVER,
           "cannot connect to the lobby");
}

TEST(a_peer_that_is_mute_unreachable_or_too_narrow_is_closed) {
    tw_transport_event connected = {.kind = TW_TRANSPORT_CONNECTED, .peer = 9, .max_payload = 512};
    expect((scripted){.event = connected}, TW_REASON_TIMEOUT, "did not finish the handshake");
    expect((scripted){.event = connected, .send_result = TW_ERR_IO}, TW_REASON_LOST, "lost");
    connected.max_payload = 511;
    expect((scripted){.event = connected}, TW_REASON_PROTOCOL, "packets of 511 bytes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_transport_that_cannot_connect_says_why),
        cmocka_unit_test(a_peer_that_is_mute_unreachable_or_too_narrow_is_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
