/* One connection to a server, for a person or a bot: the transport, the client, and the part of
 * each frame that is the same for both. */
#ifndef ARENA_SESSION_H
#define ARENA_SESSION_H

#include "options.h"
#include "report.h"

#include <arena/game.h>

typedef struct session_desc {
    const client_options *options;
    arena_game *game;
    const char *name;
    const char *record_path; /* may be NULL */
    uint64_t seed;           /* of the worsened link */
    bool light;
} session_desc;

typedef struct client_session {
    tw_transport *transport;
    tw_schedule *predicted_systems;
    tw_client *client;
    tw_world *displayed; /* NULL when it is light */

    bool connected; /* it was, at some time */
    tw_tick tick;   /* the newest that has come */
    bool complete;  /* all of that tick has */
    uint64_t ticks_to_stay;
    tw_tick leave_tick; /* 0 until the first tick has come */
    uint64_t shots, hits;
    tw_error failure; /* why it left of its own accord, if anything was wrong */
} client_session;

/* Starts to connect. On failure there is nothing to close. */
tw_result session_open(client_session *self, const session_desc *desc, tw_error *err);
/* Adds its counts to `totals`. Fails unless it played and then ended as somebody meant it to, with
 * its recording whole. */
tw_result session_close(client_session *self, report *totals, tw_error *err);

void session_update(client_session *self, uint64_t now_ns);

bool session_ended(const client_session *self);
/* A heading for the ending's message. */
const char *session_ending_title(const client_session *self);
/* NULL until a level is loaded. */
const arena_map *session_map(const client_session *self);
/* The player's fighter, dead or alive, or 0. */
tw_entity session_body(const client_session *self);

#endif
