/* --web, on a dedicated server and on the replay tool's two servers. */
#include "harness.h"

#include <signal.h>
#include <sys/stat.h>

#define WEB "--web 127.0.0.1:0 "
#define UPGRADE                                                                                    \
    "-H 'Connection: Upgrade' -H 'Upgrade: websocket' -H 'Sec-WebSocket-Version: 13' "             \
    "-H 'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==' "

static const char *site(void) {
    mkdir(temp_path("site"), 0700);
    temp_text("site/index.html", "the page");
    return temp_path("site");
}

/* The proxy's header is asked for last, so a 400 shows that the origin passed. */
static const char *all_flags(void) {
    return format_text(WEB "--web-root %s --web-origins https://a.example --web-proxy 127.0.0.1",
                       site());
}

static void check_web_port(child *server) {
    const char *address = child_await(server, "taking browsers at http://");
    int port = (int)strtol(strchr(address, ':') + 1, NULL, 10);
    child reply;
    assert_int_equal(http_get(&reply, port, "/", ""), 200);
    assert_string_equal(reply.out, "the page");
    assert_int_equal(http_get(&reply, port, "/metrics", ""), 404);
    assert_int_equal(http_get(&reply, port, "/play", UPGRADE "-H 'Origin: http://b'"), 403);
    assert_int_equal(http_get(&reply, port, "/play", UPGRADE "-H 'Origin: https://a.example'"),
                     400);
    child_await(server, "refused a web request");
}

TEST(each_server_takes_the_flags) {
    need_program("curl");
    const char *recording = temp_path("match.twr");
    child server = child_start(DOTS "--spectators --record %s %s", recording, all_flags());
    int port = child_port(&server);
    check_web_port(&server);

    child relay =
        child_start("tickwire-replay relay 127.0.0.1:%d --delay 0 --port 0 %s", port, all_flags());
    check_web_port(&relay);
    assert_int_equal(child_stop(&relay, SIGINT), 0);
    assert_int_equal(child_stop(&server, SIGINT), 0);

    child show = child_start("tickwire-replay serve %s --port 0 %s", recording, all_flags());
    check_web_port(&show);
    assert_int_equal(child_stop(&show, SIGINT), 0);
    expect_failure(1, "need --web", "tickwire-replay serve %s --port 0 --web-root %s", recording,
                   site());
}

TEST(a_secret_in_the_root_stops_the_start) {
    site();
    temp_text("site/server.ini", "password = sesame\n");
    static const char *const flags[][2] = {{"key-file", "key"},
                                           {"config", "server.ini"},
                                           {"world", "world.tws"},
                                           {"journal", "../site/journal"}};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        expect_failure(2, "anybody could read it", DOTS WEB "--ticks 1 --web-root %s --%s %s/%s",
                       site(), flags[i][0], site(), flags[i][1]);
    }
    assert_int_equal(
        run_command(NULL, DOTS WEB "--ticks 1 --web-root %s --key-file %s.key", site(), site()), 0);
    expect_failure(2, "need --web", DOTS "--ticks 1 --web-root %s", site());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_server_takes_the_flags),
        cmocka_unit_test(a_secret_in_the_root_stops_the_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
