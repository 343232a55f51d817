/* A network is a table of links, each a pair of paths between the listener and one client. The
 * listener knows a link by its index. A link lives until both of its sides have let go of it, so
 * what one sent before it closed still arrives. */
#ifndef TW_TRANSPORT_SIMULATED_NETWORK_H
#define TW_TRANSPORT_SIMULATED_NETWORK_H

#include "simulated/path.h"

typedef enum tw_side { TW_LISTENER_SIDE, TW_CLIENT_SIDE, TW_SIDE_COUNT } tw_side;
typedef enum tw_side_state { TW_SIDE_WAITING, TW_SIDE_OPEN, TW_SIDE_GONE } tw_side_state;

typedef struct tw_link {
    tw_network *network;
    tw_peer index;
    tw_path from[TW_SIDE_COUNT];
    tw_side_state state[TW_SIDE_COUNT];
    uint32_t max_payload;
    bool local;
    char address[64];
} tw_link;

struct tw_network {
    tw_pool pool;
    uint32_t users; /* its maker and its transports */
    uint64_t random;
    tw_conditions conditions[TW_SIDE_COUNT]; /* for new links, by the side that sends */
    uint64_t dropped;
    bool has_listener;
    tw_link **links; /* NULL where free */
    uint32_t link_capacity;
};

/* `connected` gives the address and the largest payload. NULL when out of memory or of peers. */
tw_link *tw_link_create(tw_network *network, const tw_transport_event *connected);
tw_result tw_link_send(tw_link *link, tw_side side, uint64_t now_ns,
                       const tw_transport_event *event);
/* The next packet for `side`. One that disconnects it also lets go of the link. */
tw_packet *tw_link_receive(tw_link *link, tw_side side, uint64_t now_ns, bool datagrams_only);
/* Tells the other side, and lets go of the link. */
void tw_link_close(tw_link *link, tw_side side, uint64_t now_ns);

/* A transport on a network: the listener, or one client. */
typedef struct tw_station {
    tw_transport transport;
    tw_network *network;
    tw_side side;
    tw_link *link; /* a client's, until it ends */
    bool dialed;
    uint64_t now_ns;
    uint32_t next_link; /* where the listener goes on receiving */
    tw_packet *delivered;
    tw_transport_stats stats;
} tw_station;

void tw_station_start(tw_station *station, tw_network *network, tw_side side);
/* Closes its links, and lets go of the network. */
void tw_station_stop(tw_station *station);
void tw_station_update(tw_transport *self, uint64_t now_ns);
bool tw_station_receive(tw_transport *self, tw_transport_event *out);

#endif
