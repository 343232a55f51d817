/* What a server reads from a sealed connection: a hello, reports and events.
 *
 * The input is a hello (an empty one stands for a proper one), then the script of rogue_play. */
#include "server/raw_peer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tw_cursor script = {.data = data, .size = size};
    size_t hello_size = (size_t)tw_take_uint(&script, 1);
    const uint8_t *hello = hello_size ? tw_take_bytes(&script, hello_size) : NULL;

    tw_server_desc desc = {.interest.radius = 50, .budget = 20000};
    server_fixture *f = fixture_start(desc, (tw_conditions){0});
    assert_ok(tw_entity_set_owner(f->world, spawn_body(f->world, 100, 0), 1));
    spawn_noise(f->world, 80);
    raw_peer *r = raw_peer_connect(f->network, hello, hello_size);
    raw_peer_run(r, f, 6);

    uint64_t random = 1;
    while (raw_peer_play(r, &script)) {
        randomize_noise(f->world, &random);
        raw_peer_run(r, f, 1);

        const yard_controls *controls = yard_controls_of(f->world, 1);
        assert_true(!controls || (abs(controls->walk) <= 1 && isfinite(controls->lean)));
    }
    raw_peer_destroy(r);
    fixture_destroy(f);
    return 0;
}
