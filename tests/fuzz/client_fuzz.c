/* What a client reads from a sealed connection: the schema, the welcome, levels, events, and
 * snapshots with their lead.
 *
 * The input is a byte of options, then the script of rogue_play. */
#include "server/raw_peer.h"

enum { HAS_SCHEMA = 1 << 0, IS_GREETED = 1 << 1, IS_LIGHT = 1 << 2, MEMORY_LIMIT = 8 << 20 };

static void run(raw_peer *server, tw_client *client, uint64_t *now_ns, uint32_t ticks) {
    for (uint32_t i = 0; i < ticks; i++) {
        raw_peer_update(server, *now_ns += TICK_NS);
        tw_client_set_input(client, YARD_CONTROLS, NULL);
        tw_client_update(client, *now_ns, NULL);
        for (tw_notice notice; tw_client_poll(client, &notice);) continue;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tw_cursor script = {.data = data, .size = size};
    uint64_t options = tw_take_uint(&script, 1), now_ns = 0;
    test_heap heap = {0};
    tw_client_desc desc = {
        .schema = options & HAS_SCHEMA ? &yard_schema : NULL,
        .light = options & IS_LIGHT,
        .memory_limit = MEMORY_LIMIT,
        .allocator = heap_allocator(&heap),
    };
    if (desc.schema) assert_ok(tw_schedule_create(NULL, &desc.prediction.schedule, NULL));

    tw_network *network;
    tw_client *client;
    assert_ok(tw_network_create(&(tw_network_desc){0}, &network, NULL));
    raw_peer *server = raw_peer_listen(network);
    assert_ok(tw_network_connect(network, NULL, &desc.transport, NULL));
    assert_ok(tw_client_create(&desc, &client, NULL));
    tw_client_displayed(client);
    run(server, client, &now_ns, 6);
    if (options & IS_GREETED) raw_peer_welcome(server);
    run(server, client, &now_ns, 2);

    while (raw_peer_play(server, &script)) run(server, client, &now_ns, 1);
    assert_true(heap.peak_bytes < MEMORY_LIMIT + (64 << 10));

    tw_client_destroy(client);
    tw_schedule_destroy(desc.prediction.schedule);
    tw_transport_destroy(desc.transport);
    raw_peer_destroy(server);
    tw_network_destroy(network);
    return 0;
}
