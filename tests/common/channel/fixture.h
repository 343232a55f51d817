/* A listener and some connectors on a network in memory, stepped at 50 Hz. */
#ifndef TESTS_CHANNEL_FIXTURE_H
#define TESTS_CHANNEL_FIXTURE_H

#include "base/bytes.h"
#include "channel/channel.h"
#include "support/support.h"

#include <tickwire/platform.h>

enum { FIXTURE_CLIENTS = 48, FIXTURE_STEP_MS = 20 };

/* What one end of a connection has seen. */
typedef struct peer_log {
    tw_connection *connection; /* while it is admitted */
    bool was_admitted;
    tw_connection_info info;
    tw_ending ending;
    uint32_t datagrams, last_tag, moves, messages;
    tw_buffer received; /* the messages, end to end */
} peer_log;

typedef struct fixture_client {
    tw_transport *transport;
    tw_endpoint *endpoint;
    bool stalled;
    peer_log self, at_server;
} fixture_client;

typedef struct fixture {
    tw_network *network;
    tw_transport *transport;
    tw_endpoint *listener;
    bool listener_stalled;
    tw_reason refuse_with; /* at HELLO */
    test_log log;
    uint64_t now_ns;
    fixture_client clients[FIXTURE_CLIENTS];
    uint32_t client_count;
} fixture;

fixture *fixture_start(tw_listen_desc desc, tw_network_desc network);
void fixture_stop(fixture *self);

/* Adds a client. `address` is NULL for a local one. A transport in `desc` is taken over. */
fixture_client *fixture_connect(fixture *self, const char *address, tw_connect_desc desc);
/* Also runs until it is admitted or has ended. */
fixture_client *fixture_join(fixture *self, const char *address, tw_credentials credentials);

void fixture_run(fixture *self, uint32_t milliseconds);
void fixture_await_login(fixture *self, fixture_client *client);
void fixture_blackout(fixture_client *client, bool on);

#define assert_ended(peer_log, why)                                                                \
    assert_string_equal(tw_reason_name((peer_log).ending.reason), tw_reason_name(why))
#define assert_admitted(client)                                                                    \
    do {                                                                                           \
        assert_string_equal((client)->self.ending.message, "");                                    \
        assert_non_null((client)->self.connection);                                                \
        assert_non_null((client)->at_server.connection);                                           \
    } while (0)

#endif
