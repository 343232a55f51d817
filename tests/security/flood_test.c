/* A match goes on while junk, half-open connections, idlers, tiny fragments and an admitted
 * client's flood all arrive at once. */
#include "fixture.h"

#include <tickwire/math.h>

#include <enet/enet.h>
#include <malloc.h>
#include <unistd.h>

enum { JUNK_HOST = 10, HALF_OPEN_HOST = 11, OPENERS = 6, HONEST_HOST = 2, NEWCOMER_HOST = 3 };
enum { JUNK_PER_TICK = 40, FRAGMENTS_PER_TICK = 10, FLOOD_PER_TICK = 50 };

typedef struct flooder {
    fixture *fixture;
    uint64_t random;
    int junk_socket, half_open_sockets[OPENERS];
    uint32_t cookies[OPENERS];
    relayed_client *insider;
    uint8_t insider_header[2];
    relayed_client *spammer;
    uint32_t floods;
} flooder;

static void send_junk(flooder *self) {
    uint8_t junk[5000] = {0};
    for (int i = 0; i < JUNK_PER_TICK; i++) {
        for (int at = 0; at < 64; at++) junk[at] = (uint8_t)tw_random_next(&self->random);
        size_t size = i == 0 ? sizeof junk : 1 + tw_random_below(&self->random, 1400);
        udp_send(self->junk_socket, self->fixture->port, junk, size);
    }
}

/* Proves its address, so that each connect takes a slot, and then never answers. */
static void open_half(flooder *self, int opener) {
    uint8_t answer[UDP_MAX_SIZE];
    for (size_t size = 1; size;) {
        size = udp_receive(self->half_open_sockets[opener], answer, NULL);
        if (size == UDP_COOKIE_REPLY_SIZE) self->cookies[opener] = udp_cookie_in(answer);
    }
    uint32_t connect_id = (uint32_t)tw_random_next(&self->random);
    udp_send_connect(self->half_open_sockets[opener], self->fixture->port, connect_id,
                     self->cookies[opener]);
}

/* Connects, says nothing, and is left for the server to clear away. */
static void connect_and_idle(flooder *self) {
    tw_transport *transport;
    tw_enet_desc desc = {.address = self->fixture->transport->name};
    assert_ok(tw_enet_connect(&desc, &transport, NULL));
    for (int round = 0; round < 3; round++) {
        transport->update(transport, 0);
        while (transport->receive(transport, &(tw_transport_event){0})) continue;
        transport->flush(transport);
        tw_server_pump(self->fixture->server, self->fixture->now_ns);
    }
    tw_transport_destroy(transport);
}

static bool note_header(udp_relay *relay, bool to_server, uint8_t *data, size_t size) {
    flooder *self = relay->user;
    if (to_server && size >= sizeof self->insider_header) memcpy(self->insider_header, data, 2);
    return true;
}

/* In an admitted client's name: one byte each, of packets that claim a million fragments. */
static void send_fragments(flooder *self) {
    for (int i = 0; i < FRAGMENTS_PER_TICK; i++) {
        uint16_t sequence =
            ENET_HOST_TO_NET_16((uint16_t)(100 + tw_random_below(&self->random, 9000)));
        struct {
            uint8_t header[4];
            ENetProtocolSendFragment fragment;
            uint8_t payload;
        } datagram = {
            .header = {self->insider_header[0] | 0x80, self->insider_header[1]},
            .fragment = {.header = {.command = 0x88, .reliableSequenceNumber = sequence},
                         .startSequenceNumber = sequence,
                         .dataLength = ENET_HOST_TO_NET_16(1),
                         .fragmentCount = ENET_HOST_TO_NET_32(1 << 20),
                         .totalLength = ENET_HOST_TO_NET_32(1)},
        };
        udp_send(self->insider->relay.back, self->fixture->port, &datagram, sizeof datagram);
    }
}

/* Chats as fast as it can, and joins again whenever it is dropped. */
static void flood(flooder *self) {
    tw_client_state state =
        self->spammer ? tw_client_get_state(self->spammer->client) : TW_CLIENT_ENDED;
    if (state == TW_CLIENT_ENDED && self->floods < 6) {
        self->spammer = fixture_connect(self->fixture, JUNK_HOST, (tw_client_desc){0});
        self->floods++;
    }
    for (int i = 0; i < FLOOD_PER_TICK && state == TW_CLIENT_PLAYING; i++) {
        tw_transport *transport = self->spammer->transport;
        send_chat(self->spammer, "spam");
        transport->send(transport, 0, TW_DELIVERY_DATAGRAM, (const uint8_t *)"unsealed", 8);
    }
}

static void run_flood(flooder *self, uint32_t ticks) {
    for (uint32_t tick = 0; tick < ticks; tick++) {
        send_junk(self);
        for (int i = 0; i < OPENERS; i++) open_half(self, i);
        send_fragments(self);
        flood(self);
        if (tick % 2 == 0) connect_and_idle(self);
        fixture_run(self->fixture, 1);
    }
}

/* The whole process's, so that ENet's is counted. Sanitizers have a heap of their own, and give 0.
 */
static size_t heap_in_use(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

TEST(a_player_plays_on_a_newcomer_joins_and_memory_stays_level) {
    fixture *self = fixture_start((tw_admission){0});
    relayed_client *honest = fixture_join(self, HONEST_HOST, (tw_credentials){0});
    assert_ok(tw_client_set_input(honest->client, DUEL_CONTROLS, &(duel_controls){.walk = true}));

    flooder attack = {.fixture = self, .junk_socket = udp_open(JUNK_HOST)};
    for (int i = 0; i < OPENERS; i++)
        attack.half_open_sockets[i] = udp_open((uint8_t)(HALF_OPEN_HOST + i));
    attack.insider = fixture_join(self, JUNK_HOST, (tw_credentials){0});
    attack.insider->relay.inspect = note_header;
    attack.insider->relay.user = &attack;
    uint64_t complete_before = tw_client_get_stats(honest->client).ticks_complete;
    tw_tick tick_before = tw_world_tick(self->world);

    run_flood(&attack, 8 * TICK_RATE);
    assert_in_range(tw_transport_get_stats(self->transport).half_open_peers, 250, 256);
    assert_in_range(tw_server_get_stats(self->server).pending, 128, MAX_CLIENTS + 128);
    relayed_client *newcomer = fixture_connect(self, NEWCOMER_HOST, (tw_client_desc){0});
    run_flood(&attack, TICK_RATE);
    assert_int_equal(tw_client_get_state(newcomer->client), TW_CLIENT_PLAYING);

    size_t own_before = self->heap.live_bytes, all_before = heap_in_use();
    run_flood(&attack, 12 * TICK_RATE);
    size_t own_after = self->heap.live_bytes, all_after = heap_in_use();
    uint64_t ticks = tw_world_tick(self->world) - tick_before;
    uint64_t complete = tw_client_get_stats(honest->client).ticks_complete - complete_before;
    print_message("%d of %d ticks complete; the server's heap went from %zu to %zu bytes, and the "
                  "process's from %zu to %zu\n",
                  (int)complete, (int)ticks, own_before, own_after, all_before, all_after);

    assert_true(100 * complete >= 95 * ticks);
    assert_true(own_after <= own_before + (64 << 10));
    assert_true(all_after <= all_before + (512 << 10));
    assert_reason(honest, TW_REASON_NONE);
    assert_reason(newcomer, TW_REASON_NONE);
    assert_true(tw_server_count_endings(self->server, TW_REASON_FLOOD) > 0);
    assert_true(tw_transport_get_stats(self->transport).datagrams_dropped >=
                (ticks - 1) * (JUNK_PER_TICK - 1 + FRAGMENTS_PER_TICK));

    close(attack.junk_socket);
    for (int i = 0; i < OPENERS; i++) close(attack.half_open_sockets[i]);
    fixture_stop(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_player_plays_on_a_newcomer_joins_and_memory_stays_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
