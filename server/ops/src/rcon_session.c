#include "rcon_session.h"

#include <string.h>

#define REFUSED_ID UINT32_MAX
#define CUT_NOTE "(the rest is cut)\n"

enum { FIELD_SIZE = 4, ID_AT = 4, TYPE_AT = 8, BODY_AT = 12, MIN_PACKET = BODY_AT + 2 };
enum { TYPE_OUTPUT = 0, TYPE_COMMAND = 2, TYPE_LOGIN_ANSWER = 2, TYPE_LOGIN = 3 };

/* Returns where the packet starts. */
static size_t begin_packet(tw_buffer *out, uint32_t id, uint32_t type) {
    size_t start = out->size;
    tw_put_uint(out, 0, FIELD_SIZE);
    tw_put_uint(out, id, FIELD_SIZE);
    tw_put_uint(out, type, FIELD_SIZE);
    return start;
}

static void end_packet(tw_buffer *out, size_t start) {
    if (out->size - start > TW_RCON_MAX_ANSWER) {
        out->size = start + TW_RCON_MAX_ANSWER - sizeof CUT_NOTE;
        while (out->size > start + BODY_AT && out->data[out->size - 1] != '\n') out->size--;
        tw_put_format(out, CUT_NOTE);
    }
    tw_put_uint(out, 0, 2);
    if (!out->failed) tw_store_uint(out->data + start, out->size - start - FIELD_SIZE, FIELD_SIZE);
}

bool tw_rcon_session_step(tw_rcon_session *session, const tw_rcon_handler *handler) {
    if (session->closing || session->input_size < FIELD_SIZE) return false;
    uint64_t claimed = FIELD_SIZE + tw_load_uint(session->input, FIELD_SIZE);
    session->closing = claimed < MIN_PACKET || claimed > TW_RCON_MAX_PACKET;
    if (session->closing || session->input_size < claimed) return false;

    size_t size = (size_t)claimed;
    uint32_t id = (uint32_t)tw_load_uint(session->input + ID_AT, FIELD_SIZE);
    uint32_t type = (uint32_t)tw_load_uint(session->input + TYPE_AT, FIELD_SIZE);
    const char *body = (const char *)session->input + BODY_AT;
    size_t body_size = size - MIN_PACKET;

    if (type == TYPE_LOGIN) {
        tw_rcon_login login = handler->log_in(handler->user, body, body_size);
        if (login == TW_RCON_LOGIN_WAIT) return false;
        session->logged_in = login == TW_RCON_LOGIN_RIGHT;
    }

    /* Any other type gets an empty answer, which is how clients find the end of a long one. */
    tw_buffer *out = &session->output;
    bool runs = session->logged_in && type != TYPE_LOGIN;
    size_t start = begin_packet(out, session->logged_in ? id : REFUSED_ID,
                                runs ? TYPE_OUTPUT : TYPE_LOGIN_ANSWER);
    if (runs && type == TYPE_COMMAND) handler->run(handler->user, body, body_size, out);
    end_packet(out, start);
    if (out->failed) out->size = start;
    session->closing = !session->logged_in || out->failed;

    session->input_size -= size;
    memmove(session->input, session->input + size, session->input_size);
    return true;
}
