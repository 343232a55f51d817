/* A server and some clients with no network: a test delivers, delays or drops each datagram and
 * acknowledgement itself. */
#ifndef TESTS_REPLICATION_FIXTURE_H
#define TESTS_REPLICATION_FIXTURE_H

#include "yard.h"

#include "base/bytes.h"
#include "replication/capture.h"
#include "replication/receiver.h"
#include "replication/sender.h"
#include "support/support.h"

enum { FIXTURE_MAX_CLIENTS = 16, FIXTURE_DATAGRAM_SIZE = 1200, FIXTURE_KEPT_SNAPSHOTS = 8 };

/* Datagrams, each as a blob. */
typedef struct snapshot {
    tw_buffer bytes;
    uint64_t first_counter;
    uint32_t count;
    size_t size;
} snapshot;

typedef struct test_client {
    tw_player player;
    uint32_t team;
    tw_sender *sender;
    tw_receiver *receiver;
    tw_world *mirror;
    uint32_t allowance; /* for each tick, paid into `tokens` */
    int64_t tokens;
    tw_entity hidden; /* the one entity that it may not see */
    bool blind;
    uint32_t spawns, destructions, departures; /* as its mirror's observers heard */
    snapshot snapshots[FIXTURE_KEPT_SNAPSHOTS];
    const snapshot *sent; /* the latest; each lasts for FIXTURE_KEPT_SNAPSHOTS ticks */
} test_client;

typedef struct fixture_options {
    uint32_t clients;       /* 0 selects 1 */
    uint32_t datagram_size; /* 0 selects FIXTURE_DATAGRAM_SIZE */
    uint32_t capacity;
    uint32_t training_interval;
    bool fixed_codebook, light;
    size_t memory_limit;
    tw_jobs jobs;
    tw_allocator allocator; /* for replication and the mirrors */
} fixture_options;

/* A client sees all but what it is denied. It predicts what it owns, and a weapon's kind is added
 * to its holder's priority. */
typedef struct fixture {
    fixture_options options;
    tw_layout *layout;
    tw_world *world;
    tw_history *history;
    tw_capture *capture;
    tw_replicator *replicator;
    tw_snapshot_encoder *encoder;
    test_client clients[FIXTURE_MAX_CLIENTS];
    uint32_t client_count;
} fixture;

/* These pass a lack of memory on, and the fixture can still be stopped. */
tw_result fixture_try_start(fixture *self, fixture_options options);
tw_result fixture_try_tick(fixture *self);
tw_result try_deliver(test_client *client, const snapshot *sent, uint32_t number, tw_arrival *out);

/* Returns the first client. */
test_client *fixture_start(fixture *self, fixture_options options);
test_client *fixture_join(fixture *self);
void fixture_stop(fixture *self);
/* Writes the next tick's snapshots, and delivers only codebooks. Returns the first client's. */
const snapshot *fixture_tick(fixture *self);
/* Ticks on a perfect network. */
void fixture_run(fixture *self, uint32_t ticks);

const uint8_t *datagram_of(const snapshot *sent, uint32_t number, size_t *out_size);
tw_arrival deliver_one(test_client *client, const snapshot *sent, uint32_t number);
/* Returns how many deltas were accepted. */
uint32_t deliver(test_client *client, const snapshot *sent);
void acknowledge(test_client *client);

tw_entity spawn_at(fixture *self, float x);
bool mirror_is_right(const fixture *self, const test_client *client);
/* The mirror equals the view, and a further snapshot says nothing. */
void assert_converged(fixture *self, test_client *client);

#endif
