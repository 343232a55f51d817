/* The football example on the simulated network, with a record of where the server had each body in
 * each tick, and of where each client drew it in each frame. */
#ifndef TESTS_FOOTBALL_FIXTURE_H
#define TESTS_FOOTBALL_FIXTURE_H

#include "support/support.h"

#include "rules.h"

#include <tickwire/client.h>
#include <tickwire/server.h>

enum { FRAME_MS = 7 };

/* In world space. */
typedef struct bodies {
    football_body ball, platform, cars[SEATS];
} bodies;

typedef struct server_tick {
    bodies at;
    bool touching[SEATS], riding[SEATS], resting[SEATS];
} server_tick;

typedef struct drawn_frame {
    bodies at;
    double tick; /* at which the player's own car was drawn */
} drawn_frame;

typedef struct participant {
    tw_transport *link;
    tw_client *client;
    uint8_t seat;
    drawn_frame *frames;
    size_t frame_count;
} participant;

typedef struct match_desc {
    uint64_t seed;
    uint32_t clients, seconds, smoothing_ms;
    tw_conditions conditions;
    bool bots;
    bool own_car_only; /* the ball and the other cars are interpolated */
    /* Asked ten times a second, with the displayed world. */
    football_pad (*drive)(const tw_world *world, tw_entity car);
} match_desc;

typedef struct played_match {
    tw_schedule *schedule;
    tw_world *world;
    tw_server *server;
    tw_transport *listener;
    participant players[SEATS];
    server_tick *ticks;
    tw_tick last_tick;
} played_match;

played_match play_match(const match_desc *desc);
void free_match(played_match *match);

#endif
