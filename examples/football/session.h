/* One player's part in a match. Every player is a client, and the host also runs the server. */
#ifndef FOOTBALL_SESSION_H
#define FOOTBALL_SESSION_H

#include "rules.h"

#include <tickwire/client.h>
#include <tickwire/platform.h>
#include <tickwire/server.h>

typedef struct session_desc {
    const char *join; /* NULL hosts */
    const char *listen;
    bool no_bots;
    tw_conditions conditions; /* added to this player's link, a host's too */
} session_desc;

typedef struct session {
    tw_schedule *schedule;
    tw_client *client;
    tw_transport *link;

    /* The host's alone: */
    tw_world *world;
    tw_server *server;
    tw_transport *memory_listener, *enet_listener;
    tw_pacer pacer;
} session;

/* Free the session even when this fails. */
tw_result session_open(session *self, const session_desc *desc, tw_error *err);
void session_free(session *self);

/* Call it each frame, at any rate. It returns TW_ERR_CLOSED once the connection has ended. */
tw_result session_update(session *self, uint64_t now_ns, tw_error *err);
/* Says goodbye, and waits a moment for that to arrive. A host ends the match. */
void session_leave(session *self);

#endif
