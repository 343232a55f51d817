/* A frame of play: the clocks move on, the inputs that are due go out and are predicted, and the
 * displayed world is drawn. */
#include "client_state.h"

enum { RING_SECONDS = 2, LEAST_RING_TICKS = 16, DEFAULT_EXTRAPOLATION_MS = 100 };

static double ticks_in(const tw_client *client, uint32_t milliseconds) {
    return (double)milliseconds * TW_MILLISECOND / TW_SECOND * client->tick_rate;
}

tw_result tw_play_init(tw_client *client, uint32_t window, tw_error *err) {
    const tw_display *display = &client->desc.display;
    client->ring_ticks = TW_MAX(RING_SECONDS * client->tick_rate, LEAST_RING_TICKS);
    client->clock.limits = (tw_clock_limits){
        .second = client->tick_rate,
        .snapshot_interval = ceil((double)client->tick_rate / TW_MAX(client->send_rate, 1)),
        .extra_delay = ticks_in(client, display->extra_delay_ms),
        .extrapolation = ticks_in(client, display->extrapolation_ms ? display->extrapolation_ms
                                                                    : DEFAULT_EXTRAPOLATION_MS),
        .most_ahead = client->ring_ticks - 1,
        .most_behind = window,
    };
    return tw_inputs_init(client) ? tw_predictor_init(client, err) : tw_no_memory(err);
}

void tw_play_free(tw_client *client) {
    tw_display_free(client);
    tw_predictor_free(client);
    tw_inputs_free(client);
}

void tw_play_restart(tw_client *client) {
    client->clock = (tw_clock){.limits = client->clock.limits};
    client->shown = (tw_instant){0};
    tw_inputs_restart(client);
    tw_predictor_restart(client);
    tw_display_restart(client);
}

/* A game that has not asked for the displayed world looks at the mirror. */
static tw_instant seen_time(const tw_client *client) {
    return client->screen.wanted ? client->shown : (tw_instant){client->clock.newest, 0};
}

static tw_result advance(tw_client *client, tw_tick newest, tw_error *err) {
    /* The input in hand was made while the last frame was on show. */
    tw_clock *clock = &client->clock;
    tw_instant seen = clock->running ? seen_time(client) : (tw_instant){newest, 0};

    uint64_t round_trip_ns = tw_connection_get_stats(client->connection).round_trip_ns;
    tw_clock_update(clock, client->now_ns, newest, round_trip_ns);
    client->shown = tw_clock_shown(clock);
    client->prediction_stats.frames++;
    client->prediction_stats.frames_starved += clock->shown_lead > 0;

    tw_tick due = tw_clock_input(clock).tick;
    tw_inputs_send(client, due, seen);
    return tw_predictor_update(client, due, err);
}

void tw_play_update(tw_client *client) {
    tw_error err;
    tw_result result = TW_OK;
    tw_tick newest;
    if (client->state == TW_CLIENT_PLAYING && tw_receiver_newest_tick(client->receiver, &newest) &&
        !client->play_failed)
        result = advance(client, newest, &err);
    client->play_failed |= result != TW_OK;

    if (result == TW_OK) result = tw_display_update(client, &err);
    if (result != TW_OK) tw_client_give_up(client, result, &err);
}

tw_prediction_stats tw_client_get_prediction_stats(const tw_client *client) {
    tw_prediction_stats stats = client->prediction_stats;
    if (client->clock.running) {
        stats.shown_tick = tw_instant_since(client->shown, 0);
        stats.predicted_tick = tw_instant_since(tw_clock_input(&client->clock), 0) - 1;
    }
    return stats;
}
