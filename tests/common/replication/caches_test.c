/* What an encoder keeps from one client for the next, once there are 8 of them. */
#include "fixture.h"

#include "base/memory.h"

enum { FEW = 7 };

static void receive(test_client *client) {
    deliver(client, client->sent);
    acknowledge(client);
}

TEST(sharing_long_updates_changes_no_byte) {
    fixture fixtures[2];
    tw_entity atlases[3];
    for (uint32_t i = 0; i < 2; i++) {
        fixture_start(&fixtures[i], (fixture_options){.clients = FEW + i, .fixed_codebook = true});
        for (size_t j = 0; j < TW_COUNT(atlases); j++) {
            atlases[j] = spawn_at(&fixtures[i], 0);
            assert_ok(yard_atlas_set(fixtures[i].world, atlases[j], (yard_atlas){0}));
        }
    }

    for (uint32_t tick = 0; tick < 60; tick++) {
        for (fixture *f = fixtures; f < fixtures + 2; f++) {
            for (size_t j = 0; j < TW_COUNT(atlases); j++)
                yard_atlas_get(f->world, atlases[j])->pages[tick * (j + 1) % 128]++;
            fixture_tick(f);
            /* Pairs of clients have baselines of the same age. */
            for (uint32_t j = 0; j < f->client_count; j++)
                if (tick % (1 + j / 2) == 0) receive(&f->clients[j]);
        }
        for (uint32_t j = 0; j < FEW; j++) {
            const tw_buffer *a = &fixtures[0].clients[j].sent->bytes,
                            *b = &fixtures[1].clients[j].sent->bytes;
            assert_int_equal(a->size, b->size);
            assert_memory_equal(a->data, b->data, a->size);
        }
    }
    fixture_stop(&fixtures[0]);
    fixture_stop(&fixtures[1]);
}

/* Two snapshots in three are lost, so a spawn that arrives was first encoded in an earlier tick. */
TEST(a_spawn_that_is_predicted_from_the_tick_is_encoded_anew_in_each) {
    fixture f;
    fixture_start(&f, (fixture_options){.clients = FEW + 1});
    for (uint32_t tick = 0; tick < 600; tick++) {
        if (tick % 3 == 0)
            assert_ok(yard_scroll_set(f.world, spawn_at(&f, 0), (yard_scroll){{1000 * tick}}));
        fixture_tick(&f);
        for (uint32_t j = 0; tick % 3 == 2 && j < f.client_count; j++) receive(&f.clients[j]);
    }
    assert_true(mirror_is_right(&f, &f.clients[FEW]));
    fixture_stop(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sharing_long_updates_changes_no_byte),
        cmocka_unit_test(a_spawn_that_is_predicted_from_the_tick_is_encoded_anew_in_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
