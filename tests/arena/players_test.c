/* Joining, leaving, chat and the scoreboard. */
#include "fixture.h"

static void say(arena_fixture *s, tw_player sender, const char *text) {
    arena_say line;
    tw_copy_text(line.text, sizeof line.text, text);
    tw_event event = {.type = ARENA_SAY, .value = &line, .sender = sender};
    assert_ok(tw_event_post(s->world, &event));
}

TEST(a_player_gets_a_protected_fighter_and_leaves_nothing_behind) {
    arena_fixture *s = fixture_open();
    uint32_t before = tw_entity_count(s->world);
    assert_ok(tw_player_add(s->world, 5, "Ada"));
    fixture_play(s, 1);

    tw_entity body = fixture_first(s, ARENA_HEALTH);
    assert_int_equal(tw_entity_owner(s->world, body), 5);
    assert_true(arena_invincible_has(s->world, body));
    assert_string_equal(arena_fighter_profile(s->world, body)->name, "Ada");
    assert_int_equal(arena_fighter_profile(s->world, body)->body, body);

    fixture_input(s, 5, (arena_intent){.rocket = true});
    fixture_play(s, 1);
    assert_int_equal(fixture_count(s, ARENA_ROCKET), 1);
    assert_ok(tw_player_remove(s->world, 5));
    fixture_play(s, 1);
    assert_int_equal(tw_entity_count(s->world), before);
    fixture_close(s);
}

TEST(a_player_who_joins_and_leaves_in_one_tick_gets_nothing) {
    arena_fixture *s = fixture_open();
    assert_ok(tw_player_add(s->world, 5, "brief"));
    assert_ok(tw_player_remove(s->world, 5));
    fixture_play(s, 2);
    assert_int_equal(fixture_count(s, ARENA_PROFILE), 0);
    fixture_close(s);
}

TEST(chat_reaches_everyone_under_the_speakers_name_but_not_in_a_flood) {
    arena_fixture *s = fixture_open();
    fixture_fighter(s, "Ada", 5, on_street(100));
    say(s, 5, "hello");
    say(s, 5, "spam");
    say(s, 6, "a stranger");
    fixture_play(s, 1);

    tw_event event;
    assert_int_equal(fixture_events(s, ARENA_CHAT, &event), 1);
    assert_int_equal(event.audience.reach, TW_REACH_EVERYONE);
    assert_string_equal(arena_chat_from(&event)->name, "Ada");
    assert_string_equal(arena_chat_from(&event)->text, "hello");

    fixture_play(s, 29);
    say(s, 5, "again");
    fixture_play(s, 1);
    assert_int_equal(fixture_events(s, ARENA_CHAT, NULL), 1);
    fixture_close(s);
}

TEST(the_scoreboard_holds_the_best_ten_by_kills_and_then_deaths) {
    arena_fixture *s = fixture_open();
    for (uint16_t i = 0; i < 24; i++) {
        uint16_t rank = (uint16_t)(i * 7 % 24);
        char name[] = {(char)('a' + rank), 0};
        tw_entity body = fixture_fighter(s, name, 0, on_street(100));
        arena_fighter_profile(s->world, body)->kills = (uint16_t)(50 - rank / 2);
        arena_fighter_profile(s->world, body)->deaths = rank % 2;
    }
    fixture_play(s, 15);

    const arena_scoreboard *board = arena_scoreboard_get(s->world);
    assert_int_equal(board->best.count, 10);
    for (int place = 0; place < 10; place++) {
        assert_int_equal(board->best.items[place].name[0], 'a' + place);
        assert_int_equal(board->best.items[place].kills, 50 - place / 2);
    }
    fixture_close(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_player_gets_a_protected_fighter_and_leaves_nothing_behind),
        cmocka_unit_test(a_player_who_joins_and_leaves_in_one_tick_gets_nothing),
        cmocka_unit_test(chat_reaches_everyone_under_the_speakers_name_but_not_in_a_flood),
        cmocka_unit_test(the_scoreboard_holds_the_best_ten_by_kills_and_then_deaths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
