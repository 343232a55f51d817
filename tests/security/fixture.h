/* A real server and clients in this process, over ENet on loopback. Each client sits behind a relay
 * of its own, which gives it an address and lets a test look at its datagrams. The game's clock
 * moves a tick a step, so no result depends on how fast the machine is. */
#ifndef TESTS_SECURITY_FIXTURE_H
#define TESTS_SECURITY_FIXTURE_H

#include "duel.h"
#include "support/udp.h"

#include <tickwire/client.h>
#include <tickwire/platform.h>
#include <tickwire/server.h>

enum { MAX_CLIENTS = 12, TICK_RATE = 60 };

typedef struct relayed_client {
    udp_relay relay;
    tw_transport *transport;
    tw_client *client;
    char last_chat[41];
} relayed_client;

typedef struct fixture {
    test_heap heap;
    test_log log;
    tw_world *world;
    tw_schedule *schedule;
    tw_transport *transport;
    tw_server *server;
    uint16_t port;
    uint64_t now_ns;

    uint32_t chats; /* that reached the game, which repeats them to everyone */
    relayed_client clients[MAX_CLIENTS];
    uint32_t client_count;
} fixture;

fixture *fixture_start(tw_admission admission);
void fixture_stop(fixture *self);
void fixture_run(fixture *self, uint32_t ticks);

/* Adds a client that comes from 127.0.0.`host`. */
relayed_client *fixture_connect(fixture *self, uint8_t host, tw_client_desc desc);
/* Runs until it plays or has ended. */
void fixture_await_join(fixture *self, relayed_client *who);
relayed_client *fixture_join(fixture *self, uint8_t host, tw_credentials credentials);

void send_chat(relayed_client *who, const char *text);
/* On the server: the ticks in which the player's input said to walk. */
uint32_t fixture_steps(const fixture *self, tw_player player);

#define assert_reason(who, why)                                                                    \
    assert_string_equal(tw_reason_name(tw_client_ending((who)->client)->reason),                   \
                        tw_reason_name(why))

#endif
