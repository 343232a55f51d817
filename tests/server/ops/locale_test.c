/* A game that has set a locale whose decimal point is not a full stop. */
#include "harness.h"

#include <jansson.h>
#include <locale.h>
#include <signal.h>
#include <sys/stat.h>
#include <tickwire/schema.h>

/* A comma, and U+066B, which takes two bytes. */
static const char *const LOCALES[] = {"de_DE", "ps_AF"};
enum { LOCALE_COUNT = sizeof LOCALES / sizeof *LOCALES };

/* Compiles it from the system's sources, for this process and its children. */
static void choose_locale(const char *name) {
    const char *folder = temp_path("locales");
    mkdir(folder, 0700);
    need(run_command(NULL, "cd %s && { test -d %s || localedef -i %s -f UTF-8 ./%s; }", folder,
                     name, name, name) == 0,
         "the package `locales`");
    setenv("LOCPATH", folder, 1);
    setenv("DOTS_LOCALE", name, 1);
}

static void expect_real(const char *text, const char *key) {
    json_t *object = json_loads(text, 0, NULL);
    assert_non_null(object);
    json_t *value = json_object_get(object, key);
    assert_true(json_is_real(value) || json_is_array(value));
    json_decref(object);
}

TEST(a_server_writes_and_reads_full_stops) {
    for (size_t i = 0; i < LOCALE_COUNT; i++) {
        choose_locale(LOCALES[i]);
        const char *path = temp_path(LOCALES[i]);
        child server =
                  child_start(DOTS "--http 127.0.0.1:0 --drain-seconds 600.5 --report %s", path),
              reply;
        int port = http_port(&server);
        remote_client *player = remote_join(child_port(&server), "player");

        assert_int_equal(http_get(&reply, port, "/metrics", ""), 200);
        assert_contains(reply.out, "{le=\"0.000131072\"}");
        assert_int_equal(
            run_command(NULL, "LC_ALL=C grep -vE '^#| [0-9.e+-]+$' %s", reply.out_path), 1);
        assert_int_equal(http_get(&reply, port, "/state", ""), 200);
        expect_real(reply.out, "systems");

        child_type(&server, "status\nplayers\n");
        child_await(&server, "%  player");
        assert_int_equal(
            run_command(NULL, "grep -cE '[0-9][.][0-9]+( ms|%%)' %s | grep -x 2", server.out_path),
            0);

        kill(server.pid, SIGTERM);
        remote_await(player, "in 600.5 seconds");
        remote_leave(player);
        assert_int_equal(child_wait(&server), 0);
        assert_contains(server.err, "up to 600.5 s");
        char *report = read_file(path, NULL);
        expect_real(report, "tick_ms_p50");
        free(report);

        assert_int_equal(run_command(&server, DOTS "--save-seconds 1.5 --print-config"), 0);
        assert_contains(server.out, "save-seconds = 1.5 ");
    }
}

TEST(the_library_ignores_the_games_locale_and_leaves_it_in_force) {
    static const char TEXT[] = "component A { f32 x [default = 1.25] }";
    choose_locale("de_DE");
    assert_non_null(setlocale(LC_ALL, "de_DE"));

    tw_schema *schema;
    tw_error err;
    if (tw_schema_parse(TEXT, strlen(TEXT), "s", NULL, &schema, &err) != TW_OK)
        fail_msg("%s", err.message);
    char text[256];
    tw_schema_print(schema, 0, text, sizeof text);
    assert_contains(text, "1.25");
    tw_schema_destroy(schema);

    tw_fail(&err, TW_ERR_ARGUMENT, "%g", 2.5);
    assert_string_equal(err.message, "2.5");
    snprintf(text, sizeof text, "%g", 2.5);
    assert_string_equal(text, "2,5");
    setlocale(LC_ALL, "C");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_server_writes_and_reads_full_stops),
        cmocka_unit_test(the_library_ignores_the_games_locale_and_leaves_it_in_force),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
