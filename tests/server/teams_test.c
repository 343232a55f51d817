/* Who is sent what is team-only, as teams and owners change. */
#include "fixture.h"

#include <tickwire/math.h>
#include <tickwire/player.h>

enum { PLAYERS = 4, UNITS = 6, TARGET = 7, DOUBTS = 9 };

static tw_entity spawn_unit(server_fixture *f, const test_client *owner) {
    tw_entity unit = spawn_avatar(f, owner, 0, 0);
    assert_ok(yard_orders_set(f->world, unit, (yard_orders){TARGET, DOUBTS, 1}));
    return unit;
}

static uint32_t team_of(const server_fixture *f, tw_player player) {
    const tw_player_info *info = tw_player_find(f->world, player);
    return info ? info->team : 0;
}

/* Returns whether the client is the owner's teammate. */
static bool assert_sees_its_share(const server_fixture *f, const test_client *c, tw_entity unit) {
    tw_player owner = tw_entity_owner(f->world, unit);
    uint32_t team = team_of(f, player_of(c));
    bool owns = owner == player_of(c), allied = team && team == team_of(f, owner);
    const yard_orders *seen = yard_orders_get(mirror_of(c), unit);
    assert_int_equal(seen->target, owns || allied ? yard_orders_get(f->world, unit)->target : 0);
    assert_int_equal(seen->doubts, owns ? DOUBTS : 0);
    assert_int_equal(tw_entity_owner(mirror_of(c), unit), owns ? owner : 0);
    return allied && !owns;
}

TEST(team_data_follows_every_change_of_team_and_owner_in_the_same_tick) {
    server_fixture *f = fixture_start((tw_server_desc){.interest.radius = 100}, (tw_conditions){0});
    tw_entity units[UNITS];
    for (int i = 0; i < PLAYERS; i++) spawn_avatar(f, fixture_join(f, (tw_client_desc){0}), 0, 0);
    for (int i = 0; i < UNITS; i++) units[i] = spawn_unit(f, &f->clients[i % PLAYERS]);

    uint64_t random = 1;
    uint32_t shared = 0;
    for (int tick = 0; tick < 500; tick++) {
        tw_player player = player_of(&f->clients[tw_random_below(&random, PLAYERS)]);
        tw_entity unit = units[tw_random_below(&random, UNITS)];
        uint32_t choice = tw_random_below(&random, 8);
        /* Teams 256 and 512 share a counter of changes. */
        if (choice < 3) assert_ok(tw_player_set_team(f->world, player, 256 * choice));
        if (choice == 3) assert_ok(tw_entity_set_owner(f->world, unit, tick % 5 ? player : 0));
        yard_orders_get(f->world, unit)->target = (uint8_t)(1 + tick % 200);
        fixture_run(f, 1);
        for (int i = 0; i < PLAYERS * UNITS; i++)
            shared += assert_sees_its_share(f, &f->clients[i / UNITS], units[i % UNITS]);
    }
    assert_true(shared > 500);
    fixture_destroy(f);
}

TEST(what_a_player_leaves_behind_is_of_no_team) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    test_client *stays = fixture_join(f, (tw_client_desc){0});
    test_client *goes = fixture_join(f, (tw_client_desc){0});
    tw_entity unit = spawn_unit(f, goes);
    assert_ok(tw_player_set_team(f->world, player_of(stays), 3));
    assert_ok(tw_player_set_team(f->world, player_of(goes), 3));
    fixture_run(f, 1);
    assert_int_equal(yard_orders_get(mirror_of(stays), unit)->target, TARGET);

    tw_client_leave(goes->client);
    fixture_run(f, SECOND);
    assert_int_equal(f->leaves, 1);
    assert_int_equal(yard_orders_get(mirror_of(stays), unit)->target, 0);
    fixture_destroy(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(team_data_follows_every_change_of_team_and_owner_in_the_same_tick),
        cmocka_unit_test(what_a_player_leaves_behind_is_of_no_team),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
