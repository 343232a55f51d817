/* A server and one predicting client, on a simulated network and clock. The server ticks, and the
 * client draws frames, each at a rate of its own. */
#ifndef TESTS_CLIENT_PREDICTION_FIXTURE_H
#define TESTS_CLIENT_PREDICTION_FIXTURE_H

#include "rink.h"
#include "support/strides.h"
#include "support/support.h"

#include <tickwire/client.h>
#include <tickwire/platform.h>
#include <tickwire/server.h>

enum { RATE = 60, SKATING_SPEED = 311, ROCKET_SPEED = 611 };

#define BODY_STEP 0.03125
#define START ((tw_vec2){4000, 4000})

#define assert_near(value, wanted, margin)                                                         \
    check_between((value), (wanted) - (margin), (wanted) + (margin), #value, __FILE__, __LINE__)
#define assert_between(value, low, high)                                                           \
    check_between((value), (low), (high), #value, __FILE__, __LINE__)
void check_between(double value, double low, double high, const char *text, const char *file,
                   int line);

typedef struct fixture fixture;

typedef struct fixture_desc {
    tw_conditions link;
    uint64_t seed;
    uint32_t frame_rate; /* 0 selects the tick rate */
    bool over_enet;      /* on loopback, with the link's conditions added */
    uint64_t start_ns;
    tw_tick start_tick;
    uint64_t stride_kind;  /* how the server skips ticks, while their time passes */
    tw_server_desc server; /* these two are filled in; the fixture is the game */
    tw_client_desc client;

    /* Each may be NULL. */
    void (*on_tick)(fixture *f);  /* the server's last system */
    void (*on_frame)(fixture *f); /* after each of the client's updates */
    void *user;
} fixture_desc;

struct fixture {
    fixture_desc desc;
    tw_schedule *schedule;
    tw_world *world;
    tw_server *server;
    tw_network *network;
    tw_transport *listener, *transport;
    tw_client *client;
    tw_world *displayed;
    tw_entity skater; /* the client's */

    rink_stick stick; /* is set before each frame, which clears its presses */
    uint64_t random;
    uint64_t now_ns, next_tick_ns, next_frame_ns;
    tw_tick ticks_to_skip;
    bool server_paused; /* it pumps, where a stalled one does nothing */
    bool server_stalled, client_stalled;
};

/* Each has 250 ms of round trip. The rough one has jitter and 1% loss. */
extern const tw_conditions slow_link, rough_link, blackout;

/* Gives the client's result, so that it can be made with an allocator that fails. */
tw_result fixture_open(fixture *f, fixture_desc desc);
/* Opens it, and runs until the client displays its skater and its clocks have settled. */
void fixture_start(fixture *f, fixture_desc desc);
void fixture_end(fixture *f);

void fixture_run(fixture *f, double seconds);
/* Runs to the end of the client's next frame. */
void fixture_frame(fixture *f);
/* Either may be NULL, to leave that direction as it is. */
void fixture_set_link(const fixture *f, const tw_conditions *up, const tw_conditions *down);

/* An `on_frame` that turns the stick a few times a second. */
void wander(fixture *f);
/* An `on_tick` whose change cannot be predicted, so that every snapshot brings a rollback. */
void wound(fixture *f);
/* An `on_tick` that gives every gauge a value that no code can shorten. */
void stir_crowd(fixture *f);

tw_prediction_stats stats_of(const fixture *f);
tw_player_stats server_stats_of(const fixture *f);
tw_entity spawn_body(tw_world *world, tw_vec2 at);
/* Fails unless the entity has a body. */
rink_body *body_of(const tw_world *world, tw_entity entity);
uint32_t count_of(const tw_world *world, tw_type_id component);

#endif
