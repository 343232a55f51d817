#include "replication/sample.h"

#include "rows.h"

#include "replication/interpolate.h"

static bool is_continuous(const tw_layout *layout, const uint32_t *a, const uint32_t *b) {
    if (!tw_rows_share_life(layout, a, b)) return false;

    tw_traits ours = tw_row_traits(layout, a), theirs = tw_row_traits(layout, b);
    return ours.parent == theirs.parent && ours.teleports == theirs.teleports;
}

tw_sample tw_sample_make(const tw_layout *layout, const uint32_t *row, const uint32_t *other,
                         double alpha) {
    bool moves = alpha != 0 && row != other && is_continuous(layout, row, other);
    return (tw_sample){.row = row, .other = moves ? other : NULL, .alpha = alpha};
}

bool tw_sample_field(const tw_layout *layout, const tw_sample *sample, const tw_part *part,
                     uint32_t number, void *out) {
    if (!tw_field_unpack(layout, part, number, tw_row_lanes(layout, sample->row, part), out))
        return false;

    tw_sent_field sent = tw_part_field(layout, part, number);
    const uint32_t *others = tw_row_lanes(layout, sample->other, part);
    if (!others || !tw_field_interpolates(sent.field) || sent.counts_list) return true;

    tw_interpolated_value other;
    if (tw_field_unpack(layout, part, number, others, &other)) {
        tw_value_diff diff = tw_field_diff(sent.field, out, &other);
        tw_field_add(sent.field, out, tw_value_diff_scale(diff, sample->alpha));
    }
    return true;
}

void tw_sample_interpolate(const tw_layout *layout, const tw_sample *sample, const tw_part *part,
                           uint32_t except, void *value) {
    for (uint32_t i = 0; i < part->packing_count; i++) {
        tw_sent_field sent = tw_part_field(layout, part, i);
        if (tw_field_interpolates(sent.field) && !(sent.field->flags & except) && !sent.counts_list)
            tw_sample_field(layout, sample, part, i, (uint8_t *)value + sent.field->offset);
    }
}
