#include "support/support.h"

#include "base/text.h"

static const char *printable(const char *text, size_t capacity) {
    static char out[64];
    return tw_printable(text, out, capacity);
}

TEST(what_would_act_on_a_terminal_is_escaped) {
    assert_string_equal(printable("a\x1b[2J\r\nb", 64), "a\\x1b[2J\\x0d\\x0ab");
    assert_string_equal(printable("\xc2\x9b", 64), "\\xc2\\x9b");
    const char right_to_left[] = {(char)0xe2, (char)0x80, (char)0xae, 0};
    assert_string_equal(printable(right_to_left, 64), "\\xe2\\x80\\xae");
    assert_string_equal(printable("Zoë 東 🎮", 64), "Zoë 東 🎮");
}

TEST(invalid_utf8_is_escaped) {
    assert_string_equal(printable("\xc0\xaf", 64), "\\xc0\\xaf");
    assert_string_equal(printable("\xed\xa0\x80", 64), "\\xed\\xa0\\x80");
    assert_string_equal(printable("\xf4\x90\x80\x80", 64), "\\xf4\\x90\\x80\\x80");
    assert_string_equal(printable("\xe6\x9d", 64), "\\xe6\\x9d");
}

TEST(text_is_cut_at_a_whole_character) {
    assert_string_equal(printable("a東", 4), "a");
    assert_string_equal(printable("a東", 5), "a東");
    assert_string_equal(printable("a\n", 5), "a");
    assert_string_equal(printable("a", 1), "");

    char bounded[4] = "old";
    tw_copy_text(bounded, sizeof bounded, "a東");
    assert_memory_equal(bounded, "a\0\0", 4);
}

TEST(an_error_can_quote_itself) {
    tw_error err;
    tw_fail(&err, TW_ERR_IO, "one\ntwo %s", "\x1b");
    assert_int_equal(tw_fail(&err, TW_ERR_FORMAT, "x: %s", err.message), TW_ERR_FORMAT);
    assert_string_equal(err.message, "x: one\ntwo \\x1b");
    assert_int_equal(tw_fail(NULL, TW_ERR_IO, "unheard"), TW_ERR_IO);
}

TEST(a_log_message_is_one_line) {
    test_log log = {0};
    tw_logger logger = log_collector(&log);
    tw_log(&logger, TW_LOG_INFO, "%s joined", "a\nERROR b");
    tw_log(&(tw_logger){0}, TW_LOG_INFO, "unheard");
    assert_string_equal(log.text, "a\\x0aERROR b joined\n");
}

static const char *nearest(const char *typed) {
    const char *names[] = {"Health", "Heal", "Transform", "hp"};
    tw_suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < 4; i++) tw_suggest(&suggestion, names[i]);
    return suggestion.nearest ? suggestion.nearest : "";
}

TEST(the_nearest_name_is_suggested_only_when_it_is_near) {
    assert_string_equal(nearest("Haelth"), "Health");
    assert_string_equal(nearest("TRANSFROM"), "Transform");
    assert_string_equal(nearest("ph"), "hp");
    assert_string_equal(nearest("Inventory"), "");
    assert_true(tw_same_word("Port", "pORT"));
    assert_false(tw_same_word("port", "ports"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_would_act_on_a_terminal_is_escaped),
        cmocka_unit_test(invalid_utf8_is_escaped),
        cmocka_unit_test(text_is_cut_at_a_whole_character),
        cmocka_unit_test(an_error_can_quote_itself),
        cmocka_unit_test(a_log_message_is_one_line),
        cmocka_unit_test(the_nearest_name_is_suggested_only_when_it_is_near),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
