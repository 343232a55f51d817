/* A whole match in one thread, on a simulated network and clock: a server that runs a tiny game,
 * and guests, which are clients that note what they are told. */
#ifndef TESTS_SERVER_MATCH_H
#define TESTS_SERVER_MATCH_H

#include "support/support.h"
#include "yard.h"

#include <tickwire/client.h>
#include <tickwire/platform.h>
#include <tickwire/server.h>

enum { SECOND = 60, MAX_GUESTS = 40, MAX_HEARD = 512 };

#define TICK_NS (TW_SECOND / SECOND)

typedef struct heard_event {
    tw_type_id type;
    tw_tick tick;
    uint32_t number;
    tw_entity victim;
} heard_event;

typedef struct guest {
    tw_client *client;
    tw_transport *transport;
    bool stalled; /* it is not updated */

    uint32_t connections, levels, ticks, complete_ticks, endings; /* notices */
    uint32_t spawns, destroyed, left_view;
    heard_event heard[MAX_HEARD];
    uint32_t heard_count; /* may pass MAX_HEARD */
} guest;

typedef struct match {
    tw_world *world;
    tw_schedule *schedule;
    tw_server *server;
    tw_network *network; /* NULL over ENet */
    tw_transport *listener;
    uint64_t now_ns;

    guest guests[MAX_GUESTS];
    uint32_t guest_count;

    /* What the game has seen. */
    uint32_t joins, leaves, jumps, chats, waves;
    tw_player last_sender;
    char last_chat[256];
    tw_ending last_ending;
    test_log log;
} match;

/* Fills in the world, the schedule, the game, the logger and a missing `ended`. It has no listener.
 */
match *match_create(tw_server_desc desc);
match *match_start(tw_server_desc desc, tw_conditions conditions);
void match_end(match *m);

/* Fills in the transport, unless there is one. It has no schema unless it is given one. */
guest *match_connect(match *m, tw_client_desc desc);
/* Connects with the game's schema, and runs until the client is in the game. */
guest *match_join(match *m, tw_client_desc desc);
void match_run(match *m, uint32_t ticks);
/* These fail if it takes over a minute. */
void match_run_until_playing(match *m, const guest *g);
const tw_ending *match_run_until_ended(match *m, const guest *g);

void guest_update(guest *g, uint64_t now_ns);
void guest_set_link(const guest *g, tw_conditions conditions);
tw_world *mirror_of(const guest *g);
tw_player player_of(const guest *g);
bool guest_has(const guest *g, tw_entity entity);
tw_player_stats stats_of(const match *m, const guest *g);

tw_world *new_world(void);
tw_entity spawn_body(tw_world *world, float x, float y);
/* A body that the guest owns, and so sees from and walks. */
tw_entity spawn_avatar(match *m, const guest *g, float x, float y);
void move_body(tw_world *world, tw_entity entity, float x, float y);
/* Gives every entity that has Noise new words that no code can shorten. */
void stir_noise(tw_world *world, uint64_t *random);
void spawn_noise(tw_world *world, uint32_t count);

/* Whether the mirror holds just the entities of the guest's view, with the server's values. */
bool mirror_is_right(const match *m, const guest *g);

#endif
