/* One client's bandwidth cap, send rate and congestion control.
 *
 * A link is measured in periods, by how much more delay and loss it has than usual. A congested one
 * is held below the rate that it delivered. If several such cuts do not help, the cause is not our
 * traffic (a longer route, a bad radio): it becomes the new usual, and the cuts are undone. */
#ifndef TW_SERVER_BANDWIDTH_H
#define TW_SERVER_BANDWIDTH_H

#include "replication/sender.h"

#include <tickwire/server.h>

/* Running totals for one connection. */
typedef struct tw_delivery_counts {
    uint64_t bytes, datagrams; /* sent */
    uint64_t acked, lost;
} tw_delivery_counts;

/* Starts zeroed. */
typedef struct tw_congestion {
    uint32_t limit; /* bytes a second; 0 is none */
    uint32_t limit_before_congestion;
    uint32_t congested_periods; /* in a row */
    uint64_t usual_delay_ns;    /* 0 until it is known */
    double usual_loss;

    uint64_t period_start_ns;
    tw_delivery_counts period_start;
    uint64_t least_delay_ns; /* of the period; 0 until a probe has returned */
    /* The same, less any long wait for the next tick, during which the probe may have been back. */
    uint64_t least_sure_delay_ns;
    uint64_t updated_ns;

    /* A probe times how long it takes until all that was sent is accounted for. */
    bool probing;
    uint64_t probe_start_ns, probe_datagrams;
} tw_congestion;

/* Starts zeroed. */
typedef struct tw_bandwidth {
    tw_congestion congestion;
    tw_tick paced_tick;       /* up to which these two have accrued, in 1 / tick_rate of: */
    uint64_t snapshot_credit; /* a snapshot */
    uint64_t byte_credit;     /* a byte */
} tw_bandwidth;

/* Makes a snapshot due at once, for a client that has become ready after `tick`. */
void tw_bandwidth_start(tw_bandwidth *bandwidth, const tw_server_desc *desc, tw_tick tick);
/* Whether a snapshot is due at `tick`, and if so the bytes that have accrued since the last. */
bool tw_bandwidth_pace(tw_bandwidth *bandwidth, const tw_server_desc *desc, uint32_t cap,
                       tw_tick tick, uint32_t *allowance);
/* Call it after each tick's sending. */
void tw_bandwidth_update(tw_bandwidth *bandwidth, const tw_sender_stats *sent, uint64_t now_ns);
/* Bytes a second: the lower of `cap` and what congestion control allows, where 0 is no limit. */
uint32_t tw_bandwidth_limit(const tw_bandwidth *bandwidth, uint32_t cap);

#endif
