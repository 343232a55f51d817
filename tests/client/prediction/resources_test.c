/* What prediction and display take, and what they do without it. */
#include "fixture.h"

static tw_result play_a_little(tw_allocator allocator, void *context) {
    (void)context;
    fixture f;
    tw_result result =
        fixture_open(&f, (fixture_desc){.link.latency_ms = 30, .client.allocator = allocator});
    for (int frame = 0; result == TW_OK && frame < 40; frame++) {
        f.stick.launch = frame == 25;
        if (frame == 30 && f.skater) {
            body_of(f.world, f.skater)->at.x++;
            assert_ok(tw_entity_set_parent(f.world, spawn_body(f.world, START), f.skater));
            assert_ok(rink_whistle_emit(f.world, (rink_whistle){1}, tw_to_everyone()));
        }
        fixture_frame(&f);
    }

    if (result == TW_OK && tw_client_get_state(f.client) == TW_CLIENT_ENDED) {
        assert_int_equal(tw_client_ending(f.client)->reason, TW_REASON_MEMORY);
        result = TW_ERR_MEMORY;
    }
    if (result == TW_OK) assert_int_equal(count_of(f.displayed, RINK_BODY), 3);
    fixture_end(&f);
    return result;
}

TEST(a_failed_allocation_ends_the_client_cleanly) {
    fail_each_allocation(play_a_little, NULL);
}

static void jostle(fixture *f) {
    wound(f);
    tw_query q = tw_query_begin(f->world, &(tw_query_desc){.all = {RINK_BODY, RINK_GAUGE}});
    while (tw_query_next(&q)) rink_body_of(&q)->at.x += tw_random_between(&f->random, -5, 5);
}

TEST(a_client_that_displays_200_entities_is_small_and_steady) {
    test_heap heap = {0};
    fixture f;
    fixture_start(&f, (fixture_desc){slow_link, .client.allocator = heap_allocator(&heap),
                                     .on_tick = jostle});
    for (int i = 0; i < 200; i++)
        assert_ok(tw_set(f.world, spawn_body(f.world, START), RINK_GAUGE, NULL));
    fixture_run(&f, 6);

    size_t allocations = heap.allocations;
    fixture_run(&f, 2);
    assert_int_equal(tw_entity_count(f.displayed), 201);
    assert_in_range(heap.allocations - allocations, 0, 4); /* a new code set may come */
    print_message("the client's peak is %zu KiB\n", heap.peak_bytes >> 10);
    assert_in_range(heap.peak_bytes, 1, 2 << 20);
    fixture_end(&f);
}

TEST(prediction_needs_a_schema) {
    fixture f;
    assert_ok(fixture_open(&f, (fixture_desc){0}));
    tw_client *client;
    tw_error err;
    tw_client_desc desc = {.transport = f.transport, .prediction.schedule = f.schedule};
    assert_int_equal(tw_client_create(&desc, &client, &err), TW_ERR_ARGUMENT);
    assert_contains(err.message, "needs a schema");
    fixture_end(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_allocation_ends_the_client_cleanly),
        cmocka_unit_test(a_client_that_displays_200_entities_is_small_and_steady),
        cmocka_unit_test(prediction_needs_a_schema),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
