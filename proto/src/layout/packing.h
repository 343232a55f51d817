/* How one sent field becomes lanes, worked out once so that packing only follows it. */
#ifndef TW_LAYOUT_PACKING_H
#define TW_LAYOUT_PACKING_H

#include "schema/quantizer.h"

#include <tickwire/math.h>

typedef enum tw_method {
    TW_PACK_WORD, /* an exact float, or a u32 of any value */
    TW_PACK_BOOL,
    TW_PACK_I8,
    TW_PACK_I16,
    TW_PACK_I32,
    TW_PACK_U8,
    TW_PACK_U16,
    TW_PACK_U32,
    TW_PACK_I64,
    TW_PACK_U64, /* an exact double too */
    TW_PACK_RANGED_F32,
    TW_PACK_RANGED_F64,
    TW_PACK_ANGLE,
    TW_PACK_QUAT,
    TW_PACK_ENTITY,
    TW_PACK_STRING
} tw_method;

typedef struct tw_packing {
    tw_method method;
    uint32_t offset, size;
    uint32_t lane, lane_count; /* among the part's lanes */
    uint32_t list_slot;
    const struct tw_packing *count; /* of the list that it is in, or NULL */
    union {
        struct {
            uint64_t min, span; /* `min` is sign-extended */
        } range;
        tw_quantizer grid;
        uint32_t bits;
    };
} tw_packing;

enum { TW_QUAT_LANES = 4 };

/* The largest lane of a quaternion's part. It is even, so that zero lies on a point. */
static inline uint32_t tw_quat_lane_max(uint32_t bits) {
    return (UINT32_C(1) << bits) - 2;
}

/* False if `q` is no rotation, and the identity was packed in its place. */
bool tw_quat_pack(tw_quat q, uint32_t bits, uint32_t *lanes);
tw_quat tw_quat_unpack(const uint32_t *lanes, uint32_t bits);

#endif
