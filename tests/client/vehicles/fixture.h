/* A server and several predicting clients, on a simulated network and clock. */
#ifndef TESTS_CLIENT_VEHICLES_FIXTURE_H
#define TESTS_CLIENT_VEHICLES_FIXTURE_H

#include "dock.h"
#include "support/support.h"

#include <tickwire/client.h>
#include <tickwire/platform.h>
#include <tickwire/server.h>

enum { RATE = 60, FRAME_RATE = 144, MAX_PEERS = 24, WALKING_SPEED = 4, CAR_SPEED = 8 };

typedef struct peer {
    tw_client *client;
    tw_transport *transport;
    tw_player player;
    tw_world *displayed, *mirror;
    dock_pad pad; /* these are set before each frame, which clears their presses */
    dock_hands hands;
    uint32_t roster_changes; /* joins and leaves that its predicted systems saw */
} peer;

typedef struct dock dock;
struct dock {
    /* Set these before dock_start. The callbacks may be NULL. */
    tw_server_desc desc;
    tw_conditions link;
    uint64_t seed;
    bool tolerates_failure;   /* of a tick, for lack of memory */
    void (*on_tick)(dock *d); /* the server's last system */
    void (*on_frame)(dock *d);
    void *user;

    tw_world *world;
    tw_schedule *schedule;
    tw_server *server;
    tw_network *network;
    tw_transport *listener;
    peer peers[MAX_PEERS];
    uint32_t peer_count;
    uint64_t now_ns, next_tick_ns;
};

/* Starts the server, and runs until so many predicting clients play and their clocks are steady. */
void dock_start(dock *d, uint32_t peers);
/* Fills in the transport and the schema. Its player is known after the next dock_run. */
tw_result dock_connect(dock *d, tw_client_desc desc, bool predicts);
void dock_run(dock *d, double seconds);
void dock_frame(dock *d);
void dock_end(dock *d);

/* `owner` may be NULL, and `kind` 0. */
tw_entity spawn(dock *d, const peer *owner, tw_type_id kind, float x, float y);
/* Fails unless the entity has a place. */
tw_vec2 place_of(const tw_world *world, tw_entity entity);
float distance(tw_vec2 a, tw_vec2 b);
bool predicts(const peer *p, tw_entity entity);
tw_prediction_stats stats_of(const peer *p);

#endif
