/* Snapshots that refer to what the client held: what they save, and when they must not. */
#include "fixture.h"

#include "proto/delta.h"

#include <tickwire/math.h>

/* A header, an entry header, a generation and the masks, in codebook 0; and a scroll's words. */
enum { FRAMING_BYTES = 6, SCROLL_BYTES = 160, LONG_AGO = 3 * TW_DEFAULT_WINDOW };

static void write_scroll(fixture *f, tw_entity entity, uint64_t seed) {
    yard_scroll scroll;
    for (size_t i = 0; i < sizeof scroll.words / sizeof *scroll.words; i++)
        scroll.words[i] = (uint32_t)tw_random_next(&seed);
    assert_ok(yard_scroll_set(f->world, entity, scroll));
}

static tw_entity spawn_scroll(fixture *f, uint32_t index, uint32_t generation, uint64_t seed) {
    tw_entity entity = tw_entity_make(index, generation);
    assert_ok(tw_entity_create_as(f->world, entity));
    write_scroll(f, entity, seed);
    return entity;
}

static size_t size_of_next_tick(fixture *f) {
    fixture_run(f, 1);
    assert_true(mirror_is_right(f, f->clients));
    return f->clients[0].sent->size;
}

static size_t size_of_return(fixture *f, tw_entity entity, uint32_t ticks_away) {
    f->clients[0].hidden = entity;
    fixture_run(f, ticks_away);
    f->clients[0].hidden = 0;
    return size_of_next_tick(f);
}

TEST(an_entity_that_returns_costs_only_what_changed) {
    fixture f;
    fixture_start(&f, (fixture_options){.fixed_codebook = true});
    tw_entity pickup = spawn_scroll(&f, 5, 1, 1);
    fixture_run(&f, 3);
    assert_true(size_of_return(&f, pickup, 1) <= FRAMING_BYTES);
    assert_true(size_of_return(&f, pickup, LONG_AGO) <= FRAMING_BYTES);

    assert_ok(tw_entity_destroy(f.world, pickup));
    fixture_run(&f, LONG_AGO);
    yard_scroll_get(f.world, spawn_scroll(&f, 5, 2, 1))->words[0]++;
    assert_true(size_of_next_tick(&f) <= FRAMING_BYTES + 4);
    fixture_stop(&f);
}

TEST(a_burst_costs_its_first_entity_and_the_differences) {
    enum { PELLETS = 12 };
    fixture f;
    fixture_start(&f, (fixture_options){.fixed_codebook = true});
    fixture_run(&f, 3);
    for (uint32_t i = 0; i < PELLETS; i++) spawn_scroll(&f, i, 1, 7);
    assert_true(size_of_next_tick(&f) < SCROLL_BYTES + 20 + PELLETS * FRAMING_BYTES);
    fixture_stop(&f);
}

TEST(a_last_change_that_was_lost_is_no_base) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){.fixed_codebook = true});
    tw_entity pickup = spawn_scroll(&f, 5, 1, 1);
    fixture_run(&f, 3);
    write_scroll(&f, pickup, 2);
    fixture_tick(&f);
    assert_true(size_of_return(&f, pickup, LONG_AGO) > SCROLL_BYTES);
    assert_converged(&f, client);
    fixture_stop(&f);
}

/* The higher index departs a tick earlier; the same, but that tick is lost; or in the same tick. */
TEST(both_ends_agree_which_row_a_shared_slot_has) {
    for (int lost = 0; lost <= 2; lost++) {
        fixture f;
        fixture_start(&f, (fixture_options){.fixed_codebook = true});
        tw_entity low = spawn_scroll(&f, 5, 1, 1),
                  high = spawn_scroll(&f, 5 + TW_DEPARTED_SLOTS, 1, 2);
        fixture_run(&f, 3);
        assert_ok(tw_entity_destroy(f.world, high));
        if (lost == 1) fixture_tick(&f);
        if (!lost) fixture_run(&f, 1);
        assert_ok(tw_entity_destroy(f.world, low));
        fixture_run(&f, LONG_AGO);

        spawn_scroll(&f, 5, 2, 1);
        assert_int_equal(size_of_next_tick(&f) <= FRAMING_BYTES, !lost);
        spawn_scroll(&f, 5 + TW_DEPARTED_SLOTS, 2, 2);
        assert_int_equal(size_of_next_tick(&f) < SCROLL_BYTES, lost == 2);
        fixture_stop(&f);
    }
}

/* It hears of the lower index a tick late, so that is the row which it keeps. */
TEST(a_departure_in_a_tick_that_half_arrived_is_no_base) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){.fixed_codebook = true});
    tw_entity low = spawn_scroll(&f, 5, 1, 1), high = spawn_scroll(&f, 5 + TW_DEPARTED_SLOTS, 1, 2);
    fixture_run(&f, 3);
    assert_ok(tw_entity_destroy(f.world, low));
    assert_ok(tw_entity_destroy(f.world, high));
    for (uint32_t i = 10; i < 20; i++) spawn_scroll(&f, i, 1, i);
    assert_int_equal(fixture_tick(&f)->count, 2);
    deliver_one(client, client->sent, 1);
    fixture_run(&f, LONG_AGO);

    spawn_scroll(&f, 5 + TW_DEPARTED_SLOTS, 2, 2);
    assert_true(size_of_next_tick(&f) > SCROLL_BYTES);
    fixture_stop(&f);
}

TEST(a_row_that_is_too_long_to_keep_is_sent_again) {
    fixture f;
    fixture_start(&f, (fixture_options){.fixed_codebook = true});
    tw_entity atlas = spawn_scroll(&f, 5, 1, 1);
    assert_ok(yard_atlas_set(f.world, atlas, (yard_atlas){0}));
    fixture_run(&f, 3);
    assert_true(size_of_return(&f, atlas, LONG_AGO) > SCROLL_BYTES);
    fixture_stop(&f);
}

TEST(a_server_with_much_to_send_writes_none) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){.clients = 16});
    const tw_receiver_stats *stats = tw_receiver_get_stats(client->receiver);
    fixture_run(&f, 3);
    assert_int_equal(stats->relative, 2);
    for (int i = 0; i < 1000; i++) spawn_at(&f, 0);
    fixture_run(&f, 3);
    assert_int_equal(stats->relative, 2);
    assert_true(mirror_is_right(&f, client));
    fixture_stop(&f);
}

/* Its few bits of sequence would fit many later ticks as well. */
TEST(a_short_header_is_placed_right_however_late_it_is) {
    for (uint32_t late = 1; late < LONG_AGO; late++) {
        fixture f;
        test_client *client = fixture_start(&f, (fixture_options){0});
        fixture_run(&f, 3);
        snapshot held = *fixture_tick(&f);
        held.bytes = (tw_buffer){0};
        tw_put_bytes(&held.bytes, client->sent->bytes.data, client->sent->bytes.size);
        assert_int_equal(held.size, 1);
        fixture_run(&f, late);

        tw_arrival arrival = deliver_one(client, &held, 0);
        assert_int_equal(arrival.accepted, late < TW_DEFAULT_WINDOW);
        if (arrival.accepted) assert_int_equal(arrival.tick, tw_world_tick(f.world) - late);
        assert_false(deliver_one(client, &held, 0).accepted);
        tw_buffer_free(&held.bytes);
        fixture_stop(&f);
    }
}

/* A datagram of one entry in codebook 0, with an empty based spawn if it takes one. */
static tw_result read_entry(fixture *f, bool relative, tw_op op, uint32_t skip) {
    uint8_t bytes[32 + TW_BITS_SLACK];
    tw_bit_writer writer = {.data = bytes, .capacity = 32};
    tw_tick tick = tw_world_tick(f->world);
    tw_snapshot_header header = {
        .relative = relative, .baseline_age = 1, .has_full_tick = true, .tick = tick + 1};
    tw_snapshot_begin(&writer, &header);
    tw_put_gamma(&writer, op);
    tw_put_gamma(&writer, skip);
    if (op >= TW_OP_RESPAWN) tw_put_bits(&writer, 0, 10 + 2 + 2); /* no rise, no parts, no flags */
    size_t size = tw_snapshot_finish(&writer, &header, true, false);
    tw_snapshot_mark_last(bytes);
    return tw_receiver_read(f->clients[0].receiver, bytes, size, UINT64_MAX, &(tw_arrival){0},
                            NULL);
}

TEST(an_entry_that_refers_to_nothing_is_malformed) {
    fixture f;
    fixture_start(&f, (fixture_options){.fixed_codebook = true});
    spawn_scroll(&f, 5, 1, 1);
    fixture_run(&f, 3);
    assert_int_equal(read_entry(&f, false, TW_OP_LEAVE_HELD, 0), TW_ERR_FORMAT);
    assert_int_equal(read_entry(&f, false, TW_OP_RESPAWN, 5), TW_ERR_FORMAT);
    assert_int_equal(read_entry(&f, true, TW_OP_LEAVE_HELD, 1), TW_ERR_FORMAT);
    assert_int_equal(read_entry(&f, true, TW_OP_RESPAWN, 4), TW_ERR_FORMAT);
    assert_int_equal(read_entry(&f, true, TW_OP_RESPAWN_LIKE, 5), TW_ERR_FORMAT);
    assert_int_equal(read_entry(&f, true, TW_OP_SPAWN_LIKE, 5), TW_ERR_FORMAT);
    assert_ok(read_entry(&f, true, TW_OP_RESPAWN, 5));
    fixture_stop(&f);
}

TEST(steady_turnover_allocates_nothing) {
    test_heap heap = {0};
    fixture f;
    fixture_start(&f,
                  (fixture_options){.fixed_codebook = true, .allocator = heap_allocator(&heap)});
    tw_entity pickups[8];
    for (uint32_t i = 0; i < 8; i++) pickups[i] = spawn_scroll(&f, i, 1, i);
    size_t warm = 0;
    for (uint32_t round = 0; round < 200; round++) {
        if (round == 100) warm = heap.allocations;
        size_of_return(&f, pickups[round % 8], 1 + round % 3);
    }
    assert_int_equal(heap.allocations, warm);
    assert_true(tw_receiver_get_stats(f.clients[0].receiver)->based_spawns > 190);
    fixture_stop(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entity_that_returns_costs_only_what_changed),
        cmocka_unit_test(a_burst_costs_its_first_entity_and_the_differences),
        cmocka_unit_test(a_last_change_that_was_lost_is_no_base),
        cmocka_unit_test(both_ends_agree_which_row_a_shared_slot_has),
        cmocka_unit_test(a_departure_in_a_tick_that_half_arrived_is_no_base),
        cmocka_unit_test(a_row_that_is_too_long_to_keep_is_sent_again),
        cmocka_unit_test(a_server_with_much_to_send_writes_none),
        cmocka_unit_test(a_short_header_is_placed_right_however_late_it_is),
        cmocka_unit_test(an_entry_that_refers_to_nothing_is_malformed),
        cmocka_unit_test(steady_turnover_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
