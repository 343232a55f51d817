#include "broadcast.h"

#include "tool.h"

void broadcast_settings(broadcast_options *options, tw_setting out[BROADCAST_SETTINGS]) {
    options->bind = "127.0.0.1";
    options->port = TW_DEFAULT_PORT;
    out[0] = (tw_setting){"bind", "ADDRESS", "where to listen; :: is everywhere",
                          .text = &options->bind, .guard = true};
    out[1] =
        (tw_setting){"port", "N", "0 takes a free one", .u32 = &options->port, .max = UINT16_MAX};
    out[2] = (tw_setting){"max-clients", "N", "how many may watch", .u32 = &options->max_clients,
                          .min = 1};
    out[3] = (tw_setting){"web", "ADDRESS:PORT", "take viewers in browsers, over WebSocket",
                          .text = &options->web.address};
    out[4] =
        (tw_setting){"web-root", "FOLDER", "serve a page there too, and all else in this folder",
                     .text = &options->web.root};
    out[5] = (tw_setting){"web-origins", "LIST", "other sites whose pages may connect",
                          .text = &options->web.origins};
    out[6] = (tw_setting){"web-proxy", "ADDRESS", "the reverse proxy that sends X-Forwarded-For",
                          .text = &options->web.proxy};
}

tw_result broadcast_listen(const broadcast_options *options, tw_transport **out, tw_error *err) {
    char address[TW_ADDRESS_TEXT_SIZE];
    const tw_enet_desc desc = {.address = tw_address_join(options->bind, options->port, address),
                               .max_clients = options->max_clients,
                               .logger = warning_logger()};
    return tw_enet_listen(&desc, out, err);
}

tw_result broadcast_listen_web(const broadcast_options *options, tw_transport **out,
                               tw_error *err) {
    tw_websocket_desc desc = options->web;
    desc.max_clients = options->max_clients;
    desc.logger = warning_logger();
    *out = NULL;
    if (desc.address) return tw_websocket_listen(&desc, out, err);
    if (!desc.root && !desc.origins && !desc.proxy) return TW_OK;
    return tw_fail(err, TW_ERR_ARGUMENT, "--web-root, --web-origins and --web-proxy need --web");
}

void broadcast_announce(const tw_transport *udp, const tw_transport *web) {
    printf("listening on %s\n", udp->name);
    if (web) printf("taking browsers at http://%s/\n", web->name);
    fflush(stdout);
}

tw_server_desc broadcast_desc(const broadcast_options *options, const tw_replay *replay) {
    return (tw_server_desc){
        .world = tw_replay_mirror(replay),
        .tick_rate = tw_replay_get_info(replay)->tick_rate,
        .max_clients = options->max_clients,
        .grace_ms = TW_NO_GRACE,
        .admission = {.password = options->password, .allow_spectators = true},
        .interest.prediction_radius = -1, /* a recording has no inputs to predict by */
        .logger = warning_logger(),
    };
}

tw_result broadcast_events(const tw_replay *replay, bool private_too, tw_error *err) {
    const tw_replay_tick *tick = tw_replay_current(replay);
    for (uint32_t i = 0; i < tick->event_count; i++) {
        tw_event event = tick->events[i];
        if (!private_too && tw_audience_is_private(&event.audience)) continue;
        event.audience = tw_to_everyone();
        if (tw_event_post(tw_replay_mirror(replay), &event) != TW_OK)
            return tw_fail(err, TW_ERR_MEMORY, "out of memory");
    }
    return TW_OK;
}

/* A recording is played whole, though a reference in it may be null or name what it lacks. And a
 * viewer may have the id of a recorded player, without being that player. */
tw_result broadcast_tick(tw_server *server, uint64_t now_ns, tw_error *err) {
    const tw_visibility always = {.seen = TW_SEEN_ALWAYS};
    tw_world *world = tw_server_world(server);
    tw_result result = TW_OK;
    for (tw_entity entity = 0; result == TW_OK && (entity = tw_entity_next(world, entity));) {
        if (tw_entity_owner(world, entity)) tw_entity_set_owner(world, entity, 0);
        result = tw_server_set_visibility(server, entity, &always, err);
    }
    return result == TW_OK ? tw_server_tick(server, now_ns, err) : result;
}
