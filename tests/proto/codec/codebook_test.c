/* Code sets as they travel. */
#include "game.h"

/* The example of docs/codec.md. Its slots take 5 bits, and its lanes 3. */
static const char example[] = "component Body { u16 x [max = 1000]  i8 speed [min = -7, max = 7] }";
enum { SLOT_BITS = 5, SLOT_COUNT = 29, STEP = 0, GENERATION = 1, OPENING = 3, MASK = 5 };
enum { LANE_BITS = 3, FIRST_LANE_SLOT = 6, X = 3, SPEED = 4 };
enum { AGE, TICK, FROM_SPEED, FOLLOW, BEFORE, AFTER, TRAVEL };

/* Fields of a set, as a value and its bits. */
#define GAMMA_0 1, 1
#define GAMMA_1 2, 3
#define TABLE(slot) 1, 1, slot, SLOT_BITS
#define TERM(kind) kind, 3, 0, 6
#define TERMS(count) 0, 2, count, 2
#define PREDICTOR(kind, whole) whole, 1, 0, 1, 1, 2, TERM(kind)
#define ONE_CLASS GAMMA_1, GAMMA_0, 1, 4, 1, 4, GAMMA_0
#define ONE_KEY(key) 1, 4, GAMMA_1, 2, 6, key, 2, 1, 4
#define LINK(lane, source)                                                                         \
    TABLE(FIRST_LANE_SLOT + (lane)), PREDICTOR(FOLLOW, 0), source, LANE_BITS, ONE_CLASS
#define LOAD(...) load(&game, (const uint32_t[]){2, 8, __VA_ARGS__, 0, 1, 0, 0})

/* Makes it the game's set, or returns what is wrong with it. */
static const char *load(test_game *game, const uint32_t *pairs) {
    static tw_error err;
    uint8_t bytes[256];
    tw_bit_writer writer = {.data = bytes, .capacity = sizeof bytes - TW_BITS_SLACK};
    for (; pairs[1]; pairs += 2) tw_put_bits(&writer, pairs[0], pairs[1]);

    tw_codebook *codebook;
    tw_result result =
        tw_codebook_load(game->layout, bytes, tw_bits_finish(&writer), &codebook, &err);
    if (result != TW_OK) {
        assert_int_equal(result, TW_ERR_FORMAT);
        assert_null(codebook);
        return err.message;
    }
    tw_codebook_destroy(game->codebook);
    game->codebook = codebook;
    return "loaded";
}

static void check_example(const uint8_t *set, size_t size) {
    const uint32_t base[] = {1, 2, 100, 7 + 3}, row[] = {1, 2, 115, 7 + 5};
    const tw_delta update = {row, base, .age = 3};
    test_game game = game_open(example);
    tw_codebook_destroy(game.codebook);
    assert_ok(tw_codebook_load(game.layout, set, size, &game.codebook, NULL));

    uint8_t bytes[2 + TW_BITS_SLACK];
    tw_bit_writer writer = {.data = bytes, .capacity = 2};
    tw_delta_write(&writer, game.codebook, &update);
    tw_bits_finish(&writer);
    assert_int_equal(round_trip(&game, &update), 11);
    assert_memory_equal(bytes, ((uint8_t[]){0xCF, 0x05}), 2);
    game_close(&game);
}

TEST(the_documented_example_holds) {
    const uint8_t set[] = {0x02, 0x47, 0x48, 0x30, 0x26, 0x52, 0x05,
                           0x00, 0x00, 0xE9, 0x21, 0x91, 0x00};
    const uint8_t version_1[] = {0x01, 0x47, 0x48, 0x30, 0x26, 0x55,
                                 0x00, 0x00, 0x90, 0x1E, 0x12, 0x09};
    check_example(set, sizeof set);
    check_example(version_1, sizeof version_1);
}

TEST(each_fault_in_a_set_is_named) {
    test_game game = game_open(example);
    assert_contains(LOAD(TABLE(MASK), ONE_KEY(3), LINK(SPEED, 0), LINK(X, SPEED)), "loaded");

    assert_contains(LOAD(TABLE(SLOT_COUNT), ONE_KEY(3)), "table 29 is for a slot that does not");
    assert_contains(LOAD(TABLE(MASK), ONE_KEY(3), TABLE(MASK), ONE_KEY(3)), "comes twice");
    assert_contains(LOAD(TABLE(MASK), 1, 4, GAMMA_0), "not a whole prefix code");
    assert_contains(LOAD(TABLE(MASK), 0, 4, GAMMA_0), "not a whole prefix code");
    assert_contains(LOAD(TABLE(STEP), GAMMA_1, GAMMA_0, 1, 4, ONE_KEY(3)),
                    "not a whole prefix code");
    assert_contains(LOAD(TABLE(MASK), 1, 4, 1 << 7, 8, 1, 7, 2, 6), "too many keys");
    assert_contains(LOAD(TABLE(MASK), 1, 4, GAMMA_1, 33, 6), "too long");
    assert_contains(LOAD(TABLE(STEP), GAMMA_1, 1 << 8, 9, 20, 8), "class that does not exist");
    assert_contains(LOAD(TABLE(GENERATION), PREDICTOR(AGE, 1), ONE_CLASS), "no float");
    assert_contains(LOAD(TABLE(GENERATION), 2, 2, 33, 6), "over 32 bits");
    assert_contains(LOAD(TABLE(GENERATION), TERMS(1), AGE, 3, 33, 6), "over 32 bits");
    assert_contains(LOAD(TABLE(GENERATION), TERMS(3)), "too many terms");
    assert_contains(LOAD(TABLE(GENERATION), PREDICTOR(TRAVEL + 1, 0)), "no known kind");
    assert_contains(LOAD(TABLE(GENERATION), PREDICTOR(FOLLOW, 0), X, LANE_BITS), "source");
    assert_contains(LOAD(LINK(X, 5)), "source");
    assert_contains(LOAD(LINK(X, X)), "after a link that needs it");
    assert_contains(LOAD(LINK(X, SPEED), LINK(SPEED, 0)), "after a link that needs it");
    assert_contains(LOAD(TABLE(MASK), 1, 4, GAMMA_1, 32, 6), "cut short");
    assert_contains(LOAD(0, 1, 1, 1), "does not end");
    game_close(&game);
}

TEST(any_source_must_come_first_unless_only_its_old_value_is_used) {
    test_game game = game_open(example);
#define TWO_TERMS(kind, ...)                                                                       \
    TABLE(FIRST_LANE_SLOT + X), TERMS(2), TERM(AGE), TERM(kind), __VA_ARGS__, ONE_CLASS
    assert_contains(LOAD(TWO_TERMS(BEFORE, X, LANE_BITS)), "loaded");
    assert_contains(LOAD(TWO_TERMS(BEFORE, SPEED, LANE_BITS), LINK(SPEED, X)), "loaded");
    assert_contains(LOAD(TWO_TERMS(AFTER, X, LANE_BITS)), "after a link that needs it");
    assert_contains(LOAD(TWO_TERMS(TRAVEL, 0, LANE_BITS, SPEED, LANE_BITS), LINK(SPEED, 0)),
                    "after a link that needs it");
    assert_contains(LOAD(TWO_TERMS(TRAVEL, 0, LANE_BITS, 5, LANE_BITS)), "source");
    game_close(&game);
}

TEST(a_set_has_at_most_32_links_for_each_kind_of_record) {
    enum { WIDE_SLOT_BITS = 8, WIDE_LANE_BITS = 6, FIRST_LINK = 11 };
    test_game game = game_open("component Wide { u8 values[40] }");
    uint32_t pairs[33 * 26 + 6] = {2, 8}, *end = pairs + 2;
    for (uint32_t i = 0; i < 33; i++) {
        const uint32_t link[] = {
            1,        1, FIRST_LINK + i, WIDE_SLOT_BITS, PREDICTOR(FOLLOW, 0), 0, WIDE_LANE_BITS,
            ONE_CLASS};
        end = (uint32_t *)memcpy(end, link, sizeof link) + TW_COUNT(link);
        memcpy(end, (const uint32_t[]){0, 1, 0, 0}, 4 * sizeof *end);
        assert_contains(load(&game, pairs), i < 32 ? "loaded" : "one link too many");
    }
    game_close(&game);
}

TEST(a_source_is_never_owner_only) {
    test_game game = game_open("component Body { u16 x  u16 speed [owner_only] }");
    enum { FIRST = FIRST_LANE_SLOT + 2 }; /* after one more block, and one more group */
    assert_contains(
        LOAD(1, 1, FIRST + X, SLOT_BITS + 1, PREDICTOR(FOLLOW, 0), 0, LANE_BITS, ONE_CLASS),
        "loaded");
    assert_contains(
        LOAD(1, 1, FIRST + X, SLOT_BITS + 1, PREDICTOR(FOLLOW, 0), SPEED, LANE_BITS, ONE_CLASS),
        "source");
    game_close(&game);
}

TEST(a_set_of_another_version_or_size_is_refused) {
    test_game game = game_open(example);
    static const uint8_t large[TW_CODEBOOK_MAX_SIZE + 1] = {1};
    tw_codebook *codebook;
    tw_error err;
    assert_int_equal(tw_codebook_load(game.layout, (uint8_t[]){3, 0}, 2, &codebook, &err),
                     TW_ERR_VERSION);
    assert_contains(err.message, "version 3");
    assert_int_equal(tw_codebook_load(game.layout, large, 0, &codebook, NULL), TW_ERR_FORMAT);
    assert_int_equal(tw_codebook_load(game.layout, large, 1, &codebook, NULL), TW_ERR_FORMAT);
    assert_int_equal(tw_codebook_load(game.layout, large, sizeof large, &codebook, NULL),
                     TW_ERR_FORMAT);
    game_close(&game);
}

TEST(version_1_has_fewer_slots_and_operations) {
    test_game game = game_open(example);
    assert_contains(load(&game, (const uint32_t[]){1, 8, TABLE(19), ONE_KEY(3), 0, 1, 0, 0}),
                    "slot that does not exist");
    assert_contains(load(&game, (const uint32_t[]){1, 8, TABLE(STEP), GAMMA_0, 1, 4, GAMMA_1, 6, 6,
                                                   5 * 8 + TW_OP_DESTROY, 6, 1, 4, 0, 1, 0, 0}),
                    "loaded");

    tw_bit_reader reader = {.data = (const uint8_t[]){1}, .size = 1};
    tw_entry_header header = tw_entry_header_read(&reader, game.codebook);
    assert_true(header.op == TW_OP_DESTROY && header.skip == 5);
    game_close(&game);
}

TEST(a_key_for_groups_that_the_row_lacks_is_refused) {
    test_game game = game_open(example);
    assert_contains(LOAD(TABLE(OPENING), ONE_KEY(1)), "loaded");

    uint32_t row[ROW_WORDS];
    tw_bit_reader reader = {.data = (const uint8_t[]){1, 0}, .size = 2};
    const tw_delta update = {.base = (const uint32_t[]){1, 2, 100, 7}, .age = 1};
    assert_int_equal(tw_delta_read(&reader, game.codebook, &update, row), 0);
    game_close(&game);
}

TEST(a_damaged_set_is_refused_or_works) {
    test_game game =
        game_open("component P { f32 a  u16 b  u16 c }  component Q { u32 d  bool e }");
    uint32_t base[ROW_WORDS], row[ROW_WORDS];
    for (int i = 0; i < 600; i++) {
        default_row(&game, base);
        disturb_row(&game, base, 1);
        memcpy(row, base, sizeof row);
        disturb_row(&game, row, 2);
        *lane_in(&game, row, "P", "c") = *lane_in(&game, row, "P", "b");
        send_record(&game, &(tw_delta){row, base, .age = 2, .spawn = i % 2});
    }
    build_codes(&game);

    size_t size, worked = 0;
    uint8_t bytes[TW_CODEBOOK_MAX_SIZE];
    const uint8_t *whole = tw_codebook_bytes(game.codebook, &size);
    for (size_t bit = 0; bit < 8 * size; bit++) {
        test_game damaged = game;
        memcpy(bytes, whole, size);
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
        if (tw_codebook_load(game.layout, bytes, size, &damaged.codebook, NULL) != TW_OK) continue;

        for (int i = 0; i < 8; i++) {
            disturb_row(&game, row, 2);
            round_trip(&damaged, &(tw_delta){row, base, .age = 2, .spawn = i % 2});
        }
        tw_codebook_destroy(damaged.codebook);
        worked++;
    }
    assert_in_range(worked, 1, 8 * size - 1);
    game_close(&game);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_documented_example_holds),
        cmocka_unit_test(each_fault_in_a_set_is_named),
        cmocka_unit_test(any_source_must_come_first_unless_only_its_old_value_is_used),
        cmocka_unit_test(a_set_has_at_most_32_links_for_each_kind_of_record),
        cmocka_unit_test(a_source_is_never_owner_only),
        cmocka_unit_test(a_set_of_another_version_or_size_is_refused),
        cmocka_unit_test(version_1_has_fewer_slots_and_operations),
        cmocka_unit_test(a_key_for_groups_that_the_row_lacks_is_refused),
        cmocka_unit_test(a_damaged_set_is_refused_or_works),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
