/* Any bytes from an RCON client, in pieces of any size. No command may run before the right
 * password, and the answers must be whole packets. */
#include "base/memory.h"
#include "server/ops/src/rcon_session.h"

#include <stdlib.h>
#include <string.h>

static tw_rcon_login log_in(void *user, const char *password, size_t size) {
    bool *admitted = user;
    *admitted = size == 2 && memcmp(password, "pw", size) == 0;
    return *admitted ? TW_RCON_LOGIN_RIGHT : TW_RCON_LOGIN_WRONG;
}

static void echo(void *user, const char *command, size_t size, tw_buffer *reply) {
    if (!*(bool *)user) abort();
    tw_put_bytes(reply, command, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) return 0;
    bool admitted = false;
    const tw_rcon_handler handler = {log_in, echo, &admitted};
    tw_rcon_session session = {0};
    size_t answers = 0;
    for (size_t at = 1; at < size && !session.closing;) {
        size_t piece =
            TW_MIN(TW_MIN(data[0] + 1u, size - at), sizeof session.input - session.input_size);
        if (piece == 0) abort(); /* a full buffer always holds a whole request */
        memcpy(session.input + session.input_size, data + at, piece);
        session.input_size += piece;
        at += piece;
        while (tw_rcon_session_step(&session, &handler)) answers++;
    }

    tw_cursor output = {.data = session.output.data, .size = session.output.size};
    for (; answers > 0; answers--) tw_take_bytes(&output, tw_take_uint(&output, 4));
    if (output.failed || output.at != output.size) abort();
    tw_buffer_free(&session.output);
    return 0;
}
