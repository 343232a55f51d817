#include "migration.h"

#include "endpoint.h"

#include <string.h>

enum {
    CHALLENGE_BYTES = crypto_shorthash_BYTES,
    FRAME_BYTES = 1 + CHALLENGE_BYTES,
    /* Neither a few losses in a row on the old path nor a pause of the client is silence. */
    SILENCE_DATAGRAMS = 6
};
static const uint64_t SILENCE_NS = 250 * TW_MILLISECOND;
static const uint64_t CHALLENGE_PERIOD_NS = 50 * TW_MILLISECOND;
static const uint64_t KEY_LIFETIME_NS = 10 * TW_SECOND;

/* Returns the packet's size. */
static size_t seal_frame(tw_connection *connection, tw_channel_frame frame,
                         const uint8_t *challenge, uint8_t packet[TW_SEAL_OVERHEAD + FRAME_BYTES]) {
    packet[TW_SEAL_HEAD] = (uint8_t)frame;
    memcpy(packet + TW_SEAL_HEAD + 1, challenge, CHALLENGE_BYTES);
    return tw_seal_datagram(&connection->session.tx, TW_CONTROL_TAG, packet, FRAME_BYTES);
}

void tw_path_migration_handle_challenge(tw_connection *connection, tw_cursor body) {
    const uint8_t *challenge = tw_take_bytes(&body, CHALLENGE_BYTES);
    if (!challenge || connection->endpoint->is_server) return;
    uint8_t packet[TW_SEAL_OVERHEAD + FRAME_BYTES];
    size_t size = seal_frame(connection, TW_FRAME_PATH_RESPONSE, challenge, packet);
    tw_connection_transmit(connection, TW_DELIVERY_DATAGRAM, packet, size);
}

static void send_challenge(tw_connection *connection, const tw_peer_path *path,
                           const uint8_t *challenge) {
    uint8_t packet[TW_SEAL_OVERHEAD + FRAME_BYTES];
    size_t size = seal_frame(connection, TW_FRAME_PATH_CHALLENGE, challenge, packet);
    connection->transport->send_on_path(connection->transport, connection->peer, path, packet,
                                        size);
    connection->migration.next_challenge_ns = connection->endpoint->now_ns + CHALLENGE_PERIOD_NS;
}

static void migrate(tw_connection *connection, const tw_peer_path *path) {
    tw_endpoint *endpoint = connection->endpoint;
    tw_connection_info *info = &connection->info;
    connection->transport->migrate(connection->transport, connection->peer, path);
    connection->migration = (tw_path_migration){.last_on_path_ns = endpoint->now_ns};
    endpoint->stats.migrations++;

    bool same_address = strncmp(info->address, path->address, sizeof info->address) == 0;
    tw_copy_text(info->address, sizeof info->address, path->address);
    info->local = path->local;
    if (!same_address) endpoint->ops->handle_new_address(connection);
}

static bool is_response(uint32_t tag, tw_cursor payload, const uint8_t *challenge) {
    return tag == TW_CONTROL_TAG && payload.size == FRAME_BYTES &&
           payload.data[0] == TW_FRAME_PATH_RESPONSE &&
           sodium_memcmp(payload.data + 1, challenge, CHALLENGE_BYTES) == 0;
}

bool tw_path_migration_handle_datagram(tw_connection *connection, const tw_peer_path *path,
                                       uint32_t tag, tw_cursor payload) {
    tw_path_migration *migration = &connection->migration;
    uint64_t now_ns = connection->endpoint->now_ns;
    if (!connection->transport->send_on_path || !connection->transport->migrate) return false;

    /* A proof is for now: the client may since have left that address to somebody else. */
    if (now_ns >= migration->key_expiry_ns) {
        crypto_shorthash_keygen(migration->key);
        migration->key_expiry_ns = now_ns + KEY_LIFETIME_NS;
        migration->has_validated = false;
    }
    uint8_t challenge[CHALLENGE_BYTES];
    crypto_shorthash(challenge, (const uint8_t *)path, sizeof *path, migration->key);
    if (is_response(tag, payload, challenge)) {
        memcpy(migration->validated, challenge, sizeof challenge);
        migration->has_validated = true;
    }

    bool silent = ++migration->off_path_count >= SILENCE_DATAGRAMS &&
                  now_ns - migration->last_on_path_ns >= SILENCE_NS;
    if (silent && migration->has_validated &&
        memcmp(migration->validated, challenge, sizeof challenge) == 0) {
        migrate(connection, path);
        return true;
    }
    if (now_ns >= migration->next_challenge_ns && payload.size >= FRAME_BYTES)
        send_challenge(connection, path, challenge); /* which is no larger than what drew it */
    return false;
}
