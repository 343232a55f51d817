/* The player's own entities: exactness, corrections and the game's hooks. */
#include "fixture.h"

static const tw_world *predicted(const fixture *f) {
    return tw_client_predicted(f->client);
}

static void run_until_mirror_has_tick(fixture *f, tw_tick tick) {
    for (int i = 0; i < 10 * RATE && tw_world_tick(tw_client_mirror(f->client)) < tick; i++)
        fixture_frame(f);
    assert_true(tw_world_tick(tw_client_mirror(f->client)) >= tick);
}

TEST(prediction_is_exact_though_the_wire_rounds) {
    fixture f;
    assert_ok(fixture_open(&f, (fixture_desc){.link = slow_link, .on_frame = wander}));
    while (stats_of(&f).ticks_predicted < 10000 && tw_world_tick(f.world) < 11000)
        fixture_frame(&f);

    assert_true(stats_of(&f).ticks_predicted >= 10000);
    assert_int_equal(stats_of(&f).corrections, 0);
    assert_int_equal(stats_of(&f).rollbacks, 0);
    assert_true(tw_vec2_length(tw_vec2_sub(body_of(f.world, f.skater)->at, START)) > 100);
    fixture_end(&f);
}

TEST(a_clean_link_brings_no_correction_at_any_rates) {
    static const struct {
        uint32_t latency_ms, tick_rate, send_rate, frame_rate;
    } cases[] = {{0, 60, 60, 60},   {0, 60, 60, 144},  {250, 60, 60, 59},
                 {250, 60, 20, 61}, {100, 20, 20, 60}, {100, 128, 64, 240},
                 {900, 60, 60, 60}, {100, 60, 10, 30}, {250, 500, 50, 100}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        fixture f;
        assert_ok(fixture_open(&f, (fixture_desc){.link.latency_ms = cases[i].latency_ms,
                                                  .server.tick_rate = cases[i].tick_rate,
                                                  .server.send_rate = cases[i].send_rate,
                                                  .frame_rate = cases[i].frame_rate,
                                                  .on_frame = wander}));
        fixture_run(&f, 15);
        assert_true(stats_of(&f).ticks_predicted > 5 * (uint64_t)cases[i].tick_rate);
        if (stats_of(&f).corrections || stats_of(&f).frames_starved)
            fail_msg("case %zu: %d corrections, %d starved frames", i,
                     (int)stats_of(&f).corrections, (int)stats_of(&f).frames_starved);
        fixture_end(&f);
    }
}

static void check_rough_link(bool over_enet, uint64_t seeds) {
    double ticks = 0, corrections = 0, frames = 0, starved = 0;
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        fixture f;
        fixture_desc desc = {rough_link, seed, seed % 2 ? 60 : 144, over_enet, .on_frame = wander};
        assert_ok(fixture_open(&f, desc));
        fixture_run(&f, 60);

        tw_prediction_stats stats = stats_of(&f);
        assert_true(stats.ticks_predicted > (uint64_t)50 * RATE);
        assert_true(stats.corrections * 100 < stats.ticks_predicted);
        assert_true(stats.frames_starved * 100 < stats.frames);
        ticks += (double)stats.ticks_predicted;
        corrections += (double)stats.corrections;
        frames += (double)stats.frames;
        starved += (double)stats.frames_starved;
        fixture_end(&f);
    }
    print_message("%.0f corrections in %.0f ticks; %.0f of %.0f frames starved\n", corrections,
                  ticks, starved, frames);
}

TEST(a_rough_link_seldom_corrects_or_starves) {
    check_rough_link(false, number_from_environment("TICKWIRE_SEEDS", 4));
}

TEST(nor_does_it_over_enet) {
    check_rough_link(true, 1);
}

TEST(an_input_moves_the_player_within_one_tick) {
    fixture f;
    fixture_start(&f, (fixture_desc){.link = rough_link, .frame_rate = 1000});
    for (int trial = 0; trial < 20; trial++) {
        float rest = body_of(f.displayed, f.skater)->at.x;
        double pressed_at = stats_of(&f).predicted_tick;

        f.stick.x = trial % 2 ? 1 : -1;
        for (int i = 0; i < 100 && body_of(f.displayed, f.skater)->at.x == rest; i++)
            fixture_frame(&f);
        assert_between(stats_of(&f).predicted_tick - pressed_at, 0, 1 + RATE / 1000.0 * 1.1);
        assert_near(body_of(f.world, f.skater)->at.x, rest, BODY_STEP / 2);

        f.stick.x = 0;
        fixture_run(&f, 0.803);
    }
    fixture_end(&f);
}

static void count_shots(fixture *f) {
    const rink_stick *stick = rink_stick_of(f->world, tw_client_player(f->client));
    *(int *)f->desc.user += stick && stick->fire;
}

TEST(no_press_is_lost_or_doubled) {
    int shots = 0;
    tw_conditions bursts = {250, .jitter_ms = 40, .loss_percent = 10, .burst_length = 5};
    fixture f;
    fixture_start(
        &f, (fixture_desc){bursts, .frame_rate = 144, .on_tick = count_shots, .user = &shots});
    for (int i = 0; i < 500; i++) {
        f.stick.fire = true;
        fixture_run(&f, 0.05);
    }
    fixture_run(&f, 2);

    assert_true(server_stats_of(&f).inputs_missing > 0);
    assert_int_equal(shots, 500);
    fixture_end(&f);
}

TEST(a_stalled_client_is_corrected_by_the_next_snapshot) {
    static const fixture_desc cases[] = {{.link.latency_ms = 250},
                                         {.link.latency_ms = 0},
                                         {.link.latency_ms = 250, .frame_rate = 10},
                                         {.link.latency_ms = 0, .frame_rate = 10}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        fixture f;
        fixture_start(&f, cases[i]);
        for (int stalls = 0; stalls < 2; stalls++) {
            f.client_stalled = stalls;
            fixture_run(&f, 1.5);
            float pushed_to = body_of(f.world, f.skater)->at.x += 64;
            tw_tick tick = tw_world_tick(f.world) + 1;

            f.client_stalled = false;
            run_until_mirror_has_tick(&f, tick);
            assert_near(body_of(predicted(&f), f.skater)->at.x, pushed_to, 0);
        }
        fixture_end(&f);
    }
}

TEST(a_tag_from_the_server_shows_with_the_next_snapshot) {
    static const tw_type_id tags[] = {RINK_SHIELDED, RINK_FROZEN};
    fixture f;
    fixture_start(&f, (fixture_desc){.link = slow_link});
    for (int i = 0; i < 4; i++) {
        tw_type_id tag = tags[i / 2];
        bool adds = i % 2 == 0;
        assert_ok(adds ? tw_set(f.world, f.skater, tag, NULL) : tw_unset(f.world, f.skater, tag));

        run_until_mirror_has_tick(&f, tw_world_tick(f.world) + 1);
        assert_int_equal(tw_has(predicted(&f), f.skater, tag), adds);
        assert_int_equal(tw_has(f.displayed, f.skater, tag), adds);
    }
    assert_int_equal(stats_of(&f).rollbacks, 4);
    assert_int_equal(stats_of(&f).corrections, 2); /* only Frozen is `predicted` */
    fixture_end(&f);
}

static void describe(void *game, const tw_correction *correction) {
    char *text = ((fixture *)game)->desc.user;
    char ours[32] = "", theirs[32] = "";
    if (correction->field) {
        tw_field_print(correction->field, correction->predicted, ours, sizeof ours);
        tw_field_print(correction->field, correction->confirmed, theirs, sizeof theirs);
    }
    assert_int_equal(correction->entity, ((fixture *)game)->skater);
    const tw_type *type = tw_schema_type(&rink_schema, correction->component);
    sprintf(text + strlen(text), "%d %s %s %s>%s;", (int)correction->tick,
            type ? type->name : "gone", correction->field ? correction->field->name : "", ours,
            theirs);
}

TEST(a_correction_names_its_tick_entity_field_and_values) {
    char text[256] = "", wanted[256];
    fixture f;
    fixture_start(&f,
                  (fixture_desc){slow_link, .client.prediction.corrected = describe, .user = text});
    int first = (int)tw_world_tick(f.world) + 1;
    body_of(f.world, f.skater)->at.y += 2.5f;
    rink_launcher_get(f.world, f.skater)->rockets = 7;
    rink_health_get(f.world, f.skater)->hp = 1;
    fixture_run(&f, 1);

    int second = (int)tw_world_tick(f.world) + 1;
    assert_ok(tw_entity_destroy(f.world, f.skater));
    fixture_run(&f, 1);

    sprintf(wanted, "%d Body at.y 4000>4002.5;%d Launcher rockets 200>7;%d gone  >;", first, first,
            second);
    assert_string_equal(text, wanted);
    assert_int_equal(stats_of(&f).corrections, 2);
    assert_int_equal(tw_entity_count(f.displayed), 0);
    fixture_end(&f);
}

TEST(a_correction_is_smoothed_for_display_only) {
    fixture f;
    fixture_start(&f, (fixture_desc){.link = slow_link});
    rink_body *body = body_of(f.world, f.skater);
    body->at.x += 100;
    body->tilt = tw_quat_from_axis_angle((tw_vec3){0, 0, 1}, 1);
    run_until_mirror_has_tick(&f, tw_world_tick(f.world) + 1);
    assert_near(body_of(predicted(&f), f.skater)->at.x, START.x + 100, 0);

    rink_body last = {.at = START};
    for (int i = 0; i < RATE; i++, fixture_frame(&f)) {
        rink_body shown = *body_of(f.displayed, f.skater);
        assert_between(shown.at.x - last.at.x, 0, 16);
        assert_between(shown.tilt.z - last.tilt.z, -1e-6, 0.08);
        last = shown;
    }
    assert_near(last.at.x, START.x + 100, 0.02);
    assert_near(last.tilt.z, body->tilt.z, 0.001);

    body->at.x += 100;
    assert_ok(tw_entity_teleport(f.world, f.skater));
    run_until_mirror_has_tick(&f, tw_world_tick(f.world) + 1);
    assert_near(body_of(f.displayed, f.skater)->at.x, START.x + 200, 0);
    fixture_end(&f);
}

/* ---- State outside the world ---- */

typedef struct engine {
    tw_tick tick;
    uint32_t restores, fresh_starts;
} engine;

static void step_engine(const tw_step *step) {
    engine *physics = step->user;
    if (step->mode != TW_MODE_AUTHORITY) assert_int_equal(++physics->tick, step->tick);
}

static void save_engine(void *game, void *state) {
    *(tw_tick *)state = ((engine *)((fixture *)game)->desc.user)->tick;
}

static void restore_engine(void *game, const void *state, tw_world *world) {
    engine *physics = ((fixture *)game)->desc.user;
    physics->tick = state ? *(const tw_tick *)state : tw_world_tick(world);
    physics->restores += state != NULL;
    physics->fresh_starts += state == NULL;
}

TEST(hooks_keep_outside_state_in_step_with_rollbacks) {
    engine physics = {0};
    tw_prediction hooks = {
        .state_size = sizeof(tw_tick), .save = save_engine, .restore = restore_engine};
    fixture f;
    assert_ok(
        fixture_open(&f, (fixture_desc){rough_link, .client.prediction = hooks, .user = &physics}));
    tw_system_desc system = {"engine", step_engine, .user = &physics, .predicted = true};
    assert_ok(tw_schedule_add(f.schedule, &system, NULL));
    fixture_run(&f, 3);

    f.desc.on_tick = wound;
    fixture_run(&f, 2);
    f.client_stalled = true;
    fixture_run(&f, 1);
    f.client_stalled = false;
    fixture_run(&f, 1);
    assert_true(physics.restores > RATE);
    assert_int_equal(physics.fresh_starts, 2);
    fixture_end(&f);
}

TEST(a_change_of_world_voids_predictions_and_what_is_displayed) {
    fixture f;
    fixture_start(&f, (fixture_desc){.link = slow_link, .on_frame = wander});
    f.stick.launch = true;
    fixture_run(&f, 0.1);
    uint64_t corrections = stats_of(&f).corrections;
    tw_world_clear(f.world);
    assert_ok(tw_server_set_world(f.server, f.world, NULL, 0, NULL));

    fixture_run(&f, 0.2);
    assert_int_equal(tw_entity_count(f.displayed), 0);
    fixture_run(&f, 3);
    assert_int_equal(tw_entity_count(f.displayed), 1);
    assert_true(tw_entity_exists(predicted(&f), f.skater));
    assert_int_equal(stats_of(&f).corrections, corrections);
    fixture_end(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prediction_is_exact_though_the_wire_rounds),
        cmocka_unit_test(a_clean_link_brings_no_correction_at_any_rates),
        cmocka_unit_test(a_rough_link_seldom_corrects_or_starves),
        cmocka_unit_test(nor_does_it_over_enet),
        cmocka_unit_test(an_input_moves_the_player_within_one_tick),
        cmocka_unit_test(no_press_is_lost_or_doubled),
        cmocka_unit_test(a_stalled_client_is_corrected_by_the_next_snapshot),
        cmocka_unit_test(a_tag_from_the_server_shows_with_the_next_snapshot),
        cmocka_unit_test(a_correction_names_its_tick_entity_field_and_values),
        cmocka_unit_test(a_correction_is_smoothed_for_display_only),
        cmocka_unit_test(hooks_keep_outside_state_in_step_with_rollbacks),
        cmocka_unit_test(a_change_of_world_voids_predictions_and_what_is_displayed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
