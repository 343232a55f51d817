#include "support/support.h"

#include "base/bytes.h"
#include "base/memory.h"

TEST(integers_are_little_endian_and_varints_go_low_bits_first) {
    tw_buffer buffer = {0};
    tw_put_uint(&buffer, 0x0102, 2);
    tw_put_varint(&buffer, 300);
    tw_put_blob(&buffer, "hi", 2);
    tw_put_format(&buffer, "%d", 42);
    assert_int_equal(buffer.size, 9);
    assert_memory_equal(buffer.data, "\x02\x01\xac\x02\x02hi42", 10);
    tw_buffer_free(&buffer);
}

TEST(varints_of_every_length_come_back) {
    tw_buffer buffer = {0};
    for (int shift = 0; shift < 64; shift++) tw_put_varint(&buffer, UINT64_MAX >> shift);
    tw_cursor cursor = {.data = buffer.data, .size = buffer.size};
    for (int shift = 0; shift < 64; shift++) {
        assert_int_equal(tw_take_varint(&cursor), UINT64_MAX >> shift);
    }
    assert_false(cursor.failed);
    tw_buffer_free(&buffer);
}

TEST(a_varint_past_64_bits_or_cut_short_fails) {
    const uint8_t bytes[] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x02};
    for (size_t size = 0; size <= sizeof bytes; size++) {
        tw_cursor cursor = {.data = bytes, .size = size};
        assert_int_equal(tw_take_varint(&cursor), 0);
        assert_true(cursor.failed);
    }
}

TEST(a_cursor_stays_failed_after_an_overrun) {
    tw_cursor cursor = {.data = (const uint8_t[]){5, 1, 2}, .size = 3};
    size_t size;
    assert_null(tw_take_blob(&cursor, &size));
    assert_int_equal(size, 0);
    assert_int_equal(tw_take_uint(&cursor, 1), 0);
}

TEST(the_checksum_is_the_standard_one) {
    assert_int_equal(tw_crc32(0, "123456789", 9), 0xCBF43926);
    assert_int_equal(tw_crc32(tw_crc32(0, "1234", 4), "56789", 5), 0xCBF43926);
}

static tw_result grow_things(tw_allocator allocator, void *context) {
    (void)context;
    tw_buffer buffer = {.allocator = &allocator};
    uint32_t *items = NULL, capacity = 0, count = 0;
    for (; count < 100 && tw_reserve(&allocator, &items, &capacity, count + 1, 4); count++) {
        assert_int_equal(items[count], 0);
        items[count] = count;
        tw_put_format(&buffer, "item %u", count);
    }
    for (uint32_t i = 0; i < count; i++) assert_int_equal(items[i], i);

    bool failed = buffer.failed || count < 100;
    tw_free(&allocator, items, capacity, 4);
    tw_buffer_free(&buffer);
    return failed ? TW_ERR_MEMORY : TW_OK;
}

TEST(growth_survives_failed_allocations) {
    fail_each_allocation(grow_things, NULL);
}

TEST(sizes_that_overflow_are_refused) {
    assert_null(tw_alloc(NULL, SIZE_MAX / 2, 4));
    assert_null(tw_alloc_aligned(NULL, SIZE_MAX - 8, 64));
    tw_buffer buffer = {0};
    assert_null(tw_buffer_extend(&buffer, SIZE_MAX - 8));
    assert_true(buffer.failed);
}

TEST(a_quota_refuses_past_its_limit_until_memory_is_freed) {
    tw_quota quota = {.limit = 100};
    tw_allocator allocator = tw_quota_allocator(&quota);
    void *first = tw_alloc(&allocator, 60, 1);
    assert_null(tw_alloc(&allocator, 41, 1));
    assert_true(quota.exceeded);

    tw_free(&allocator, first, 60, 1);
    void *second = tw_alloc(&allocator, 100, 1);
    assert_non_null(second);
    tw_free(&allocator, second, 100, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_little_endian_and_varints_go_low_bits_first),
        cmocka_unit_test(varints_of_every_length_come_back),
        cmocka_unit_test(a_varint_past_64_bits_or_cut_short_fails),
        cmocka_unit_test(a_cursor_stays_failed_after_an_overrun),
        cmocka_unit_test(the_checksum_is_the_standard_one),
        cmocka_unit_test(a_quota_refuses_past_its_limit_until_memory_is_freed),
        cmocka_unit_test(growth_survives_failed_allocations),
        cmocka_unit_test(sizes_that_overflow_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
