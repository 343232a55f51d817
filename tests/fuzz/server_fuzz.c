/* What a server reads from a sealed connection: a hello, reports and events.
 *
 * The input is a hello (an empty one stands for a proper one), then the script of rogue_play. */
#include "server/rogue.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tw_cursor script = {.data = data, .size = size};
    size_t hello_size = (size_t)tw_take_uint(&script, 1);
    const uint8_t *hello = hello_size ? tw_take_bytes(&script, hello_size) : NULL;

    tw_server_desc desc = {.interest.radius = 50, .budget = 20000};
    match *m = match_start(desc, (tw_conditions){0});
    assert_ok(tw_entity_set_owner(m->world, spawn_body(m->world, 100, 0), 1));
    spawn_noise(m->world, 80);
    rogue *r = rogue_dial(m->network, hello, hello_size);
    rogue_run(r, m, 6);

    uint64_t random = 1;
    while (rogue_play(r, &script)) {
        stir_noise(m->world, &random);
        rogue_run(r, m, 1);

        const yard_controls *controls = yard_controls_of(m->world, 1);
        assert_true(!controls || (abs(controls->walk) <= 1 && isfinite(controls->lean)));
    }
    rogue_destroy(r);
    match_end(m);
    return 0;
}
