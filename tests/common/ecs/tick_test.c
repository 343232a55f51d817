/* What lasts for a tick: events, joins, leaves and inputs. */
#include "fixture.h"

#include "ecs/tick.h"

static void next_tick(tw_world *world) {
    tw_world_end_tick(world);
    tw_world_begin_tick(world);
}

static uint32_t count_events(const tw_world *world, tw_type_id type) {
    uint32_t count = 0;
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(world, type, &cursor, &event);) count++;
    return count;
}

TEST(an_event_lasts_through_exactly_one_tick) {
    tw_world *world = new_world();
    tw_world_begin_tick(world);
    assert_ok(game_kill_emit(world, (game_kill){7}, tw_to_viewers(7, 0)));
    tw_world_end_tick(world);
    assert_ok(tw_event_post(world, &(tw_event){.type = GAME_CHAT, .sender = 4}));
    assert_true(count_events(world, 0) == 2 && count_events(world, GAME_KILL) == 1);

    tw_event event;
    assert_true(tw_event_next(world, 0, &(uint32_t){0}, &event));
    assert_true(event.tick == 1 && event.audience.reach == TW_REACH_VIEWERS);

    tw_world_begin_tick(world);
    assert_true(tw_event_next(world, 0, &(uint32_t){0}, &event));
    assert_true(event.type == GAME_CHAT && event.tick == 2 && event.sender == 4);
    next_tick(world);
    assert_int_equal(count_events(world, 0), 0);
    assert_int_equal(tw_event_emit(world, GAME_BODY, NULL, tw_to_systems()), TW_ERR_ARGUMENT);
    tw_world_end_tick(world);
    tw_world_destroy(world);
}

TEST(an_events_value_stays_put_while_more_are_emitted) {
    tw_world *world = new_world();
    tw_event first;
    assert_ok(game_chat_emit(world, (game_chat){"first"}, tw_to_player(1)));
    assert_true(tw_event_next(world, 0, &(uint32_t){0}, &first));
    for (int i = 0; i < 100; i++) assert_ok(tw_event_post(world, &first));
    assert_string_equal(game_chat_from(&first)->text, "first");
    tw_world_destroy(world);
}

static void assert_player(const tw_world *world, tw_player id, bool joined, bool left) {
    const tw_player_info *player = tw_player_find(world, id);
    assert_non_null(player);
    assert_true(player->joined == joined && player->left == left);
}

TEST(a_join_and_a_leave_each_show_for_one_tick) {
    tw_world *world = new_world();
    assert_ok(tw_player_add(world, 9, "stays"));
    assert_ok(tw_player_add(world, 2, "passes"));
    assert_ok(tw_player_remove(world, 2));
    assert_int_equal(tw_player_add(world, 9, NULL), TW_ERR_EXISTS);

    tw_world_begin_tick(world);
    assert_int_equal(tw_player_at(world, 0)->id, 2);
    assert_player(world, 2, true, true);
    assert_player(world, 9, true, false);

    next_tick(world);
    assert_int_equal(tw_player_count(world), 1);
    assert_null(tw_player_at(world, 1));
    assert_player(world, 9, false, false);
    tw_world_end_tick(world);
    tw_world_destroy(world);
}

TEST(a_player_who_returns_joins_again_only_if_a_tick_saw_it_leave) {
    tw_world *world = new_world();
    assert_ok(tw_player_add(world, 1, "a"));
    assert_ok(tw_schedule_run(NULL, world, NULL, NULL));
    assert_ok(tw_player_remove(world, 1));
    assert_ok(tw_player_add(world, 1, "a"));
    assert_ok(tw_schedule_run(NULL, world, NULL, NULL));
    assert_player(world, 1, false, false);

    assert_ok(tw_player_set_input(world, 1, GAME_CONTROLS, &(game_controls){1}));
    assert_ok(tw_player_remove(world, 1));
    assert_ok(tw_schedule_run(NULL, world, NULL, NULL));
    assert_ok(tw_player_add(world, 1, "a"));
    assert_ok(tw_schedule_run(NULL, world, NULL, NULL));
    assert_player(world, 1, true, false);
    assert_null(game_controls_of(world, 1));
    tw_world_destroy(world);
}

TEST(each_player_has_its_own_input_and_state) {
    tw_world *world = new_world();
    for (tw_player id = 50; id > 0; id--) {
        assert_ok(tw_player_add(world, id, NULL));
        assert_ok(tw_player_set_input(world, id, GAME_CONTROLS, &(game_controls){(int8_t)id}));
    }
    assert_ok(tw_player_set_input(world, 7, GAME_CONTROLS, NULL));
    assert_ok(tw_player_set_away(world, 7, true));
    assert_ok(tw_player_set_shown_tick(world, 7, 1.5));

    assert_int_equal(game_controls_of(world, 50)->forward, 50);
    assert_null(game_controls_of(world, 7));
    assert_true(tw_player_find(world, 7)->away && tw_player_find(world, 7)->shown_tick == 1.5);
    assert_int_equal(tw_player_set_input(world, 51, GAME_CONTROLS, NULL), TW_ERR_NOT_FOUND);
    assert_int_equal(tw_player_set_input(world, 1, GAME_BODY, NULL), TW_ERR_ARGUMENT);
    tw_world_destroy(world);
}

TEST(a_players_entity_is_the_first_that_it_owns_of_a_kind) {
    tw_world *world = new_world();
    tw_entity stray = entity_with_hp(world, 1), shot = tw_entity_create(world);
    tw_entity avatar = entity_with_hp(world, 2);
    assert_ok(tw_entity_set_owner(world, shot, 7));
    assert_ok(tw_entity_set_owner(world, avatar, 7));

    assert_int_equal(tw_player_entity(world, 7, GAME_HEALTH), avatar);
    assert_int_equal(tw_player_entity(world, 8, GAME_HEALTH), 0);
    assert_int_equal(tw_player_entity(world, tw_entity_owner(world, stray), GAME_HEALTH), 0);
    assert_ok(tw_entity_set_active(world, avatar, false));
    assert_int_equal(tw_player_entity(world, 7, GAME_HEALTH), 0);
    tw_world_destroy(world);
}

TEST(a_long_name_is_cut_at_a_whole_character) {
    tw_world *world = new_world();
    char name[2 * TW_NAME_SIZE];
    snprintf(name, sizeof name, "%0*d\xC3\xA9", TW_NAME_SIZE - 2, 0);
    assert_ok(tw_player_add(world, 1, name));
    assert_int_equal(strlen(tw_player_find(world, 1)->name), TW_NAME_SIZE - 2);
    tw_world_destroy(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_lasts_through_exactly_one_tick),
        cmocka_unit_test(an_events_value_stays_put_while_more_are_emitted),
        cmocka_unit_test(a_join_and_a_leave_each_show_for_one_tick),
        cmocka_unit_test(a_player_who_returns_joins_again_only_if_a_tick_saw_it_leave),
        cmocka_unit_test(each_player_has_its_own_input_and_state),
        cmocka_unit_test(a_players_entity_is_the_first_that_it_owns_of_a_kind),
        cmocka_unit_test(a_long_name_is_cut_at_a_whole_character),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
