/* The flags of a command that joins a server as a spectator, with no game of its own. */
#ifndef TOOLS_SPECTATOR_H
#define TOOLS_SPECTATOR_H

#include "tool.h"

#include <tickwire/client.h>

enum { SPECTATOR_SETTINGS = 4 };
/* --name, --password, --token and --server-key, which fill in `desc`. The list is ended. */
void spectator_settings(tw_client_desc *desc, tw_setting out[SPECTATOR_SETTINGS + 1]);

/* Of a client that has ended: no failure if either end meant it to, once it had begun. */
tw_result spectator_result(const tw_client *client, tw_error *err);

#endif
