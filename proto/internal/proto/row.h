/* Finds things in a row (layout.h). */
#ifndef TW_PROTO_ROW_H
#define TW_PROTO_ROW_H

#include "base/bits.h"
#include <proto/layout.h>

enum { TW_WORD_PARTS = 32 }; /* in each presence word */

static inline uint32_t tw_row_first_lane(const tw_layout *layout) {
    return TW_ROW_PRESENCE + layout->presence_words;
}

static inline bool tw_row_has(const uint32_t *row, uint32_t part) {
    return row[TW_ROW_PRESENCE + part / TW_WORD_PARTS] >> part % TW_WORD_PARTS & 1;
}

/* Where a part is, or would be, in a row. */
static inline uint32_t tw_part_offset(const tw_layout *layout, const uint32_t *row, uint32_t part) {
    uint32_t offset = tw_row_first_lane(layout);
    for (uint32_t first = 0; first < part; first += TW_WORD_PARTS) {
        uint32_t before = row[TW_ROW_PRESENCE + first / TW_WORD_PARTS];
        if (part - first < TW_WORD_PARTS) before &= (UINT32_C(1) << (part - first)) - 1;
        for (; before; before &= before - 1)
            offset += layout->parts[first + tw_lowest_bit(before)].lane_count;
    }
    return offset;
}

static inline uint32_t tw_row_words(const tw_layout *layout, const uint32_t *row) {
    return tw_part_offset(layout, row, layout->component_count);
}

/* A part's lanes in a row, or its defaults when the row is NULL or lacks it. */
static inline const uint32_t *tw_lanes_or_defaults(const tw_layout *layout, const uint32_t *row,
                                                   uint32_t part) {
    if (row && tw_row_has(row, part)) return row + tw_part_offset(layout, row, part);
    return layout->defaults + layout->parts[part].first_lane;
}

#endif
