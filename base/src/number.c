/* Numbers as text. The C library does the hard conversions, but is never shown a decimal point,
 * which is all that a locale changes: a float passes through it as digits and an exponent. */
#include "base/number.h"

#include "base/memory.h"
#include "base/text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PARSED_DIGITS = 400,
    MAX_PARSED_EXPONENT = 100000,
    MAX_LEADING_ZEROS = 5, /* smaller numbers take an exponent */
    MAX_WHOLE_DIGITS = 17  /* and so do larger ones */
};

/* Whole numbers below this, and these powers, are exact doubles, so their quotient is correctly
 * rounded. */
static const double EXACT_LIMIT = 0x1p53;
static const double POWERS_OF_TEN[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

/* digits * 10^exponent */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

size_t tw_uint_print(uint64_t value, char *out) {
    size_t length = 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10) length++;

    out[length] = '\0';
    for (size_t i = length; i-- > 0; value /= 10) out[i] = (char)('0' + value % 10);
    return length;
}

size_t tw_int_print(int64_t value, char *out) {
    if (value >= 0) return tw_uint_print((uint64_t)value, out);
    out[0] = '-';
    return 1 + tw_uint_print(0 - (uint64_t)value, out + 1);
}

/* `text` holds digits, and has room for an exponent after them. */
static double scale_digits(char *text, size_t length, int64_t exponent) {
    text[length] = 'e';
    tw_int_print(exponent, text + length + 1);
    return strtod(text, NULL);
}

static bool reads_back(double read, double value, bool single) {
    return single ? (float)read == (float)value : read == value;
}

static decimal round_to_digits(double value, int count) {
    char text[2 * TW_NUMBER_TEXT_SIZE];
    snprintf(text, sizeof text, "%.*e", count - 1, value);

    decimal rounded = {0};
    const char *c = text;
    for (; *c != 'e'; c++) {
        if (is_digit(*c)) rounded.digits = rounded.digits * 10 + (uint64_t)(*c - '0');
    }
    rounded.exponent = (int)strtol(c + 1, NULL, 10) - (count - 1);
    return rounded;
}

/* For a positive, finite value. */
static decimal shortest_decimal(double value, bool single) {
    int count = 1;
    for (int places = 0; places < (int)TW_COUNT(POWERS_OF_TEN); places++) {
        double scaled = value * POWERS_OF_TEN[places];
        if (scaled >= EXACT_LIMIT) {
            if (places > 0) count = DBL_DIG; /* all shorter ones have been tried */
            break;
        }

        uint64_t digits = (uint64_t)rint(scaled);
        if (reads_back((double)digits / POWERS_OF_TEN[places], value, single)) {
            return (decimal){digits, -places};
        }
    }

    for (;; count++) {
        decimal rounded = round_to_digits(value, count);
        char text[2 * TW_NUMBER_TEXT_SIZE];
        double read = scale_digits(text, tw_uint_print(rounded.digits, text), rounded.exponent);
        if (count == DBL_DECIMAL_DIG || reads_back(read, value, single)) return rounded;
    }
}

static size_t print_decimal(decimal number, char *out) {
    char digits[TW_NUMBER_TEXT_SIZE];
    int count = (int)tw_uint_print(number.digits, digits);
    int point = count + number.exponent; /* how many digits stand before it */

    bool scientific = point < -MAX_LEADING_ZEROS || point > MAX_WHOLE_DIGITS;
    int exponent = scientific ? point - 1 : 0;
    point -= exponent;

    size_t length = 0;
    for (int i = TW_MIN(0, point - 1); i < TW_MAX(count, point); i++) {
        if (i == point) out[length++] = '.';
        out[length++] = (char)(i >= 0 && i < count ? digits[i] : '0');
    }
    out[length] = '\0';
    if (!scientific) return length;

    out[length++] = 'e';
    return length + tw_int_print(exponent, out + length);
}

size_t tw_float_print(double value, bool single, char *out) {
    size_t sign = signbit(value) && !isnan(value) ? 1 : 0;
    out[0] = '-';
    out += sign;
    value = fabs(value);

    if (!isfinite(value)) {
        memcpy(out, isnan(value) ? "nan" : "inf", sizeof "inf");
        return sign + strlen(out);
    }
    if (value < EXACT_LIMIT && value == (double)(int64_t)value) {
        return sign + tw_uint_print((uint64_t)value, out);
    }
    return sign + print_decimal(shortest_decimal(value, single), out);
}

/* Steps over a sign, and says whether it was a minus. */
static bool take_sign(const char **text) {
    char first = **text;
    if (first == '-' || first == '+') ++*text;
    return first == '-';
}

static bool parse_digits(const char *text, uint64_t *out) {
    uint64_t value = 0;
    do {
        if (!is_digit(*text)) return false;
        uint64_t digit = (uint64_t)(*text - '0');
        if (value > (UINT64_MAX - digit) / 10) return false;
        value = value * 10 + digit;
    } while (*++text);

    *out = value;
    return true;
}

bool tw_uint_parse(const char *text, uint64_t *out) {
    return !take_sign(&text) && parse_digits(text, out);
}

bool tw_int_parse(const char *text, int64_t *out) {
    bool negative = take_sign(&text);
    uint64_t magnitude = 0;
    if (!parse_digits(text, &magnitude) || magnitude > (uint64_t)INT64_MAX + negative) return false;

    *out = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

static bool parse_magnitude(const char *text, double *out) {
    char digits[MAX_PARSED_DIGITS + TW_NUMBER_TEXT_SIZE];
    size_t count = 0;
    int64_t places = 0;
    double whole = 0;
    for (bool after_point = false; is_digit(*text) || (*text == '.' && !after_point); text++) {
        if (*text == '.') {
            after_point = true;
            continue;
        }
        if (count == MAX_PARSED_DIGITS) return false;
        digits[count++] = *text;
        whole = whole * 10 + (*text - '0');
        places += after_point;
    }

    int64_t exponent = 0;
    bool ends_well = *text == 'e' || *text == 'E' ? tw_int_parse(text + 1, &exponent) : !*text;
    if (count == 0 || !ends_well) return false;
    if (exponent < -MAX_PARSED_EXPONENT || exponent > MAX_PARSED_EXPONENT) return false;

    bool exact = exponent == 0 && whole < EXACT_LIMIT && places < (int)TW_COUNT(POWERS_OF_TEN);
    *out = exact ? whole / POWERS_OF_TEN[places] : scale_digits(digits, count, exponent - places);
    return isfinite(*out);
}

bool tw_float_parse(const char *text, double *out) {
    bool negative = take_sign(&text);
    double magnitude = 0;
    if (!parse_magnitude(text, &magnitude)) {
        bool infinite = tw_same_word(text, "inf") || tw_same_word(text, "infinity");
        if (!infinite && !tw_same_word(text, "nan")) return false;
        magnitude = infinite ? INFINITY : NAN;
    }

    *out = negative ? -magnitude : magnitude;
    return true;
}
