#include "bandwidth.h"

#include "base/memory.h"

#include <tickwire/platform.h>

#include <math.h>

enum { MIN_BURST = 1200, BURSTS_PER_SECOND = 20 };

static const double event_share = 0.1;
/* Of the limit, for reliable messages: while state waits, and otherwise. The rest is for headers.
 */
static const double contended_share = 0.75, reliable_share = 0.93;
static const double max_clock_lead = 0.25;

uint32_t tw_bandwidth_limit(const tw_bandwidth *bandwidth, uint32_t cap) {
    uint32_t limit = bandwidth->congestion.limit;
    return limit && cap ? TW_MIN(cap, limit) : TW_MAX(cap, limit);
}

static uint32_t share_of(uint32_t limit, double share) {
    return (uint32_t)ceil(limit * share);
}

void tw_bandwidth_pace_loading(tw_connection *connection, const tw_server_desc *desc,
                               uint32_t cap) {
    tw_connection_pace(connection, (tw_message_pace){share_of(cap, reliable_share),
                                                     TW_SECOND / desc->tick_rate, 0});
}

void tw_bandwidth_start(tw_bandwidth *bandwidth, const tw_connection *connection, tw_tick tick,
                        uint64_t now_ns) {
    bandwidth->overdue = true;
    bandwidth->tick = tick;
    bandwidth->now_ns = now_ns;
    bandwidth->wire_bytes = tw_connection_wire_bytes(connection);
    tw_congestion_restart(&bandwidth->congestion);
}

/* What a bucket may save up. */
static double burst_of(const tw_bandwidth *bandwidth) {
    return MIN_BURST + (double)bandwidth->limit / BURSTS_PER_SECOND;
}

/* Seconds by the ticks or by the clock, whichever runs ahead: a server may be faster than real
 * time, or paused. */
static double advance(tw_bandwidth *bandwidth, uint32_t tick_rate, tw_tick tick, uint64_t now_ns) {
    double by_ticks = (double)(tick - bandwidth->tick) / tick_rate;
    double by_clock = (double)(now_ns - TW_MIN(now_ns, bandwidth->now_ns)) / TW_SECOND;
    double lead = bandwidth->clock_lead + by_clock - by_ticks;
    double elapsed = by_ticks + fmax(lead, 0) - fmax(bandwidth->clock_lead, 0);

    bandwidth->clock_lead = fmin(fmax(lead, -max_clock_lead), max_clock_lead);
    bandwidth->tick = tick;
    bandwidth->now_ns = now_ns;
    return elapsed;
}

bool tw_bandwidth_is_due(const tw_bandwidth *bandwidth, const tw_server_desc *desc, tw_tick tick,
                         uint64_t now_ns) {
    uint64_t ticks = tick - bandwidth->tick, rate = desc->tick_rate;
    if (bandwidth->overdue || desc->send_rate == rate || ticks >= rate) return true;
    if (ticks == 0) return now_ns - bandwidth->sent_ns >= TW_SECOND / desc->send_rate;

    uint64_t credit = (bandwidth->tick % rate + bandwidth->phase) * desc->send_rate % rate;
    return credit + ticks * desc->send_rate >= rate;
}

static void refill(tw_bandwidth *bandwidth, uint64_t wire_bytes) {
    double earned = bandwidth->accrued * bandwidth->limit;
    double most = burst_of(bandwidth) + fmin(earned, bandwidth->limit);
    uint64_t sent = wire_bytes - bandwidth->wire_bytes, prepaid = TW_MIN(sent, bandwidth->prepaid);
    double spent = (double)(sent - prepaid);
    double for_events = fmin(earned * event_share, burst_of(bandwidth) - bandwidth->event_tokens);
    for_events = fmax(for_events, 0);

    bandwidth->event_tokens += for_events;
    bandwidth->state_tokens = fmin(bandwidth->state_tokens + earned - for_events - spent, most);
    if (!bandwidth->limit) bandwidth->state_tokens = bandwidth->event_tokens = 0;
    bandwidth->wire_bytes = wire_bytes;
    bandwidth->prepaid -= prepaid;
    bandwidth->accrued = 0;
}

static void pace_messages(const tw_bandwidth *bandwidth, const tw_link *link, bool due) {
    const tw_server_desc *desc = link->desc;
    /* A long queue would end the connection, so then state has to wait. */
    bool contended =
        bandwidth->limit && bandwidth->state_waits &&
        tw_connection_get_stats(link->connection).queued_bytes < desc->limits.max_queued_bytes / 4;
    uint64_t tick_ns = TW_SECOND / desc->tick_rate;
    tw_message_pace pace = {
        .bytes_per_second =
            share_of(bandwidth->limit, contended ? contended_share : reliable_share),
        .burst_ns = TW_SECOND / desc->send_rate + tick_ns,
        /* They wait to share a datagram with the next snapshot, unless the ticks stop. */
        .not_before_ns = due ? 0 : bandwidth->now_ns + 2 * tick_ns,
    };
    tw_connection_pace(link->connection, pace);
}

bool tw_bandwidth_update(tw_bandwidth *bandwidth, const tw_link *link, tw_tick tick,
                         uint64_t now_ns) {
    uint64_t wire_bytes = tw_connection_wire_bytes(link->connection);
    wire_bytes = TW_MAX(wire_bytes, bandwidth->wire_bytes); /* it has no count once it is closed */
    tw_sent_bytes sent = {wire_bytes, tw_connection_get_stats(link->connection).traffic.bytes_sent};
    tw_congestion_update(&bandwidth->congestion, tw_sender_get_stats(link->sender), sent, now_ns);
    bandwidth->limit = tw_bandwidth_limit(bandwidth, link->cap);

    bool due = tw_bandwidth_is_due(bandwidth, link->desc, tick, now_ns);
    bandwidth->accrued += advance(bandwidth, link->desc->tick_rate, tick, now_ns);
    pace_messages(bandwidth, link, due);
    if (!due) return false;

    refill(bandwidth, wire_bytes);
    bandwidth->overdue = false;
    bandwidth->sent_ns = now_ns;
    return true;
}

uint32_t tw_bandwidth_allowance(const tw_bandwidth *bandwidth) {
    if (!bandwidth->limit) return TW_NO_BYTE_LIMIT;
    return (uint32_t)fmin(fmax(bandwidth->state_tokens, 0), TW_NO_BYTE_LIMIT - 1);
}

void tw_bandwidth_on_snapshot(tw_bandwidth *bandwidth, uint64_t bytes, bool deferred) {
    /* A tick that a pause repeats has been acknowledged already, which would look like no RTT. */
    if (bytes && bandwidth->tick != bandwidth->snapshot_tick)
        tw_congestion_on_snapshot(&bandwidth->congestion, bandwidth->tick);
    if (bytes) bandwidth->snapshot_tick = bandwidth->tick;
    bandwidth->state_waits = deferred || tw_bandwidth_allowance(bandwidth) == 0;
    if (!bandwidth->limit) return;

    /* The snapshot itself is paid for once it shows on the wire. */
    double overflow = fmax(bandwidth->state_tokens - (double)bytes - burst_of(bandwidth), 0);
    bandwidth->state_tokens -= overflow;
    bandwidth->event_tokens = fmin(bandwidth->event_tokens, burst_of(bandwidth)) + overflow;
}

uint32_t tw_bandwidth_event_reserve(const tw_bandwidth *bandwidth) {
    return share_of(bandwidth->limit, event_share);
}

bool tw_bandwidth_take(tw_bandwidth *bandwidth, size_t bytes) {
    if (!bandwidth->limit) return true;
    if (bandwidth->event_tokens <= 0) return false;

    bandwidth->event_tokens -= (double)bytes;
    bandwidth->prepaid += bytes;
    bandwidth->overdraft = fmax(-bandwidth->event_tokens, 0);
    return true;
}

bool tw_bandwidth_borrow(tw_bandwidth *bandwidth, size_t bytes) {
    double left = bandwidth->event_tokens - (double)bytes;
    if (-left > bandwidth->overdraft + burst_of(bandwidth)) return false;

    bandwidth->event_tokens = left;
    bandwidth->prepaid += bytes;
    return true;
}
