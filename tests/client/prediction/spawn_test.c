/* Predicted spawns and effects: each is displayed once. */
#include "bout.h"

typedef struct rocket_watch {
    uint32_t most, frames_seen, gaps, matches, bangs, server_bangs;
    tw_entity last;
    float last_x, longest_step;
} rocket_watch;

static void watch_rockets(bout *b) {
    rocket_watch *watch = b->desc.user;
    uint32_t count = count_of(b->displayed, RINK_ROCKET);
    if (count > watch->most) watch->most = count;

    tw_query q = tw_query_begin(b->displayed, &(tw_query_desc){.all = {RINK_ROCKET}});
    tw_entity rocket = tw_query_next(&q) ? q.entity : 0;
    if (rocket) {
        float x = body_of(b->displayed, rocket)->at.x;
        if (watch->last) watch->longest_step = fmaxf(watch->longest_step, fabsf(x - watch->last_x));
        watch->gaps += watch->frames_seen++ && rocket != watch->last;
        watch->last_x = x;
    }
    watch->last = rocket;

    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(b->displayed, RINK_BANG, &cursor, &event);) {
        watch->bangs++;
        watch->server_bangs += event.sender == 0;
        if (event.sender) assert_int_equal(rink_bang_from(&event)->rocket, rocket);
    }
}

static void note_match(void *game, tw_entity stand_in, tw_entity entity) {
    bout *b = game;
    rocket_watch *watch = b->desc.user;
    assert_int_equal(stand_in, watch->last);
    assert_true(rink_rocket_has(b->displayed, stand_in) && rink_rocket_has(b->displayed, entity));
    assert_true(rink_rocket_has(b->world, entity));
    watch->last = entity;
    watch->matches++;
}

static void start_watching(bout *b, rocket_watch *watch, bout_desc desc) {
    *watch = (rocket_watch){0};
    desc.on_frame = watch_rockets;
    desc.client.prediction.matched = note_match;
    desc.user = watch;
    bout_start(b, desc);
}

TEST(a_predicted_rocket_becomes_the_servers_and_bangs_once) {
    for (int rolls_back = 0; rolls_back < 2; rolls_back++) {
        bout b;
        rocket_watch watch;
        start_watching(&b, &watch, (bout_desc){slow_link, .on_tick = rolls_back ? wound : NULL});
        b.stick.launch = true;
        bout_run(&b, 2.0 / RATE);
        assert_int_equal(watch.most, 1);
        assert_int_equal(watch.bangs, 1);
        assert_int_equal(count_of(b.world, RINK_ROCKET), 0);

        bout_run(&b, 2);
        assert_int_equal(watch.most, 1);
        assert_int_equal(watch.matches, 1);
        assert_int_equal(watch.gaps, 0);
        assert_int_equal(watch.bangs, 1);
        assert_in_range(watch.frames_seen, RATE - 2, RATE);
        assert_between(watch.longest_step, 0, 1.1 * ROCKET_SPEED / RATE);
        assert_int_equal(stats_of(&b).corrections, 0);
        assert_true(stats_of(&b).ticks_replayed > (rolls_back ? 1000 : 10));
        bout_end(&b);
    }
}

TEST(a_refused_rocket_goes) {
    bout b;
    rocket_watch watch;
    start_watching(&b, &watch, (bout_desc){.link = slow_link});
    b.stick.launch = true;
    bout_run(&b, 0.1);
    rink_launcher_get(b.world, b.skater)->rockets = 0;
    assert_int_equal(count_of(b.displayed, RINK_ROCKET), 1);

    bout_run(&b, 0.2);
    assert_int_equal(count_of(b.displayed, RINK_ROCKET), 0);
    assert_int_equal(count_of(tw_client_predicted(b.client), RINK_ROCKET), 0);
    assert_int_equal(watch.matches, 0);
    bout_end(&b);
}

/* The server launches the last rocket itself, some ticks before or after the player's press. */
static void launch_unasked(bout *b) {
    rink_launcher *launcher = rink_launcher_get(b->world, b->skater);
    if (launcher->rockets == 0) return;
    launcher->rockets = 0;
    tw_entity rocket = spawn_body(b->world, START);
    assert_ok(tw_set(b->world, rocket, RINK_ROCKET, NULL));
    assert_ok(tw_entity_set_owner(b->world, rocket, tw_client_player(b->client)));
}

TEST(a_rocket_is_never_doubled_whichever_comes_first) {
    for (int press_frame = 0; press_frame < 40; press_frame++) {
        bout b;
        rocket_watch watch;
        start_watching(&b, &watch,
                       (bout_desc){rough_link, (uint64_t)press_frame, .on_tick = wound});
        rink_launcher_get(b.world, b.skater)->rockets = 1;
        bout_run(&b, 0.5);

        for (int frame = 0; frame < 2 * RATE; frame++) {
            b.stick.launch = frame == press_frame;
            if (frame == 22) launch_unasked(&b);
            bout_frame(&b);
        }
        assert_int_equal(watch.most, 1);
        assert_int_equal(watch.gaps, 0);
        assert_int_equal(count_of(b.displayed, RINK_ROCKET), 0);
        bout_end(&b);
    }
}

TEST(a_late_press_still_makes_one_rocket) {
    bout b;
    rocket_watch watch;
    start_watching(&b, &watch, (bout_desc){.link = slow_link});
    bout_set_link(&b, &blackout, NULL);
    b.stick.launch = true;
    bout_run(&b, 0.1);
    bout_set_link(&b, &slow_link, NULL);

    bout_run(&b, 2);
    assert_true(stats_of(&b).corrections > 0);
    assert_int_equal(watch.most, 1);
    assert_true(watch.frames_seen > RATE / 2);
    bout_end(&b);
}

TEST(a_rocket_in_another_datagram_than_its_owner_is_still_matched) {
    bout b;
    rocket_watch watch;
    start_watching(&b, &watch, (bout_desc){{100, .loss_percent = 10}, .on_tick = stir_crowd});
    for (int i = 0; i < 400; i++)
        assert_ok(tw_set(b.world, tw_entity_create(b.world), RINK_GAUGE, NULL));

    for (int i = 0; i < 15; i++) {
        watch = (rocket_watch){0};
        b.stick.launch = true;
        bout_run(&b, 1.5);
        assert_int_equal(watch.most, 1);
        assert_int_equal(watch.matches, 1);
        assert_int_equal(watch.gaps, 0);
    }
    tw_client_stats received = tw_client_get_stats(b.client);
    assert_true(received.snapshot_datagrams > 2 * received.ticks_applied);
    bout_end(&b);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_predicted_rocket_becomes_the_servers_and_bangs_once),
        cmocka_unit_test(a_refused_rocket_goes),
        cmocka_unit_test(a_rocket_is_never_doubled_whichever_comes_first),
        cmocka_unit_test(a_late_press_still_makes_one_rocket),
        cmocka_unit_test(a_rocket_in_another_datagram_than_its_owner_is_still_matched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
