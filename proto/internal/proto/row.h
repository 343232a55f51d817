/* Reads and builds rows (layout.h). Only this file and the codec know how a row is laid out. */
#ifndef TW_PROTO_ROW_H
#define TW_PROTO_ROW_H

#include "base/bits.h"
#include <proto/layout.h>

#include <string.h>

TW_BEGIN_API

enum { TW_WORD_PARTS = 32 }; /* in each presence word */

static inline uint32_t tw_row_first_lane(const tw_layout *layout) {
    return TW_ROW_PRESENCE + layout->presence_words;
}

static inline bool tw_row_has(const uint32_t *row, uint32_t part) {
    return row[TW_ROW_PRESENCE + part / TW_WORD_PARTS] >> part % TW_WORD_PARTS & 1;
}

/* `parts` has a bit for each part, in `presence_words` words. */
static inline bool tw_row_has_any(const tw_layout *layout, const uint32_t *row,
                                  const uint32_t *parts) {
    uint32_t common = 0;
    for (uint32_t i = 0; i < layout->presence_words; i++)
        common |= row[TW_ROW_PRESENCE + i] & parts[i];
    return common != 0;
}

/* A hash of which components it has. */
static inline uint32_t tw_row_shape(const tw_layout *layout, const uint32_t *row) {
    const uint32_t odd = 0x9E3779B1;
    uint32_t hash = row[TW_ROW_PRESENCE] >> 1; /* part 0 is no component */
    for (uint32_t i = 1; i < layout->presence_words; i++)
        hash = hash * odd + row[TW_ROW_PRESENCE + i];
    return hash;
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

/* A part's lanes in a row. NULL when the row is NULL or lacks the part. */
static inline const uint32_t *tw_row_lanes(const tw_layout *layout, const uint32_t *row,
                                           const tw_part *part) {
    uint32_t number = (uint32_t)(part - layout->parts);
    return row && tw_row_has(row, number) ? row + tw_part_offset(layout, row, number) : NULL;
}

/* A part's lanes in a row, or its defaults when the row is NULL or lacks it. */
static inline const uint32_t *tw_lanes_or_defaults(const tw_layout *layout, const uint32_t *row,
                                                   uint32_t part) {
    if (row && tw_row_has(row, part)) return row + tw_part_offset(layout, row, part);
    return layout->defaults + layout->parts[part].first_lane;
}

/* Visits the parts that a row has, at a cost that follows them. Starts zeroed. */
typedef struct tw_row_cursor {
    const tw_part *part;
    const uint32_t *lanes;
    uint32_t next_word, unseen;
} tw_row_cursor;

static inline bool tw_row_next(const tw_layout *layout, const uint32_t *row,
                               tw_row_cursor *cursor) {
    while (!cursor->unseen) {
        if (cursor->next_word == layout->presence_words) return false;
        cursor->unseen = row[TW_ROW_PRESENCE + cursor->next_word++];
    }
    cursor->lanes =
        cursor->part ? cursor->lanes + cursor->part->lane_count : row + tw_row_first_lane(layout);
    cursor->part =
        &layout->parts[(cursor->next_word - 1) * TW_WORD_PARTS + tw_lowest_bit(cursor->unseen)];
    cursor->unseen &= cursor->unseen - 1;
    return true;
}

/* Whether any of its parts, or a sent field of one, has one of these flags. */
static inline bool tw_row_has_flag(const tw_layout *layout, const uint32_t *row, uint32_t flags) {
    for (tw_row_cursor cursor = {0}; tw_row_next(layout, row, &cursor);)
        if (cursor.part->any_flags & flags) return true;
    return false;
}

static inline tw_entity tw_row_entity(const uint32_t *row, uint32_t index) {
    return tw_entity_make(index, row[TW_ROW_GENERATION]);
}

/* ---- Traits: what belongs to the entity itself, in part 0 ---- */

typedef struct tw_traits {
    tw_entity parent;
    uint8_t teleports;
    uint8_t activations; /* each begins a new life under the same id */
} tw_traits;

/* From the lanes of part 0. NULL gives zeros. */
static inline tw_traits tw_traits_unpack(const uint32_t *lanes) {
    if (!lanes) return (tw_traits){0};
    return (tw_traits){
        .parent = tw_entity_make(lanes[TW_LANE_PARENT_INDEX], lanes[TW_LANE_PARENT_GENERATION]),
        .teleports = (uint8_t)lanes[TW_LANE_TELEPORTS],
        .activations = (uint8_t)(lanes[TW_LANE_TELEPORTS] >> 8)};
}

static inline tw_traits tw_row_traits(const tw_layout *layout, const uint32_t *row) {
    return tw_traits_unpack(tw_row_lanes(layout, row, layout->parts));
}

/* Whether two rows of an index, either of which may be NULL, are of one entity in one life. */
static inline bool tw_rows_share_life(const tw_layout *layout, const uint32_t *a,
                                      const uint32_t *b) {
    return a && b && a[TW_ROW_GENERATION] == b[TW_ROW_GENERATION] &&
           tw_row_traits(layout, a).activations == tw_row_traits(layout, b).activations;
}

/* Only for a row that has part 0, as any with a parent does. */
static inline void tw_row_set_parent(const tw_layout *layout, uint32_t *row, tw_entity parent) {
    uint32_t *lanes = row + tw_row_first_lane(layout);
    lanes[TW_LANE_PARENT_INDEX] = tw_entity_index(parent);
    lanes[TW_LANE_PARENT_GENERATION] = tw_entity_generation(parent);
}

/* ---- Building ---- */

/* Starts a row with no components, and returns its words so far. A whole row has at most
 * `max_row_words`. */
static inline uint32_t tw_row_begin(const tw_layout *layout, uint32_t *row, uint32_t generation,
                                    tw_traits traits) {
    uint32_t words = tw_row_first_lane(layout);
    row[TW_ROW_GENERATION] = generation;
    memset(row + TW_ROW_PRESENCE, 0, layout->presence_words * sizeof *row);
    if (!traits.parent && !traits.teleports && !traits.activations) return words;

    row[TW_ROW_PRESENCE] = 1;
    row[words + TW_LANE_TELEPORTS] = (uint32_t)traits.activations << 8 | traits.teleports;
    tw_row_set_parent(layout, row, traits.parent);
    return words + TW_ENTITY_LANES;
}

/* Adds a component after those of lower numbers, and advances `words` past it. Returns its lanes,
 * for the caller to fill. */
static inline uint32_t *tw_row_add(const tw_layout *layout, uint32_t *row, uint32_t *words,
                                   uint32_t part) {
    uint32_t *lanes = row + *words;
    row[TW_ROW_PRESENCE + part / TW_WORD_PARTS] |= UINT32_C(1) << part % TW_WORD_PARTS;
    *words += layout->parts[part].lane_count;
    return lanes;
}

/* ---- As a client sees it: parts and lanes with a flag in `hidden` are left out ---- */

/* The sum of the parts' raw_bits. */
uint32_t tw_row_raw_bits(const tw_layout *layout, const uint32_t *row, uint32_t hidden);
bool tw_rows_differ(const tw_layout *layout, const uint32_t *a, const uint32_t *b, uint32_t hidden);
/* Copies a row to `out`, without the hidden parts, and with hidden lanes at their defaults. */
void tw_row_redact(const tw_layout *layout, const uint32_t *row, uint32_t hidden, uint32_t *out);

TW_END_API
#endif
