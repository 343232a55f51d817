/* Two-a-side car football, in which every client predicts all that moves. */
#include "screen.h"
#include "session.h"

#include <tickwire/settings.h>

#include <inttypes.h>
#include <stdio.h>

typedef struct options {
    session_desc session;
    uint32_t frame_rate, goals, seconds;
    bool autopilot;
} options;

static bool wants_to_quit(void) {
    for (SDL_Event event; SDL_PollEvent(&event);) {
        bool escape = event.type == SDL_KEYDOWN && event.key.keysym.sym == SDLK_ESCAPE;
        if (escape || event.type == SDL_QUIT) return true;
    }
    return false;
}

static football_pad pad_from_keys(void) {
    const Uint8 *down = SDL_GetKeyboardState(NULL);
    return (football_pad){.throttle = (int8_t)(down[SDL_SCANCODE_UP] - down[SDL_SCANCODE_DOWN]),
                          .steer = (int8_t)(down[SDL_SCANCODE_LEFT] - down[SDL_SCANCODE_RIGHT]),
                          .boost = down[SDL_SCANCODE_SPACE]};
}

static football_match score(const tw_world *world) {
    const football_match *match = football_match_get(world);
    return match ? *match : football_match_default();
}

static void print_report(const tw_client *client) {
    football_match match = score(tw_client_mirror(client));
    tw_prediction_stats stats = tw_client_get_prediction_stats(client);
    printf("%d for blue, %d for orange\n", match.goals[FOOTBALL_TEAM_BLUE],
           match.goals[FOOTBALL_TEAM_ORANGE]);
    printf("%" PRIu64 " ticks predicted, %" PRIu64 " replayed, %" PRIu64 " corrections\n",
           stats.ticks_predicted, stats.ticks_replayed, stats.corrections);
}

static tw_result run_frames(const options *chosen, session *game, screen *window, tw_error *err) {
    const tw_world *displayed = tw_client_displayed(game->client);
    uint64_t end_ns = chosen->seconds ? tw_now_ns() + chosen->seconds * TW_SECOND : UINT64_MAX;
    tw_pacer reactions = {.tick_rate = TICK_RATE / BOT_REACTION_TICKS};
    football_pad pad = football_pad_default();
    tw_result result = TW_OK;

    for (uint64_t now_ns; result == TW_OK && !wants_to_quit() && (now_ns = tw_now_ns()) < end_ns;) {
        tw_player player = tw_client_player(game->client);
        if (!chosen->autopilot) {
            pad = pad_from_keys();
        } else if (tw_pacer_next(&reactions, now_ns)) {
            pad = bot_play(displayed, tw_player_entity(displayed, player, FOOTBALL_CAR));
        }
        tw_client_set_input(game->client, FOOTBALL_PAD, &pad);

        result = session_update(game, now_ns, err);
        screen_draw(window, displayed, player);

        football_match match = score(displayed);
        if (chosen->goals && (uint32_t)(match.goals[0] + match.goals[1]) >= chosen->goals) break;
        tw_sleep_until(now_ns + TW_SECOND / chosen->frame_rate);
    }

    bool host_left = tw_client_ending(game->client)->reason == TW_REASON_SHUTDOWN;
    if (result != TW_OK && !host_left) return result;
    print_report(game->client);
    session_leave(game);
    return TW_OK;
}

static tw_result play(const options *chosen, tw_error *err) {
    session game;
    screen window = {0};

    tw_result result = session_open(&game, &chosen->session, err);
    if (result == TW_OK && game.server) {
        printf("listening on %s\n", game.enet_listener->name);
        fflush(stdout);
    }
    if (result == TW_OK) result = screen_open(&window, err);
    if (result == TW_OK) result = run_frames(chosen, &game, &window, err);

    screen_close(&window);
    session_free(&game);
    return result;
}

int main(int argc, char **argv) {
    options chosen = {.frame_rate = 240};
    tw_conditions *link = &chosen.session.conditions;
    const tw_setting flags[] = {
        {"listen", "ADDRESS:PORT", "where a host waits for guests", .text = &chosen.session.listen},
        {"no-bots", NULL, "leave the free cars parked", .on = &chosen.session.no_bots},
        {"goals", "N", "stop after this many in all; 0 goes on", .u32 = &chosen.goals},
        {"seconds", "N", "stop after this long; 0 goes on", .u32 = &chosen.seconds},
        {"autopilot", NULL, "let your car drive itself", .on = &chosen.autopilot},
        {"latency", "MS", "add to your round trip", .number = &link->latency_ms, .max = 2000},
        {"jitter", "MS", "delay packets by up to this", .number = &link->jitter_ms, .max = 1000},
        {"loss", "PERCENT", "lose packets, each way", .number = &link->loss_percent, .max = 100},
        {"frame-rate", "HZ", "draw no faster", .u32 = &chosen.frame_rate, .min = 1, .max = 1000},
        {0},
    };
    tw_settings_desc usage = {
        .program = "football",
        .arguments = "[HOST[:PORT]]",
        .summary =
            "Hosts a match for up to four, or joins one. The arrows drive, and Space boosts.",
        .example = "football --latency 150 --jitter 15 --loss 2",
        .settings = flags,
        .max_arguments = 1,
    };
    tw_settings *settings;
    int status = tw_settings_read(&usage, argc, argv, &settings);
    if (!settings) return status;
    chosen.session.join = tw_settings_argument(settings, 0);

    tw_error err;
    tw_result result = play(&chosen, &err);
    if (result != TW_OK) fprintf(stderr, "football: %s\n", err.message);
    tw_settings_destroy(settings);
    return result == TW_OK ? TW_EXIT_DONE : TW_EXIT_FAILED;
}
