/* Reconnects. The client is the one to find that its schema or version is wrong, so a reconnect
 * takes over its slot only once it is ready. Until then the old session plays on. */
#include "server_state.h"

static const char REPLACED[] = "the same player connected again";

tw_reconnect *tw_reconnect_add(tw_server *server, tw_player_slot *slot, tw_connection *connection,
                               const char *name) {
    if (slot->reconnect_count == TW_MAX_RECONNECTS)
        tw_reconnect_close(server, slot, &slot->reconnects[0], TW_REASON_REPLACED, REPLACED);

    tw_reconnect *attempt = &slot->reconnects[slot->reconnect_count++];
    *attempt = (tw_reconnect){.connection = connection};
    tw_copy_text(attempt->name, sizeof attempt->name, name);
    tw_connection_admit(connection, slot);
    return attempt;
}

tw_reconnect *tw_reconnect_find(tw_player_slot *slot, const tw_connection *connection) {
    for (uint32_t i = 0; i < slot->reconnect_count; i++)
        if (slot->reconnects[i].connection == connection) return &slot->reconnects[i];
    return NULL;
}

static void forget(tw_player_slot *slot, tw_reconnect *attempt) {
    size_t later = (size_t)(slot->reconnects + --slot->reconnect_count - attempt);
    memmove(attempt, attempt + 1, later * sizeof *attempt);
}

void tw_reconnect_close(tw_server *server, tw_player_slot *slot, tw_reconnect *attempt,
                        tw_reason reason, const char *message) {
    tw_connection_cancel_shared(attempt->connection, server->level);
    tw_connection_close(attempt->connection, reason, message);
    tw_slot_log(server, slot, "reconnect_failed", reason, "failed to return: ", message);
    forget(slot, attempt);
}

bool tw_reconnect_finish(tw_server *server, tw_player_slot *slot, tw_reconnect *attempt) {
    tw_session *session = tw_session_create(server, attempt->connection);
    if (!session) return false;

    tw_reconnect ready = *attempt;
    while (slot->reconnects[0].connection != ready.connection)
        tw_reconnect_close(server, slot, &slot->reconnects[0], TW_REASON_REPLACED, REPLACED);
    forget(slot, &slot->reconnects[0]);

    tw_slot_disconnect(server, slot, TW_REASON_REPLACED, REPLACED);
    tw_slot_connect(server, slot, session, ready.name);
    tw_stream_restart(&slot->stream, session->connection);
    tw_slot_log(server, slot, "reconnect", TW_REASON_NONE, "returned from ", slot->address);
    return true;
}
