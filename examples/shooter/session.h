/* One player's part in a match. Both players are clients. The host also runs the server, which its
 * own client reaches through memory, and the guest's through ENet. */
#ifndef SHOOTER_SESSION_H
#define SHOOTER_SESSION_H

#include "rules.h"

#include <tickwire/client.h>
#include <tickwire/platform.h>
#include <tickwire/server.h>

typedef struct session {
    tw_client *client;
    tw_transport *link;

    /* The host's alone: */
    tw_world *world;
    tw_server *server;
    tw_transport *memory_door, *enet_door;
    tw_pacer pacer;
} session;

/* Free the session even when one of these fails. `latency_ms` is added to the round trip. */
tw_result session_host(session *self, rules *game, const char *address, tw_error *err);
tw_result session_join(session *self, rules *game, const char *address, double latency_ms,
                       tw_error *err);
void session_free(session *self);

/* Call it each frame, at any rate. It returns TW_ERR_CLOSED once the connection has ended. */
tw_result session_update(session *self, uint64_t now_ns, tw_error *err);
/* Says goodbye, and waits a moment for that to arrive. A host ends the match. */
void session_leave(session *self);

#endif
