/* What prediction and display take, and what they do without it. */
#include "bout.h"

static tw_result play_a_little(tw_allocator allocator, void *context) {
    (void)context;
    bout b;
    tw_result result =
        bout_open(&b, (bout_desc){.link.latency_ms = 30, .client.allocator = allocator});
    for (int frame = 0; result == TW_OK && frame < 40; frame++) {
        b.stick.launch = frame == 25;
        if (frame == 30 && b.skater) {
            body_of(b.world, b.skater)->at.x++;
            assert_ok(tw_entity_set_parent(b.world, spawn_body(b.world, START), b.skater));
            assert_ok(rink_whistle_emit(b.world, (rink_whistle){1}, tw_to_everyone()));
        }
        bout_frame(&b);
    }

    if (result == TW_OK && tw_client_get_state(b.client) == TW_CLIENT_ENDED) {
        assert_int_equal(tw_client_ending(b.client)->reason, TW_REASON_MEMORY);
        result = TW_ERR_MEMORY;
    }
    if (result == TW_OK) assert_int_equal(count_of(b.displayed, RINK_BODY), 3);
    bout_end(&b);
    return result;
}

TEST(a_failed_allocation_ends_the_client_cleanly) {
    fail_each_allocation(play_a_little, NULL);
}

static void jostle(bout *b) {
    wound(b);
    tw_query q = tw_query_begin(b->world, &(tw_query_desc){.all = {RINK_BODY, RINK_GAUGE}});
    while (tw_query_next(&q)) rink_body_of(&q)->at.x += tw_random_between(&b->random, -5, 5);
}

TEST(a_client_that_displays_200_entities_is_small_and_steady) {
    test_heap heap = {0};
    bout b;
    bout_start(
        &b, (bout_desc){slow_link, .client.allocator = heap_allocator(&heap), .on_tick = jostle});
    for (int i = 0; i < 200; i++)
        assert_ok(tw_set(b.world, spawn_body(b.world, START), RINK_GAUGE, NULL));
    bout_run(&b, 6);

    size_t allocations = heap.allocations;
    bout_run(&b, 2);
    assert_int_equal(tw_entity_count(b.displayed), 201);
    assert_in_range(heap.allocations - allocations, 0, 4); /* a new code set may come */
    print_message("the client's peak is %zu KiB\n", heap.peak_bytes >> 10);
    assert_in_range(heap.peak_bytes, 1, 2 << 20);
    bout_end(&b);
}

TEST(prediction_needs_a_schema) {
    bout b;
    assert_ok(bout_open(&b, (bout_desc){0}));
    tw_client *client;
    tw_error err;
    tw_client_desc desc = {.transport = b.transport, .prediction.schedule = b.schedule};
    assert_int_equal(tw_client_create(&desc, &client, &err), TW_ERR_ARGUMENT);
    assert_contains(err.message, "needs a schema");
    bout_end(&b);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_allocation_ends_the_client_cleanly),
        cmocka_unit_test(a_client_that_displays_200_entities_is_small_and_steady),
        cmocka_unit_test(prediction_needs_a_schema),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
