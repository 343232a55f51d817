/* A server and some clients with no network: a test delivers, delays or drops each datagram and
 * acknowledgement itself. */
#ifndef TESTS_REPLICATION_RIG_H
#define TESTS_REPLICATION_RIG_H

#include "yard.h"

#include "base/bytes.h"
#include "replication/capture.h"
#include "replication/receiver.h"
#include "replication/sender.h"
#include "support/support.h"

enum { RIG_MAX_CLIENTS = 16, RIG_DATAGRAM_SIZE = 1200, RIG_KEPT_SNAPSHOTS = 8 };

/* Datagrams, each as a blob. */
typedef struct snapshot {
    tw_buffer bytes;
    uint32_t count;
    size_t size;
} snapshot;

typedef struct rig_client {
    tw_player player;
    tw_sender *sender;
    tw_receiver *receiver;
    tw_world *mirror;
    uint32_t allowance;
    tw_entity hidden; /* the one entity that it may not see */
    bool blind;
    uint32_t spawns, destructions, departures; /* as its mirror's observers heard */
    snapshot snapshots[RIG_KEPT_SNAPSHOTS];
    const snapshot *sent; /* the latest; each lasts for RIG_KEPT_SNAPSHOTS ticks */
} rig_client;

typedef struct rig_options {
    uint32_t clients;       /* 0 selects 1 */
    uint32_t datagram_size; /* 0 selects RIG_DATAGRAM_SIZE */
    uint32_t capacity;
    uint32_t tuning_interval;
    bool fixed_codes, light;
    size_t memory_limit;
    tw_jobs jobs;
    tw_allocator allocator; /* for replication and the mirrors */
} rig_options;

/* A client sees all but what it is denied. It predicts what it owns, and a weapon's kind is added
 * to its holder's priority. */
typedef struct rig {
    rig_options options;
    tw_layout *layout;
    tw_world *world;
    tw_history *history;
    tw_capture *capture;
    tw_replicator *replicator;
    tw_snapshot_encoder *outbox;
    rig_client clients[RIG_MAX_CLIENTS];
    uint32_t client_count;
} rig;

/* These pass a lack of memory on, and the rig can still be stopped. */
tw_result rig_try_start(rig *self, rig_options options);
tw_result rig_try_tick(rig *self);
tw_result try_deliver(rig_client *client, const snapshot *sent, uint32_t number, tw_arrival *out);

/* Returns the first client. */
rig_client *rig_start(rig *self, rig_options options);
rig_client *rig_join(rig *self);
void rig_stop(rig *self);
/* Writes the next tick's snapshots, and delivers only codebooks. Returns the first client's. */
const snapshot *rig_tick(rig *self);
/* Ticks on a perfect network. */
void rig_run(rig *self, uint32_t ticks);

const uint8_t *datagram_of(const snapshot *sent, uint32_t number, size_t *out_size);
tw_arrival deliver_one(rig_client *client, const snapshot *sent, uint32_t number);
/* Returns how many records were accepted. */
uint32_t deliver(rig_client *client, const snapshot *sent);
void acknowledge(rig_client *client);

tw_entity spawn_at(rig *self, float x);
bool mirror_is_right(const rig *self, const rig_client *client);
/* The mirror equals the view, and a further snapshot says nothing. */
void assert_converged(rig *self, rig_client *client);

#endif
