/* Which calls a game may make while the server or its world is calling the game. */
#include "server_state.h"

#include "ecs/tick.h"

tw_result tw_server_require_unlocked(const tw_server *server, const char *action, tw_error *err) {
    if (server->in_callback)
        return tw_fail(err, TW_ERR_ARGUMENT, "cannot %s from `admit` or `ended`", action);
    return tw_world_require_unlocked(server->desc.world, action, err);
}

tw_result tw_server_require_idle(const tw_server *server, const char *action, tw_error *err) {
    tw_result result = tw_world_require_idle(server->desc.world, action, err);
    return result == TW_OK ? tw_server_require_unlocked(server, action, err) : result;
}

bool tw_server_refused(const tw_server *server, tw_result result, const tw_error *why) {
    if (result != TW_OK) tw_log(&server->desc.logger, TW_LOG_ERROR, "%s", why->message);
    return result != TW_OK;
}
