/* Pings, which keep a connection alive and measure it. Each carries its sender's time and echoes
 * the last one received, with how long that was held, so every ping is also an answer.
 *
 * Until the peer reports one, a ping is followed by a probe of the largest size. When the pings
 * come and the probes never do, the path is too narrow, which would otherwise look like a hang. */
#ifndef TW_CHANNEL_PULSE_H
#define TW_CHANNEL_PULSE_H

#include "crypto/seal.h"

/* Times are the low 32 bits of microseconds, little-endian. */
typedef struct tw_ping {
    uint8_t flags;
    uint8_t loss; /* of what its sender receives, in 255ths */
    uint8_t sent[4], echo[4], held[4];
} tw_ping;

typedef struct tw_pulse {
    uint64_t next_ping_ns;
    uint64_t started_ns;

    bool heard; /* a ping, sent at `peer_time_us` by the peer's clock */
    uint32_t peer_time_us;
    uint64_t heard_ns;

    bool measured;
    uint32_t sampled_echo_us;
    uint64_t round_trip_ns, jitter_ns;

    uint64_t counted_sent, counted_opened; /* the opener's counters at the last ping */
    float recently_sent, recently_opened;  /* by the peer and by us, fading with each ping */
    float loss_in, loss_out;

    bool got_probe, peer_got_probe;
    uint32_t pings_without_probe;
} tw_pulse;

tw_ping tw_pulse_write(tw_pulse *pulse, const tw_opener *opener, uint64_t now_ns);
void tw_pulse_read(tw_pulse *pulse, const tw_ping *ping, uint64_t now_ns);
bool tw_pulse_path_is_narrow(const tw_pulse *pulse);

/* Until a ping has come back, takes the time since `started_ns` for the round trip. */
void tw_pulse_estimate(tw_pulse *pulse, uint64_t now_ns);

#endif
