/* A server and its clients on bad networks, all from one seed. Time is counted in *steps*, since
 * the world's tick starts anywhere, jumps, and starts again with each epoch. */
#ifndef TESTS_SIMULATION_SIMULATION_H
#define TESTS_SIMULATION_SIMULATION_H

#include "game.h"
#include "link.h"

#include "replication/capture.h"
#include "replication/receiver.h"
#include "replication/sender.h"

/* What the server meant a client to hold at one step, kept apart from replication. */
typedef struct truth {
    bool sent; /* there was a snapshot */
    bool deferred;
    bool assumes; /* so it is complete only if spawns of earlier steps have arrived */
    uint32_t epoch;
    tw_tick tick;
    uint32_t datagrams, accepted;
    uint64_t predicted; /* a bit for each slot */
    uint64_t digests[MAX_SLOTS];
} truth;

typedef struct client {
    tw_player player;
    uint32_t team;
    uint32_t datagram_size, send_interval, allowance;
    uint32_t flicker; /* the chance in 100 that a slot enters or leaves its view */
    lossy_link down, up, reliable;

    tw_sender *sender; /* NULL while it is away */
    uint64_t visible;  /* a bit for each slot */
    tw_view_entry view[MAX_SLOTS];
    int64_t unspent;

    tw_receiver *receiver;
    tw_world *mirror;
    uint32_t epoch;

    truth *truths;             /* by step */
    uint32_t first_step;       /* of the epoch that the receiver is in */
    uint32_t newest_step;      /* of what it has accepted */
    bool was_complete;         /* the tick of that step, which a pause repeats */
    uint32_t shown[MAX_SLOTS]; /* the mirror's entity is from this step or a later one */
} client;

/* What happened over all seeds, to show that the promises were put to the test. */
typedef struct coverage {
    uint64_t datagrams, dropped, complete_ticks, split_ticks, deferred, codebooks, epochs, joins;
    uint64_t transfers, assumed_ticks, assumed_complete_ticks, team_entries, repeats;
    uint64_t relative, short_headers, based_spawns;
} coverage;

typedef struct simulation {
    uint64_t seed, random;
    uint64_t stride_kind;
    game game;
    uint32_t window, step, epoch;
    uint32_t paused_steps; /* that are left */
    bool has_small_datagrams;
    tw_history *history;
    tw_capture *capture;
    tw_replicator *replicator;
    tw_snapshot_encoder *encoder;
    tw_world *scratch;
    client clients[MAX_PLAYERS];
    uint32_t client_count;
    coverage *coverage;
} simulation;

/* Fails the test, naming the seed, when a promise is broken. */
void simulate(uint64_t seed, coverage *coverage);

/* promises.c */
void broken(const simulation *sim, const client *who, const char *promise, uint32_t slot);
uint64_t with_ownership(uint64_t digest, bool owned);
/* After a datagram that was sent at `step` has been read and applied. */
void check_promises(simulation *sim, client *who, uint32_t step, const tw_arrival *arrival);
bool mirror_equals(const simulation *sim, const client *who, const truth *wanted);

#endif
