/* protocol.md: "Joining", "Messages", "Datagrams" and "Input packets". A client that is written
 * from the page alone, above the encrypted channel, plays on a real server. */
#include "spec.h"

#include "tests/server/raw_peer.h"

#include <tickwire/math.h>

enum { TAGS = 4, EVENTS = 0, SNAPSHOT = 1, LED_SNAPSHOT = 2, BUNDLE = 3, INPUT_PACKET = 3 };
enum { SCHEMA = 1, WELCOME = 2, LEVEL = 3, CODES = 4, READY = 5, SPARK = 2 };
enum { INPUT_LANES = 5, SHOWN_DELAY = 0, WALK = 2, JUMP = 3, LEAN = 4, AHEAD = 5, REPEATED = 4 };

static const uint32_t INPUT_WIDTHS[INPUT_LANES] = {20, 20, 2, 1, 32};
static const uint32_t INPUT_DEFAULTS[INPUT_LANES] = {[WALK] = 1};

typedef struct session {
    server_fixture *f;
    raw_peer *peer;
    spec_coverage coverage;
    spec_receiver receiver;
    uint64_t player, random;

    uint32_t inputs[1024][INPUT_LANES]; /* by tick */
    uint64_t first_input, newest_input;
    uint32_t tags[TAGS], sparks, leads;
} session;

typedef struct bit_string {
    uint8_t bytes[490];
    size_t at;
} bit_string;

static void put(bit_string *out, uint64_t value, uint32_t width) {
    for (uint32_t i = 0; i < width; i++, out->at++)
        out->bytes[out->at / 8] |= (uint8_t)((value >> i & 1) << out->at % 8);
}

static spec_bits blob(spec_bits *in) {
    size_t bits = (size_t)spec_varint(in) * 8;
    in->at += bits;
    assert_true(in->at <= in->end);
    return (spec_bits){in->bytes, in->at - bits, in->at};
}

static void read_message(session *s, spec_bits in) {
    uint64_t kind = spec_u(&in, 8);
    if (kind == WELCOME) {
        s->player = spec_varint(&in);
        assert_int_equal(spec_u(&in, 16), SECOND);
        assert_int_equal(spec_u(&in, 16), SECOND);
        s->receiver.window = (uint32_t)spec_u(&in, 8);
        assert_int_equal(spec_u(&in, 64), s->player);
    } else if (kind == LEVEL) {
        const uint8_t ready[] = {READY, (uint8_t)spec_varint(&in), 0};
        tw_connection_send_message(s->peer->connection, ready, sizeof ready);
    } else if (kind == CODES) {
        spec_receive_codebook(&s->receiver, in.bytes + 1, in.end / 8 - 1);
    } else {
        assert_int_equal(kind, SCHEMA);
    }
}

/* Each spark's number is its tick. */
static void read_sparks(session *s, spec_bits in) {
    if (in.at == in.end) return;
    assert_int_equal(spec_varint(&in), 0);
    for (uint64_t tick = spec_varint(&in); in.at < in.end; s->sparks++) {
        uint64_t head = spec_varint(&in), age = head & 1 ? spec_varint(&in) : 0;
        assert_int_equal(head / 2, 4 * SPARK);
        assert_int_equal(spec_u(&in, 16), tick - age);
    }
}

static void read_datagram(session *s, uint32_t tag, uint64_t counter, spec_bits in) {
    s->tags[tag]++;
    if (tag == EVENTS) {
        read_sparks(s, in);
        return;
    }
    uint64_t lead = tag == SNAPSHOT ? 0 : spec_u(&in, 8);
    if (tag == BUNDLE) {
        read_sparks(s, blob(&in));
        spec_bits exact = blob(&in); /* the client owns nothing */
        assert_int_equal(exact.at, exact.end);
    }
    assert_true(spec_receive(&s->receiver, in.bytes + in.at / 8, (in.end - in.at) / 8, counter));
    if (!lead) return;
    assert_int_equal(s->receiver.newest + lead - 128, s->newest_input);
    s->leads++;
}

static void receive(session *s) {
    tw_endpoint_update(s->peer->endpoint, s->f->now_ns);
    for (tw_channel_event event; tw_endpoint_poll(s->peer->endpoint, &event);) {
        assert_int_not_equal(event.kind, TW_CHANNEL_ENDED);
        s->peer->connection = event.connection;
        spec_bits in = {event.data, 0, event.size * 8};
        if (event.kind == TW_CHANNEL_MESSAGE) read_message(s, in);
        if (event.kind == TW_CHANNEL_DATAGRAM) read_datagram(s, event.tag, event.counter, in);
    }
}

static void put_lane(bit_string *out, uint32_t width, uint32_t value, uint32_t other) {
    put(out, value != other, 1);
    if (value == other) return;
    bool near = width > 7 && value - other + 64 < 128;
    if (width > 7) put(out, near, 1);
    put(out, near ? value - other + 64 : value, near ? 7 : width);
}

/* Only every third packet is sent, so most inputs arrive as deltas against a newer one. */
static void send_input(session *s) {
    uint64_t tick = s->receiver.newest + AHEAD;
    uint32_t *input = s->inputs[tick], near = s->inputs[tick - 1][LEAN] + 3;
    input[SHOWN_DELAY] = tw_random_below(&s->random, 200);
    input[WALK] = tw_random_below(&s->random, 3);
    input[JUMP] = tw_random_below(&s->random, 2);
    input[LEAN] = tw_random_below(&s->random, 2) ? near : tw_random_below(&s->random, 1 << 30);
    if (!s->first_input) s->first_input = tick;
    if (tick % 3) return;

    bit_string out = {0};
    put(&out, 0, 8);
    put(&out, 0, 8);
    put(&out, tick, 16);
    const uint32_t *other = INPUT_DEFAULTS;
    for (uint64_t at = tick; at >= s->first_input && at + REPEATED > tick;
         other = s->inputs[at--]) {
        put(&out, 1, 1);
        for (uint32_t i = 0; i < INPUT_LANES; i++)
            put_lane(&out, INPUT_WIDTHS[i], s->inputs[at][i], other[i]);
    }
    tw_connection_send_datagram(s->peer->connection, INPUT_PACKET, out.bytes, (out.at + 7) / 8);
    s->newest_input = tick;
}

/* Returns whether there was one to check. */
static bool check_input(const session *s, uint64_t tick) {
    if (!s->first_input || tick < s->first_input) return false;
    const yard_controls *given = yard_controls_of(s->f->world, s->player);
    assert_int_equal(given->walk + 1, s->inputs[tick][WALK]);
    assert_int_equal(given->jump, s->inputs[tick][JUMP]);
    assert_memory_equal(&given->lean, &s->inputs[tick][LEAN], sizeof given->lean);
    return true;
}

TEST(a_client_written_from_the_page_plays) {
    static spec_layout layout;
    static session s = {.random = 1, .receiver = {.layout = &layout, .coverage = &s.coverage}};
    const uint8_t hello[1 + 32 + 1] = {2};
    s.f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    s.peer = raw_peer_connect(s.f->network, hello, sizeof hello);
    spec_lay_out(&layout, &yard_schema, s.peer->layout->defaults);
    tw_entity body = spawn_body(s.f->world, 0, 0);

    uint32_t emitted = 0, checked = 0;
    for (uint32_t i = 0; i < 5 * SECOND; i++) {
        uint64_t tick = tw_world_tick(s.f->world) + 1;
        /* None, few enough for a bundle, or too many. */
        uint32_t sparks = i < SECOND / 2 ? 0 : (const uint32_t[]){0, 2, 500}[i % 3];
        for (uint32_t k = 0; k < sparks; k++, emitted++)
            assert_ok(yard_spark_emit(s.f->world, (yard_spark){(uint16_t)tick}, tw_to_everyone()));
        move_body(s.f->world, body, (float)i, 0);
        fixture_run(s.f, 1);
        checked += check_input(&s, tick);

        receive(&s);
        if (i >= SECOND) send_input(&s);
        tw_endpoint_flush(s.peer->endpoint);
    }

    for (uint32_t tag = 0; tag < TAGS; tag++) assert_true(s.tags[tag] > 0);
    assert_int_equal(s.sparks, emitted);
    assert_true(checked > 3 * SECOND && s.leads > 3 * SECOND);
    assert_true(spec_is_complete(&s.receiver, tw_world_tick(s.f->world)));
    spec_free(&s.receiver);
    raw_peer_destroy(s.peer);
    fixture_destroy(s.f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_client_written_from_the_page_plays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
