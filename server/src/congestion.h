/* Congestion control by queueing delay: finds the rate that one client's link can carry.
 *
 * Snapshots are timed until they are acknowledged. The least RTT ever seen is the path's own, and
 * whatever a whole period adds to it is a queue. When there is one, or much loss, the limit is cut
 * below the rate that the client received. A cut is judged only by what was sent after it, so the
 * depth of the queue does not matter. If the delay or loss does not fall, it is not of our making
 * (a longer route, a bad radio): it becomes the baseline, and the cut is undone. Otherwise the
 * limit rises again, slowly near the rate that was measured, until it no longer binds. */
#ifndef TW_SERVER_CONGESTION_H
#define TW_SERVER_CONGESTION_H

#include "proto/messages.h"
#include "replication/sender.h"

enum { TW_CONGESTION_PROBES = 32 };

/* All that a client was sent. */
typedef struct tw_sent_bytes {
    uint64_t wire;   /* with the transport's headers */
    uint64_t sealed; /* without, as the client counts them */
} tw_sent_bytes;

/* A snapshot that is being timed. */
typedef struct tw_rtt_probe {
    tw_tick tick;
    uint64_t sent_ns;
    tw_sent_bytes before;
} tw_rtt_probe;

/* The state of the link when a probe came back. */
typedef struct tw_link_sample {
    uint64_t sent_ns, acked_ns;
    tw_sent_bytes sent;
    int64_t received;
    uint64_t datagrams; /* of snapshots, acknowledged or lost */
    uint64_t wire_when_acked;
} tw_link_sample;

/* Starts zeroed. */
typedef struct tw_congestion {
    uint32_t limit; /* bytes a second; 0 is none */
    uint32_t first_probe, probe_count;
    uint32_t samples; /* in the period */
    uint64_t updated_ns;
    tw_tick next_tick; /* the first that no snapshot has had */
    tw_sent_bytes sent;
    int64_t received;            /* by the last ack; only differences have a meaning */
    tw_link_sample period_start; /* zeroed before the first */
    /* The period's least RTT, and the same less any stall of ours in which an ack may have waited.
     */
    uint64_t rtt_ns, sure_rtt_ns;
    tw_link_sample last;
    uint64_t last_rtt_ns, rise_ns, fall_ns; /* how the RTT has moved within the period */

    uint64_t base_rtt_ns; /* 0 until it is known */
    double jitter_ns, base_loss;
    bool was_queued;           /* in the last period */
    uint32_t lossy_periods;    /* in a row, */
    tw_link_sample lossy_from; /* since this */
    double capacity;           /* bytes a second, as last measured */

    /* From a cut until it is judged: */
    bool cutting;
    uint64_t cut_ns;
    uint32_t limit_before_cut, futile_cuts;
    double capacity_before_cut, loss_before_cut;
    tw_link_sample reference; /* the end of the first period that was sent after it, or zeroed */
    uint64_t reference_rtt_ns;

    tw_rtt_probe probes[TW_CONGESTION_PROBES]; /* a ring */
} tw_congestion;

/* `received` is that of an input packet. */
void tw_congestion_on_ack(tw_congestion *congestion, uint16_t received);
/* Call it in each tick, before sending. */
void tw_congestion_update(tw_congestion *congestion, const tw_sender_stats *stats,
                          tw_sent_bytes sent, uint64_t now_ns);
/* Call it after that, if a snapshot goes out. */
void tw_congestion_on_snapshot(tw_congestion *congestion, tw_tick tick);
/* A hint that those two are about to be called. */
void tw_congestion_prefetch(const tw_congestion *congestion);
/* Forgets the snapshots in flight, which a restarted sender will never see acknowledged. */
void tw_congestion_restart(tw_congestion *congestion);

#endif
