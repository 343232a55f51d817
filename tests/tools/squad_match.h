/* A server and its clients on a network in memory, in simulated time. */
#ifndef TESTS_TOOLS_SQUAD_MATCH_H
#define TESTS_TOOLS_SQUAD_MATCH_H

#include "squad.h"
#include "support/support.h"

#include <tickwire/client.h>
#include <tickwire/platform.h>
#include <tickwire/playback.h>
#include <tickwire/server.h>

enum { SQUAD_RATE = 30 };
#define SQUAD_TICK_NS (TW_SECOND / SQUAD_RATE)

typedef struct squad_client {
    tw_transport *link;
    tw_client *client;
} squad_client;

typedef struct squad_match {
    tw_network *network;
    tw_transport *listener;
    tw_world *world;
    tw_schedule *schedule;
    tw_server *server;
    uint64_t now_ns;
} squad_match;

/* `step`, which may be NULL, is its one system. It fills in the rest of `desc`. */
squad_match squad_host(tw_server_desc desc, tw_network_desc network, void (*step)(const tw_step *));
void squad_end(squad_match *match);
void squad_tick(squad_match *match);
/* Starts over with an empty world. */
void squad_change_world(squad_match *match, const char *level);
/* Starts to record into a temporary file. */
void squad_record(squad_match *match, const char *name);

squad_client squad_join(tw_network *network, tw_client_desc desc);
void squad_leave(squad_client *client);

/* Opens a temporary file, with the game's schema. */
tw_replay *squad_open(const char *name, tw_replay_desc desc);

#endif
