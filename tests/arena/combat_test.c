/* The five combat systems, each alone. */
#include "fixture.h"

static void add_damage(arena_fixture *s, tw_entity victim, tw_entity source, uint32_t amount) {
    arena_damage damage = {.amount = amount, .victim = victim, .source = source};
    assert_ok(arena_damage_set(s->world, tw_entity_create(s->world), damage));
}

static void slay(arena_fixture *s, tw_entity victim, tw_entity source) {
    add_damage(s, victim, source, 1000);
    fixture_run(s, arena_deal_damage);
    fixture_run(s, arena_death);
    fixture_run(s, arena_remove_damage);
}

static uint32_t component_count(const arena_fixture *s, tw_entity entity) {
    uint32_t count = 0;
    for (tw_type_id id = 1; id <= arena_schema.type_count; id++)
        if (tw_schema_type(&arena_schema, id)->role <= TW_ROLE_SINGLETON)
            count += tw_has(s->world, entity, id);
    return count;
}

TEST(remove_damage_destroys_damage_and_nothing_else) {
    arena_fixture *s = fixture_open();
    tw_entity victim = fixture_fighter(s, "victim", 0, on_street(100));
    uint32_t before = tw_entity_count(s->world);
    add_damage(s, victim, 0, 5);
    add_damage(s, victim, 0, 5);

    fixture_run(s, arena_remove_damage);
    assert_int_equal(fixture_count(s, ARENA_DAMAGE), 0);
    assert_int_equal(tw_entity_count(s->world), before);
    fixture_close(s);
}

TEST(apply_damage_makes_an_entity_of_each_hit) {
    arena_fixture *s = fixture_open();
    arena_hit hit = {.amount = 7,
                     .victim = fixture_fighter(s, "victim", 0, on_street(100)),
                     .source = fixture_fighter(s, "source", 0, on_street(200)),
                     .cause = ARENA_CAUSE_ROCKET};
    assert_ok(arena_hit_emit(s->world, hit, tw_to_systems()));
    assert_ok(arena_hit_emit(s->world, hit, tw_to_systems()));

    fixture_run(s, arena_apply_damage);
    assert_int_equal(fixture_count(s, ARENA_DAMAGE), 2);
    const arena_damage *damage = arena_damage_get(s->world, fixture_first(s, ARENA_DAMAGE));
    assert_int_equal(damage->amount, 7);
    assert_int_equal(damage->victim, hit.victim);
    assert_int_equal(damage->source, hit.source);
    assert_int_equal(damage->cause, ARENA_CAUSE_ROCKET);
    assert_int_equal(hp_of(s, hit.victim), 100);
    fixture_close(s);
}

TEST(damage_lasts_one_tick_and_counts_once) {
    arena_fixture *s = fixture_open();
    arena_hit hit = {.amount = 7, .victim = fixture_fighter(s, "victim", 0, on_street(100))};
    assert_ok(arena_hit_emit(s->world, hit, tw_to_systems()));

    fixture_play(s, 1);
    assert_int_equal(fixture_count(s, ARENA_DAMAGE), 1);
    fixture_play(s, 1);
    assert_int_equal(fixture_count(s, ARENA_DAMAGE), 0);
    assert_int_equal(hp_of(s, hit.victim), 93);
    fixture_close(s);
}

TEST(two_hits_in_one_tick_both_count) {
    arena_fixture *s = fixture_open();
    tw_entity victim = fixture_fighter(s, "victim", 0, on_street(100));
    add_damage(s, victim, 0, 30);
    add_damage(s, victim, 0, 25);

    fixture_run(s, arena_deal_damage);
    assert_int_equal(hp_of(s, victim), 45);
    fixture_close(s);
}

TEST(an_invincible_victim_loses_nothing) {
    arena_fixture *s = fixture_open();
    tw_entity victim = fixture_fighter(s, "victim", 0, on_street(100));
    assert_ok(arena_invincible_set(s->world, victim));
    add_damage(s, victim, 0, 30);

    fixture_run(s, arena_deal_damage);
    assert_int_equal(hp_of(s, victim), 100);
    fixture_close(s);
}

TEST(a_victim_with_no_health_or_already_destroyed_is_skipped) {
    arena_fixture *s = fixture_open();
    tw_entity stone = tw_entity_create(s->world);
    tw_entity gone = fixture_fighter(s, "gone", 0, on_street(100));
    assert_ok(tw_entity_destroy(s->world, gone));
    tw_entity heir = fixture_fighter(s, "heir", 0, on_street(100));
    assert_int_equal(tw_entity_index(heir), tw_entity_index(gone));
    add_damage(s, stone, 0, 30);
    add_damage(s, gone, 0, 30);
    add_damage(s, heir, 0, 1);

    fixture_run(s, arena_deal_damage);
    assert_false(arena_health_has(s->world, stone));
    assert_int_equal(hp_of(s, heir), 99);
    fixture_close(s);
}

TEST(the_hit_that_kills_gets_the_credit_however_large_the_next) {
    arena_fixture *s = fixture_open();
    tw_entity victim = fixture_fighter(s, "victim", 0, on_street(100));
    tw_entity first = fixture_fighter(s, "first", 0, on_street(200));
    add_damage(s, victim, first, UINT32_MAX);
    add_damage(s, victim, fixture_fighter(s, "second", 0, on_street(300)), UINT32_MAX);

    fixture_run(s, arena_deal_damage);
    assert_int_equal(hp_of(s, victim), 0);
    assert_int_equal(arena_health_get(s->world, victim)->attacker, first);
    fixture_close(s);
}

TEST(the_dead_keep_only_transform_and_dead) {
    arena_fixture *s = fixture_open();
    tw_entity victim = fixture_fighter(s, "victim", 7, on_street(100));
    tw_entity survivor = fixture_fighter(s, "survivor", 0, on_street(200));
    arena_health_get(s->world, victim)->hp = 0;
    arena_health_get(s->world, survivor)->hp = 1;

    fixture_run(s, arena_death);
    assert_int_equal(component_count(s, victim), 2);
    assert_true(position_of(s, victim).x == 100);
    assert_int_equal(arena_dead_get(s->world, victim)->respawn_tick, tw_world_tick(s->world) + 120);
    assert_int_equal(tw_entity_owner(s->world, victim), 7);
    assert_false(arena_dead_has(s->world, survivor));
    fixture_close(s);
}

TEST(a_death_is_scored_and_told_to_those_who_see_either_party) {
    arena_fixture *s = fixture_open();
    tw_entity victim = fixture_fighter(s, "Abel", 0, on_street(100));
    tw_entity source = fixture_fighter(s, "Cain", 0, on_street(200));
    assert_ok(arena_health_set(s->world, victim, (arena_health){.attacker = source}));

    fixture_run(s, arena_death);
    tw_event event;
    assert_int_equal(fixture_events(s, ARENA_KILL, &event), 1);
    assert_string_equal(arena_kill_from(&event)->victim_name, "Abel");
    assert_string_equal(arena_kill_from(&event)->source_name, "Cain");
    assert_int_equal(event.audience.reach, TW_REACH_VIEWERS);
    assert_int_equal(event.audience.entities[0], victim);
    assert_int_equal(event.audience.entities[1], source);
    assert_int_equal(arena_fighter_profile(s->world, victim)->deaths, 1);
    assert_int_equal(arena_fighter_profile(s->world, source)->kills, 1);
    fixture_close(s);
}

TEST(the_dead_can_score_but_not_by_their_own_death) {
    arena_fixture *s = fixture_open();
    tw_entity clumsy = fixture_fighter(s, "clumsy", 0, on_street(100));
    slay(s, clumsy, clumsy);
    assert_int_equal(arena_fighter_profile(s->world, clumsy)->kills, 0);

    slay(s, fixture_fighter(s, "bystander", 0, on_street(200)), clumsy);
    assert_int_equal(arena_fighter_profile(s->world, clumsy)->kills, 1);
    fixture_close(s);
}

TEST(the_dead_come_back_from_their_prefab_on_time_and_protected) {
    arena_fixture *s = fixture_open();
    const tw_prefab *scout = tw_prefabs_find(s->game.prefabs, "scout");
    tw_entity body = arena_fighter_create(s->world, scout, "scout", 0);
    uint32_t components = component_count(s, body);
    slay(s, body, 0);

    tw_world_set_tick(s->world, arena_dead_get(s->world, body)->respawn_tick - 2);
    fixture_run(s, arena_respawn);
    assert_true(arena_dead_has(s->world, body));

    fixture_run(s, arena_respawn);
    assert_false(arena_dead_has(s->world, body));
    assert_int_equal(hp_of(s, body), 70);
    assert_int_equal(tw_entity_teleports(s->world, body), 1);
    assert_true(arena_map_fits(arena_map_get(s->world), position_of(s, body), 16));
    assert_true(arena_invincible_has(s->world, body));

    tw_world_set_tick(s->world, tw_world_tick(s->world) + 88);
    fixture_run(s, arena_end_protection);
    assert_true(arena_invincible_has(s->world, body));
    fixture_run(s, arena_end_protection);
    assert_false(arena_invincible_has(s->world, body));
    assert_int_equal(component_count(s, body), components);
    fixture_close(s);
}

TEST(a_fighter_whose_prefab_is_gone_does_not_come_back) {
    arena_fixture *s = fixture_open();
    tw_entity body = fixture_fighter(s, "relic", 0, on_street(100));
    arena_fighter_profile(s->world, body)->prefab[0] = 'x';
    slay(s, body, 0);

    fixture_play(s, 120);
    assert_false(tw_entity_exists(s->world, body));
    assert_int_equal(fixture_count(s, ARENA_PROFILE), 0);
    fixture_close(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(remove_damage_destroys_damage_and_nothing_else),
        cmocka_unit_test(apply_damage_makes_an_entity_of_each_hit),
        cmocka_unit_test(damage_lasts_one_tick_and_counts_once),
        cmocka_unit_test(two_hits_in_one_tick_both_count),
        cmocka_unit_test(an_invincible_victim_loses_nothing),
        cmocka_unit_test(a_victim_with_no_health_or_already_destroyed_is_skipped),
        cmocka_unit_test(the_hit_that_kills_gets_the_credit_however_large_the_next),
        cmocka_unit_test(the_dead_keep_only_transform_and_dead),
        cmocka_unit_test(a_death_is_scored_and_told_to_those_who_see_either_party),
        cmocka_unit_test(the_dead_can_score_but_not_by_their_own_death),
        cmocka_unit_test(the_dead_come_back_from_their_prefab_on_time_and_protected),
        cmocka_unit_test(a_fighter_whose_prefab_is_gone_does_not_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
