/* An admitted client that speaks the protocol itself, and says whatever it likes. */
#include "fixture.h"

#include "channel/channel.h"
#include "proto/messages.h"

typedef struct cheater {
    fixture *fixture;
    tw_transport *transport;
    tw_endpoint *endpoint;
    tw_connection *connection;
    tw_layout *layout;
    tw_message_codec codec;
    tw_player player;
    uint32_t epoch;
} cheater;

static void read_message(cheater *self, tw_cursor message) {
    uint64_t kind = tw_take_uint(&message, 1);
    tw_welcome welcome;
    if (kind == TW_MESSAGE_WELCOME && tw_welcome_read(&message, &welcome))
        self->player = welcome.player;
    if (kind != TW_MESSAGE_LEVEL) return;

    self->epoch = (uint32_t)tw_take_varint(&message);
    const uint8_t ready[] = {TW_MESSAGE_READY, (uint8_t)self->epoch, 0};
    tw_connection_send_message(self->connection, ready, sizeof ready);
}

static void step(cheater *self) {
    tw_channel_event event;
    tw_endpoint_update(self->endpoint, self->fixture->now_ns);
    while (tw_endpoint_poll(self->endpoint, &event)) {
        assert_int_not_equal(event.kind, TW_CHANNEL_ENDED);
        self->connection = event.connection;
        if (event.kind != TW_CHANNEL_MESSAGE) continue;
        read_message(self, (tw_cursor){.data = event.data, .size = event.size});
    }
    tw_endpoint_flush(self->endpoint);
    fixture_run(self->fixture, 1);
}

static void join(cheater *self, const tw_hello *hello) {
    assert_ok(tw_layout_create(&duel_schema, NULL, &self->layout, NULL));
    assert_ok(tw_message_codec_init(&self->codec, self->layout, NULL));
    tw_enet_desc enet = {.address = self->fixture->transport->name};
    assert_ok(tw_enet_connect(&enet, &self->transport, NULL));

    tw_buffer bytes = {0};
    tw_hello_write(&bytes, hello);
    tw_connect_desc dial = {
        .transport = self->transport, .hello = bytes.data, .hello_size = bytes.size};
    assert_ok(tw_endpoint_connect(&dial, &self->endpoint, NULL));
    tw_buffer_free(&bytes);
    for (int tick = 0; tick < 20; tick++) step(self);
    assert_int_not_equal(self->player, 0);
}

static void leave(cheater *self) {
    tw_endpoint_destroy(self->endpoint);
    tw_transport_destroy(self->transport);
    tw_message_codec_free(&self->codec);
    tw_layout_destroy(self->layout);
}

/* Says to walk in each of ten ticks, up to `newest`. */
static void send_walk_inputs(cheater *self, tw_tick newest) {
    uint32_t input[TW_MAX_INPUT_LANES] = {0};
    input[self->codec.input_parts[0].first_lane] = 1;

    tw_input_packet_writer report;
    tw_input_packet_begin(&report, NULL, 0, 0);
    for (tw_tick age = 0; age < 10; age++) {
        assert_true(tw_input_packet_add(&report, &self->codec, self->epoch, newest - age, input));
    }
    size_t size = tw_input_packet_finish(&report);
    tw_connection_send_datagram(self->connection, TW_DATAGRAM_INPUT, report.bytes, size);
}

TEST(repeated_late_and_early_inputs_give_one_step_a_tick) {
    cheater cheat = {.fixture = fixture_start((tw_admission){0})};
    join(&cheat, &(tw_hello){.name = "speedy"});

    for (uint32_t tick = 1; tick <= 100; tick++) {
        tw_tick now = tw_world_tick(cheat.fixture->world);
        const tw_tick claims[] = {now - 5, now + 1, now + 1, now + 1, now + 11, now + 10 * tick};
        for (size_t i = 0; i < sizeof claims / sizeof *claims; i++)
            send_walk_inputs(&cheat, claims[i]);
        step(&cheat);
        assert_int_equal(fixture_steps(cheat.fixture, cheat.player), tick);
    }
    leave(&cheat);
    fixture_stop(cheat.fixture);
}

TEST(claiming_another_players_name_and_id_moves_only_ones_own) {
    cheater cheat = {.fixture = fixture_start((tw_admission){0})};
    relayed_client *victim = fixture_connect(cheat.fixture, 2, (tw_client_desc){.name = "victim"});
    fixture_await_join(cheat.fixture, victim);

    /* Even all of the ticket but one bit is no use. */
    tw_hello hello = {.name = "victim"};
    memcpy(hello.ticket, tw_client_ticket(victim->client).bytes, sizeof hello.ticket);
    hello.ticket[sizeof hello.ticket - 1] ^= 1;
    join(&cheat, &hello);
    for (int tick = 0; tick < 30; tick++) {
        send_walk_inputs(&cheat, tw_world_tick(cheat.fixture->world) + 1);
        step(&cheat);
    }

    assert_int_equal(fixture_steps(cheat.fixture, cheat.player), 30);
    assert_int_equal(fixture_steps(cheat.fixture, tw_client_player(victim->client)), 0);
    assert_reason(victim, TW_REASON_NONE);
    leave(&cheat);
    fixture_stop(cheat.fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repeated_late_and_early_inputs_give_one_step_a_tick),
        cmocka_unit_test(claiming_another_players_name_and_id_moves_only_ones_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
