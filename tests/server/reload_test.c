/* Loading, copying into and clearing the world of a server that has players. */
#include "fixture.h"

#include <tickwire/storage.h>

static void destroy_belongings(const tw_step *step) {
    for (uint32_t i = 0; i < tw_player_count(step->world); i++) {
        const tw_player_info *player = tw_player_at(step->world, i);
        if (!player->left) continue;
        tw_query owned = tw_query_begin(step->world, &(tw_query_desc){.owner = player->id});
        while (tw_query_next(&owned)) tw_entity_destroy(step->world, owned.entity);
    }
}

static server_fixture *start(void) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    tw_system_desc system = {.name = "destroy_belongings", .run = destroy_belongings};
    assert_ok(tw_schedule_add(f->schedule, &system, NULL));
    return f;
}

static void assert_walks(server_fixture *f, const test_client *c, tw_entity avatar) {
    assert_true(yard_body_has(f->world, avatar));
    float x = yard_body_get(f->world, avatar)->at.x;
    assert_ok(tw_client_set_input(c->client, YARD_CONTROLS, &(yard_controls){.walk = 1}));
    fixture_run(f, SECOND);
    assert_true(yard_body_get(f->world, avatar)->at.x > x && client_has(c, avatar));
}

TEST(players_keep_what_they_own_in_a_world_that_starts_over) {
    enum { LOAD, COPY_BACK, CLEAR, MOVE_TO_COPY, WAYS };
    for (int way = 0; way < WAYS; way++) {
        server_fixture *f = start();
        test_client *c = fixture_join(f, (tw_client_desc){0});
        tw_entity avatar = spawn_avatar(f, c, 1, 1);
        tw_world *spare = new_world();
        assert_ok(tw_world_copy(spare, f->world, NULL));
        assert_ok(tw_world_save(f->world, temp_path("reload.tws"), true, NULL));
        fixture_run(f, 10);

        if (way == LOAD) assert_ok(tw_world_load(f->world, temp_path("reload.tws"), NULL));
        if (way == COPY_BACK) assert_ok(tw_world_copy(f->world, spare, NULL));
        if (way == CLEAR) {
            tw_world_clear(f->world);
            avatar = spawn_avatar(f, c, 1, 1);
        }
        if (way == MOVE_TO_COPY) {
            tw_world *old = f->world;
            f->world = spare;
            spare = old;
        }
        assert_ok(tw_server_set_world(f->server, f->world, NULL, 0, NULL));
        tw_world_destroy(spare);

        fixture_run(f, SECOND);
        assert_true(f->joins == 2 && f->leaves == 0);
        assert_walks(f, c, avatar);
        fixture_destroy(f);
    }
}

TEST(a_load_or_a_copy_leaves_the_roster_of_a_servers_world_alone) {
    server_fixture *f = start();
    test_client *c = fixture_join(f, (tw_client_desc){0});
    tw_entity avatar = spawn_avatar(f, c, 1, 1);
    assert_ok(tw_world_save(f->world, temp_path("reload.tws"), true, NULL));
    assert_ok(tw_world_load(f->world, temp_path("reload.tws"), NULL));
    assert_walks(f, c, avatar);

    tw_world *other = new_world();
    assert_ok(tw_world_copy(other, f->world, NULL));
    assert_ok(tw_player_add(other, 777, "stranger"));
    assert_ok(tw_world_copy(f->world, other, NULL));
    tw_world_destroy(other);
    assert_walks(f, c, avatar);
    assert_true(f->joins == 1 && f->leaves == 0 && tw_player_count(f->world) == 1);
    fixture_destroy(f);
}

TEST(a_player_who_goes_before_it_has_joined_again_leaves_once) {
    server_fixture *f = start();
    test_client *c = fixture_join(f, (tw_client_desc){0});
    tw_entity avatar = spawn_avatar(f, c, 1, 1);
    c->stalled = true;
    for (int i = 0; i < 2; i++) {
        assert_ok(tw_server_set_world(f->server, f->world, NULL, 0, NULL));
        fixture_run(f, 10);
    }
    assert_true(tw_player_count(f->world) == 0 && tw_entity_exists(f->world, avatar));

    assert_ok(tw_server_kick(f->server, player_of(c), NULL, NULL));
    fixture_run(f, 10);
    assert_true(f->joins == 1 && f->leaves == 1 && !tw_entity_exists(f->world, avatar));
    fixture_destroy(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(players_keep_what_they_own_in_a_world_that_starts_over),
        cmocka_unit_test(a_load_or_a_copy_leaves_the_roster_of_a_servers_world_alone),
        cmocka_unit_test(a_player_who_goes_before_it_has_joined_again_leaves_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
