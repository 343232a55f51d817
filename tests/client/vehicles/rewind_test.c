/* Lag compensation with attachment: a shot is judged as it was drawn, parents and all. */
#include "fixture.h"

#include <tickwire/rewind.h>

enum { MAX_SHOTS = 2000 };

/* The first client shoots every few frames, and notes where it saw one entity. */
typedef struct range {
    tw_entity target;
    tw_spatial *index;
    tw_transform drawn[MAX_SHOTS];
    uint16_t shots;
    uint32_t frames, judged, lost;
    float worst, worst_angle;
} range;

static void shoot(dock *d) {
    range *r = d->user;
    if (r->frames++ % 5 || r->shots == MAX_SHOTS - 1) return;
    if (tw_entity_transform(d->peers->displayed, r->target, &r->drawn[r->shots + 1]))
        d->peers->hands.shot = ++r->shots;
}

/* Its place as a game works it out that knows only the present parents. */
static bool add_up(const tw_rewind *seen, tw_entity entity, tw_vec2 *out) {
    *out = (tw_vec2){0, 0};
    for (; entity; entity = tw_entity_parent(seen->world, entity)) {
        dock_body body;
        if (!tw_rewind_get(seen, entity, DOCK_BODY, &body)) return false;
        tw_vec2 along = tw_vec2_from_angle(body.facing), across = {-along.y, along.x};
        *out = tw_vec2_add(
            body.at, tw_vec2_add(tw_vec2_scale(along, out->x), tw_vec2_scale(across, out->y)));
    }
    return true;
}

static void judge(dock *d) {
    range *r = d->user;
    const dock_hands *hands = dock_hands_of(d->world, d->peers->player);
    if (!hands || !hands->shot) return;

    assert_ok(tw_spatial_update(r->index, d->world));
    tw_rewind seen = {d->world, d->peers->player, r->index, .max_speed = 40};
    tw_transform drawn = r->drawn[hands->shot], judged;
    if (!tw_rewind_transform(&seen, r->target, &judged)) {
        r->lost++;
        return;
    }
    r->judged++;
    r->worst = fmaxf(r->worst, tw_vec3_length(tw_vec3_sub(judged.position, drawn.position)));
    float turn = tw_angle_difference(tw_transform_angle(judged), tw_transform_angle(drawn));
    r->worst_angle = fmaxf(r->worst_angle, fabsf(turn));

    tw_spatial_hit hit;
    assert_int_equal(tw_rewind_radius(&seen, judged.position, 0.001f, &hit, 1), 1);
    assert_int_equal(hit.entity, r->target);
    tw_vec2 sum;
    if (add_up(&seen, r->target, &sum))
        assert_true(distance(sum, tw_vec2_make(judged.position.x, judged.position.y)) < 0.005f);
}

static void open_range(dock *d, range *r, tw_entity target) {
    *r = (range){.target = target};
    assert_ok(tw_spatial_create(&(tw_spatial_desc){.schema = &dock_schema}, &r->index, NULL));
    dock_run(d, 1);
    d->user = r;
    d->on_frame = shoot;
    d->on_tick = judge;
}

static void close_range(dock *d, range *r, float margin) {
    if (r->worst > margin || r->worst_angle > margin)
        fail_msg("judged %g and %g radians from where it was drawn", r->worst, r->worst_angle);
    assert_true(r->judged > 20);
    tw_spatial_destroy(r->index);
    dock_end(d);
}

static tw_entity spawn_deck(dock *d, float x, tw_vec2 velocity, float spin) {
    tw_entity deck = spawn(d, NULL, DOCK_DECK, x, 0);
    *dock_deck_get(d->world, deck) = (dock_deck){velocity, spin};
    return deck;
}

TEST(a_target_that_changes_decks_is_judged_where_it_was_drawn) {
    for (uint64_t seed = 1; seed <= number_from_environment("TICKWIRE_SEEDS", 3); seed++) {
        uint64_t random = seed;
        dock d = {.seed = seed, .link.latency_ms = 40 + tw_random_below(&random, 200)};
        dock_start(&d, 1);
        tw_entity ship = spawn_deck(&d, 100, (tw_vec2){2, 1}, 0.1f);
        tw_entity parents[] = {0, ship, spawn_deck(&d, 110, (tw_vec2){1, 0}, -0.2f),
                               spawn_deck(&d, 3, (tw_vec2){0, 0}, 0.3f)};
        assert_ok(tw_entity_set_parent(d.world, parents[3], ship));

        range r;
        open_range(&d, &r, spawn_deck(&d, 106, (tw_vec2){0.5f, 0}, 1));
        for (int change = 0; change < 25; change++) {
            assert_ok(tw_entity_attach(d.world, r.target, parents[tw_random_below(&random, 4)]));
            dock_run(&d, tw_random_between(&random, 0.01f, 0.4f));
        }
        assert_int_equal(r.lost, 0);
        close_range(&d, &r, 0.01f);
    }
}

TEST(a_rider_outlives_its_deck_but_jumps_with_it) {
    dock d = {.link.latency_ms = 200};
    dock_start(&d, 1);
    tw_entity first = spawn_deck(&d, 100, (tw_vec2){5, 0}, 0), rider = spawn(&d, NULL, 0, 2, 0);
    tw_entity second = spawn_deck(&d, 100, (tw_vec2){5, 0}, 0);
    assert_ok(tw_entity_set_parent(d.world, rider, first));
    range r;
    open_range(&d, &r, rider);
    dock_run(&d, 0.5);

    assert_ok(tw_entity_attach(d.world, rider, second));
    assert_ok(tw_entity_destroy(d.world, first));
    dock_run(&d, 0.5);
    assert_int_equal(r.lost, 0);

    dock_body_get(d.world, second)->at.y = 500;
    assert_ok(tw_entity_teleport(d.world, second));
    dock_run(&d, 0.5);
    assert_in_range(r.lost, 4, 10);
    close_range(&d, &r, 0.1f);
}

TEST(a_gunners_muzzle_is_its_own_aim_on_the_vehicle_as_that_was_drawn) {
    dock d = {.link.latency_ms = 150};
    dock_start(&d, 1);
    tw_entity turret = tw_entity_create(d.world), muzzle = spawn(&d, NULL, 0, 3, 0);
    assert_ok(tw_set(d.world, turret, DOCK_TURRET, NULL));
    assert_ok(tw_entity_set_owner(d.world, turret, d.peers->player));
    assert_ok(tw_entity_set_parent(d.world, turret, spawn_deck(&d, 100, (tw_vec2){20, 0}, 0.5f)));
    assert_ok(tw_entity_set_parent(d.world, muzzle, turret));
    d.peers->hands.turn = 1;
    dock_run(&d, 1);

    range r;
    open_range(&d, &r, muzzle);
    dock_run(&d, 2);
    assert_int_equal(r.lost, 0);
    close_range(&d, &r, 0.01f);
}

TEST(a_ball_is_judged_ahead_where_it_is_predicted_and_behind_where_it_is_not) {
    for (int predicted = 0; predicted < 2; predicted++) {
        dock d = {.link.latency_ms = 150, .desc.interest.prediction_radius = predicted ? 500 : 5};
        dock_start(&d, 1);
        spawn(&d, d.peers, 0, 0, 0);
        tw_entity ball = spawn(&d, NULL, DOCK_MOTION, 50, 0);
        dock_motion_get(d.world, ball)->velocity.x = 20;
        dock_run(&d, 1);

        range r;
        open_range(&d, &r, ball);
        dock_run(&d, 2);
        assert_int_equal(predicts(d.peers, ball), predicted);
        close_range(&d, &r, 0.01f);
    }
}

/* The two times are over 4 m apart for it. The margin is what it moves in a tick. */
TEST(a_ball_that_crosses_the_prediction_radius_is_judged_between_the_two_times) {
    for (uint32_t divisor = 1; divisor <= 2; divisor++) {
        dock d = {.link.latency_ms = 150,
                  .desc = {.send_rate = RATE / divisor, .interest.prediction_radius = 20}};
        dock_start(&d, 1);
        spawn(&d, d.peers, 0, 0, 0);
        tw_entity ball = spawn(&d, NULL, DOCK_MOTION, -70, 5), rider = spawn(&d, NULL, 0, 0, 2);
        assert_ok(tw_entity_set_parent(d.world, rider, ball));
        dock_motion_get(d.world, ball)->velocity.x = 20;
        dock_run(&d, 1);

        range r;
        open_range(&d, &r, divisor == 1 ? ball : rider);
        for (int part = 0; part < 3; part++) {
            assert_int_equal(predicts(d.peers, ball), part == 1);
            dock_run(&d, 1.5);
        }
        assert_int_equal(r.lost, 0);
        close_range(&d, &r, 20.0f / RATE);
    }
}

TEST(a_passenger_is_judged_in_the_past_on_a_vehicle_that_is_ahead) {
    for (int is_shared = 0; is_shared < 2; is_shared++) {
        dock d = {.link.latency_ms = 250};
        dock_start(&d, 2);
        tw_entity car = spawn(&d, is_shared ? NULL : d.peers, DOCK_MOTION, 100, 0);
        assert_ok(tw_set(d.world, car, DOCK_DECK, NULL));
        dock_motion_get(d.world, car)->velocity.x = CAR_SPEED;
        d.peers[0].pad.x = 1;
        tw_entity passenger = spawn(&d, &d.peers[1], DOCK_WALKER, 100, 0);
        tw_entity hat = spawn(&d, NULL, 0, 0, 1);
        assert_ok(tw_entity_set_parent(d.world, hat, passenger));
        d.peers[1].hands.aboard = true;
        d.peers[1].pad.y = 1;
        dock_run(&d, 2);

        range r;
        open_range(&d, &r, is_shared ? hat : passenger);
        dock_run(&d, 2);
        assert_int_equal(tw_entity_parent(d.world, passenger), car);
        assert_int_equal(r.lost, 0);
        close_range(&d, &r, 0.01f);
    }
}

TEST(a_shared_rider_changes_its_time_with_its_vehicle) {
    dock d = {.link.latency_ms = 150, .desc.interest.prediction_radius = 20};
    dock_start(&d, 1);
    spawn(&d, d.peers, 0, 0, 0);
    tw_entity ship = spawn(&d, NULL, DOCK_MOTION, -50, 5),
              rider = spawn(&d, NULL, DOCK_MOTION, 9, 0);
    assert_ok(tw_entity_set_parent(d.world, rider, ship));
    dock_motion_get(d.world, ship)->velocity.x = 20;

    uint32_t predicted_frames = 0;
    for (int frame = 0; frame < 5 * FRAME_RATE; frame++) {
        dock_frame(&d);
        assert_int_equal(predicts(d.peers, rider), predicts(d.peers, ship));
        predicted_frames += predicts(d.peers, ship);
    }
    assert_in_range(predicted_frames, FRAME_RATE, 3 * FRAME_RATE);
    dock_end(&d);
}

/* The two times are over 2 m apart for the car. The client hears of a boarding before it shows that
 * tick, and carries the rider along from then. */
TEST(one_who_jumps_on_or_off_a_vehicle_that_is_ahead_is_judged_on_the_way) {
    for (int kind = 0; kind < 4; kind++) {
        bool boards = kind & 1, is_a_player = kind & 2;
        dock d = {.link.latency_ms = 250};
        dock_start(&d, 2);
        tw_entity car = spawn(&d, NULL, DOCK_MOTION, 100, 0);
        dock_motion_get(d.world, car)->velocity.x = CAR_SPEED;
        tw_entity rider = spawn(&d, is_a_player ? &d.peers[1] : NULL, 0, 100, 3);
        assert_ok(tw_entity_attach(d.world, rider, boards ? 0 : car));
        dock_run(&d, 2);

        range r;
        open_range(&d, &r, rider);
        dock_run(&d, 0.5);
        assert_ok(tw_entity_attach(d.world, rider, boards ? car : 0));
        dock_run(&d, 2);
        assert_int_equal(r.lost, 0);
        close_range(&d, &r, (boards ? 2.5f : 1.5f) * CAR_SPEED / RATE);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_target_that_changes_decks_is_judged_where_it_was_drawn),
        cmocka_unit_test(a_rider_outlives_its_deck_but_jumps_with_it),
        cmocka_unit_test(a_gunners_muzzle_is_its_own_aim_on_the_vehicle_as_that_was_drawn),
        cmocka_unit_test(a_ball_is_judged_ahead_where_it_is_predicted_and_behind_where_it_is_not),
        cmocka_unit_test(a_ball_that_crosses_the_prediction_radius_is_judged_between_the_two_times),
        cmocka_unit_test(a_shared_rider_changes_its_time_with_its_vehicle),
        cmocka_unit_test(one_who_jumps_on_or_off_a_vehicle_that_is_ahead_is_judged_on_the_way),
        cmocka_unit_test(a_passenger_is_judged_in_the_past_on_a_vehicle_that_is_ahead),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
