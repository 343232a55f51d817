/* The section "Shared prediction" of docs/protocol.md, decoded from that page alone. */
#include "spec.h"

#include "proto/shared_prediction.h"

#include <tickwire/math.h>

static uint32_t spec_delta(spec_bits *in, uint32_t width, uint32_t other) {
    if (!spec_u(in, 1)) return other;
    if (width <= 7 || !spec_u(in, 1)) return (uint32_t)spec_u(in, width);
    return other + (uint32_t)spec_u(in, 7) - 64;
}

typedef struct fixture {
    tw_schema *schema;
    tw_layout *layout;
    tw_message_codec codec;
    tw_buffer out;
} fixture;

static void open_fixture(fixture *f, const char *inputs) {
    char text[256];
    snprintf(text, sizeof text, "tag Ball [predicted_by_all] %s", inputs);
    *f = (fixture){0};
    assert_ok(tw_schema_parse(text, strlen(text), "test", NULL, &f->schema, NULL));
    assert_ok(tw_layout_create(f->schema, NULL, &f->layout, NULL));
    assert_ok(tw_message_codec_init(&f->codec, f->layout, NULL));
}

static void close_fixture(fixture *f) {
    tw_buffer_free(&f->out);
    tw_message_codec_free(&f->codec);
    tw_layout_destroy(f->layout);
    tw_schema_destroy(f->schema);
}

static tw_cursor cursor_of(const tw_buffer *buffer) {
    return (tw_cursor){.data = buffer->data, .size = buffer->size};
}

TEST(edits_are_as_documented) {
    uint64_t random = 1;
    tw_buffer out = {0};
    tw_shared_entity edits[200];
    for (uint32_t i = 0, index = 0, next = 0; i < 200; i++, index++) {
        index += tw_random_below(&random, 1u << tw_random_below(&random, 16));
        uint32_t generation = i % 3 ? 1 + tw_random_below(&random, UINT32_MAX) : 0;
        edits[i].entity = tw_entity_make(index, generation);
        edits[i].is_passenger = generation && i % 5 == 0;
        edits[i].owner = generation && i % 5 ? tw_random_next(&random) >> i % 64 : 0;
        tw_shared_edit_write(&out, &next, edits[i]);
    }

    spec_bits in = {out.data, 0, 8 * out.size};
    tw_cursor cursor = cursor_of(&out);
    for (uint32_t i = 0, index = 0, next = 0; i < 200; i++, index++) {
        index += (uint32_t)spec_varint(&in);
        uint64_t kind = spec_varint(&in);
        uint32_t generation = (uint32_t)(kind / 2);
        assert_int_equal(kind % 2, edits[i].is_passenger);
        assert_int_equal(tw_entity_make(index, generation), edits[i].entity);
        assert_int_equal(generation && kind % 2 == 0 ? spec_varint(&in) : 0, edits[i].owner);

        tw_shared_entity read;
        assert_true(tw_shared_edit_read(&cursor, &next, &read));
        assert_true(read.entity == edits[i].entity && read.owner == edits[i].owner &&
                    read.is_passenger == edits[i].is_passenger);
    }
    assert_int_equal(in.at, in.end);
    tw_buffer_free(&out);
}

TEST(the_example_of_relayed_inputs_is_right) {
    fixture f;
    open_fixture(&f, "input Pad [relayed] { u8 walk [max = 2]  bool kick [momentary] }");
    enum { WALK = TW_INPUT_DELAY_LANES, KICK };
    tw_relayed_inputs relayed = {7, 3, {{[WALK] = 2, [KICK] = 1}, {[WALK] = 1}, {[WALK] = 1}}};
    tw_relayed_head_write(&f.out, 3, 0x1234);
    tw_relayed_write(&f.out, &f.codec, &relayed);

    const uint8_t documented[] = {0x03, 0x34, 0x12, 0x07, 0x02, 0xFB, 0x05};
    assert_int_equal(f.out.size, sizeof documented);
    assert_memory_equal(f.out.data, documented, sizeof documented);

    tw_tick tick;
    tw_cursor in = cursor_of(&f.out);
    assert_true(tw_relayed_head_read(&in, 0x103, 0x4FFFF, &tick));
    assert_int_equal(tick, 0x51234);
    in.at = 0;
    assert_false(tw_relayed_head_read(&in, 4, 0, &tick));
    close_fixture(&f);
}

TEST(relayed_lanes_and_no_others_are_as_documented) {
    enum { STEER = TW_INPUT_DELAY_LANES, SECRET, AIM, KICK };
    fixture f;
    open_fixture(&f, "input Pad { u8 steer [max = 5, default = 2, relayed]  u16 secret"
                     "            u32 aim [relayed]  bool kick [momentary, relayed] }");
    uint64_t random = 2;
    for (int round = 0; round < 500; round++) {
        tw_relayed_inputs sent = {.player = 300, .count = tw_random_below(&random, 9)}, read;
        for (uint32_t i = 0; i < sent.count; i++) {
            uint32_t *input = sent.inputs[i];
            input[TW_INPUT_SHOWN_DELAY] = input[SECRET] = 1 + tw_random_below(&random, 999);
            input[STEER] = round % 2 ? tw_random_below(&random, 6) : 2;
            input[AIM] = round % 4 ? tw_random_below(&random, 1u << round % 32) : 0;
            input[KICK] = tw_random_below(&random, 4) == 0;
        }
        tw_buffer_clear(&f.out);
        tw_relayed_write(&f.out, &f.codec, &sent);
        tw_cursor cursor = cursor_of(&f.out);
        assert_true(tw_relayed_read(&cursor, &f.codec, &read));

        spec_bits in = {f.out.data, 0, 8 * f.out.size};
        assert_int_equal(spec_varint(&in), 300);
        uint64_t size = spec_varint(&in);
        assert_int_equal(in.at + 8 * size, in.end);
        uint32_t steer = 2, aim = 0, kick = 0, count = 0;
        for (uint32_t i = 0; i < sent.count; i++) {
            if (count == i && in.at < in.end && spec_u(&in, 1)) {
                steer = spec_delta(&in, 3, steer);
                aim = spec_delta(&in, 32, aim);
                kick = spec_delta(&in, 1, kick);
                const uint32_t lanes[] = {[STEER] = steer, [AIM] = aim, [KICK] = kick};
                assert_memory_equal(read.inputs[count++], lanes, sizeof lanes);
            } else {
                kick = 0;
            }
            assert_true(steer == sent.inputs[i][STEER] && aim == sent.inputs[i][AIM]);
            assert_int_equal(kick, sent.inputs[i][KICK]);
        }
        assert_int_equal(read.count, count);
        assert_true(in.end - in.at < 8 && spec_u(&in, (uint32_t)(in.end - in.at)) == 0);
    }
    close_fixture(&f);
}

TEST(the_largest_input_is_relayed_and_what_does_not_fit_is_left_out) {
    fixture f;
    open_fixture(&f, "input Pad [relayed] { u32 words[95] }");
    tw_relayed_inputs sent = {.player = 1, .count = 2}, read;
    memset(sent.inputs[0], 0x55, sizeof sent.inputs[0]);
    memset(sent.inputs[1], 0xAA, sizeof sent.inputs[1]);
    tw_relayed_write(&f.out, &f.codec, &sent);

    tw_cursor in = cursor_of(&f.out);
    assert_true(tw_relayed_read(&in, &f.codec, &read));
    assert_int_equal(read.count, 1);
    assert_int_equal(read.inputs[0][TW_MAX_INPUT_LANES - 1], 0x55555555);
    close_fixture(&f);
}

TEST(what_is_out_of_range_or_cut_short_is_refused) {
    fixture f;
    open_fixture(&f, "input Pad [relayed] { u8 walk [max = 2] }");
    const tw_cursor inputs[] = {
        {(const uint8_t *)"\x07\x01\x0F", .size = 3},         /* walk = 3 */
        {(const uint8_t *)"\x07\x02\x01", .size = 3},         /* a short blob */
        {(const uint8_t *)"\x07\x03\x55\x55\x01", .size = 5}, /* nine inputs */
    };
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++) {
        tw_cursor in = inputs[i];
        tw_relayed_inputs read;
        assert_true(!tw_relayed_read(&in, &f.codec, &read) && in.failed);
    }

    const tw_cursor edits[] = {
        {(const uint8_t *)"\x80\x80\x80\x08\x00", .size = 5},         /* index 2^24 */
        {(const uint8_t *)"\x00\x80\x80\x80\x80\x20\x00", .size = 7}, /* generation 2^32 */
        {(const uint8_t *)"\x00\x02", .size = 2},                     /* no owner */
    };
    for (size_t i = 0; i < sizeof edits / sizeof *edits; i++) {
        tw_cursor in = edits[i];
        tw_shared_entity read;
        assert_true(!tw_shared_edit_read(&in, &(uint32_t){0}, &read) && in.failed);
    }
    close_fixture(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_are_as_documented),
        cmocka_unit_test(the_example_of_relayed_inputs_is_right),
        cmocka_unit_test(relayed_lanes_and_no_others_are_as_documented),
        cmocka_unit_test(the_largest_input_is_relayed_and_what_does_not_fit_is_left_out),
        cmocka_unit_test(what_is_out_of_range_or_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
