/* Keepalive pings, which also measure RTT, jitter and packet loss. Each holds its sender's time and
 * echoes the last time received, with how long that was held, so there is no separate pong.
 *
 * Each ping is followed by an MTU probe of the largest size, until the peer says that one arrived.
 * If pings arrive and probes never do, the path is an MTU black hole, which would otherwise look
 * like a hang. */
#ifndef TW_CHANNEL_KEEPALIVE_H
#define TW_CHANNEL_KEEPALIVE_H

#include "crypto/seal.h"

/* Times are the low 32 bits of microseconds, little-endian. */
typedef struct tw_ping {
    uint8_t flags;
    uint8_t loss; /* of what its sender receives, in 255ths */
    uint8_t sent[4], echo[4], held[4];
    uint8_t ack[8]; /* the newest message of the stream that its sender has accepted */
} tw_ping;

typedef struct tw_keepalive {
    uint64_t next_ping_ns;
    uint64_t started_ns;

    bool got_ping; /* it was sent at `peer_time_us` by the peer's clock */
    uint32_t peer_time_us;
    uint64_t ping_received_ns;

    bool measured;
    uint32_t sampled_echo_us;
    uint64_t rtt_ns, jitter_ns;

    uint64_t counted_sent, counted_opened; /* the receive key's counters at the last ping */
    float recently_sent, recently_opened;  /* by the peer and by us, decaying with each ping */
    float loss_in, loss_out;

    bool got_mtu_probe, peer_got_mtu_probe;
    uint32_t pings_without_probe;
} tw_keepalive;

tw_ping tw_keepalive_write(tw_keepalive *keepalive, const tw_rx_key *rx, uint64_t now_ns);
void tw_keepalive_read(tw_keepalive *keepalive, const tw_ping *ping, uint64_t now_ns);
bool tw_keepalive_found_mtu_black_hole(const tw_keepalive *keepalive);

/* Until a ping has come back, takes the time since `started_ns` as the RTT. */
void tw_keepalive_estimate_rtt(tw_keepalive *keepalive, uint64_t now_ns);

#endif
