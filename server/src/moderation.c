/* What an operator does to players: bans, mutes, and limits that change while the server runs. */
#include "server_state.h"

#include <inttypes.h>

void tw_server_drop_banned(tw_server *server) {
    for (uint32_t i = server->players.count; i-- > 0;) {
        tw_player_slot *slot = server->players.by_id[i];
        const char *message = tw_endpoint_ban_message(server->endpoint, slot->id, slot->address);
        if (message) tw_server_remove_players(server, slot, TW_REASON_BANNED, message);
    }
}

tw_result tw_server_ban(tw_server *server, const tw_ban_desc *desc, tw_error *err) {
    tw_result result = tw_server_require_unlocked(server, "ban anybody", err);
    if (result != TW_OK) return result;

    tw_ban_desc ban = *desc;
    tw_player_slot *slot = tw_slot_find(&server->players, ban.player);
    tw_ban_desc earlier = {0};
    bool was_banned = false;
    for (uint32_t cursor = 0;
         ban.player && !slot && !was_banned && tw_server_next_ban(server, &cursor, &earlier);)
        was_banned = earlier.player == ban.player;
    if (!ban.name) ban.name = slot ? slot->name : was_banned ? earlier.name : NULL;

    /* Without a token, the player would come back under a new id. */
    bool has_lasting_id = slot ? slot->by_token : tw_server_is_token_id(server, ban.player);
    if (ban.player && !ban.address && !has_lasting_id) {
        if (!slot && !was_banned) {
            return tw_fail(err, TW_ERR_NOT_FOUND,
                           "there is no player %" PRIu64 "; ban one who has left by its address",
                           ban.player);
        }
        ban.address = slot ? slot->address : earlier.address;
    }

    result = tw_endpoint_ban(server->endpoint, &ban, err);
    if (result == TW_OK) tw_server_drop_banned(server);
    return result;
}

tw_result tw_server_ban_player(tw_server *server, tw_player player, tw_error *err) {
    return tw_server_ban(server, &(tw_ban_desc){.player = player}, err);
}

tw_result tw_server_ban_address(tw_server *server, const char *address, tw_error *err) {
    return tw_server_ban(server, &(tw_ban_desc){.address = address}, err);
}

void tw_server_unban_player(tw_server *server, tw_player player) {
    tw_endpoint_unban(server->endpoint, player, "");
}

void tw_server_unban_address(tw_server *server, const char *address) {
    tw_endpoint_unban(server->endpoint, 0, address);
}

bool tw_server_next_ban(const tw_server *server, uint32_t *cursor, tw_ban_desc *out) {
    return tw_endpoint_next_ban(server->endpoint, cursor, out);
}

/* `muted_count` when it is not there. */
static uint32_t find_muted(const tw_server *server, tw_player player) {
    uint32_t at = 0;
    while (at < server->muted_count && server->muted[at] != player) at++;
    return at;
}

bool tw_server_is_muted(const tw_server *server, tw_player player) {
    return find_muted(server, player) < server->muted_count;
}

tw_result tw_server_set_muted(tw_server *server, tw_player player, bool muted, tw_error *err) {
    tw_result result = tw_server_require_unlocked(server, "mute a player", err);
    if (result != TW_OK) return result;

    uint32_t at = find_muted(server, player);
    if (at < server->muted_count) {
        if (!muted) server->muted[at] = server->muted[--server->muted_count];
        return TW_OK;
    }

    tw_player_slot *slot;
    result = tw_slot_require(&server->players, player, &slot, err);
    if (result != TW_OK || !muted) return result;
    if (!tw_reserve(&server->desc.allocator, &server->muted, &server->muted_capacity,
                    (size_t)at + 1, sizeof *server->muted))
        return tw_no_memory(err);
    server->muted[server->muted_count++] = player;
    return TW_OK;
}

void tw_server_set_limits(tw_server *server, uint32_t max_clients, const tw_limits *limits) {
    if (max_clients) server->desc.max_clients = max_clients;
    if (!limits) return;
    server->desc.limits =
        tw_limits_resolve(*limits, server->desc.max_clients + server->desc.max_spectators);
    tw_endpoint_set_limits(server->endpoint, &server->desc.limits);
}
