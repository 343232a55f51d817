/* Reading schemas: what is accepted, what is said about mistakes, and the limits. */
#include "schemas.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "proto/layout.h"

static const char *refusal(const char *text) {
    static tw_error err;
    tw_schema *schema;
    tw_result result = tw_schema_parse(text, strlen(text), "game.schema", NULL, &schema, &err);
    if (result != TW_ERR_FORMAT) fail_msg("not refused: %.200s", text);
    assert_null(schema);
    return err.message;
}

TEST(a_mistake_shows_its_place_its_line_and_the_nearest_name) {
    assert_string_equal(refusal("tag A\r\ncomponent B {\r\n\ti32 hp [mni = 0]\r\n}"),
                        "game.schema:3:10: expected one of min, max, default, was, server_only, "
                        "owner_only, predicted, interpolated, position, visible_with, "
                        "relative, rotation, predicted_by_all, team_only, found 'mni'; "
                        "did you mean 'min'?\n"
                        "   i32 hp [mni = 0]\n"
                        "           ^");
    assert_contains(refusal("\xEF\xBB\xBFtag \"é\" ?"), "game.schema:1:9:");
    assert_lacks(refusal("tag \x1b[2J"), "\x1b");
}

TEST(each_mistake_says_what_was_expected) {
    static const char *const cases[][2] = {
        {"componnet A {}", "did you mean 'component'"},
        {"component A", "expected '{', found the end"},
        {"component A { u8 }", "the field's name"},
        {"component A { u8 a", "expected '}' or a field's type"},
        {"struct Slot { u8 a } component A { Slto s }", "did you mean 'Slot'"},
        {"struct S { S s }", "from above"},
        {"component A { float x }", "found 'float'; did you mean 'f32'?"},
        {"component A { uint8_t x }", "found 'uint8_t'; did you mean 'u8'?"},
        {"tag T component A { T t }", "a field's type"},
        {"struct S {}", "at least one field"},
        {"enum E {}", "at least one name"},
        {"enum E { A, A }", "'A' is declared twice"},
        {"enum u8 { A }", "built-in"},
        {"tag A event A {}", "'A' is declared twice"},
        {"component A { vec2 a  u8 a }", "'a' is declared twice"},
        {"component A { vec2 a  u8 \"a.x\" }", "'a.x' is declared twice"},
        {"component A { u8 a [max = 256] }", "from 0 to 255"},
        {"component A { u8 a [min = 5, max = 4] }", "from 5 to 255"},
        {"component A { u8 a [max = 4, default = 5] }", "from 0 to 4"},
        {"component A { u8 a [max = 4, max = 4] }", "given twice"},
        {"component A { u8 a [max = ] }", "expected a value"},
        {"component A { u8 a [max = 1 min = 0] }", "',' or ']'"},
        {"component A { u8 a[0] }", "from 1 to 69632"},
        {"component A { f32 a [min = 0, max = 1] }", "one of step and bits"},
        {"component A { f32 a [min = 1, max = 1, bits = 8] }", "max above min"},
        {"component A { f32 a [min = 0, max = 1, step = 2] }", "within the range"},
        {"component A { f32 a [min = 0, max = 1e6, step = 0.001] }", "finer than an f32"},
        {"component A { f64 a [min = 0, max = 1e7, step = 0.001] }", "finer than 32 bits"},
        {"component A { f32 a [default = nan] }", "finite"},
        {"component A { angle a [bits = 25] }", "from 2 to 24"},
        {"component A { vec3 a [default = (1, 2)] }", "expected 3 values"},
        {"component A { string a }", "[max = 32]"},
        {"component A { f32 a [position] }", "2 or 3 position fields"},
        {"component A { bool a[2] [position] }", "made of numbers"},
        {"component A { vec2 a[..1] [position] }", "cannot be in a list"},
        {"component A [position] { f32 x  f32 y [server_only] }", "must agree"},
        {"component A { u8 a [visible_with] }", "is for an entity"},
        {"component A { entity a[2] [visible_with] }", "at most one"},
        {"component A { vec2 a [relative] }", "relative is for a position"},
        {"component A [position] { f32 x [relative]  f32 y }", "must agree on relative"},
        {"component A { f32 a [rotation] }", "for an angle or a quat"},
        {"component A { angle a [rotation]  quat b [rotation] }", "at most one rotation"},
        {"component A { angle a[..1] [rotation] }", "cannot be in a list"},
        {"tag A [predicted_by_all, owner_only]", "must be sent to all"},
        {"component A [relayed] {}", "found 'relayed'"},
        {"input A { u8 n [max = 1]  u8 a [list = n, slot = 0, relayed] }", "count is not"},
        {"component A { u8 a [momentary] }", "found 'momentary'"},
        {"event A [server_only, from_client] {}", "cannot be both"},
        {"component A { u8 a [slot = 0] }", "list and slot together"},
        {"component A { u8 a [list = a, slot = 0] }", "an earlier unsigned field"},
        {"component A { u8 n [server_only]  u8 a [list = n, slot = 0] }", "list's count"},
        {"tag \"A\n\"", "closing quote"},
        {"tag \"\\q\"", "\\x01 to \\xff"},
        {"tag \"\\x1b\"", "printable"},
        {"// note", "a comment starts with #"},
        {"\xFF\xFEt", "UTF-16"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) assert_contains(refusal(cases[i][0]), cases[i][1]);
}

TEST(a_file_as_an_editor_saves_it_reads_like_a_clean_one) {
    tw_schema *clean = parse("enum E { A, B } component C { E e  u8 n [max = 3] } tag T");
    tw_schema *saved = parse("\xEF\xBB\xBF# note\r\nenum E {\r\n\tA,\r\n\tB,\r\n};\r\n\r\n"
                             "component C { E e; u8 n [max=3,]; } # é\rtag T # no line end");
    assert_ok(tw_schema_match(clean, saved, NULL));
    assert_int_equal(saved->type_count, 2);
    tw_schema_destroy(clean);
    tw_schema_destroy(saved);
}

TEST(attachment_and_shared_prediction_survive_printing) {
    tw_schema *schema =
        parse("struct Spot { vec2 v [relative] }"
              "component Body [predicted_by_all] { Spot at [position]"
              "    angle facing [rotation]  u8 fuel [owner_only] }"
              "component Load { u8 items[..2] [predicted_by_all]  u8 other }"
              "input Pad [relayed] { bool go }  input Aim { i8 x [relayed]  i8 y }");
    char *text = print(schema, 0);
    tw_schema *again = parse(text);
    const uint32_t shared = TW_PREDICTED | TW_PREDICTED_BY_ALL;
    const struct {
        const char *type, *field;
        uint32_t flags;
    } expected[] = {
        {"Body", "at.v.y", shared | TW_POSITION | TW_RELATIVE},
        {"Body", "facing", shared | TW_ROTATION},
        {"Load", "items.count", shared},
        {"Load", "other", 0},
        {"Pad", "go", TW_RELAYED},
        {"Aim", "x", TW_RELAYED},
        {"Aim", "y", 0},
    };
    for (size_t i = 0; i < TW_COUNT(expected); i++) {
        const tw_type *type = tw_schema_type(again, tw_schema_find(again, expected[i].type));
        assert_int_equal(tw_type_field(type, expected[i].field)->flags, expected[i].flags);
    }
    free(text);
    tw_schema_destroy(schema);
    tw_schema_destroy(again);
}

TEST(look_ups_find_types_and_flat_fields) {
    tw_schema *schema =
        parse("schema game  struct S { u8 a  vec2 v } tag T component a { S s[..2] }");
    const tw_type *type = tw_schema_type(schema, tw_schema_find(schema, "a"));
    assert_string_equal(schema->name, "game");
    assert_int_equal(type->durable_id, 0xAF63DC4C8601EC8C);
    assert_int_equal(tw_type_field(type, "s[1].v.y")->offset, 24);
    assert_int_equal(tw_type_field(type, "s[1].v.y")->list_slot, 1);
    assert_int_equal(tw_schema_find(schema, "S"), 0);
    assert_null(tw_type_field(type, "s"));
    assert_null(tw_schema_type(schema, 0));
    assert_null(tw_schema_type(schema, 3));
    tw_schema_destroy(schema);
}

/* `count` numbered items between a start and an end must be refused, within little memory. */
static void assert_limit(const char *start, const char *before, int count, const char *after,
                         const char *wanted) {
    tw_buffer text = {0};
    tw_put_format(&text, "%s", start);
    for (int i = 0; i < count; i++) tw_put_format(&text, "%s%d%s", before, i, after);

    test_heap heap = {.limit_bytes = 96 << 20};
    tw_allocator allocator = heap_allocator(&heap);
    tw_schema *schema;
    tw_error err;
    assert_int_equal(tw_schema_parse((char *)text.data, text.size, NULL, &allocator, &schema, &err),
                     TW_ERR_FORMAT);
    assert_contains(err.message, wanted);
    assert_contains(err.message, "^");
    tw_buffer_free(&text);
}

TEST(a_schema_past_a_limit_is_refused_in_bounded_memory) {
    assert_limit("", " tag T", 1025, "", "at most 1024 types");
    assert_limit("", " enum E", 257, " { A }", "at most 256 enums");
    assert_limit("enum E {", " N", 1025, "", "at most 1024 names");
    assert_limit("", " event E", 5, " { u8 a[65536] }", "too many fields");
    assert_limit("struct S { u8 a[4096] }", " event E", 1, " { S s[4096] }", "too many fields");
    assert_limit("", " event E", 1, " { string s[4096] [max = 4095] }", "1048576 bytes");
    assert_limit("tag ", "n", 100, "", "at most 127 bytes");
    assert_limit("tag \"", "n", 2000, "", "at most 4095 bytes");

    tw_schema *schema;
    assert_int_equal(tw_schema_parse("", TW_SCHEMA_MAX_TEXT_BYTES + 1, NULL, NULL, &schema, NULL),
                     TW_ERR_LIMIT);
}

static tw_result load_and_lay_out(tw_allocator allocator, void *path) {
    tw_schema *schema;
    tw_layout *layout = NULL;
    tw_result result = tw_schema_load(path, &allocator, &schema, NULL);
    if (result == TW_OK) result = tw_layout_create(schema, &allocator, &layout, NULL);
    tw_layout_destroy(layout);
    tw_schema_destroy(schema);
    return result;
}

TEST(a_failed_allocation_is_an_error_and_leaks_nothing) {
    fail_each_allocation(load_and_lay_out, EVERY_SCHEMA_PATH);
    assert_int_equal(load_and_lay_out((tw_allocator){0}, "/no/such.schema"), TW_ERR_NOT_FOUND);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mistake_shows_its_place_its_line_and_the_nearest_name),
        cmocka_unit_test(each_mistake_says_what_was_expected),
        cmocka_unit_test(a_file_as_an_editor_saves_it_reads_like_a_clean_one),
        cmocka_unit_test(attachment_and_shared_prediction_survive_printing),
        cmocka_unit_test(look_ups_find_types_and_flat_fields),
        cmocka_unit_test(a_schema_past_a_limit_is_refused_in_bounded_memory),
        cmocka_unit_test(a_failed_allocation_is_an_error_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
