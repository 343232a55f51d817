#include "fixture.h"

fixture *fixture_start(tw_listen_desc desc, tw_network_desc network) {
    fixture *self = calloc(1, sizeof *self);
    assert_non_null(self);
    desc.logger = log_collector(&self->log);
    assert_ok(tw_network_create(&network, &self->network, NULL));
    assert_ok(tw_network_listen(self->network, &self->transport, NULL));
    assert_ok(tw_endpoint_listen(&desc, &self->listener, NULL));
    assert_ok(tw_endpoint_add(self->listener, self->transport, NULL));
    return self;
}

void fixture_stop(fixture *self) {
    tw_endpoint_destroy(self->listener);
    tw_transport_destroy(self->transport);
    for (uint32_t i = 0; i < self->client_count; i++) {
        tw_endpoint_destroy(self->clients[i].endpoint);
        tw_transport_destroy(self->clients[i].transport);
        tw_buffer_free(&self->clients[i].self.received);
        tw_buffer_free(&self->clients[i].at_server.received);
    }
    tw_network_destroy(self->network);
    free(self);
}

fixture_client *fixture_connect(fixture *self, const char *address, tw_connect_desc desc) {
    assert_true(self->client_count < FIXTURE_CLIENTS);
    uint8_t number = (uint8_t)self->client_count++;
    fixture_client *client = &self->clients[number];
    if (!desc.transport)
        assert_ok(tw_network_connect(self->network, address, &desc.transport, NULL));

    client->transport = desc.transport;
    desc.hello = &number;
    desc.hello_size = sizeof number;
    assert_ok(tw_endpoint_connect(&desc, &client->endpoint, NULL));
    return client;
}

static void note(peer_log *who, const tw_channel_event *event) {
    assert_int_equal(who->ending.reason, TW_REASON_NONE);
    switch (event->kind) {
    case TW_CHANNEL_HELLO:
    case TW_CHANNEL_ADMITTED:
        who->connection = event->connection;
        who->was_admitted = true;
        who->info = *tw_connection_get_info(event->connection);
        break;
    case TW_CHANNEL_MOVED:
        who->moves++;
        who->info = *tw_connection_get_info(event->connection);
        break;
    case TW_CHANNEL_DATAGRAM:
        who->datagrams++;
        who->last_tag = event->tag;
        break;
    case TW_CHANNEL_MESSAGE:
        who->messages++;
        tw_put_bytes(&who->received, event->data, event->size);
        break;
    case TW_CHANNEL_ENDED:
        who->connection = NULL;
        who->ending = *event->ending;
        break;
    }
}

static void step_listener(fixture *self) {
    tw_channel_event event;
    tw_endpoint_update(self->listener, self->now_ns);
    while (tw_endpoint_poll(self->listener, &event)) {
        if (event.kind == TW_CHANNEL_HELLO && self->refuse_with) {
            tw_connection_close(event.connection, self->refuse_with, "not\ttoday");
        } else if (event.kind == TW_CHANNEL_HELLO) {
            assert_int_equal(event.size, 1);
            tw_connection_admit(event.connection, &self->clients[event.data[0]].at_server);
        }
        peer_log *who = tw_connection_get_info(event.connection)->user;
        if (who) note(who, &event);
    }
    tw_endpoint_flush(self->listener);
}

static void step_client(fixture_client *client, uint64_t now_ns) {
    tw_channel_event event;
    tw_endpoint_update(client->endpoint, now_ns);
    while (tw_endpoint_poll(client->endpoint, &event)) note(&client->self, &event);
    tw_endpoint_flush(client->endpoint);
}

void fixture_run(fixture *self, uint32_t milliseconds) {
    for (uint32_t elapsed = 0; elapsed < milliseconds; elapsed += FIXTURE_STEP_MS) {
        self->now_ns += FIXTURE_STEP_MS * TW_MILLISECOND;
        if (self->listener && !self->listener_stalled) step_listener(self);
        for (uint32_t i = 0; i < self->client_count; i++) {
            fixture_client *client = &self->clients[i];
            if (client->endpoint && !client->stalled) step_client(client, self->now_ns);
        }
    }
}

void fixture_await_login(fixture *self, fixture_client *client) {
    uint64_t limit_ns = self->now_ns + 60 * TW_SECOND;
    while (!client->self.was_admitted && !client->self.ending.reason) {
        assert_true(self->now_ns < limit_ns);
        fixture_run(self, FIXTURE_STEP_MS);
    }
}

fixture_client *fixture_join(fixture *self, const char *address, tw_credentials credentials) {
    fixture_client *client =
        fixture_connect(self, address, (tw_connect_desc){.credentials = credentials});
    fixture_await_login(self, client);
    return client;
}

void fixture_blackout(fixture_client *client, bool on) {
    tw_conditions conditions = {.loss_percent = on ? 100 : 0};
    assert_ok(tw_transport_set_conditions(client->transport, &conditions, &conditions, NULL));
}
