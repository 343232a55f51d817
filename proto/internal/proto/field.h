/* One field's value in a struct. Nothing here assumes that the struct is aligned. */
#ifndef TW_PROTO_FIELD_H
#define TW_PROTO_FIELD_H

#include <tickwire/schema.h>

#include <string.h>

TW_BEGIN_API

/* A signed integer comes back sign-extended. */
static inline uint64_t tw_integer_load(const void *from, size_t size, bool is_signed) {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    switch (size) {
    case sizeof u8: memcpy(&u8, from, size); return is_signed ? (uint64_t)(int8_t)u8 : u8;
    case sizeof u16: memcpy(&u16, from, size); return is_signed ? (uint64_t)(int16_t)u16 : u16;
    case sizeof u32: memcpy(&u32, from, size); return is_signed ? (uint64_t)(int32_t)u32 : u32;
    default: memcpy(&u64, from, sizeof u64); return u64;
    }
}

static inline void tw_integer_store(void *to, size_t size, uint64_t value) {
    switch (size) {
    case sizeof(uint8_t): memcpy(to, &(uint8_t){(uint8_t)value}, size); break;
    case sizeof(uint16_t): memcpy(to, &(uint16_t){(uint16_t)value}, size); break;
    case sizeof(uint32_t): memcpy(to, &(uint32_t){(uint32_t)value}, size); break;
    default: memcpy(to, &value, sizeof value); break;
    }
}

/* The bits of a field of 1, 2, 4 or 8 bytes, not sign-extended. `value` is the whole struct. */
static inline uint64_t tw_field_bits(const tw_field *field, const void *value) {
    return tw_integer_load((const char *)value + field->offset, field->size, false);
}

static inline void tw_field_set_bits(const tw_field *field, void *value, uint64_t bits) {
    tw_integer_store((char *)value + field->offset, field->size, bits);
}

/* Whether entities hold it: a component, a tag or a singleton. */
static inline bool tw_type_is_component(const tw_type *type) {
    return type->role != TW_ROLE_INPUT && type->role != TW_ROLE_EVENT;
}

static inline double tw_float_load(const void *from, size_t size) {
    float narrow;
    double wide;
    if (size == sizeof narrow) {
        memcpy(&narrow, from, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, from, sizeof wide);
    return wide;
}

static inline void tw_float_store(void *to, size_t size, double value) {
    if (size == sizeof(float)) {
        memcpy(to, &(float){(float)value}, sizeof(float));
    } else {
        memcpy(to, &value, sizeof value);
    }
}

/* The bytes of a float or an integer field, as a number. */
static inline double tw_number_load(const tw_field *field, const void *from) {
    if (field->kind == TW_KIND_FLOAT) return tw_float_load(from, field->size);
    uint64_t whole = tw_integer_load(from, field->size, field->kind == TW_KIND_INT);
    return field->kind == TW_KIND_INT ? (double)(int64_t)whole : (double)whole;
}

/* The value as a float of `size` bytes would hold it. */
static inline double tw_float_narrow(double value, size_t size) {
    if (size != sizeof(float)) return value;
    volatile float narrow = (float)value; /* gcc 12's vectoriser drops a pair of bare casts */
    return narrow;
}

/* Gives an integer field the whole range of its kind and size. */
static inline void tw_field_widen(tw_field *field) {
    field->int_span = UINT64_MAX >> (64 - 8 * field->size);
    field->int_min = field->kind == TW_KIND_INT ? -(int64_t)(field->int_span / 2) - 1 : 0;
}

/* Prints an integer as the field's kind reads it, into TW_NUMBER_TEXT_SIZE bytes. */
size_t tw_field_print_integer(const tw_field *field, uint64_t value, char *out);

TW_END_API
#endif
