#include "congestion.h"

#include "base/prefetch.h"

#include <tickwire/platform.h>

#include <math.h>

#define PERIOD_NS (200 * TW_MILLISECOND)
#define PROBE_GAP_NS (25 * TW_MILLISECOND)
#define USUAL_GAP_NS (50 * TW_MILLISECOND) /* between ticks, at most */
#define JUDGE_AFTER_NS (500 * TW_MILLISECOND)
#define TREND_NS (30 * TW_MILLISECOND) /* a smaller change of the RTT, besides jitter, is none */
/* The queue that is congestion, besides jitter: on a link that has had none, and on a limited one.
 */
#define FIRST_QUEUE_NS (80 * TW_MILLISECOND)
#define QUEUE_NS (45 * TW_MILLISECOND)
/* One that no jitter explains, and behind which the link is surely busy. */
#define LONG_QUEUE_NS (300 * TW_MILLISECOND)

enum { MIN_LIMIT = 4000, DATAGRAM_BYTES = 1200, MIN_SAMPLES = 3, MAX_FUTILE_CUTS = 2 };
/* Loss comes in bursts on any radio, so it has to last. */
enum { MIN_LOSSY_PERIODS = 5, MIN_LOSSY_DATAGRAMS = 50 };

static const double congested_loss = 0.15; /* above the baseline */
static const double base_loss_gain = 0.03, jitter_gain = 0.1, jitters_in_queue = 2;
static const double mildest_cut = 0.85, deepest_cut = 0.4;
static const double min_growth = 0.005, max_growth = 0.15, growth_gain = 0.25;

typedef struct period {
    tw_link_sample start, end;
    uint64_t rtt_ns, queue_ns;

} period;

static double seconds(uint64_t ns) {
    return (double)TW_MAX(ns, 1) / TW_SECOND;
}

static uint64_t datagrams_between(const tw_link_sample *from, const tw_link_sample *to) {
    return to->datagrams - from->datagrams;
}

/* In bytes, and of all traffic: a full queue may pass the snapshots and drop the events. It is
 * negative when packets have overtaken the probe. */
static double loss_between(const tw_link_sample *from, const tw_link_sample *to) {
    double sent = (double)TW_MAX(to->sent.sealed - from->sent.sealed, 1);
    return fmax(1 - (double)(to->received - from->received) / sent, -1);
}

/* Bytes a second that got through. What the link loses at any rate does not count against it. */
static double delivery_rate(const tw_congestion *congestion, const tw_link_sample *from,
                            const tw_link_sample *to) {
    double share =
        (1 - loss_between(from, to)) / fmin(fmax(1 - congestion->base_loss, deepest_cut), 1);
    double bytes = (double)(to->sent.wire - from->sent.wire) * share;
    return fmax(bytes / seconds(to->acked_ns - from->acked_ns), MIN_LIMIT);
}

static void set_limit(tw_congestion *congestion, double rate) {
    congestion->limit = (uint32_t)fmin(fmax(rate, MIN_LIMIT), UINT32_MAX);
}

/* Leaves room for the queue to drain within about a second. The bytes in flight tell how long it is
 * now, where an RTT tells how long it was. */
static void drain(tw_congestion *congestion, const period *past) {
    double queue =
        (double)(past->end.wire_when_acked - past->end.sent.wire) / congestion->capacity -
        seconds(congestion->base_rtt_ns);
    set_limit(congestion, congestion->capacity * fmin(fmax(1 - queue, deepest_cut), mildest_cut));
}

static void cut(tw_congestion *congestion, const period *past, const tw_link_sample *since) {
    congestion->capacity = delivery_rate(congestion, since, &past->end);
    congestion->cutting = true;
    congestion->cut_ns = past->end.acked_ns;
    congestion->reference = (tw_link_sample){0};
    drain(congestion, past);
}

static void end_cut(tw_congestion *congestion, bool undo) {
    congestion->cutting = congestion->was_queued = false;
    congestion->lossy_periods = 0;
    if (!undo) return;
    congestion->limit = congestion->limit_before_cut;
    congestion->capacity = congestion->capacity_before_cut;
}

static void judge_cut(tw_congestion *congestion, const period *past) {
    bool from_before = past->start.sent_ns < congestion->cut_ns;
    if (from_before && past->queue_ns > LONG_QUEUE_NS)
        congestion->capacity =
            (congestion->capacity + delivery_rate(congestion, &past->start, &past->end)) / 2;
    drain(congestion, past);
    if (from_before) return;

    tw_link_sample since = congestion->reference;
    bool for_loss = congestion->loss_before_cut > 0;
    if (since.acked_ns &&
        (past->end.sent_ns - since.sent_ns < JUDGE_AFTER_NS ||
         (for_loss && datagrams_between(&since, &past->end) < MIN_LOSSY_DATAGRAMS)))
        return;
    uint64_t trend_ns = TREND_NS + (uint64_t)congestion->jitter_ns;
    bool fell = past->rtt_ns + trend_ns < congestion->reference_rtt_ns;
    bool rose = past->rtt_ns > congestion->reference_rtt_ns + trend_ns;
    congestion->reference = past->end;
    congestion->reference_rtt_ns = past->rtt_ns;
    if (!since.acked_ns) return;

    double loss = loss_between(&since, &past->end);
    if (past->queue_ns <= QUEUE_NS) {
        if (for_loss) congestion->base_loss = loss;
        end_cut(congestion, for_loss && loss > congestion->loss_before_cut / 3);
    } else if (fell) {
        congestion->futile_cuts = 0;
    } else if (rose || ++congestion->futile_cuts < MAX_FUTILE_CUTS) {
        cut(congestion, past, &since);
    } else {
        congestion->base_rtt_ns = past->rtt_ns;
        end_cut(congestion, true);
    }
}

static void grow(tw_congestion *congestion, const period *past) {
    double limit = congestion->limit;
    double used = (double)(past->end.wire_when_acked - past->start.wire_when_acked) /
                  seconds(past->end.acked_ns - past->start.acked_ns);
    double growth = fabs(limit / congestion->capacity - 1) * growth_gain;
    if (limit > 2 * fmax(used, congestion->capacity))
        congestion->limit = 0;
    else
        set_limit(congestion, limit * (1 + fmin(fmax(growth, min_growth), max_growth)));
}

static void begin_cut(tw_congestion *congestion, const period *past, const tw_link_sample *since,
                      double loss) {
    congestion->limit_before_cut = congestion->limit;
    congestion->capacity_before_cut = congestion->capacity;
    congestion->loss_before_cut = loss;
    congestion->futile_cuts = 0;
    cut(congestion, past, since);
}

static void end_period(tw_congestion *congestion, const period *past) {
    if (congestion->cutting) {
        judge_cut(congestion, past);
        return;
    }

    double loss = loss_between(&past->start, &past->end);
    if (loss <= congestion->base_loss + congested_loss)
        congestion->lossy_periods = 0;
    else if (congestion->lossy_periods++ == 0)
        congestion->lossy_from = past->start;
    const tw_link_sample *lossy_from = &congestion->lossy_from;
    bool queued = past->queue_ns > (congestion->limit ? QUEUE_NS : FIRST_QUEUE_NS);

    /* One period of delay may be a client's stall, unless the limit is being tried out. */
    if (queued && (congestion->was_queued || congestion->limit)) {
        begin_cut(congestion, past, &past->start, 0);
    } else if (congestion->lossy_periods >= MIN_LOSSY_PERIODS &&
               datagrams_between(lossy_from, &past->end) >= MIN_LOSSY_DATAGRAMS) {
        begin_cut(congestion, past, lossy_from, loss_between(lossy_from, &past->end));
    } else if (!congestion->limit) {
        /* Not under a limit, whose growth may be what causes it. */
        congestion->base_loss += (loss - congestion->base_loss) * base_loss_gain;
    } else if (congestion->lossy_periods < 2) {
        grow(congestion, past);
    }
    congestion->was_queued = queued;
}

static void add_rtt(tw_congestion *congestion, uint64_t rtt_ns, uint64_t sure_rtt_ns) {
    if (congestion->samples++ == 0) {
        congestion->rtt_ns = congestion->sure_rtt_ns = UINT64_MAX;
        congestion->rise_ns = congestion->fall_ns = 0;
    } else if (sure_rtt_ns > congestion->last_rtt_ns) {
        congestion->rise_ns += sure_rtt_ns - congestion->last_rtt_ns;
    } else {
        congestion->fall_ns += congestion->last_rtt_ns - sure_rtt_ns;
    }
    congestion->last_rtt_ns = sure_rtt_ns;
    congestion->rtt_ns = TW_MIN(congestion->rtt_ns, rtt_ns);
    congestion->sure_rtt_ns = TW_MIN(congestion->sure_rtt_ns, sure_rtt_ns);
    if (!congestion->base_rtt_ns || rtt_ns < congestion->base_rtt_ns)
        congestion->base_rtt_ns = rtt_ns;
}

/* What the period's least RTT has above the path's, and above what jitter and the time to
 * transmit a datagram explain. A queue moves
 * the RTT one way, and jitter both. */
static uint64_t measure_queue(tw_congestion *congestion, const tw_link_sample *end) {
    double jitter_ns =
        2.0 * (double)TW_MIN(congestion->rise_ns, congestion->fall_ns) / (congestion->samples - 1);
    congestion->jitter_ns +=
        (fmin(jitter_ns, 2 * congestion->jitter_ns + QUEUE_NS) - congestion->jitter_ns) *
        jitter_gain;
    uint64_t usual_ns =
        congestion->base_rtt_ns + (uint64_t)(congestion->jitter_ns * jitters_in_queue);
    if (congestion->limit) {
        const tw_link_sample *start = &congestion->period_start;
        uint64_t bytes =
            (end->sent.wire - start->sent.wire) / TW_MAX(datagrams_between(start, end), 1);
        usual_ns +=
            (uint64_t)((double)TW_MIN(bytes, DATAGRAM_BYTES) / congestion->capacity * TW_SECOND);
    }
    return congestion->sure_rtt_ns - TW_MIN(congestion->sure_rtt_ns, usual_ns);
}

static tw_rtt_probe *probe_at(tw_congestion *congestion, uint32_t place) {
    return &congestion->probes[(congestion->first_probe + place) % TW_CONGESTION_PROBES];
}

void tw_congestion_on_ack(tw_congestion *congestion, uint16_t received) {
    /* Acks may come out of order. */
    int32_t step = (uint16_t)(received - (uint16_t)(congestion->received / TW_RECEIVED_UNIT));
    congestion->received +=
        (int64_t)(step > INT16_MAX ? step - UINT16_MAX - 1 : step) * TW_RECEIVED_UNIT;
}

void tw_congestion_update(tw_congestion *congestion, const tw_sender_stats *stats,
                          tw_sent_bytes sent, uint64_t now_ns) {
    uint64_t sure_ns = TW_MIN(now_ns, congestion->updated_ns + USUAL_GAP_NS);
    if (now_ns < congestion->updated_ns) tw_congestion_restart(congestion);
    congestion->updated_ns = now_ns;
    congestion->sent = sent;

    const tw_rtt_probe *probe = NULL;
    while (stats->acked && congestion->probe_count &&
           probe_at(congestion, 0)->tick <= stats->acked_tick) {
        probe = probe_at(congestion, 0);
        congestion->first_probe++;
        congestion->probe_count--;
    }
    if (!probe) return;

    tw_link_sample sample = {probe->sent_ns,
                             now_ns,
                             probe->before,
                             congestion->received,
                             stats->datagrams_acked + stats->datagrams_lost,
                             sent.wire};
    if (!congestion->period_start.acked_ns) congestion->period_start = sample;
    period past = {.start = congestion->last, .end = sample};
    congestion->last = sample;
    uint64_t sure_rtt_ns = sure_ns - probe->sent_ns;
    bool soars = congestion->last_rtt_ns > congestion->base_rtt_ns + LONG_QUEUE_NS &&
                 sure_rtt_ns > congestion->last_rtt_ns + FIRST_QUEUE_NS +
                                   (uint64_t)(congestion->jitter_ns * jitters_in_queue);
    add_rtt(congestion, TW_MAX(now_ns - probe->sent_ns, 1), sure_rtt_ns);

    /* Far above its capacity, a link queues seconds' worth before it has returned a period. */
    if (soars && !congestion->cutting) begin_cut(congestion, &past, &past.start, 0);
    if (congestion->samples < MIN_SAMPLES || now_ns - congestion->period_start.acked_ns < PERIOD_NS)
        return;

    past.start = congestion->period_start;
    past.rtt_ns = congestion->rtt_ns;
    past.queue_ns = measure_queue(congestion, &sample);
    end_period(congestion, &past);
    congestion->period_start = sample;
    congestion->samples = 0;
}

void tw_congestion_on_snapshot(tw_congestion *congestion, tw_tick tick) {
    /* A paused server repeats a tick, whose ack has come already. */
    if (tick < congestion->next_tick) return;
    congestion->next_tick = tick + 1;

    uint64_t now_ns = congestion->updated_ns;
    uint32_t count = congestion->probe_count;
    if (count > 0) {
        /* The longer the round trip, the sparser they are, so that the ring spans it. */
        uint64_t oldest_ns = now_ns - probe_at(congestion, 0)->sent_ns;
        uint64_t gap_ns = TW_MAX(PROBE_GAP_NS, oldest_ns / (TW_CONGESTION_PROBES / 2));
        if (now_ns - probe_at(congestion, count - 1)->sent_ns < gap_ns) return;
    }
    if (count < TW_CONGESTION_PROBES)
        *probe_at(congestion, congestion->probe_count++) =
            (tw_rtt_probe){tick, now_ns, congestion->sent};
}

void tw_congestion_prefetch(const tw_congestion *congestion) {
    uint32_t last = congestion->first_probe + congestion->probe_count - 1;
    tw_prefetch(&congestion->probes[congestion->first_probe % TW_CONGESTION_PROBES], 1);
    tw_prefetch(&congestion->probes[last % TW_CONGESTION_PROBES], 2 * TW_CACHE_LINE);
}

void tw_congestion_restart(tw_congestion *congestion) {
    congestion->probe_count = congestion->samples = 0;
    congestion->last_rtt_ns = 0;
    congestion->period_start = congestion->reference = (tw_link_sample){0};
    congestion->was_queued = false;
    congestion->lossy_periods = 0;
}
