/* Rows as a client sees them, who may not be sent everything. */
#include "proto/row.h"

uint32_t tw_row_raw_bits(const tw_layout *layout, const uint32_t *row, uint32_t hidden) {
    uint32_t bits = 0;
    for (uint32_t i = 0; i < layout->component_count; i++)
        if (tw_row_has(row, i) && !(layout->parts[i].flags & hidden))
            bits += layout->parts[i].raw_bits;
    return bits;
}

bool tw_rows_differ(const tw_layout *layout, const uint32_t *a, const uint32_t *b,
                    uint32_t hidden) {
    if (a[TW_ROW_GENERATION] != b[TW_ROW_GENERATION]) return true;

    const uint32_t *a_lanes = a + tw_row_first_lane(layout);
    const uint32_t *b_lanes = b + tw_row_first_lane(layout);
    for (uint32_t i = 0; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        bool in_a = tw_row_has(a, i);
        bool in_b = tw_row_has(b, i);
        if (in_a != in_b && !(part->flags & hidden)) return true;

        const tw_lane *lanes = &layout->lanes[part->first_lane];
        for (uint32_t j = 0; in_a && in_b && j < part->lane_count; j++)
            if (a_lanes[j] != b_lanes[j] && !(lanes[j].flags & hidden)) return true;
        if (in_a) a_lanes += part->lane_count;
        if (in_b) b_lanes += part->lane_count;
    }
    return false;
}

void tw_row_redact(const tw_layout *layout, const uint32_t *row, uint32_t hidden, uint32_t *out) {
    uint32_t words = tw_row_begin(layout, out, row[TW_ROW_GENERATION], tw_row_traits(layout, row));
    const uint32_t *from = row + words;
    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if (!tw_row_has(row, i)) continue;
        if (!(part->flags & hidden)) {
            uint32_t *to = tw_row_add(layout, out, &words, i);
            for (uint32_t j = 0, lane = part->first_lane; j < part->lane_count; j++, lane++)
                to[j] = layout->lanes[lane].flags & hidden ? layout->defaults[lane] : from[j];
        }
        from += part->lane_count;
    }
}
