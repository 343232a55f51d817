/* Bit streams. Bits fill each byte from its least significant end, and a value's low bit goes
 * first. Neither end checks as it goes: the caller asks once, when it has written or read. */
#ifndef TW_BASE_BITS_H
#define TW_BASE_BITS_H

#include <string.h>
#include <tickwire/base.h>

enum {
    TW_BITS_SLACK = 8, /* bytes that a writer may scribble on beyond its capacity */
    TW_BITS_AT_ONCE = 56
};

/* The bits that `value` needs: none for 0. */
static inline uint32_t tw_bit_length(uint32_t value) {
#ifdef __GNUC__
    return 63 ^ (uint32_t)__builtin_clzll((uint64_t)value << 1 | 1);
#else
    uint32_t length = 0;
    for (; value; value >>= 1) length++;
    return length;
#endif
}

/* The place of the lowest bit that is set. `value` is not 0. */
static inline uint32_t tw_lowest_bit(uint32_t value) {
#ifdef __GNUC__
    return (uint32_t)__builtin_ctz(value);
#else
    return tw_bit_length(value & (0 - value)) - 1;
#endif
}

/* `count` is below 64. */
static inline uint64_t tw_low_bits(uint64_t value, uint32_t count) {
    return value & ((UINT64_C(1) << count) - 1);
}

static inline uint64_t tw_little_endian(uint64_t word) {
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    return __builtin_bswap64(word);
#else
    return word;
#endif
}

/* Starts as {.data, .capacity}, where `data` has TW_BITS_SLACK bytes more than `capacity`. Past its
 * capacity a writer only counts. To take back what was written, assign an earlier copy. */
typedef struct tw_bit_writer {
    uint8_t *data;
    size_t capacity;
    size_t at;        /* the bits written */
    uint64_t pending; /* those of them that do not yet fill a byte */
} tw_bit_writer;

/* `value` fits in `count` bits, which are at most TW_BITS_AT_ONCE. */
static inline void tw_put_bits(tw_bit_writer *writer, uint64_t value, uint32_t count) {
    size_t byte = writer->at / 8;
    uint32_t used = (uint32_t)(writer->at % 8);
    uint64_t word = writer->pending | value << used;
    uint64_t stored = tw_little_endian(word);

    writer->at += count;
    writer->pending = word >> ((used + count) & ~7u);
    memcpy(writer->data + (byte < writer->capacity ? byte : writer->capacity), &stored, 8);
}

/* Elias's gamma code of value + 1: a zero for each bit after its first, a one, then those bits. */
static inline void tw_put_gamma(tw_bit_writer *writer, uint32_t value) {
    uint64_t number = (uint64_t)value + 1;
    uint32_t extra = tw_bit_length((uint32_t)(number >> 1));
    tw_put_bits(writer, UINT64_C(1) << extra, extra + 1);
    tw_put_bits(writer, tw_low_bits(number, extra), extra);
}

/* Appends the first `count` bits of another writer's finished data, reading into its slack. */
static inline void tw_put_stream(tw_bit_writer *writer, const uint8_t *data, size_t count) {
    uint64_t word;
    for (; count > TW_BITS_AT_ONCE; count -= TW_BITS_AT_ONCE, data += TW_BITS_AT_ONCE / 8) {
        memcpy(&word, data, 8);
        tw_put_bits(writer, tw_low_bits(tw_little_endian(word), TW_BITS_AT_ONCE), TW_BITS_AT_ONCE);
    }
    memcpy(&word, data, 8);
    tw_put_bits(writer, tw_low_bits(tw_little_endian(word), (uint32_t)count), (uint32_t)count);
}

/* Pads with zeros to a whole byte and returns the size: above the capacity if it did not fit. */
static inline size_t tw_bits_finish(tw_bit_writer *writer) {
    tw_put_bits(writer, 0, (uint32_t)((8 - writer->at % 8) % 8));
    return writer->at / 8;
}

/* Starts as {.data, .size}, and needs no slack. Past the end it reads zeros. */
typedef struct tw_bit_reader {
    const uint8_t *data;
    size_t size;
    size_t at;    /* the bits taken */
    bool invalid; /* set by whoever reads something that cannot be */
} tw_bit_reader;

static inline bool tw_bits_failed(const tw_bit_reader *reader) {
    return reader->invalid || reader->at > reader->size * 8;
}

/* At least the next TW_BITS_AT_ONCE bits, which stay untaken. */
static inline uint64_t tw_peek_bits(const tw_bit_reader *reader) {
    size_t byte = reader->at / 8;
    uint64_t word = 0;
    if (byte + 8 <= reader->size) {
        memcpy(&word, reader->data + byte, 8);
        word = tw_little_endian(word);
    } else {
        for (size_t i = reader->size; i > byte; i--) word = word << 8 | reader->data[i - 1];
    }
    return word >> reader->at % 8;
}

/* `count` is at most 32. */
static inline uint32_t tw_take_bits(tw_bit_reader *reader, uint32_t count) {
    uint32_t value = (uint32_t)tw_low_bits(tw_peek_bits(reader), count);
    reader->at += count;
    return value;
}

static inline uint32_t tw_take_gamma(tw_bit_reader *reader) {
    uint32_t start = (uint32_t)tw_peek_bits(reader);
    uint32_t extra = start ? tw_lowest_bit(start) : 32;
    reader->at += extra;

    bool marked = tw_take_bits(reader, 1);
    uint64_t value = (UINT64_C(1) << extra) + tw_take_bits(reader, extra) - 1;
    if (marked && value <= UINT32_MAX) return (uint32_t)value;
    reader->invalid = true;
    return 0;
}

/* Whether all went well, and nothing is left but the zeros that tw_bits_finish adds. */
static inline bool tw_bits_ended(const tw_bit_reader *reader) {
    return !tw_bits_failed(reader) && reader->size * 8 - reader->at < 8 && !tw_peek_bits(reader);
}

#endif
