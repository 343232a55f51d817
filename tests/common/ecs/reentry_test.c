/* What observers and systems may call on the world and the schedule that are calling them. */
#include "fixture.h"

static void observe(tw_world *world, uint32_t on, void (*call)(void *, const tw_observation *),
                    void *user) {
    assert_ok(
        tw_observer_add(world, &(tw_observer_desc){.on = on, .call = call, .user = user}, NULL));
}

static void replace_child(void *user, const tw_observation *seen) {
    tw_entity parent = tw_entity_parent(seen->world, seen->entity);
    tw_entity spare = *(tw_entity *)user;
    assert_int_equal(tw_entity_set_parent(seen->world, spare, seen->entity), TW_ERR_NOT_FOUND);
    if (!parent) return;
    assert_int_equal(tw_entity_set_parent(seen->world, spare, parent), TW_ERR_NOT_FOUND);
}

TEST(a_family_that_is_being_destroyed_takes_no_new_children) {
    enum { ROOT, CHILD, GRANDCHILD, SPARE, COUNT };
    tw_world *world = new_world();
    tw_entity ids[COUNT];
    assert_ok(tw_spawn_many(world, NULL, COUNT, ids));
    assert_ok(tw_entity_set_parent(world, ids[CHILD], ids[ROOT]));
    assert_ok(tw_entity_set_parent(world, ids[GRANDCHILD], ids[CHILD]));
    observe(world, TW_ON_DESPAWN, replace_child, &ids[SPARE]);

    assert_ok(tw_entity_destroy(world, ids[ROOT]));
    assert_true(tw_entity_count(world) == 1 && !tw_entity_parent(world, ids[SPARE]));
    tw_world_destroy(world);
}

static void spawn_another(void *user, const tw_observation *seen) {
    (void)user;
    tw_entity_create(seen->world);
}

TEST(a_clear_leaves_nothing_that_an_observer_spawned) {
    tw_world *world = new_world();
    assert_ok(tw_spawn_many(world, NULL, 100, NULL));
    observe(world, TW_ON_DESPAWN, spawn_another, NULL);
    tw_world_clear(world);
    assert_int_equal(tw_entity_count(world), 0);
    assert_true(tw_entity_create(world));
    tw_world_destroy(world);
}

TEST(observers_that_would_nest_for_ever_are_stopped) {
    test_log log = {0};
    tw_world *world = world_with((tw_world_desc){.logger = log_collector(&log)});
    observe(world, TW_ON_SPAWN, spawn_another, NULL);
    assert_ok(tw_entity_destroy(world, tw_entity_create(world)));
    assert_int_equal(tw_entity_count(world), 999);
    assert_contains(log.text, "observers are nested 1000 deep");
    tw_world_destroy(world);
}

static void add_itself(void *calls, const tw_observation *seen) {
    assert_true(++*(int *)calls < 100);
    observe(seen->world, TW_ON_SPAWN, add_itself, calls);
}

TEST(an_observer_does_not_hear_of_what_it_was_added_during) {
    int calls = 0;
    tw_world *world = new_world();
    observe(world, TW_ON_SPAWN, add_itself, &calls);
    tw_entity_create(world);
    assert_int_equal(calls, 1);
    tw_entity_create(world);
    assert_int_equal(calls, 3);
    tw_world_destroy(world);
}

static void misuse_schedule(const tw_step *step) {
    tw_schedule *schedule = step->game;
    tw_error err;
    tw_system_desc more[] = {{.name = "more", .run = misuse_schedule}, {0}};
    assert_int_equal(tw_schedule_add(schedule, more, &err), TW_ERR_ARGUMENT);
    assert_string_equal(err.message, "cannot add system 'more' while the schedule runs");
    assert_int_equal(tw_schedule_add_all(schedule, more, NULL), TW_ERR_ARGUMENT);

    tw_world *other = new_world();
    assert_int_equal(tw_schedule_run(schedule, other, NULL, NULL), TW_ERR_ARGUMENT);
    assert_ok(tw_schedule_run(NULL, other, NULL, NULL));
    tw_world_destroy(other);
    tw_schedule_destroy(schedule);
    tw_world_destroy(step->world);
}

TEST(a_system_cannot_change_or_free_what_runs_it) {
    test_log log = {0};
    tw_world *world = world_with((tw_world_desc){.logger = log_collector(&log)});
    tw_system_desc system = {.name = "misuse", .run = misuse_schedule};
    tw_schedule *schedule = schedule_of(&system, 1);
    assert_ok(tw_schedule_run(schedule, world, &(tw_run_desc){.game = schedule}, NULL));
    assert_contains(log.text, "cannot destroy a schedule while it runs");
    assert_contains(log.text, "cannot destroy a world during its tick");

    system.name = "afterwards";
    assert_ok(tw_schedule_add(schedule, &system, NULL));
    tw_schedule_destroy(schedule);
    tw_world_destroy(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_family_that_is_being_destroyed_takes_no_new_children),
        cmocka_unit_test(a_clear_leaves_nothing_that_an_observer_spawned),
        cmocka_unit_test(observers_that_would_nest_for_ever_are_stopped),
        cmocka_unit_test(an_observer_does_not_hear_of_what_it_was_added_during),
        cmocka_unit_test(a_system_cannot_change_or_free_what_runs_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
