/* A client's side of the cookie exchange. Its connect goes to each of the server's addresses in
 * turn, and it stays with the first that replies. A listener keeps nothing for a connect without a
 * cookie, so the others are left with nothing to clean up. */
#include "enet/host.h"

void tw_connector_aim(tw_enet_host *host, const tw_wire_datagram *connect) {
    tw_udp_connector *connector = &host->connector;
    tw_peer_slot *slot = &host->slots[0];
    slot->connect_id = tw_wire_load(connect->commands + TW_CONNECT_ID_AT, sizeof slot->connect_id);
    if (connector->answered) return;
    slot->path.remote =
        connector->server.addresses[connector->attempts++ % connector->server.count];
}

bool tw_connector_handle_reply(tw_enet_host *host, const tw_udp_message *message) {
    static const uint8_t mark[] = TW_COOKIE_REPLY_MARK;
    tw_udp_connector *connector = &host->connector;
    tw_peer_slot *slot = &host->slots[0];
    const uint8_t *reply = message->data;
    if (slot->stage != TW_PEER_CONNECTING || message->size != TW_COOKIE_REPLY_SIZE ||
        memcmp(reply, mark, sizeof mark) != 0 || reply[TW_REPLY_KIND_AT] > TW_REPLY_FULL ||
        tw_wire_load(reply + TW_REPLY_ID_AT, sizeof slot->connect_id) != slot->connect_id ||
        !tw_address_list_has(&connector->server, &message->path.remote))
        return false;

    connector->answered = true;
    slot->path.remote = message->path.remote;
    slot->connect_id = randombytes_random(); /* further replies to that connect are stale */
    tw_address_format(&slot->path.remote, host->name);

    bool full = reply[TW_REPLY_KIND_AT] == TW_REPLY_FULL;
    uint32_t cookie = (uint32_t)tw_load_uint(reply + TW_REPLY_COOKIE_AT, sizeof cookie);
    if (full || !tw_bridge_connect(host->bridge, cookie)) {
        tw_host_reset_slot(host, 0);
        connector->has_ended = true;
        connector->ending = full ? TW_TRANSPORT_FULL : TW_TRANSPORT_DISCONNECTED;
    }
    return true;
}
