/* A rotation as lanes: which of its four parts is largest, then the other three, none of which can
 * pass the square root of a half. The largest is made positive, and rebuilt from the unit length.
 */
#include "layout/packing.h"

#include "base/memory.h"

#include <string.h>

enum { PARTS = 4 };

static const double PART_LIMIT = 0.70710678118654752440;

typedef struct rotation {
    float parts[PARTS];
} rotation;

static rotation from_quat(tw_quat q) {
    return (rotation){{q.x, q.y, q.z, q.w}};
}

static double lane_of_zero(uint32_t bits) {
    return tw_quat_lane_max(bits) / 2.0;
}

static void encode(rotation r, uint32_t omitted, uint32_t bits, uint32_t *lanes) {
    double zero = lane_of_zero(bits);
    double scale = (r.parts[omitted] < 0 ? -zero : zero) / PART_LIMIT;
    *lanes++ = omitted;
    for (uint32_t i = 0; i < PARTS; i++) {
        if (i == omitted) continue;
        double half_up = r.parts[i] * scale + zero + 0.5;
        *lanes++ = (uint32_t)TW_MAX(0, TW_MIN(half_up, 2 * zero));
    }
}

tw_quat tw_quat_unpack(const uint32_t *lanes, uint32_t bits) {
    uint32_t omitted = *lanes++ % PARTS;
    double zero = lane_of_zero(bits);
    float parts[PARTS] = {0};
    double rest = 1;
    for (uint32_t i = 0; i < PARTS; i++) {
        if (i == omitted) continue;
        double part = (TW_MIN(*lanes, 2 * zero) - zero) / zero * PART_LIMIT;
        lanes++;
        parts[i] = (float)part;
        rest -= part * part;
    }

    if (rest > 0) parts[omitted] = (float)sqrt(rest);
    tw_quat q = {parts[0], parts[1], parts[2], parts[3]};
    return rest > 0 ? q : tw_quat_normalize(q);
}

/* Rounding can change which part is largest, by a few steps at most. */
static bool is_near_largest(rotation r, uint32_t part, uint32_t largest, uint32_t bits) {
    return fabsf(r.parts[part]) >= fabsf(r.parts[largest]) - 4 * PART_LIMIT / lane_of_zero(bits);
}

static uint32_t largest_part(rotation r) {
    uint32_t largest = 0;
    for (uint32_t i = 1; i < PARTS; i++) {
        if (fabsf(r.parts[i]) > fabsf(r.parts[largest])) largest = i;
    }
    return largest;
}

/* Finds the first lanes that unpack to exactly `q`, if there are any. */
static bool encode_exactly(tw_quat q, uint32_t bits, uint32_t *lanes) {
    rotation r = from_quat(q);
    uint32_t largest = largest_part(r);
    for (uint32_t omitted = 0; omitted < PARTS; omitted++) {
        if (!is_near_largest(r, omitted, largest, bits)) continue;

        uint32_t tried[TW_QUAT_LANES];
        encode(r, omitted, bits, tried);
        tw_quat back = tw_quat_unpack(tried, bits);
        if (back.x == q.x && back.y == q.y && back.z == q.z && back.w == q.w) {
            memcpy(lanes, tried, sizeof tried);
            return true;
        }
    }
    return false;
}

bool tw_quat_pack(tw_quat q, uint32_t bits, uint32_t *lanes) {
    double size = (double)fabsf(q.x) + fabsf(q.y) + fabsf(q.z) + fabsf(q.w);
    bool valid = size > 0 && isfinite(size);

    rotation unit = from_quat(tw_quat_normalize(q));
    uint32_t largest = largest_part(unit);
    encode(unit, largest, bits, lanes);

    uint32_t rivals = 0;
    for (uint32_t i = 0; i < PARTS; i++) rivals += is_near_largest(unit, i, largest, bits);

    /* Near a tie, the unpacked rotation might leave out another part and round differently. So one
     * that is already on the grid stays there, and any other takes the lanes its rounding would. */
    if (rivals > 1 && !encode_exactly(q, bits, lanes)) {
        encode_exactly(tw_quat_unpack(lanes, bits), bits, lanes);
    }
    return valid;
}
