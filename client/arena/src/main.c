/* arena-client: reads the command line, then plays in a window, plays as bots, or shows a replay.
 */
#include "bots.h"
#include "window.h"

#include <tickwire/file.h>
#include <tickwire/platform.h>
#include <tickwire/settings.h>

#include <stdio.h>
#include <string.h>

enum { MAX_BOTS = 60000, MAX_DELAY_MS = 10000 };

/* `*out` is NULL when the program should end with the status that is returned. */
static int read_options(client_options *o, int argc, char **argv, tw_settings **out) {
    const tw_setting settings[] = {
        {.name = "name", .placeholder = "TEXT", .text = &o->name, .help = "what the others see"},
        {.name = "password",
         .placeholder = "TEXT",
         .text = &o->credentials.password,
         .secret = true,
         .help = "the server's password"},
        {.name = "token",
         .placeholder = "TEXT",
         .text = &o->credentials.token,
         .secret = true,
         .help = "a signed token to join with"},
        {.name = "server-key",
         .placeholder = "KEY",
         .text = &o->credentials.server_key,
         .guard = true,
         .help = "join only the server that has this public key"},
        {.name = "spectate",
         .on = &o->credentials.spectator,
         .help = "watch, where the server allows it"},

        {.name = "headless", .on = &o->headless, .help = "no window: a bot plays"},
        {.name = "bots",
         .placeholder = "N",
         .u32 = &o->bots,
         .min = 1,
         .max = MAX_BOTS,
         .help = "this many headless clients in one process"},
        {.name = "light",
         .on = &o->light,
         .help = "for load tests: all but 16 bots only acknowledge and send inputs"},
        {.name = "ticks",
         .placeholder = "N",
         .u64 = &o->ticks,
         .help = "leave after this many server ticks; 0 is never"},
        {.name = "seed",
         .placeholder = "N",
         .u64 = &o->seed,
         .help = "of the bots' choices and the link's losses; 0 takes a new one"},

        {.name = "latency",
         .placeholder = "MS",
         .number = &o->conditions.latency_ms,
         .max = MAX_DELAY_MS,
         .help = "add this to the round trip"},
        {.name = "jitter",
         .placeholder = "MS",
         .number = &o->conditions.jitter_ms,
         .max = MAX_DELAY_MS,
         .help = "delay each packet by up to this much more"},
        {.name = "loss",
         .placeholder = "PERCENT",
         .number = &o->conditions.loss_percent,
         .max = 100,
         .help = "lose this share of packets, each way"},

        {.name = "record",
         .placeholder = "FILE",
         .text = &o->record_path,
         .help = "record the mirror after each tick, marking the complete ones"},
        {.name = "record-bots",
         .placeholder = "N",
         .u32 = &o->recorded_bots,
         .min = 1,
         .max = FULL_BOTS,
         .help = "how many bots --record: the second writes FILE.2, and so on"},
        {.name = "force", .on = &o->force, .help = "overwrite a recording that exists"},
        {.name = "report",
         .placeholder = "FILE",
         .text = &o->report_path,
         .help = "write counts as JSON at exit, summed over bots"},
        {.name = "replay",
         .placeholder = "FILE",
         .text = &o->replay_path,
         .help = "watch a recording, in place of a host"},
        {.name = "as",
         .placeholder = "PLAYER",
         .text = &o->replay_as,
         .help = "watch it as this player saw it, by its id or name"},
        {.name = "prefabs",
         .placeholder = "FILE",
         .text = &o->prefab_path,
         .help = "the server's own prefab file, if it has one, to predict rockets by"},
        {0},
    };
    tw_settings_desc desc = {.program = "arena-client",
                             .arguments = "HOST[:PORT]",
                             .summary = "Plays arena, Tickwire's reference game.",
                             .example = "arena-client localhost --name Ada --latency 250 --loss 1",
                             .settings = settings,
                             .max_arguments = 1,
                             .environment = "ARENA_CLIENT"};
    int status = tw_settings_read(&desc, argc, argv, out);
    if (!*out) return status;

    o->address = tw_settings_argument(*out, 0);
    o->headless = o->headless || o->light || tw_settings_given(*out, "bots");
    if (!o->name) o->name = o->headless ? "Bot" : "Player";
    if (!o->seed) o->seed = tw_now_ns();
    return status;
}

/* NULL when there is none. */
static const char *find_misuse(const client_options *o) {
    if (!o->address && !o->replay_path) return "give a server's HOST[:PORT], or --replay FILE";
    if (o->address && o->replay_path) return "give a host or --replay, not both";
    if (o->replay_as && !o->replay_path) return "--as goes with --replay; a spectator presses V";
    if (o->replay_path && (o->headless || o->record_path))
        return "--replay only shows a recording in a window; tickwire-replay does the rest";
    return NULL;
}

/* Before a match is played for nothing. */
static tw_result check_outputs(const client_options *o, const tw_settings *settings,
                               tw_error *err) {
    tw_result result = TW_OK;
    for (uint32_t bot = 1; o->record_path && bot <= o->recorded_bots && result == TW_OK; bot++) {
        char path[FILENAME_MAX];
        bots_record_path(o, bot, path);
        const char *const own[] = {bot == 1 ? "record" : NULL, NULL};
        result = tw_settings_check_output(settings, path, own, err);
    }
    if (result != TW_OK || !o->report_path) return result;

    result =
        tw_settings_check_output(settings, o->report_path, (const char *[]){"report", NULL}, err);
    return result == TW_OK ? tw_report_check(o->report_path, false, err) : result;
}

static tw_result play(const client_options *o, report *totals, tw_error *err) {
    arena_game game;
    tw_result result = arena_game_init(&game, o->prefab_path, err);
    if (result != TW_OK) return result;

    result = o->headless ? bots_play(o, &game, totals, err) : window_play(o, &game, totals, err);
    arena_game_free(&game);
    return result;
}

static int complain(const char *message, int status) {
    char text[sizeof(tw_error)];
    fprintf(stderr, "arena-client: %s\n", tw_printable(message, text, sizeof text));
    return status;
}

static int run(const client_options *o, const tw_settings *settings) {
    const char *misuse = find_misuse(o);
    if (misuse) return complain(misuse, TW_EXIT_USAGE);

    tw_error err;
    tw_result result = check_outputs(o, settings, &err);
    if (result != TW_OK)
        return complain(err.message, result == TW_ERR_ARGUMENT ? TW_EXIT_USAGE : TW_EXIT_FAILED);

    tw_catch_stop_signals();
    report totals = {0};
    result = o->replay_path ? window_watch(o, &err) : play(o, &totals, &err);

    int status = TW_EXIT_DONE;
    if (result != TW_OK)
        status = complain(err.message, result == TW_ERR_ARGUMENT ? TW_EXIT_USAGE : TW_EXIT_FAILED);
    if (o->report_path && report_write(&totals, o->report_path, &err) != TW_OK)
        status = complain(err.message, TW_EXIT_FAILED);
    return status;
}

int main(int argc, char **argv) {
    client_options o = {.bots = 1, .recorded_bots = 1};
    tw_settings *settings;
    int status = read_options(&o, argc, argv, &settings);
    if (settings) status = run(&o, settings);
    tw_settings_destroy(settings);
    return status;
}
