/* Lowers a client's budget while its link is congested, and raises it again.
 *
 * A link is judged in periods, by how much more delay and loss it has than usual. A troubled one is
 * held below the rate that it delivered. If several such cuts do not help, the trouble is not of
 * our making (a longer route, a bad radio): it becomes the new usual, and the cuts are undone. */
#ifndef TW_SERVER_CONGESTION_H
#define TW_SERVER_CONGESTION_H

#include <tickwire/base.h>

/* Running totals for one connection. */
typedef struct tw_delivery_counts {
    uint64_t bytes, datagrams; /* sent */
    uint64_t acked, lost;
} tw_delivery_counts;

/* Starts zeroed. */
typedef struct tw_congestion {
    uint32_t limit; /* bytes a second; 0 is none */
    uint32_t limit_before_trouble;
    uint32_t troubled_periods; /* in a row */
    uint64_t usual_delay_ns;   /* 0 until it is known */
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

/* Call it after each tick's sending. */
void tw_congestion_update(tw_congestion *congestion, tw_delivery_counts counts, uint64_t now_ns);

/* The lower of the limit and `budget`, where 0 is none. */
uint32_t tw_congestion_budget(const tw_congestion *congestion, uint32_t budget);

#endif
