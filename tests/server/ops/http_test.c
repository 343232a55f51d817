#include "harness.h"

#include <civetweb.h>
#include <jansson.h>
#include <signal.h>
#include <tickwire/platform.h>
#include <unistd.h>

#define WATCHED DOTS "--http 127.0.0.1:0 "
#define SCRIPT "<script>document.title='ran'</script><b id=x>"

TEST(health_fails_while_ticks_have_stopped) {
    child server = child_start(WATCHED), reply;
    int port = http_port(&server);
    assert_int_equal(http_get(&reply, port, "/healthz", ""), 200);

    char line[512];
    snprintf(line, sizeof line, "stall %s\n", temp_path("go-on"));
    child_type(&server, line);
    child_await(&server, "stalling");
    assert_int_equal(http_get(&reply, port, "/metrics", ""), 503);
    assert_int_equal(http_get(&reply, port, "/healthz", ""), 503);

    temp_text("go-on", "");
    http_await(&reply, port, "/healthz", "ok");
    child_await(&server, "overloaded");
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

TEST(metrics_pass_promtool) {
    need_program("promtool");
    child server = child_start(WATCHED "--password hunter2"), reply, check;
    remote_client *refused = remote_join(child_port(&server), SCRIPT);
    assert_int_equal(http_get(&reply, http_port(&server), "/metrics", ""), 200);
    assert_contains(reply.out, "tickwire_entities 3\n");
    assert_contains(reply.out, "tickwire_endings_total{reason=\"password\"} 1\n");
    assert_contains(reply.out, "tickwire_field_clamped_total{field=\"Gauge.level\"} ");
    assert_contains(reply.out, "{system=\"move \\\"dots\\\" \\\\\"} ");
    assert_contains(reply.out, "tickwire_game_visitors_total 0\n");
    assert_lacks(reply.out, "script");
    assert_lacks(reply.out, "hunter2");

    if (run_command(&check, "promtool check metrics <%s", reply.out_path) != 0) {
        fail_msg("%s", check.err);
    }
    remote_leave(refused);
    assert_int_equal(child_stop(&server, SIGTERM), 0);
    assert_lacks(server.err, "hunter2");
}

TEST(the_alert_rules_fire_as_they_should_on_metrics_that_exist) {
    need_program("promtool");
    child check, reply;
    if (run_command(&check, "promtool check rules " SOURCE_DIR
                            "/deploy/alerts.yml && promtool test rules " SOURCE_DIR
                            "/tests/server/ops/alerts_test.yml") != 0)
        fail_msg("%s%s", check.out, check.err);

    child server = child_start(WATCHED "--rcon 0 --rcon-password x --world %s --record-dir %s",
                               temp_path("world"), temp_path("recordings"));
    int port = http_port(&server);
    remote_client *player = remote_join(child_port(&server), "player");
    for (int polls = 0; http_get(&reply, port, "/metrics", "") != 200 ||
                        strstr(reply.out, "round_trip_seconds_count 0\n");
         polls++) {
        assert_true(polls < 600);
        for (uint64_t end_ns = tw_now_ns() + TW_SECOND / 10; tw_now_ns() < end_ns; usleep(2000))
            tw_client_update(player->client, tw_now_ns(), NULL);
    }
    assert_contains(reply.out, "tickwire_build_info{version=\"");
    assert_contains(reply.out, "tickwire_max_clients 64\n");
    assert_int_equal(run_command(NULL, "promtool check metrics <%s", reply.out_path), 0);
    run_command(&check,
                "for name in $(grep -o 'tickwire_[a-z_]*' " SOURCE_DIR
                "/deploy/alerts.yml); do grep -q \"^$name[ {]\" %s || echo $name; done",
                reply.out_path);
    assert_string_equal(check.out, "");
    remote_leave(player);
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

TEST(prometheus_scrapes_a_running_match) {
    need_program("prometheus");
    child server = child_start(WATCHED "--timeout 120000"), reply;
    remote_client *player = remote_join(child_port(&server), SCRIPT);

    char config[256];
    snprintf(config, sizeof config,
             "global: {scrape_interval: 1s}\n"
             "scrape_configs: [{job_name: dots, static_configs: [{targets: ['127.0.0.1:%d']}]}]\n",
             http_port(&server));
    int port;
    close(bind_loopback(&port));
    child prometheus = child_start(
        "prometheus --config.file=%s --storage.tsdb.path=%s --web.listen-address=127.0.0.1:%d",
        temp_text("prometheus.yml", config), temp_path("tsdb"), port);

    http_await(&reply, port, "/api/v1/query?query=tickwire_clients==1", "\"state\":\"playing\"");
    child_stop(&prometheus, SIGKILL);
    remote_leave(player);
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

TEST(the_inspector_filters_entities) {
    child server = child_start(WATCHED "--dots 70"), reply;
    int port = http_port(&server);
    const char *const cases[][2] = {
        {"", "\"matches\":70"},
        {"dot+-GAUGE", "\"matches\":69"},
        {"first", "[\"speed\",\"7\"],[\"trail.count\",\"1\"],[\"trail[0]\",\"5\"]]"},
        {"5", "\"entities\":[{\"id\":\"5:1\""},
        {"999", "\"matches\":0"},
        {"Gague", "did you mean 'Gauge'?"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char path[64];
        snprintf(path, sizeof path, "/state?filter=%s", cases[i][0]);
        assert_int_equal(http_get(&reply, port, path, ""), 200);
        assert_contains(reply.out, cases[i][1]);
    }
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

TEST(the_inspector_answers_no_other_site) {
    child server = child_start(WATCHED), reply;
    int port = http_port(&server);
    const char *strangers[] = {
        "-H 'Origin: http://other.example'",  "-H 'Origin: null'",
        "-H 'Sec-Fetch-Site: cross-site'",    "-H 'Host: other.example'",
        "-H 'Host: 127.0.0.1.other.example'", "-H 'Host: localhost.other.example:80'",
        "-H 'X-Forwarded-For: 198.51.100.7'", "-H 'Forwarded: for=198.51.100.7'",
        "-H 'X-Real-IP: 198.51.100.7'",       "-H 'Via: 1.1 proxy'",
    };
    for (size_t i = 0; i < sizeof strangers / sizeof *strangers; i++) {
        assert_int_equal(http_get(&reply, port, "/state", strangers[i]), 403);
    }
    assert_int_equal(
        http_get(&reply, port, "/", "-H 'Host: localhost' -H 'Origin: http://localhost'"), 200);
    assert_int_equal(http_get(&reply, port, "/inspector.js", "-I"), 200);
    assert_int_equal(http_get(&reply, port, "/state", "-X DELETE"), 405);
    assert_int_equal(http_get(&reply, port, "/other", ""), 404);

    child second;
    assert_int_equal(run_command(&second, DOTS "--http 127.0.0.1:%d", port), 1);
    assert_contains(second.err, "the port is in use");
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

#define LINK "-H 'Sec-Fetch-Site: cross-site' -H 'Sec-Fetch-Mode: navigate' "

TEST(a_link_on_another_site_opens_the_page_and_nothing_else) {
    child server = child_start(WATCHED), reply;
    int port = http_port(&server);
    assert_int_equal(http_get(&reply, port, "/", LINK "-H 'Sec-Fetch-Dest: document'"), 200);
    assert_int_equal(http_get(&reply, port, "/", LINK "-H 'Sec-Fetch-Dest: iframe'"), 403);
    assert_int_equal(http_get(&reply, port, "/state", LINK "-H 'Sec-Fetch-Dest: document'"), 403);
    assert_int_equal(
        http_get(&reply, port, "/", LINK "-H 'Sec-Fetch-Dest: document' -H 'Host: other.example'"),
        403);
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

TEST(a_refusal_says_what_would_be_accepted) {
    child server = child_start(WATCHED "--http-token sesame"), reply;
    int port = http_port(&server);
    assert_int_equal(http_get(&reply, port, "/state", "-i -X POST"), 405);
    assert_contains(reply.out, "Allow: GET, HEAD\r\n");
    assert_int_equal(http_get(&reply, port, "/state", "-i"), 401);
    assert_contains(reply.out, "WWW-Authenticate: Bearer\r\n");
    assert_int_equal(http_get(&reply, port, "/state", "-H 'Authorization: bEARER  sesame'"), 200);
    assert_int_equal(http_get(&reply, port, "/state", "-H 'Authorization: Bearer SESAME'"), 401);
    assert_int_equal(http_get(&reply, port, "/state", "-H 'Authorization: Bearer'"), 401);
    assert_int_equal(child_stop(&server, SIGTERM), 0);

    run_command(&server, DOTS "--ticks 1 --http '[::1]:0'");
    assert_contains(server.err,
                    mg_check_feature(MG_FEATURES_IPV6) ? "[::1]:" : "built without IPv6");
}

TEST(off_loopback_the_inspector_needs_a_token) {
    child open = child_start(DOTS "--http 0.0.0.0:0"), reply;
    assert_int_equal(http_get(&reply, http_port(&open), "/state", ""), 403);
    assert_int_equal(http_get(&reply, http_port(&open), "/metrics", ""), 200);
    assert_int_equal(child_stop(&open, SIGTERM), 0);

    child guarded = child_start("env DOTS_HTTP_TOKEN=sesame " DOTS "--http 0.0.0.0:0");
    int port = http_port(&guarded);
    assert_int_equal(http_get(&reply, port, "/", ""), 401);
    assert_int_equal(http_get(&reply, port, "/state", ""), 401);
    assert_int_equal(http_get(&reply, port, "/state", "-H 'Authorization: Bearer sesam'"), 401);
    assert_int_equal(http_get(&reply, port, "/state", "-H 'Authorization: Bearer sesame'"), 200);
    assert_int_equal(child_stop(&guarded, SIGTERM), 0);
    assert_lacks(guarded.err, "sesame");
}

TEST(the_map_shows_a_clients_view_and_samples_a_large_world) {
    child server = child_start(WATCHED "--view-radius 10 --dots 10000 --placed --tick-rate 10 "
                                       "--http-token sesame --timeout 120000"),
          reply;
    int port = http_port(&server);
    remote_client *ann = remote_join(child_port(&server), "Ann");
    assert_int_equal(http_get(&reply, port, "/map", ""), 401);
    for (int tries = 0; !strstr(reply.out, "\"total\":10001,\"seen\":1,"); tries++) {
        assert_true(tries < 600);
        http_get(&reply, port, "/map?player=1", "-H 'Authorization: Bearer sesame'");
    }
    assert_contains(reply.out,
                    "\"at\":[100.0,5.0,0.0],\"kind\":\"Visitor\",\"seen\":true,\"label\":\"Ann\"");
    assert_contains(reply.out, "\"kind\":\"Dot\",\"seen\":false");
    json_t *map = json_loads(reply.out, 0, NULL);
    assert_in_range(json_array_size(json_object_get(map, "entities")), 1900, 2100);
    json_decref(map);
    remote_leave(ann);
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

static void await_map(int port, const char *text) {
    for (int tries = 0;; tries++) {
        child reply;
        assert_true(tries < 600);
        http_get(&reply, port, "/map?player=1", "");
        if (strstr(reply.out, text)) return;
    }
}

TEST(max_view_limits_a_view_and_is_live) {
    child server = child_start(WATCHED "--max-view 7 --dots 100 --placed --timeout 120000");
    int port = http_port(&server);
    remote_client *ann = remote_join(child_port(&server), "Ann");
    await_map(port, "\"total\":101,\"seen\":7,");
    child_type(&server, "set max-view 30\n");
    await_map(port, "\"total\":101,\"seen\":30,");
    child_type(&server, "unset max-view\n");
    await_map(port, "\"total\":101,\"seen\":101,");
    remote_leave(ann);
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

TEST(in_a_browser_a_link_opens_the_map_a_click_selects_and_a_name_stays_text) {
    need_program("chromium");
    need_program("node");
    child server = child_start(WATCHED "--view-radius 150 --http-token sesame --timeout 240000"),
          browser;
    const char *const names[] = {"Ann", SCRIPT, "Cy"};
    remote_client *players[3];
    for (int i = 0; i < 3; i++) players[i] = remote_join(child_port(&server), names[i]);

    /* A page of no site at all is as foreign as any. The second player is in the map's middle. */
    char link[128];
    snprintf(link, sizeof link, "<a href='http://127.0.0.1:%d/#token=sesame&view=1'>inspect</a>",
             http_port(&server));
    int status = run_command(
        &browser,
        "node " SOURCE_DIR "/tests/server/ops/browser.mjs %s file://%s await=inspect click=a "
        "'await=sees 2 of 3' 'await=showing 6 of 6' click=#map 'await=showing 1 of 1'",
        temp_path("browser"), temp_text("dashboard.html", link));
    if (status != 0) fail_msg("%s", browser.err);
    assert_contains(browser.out, "<td>2</td><td>&lt;script&gt;document.title");
    assert_contains(browser.out, "name=</i>&lt;script&gt;");
    assert_contains(browser.out, "at.x=</i>200");
    assert_contains(browser.out, "<td>Dot.x</td>");
    assert_contains(browser.out, "<title>Tickwire inspector</title>");
    assert_lacks(browser.out, "<b id");

    for (int i = 0; i < 3; i++) remote_leave(players[i]);
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(health_fails_while_ticks_have_stopped),
        cmocka_unit_test(metrics_pass_promtool),
        cmocka_unit_test(the_alert_rules_fire_as_they_should_on_metrics_that_exist),
        cmocka_unit_test(prometheus_scrapes_a_running_match),
        cmocka_unit_test(the_inspector_filters_entities),
        cmocka_unit_test(the_inspector_answers_no_other_site),
        cmocka_unit_test(a_link_on_another_site_opens_the_page_and_nothing_else),
        cmocka_unit_test(a_refusal_says_what_would_be_accepted),
        cmocka_unit_test(off_loopback_the_inspector_needs_a_token),
        cmocka_unit_test(the_map_shows_a_clients_view_and_samples_a_large_world),
        cmocka_unit_test(max_view_limits_a_view_and_is_live),
        cmocka_unit_test(in_a_browser_a_link_opens_the_map_a_click_selects_and_a_name_stays_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
