/* One rendered frame: the clocks move on, the inputs that are due are sent and predicted, and the
 * predictor's corrections and events are passed to the display, which is then drawn. */
#include "client_state.h"

enum { RING_SECONDS = 2, LEAST_RING_TICKS = 16, DEFAULT_EXTRAPOLATION_MS = 100 };

/* What jitter and slow frames may add to the interpolation delay, beyond the snapshot window. */
static const double spare_delay_seconds = 0.25;

static double ticks_in(const tw_client *client, uint32_t milliseconds) {
    return (double)milliseconds * TW_MILLISECOND / TW_SECOND * client->tick_rate;
}

tw_result tw_client_start_play(tw_client *client, uint32_t window, tw_error *err) {
    const tw_display *display = &client->desc.display;
    uint32_t ring_ticks = TW_MAX(RING_SECONDS * client->tick_rate, LEAST_RING_TICKS);
    double snapshot_interval = ceil((double)client->tick_rate / TW_MAX(client->send_rate, 1));
    double extra_delay = ticks_in(client, display->extra_delay_ms);
    client->clock.limits = (tw_clock_limits){
        .second = client->tick_rate,
        .snapshot_interval = snapshot_interval,
        .extra_delay = extra_delay,
        .extrapolation = ticks_in(client, display->extrapolation_ms ? display->extrapolation_ms
                                                                    : DEFAULT_EXTRAPOLATION_MS),
        .most_ahead = ring_ticks - 1,
        .most_behind =
            window + 2 * snapshot_interval + extra_delay + client->tick_rate * spare_delay_seconds,
    };
    /* A spectator is sent everything as if it owned it. */
    tw_player owner = client->desc.credentials.spectator ? 0 : client->player;
    tw_result result = tw_display_start(&client->display, owner, client->tick_rate, err);
    if (result != TW_OK) return result;
    if (!tw_inputs_reserve(&client->inputs, ring_ticks)) return tw_no_memory(err);
    if (!client->desc.prediction.schedule) return TW_OK;

    tw_predictor_desc predictor = {
        .game = client->desc.prediction,
        .layout = client->layout,
        .codec = &client->codec,
        .inputs = &client->inputs,
        .shared = &client->shared,
        .receiver = client->receiver,
        .mirror = client->mirror,
        .player = client->player,
        .tick_rate = client->tick_rate,
        .ring_ticks = ring_ticks,
    };
    return tw_predictor_init(&client->predictor, &predictor, err);
}

void tw_client_restart_play(tw_client *client) {
    client->clock = (tw_clock){.limits = client->clock.limits};
    client->shown = (tw_instant){0};
    client->server_is_paused = false;
    tw_inputs_restart(&client->inputs);
    tw_shared_clear(&client->shared, &client->codec);
    tw_predictor_restart(&client->predictor);
    tw_display_restart(&client->display);
}

/* A game that has not asked for the displayed world looks at the mirror and the predicted world. */
static tw_drawn_times drawn_times(const tw_client *client) {
    const tw_clock *clock = &client->clock;
    bool predicts = client->predictor.running;
    tw_drawn_times drawn = {{clock->newest, 0}, tw_clock_input(clock)};
    if (client->display.wanted) {
        drawn.shown = client->shown;
        drawn.predicted.tick -= drawn.predicted.tick > 0;
    } else {
        drawn.predicted.fraction = 0;
    }
    if (!predicts) drawn.predicted = drawn.shown;
    return drawn;
}

static tw_result step(tw_client *client, tw_error *err) {
    bool replays = tw_predictor_is_replaying(&client->predictor);
    tw_result result = tw_predictor_step(&client->predictor, err);

    tw_event_origin origin = replays                           ? TW_EVENT_OF_REPLAY
                             : client->predictor.has_own_press ? TW_EVENT_OF_NEW_PRESS
                                                               : TW_EVENT_OF_NEW_TICK;
    tw_event event;
    for (uint32_t cursor = 0;
         result == TW_OK && tw_event_next(client->predictor.world, 0, &cursor, &event);)
        if (!tw_display_add_predicted_event(&client->display, client->predictor.world, &event,
                                            origin))
            result = tw_no_memory(err);
    return result;
}

static tw_result reconcile(tw_client *client, tw_error *err) {
    tw_predictor *predictor = &client->predictor;
    bool rolled_back;
    client->must_reconcile = false;
    tw_result result = tw_predictor_reconcile(predictor, client->clock.newest, client->tick_is_open,
                                              &rolled_back, err);
    if (result != TW_OK || !rolled_back) return result;

    tw_display_undo_events(&client->display,
                           predictor->late_until ? predictor->late_from : client->clock.newest + 1);
    while (result == TW_OK && tw_predictor_is_replaying(predictor)) result = step(client, err);
    tw_rollback rollback = tw_predictor_rollback(predictor);
    if (result != TW_OK || !rollback.before) return result;
    return tw_display_correct(&client->display, rollback.before, rollback.after,
                              tw_predictor_frame(predictor, tw_world_tick(predictor->world) - 1),
                              predictor->replay_until >= client->clock.newest)
               ? TW_OK
               : tw_no_memory(err);
}

static tw_result predict(tw_client *client, tw_tick due, tw_error *err) {
    const tw_input_history *inputs = &client->inputs;
    tw_display_delay_events(&client->display,
                            tw_inputs_next_press(inputs, inputs->acknowledged + 1, inputs->newest),
                            client->clock.newest);
    tw_result result = client->must_reconcile ? reconcile(client, err) : TW_OK;
    while (result == TW_OK && tw_world_tick(client->predictor.world) < due)
        result = step(client, err);
    return result;
}

static tw_result simulate(tw_client *client, tw_tick newest, tw_error *err) {
    /* The input in hand was made while the last frame was on show. */
    tw_clock *clock = &client->clock;
    tw_drawn_times drawn =
        clock->running ? drawn_times(client) : (tw_drawn_times){{newest, 0}, {newest, 0}};

    uint64_t rtt_ns = tw_connection_get_stats(client->connection).round_trip_ns;
    tw_clock_update(clock, client->now_ns, newest, client->server_is_paused, rtt_ns);
    client->shown = tw_clock_interpolation(clock);
    if (client->display.wanted) tw_receiver_keep_from(client->receiver, client->shown.tick);
    client->frames++;
    client->frames_starved += clock->interpolation_lead > 0;

    tw_tick due = tw_clock_input(clock).tick;
    bool sends_inputs = client->inputs.is_set && !client->desc.credentials.spectator;
    if (sends_inputs)
        client->stats.inputs_sent += tw_inputs_advance(&client->inputs, clock, due, drawn);
    tw_client_send_input_packet(client, sends_inputs && !client->server_is_paused);
    return client->predictor.world ? predict(client, due, err) : TW_OK;
}

static tw_result draw(tw_client *client, tw_error *err) {
    const tw_predictor *predictor = &client->predictor;
    bool draws = client->state == TW_CLIENT_PLAYING;
    if (client->state == TW_CLIENT_ENDED) {
        /* The last events come with the last state, which then stays. */
        tw_tick newest;
        draws = client->clock.running && tw_receiver_newest_tick(client->receiver, &newest) &&
                client->shown.tick < newest;
        if (draws) client->shown = (tw_instant){newest, 0};
        tw_display_force_events(&client->display);
    }

    tw_display_frame frame = {
        .now_ns = client->now_ns,
        .paused = client->server_is_paused,
        .newest = client->clock.newest,
        .shown = client->shown,
    };
    if (draws && client->clock.running && !client->play_failed) {
        frame.receiver = client->receiver;
        frame.ahead = tw_clock_input(&client->clock);
        frame.confirmed = tw_predictor_frame(predictor, client->clock.newest);
        frame.previous = tw_predictor_frame(predictor, frame.ahead.tick - 1);
        frame.present = tw_predictor_frame(predictor, frame.ahead.tick);
    }
    return tw_display_update(&client->display, &frame, err);
}

void tw_client_advance(tw_client *client) {
    tw_error err;
    tw_result result = TW_OK;
    tw_tick newest;
    if (client->state == TW_CLIENT_PLAYING && tw_receiver_newest_tick(client->receiver, &newest) &&
        !client->play_failed)
        result = simulate(client, newest, &err);
    client->play_failed |= result != TW_OK;

    if (result == TW_OK) result = draw(client, &err);
    if (result != TW_OK) tw_client_fail(client, result, &err);
}

tw_prediction_stats tw_client_get_prediction_stats(const tw_client *client) {
    tw_prediction_stats stats = client->predictor.stats;
    stats.frames = client->frames;
    stats.frames_starved = client->frames_starved;
    if (client->clock.running) {
        stats.shown_tick = tw_instant_since(client->shown, 0);
        stats.predicted_tick = tw_instant_since(tw_clock_input(&client->clock), 0) - 1;
    }
    return stats;
}
