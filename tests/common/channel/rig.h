/* A listener and some dialers on a network in memory, stepped at 50 Hz. */
#ifndef TESTS_CHANNEL_RIG_H
#define TESTS_CHANNEL_RIG_H

#include "base/bytes.h"
#include "channel/channel.h"
#include "support/support.h"

#include <tickwire/platform.h>

enum { RIG_CLIENTS = 48, RIG_STEP_MS = 20 };

/* What one end of a connection has seen. */
typedef struct party {
    tw_connection *connection; /* while it is admitted */
    bool was_admitted;
    tw_connection_info info;
    tw_ending ending;
    uint32_t datagrams, last_tag, messages;
    tw_buffer received; /* the messages, end to end */
} party;

typedef struct rig_client {
    tw_transport *transport;
    tw_endpoint *endpoint;
    bool stalled;
    party self, at_server;
} rig_client;

typedef struct rig {
    tw_network *network;
    tw_transport *transport;
    tw_endpoint *listener;
    bool listener_stalled;
    tw_reason refuse_with; /* at HELLO */
    test_log log;
    uint64_t now_ns;
    rig_client clients[RIG_CLIENTS];
    uint32_t client_count;
} rig;

rig *rig_start(tw_listen_desc desc, tw_network_desc network);
void rig_stop(rig *self);

/* Adds a client. `address` is NULL for a local one. A transport in `desc` is taken over. */
rig_client *rig_dial(rig *self, const char *address, tw_connect_desc desc);
/* Also runs until it is admitted or has ended. */
rig_client *rig_join(rig *self, const char *address, tw_credentials credentials);

void rig_run(rig *self, uint32_t milliseconds);
void rig_settle(rig *self, rig_client *client);
void rig_blackout(rig_client *client, bool on);

#define assert_ended(party, why)                                                                   \
    assert_string_equal(tw_reason_name((party).ending.reason), tw_reason_name(why))
#define assert_admitted(client)                                                                    \
    do {                                                                                           \
        assert_string_equal((client)->self.ending.message, "");                                    \
        assert_non_null((client)->self.connection);                                                \
        assert_non_null((client)->at_server.connection);                                           \
    } while (0)

#endif
