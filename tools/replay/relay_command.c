/* relay: its flags, its sockets and its clock. */
#include "commands.h"
#include "relay.h"
#include "spectator.h"

enum { DEFAULT_VIEWERS = 1000, DEFAULT_BUFFER_MIB = 256, MAX_DELAY_SECONDS = 24 * 60 * 60 };

/* A failure is told when it happens, though the relay may go on for its whole delay. */
static bool run(match_relay *relay, const relay_desc *desc) {
    bool announced = false, failed = false;
    for (relay_state state = RELAY_JOINING; state != RELAY_ENDED;) {
        tw_sleep_until(tw_now_ns() + TW_MILLISECOND);
        if (tw_stop_signals()) relay_stop(relay);
        state = relay_update(relay, tw_now_ns());

        tw_error err;
        failed = failed || !succeeded(relay_result(relay, &err), &err);
        if (state != RELAY_SERVING || announced || failed) continue;
        broadcast_announce(desc->listener, desc->web);
        announced = true;
    }
    return !failed;
}

static bool relay_from(const char *address, relay_desc desc) {
    tw_error err;
    match_relay *relay = NULL;
    tw_result result = broadcast_listen(&desc.broadcast, &desc.listener, &err);
    if (result == TW_OK) result = broadcast_listen_web(&desc.broadcast, &desc.web, &err);
    if (result == TW_OK)
        result =
            tw_enet_connect(&(tw_enet_desc){.address = address}, &desc.upstream.transport, &err);
    if (result == TW_OK) result = tw_queue_output(TW_QUEUE_STDOUT, &err);
    if (result == TW_OK) result = relay_create(&desc, &relay, &err);
    tw_catch_stop_signals();

    bool done = succeeded(result, &err) && run(relay, &desc);
    relay_destroy(relay);
    tw_transport_destroy(desc.upstream.transport);
    tw_transport_destroy(desc.listener);
    tw_transport_destroy(desc.web);
    return done;
}

int relay_command(int argc, char **argv) {
    relay_desc relay = {.upstream.name = "relay", .broadcast.max_clients = DEFAULT_VIEWERS};
    double delay = 0;
    uint32_t buffer_mib = DEFAULT_BUFFER_MIB;
    tw_setting flags[] = {
        [BROADCAST_SETTINGS] = {"delay", "SECONDS", "how late viewers see the match; required",
                                .number = &delay, .max = MAX_DELAY_SECONDS},
        {"buffer", "MIB", "the most memory for what is delayed", .u32 = &buffer_mib, .min = 1},
        {"viewer-password", "TEXT", "what viewers must know", .text = &relay.broadcast.password,
         .secret = true},
        owner_data_setting(&relay.owner_data),
        {0},
    };
    broadcast_settings(&relay.broadcast, flags);
    tw_setting joining[SPECTATOR_SETTINGS + 1];
    spectator_settings(&relay.upstream, joining);

    const tw_settings_desc desc = {
        .program = PROGRAM " relay",
        .arguments = "HOST[:PORT] --delay SECONDS",
        .summary = "Joins a server or another relay as a spectator, and serves the match late.",
        .example = PROGRAM " relay 127.0.0.1:24680 --delay 90 --bind :: --port 24690",
        .settings = flags,
        .more_settings = joining,
        .min_arguments = 1,
        .max_arguments = 1,
        .environment = "TICKWIRE_RELAY",
    };
    tw_settings *settings;
    int status = tw_settings_read(&desc, argc, argv, &settings);
    if (!settings) return status;

    relay.delay_ns = (uint64_t)(delay * (double)TW_SECOND);
    uint64_t buffer_bytes = (uint64_t)buffer_mib << 20;
    relay.buffer_bytes = buffer_bytes < SIZE_MAX / 2 ? (size_t)buffer_bytes : SIZE_MAX / 2;
    if (tw_settings_given(settings, "delay"))
        status = exit_status(relay_from(tw_settings_argument(settings, 0), relay));
    else
        status = wrong_usage("say how late viewers are to see the match, with --delay SECONDS");
    tw_settings_destroy(settings);
    return status;
}
