/* A dots-server in another process, and clients of it in this one. */
#ifndef TESTS_OPS_HARNESS_H
#define TESTS_OPS_HARNESS_H

#include "support/support.h"

#include <tickwire/client.h>

#define DOTS "dots-server --bind 127.0.0.1 --port 0 "

typedef struct remote_client {
    tw_transport *transport;
    tw_client *client;
    char notices[512]; /* what the server has said */
} remote_client;

/* Returns once it has a tick, or has been refused. */
remote_client *remote_join(int port, const char *name);
/* Updates it until the server has said `text` or, for NULL, until the connection ends. */
void remote_await(remote_client *self, const char *text);
/* Sends a message, which the server repeats to everybody. */
void remote_say(remote_client *self, const char *text);
tw_reason remote_reason(const remote_client *self);
void remote_leave(remote_client *self);

/* The port that the server's log says it serves HTTP on. */
int http_port(child *server);
/* Fetches a path from loopback with curl. Returns the status; the body is in `reply->out`. */
int http_get(child *reply, int port, const char *path, const char *curl_flags);
/* Fetches until the body holds `text`. */
void http_await(child *reply, int port, const char *path, const char *text);

/* A TCP socket bound to a free loopback port, not yet listening. */
int bind_loopback(int *out_port);

#endif
