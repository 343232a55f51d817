/* A stand-in for the Agones sidecar, written from its documented REST contract. The test accepts
 * each call itself, and so decides what is answered and when. */
#include "harness.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#define READY "POST /ready {}"
#define HEALTH "POST /health {}"
#define SHUTDOWN "POST /shutdown {}"
#define PLAYERS(count)                                                                             \
    "PATCH /v1beta1/counters/players {\"count\":\"" #count "\",\"capacity\":\"8\"}"

enum { TIMEOUT_MS = 60000, REQUEST_SIZE = 1024 };

typedef struct sidecar {
    int listener;
    child server;
    int caller;
    char call[REQUEST_SIZE]; /* "METHOD PATH BODY" */
} sidecar;

static sidecar start(bool listening) {
    int port;
    sidecar self = {.listener = bind_loopback(&port)};
    if (listening) assert_int_equal(listen(self.listener, 8), 0);
    self.server = child_start("env AGONES_SDK_HTTP_PORT=%d " DOTS "--max-clients 8", port);
    return self;
}

static void take_call(sidecar *self) {
    assert_int_equal(poll(&(struct pollfd){self->listener, POLLIN, 0}, 1, TIMEOUT_MS), 1);
    self->caller = accept(self->listener, NULL, NULL);

    char request[REQUEST_SIZE] = "";
    for (size_t size = 0; !strchr(request, '}');) {
        ssize_t got = read(self->caller, request + size, sizeof request - 1 - size);
        assert_true(got > 0);
        size += (size_t)got;
    }
    const char *body = strstr(request, "\r\n\r\n") + 4;
    assert_contains(request, "\r\nContent-Type: application/json\r\n");
    assert_int_equal(strtoul(strstr(request, "Content-Length:") + 15, NULL, 10), strlen(body));
    snprintf(self->call, sizeof self->call, "%.*s %.100s",
             (int)(strstr(request, " HTTP/1.1") - request), request, body);
}

static void answer(sidecar *self, int status) {
    dprintf(self->caller, "HTTP/1.1 %d X\r\nContent-Length: 2\r\n\r\n{}", status);
    close(self->caller);
}

/* Takes the next call but for health pings, which may come at any time. */
static void expect(sidecar *self, const char *call) {
    for (take_call(self); strcmp(call, HEALTH) != 0 && strcmp(self->call, HEALTH) == 0;
         take_call(self)) {
        answer(self, 200);
    }
    assert_string_equal(self->call, call);
}

static void serve(sidecar *self, const char *call, int status) {
    expect(self, call);
    answer(self, status);
}

static void finish(sidecar *self) {
    kill(self->server.pid, SIGTERM);
    serve(self, SHUTDOWN, 200);
    assert_int_equal(child_wait(&self->server), 0);
    close(self->listener);
}

TEST(a_server_reports_ready_health_players_and_shutdown_in_order) {
    sidecar self = start(true);
    take_call(&self);
    assert_string_equal(self.call, READY);
    answer(&self, 200);
    serve(&self, HEALTH, 200);
    serve(&self, PLAYERS(0), 200);

    remote_client *player = remote_join(child_port(&self.server), "player");
    serve(&self, PLAYERS(1), 200);
    remote_leave(player);
    serve(&self, PLAYERS(0), 200);
    serve(&self, HEALTH, 200);
    finish(&self);
}

TEST(a_sidecar_that_starts_late_is_waited_for) {
    enum { MAX_CALLS = 20 };
    int calls = 0;
    sidecar self = start(false);
    child_await(&self.server, "does not answer /ready");
    remote_leave(remote_join(child_port(&self.server), "early"));

    assert_int_equal(listen(self.listener, 8), 0);
    serve(&self, READY, 200);
    while (strcmp(self.call, PLAYERS(0)) != 0) { /* the client counts until its last tick ends */
        take_call(&self);
        if (strcmp(self.call, HEALTH) != 0 && strcmp(self.call, PLAYERS(1)) != 0)
            assert_string_equal(self.call, PLAYERS(0));
        assert_true(++calls < MAX_CALLS);
        answer(&self, 200);
    }
    finish(&self);
}

TEST(a_call_that_fails_is_made_again) {
    sidecar self = start(true);
    serve(&self, READY, 500);
    serve(&self, READY, 500);
    serve(&self, READY, 200);
    serve(&self, PLAYERS(0), 500);
    serve(&self, PLAYERS(0), 200);

    kill(self.server.pid, SIGTERM);
    serve(&self, SHUTDOWN, 500);
    serve(&self, SHUTDOWN, 200);
    assert_int_equal(child_wait(&self.server), 0);
    assert_contains(self.server.err, "answers /ready with 500");
    close(self.listener);
}

TEST(a_sidecar_that_hangs_holds_up_neither_ticks_nor_the_exit) {
    sidecar self = start(true);
    expect(&self, READY);
    remote_client *player = remote_join(child_port(&self.server), "player");
    assert_int_equal(remote_reason(player), TW_REASON_NONE);
    remote_leave(player);

    assert_int_equal(child_stop(&self.server, SIGTERM), 0);
    assert_contains(self.server.err, "does not answer /shutdown");
    close(self.caller);
    close(self.listener);
}

TEST(a_bad_port_is_named) {
    child server;
    assert_int_equal(run_command(&server, "AGONES_SDK_HTTP_PORT=soon " DOTS), 2);
    assert_contains(server.err, "AGONES_SDK_HTTP_PORT: 'soon' is no port");
}

int main(void) {
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_server_reports_ready_health_players_and_shutdown_in_order),
        cmocka_unit_test(a_sidecar_that_starts_late_is_waited_for),
        cmocka_unit_test(a_call_that_fails_is_made_again),
        cmocka_unit_test(a_sidecar_that_hangs_holds_up_neither_ticks_nor_the_exit),
        cmocka_unit_test(a_bad_port_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
