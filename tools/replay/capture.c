/* capture: a spectator with no game, which takes the schema from the server and records it all. */
#include "commands.h"
#include "destination.h"
#include "spectator.h"

typedef struct capture_options {
    const char *address, *output;
    bool force;
    uint64_t ticks;
    tw_client_desc client;
} capture_options;

static tw_result start_recording(tw_client *client, const capture_options *options, tw_error *err) {
    const tw_recorder_desc desc = {
        .path = is_pipe(options->output) ? NULL : options->output,
        .overwrite = options->force,
        .sink = stream_sink(stdout),
        .metadata = &(tw_metadata){"server", options->address},
        .metadata_count = 1,
        .wait_for_disk = true, /* a served recording may come far faster than real time */
    };
    return tw_client_record(client, &desc, err);
}

/* Until the connection ends. */
static tw_result watch(tw_client *client, uint64_t tick_limit, tw_error *err) {
    progress_meter progress = {.verb = "capturing"};
    bool leaving = false;
    tw_result result;
    while ((result = tw_client_update(client, tw_now_ns(), err)) == TW_OK) {
        uint64_t ticks = tw_client_get_stats(client).ticks_applied;
        progress_update(&progress, ticks, tick_limit);

        bool enough =
            tw_stop_signals() || (tick_limit > 0 && ticks >= tick_limit) || !output_open();
        if (enough && !leaving) tw_client_leave(client);
        leaving |= enough;
        tw_sleep_until(tw_now_ns() + TW_MILLISECOND);
    }
    progress_end(&progress);
    return result == TW_ERR_CLOSED ? spectator_result(client, err) : result;
}

static bool record(tw_client *client, const capture_options *options) {
    tw_error err;
    tw_catch_stop_signals();
    if (!succeeded(tw_queue_output(0, &err), &err)) return false;
    if (!succeeded(start_recording(client, options, &err), &err)) return false;

    bool watched = succeeded(watch(client, options->ticks, &err), &err);
    if (!tw_client_mirror(client)) return false;

    tw_result result = tw_client_stop_recording(client, &err);
    if (!output_open()) return watched;
    if (!succeeded(result, &err)) return false;

    const tw_client_stats stats = tw_client_get_stats(client);
    warn("captured %" PRIu64 " ticks, %" PRIu64 " of them complete", stats.ticks_applied,
         stats.ticks_complete);
    return watched;
}

static bool capture(const capture_options *options) {
    if (!check_destination(options->output, options->force)) return false;

    tw_error err;
    tw_client *client = NULL;
    tw_client_desc desc = options->client;
    tw_result result =
        tw_enet_connect(&(tw_enet_desc){.address = options->address}, &desc.transport, &err);
    if (result == TW_OK) result = tw_client_create(&desc, &client, &err);

    bool captured = succeeded(result, &err) && record(client, options);
    tw_client_destroy(client);
    tw_transport_destroy(desc.transport);
    return captured;
}

int capture_command(int argc, char **argv) {
    capture_options options = {.client.name = "capture"};
    tw_setting joining[SPECTATOR_SETTINGS + 1];
    spectator_settings(&options.client, joining);
    const tw_setting flags[] = {
        output_setting(&options.output),
        force_setting(&options.force),
        {"ticks", "N", "leave after this many; 0 is when the match ends", .u64 = &options.ticks},
        {0},
    };
    const tw_settings_desc desc = {
        .program = PROGRAM " capture",
        .arguments = "HOST[:PORT] -o FILE",
        .summary = "Joins any Tickwire server that admits spectators, and records it.",
        .example = PROGRAM " capture 127.0.0.1:24680 -o match.twr",
        .settings = flags,
        .more_settings = joining,
        .min_arguments = 1,
        .max_arguments = 1,
        .environment = "TICKWIRE_CAPTURE",
    };

    tw_settings *settings;
    int status = tw_settings_read(&desc, argc, argv, &settings);
    if (!settings) return status;

    options.address = tw_settings_argument(settings, 0);
    status = options.output ? exit_status(capture(&options)) : missing_output();
    tw_settings_destroy(settings);
    return status;
}
