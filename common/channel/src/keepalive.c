/* RTT, jitter and loss estimates from keepalive pings. */
#include "keepalive.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <tickwire/platform.h>

enum { HAS_ECHO = 1 << 0, GOT_MTU_PROBE = 1 << 1 };
enum { MICROSECOND = 1000, SMOOTHING = 8, JITTER_SMOOTHING = 4, PROBES_BEFORE_GIVING_UP = 24 };

static const uint64_t PING_PERIOD_NS = 250 * TW_MILLISECOND;
static const uint64_t OUTLIER_MARGIN_NS = 100 * TW_MILLISECOND;
static const uint64_t MAX_RTT_NS = 4 * TW_SECOND;
static const float LOSS_DECAY = 0.9f;

static uint32_t microseconds(uint64_t nanoseconds) {
    return (uint32_t)(nanoseconds / MICROSECOND);
}

/* The peer numbers its datagrams, so the highest number says how many it has sent. */
static void measure_loss(tw_keepalive *keepalive, const tw_rx_key *rx) {
    uint64_t sent = rx->next_datagram - keepalive->counted_sent;
    uint64_t opened = rx->opened_datagrams - keepalive->counted_opened;
    keepalive->counted_sent += sent;
    keepalive->counted_opened += opened;
    if (opened == 0) return;

    keepalive->recently_sent = keepalive->recently_sent * LOSS_DECAY + (float)sent;
    keepalive->recently_opened = keepalive->recently_opened * LOSS_DECAY + (float)opened;
    float lost = keepalive->recently_sent - keepalive->recently_opened;
    keepalive->loss_in = lost > 0 ? lost / keepalive->recently_sent : 0;
}

tw_ping tw_keepalive_write(tw_keepalive *keepalive, const tw_rx_key *rx, uint64_t now_ns) {
    keepalive->next_ping_ns = now_ns + PING_PERIOD_NS;
    measure_loss(keepalive, rx);

    tw_ping ping = {
        .flags = (uint8_t)((keepalive->got_ping ? HAS_ECHO : 0) |
                           (keepalive->got_mtu_probe ? GOT_MTU_PROBE : 0)),
        .loss = (uint8_t)(keepalive->loss_in * UINT8_MAX + 0.5f),
    };
    tw_store_uint(ping.sent, microseconds(now_ns), sizeof ping.sent);
    tw_store_uint(ping.echo, keepalive->peer_time_us, sizeof ping.echo);
    tw_store_uint(ping.held, microseconds(now_ns) - microseconds(keepalive->ping_received_ns),
                  sizeof ping.held);
    return ping;
}

static void add_rtt_sample(tw_keepalive *keepalive, uint64_t sample_ns) {
    if (!keepalive->measured) keepalive->rtt_ns = sample_ns;
    keepalive->measured = true;

    uint64_t mean_ns = keepalive->rtt_ns;
    sample_ns = TW_MIN(sample_ns, 2 * mean_ns + OUTLIER_MARGIN_NS);
    uint64_t deviation_ns = TW_MAX(sample_ns, mean_ns) - TW_MIN(sample_ns, mean_ns);
    keepalive->rtt_ns = (mean_ns * (SMOOTHING - 1) + sample_ns) / SMOOTHING;
    keepalive->jitter_ns =
        (keepalive->jitter_ns * (JITTER_SMOOTHING - 1) + deviation_ns) / JITTER_SMOOTHING;
}

/* The pings that queued up during a stall of ours all echo the same old time. Only the first is
 * sampled, and after a long stall none is. */
static void measure_rtt(tw_keepalive *keepalive, const tw_ping *ping, uint64_t now_ns) {
    uint32_t echo_us = (uint32_t)tw_load_uint(ping->echo, sizeof ping->echo);
    uint32_t held_us = (uint32_t)tw_load_uint(ping->held, sizeof ping->held);
    uint32_t elapsed_us = microseconds(now_ns) - echo_us;
    bool repeated = keepalive->measured && echo_us == keepalive->sampled_echo_us;
    if (repeated || elapsed_us > microseconds(MAX_RTT_NS)) return;

    keepalive->sampled_echo_us = echo_us;
    add_rtt_sample(keepalive, (uint64_t)(elapsed_us - TW_MIN(held_us, elapsed_us)) * MICROSECOND);
}

void tw_keepalive_read(tw_keepalive *keepalive, const tw_ping *ping, uint64_t now_ns) {
    keepalive->got_ping = true;
    keepalive->ping_received_ns = now_ns;
    keepalive->peer_time_us = (uint32_t)tw_load_uint(ping->sent, sizeof ping->sent);
    keepalive->loss_out = (float)ping->loss / UINT8_MAX;
    if (ping->flags & GOT_MTU_PROBE) keepalive->peer_got_mtu_probe = true;
    if (!keepalive->got_mtu_probe) keepalive->pings_without_probe++;
    if (ping->flags & HAS_ECHO) measure_rtt(keepalive, ping, now_ns);
}

bool tw_keepalive_found_mtu_black_hole(const tw_keepalive *keepalive) {
    return !keepalive->got_mtu_probe && keepalive->pings_without_probe >= PROBES_BEFORE_GIVING_UP;
}

void tw_keepalive_estimate_rtt(tw_keepalive *keepalive, uint64_t now_ns) {
    if (keepalive->measured) return;
    keepalive->rtt_ns = TW_MIN(now_ns - keepalive->started_ns, MAX_RTT_NS);
}
