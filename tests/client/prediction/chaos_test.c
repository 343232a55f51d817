/* Seeded mayhem on a bad link, after which all three of the client's worlds must come right. */
#include "bout.h"

enum { MOST_INDICES = 24, CROWD = 300 };

static void meddle(bout *b) {
    tw_world *world = b->world;
    tw_entity entity = tw_entity_at(world, 1 + tw_random_below(&b->random, MOST_INDICES));
    tw_entity other = tw_entity_at(world, tw_random_below(&b->random, MOST_INDICES));
    if (!entity) {
        spawn_body(world, START);
        return;
    }

    rink_body *body = rink_body_get(world, entity);
    switch (tw_random_below(&b->random, 10)) {
    case 0: tw_entity_destroy(world, entity); break;
    case 1: tw_entity_set_owner(world, entity, tw_client_player(b->client)); break;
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

static void flail(bout *b) {
    wander(b);
    b->stick.launch = tw_random_below(&b->random, 20) == 0;
}

static void assert_same_entity(const tw_world *shown, const tw_world *mirror, tw_entity entity) {
    assert_true(tw_entity_exists(shown, entity));
    assert_int_equal(tw_entity_owner(shown, entity), tw_entity_owner(mirror, entity));
    assert_int_equal(tw_entity_parent(shown, entity), tw_entity_parent(mirror, entity));
    for (tw_type_id id = 1; id <= rink_schema.type_count; id++)
        assert_int_equal(tw_has(shown, entity, id), tw_has(mirror, entity, id));

    const rink_body *body = rink_body_get(mirror, entity);
    if (body) assert_near(body_of(shown, entity)->at.x, body->at.x, 0.001);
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
        bout b;
        bout_start(&b, (bout_desc){link, seed, seed % 3 ? 90 : 20, .on_tick = meddle,
                                   .on_frame = flail, .server.send_rate = seed % 2 ? 20 : 0,
                                   .stride_kind = seed % 9 < 4 ? 0 : seed});
        bout_run(&b, 4);
        if (seed % 5 == 4) tw_world_set_tick(b.world, UINT64_C(1) << (10 + seed % 53));
        bout_run(&b, 4);
        assert_true(stats_of(&b).corrections > 0 || b.desc.stride_kind != 0);
        /* No frame makes up for the ticks of a jump. */
        assert_true(stats_of(&b).ticks_predicted < 30 * RATE);

        b.desc.on_tick = b.desc.on_frame = NULL;
        b.stick = (rink_stick){0};
        bout_set_link(&b, &slow_link, &slow_link);
        bout_run(&b, (double)b.ticks_to_skip / RATE);
        b.desc.stride_kind = 0;
        b.ticks_to_skip = 0;
        bout_run(&b, 4);

        const tw_world *mirror = tw_client_mirror(b.client);
        const tw_world *predicted = tw_client_predicted(b.client);
        assert_int_equal(tw_entity_count(b.displayed), tw_entity_count(b.world));
        for (tw_entity entity = 0; (entity = tw_entity_next(b.world, entity));)
            assert_same_entity(b.displayed, mirror, entity);
        for (tw_entity entity = 0; (entity = tw_entity_next(predicted, entity));)
            assert_same_entity(predicted, mirror, entity);
        bout_end(&b);
    }
}

/* Over the budget no datagram confirms what it skips, and on a short link the last move is
 * acknowledged before it can be repeated. So nothing tells the client of the stop. */
TEST(a_mover_that_stops_in_a_crowd_is_not_left_past_its_place) {
    bout b;
    bout_start(&b, (bout_desc){.server.budget = 20000, .on_tick = stir_crowd});
    tw_entity mover = spawn_body(b.world, START);
    for (int i = 0; i < CROWD; i++)
        assert_ok(tw_set(b.world, tw_entity_create(b.world), RINK_GAUGE, NULL));

    b.stick.x = 1;
    for (int i = 0; i < 2 * RATE; i++, bout_frame(&b)) body_of(b.world, mover)->at.x += 4;
    const rink_body *confirmed = body_of(tw_client_mirror(b.client), mover);
    for (int i = 0; i < RATE && confirmed->at.x < body_of(b.world, mover)->at.x; i++)
        bout_frame(&b);

    bout_run(&b, 0.3);
    assert_true(server_stats_of(&b).entities_put_off > 0);
    assert_near(body_of(b.displayed, mover)->at.x, body_of(b.world, mover)->at.x, 0);
    assert_int_equal(stats_of(&b).corrections, 0);
    bout_end(&b);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_display_and_the_prediction_converge_on_the_mirror),
        cmocka_unit_test(a_mover_that_stops_in_a_crowd_is_not_left_past_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
