/* The bit writer and reader, and the comparison of rows. */
#include "game.h"

#include "proto/src/codec/differences.h"

TEST(bits_fill_bytes_from_the_low_end) {
    uint8_t bytes[2 + TW_BITS_SLACK];
    tw_bit_writer writer = {.data = bytes, .capacity = 2};
    tw_put_bits(&writer, 5, 3);
    tw_put_bits(&writer, 0x1FE, 9);

    assert_int_equal(tw_bits_finish(&writer), 2);
    assert_memory_equal(bytes, ((uint8_t[]){0xF5, 0x0F}), 2);
}

TEST(every_width_reads_back_at_every_offset) {
    uint64_t random = 1;
    for (uint32_t offset = 0; offset < 8; offset++) {
        for (uint32_t width = 0; width <= TW_BITS_AT_ONCE; width++) {
            uint8_t bytes[8 + TW_BITS_SLACK];
            uint64_t value = tw_low_bits(tw_random_next(&random), width);
            tw_bit_writer writer = {.data = bytes, .capacity = 8};
            tw_put_bits(&writer, 0, offset);
            tw_put_bits(&writer, value, width);

            tw_bit_reader reader = {.data = bytes, .size = tw_bits_finish(&writer), .at = offset};
            assert_int_equal(tw_peek_bits(&reader), value);
        }
    }
}

TEST(a_full_writer_counts_on_and_stays_within_its_slack) {
    uint8_t bytes[4 + TW_BITS_SLACK + 1] = {[4 + TW_BITS_SLACK] = 42};
    tw_bit_writer writer = {.data = bytes, .capacity = 4};
    for (int i = 0; i < 100; i++) tw_put_bits(&writer, UINT32_MAX, 32);

    assert_int_equal(tw_bits_finish(&writer), 400);
    assert_int_equal(bytes[4 + TW_BITS_SLACK], 42);
}

TEST(an_earlier_copy_takes_back_what_followed) {
    uint8_t bytes[1 + TW_BITS_SLACK];
    tw_bit_writer writer = {.data = bytes, .capacity = 1};
    tw_put_bits(&writer, 2, 3);
    tw_bit_writer earlier = writer;
    tw_put_bits(&writer, UINT32_MAX, 32);

    assert_int_equal(tw_bits_finish(&earlier), 1);
    assert_int_equal(bytes[0], 2);
}

TEST(a_stream_of_any_length_is_appended_exactly) {
    uint8_t source[24 + TW_BITS_SLACK], bytes[25 + TW_BITS_SLACK];
    for (size_t i = 0; i < sizeof source; i++) source[i] = (uint8_t)(i * 73 + 201);

    for (size_t count = 0; count <= 24 * 8; count++) {
        tw_bit_writer writer = {.data = bytes, .capacity = 25};
        tw_put_bits(&writer, 0, 3);
        tw_put_stream(&writer, source, count);

        tw_bit_reader copy = {.data = bytes, .size = tw_bits_finish(&writer), .at = 3};
        tw_bit_reader original = {.data = source, .size = 24};
        for (size_t i = 0; i < count; i++)
            assert_int_equal(tw_take_bits(&copy, 1), tw_take_bits(&original, 1));
        assert_true(tw_bits_ended(&copy));
    }
}

TEST(gamma_codes_reach_both_ends_and_no_further) {
    const uint32_t values[] = {0, 1, 2, 3, 1000, UINT32_MAX - 1, UINT32_MAX};
    uint8_t bytes[32 + TW_BITS_SLACK];
    tw_bit_writer writer = {.data = bytes, .capacity = 32};
    for (size_t i = 0; i < TW_COUNT(values); i++) tw_put_gamma(&writer, values[i]);

    tw_bit_reader reader = {.data = bytes, .size = tw_bits_finish(&writer)};
    for (size_t i = 0; i < TW_COUNT(values); i++)
        assert_int_equal(tw_take_gamma(&reader), values[i]);
    assert_true(tw_bits_ended(&reader));

    const uint8_t endless[9] = {0}, too_large[9] = {[4] = 3};
    tw_bit_reader bad[] = {{.data = endless, .size = 9}, {.data = too_large, .size = 9}};
    for (size_t i = 0; i < TW_COUNT(bad); i++) {
        assert_int_equal(tw_take_gamma(&bad[i]), 0);
        assert_true(tw_bits_failed(&bad[i]));
    }
}

TEST(a_reader_gives_zeros_past_the_end_and_knows_it) {
    tw_bit_reader reader = {.data = (const uint8_t[]){0xF5}, .size = 1};
    assert_int_equal(tw_take_bits(&reader, 4), 5);
    assert_false(tw_bits_ended(&reader));
    assert_int_equal(tw_take_bits(&reader, 4), 15);
    assert_true(tw_bits_ended(&reader));
    assert_int_equal(tw_take_bits(&reader, 32), 0);
    assert_true(tw_bits_failed(&reader));
}

TEST(vector_and_portable_comparisons_agree) {
    uint64_t random = 1;
    for (uint32_t round = 0; round < 2000; round++) {
        uint32_t a[TW_MAX_COMPARED], b[TW_MAX_COMPARED];
        uint32_t count = round % (TW_MAX_COMPARED + 1), first = TW_MAX_COMPARED - count;
        uint64_t differing = tw_random_next(&random);
        for (uint32_t i = 0; i < TW_MAX_COMPARED; i++) {
            a[i] = (uint32_t)tw_random_next(&random);
            b[i] = a[i] ^ (uint32_t)(differing >> i & 1) << tw_random_below(&random, 32);
        }

        uint64_t expected = count ? differing >> first : 0;
        assert_int_equal(tw_portable_differences(a + first, b + first, count), expected);
        assert_int_equal(tw_differences(a + first, b + first, count), expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bits_fill_bytes_from_the_low_end),
        cmocka_unit_test(every_width_reads_back_at_every_offset),
        cmocka_unit_test(a_full_writer_counts_on_and_stays_within_its_slack),
        cmocka_unit_test(an_earlier_copy_takes_back_what_followed),
        cmocka_unit_test(a_stream_of_any_length_is_appended_exactly),
        cmocka_unit_test(gamma_codes_reach_both_ends_and_no_further),
        cmocka_unit_test(a_reader_gives_zeros_past_the_end_and_knows_it),
        cmocka_unit_test(vector_and_portable_comparisons_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
