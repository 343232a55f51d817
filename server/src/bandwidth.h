/* One client's bandwidth cap and send rate.
 *
 * The limit is the lower of the cap and what congestion control allows. It fills two token buckets.
 * The first pays for whatever reaches the wire, and a snapshot may take what it holds. The second,
 * for unreliable events, gets a tenth and whatever overflows the first; what overflows it goes
 * back. Either may be overdrawn, and then waits. Reliable messages cannot be left out, so they are
 * paced at a share of the limit, and the first bucket pays afterwards. */
#ifndef TW_SERVER_BANDWIDTH_H
#define TW_SERVER_BANDWIDTH_H

#include "channel/channel.h"
#include "congestion.h"

#include <tickwire/server.h>

/* Starts zeroed but for the phase. */
typedef struct tw_bandwidth {
    uint32_t phase;   /* any number: staggers the clients' sends */
    uint32_t limit;   /* at the last tick; 0 is none */
    bool overdue;     /* it has just become ready */
    bool state_waits; /* the last snapshot was cut short or left out */

    tw_tick tick, snapshot_tick;
    uint64_t now_ns, sent_ns;
    double clock_lead; /* seconds by which time is ahead of the ticks */
    double accrued;    /* seconds since the last send */

    uint64_t wire_bytes; /* that are paid for */
    uint64_t prepaid;    /* unreliable events that have yet to show among those */
    double state_tokens, event_tokens;
    double overdraft; /* of the events' bucket, as the last tw_bandwidth_take left it */
    tw_congestion congestion;
} tw_bandwidth;

/* What a tick knows of a client's link. */
typedef struct tw_link {
    const tw_server_desc *desc;
    tw_connection *connection;
    const tw_sender *sender;
    uint32_t cap; /* bytes a second; 0 is none */
} tw_link;

/* Bytes a second: the lower of `cap` and what congestion control allows, where 0 is no limit. */
uint32_t tw_bandwidth_limit(const tw_bandwidth *bandwidth, uint32_t cap);
/* For a connection that is sent only its level. */
void tw_bandwidth_pace_loading(tw_connection *connection, const tw_server_desc *desc, uint32_t cap);
/* For a client that has become ready after `tick`. Its first snapshot is due at once. */
void tw_bandwidth_start(tw_bandwidth *bandwidth, const tw_connection *connection, tw_tick tick,
                        uint64_t now_ns);

bool tw_bandwidth_is_due(const tw_bandwidth *bandwidth, const tw_server_desc *desc, tw_tick tick,
                         uint64_t now_ns);
/* Call it in each tick. If it says that a send is due, call the next three in order. */
bool tw_bandwidth_update(tw_bandwidth *bandwidth, const tw_link *link, tw_tick tick,
                         uint64_t now_ns);
/* For tw_sender_write. */
uint32_t tw_bandwidth_allowance(const tw_bandwidth *bandwidth);
/* `bytes` is 0 if there was none. */
void tw_bandwidth_on_snapshot(tw_bandwidth *bandwidth, uint64_t bytes, bool deferred);
/* The bytes a second that unreliable events get at the least; 0 with no limit. */
uint32_t tw_bandwidth_event_reserve(const tw_bandwidth *bandwidth);
/* Pays for unreliable events, unless their bucket is empty. */
bool tw_bandwidth_take(tw_bandwidth *bandwidth, size_t bytes);
/* The same from an empty bucket, until that is a burst deeper in debt than the last take left it.
 */
bool tw_bandwidth_borrow(tw_bandwidth *bandwidth, size_t bytes);

/* Whether so many bytes of unreliable events can all go. */
static inline bool tw_bandwidth_affords(const tw_bandwidth *bandwidth, size_t bytes) {
    return !bandwidth->limit || (double)bytes <= bandwidth->event_tokens;
}

#endif
