/* What base asks of Windows. The suites that check the same on POSIX use its calls to do so. */
#include "support/support.h"

#include "base/housekeeping.h"
#include "base/os.h"

#include <locale.h>
#include <windows.h>

static void assert_file_is(const char *path, const char *text) {
    char *content = read_file(path, NULL);
    assert_string_equal(content, text);
    free(content);
}

static void count_file(void *count, const char *name) {
    (void)name;
    ++*(int *)count;
}

static int count_files(const char *folder) {
    int count = 0;
    assert_ok(tw_folder_list(folder, count_file, &count, NULL));
    return count;
}

TEST(a_file_is_replaced_only_when_asked_and_bytes_stay_bytes) {
    assert_ok(tw_folder_create(temp_path("один два"), NULL));
    const char *path = temp_path("один два\\матч.twr");
    tw_error err;
    assert_ok(tw_file_write(path, "a\n\x1A\r\n", 5, 0, NULL));
    assert_int_equal(tw_file_write(path, "new", 3, 0, &err), TW_ERR_EXISTS);
    assert_contains(err.message, "матч.twr");

    tw_buffer read = {0};
    assert_ok(tw_file_read(path, 100, &read, NULL));
    assert_string_equal(read.data, "a\n\x1A\r\n");
    tw_buffer_free(&read);

    assert_ok(tw_file_write(path, "new", 3, TW_FILE_OVERWRITE, NULL));
    assert_file_is(path, "new");
    assert_int_equal(count_files(temp_path("один два")), 1);
}

TEST(a_file_that_appears_meanwhile_is_not_overwritten) {
    tw_new_file *file;
    assert_ok(tw_new_file_create(temp_path("race"), 0, &file, NULL));
    temp_text("race", "theirs");
    assert_int_equal(tw_new_file_commit(file, NULL), TW_ERR_EXISTS);
    tw_new_file_close(file);
    assert_file_is(temp_path("race"), "theirs");
}

TEST(a_growing_file_can_be_read_but_not_replaced_and_a_failure_restores_the_old_one) {
    const char *path = temp_text("live", "old");
    tw_new_file *file;
    assert_ok(tw_new_file_create(path, TW_FILE_OVERWRITE, &file, NULL));
    assert_ok(tw_new_file_write(file, "new", 3, NULL));
    assert_ok(tw_new_file_publish(file, NULL));
    assert_int_equal(tw_file_first_byte(path), 'n');

    tw_error err;
    assert_int_equal(tw_file_write(path, "x", 1, TW_FILE_OVERWRITE, &err), TW_ERR_IO);
    assert_contains(err.message, "still being written");
    tw_new_file_close(file);
    assert_file_is(path, "old");
}

TEST(spellings_of_one_path_are_the_same_file) {
    temp_text("Запись.TWR", "");
    assert_true(tw_file_same(temp_path("Запись.TWR"), temp_path(".\\запись.twr")));
    assert_true(tw_file_same(temp_path("Новая"), temp_path("./новая")));
    assert_false(tw_file_same(temp_path("Запись.TWR"), temp_text("другая", "")));
}

TEST(a_claim_keeps_out_another_until_it_is_released) {
    const char *path = temp_path("world.twsave");
    tw_file_claim *first, *second;
    assert_ok(tw_file_claim_take(path, &first, NULL));
    assert_int_equal(tw_file_claim_take(path, &second, NULL), TW_ERR_IO);
    assert_int_equal(tw_file_check_writable(path, 0, NULL), TW_ERR_IO);
    tw_file_claim_release(first);
    assert_false(tw_file_exists(temp_path("world.twsave.lock")));
    assert_ok(tw_file_check_writable(path, 0, NULL));
}

TEST(a_file_that_another_program_holds_is_refused_at_start_up) {
    const char *path = temp_text("held", "old");
    FILE *held = open_utf8_path(path, "rb");
    tw_error err;
    assert_int_equal(tw_file_check_writable(path, TW_FILE_OVERWRITE, &err), TW_ERR_IO);
    assert_contains(err.message, "another program has it open");
    fclose(held);
}

TEST(a_private_file_is_its_owners_alone) {
    assert_ok(tw_file_write(temp_path("key"), "k", 1, TW_FILE_PRIVATE, NULL));
    assert_true(tw_file_is_private(temp_path("key")));
    assert_ok(tw_file_write(temp_path("key"), "l", 1, TW_FILE_OVERWRITE, NULL));
    assert_true(tw_file_is_private(temp_path("key")));
    assert_false(tw_file_is_private(SOURCE_DIR "/README.md"));
}

TEST(a_path_may_be_longer_than_260_characters) {
    char name[201] = {0};
    memset(name, 'n', sizeof name - 1);
    const char *folder = temp_path(name), *path = format_text("%s/%s", folder, name);
    assert_ok(tw_folder_create(folder, NULL));
    assert_ok(tw_file_write(path, "far", 3, 0, NULL));
    assert_int_equal(tw_file_first_byte(path), 'f');
    assert_ok(tw_file_delete(path, NULL));
}

TEST(a_file_may_pass_four_gibibytes) {
    const int64_t far_offset = INT64_C(5) << 30;
    FILE *file;
    assert_ok(tw_file_open_temporary(&file, NULL));
    assert_true(tw_file_seek(file, far_offset, SEEK_SET));
    fputc('x', file);
    assert_true(tw_file_seek(file, -1, SEEK_END));
    assert_int_equal(tw_file_tell(file), far_offset);
    assert_int_equal(fgetc(file), 'x');
    fclose(file);
}

TEST(a_fingerprint_follows_the_file) {
    assert_int_equal(tw_file_fingerprint(temp_path("bans")), 0);
    uint64_t first = tw_file_fingerprint(temp_text("bans", "a"));
    assert_int_not_equal(first, 0);
    assert_int_not_equal(tw_file_fingerprint(temp_text("bans", "ab")), first);
}

TEST(the_environment_is_utf8) {
    SetEnvironmentVariableW(L"TICKWIRE_WORD", L"\u043f\u0430\u0440\u043e\u043b\u044c");
    assert_string_equal(tw_environment("TICKWIRE_WORD"), "пароль");
    SetEnvironmentVariableW(L"TICKWIRE_WORD", L"");
    assert_string_equal(tw_environment("TICKWIRE_WORD"), "");
    assert_null(tw_environment("TICKWIRE_NO_SUCH_WORD"));
}

TEST(numbers_have_a_point_in_any_locale) {
    assert_non_null(setlocale(LC_ALL, "German"));
    tw_error err;
    tw_fail(&err, TW_ERR_IO, "%.1f %zu", 1.5, (size_t)7);
    char point = *localeconv()->decimal_point;
    setlocale(LC_ALL, "C");
    assert_string_equal(err.message, "1.5 7");
    assert_int_equal(point, ',');
}

TEST(a_sleep_lasts_until_its_deadline_and_dates_count_from_1970) {
    uint64_t deadline_ns = tw_now_ns() + 3 * TW_MILLISECOND;
    tw_sleep_until(deadline_ns);
    assert_true(tw_now_ns() >= deadline_ns);

    char date[TW_DATE_SIZE];
    tw_format_date(UINT64_C(1896134399123), date);
    assert_string_equal(date, "2030-01-31T23:59:59.123Z");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_replaced_only_when_asked_and_bytes_stay_bytes),
        cmocka_unit_test(a_file_that_appears_meanwhile_is_not_overwritten),
        cmocka_unit_test(
            a_growing_file_can_be_read_but_not_replaced_and_a_failure_restores_the_old_one),
        cmocka_unit_test(spellings_of_one_path_are_the_same_file),
        cmocka_unit_test(a_claim_keeps_out_another_until_it_is_released),
        cmocka_unit_test(a_file_that_another_program_holds_is_refused_at_start_up),
        cmocka_unit_test(a_private_file_is_its_owners_alone),
        cmocka_unit_test(a_path_may_be_longer_than_260_characters),
        cmocka_unit_test(a_file_may_pass_four_gibibytes),
        cmocka_unit_test(a_fingerprint_follows_the_file),
        cmocka_unit_test(the_environment_is_utf8),
        cmocka_unit_test(numbers_have_a_point_in_any_locale),
        cmocka_unit_test(a_sleep_lasts_until_its_deadline_and_dates_count_from_1970),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
