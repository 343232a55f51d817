/* The bytes of the messages, worked out from docs/protocol.md. */
#include "proto/messages.h"
#include "support/support.h"

#include <tickwire/math.h>

typedef struct fixture {
    tw_schema *schema;
    tw_layout *layout;
    tw_message_codec codec;
    tw_buffer out;
} fixture;

static int set_up(void **state) {
    static const char text[] = "component Body { u8 size }"
                               "input Controls { u8 walk [max = 2]  u32 aim }"
                               "event Kill { u16 number [max = 1000] }";
    fixture *f = *state = calloc(1, sizeof *f);
    assert_non_null(f);
    assert_ok(tw_schema_parse(text, sizeof text - 1, "test", NULL, &f->schema, NULL));
    assert_ok(tw_layout_create(f->schema, NULL, &f->layout, NULL));
    assert_ok(tw_message_codec_init(&f->codec, f->layout, NULL));
    return 0;
}

static int tear_down(void **state) {
    fixture *f = *state;
    tw_buffer_free(&f->out);
    tw_message_codec_free(&f->codec);
    tw_layout_destroy(f->layout);
    tw_schema_destroy(f->schema);
    free(f);
    return 0;
}

static void hello_and_welcome_are_as_documented(void **state) {
    fixture *f = *state;
    tw_hello_write(&f->out, &(tw_hello){"Al", {7}});
    const uint8_t hello[] = {2, 7, [33] = 2, 'A', 'l'};
    assert_int_equal(f->out.size, sizeof hello);
    assert_memory_equal(f->out.data, hello, sizeof hello);

    tw_buffer_clear(&f->out);
    tw_welcome_write(&f->out, &(tw_welcome){300, 60, 20, 32, {9}, "v", 1, 5});
    const uint8_t welcome[] = {0xAC, 2, 60, 0, 20, 0, 32, 9, [39] = 1, 'v', 5};
    assert_int_equal(f->out.size, sizeof welcome);
    assert_memory_equal(f->out.data, welcome, sizeof welcome);
}

static void a_batch_of_events_is_as_documented(void **state) {
    fixture *f = *state;
    const tw_part *kill = tw_layout_part(f->layout, tw_schema_find(f->schema, "Kill"));
    tw_batch_head_write(&f->out, (tw_batch_head){.epoch = 3, .tick = 130});
    tw_wire_event_write(&f->codec, &f->out,
                        &(tw_wire_event){kill, &(uint16_t){1000}, 0, false, false}, NULL);
    tw_wire_event_write(&f->codec, &f->out, &(tw_wire_event){kill, &(uint16_t){1}, 5, true, true},
                        NULL);

    const uint8_t batch[] = {3, 0x82, 1, 8, 0xE8, 3, 15, 5, 1, 0};
    assert_int_equal(f->out.size, sizeof batch);
    assert_memory_equal(f->out.data, batch, sizeof batch);
}

static void an_input_packet_is_as_documented(void **state) {
    fixture *f = *state;
    const uint32_t newer[] = {0, 0, 2, 1}, older[] = {0, 0, 2, 1};
    tw_input_packet_writer packet;
    tw_input_packet_begin(&packet, (uint8_t[]){0xAA}, 1, 0x123456);
    assert_true(tw_input_packet_add(&packet, &f->codec, 0x103, 0x51234, newer));
    assert_true(tw_input_packet_add(&packet, &f->codec, 0x103, 0x51233, older));

    /* Low bit first: 1, 0, 0, 1 01, 1 1 1000001; then 1, 0, 0, 0, 0. */
    const uint8_t bytes[] = {1, 0xAA, 0x45, 0x23, 3, 0x34, 0x12, 0xE9, 0xC1, 0x00};
    assert_int_equal(tw_input_packet_finish(&packet), sizeof bytes);
    assert_memory_equal(packet.bytes, bytes, sizeof bytes);
}

static void random_inputs_come_back_across_the_wrap_of_the_tick(void **state) {
    enum { COUNT = 200 };
    fixture *f = *state;
    uint64_t random = 1;
    for (tw_tick newest = 65536 * 3 - 100; newest < 65536 * 3 + 100; newest++) {
        uint32_t inputs[COUNT][4], written = 0;
        tw_input_packet_writer packet;
        tw_input_packet_begin(&packet, NULL, 0, 0);
        for (; written < COUNT; written++) {
            uint32_t *input = inputs[written];
            input[0] = tw_random_below(&random, 200);
            input[1] = tw_random_below(&random, 600);
            input[2] = tw_random_below(&random, 3);
            input[3] = tw_random_below(&random, 100) - 50;
            if (!tw_input_packet_add(&packet, &f->codec, 1, newest - written, input)) break;
        }
        size_t size = tw_input_packet_finish(&packet);
        assert_true(written < COUNT && size <= TW_INPUT_PACKET_MAX_BYTES);

        tw_input_packet_reader reader;
        tw_input_packet_open(&reader, packet.bytes, size, 1, 65536 * 3);
        for (uint32_t i = 0; i < written; i++) {
            assert_true(tw_input_packet_next(&reader, &f->codec));
            assert_int_equal(reader.tick, newest - i);
            assert_memory_equal(reader.input, inputs[i], sizeof inputs[i]);
        }
        assert_false(tw_input_packet_next(&reader, &f->codec) || tw_bits_failed(&reader.bits));
    }
}

static void exact_state_is_as_documented_and_every_cut_of_it_is_refused(void **state) {
    fixture *f = *state;
    tw_exact_head head = {
        .index = 300, .remainder_count = 2, .has_spawn_key = true, .age = 4, .ordinal = 1};
    tw_exact_write(&f->out, &head, (uint32_t[]){UINT32_MAX, 64});
    const uint8_t bytes[] = {0xAC, 2, 5, 4, 1, 1, 0x80, 1};
    assert_int_equal(f->out.size, sizeof bytes);
    assert_memory_equal(f->out.data, bytes, sizeof bytes);

    for (size_t size = 1; size <= sizeof bytes; size++) {
        tw_cursor in = {.data = bytes, .size = size};
        uint32_t last = 0;
        while (tw_exact_read(&in, &head))
            for (uint32_t i = 0; i < head.remainder_count; i++) last = tw_exact_read_remainder(&in);
        assert_int_equal(in.failed, size < sizeof bytes);
        assert_true(in.failed || last == 64);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(hello_and_welcome_are_as_documented, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_batch_of_events_is_as_documented, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_input_packet_is_as_documented, set_up, tear_down),
        cmocka_unit_test_setup_teardown(exact_state_is_as_documented_and_every_cut_of_it_is_refused,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(random_inputs_come_back_across_the_wrap_of_the_tick, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
