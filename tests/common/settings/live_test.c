/* Settings that change while a program runs, when memory is short. */
#include "support/support.h"

#include "settings/live.h"

static tw_result allow(void *user, const tw_setting *setting, tw_error *err) {
    (void)user, (void)setting, (void)err;
    return TW_OK;
}

static tw_result change(void *settings, const char *name, const char *text, tw_error *err) {
    return tw_settings_set(settings, name, text, allow, NULL, err);
}

TEST(a_failed_allocation_leaves_the_old_value_and_says_so) {
    tw_result result = TW_ERR_MEMORY;
    for (size_t failing = 1; result != TW_OK; failing++) {
        test_heap heap = {0};
        const char *password = NULL;
        const tw_setting list[] = {{"password", .text = &password, .secret = true, .live = true},
                                   {0}};
        const tw_settings_desc desc = {.program = "test",
                                       .settings = list,
                                       .config_file = true,
                                       .allocator = heap_allocator(&heap)};
        char *argv[] = {"test", "--config", (char *)temp_text("live.ini", "password = old\n")};
        tw_settings *settings;
        tw_settings_read(&desc, 3, argv, &settings);
        assert_non_null(settings);

        temp_text("live.ini", "password = new\n");
        heap.fail_at = heap.allocations + failing;
        tw_error err;
        result = tw_settings_reload(settings, change, settings, NULL, &err);
        assert_string_equal(password, result == TW_OK ? "new" : "old");
        assert_true(result != TW_OK || failing > 1);
        tw_settings_destroy(settings);
        assert_int_equal(heap.live_blocks, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_allocation_leaves_the_old_value_and_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
