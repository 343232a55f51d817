/* An A2S client: asks for the info, and then for the players, each until it is answered. */
#include "transport/a2s_format.h"
#include "transport/address.h"

#include "base/memory.h"

#include <tickwire/platform.h>

enum {
    DEFAULT_TIMEOUT_MS = 3000,
    SOCKET_BUFFER_BYTES = 128 << 10,
    READS_PER_POLL = 2 * TW_A2S_MAX_PARTS,
    PROMPT_CHALLENGES = 4 /* a server that only ever challenges is then asked at the usual pace */
};
static const uint64_t RETRY_NS = 500 * TW_MILLISECOND, NEXT_ADDRESS_NS = 250 * TW_MILLISECOND;

struct tw_a2s_query {
    tw_a2s_query_desc desc; /* with no address */
    tw_address_list server; /* cut down to the one that has answered */
    tw_udp_socket socket;

    tw_a2s_request request;
    uint32_t attempts, challenges;
    uint64_t deadline_ns, asked_ns, retry_ns;
    bool started, done;
    tw_result failure;

    tw_a2s_reassembly reassembly;
    tw_a2s_status status;
    tw_a2s_player *list;
};

tw_result tw_a2s_query_create(const tw_a2s_query_desc *desc, tw_a2s_query **out, tw_error *err) {
    *out = NULL;
    tw_a2s_query *query = tw_alloc(&desc->allocator, 1, sizeof *query);
    if (!query) return tw_no_memory(err);
    query->desc = *desc;
    query->desc.address = NULL;
    if (!desc->timeout_ms) query->desc.timeout_ms = DEFAULT_TIMEOUT_MS;
    query->request = (tw_a2s_request){TW_A2S_ASK_INFO, TW_A2S_NO_CHALLENGE};
    query->status.round_trip_ns = UINT64_MAX;
    query->reassembly.parts.allocator = query->reassembly.whole.allocator = &query->desc.allocator;

    tw_result result = tw_address_resolve(desc->address, false, &query->server, err);
    if (result == TW_OK)
        result = tw_address_list_open(&query->server, SOCKET_BUFFER_BYTES, &query->socket, err);
    if (result == TW_OK && desc->with_players) {
        query->list = tw_alloc(&desc->allocator, TW_A2S_MAX_PLAYERS, sizeof *query->list);
        if (!query->list) result = tw_no_memory(err);
    }
    if (result == TW_OK) {
        *out = query;
    } else {
        tw_a2s_query_destroy(query);
    }
    return result;
}

void tw_a2s_query_destroy(tw_a2s_query *query) {
    if (!query) return;
    tw_allocator allocator = query->desc.allocator;
    tw_udp_close(&query->socket);
    tw_buffer_free(&query->reassembly.parts);
    tw_buffer_free(&query->reassembly.whole);
    tw_free(&allocator, query->list, TW_A2S_MAX_PLAYERS, sizeof *query->list);
    tw_free(&allocator, query, 1, sizeof *query);
}

/* Each step is timed from its first request, which can only overstate, so the least is taken. */
static void finish_step(tw_a2s_query *query, uint64_t now_ns) {
    query->status.round_trip_ns = TW_MIN(query->status.round_trip_ns, now_ns - query->asked_ns);
    query->asked_ns = query->retry_ns = now_ns;
}

static void handle_reply(tw_a2s_query *query, tw_cursor reply, uint64_t now_ns) {
    uint64_t kind = tw_take_uint(&reply, 1);
    if (kind == TW_A2S_CHALLENGE) {
        uint32_t challenge = (uint32_t)tw_take_uint(&reply, sizeof challenge);
        if (reply.failed || challenge == query->request.challenge) return;
        query->request.challenge = challenge;
        if (query->challenges++ < PROMPT_CHALLENGES) finish_step(query, now_ns);
    } else if (kind == TW_A2S_INFO && query->request.kind == TW_A2S_ASK_INFO) {
        if (!tw_a2s_read_info(reply, &query->status)) query->failure = TW_ERR_FORMAT;
        finish_step(query, now_ns);
        query->request.kind = TW_A2S_ASK_PLAYERS;
        query->done = !query->desc.with_players;
    } else if (kind == TW_A2S_PLAYERS && query->request.kind == TW_A2S_ASK_PLAYERS) {
        if (!tw_a2s_read_players(reply, query->list, &query->status.list_count))
            query->failure = TW_ERR_FORMAT;
        query->status.list = query->list;
        query->done = true;
    }
}

static void read_replies(tw_a2s_query *query, uint64_t now_ns) {
    uint8_t data[TW_A2S_MAX_PACKET];
    tw_udp_message message = {.data = data};
    tw_a2s_reassembly *reassembly = &query->reassembly;
    for (uint32_t i = 0; i < READS_PER_POLL && !query->done && !query->failure; i++) {
        if (!tw_udp_receive(&query->socket, &message, 1, sizeof data)) return;
        if (!message.size || !tw_address_list_has(&query->server, &message.path.remote)) continue;

        tw_cursor reply;
        if (tw_a2s_reassemble(reassembly, data, message.size, &reply)) {
            query->server.addresses[0] = message.path.remote;
            query->server.count = 1;
            handle_reply(query, reply, now_ns);
        }
        if (reassembly->parts.failed || reassembly->whole.failed) query->failure = TW_ERR_MEMORY;
    }
}

static void send_request(tw_a2s_query *query, uint64_t now_ns) {
    const tw_address_list *server = &query->server;
    uint8_t data[TW_A2S_MAX_REQUEST];
    tw_udp_message message = {.path.remote = server->addresses[query->attempts++ % server->count],
                              .data = data,
                              .size = tw_a2s_write_request(query->request, data)};
    tw_udp_send(&query->socket, &message, 1);
    query->retry_ns = now_ns + (server->count > 1 ? NEXT_ADDRESS_NS : RETRY_NS);
}

static void advance(tw_a2s_query *query, uint64_t now_ns) {
    if (!query->started) {
        query->started = true;
        query->asked_ns = now_ns;
        query->deadline_ns = now_ns + query->desc.timeout_ms * TW_MILLISECOND;
    }
    read_replies(query, now_ns);
    if (query->done || query->failure) return;

    if (now_ns >= query->deadline_ns) {
        query->done = true;
        if (query->request.kind == TW_A2S_ASK_INFO) query->failure = TW_ERR_NOT_FOUND;
    } else if (now_ns >= query->retry_ns) {
        send_request(query, now_ns);
    }
}

tw_result tw_a2s_query_poll(tw_a2s_query *query, uint64_t now_ns, const tw_a2s_status **out,
                            tw_error *err) {
    advance(query, now_ns);
    *out = query->done && !query->failure ? &query->status : NULL;

    const char *name = query->server.name;
    switch (query->failure) {
    case TW_OK: return TW_OK;
    case TW_ERR_NOT_FOUND:
        return tw_fail(err, TW_ERR_NOT_FOUND, "no server answered a query at %s within %g s", name,
                       query->desc.timeout_ms / 1e3);
    case TW_ERR_FORMAT: return tw_fail(err, TW_ERR_FORMAT, "the reply from %s is malformed", name);
    default: return tw_no_memory(err);
    }
}
