/* Observers, in a world and in a mirror. */
#include "fixture.h"

#include "ecs/apply.h"

typedef struct call_log {
    char text[512];
} call_log;

enum { EVERYTHING = TW_ON_SPAWN | TW_ON_DESPAWN | TW_ON_ADD | TW_ON_REMOVE | TW_ON_CHANGE };

/* Writes "WHAT INDEX=HP ", and "OLD> " before a change. */
static void log_call(void *user, const tw_observation *seen) {
    static const char *const words[EVERYTHING] = {[TW_ON_SPAWN] = "spawn",
                                                  [TW_ON_DESPAWN] = "despawn",
                                                  [TW_ON_ADD] = "add",
                                                  [TW_ON_REMOVE] = "remove",
                                                  [TW_ON_CHANGE] = "change"};
    call_log *self = user;
    const game_health *health = game_health_get(seen->world, seen->entity);
    const game_health *old = seen->old;
    if (seen->component) assert_ptr_equal(seen->value, health);

    size_t used = strlen(self->text);
    if (old) used += (size_t)snprintf(self->text + used, sizeof self->text - used, "%d> ", old->hp);
    snprintf(self->text + used, sizeof self->text - used, "%s%s %u=%d ", words[seen->what],
             seen->reason == TW_DESPAWN_LEFT_VIEW ? "(view)" : "", tw_entity_index(seen->entity),
             health ? health->hp : 0);
}

static void observe(tw_world *world, uint32_t on, void (*call)(void *, const tw_observation *),
                    void *user) {
    assert_ok(tw_observer_add(
        world, &(tw_observer_desc){.on = on, .component = GAME_HEALTH, .call = call, .user = user},
        NULL));
}

static void assert_logged(call_log *self, const char *text) {
    assert_string_equal(self->text, text);
    self->text[0] = 0;
}

TEST(observers_hear_each_thing_once_and_in_order) {
    call_log logged = {0};
    tw_world *world = new_world();
    tw_prefabs *prefabs = new_prefabs();
    tw_entity elder = entity_with_hp(world, 1);
    observe(world, EVERYTHING, log_call, &logged);

    tw_entity statue = tw_spawn(world, tw_prefabs_find(prefabs, "statue"));
    assert_logged(&logged, "spawn 64=500 add 64=500 ");
    game_health_set(world, statue, (game_health){7});
    game_health_set(world, statue, (game_health){7});
    assert_logged(&logged, "500> change 64=7 ");

    game_health_get(world, elder)->hp = 2;
    assert_logged(&logged, "");
    assert_ok(tw_schedule_run(NULL, world, NULL, NULL));
    assert_logged(&logged, "1> change 0=2 ");

    game_health_unset(world, elder);
    tw_entity_set_parent(world, statue, elder);
    tw_entity_destroy(world, elder);
    assert_logged(&logged, "remove 0=2 despawn 64=7 remove 64=7 despawn 0=0 ");

    tw_observer_remove(world, log_call, &logged);
    entity_with_hp(world, 3);
    assert_logged(&logged, "");
    tw_prefabs_destroy(prefabs);
    tw_world_destroy(world);
}

TEST(a_mirror_tells_of_whole_entities_and_why_they_went) {
    call_log logged = {0};
    tw_world *mirror = world_with((tw_world_desc){.mirror = true});
    tw_entity entity = tw_entity_make(9000, 4);
    void *value;
    observe(mirror, EVERYTHING, log_call, &logged);

    assert_ok(tw_apply_spawn(mirror, entity));
    assert_ok(tw_apply_component(mirror, entity, GAME_HEALTH, &value));
    ((game_health *)value)->hp = 8;
    assert_logged(&logged, "");
    tw_apply_notify(mirror, entity);
    assert_logged(&logged, "spawn 9000=8 add 9000=8 ");

    ((game_health *)value)->hp = 9;
    tw_world_notify(mirror);
    assert_ok(tw_apply_despawn(mirror, entity, TW_DESPAWN_LEFT_VIEW));
    assert_logged(&logged, "8> change 9000=9 despawn(view) 9000=9 remove(view) 9000=9 ");

    assert_ok(tw_apply_spawn(mirror, entity));
    assert_ok(tw_apply_despawn(mirror, entity, TW_DESPAWN_DESTROYED));
    assert_logged(&logged, "");
    tw_world_destroy(mirror);
}

static void destroy_it(void *user, const tw_observation *seen) {
    (void)user;
    assert_ok(tw_entity_destroy(seen->world, seen->entity));
}

static void clamp(void *calls, const tw_observation *seen) {
    ++*(int *)calls;
    game_health_set(seen->world, seen->entity, (game_health){50});
}

TEST(an_observer_may_change_what_it_is_told_of) {
    call_log logged = {0};
    int calls = 0;
    tw_world *world = new_world();
    tw_entity entity = entity_with_hp(world, 1);
    observe(world, TW_ON_CHANGE, clamp, &calls);
    game_health_set(world, entity, (game_health){900});
    tw_world_notify(world);
    assert_true(calls == 1 && game_health_get(world, entity)->hp == 50);

    observe(world, TW_ON_ADD | TW_ON_DESPAWN, destroy_it, NULL);
    observe(world, TW_ON_ADD, log_call, &logged);
    assert_false(tw_entity_exists(world, entity_with_hp(world, 2)));
    assert_logged(&logged, "");
    assert_int_equal(tw_entity_count(world), 1);
    tw_world_destroy(world);
}

static void rescue_parent(void *haven, const tw_observation *seen) {
    tw_entity parent = tw_entity_parent(seen->world, seen->entity);
    if (parent) assert_ok(tw_entity_set_parent(seen->world, parent, *(tw_entity *)haven));
}

TEST(a_cascade_spares_what_an_observer_moves_away) {
    enum { ROOT, CHILD, GRANDCHILD, HAVEN, COUNT };
    tw_world *world = new_world();
    tw_entity ids[COUNT];
    assert_ok(tw_spawn_many(world, NULL, COUNT, ids));
    assert_ok(tw_entity_set_parent(world, ids[CHILD], ids[ROOT]));
    assert_ok(tw_entity_set_parent(world, ids[GRANDCHILD], ids[CHILD]));
    observe(world, TW_ON_DESPAWN, rescue_parent, &ids[HAVEN]);

    assert_ok(tw_entity_destroy(world, ids[ROOT]));
    assert_int_equal(tw_entity_count(world), 2);
    assert_int_equal(tw_entity_parent(world, ids[CHILD]), ids[HAVEN]);
    tw_world_destroy(world);
}

TEST(an_observer_needs_a_function_and_a_component) {
    tw_world *world = new_world();
    tw_observer_desc desc = {.on = TW_ON_ADD};
    assert_int_equal(tw_observer_add(world, &desc, NULL), TW_ERR_ARGUMENT);
    desc.call = destroy_it;
    assert_int_equal(tw_observer_add(world, &desc, NULL), TW_ERR_ARGUMENT);
    tw_world_destroy(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(observers_hear_each_thing_once_and_in_order),
        cmocka_unit_test(a_mirror_tells_of_whole_entities_and_why_they_went),
        cmocka_unit_test(an_observer_may_change_what_it_is_told_of),
        cmocka_unit_test(a_cascade_spares_what_an_observer_moves_away),
        cmocka_unit_test(an_observer_needs_a_function_and_a_component),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
