/* Adds up the bit counts of lanes by field. */
#include "replication/profile_builder.h"

#include "base/memory.h"

tw_result tw_profile_builder_init(tw_profile_builder *builder, const tw_layout *layout,
                                  tw_error *err) {
    const tw_allocator *allocator = &layout->allocator;
    *builder = (tw_profile_builder){.layout = layout};
    builder->bit_counts.lanes =
        tw_alloc(allocator, layout->lane_count, sizeof *builder->bit_counts.lanes);
    builder->fields = tw_alloc(allocator, layout->lane_count, sizeof *builder->fields);
    builder->field_of_lane =
        tw_alloc(allocator, layout->lane_count, sizeof *builder->field_of_lane);
    if (!builder->bit_counts.lanes || !builder->fields || !builder->field_of_lane)
        return tw_no_memory(err);

    uint32_t count = 0;
    for (const tw_part *part = layout->parts; part < layout->parts + layout->component_count;
         part++)
        for (uint32_t lane = part->first_lane; lane < part->first_lane + part->lane_count; lane++) {
            const tw_field *field = layout->lanes[lane].field;
            if (lane == part->first_lane || field != layout->lanes[lane - 1].field)
                builder->fields[count++] = (tw_field_profile){.type = part->type, .field = field};
            builder->field_of_lane[lane] = count - 1;
        }

    builder->profile = (tw_profile){.fields = builder->fields, .field_count = count};
    return TW_OK;
}

void tw_profile_builder_free(tw_profile_builder *builder) {
    const tw_layout *layout = builder->layout;
    if (!layout) return;

    const tw_allocator *allocator = &layout->allocator;
    tw_free(allocator, builder->bit_counts.lanes, layout->lane_count,
            sizeof *builder->bit_counts.lanes);
    tw_free(allocator, builder->fields, layout->lane_count, sizeof *builder->fields);
    tw_free(allocator, builder->field_of_lane, layout->lane_count, sizeof *builder->field_of_lane);
}

const tw_profile *tw_profile_builder_read(tw_profile_builder *builder) {
    const tw_bit_counts *counts = &builder->bit_counts;
    tw_profile *profile = &builder->profile;
    profile->updates = counts->updates;
    profile->spawns = counts->spawns;
    profile->despawns = counts->despawns;
    profile->id_bits = counts->id_bits;
    profile->mask_bits = counts->mask_bits;

    profile->field_bits = 0;
    for (uint32_t i = 0; i < profile->field_count; i++)
        builder->fields[i].bits = builder->fields[i].sends = 0;

    const tw_part *last = &builder->layout->parts[builder->layout->component_count - 1];
    for (uint32_t lane = 0; lane < last->first_lane + last->lane_count; lane++) {
        tw_field_profile *field = &builder->fields[builder->field_of_lane[lane]];
        field->bits += counts->lanes[lane].bits;
        field->sends += counts->lanes[lane].sends;
        profile->field_bits += counts->lanes[lane].bits;
    }
    return profile;
}
