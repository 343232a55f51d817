/* Systems: their order, their batches, their threads and what they defer. */
#include "sample_game.h"

#include <tickwire/platform.h>

#define SCHEDULE_OF(systems) schedule_of((systems), sizeof(systems) / sizeof *(systems))

/* A job system of a game's own, which takes the jobs last first and counts its batches. */
static void run_backwards(void *batches, void (*job)(void *, uint32_t), void *context,
                          uint32_t count) {
    ++*(uint32_t *)batches;
    while (count--) job(context, count);
}

static uint64_t hash_after_a_game(tw_world_desc desc, tw_jobs jobs) {
    sample_game game = {.jobs = jobs};
    assert_ok(sample_game_start(&game, desc, 3000));
    assert_ok(sample_game_play(&game, 40));
    assert_true(game_round_get(game.world)->number > 3000);

    uint64_t hash = tw_world_hash(game.world);
    sample_game_end(&game);
    return hash;
}

TEST(any_number_of_threads_gives_the_same_world) {
    uint64_t alone = hash_after_a_game((tw_world_desc){0}, (tw_jobs){0});
    assert_int_equal(alone, UINT64_C(0x22cb5e7aae490b39)); /* with any compiler, on any machine */

    for (uint32_t threads = 2; threads <= 5; threads += 3) {
        tw_jobs jobs;
        assert_ok(tw_jobs_start(threads, NULL, &jobs, NULL));
        assert_int_equal(hash_after_a_game((tw_world_desc){0}, jobs), alone);
        tw_jobs_stop(&jobs);
    }

    uint32_t batches = 0;
    assert_int_equal(hash_after_a_game((tw_world_desc){0}, (tw_jobs){run_backwards, &batches, 3}),
                     alone);
    assert_int_equal(batches, 2 * 40);
}

TEST(a_copied_world_goes_on_identically) {
    sample_game games[2] = {{0}};
    assert_ok(sample_game_start(&games[0], (tw_world_desc){0}, 500));
    assert_ok(sample_game_start(&games[1], (tw_world_desc){.strict = true}, 90));
    assert_ok(sample_game_play(&games[0], 30));
    assert_ok(tw_world_copy(games[1].world, games[0].world, NULL));

    for (int i = 0; i < 2; i++) assert_ok(sample_game_play(&games[i], 30));
    assert_worlds_equal(games[0].world, games[1].world);
    for (int i = 0; i < 2; i++) sample_game_end(&games[i]);
}

/* The game's pointer is a text, to which each call adds the system's letter. */
static void add_letter(const tw_step *step, char letter) {
    char *text = step->game;
    text[strlen(text)] = letter;
}

static void sign(const tw_step *step) {
    add_letter(step, *(const char *)step->user);
}

static void open_bracket(const tw_step *step) {
    add_letter(step, '(');
}

static void close_bracket(const tw_step *step) {
    add_letter(step, ')');
}

TEST(only_systems_that_do_not_conflict_share_a_batch) {
    const tw_system_desc systems[] = {
        {"a", sign, .user = "a", .writes = {GAME_BODY}, .reads = {GAME_SPEED}},
        {"b", sign, open_bracket, close_bracket, "b", .reads = {GAME_SPEED}, .predicted = true},
        {"c", sign, .user = "c", .writes = {GAME_SPEED}},
        {"d", sign, .user = "d", .writes = {GAME_HEALTH}},
        {"p", sign, .user = "p", .writes = {GAME_PACK}, .pinned = true},
        {"e", sign, .user = "e", .reads = {GAME_BODY}, .barrier = true},
        {"f", sign, .user = "f", .predicted = true},
        {"g", sign, .user = "g", .reads = {GAME_BODY}},
    };
    tw_world *world = new_world();
    tw_schedule *schedule = SCHEDULE_OF(systems);
    char texts[3][16] = {""};
    tw_jobs backwards = {run_backwards, &(uint32_t){0}, 2};

    assert_ok(tw_schedule_run(schedule, world, &(tw_run_desc){.game = texts[0]}, NULL));
    assert_string_equal(texts[0], "(ab)cdpefg");
    assert_ok(tw_schedule_run(schedule, world, &(tw_run_desc){.game = texts[1], .jobs = backwards},
                              NULL));
    assert_string_equal(texts[1], "(ba)pdcefg");
    assert_ok(tw_schedule_run(schedule, world,
                              &(tw_run_desc){.game = texts[2], .mode = TW_MODE_REPLAY}, NULL));
    assert_string_equal(texts[2], "(b)f");

    tw_system_stats stats;
    assert_true(tw_schedule_get_stats(schedule, 1, &stats));
    assert_string_equal(stats.name, "b");
    assert_true(stats.runs == 3 && stats.total_ns >= stats.last_ns);
    assert_false(tw_schedule_get_stats(schedule, 8, &stats));
    tw_schedule_destroy(schedule);
    tw_world_destroy(world);
}

static void keep_step(const tw_step *step) {
    *(tw_step *)step->user = *step;
    assert_int_equal(tw_schedule_run(NULL, step->world, NULL, NULL), TW_ERR_ARGUMENT);
}

TEST(a_step_says_when_and_as_what_it_runs) {
    tw_step seen;
    const tw_system_desc systems[] = {{"keep", keep_step, .user = &seen, .predicted = true}};
    tw_schedule *schedule = SCHEDULE_OF(systems);
    tw_world *world = new_world();
    tw_world *mirror = new_world();

    assert_ok(tw_schedule_run(schedule, world, NULL, NULL));
    assert_true(seen.tick == 1 && seen.dt == 1.0F / 60 && seen.context == world);
    tw_run_desc predicting = {.dt = 0.5F, .mode = TW_MODE_PREDICTION, .context = mirror};
    assert_ok(tw_schedule_run(schedule, world, &predicting, NULL));
    assert_true(seen.tick == 2 && seen.dt == 0.5F && seen.context == mirror);
    assert_int_equal(seen.mode, TW_MODE_PREDICTION);

    const tw_system_desc clashing[] = {{.name = "new", .run = sign}, systems[0], {0}};
    assert_int_equal(tw_schedule_add_all(schedule, clashing, NULL), TW_ERR_EXISTS);
    assert_false(tw_schedule_get_stats(schedule, 1, &(tw_system_stats){0}));
    assert_int_equal(tw_schedule_add(schedule, &(tw_system_desc){.name = "idle"}, NULL),
                     TW_ERR_ARGUMENT);
    assert_int_equal(
        tw_schedule_add(schedule, &(tw_system_desc){"split", sign, .split = GAME_BODY}, NULL),
        TW_ERR_ARGUMENT);
    tw_world_destroy(mirror);
    tw_world_destroy(world);
    tw_schedule_destroy(schedule);
}

static void give_to(tw_world *world, tw_entity entity, const void *player) {
    assert_ok(tw_entity_set_owner(world, entity, *(const tw_player *)player));
}

static void defer_everything(const tw_step *step) {
    tw_entity doomed = tw_entity_at(step->world, 0);
    tw_entity fresh = tw_defer_spawn(step, NULL);
    tw_defer_set(step, fresh, GAME_HEALTH, NULL);
    tw_defer_set(step, fresh, GAME_FROZEN, NULL);
    tw_defer_unset(step, fresh, GAME_FROZEN);
    tw_defer_call(step, fresh, give_to, &(tw_player){8}, sizeof(tw_player));

    tw_defer_destroy(step, doomed);
    tw_defer_destroy(step, doomed);
    tw_defer_set(step, doomed, GAME_BODY, NULL);
    tw_defer_call(step, doomed, give_to, &(tw_player){9}, sizeof(tw_player));
    assert_true(tw_entity_exists(step->world, doomed));
}

TEST(deferred_changes_are_applied_in_order_and_a_lost_one_is_reported) {
    const tw_system_desc systems[] = {{"spawner", defer_everything, .writes = {GAME_HEALTH}}};
    tw_schedule *schedule = SCHEDULE_OF(systems);
    test_log log = {0};
    tw_world *world =
        world_with((tw_world_desc){.capacity = 2, .strict = true, .logger = log_collector(&log)});
    tw_entity_create(world);

    assert_ok(tw_schedule_run(schedule, world, NULL, NULL));
    tw_entity fresh = tw_entity_next(world, 0);
    assert_true(tw_entity_count(world) == 1 && tw_entity_owner(world, fresh) == 8);
    assert_true(game_health_get(world, fresh)->hp == 100 && !game_frozen_has(world, fresh));
    assert_string_equal(log.text, "");

    tw_error err;
    tw_entity_create(world);
    assert_int_equal(tw_schedule_run(schedule, world, NULL, &err), TW_ERR_LIMIT);
    assert_string_equal(err.message, "system 'spawner' lost a deferred change: the world is full");
    tw_world_destroy(world);
    tw_schedule_destroy(schedule);
}

static void overreach(const tw_step *step) {
    tw_world *world = step->world;
    tw_entity entity = tw_entity_at(world, 0);
    game_health_get(world, entity)->hp++;
    game_body_get(world, entity);
    assert_ok(game_speed_set(world, entity, (game_speed){1, 1}));

    assert_int_equal(tw_entity_create(world), 0);
    assert_int_equal(tw_entity_destroy(world, entity), TW_ERR_ARGUMENT);
    assert_int_equal(game_frozen_set(world, entity), TW_ERR_ARGUMENT);
    assert_int_equal(game_health_unset(world, entity), TW_ERR_ARGUMENT);
    assert_int_equal(tw_entity_teleport(world, entity), TW_ERR_ARGUMENT);
    assert_int_equal(game_kill_emit(world, (game_kill){0}, tw_to_systems()), TW_ERR_ARGUMENT);
}

TEST(a_batch_refuses_structural_changes_and_a_strict_world_checks_its_access) {
    const tw_system_desc systems[] = {
        {"rogue", overreach, .reads = {GAME_HEALTH}, .writes = {GAME_SPEED}}};
    tw_schedule *schedule = SCHEDULE_OF(systems);
    tw_prefabs *prefabs = new_prefabs();
    test_log log = {0};
    for (int strict = 0; strict < 2; strict++) {
        tw_world *world =
            world_with((tw_world_desc){.strict = strict, .logger = log_collector(&log)});
        assert_ok(tw_spawn_many(world, tw_prefabs_at(prefabs, 0), 2, NULL));
        assert_ok(tw_schedule_run(schedule, world, NULL, NULL));
        assert_int_equal(log.text[0] != 0, strict);
        tw_world_destroy(world);
    }

    assert_contains(log.text, "rogue: writes Health without declaring it");
    assert_contains(log.text, "rogue: reads Body without declaring it");
    assert_contains(log.text, "rogue: cannot add Frozen of entity 0:1: a system that declares");
    assert_contains(log.text, "rogue: cannot emit an event: a system that declares");
    assert_lacks(log.text, "Speed");
    tw_prefabs_destroy(prefabs);
    tw_schedule_destroy(schedule);
}

static void heal_share(const tw_step *step) {
    const tw_query_desc living = {.all = {GAME_HEALTH}};
    int32_t company = (int32_t)tw_query_count(step->world, &living);
    tw_query q = tw_step_query(step, &living);
    while (tw_query_next(&q)) game_health_of(&q)->hp += company;
}

static void heal_all(const tw_step *step) {
    tw_query q = tw_query_begin(step->world, &(tw_query_desc){.all = {GAME_HEALTH}});
    while (tw_query_next(&q)) game_health_of(&q)->hp++;
}

TEST(a_strict_world_reports_a_split_system_that_queries_beyond_its_share) {
    const tw_system_desc systems[] = {
        {"careful", heal_share, .writes = {GAME_HEALTH}, .split = GAME_HEALTH},
        {"whole", heal_all, .writes = {GAME_HEALTH}},
        {"greedy", heal_all, .writes = {GAME_HEALTH}, .split = GAME_HEALTH},
    };
    tw_schedule *schedule = SCHEDULE_OF(systems);
    test_log log = {0};
    tw_world *world = world_with((tw_world_desc){.strict = true, .logger = log_collector(&log)});
    entity_with_hp(world, 1);

    assert_ok(tw_schedule_run(schedule, world, NULL, NULL));
    assert_contains(log.text, "greedy: is split, but queries every Health");
    assert_lacks(log.text, "careful");
    assert_lacks(log.text, "whole");
    tw_world_destroy(world);
    tw_schedule_destroy(schedule);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_number_of_threads_gives_the_same_world),
        cmocka_unit_test(a_copied_world_goes_on_identically),
        cmocka_unit_test(only_systems_that_do_not_conflict_share_a_batch),
        cmocka_unit_test(a_step_says_when_and_as_what_it_runs),
        cmocka_unit_test(deferred_changes_are_applied_in_order_and_a_lost_one_is_reported),
        cmocka_unit_test(a_batch_refuses_structural_changes_and_a_strict_world_checks_its_access),
        cmocka_unit_test(a_strict_world_reports_a_split_system_that_queries_beyond_its_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
