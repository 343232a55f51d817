#include "pulse.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <tickwire/platform.h>

enum { HAS_ECHO = 1 << 0, GOT_PROBE = 1 << 1 };
enum { MICROSECOND = 1000, SMOOTHING = 8, JITTER_SMOOTHING = 4, PROBES_BEFORE_GIVING_UP = 24 };

static const uint64_t PING_PERIOD_NS = 250 * TW_MILLISECOND;
static const uint64_t OUTLIER_MARGIN_NS = 100 * TW_MILLISECOND;
static const uint64_t LONGEST_ROUND_TRIP_NS = 4 * TW_SECOND;
static const float LOSS_FADE = 0.9f;

static uint32_t microseconds(uint64_t nanoseconds) {
    return (uint32_t)(nanoseconds / MICROSECOND);
}

/* The peer numbers its datagrams, so the highest number says how many it has sent. */
static void measure_loss(tw_pulse *pulse, const tw_opener *opener) {
    uint64_t sent = opener->next_datagram - pulse->counted_sent;
    uint64_t opened = opener->opened_datagrams - pulse->counted_opened;
    pulse->counted_sent += sent;
    pulse->counted_opened += opened;
    if (opened == 0) return;

    pulse->recently_sent = pulse->recently_sent * LOSS_FADE + (float)sent;
    pulse->recently_opened = pulse->recently_opened * LOSS_FADE + (float)opened;
    float lost = pulse->recently_sent - pulse->recently_opened;
    pulse->loss_in = lost > 0 ? lost / pulse->recently_sent : 0;
}

tw_ping tw_pulse_write(tw_pulse *pulse, const tw_opener *opener, uint64_t now_ns) {
    pulse->next_ping_ns = now_ns + PING_PERIOD_NS;
    measure_loss(pulse, opener);

    tw_ping ping = {
        .flags = (uint8_t)((pulse->heard ? HAS_ECHO : 0) | (pulse->got_probe ? GOT_PROBE : 0)),
        .loss = (uint8_t)(pulse->loss_in * UINT8_MAX + 0.5f),
    };
    tw_store_uint(ping.sent, microseconds(now_ns), sizeof ping.sent);
    tw_store_uint(ping.echo, pulse->peer_time_us, sizeof ping.echo);
    tw_store_uint(ping.held, microseconds(now_ns) - microseconds(pulse->heard_ns),
                  sizeof ping.held);
    return ping;
}

static void add_sample(tw_pulse *pulse, uint64_t sample_ns) {
    if (!pulse->measured) pulse->round_trip_ns = sample_ns;
    pulse->measured = true;

    uint64_t mean_ns = pulse->round_trip_ns;
    sample_ns = TW_MIN(sample_ns, 2 * mean_ns + OUTLIER_MARGIN_NS);
    uint64_t deviation_ns = TW_MAX(sample_ns, mean_ns) - TW_MIN(sample_ns, mean_ns);
    pulse->round_trip_ns = (mean_ns * (SMOOTHING - 1) + sample_ns) / SMOOTHING;
    pulse->jitter_ns =
        (pulse->jitter_ns * (JITTER_SMOOTHING - 1) + deviation_ns) / JITTER_SMOOTHING;
}

/* Pings that waited out a stall of ours all echo the same old time. None of them, or for a short
 * stall only the first, makes a sample. */
static void measure_round_trip(tw_pulse *pulse, const tw_ping *ping, uint64_t now_ns) {
    uint32_t echo_us = (uint32_t)tw_load_uint(ping->echo, sizeof ping->echo);
    uint32_t held_us = (uint32_t)tw_load_uint(ping->held, sizeof ping->held);
    uint32_t elapsed_us = microseconds(now_ns) - echo_us;
    bool repeated = pulse->measured && echo_us == pulse->sampled_echo_us;
    if (repeated || elapsed_us > microseconds(LONGEST_ROUND_TRIP_NS)) return;

    pulse->sampled_echo_us = echo_us;
    add_sample(pulse, (uint64_t)(elapsed_us - TW_MIN(held_us, elapsed_us)) * MICROSECOND);
}

void tw_pulse_read(tw_pulse *pulse, const tw_ping *ping, uint64_t now_ns) {
    pulse->heard = true;
    pulse->heard_ns = now_ns;
    pulse->peer_time_us = (uint32_t)tw_load_uint(ping->sent, sizeof ping->sent);
    pulse->loss_out = (float)ping->loss / UINT8_MAX;
    if (ping->flags & GOT_PROBE) pulse->peer_got_probe = true;
    if (!pulse->got_probe) pulse->pings_without_probe++;
    if (ping->flags & HAS_ECHO) measure_round_trip(pulse, ping, now_ns);
}

bool tw_pulse_path_is_narrow(const tw_pulse *pulse) {
    return !pulse->got_probe && pulse->pings_without_probe >= PROBES_BEFORE_GIVING_UP;
}

void tw_pulse_estimate(tw_pulse *pulse, uint64_t now_ns) {
    if (pulse->measured) return;
    pulse->round_trip_ns = TW_MIN(now_ns - pulse->started_ns, LONGEST_ROUND_TRIP_NS);
}
