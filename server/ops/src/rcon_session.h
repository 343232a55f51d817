/* One connection's side of the Source RCON protocol, with no socket.
 *
 * A packet is its size (not counting that), an id and a type, each 32 bits, then a body and two
 * zero bytes. Each request gets one packet in answer, with its id: clients disagree about several.
 */
#ifndef TW_OPS_RCON_SESSION_H
#define TW_OPS_RCON_SESSION_H

#include "base/bytes.h"

enum { TW_RCON_MAX_PACKET = 4 + 4096, TW_RCON_MAX_ANSWER = 1 << 20 };

/* Starts zeroed but for the allocator of `output`. */
typedef struct tw_rcon_session {
    uint8_t input[TW_RCON_MAX_PACKET];
    size_t input_size;
    tw_buffer output;
    bool logged_in;
    bool closing; /* it takes no more requests, and ends once the output is sent */
} tw_rcon_session;

typedef enum tw_rcon_login {
    TW_RCON_LOGIN_WAIT,
    TW_RCON_LOGIN_WRONG,
    TW_RCON_LOGIN_RIGHT
} tw_rcon_login;

typedef struct tw_rcon_handler {
    /* After WAIT it is asked again at the next step. */
    tw_rcon_login (*log_in)(void *user, const char *password, size_t size);
    /* Appends the command's output to `reply`. */
    void (*run)(void *user, const char *command, size_t size, tw_buffer *reply);
    void *user;
} tw_rcon_handler;

/* Answers the first request in the input, if it is whole. Returns whether it did. */
bool tw_rcon_session_step(tw_rcon_session *session, const tw_rcon_handler *handler);

#endif
