/* Admission, from a hello to the loading state: who the client is, whether it may join, and what
 * it is sent first. The client compares the schema and the game's version, not the server. */
#include "server_state.h"

#include "ecs/visibility.h"

#include <inttypes.h>

/* Where tokens bring ids of their own, the server counts in the upper half to keep clear of them.
 */
#define FIRST_ID_BESIDE_TOKENS (UINT64_C(1) << 63)

void tw_server_reserve_owner_ids(tw_server *server) {
    const tw_world *world = server->desc.world;
    server->ids_reserved_at = tw_world_replacements(world);
    if (server->takes_tokens) server->last_id = TW_MAX(server->last_id, FIRST_ID_BESIDE_TOKENS);

    tw_query all = tw_query_begin(world, &(tw_query_desc){.inactive = true});
    while (tw_query_next(&all))
        server->last_id = TW_MAX(server->last_id, tw_entity_owner(world, all.entity));
}

bool tw_server_is_token_id(const tw_server *server, tw_player player) {
    /* A backend's ids may be hashes, and so lie anywhere: only the start of the half is ours. */
    bool counted = player > FIRST_ID_BESIDE_TOKENS && player - FIRST_ID_BESIDE_TOKENS <= UINT32_MAX;
    return server->takes_tokens && !counted;
}

static tw_player next_id(const tw_server *server) {
    tw_player id = server->last_id + 1;
    while (id == 0 || tw_slot_find(&server->players, id) ||
           tw_player_find(server->desc.world, id) ||
           tw_endpoint_is_banned(server->endpoint, id, ""))
        id++;
    return id;
}

/* The slot that a token names, or else that a ticket is for. */
static tw_player_slot *claimed_slot(const tw_server *server, const tw_connection_info *info,
                                    const tw_hello *hello) {
    if (info->player) return tw_slot_find(&server->players, info->player);

    tw_player_slot *slot =
        tw_slot_find(&server->players, tw_load_uint(hello->ticket, TW_TICKET_PLAYER_BYTES));
    bool genuine = slot && tw_same_secret(slot->ticket, hello->ticket, sizeof slot->ticket);
    return genuine ? slot : NULL;
}

uint32_t tw_server_max_datagram(const tw_server *server, const tw_connection *connection) {
    uint32_t size = tw_connection_get_info(connection)->max_datagram;
    return server->desc.datagram_size ? TW_MIN(server->desc.datagram_size, size) : size;
}

/* One who returns has its place, unless it changes between playing and watching. */
static bool has_place(const tw_server *server, const tw_applicant *applicant, tw_error *why) {
    bool apart = server->desc.max_spectators > 0;
    uint32_t taken = 0;
    for (uint32_t i = 0; i < server->players.count; i++) {
        const tw_player_slot *slot = server->players.by_id[i];
        if (apart && slot->viewer.spectator != applicant->spectator) continue;
        if (slot->id == applicant->player) return true;
        taken++;
    }

    bool watches = apart && applicant->spectator;
    uint32_t places = watches ? server->desc.max_spectators : server->desc.max_clients;
    if (taken < places) return true;
    tw_fail(why, TW_ERR_LIMIT, "the server is full (%" PRIu32 " of %" PRIu32 "%s)", taken, places,
            watches ? " spectators" : "");
    return false;
}

/* TW_REASON_NONE when the applicant may come in. */
static tw_reason check_admission(tw_server *server, const tw_connection *connection,
                                 const tw_applicant *applicant, tw_error *why) {
    const tw_server_desc *desc = &server->desc;
    if (server->closed || (server->draining && !applicant->returning)) {
        tw_fail(why, TW_ERR_CLOSED, "%s",
                server->closed ? server->closing_message : "the server is shutting down");
        return TW_REASON_SHUTDOWN;
    }
    if (!has_place(server, applicant, why)) return TW_REASON_FULL;

    uint32_t room = tw_server_max_datagram(server, connection) - TW_INPUT_ACK_BYTES;
    if (tw_check_datagram_size(server->layout, room, why) != TW_OK) return TW_REASON_NARROW_PATH;

    if (desc->admit) tw_journal_log_applicant(server, applicant);
    server->in_callback = true;
    const char *refusal = desc->admit ? desc->admit(desc->game, applicant) : NULL;
    server->in_callback = false;
    if (!refusal) return TW_REASON_NONE;
    tw_fail(why, TW_ERR_CLOSED, "%s", refusal);
    return TW_REASON_REFUSED;
}

enum { MESSAGE_NUMBER_BITS = 36 };

static bool send_welcome(tw_server *server, tw_player_slot *slot, tw_connection *connection) {
    tw_welcome welcome = {
        .player = slot->id,
        .tick_rate = server->desc.tick_rate,
        .send_rate = server->desc.send_rate,
        .window = server->window,
        .game_version = server->game_version,
        .game_version_size = strlen(server->game_version),
        /* Each client has a range of its own, so not even a stale ticket makes one reuse a number.
         */
        .last_message = (uint64_t)slot->welcomes++ << MESSAGE_NUMBER_BITS,
    };
    memcpy(welcome.ticket, slot->ticket, sizeof welcome.ticket);

    tw_buffer *message = &server->message;
    tw_buffer_clear(message);
    tw_put_uint(message, TW_MESSAGE_WELCOME, 1);
    tw_welcome_write(message, &welcome);
    if (message->failed) return false;

    tw_connection_send_shared(connection, server->schema);
    tw_connection_send_message(connection, message->data, message->size);
    return true;
}

static void admit(tw_server *server, tw_connection *connection, const tw_applicant *applicant) {
    tw_player_slot *slot = tw_slot_add(server, applicant->player, applicant->spectator);
    tw_session *session = slot ? tw_session_create(server, connection) : NULL;
    if (session) tw_slot_connect(server, slot, session, applicant->name);
    if (!session || !send_welcome(server, slot, connection)) {
        tw_connection_close(connection, TW_REASON_MEMORY, NULL);
        if (slot) tw_slot_drop(server, slot, TW_REASON_MEMORY, TW_OUT_OF_MEMORY);
        return;
    }
    tw_slot_start_loading(server, slot);
    tw_slot_log(server, slot, "connect", TW_REASON_NONE, "connected from ", slot->address);
}

static void admit_reconnect(tw_server *server, tw_player_slot *slot, tw_connection *connection,
                            const char *name) {
    tw_reconnect *attempt = tw_reconnect_add(server, slot, connection, name);
    if (send_welcome(server, slot, connection))
        tw_reconnect_start_loading(server, slot, attempt);
    else
        tw_reconnect_close(server, slot, attempt, TW_REASON_MEMORY, TW_OUT_OF_MEMORY);
}

void tw_server_handle_hello(tw_server *server, tw_connection *connection, tw_cursor *in) {
    tw_hello hello;
    tw_error why;
    tw_result result = tw_hello_read(in, &hello, &why);
    if (result != TW_OK) {
        tw_reason reason = result == TW_ERR_VERSION ? TW_REASON_VERSION : TW_REASON_PROTOCOL;
        tw_connection_close(connection, reason, why.message);
        return;
    }

    const tw_connection_info *info = tw_connection_get_info(connection);
    tw_player ticket_holder = tw_load_uint(hello.ticket, TW_TICKET_PLAYER_BYTES);
    if (!info->player && tw_endpoint_is_banned(server->endpoint, ticket_holder, "")) {
        tw_connection_close(connection, TW_REASON_BANNED, NULL);
        return;
    }

    tw_player_slot *slot = claimed_slot(server, info, &hello);
    bool needs_id = !slot && !info->player;
    if (server->ids_reserved_at != tw_world_replacements(server->desc.world))
        tw_server_reserve_owner_ids(server);
    tw_applicant applicant = {
        .player = needs_id ? next_id(server) : (slot ? slot->id : info->player),
        .name = hello.name,
        .address = info->address,
        .spectator = info->spectator,
        .returning = slot != NULL,
    };

    tw_reason refusal = check_admission(server, connection, &applicant, &why);
    if (refusal != TW_REASON_NONE) {
        tw_connection_close(connection, refusal, why.message);
        return;
    }
    if (needs_id) server->last_id = applicant.player;
    if (slot)
        admit_reconnect(server, slot, connection, hello.name);
    else
        admit(server, connection, &applicant);
}
