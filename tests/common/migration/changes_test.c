/* What single changes of a schema do to stored values. */
#include "stored.h"

#include "base/memory.h"
#include "proto/layout.h"

#include <unistd.h>

typedef struct change {
    const char *from, *values; /* values are "P.v=1 P.w=2"; "P=" has the type, and "P=-" lacks it */
    const char *to, *expected;
    const char *warning; /* part of it, or NULL for none */
} change;

static void check_change(const change *each, medium through) {
    stored file;
    stored_begin(&file, each->from, each->to);
    char pairs[512], *rest = pairs;
    snprintf(pairs, sizeof pairs, "%s", each->values);
    while (rest) {
        const char *path = strsep(&rest, "=");
        stored_set(&file, path, strsep(&rest, " "));
    }

    stored_read(&file, through);
    snprintf(rest = pairs, sizeof pairs, "%s", each->expected);
    while (rest) {
        const char *path = strsep(&rest, "="), *expected = strsep(&rest, " ");
        const char *found = stored_get(&file, path);
        if (strcmp(found ? found : "-", expected) != 0) {
            fail_msg("%s => %s (medium %d): %s is %s, not %s", each->from, each->to, through, path,
                     found ? found : "missing", expected);
        }
    }
    if (each->warning ? !strstr(file.log.text, each->warning) : file.log.text[0] != '\0') {
        fail_msg("%s => %s (medium %d) logs '%s'", each->from, each->to, through, file.log.text);
    }
    stored_end(&file);
}

static void check_everywhere(const change *changes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (medium through = SAVE; through < MEDIUM_COUNT; through++) {
            check_change(&changes[i], through);
        }
    }
}

#define P(fields) "component P { " fields " }"
#define ABC "enum E { a, b, c } "

TEST(a_saved_value_is_kept_or_reported) {
    static const struct {
        const char *from, *value, *to, *expected;
        bool lost;
    } cases[] = {
        {"u32 v [max = 1000]", "5000", "u64 v [max = 2000]", "5000", false},
        {"i16 v [min = 0, max = 9]", "-30", "i32 v [min = 0, max = 5]", "-30", false},
        {"f32 v [min = 0, max = 9, step = 1]", "-4.5", "f64 v [min = 0, max = 9, step = 3]", "-4.5",
         false},
        {"f32 v [min = 0, max = 9, step = 1]", "nan", "f64 v [min = 0, max = 9, step = 1]", "nan",
         false},
        {"u8 v [max = 9]", "200", "f32 v [min = 0, max = 9, step = 1]", "200", false},
        {"u32 v [max = 100]", "5000", "u8 v [max = 100]", "255", true},
        {"i32 v [min = 0]", "-1", "u32 v", "0", true},
        {"u32 v", "70", "u32 v [max = 99]", "70", false},
        {"u32 v", "700", "u32 v [max = 99]", "99", true},
        {"u64 v", "18446744073709551615", "i64 v", "9223372036854775807", true},
        {"u64 v", "18446744073709551615", "f64 v", "1.8446744073709552e19", true},
        {"i64 v", "-9223372036854775808", "f32 v", "-9.223372e18", false},
        {"i32 v", "16777217", "f32 v", "16777216", true},
        {"f64 v", "0.1", "f32 v", "0.1", true},
        {"f64 v", "1e300", "f32 v", "3.4028235e38", true},
        {"f64 v", "-inf", "f32 v", "-inf", false},
        {"f64 v", "18446744073709551616", "u64 v", "18446744073709551615", true},
        {"f32 v", "-3", "i8 v", "-3", false},
        {"f32 v", "2.5", "i8 v", "3", true},
        {"f32 v", "nan", "i8 v [default = 4]", "4", true},
        {"f32 v", "nan", "f32 v [min = 1, max = 2, step = 1]", "1", true},
        {"f32 v", "7", "angle v", "7", false},
        {"angle v", "1.5", "f64 v", "1.5", false},
        {"bool v", "1", "f32 v", "1", false},
        {"u8 v", "2", "bool v", "1", true},
        {"E v", "c", "u16 v", "2", false},
        {"u8 v", "1", "E v", "b", false},
        {"u8 v", "3", "E v [default = b]", "b", true},
        {"E v", "7", "E v", "7", false},
        {"E v", "c", "string v [max = 1]", "c", false},
        {"string v [max = 9]", "b", "E v", "b", false},
        {"string v [max = 9]", "z", "E v", "a", true},
        {"string v [max = 9]", "ab", "string v [max = 2]", "ab", false},
        {"string v [max = 9]", "aé", "string v [max = 2]", "a", true},
        {"string v [max = 9]", "1", "u8 v", "0", true},
        {"entity v", "0:1", "u64 v", "0", true},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        char text[4][128];
        snprintf(text[0], sizeof *text, ABC P("%s"), cases[i].from);
        snprintf(text[1], sizeof *text, "P.v=%s", cases[i].value);
        snprintf(text[2], sizeof *text, ABC P("%s"), cases[i].to);
        snprintf(text[3], sizeof *text, "P.v=%s", cases[i].expected);
        check_change(&(change){text[0], text[1], text[2], text[3], cases[i].lost ? "P.v" : NULL},
                     SAVE);
    }
}

#define STACK "struct S { u8 item  u8 count } "

TEST(arrays_lists_and_single_values_turn_into_each_other) {
    static const change changes[] = {
        {P("u8 v[2]"), "P.v[1]=5", P("u8 v[..3]"), "P.v.count=2 P.v[1]=5", NULL},
        {P("u8 v[3]"), "P.v[1]=5", P("u8 v[..2]"), "P.v.count=2 P.v[1]=5", "P.v[2] is gone"},
        {P("u8 v[..2]"), "P.v.count=1 P.v[0]=4 P.v[1]=5", P("u8 v[2] [default = 9]"),
         "P.v[0]=4 P.v[1]=9", NULL},
        {P("u8 v"), "P.v=4", P("u8 v[..2]"), "P.v.count=1 P.v[0]=4", NULL},
        {P("u8 v[2]"), "P.v[0]=4", P("u8 v"), "P.v=4", "P.v[1] is gone"},
        {STACK P("S v"), "P.v.count=7", STACK P("S v[..9]"), "P.v.count=1 P.v[0].count=7", NULL},
        {STACK P("S v[..1]"), "P.v.count=1 P.v[0].count=7", STACK P("S v"), "P.v.count=7", NULL},
        {STACK P("S v"), "P.v.count=7", "struct S { u8 item } " P("S v[..9]"), "P.v.count=1",
         "P.v.count is gone"},
        {P("u8 \"v.count\" [max = 3]  u8 v[3]"), "P.v.count=1", P("u8 v[..3]"), "P.v.count=1",
         NULL},
        {P("u8 v[..2]"), "P.v.count=1", "tag P", "P=", "P.v[0] is gone"},
    };
    check_everywhere(changes, TW_COUNT(changes));
    check_change(&(change){P("u8 v[..9]"), "P.v.count=2", P("u8 v[..2]"), "P.v.count=2", NULL},
                 SAVE);
    check_change(
        &(change){P("u8 v[..2]"), "P.v.count=9", P("u8 v[..2]"), "P.v.count=2", "P.v.count"}, SAVE);
}

#define SWAPPED P("u8 a [was = \"b\"]  u8 b [was = \"a\"]")
#define REUSED P("u8 a  u8 b [was = \"a\"]")
#define HIDDEN P("u8 a  u8 secret [was = \"a\", server_only]")

TEST(a_rename_loses_nothing) {
    static const change changes[] = {
        {P("u8 a  u8 b"), "P.a=1 P.b=2", SWAPPED, "P.a=2 P.b=1", NULL},
        {SWAPPED, "P.a=1 P.b=2", SWAPPED, "P.a=1 P.b=2", NULL},
        {SWAPPED, "P.a=1 P.b=2", P("u8 a  u8 b"), "P.a=1 P.b=2", NULL},
        {P("u8 a"), "P.a=1", REUSED, "P.a=0 P.b=1", NULL},
        {REUSED, "P.a=1 P.b=2", REUSED, "P.a=1 P.b=2", NULL},
        {HIDDEN, "P.a=1", HIDDEN, "P.a=1", NULL},
        {P("u8 b"), "P.b=1", P("u8 b [was = \"a\"]"), "P.b=1", NULL},
        {P("u8 a  u8 b"), "P.a=1 P.b=2", P("u8 b [was = \"a\"]"), "P.b=1", "P.b is gone"},
        {P("u8 a"), "P.a=1", P("u8 c [was = (\"b\", \"a\")]"), "P.c=1", NULL},
        {P("vec2 at"), "P.at.y=3", P("f32 x [was = \"at.x\"]  f32 y [was = \"at.y\"]"), "P.y=3",
         NULL},
        {"tag A  tag B", "A=", "tag A [was = \"B\"]  tag B [was = \"A\"]", "A=- B=", NULL},
        {ABC P("E v"), "P.v=a", "enum E { a [was = \"c\"], b, c [was = \"a\"] } " P("E v"), "P.v=c",
         NULL},
        {ABC P("E v"), "P.v=c", "enum F [was = \"E\"] { c, z [was = \"c\"], a, b } " P("F v"),
         "P.v=z", NULL},
    };
    check_everywhere(changes, TW_COUNT(changes));
}

TEST(a_rename_is_not_sent_and_a_hidden_one_is_not_recorded) {
    stored file;
    stored_begin(
        &file,
        "enum E { secret1 [was = \"secret2\"] }  struct S { u8 secret3 [was = \"secret4\"] }"
        "tag Secret5 [server_only, was = \"secret6\"]"
        "component P [was = \"Old\"] { u8 a  E secret [was = \"a\", server_only]"
        "                              S secret7 [server_only] }",
        P("u8 a"));
    char ours[256], theirs[256];
    tw_schema_print(file.from, TW_SERVER_ONLY, ours, sizeof ours);
    tw_schema_print(file.to, TW_SERVER_ONLY, theirs, sizeof theirs);
    assert_string_equal(ours, theirs);
    assert_ok(tw_schema_match(file.from, file.to, NULL));

    stored_read(&file, REPLAY);
    const tw_schema *recorded = tw_replay_get_info(file.replay)->schema;
    assert_int_equal(recorded->rename_count, 2);
    assert_string_equal(recorded->renames[0].was, "Old");
    assert_string_equal(recorded->renames[1].name, "a");
    stored_end(&file);
}

TEST(a_loss_goes_to_standard_error_when_there_is_no_logger) {
    stored file;
    stored_begin(&file, P("u8 a"), P("u8 b"));
    stored_set(&file, "P.a", "1");
    const char *save = stored_read(&file, SAVE), *errors = temp_path("errors");
    tw_world *world;
    assert_ok(tw_world_create(&(tw_world_desc){.schema = file.to}, &world, NULL));

    int kept = dup(STDERR_FILENO);
    FILE *capture = open_utf8_path(errors, "wb");
    dup2(fileno(capture), STDERR_FILENO);
    tw_result result = tw_world_load(world, save, NULL);
    fflush(stderr);
    dup2(kept, STDERR_FILENO);
    close(kept);
    fclose(capture);

    assert_ok(result);
    char *text = read_file(errors, NULL);
    assert_string_equal(text, "tickwire: the field P.a is gone\n");
    free(text);
    tw_world_destroy(world);
    stored_end(&file);
}

TEST(a_mistaken_was_is_refused) {
    static const char *const mistakes[][2] = {
        {P("u8 a [was = \"c\"]  u8 b [was = \"c\"]"), "'c' is given as a former name twice"},
        {"tag A [was = \"C\"]  tag B [was = \"C\"]", "'C' is given as a former name twice"},
        {P("u8 a [was = \"a\"]"), "found the present one"},
        {P("u8 a [was = 3]"), "expected a former name"},
        {P("u8 a [was = \"\"]"), "a name is 1 to"},
        {P("u8 a [was = (b, c, d, e, f, g, h, i, j)]"), "expected ')'"},
        {P("u8 \"a.b\" [was = \"c\"]"), "cannot go on"},
        {"enum E { a [max = 1] }", "expected one of was"},
        {"tag A was = \"B\"", "a former name is an attribute"},
    };
    for (size_t i = 0; i < TW_COUNT(mistakes); i++) {
        tw_schema *schema;
        tw_error err;
        const char *text = mistakes[i][0];
        assert_int_equal(tw_schema_parse(text, strlen(text), "s", NULL, &schema, &err),
                         TW_ERR_FORMAT);
        assert_contains(err.message, mistakes[i][1]);
    }
}

#define RENAMED_THROUGHOUT                                                                         \
    "enum E { z [was = \"a\"], a }  struct S { E e [was = \"f\"] } "                               \
    "component Q [was = \"P\"] { S s[2] [was = \"t\"]  E name }"

static tw_result load_renamed(tw_allocator allocator, void *path) {
    tw_schema *schema;
    tw_world *world = NULL;
    test_log log = {0};
    tw_result result = tw_schema_parse(RENAMED_THROUGHOUT, strlen(RENAMED_THROUGHOUT), "s",
                                       &allocator, &schema, NULL);
    const tw_world_desc desc = {
        .schema = schema, .allocator = allocator, .logger = log_collector(&log)};
    if (result == TW_OK) result = tw_world_create(&desc, &world, NULL);
    if (result == TW_OK) result = tw_world_load(world, path, NULL);
    tw_world_destroy(world);
    tw_schema_destroy(schema);
    return result;
}

TEST(any_allocation_may_fail) {
    stored file;
    stored_begin(&file, ABC "struct S { E f } " P("S t  string name [max = 3]"),
                 RENAMED_THROUGHOUT);
    stored_set(&file, "P", "");
    fail_each_allocation(load_renamed, (char *)stored_read(&file, SAVE));
    stored_end(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saved_value_is_kept_or_reported),
        cmocka_unit_test(arrays_lists_and_single_values_turn_into_each_other),
        cmocka_unit_test(a_rename_loses_nothing),
        cmocka_unit_test(a_rename_is_not_sent_and_a_hidden_one_is_not_recorded),
        cmocka_unit_test(a_loss_goes_to_standard_error_when_there_is_no_logger),
        cmocka_unit_test(a_mistaken_was_is_refused),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
