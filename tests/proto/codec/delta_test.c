/* Steps, records and plain parts. */
#include "game.h"

static const char health[] = "component Health { i32 hp [min = 0, max = 1000] }";

/* Spawns, updates and changes of shape, for owners and others. */
static void send_anything(test_game *game, uint32_t count, uint32_t odds) {
    uint32_t base[ROW_WORDS], row[ROW_WORDS];
    for (uint32_t i = 0; i < count; i++) {
        if (i % 16 == 0) random_row(game, base);
        memcpy(row, base, sizeof row);
        if (tw_random_below(&game->random, 8) == 0) random_row(game, row);
        row[TW_ROW_GENERATION] = base[TW_ROW_GENERATION];
        disturb_row(game, row, odds);

        bool spawn = tw_random_below(&game->random, 3) == 0, based = spawn && i % 2;
        send_record(game,
                    &(tw_delta){.row = row,
                                .base = spawn && !based ? NULL : base,
                                .last_generation = based ? base[TW_ROW_GENERATION] - i % 3 : 0,
                                .age = 1 + tw_random_below(&game->random, 63),
                                .spawn = spawn,
                                .owned = tw_random_below(&game->random, 2) == 0});
    }
}

TEST(any_record_reads_back_in_a_set_that_was_made_for_others) {
    const char *schemas[] = {sprawling_schema(), health, "tag Alone",
                             "component Floats { f32 a  f32 b  f32 c  vec3 d }"};
    uint64_t rounds = number_from_environment("TICKWIRE_ROUNDS", 8);
    for (size_t i = 0; i < TW_COUNT(schemas); i++) {
        test_game game = game_open(schemas[i]);
        for (uint64_t round = 0; round < rounds; round++) {
            send_anything(&game, 400, 1u << round % 8);
            build_codes(&game);
        }
        game_close(&game);
    }
}

TEST(every_step_reads_back_in_every_set) {
    test_game game = game_open(health);
    for (int round = 0; round < 3; round++) {
        for (uint32_t i = 0; i < 3000; i++) {
            uint32_t length = tw_random_below(&game.random, round == 1 ? 3 : 25);
            tw_entry_header step = {(tw_op)tw_random_below(&game.random, TW_OP_COUNT),
                                    i % 50 ? tw_random_below(&game.random, 1u << length)
                                           : TW_LOCAL_INDEX - 1};
            uint8_t bytes[8 + TW_BITS_SLACK];
            tw_bit_writer writer = {.data = bytes, .capacity = 8};
            tw_entry_header_write(&writer, game.codebook, step);
            assert_true(writer.at <= TW_ENTRY_HEADER_MAX_BITS);
            tw_trainer_note(game.trainer, step, NULL);

            tw_bit_reader reader = {.data = bytes, .size = tw_bits_finish(&writer)};
            tw_entry_header read = tw_entry_header_read(&reader, game.codebook);
            assert_true(read.op == step.op && read.skip == step.skip && tw_bits_ended(&reader));
        }
        build_codes(&game);
    }
    game_close(&game);
}

TEST(a_ranged_field_takes_at_most_its_bits_in_set_0) {
    test_game game = game_open(health);
    uint32_t base[ROW_WORDS], row[ROW_WORDS];
    default_row(&game, base);
    default_row(&game, row);
    for (uint32_t hp = 1; hp <= 1000; hp++) {
        tw_lane_bits lanes[8] = {0};
        *lane_in(&game, row, "Health", "hp") = hp;
        tw_bit_counts_note(&(tw_bit_counts){.lanes = lanes}, game.codebook, (tw_entry_header){0},
                           &(tw_delta){row, base, .age = 1, .spawn = hp % 2});
        assert_in_range(lanes[lane_of(&game, "Health", "hp")].bits, 1, 10);
    }
    game_close(&game);
}

TEST(an_inventory_sends_only_the_slot_that_changed) {
    test_game game =
        game_open("struct Slot { u16 item  u8 amount }  component Bag { Slot slots[200] }");
    uint32_t base[ROW_WORDS], row[ROW_WORDS];
    default_row(&game, base);
    disturb_row(&game, base, 1);
    memcpy(row, base, sizeof row);
    *lane_in(&game, row, "Bag", "slots[137].item") ^= 1;
    *lane_in(&game, row, "Bag", "slots[137].amount") ^= 1;

    size_t bits = round_trip(&game, &(tw_delta){row, base, .age = 1});
    assert_in_range(bits, 24, 24 + 24);
    game_close(&game);
}

static size_t write_record(const test_game *game, const tw_delta *record, uint8_t *bytes,
                           size_t size) {
    tw_bit_writer writer = {.data = bytes, .capacity = size - TW_BITS_SLACK};
    tw_delta_write(&writer, game->codebook, record);
    return tw_bits_finish(&writer);
}

TEST(owner_only_data_has_no_effect_on_what_others_are_sent) {
    test_game game =
        game_open("component Gun { u8 kind  u8 ammo [owner_only] }"
                  "component Purse [owner_only] { u32 gold }  component Tail { u8 length }");
    const uint32_t poor[] = {1, 0xA, 4, 0, 9}, poor_base[] = {1, 0xA, 3, 0, 8};
    const uint32_t rich[] = {1, 0xE, 4, 17, 5000, 9}, rich_base[] = {1, 0xA, 3, 18, 8};
    for (int spawn = 0; spawn < 2; spawn++) {
        uint8_t ours[32], theirs[32];
        tw_delta record = {rich, rich_base, .age = 1, .spawn = spawn};
        size_t size = write_record(&game, &(tw_delta){poor, poor_base, .age = 1, .spawn = spawn},
                                   ours, sizeof ours);
        assert_int_equal(write_record(&game, &record, theirs, sizeof theirs), size);
        assert_memory_equal(ours, theirs, size);

        record.owned = true;
        assert_true(write_record(&game, &record, theirs, sizeof theirs) > size);
    }
    game_close(&game);
}

/* Reads a record from pairs of a value and its bits, which end with a pair of zeros. */
static uint32_t read_crafted(const test_game *game, tw_delta record, const uint32_t *pairs) {
    uint8_t bytes[32];
    tw_bit_writer writer = {.data = bytes, .capacity = sizeof bytes - TW_BITS_SLACK};
    for (; pairs[1]; pairs += 2) tw_put_bits(&writer, pairs[0], pairs[1]);

    uint32_t row[ROW_WORDS];
    tw_bit_reader reader = {.data = bytes, .size = tw_bits_finish(&writer)};
    uint32_t words = tw_delta_read(&reader, game->codebook, &record, row);
    assert_int_equal(words == 0, tw_bits_failed(&reader));
    return words;
}

#define READS(record, ...) (read_crafted(&game, record, (const uint32_t[]){__VA_ARGS__, 0, 0}) != 0)

TEST(a_lane_above_its_range_is_refused) {
    test_game game = game_open(health);
    const tw_delta update = {.base = (const uint32_t[]){1, 2, 50}, .age = 1};
    assert_true(READS(update, 0, 2, 3, 2, 3, 2, 1000, 10));
    assert_false(READS(update, 0, 2, 3, 2, 3, 2, 1001, 10));
    assert_true(READS(update, 1, 2, 1000, 10)); /* raw */
    assert_false(READS(update, 1, 2, 1001, 10));
    game_close(&game);
}

TEST(a_spawn_that_cannot_be_is_refused) {
    test_game game = game_open("tag Secret [owner_only]");
    const tw_delta spawn = {.spawn = true}, owned = {.spawn = true, .owned = true};
    assert_true(READS(spawn, 0, 2, 1, 8, 0, 1, 0, 2));
    assert_false(READS(spawn, 0, 2, 0, 8, 0, 1, 0, 2));       /* generation 0 */
    assert_false(READS(spawn, 0, 2, 1, 8, 0, 1, 2, 2, 0, 1)); /* reshaped */
    assert_true(READS(owned, 0, 2, 1, 8, 5, 3, 0, 2));
    assert_false(READS(spawn, 0, 2, 1, 8, 5, 3, 0, 2)); /* another's component */
    game_close(&game);
}

TEST(a_step_that_cannot_be_is_refused) {
    test_game game = game_open(health);
    const tw_entry_header bad[] = {{TW_OP_COUNT, 0}, {TW_OP_UPDATE, TW_LOCAL_INDEX}};
    for (size_t i = 0; i < TW_COUNT(bad); i++) {
        uint8_t bytes[8 + TW_BITS_SLACK];
        tw_bit_writer writer = {.data = bytes, .capacity = 8};
        tw_put_gamma(&writer, bad[i].op);
        tw_put_gamma(&writer, bad[i].skip);

        tw_bit_reader reader = {.data = bytes, .size = tw_bits_finish(&writer)};
        tw_entry_header_read(&reader, game.codebook);
        assert_true(tw_bits_failed(&reader));
    }
    game_close(&game);
}

TEST(a_record_that_is_cut_short_is_refused) {
    test_game game = game_open(sprawling_schema());
    uint32_t row[ROW_WORDS], read[ROW_WORDS];
    default_row(&game, row);
    disturb_row(&game, row, 20);
    uint8_t bytes[4 * ROW_WORDS];
    const tw_delta spawn = {.row = row, .spawn = true};
    size_t size = write_record(&game, &spawn, bytes, sizeof bytes);

    for (size_t cut = 0; cut < size; cut++)
        assert_int_equal(tw_delta_read(&(tw_bit_reader){.data = bytes, .size = cut}, game.codebook,
                                       &spawn, read),
                         0);
    game_close(&game);
}

TEST(a_plain_part_reads_back_within_its_ranges) {
    test_game game = game_open("input Stick { i8 lean [min = -2, max = 2]  bool fire }");
    const tw_part *part = tw_layout_part(game.layout, 1);
    for (uint32_t lean = 0; lean < 8; lean++) {
        uint8_t bytes[1 + TW_BITS_SLACK];
        uint32_t lanes[2];
        tw_bit_writer writer = {.data = bytes, .capacity = 1};
        tw_part_write(&writer, game.layout, part, (const uint32_t[]){lean, 1});
        assert_int_equal(writer.at, 4);

        tw_bit_reader reader = {.data = bytes, .size = tw_bits_finish(&writer)};
        assert_int_equal(tw_part_read(&reader, game.layout, part, lanes), lean <= 4);
        assert_true(lanes[0] == lean && lanes[1] == 1);
    }
    game_close(&game);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_record_reads_back_in_a_set_that_was_made_for_others),
        cmocka_unit_test(every_step_reads_back_in_every_set),
        cmocka_unit_test(a_ranged_field_takes_at_most_its_bits_in_set_0),
        cmocka_unit_test(an_inventory_sends_only_the_slot_that_changed),
        cmocka_unit_test(owner_only_data_has_no_effect_on_what_others_are_sent),
        cmocka_unit_test(a_lane_above_its_range_is_refused),
        cmocka_unit_test(a_spawn_that_cannot_be_is_refused),
        cmocka_unit_test(a_step_that_cannot_be_is_refused),
        cmocka_unit_test(a_record_that_is_cut_short_is_refused),
        cmocka_unit_test(a_plain_part_reads_back_within_its_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
