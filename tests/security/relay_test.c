/* What someone on the path between a client and its server can see and do. */
#include "fixture.h"

#include "base/bytes.h"
#include "base/os.h"

#include <tickwire/token.h>

#include <enet/enet.h>

enum { TIMED = 0x80, SHORT_SIZE = 2 };

/* Finds the payload of the first command of a kind in an ENet datagram. */
static uint8_t *find_payload(uint8_t *data, size_t size, uint8_t wanted, size_t *out_size) {
    for (size_t at = data[0] & TIMED ? 2 * SHORT_SIZE : SHORT_SIZE; at < size && data[0] != 0xFF;) {
        uint8_t command = data[at] & ENET_PROTOCOL_COMMAND_MASK;
        at += enet_protocol_command_size(command);
        bool carries = command == ENET_PROTOCOL_COMMAND_SEND_RELIABLE ||
                       command == ENET_PROTOCOL_COMMAND_SEND_UNSEQUENCED;
        *out_size = carries ? (size_t)(data[at - 2] << 8 | data[at - 1]) : 0;
        if (command == wanted) return data + at;
        at += *out_size;
    }
    return NULL;
}

static bool keep_a_copy(udp_relay *relay, bool to_server, uint8_t *data, size_t size) {
    (void)to_server;
    tw_put_bytes(relay->user, data, size);
    return true;
}

static bool holds(const tw_buffer *bytes, const char *text) {
    return memmem(bytes->data, bytes->size, text, strlen(text)) != NULL;
}

TEST(a_relay_sees_no_name_chat_password_or_schema) {
    fixture *self = fixture_start((tw_admission){.password = "correct horse"});
    tw_buffer seen = {0};
    relayed_client *who = fixture_connect(
        self, 2,
        (tw_client_desc){.name = "Rumpelstiltskin", .credentials.password = "correct horse"});
    who->relay.inspect = keep_a_copy;
    who->relay.user = &seen;
    fixture_await_join(self, who);
    send_chat(who, "meet at the mill");
    fixture_run(self, 10);

    assert_string_equal(who->last_chat, "meet at the mill");
    assert_true(holds(&seen, "TW\2")); /* the handshake, which is in the clear */
    assert_false(holds(&seen, "Rumpel"));
    assert_false(holds(&seen, "the mill"));
    assert_false(holds(&seen, "horse"));
    assert_false(holds(&seen, "Walker"));
    assert_lacks(self->log.text, "horse");
    tw_buffer_free(&seen);
    fixture_stop(self);
}

/* Flips a different bit in each datagram's first packet of one kind, on its way to the server. */
typedef struct vandal {
    uint8_t command;
    uint64_t count;
} vandal;

static bool flip_a_bit(udp_relay *relay, bool to_server, uint8_t *data, size_t size) {
    vandal *self = relay->user;
    size_t length = 0;
    uint8_t *payload = to_server ? find_payload(data, size, self->command, &length) : NULL;
    if (payload) {
        payload[self->count / 8 % length] ^= (uint8_t)(1 << self->count % 8);
        self->count++;
    }
    return true;
}

TEST(altered_datagrams_never_reach_the_game_and_the_connection_goes_on) {
    fixture *self = fixture_start((tw_admission){0});
    relayed_client *who = fixture_join(self, 2, (tw_credentials){0});
    vandal altering = {.command = ENET_PROTOCOL_COMMAND_SEND_UNSEQUENCED};
    who->relay.inspect = flip_a_bit;
    who->relay.user = &altering;
    fixture_run(self, 300);

    who->relay.inspect = NULL;
    assert_ok(tw_client_set_input(who->client, DUEL_CONTROLS, &(duel_controls){.walk = true}));
    fixture_run(self, 60);
    assert_true(altering.count > 250);
    assert_int_equal(tw_server_get_stats(self->server).packets_rejected, altering.count);
    assert_true(fixture_steps(self, tw_client_player(who->client)) > 0);
    fixture_stop(self);
}

TEST(an_altered_reliable_packet_ends_the_connection_with_a_reason) {
    fixture *self = fixture_start((tw_admission){0});
    relayed_client *who = fixture_join(self, 2, (tw_credentials){0});
    vandal altering = {.command = ENET_PROTOCOL_COMMAND_SEND_RELIABLE};
    who->relay.inspect = flip_a_bit;
    who->relay.user = &altering;
    send_chat(who, "hello");
    fixture_run(self, 10);

    assert_int_equal(self->chats, 0);
    assert_reason(who, TW_REASON_TAMPERED);
    fixture_stop(self);
}

/* A recorded packet, to be put in the place of later ones. */
typedef struct swap {
    uint8_t command;
    uint8_t payload[UDP_MAX_SIZE];
    size_t size;
    uint64_t count;
} swap;

static bool record_packet(udp_relay *relay, bool to_server, uint8_t *data, size_t size) {
    swap *self = relay->user;
    size_t length = 0;
    const uint8_t *payload = to_server ? find_payload(data, size, self->command, &length) : NULL;
    if (payload) {
        memcpy(self->payload, payload, length);
        self->size = length;
    }
    return true;
}

/* Keeps the real packet's ENet header, so that only the seal can tell. */
static bool inject_packet(udp_relay *relay, bool to_server, uint8_t *data, size_t size) {
    swap *self = relay->user;
    size_t length = 0;
    const uint8_t *payload = to_server ? find_payload(data, size, self->command, &length) : NULL;
    if (!payload) return true;

    uint8_t datagram[UDP_MAX_SIZE];
    size_t head = (size_t)(payload - data);
    memcpy(datagram, data, head);
    datagram[head - 2] = (uint8_t)(self->size >> 8);
    datagram[head - 1] = (uint8_t)self->size;
    memcpy(datagram + head, self->payload, self->size);
    udp_send(relay->back, relay->server_port, datagram, head + self->size);
    self->count++;
    return false;
}

static void start_swapping(relayed_client *from, relayed_client *into, swap *state) {
    from->relay.inspect = NULL;
    into->relay.inspect = inject_packet;
    into->relay.user = state;
}

TEST(replayed_and_moved_datagrams_never_reach_the_game) {
    for (int moved = 0; moved < 2; moved++) {
        fixture *self = fixture_start((tw_admission){0});
        relayed_client *walker = fixture_join(self, 2, (tw_credentials){0});
        relayed_client *idler = fixture_join(self, 3, (tw_credentials){0});
        swap state = {.command = ENET_PROTOCOL_COMMAND_SEND_UNSEQUENCED};
        walker->relay.inspect = record_packet;
        walker->relay.user = &state;
        assert_ok(
            tw_client_set_input(walker->client, DUEL_CONTROLS, &(duel_controls){.walk = true}));
        fixture_run(self, 30);

        start_swapping(walker, moved ? idler : walker, &state);
        fixture_run(self, 60);
        walker->relay.inspect = idler->relay.inspect = NULL;
        fixture_run(self, 1);

        assert_true(state.count >= 50);
        assert_int_equal(tw_server_get_stats(self->server).packets_rejected, state.count);
        assert_int_equal(fixture_steps(self, tw_client_player(idler->client)), 0);
        assert_reason(walker, TW_REASON_NONE);
        assert_reason(idler, TW_REASON_NONE);
        fixture_stop(self);
    }
}

TEST(a_replayed_or_moved_chat_line_is_not_said_again) {
    for (int moved = 0; moved < 2; moved++) {
        fixture *self = fixture_start((tw_admission){0});
        relayed_client *speaker = fixture_join(self, 2, (tw_credentials){0});
        relayed_client *victim = moved ? fixture_join(self, 3, (tw_credentials){0}) : speaker;
        swap state = {.command = ENET_PROTOCOL_COMMAND_SEND_RELIABLE};
        speaker->relay.inspect = record_packet;
        speaker->relay.user = &state;
        send_chat(speaker, "I resign");
        fixture_run(self, 10);

        start_swapping(speaker, victim, &state);
        send_chat(victim, "good game");
        fixture_run(self, 10);
        assert_int_equal(self->chats, 1);
        assert_reason(victim, TW_REASON_TAMPERED);
        fixture_stop(self);
    }
}

TEST(a_wrong_password_or_key_and_a_bad_token_are_each_refused_with_their_reason) {
    tw_key_pair issuer, stranger;
    assert_ok(tw_key_pair_generate(&issuer, NULL));
    assert_ok(tw_key_pair_generate(&stranger, NULL));
    fixture *self =
        fixture_start((tw_admission){.password = "right", .token_issuer = issuer.public_key});

    const tw_credentials wrong_password = {.password = "wrong"};
    const tw_credentials wrong_key = {.password = "right", .server_key = stranger.public_key};
    assert_reason(fixture_join(self, 2, wrong_password), TW_REASON_PASSWORD);
    assert_reason(fixture_join(self, 2, wrong_key), TW_REASON_SERVER_KEY);

    char token[TW_TOKEN_TEXT_SIZE];
    const tw_credentials holder = {.token = token};
    tw_token_desc claims = {.issuer_secret_key = issuer.secret_key,
                            .server_key = tw_server_key(self->server),
                            .player = 4242};
    assert_ok(tw_token_sign(&claims, token, NULL));
    assert_int_equal(tw_client_player(fixture_join(self, 2, holder)->client), 4242);
    assert_reason(fixture_join(self, 2, holder), TW_REASON_TOKEN_USED);

    claims.start_unix_seconds = tw_wall_clock_ms() / 1000 - 120;
    assert_ok(tw_token_sign(&claims, token, NULL));
    assert_reason(fixture_join(self, 2, holder), TW_REASON_TOKEN_EXPIRED);

    claims.start_unix_seconds = 0;
    claims.issuer_secret_key = stranger.secret_key;
    assert_ok(tw_token_sign(&claims, token, NULL));
    assert_reason(fixture_join(self, 2, holder), TW_REASON_TOKEN_INVALID);

    assert_int_equal(tw_server_get_stats(self->server).players, 1);
    fixture_stop(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_relay_sees_no_name_chat_password_or_schema),
        cmocka_unit_test(altered_datagrams_never_reach_the_game_and_the_connection_goes_on),
        cmocka_unit_test(an_altered_reliable_packet_ends_the_connection_with_a_reason),
        cmocka_unit_test(replayed_and_moved_datagrams_never_reach_the_game),
        cmocka_unit_test(a_replayed_or_moved_chat_line_is_not_said_again),
        cmocka_unit_test(
            a_wrong_password_or_key_and_a_bad_token_are_each_refused_with_their_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
