/* Clock synchronisation. The client keeps two clocks, in the server's ticks. The *input* clock runs
 * just far enough ahead of the snapshots that inputs reach the server in time. The *interpolation*
 * clock runs just far enough behind them that there is a snapshot on either side of it.
 *
 * Each measures the offset from local time that it would have needed, which stays true however long
 * the measurement took to arrive. It steers towards the recent worst by running a little faster or
 * slower, jumps only forwards, and never goes back. */
#ifndef TW_CLIENT_CLOCK_H
#define TW_CLIENT_CLOCK_H

#include "replication/sample.h"

enum { TW_PEAK_PERIODS = 8 };

/* The highest measurement in each of the last few periods. */
typedef struct tw_peaks {
    double highest[TW_PEAK_PERIODS];
    uint64_t periods; /* so far */
    double period_start;

    /* A wait is measured again and again while it lasts, and counts once, when it ends. */
    double pending;
    bool has_pending;
} tw_peaks;

/* All in ticks. */
typedef struct tw_clock_limits {
    double second;
    double snapshot_interval;
    double extra_delay, extrapolation;
    double most_ahead, most_behind; /* of the newest snapshot */
} tw_clock_limits;

/* Starts zeroed but for the limits. */
typedef struct tw_clock {
    tw_clock_limits limits;
    bool running; /* a snapshot has come */

    /* Local time counts ticks from the first snapshot, less those that the server has stalled
     * for. Ticks that it jumps over move the origin. */
    tw_tick origin_tick;
    uint64_t origin_ns;
    double slipped, now;
    double frame_ticks; /* since the update before */

    tw_tick newest;    /* snapshot, */
    double newest_at;  /* and the local time at which it came */
    double input_lead; /* where the two clocks are, from `newest` */
    double interpolation_lead;
    bool paused;
    bool refilling; /* after a pause or a stall, the interpolation clock waits for its delay */

    tw_peaks advances; /* of the input clock over local time */
    tw_peaks delays;   /* of the interpolation clock */
    tw_peaks gaps;     /* between snapshots, which are wide when the server skips ticks */
    tw_tick arrived_input;
} tw_clock;

/* Call it once a frame. `paused` says that the server is known to rest at `newest`. The RTT is only
 * the input clock's first guess. */
void tw_clock_update(tw_clock *clock, uint64_t now_ns, tw_tick newest, bool paused,
                     uint64_t rtt_ns);
/* At `tick`, the newest input that the server had was `input`, of the local time `sent_at`. */
void tw_clock_handle_input_ack(tw_clock *clock, tw_tick tick, tw_tick input, double sent_at);

/* These fall on the steps that an input can name, so that the server can rewind exactly. */
tw_instant tw_clock_input(const tw_clock *clock);
tw_instant tw_clock_interpolation(const tw_clock *clock);

#endif
