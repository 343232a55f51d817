/* Lag compensation, judged against what the client really displayed. */
#include "fixture.h"

#include <tickwire/rewind.h>

enum { TARGET_RADIUS = 16, DODGING_SPEED = 300, RANGE = 400, CROWD = 40 };

typedef struct range {
    tw_spatial *index;
    tw_entity target;
    float velocity;
    bool compensates;
    uint32_t shots, hits;
    tw_vec2 aimed_at;
    float worst_miss; /* between what was displayed and what was rewound */
} range;

static tw_vec3 point(tw_vec2 at) {
    return (tw_vec3){at.x, at.y, 0};
}

static tw_rewind seen_by_client(const fixture *f, float max_speed) {
    const range *r = f->desc.user;
    return (tw_rewind){f->world, tw_client_player(f->client), r->index, max_speed, {0}};
}

static void dodge(fixture *f) {
    range *r = f->desc.user;
    float *y = &body_of(f->world, r->target)->at.y;
    bool strays = (*y - START.y) * r->velocity > 200 * DODGING_SPEED;
    if (strays || tw_random_below(&f->random, RATE / 2) == 0) r->velocity = -r->velocity;
    *y += r->velocity / RATE;
    assert_ok(tw_spatial_update(r->index, f->world));
}

static void dodge_and_judge(fixture *f) {
    range *r = f->desc.user;
    dodge(f);
    const rink_stick *stick = rink_stick_of(f->world, tw_client_player(f->client));
    if (!stick || !stick->fire) return;

    tw_rewind seen = seen_by_client(f, DODGING_SPEED);
    if (!r->compensates) seen.player = 0;
    tw_vec2 end = tw_vec2_add(START, tw_vec2_scale(tw_vec2_from_angle(stick->aim), 2 * RANGE));
    tw_spatial_hit hits[2];
    r->shots++;
    r->hits += tw_rewind_ray(&seen, point(START), point(end), TARGET_RADIUS, hits, 2) == 2 &&
               hits[0].entity == f->skater && hits[1].entity == r->target;

    rink_body body;
    assert_true(tw_rewind_get(&seen, r->target, RINK_BODY, &body));
    r->worst_miss = fmaxf(r->worst_miss, tw_vec2_length(tw_vec2_sub(body.at, r->aimed_at)));
}

static void open_range(fixture *f, range *r, fixture_desc desc) {
    *r = (range){.velocity = DODGING_SPEED, .compensates = true};
    assert_ok(tw_spatial_create(&(tw_spatial_desc){.schema = &rink_schema}, &r->index, NULL));
    desc.user = r;
    if (!desc.on_tick) desc.on_tick = dodge_and_judge;
    fixture_start(f, desc);
    r->target = spawn_body(f->world, (tw_vec2){START.x + RANGE, START.y});
    fixture_run(f, 1);
}

static void close_range(fixture *f, range *r) {
    fixture_end(f);
    tw_spatial_destroy(r->index);
}

static range shoot(fixture_desc desc, bool compensates, uint32_t shots) {
    fixture f;
    range r;
    open_range(&f, &r, desc);
    r.compensates = compensates;
    for (uint32_t i = 0; i < shots; i++) {
        f.stick.fire = true;
        r.aimed_at = body_of(f.displayed, r.target)->at;
        f.stick.aim = tw_atan2(r.aimed_at.y - START.y, r.aimed_at.x - START.x);
        fixture_frame(&f);
        f.stick.aim = 2; /* too late to matter, though the click's tick may be yet to come */
        fixture_run(&f, 0.45);
    }
    fixture_run(&f, 1);
    assert_int_equal(r.shots, shots);
    close_range(&f, &r);
    return r;
}

TEST(what_is_aimed_at_is_hit_at_250_ms_as_at_none) {
    uint32_t shots = (uint32_t)number_from_environment("TICKWIRE_SHOTS", 200);
    uint32_t near = shoot((fixture_desc){0}, true, shots).hits;
    uint32_t far = shoot((fixture_desc){.link = rough_link}, true, shots).hits;
    uint32_t unaided = shoot((fixture_desc){.link = rough_link}, false, shots).hits;
    print_message("of %u shots: %u hit at 0 ms, %u at 250 ms, and %u with no compensation\n", shots,
                  near, far, unaided);

    assert_int_equal(near, shots);
    assert_true(far * 100 >= near * 95);
    assert_true(unaided * 3 < near);
}

TEST(the_server_rewinds_to_the_very_values_that_were_displayed) {
    range r = shoot((fixture_desc){.link.latency_ms = 250, .frame_rate = 144}, true, 30);
    assert_near(r.worst_miss, 0, 0);
}

static void check_cap(fixture *f) {
    dodge(f);
    tw_rewind seen = seen_by_client(f, 0);
    double now = (double)tw_world_tick(f->world);
    assert_near(tw_rewind_tick(&seen), now - 0.2 * RATE, 1e-9);

    /* Whatever an input claims. */
    assert_ok(tw_player_set_shown_tick(f->world, seen.player, 0));
    assert_near(tw_rewind_tick(&seen), now - 0.2 * RATE, 1e-9);
    assert_ok(tw_player_set_shown_tick(f->world, seen.player, now + 1000));
    assert_near(tw_rewind_tick(&seen), now, 0);
    ((range *)f->desc.user)->shots++;
}

TEST(a_client_cannot_stretch_the_cap) {
    fixture f;
    range r;
    open_range(&f, &r,
               (fixture_desc){.server.history_ms = 200,
                              .client.display.extra_delay_ms = 400,
                              .on_tick = check_cap});
    assert_true(r.shots >= RATE);
    close_range(&f, &r);
}

TEST(only_what_was_shown_and_is_still_there_is_found) {
    fixture f;
    range r;
    open_range(&f, &r, (fixture_desc){.link.latency_ms = 250});
    tw_entity jumper = spawn_body(f.world, START), victim = spawn_body(f.world, START);
    assert_ok(rink_health_set(f.world, r.target, (rink_health){.hp = 50, .secret = 1}));
    assert_ok(rink_shielded_set(f.world, r.target));
    fixture_run(&f, 1);

    assert_ok(tw_entity_teleport(f.world, jumper));
    assert_ok(tw_entity_destroy(f.world, victim));
    tw_entity newborn = spawn_body(f.world, START);
    assert_ok(rink_health_set(f.world, r.target, (rink_health){.hp = 40, .secret = 2}));
    assert_ok(rink_shielded_unset(f.world, r.target));
    body_of(f.world, f.skater)->at.x++;
    fixture_frame(&f);

    tw_rewind seen = seen_by_client(&f, 0);
    tw_spatial_hit hits[4];
    assert_int_equal(tw_rewind_radius(&seen, point(START), 10, hits, 4), 1);
    assert_int_equal(hits[0].entity, f.skater);
    assert_near(hits[0].measure, 0, 0); /* one's own entity is where it was drawn too */
    assert_false(tw_rewind_get(&seen, jumper, RINK_BODY, NULL));
    assert_false(tw_rewind_get(&seen, victim, RINK_BODY, NULL));
    assert_false(tw_rewind_get(&seen, newborn, RINK_BODY, NULL));
    assert_false(tw_rewind_get(&seen, r.target, RINK_STICK, NULL));

    rink_health health;
    assert_true(tw_rewind_get(&seen, r.target, RINK_SHIELDED, NULL));
    assert_true(tw_rewind_get(&seen, r.target, RINK_HEALTH, &health));
    assert_int_equal(health.hp, 50);
    assert_int_equal(health.secret, 2);

    /* With no server, the present is all there is. */
    tw_server_destroy(f.server);
    f.server = NULL;
    assert_int_equal(tw_rewind_radius(&seen, point(START), 10, hits, 4), 3);
    assert_true(tw_rewind_get(&seen, r.target, RINK_HEALTH, &health));
    assert_int_equal(health.hp, 40);
    close_range(&f, &r);
}

static void mill_about(fixture *f) {
    tw_query q = tw_query_begin(f->world, &(tw_query_desc){.all = {RINK_BODY, RINK_GAUGE}});
    while (tw_query_next(&q)) {
        rink_body *body = rink_body_of(&q);
        body->heading += tw_random_between(&f->random, -0.1f, 0.1f);
        tw_vec2 way =
            tw_vec2_scale(tw_vec2_from_angle(body->heading), (DODGING_SPEED - 1.f) / RATE);
        body->at = tw_vec2_add(body->at, way);
    }
    dodge(f);
}

static tw_vec2 somewhere(fixture *f) {
    return (tw_vec2){START.x + tw_random_between(&f->random, -600, 600),
                     START.y + tw_random_between(&f->random, -600, 600)};
}

TEST(a_search_narrowed_by_speed_finds_all_that_a_full_one_does) {
    fixture f;
    range r;
    open_range(&f, &r, (fixture_desc){.link = rough_link, .on_tick = mill_about});
    for (int i = 0; i < CROWD; i++) {
        tw_entity walker = spawn_body(f.world, somewhere(&f));
        body_of(f.world, walker)->heading = (float)i;
        assert_ok(tw_set(f.world, walker, RINK_GAUGE, NULL));
    }
    fixture_run(&f, 0.6);

    uint32_t found = 0;
    tw_rewind narrow = seen_by_client(&f, DODGING_SPEED), full = seen_by_client(&f, 0);
    for (int i = 0; i < 1000; i++) {
        if (i % 20 == 0) fixture_frame(&f);
        tw_vec2 from = somewhere(&f), to = somewhere(&f);
        tw_spatial_hit some[CROWD], all[CROWD];
        uint32_t count = tw_rewind_ray(&full, point(from), point(to), 30, all, CROWD);
        assert_int_equal(tw_rewind_ray(&narrow, point(from), point(to), 30, some, CROWD), count);
        for (uint32_t j = 0; j < count; j++) assert_int_equal(some[j].entity, all[j].entity);

        uint32_t inside = 0;
        rink_body body;
        for (tw_entity entity = 0; (entity = tw_entity_next(f.world, entity));)
            inside += tw_rewind_get(&full, entity, RINK_BODY, &body) &&
                      tw_vec2_length(tw_vec2_sub(body.at, from)) <= 150;
        assert_int_equal(tw_rewind_radius(&narrow, point(from), 150, NULL, 0), inside);
        found += count && inside;
    }
    assert_true(found > 200);
    close_range(&f, &r);
}

TEST(a_rewind_interpolates_across_skipped_ticks) {
    for (uint64_t kind = 0; kind < STRIDE_KINDS; kind++) {
        fixture f;
        fixture_start(&f, (fixture_desc){0});
        tw_entity target = spawn_body(f.world, (tw_vec2){0, 0});
        tw_tick origin = tw_world_tick(f.world), tick = origin;
        for (int steps = 0; steps < 5 || tick < origin + 2 * RATE; steps++) {
            tick += next_stride(kind, &f.random);
            tw_world_set_tick(f.world, tick - 1);
            body_of(f.world, target)->at.x = (float)(tick - origin);
            assert_ok(tw_server_tick(f.server, f.now_ns, NULL));
        }

        tw_rewind seen = {.world = f.world, .player = tw_client_player(f.client)};
        for (int back = 1; back <= RATE / 2; back++) {
            double shown = (double)tick - back;
            assert_ok(tw_player_set_shown_tick(f.world, seen.player, shown));
            rink_body body;
            assert_true(tw_rewind_get(&seen, target, RINK_BODY, &body));
            assert_near(tw_rewind_tick(&seen), shown, 0);
            assert_near(body.at.x, shown - (double)origin, 0.01);
        }
        fixture_end(&f);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rewind_interpolates_across_skipped_ticks),
        cmocka_unit_test(what_is_aimed_at_is_hit_at_250_ms_as_at_none),
        cmocka_unit_test(the_server_rewinds_to_the_very_values_that_were_displayed),
        cmocka_unit_test(a_client_cannot_stretch_the_cap),
        cmocka_unit_test(only_what_was_shown_and_is_still_there_is_found),
        cmocka_unit_test(a_search_narrowed_by_speed_finds_all_that_a_full_one_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
