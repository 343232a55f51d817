/* A real server and clients in this process, over ENet on loopback. Each client sits behind a relay
 * of its own, which gives it an address and lets a test look at its datagrams. The game's clock
 * moves a tick a step, so no result depends on how fast the machine is. */
#ifndef TESTS_SECURITY_MATCH_H
#define TESTS_SECURITY_MATCH_H

#include "duel.h"
#include "support/udp.h"

#include <tickwire/client.h>
#include <tickwire/platform.h>
#include <tickwire/server.h>

enum { MATCH_GUESTS = 12, TICK_RATE = 60 };

typedef struct guest {
    udp_relay relay;
    tw_transport *transport;
    tw_client *client;
    char last_chat[41];
} guest;

typedef struct match {
    test_heap heap;
    test_log log;
    tw_world *world;
    tw_schedule *schedule;
    tw_transport *transport;
    tw_server *server;
    uint16_t port;
    uint64_t now_ns;

    uint32_t chats; /* that reached the game, which repeats them to everyone */
    guest guests[MATCH_GUESTS];
    uint32_t guest_count;
} match;

match *match_start(tw_admission admission);
void match_stop(match *self);
void match_run(match *self, uint32_t ticks);

/* Adds a client that comes from 127.0.0.`host`. */
guest *match_dial(match *self, uint8_t host, tw_client_desc desc);
/* Runs until it plays or has ended. */
void match_settle(match *self, guest *who);
guest *match_join(match *self, uint8_t host, tw_credentials credentials);

void guest_say(guest *who, const char *text);
/* On the server: the ticks in which the player's input said to walk. */
uint32_t match_steps(const match *self, tw_player player);

#define assert_reason(who, why)                                                                    \
    assert_string_equal(tw_reason_name(tw_client_ending((who)->client)->reason),                   \
                        tw_reason_name(why))

#endif
