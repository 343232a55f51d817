/* What a server has counted. Counters only grow, so a rate is the difference of two readings. */
#ifndef TICKWIRE_SERVER_STATS_H
#define TICKWIRE_SERVER_STATS_H

#include <tickwire/admission.h>
#include <tickwire/profile.h>

TW_BEGIN_API

typedef struct tw_server tw_server;

typedef enum tw_phase {
    TW_PHASE_RECEIVE,
    TW_PHASE_SYSTEMS,
    TW_PHASE_CAPTURE,
    TW_PHASE_RECORD,
    TW_PHASE_INTEREST, /* and events, and the exact state of what is predicted */
    TW_PHASE_ENCODE,
    TW_PHASE_SEAL, /* encryption */
    TW_PHASE_SEND,
    TW_MAX_PHASES = 16 /* room for later releases */
} tw_phase;

/* A word such as "capture", or NULL past the last phase. */
const char *tw_phase_name(tw_phase phase);

typedef struct tw_server_stats {
    uint64_t ticks;
    uint64_t phase_ns[TW_MAX_PHASES]; /* summed over all ticks, by the descriptor's clock */

    /* Now: */
    uint32_t players, spectators; /* connected */
    uint32_t away;                /* players within their grace period */
    uint32_t pending;             /* connections not yet admitted */
    uint32_t entities;            /* in the last frame */
    bool recording;
    bool recording_failed; /* the present recording has lost ticks */

    uint64_t bytes_sent, bytes_received; /* sealed, without the transport's headers */
    uint64_t packets_sent, packets_received;
    uint64_t packets_rejected; /* altered, repeated or too old */
    uint64_t snapshots, snapshot_bytes;
    uint64_t datagrams_acked, datagrams_lost;

    /* Summed over snapshots, so that visible / snapshots is the mean size of a view: */
    uint64_t entities_visible, entities_sent;
    uint64_t entities_put_off;  /* deferred, by the bandwidth cap */
    uint64_t entities_withheld; /* oversize: above 128 KiB; the log names them */

    uint64_t values_clamped;
    uint64_t events_sent, messages_received;
    uint64_t inputs_missing;  /* ticks for which an earlier input was repeated */
    uint64_t world_changes;   /* calls of tw_server_set_world */
    uint64_t recording_bytes; /* written so far, of the present recording */
    uint64_t events_dropped;  /* unreliable ones, for want of bandwidth */
    uint64_t reserved[13];
} tw_server_stats;

tw_server_stats tw_server_get_stats(const tw_server *server);

/* Disconnects and refusals, for one reason. */
uint64_t tw_server_count_endings(const tw_server *server, tw_reason reason);

/* A field that was sent as the nearest value in its range. */
typedef struct tw_clamped_field {
    const char *type, *field;
    uint64_t count;
    uint64_t reserved[2];
} tw_clamped_field;

/* Lists them: start `*cursor` at 0, and call until it returns false. */
bool tw_server_next_clamp(const tw_server *server, uint32_t *cursor, tw_clamped_field *out);

/* What each field costs, in a sample: every tick, one client's snapshot is counted. Valid until the
 * next call on the server. */
const tw_profile *tw_server_profile(tw_server *server);

typedef enum tw_player_state {
    TW_PLAYER_LOADING,
    TW_PLAYER_PLAYING, /* or watching */
    TW_PLAYER_AWAY     /* its connection failed, and it may return */
} tw_player_state;

/* The counters are those of the present connection. */
typedef struct tw_player_stats {
    char name[64]; /* UTF-8 of the client's choice: escape it before printing */
    char address[64];
    tw_player_state state;
    bool spectator;
    bool muted;

    uint64_t round_trip_ns, jitter_ns; /* the smoothed RTT, and its variation */
    float loss;                        /* of recent datagrams to it, from 0 to 1 */
    uint64_t bytes_sent, bytes_received;
    uint64_t queued_bytes; /* of reliable messages */
    uint32_t budget;       /* the cap in force, which congestion may have lowered; 0 is no limit */

    uint64_t snapshots, snapshot_bytes;
    uint32_t entities_visible; /* now */
    uint64_t entities_sent, entities_put_off;
    bool acknowledged;         /* some snapshot of this world has all arrived, */
    tw_tick acknowledged_tick; /* and this is the newest */

    uint64_t inputs_missing, inputs_late;
    uint64_t events_dropped;  /* unreliable ones, for want of bandwidth */
    uint64_t wire_bytes_sent; /* what the budget counts: `bytes_sent` with all headers */
    uint64_t present_ns;      /* since it joined, through all its connections */
    uint64_t reserved[5];
} tw_player_stats;

/* False for an unknown player. */
bool tw_server_get_player_stats(const tw_server *server, tw_player player, tw_player_stats *out);

TW_END_API
#endif
