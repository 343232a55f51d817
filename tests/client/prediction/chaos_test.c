/* Seeded mayhem on a bad link, after which all three of the client's worlds must come right. */
#include "fixture.h"

enum { MOST_INDICES = 24, CROWD = 300 };

static void meddle(fixture *f) {
    tw_world *world = f->world;
    tw_entity entity = tw_entity_at(world, 1 + tw_random_below(&f->random, MOST_INDICES));
    tw_entity other = tw_entity_at(world, tw_random_below(&f->random, MOST_INDICES));
    if (!entity) {
        spawn_body(world, START);
        return;
    }

    rink_body *body = rink_body_get(world, entity);
    switch (tw_random_below(&f->random, 10)) {
    case 0: tw_entity_destroy(world, entity); break;
    case 1: tw_entity_set_owner(world, entity, tw_client_player(f->client)); break;
    case 2: tw_entity_set_owner(world, entity, 0); break;
    case 3: tw_entity_set_parent(world, entity, other); break;
    case 4: tw_entity_set_parent(world, entity, 0); break;
    case 5: tw_entity_teleport(world, entity); break;
    case 6: tw_entity_strip(world, entity, NULL); break;
    case 7: tw_set(world, entity, RINK_GAUGE, NULL); break;
    case 8: tw_set(world, entity, RINK_BODY, NULL); break;
    default:
        if (body) body->at.x += 8;
    }
}

static void flail(fixture *f) {
    wander(f);
    f->stick.launch = tw_random_below(&f->random, 20) == 0;
}

static void assert_same_entity(const tw_world *shown, const tw_world *mirror, tw_entity entity) {
    assert_true(tw_entity_exists(shown, entity));
    assert_int_equal(tw_entity_owner(shown, entity), tw_entity_owner(mirror, entity));
    assert_int_equal(tw_entity_parent(shown, entity), tw_entity_parent(mirror, entity));
    for (tw_type_id id = 1; id <= rink_schema.type_count; id++)
        assert_int_equal(tw_has(shown, entity, id), tw_has(mirror, entity, id));

    const rink_body *body = rink_body_get(mirror, entity);
    if (body) assert_near(body_of(shown, entity)->at.x, body->at.x, BODY_STEP / 2);
}

TEST(the_display_and_the_prediction_converge_on_the_mirror) {
    uint64_t seeds = number_from_environment("TICKWIRE_SEEDS", 36);
    for (uint64_t seed = 0; seed < seeds; seed++) {
        tw_conditions link = {.latency_ms = (double)(seed % 4 * 100),
                              .jitter_ms = 40,
                              .loss_percent = 15,
                              .burst_length = 3,
                              .reorder_percent = 10,
                              .duplicate_percent = 5};
        fixture f;
        fixture_start(&f, (fixture_desc){link, seed, seed % 3 ? 90 : 20, .on_tick = meddle,
                                         .on_frame = flail, .server.send_rate = seed % 2 ? 20 : 0,
                                         .stride_kind = seed % 9 < 4 ? 0 : seed});
        fixture_run(&f, 4);
        if (seed % 7 < 3) assert_ok(tw_transport_set_address(f.transport, "elsewhere", NULL));
        if (seed % 5 == 4) tw_world_set_tick(f.world, UINT64_C(1) << (10 + seed % 53));
        fixture_run(&f, 4);
        assert_true(stats_of(&f).corrections > 0 || f.desc.stride_kind != 0);
        /* No frame makes up for the ticks of a jump. */
        assert_true(stats_of(&f).ticks_predicted < 30 * RATE);

        f.desc.on_tick = f.desc.on_frame = NULL;
        f.stick = (rink_stick){0};
        fixture_set_link(&f, &slow_link, &slow_link);
        fixture_run(&f, (double)f.ticks_to_skip / RATE);
        f.desc.stride_kind = 0;
        f.ticks_to_skip = 0;
        fixture_run(&f, 4);

        const tw_world *mirror = tw_client_mirror(f.client);
        const tw_world *predicted = tw_client_predicted(f.client);
        assert_int_equal(tw_entity_count(f.displayed), tw_entity_count(f.world));
        for (tw_entity entity = 0; (entity = tw_entity_next(f.world, entity));)
            assert_same_entity(f.displayed, mirror, entity);
        for (tw_entity entity = 0; (entity = tw_entity_next(predicted, entity));)
            assert_same_entity(predicted, mirror, entity);
        fixture_end(&f);
    }
}

/* Over the budget no datagram confirms what it skips, and on a short link the last move is
 * acknowledged before it can be repeated. So nothing tells the client of the stop. */
TEST(a_mover_that_stops_in_a_crowd_is_not_left_past_its_place) {
    fixture f;
    fixture_start(&f, (fixture_desc){.server.budget = 20000, .on_tick = stir_crowd});
    tw_entity mover = spawn_body(f.world, START);
    for (int i = 0; i < CROWD; i++)
        assert_ok(tw_set(f.world, tw_entity_create(f.world), RINK_GAUGE, NULL));

    f.stick.x = 1;
    for (int i = 0; i < 2 * RATE; i++, fixture_frame(&f)) body_of(f.world, mover)->at.x += 4;
    const rink_body *confirmed = body_of(tw_client_mirror(f.client), mover);
    for (int i = 0; i < RATE && confirmed->at.x < body_of(f.world, mover)->at.x; i++)
        fixture_frame(&f);

    fixture_run(&f, 0.3);
    assert_true(server_stats_of(&f).entities_put_off > 0);
    assert_near(body_of(f.displayed, mover)->at.x, body_of(f.world, mover)->at.x, 0);
    assert_int_equal(stats_of(&f).corrections, 0);
    fixture_end(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_display_and_the_prediction_converge_on_the_mirror),
        cmocka_unit_test(a_mover_that_stops_in_a_crowd_is_not_left_past_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
