/* The remote console: a Source RCON listener, polled between ticks. It never waits, and its
 * connections, its memory and its work in one poll are bounded. */
#ifndef TW_OPS_RCON_H
#define TW_OPS_RCON_H

#include "base/bytes.h"

typedef struct tw_rcon tw_rcon;

typedef struct tw_rcon_desc {
    const char *address; /* PORT, which is on loopback, or ADDRESS:PORT */
    const char *password;
    void (*run)(void *user, const char *command, size_t size, const char *address,
                tw_buffer *reply);
    void *user;
    const tw_allocator *allocator; /* borrowed */
    tw_logger logger;
} tw_rcon_desc;

tw_result tw_rcon_start(const tw_rcon_desc *desc, tw_rcon **out, tw_error *err);
void tw_rcon_stop(tw_rcon *rcon);
void tw_rcon_poll(tw_rcon *rcon, uint64_t now_ns);

/* Ends every connection but the one whose command is running. */
tw_result tw_rcon_set_password(tw_rcon *rcon, const char *password, tw_error *err);
uint64_t tw_rcon_wrong_passwords(const tw_rcon *rcon);

#endif
