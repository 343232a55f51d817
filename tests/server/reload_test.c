/* Loading, copying into and clearing the world of a server that has players. */
#include "match.h"

#include <tickwire/storage.h>

static void destroy_belongings(const tw_step *step) {
    for (uint32_t i = 0; i < tw_player_count(step->world); i++) {
        const tw_player_info *player = tw_player_at(step->world, i);
        if (!player->left) continue;
        tw_query owned = tw_query_begin(step->world, &(tw_query_desc){.owner = player->id});
        while (tw_query_next(&owned)) tw_entity_destroy(step->world, owned.entity);
    }
}

static match *start(void) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){0});
    tw_system_desc system = {.name = "destroy_belongings", .run = destroy_belongings};
    assert_ok(tw_schedule_add(m->schedule, &system, NULL));
    return m;
}

static void assert_walks(match *m, const guest *g, tw_entity avatar) {
    assert_true(yard_body_has(m->world, avatar));
    float x = yard_body_get(m->world, avatar)->at.x;
    assert_ok(tw_client_set_input(g->client, YARD_CONTROLS, &(yard_controls){.walk = 1}));
    match_run(m, SECOND);
    assert_true(yard_body_get(m->world, avatar)->at.x > x && guest_has(g, avatar));
}

TEST(players_keep_what_they_own_in_a_world_that_starts_over) {
    enum { LOAD, COPY_BACK, CLEAR, MOVE_TO_COPY, WAYS };
    for (int way = 0; way < WAYS; way++) {
        match *m = start();
        guest *g = match_join(m, (tw_client_desc){0});
        tw_entity avatar = spawn_avatar(m, g, 1, 1);
        tw_world *spare = new_world();
        assert_ok(tw_world_copy(spare, m->world, NULL));
        assert_ok(tw_world_save(m->world, temp_path("reload.tws"), true, NULL));
        match_run(m, 10);

        if (way == LOAD) assert_ok(tw_world_load(m->world, temp_path("reload.tws"), NULL));
        if (way == COPY_BACK) assert_ok(tw_world_copy(m->world, spare, NULL));
        if (way == CLEAR) {
            tw_world_clear(m->world);
            avatar = spawn_avatar(m, g, 1, 1);
        }
        if (way == MOVE_TO_COPY) {
            tw_world *old = m->world;
            m->world = spare;
            spare = old;
        }
        assert_ok(tw_server_set_world(m->server, m->world, NULL, 0, NULL));
        tw_world_destroy(spare);

        match_run(m, SECOND);
        assert_true(m->joins == 2 && m->leaves == 0);
        assert_walks(m, g, avatar);
        match_end(m);
    }
}

TEST(a_load_or_a_copy_leaves_the_roster_of_a_servers_world_alone) {
    match *m = start();
    guest *g = match_join(m, (tw_client_desc){0});
    tw_entity avatar = spawn_avatar(m, g, 1, 1);
    assert_ok(tw_world_save(m->world, temp_path("reload.tws"), true, NULL));
    assert_ok(tw_world_load(m->world, temp_path("reload.tws"), NULL));
    assert_walks(m, g, avatar);

    tw_world *other = new_world();
    assert_ok(tw_world_copy(other, m->world, NULL));
    assert_ok(tw_player_add(other, 777, "stranger"));
    assert_ok(tw_world_copy(m->world, other, NULL));
    tw_world_destroy(other);
    assert_walks(m, g, avatar);
    assert_true(m->joins == 1 && m->leaves == 0 && tw_player_count(m->world) == 1);
    match_end(m);
}

TEST(a_player_who_goes_before_it_has_joined_again_leaves_once) {
    match *m = start();
    guest *g = match_join(m, (tw_client_desc){0});
    tw_entity avatar = spawn_avatar(m, g, 1, 1);
    g->stalled = true;
    for (int i = 0; i < 2; i++) {
        assert_ok(tw_server_set_world(m->server, m->world, NULL, 0, NULL));
        match_run(m, 10);
    }
    assert_true(tw_player_count(m->world) == 0 && tw_entity_exists(m->world, avatar));

    assert_ok(tw_server_kick(m->server, player_of(g), NULL, NULL));
    match_run(m, 10);
    assert_true(m->joins == 1 && m->leaves == 1 && !tw_entity_exists(m->world, avatar));
    match_end(m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(players_keep_what_they_own_in_a_world_that_starts_over),
        cmocka_unit_test(a_load_or_a_copy_leaves_the_roster_of_a_servers_world_alone),
        cmocka_unit_test(a_player_who_goes_before_it_has_joined_again_leaves_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
