/* A client's transport over CivetWeb's WebSocket client, which stands in for a browser. */
#ifndef TESTS_WEB_CLIENT_H
#define TESTS_WEB_CLIENT_H

#include "support/support.h"

#include <tickwire/transport.h>

/* The port at the end of a listener's name. */
int port_of(const tw_transport *listener);
/* Sleeps for a moment. Fails the test once it has been called for a minute with one `*polls`. */
void poll_again(int *polls);

tw_transport *web_connect(int port);
/* While it is set, nothing is read from the socket, so no ping is answered. */
void web_stall(tw_transport *client, bool stalled);
/* Sends a ping. The server has read all before it, and the client all that came before its pong,
 * once web_is_answered. */
void web_ping(tw_transport *client);
bool web_is_answered(tw_transport *client);

#endif
