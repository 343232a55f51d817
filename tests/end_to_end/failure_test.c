/* Each thing that goes wrong gets a message that names it, and the right status. */
#include "programs.h"

#include <tickwire/math.h>

#include <arpa/inet.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static void expect_refusal(child process, int status, const char *message) {
    expect_exit(&process, status);
    assert_contains(process.err, message);
}

static struct sockaddr_in loopback(int port) {
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

/* A socket of the test's own, which answers nothing. */
static int open_socket(int *port) {
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    assert_true(fd >= 0);
    assert_int_equal(bind(fd, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    *port = ntohs(address.sin_port);
    return fd;
}

TEST(a_port_in_use) {
    int port;
    int fd = open_socket(&port);
    expect_refusal(child_start("arena-server --bind 127.0.0.1 --port %d", port), 1, "in use");
    close(fd);
}

TEST(an_unknown_host) {
    expect_refusal(child_start("arena-client --headless 'no such host'"), 1, "no such host");
}

TEST(no_server) {
    int port;
    int fd = open_socket(&port);
    expect_refusal(child_start("arena-client --headless 127.0.0.1:%d", port), 1,
                   "no server answered");
    close(fd);
}

TEST(a_full_server) {
    server s = server_start("--max-clients 1");
    child first = bots_start(&s, "--name First");
    child_await(&s.process, "First");

    expect_refusal(bots_start(&s, "--name Second"), 1, "full");
    server_stop(&s);
    expect_exit(&first, 0);
}

TEST(a_wrong_password) {
    server s = server_start("--password sesame");
    expect_refusal(bots_start(&s, "--password barley"), 1, "password");

    child right = bots_start(&s, "--password sesame --ticks 1");
    expect_exit(&right, 0);
    server_stop(&s);
}

TEST(a_kick) {
    server s = server_start("--npcs 0");
    child bot = bots_start(&s, "--name Rude");
    child_await(&s.process, "Rude");
    child_type(&s.process, "kick 1 mind your manners\n");
    expect_refusal(bot, 1, "mind your manners");
    server_stop(&s);
}

TEST(another_schema) {
    const char *csv = temp_text("other.csv", "tick,entity,Ball.x\n1,0,5\n2,0,6\n");
    const char *recording = temp_path("other.twr");
    assert_int_equal(run_command(NULL, "tickwire-replay import %s -o %s", csv, recording), 0);

    server s = {.process =
                    child_start("tickwire-replay serve %s --bind 127.0.0.1 --port 0", recording)};
    s.port = child_port(&s.process);
    expect_refusal(bots_start(&s, "--name Lost"), 1, "schema");
    child_stop(&s.process, SIGTERM);

    if (HAS_WINDOW)
        expect_refusal(child_start("arena-client --replay %s", recording), 1,
                       "not a recording of arena");
}

TEST(junk_datagrams_do_not_disturb_a_match) {
    const char *report = temp_path("junk.json");
    server s = server_start("--npcs 4");
    child bot = bots_start(&s, "--name Calm --ticks 60 --report %s", report);
    child_await(&s.process, "Calm");

    int port;
    int fd = open_socket(&port);
    struct sockaddr_in address = loopback(s.port);
    uint64_t random = 1;
    for (int i = 0; i < 50; i++) {
        uint64_t junk[32];
        for (int word = 0; word < 32; word++) junk[word] = tw_random_next(&random);
        size_t size = 1 + tw_random_below(&random, sizeof junk);
        assert_true(sendto(fd, junk, size, 0, (struct sockaddr *)&address, sizeof address) > 0);
    }
    close(fd);

    expect_exit(&bot, 0);
    server_stop(&s);
    assert_true(json_number_in(report, "ticks_complete") >= 60);
}

TEST(a_file_that_is_no_recording) {
    const char *path = temp_text("notes.txt", "These are only some notes, and no recording.\n");
    expect_refusal(child_start("tickwire-replay play %s", path), 1, "not a Tickwire recording");
    if (HAS_WINDOW)
        expect_refusal(child_start("arena-client --replay %s", path), 1,
                       "not a Tickwire recording");
}

TEST(a_recording_is_not_overwritten) {
    const char *path = temp_text("precious.twr", "precious");
    server s = server_start("--npcs 0");
    expect_refusal(bots_start(&s, "--ticks 1 --record %s", path), 1, "--force");
    expect_refusal(bots_start(&s, "--ticks 1 --report %s", path), 1, "not a report");
    expect_refusal(bots_start(&s, "--record %s --report %s --force", path, path), 2,
                   "two purposes");
    expect_refusal(bots_start(&s, "--report %s/below", path), 1, "cannot write");
    server_stop(&s);
    assert_lacks(s.process.err, "connected");

    char *kept = read_file(path, NULL);
    assert_string_equal(kept, "precious");
    free(kept);
}

TEST(a_mistake_in_the_prefabs) {
    const char *path = temp_text("typo.prefabs", "[player]\nHelth.hp = 5\n");
    expect_refusal(child_start("arena-server --bind 127.0.0.1 --port 0 --prefabs %s", path), 1,
                   "typo.prefabs:2");
}

TEST(too_few_descriptors_for_the_bots) {
    int port;
    int fd = open_socket(&port);
    expect_refusal(
        child_start("sh -c 'ulimit -n 64 && exec arena-client 127.0.0.1:%d --bots 100'", port), 1,
        "ulimit");
    close(fd);
}

TEST(no_display) {
    int port;
    int fd = open_socket(&port);
    expect_refusal(
        child_start("env -u DISPLAY -u WAYLAND_DISPLAY -u XDG_RUNTIME_DIR -u SDL_VIDEODRIVER "
                    "arena-client 127.0.0.1:%d",
                    port),
        1, "--headless");
    close(fd);
}

TEST(wrong_usage) {
    expect_refusal(child_start("arena-client --headless"), 2, "HOST");
    expect_refusal(child_start("arena-client 127.0.0.1 --loss 101"), 2, "loss");
    expect_refusal(child_start("arena-client --headless 127.0.0.1:99999"), 2, "port");
    expect_refusal(child_start("arena-server --map-size 99999"), 2, "map-size");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_port_in_use),
        cmocka_unit_test(an_unknown_host),
        cmocka_unit_test(no_server),
        cmocka_unit_test(a_full_server),
        cmocka_unit_test(a_wrong_password),
        cmocka_unit_test(a_kick),
        cmocka_unit_test(another_schema),
        cmocka_unit_test(junk_datagrams_do_not_disturb_a_match),
        cmocka_unit_test(a_file_that_is_no_recording),
        cmocka_unit_test(a_recording_is_not_overwritten),
        cmocka_unit_test(a_mistake_in_the_prefabs),
        cmocka_unit_test(too_few_descriptors_for_the_bots),
        cmocka_unit_test(no_display),
        cmocka_unit_test(wrong_usage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
