/* protocol.md: "Events". Random values are written by the library, and read from the page alone. */
#include "spec.h"

#include "proto/field.h"
#include "proto/messages.h"

#include <tickwire/math.h>

static const char SCHEMA[] =
    "event Chat { string text [max = 200]  u8 marks[..3] }"
    "struct Row { string name [max = 5]  u16 cells[..4] [max = 900]  u8 hidden [server_only] }"
    "event Table { bool sorted  Row rows[..6]  u32 total  string note [max = 1] }";

typedef struct fixture {
    tw_schema *schema;
    tw_layout *layout;
    tw_message_codec codec;
    tw_buffer out;
} fixture;

static void start(fixture *f) {
    *f = (fixture){0};
    tw_error err;
    if (tw_schema_parse(SCHEMA, sizeof SCHEMA - 1, "test", NULL, &f->schema, &err))
        fail_msg("%s", err.message);
    assert_ok(tw_layout_create(f->schema, NULL, &f->layout, NULL));
    assert_ok(tw_message_codec_init(&f->codec, f->layout, NULL));
}

static void stop(fixture *f) {
    tw_buffer_free(&f->out);
    tw_message_codec_free(&f->codec);
    tw_layout_destroy(f->layout);
    tw_schema_destroy(f->schema);
}

static bool is_left_out(const tw_type *type, const tw_field *field, const uint8_t *value) {
    if (field->flags & TW_SERVER_ONLY) return true;
    if (!field->list) return false;
    const tw_field *count = &type->fields[field->list - 1];
    return field->list_slot >= tw_field_bits(count, value) || is_left_out(type, count, value);
}

/* The schema has only strings and unsigned numbers. */
static void read_fields(spec_bits *in, const tw_type *type, uint8_t *value) {
    for (const tw_field *field = type->fields; field < type->fields + type->field_count; field++) {
        if (is_left_out(type, field, value)) continue;
        if (field->kind == TW_KIND_STRING) {
            uint64_t length = spec_u(in, spec_length(field->size - 1));
            assert_true(length < field->size);
            for (uint64_t i = 0; i < length; i++) value[field->offset + i] = (uint8_t)spec_u(in, 8);
        } else {
            uint64_t max = field->kind == TW_KIND_BOOL ? 1 : field->int_span;
            tw_field_set_bits(field, value, spec_u(in, spec_length(max)));
        }
    }
    assert_int_equal(spec_u(in, (uint32_t)(-in->at % 8)), 0);
}

static void randomize(const tw_type *type, uint8_t *value, uint64_t *random) {
    for (const tw_field *field = type->fields; field < type->fields + type->field_count; field++) {
        if (is_left_out(type, field, value)) continue;
        if (field->kind == TW_KIND_STRING) {
            for (uint32_t i = tw_random_below(random, field->size); i-- > 0;)
                value[field->offset + i] = (uint8_t)('a' + tw_random_below(random, 26));
        } else {
            uint64_t max = field->kind == TW_KIND_BOOL ? 1 : field->int_span;
            tw_field_set_bits(field, value, tw_random_next(random) % (max + 1));
        }
    }
}

TEST(both_decoders_read_what_was_written_and_no_part_of_it_reads_as_whole) {
    fixture f;
    start(&f);
    for (uint64_t seed = 0; seed < 2000; seed++) {
        uint64_t random = seed, number = seed % 2;
        const tw_part *part = &f.layout->parts[f.layout->component_count + number];
        _Alignas(8) uint8_t value[512] = {0}, decoded[512] = {0};
        randomize(part->type, value, &random);
        tw_wire_event event = {part, value, seed % 3, seed % 5 == 0, seed % 7 == 0}, again;
        tw_buffer_clear(&f.out);
        tw_wire_event_write(&f.codec, &f.out, &event, NULL);

        spec_bits in = {f.out.data, 0, f.out.size * 8};
        assert_int_equal(spec_u(&in, 8),
                         8 * number + 4 * event.is_own + 2 * event.is_private + (event.age > 0));
        if (event.age) assert_int_equal(spec_u(&in, 8), event.age);
        read_fields(&in, part->type, decoded);
        assert_int_equal(in.at, in.end);
        assert_memory_equal(decoded, value, sizeof value);

        tw_cursor whole = {.data = f.out.data, .size = f.out.size};
        assert_true(tw_wire_event_read(&f.codec, &whole, &again) && whole.at == whole.size);
        assert_true(again.age == event.age && again.is_private == event.is_private &&
                    again.is_own == event.is_own);
        assert_memory_equal(again.value, value, part->type->size);
        tw_cursor cut = {.data = f.out.data,
                         .size = 1 + tw_random_below(&random, (uint32_t)f.out.size - 1)};
        assert_true(!tw_wire_event_read(&f.codec, &cut, &again) && cut.failed);
    }
    stop(&f);
}

TEST(the_example_reads_but_not_with_a_long_string_or_a_zero_in_it) {
    fixture f;
    start(&f);
    uint8_t bytes[300] = {0, 0x02, 0x67, 0x67, 0x1D, 0x00};
    tw_wire_event event;
    assert_true(tw_wire_event_read(&f.codec, &(tw_cursor){.data = bytes, .size = 6}, &event));
    assert_string_equal(event.value, "gg");
    assert_true(f.codec.lanes[50] == 1 && f.codec.lanes[51] == 7);

    bytes[2] = 0;
    assert_false(tw_wire_event_read(&f.codec, &(tw_cursor){.data = bytes, .size = 6}, &event));
    memset(bytes + 1, 201, sizeof bytes - 1);
    assert_false(
        tw_wire_event_read(&f.codec, &(tw_cursor){.data = bytes, .size = sizeof bytes}, &event));
    stop(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_decoders_read_what_was_written_and_no_part_of_it_reads_as_whole),
        cmocka_unit_test(the_example_reads_but_not_with_a_long_string_or_a_zero_in_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
