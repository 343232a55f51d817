#include "harness.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <tickwire/platform.h>
#include <unistd.h>

enum { TIMEOUT_POLLS = 30000, POLL_US = 2000, HTTP_POLLS = 600 };

static void update(remote_client *self) {
    usleep(POLL_US);
    tw_client_update(self->client, tw_now_ns(), NULL);
    tw_notice notice;
    while (tw_client_poll(self->client, &notice)) {
        if (notice.kind != TW_NOTICE_EVENT) continue;
        size_t length = strlen(self->notices);
        snprintf(self->notices + length, sizeof self->notices - length, "%s\n",
                 (const char *)notice.event.value);
    }
}

tw_reason remote_reason(const remote_client *self) {
    return tw_client_ending(self->client)->reason;
}

remote_client *remote_join(int port, const char *name) {
    remote_client *self = calloc(1, sizeof *self);
    assert_non_null(self);
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%d", port);
    assert_ok(tw_enet_connect(&(tw_enet_desc){.address = address}, &self->transport, NULL));
    const tw_client_desc desc = {.transport = self->transport, .name = name};
    assert_ok(tw_client_create(&desc, &self->client, NULL));

    for (int polls = 0; !remote_reason(self); polls++) {
        if (tw_client_get_stats(self->client).ticks_applied) break;
        assert_true(polls < TIMEOUT_POLLS);
        update(self);
    }
    return self;
}

void remote_await(remote_client *self, const char *text) {
    for (int polls = 0; text ? !strstr(self->notices, text) : !remote_reason(self); polls++) {
        assert_true(polls < TIMEOUT_POLLS);
        update(self);
    }
}

void remote_say(remote_client *self, const char *text) {
    char talk[64] = "";
    tw_copy_text(talk, sizeof talk, text);
    tw_type_id type = tw_schema_find(tw_world_schema(tw_client_mirror(self->client)), "Talk");
    assert_ok(tw_client_send(self->client, type, talk, NULL));
    update(self);
}

void remote_leave(remote_client *self) {
    tw_client_leave(self->client);
    remote_await(self, NULL);
    tw_client_destroy(self->client);
    tw_transport_destroy(self->transport);
    free(self);
}

int http_port(child *server) {
    need_program("curl");
    return (int)strtol(strchr(child_await(server, "serving http://"), ':') + 1, NULL, 10);
}

int http_get(child *reply, int port, const char *path, const char *curl_flags) {
    run_command(reply,
                "curl -s --noproxy '*' -m 20 -w '%%{stderr}%%{http_code}' %s "
                "'http://127.0.0.1:%d%s'",
                curl_flags, port, path);
    return (int)strtol(reply->err, NULL, 10);
}

void http_await(child *reply, int port, const char *path, const char *text) {
    for (int polls = 0; polls < HTTP_POLLS; polls++) {
        http_get(reply, port, path, "");
        if (strstr(reply->out, text)) return;
        usleep(100000);
    }
    assert_contains(reply->out, text);
}

int bind_loopback(int *out_port) {
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    *out_port = ntohs(address.sin_port);
    return listener;
}
