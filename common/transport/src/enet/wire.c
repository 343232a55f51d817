#include "transport/wire.h"

enum { CHANNEL_AT = 1, SEQUENCE_AT = 2 };

/* Without the payload; 0 for a command that Tickwire does not send. */
static size_t command_size(uint8_t type) {
    switch (type) {
    case TW_WIRE_PING: return 4;
    case TW_WIRE_RELIABLE: return 6;
    case TW_WIRE_ACK:
    case TW_WIRE_DISCONNECT:
    case TW_WIRE_DISCONNECT_NOW:
    case TW_WIRE_UNSEQUENCED: return 8;
    case TW_WIRE_BANDWIDTH_LIMIT: return 12;
    case TW_WIRE_THROTTLE: return 16;
    case TW_WIRE_VERIFY_CONNECT: return 44;
    default: return 0;
    }
}

bool tw_wire_take(tw_wire_datagram *datagram, tw_wire_command *out) {
    const uint8_t *bytes = datagram->commands;
    size_t size = datagram->size ? command_size(bytes[0]) : 0, payload_size = 0;
    if (size == 0 || size > datagram->size) return false;

    if (bytes[0] == TW_WIRE_RELIABLE || bytes[0] == TW_WIRE_UNSEQUENCED) {
        payload_size = tw_wire_load(bytes + size - TW_WIRE_WORD, TW_WIRE_WORD);
        size += payload_size;
        if (bytes[CHANNEL_AT] != 0 || payload_size == 0 || size > datagram->size) return false;
    }
    *out = (tw_wire_command){(tw_wire_type)bytes[0], bytes, size, payload_size};
    datagram->commands += size;
    datagram->size -= size;
    return true;
}

tw_wire_kind tw_wire_parse(const uint8_t *data, size_t size, tw_wire_datagram *out) {
    if (size <= TW_WIRE_TIMED_HEADER) return TW_WIRE_IS_JUNK;
    uint16_t header = (uint16_t)tw_wire_load(data, TW_WIRE_WORD);
    if (header & TW_WIRE_COMPRESSED) return TW_WIRE_IS_JUNK;

    size_t header_size = header & TW_WIRE_TIMED ? TW_WIRE_TIMED_HEADER : TW_WIRE_WORD;
    *out = (tw_wire_datagram){.header = header,
                              .time = (uint16_t)tw_wire_load(data + TW_WIRE_WORD, TW_WIRE_WORD),
                              .commands = data + header_size,
                              .size = size - header_size};
    if ((header & TW_WIRE_ID_MASK) == TW_WIRE_ID_MASK) {
        bool connect = out->size == TW_CONNECT_SIZE && out->commands[0] == TW_WIRE_CONNECT;
        out->count = 1;
        return connect ? TW_WIRE_IS_CONNECT : TW_WIRE_IS_JUNK;
    }

    tw_wire_datagram rest = *out;
    tw_wire_command command;
    while (out->count < TW_WIRE_MAX_COMMANDS && tw_wire_take(&rest, &command)) out->count++;
    return rest.size == 0 ? TW_WIRE_IS_TRAFFIC : TW_WIRE_IS_JUNK;
}

bool tw_wire_within_window(tw_wire_datagram datagram, uint16_t delivered) {
    for (tw_wire_command command; tw_wire_take(&datagram, &command);) {
        if (command.type != TW_WIRE_RELIABLE) continue;
        uint16_t ahead =
            (uint16_t)(tw_wire_load(command.bytes + SEQUENCE_AT, TW_WIRE_WORD) - delivered);
        bool repeat = ahead > UINT16_MAX / 2; /* which ENet acknowledges again, and does not keep */
        if (ahead > TW_RELIABLE_WINDOW && !repeat) return false;
    }
    return true;
}
