/* Flat text, and matching one schema against another. */
#include "every.h"
#include "schemas.h"

#include "base/memory.h"
#include "proto/layout.h"

TEST(flat_text_keeps_its_form) {
    tw_schema *schema = parse("enum E { A, B } struct S { E e [default = B] } tag T [owner_only]"
                              "component C [predicted] { S s[..1]  i8 n [min = 2] }");
    char *text = print(schema, 0);
    assert_string_equal(text, "enum E { A, B }\n"
                              "tag T [owner_only]\n"
                              "component C [predicted] {\n"
                              "    u8 \"s.count\" [max = 1]\n"
                              "    E \"s[0].e\" [list = \"s.count\", slot = 0, default = B]\n"
                              "    i8 n [min = 2, default = 2]\n"
                              "}\n");

    char cut[8];
    assert_int_equal(tw_schema_print(schema, 0, cut, sizeof cut), strlen(text));
    assert_string_equal(cut, "enum E ");
    free(text);
    tw_schema_destroy(schema);
}

TEST(flat_text_reads_back_to_the_same_schema) {
    for (uint32_t without = 0; without <= TW_SERVER_ONLY; without++) {
        char *text = print(&every_schema, without);
        tw_schema *read = parse(text);
        char *again = print(read, 0);
        assert_string_equal(again, text);
        assert_ok(tw_schema_match(&every_schema, read, NULL));
        free(text);
        free(again);
        tw_schema_destroy(read);
    }
}

TEST(the_sent_part_shows_nothing_that_is_server_only) {
    tw_schema *plain = parse("schema a  enum E { X } component C { u8 a  E e } component D {}");
    tw_schema *secret = parse("schema b  enum Plan { Ambush }  enum E { X } # comment\n"
                              "component Brain [server_only] { E e  Plan plan }\n"
                              "component C { u64 key [server_only]  u8 a  E e }\n"
                              "component D { Plan next[..3] [server_only] }");
    char *ours = print(plain, TW_SERVER_ONLY);
    char *theirs = print(secret, TW_SERVER_ONLY);
    assert_string_equal(ours, theirs);
    assert_ok(tw_schema_match(plain, secret, NULL));
    free(ours);
    free(theirs);
    tw_schema_destroy(plain);
    tw_schema_destroy(secret);
}

TEST(a_mismatch_names_the_first_difference) {
    static const char *const cases[][3] = {
        {"tag A", "tag A tag B", "ours has nothing where theirs has 'tag B'"},
        {"event A {}", "event A [unreliable] {}", "theirs has 'event A [unreliable]'"},
        {"input A { u8 a }", "input A {}", "in A: ours has 'u8 a' where theirs has nothing"},
        {"input A { u8 a }", "input A { u8 a [max = 9] }", "theirs has 'u8 a [max = 9]'"},
        {"input A { u8 a }", "input A { u8 a [default = 1] }", "default = 1"},
        {"enum E { X } input A { E e }", "enum E { X, Y } input A { E e }",
         "in E: ours has nothing"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_schema *ours = parse(cases[i][0]);
        tw_schema *theirs = parse(cases[i][1]);
        tw_error err;
        assert_int_equal(tw_schema_match(ours, theirs, &err), TW_ERR_VERSION);
        assert_contains(err.message, cases[i][2]);
        tw_schema_destroy(ours);
        tw_schema_destroy(theirs);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flat_text_keeps_its_form),
        cmocka_unit_test(flat_text_reads_back_to_the_same_schema),
        cmocka_unit_test(the_sent_part_shows_nothing_that_is_server_only),
        cmocka_unit_test(a_mismatch_names_the_first_difference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
