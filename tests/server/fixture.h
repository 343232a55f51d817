/* A whole match in one thread, on a simulated network and clock: a server that runs a tiny game,
 * and clients that log what they receive. */
#ifndef TESTS_SERVER_FIXTURE_H
#define TESTS_SERVER_FIXTURE_H

#include "support/support.h"
#include "yard.h"

#include <tickwire/client.h>
#include <tickwire/platform.h>
#include <tickwire/server.h>

enum { SECOND = 60, MAX_CLIENTS = 40, MAX_EVENTS = 512, MAX_SPEAKERS = 16 };

#define TICK_NS (TW_SECOND / SECOND)

typedef struct received_event {
    tw_type_id type;
    tw_tick tick;
    uint32_t number;
    tw_entity victim;
    bool is_private;
} received_event;

typedef struct test_client {
    tw_client *client;
    tw_transport *transport;
    bool stalled; /* it is not updated */

    uint32_t connections, levels, ticks, complete_ticks, endings; /* notices */
    uint32_t spawns, destroyed, left_view;
    received_event events[MAX_EVENTS];
    uint32_t event_count;               /* may pass MAX_EVENTS */
    uint32_t voice_bytes[MAX_SPEAKERS]; /* by a Voice's number */
} test_client;

typedef struct server_fixture {
    tw_world *world;
    tw_schedule *schedule;
    tw_server *server;
    tw_network *network; /* NULL over ENet */
    tw_transport *listener;
    uint64_t now_ns;

    test_client clients[MAX_CLIENTS];
    uint32_t client_count;

    /* What the game has seen. */
    uint32_t joins, leaves, jumps, chats, waves;
    tw_player last_sender;
    char last_chat[256];
    tw_ending last_ending;
    test_log log;
} server_fixture;

/* Fills in the world, the schedule, the game, the logger and a missing `ended`. It has no listener.
 */
server_fixture *fixture_create(tw_server_desc desc);
server_fixture *fixture_start(tw_server_desc desc, tw_conditions conditions);
void fixture_destroy(server_fixture *f);

/* Fills in the transport, unless there is one. It has no schema unless it is given one. */
test_client *fixture_connect(server_fixture *f, tw_client_desc desc);
/* Connects with the game's schema, and runs until the client is in the game. */
test_client *fixture_join(server_fixture *f, tw_client_desc desc);
void fixture_run(server_fixture *f, uint32_t ticks);
/* These fail if it takes over a minute. */
void fixture_run_until_playing(server_fixture *f, const test_client *c);
const tw_ending *fixture_run_until_ended(server_fixture *f, const test_client *c);

void client_update(test_client *c, uint64_t now_ns);
void client_set_link(const test_client *c, tw_conditions conditions);
tw_world *mirror_of(const test_client *c);
tw_player player_of(const test_client *c);
bool client_has(const test_client *c, tw_entity entity);
tw_player_stats stats_of(const server_fixture *f, const test_client *c);

tw_world *new_world(void);
tw_entity spawn_body(tw_world *world, float x, float y);
/* A body that the client owns, and so sees from and walks. */
tw_entity spawn_avatar(server_fixture *f, const test_client *c, float x, float y);
void move_body(tw_world *world, tw_entity entity, float x, float y);
/* Gives every entity that has Noise new words that no code can shorten. */
void randomize_noise(tw_world *world, uint64_t *random);
void spawn_noise(tw_world *world, uint32_t count);

void emit_voice(tw_world *world, uint16_t number, size_t bytes, tw_audience to);
/* Runs ticks in which all Noise changes. */
void run_noisily(server_fixture *f, uint32_t ticks);
/* The same, and returns what the budget counted for the client. */
uint64_t bytes_per_second(server_fixture *f, const test_client *c, uint32_t seconds);

/* Whether the mirror holds just the entities of the client's view, with the server's values. */
bool mirror_is_right(const server_fixture *f, const test_client *c);

#endif
