/* A shoot-'em-up for two, run from its own loop at whatever rate the display gives. */
#include "controls.h"
#include "screen.h"
#include "session.h"

#include <tickwire/settings.h>

#include <inttypes.h>
#include <stdio.h>

typedef struct options {
    const char *join; /* NULL hosts */
    const char *listen, *prefabs;
    double latency_ms;
    uint32_t frame_rate, goal, seconds;
    bool autopilot;
} options;

static bool wants_to_quit(void) {
    for (SDL_Event event; SDL_PollEvent(&event);) {
        bool escape = event.type == SDL_KEYDOWN && event.key.keysym.sym == SDLK_ESCAPE;
        if (escape || event.type == SDL_QUIT) return true;
    }
    return false;
}

static bool both_have_reached(const tw_world *world, uint32_t goal) {
    uint32_t winners = 0;
    tw_query q = tw_query_begin(world, &(tw_query_desc){.all = {SHOOTER_SEAT}});
    while (tw_query_next(&q)) winners += shooter_seat_of(&q)->score >= goal;
    return winners == SEATS;
}

static void print_report(const tw_client *client) {
    tw_query q = tw_query_begin(tw_client_mirror(client), &(tw_query_desc){.all = {SHOOTER_SEAT}});
    while (tw_query_next(&q)) {
        const shooter_seat *seat = shooter_seat_of(&q);
        printf("player %d: %" PRIu32 " points\n", seat->number + 1, seat->score);
    }
    tw_prediction_stats stats = tw_client_get_prediction_stats(client);
    printf("%" PRIu64 " frames, %" PRIu64 " ticks predicted, %" PRIu64 " corrections\n",
           stats.frames, stats.ticks_predicted, stats.corrections);
}

static tw_result run_frames(const options *chosen, session *match, screen *window, tw_error *err) {
    tw_client *client = match->client;
    uint64_t end_ns = chosen->seconds ? tw_now_ns() + chosen->seconds * TW_SECOND : UINT64_MAX;
    tw_result result = TW_OK;

    while (result == TW_OK && !wants_to_quit() && tw_now_ns() < end_ns) {
        uint64_t now_ns = tw_now_ns();
        shooter_controls controls =
            chosen->autopilot ? controls_from_autopilot(window->world, tw_client_player(client))
                              : controls_from_keys();
        tw_client_set_input(client, SHOOTER_CONTROLS, &controls);

        result = session_update(match, now_ns, err);
        if (result == TW_OK) result = screen_draw(window, err);

        if (chosen->goal && both_have_reached(window->world, chosen->goal)) break;
        tw_sleep_until(now_ns + TW_SECOND / chosen->frame_rate);
    }

    bool host_left = tw_client_ending(client)->reason == TW_REASON_SHUTDOWN;
    if (result != TW_OK && !host_left) return result;
    print_report(client);
    session_leave(match);
    return TW_OK;
}

static tw_result open_session(const options *chosen, rules *game, session *match, tw_error *err) {
    if (chosen->join) return session_join(match, game, chosen->join, chosen->latency_ms, err);

    tw_result result = session_host(match, game, chosen->listen, err);
    if (result != TW_OK) return result;
    printf("listening on %s\n", match->enet_door->name);
    fflush(stdout);
    return TW_OK;
}

static tw_result play(const options *chosen, tw_error *err) {
    rules game;
    session match = {0};
    screen window = {0};
    const char *title = chosen->join ? "Shooter: guest" : "Shooter: host";

    tw_result result = rules_load(&game, chosen->prefabs, err);
    if (result == TW_OK) result = open_session(chosen, &game, &match, err);
    if (result == TW_OK)
        result = screen_open(&window, title, tw_client_displayed(match.client), err);
    if (result == TW_OK) result = run_frames(chosen, &match, &window, err);

    screen_close(&window);
    session_free(&match);
    rules_free(&game);
    return result;
}

int main(int argc, char **argv) {
    options chosen = {.frame_rate = 240};
    const tw_setting flags[] = {
        {"listen", "ADDRESS:PORT", "where a host waits for its guest", .text = &chosen.listen},
        {"prefabs", "FILE", "the kinds of object, the same for both", .text = &chosen.prefabs},
        {"goal", "POINTS", "stop when both have this many; 0 goes on", .u32 = &chosen.goal},
        {"seconds", "N", "stop after this long; 0 goes on", .u32 = &chosen.seconds},
        {"autopilot", NULL, "let the ship fly itself", .on = &chosen.autopilot},
        {"latency", "MS", "add to a guest's round trip", .number = &chosen.latency_ms, .max = 2000},
        {"frame-rate", "HZ", "draw no faster", .u32 = &chosen.frame_rate, .min = 1, .max = 1000},
        {0},
    };
    tw_settings_desc usage = {
        .program = "shooter",
        .arguments = "[HOST[:PORT]]",
        .summary = "Hosts a match for two, or joins one. The arrows move, and Space fires.",
        .example = "shooter & shooter localhost --latency 150",
        .settings = flags,
        .max_arguments = 1,
    };
    tw_settings *settings;
    int status = tw_settings_read(&usage, argc, argv, &settings);
    if (!settings) return status;
    chosen.join = tw_settings_argument(settings, 0);

    tw_error err;
    tw_result result = play(&chosen, &err);
    if (result != TW_OK) fprintf(stderr, "shooter: %s\n", err.message);
    tw_settings_destroy(settings);
    return result == TW_OK ? TW_EXIT_DONE : TW_EXIT_FAILED;
}
