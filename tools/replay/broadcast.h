/* What serve and relay share: a server whose world is a replay's mirror, and whose clients are
 * viewers. Each sees every entity and owns none. */
#ifndef TOOLS_BROADCAST_H
#define TOOLS_BROADCAST_H

#include <tickwire/replay.h>
#include <tickwire/server.h>
#include <tickwire/settings.h>
#include <tickwire/websocket.h>

typedef struct broadcast_options {
    const char *bind, *password;
    uint32_t port, max_clients;
    tw_websocket_desc web;
} broadcast_options;

enum { BROADCAST_SETTINGS = 7 };
/* --bind, --port, --max-clients, and --web with its own. It sets the defaults of the first two. */
void broadcast_settings(broadcast_options *options, tw_setting out[BROADCAST_SETTINGS]);

tw_result broadcast_listen(const broadcast_options *options, tw_transport **out, tw_error *err);
/* Sets `*out` to NULL without --web. */
tw_result broadcast_listen_web(const broadcast_options *options, tw_transport **out, tw_error *err);
/* Prints where viewers are to connect. `web` may be NULL. */
void broadcast_announce(const tw_transport *udp, const tw_transport *web);
/* For the caller to add a level and a game version to. */
tw_server_desc broadcast_desc(const broadcast_options *options, const tw_replay *replay);

/* Readies the events of the replay's tick for the next that is sent. */
tw_result broadcast_events(const tw_replay *replay, bool private_too, tw_error *err);
/* Sends the mirror as it is. */
tw_result broadcast_tick(tw_server *server, uint64_t now_ns, tw_error *err);

#endif
