/* One direction of a simulated link. A packet's fate is drawn when it is sent: datagrams wait in
 * order of arrival, and reliable packets in order of sending, where a lost one holds up the rest
 * until a retry gets through. */
#ifndef TW_TRANSPORT_SIMULATED_PATH_H
#define TW_TRANSPORT_SIMULATED_PATH_H

#include <tickwire/transport.h>

typedef struct tw_sim_packet tw_sim_packet;
struct tw_sim_packet {
    tw_sim_packet *next;
    uint64_t due_ns; /* when it arrives or, while lost, is sent again */
    uint64_t serial; /* orders those that arrive together */
    tw_transport_event_kind kind;
    tw_delivery delivery;
    bool lost, has_path;
    tw_peer_path path; /* that it comes from or goes to, if not the usual one */
    uint32_t size, capacity;
    uint8_t data[];
};

/* Keeps delivered packets for reuse, so that steady traffic allocates nothing. */
typedef struct tw_packet_pool {
    tw_allocator allocator;
    uint32_t packet_capacity;
    tw_sim_packet *spare;
} tw_packet_pool;

/* Accepts NULL. */
void tw_packet_release(tw_packet_pool *pool, tw_sim_packet *packet);
void tw_packet_pool_free(tw_packet_pool *pool);

typedef struct tw_packet_queue {
    tw_sim_packet *first, *last;
    uint32_t count;
} tw_packet_queue;

typedef struct tw_path {
    tw_packet_pool *pool;
    tw_conditions conditions;
    uint64_t random;
    bool in_burst;
    bool is_stale; /* the client has moved, so only packets that name their path get through */
    uint64_t busy_until_ns; /* under a cap on bandwidth */
    uint64_t next_serial;
    uint64_t *dropped; /* where lost datagrams are counted */
    tw_packet_queue datagrams, reliable;
} tw_path;

tw_result tw_conditions_check(const tw_conditions *conditions, tw_error *err);

/* Sends what the far end will get as `event`; connecting and disconnecting are reliable. */
tw_result tw_path_send(tw_path *path, uint64_t now_ns, const tw_transport_event *event);
/* The next packet that has arrived, which goes back to the pool after use; or NULL. */
tw_sim_packet *tw_path_receive(tw_path *path, uint64_t now_ns, bool datagrams_only);
void tw_path_clear(tw_path *path);

#endif
