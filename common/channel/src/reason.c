/* The names and default messages of disconnect reasons, worded to suit both ends. */
#include "reason.h"

#include "channel/channel.h"

typedef struct reason_info {
    const char *name, *message;
    bool graceful;
} reason_info;

static const reason_info REASONS[TW_REASON_COUNT] = {
    [TW_REASON_NONE] = {"none", "the connection is open", false},
    [TW_REASON_LEFT] = {"left", "the client left", true},
    [TW_REASON_SHUTDOWN] = {"shutdown", "the server ended the match", true},
    [TW_REASON_KICKED] = {"kicked", "kicked from the server", true},
    [TW_REASON_REPLACED] = {"replaced", "the same player connected again", true},
    [TW_REASON_NO_SERVER] = {"no_server", "no server answered", false},
    [TW_REASON_TIMEOUT] = {"timeout", "the connection timed out", false},
    [TW_REASON_LOST] = {"lost", "the connection was lost", false},
    [TW_REASON_NARROW_PATH] = {"narrow_path", "the network drops full-sized datagrams", false},
    [TW_REASON_VERSION] = {"version", "the client and the server are different versions", true},
    [TW_REASON_SCHEMA] = {"schema", "the client and the server have different schemas", true},
    [TW_REASON_FULL] = {"full", "the server is full", true},
    [TW_REASON_BUSY] = {"busy", "the server has too many connections just now", false},
    [TW_REASON_REFUSED] = {"refused", "the game refused the client", true},
    [TW_REASON_BANNED] = {"banned", "banned from this server", true},
    [TW_REASON_NO_SPECTATORS] = {"no_spectators", "the server admits no spectators", false},
    [TW_REASON_SERVER_KEY] = {"server_key", "the server's key is not the pinned one", false},
    [TW_REASON_PASSWORD] = {"password", "wrong password", false},
    [TW_REASON_TOKEN_INVALID] = {"token_invalid", "the token is not valid", false},
    [TW_REASON_TOKEN_EXPIRED] = {"token_expired", "the token has expired", false},
    [TW_REASON_TOKEN_USED] = {"token_used", "the token has already been used", false},
    [TW_REASON_FLOOD] = {"flood", "the client sent too much", false},
    [TW_REASON_TOO_LARGE] = {"too_large", "a message was too large", false},
    [TW_REASON_BACKLOG] = {"backlog", "too many messages were waiting to be sent", false},
    [TW_REASON_TAMPERED] = {"tampered", "a reliable packet was altered on the way", false},
    [TW_REASON_PROTOCOL] = {"protocol", "a message was malformed", false},
    [TW_REASON_MEMORY] = {"memory", "out of memory", false},
};

static reason_info info_of(tw_reason reason) {
    if ((uint32_t)reason < TW_REASON_COUNT) return REASONS[reason];
    return (reason_info){"unknown", "the connection ended for an unknown reason", true};
}

const char *tw_reason_name(tw_reason reason) {
    return info_of(reason).name;
}

bool tw_reason_is_graceful(tw_reason reason) {
    return info_of(reason).graceful;
}

tw_ending tw_ending_make(tw_reason reason, const char *message) {
    tw_ending ending = {.reason = reason};
    if (!message || !*message) message = info_of(reason).message;
    tw_printable(message, ending.message, sizeof ending.message);
    return ending;
}
