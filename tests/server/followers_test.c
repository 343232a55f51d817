/* An entity and its followers are one entry of a view. What is seen is in interest_model_test.c. */
#include "fixture.h"

#include "server_state.h"

enum { LABELS = 20 };

static void assert_view(const server_fixture *f, const test_client *c, uint32_t entries,
                        uint32_t entities) {
    assert_int_equal(tw_slot_find(&f->server->players, player_of(c))->session->view.entry_count,
                     entries);
    assert_int_equal(stats_of(f, c).entities_visible, entities);
    assert_true(mirror_is_right(f, c));
}

static tw_entity spawn_label(tw_world *world, tw_entity of) {
    tw_entity label = tw_entity_create(world);
    assert_ok(yard_label_set(world, label, (yard_label){.of = of}));
    return label;
}

TEST(followers_share_an_entry_from_their_second_tick) {
    server_fixture *f = fixture_start((tw_server_desc){.interest.radius = 100}, (tw_conditions){0});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    spawn_avatar(f, c, 0, 0);
    tw_entity body = spawn_body(f->world, 50, 0), label = 0;
    for (int i = 0; i < LABELS; i++) label = spawn_label(f->world, body);
    fixture_run(f, 1);
    assert_view(f, c, 2 + LABELS, 2 + LABELS);
    fixture_run(f, 1);
    assert_view(f, c, 2, 2 + LABELS);

    yard_label_get(f->world, label)->score++;
    fixture_run(f, 1);
    assert_view(f, c, 2, 2 + LABELS);

    move_body(f->world, body, 200, 0);
    fixture_run(f, 6);
    assert_view(f, c, 1, 1);
    move_body(f->world, body, 50, 0);
    fixture_run(f, 6);
    assert_view(f, c, 2, 2 + LABELS);
    fixture_destroy(f);
}

TEST(a_follower_has_its_own_entry_while_it_has_a_dependent) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    tw_entity label = spawn_label(f->world, spawn_body(f->world, 0, 0));
    fixture_run(f, 2);

    for (uint32_t life = 1; life <= 3; life++) {
        assert_view(f, c, 1, 2);
        tw_entity dependent = spawn_label(f->world, label);
        fixture_run(f, life);
        assert_view(f, c, life == 1 ? 3 : 2, 3);
        assert_ok(tw_entity_destroy(f->world, dependent));
        fixture_run(f, 1);
    }
    assert_view(f, c, 1, 2);
    fixture_destroy(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(followers_share_an_entry_from_their_second_tick),
        cmocka_unit_test(a_follower_has_its_own_entry_while_it_has_a_dependent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
