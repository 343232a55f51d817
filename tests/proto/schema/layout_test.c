/* Structs as lanes. */
#include "every.h"
#include "schemas.h"

#include "base/memory.h"
#include "proto/field.h"
#include "proto/layout.h"

enum { MAX_LANES = 1024 };

static tw_layout *layout;
static uint32_t lanes[MAX_LANES];
static uint64_t clamps[MAX_LANES];

static int create_layout(void **state __attribute__((unused))) {
    return tw_layout_create(&every_schema, NULL, &layout, NULL) != TW_OK;
}

static int destroy_layout(void **state __attribute__((unused))) {
    tw_layout_destroy(layout);
    return 0;
}

/* Packs and unpacks in place, checks that packing again changes nothing, and counts the clamps. */
static uint64_t send_through(const tw_layout *through, tw_type_id id, void *value) {
    const tw_part *part = tw_layout_part(through, id);
    uint32_t again[MAX_LANES];
    memset(clamps, 0, through->lane_count * sizeof *clamps);
    tw_part_pack(through, part, value, lanes, clamps);
    tw_part_unpack(through, part, lanes, value);
    tw_part_pack(through, part, value, again, clamps);
    assert_memory_equal(again, lanes, part->lane_count * sizeof *lanes);

    uint64_t total = 0;
    for (uint32_t i = 0; i < part->lane_count; i++) {
        assert_true(lanes[i] <= through->lanes[part->first_lane + i].max);
        total += clamps[part->first_lane + i];
    }
    return total;
}

static uint64_t round_trip(tw_type_id id, void *value) {
    return send_through(layout, id, value);
}

TEST(parts_hold_only_what_is_sent_in_the_bits_that_it_needs) {
    assert_int_equal(tw_layout_part(layout, EVERY_HEALTH)->raw_bits, 10);
    assert_int_equal(tw_layout_part(layout, EVERY_CONTROLS)->raw_bits, 9);
    assert_int_equal(tw_layout_part(layout, EVERY_DAMAGE)->lane_count, 4);
    assert_null(tw_layout_part(layout, EVERY_BRAIN));
    assert_null(tw_layout_part(layout, 1000));

    const tw_part *last_component = &layout->parts[layout->component_count - 1];
    assert_int_equal(last_component->id, EVERY_ROUND_STATE);
    assert_int_equal(layout->max_row_words, 2 + last_component->first_lane + 1);

    every_damage damage = {.amount = 9};
    assert_int_equal(round_trip(EVERY_DAMAGE, &damage), 0);
    assert_int_equal(damage.amount, 9);
    assert_int_equal(lanes[0] | lanes[1] | lanes[2] | lanes[3], 0);
}

TEST(slow_drift_is_never_over_half_a_step_out) {
    for (int tick = 0; tick < 10000; tick++) {
        float x = (float)(-7 + tick * 0.0015625);
        every_transform moved = {.at.x = x, .turn.w = 1};
        assert_int_equal(round_trip(EVERY_TRANSFORM, &moved), 0);
        assert_true(fabsf(moved.at.x - x) <= 0.015625f / 2);
    }
}

static double send_float(const tw_layout *through, double value) {
    uint32_t size = through->schema->types[0].size;
    uint8_t bytes[sizeof value];
    tw_float_store(bytes, size, value);
    assert_int_equal(send_through(through, 1, bytes), 0);
    return tw_float_load(bytes, size);
}

TEST(zero_and_both_ends_of_any_range_come_back_exactly) {
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        double min = (tw_random_below(&seed, 2000) - 1500.0) / 100;
        double max = (min * 100 + 100 + tw_random_below(&seed, 3000)) / 100;
        uint32_t bits = 2 + tw_random_below(&seed, 17);
        bool by_bits = round % 4 < 2;
        char text[200];
        snprintf(text, sizeof text, "input A { %s a [min = %.17g, max = %.17g, %s = %g] }",
                 round % 2 ? "f32" : "f64", min, max, by_bits ? "bits" : "step",
                 by_bits ? bits : (1 + tw_random_below(&seed, 999)) / 1000.0);
        tw_schema *schema = parse(text);
        const tw_field *field = schema->types[0].fields;
        tw_layout *own;
        assert_ok(tw_layout_create(schema, NULL, &own, NULL));

        if (by_bits) assert_int_equal(own->parts[1].raw_bits, bits);
        assert_true(send_float(own, min) == tw_float_narrow(min, field->size));
        assert_true(send_float(own, max) == tw_float_narrow(max, field->size));
        if (min < 0 && max > 0) assert_true(send_float(own, 0) == 0);
        for (int i = 0; i < 50; i++) {
            double value = min + (max - min) * tw_random_unit(&seed);
            assert_true(fabs(send_float(own, value) - value) <= field->step / 2 + 4e-6);
        }
        tw_layout_destroy(own);
        tw_schema_destroy(schema);
    }
}

TEST(exact_values_and_decimal_steps_lose_nothing) {
    every_numbers sent = every_numbers_default();
    sent.small = INT16_MIN;
    sent.medium = -1;
    sent.wide = 4999999999;
    sent.word = UINT32_MAX;
    sent.huge = UINT64_MAX;
    sent.exact = -INFINITY;
    sent.cents = 0.57;
    every_numbers got = sent;
    assert_int_equal(round_trip(EVERY_NUMBERS, &got), 0);
    assert_true(got.small == INT16_MIN && got.medium == -1 && got.large == INT64_MIN);
    assert_true(got.wide == sent.wide && got.word == UINT32_MAX && got.huge == UINT64_MAX);
    assert_true(got.exact == -INFINITY && got.precise == 1e-300 && got.cents == 0.57);
}

TEST(nan_and_values_out_of_range_are_clamped_and_counted) {
    every_transform transform = {.at = {NAN, INFINITY, -5000}, .facing = NAN};
    assert_int_equal(round_trip(EVERY_TRANSFORM, &transform), 5);
    assert_true(transform.at.x == 1 && transform.at.y == 4096 && transform.at.z == -4096);
    assert_true(fabsf(transform.facing - 0.1f) < 0.004f);
    assert_true(transform.turn.x == 0 && transform.turn.w == 1);

    every_numbers numbers = {.tiny = 100, .wide = INT64_MIN, .constant = 200, .huge = 1};
    assert_int_equal(round_trip(EVERY_NUMBERS, &numbers), 4);
    assert_true(numbers.tiny == -5 && numbers.wide == -5000000000 && numbers.constant == 3);
    assert_true(numbers.huge == 10000000000000000000U);

    every_damage damage = {.victim = tw_entity_make(TW_LOCAL_INDEX, 1),
                           .source = tw_entity_make(5, 6)};
    assert_int_equal(round_trip(EVERY_DAMAGE, &damage), 1);
    assert_true(damage.victim == 0 && damage.source == tw_entity_make(5, 6));
}

TEST(rotations_stay_close_and_settle_at_once_even_at_a_tie) {
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        float parts[4];
        for (int j = 0; j < 4; j++) {
            float tied = (float)tw_random_below(&seed, 3) - 1;
            parts[j] = tied + tw_random_between(&seed, -1, 1) * (i % 2 ? 1 : 0.001f);
        }
        tw_quat q = tw_quat_normalize((tw_quat){parts[0], parts[1], parts[2], parts[3]});
        float facing = tw_random_between(&seed, -50, 50);
        every_transform got = {.facing = facing, .turn = q};
        assert_int_equal(round_trip(EVERY_TRANSFORM, &got), 0);

        tw_quat error = tw_quat_multiply(got.turn, tw_quat_inverse(q));
        assert_true(tw_vec3_length((tw_vec3){error.x, error.y, error.z}) < 0.001f);
        assert_true(fabsf(tw_angle_difference(got.facing, facing)) <= TW_PI / 1024 + 1e-6f);
    }
}

TEST(bytes_past_a_strings_end_or_a_lists_count_never_leak) {
    every_profile profile = {.name = "a\0secret"};
    memcpy(profile.titles[0], "long", 4);
    assert_int_equal(round_trip(EVERY_PROFILE, &profile), 1);
    assert_true(lanes[0] == 'a' && lanes[1] == 0 && lanes[2] == 0);
    assert_string_equal(profile.titles[0], "lon");

    const tw_part *part = tw_layout_part(layout, EVERY_INVENTORY);
    every_inventory inventory = every_inventory_default();
    inventory.bag.items[0].item = 1234;
    inventory.pouches.items[1].weights.count = 1;
    inventory.pouches.items[1].weights.items[0] = 99;
    assert_int_equal(round_trip(EVERY_INVENTORY, &inventory), 0);
    assert_memory_equal(lanes, layout->defaults + part->first_lane,
                        part->lane_count * sizeof *lanes);
}

TEST(one_changed_slot_changes_one_lane) {
    every_inventory inventory = every_inventory_default();
    inventory.bag.count = 200;
    round_trip(EVERY_INVENTORY, &inventory);
    uint32_t before[MAX_LANES];
    memcpy(before, lanes, sizeof before);

    inventory.bag.items[123].amount = 5;
    round_trip(EVERY_INVENTORY, &inventory);
    int changed = 0;
    for (size_t i = 0; i < MAX_LANES; i++) changed += lanes[i] != before[i];
    assert_int_equal(changed, 1);
}

TEST(any_lanes_unpack_to_values_that_need_no_clamping) {
    uint64_t seed = 1;
    for (uint32_t round = 0; round < 5000; round++) {
        const tw_part *part = &layout->parts[1 + round % (layout->part_count - 1)];
        for (uint32_t i = 0; i < part->lane_count; i++) {
            lanes[i] = (uint32_t)tw_random_next(&seed) >> tw_random_below(&seed, 32);
        }
        uint8_t value[sizeof(every_inventory)];
        memset(value, 0xAA, sizeof value);
        tw_part_unpack(layout, part, lanes, value);
        assert_int_equal(round_trip(part->id, value), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_hold_only_what_is_sent_in_the_bits_that_it_needs),
        cmocka_unit_test(slow_drift_is_never_over_half_a_step_out),
        cmocka_unit_test(zero_and_both_ends_of_any_range_come_back_exactly),
        cmocka_unit_test(exact_values_and_decimal_steps_lose_nothing),
        cmocka_unit_test(nan_and_values_out_of_range_are_clamped_and_counted),
        cmocka_unit_test(rotations_stay_close_and_settle_at_once_even_at_a_tie),
        cmocka_unit_test(bytes_past_a_strings_end_or_a_lists_count_never_leak),
        cmocka_unit_test(one_changed_slot_changes_one_lane),
        cmocka_unit_test(any_lanes_unpack_to_values_that_need_no_clamping),
    };
    return cmocka_run_group_tests(tests, create_layout, destroy_layout);
}
