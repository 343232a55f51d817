#include "changes.h"

#include "rows.h"

#include "base/memory.h"

uint32_t tw_row_raw_bits(const tw_layout *layout, const uint32_t *row, bool owned) {
    uint32_t bits = 0;
    for (uint32_t i = 0; i < layout->component_count; i++)
        if (tw_row_has(row, i) && (owned || !(layout->parts[i].flags & TW_OWNER_ONLY)))
            bits += layout->parts[i].raw_bits;
    return bits;
}

bool tw_rows_differ_in_public(const tw_layout *layout, const uint32_t *a, const uint32_t *b) {
    if (a[TW_ROW_GENERATION] != b[TW_ROW_GENERATION]) return true;

    const uint32_t *a_lanes = a + tw_row_first_lane(layout);
    const uint32_t *b_lanes = b + tw_row_first_lane(layout);
    for (uint32_t i = 0; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        bool in_a = tw_row_has(a, i);
        bool in_b = tw_row_has(b, i);
        if (in_a != in_b && !(part->flags & TW_OWNER_ONLY)) return true;

        const tw_lane *lanes = &layout->lanes[part->first_lane];
        for (uint32_t j = 0; in_a && in_b && j < part->lane_count; j++)
            if (a_lanes[j] != b_lanes[j] && !(lanes[j].flags & TW_OWNER_ONLY)) return true;
        if (in_a) a_lanes += part->lane_count;
        if (in_b) b_lanes += part->lane_count;
    }
    return false;
}

static bool same_shape(const tw_layout *layout, const uint32_t *a, const uint32_t *b) {
    for (uint32_t i = 0; i < tw_row_first_lane(layout); i++)
        if (a[i] != b[i]) return false;
    return true;
}

static tw_change_page *open_page(tw_changes *changes, uint32_t index,
                                 const tw_allocator *allocator) {
    uint32_t number = index / TW_FANOUT;
    if (number >= changes->page_capacity &&
        !tw_reserve(allocator, &changes->pages, &changes->page_capacity, number + 1,
                    sizeof *changes->pages))
        return NULL;
    if (!changes->pages[number])
        changes->pages[number] = tw_alloc(allocator, 1, sizeof(tw_change_page));
    return changes->pages[number];
}

bool tw_changes_update(tw_changes *changes, const tw_layout *layout, const tw_frame *from,
                       const tw_frame *to, uint64_t serial, const tw_allocator *allocator) {
    /* Every page comes first, so that a failure leaves no stamp behind. */
    for (uint32_t index = 0; index < to->branch_count * TW_BRANCH_SPAN; index += TW_BRANCH_SPAN) {
        if (tw_frame_branch(from, index) == tw_frame_branch(to, index)) continue;
        for (uint32_t first = index; first < index + TW_BRANCH_SPAN; first += TW_FANOUT)
            if (tw_frame_leaf(to, first) && !open_page(changes, first, allocator)) return false;
    }

    changes->moved = 0;
    for (tw_frame_diff diff = {.from = from, .to = to}; tw_frame_diff_next(&diff);) {
        tw_change_page *page = changes->pages[diff.index / TW_FANOUT];
        uint32_t slot = diff.index % TW_FANOUT;
        bool stays = diff.before && diff.after;

        page->stamps[slot].changed_for_owner = (uint32_t)serial;
        if (!stays || !same_shape(layout, diff.before, diff.after)) {
            uint32_t generation = diff.after ? diff.after[TW_ROW_GENERATION] : 0;
            if (!stays || generation != page->stamps[slot].generation ||
                tw_row_raw_bits(layout, diff.before, false) !=
                    tw_row_raw_bits(layout, diff.after, false))
                page->stamps[slot].reshaped = (uint32_t)serial;
            page->stamps[slot].generation = generation;
            page->raw_bits[slot] = diff.after ? tw_row_raw_bits(layout, diff.after, true) : 0;
        }
        if (stays && !tw_rows_differ_in_public(layout, diff.before, diff.after)) continue;

        page->stamps[slot].changed = (uint32_t)serial;
        page->changed = serial;
        changes->moved++;
    }
    return true;
}

void tw_changes_free(tw_changes *changes, const tw_allocator *allocator) {
    for (uint32_t i = 0; i < changes->page_capacity; i++)
        tw_free(allocator, changes->pages[i], 1, sizeof(tw_change_page));
    tw_free(allocator, changes->pages, changes->page_capacity, sizeof *changes->pages);
}
