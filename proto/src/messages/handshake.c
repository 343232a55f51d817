/* The join handshake: a client's hello and the server's welcome. Later releases may append fields.
 */
#include "proto/messages.h"

#include "base/text.h"

#include <inttypes.h>

void tw_hello_write(tw_buffer *out, const tw_hello *hello) {
    tw_put_varint(out, TW_PROTOCOL_VERSION);
    tw_put_bytes(out, hello->ticket, sizeof hello->ticket);
    tw_put_blob(out, hello->name, strlen(hello->name));
}

static void replace_invalid_utf8(char *text) {
    while (*text) {
        uint32_t code_point;
        size_t length = tw_utf8_next(text, &code_point);
        if (length == 0) *text++ = '?';
        text += length;
    }
}

tw_result tw_hello_read(tw_cursor *in, tw_hello *hello, tw_error *err) {
    uint64_t version = tw_take_varint(in);
    if (!in->failed && version != TW_PROTOCOL_VERSION)
        return tw_fail(err, TW_ERR_VERSION,
                       "the client speaks protocol %" PRIu64 ", but the server speaks %d", version,
                       TW_PROTOCOL_VERSION);

    size_t name_size;
    const uint8_t *ticket = tw_take_bytes(in, sizeof hello->ticket);
    const uint8_t *name = tw_take_blob(in, &name_size);
    if (in->failed || name_size >= sizeof hello->name)
        return tw_fail(err, TW_ERR_FORMAT, "the client's hello is malformed");

    *hello = (tw_hello){0};
    memcpy(hello->ticket, ticket, sizeof hello->ticket);
    memcpy(hello->name, name, name_size);
    replace_invalid_utf8(hello->name);
    return TW_OK;
}

void tw_welcome_write(tw_buffer *out, const tw_welcome *welcome) {
    tw_put_varint(out, welcome->player);
    tw_put_uint(out, welcome->tick_rate, 2);
    tw_put_uint(out, welcome->send_rate, 2);
    tw_put_uint(out, welcome->window, 1);
    tw_put_bytes(out, welcome->ticket, sizeof welcome->ticket);
    tw_put_blob(out, welcome->game_version, welcome->game_version_size);
    tw_put_varint(out, welcome->last_message);
}

bool tw_welcome_read(tw_cursor *in, tw_welcome *welcome) {
    welcome->player = tw_take_varint(in);
    welcome->tick_rate = (uint32_t)tw_take_uint(in, 2);
    welcome->send_rate = (uint32_t)tw_take_uint(in, 2);
    welcome->window = (uint32_t)tw_take_uint(in, 1);
    const uint8_t *ticket = tw_take_bytes(in, sizeof welcome->ticket);
    welcome->game_version = (const char *)tw_take_blob(in, &welcome->game_version_size);
    welcome->last_message = tw_take_varint(in);
    if (in->failed) return false;

    memcpy(welcome->ticket, ticket, sizeof welcome->ticket);
    return welcome->player != 0 && welcome->window != 0 && welcome->send_rate != 0 &&
           welcome->send_rate <= welcome->tick_rate && welcome->tick_rate <= TW_MAX_TICK_RATE;
}
