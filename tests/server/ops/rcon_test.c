/* The remote console, through Debian's client and through a socket of our own. */
#include "harness.h"

#include "base/bytes.h"

#include <errno.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/socket.h>
#include <tickwire/platform.h>
#include <unistd.h>

#define REMOTE "env DOTS_RCON_PASSWORD=sesame " DOTS "--rcon 0 --timeout 120000 "
#define SLY_NAME "a\n; quit"

enum { OUTPUT = 0, COMMAND = 2, LOGIN = 3, HEAD = 12 };

static int rcon_port(child *server) {
    return (int)strtol(child_await(server, "serving RCON on 127.0.0.1:"), NULL, 10);
}

static int dial(int port) {
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in to = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 60},
               sizeof(struct timeval));
    assert_int_equal(connect(fd, (struct sockaddr *)&to, sizeof to), 0);
    return fd;
}

static void put_packet(tw_buffer *out, uint32_t id, uint32_t type, const char *body) {
    tw_put_uint(out, 10 + strlen(body), 4);
    tw_put_uint(out, id, 4);
    tw_put_uint(out, type, 4);
    tw_put_bytes(out, body, strlen(body));
    tw_put_uint(out, 0, 2);
}

static void send_packet(int fd, uint32_t id, uint32_t type, const char *body) {
    tw_buffer out = {0};
    put_packet(&out, id, type, body);
    assert_int_equal(write(fd, out.data, out.size), out.size);
    tw_buffer_free(&out);
}

/* The body, which lasts until the next call. */
static const char *expect_packet(int fd, uint32_t id, uint32_t type) {
    static char body[2 << 20];
    uint8_t head[HEAD];
    assert_int_equal(recv(fd, head, HEAD, MSG_WAITALL), HEAD);
    assert_int_equal(tw_load_uint(head + 4, 4), id);
    assert_int_equal(tw_load_uint(head + 8, 4), type);
    size_t size = tw_load_uint(head, 4) - 8;
    assert_in_range(size, 2, sizeof body);
    assert_int_equal(recv(fd, body, size, MSG_WAITALL), size);
    assert_int_equal(strlen(body), size - 2);
    return body;
}

static void expect_closed(int fd) {
    char byte;
    ssize_t size = read(fd, &byte, 1);
    assert_true(size == 0 || (size < 0 && errno == ECONNRESET));
    close(fd);
}

static int log_in(int port, const char *password) {
    int fd = dial(port);
    send_packet(fd, 7, LOGIN, password);
    assert_string_equal(expect_packet(fd, 7, COMMAND), "");
    return fd;
}

static const char *ask(int fd, const char *command) {
    send_packet(fd, 0, COMMAND, command);
    return expect_packet(fd, 0, OUTPUT);
}

static const char *rconclt(int port, const char *command) {
    child client;
    assert_int_equal(run_command(&client, "rconclt sesame@127.0.0.1:%d %s", port, command), 0);
    return client.out;
}

TEST(debians_client_kicks_bans_and_changes_a_setting) {
    need_program("rconclt");
    child server = child_start(REMOTE);
    int port = child_port(&server), rcon = rcon_port(&server);
    remote_client *ann = remote_join(port, "Ann");
    assert_contains(rconclt(rcon, "players"), "Ann");
    assert_contains(rconclt(rcon, "kick 1 be nice"), "kicked player 1 (Ann)");
    remote_await(ann, NULL);
    assert_contains(tw_client_ending(ann->client)->message, "be nice");

    remote_client *bob = remote_join(port, "Bob");
    assert_contains(rconclt(rcon, "ban 2 1h30m aimbot"), "banned player 2 (Bob) for 1h30m: aimbot");
    remote_client *again = remote_join(port, "Bob");
    assert_int_equal(remote_reason(again), TW_REASON_BANNED);
    assert_contains(tw_client_ending(again->client)->message, "Z: aimbot");
    assert_contains(rconclt(rcon, "unban 2"), "lifted");

    assert_contains(rconclt(rcon, "set password hunter2"), "set password to a new secret");
    remote_client *stranger = remote_join(port, "Cy");
    assert_int_equal(remote_reason(stranger), TW_REASON_PASSWORD);
    assert_contains(rconclt(rcon, "answer 200"), "answer 199 ");

    remote_client *all[] = {ann, bob, again, stranger};
    for (size_t i = 0; i < 4; i++) remote_leave(all[i]);
    rconclt(rcon, "quit");
    assert_int_equal(child_wait(&server), 0);
    assert_contains(server.err, "command from RCON at 127.0.0.1: kick 1 be nice\n");
    assert_lacks(server.err, "hunter2");
    assert_lacks(server.err, "sesame");
    assert_lacks(server.out, "Ann");
}

TEST(requests_are_answered_in_order_each_to_its_sender) {
    child server = child_start(REMOTE);
    int port = rcon_port(&server), first = log_in(port, "sesame"), second = dial(port);
    assert_contains(ask(first, "set log-level error"), "set log-level to error");

    tw_buffer out = {0};
    put_packet(&out, 1, LOGIN, "sesame");
    put_packet(&out, 2, COMMAND, "stauts");
    put_packet(&out, 3, COMMAND, "");
    put_packet(&out, 4, OUTPUT, "quit");
    put_packet(&out, 5, COMMAND, "pause\n");
    assert_int_equal(write(second, out.data, 3), 3);
    assert_contains(ask(first, "status"), " 3 entities");
    assert_int_equal(write(second, out.data + 3, out.size - 3), out.size - 3);
    shutdown(second, SHUT_WR);
    tw_buffer_free(&out);

    expect_packet(second, 1, COMMAND);
    assert_contains(expect_packet(second, 2, OUTPUT), "did you mean 'status'?");
    assert_string_equal(expect_packet(second, 3, OUTPUT), "");
    assert_string_equal(expect_packet(second, 4, OUTPUT), "");
    assert_contains(expect_packet(second, 5, OUTPUT), "paused at tick");
    expect_closed(second);
    assert_contains(ask(first, "status"), ", paused");
    close(first);
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

TEST(nothing_runs_without_the_password_and_guesses_are_slowed) {
    child server = child_start(REMOTE);
    int port = rcon_port(&server), admin = log_in(port, "sesame"), fd = dial(port);
    send_packet(fd, 1, COMMAND, "quit");
    expect_packet(fd, UINT32_MAX, COMMAND);
    expect_closed(fd);

    /* However slow the machine, the fourth try cannot be answered sooner than this. */
    uint64_t earliest_ns = tw_now_ns() + 1900 * TW_MILLISECOND;
    const char *const guesses[] = {"", "sesam", "sesame2"};
    for (size_t i = 0; i < 3; i++) {
        fd = dial(port);
        send_packet(fd, 1, LOGIN, guesses[i]);
        expect_packet(fd, UINT32_MAX, COMMAND);
        expect_closed(fd);
    }
    assert_contains(ask(admin, "status"), "tick");
    fd = log_in(port, "sesame");
    assert_true(tw_now_ns() >= earliest_ns);

    assert_contains(ask(fd, "unset rcon-password"), "--rcon needs --rcon-password");
    ask(fd, "set rcon-password barley");
    expect_closed(admin);
    assert_contains(ask(fd, "status"), "tick");
    close(fd);
    close(log_in(port, "barley"));
    assert_int_equal(child_stop(&server, SIGTERM), 0);
    assert_contains(server.err, "wrong RCON password from 127.0.0.1");
}

TEST(idle_connections_junk_and_an_unread_answer_keep_nobody_out) {
    enum { IDLE = 40, OPERATORS = 8 };
    child server = child_start(REMOTE);
    int port = rcon_port(&server), admin = log_in(port, "sesame"), deaf = log_in(port, "sesame");
    for (int i = 0; i < 10; i++) send_packet(deaf, 1, COMMAND, "answer 10000");

    int idle[IDLE];
    for (int i = 0; i < IDLE; i++) idle[i] = dial(port);
    int late = log_in(port, "sesame");
    expect_closed(idle[0]);
    const char *const junk[] = {"GET / HTTP/1.1\r\n\r\n", "\xff\xff\xff\xff", "\x09\0\0\0"};
    for (size_t i = 0; i < 3; i++) {
        int fd = dial(port);
        assert_int_equal(write(fd, junk[i], 4), 4);
        expect_closed(fd);
    }
    assert_contains(ask(admin, "answer 10000"), "\n(the rest is cut)\n");
    remote_client *player = remote_join(child_port(&server), "player");
    assert_int_equal(remote_reason(player), TW_REASON_NONE);
    remote_leave(player);

    int more[OPERATORS];
    for (int i = 0; i < OPERATORS; i++) more[i] = log_in(port, "sesame");
    expect_closed(late);
    for (int i = 0; i < OPERATORS; i++) close(more[i]);
    for (int i = 1; i < IDLE; i++) close(idle[i]);
    close(admin);
    close(deaf);
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

TEST(a_name_with_a_command_in_it_stays_text) {
    const char *world = temp_path("sly");
    child server = child_start(REMOTE "--world %s", world);
    int fd = log_in(rcon_port(&server), "sesame");
    remote_client *sly = remote_join(child_port(&server), SLY_NAME);
    assert_contains(ask(fd, "players"), "  a\\x0a; quit\n");
    assert_contains(ask(fd, "ban 1 " SLY_NAME),
                    "(a\\x0a; quit) until it is lifted: a\\x0a; quit\n");
    assert_contains(ask(fd, "bans"), "a\\x0a; quit\n");
    assert_contains(ask(fd, "status\nquit"), "unknown command");
    assert_contains(ask(fd, "status"), "tick");
    remote_leave(sly);
    close(fd);
    assert_int_equal(child_stop(&server, SIGTERM), 0);
    assert_lacks(server.err, SLY_NAME);

    char *bans = read_file(temp_path("sly.bans"), NULL);
    assert_contains(bans,
                    "\nplayer 1 address 127.0.0.1 name a\\x0a;\\x20quit reason a\\x0a; quit\n");
    free(bans);
}

TEST(it_is_off_unless_given_and_needs_a_password_and_a_free_port) {
    child server;
    assert_int_equal(run_command(&server, DOTS "--ticks 1 --rcon-password x"), 0);
    assert_lacks(server.err, "RCON");
    expect_failure(2, "--rcon needs --rcon-password", DOTS "--rcon 0");
    expect_failure(2, "DOTS_RCON_PASSWORD is empty", "DOTS_RCON_PASSWORD= " DOTS "--rcon 0");
    const char *const wrong[] = {"127.0.0.1", "65536", "::1:5", "somewhere:5", "127.0.0.1:"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        expect_failure(2, "--rcon: expected PORT", REMOTE "--rcon %s", wrong[i]);

    server = child_start(REMOTE);
    expect_failure(1, "already in use", REMOTE "--rcon %d", rcon_port(&server));
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

int main(void) {
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(debians_client_kicks_bans_and_changes_a_setting),
        cmocka_unit_test(requests_are_answered_in_order_each_to_its_sender),
        cmocka_unit_test(nothing_runs_without_the_password_and_guesses_are_slowed),
        cmocka_unit_test(idle_connections_junk_and_an_unread_answer_keep_nobody_out),
        cmocka_unit_test(a_name_with_a_command_in_it_stays_text),
        cmocka_unit_test(it_is_off_unless_given_and_needs_a_password_and_a_free_port),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
