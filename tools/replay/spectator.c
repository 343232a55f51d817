#include "spectator.h"

void spectator_settings(tw_client_desc *desc, tw_setting out[SPECTATOR_SETTINGS + 1]) {
    tw_credentials *credentials = &desc->credentials;
    credentials->spectator = true;
    desc->logger = warning_logger();
    out[0] =
        (tw_setting){"name", "TEXT", "what the server calls this spectator", .text = &desc->name};
    out[1] = (tw_setting){"password", "TEXT", "the server's, or its spectators'",
                          .text = &credentials->password, .secret = true};
    out[2] = (tw_setting){"token", "TEXT", "a spectator's token", .text = &credentials->token,
                          .secret = true};
    out[3] = (tw_setting){"server-key", "KEY", "refuse a server with any other",
                          .text = &credentials->server_key};
    out[4] = (tw_setting){0};
}

tw_result spectator_result(const tw_client *client, tw_error *err) {
    const tw_ending *ending = tw_client_ending(client);
    bool meant = ending->reason == TW_REASON_SHUTDOWN || ending->reason == TW_REASON_LEFT;
    return meant && tw_client_mirror(client) ? TW_OK
                                             : tw_fail(err, TW_ERR_CLOSED, "%s", ending->message);
}
