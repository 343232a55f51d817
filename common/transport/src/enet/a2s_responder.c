/* Answers A2S queries on a listener's port, from replies that were encoded in advance. An address
 * that has not proved itself gets only a challenge, which is no larger than any request. */
#include "enet/host.h"

#include "base/memory.h"
#include "transport/a2s_format.h"

enum {
    CHALLENGES_PER_SECOND = 50, /* for one address, as is the next */
    BYTES_PER_SECOND = 20000,
    TOTAL_BYTES_PER_SECOND = 500000,
    LEAST_CHARGE = 1000 /* a short reply costs as much work as a full datagram */
};

struct tw_a2s_responder {
    tw_buffer replies; /* the info, the players and the rules, end to end */
    size_t players_at, rules_at;
    uint32_t id;
    /* Kept apart, so that forged requests cannot use up what a proven address may have. */
    tw_rate_limiter challenges[TW_SOURCE_BUCKETS], bytes[TW_SOURCE_BUCKETS], total_bytes;
};

void tw_responder_destroy(tw_enet_host *host) {
    if (host->responder) tw_buffer_free(&host->responder->replies);
    tw_free(&host->desc.allocator, host->responder, 1, sizeof *host->responder);
    host->responder = NULL;
}

tw_result tw_enet_advertise(tw_transport *listener, const tw_a2s_status *status, tw_error *err) {
    tw_enet_host *host = listener->receive == tw_host_receive ? (tw_enet_host *)listener : NULL;
    if (!host || !host->guard)
        return tw_fail(err, TW_ERR_ARGUMENT, "%s is not from tw_enet_listen", listener->name);
    if (!status) {
        tw_responder_destroy(host);
        return TW_OK;
    }

    tw_buffer replies = {.allocator = &host->desc.allocator};
    tw_a2s_write_info(status, host->socket.bound.port, &replies);
    size_t players_at = replies.size;
    tw_a2s_write_players(status, &replies);
    size_t rules_at = replies.size;
    tw_a2s_write_rules(&replies);
    if (!replies.failed && !host->responder)
        host->responder = tw_alloc(replies.allocator, 1, sizeof *host->responder);
    if (replies.failed || !host->responder) {
        tw_buffer_free(&replies);
        return tw_no_memory(err);
    }

    tw_a2s_responder *responder = host->responder;
    tw_buffer_free(&responder->replies);
    responder->replies = replies;
    responder->players_at = players_at;
    responder->rules_at = rules_at;
    responder->id++;
    return TW_OK;
}

static tw_cursor reply_to(const tw_a2s_responder *responder, tw_a2s_kind kind) {
    size_t start = 0, end = responder->players_at;
    if (kind != TW_A2S_ASK_INFO) {
        start = kind == TW_A2S_ASK_PLAYERS ? responder->players_at : responder->rules_at;
        end = kind == TW_A2S_ASK_PLAYERS ? responder->rules_at : responder->replies.size;
    }
    return (tw_cursor){.data = responder->replies.data + start, .size = end - start};
}

bool tw_responder_handle(tw_enet_host *host, const tw_udp_message *message) {
    tw_a2s_responder *responder = host->responder;
    tw_a2s_request request;
    if (!responder || !tw_a2s_read_request(message->data, message->size, &request)) return false;

    const tw_udp_address *source = &message->path.remote;
    uint32_t bucket = tw_guard_bucket(host, &source->ip);
    uint64_t now_ns = host->now_ns;
    uint8_t packet[TW_A2S_MAX_PACKET];
    if (!tw_guard_accepts_cookie(host, TW_COOKIE_QUERY, source, request.challenge)) {
        if (!tw_rate_limiter_take(&responder->challenges[bucket], now_ns, 1, CHALLENGES_PER_SECOND))
            return false;
        tw_a2s_write_challenge(tw_guard_cookie(host, TW_COOKIE_QUERY, source), packet);
        tw_host_reply(host, &message->path, packet, TW_A2S_CHALLENGE_SIZE);
        return true;
    }

    tw_cursor reply = reply_to(responder, request.kind);
    size_t charge = TW_MAX(reply.size, LEAST_CHARGE);
    if (!tw_rate_limiter_take(&responder->bytes[bucket], now_ns, charge, BYTES_PER_SECOND) ||
        !tw_rate_limiter_take(&responder->total_bytes, now_ns, charge, TOTAL_BYTES_PER_SECOND))
        return false;

    size_t mtu = host->desc.max_datagram_bytes, size = 0;
    for (uint32_t i = 0; (size = tw_a2s_write_part(reply, responder->id, i, mtu, packet)) > 0; i++)
        tw_host_reply(host, &message->path, packet, size);
    return true;
}
