/* Queries, look-ups, archetypes and indices. model_test.c has the random cases. */
#include "fixture.h"

static const tw_query_desc with_health = {.all = {GAME_HEALTH}};

TEST(like_entities_come_in_long_runs_however_they_were_spawned) {
    tw_world *world = new_world();
    tw_prefabs *prefabs = new_prefabs();
    assert_ok(tw_spawn_many(world, tw_prefabs_find(prefabs, "fighter"), 6400, NULL));
    for (uint32_t i = 0; i < 1280; i++) tw_spawn(world, tw_prefabs_at(prefabs, i % 2));

    uint32_t total = 0;
    uint32_t longest = 0;
    tw_query_desc moving = {.all = {GAME_BODY, GAME_SPEED}};
    for (tw_query q = tw_query_begin(world, &moving); tw_query_next_run(&q);) {
        tw_entity last = tw_query_entity(&q, q.count - 1);
        assert_ptr_equal(&game_speed_of(&q)[q.count - 1], game_speed_get(world, last));
        assert_null(game_health_of(&q));
        assert_int_equal(q.count % 64, 0);
        longest = q.count > longest ? q.count : longest;
        total += q.count;
    }
    assert_int_equal(total, 6400 + 640);
    assert_true(longest >= 1024);

    tw_prefabs_destroy(prefabs);
    tw_world_destroy(world);
}

TEST(lists_of_rows_cover_every_density) {
    const uint32_t count = 9000;
    const uint32_t percents[] = {1, 5, 50, 95, 100};
    for (size_t i = 0; i < sizeof percents / sizeof *percents; i++) {
        tw_world *world = new_world();
        uint64_t random = i;
        for (uint32_t j = 0; j < count; j++) {
            tw_entity entity = entity_with_hp(world, 0);
            if (tw_random_below(&random, 100) >= percents[i]) game_frozen_set(world, entity);
        }

        uint16_t rows[TW_QUERY_ROWS];
        tw_query q =
            tw_query_begin(world, &(tw_query_desc){.all = {GAME_HEALTH}, .none = {GAME_FROZEN}});
        while (tw_query_next_rows(&q, rows)) {
            for (uint32_t j = 0; j < q.count; j++) game_health_of(&q)[rows[j]].hp++;
        }
        for (q = tw_query_begin(world, NULL); tw_query_next(&q);) {
            assert_int_equal(game_health_of(&q)->hp, !game_frozen_has(world, q.entity));
        }
        tw_world_destroy(world);
    }
}

TEST(a_query_survives_changes_between_its_steps) {
    for (int mirror = 0; mirror < 2; mirror++) {
        tw_world *world = world_with((tw_world_desc){.mirror = mirror});
        for (int32_t i = 0; i < 300; i++) entity_with_hp(world, i);

        int32_t expected = 0;
        for (tw_query q = tw_query_begin(world, &with_health); tw_query_next(&q); expected += 3) {
            assert_int_equal(game_health_of(&q)->hp, expected);
            uint32_t index = tw_entity_index(q.entity);
            assert_ok(tw_entity_destroy(world, tw_entity_at(world, index + 1)));
            assert_ok(game_health_unset(world, tw_entity_at(world, index + 2)));
            assert_ok(tw_spawn_many(world, NULL, 100, NULL)); /* moves the directory */
        }
        assert_int_equal(expected, 300);
        tw_world_destroy(world);
    }
}

TEST(an_optional_component_can_be_added_and_read_in_one_step) {
    tw_world *world = new_world();
    entity_with_hp(world, 1);
    tw_query q = tw_query_begin(world, &(tw_query_desc){.optional = {GAME_BODY}});
    assert_true(tw_query_next(&q));
    assert_null(game_body_of(&q));
    assert_ok(game_body_set(world, q.entity, (game_body){3, 4}));
    assert_true(game_body_of(&q)->y == 4);
    tw_world_destroy(world);
}

TEST(a_join_follows_a_reference) {
    tw_world *world = new_world();
    tw_entity victims[] = {entity_with_hp(world, 10), tw_entity_create(world),
                           entity_with_hp(world, 20), entity_with_hp(world, 30), 0};
    for (size_t i = 0; i < sizeof victims / sizeof *victims; i++) {
        assert_ok(game_damage_set(world, tw_entity_create(world), (game_damage){4, victims[i]}));
    }
    assert_ok(tw_entity_destroy(world, victims[2]));
    assert_ok(tw_entity_set_active(world, victims[3], false));

    tw_query_desc hits = {.via = {GAME_DAMAGE, "victim", {GAME_HEALTH}}};
    tw_query q = tw_query_begin(world, &hits);
    assert_true(tw_query_next(&q));
    assert_int_equal(tw_query_target(&q), victims[0]);
    assert_int_equal(game_damage_of(&q)->amount, 4);
    assert_false(tw_query_next(&q));

    hits.inactive = true;
    assert_int_equal(tw_query_count(world, &hits), 2);
    hits.via.field = "amount";
    assert_int_equal(tw_query_count(world, &hits), 0);
    assert_int_equal(tw_query_count(world, &(tw_query_desc){.all = {GAME_HEALTH, 999}}), 0);
    tw_world_destroy(world);
}

TEST(a_lookup_agrees_with_get_before_and_after_changes) {
    tw_world *world = new_world();
    tw_entity ids[200];
    for (int32_t i = 0; i < 200; i++) ids[i] = entity_with_hp(world, i);
    assert_ok(game_health_unset(world, ids[70]));
    assert_ok(tw_entity_destroy(world, ids[5]));
    entity_with_hp(world, 5);

    tw_lookup healths = tw_lookup_begin(world, GAME_HEALTH);
    tw_lookup unknown = tw_lookup_begin(world, 999);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 200; i++) {
            assert_ptr_equal(tw_lookup_get(&healths, ids[i]), game_health_get(world, ids[i]));
        }
        for (int32_t i = 0; i < 2000; i++) entity_with_hp(world, i);
    }
    assert_null(tw_lookup_get(&unknown, ids[0]));
    tw_world_destroy(world);
}

static void count_by_size(void *counts, const tw_archetype *archetype) {
    assert_int_equal(((uint32_t *)counts)[archetype->component_count], 0);
    ((uint32_t *)counts)[archetype->component_count] = archetype->entity_count;
    if (archetype->component_count == 1) assert_int_equal(archetype->components[0], GAME_HEALTH);
}

TEST(archetypes_group_entities_by_what_they_have_now) {
    tw_world *world = new_world();
    for (int32_t i = 0; i < 100; i++) {
        tw_entity entity = entity_with_hp(world, i);
        if (i % 10 == 0) game_frozen_set(world, entity);
        if (i % 10 == 1) game_health_unset(world, entity);
        if (i % 10 == 2) tw_entity_set_active(world, entity, false);
    }

    uint32_t counts[3] = {0};
    assert_ok(tw_world_archetypes(world, count_by_size, counts));
    assert_memory_equal(counts, ((uint32_t[]){10, 70, 10}), sizeof counts);
    tw_world_destroy(world);
}

static tw_index *index_of(const tw_world *world, tw_index_desc desc) {
    tw_index *index;
    assert_ok(tw_index_create(world, &desc, &index, NULL));
    assert_int_equal(tw_index_all(index).count, 0);
    assert_ok(tw_index_update(index));
    return index;
}

TEST(an_index_keeps_an_order_and_finds_ranges) {
    tw_world *world = new_world();
    for (int32_t i = 0; i < 1000; i++) entity_with_hp(world, i * 37 % 500 - 250);
    tw_index *index = index_of(world, (tw_index_desc){.component = GAME_HEALTH, .field = "hp"});

    tw_entities all = tw_index_all(index);
    assert_int_equal(all.count, 1000);
    for (uint32_t i = 0; i < all.count; i++) {
        assert_int_equal(game_health_get(world, all.items[i])->hp, (int32_t)i / 2 - 250);
        if (i % 2) assert_true(all.items[i - 1] < all.items[i]);
    }
    assert_int_equal(tw_index_range(index, &(game_health){-2}, &(game_health){1}).count, 8);
    assert_int_equal(tw_index_range(index, &(game_health){1}, &(game_health){-2}).count, 0);

    tw_entity lowest = all.items[0];
    game_health_get(world, lowest)->hp = 999;
    assert_ok(tw_index_update(index));
    assert_int_equal(tw_index_find(index, &(game_health){999}).items[0], lowest);
    assert_int_equal(tw_index_find(index, &(game_health){-250}).count, 1);

    tw_index_destroy(index);
    tw_world_destroy(world);
}

static double nearest_first(void *user, const void *body) {
    (void)user;
    return -((const game_body *)body)->y;
}

TEST(an_index_takes_floats_text_wide_numbers_and_computed_keys) {
    const float heights[] = {2.5F, -0.0F, -7, 0};
    tw_world *world = new_world();
    tw_entity ids[4];
    assert_ok(tw_spawn_many(world, NULL, 4, ids));
    for (uint32_t i = 0; i < 4; i++) {
        game_pack pack = {.serial = UINT64_MAX - i, .label = {i % 2 ? 'a' : 'b', 0, (char)i}};
        assert_ok(game_pack_set(world, ids[i], pack));
        assert_ok(game_body_set(world, ids[i], (game_body){0, heights[i]}));
    }
    assert_ok(game_frozen_set(world, ids[0]));

    tw_index *indices[] = {
        index_of(world, (tw_index_desc){.component = GAME_BODY, .field = "y"}),
        index_of(world, (tw_index_desc){.component = GAME_PACK, .field = "label"}),
        index_of(world, (tw_index_desc){.component = GAME_PACK, .field = "serial"}),
        index_of(world,
                 (tw_index_desc){GAME_BODY, .key = nearest_first, .filter.none = {GAME_FROZEN}}),
    };
    assert_int_equal(tw_index_all(indices[0]).items[0], ids[2]);
    assert_int_equal(tw_index_find(indices[0], &(game_body){0, 0}).count, 2);
    assert_int_equal(tw_index_find(indices[1], &(game_pack){.label = "a"}).count, 2);
    assert_int_equal(tw_index_all(indices[2]).items[0], ids[3]);
    assert_memory_equal(tw_index_all(indices[3]).items, ((tw_entity[]){ids[1], ids[3], ids[2]}),
                        3 * sizeof *ids);

    for (int i = 0; i < 4; i++) tw_index_destroy(indices[i]);
    tw_world_destroy(world);
}

TEST(a_bad_index_names_its_fault) {
    const struct {
        tw_index_desc desc;
        const char *message;
    } cases[] = {
        {{.component = GAME_PACK, .field = "lable"}, "no field 'lable'; did you mean 'label'?"},
        {{.component = GAME_PACK, .field = "turn"}, "quaternion"},
        {{.component = GAME_PACK}, "either one of its fields or a key function"},
        {{.component = GAME_KILL, .field = "victim"}, "no component"},
        {{GAME_PACK, "tier", .filter.via = {GAME_DAMAGE, .field = "culprit"}}, "unknown field"},
        {{GAME_PACK, "tier", .filter.all = {1, 1, 1, 1, 1, 1, 1, 1}}, "at most 7"},
    };
    tw_world *world = new_world();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tw_index *index;
        tw_error err;
        assert_int_not_equal(tw_index_create(world, &cases[i].desc, &index, &err), TW_OK);
        assert_contains(err.message, cases[i].message);
    }
    tw_world_destroy(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(like_entities_come_in_long_runs_however_they_were_spawned),
        cmocka_unit_test(lists_of_rows_cover_every_density),
        cmocka_unit_test(a_query_survives_changes_between_its_steps),
        cmocka_unit_test(an_optional_component_can_be_added_and_read_in_one_step),
        cmocka_unit_test(a_join_follows_a_reference),
        cmocka_unit_test(a_lookup_agrees_with_get_before_and_after_changes),
        cmocka_unit_test(archetypes_group_entities_by_what_they_have_now),
        cmocka_unit_test(an_index_keeps_an_order_and_finds_ranges),
        cmocka_unit_test(an_index_takes_floats_text_wide_numbers_and_computed_keys),
        cmocka_unit_test(a_bad_index_names_its_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
