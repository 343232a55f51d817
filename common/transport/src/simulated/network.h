/* A network is a table of links, each a pair of paths between the listener and one client. The
 * listener knows a link by its index. A link lives until both of its ends have released it, so
 * what one sent before it closed still arrives. */
#ifndef TW_TRANSPORT_SIMULATED_NETWORK_H
#define TW_TRANSPORT_SIMULATED_NETWORK_H

#include "simulated/path.h"

typedef enum tw_link_end { TW_LISTENER_END, TW_CLIENT_END, TW_LINK_ENDS } tw_link_end;
typedef enum tw_link_state { TW_LINK_CONNECTING, TW_LINK_OPEN, TW_LINK_CLOSED } tw_link_state;

typedef struct tw_sim_link {
    tw_network *network;
    tw_peer index;
    tw_path from[TW_LINK_ENDS];
    tw_link_state state[TW_LINK_ENDS];
    uint32_t max_payload;
    tw_peer_path client_path; /* where the client is */
    tw_peer_path known_path;  /* where the listener takes it to be */
    uint32_t moves;

    /* For a conditioner: the real transport's peer, and what the link has not passed on to it. */
    tw_peer real_peer;
    uint64_t withheld_bytes;
} tw_sim_link;

struct tw_network {
    tw_packet_pool pool;
    uint32_t users; /* its maker and its transports */
    uint64_t random;
    tw_conditions conditions[TW_LINK_ENDS]; /* for new links, by the end that sends */
    uint64_t dropped;
    bool has_listener;
    tw_sim_link **links; /* NULL where free */
    uint32_t link_capacity;
};

/* `connected` gives the address and the largest payload. NULL when out of memory or of peers. */
tw_sim_link *tw_link_create(tw_network *network, const tw_transport_event *connected);
tw_result tw_link_send(tw_sim_link *link, tw_link_end end, uint64_t now_ns,
                       const tw_transport_event *event);
/* The next packet for `end`. One that disconnects it also releases the link. */
tw_sim_packet *tw_link_receive(tw_sim_link *link, tw_link_end end, uint64_t now_ns,
                               bool datagrams_only);
/* The client's end moves, or the listener's end follows it. */
void tw_link_move(tw_sim_link *link, const char *address);
void tw_link_migrate(tw_sim_link *link, const tw_peer_path *path);
/* Tells the other end, and releases the link. */
void tw_link_close(tw_sim_link *link, tw_link_end end, uint64_t now_ns);

/* A transport on a network: the listener, or one client. */
typedef struct tw_sim_transport {
    tw_transport transport;
    tw_network *network;
    tw_link_end end;
    tw_sim_link *link;  /* a client's, until it ends */
    tw_transport *real; /* in a conditioner, which owns it */
    bool connect_sent;
    uint64_t now_ns;
    uint32_t next_link; /* where the listener goes on receiving */
    tw_sim_packet *delivered;
    tw_transport_stats stats;
} tw_sim_transport;

void tw_sim_start(tw_sim_transport *sim, tw_network *network, tw_link_end end);
/* Closes its links, and releases the network. */
void tw_sim_stop(tw_sim_transport *sim);
void tw_sim_update(tw_transport *self, uint64_t now_ns);
bool tw_sim_receive(tw_transport *self, tw_transport_event *out);
/* NULL unless this end still holds the link. */
tw_sim_link *tw_sim_find_link(const tw_sim_transport *sim, tw_peer peer);

#endif
