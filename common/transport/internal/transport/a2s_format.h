/* A2S packets, as bytes. docs/server-queries.md has the layout. */
#ifndef TW_TRANSPORT_A2S_FORMAT_H
#define TW_TRANSPORT_A2S_FORMAT_H

#include "base/bytes.h"

#include <tickwire/a2s.h>

TW_BEGIN_API

enum {
    TW_A2S_MAX_PACKET = 1400,
    TW_A2S_MAX_REQUEST = 29,
    TW_A2S_CHALLENGE_SIZE = 9, /* of the whole packet; no request is shorter */
    TW_A2S_MAX_PARTS = 64
};
#define TW_A2S_NO_CHALLENGE UINT32_MAX

/* A packet's fifth byte. */
typedef enum tw_a2s_kind {
    TW_A2S_ASK_INFO = 'T',
    TW_A2S_ASK_PLAYERS = 'U',
    TW_A2S_ASK_RULES = 'V',
    TW_A2S_CHALLENGE = 'A',
    TW_A2S_INFO = 'I',
    TW_A2S_PLAYERS = 'D',
    TW_A2S_RULES = 'E'
} tw_a2s_kind;

typedef struct tw_a2s_request {
    tw_a2s_kind kind;
    uint32_t challenge;
} tw_a2s_request;

/* ---- A server's side ---- */

bool tw_a2s_read_request(const uint8_t *data, size_t size, tw_a2s_request *out);
void tw_a2s_write_challenge(uint32_t challenge, uint8_t out[TW_A2S_CHALLENGE_SIZE]);
/* Each appends a whole reply. */
void tw_a2s_write_info(const tw_a2s_status *status, uint32_t port, tw_buffer *out);
void tw_a2s_write_players(const tw_a2s_status *status, tw_buffer *out);
void tw_a2s_write_rules(tw_buffer *out);
/* Writes one of the datagrams of at most `mtu` bytes that carry a reply: the reply itself if it
 * fits. Returns the size, or 0 past the last. */
size_t tw_a2s_write_part(tw_cursor reply, uint32_t id, uint32_t number, size_t mtu,
                         uint8_t out[TW_A2S_MAX_PACKET]);

/* ---- A client's side ---- */

size_t tw_a2s_write_request(tw_a2s_request request, uint8_t out[TW_A2S_MAX_REQUEST]);

/* Puts a split reply together. Starts zeroed but for the buffers' allocator. */
typedef struct tw_a2s_reassembly {
    uint32_t id, total, count;
    uint32_t starts[TW_A2S_MAX_PARTS], sizes[TW_A2S_MAX_PARTS]; /* in `parts`; 0 is yet to come */
    tw_buffer parts, whole;
} tw_a2s_reassembly;

/* True when a reply is whole. `out` then starts at its kind, and lasts until the next call. */
bool tw_a2s_reassemble(tw_a2s_reassembly *reassembly, const uint8_t *data, size_t size,
                       tw_cursor *out);
/* These take what follows the kind, and return false if it is malformed. */
bool tw_a2s_read_info(tw_cursor body, tw_a2s_status *out);
bool tw_a2s_read_players(tw_cursor body, tw_a2s_player out[TW_A2S_MAX_PLAYERS],
                         uint32_t *out_count);

TW_END_API
#endif
