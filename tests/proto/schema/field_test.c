/* Numbers and fields as text. */
#include "every.h"
#include "schemas.h"

#include "base/memory.h"
#include "base/number.h"

#include <float.h>

TEST(floats_print_with_the_fewest_digits) {
    static const struct {
        double value;
        bool single;
        const char *text;
    } cases[] = {{0, false, "0"},
                 {-0.0, false, "-0"},
                 {-1200, true, "-1200"},
                 {0.1f, true, "0.1"},
                 {0.1f, false, "0.10000000149011612"},
                 {0.1 + 0.2, false, "0.30000000000000004"},
                 {0.000015, false, "0.000015"},
                 {1.5e-7, false, "1.5e-7"},
                 {1e16, false, "10000000000000000"},
                 {1e23, false, "1e23"},
                 {5e-324, false, "5e-324"},
                 {FLT_MAX, true, "3.4028235e38"},
                 {-INFINITY, true, "-inf"},
                 {NAN, false, "nan"}};
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        char text[TW_NUMBER_TEXT_SIZE];
        size_t length = tw_float_print(cases[i].value, cases[i].single, text);
        assert_string_equal(text, cases[i].text);
        assert_int_equal(length, strlen(text));
    }
}

TEST(any_float_reads_back_exactly_here_and_in_the_c_library) {
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        uint64_t bits = tw_random_next(&seed);
        double wide;
        memcpy(&wide, &bits, sizeof wide);
        if (i % 4 < 2) wide = (double)(int32_t)bits / pow(10, i % 23);
        bool single = i % 2;
        double value = single ? (float)wide : wide;
        if (isnan(value)) continue;

        char text[TW_NUMBER_TEXT_SIZE];
        double read = 0;
        tw_float_print(value, single, text);
        assert_true(tw_float_parse(text, &read));
        assert_true((single ? (float)read : read) == value);
        assert_true((single ? strtof(text, NULL) : strtod(text, NULL)) == value);
    }
}

TEST(malformed_numbers_are_refused) {
    const char *const texts[] = {"",      "-",    ".",  "1,5", "1.2.3", "1e",
                                 "1e999", "0x10", " 1", "1 ",  "--1"};
    for (size_t i = 0; i < TW_COUNT(texts); i++) {
        assert_false(tw_float_parse(texts[i], &(double){0}));
        assert_false(tw_int_parse(texts[i], &(int64_t){0}));
    }
    assert_false(tw_int_parse("9223372036854775808", &(int64_t){0}));
    assert_false(tw_uint_parse("18446744073709551616", &(uint64_t){0}));
    assert_false(tw_uint_parse("-1", &(uint64_t){0}));
}

TEST(fields_read_what_they_print_and_explain_what_they_refuse) {
    static const struct {
        tw_type_id type;
        bool valid;
        const char *field, *text, *answer;
    } cases[] = {
        {EVERY_NUMBERS, true, "flag", "Yes", "1"},
        {EVERY_NUMBERS, true, "flag", "FALSE", "0"},
        {EVERY_NUMBERS, false, "flag", "2", "true, false"},
        {EVERY_NUMBERS, true, "tiny", "-100", "-100"},
        {EVERY_NUMBERS, false, "tiny", "0", "from -100 to -5"},
        {EVERY_NUMBERS, true, "huge", "18446744073709551615", "18446744073709551615"},
        {EVERY_NUMBERS, false, "word", "4294967296", "to 4294967295"},
        {EVERY_NUMBERS, true, "exact", "+.50E1", "5"},
        {EVERY_NUMBERS, true, "exact", "NaN", "nan"},
        {EVERY_NUMBERS, false, "exact", "1e39", "fits an f32"},
        {EVERY_NUMBERS, true, "uneven", "1.27", "1.27"},
        {EVERY_NUMBERS, false, "uneven", "nan", "from -0.35 to 1.27"},
        {EVERY_TRANSFORM, true, "turn", "0, 0.6, 0, -0.8", "0 0.6 0 -0.8"},
        {EVERY_TRANSFORM, false, "turn", "0 0 1", "four numbers"},
        {EVERY_PROFILE, true, "team", "darkgreen", "DarkGreen"},
        {EVERY_PROFILE, true, "team", "1", "Blue"},
        {EVERY_PROFILE, false, "team", "Bleu", "did you mean 'Blue'"},
        {EVERY_PROFILE, true, "titles[1]", "a,\"", "a,\""},
        {EVERY_PROFILE, false, "titles[1]", "four", "at most 3 bytes"},
        {EVERY_DAMAGE, true, "victim", "12:4294967295", "12:4294967295"},
        {EVERY_DAMAGE, true, "victim", "0:0", "0:0"},
        {EVERY_DAMAGE, false, "victim", "12:0", "index:generation"},
        {EVERY_DAMAGE, false, "victim", "12", "index:generation"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        const tw_type *type = tw_schema_type(&every_schema, cases[i].type);
        const tw_field *field = tw_type_field(type, cases[i].field);
        static const uint8_t untouched[sizeof(every_numbers)];
        uint8_t value[sizeof untouched] = {0};
        tw_error err;
        tw_result result = tw_field_parse(field, cases[i].text, value, &err);
        assert_int_equal(result, cases[i].valid ? TW_OK : TW_ERR_FORMAT);

        if (cases[i].valid) {
            char text[64];
            size_t length = tw_field_print(field, value, text, sizeof text);
            assert_string_equal(text, cases[i].answer);
            assert_int_equal(tw_field_print(field, value, text, 1), length);
            assert_string_equal(text, "");
        } else {
            assert_contains(err.message, cases[i].answer);
            assert_memory_equal(value, untouched, sizeof value);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_print_with_the_fewest_digits),
        cmocka_unit_test(any_float_reads_back_exactly_here_and_in_the_c_library),
        cmocka_unit_test(malformed_numbers_are_refused),
        cmocka_unit_test(fields_read_what_they_print_and_explain_what_they_refuse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
