/* What a sender does when not everything fits. */
#include "fixture.h"

#include "base/memory.h"

#include <tickwire/math.h>

static void scatter(fixture *f, tw_entity entity, uint64_t *random) {
    yard_place_get(f->world, entity)->x = (float)tw_random_below(random, 1000);
}

TEST(nothing_starves_under_a_budget_for_one_in_twenty) {
    enum { MOVERS = 1000, URGENT = 10, HIGH = 100, PER_TICK = 50, TICKS = 400, SETTLED = 100 };
    enum { RECORD_BYTES = 6, ALLOWANCE = PER_TICK * RECORD_BYTES };
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){.fixed_codebook = true});
    client->allowance = ALLOWANCE;
    tw_entity movers[MOVERS];
    for (int i = 0; i < MOVERS; i++) {
        movers[i] = spawn_at(&f, 0);
        uint8_t priority = i % (MOVERS / URGENT) ? 1 : HIGH;
        assert_ok(yard_weapon_set(f.world, movers[i], (yard_weapon){.kind = priority}));
    }

    const tw_sender_stats *stats = tw_sender_get_stats(client->sender);
    uint64_t random = 1;
    tw_tick longest[2] = {0};
    uint64_t fewest = UINT64_MAX;
    for (tw_tick tick = 1; tick <= TICKS; tick++) {
        for (int i = 0; i < MOVERS; i++) scatter(&f, movers[i], &random);
        uint64_t before = stats->entries;
        fixture_run(&f, 1);
        assert_true(stats->bytes <= tick * ALLOWANCE);
        if (tick < SETTLED) continue;

        fewest = TW_MIN(fewest, stats->entries - before);
        for (int i = 0; i < MOVERS; i++) {
            tw_entity_state seen;
            assert_true(tw_receiver_at_or_before(client->receiver, tw_entity_index(movers[i]), tick,
                                                 &seen));
            tw_tick *wait = &longest[i % (MOVERS / URGENT) == 0];
            *wait = TW_MAX(*wait, tick - seen.tick);
        }
    }

    /* The bound of docs/replication.md. */
    uint64_t priorities = URGENT * HIGH + (MOVERS - URGENT);
    assert_true(fewest >= PER_TICK / 2);
    assert_in_range(longest[false], 10, (priorities + MOVERS) / fewest);
    assert_in_range(longest[true], 0, 1);
    assert_true(stats->bytes >= TICKS * ALLOWANCE * 95 / 100);
    fixture_stop(&f);
}

TEST(projectiles_crowd_out_no_door_nor_the_players_own_entity) {
    enum { DOORS = 400, PROJECTILES = 2000 };
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    for (int i = 0; i < DOORS; i++) assert_ok(yard_door_set(f.world, spawn_at(&f, (float)i)));
    fixture_run(&f, 2);

    client->allowance = 200;
    tw_entity projectiles[PROJECTILES];
    for (int i = 0; i < PROJECTILES; i++) projectiles[i] = spawn_at(&f, 0);
    tw_entity own = spawn_at(&f, 0);
    assert_ok(tw_entity_set_owner(f.world, own, client->player));

    uint64_t random = 1;
    for (int tick = 0; tick < 100; tick++) {
        for (int i = 0; i < PROJECTILES; i++) scatter(&f, projectiles[i], &random);
        if (tick % 2) scatter(&f, own, &random);
        fixture_run(&f, 1);

        tw_entity_state seen;
        assert_true(
            tw_receiver_at_or_before(client->receiver, tw_entity_index(own), UINT64_MAX, &seen));
        assert_int_equal(seen.tick, tw_world_tick(client->mirror));
        assert_true(tw_world_tick(f.world) - seen.tick <= 1);
    }
    assert_int_equal(client->destructions + client->departures, 0);
    assert_true(tw_sender_get_stats(client->sender)->deferred > 100 * PROJECTILES / 2);

    fixture_run(&f, 100);
    assert_converged(&f, client);
    fixture_stop(&f);
}

TEST(a_budget_below_one_entry_lowers_the_rate_and_still_converges) {
    enum { ALLOWANCE = 5, TICKS = 400 };
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){.fixed_codebook = true});
    client->allowance = ALLOWANCE;
    for (int i = 0; i < 5; i++) {
        yard_scroll scroll;
        memset(&scroll, 0x5a + i, sizeof scroll);
        assert_ok(yard_scroll_set(f.world, spawn_at(&f, 0), scroll));
    }

    const tw_sender_stats *stats = tw_sender_get_stats(client->sender);
    for (uint64_t tick = 1; tick <= TICKS; tick++) {
        fixture_run(&f, 1);
        assert_true(stats->bytes <= tick * ALLOWANCE + FIXTURE_DATAGRAM_SIZE);
    }
    assert_true(stats->snapshots < TICKS - 100);
    assert_converged(&f, client);
    fixture_stop(&f);
}

/* With 8 clients, those over their budget share updates; with 7 they do not. */
TEST(sharing_updates_among_clients_over_their_budget_changes_no_byte) {
    enum { MOVERS = 60, COMPARED = 7 };
    fixture fixtures[2];
    tw_entity movers[MOVERS];
    for (uint32_t i = 0; i < 2; i++) {
        fixture_start(&fixtures[i],
                      (fixture_options){.clients = COMPARED + i, .fixed_codebook = true});
        for (uint32_t j = 0; j < MOVERS; j++) movers[j] = spawn_at(&fixtures[i], 0);
        for (uint32_t j = 0; j < COMPARED; j++) fixtures[i].clients[j].allowance = 30 + j / 2 * 20;
    }

    for (uint32_t tick = 0; tick < 100; tick++) {
        for (fixture *f = fixtures; f < fixtures + 2; f++) {
            for (uint32_t j = 0; j < MOVERS; j++)
                yard_place_get(f->world, movers[j])->x = (float)(tick * j % 1000);
            fixture_run(f, 1);
        }
        for (uint32_t j = 0; j < COMPARED; j++) {
            const tw_buffer *a = &fixtures[0].clients[j].sent->bytes,
                            *b = &fixtures[1].clients[j].sent->bytes;
            assert_int_equal(a->size, b->size);
            assert_memory_equal(a->data, b->data, a->size);
        }
    }
    assert_true(tw_sender_get_stats(fixtures[1].clients[COMPARED - 1].sender)->deferred > 1000);
    fixture_stop(&fixtures[0]);
    fixture_stop(&fixtures[1]);
}

/* The third part of the join cannot assume the second, since the first is still in flight and
 * beyond the window. So to assume the third says nothing of the second. */
TEST(a_join_in_parts_is_not_complete_while_any_part_is_missing) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){.fixed_codebook = true});
    for (int i = 0; i < 1000; i++) spawn_at(&f, (float)i);
    client->allowance = 500;
    deliver(client, fixture_tick(&f));

    client->allowance = 0;
    for (int i = 0; i < TW_DEFAULT_WINDOW - 1; i++) deliver(client, fixture_tick(&f));
    client->allowance = 500;
    fixture_tick(&f);
    client->allowance = TW_NO_BYTE_LIMIT;
    const snapshot *third = fixture_tick(&f);

    acknowledge(client);
    deliver(client, third);
    assert_false(deliver_one(client, fixture_tick(&f), 0).complete);
    assert_false(mirror_is_right(&f, client));
    fixture_run(&f, 10);
    assert_converged(&f, client);
    fixture_stop(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_join_in_parts_is_not_complete_while_any_part_is_missing),
        cmocka_unit_test(sharing_updates_among_clients_over_their_budget_changes_no_byte),
        cmocka_unit_test(nothing_starves_under_a_budget_for_one_in_twenty),
        cmocka_unit_test(projectiles_crowd_out_no_door_nor_the_players_own_entity),
        cmocka_unit_test(a_budget_below_one_entry_lowers_the_rate_and_still_converges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
