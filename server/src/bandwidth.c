#include "bandwidth.h"

#include "base/memory.h"
#include "channel/channel.h"

#include <tickwire/platform.h>

#define PERIOD_NS (400 * TW_MILLISECOND)
#define CONGESTED_DELAY_NS (100 * TW_MILLISECOND)
#define USUAL_GAP_NS (50 * TW_MILLISECOND) /* between ticks, at most */

enum {
    MIN_LIMIT = 4000,
    MIN_DATAGRAMS_FOR_LOSS = 8,
    FIRST_CUT = 2, /* one congested period may be a burst of loss, or a client's stall */
    LAST_CUT = 4
};

static const double congested_loss = 0.2;
static const double loss_smoothing = 0.1;
static const double cut_factor = 0.75;
static const double raise_factor = 1.15;
static const double unused_limit_factor = 2;

typedef struct period {
    uint64_t delay_ns, sure_delay_ns;
    double loss;
    double sent_rate, delivered_rate; /* bytes a second */
} period;

static period measure(const tw_congestion *congestion, tw_delivery_counts counts, uint64_t now_ns) {
    const tw_delivery_counts *start = &congestion->period_start;
    double seconds = (double)(now_ns - congestion->period_start_ns) / TW_SECOND;
    double sent = (double)(counts.datagrams - start->datagrams);
    double acked = (double)(counts.acked - start->acked);
    double lost = (double)(counts.lost - start->lost);
    double sent_rate = (double)(counts.bytes - start->bytes) / seconds;

    return (period){
        .delay_ns = congestion->least_delay_ns,
        .sure_delay_ns = congestion->least_sure_delay_ns,
        .loss = acked + lost >= MIN_DATAGRAMS_FOR_LOSS ? lost / (acked + lost) : 0,
        .sent_rate = sent_rate,
        .delivered_rate = acked < sent ? sent_rate * acked / sent : sent_rate,
    };
}

static uint32_t to_limit(double rate) {
    return (uint32_t)TW_MIN(TW_MAX(rate, MIN_LIMIT), UINT32_MAX);
}

static void back_off(tw_congestion *congestion, const period *past) {
    uint32_t periods = ++congestion->congested_periods;
    if (periods < FIRST_CUT) {
        congestion->limit_before_congestion = congestion->limit;
    } else if (periods <= LAST_CUT) {
        congestion->limit = to_limit(past->delivered_rate * cut_factor);
    } else {
        congestion->limit = congestion->limit_before_congestion;
        congestion->usual_delay_ns = past->delay_ns;
        congestion->usual_loss = past->loss;
        congestion->congested_periods = 0;
    }
}

static void recover(tw_congestion *congestion, const period *past) {
    congestion->congested_periods = 0;
    congestion->usual_loss += (past->loss - congestion->usual_loss) * loss_smoothing;
    if (congestion->limit == 0) return;

    bool unused = congestion->limit > past->sent_rate * unused_limit_factor;
    congestion->limit = unused ? 0 : to_limit(congestion->limit * raise_factor);
}

static void end_period(tw_congestion *congestion, const period *past) {
    if (congestion->usual_delay_ns == 0 || past->delay_ns < congestion->usual_delay_ns)
        congestion->usual_delay_ns = past->delay_ns;

    if (past->sure_delay_ns > congestion->usual_delay_ns + CONGESTED_DELAY_NS ||
        past->loss > congestion->usual_loss + congested_loss)
        back_off(congestion, past);
    else
        recover(congestion, past);
}

void tw_bandwidth_update(tw_bandwidth *bandwidth, const tw_sender_stats *sent, uint64_t now_ns) {
    tw_congestion *congestion = &bandwidth->congestion;
    tw_delivery_counts counts = {
        .bytes = sent->bytes + sent->datagrams * TW_SEAL_OVERHEAD,
        .datagrams = sent->datagrams,
        .acked = sent->datagrams_acked,
        .lost = sent->datagrams_lost,
    };
    uint64_t accounted = counts.acked + counts.lost;
    if (congestion->probing && accounted >= congestion->probe_datagrams) {
        uint64_t delay_ns = TW_MAX(now_ns - congestion->probe_start_ns, 1);
        uint64_t sure_ns =
            TW_MIN(delay_ns, congestion->updated_ns - congestion->probe_start_ns + USUAL_GAP_NS);
        bool first = congestion->least_delay_ns == 0;
        if (first || delay_ns < congestion->least_delay_ns) congestion->least_delay_ns = delay_ns;
        if (first || sure_ns < congestion->least_sure_delay_ns)
            congestion->least_sure_delay_ns = sure_ns;
        congestion->probing = false;
    }
    congestion->updated_ns = now_ns;

    if (!congestion->probing && counts.datagrams > congestion->probe_datagrams) {
        if (congestion->probe_datagrams == 0) {
            congestion->period_start_ns = now_ns;
            congestion->period_start = counts;
        }
        congestion->probing = true;
        congestion->probe_start_ns = now_ns;
        congestion->probe_datagrams = counts.datagrams;
    }

    if (congestion->least_delay_ns == 0 || now_ns - congestion->period_start_ns < PERIOD_NS) return;
    period past = measure(congestion, counts, now_ns);
    end_period(congestion, &past);
    congestion->period_start_ns = now_ns;
    congestion->period_start = counts;
    congestion->least_delay_ns = 0;
}

uint32_t tw_bandwidth_limit(const tw_bandwidth *bandwidth, uint32_t cap) {
    uint32_t limit = bandwidth->congestion.limit;
    return limit && cap ? TW_MIN(cap, limit) : TW_MAX(cap, limit);
}

void tw_bandwidth_start(tw_bandwidth *bandwidth, const tw_server_desc *desc, tw_tick tick) {
    bandwidth->paced_tick = tick;
    bandwidth->snapshot_credit = desc->tick_rate;
}

bool tw_bandwidth_pace(tw_bandwidth *bandwidth, const tw_server_desc *desc, uint32_t cap,
                       tw_tick tick, uint32_t *allowance) {
    uint32_t limit = tw_bandwidth_limit(bandwidth, cap);
    uint64_t ticks = TW_MIN(tick - bandwidth->paced_tick, desc->tick_rate);
    bandwidth->paced_tick = tick;
    bandwidth->snapshot_credit += ticks * desc->send_rate;
    bandwidth->byte_credit += ticks * limit;
    if (bandwidth->snapshot_credit < desc->tick_rate) return false;

    uint64_t accrued = TW_MIN(bandwidth->byte_credit / desc->tick_rate, TW_NO_BYTE_LIMIT);
    *allowance = limit ? (uint32_t)accrued : TW_NO_BYTE_LIMIT;
    bandwidth->snapshot_credit %= desc->tick_rate;
    bandwidth->byte_credit %= desc->tick_rate;
    return true;
}
