#include "changes.h"

#include "rows.h"

#include "base/memory.h"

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

    if (!tw_reserve(allocator, &changes->restless, &changes->restless_capacity,
                    (size_t)changes->page_capacity + 1, sizeof(uint64_t)) ||
        !tw_reserve(allocator, &changes->newly_restless, &changes->newly_restless_capacity,
                    (size_t)changes->page_capacity + 1, sizeof(uint64_t)))
        return false;
    for (uint32_t i = 0; serial % TW_REST_SERIALS == 0 && i < changes->page_capacity; i++) {
        changes->restless[i] = changes->newly_restless[i];
        changes->newly_restless[i] = 0;
    }

    changes->moved = 0;
    for (tw_frame_diff diff = {.from = from, .to = to}; tw_frame_diff_next(&diff);) {
        tw_change_page *page = changes->pages[diff.index / TW_FANOUT];
        uint32_t slot = diff.index % TW_FANOUT;
        bool stays = diff.before && diff.after;

        if (atomic_load_explicit(&page->has_shared_rows, memory_order_relaxed))
            tw_shared_row_release(atomic_exchange(&page->shared_rows[slot], NULL), allocator);
        page->stamps[slot].changed_for_owner = (uint32_t)serial;
        if (!stays || !same_shape(layout, diff.before, diff.after)) {
            uint32_t generation = diff.after ? diff.after[TW_ROW_GENERATION] : 0;
            if (!stays || generation != page->stamps[slot].generation ||
                tw_row_raw_bits(layout, diff.before, TW_PRIVATE_FLAGS) !=
                    tw_row_raw_bits(layout, diff.after, TW_PRIVATE_FLAGS))
                page->stamps[slot].reshaped = (uint32_t)serial;
            page->stamps[slot].generation = generation;
            page->raw_bits[slot] = diff.after ? tw_row_raw_bits(layout, diff.after, 0) : 0;
        }
        bool in_public =
            !stays || tw_rows_differ(layout, diff.before, diff.after, TW_PRIVATE_FLAGS);
        if (layout->has_team_only &&
            (in_public || tw_rows_differ(layout, diff.before, diff.after, TW_OWNER_ONLY)))
            page->changed_for_team[slot] = (uint32_t)serial;
        if (!in_public) continue;

        page->stamps[slot].changed = (uint32_t)serial;
        page->changed = serial;
        if (diff.before && !tw_is_restless(changes, diff.index))
            changes->woken[changes->woken_count++ % TW_KEPT_WOKEN] = diff.index;
        changes->restless[diff.index / TW_FANOUT] |= UINT64_C(1) << slot;
        changes->newly_restless[diff.index / TW_FANOUT] |= UINT64_C(1) << slot;
        changes->moved++;
    }
    return true;
}

tw_shared_row *tw_changes_share_row(const tw_changes *changes, uint32_t index, const uint32_t *row,
                                    const tw_allocator *allocator) {
    tw_change_page *page = changes->pages[index / TW_FANOUT];
    atomic_store_explicit(&page->has_shared_rows, true, memory_order_relaxed);
    return tw_shared_row_acquire(&page->shared_rows[index % TW_FANOUT], row, allocator);
}

void tw_changes_free(tw_changes *changes, const tw_allocator *allocator) {
    for (uint32_t i = 0; i < changes->page_capacity; i++) {
        tw_change_page *page = changes->pages[i];
        for (uint32_t slot = 0; page && slot < TW_FANOUT; slot++)
            tw_shared_row_release(atomic_load(&page->shared_rows[slot]), allocator);
        tw_free(allocator, page, 1, sizeof *page);
    }
    tw_free(allocator, changes->restless, changes->restless_capacity, sizeof(uint64_t));
    tw_free(allocator, changes->newly_restless, changes->newly_restless_capacity, sizeof(uint64_t));
    tw_free(allocator, changes->pages, changes->page_capacity, sizeof *changes->pages);
}
