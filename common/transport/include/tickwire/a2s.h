/* Server queries, by Valve's A2S protocol: how server lists and a game's own server browser learn a
 * server's name, map and players. They use the game's UDP port, and are not encrypted. */
#ifndef TICKWIRE_A2S_H
#define TICKWIRE_A2S_H

#include <tickwire/transport.h>

TW_BEGIN_API

enum { TW_A2S_TEXT_SIZE = 64, TW_A2S_MAX_PLAYERS = 255 };

typedef struct tw_a2s_player {
    char name[TW_A2S_TEXT_SIZE];
    int32_t score;
    float seconds; /* since it joined */
    uint64_t reserved[1];
} tw_a2s_player;

/* Text is escaped as by tw_printable, both when it is sent and when it is received. */
typedef struct tw_a2s_status {
    char name[TW_A2S_TEXT_SIZE];
    char map[TW_A2S_TEXT_SIZE];
    char game[TW_A2S_TEXT_SIZE];
    char version[TW_A2S_TEXT_SIZE];
    uint32_t players, max_players, bots; /* sent as at most 255; `players` includes the bots */
    bool password;
    const tw_a2s_player *list;
    uint32_t list_count;    /* the first TW_A2S_MAX_PLAYERS are sent */
    uint64_t round_trip_ns; /* in a query's result: the ping, as exact as the polls were frequent */
    uint64_t reserved[8];
} tw_a2s_status;

/* Has a transport from tw_enet_listen answer queries with a copy of `status`, until the next call;
 * NULL stops that. Fails with TW_ERR_ARGUMENT for any other transport, or TW_ERR_MEMORY. */
tw_result tw_enet_advertise(tw_transport *listener, const tw_a2s_status *status, tw_error *err);

/* One query of one server, with a socket of its own. Any number can run at once. */
typedef struct tw_a2s_query tw_a2s_query;

typedef struct tw_a2s_query_desc {
    const char *address; /* as for tw_enet_connect */
    bool with_players;   /* ask for the list too */
    uint32_t timeout_ms; /* 0 selects 3,000 */
    tw_allocator allocator;
    uint64_t reserved[4];
} tw_a2s_query_desc;

/* Blocks while a host's name is looked up, and fails as tw_enet_connect does. */
tw_result tw_a2s_query_create(const tw_a2s_query_desc *desc, tw_a2s_query **out, tw_error *err);
void tw_a2s_query_destroy(tw_a2s_query *query);

/* Moves it along, and never blocks. `*out` is NULL while it waits, and then the result, which the
 * query owns. If only the list fails to come in time, the result has none. Fails with
 * TW_ERR_NOT_FOUND when nothing has answered in time, TW_ERR_FORMAT or TW_ERR_MEMORY. */
tw_result tw_a2s_query_poll(tw_a2s_query *query, uint64_t now_ns, const tw_a2s_status **out,
                            tw_error *err);

TW_END_API
#endif
