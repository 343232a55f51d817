/* Damaged input, limits, a lack of memory, and threads. */
#include "fixture.h"

#include <tickwire/math.h>
#include <tickwire/platform.h>

static void populate(fixture *f, int count) {
    for (int i = 0; i < count; i++) {
        tw_entity entity = spawn_at(f, (float)(i % 100));
        assert_ok(yard_weapon_set(f->world, entity, (yard_weapon){.ammo = 3}));
        if (i % 50 == 0) assert_ok(tw_entity_set_owner(f->world, entity, 1));
        if (i % 50 == 1) assert_ok(tw_entity_teleport(f->world, entity));
    }
}

/* Gives some entities more than a datagram of 200 bytes holds, or rewrites that. */
static void fill_maps(fixture *f, uint32_t count, uint64_t *random) {
    for (tw_entity each = 0; count-- && (each = tw_entity_next(f->world, each));) {
        yard_map map;
        for (size_t i = 0; i < sizeof map.cells / sizeof *map.cells; i++)
            map.cells[i] = (uint32_t)tw_random_next(random);
        assert_ok(yard_map_set(f->world, each, map));
    }
}

static void stir(fixture *f, uint64_t *random) {
    for (tw_entity each = 0; (each = tw_entity_next(f->world, each));)
        yard_place_get(f->world, each)->y = (float)tw_random_below(random, 16);
}

TEST(the_example_in_the_documentation_is_what_is_sent) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    fixture_run(&f, 12345 - 128 - 2);
    fixture_tick(&f);
    fixture_tick(&f);
    fixture_tick(&f);

    size_t size;
    const uint8_t *bytes = datagram_of(client->sent, 0, &size);
    assert_int_equal(size, 1);
    assert_int_equal(bytes[0], 0xb5);
    fixture_stop(&f);
}

TEST(a_malformed_datagram_changes_nothing) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    populate(&f, 20);
    fixture_run(&f, 2);
    uint64_t random = 1;
    stir(&f, &random);
    populate(&f, 1);
    uint64_t before = tw_world_hash(client->mirror);

    /* Each lacks the end of the last delta. */
    size_t size;
    const uint8_t *good = datagram_of(fixture_tick(&f), 0, &size);
    uint8_t bad[FIXTURE_DATAGRAM_SIZE];
    memcpy(bad, good, size);
    bad[size - 2] = 1;
    const size_t sizes[] = {0, 1, size - 1};
    for (size_t i = 0; i < 3; i++) {
        tw_arrival arrival;
        tw_error err;
        assert_int_equal(
            tw_receiver_read(client->receiver, bad, sizes[i], UINT64_MAX, &arrival, &err),
            TW_ERR_FORMAT);
        assert_contains(err.message, "malformed");
        assert_false(arrival.accepted);
    }

    assert_ok(tw_receiver_apply(client->receiver, client->mirror, client->player, NULL));
    assert_int_equal(tw_world_hash(client->mirror), before);
    assert_int_equal(tw_receiver_get_stats(client->receiver)->malformed, 3);
    assert_int_equal(tw_receiver_read_codebook(client->receiver, bad, 0, NULL), TW_ERR_FORMAT);
    assert_true(deliver_one(client, client->sent, 0).complete);
    assert_false(deliver_one(client, client->sent, 0).accepted);
    assert_true(mirror_is_right(&f, client));
    fixture_stop(&f);
}

TEST(random_acknowledgements_harm_no_other_client) {
    fixture f;
    test_client *honest =
        fixture_start(&f, (fixture_options){.clients = 2, .training_interval = 10});
    tw_sender *misled = honest[1].sender;
    populate(&f, 300);
    uint64_t random = 1;
    uint32_t refused = 0;
    for (uint32_t tick = 1; tick < 300; tick++) {
        stir(&f, &random);
        deliver(honest, fixture_tick(&f));
        acknowledge(honest);
        for (int i = 0; i < 20; i++) {
            uint64_t ack[2] = {tw_random_next(&random), tw_random_next(&random)};
            ack[0] = ack[0] << 14 | (tick + 127 - tw_random_below(&random, 4));
            refused += tw_sender_read_ack(misled, (uint8_t *)ack, 4 + (size_t)i % 8, NULL) != TW_OK;
        }
        assert_true(mirror_is_right(&f, honest));
    }
    assert_in_range(refused, 1000, 5500);
    fixture_stop(&f);
}

TEST(a_receiver_refuses_more_than_its_memory_limit) {
    enum { LIMIT = 256 * 1024 };
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){.memory_limit = LIMIT});
    populate(&f, 5000);
    const snapshot *sent = fixture_tick(&f);

    tw_arrival arrival;
    uint32_t taken = 0;
    tw_result result;
    while ((result = try_deliver(client, sent, taken, &arrival)) == TW_OK) taken++;
    assert_int_equal(result, TW_ERR_LIMIT);
    assert_true(taken > 0);
    assert_true(tw_receiver_get_stats(client->receiver)->memory <= LIMIT);

    tw_receiver *receiver;
    tw_replicator *replicator;
    assert_int_equal(tw_receiver_create(&(tw_receiver_desc){.window = 64}, &receiver, NULL),
                     TW_ERR_LIMIT);
    assert_int_equal(tw_replicator_create(&(tw_replicator_desc){.window = 64}, &replicator, NULL),
                     TW_ERR_LIMIT);
    fixture_stop(&f);
}

TEST(a_light_receiver_acknowledges_as_a_full_one_does) {
    fixture fixtures[2];
    for (int light = 0; light < 2; light++) {
        fixture *f = &fixtures[light];
        test_client *client =
            fixture_start(f, (fixture_options){.light = light, .training_interval = 10});
        populate(f, 1000);
        uint64_t random = 1;
        for (uint32_t tick = 0; tick < 60; tick++) {
            stir(f, &random);
            const snapshot *sent = fixture_tick(f);
            for (uint32_t i = tick % 3 == 0; i < sent->count; i++) deliver_one(client, sent, i);
            acknowledge(client);
        }
        assert_int_equal(tw_entity_count(client->mirror), light ? 0 : 1000);
    }
    assert_int_equal(tw_sender_get_stats(fixtures[0].clients[0].sender)->bytes,
                     tw_sender_get_stats(fixtures[1].clients[0].sender)->bytes);
    fixture_stop(&fixtures[0]);
    fixture_stop(&fixtures[1]);
}

static tw_result try_round_trip(fixture *f) {
    tw_result result = fixture_try_tick(f);
    for (test_client *client = f->clients; !result && client < f->clients + f->client_count;
         client++) {
        tw_arrival arrival;
        for (uint32_t i = 0; !result && i < client->sent->count; i++)
            result = try_deliver(client, client->sent, i, &arrival);
        acknowledge(client);
    }
    return result;
}

/* Whatever failed, the match goes on and ends right. */
static tw_result play_through_a_failure(tw_allocator allocator, void *context) {
    (void)context;
    fixture f;
    tw_result first = fixture_try_start(
        &f, (fixture_options){.clients = 4, .datagram_size = 200, .allocator = allocator});
    if (first == TW_OK) {
        populate(&f, 70);
        f.clients[1].allowance = 300;
        uint64_t random = 1;
        for (int tick = 0; tick < 30; tick++) {
            if (tick < 5) stir(&f, &random);
            if (tick == 0 || tick == 4) fill_maps(&f, 2, &random);
            if (tick == 2) yard_map_get(f.world, tw_entity_next(f.world, 0))->cells[0]++;
            if (tick == 3) assert_ok(tw_entity_destroy(f.world, tw_entity_next(f.world, 0)));
            tw_result result = try_round_trip(&f);
            if (result) first = result;
        }
        for (uint32_t i = 0; i < f.client_count; i++)
            assert_true(mirror_is_right(&f, &f.clients[i]));
    }
    fixture_stop(&f);
    return first;
}

TEST(any_allocation_may_fail) {
    fail_each_allocation(play_through_a_failure, NULL);
}

TEST(a_steady_tick_allocates_nothing) {
    test_heap heap = {0};
    fixture f;
    fixture_start(&f, (fixture_options){.clients = 4,
                                        .fixed_codebook = true,
                                        .allocator = heap_allocator(&heap)});
    populate(&f, 200);
    uint64_t random = 1;
    size_t warm = 0;
    for (int tick = 0; tick < 400; tick++) {
        if (tick == 200) warm = heap.allocations;
        stir(&f, &random);
        fixture_run(&f, 1);
    }
    assert_int_equal(heap.allocations, warm);
    fixture_stop(&f);
}

/* Random words make deltas of every length: too long to share, in two words, and in one. */
TEST(shared_deltas_of_any_length_arrive_whole) {
    fixture f;
    fixture_start(&f, (fixture_options){.clients = 8, .fixed_codebook = true});
    populate(&f, 60);
    uint64_t random = 1;
    for (uint32_t tick = 0; tick < 30; tick++) {
        for (tw_entity each = 0; (each = tw_entity_next(f.world, each));) {
            yard_scroll scroll = {0};
            for (uint32_t i = 0; i <= tw_entity_index(each) % 6; i++)
                scroll.words[i] = (uint32_t)tw_random_next(&random);
            assert_ok(yard_scroll_set(f.world, each, scroll));
        }
        fixture_run(&f, 1);
        assert_true(mirror_is_right(&f, &f.clients[7]));
    }
    fixture_stop(&f);
}

/* Enough clients that deltas are shared, acknowledging at different rates. */
static uint32_t checksum_of_a_match(tw_jobs jobs) {
    fixture f;
    fixture_start(&f, (fixture_options){.clients = 8, .training_interval = 10, .jobs = jobs});
    populate(&f, 2500);
    uint64_t random = 1;
    uint32_t checksum = 0;
    for (uint32_t tick = 0; tick < 24; tick++) {
        stir(&f, &random);
        fixture_tick(&f);
        for (uint32_t i = 0; i < f.client_count; i++) {
            test_client *client = &f.clients[i];
            checksum = tw_crc32(checksum, client->sent->bytes.data, client->sent->bytes.size);
            deliver(client, client->sent);
            if (tick % (1 + i % 3) == 0) acknowledge(client);
        }
    }
    for (uint32_t i = 0; i < f.client_count; i++) assert_true(mirror_is_right(&f, &f.clients[i]));
    fixture_stop(&f);
    return checksum;
}

TEST(threads_change_no_snapshot) {
    tw_jobs jobs;
    assert_ok(tw_jobs_start(3, NULL, &jobs, NULL));
    assert_int_equal(checksum_of_a_match(jobs), checksum_of_a_match((tw_jobs){0}));
    tw_jobs_stop(&jobs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_example_in_the_documentation_is_what_is_sent),
        cmocka_unit_test(a_malformed_datagram_changes_nothing),
        cmocka_unit_test(random_acknowledgements_harm_no_other_client),
        cmocka_unit_test(a_receiver_refuses_more_than_its_memory_limit),
        cmocka_unit_test(a_light_receiver_acknowledges_as_a_full_one_does),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(a_steady_tick_allocates_nothing),
        cmocka_unit_test(shared_deltas_of_any_length_arrive_whole),
        cmocka_unit_test(threads_change_no_snapshot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
