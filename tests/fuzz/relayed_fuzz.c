/* Edits of the prediction set and relayed inputs, into a client's state and its predicted world.
 * The input is a run of messages, each a byte for its kind and then a blob. */
#include "relayed.h"

#include "client/src/predict/shared.h"
#include "support/support.h"

enum { SELF = 1, MAX_MESSAGES = 50 };

static void check(const tw_shared_state *shared, tw_world *world) {
    for (uint32_t i = 0; i < shared->count; i++) {
        const tw_shared_entity *listed = &shared->entities[i];
        assert_ptr_equal(tw_shared_find(shared, listed->entity), listed);
        if (listed->owner) assert_non_null(tw_player_find(world, listed->owner));

        const relayed_pad *pad = relayed_pad_of(world, listed->owner);
        assert_true(!pad || (pad->walk <= 2 && isfinite(pad->aim) && pad->picks.count <= 2));
        assert_null(relayed_private_of(world, listed->owner));
    }
    assert_null(relayed_pad_of(world, SELF));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tw_layout *layout;
    tw_message_codec codec;
    tw_world *world;
    tw_shared_state shared = {0};
    assert_ok(tw_layout_create(&relayed_schema, NULL, &layout, NULL));
    assert_ok(tw_message_codec_init(&codec, layout, NULL));
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &relayed_schema}, &world, NULL));
    assert_ok(tw_player_add(world, SELF, NULL));

    tw_cursor script = {.data = data, .size = size};
    for (int i = 0; i < MAX_MESSAGES; i++) {
        uint64_t kind = tw_take_uint(&script, 1);
        tw_cursor in = {0};
        in.data = tw_take_blob(&script, &in.size);
        if (script.failed) break;

        tw_tick tick;
        if (kind % 2 == 0)
            tw_shared_read_edits(&shared, &codec, SELF, &in, NULL);
        else if (tw_relayed_head_read(&in, 0, tw_world_tick(world), &tick))
            tw_shared_read_inputs(&shared, &codec, tick, &in, NULL);

        tw_world_set_tick(world, kind / 2);
        assert_true(tw_shared_fill_roster(&shared, world, SELF));
        tw_shared_give_inputs(&shared, &codec, world);
        check(&shared, world);
    }

    tw_shared_clear(&shared, &codec);
    tw_world_destroy(world);
    tw_message_codec_free(&codec);
    tw_layout_destroy(layout);
    return 0;
}
