/* Numbers as text, the same in every locale. */
#ifndef TW_BASE_NUMBER_H
#define TW_BASE_NUMBER_H

#include <tickwire/base.h>

TW_BEGIN_API

/* Room for any number that is printed here, with its zero. */
enum { TW_NUMBER_TEXT_SIZE = 32 };

/* Each writes at most TW_NUMBER_TEXT_SIZE bytes, and returns the length. */
size_t tw_uint_print(uint64_t value, char *out);
size_t tw_int_print(int64_t value, char *out);
/* The fewest digits that read back as the same double or, if `single`, as the same float. Whole
 * numbers below 2^53 are written out in full. */
size_t tw_float_print(double value, bool single, char *out);

/* Each takes the whole text, and is false if that is no such number or the number overflows. */
bool tw_uint_parse(const char *text, uint64_t *out);
bool tw_int_parse(const char *text, int64_t *out);
/* Decimals with an optional exponent, "inf" and "nan". */
bool tw_float_parse(const char *text, double *out);

TW_END_API
#endif
