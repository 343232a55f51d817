/* What a client may not know leaves no trace in its bytes. Each test runs two servers that differ
 * only in the secret. */
#include "fixture.h"

enum { TICKS = 100, CROWD = 10 };

typedef void (*secret_play)(fixture *f, tw_entity first, uint32_t tick);

static void assert_secret_is_kept(secret_play play, bool teammates) {
    fixture fixtures[2];
    tw_entity crowd[CROWD];
    for (fixture *f = fixtures; f < fixtures + 2; f++) {
        fixture_start(f, (fixture_options){.clients = 2, .training_interval = 10});
        for (int i = 0; i < CROWD; i++) crowd[i] = spawn_at(f, 0);
        assert_ok(yard_damage_set(f->world, crowd[0], (yard_damage){.victim = crowd[1]}));
        assert_ok(yard_weapon_set(f->world, crowd[0], (yard_weapon){0}));
        assert_ok(tw_entity_set_owner(f->world, crowd[0], f->clients[1].player));
        assert_ok(yard_orders_set(f->world, crowd[0], (yard_orders){0}));
        f->clients[0].team = 1;
        f->clients[1].team = teammates ? 1 : 2;
    }

    for (uint32_t tick = 0; tick < TICKS; tick++) {
        play(&fixtures[1], crowd[0], tick);
        for (fixture *f = fixtures; f < fixtures + 2; f++) {
            yard_place_get(f->world, crowd[tick % CROWD])->x += 1;
            /* It leaves and returns, beside another that may be its spawn's base. */
            f->clients[0].blind = tick % 20 > 16;
            fixture_run(f, 1);
        }
        const tw_buffer *a = &fixtures[0].clients[0].sent->bytes;
        const tw_buffer *b = &fixtures[1].clients[0].sent->bytes;
        assert_int_equal(a->size, b->size);
        assert_memory_equal(a->data, b->data, a->size);
    }
    assert_true(tw_sender_get_stats(fixtures[0].clients[0].sender)->codebook_bytes > 0);
    fixture_stop(&fixtures[0]);
    fixture_stop(&fixtures[1]);
}

static void change_server_only_data(fixture *f, tw_entity entity, uint32_t tick) {
    yard_damage_get(f->world, entity)->amount = tick * 77;
    assert_ok(tick % 3 ? yard_brain_set(f->world, entity, (yard_brain){.plan = tick}) : TW_OK);
    if (tick % 3 == 2) assert_ok(yard_brain_unset(f->world, entity));
}

TEST(server_only_data_leaves_snapshots_byte_identical) {
    assert_secret_is_kept(change_server_only_data, false);
}

static void change_owner_only_data(fixture *f, tw_entity entity, uint32_t tick) {
    yard_orders_get(f->world, entity)->doubts = (uint8_t)tick;
    yard_weapon_get(f->world, entity)->ammo = (uint8_t)(tick * 7 % 31);
    assert_ok(yard_purse_set(f->world, entity, (yard_purse){.coins = tick}));
    if (tick % 3 == 2) assert_ok(yard_purse_unset(f->world, entity));
}

TEST(another_players_owner_only_data_leaves_snapshots_byte_identical) {
    assert_secret_is_kept(change_owner_only_data, false);
    assert_secret_is_kept(change_owner_only_data, true);
}

static void change_team_only_data(fixture *f, tw_entity entity, uint32_t tick) {
    yard_orders_get(f->world, entity)->target = (uint8_t)(tick * 7);
    assert_ok(tick % 3 ? yard_signal_set(f->world, entity) : TW_OK);
    if (tick % 3 == 2) assert_ok(yard_signal_unset(f->world, entity));
}

TEST(another_teams_data_leaves_snapshots_byte_identical) {
    assert_secret_is_kept(change_team_only_data, false);
}

TEST(a_hidden_entity_leaves_no_entry) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    fixture_run(&f, 2);
    tw_entity secret = client->hidden = spawn_at(&f, 1);
    fixture_run(&f, 2);
    yard_place_get(f.world, secret)->x = 2;
    fixture_run(&f, 2);
    assert_ok(tw_entity_destroy(f.world, secret));
    fixture_run(&f, 2);

    assert_int_equal(tw_receiver_get_stats(client->receiver)->ticks_complete, 8);
    assert_int_equal(tw_receiver_get_stats(client->receiver)->entries, 0);
    fixture_stop(&f);
}

TEST(a_new_owner_reads_the_ammunition_and_the_old_one_hears_no_more) {
    fixture f;
    test_client *old = fixture_start(&f, (fixture_options){.clients = 2});
    test_client *new = old + 1;
    tw_entity gun = spawn_at(&f, 1);
    assert_ok(yard_weapon_set(f.world, gun, (yard_weapon){.ammo = 17}));
    assert_ok(yard_purse_set(f.world, gun, (yard_purse){.coins = 5}));
    assert_ok(tw_entity_set_owner(f.world, gun, old->player));
    fixture_run(&f, 2 * TW_DEFAULT_WINDOW);
    assert_int_equal(yard_weapon_get(old->mirror, gun)->ammo, 17);
    assert_int_equal(yard_weapon_get(new->mirror, gun)->ammo, 0);

    assert_ok(tw_entity_set_owner(f.world, gun, new->player));
    fixture_run(&f, 1);
    assert_int_equal(yard_weapon_get(new->mirror, gun)->ammo, 17);
    assert_int_equal(tw_entity_owner(new->mirror, gun), new->player);
    assert_int_equal(yard_weapon_get(old->mirror, gun)->ammo, 0);
    assert_false(yard_purse_has(old->mirror, gun));
    assert_int_equal(tw_entity_owner(old->mirror, gun), 0);
    assert_int_equal(old->spawns, 1);

    yard_weapon_get(f.world, gun)->ammo = 16;
    fixture_tick(&f);
    assert_int_equal(deliver(old, old->sent), 0);
    assert_int_equal(deliver(new, new->sent), 1);
    fixture_stop(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(server_only_data_leaves_snapshots_byte_identical),
        cmocka_unit_test(another_players_owner_only_data_leaves_snapshots_byte_identical),
        cmocka_unit_test(another_teams_data_leaves_snapshots_byte_identical),
        cmocka_unit_test(a_hidden_entity_leaves_no_entry),
        cmocka_unit_test(a_new_owner_reads_the_ammunition_and_the_old_one_hears_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
