/* An ENet datagram is a peer id with flags, a time if a flag says so, and then commands, each of a
 * fixed size but for the payload of those that carry one. Numbers are big-endian. */
#include "transport/filter.h"

#include "base/bytes.h"

#include <enet/enet.h>

enum {
    RELIABLY = ENET_PROTOCOL_COMMAND_FLAG_ACKNOWLEDGE,
    UNSEQUENCED = ENET_PROTOCOL_COMMAND_FLAG_UNSEQUENCED,
    WORD_SIZE = 2
};

static uint16_t load_word(const uint8_t *from) {
    return (uint16_t)(from[0] << 8 | from[1]);
}

static size_t header_size(const uint8_t *data) {
    bool timed = load_word(data) & ENET_PROTOCOL_HEADER_FLAG_SENT_TIME;
    return timed ? sizeof(ENetProtocolHeader) : WORD_SIZE;
}

tw_raw_kind tw_filter_classify(const uint8_t *data, size_t size, uint32_t *out_peer) {
    if (size < WORD_SIZE || size <= header_size(data)) return TW_RAW_JUNK;
    if (load_word(data) & ENET_PROTOCOL_HEADER_FLAG_COMPRESSED) return TW_RAW_JUNK;

    *out_peer = load_word(data) & ENET_PROTOCOL_MAXIMUM_PEER_ID;
    if (*out_peer != ENET_PROTOCOL_MAXIMUM_PEER_ID) return TW_RAW_TRAFFIC;

    bool connect = size == header_size(data) + sizeof(ENetProtocolConnect) &&
                   data[header_size(data)] == (ENET_PROTOCOL_COMMAND_CONNECT | RELIABLY);
    return connect ? TW_RAW_CONNECT : TW_RAW_JUNK;
}

/* The length of a payload is the last word of its command. */
static bool skip_payload(tw_cursor *cursor, const ENetProtocolCommandHeader *command) {
    uint16_t length = load_word(cursor->data + cursor->at - WORD_SIZE);
    return command->channelID == 0 && length > 0 && tw_take_bytes(cursor, length);
}

static bool within_window(const ENetProtocolCommandHeader *command, uint16_t delivered) {
    uint16_t ahead = (uint16_t)(ENET_NET_TO_HOST_16(command->reliableSequenceNumber) - delivered);
    bool repeat = ahead > UINT16_MAX / 2; /* which ENet acknowledges again, and does not keep */
    return ahead <= TW_RELIABLE_WINDOW || repeat;
}

static bool take_command(tw_cursor *cursor, uint16_t delivered) {
    uint8_t number = cursor->data[cursor->at] & ENET_PROTOCOL_COMMAND_MASK;
    if (number == ENET_PROTOCOL_COMMAND_NONE || number >= ENET_PROTOCOL_COMMAND_COUNT) return false;

    const ENetProtocolCommandHeader *command =
        (const void *)tw_take_bytes(cursor, enet_protocol_command_size(number));
    if (!command) return false;

    switch (command->command) {
    case ENET_PROTOCOL_COMMAND_SEND_UNSEQUENCED | UNSEQUENCED: return skip_payload(cursor, command);
    case ENET_PROTOCOL_COMMAND_SEND_RELIABLE | RELIABLY:
        return within_window(command, delivered) && skip_payload(cursor, command);
    case ENET_PROTOCOL_COMMAND_ACKNOWLEDGE:
    case ENET_PROTOCOL_COMMAND_VERIFY_CONNECT | RELIABLY:
    case ENET_PROTOCOL_COMMAND_DISCONNECT | RELIABLY:
    case ENET_PROTOCOL_COMMAND_DISCONNECT | UNSEQUENCED:
    case ENET_PROTOCOL_COMMAND_PING | RELIABLY:
    case ENET_PROTOCOL_COMMAND_BANDWIDTH_LIMIT | RELIABLY:
    case ENET_PROTOCOL_COMMAND_THROTTLE_CONFIGURE | RELIABLY: return true;
    default: return false;
    }
}

bool tw_filter_commands(const uint8_t *data, size_t size, uint16_t delivered) {
    tw_cursor cursor = {.data = data, .size = size, .at = header_size(data)};
    for (uint32_t count = 0; cursor.at < size; count++) {
        if (count == ENET_PROTOCOL_MAXIMUM_PACKET_COMMANDS) return false;
        if (!take_command(&cursor, delivered)) return false;
    }
    return true;
}
