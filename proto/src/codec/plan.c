/* Cuts a layout into groups and blocks. */
#include "codec/plan.h"

#include "base/memory.h"

static bool open_block(tw_plan *plan, uint32_t word, bool is_private) {
    if (!tw_reserve(&plan->layout->allocator, &plan->blocks, &plan->block_capacity,
                    plan->block_count + 1, sizeof *plan->blocks))
        return false;

    plan->blocks[plan->block_count++] =
        (tw_mask_block){.word = word, .is_private = is_private, .first_group = plan->group_count};
    return true;
}

static bool add_group(tw_plan *plan, tw_group group, bool is_private) {
    const tw_mask_block *last = &plan->blocks[plan->block_count - 1];
    bool full = plan->group_count - last->first_group == TW_BLOCK_GROUPS;
    if ((full || last->is_private != is_private) && !open_block(plan, last->word, is_private))
        return false;
    if (!tw_reserve(&plan->layout->allocator, &plan->groups, &plan->group_capacity,
                    plan->group_count + 1, sizeof *plan->groups))
        return false;

    tw_mask_block *block = &plan->blocks[plan->block_count - 1];
    uint32_t place = plan->group_count - block->first_group;
    block->groups_of[group.part % TW_WORD_PARTS] |= UINT32_C(1) << place;
    plan->groups[plan->group_count++] = group;
    return true;
}

static bool add_groups_of_part(tw_plan *plan, uint32_t index, bool is_private) {
    const tw_part *part = &plan->layout->parts[index];
    for (uint32_t offset = 0; offset < part->lane_count; offset += TW_GROUP_LANES) {
        tw_group group = {.part = index, .offset = offset, .first_lane = part->first_lane + offset};
        for (uint32_t i = 0; i < TW_MIN(part->lane_count - offset, TW_GROUP_LANES); i++) {
            const tw_lane *lane = &plan->layout->lanes[group.first_lane + i];
            if (!lane->bits || is_private != ((lane->flags & TW_PRIVATE_FLAGS) != 0)) continue;
            group.lanes |= UINT32_C(1) << i;
            group.raw_bits += lane->bits;
            group.width = i + 1;
        }
        if (group.lanes && !add_group(plan, group, is_private)) return false;
    }
    return true;
}

static bool add_word(tw_plan *plan, uint32_t word) {
    uint32_t first = word * TW_WORD_PARTS;
    uint32_t end = TW_MIN(first + TW_WORD_PARTS, plan->layout->component_count);
    if (!open_block(plan, word, false)) return false;

    for (uint32_t part = first; part < end; part++) {
        if (!(plan->layout->parts[part].flags & TW_PRIVATE_FLAGS))
            plan->public_parts[word] |= UINT32_C(1) << (part - first);
        if (!add_groups_of_part(plan, part, false)) return false;
    }
    for (uint32_t part = first; part < end; part++)
        if (!add_groups_of_part(plan, part, true)) return false;
    return true;
}

bool tw_plan_init(tw_plan *plan, const tw_layout *layout) {
    const tw_part *last = &layout->parts[layout->component_count - 1];
    *plan = (tw_plan){.layout = layout, .lane_count = last->first_lane + last->lane_count};
    plan->public_parts = tw_alloc(&layout->allocator, layout->presence_words, sizeof(uint32_t));
    if (!plan->public_parts) return false;

    for (uint32_t word = 0; word < layout->presence_words; word++)
        if (!add_word(plan, word)) return false;

    plan->slot_count = TW_SLOT_PRESENCE + layout->presence_words;
    for (tw_slot_range *side = plan->sides; side < plan->sides + TW_COUNT(plan->sides); side++) {
        bool based = side == &plan->sides[TW_BASED_SPAWNS];
        side->generation = based ? plan->slot_count : TW_SLOT_GENERATION;
        side->presence = side->generation + 1;
        side->blocks = based ? side->presence + layout->presence_words : plan->slot_count;
        side->groups = side->blocks + plan->block_count;
        side->lanes = side->groups + plan->group_count;
        plan->slot_count = side->lanes + plan->lane_count;
    }
    return true;
}

void tw_plan_free(tw_plan *plan) {
    const tw_allocator *allocator = &plan->layout->allocator;
    tw_free(allocator, plan->groups, plan->group_capacity, sizeof *plan->groups);
    tw_free(allocator, plan->blocks, plan->block_capacity, sizeof *plan->blocks);
    tw_free(allocator, plan->public_parts, plan->layout->presence_words, sizeof(uint32_t));
}

bool tw_slot_lane(const tw_plan *plan, uint32_t slot, uint32_t *out_lane) {
    const tw_slot_range *side = &plan->sides[tw_slot_side(plan, slot)];
    *out_lane = slot - side->lanes;
    return slot >= side->lanes;
}

uint32_t tw_lane_part(const tw_layout *layout, uint32_t lane) {
    uint32_t low = 0, high = layout->component_count;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        if (layout->parts[middle].first_lane <= lane)
            low = middle;
        else
            high = middle;
    }
    return low;
}
