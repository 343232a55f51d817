/* An entity that passes between the predicted time and the shown one, while their clocks part. */
#include "fixture.h"

/* It flies along x for four seconds, whoever owns it. */
static tw_entity spawn_rocket(fixture *f, tw_player owner) {
    tw_entity rocket = spawn_body(f->world, (tw_vec2){0, 0});
    assert_ok(rink_rocket_set(f->world, rocket, (rink_rocket){.fuel = 255}));
    assert_ok(tw_entity_set_owner(f->world, rocket, owner));
    fixture_run(f, 1);
    return rocket;
}

static void run_forwards(fixture *f, tw_entity rocket, double seconds) {
    for (uint32_t i = 0; i < seconds * f->desc.frame_rate; i++) {
        float x = body_of(f->displayed, rocket)->at.x;
        fixture_frame(f);
        assert_between(body_of(f->displayed, rocket)->at.x - x, -BODY_STEP, INFINITY);
    }
}

TEST(one_that_is_given_away_in_an_outage_does_not_go_backwards) {
    for (int tenths = 2; tenths < 10; tenths++) {
        const tw_conditions link = {.latency_ms = 40}, cut = {40, .loss_percent = 100};
        fixture f;
        fixture_start(&f, (fixture_desc){.link = link});
        tw_entity rocket = spawn_rocket(&f, tw_client_player(f.client));

        fixture_set_link(&f, NULL, &cut);
        assert_ok(tw_entity_set_owner(f.world, rocket, 0));
        run_forwards(&f, rocket, 0.1 * tenths);
        fixture_set_link(&f, NULL, &link);
        run_forwards(&f, rocket, 1.5);
        assert_false(tw_entity_exists(tw_client_predicted(f.client), rocket));
        fixture_end(&f);
    }
}

TEST(one_that_a_pause_catches_on_its_way_ahead_comes_to_rest_there) {
    for (int ticks = 1; ticks < 14; ticks += 3) {
        fixture f;
        fixture_start(&f, (fixture_desc){slow_link, .server.send_rate = 10});
        tw_entity rocket = spawn_rocket(&f, 0);

        assert_ok(tw_entity_set_owner(f.world, rocket, tw_client_player(f.client)));
        run_forwards(&f, rocket, (double)ticks / RATE);
        f.server_paused = true;
        fixture_run(&f, 1.5);

        double lead = stats_of(&f).predicted_tick - (double)tw_world_tick(f.world);
        assert_near(body_of(f.displayed, rocket)->at.x - body_of(f.world, rocket)->at.x,
                    lead * ROCKET_SPEED / RATE, 4 * BODY_STEP);
        fixture_end(&f);
    }
}

TEST(one_that_a_short_pause_catches_on_its_way_back_goes_on_forwards) {
    for (int frames = 10; frames < 30; frames += 3) {
        fixture f;
        fixture_start(&f, (fixture_desc){.link = {.latency_ms = 600}});
        tw_entity rocket = spawn_rocket(&f, tw_client_player(f.client));
        fixture_run(&f, 0.5);

        assert_ok(tw_entity_set_owner(f.world, rocket, 0));
        fixture_run(&f, 0.1);
        for (int frame = 0; frame < 2 * RATE; frame++) {
            f.server_paused = frame < frames;
            double shown = stats_of(&f).shown_tick;
            float x = body_of(f.displayed, rocket)->at.x;
            fixture_frame(&f);
            if (stats_of(&f).shown_tick > shown)
                assert_between(body_of(f.displayed, rocket)->at.x - x, -BODY_STEP, INFINITY);
        }
        fixture_end(&f);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_that_is_given_away_in_an_outage_does_not_go_backwards),
        cmocka_unit_test(one_that_a_pause_catches_on_its_way_ahead_comes_to_rest_there),
        cmocka_unit_test(one_that_a_short_pause_catches_on_its_way_back_goes_on_forwards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
