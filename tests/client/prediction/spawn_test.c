/* Predicted spawns and effects: each is displayed once. */
#include "fixture.h"

typedef struct rocket_watch {
    uint32_t most, frames_seen, gaps, matches, bangs, server_bangs;
    tw_entity last;
    float last_x, longest_step;
} rocket_watch;

static void watch_rockets(fixture *f) {
    rocket_watch *watch = f->desc.user;
    uint32_t count = count_of(f->displayed, RINK_ROCKET);
    if (count > watch->most) watch->most = count;

    tw_query q = tw_query_begin(f->displayed, &(tw_query_desc){.all = {RINK_ROCKET}});
    tw_entity rocket = tw_query_next(&q) ? q.entity : 0;
    if (rocket) {
        float x = body_of(f->displayed, rocket)->at.x;
        if (watch->last) watch->longest_step = fmaxf(watch->longest_step, fabsf(x - watch->last_x));
        watch->gaps += watch->frames_seen++ && rocket != watch->last;
        watch->last_x = x;
    }
    watch->last = rocket;

    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(f->displayed, RINK_BANG, &cursor, &event);) {
        watch->bangs++;
        watch->server_bangs += event.sender == 0;
        if (event.sender) assert_int_equal(rink_bang_from(&event)->rocket, rocket);
    }
}

static void note_match(void *game, tw_entity stand_in, tw_entity entity) {
    fixture *f = game;
    rocket_watch *watch = f->desc.user;
    assert_int_equal(stand_in, watch->last);
    assert_true(rink_rocket_has(f->displayed, stand_in) && rink_rocket_has(f->displayed, entity));
    assert_true(rink_rocket_has(f->world, entity));
    watch->last = entity;
    watch->matches++;
}

static void start_watching(fixture *f, rocket_watch *watch, fixture_desc desc) {
    *watch = (rocket_watch){0};
    desc.on_frame = watch_rockets;
    desc.client.prediction.matched = note_match;
    desc.user = watch;
    fixture_start(f, desc);
}

TEST(a_predicted_rocket_becomes_the_servers_and_bangs_once) {
    for (int rolls_back = 0; rolls_back < 2; rolls_back++) {
        fixture f;
        rocket_watch watch;
        start_watching(&f, &watch, (fixture_desc){slow_link, .on_tick = rolls_back ? wound : NULL});
        f.stick.launch = true;
        fixture_run(&f, 2.0 / RATE);
        assert_int_equal(watch.most, 1);
        assert_int_equal(watch.bangs, 1);
        assert_int_equal(count_of(f.world, RINK_ROCKET), 0);

        fixture_run(&f, 2);
        assert_int_equal(watch.most, 1);
        assert_int_equal(watch.matches, 1);
        assert_int_equal(watch.gaps, 0);
        assert_int_equal(watch.bangs, 1);
        assert_in_range(watch.frames_seen, RATE - 2, RATE);
        assert_between(watch.longest_step, 0, 1.1 * ROCKET_SPEED / RATE);
        assert_int_equal(stats_of(&f).corrections, 0);
        assert_true(stats_of(&f).ticks_replayed > (rolls_back ? 1000 : 10));
        fixture_end(&f);
    }
}

TEST(a_refused_rocket_goes) {
    fixture f;
    rocket_watch watch;
    start_watching(&f, &watch, (fixture_desc){.link = slow_link});
    f.stick.launch = true;
    fixture_run(&f, 0.1);
    rink_launcher_get(f.world, f.skater)->rockets = 0;
    assert_int_equal(count_of(f.displayed, RINK_ROCKET), 1);

    fixture_run(&f, 0.2);
    assert_int_equal(count_of(f.displayed, RINK_ROCKET), 0);
    assert_int_equal(count_of(tw_client_predicted(f.client), RINK_ROCKET), 0);
    assert_int_equal(watch.matches, 0);
    fixture_end(&f);
}

/* The server launches the last rocket itself, some ticks before or after the player's press. */
static void launch_unasked(fixture *f) {
    rink_launcher *launcher = rink_launcher_get(f->world, f->skater);
    if (launcher->rockets == 0) return;
    launcher->rockets = 0;
    tw_entity rocket = spawn_body(f->world, START);
    assert_ok(tw_set(f->world, rocket, RINK_ROCKET, NULL));
    assert_ok(tw_entity_set_owner(f->world, rocket, tw_client_player(f->client)));
}

TEST(a_rocket_is_never_doubled_whichever_comes_first) {
    for (int press_frame = 0; press_frame < 40; press_frame++) {
        fixture f;
        rocket_watch watch;
        start_watching(&f, &watch,
                       (fixture_desc){rough_link, (uint64_t)press_frame, .on_tick = wound});
        rink_launcher_get(f.world, f.skater)->rockets = 1;
        fixture_run(&f, 0.5);

        for (int frame = 0; frame < 2 * RATE; frame++) {
            f.stick.launch = frame == press_frame;
            if (frame == 22) launch_unasked(&f);
            fixture_frame(&f);
        }
        assert_int_equal(watch.most, 1);
        assert_int_equal(watch.gaps, 0);
        assert_int_equal(count_of(f.displayed, RINK_ROCKET), 0);
        fixture_end(&f);
    }
}

TEST(a_late_press_still_makes_one_rocket) {
    fixture f;
    rocket_watch watch;
    start_watching(&f, &watch, (fixture_desc){.link = slow_link});
    fixture_set_link(&f, &blackout, NULL);
    f.stick.launch = true;
    fixture_run(&f, 0.1);
    fixture_set_link(&f, &slow_link, NULL);

    fixture_run(&f, 2);
    assert_true(stats_of(&f).corrections > 0);
    assert_int_equal(watch.most, 1);
    assert_true(watch.frames_seen > RATE / 2);
    fixture_end(&f);
}

/* The client would take a press that the server seems to lack for a late one, and repeat it. */
TEST(an_input_packet_that_is_overtaken_does_not_take_back_the_ack) {
    fixture f;
    fixture_start(&f, (fixture_desc){.link = {100, .jitter_ms = 40, .reorder_percent = 30}});
    fixture_set_link(&f, NULL, &(tw_conditions){.latency_ms = 100});
    fixture_run(&f, 1);

    int64_t acked = 0;
    for (int frame = 0; frame < 10 * RATE; frame++) {
        fixture_frame(&f);
        int64_t newest = (int64_t)tw_world_tick(tw_client_mirror(f.client)) +
                         tw_client_get_stats(f.client).input_lead;
        assert_true(newest >= acked);
        acked = newest;
    }
    fixture_end(&f);
}

TEST(a_press_that_an_outage_holds_up_bangs_once) {
    for (int tenths = 3; tenths < 9; tenths++) {
        fixture f;
        rocket_watch watch;
        start_watching(&f, &watch, (fixture_desc){.link = slow_link});
        fixture_set_link(&f, &blackout, &blackout);
        f.stick.launch = true;
        fixture_run(&f, 0.1 * tenths);
        fixture_set_link(&f, &slow_link, &slow_link);

        fixture_run(&f, 2);
        assert_int_equal(rink_launcher_get(f.world, f.skater)->rockets, 199);
        assert_int_equal(watch.bangs, 1);
        fixture_end(&f);
    }
}

static void count_bangs_by_aim(fixture *f) {
    uint32_t *bangs = f->desc.user;
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(f->displayed, RINK_BANG, &cursor, &event);)
        bangs[rink_bang_from(&event)->aim > 0.5f]++;
}

TEST(a_press_that_overtakes_a_late_one_has_its_own_bang) {
    fixture f;
    uint32_t bangs[2] = {0};
    fixture_start(&f, (fixture_desc){slow_link, .on_frame = count_bangs_by_aim, .user = bangs});
    fixture_set_link(&f, &blackout, NULL);
    f.stick.launch = true;
    fixture_frame(&f);
    f.client_stalled = true;
    fixture_run(&f, 0.4);
    fixture_set_link(&f, &slow_link, NULL);

    f.client_stalled = false;
    f.stick = (rink_stick){.aim = 1, .launch = true};
    fixture_run(&f, 2);
    assert_int_equal(rink_launcher_get(f.world, f.skater)->rockets, 198);
    assert_int_equal(bangs[0], 1);
    assert_int_equal(bangs[1], 1);
    fixture_end(&f);
}

TEST(a_rocket_in_another_datagram_than_its_owner_is_still_matched) {
    fixture f;
    rocket_watch watch;
    start_watching(&f, &watch, (fixture_desc){{100, .loss_percent = 10}, .on_tick = stir_crowd});
    for (int i = 0; i < 400; i++)
        assert_ok(tw_set(f.world, tw_entity_create(f.world), RINK_GAUGE, NULL));

    for (int i = 0; i < 15; i++) {
        watch = (rocket_watch){0};
        f.stick.launch = true;
        fixture_run(&f, 1.5);
        assert_int_equal(watch.most, 1);
        assert_int_equal(watch.matches, 1);
        assert_int_equal(watch.gaps, 0);
    }
    tw_client_stats received = tw_client_get_stats(f.client);
    assert_true(received.snapshot_datagrams > 2 * received.ticks_applied);
    fixture_end(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_predicted_rocket_becomes_the_servers_and_bangs_once),
        cmocka_unit_test(a_refused_rocket_goes),
        cmocka_unit_test(a_rocket_is_never_doubled_whichever_comes_first),
        cmocka_unit_test(a_late_press_still_makes_one_rocket),
        cmocka_unit_test(an_input_packet_that_is_overtaken_does_not_take_back_the_ack),
        cmocka_unit_test(a_press_that_an_outage_holds_up_bangs_once),
        cmocka_unit_test(a_press_that_overtakes_a_late_one_has_its_own_bang),
        cmocka_unit_test(a_rocket_in_another_datagram_than_its_owner_is_still_matched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
