/* Adds up a tally's lanes by field. */
#include "replication/profile_builder.h"

#include "base/memory.h"

tw_result tw_profile_builder_init(tw_profile_builder *ledger, const tw_layout *layout,
                                  tw_error *err) {
    const tw_allocator *allocator = &layout->allocator;
    *ledger = (tw_profile_builder){.layout = layout};
    ledger->bit_counts.lanes =
        tw_alloc(allocator, layout->lane_count, sizeof *ledger->bit_counts.lanes);
    ledger->fields = tw_alloc(allocator, layout->lane_count, sizeof *ledger->fields);
    ledger->field_of_lane = tw_alloc(allocator, layout->lane_count, sizeof *ledger->field_of_lane);
    if (!ledger->bit_counts.lanes || !ledger->fields || !ledger->field_of_lane)
        return tw_no_memory(err);

    uint32_t count = 0;
    for (const tw_part *part = layout->parts; part < layout->parts + layout->component_count;
         part++)
        for (uint32_t lane = part->first_lane; lane < part->first_lane + part->lane_count; lane++) {
            const tw_field *field = layout->lanes[lane].field;
            if (lane == part->first_lane || field != layout->lanes[lane - 1].field)
                ledger->fields[count++] = (tw_field_profile){.type = part->type, .field = field};
            ledger->field_of_lane[lane] = count - 1;
        }

    ledger->profile = (tw_profile){.fields = ledger->fields, .field_count = count};
    return TW_OK;
}

void tw_profile_builder_free(tw_profile_builder *ledger) {
    const tw_layout *layout = ledger->layout;
    if (!layout) return;

    const tw_allocator *allocator = &layout->allocator;
    tw_free(allocator, ledger->bit_counts.lanes, layout->lane_count,
            sizeof *ledger->bit_counts.lanes);
    tw_free(allocator, ledger->fields, layout->lane_count, sizeof *ledger->fields);
    tw_free(allocator, ledger->field_of_lane, layout->lane_count, sizeof *ledger->field_of_lane);
}

const tw_profile *tw_profile_builder_read(tw_profile_builder *ledger) {
    const tw_bit_counts *tally = &ledger->bit_counts;
    tw_profile *profile = &ledger->profile;
    profile->updates = tally->updates;
    profile->spawns = tally->spawns;
    profile->despawns = tally->despawns;
    profile->id_bits = tally->id_bits;
    profile->mask_bits = tally->mask_bits;

    profile->field_bits = 0;
    for (uint32_t i = 0; i < profile->field_count; i++)
        ledger->fields[i].bits = ledger->fields[i].sends = 0;

    const tw_part *last = &ledger->layout->parts[ledger->layout->component_count - 1];
    for (uint32_t lane = 0; lane < last->first_lane + last->lane_count; lane++) {
        tw_field_profile *field = &ledger->fields[ledger->field_of_lane[lane]];
        field->bits += tally->lanes[lane].bits;
        field->sends += tally->lanes[lane].sends;
        profile->field_bits += tally->lanes[lane].bits;
    }
    return profile;
}
