#include "pair.h"

#include <tickwire/math.h>

static bool watch(udp_relay *relay, bool to_server, uint8_t *data, size_t size) {
    pair *self = relay->user;
    if (to_server) memcpy(self->header, data, sizeof self->header);
    if (size > self->largest) self->largest = size;
    return tw_random_below(&self->random, 100) >= self->loss_percent;
}

void pair_step(pair *self) {
    uint64_t now_ns = tw_now_ns() + self->skipped_ns;
    if (self->client.transport) driver_step(&self->client, now_ns);
    udp_relay_pump(&self->relay);
    driver_step(&self->server, now_ns);
    udp_relay_pump(&self->relay);
    tw_sleep_until(tw_now_ns() + TW_MILLISECOND);
}

void pair_await(pair *self, const uint32_t *counter, uint32_t value) {
    for (int i = 0; i < MAX_STEPS && *counter < value; i++) pair_step(self);
    assert_int_equal(*counter, value);
}

pair *pair_listen(tw_enet_desc server) {
    pair *self = calloc(1, sizeof *self);
    assert_non_null(self);
    server.address = "127.0.0.1:0";
    assert_ok(tw_enet_listen(&server, &self->server.transport, NULL));
    self->relay = udp_relay_open(2, self->server.transport->name);
    self->relay.inspect = watch;
    self->relay.user = self;
    pair_step(self);
    return self;
}

void pair_start_client(pair *self, tw_enet_desc client) {
    client.address = self->relay.address;
    assert_ok(tw_enet_connect(&client, &self->client.transport, NULL));
}

pair *pair_connect(tw_enet_desc server, tw_enet_desc client) {
    pair *self = pair_listen(server);
    pair_start_client(self, client);
    pair_await(self, &self->client.connects, 1);
    pair_await(self, &self->server.connects, 1);
    return self;
}

void pair_destroy(pair *self) {
    tw_transport_destroy(self->client.transport);
    tw_transport_destroy(self->server.transport);
    udp_relay_close(&self->relay);
    free(self);
}

tw_transport_stats pair_server_stats(pair *self) {
    self->skipped_ns += TW_SECOND / 10; /* its peers are counted that often */
    pair_step(self);
    return tw_transport_get_stats(self->server.transport);
}
