#include "udp_link.h"

#include <tickwire/math.h>
#include <tickwire/platform.h>

static bool hold(udp_relay *relay, bool to_server, uint8_t *data, size_t size) {
    udp_link *link = relay->user;
    uint64_t due_ns = link->now_ns;
    if (!to_server) link->bytes_from_server += size + UDP_IPV4_HEADERS;
    if (!to_server && link->bytes_per_second) {
        if (link->busy_until_ns > due_ns + link->queue_ms * TW_MILLISECOND) return false;
        if (link->busy_until_ns > due_ns) due_ns = link->busy_until_ns;
        due_ns += (size + UDP_IPV4_HEADERS) * TW_SECOND / link->bytes_per_second;
        link->busy_until_ns = due_ns;
    }
    if (tw_random_below(&link->random, 100) < link->loss_percent) return false;

    assert_true(link->held_count < UDP_LINK_MAX_HELD && size <= UDP_LINK_MAX_SIZE);
    struct udp_held *held = &link->held[link->held_count++];
    uint64_t delay_ms = link->latency_ms / 2 + tw_random_below(&link->random, link->jitter_ms + 1);
    *held = (struct udp_held){due_ns + delay_ms * TW_MILLISECOND, to_server, .size = size};
    memcpy(held->data, data, size);
    return false;
}

udp_link *udp_link_open(const char *server_address) {
    udp_link *link = calloc(1, sizeof *link);
    assert_non_null(link);
    link->relay = udp_relay_open(1, server_address);
    link->relay.inspect = hold;
    link->relay.user = link;
    return link;
}

void udp_link_step(udp_link *link, uint64_t step_ns) {
    udp_relay *relay = &link->relay;
    udp_relay_pump(relay);
    link->now_ns += step_ns;

    uint32_t kept = 0;
    for (const struct udp_held *held = link->held; held < link->held + link->held_count; held++) {
        if (held->due_ns > link->now_ns)
            link->held[kept++] = *held;
        else if (held->to_server)
            udp_send(relay->back, relay->server_port, held->data, held->size);
        else
            udp_send(relay->front, relay->client_port, held->data, held->size);
    }
    link->held_count = kept;
}

void udp_link_close(udp_link *link) {
    udp_relay_close(&link->relay);
    free(link);
}
