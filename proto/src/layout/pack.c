/* Structs to lanes and back. Capture runs this for every component of every entity each tick, so
 * each method is a case whose size is a constant. */
#include "layout/packing.h"
#include "proto/field.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "proto/layout.h"

static const double TURN = 2 * 3.14159265358979323846;

/* Each pack_ function is false when it had to clamp. */

static inline bool pack_integer(const tw_packing *packing, const uint8_t *from, size_t size,
                                bool is_signed, uint32_t *lanes) {
    uint64_t value = tw_integer_load(from, size, is_signed);
    uint64_t min = packing->range.min;
    uint64_t above_min = value - min;
    bool fits = above_min <= packing->range.span;
    if (!fits) {
        bool below = is_signed ? (int64_t)value < (int64_t)min : value < min;
        above_min = below ? 0 : packing->range.span;
    }

    lanes[0] = (uint32_t)above_min;
    if (size == sizeof(uint64_t) && packing->lane_count > 1) lanes[1] = (uint32_t)(above_min >> 32);
    return fits;
}

static inline void unpack_integer(const tw_packing *packing, const uint32_t *lanes, size_t size,
                                  uint8_t *to) {
    uint64_t above_min = lanes[0];
    if (size == sizeof(uint64_t) && packing->lane_count > 1) above_min |= (uint64_t)lanes[1] << 32;
    tw_integer_store(to, size, packing->range.min + TW_MIN(above_min, packing->range.span));
}

static inline bool pack_ranged(const tw_quantizer *grid, double value, const uint32_t *fallback,
                               uint32_t *lane) {
    if (value > grid->min && value < grid->max) {
        *lane = tw_quantizer_nearest(grid, value);
        return true;
    }
    *lane = value <= grid->min ? 0 : value >= grid->max ? grid->top : *fallback;
    return value == grid->min || value == grid->max;
}

static inline bool pack_angle(double angle, uint32_t bits, const uint32_t *fallback,
                              uint32_t *lane) {
    if (!isfinite(angle)) {
        *lane = *fallback;
        return false;
    }

    double turns = angle * (1 / TURN);
    if (fabs(turns) >= 1) turns -= floor(turns);
    uint32_t points = UINT32_C(1) << bits;
    double half_up = (turns + 1) * points + 0.5; /* a turn on, so that cutting rounds down */
    *lane = (uint32_t)half_up & (points - 1);
    return true;
}

/* From -pi up to but not including pi. */
static inline double unpack_angle(uint32_t lane, uint32_t bits) {
    uint32_t points = UINT32_C(1) << bits;
    double turns = (double)(lane & (points - 1)) / points;
    return (turns < 0.5 ? turns : turns - 1) * TURN;
}

/* An id that can name nothing at the other end becomes none. */
static inline tw_entity shared_entity(tw_entity entity) {
    bool shared = tw_entity_generation(entity) > 0 && tw_entity_index(entity) < TW_LOCAL_INDEX;
    return shared ? entity : 0;
}

static inline bool pack_entity(tw_entity entity, uint32_t *lanes) {
    tw_entity shared = shared_entity(entity);
    lanes[0] = tw_entity_index(shared);
    lanes[1] = tw_entity_generation(shared);
    return shared == entity;
}

static bool pack_string(const tw_packing *packing, const uint8_t *from, uint32_t *lanes) {
    const uint8_t *end = memchr(from, 0, packing->size);
    size_t length = end ? (size_t)(end - from) : packing->size - 1;
    for (size_t i = 0, at = 0; i < packing->lane_count; i++, at += sizeof *lanes) {
        size_t size = at < length ? TW_MIN(length - at, sizeof *lanes) : 0;
        lanes[i] = (uint32_t)tw_load_uint(from + at, size);
    }
    return end != NULL;
}

static void unpack_string(const tw_packing *packing, const uint32_t *lanes, uint8_t *to) {
    size_t length = 0;
    for (; length < packing->size - 1; length++) {
        to[length] = (uint8_t)(lanes[length / sizeof *lanes] >> (length % sizeof *lanes * 8));
        if (!to[length]) break;
    }
    memset(to + length, 0, packing->size - length);
}

static inline bool pack_field(const tw_packing *packing, const uint8_t *from,
                              const uint32_t *fallback, uint32_t *lanes) {
    switch (packing->method) {
    case TW_PACK_WORD: memcpy(lanes, from, sizeof *lanes); return true;
    case TW_PACK_BOOL: *lanes = *from != 0; return true;
    case TW_PACK_I8: return pack_integer(packing, from, 1, true, lanes);
    case TW_PACK_I16: return pack_integer(packing, from, 2, true, lanes);
    case TW_PACK_I32: return pack_integer(packing, from, 4, true, lanes);
    case TW_PACK_I64: return pack_integer(packing, from, 8, true, lanes);
    case TW_PACK_U8: return pack_integer(packing, from, 1, false, lanes);
    case TW_PACK_U16: return pack_integer(packing, from, 2, false, lanes);
    case TW_PACK_U32: return pack_integer(packing, from, 4, false, lanes);
    case TW_PACK_U64: return pack_integer(packing, from, 8, false, lanes);
    case TW_PACK_RANGED_F32:
        return pack_ranged(&packing->grid, tw_float_load(from, sizeof(float)), fallback, lanes);
    case TW_PACK_RANGED_F64:
        return pack_ranged(&packing->grid, tw_float_load(from, sizeof(double)), fallback, lanes);
    case TW_PACK_ANGLE:
        return pack_angle(tw_float_load(from, sizeof(float)), packing->bits, fallback, lanes);
    case TW_PACK_QUAT: {
        tw_quat q;
        memcpy(&q, from, sizeof q);
        return tw_quat_pack(q, packing->bits, lanes);
    }
    case TW_PACK_ENTITY: return pack_entity(tw_integer_load(from, sizeof(tw_entity), false), lanes);
    case TW_PACK_STRING: return pack_string(packing, from, lanes);
    }
    return true;
}

static inline void unpack_field(const tw_packing *packing, const uint32_t *lanes, uint8_t *to) {
    switch (packing->method) {
    case TW_PACK_WORD: memcpy(to, lanes, sizeof *lanes); break;
    case TW_PACK_BOOL: *to = *lanes != 0; break;
    case TW_PACK_I8:
    case TW_PACK_U8: unpack_integer(packing, lanes, 1, to); break;
    case TW_PACK_I16:
    case TW_PACK_U16: unpack_integer(packing, lanes, 2, to); break;
    case TW_PACK_I32:
    case TW_PACK_U32: unpack_integer(packing, lanes, 4, to); break;
    case TW_PACK_I64:
    case TW_PACK_U64: unpack_integer(packing, lanes, 8, to); break;
    case TW_PACK_RANGED_F32:
        tw_float_store(to, sizeof(float), tw_quantizer_value(&packing->grid, *lanes));
        break;
    case TW_PACK_RANGED_F64:
        tw_float_store(to, sizeof(double), tw_quantizer_value(&packing->grid, *lanes));
        break;
    case TW_PACK_ANGLE:
        tw_float_store(to, sizeof(float), unpack_angle(*lanes, packing->bits));
        break;
    case TW_PACK_QUAT: {
        tw_quat q = tw_quat_unpack(lanes, packing->bits);
        memcpy(to, &q, sizeof q);
        break;
    }
    case TW_PACK_ENTITY:
        tw_integer_store(to, sizeof(tw_entity), shared_entity(tw_entity_make(lanes[0], lanes[1])));
        break;
    case TW_PACK_STRING: unpack_string(packing, lanes, to); break;
    }
}

/* A count comes before its list, so both directions read it from what they have just written. That
 * is clamped already, and is the default where the list is itself in an unused slot. */

void tw_part_pack(const tw_layout *layout, const tw_part *part, const void *value, uint32_t *lanes,
                  uint64_t *clamps) {
    const uint32_t *defaults = layout->defaults + part->first_lane;
    const tw_packing *packing = layout->packings + part->first_packing;
    for (const tw_packing *end = packing + part->packing_count; packing < end; packing++) {
        uint32_t lane = packing->lane;
        if (packing->count && packing->list_slot >= lanes[packing->count->lane]) {
            for (uint32_t i = lane; i < lane + packing->lane_count; i++) lanes[i] = defaults[i];
            continue;
        }

        const uint8_t *from = (const uint8_t *)value + packing->offset;
        bool fits = pack_field(packing, from, defaults + lane, lanes + lane);
        if (!fits && clamps) clamps[part->first_lane + lane]++;
    }
}

void tw_part_unpack(const tw_layout *layout, const tw_part *part, const uint32_t *lanes,
                    void *value) {
    uint8_t *bytes = value;
    const uint32_t *defaults = layout->defaults + part->first_lane;
    const tw_packing *packing = layout->packings + part->first_packing;
    for (const tw_packing *end = packing + part->packing_count; packing < end; packing++) {
        const tw_packing *count = packing->count;
        bool unused = count && packing->list_slot >=
                                   tw_integer_load(bytes + count->offset, count->size, false);
        unpack_field(packing, (unused ? defaults : lanes) + packing->lane, bytes + packing->offset);
    }
}

/* The two that follow work on a part of one field, so that the loops above stay the only callers of
 * the methods, and have them inlined. */

static void unpack_alone(const tw_layout *layout, tw_packing packing, const uint32_t *lanes,
                         void *out) {
    packing.offset = packing.lane = 0;
    packing.count = NULL;
    tw_layout alone = {.packings = &packing, .defaults = layout->defaults};
    tw_part_unpack(&alone, &(tw_part){.packing_count = 1}, lanes, out);
}

static void pack_alone(const tw_layout *layout, tw_packing packing, uint32_t first_lane,
                       const void *from, uint32_t *lanes, uint64_t *clamps) {
    packing.offset = packing.lane = 0;
    packing.count = NULL;
    tw_layout alone = {.packings = &packing, .defaults = layout->defaults};
    tw_part_pack(&alone, &(tw_part){.first_lane = first_lane, .packing_count = 1}, from, lanes,
                 clamps);
}

/* Brings a value into the form that the wire can come close to. False if only packing can. */
static bool normalize(const tw_packing *packing, uint8_t *at) {
    switch (packing->method) {
    case TW_PACK_WORD:
    case TW_PACK_ENTITY:
    case TW_PACK_STRING: return true;
    case TW_PACK_RANGED_F32:
    case TW_PACK_RANGED_F64: {
        double value = tw_float_load(at, packing->size);
        return value >= packing->grid.min && value <= packing->grid.max;
    }
    case TW_PACK_ANGLE: {
        float angle = (float)tw_float_load(at, sizeof angle);
        if (!isfinite(angle)) return false;
        if (angle < -TW_PI || angle >= TW_PI)
            tw_float_store(at, sizeof angle, tw_angle_wrap(angle));
        return true;
    }
    case TW_PACK_QUAT: {
        const float most_drift = 1e-4f;
        tw_quat q;
        memcpy(&q, at, sizeof q);
        float squared = q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w;
        if (!isnormal(squared)) return false;
        if (fabsf(squared - 1) > most_drift) q = tw_quat_normalize(q);
        memcpy(at, &q, sizeof q);
        return true;
    }
    default: return false;
    }
}

void tw_part_clamp(const tw_layout *layout, const tw_part *part, uint32_t flags, void *value,
                   uint64_t *clamps) {
    uint8_t *bytes = value;
    const tw_packing *packing = layout->packings + part->first_packing;
    for (const tw_packing *end = packing + part->packing_count; packing < end; packing++) {
        uint32_t first_lane = part->first_lane + packing->lane;
        const tw_packing *count = packing->count;
        if (!(layout->lanes[first_lane].flags & flags) ||
            (count &&
             packing->list_slot >= tw_integer_load(bytes + count->offset, count->size, false)) ||
            normalize(packing, bytes + packing->offset))
            continue;

        uint32_t lanes[TW_QUAT_LANES] = {0};
        pack_alone(layout, *packing, first_lane, bytes + packing->offset, lanes, clamps);
        unpack_alone(layout, *packing, lanes, bytes + packing->offset);
    }
}

tw_sent_field tw_part_field(const tw_layout *layout, const tw_part *part, uint32_t number) {
    const tw_packing *packing = &layout->packings[part->first_packing + number];
    return (tw_sent_field){
        .field = layout->lanes[part->first_lane + packing->lane].field,
        .lane = packing->lane,
        .lane_count = packing->lane_count,
        .counts_list = number + 1 < part->packing_count && packing[1].count == packing,
    };
}

bool tw_field_unpack(const tw_layout *layout, const tw_part *part, uint32_t number,
                     const uint32_t *lanes, void *out) {
    const tw_packing *packing = &layout->packings[part->first_packing + number];
    if (packing->count && packing->list_slot >= lanes[packing->count->lane]) return false;
    unpack_alone(layout, *packing, lanes + packing->lane, out);
    return true;
}
