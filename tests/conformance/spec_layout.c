/* codec.md: "Parts and lanes", and "Groups, blocks and slots". */
#include "spec.h"

#include <math.h>

static void add_lanes(spec_layout *layout, const tw_field *field, uint32_t count, uint64_t max) {
    for (; count; count--) {
        assert_true(layout->lane_count < SPEC_MAX_LANES);
        layout->lanes[layout->lane_count++] = (spec_lane){
            .max = (uint32_t)max,
            .bits = spec_length(max),
            .part = layout->part_count,
            .is_float = field->kind == TW_KIND_FLOAT && field->step == 0 && field->size == 4,
            .is_private = field->flags & (TW_OWNER_ONLY | TW_TEAM_ONLY),
        };
    }
}

static double steps(double value, double step) {
    double quotient = value / step;
    return fabs(quotient - round(quotient)) < 1e-6 ? round(quotient) : quotient;
}

static void add_field(spec_layout *layout, const tw_field *field) {
    switch (field->kind) {
    case TW_KIND_BOOL: add_lanes(layout, field, 1, 1); break;
    case TW_KIND_ANGLE: add_lanes(layout, field, 1, (1u << field->bits) - 1); break;
    case TW_KIND_QUAT:
        add_lanes(layout, field, 1, 3);
        add_lanes(layout, field, 3, (1u << field->bits) - 2);
        break;
    case TW_KIND_ENTITY:
        add_lanes(layout, field, 1, (1u << 24) - 1);
        add_lanes(layout, field, 1, UINT32_MAX);
        break;
    case TW_KIND_STRING:
        add_lanes(layout, field, (field->size - 1) / 4, UINT32_MAX);
        add_lanes(layout, field, (field->size - 1) % 4 != 0,
                  (1u << 8 * ((field->size - 1) % 4)) - 1);
        break;
    case TW_KIND_FLOAT:
        if (field->step == 0) {
            add_lanes(layout, field, field->size / 4, UINT32_MAX);
        } else {
            double top = ceil(steps(field->max, field->step));
            add_lanes(layout, field, 1, (uint64_t)(top - floor(steps(field->min, field->step))));
        }
        break;
    default:
        if (field->int_span >> 32) add_lanes(layout, field, 1, UINT32_MAX);
        add_lanes(layout, field, 1,
                  field->int_span >> 32 ? field->int_span >> 32 : field->int_span);
    }
}

static void add_groups(spec_layout *layout, uint32_t word, bool is_private) {
    for (uint32_t first = 0, end; first < layout->lane_count; first = end) {
        spec_group group = {.part = layout->lanes[first].part, .first_lane = first};
        for (end = first; end < layout->lane_count && end < first + 16; end++) {
            const spec_lane *lane = &layout->lanes[end];
            if (lane->part != group.part) break;
            if (lane->bits && lane->is_private == is_private) group.among |= 1u << (end - first);
        }
        if (group.among && group.part / 32 == word) layout->groups[layout->group_count++] = group;
    }
}

static void add_blocks(spec_layout *layout, uint32_t word, bool is_private) {
    uint32_t first = layout->group_count;
    add_groups(layout, word, is_private);
    if (is_private && first == layout->group_count) return;
    do {
        uint32_t count = layout->group_count - first < 32 ? layout->group_count - first : 32;
        layout->blocks[layout->block_count++] = (spec_block){first, count, is_private};
        first += count;
    } while (first < layout->group_count);
}

void spec_lay_out(spec_layout *layout, const tw_schema *schema, const uint32_t *defaults) {
    memset(layout, 0, sizeof *layout);
    add_field(layout, &(tw_field){.kind = TW_KIND_UINT, .int_span = 65535});
    add_field(layout, &(tw_field){.kind = TW_KIND_ENTITY});
    layout->part_count++;

    for (const tw_type *type = schema->types; type < schema->types + schema->type_count; type++) {
        bool in_rows = type->role != TW_ROLE_INPUT && type->role != TW_ROLE_EVENT;
        if (!in_rows || type->flags & TW_SERVER_ONLY) continue;
        for (uint32_t i = 0; i < type->field_count; i++) {
            if (type->fields[i].flags & TW_SERVER_ONLY) continue;
            add_field(layout, &type->fields[i]);
            layout->has_team_only |= (type->fields[i].flags & TW_TEAM_ONLY) != 0;
        }
        layout->has_team_only |= (type->flags & TW_TEAM_ONLY) != 0;
        assert_true(++layout->part_count <= SPEC_MAX_PARTS);
    }
    for (uint32_t i = 0; i < layout->lane_count; i++) layout->lanes[i].initial = defaults[i];

    layout->word_count = (layout->part_count + 31) / 32;
    for (uint32_t word = 0; word < layout->word_count; word++) {
        add_blocks(layout, word, false);
        add_blocks(layout, word, true);
    }
    layout->slot_count = 3 + 2 * layout->word_count +
                         3 * (layout->block_count + layout->group_count + layout->lane_count);
}
