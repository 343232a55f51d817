/* Connection migration, after QUIC (RFC 9000, sections 8.2 and 9): a client whose address changes
 * keeps its connection. Its authentic datagrams count from wherever they come, but all that it is
 * sent keeps to the old path until both of these hold:
 *
 *  - The new path is validated: a challenge that was sent only there has come back from there. So
 *    nobody can aim the traffic at a third party.
 *  - The old path has gone silent while the client went on sending. So one who races copies of its
 *    packets to the server gains nothing, for as long as the originals arrive too.
 *
 * A challenge is a keyed hash of its path, so that false paths cannot crowd out the true one. */
#ifndef TW_CHANNEL_MIGRATION_H
#define TW_CHANNEL_MIGRATION_H

#include "base/bytes.h"
#include "channel/channel.h"

#include <sodium.h>

typedef struct tw_path_migration {
    uint64_t last_on_path_ns; /* when the path in use last brought anything, even a duplicate */
    uint32_t off_path_count;  /* authentic datagrams by other paths since then */

    uint8_t key[crypto_shorthash_KEYBYTES];
    uint64_t key_expiry_ns, next_challenge_ns;
    bool has_validated;
    uint8_t validated[crypto_shorthash_BYTES]; /* the challenge that has come back */
} tw_path_migration;

static inline void tw_path_migration_note_on_path(tw_path_migration *migration, uint64_t now_ns) {
    migration->last_on_path_ns = now_ns;
    migration->off_path_count = 0;
}

/* For a server: an authentic datagram, the newest so far, has come by another path. Returns
 * whether the connection has moved there. */
bool tw_path_migration_handle_datagram(tw_connection *connection, const tw_peer_path *path,
                                       uint32_t tag, tw_cursor payload);
/* For a client. */
void tw_path_migration_handle_challenge(tw_connection *connection, tw_cursor body);

#endif
