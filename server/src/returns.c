/* Tries to return to a seat. The client is the one to find that its schema or version is wrong, so
 * a try takes the seat only once it is ready. Until then it disturbs nobody. */
#include "server_state.h"

static const char REPLACED[] = "the same player connected again";

tw_return *tw_return_add(tw_server *server, tw_seat *seat, tw_connection *connection,
                         const char *name) {
    if (seat->return_count == TW_MAX_RETURNS)
        tw_return_close(server, seat, &seat->returns[0], TW_REASON_REPLACED, REPLACED);

    tw_return *attempt = &seat->returns[seat->return_count++];
    *attempt = (tw_return){.connection = connection};
    tw_copy_text(attempt->name, sizeof attempt->name, name);
    tw_connection_admit(connection, seat);
    return attempt;
}

tw_return *tw_return_find(tw_seat *seat, const tw_connection *connection) {
    for (uint32_t i = 0; i < seat->return_count; i++)
        if (seat->returns[i].connection == connection) return &seat->returns[i];
    return NULL;
}

static void forget(tw_seat *seat, tw_return *attempt) {
    size_t later = (size_t)(seat->returns + --seat->return_count - attempt);
    memmove(attempt, attempt + 1, later * sizeof *attempt);
}

void tw_return_close(tw_server *server, tw_seat *seat, tw_return *attempt, tw_reason reason,
                     const char *message) {
    tw_connection_close(attempt->connection, reason, message);
    tw_seat_log(server, seat, "failed to return: ", message);
    forget(seat, attempt);
}

bool tw_return_finish(tw_server *server, tw_seat *seat, tw_return *attempt) {
    tw_session *session = tw_session_create(server, attempt->connection);
    if (!session) return false;

    tw_return ready = *attempt;
    while (seat->returns[0].connection != ready.connection)
        tw_return_close(server, seat, &seat->returns[0], TW_REASON_REPLACED, REPLACED);
    forget(seat, &seat->returns[0]);

    tw_seat_disconnect(server, seat, TW_REASON_REPLACED, REPLACED);
    tw_seat_connect(server, seat, session, ready.name);
    tw_seat_log(server, seat, "returned from ", seat->address);
    return true;
}
