/* The ticket (reconnect token): the server's secret, and the state of the client's stream, with
 * which the next client neither misses nor repeats a reliable event or message.
 *
 * That state is a u16 size, a CRC-32 of the secret and the state, and the state. A ticket that was
 * put together from its `bytes` alone fails the check, and has none. */
#include "client_state.h"

enum { SIZE_BYTES = 2, CRC_BYTES = 4, HEAD_BYTES = SIZE_BYTES + CRC_BYTES };

_Static_assert(sizeof((tw_ticket){0}.bytes) == TW_TICKET_SIZE, "the secret is sent as it is");

static uint32_t checksum(const tw_ticket *ticket, size_t size) {
    uint32_t crc = tw_crc32(0, ticket->bytes, sizeof ticket->bytes);
    return tw_crc32(crc, ticket->state + HEAD_BYTES, size);
}

tw_ticket tw_client_ticket(const tw_client *client) {
    tw_ticket ticket = {0};
    memcpy(ticket.bytes, client->ticket, sizeof ticket.bytes);
    if (tw_load_uint(ticket.bytes, TW_TICKET_PLAYER_BYTES) == 0) return ticket;

    size_t size = tw_stream_save(&client->stream, ticket.state + HEAD_BYTES,
                                 sizeof ticket.state - HEAD_BYTES);
    tw_store_uint(ticket.state, size, SIZE_BYTES);
    tw_store_uint(ticket.state + SIZE_BYTES, checksum(&ticket, size), CRC_BYTES);
    return ticket;
}

tw_result tw_client_use_ticket(tw_client *client, const tw_ticket *ticket, tw_error *err) {
    memcpy(client->ticket, ticket->bytes, sizeof client->ticket);
    size_t size = (size_t)tw_load_uint(ticket->state, SIZE_BYTES);
    if (size > sizeof ticket->state - HEAD_BYTES ||
        tw_load_uint(ticket->state + SIZE_BYTES, CRC_BYTES) != checksum(ticket, size))
        return TW_OK;

    tw_cursor saved = {.data = ticket->state + HEAD_BYTES, .size = size};
    return tw_stream_load(&client->stream, saved) == TW_ERR_MEMORY ? tw_no_memory(err) : TW_OK;
}
