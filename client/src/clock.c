#include "clock.h"

#include "base/memory.h"
#include "proto/messages.h"

#include <math.h>
#include <tickwire/platform.h>

static const double period_seconds = 0.25;
static const double settling_seconds = 0.5; /* so an error of one tick at 60 Hz is 3% of speed */
static const double slowest_speed = 0.5;

/* A clock that is this far behind jumps. A late input costs more than a late picture. */
static const double input_jump_seconds = 0.1;
static const double interpolation_jump_seconds = 0.25;
/* Snapshots whose ticks and arrivals differ by this much mean that the server stalled or skipped.
 */
static const double slip_seconds = 0.25;
/* When a snapshot is this long overdue, the input clock waits for the server. */
static const double silence_seconds = 0.5;
static const double most_silent_ticks = 64; /* the server holds inputs for twice as many */

/* Each clock also leaves room for one datagram to be lost, and then this much. */
static const double spare_ticks = 0.5;
/* Input acks count whole ticks, so steering within one would oscillate. */
static const double least_input_spare_ticks = 1;
static const double most_input_spare_ticks = 2.25;
/* Until there are measurements, the input clock allows for a frame of this length. */
static const double guessed_frame_seconds = 1.0 / 30;

static void add_peak(tw_clock *clock, tw_peaks *peaks, double value) {
    bool period_is_over =
        fabs(clock->now - peaks->period_start) >= period_seconds * clock->limits.second;
    if (peaks->periods == 0 || period_is_over) {
        peaks->highest[peaks->periods++ % TW_PEAK_PERIODS] = value;
        peaks->period_start = clock->now;
    }
    double *highest = &peaks->highest[(peaks->periods - 1) % TW_PEAK_PERIODS];
    *highest = fmax(*highest, value);
}

static void measure(tw_clock *clock, tw_peaks *peaks, bool wait_has_ended, double value) {
    if (wait_has_ended && peaks->has_pending) add_peak(clock, peaks, peaks->pending);
    peaks->pending = value;
    peaks->has_pending = true;
}

/* The second highest, so that a single stall or blackout does not count. */
static double usual_worst(const tw_peaks *peaks) {
    double first = -INFINITY;
    double second = -INFINITY;
    for (uint64_t i = 0; i < TW_MIN(peaks->periods, TW_PEAK_PERIODS); i++) {
        second = fmax(second, fmin(first, peaks->highest[i]));
        first = fmax(first, peaks->highest[i]);
    }
    return peaks->periods > 1 ? second : first;
}

/* By how much the newest snapshot trails local time. */
static double lag(const tw_clock *clock) {
    return clock->now - (double)(clock->newest - clock->origin_tick);
}

/* `coasting` is where it would be with no steering. */
static double wanted_input_lead(const tw_clock *clock, double coasting) {
    double needed = lag(clock) + usual_worst(&clock->advances);
    bool will_do =
        coasting >= needed + least_input_spare_ticks && coasting <= needed + most_input_spare_ticks;
    return will_do ? coasting : needed + 1 + spare_ticks;
}

static double wanted_interpolation_lead(const tw_clock *clock) {
    const tw_clock_limits *limits = &clock->limits;
    return lag(clock) - usual_worst(&clock->delays) - limits->snapshot_interval - spare_ticks -
           limits->extra_delay;
}

static void start(tw_clock *clock, uint64_t now_ns, tw_tick newest, uint64_t rtt_ns) {
    clock->running = true;
    clock->origin_tick = clock->newest = newest;
    clock->origin_ns = now_ns;

    double guess_seconds = (double)rtt_ns / TW_SECOND + guessed_frame_seconds;
    add_peak(clock, &clock->advances, guess_seconds * clock->limits.second);
    add_peak(clock, &clock->delays, clock->limits.snapshot_interval);
    clock->input_lead = wanted_input_lead(clock, -INFINITY);
    clock->interpolation_lead = wanted_interpolation_lead(clock);
}

static void handle_snapshot(tw_clock *clock, tw_tick newest, bool paused) {
    double ticks = (double)(newest - clock->newest);
    double waited = fmax(clock->now - clock->newest_at, 0);
    double most_slip = slip_seconds * clock->limits.second;
    bool stood_still = waited - ticks > (clock->paused || paused ? 1 : most_slip);
    if (stood_still) {
        clock->slipped += waited - ticks;
        clock->now -= waited - ticks;
        clock->refilling = true;
    } else if (ticks - waited > most_slip) {
        /* In whole numbers, since a jump may be too far for a double to hold the time after it. */
        clock->origin_tick += newest - clock->newest - (tw_tick)round(waited);
    }
    if (stood_still || ticks - waited > most_slip)
        clock->advances.has_pending = clock->delays.has_pending = false;
    add_peak(clock, &clock->gaps, fmin(ticks, waited));

    clock->newest = newest;
    clock->newest_at = clock->now;
    clock->input_lead -= ticks;
    clock->interpolation_lead -= ticks;
}

static double steer(const tw_clock *clock, double lead, double wanted, double elapsed,
                    double jump_seconds) {
    double second = clock->limits.second;
    double error = wanted - (lead + elapsed);
    if (error > jump_seconds * second) return wanted;

    double step = elapsed + error * fmin(elapsed / (settling_seconds * second), 1);
    return lead + fmax(step, elapsed * slowest_speed);
}

static void advance_input(tw_clock *clock, double elapsed) {
    const tw_clock_limits *limits = &clock->limits;
    double usual_gap = fmax(usual_worst(&clock->gaps), limits->snapshot_interval);
    double silence = clock->now - clock->newest_at - usual_gap;
    if (!clock->paused && silence < fmin(silence_seconds * limits->second, most_silent_ticks))
        clock->input_lead =
            steer(clock, clock->input_lead, wanted_input_lead(clock, clock->input_lead + elapsed),
                  elapsed, input_jump_seconds);
    /* The player is drawn between two predicted ticks, and none before the snapshot's is kept. */
    clock->input_lead = fmin(fmax(clock->input_lead, 1), limits->most_ahead);
}

static void advance_interpolation(tw_clock *clock, double elapsed) {
    double lead = clock->interpolation_lead;
    double wanted = wanted_interpolation_lead(clock);
    double most = clock->paused ? fmax(lead, 0) : clock->limits.extrapolation;
    if (clock->refilling) {
        clock->refilling = wanted < lead;
        lead = fmax(lead, wanted);
    } else {
        lead = steer(clock, lead, wanted, elapsed, interpolation_jump_seconds);
    }
    clock->interpolation_lead = fmin(fmax(lead, -clock->limits.most_behind), most);
}

void tw_clock_update(tw_clock *clock, uint64_t now_ns, tw_tick newest, bool paused,
                     uint64_t rtt_ns) {
    if (!clock->running) start(clock, now_ns, newest, rtt_ns);

    double before = clock->now;
    clock->now =
        (double)(now_ns - clock->origin_ns) / TW_SECOND * clock->limits.second - clock->slipped;
    double frame_ticks = clock->now - before;
    bool has_snapshot = newest > clock->newest;
    if (has_snapshot) handle_snapshot(clock, newest, paused);
    clock->paused = paused;
    measure(clock, &clock->delays, has_snapshot, lag(clock));

    /* Time for which the server stood still moves neither clock. */
    double elapsed = fmax(fmin(frame_ticks, fmax(clock->now - before, clock->frame_ticks)), 0);
    clock->frame_ticks = elapsed;
    advance_input(clock, elapsed);
    advance_interpolation(clock, elapsed);
}

void tw_clock_handle_input_ack(tw_clock *clock, tw_tick tick, tw_tick input, double sent_at) {
    double advance = (double)(tick - clock->origin_tick) - sent_at;

    /* A tick with no snapshot may have waited longer. */
    advance += clock->limits.snapshot_interval - 1;
    measure(clock, &clock->advances, input != clock->arrived_input, advance);
    clock->arrived_input = input;
}

static tw_instant instant_at(const tw_clock *clock, double lead) {
    lead = round(lead * TW_DELAY_STEPS_PER_TICK) / TW_DELAY_STEPS_PER_TICK;
    if (-lead > (double)clock->newest) return (tw_instant){0};
    double whole = floor(lead);
    return (tw_instant){clock->newest + (tw_tick)(int64_t)whole, lead - whole};
}

tw_instant tw_clock_input(const tw_clock *clock) {
    return instant_at(clock, clock->input_lead);
}

tw_instant tw_clock_interpolation(const tw_clock *clock) {
    return instant_at(clock, clock->interpolation_lead);
}
