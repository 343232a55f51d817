/* What the trainer learns, and when it offers it. */
#include "game.h"

enum { CROWD = 16, SHORT_ROW = 32 };

typedef void behaviour(test_game *game, uint32_t *row);

typedef struct crowd {
    uint32_t rows[CROWD][SHORT_ROW];
    bool owned;
} crowd;

static crowd crowd_of(const test_game *game) {
    crowd bodies = {0};
    for (int i = 0; i < CROWD; i++) default_row(game, bodies.rows[i]);
    return bodies;
}

/* Returns the mean bits of an update, with its step and its share of new sets. */
static double play(test_game *game, crowd *bodies, behaviour *act, uint32_t ticks) {
    uint64_t bits = 0, set_bits = game->set_bits;
    for (uint32_t tick = 0; tick < ticks; tick++) {
        for (int i = 0; i < CROWD; i++) {
            uint32_t base[SHORT_ROW], *row = bodies->rows[i];
            uint32_t age = 1 + tick % 4;
            memcpy(base, row, sizeof base);
            for (uint32_t step = 0; step < age; step++) act(game, row);
            bits += send_record(
                game, &(tw_delta){row, base, age, .owned = bodies->owned, .tick = game->tick});
        }
        end_tick(game);
    }
    return (double)(bits + game->set_bits - set_bits) / ticks / CROWD;
}

/* The bits of an update once the trainer has settled. */
static double settled_bits(const char *schema, behaviour *act) {
    test_game game = game_open(schema);
    crowd bodies = crowd_of(&game);
    play(&game, &bodies, act, 200);
    double bits = play(&game, &bodies, act, 100);
    game_close(&game);
    return bits;
}

/* Lanes are named by their place in a row of one presence word. */
enum { A = 2, B, C };

static void glide(test_game *game, uint32_t *row) {
    if (row[B] == 1000 || tw_random_below(&game->random, 200) == 0)
        row[B] = tw_random_below(&game->random, 1000);
    row[A] += 3 * (row[B] - 1000);
}

TEST(a_position_is_predicted_from_its_velocity_wherever_that_is) {
    const char *near = "component P { u32 p  i16 q [min = -1000, max = 1000] }";
    const char *far = "component P { u32 p }  component Q { i16 q [min = -1000, max = 1000] }";
    assert_true(settled_bits(near, glide) < 5);
    assert_true(settled_bits(far, glide) < 5);
}

static void tick_on(test_game *game, uint32_t *row) {
    (void)game;
    row[A] += 1000;
}

TEST(a_clock_is_predicted_from_the_age) {
    assert_true(settled_bits("component P { u32 p }", tick_on) < 5);
}

static void set_deadline(test_game *game, uint32_t *row) {
    if (tw_random_below(&game->random, 40) == 0) row[A] = 3000000 + 50 * game->tick;
    row[B] ^= 1;
}

TEST(a_deadline_is_predicted_from_the_tick) {
    const char *schema = "component P { u32 ends  bool on }";
    test_game game = game_open(schema);
    crowd bodies = crowd_of(&game);
    game.tick = UINT32_MAX - 3000; /* a server that has run for years */
    play(&game, &bodies, set_deadline, 700);

    const uint32_t base[] = {1, 2, 77, 0}, row[] = {1, 2, 3000000 + 50 * game.tick, 0};
    assert_in_range(round_trip(&game, &(tw_delta){row, base, 1, .tick = game.tick}), 1, 14);
    game_close(&game);
}

static void add_up(test_game *game, uint32_t *row) {
    row[A] += tw_random_below(&game->random, 1 << 10);
    row[B] += tw_random_below(&game->random, 1 << 12);
    row[C] = 3 * row[A] + 5 * row[B];
}

TEST(a_lane_is_predicted_from_two_others) {
    assert_true(settled_bits("component P { u32 p  u32 q  u32 r }", add_up) < 12 + 14 + 8);
}

static void shadow(test_game *game, uint32_t *row) {
    uint32_t move = tw_random_below(&game->random, 1 << 12);
    row[A] += move;
    row[B] += move;
    row[C] -= 2 * move;
}

TEST(lanes_that_move_together_are_paid_for_once) {
    assert_true(settled_bits("component P { u32 p  u32 q  u32 r }", shadow) < 14 + 6);
}

static void drift_in_whole_numbers(test_game *game, uint32_t *row) {
    float value;
    memcpy(&value, &row[A], sizeof value);
    value = (float)(int32_t)value + (float)tw_random_below(&game->random, 9) - 4;
    if (tw_random_below(&game->random, 100) == 0) value += 0.3f;
    memcpy(&row[A], &value, sizeof value);
}

TEST(an_exact_float_that_holds_whole_numbers_is_cheap) {
    assert_true(settled_bits("component P { f32 p }", drift_in_whole_numbers) < 9);
}

static void switch_among_four(test_game *game, uint32_t *row) {
    row[A] = 0x12345679u * (1 + tw_random_below(&game->random, 4));
}

TEST(frequent_values_get_codewords_of_their_own) {
    assert_true(settled_bits("component P { u32 p }", switch_among_four) < 6);
}

static void scramble(test_game *game, uint32_t *row) {
    for (uint32_t lane = TW_ENTITY_LANES; lane < game->layout->lane_count; lane++)
        row[A + lane - TW_ENTITY_LANES] = (uint32_t)(tw_random_next(&game->random) %
                                                     ((uint64_t)game->layout->lanes[lane].max + 1));
}

TEST(random_values_cost_little_more_than_plain_packing) {
    const char *fighter =
        "component P { vec3 at [min = 0, max = 8192, step = 0.01]  angle aim }"
        "component Q { i32 hp [min = 0, max = 1000]  u8 team [max = 3]  bool on  u8 ammo }";
    const char *schemas[] = {fighter, "component P { f32 a  f32 b  u32 c  i64 d }",
                             "component P { u8 small[24] [max = 3]  bool flags[4] }"};
    for (size_t i = 0; i < TW_COUNT(schemas); i++) {
        test_game game = game_open(schemas[i]);
        crowd bodies = crowd_of(&game);
        double plain = 0;
        for (uint32_t part = 1; part < game.layout->component_count; part++)
            plain += game.layout->parts[part].raw_bits;

        double ratio = play(&game, &bodies, scramble, 400) / plain;
        print_message("%.3f times plain packing\n", ratio);
        assert_true(ratio <= 1.1);
        game_close(&game);
    }
}

TEST(a_steady_game_stops_getting_new_sets) {
    test_game game = game_open("component P { u32 p  u32 q  u32 r }");
    crowd bodies = crowd_of(&game);
    play(&game, &bodies, shadow, 500);
    uint32_t sets = game.sets;
    assert_in_range(sets, 1, 4);

    play(&game, &bodies, shadow, 1600);
    assert_int_equal(game.sets, sets);
    game_close(&game);
}

/* Plays until the first codebook that follows a full sample, and returns its tick. */
static uint32_t play_to_late_codebook(test_game *game, bool works_ahead, uint32_t *out_slices) {
    uint32_t base[ROW_WORDS], row[ROW_WORDS];
    default_row(game, row);
    for (*out_slices = 0; game->sets < 2; end_tick(game)) {
        assert_true(game->tick < 1000);
        *out_slices += tw_trainer_has_work(game->trainer);
        if (works_ahead) tw_trainer_work(game->trainer);
        for (int i = 0; i < 120; i++) {
            memcpy(base, row, sizeof base);
            (game->sets ? add_up : shadow)(game, row);
            tw_trainer_note(game->trainer, (tw_entry_header){0}, &(tw_delta){row, base, .age = 1});
        }
    }
    return game->tick;
}

TEST(training_is_spread_over_ticks_and_ends_alike_wherever_it_runs) {
    test_game games[2];
    const uint8_t *bytes[2];
    size_t sizes[2];
    uint32_t ticks[2], slices;
    for (int i = 0; i < 2; i++) {
        games[i] = game_open("component P { u32 p  u32 q  u32 r }");
        ticks[i] = play_to_late_codebook(&games[i], i, &slices);
        bytes[i] = tw_codebook_bytes(games[i].codebook, &sizes[i]);
        assert_in_range(slices, 12, 60);
    }

    assert_int_equal(ticks[0], ticks[1]);
    assert_int_equal(sizes[0], sizes[1]);
    assert_memory_equal(bytes[0], bytes[1], sizes[0]);
    game_close(&games[0]);
    game_close(&games[1]);
}

TEST(an_idle_game_gets_none) {
    test_game game = game_open(sprawling_schema());
    for (int tick = 0; tick < 2000; tick++) end_tick(&game);
    assert_int_equal(game.sets, 0);
    game_close(&game);
}

TEST(a_match_is_tuned_quickly_after_an_empty_server_or_a_quiet_lobby) {
    const char *schema = "component P { u32 p  u32 q  u32 r }";
    for (int lobby = 0; lobby < 2; lobby++) {
        test_game game = game_open(schema);
        for (int tick = 0; tick < 1000; tick++) {
            if (lobby) tw_trainer_note(game.trainer, (tw_entry_header){TW_OP_LEAVE, 0}, NULL);
            end_tick(&game);
        }

        crowd bodies = crowd_of(&game);
        play(&game, &bodies, shadow, 100);
        assert_true(play(&game, &bodies, shadow, 100) < 1.3 * settled_bits(schema, shadow));
        game_close(&game);
    }
}

TEST(codes_follow_a_change_of_behaviour) {
    const char *schema = "component P { u32 p  u32 q  u32 r }";
    test_game game = game_open(schema);
    crowd bodies = crowd_of(&game);
    play(&game, &bodies, tick_on, 1030);

    /* Costs leap, which is seen at once. */
    play(&game, &bodies, shadow, 100);
    assert_true(play(&game, &bodies, shadow, 100) < 1.2 * settled_bits(schema, shadow));

    /* They do not, and the steady reviews find it. */
    play(&game, &bodies, switch_among_four, 1100);
    assert_true(play(&game, &bodies, switch_among_four, 100) <
                1.3 * settled_bits(schema, switch_among_four));
    game_close(&game);
}

TEST(spawns_from_a_prefab_are_cheap) {
    test_game game =
        game_open("component Gun { u16 range  u16 damage  f32 spread  string name [max = 15] }"
                  "component At { u16 x }");
    uint32_t row[ROW_WORDS];
    default_row(&game, row);
    scramble(&game, row);

    size_t bits = 0;
    for (int tick = 0; tick < 200; tick++) {
        *lane_in(&game, row, "At", "x") = tw_random_below(&game.random, 1 << 16);
        bits = send_record(&game, &(tw_delta){.row = row, .spawn = true});
        end_tick(&game);
    }
    assert_in_range(bits, 16, 16 + 16);
    game_close(&game);
}

static void shadow_and_spend(test_game *game, uint32_t *row) {
    uint32_t secret = row[C];
    shadow(game, row);
    row[C] = secret + 7;
}

TEST(owner_only_lanes_never_train) {
    const char *schema = "component P { u32 p  u32 q  u32 secret [owner_only] }";
    behaviour *const acts[] = {shadow, shadow_and_spend};
    test_game games[2];
    const uint8_t *bytes[2];
    size_t sizes[2];
    for (int i = 0; i < 2; i++) {
        games[i] = game_open(schema);
        crowd bodies = crowd_of(&games[i]);
        bodies.owned = true;
        play(&games[i], &bodies, acts[i], 200);
        bytes[i] = tw_codebook_bytes(games[i].codebook, &sizes[i]);
    }

    assert_true(games[0].sets > 0);
    assert_int_equal(sizes[0], sizes[1]);
    assert_memory_equal(bytes[0], bytes[1], sizes[0]);
    game_close(&games[0]);
    game_close(&games[1]);
}

TEST(a_huge_schema_gets_a_set_of_bounded_size) {
    test_game game = game_open("component Wide { u32 values[1000] }");
    uint32_t base[ROW_WORDS], row[ROW_WORDS];
    default_row(&game, base);
    default_row(&game, row);
    for (int i = 0; i < 150; i++) {
        for (uint32_t at = A; at < A + 1000; at += 2)
            row[at] = row[at + 1] = 1 + tw_random_below(&game.random, 1u << (i % 20));
        send_record(&game, &(tw_delta){row, base, .age = 1});
    }

    const tw_delta last = {row, base, .age = 1};
    size_t plain_bits = round_trip(&game, &last);
    build_codes(&game);
    assert_in_range(game.set_bits / 8, TW_CODEBOOK_MAX_SIZE - 64, TW_CODEBOOK_MAX_SIZE);
    assert_true(round_trip(&game, &last) < plain_bits);
    game_close(&game);
}

static tw_result tune_with(tw_allocator allocator, void *context) {
    const test_game *game = context;
    tw_layout layout = *game->layout;
    layout.allocator = allocator;

    tw_trainer *trainer;
    tw_result result = tw_trainer_create(&layout, &trainer, NULL);
    if (result != TW_OK) return result;

    tw_codebook *codebook;
    for (uint32_t i = 1; i < 100; i++)
        tw_trainer_note(
            trainer, (tw_entry_header){0},
            &(tw_delta){(uint32_t[]){1, 2, i % 3, 0}, (uint32_t[]){1, 2, 7, 0}, .age = 1});
    result = tw_trainer_build(trainer, &codebook, NULL);
    tw_codebook_destroy(codebook);
    tw_trainer_destroy(trainer);
    return result;
}

/* It stops at the game's tick, which may be in the middle of a pass. */
static tw_result tune_live_with(tw_allocator allocator, void *context) {
    const test_game *game = context;
    tw_layout layout = *game->layout;
    layout.allocator = allocator;

    tw_trainer *trainer;
    tw_codebook *codebook = NULL;
    tw_result result = tw_trainer_create(&layout, &trainer, NULL);
    for (uint32_t tick = 0; result == TW_OK && !codebook && tick < game->tick; tick++) {
        tw_trainer_note(
            trainer, (tw_entry_header){0},
            &(tw_delta){(uint32_t[]){1, 2, 1u << 30, 0}, (uint32_t[]){1, 2, 7, 0}, .age = 1});
        result = tw_trainer_tick(trainer, game->codebook, &codebook, NULL);
    }
    tw_codebook_destroy(codebook);
    tw_trainer_destroy(trainer);
    return result;
}

TEST(any_allocation_may_fail) {
    test_game game = game_open("component P { u32 p  u8 secret [owner_only] }");
    fail_each_allocation(tune_with, &game);
    for (game.tick = 12; game.tick < 18; game.tick++) fail_each_allocation(tune_live_with, &game);
    game_close(&game);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_position_is_predicted_from_its_velocity_wherever_that_is),
        cmocka_unit_test(a_clock_is_predicted_from_the_age),
        cmocka_unit_test(a_deadline_is_predicted_from_the_tick),
        cmocka_unit_test(a_lane_is_predicted_from_two_others),
        cmocka_unit_test(lanes_that_move_together_are_paid_for_once),
        cmocka_unit_test(an_exact_float_that_holds_whole_numbers_is_cheap),
        cmocka_unit_test(frequent_values_get_codewords_of_their_own),
        cmocka_unit_test(random_values_cost_little_more_than_plain_packing),
        cmocka_unit_test(a_steady_game_stops_getting_new_sets),
        cmocka_unit_test(training_is_spread_over_ticks_and_ends_alike_wherever_it_runs),
        cmocka_unit_test(an_idle_game_gets_none),
        cmocka_unit_test(a_match_is_tuned_quickly_after_an_empty_server_or_a_quiet_lobby),
        cmocka_unit_test(codes_follow_a_change_of_behaviour),
        cmocka_unit_test(spawns_from_a_prefab_are_cheap),
        cmocka_unit_test(owner_only_lanes_never_train),
        cmocka_unit_test(a_huge_schema_gets_a_set_of_bounded_size),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
