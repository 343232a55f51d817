/* Congestion control: narrow links are found and drained, and other trouble is left alone. */
#include "fixture.h"

TEST(the_sender_backs_off_on_a_congested_link_and_recovers) {
    enum { CAPACITY = 40000 };
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 60});
    spawn_noise(f->world, 150);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    uint64_t wanted = bytes_per_second(f, c, 2);
    assert_true(wanted > 3 * CAPACITY);

    client_set_link(c, (tw_conditions){.latency_ms = 60, .bytes_per_second = CAPACITY});
    run_noisily(f, 4 * SECOND);
    tw_server_stats before = tw_server_get_stats(f->server);
    assert_in_range(bytes_per_second(f, c, 15), CAPACITY * 0.7, CAPACITY * 1.05);
    tw_server_stats after = tw_server_get_stats(f->server);
    assert_true((after.datagrams_lost - before.datagrams_lost) * 20 <
                after.datagrams_acked - before.datagrams_acked);
    assert_int_not_equal(stats_of(f, c).budget, 0);

    client_set_link(c, (tw_conditions){.latency_ms = 60});
    run_noisily(f, 10 * SECOND);
    assert_int_equal(stats_of(f, c).budget, 0);
    assert_true(bytes_per_second(f, c, 1) > wanted * 0.8);
    fixture_destroy(f);
}

TEST(a_longer_route_or_random_loss_is_not_taken_for_congestion_for_long) {
    const tw_conditions changes[] = {{.latency_ms = 400}, {.latency_ms = 60, .loss_percent = 40}};
    for (size_t i = 0; i < 2; i++) {
        server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 60});
        spawn_noise(f->world, 100);
        test_client *c = fixture_join(f, (tw_client_desc){0});
        uint64_t wanted = bytes_per_second(f, c, 1);
        client_set_link(c, changes[i]);
        run_noisily(f, 6 * SECOND);
        assert_true(bytes_per_second(f, c, 6) > wanted * 0.8);
        fixture_destroy(f);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sender_backs_off_on_a_congested_link_and_recovers),
        cmocka_unit_test(a_longer_route_or_random_loss_is_not_taken_for_congestion_for_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
