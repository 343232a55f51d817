/* Writes a delta by its pattern (fast_path.h), as write.c would, eight values at a time. */
#include "codec/fast_path.h"

#if TW_HAS_FAST_PATH
#include "codec/differences.h"

#include "base/memory.h"
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi,bmi2")))

enum { BOUND = 1 << 29 }; /* on the size of sources and drivers */

typedef __m256i vector;

typedef struct row_pair {
    const uint32_t *row, *base;
} row_pair;

AVX2 TW_INLINE vector all(int32_t value) {
    return _mm256_set1_epi32(value);
}

AVX2 TW_INLINE vector load8(const int8_t values[TW_BATCH]) {
    return _mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)values));
}

AVX2 TW_INLINE vector load16(const uint16_t values[TW_BATCH]) {
    return _mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)values));
}

AVX2 TW_INLINE vector load32(const void *values) {
    return _mm256_loadu_si256(values);
}

AVX2 TW_INLINE vector add(vector a, vector b) {
    return _mm256_add_epi32(a, b);
}

AVX2 TW_INLINE vector subtract(vector a, vector b) {
    return _mm256_sub_epi32(a, b);
}

AVX2 TW_INLINE vector is_zero(vector a) {
    return _mm256_cmpeq_epi32(a, all(0));
}

AVX2 TW_INLINE vector choose(vector condition, vector then, vector otherwise) {
    return _mm256_blendv_epi8(otherwise, then, condition);
}

AVX2 TW_INLINE vector pick(vector from, const int8_t places[TW_BATCH]) {
    return _mm256_permutevar8x32_epi32(from, load8(places));
}

AVX2 TW_INLINE vector low_bits(vector values, vector counts) {
    return values & ~_mm256_sllv_epi32(all(-1), counts);
}

AVX2 TW_INLINE vector look_up(const uint32_t *codes, vector places) {
    return _mm256_i32gather_epi32((const int *)codes, places, sizeof *codes);
}

/* Not zero where a number is outside the bound. */
AVX2 TW_INLINE vector excess(vector numbers) {
    return add(numbers, all(BOUND)) & all(-2 * BOUND);
}

AVX2 TW_INLINE vector operands_of(const tw_lane_batch *batch, const uint32_t *row) {
    const int32_t *lanes = (const int32_t *)row;
    const uint8_t *at = batch->at;
    return _mm256_setr_epi32(lanes[at[0]], lanes[at[1]], lanes[at[2]], lanes[at[3]], lanes[at[4]],
                             lanes[at[5]], lanes[at[6]], lanes[at[7]]);
}

/* A float that is too large, or no number, gives INT32_MIN, which is outside the bound. */
AVX2 TW_INLINE vector numbers_of(const tw_lane_batch *batch, vector lanes) {
    vector numbers = subtract(lanes, load32(batch->zero));
    if (!batch->has_floats) return numbers;
    return choose(load8(batch->is_float), _mm256_cvttps_epi32(_mm256_castsi256_ps(lanes)), numbers);
}

/* As tw_guess. Marks `unusual` where 32 bits might not do. */
AVX2 TW_INLINE vector guess(const tw_lane_batch *batch, vector before, vector after, vector factors,
                            vector *unusual) {
    vector even = _mm256_set1_epi64x(1 << (TW_SCALE_BITS - 1)), odd = even;
    *unusual |= (excess(before) | excess(after)) & load8(batch->is_bounded);

    for (const tw_batch_term *term = batch->terms; term < batch->terms + batch->term_count;
         term++) {
        vector sum = add(_mm256_sign_epi32(pick(before, term->source), load8(term->before_sign)),
                         _mm256_sign_epi32(pick(after, term->source), load8(term->after_sign)));
        sum = add(sum, load8(term->constant));
        vector factor = pick(factors, term->factor) |
                        (pick(subtract(after, before), term->timer) & load8(term->timed));
        __m256 roughly = _mm256_mul_ps(_mm256_cvtepi32_ps(sum), _mm256_cvtepi32_ps(factor));
        *unusual |= excess(_mm256_cvttps_epi32(roughly));

        vector driver = _mm256_mullo_epi32(sum, factor), amount = load32(term->amount);
        even = _mm256_add_epi64(even, _mm256_mul_epi32(driver, amount));
        odd = _mm256_add_epi64(
            odd, _mm256_mul_epi32(_mm256_srli_epi64(driver, 32), _mm256_srli_epi64(amount, 32)));
    }
    vector scaled = _mm256_blend_epi32(_mm256_srli_epi64(even, TW_SCALE_BITS),
                                       _mm256_slli_epi64(odd, 32 - TW_SCALE_BITS), 0xAA);
    return add(add(before & load8(batch->keeps_old), load32(batch->centre)), scaled);
}

typedef struct runs {
    vector bits, counts;
} runs;

/* As tw_split_value. Returns the classes. */
AVX2 TW_INLINE vector split(const tw_lane_batch *batch, vector misses, runs *extra) {
    const int32_t fraction_bits = 23, exponent_of_half = 126;
    vector spare = load8(batch->spare_bits);
    misses = _mm256_srav_epi32(_mm256_sllv_epi32(misses, spare), spare);
    vector below = _mm256_srai_epi32(misses, 31), sizes = misses ^ below;

    /* The length is a float's exponent. With a zero after the leading one, it cannot round up. */
    __m256 leading = _mm256_cvtepi32_ps(sizes & ~_mm256_srli_epi32(sizes, 1));
    vector exponents = _mm256_srli_epi32(_mm256_castps_si256(leading), fraction_bits);
    extra->counts = _mm256_subs_epu16(exponents, all(exponent_of_half + 1));
    extra->bits = low_bits(sizes, extra->counts);
    return _mm256_subs_epu16(exponents, all(exponent_of_half)) | (below & all(TW_NEGATIVE_CLASSES));
}

/* As put_value: a key, or else a class, or else the escape. */
AVX2 TW_INLINE runs code_values(const tw_fast_path *path, const tw_lane_batch *batch, row_pair rows,
                                vector factors, vector *unusual) {
    vector values = operands_of(batch, rows.row), after = numbers_of(batch, values);
    vector before = numbers_of(batch, operands_of(batch, rows.base));

    runs rest;
    vector misses = subtract(after, guess(batch, before, after, factors, unusual));
    vector codes = look_up(path->codes, add(load16(batch->classes), split(batch, misses, &rest)));
    if (batch->has_floats) {
        vector whole = _mm256_castps_si256(_mm256_cvtepi32_ps(after));
        codes &= _mm256_cmpeq_epi32(whole, values) | ~load8(batch->is_whole);
    }

    vector escaped = is_zero(codes), plain_bits = load8(batch->plain_bits);
    codes |= load16(batch->escape) & escaped;
    rest.bits = choose(escaped, low_bits(values, plain_bits), rest.bits);
    rest.counts = choose(escaped, plain_bits, rest.counts);

    if (batch->has_keys) {
        vector hashes = _mm256_mullo_epi32(values, load32(batch->multiplier));
        hashes = _mm256_srli_epi32(hashes, TW_FAST_HASH_SHIFT) & load16(batch->bucket_mask);
        vector places = add(load16(batch->buckets), add(hashes, hashes));
        vector keyed = look_up(path->codes + 1, places) &
                       _mm256_cmpeq_epi32(look_up(path->codes, places), values);
        vector unkeyed = is_zero(keyed);
        codes = keyed | (codes & unkeyed);
        rest = (runs){rest.bits & unkeyed, rest.counts & unkeyed};
    }

    vector lengths = codes & all((1 << TW_LENGTH_BITS) - 1), counts = add(lengths, rest.counts);
    *unusual |= _mm256_cmpgt_epi32(counts, all(32));
    return (runs){_mm256_srli_epi32(codes, TW_LENGTH_BITS) | _mm256_sllv_epi32(rest.bits, lengths),
                  counts};
}

/* These three are of four runs, in 64 bits each. */
AVX2 TW_INLINE runs evens(runs of) {
    const vector low = _mm256_set1_epi64x(UINT32_MAX);
    return (runs){of.bits & low, of.counts & low};
}

AVX2 TW_INLINE runs odds(runs of) {
    return (runs){_mm256_srli_epi64(of.bits, 32), _mm256_srli_epi64(of.counts, 32)};
}

AVX2 TW_INLINE runs join(runs first, runs second) {
    return (runs){first.bits | _mm256_sllv_epi64(second.bits, first.counts),
                  add(first.counts, second.counts)};
}

AVX2 TW_INLINE bool put_batch(tw_bit_writer *out, const tw_fast_path *path,
                              const tw_lane_batch *batch, row_pair rows, vector factors) {
    vector unusual = all(0);
    runs masks = {load32(batch->masks), load8(batch->mask_bits)};
    runs values = code_values(path, batch, rows, factors, &unusual);
    runs pairs = join(join(evens(masks), evens(values)), join(odds(masks), odds(values)));
    unusual |= _mm256_cmpgt_epi32(pairs.counts, all(TW_BITS_AT_ONCE));
    if (!_mm256_testz_si256(unusual, unusual)) return false;

    runs fours = join(pairs, (runs){_mm256_srli_si256(pairs.bits, 8), /* in places 0 and 2 */
                                    _mm256_srli_si256(pairs.counts, 8)});
    uint32_t first = (uint32_t)fours.counts[0], count = first + (uint32_t)fours.counts[2];
    if (count <= TW_BITS_AT_ONCE) {
        tw_put_bits(out, (uint64_t)fours.bits[0] | (uint64_t)fours.bits[2] << first, count);
        return true;
    }
    for (int i = 0; i < TW_BATCH / 2; i++)
        tw_put_bits(out, (uint64_t)pairs.bits[i], (uint32_t)pairs.counts[i]);
    return true;
}

AVX2 TW_INLINE uint64_t differences(row_pair rows, uint32_t at) {
    vector same = _mm256_cmpeq_epi32(load32(rows.row + at), load32(rows.base + at));
    return (uint64_t)(_mm256_movemask_ps(_mm256_castsi256_ps(same)) ^ 0xFF) << at;
}

/* Stops at the last public lane, since what follows is often in another cache line. */
AVX2 TW_INLINE uint64_t changes_of(const tw_fast_shape *shape, row_pair rows) {
    if (shape->words < TW_BATCH)
        return tw_differences(rows.row, rows.base, shape->words) & shape->public_lanes;

    uint32_t last = shape->words - TW_BATCH;
    uint64_t changes = differences(rows, last); /* which may overlap the others */
    for (uint32_t at = 0; at < last; at += TW_BATCH) changes |= differences(rows, at);
    return changes & shape->public_lanes;
}

AVX2 bool tw_fast_path_write(tw_bit_writer *writer, const tw_codebook *codebook,
                             const tw_delta *delta) {
    const tw_fast_path *path = codebook->fast_path;
    const tw_layout *layout = codebook->plan.layout;
    if (!tw_fast_path_covers(layout, delta)) return false;

    uint32_t place = tw_fast_shape_place(path, layout, delta->row);
    const tw_fast_shape *shape = &path->shapes[place];
    const row_pair rows = {delta->row, delta->spawn ? shape->defaults : delta->base};
    const uint64_t changes = changes_of(shape, rows) | delta->spawn;
    const tw_fast_pattern *pattern = &path->patterns[tw_fast_pattern_place(path, place, changes)];
    if (!pattern->batch_count || (delta->owned && shape->has_private)) return false;

    int32_t age = delta->spawn ? 0 : (int32_t)delta->age;
    int32_t tick = (int32_t)TW_MIN(delta->tick, BOUND);
    vector factors = _mm256_setr_epi32(0, 1, age, tick, 0, 0, 0, 0);
    tw_bit_writer out = *writer;
    for (uint32_t i = 0; i < pattern->batch_count; i++)
        if (!put_batch(&out, path, &path->batches[pattern->first_batch + i], rows, factors))
            return false;

    if (out.at - writer->at > shape->raw_bits[delta->spawn]) return false;
    writer->at = out.at;
    writer->pending = out.pending;
    return true;
}
#else
bool tw_fast_path_write(tw_bit_writer *writer, const tw_codebook *codebook, const tw_delta *delta) {
    (void)writer, (void)codebook, (void)delta;
    return false;
}
#endif
