/* Builds a layout: counts what the schema sends, then gives each sent field a packing and lanes. */
#include "proto/layout.h"

#include "layout/packing.h"

#include "base/memory.h"
#include "proto/field.h"

enum { WORD_BITS = 32 };

static bool is_sent(uint32_t flags) {
    return !(flags & TW_SERVER_ONLY);
}

static uint32_t lanes_of(const tw_field *field) {
    switch (field->kind) {
    case TW_KIND_INT:
    case TW_KIND_UINT: return field->int_span > UINT32_MAX ? 2 : 1;
    case TW_KIND_FLOAT: return field->size == sizeof(double) && field->step == 0 ? 2 : 1;
    case TW_KIND_QUAT: return TW_QUAT_LANES;
    case TW_KIND_ENTITY: return 2;
    case TW_KIND_STRING: return (field->size - 1 + 3) / 4;
    default: return 1;
    }
}

static tw_method integer_method(const tw_field *field) {
    bool is_signed = field->kind == TW_KIND_INT;
    switch (field->size) {
    case 1: return is_signed ? TW_PACK_I8 : TW_PACK_U8;
    case 2: return is_signed ? TW_PACK_I16 : TW_PACK_U16;
    case 4:
        return is_signed ? TW_PACK_I32 : field->int_span < UINT32_MAX ? TW_PACK_U32 : TW_PACK_WORD;
    default: return is_signed ? TW_PACK_I64 : TW_PACK_U64;
    }
}

/* False for a range that the parser would have refused. */
static bool choose_method(const tw_field *field, tw_packing *packing) {
    bool single = field->size == sizeof(float);
    switch (field->kind) {
    case TW_KIND_BOOL: packing->method = TW_PACK_BOOL; break;
    case TW_KIND_INT:
    case TW_KIND_UINT:
    case TW_KIND_ENUM:
        packing->method = integer_method(field);
        packing->range.min = (uint64_t)field->int_min;
        packing->range.span = field->int_span;
        break;
    case TW_KIND_FLOAT:
        if (field->step != 0) {
            packing->method = single ? TW_PACK_RANGED_F32 : TW_PACK_RANGED_F64;
            return tw_quantizer_make(field, &packing->grid);
        }
        packing->method = single ? TW_PACK_WORD : TW_PACK_U64;
        packing->range.span = UINT64_MAX;
        break;
    case TW_KIND_ANGLE:
    case TW_KIND_QUAT:
        packing->method = field->kind == TW_KIND_ANGLE ? TW_PACK_ANGLE : TW_PACK_QUAT;
        packing->bits = field->bits;
        break;
    case TW_KIND_ENTITY: packing->method = TW_PACK_ENTITY; break;
    case TW_KIND_STRING: packing->method = TW_PACK_STRING; break;
    }
    return true;
}

static tw_lane make_lane(tw_lane_kind kind, uint32_t max) {
    tw_lane lane = {.kind = kind, .max = max};
    while (lane.bits < WORD_BITS && max >> lane.bits) lane.bits++;
    return lane;
}

/* One that fills its word wraps. */
static tw_lane number_lane(uint64_t max) {
    return max >= UINT32_MAX ? make_lane(TW_LANE_CIRCULAR, UINT32_MAX)
                             : make_lane(TW_LANE_NUMBER, (uint32_t)max);
}

static tw_lane entity_lane(uint32_t index) {
    return number_lane(index == 0 ? TW_LOCAL_INDEX - 1 : UINT32_MAX);
}

static tw_lane describe_lane(const tw_field *field, const tw_packing *packing, uint32_t index) {
    switch (packing->method) {
    case TW_PACK_WORD:
        return make_lane(field->kind == TW_KIND_FLOAT ? TW_LANE_FLOAT : TW_LANE_CIRCULAR,
                         UINT32_MAX);
    case TW_PACK_BOOL: return number_lane(1);
    case TW_PACK_RANGED_F32:
    case TW_PACK_RANGED_F64: return number_lane(packing->grid.top);
    case TW_PACK_ANGLE: return make_lane(TW_LANE_CIRCULAR, (UINT32_C(1) << field->bits) - 1);
    case TW_PACK_QUAT:
        return number_lane(index == 0 ? TW_QUAT_LANES - 1 : tw_quat_lane_max(field->bits));
    case TW_PACK_ENTITY: return entity_lane(index);
    case TW_PACK_STRING: {
        uint32_t bits = TW_MIN(8 * (field->size - 1) - WORD_BITS * index, WORD_BITS);
        return make_lane(TW_LANE_BYTES, UINT32_MAX >> (WORD_BITS - bits));
    }
    default:
        return number_lane(index == 0 ? packing->range.span : packing->range.span >> WORD_BITS);
    }
}

static void add_lane(tw_layout *layout, tw_part *part, tw_lane lane) {
    layout->lanes[part->first_lane + part->lane_count++] = lane;
    part->raw_bits += lane.bits;
    part->any_flags |= lane.flags;
}

/* The packing of the part's field at `offset`. They are in the order of their offsets. */
static const tw_packing *packing_at(const tw_layout *layout, const tw_part *part, uint32_t offset) {
    const tw_packing *first = layout->packings + part->first_packing;
    for (uint32_t count = part->packing_count; count > 1; count -= count / 2) {
        if (first[count / 2].offset <= offset) first += count / 2;
    }
    return first;
}

static bool add_field(tw_layout *layout, tw_part *part, const tw_field *field) {
    tw_packing packing = {.offset = field->offset,
                          .size = field->size,
                          .lane = part->lane_count,
                          .lane_count = lanes_of(field),
                          .list_slot = field->list_slot};
    if (!choose_method(field, &packing)) return false;
    layout->packings[part->first_packing + part->packing_count++] = packing;

    for (uint32_t i = 0; i < packing.lane_count; i++) {
        tw_lane lane = describe_lane(field, &packing, i);
        lane.field = field;
        lane.flags = field->flags;
        add_lane(layout, part, lane);
    }
    return true;
}

static void link_lists(tw_layout *layout, const tw_part *part) {
    for (uint32_t i = 0; i < part->packing_count; i++) {
        tw_packing *packing = &layout->packings[part->first_packing + i];
        uint32_t list = layout->lanes[part->first_lane + packing->lane].field->list;
        if (list) packing->count = packing_at(layout, part, part->type->fields[list - 1].offset);
    }
}

static tw_result add_part(tw_layout *layout, uint32_t index, tw_type_id id, tw_error *err) {
    const tw_type *type = tw_schema_type(layout->schema, id);
    const tw_part *before = &layout->parts[index - 1];
    tw_part *part = &layout->parts[index];
    *part = (tw_part){.type = type,
                      .id = id,
                      .flags = type->flags,
                      .any_flags = type->flags,
                      .first_lane = before->first_lane + before->lane_count,
                      .first_packing = before->first_packing + before->packing_count};
    layout->part_of_type[id] = index;

    for (uint32_t i = 0; i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        if (is_sent(field->flags) && !add_field(layout, part, field)) {
            return tw_fail(err, TW_ERR_ARGUMENT, "%s.%s has a range that cannot be quantised",
                           type->name, field->name);
        }
    }

    /* Before the lists are linked, so that their empty slots are packed too. */
    tw_part_pack(layout, part, type->defaults, layout->defaults + part->first_lane, NULL);
    link_lists(layout, part);
    layout->has_team_only |= (part->any_flags & TW_TEAM_ONLY) != 0;
    return TW_OK;
}

static tw_result add_parts(tw_layout *layout, tw_error *err) {
    add_lane(layout, layout->parts, make_lane(TW_LANE_CIRCULAR, UINT16_MAX));
    add_lane(layout, layout->parts, entity_lane(0));
    add_lane(layout, layout->parts, entity_lane(1));

    uint32_t index = 1;
    for (int pass = 0; pass < 2; pass++) {
        for (tw_type_id id = 1; id <= layout->schema->type_count; id++) {
            const tw_type *type = tw_schema_type(layout->schema, id);
            if (!is_sent(type->flags) || tw_type_is_component(type) != (pass == 0)) continue;

            tw_result result = add_part(layout, index++, id, err);
            if (result != TW_OK) return result;
        }
    }
    return TW_OK;
}

static void measure(tw_layout *layout) {
    layout->part_count = layout->component_count = 1;
    layout->lane_count = TW_ENTITY_LANES;
    uint32_t row_lanes = TW_ENTITY_LANES;

    for (uint32_t t = 0; t < layout->schema->type_count; t++) {
        const tw_type *type = &layout->schema->types[t];
        if (!is_sent(type->flags)) continue;
        layout->part_count++;
        layout->component_count += tw_type_is_component(type);

        for (uint32_t f = 0; f < type->field_count; f++) {
            if (!is_sent(type->fields[f].flags)) continue;
            layout->packing_count++;
            layout->lane_count += lanes_of(&type->fields[f]);
            if (tw_type_is_component(type)) row_lanes += lanes_of(&type->fields[f]);
        }
    }

    layout->presence_words = (layout->component_count + WORD_BITS - 1) / WORD_BITS;
    layout->max_row_words = TW_ROW_PRESENCE + layout->presence_words + row_lanes;
}

tw_result tw_layout_create(const tw_schema *schema, const tw_allocator *allocator, tw_layout **out,
                           tw_error *err) {
    *out = NULL;
    if (!schema) return tw_fail(err, TW_ERR_ARGUMENT, "nothing can be sent without a schema");

    tw_layout *layout = tw_alloc(allocator, 1, sizeof *layout);
    if (!layout) return tw_no_memory(err);
    if (allocator) layout->allocator = *allocator;
    layout->schema = schema;
    measure(layout);

    layout->parts = tw_alloc(allocator, layout->part_count, sizeof *layout->parts);
    layout->lanes = tw_alloc(allocator, layout->lane_count, sizeof *layout->lanes);
    layout->defaults = tw_alloc(allocator, layout->lane_count, sizeof *layout->defaults);
    layout->packings = tw_alloc(allocator, layout->packing_count, sizeof *layout->packings);
    layout->part_of_type = tw_alloc(allocator, schema->type_count + 1, sizeof(uint32_t));
    bool allocated = layout->parts && layout->lanes && layout->defaults && layout->packings &&
                     layout->part_of_type;

    tw_result result = allocated ? add_parts(layout, err) : tw_no_memory(err);
    if (result == TW_OK) {
        *out = layout;
    } else {
        tw_layout_destroy(layout);
    }
    return result;
}

void tw_layout_drop_activations(tw_layout *layout) {
    tw_lane narrow = make_lane(TW_LANE_CIRCULAR, UINT8_MAX);
    layout->parts[0].raw_bits -= layout->lanes[TW_LANE_TELEPORTS].bits - narrow.bits;
    layout->lanes[TW_LANE_TELEPORTS] = narrow;
}

void tw_layout_destroy(tw_layout *layout) {
    if (!layout) return;

    tw_allocator allocator = layout->allocator;
    tw_free(&allocator, layout->parts, layout->part_count, sizeof *layout->parts);
    tw_free(&allocator, layout->lanes, layout->lane_count, sizeof *layout->lanes);
    tw_free(&allocator, layout->defaults, layout->lane_count, sizeof *layout->defaults);
    tw_free(&allocator, layout->packings, layout->packing_count, sizeof *layout->packings);
    tw_free(&allocator, layout->part_of_type, layout->schema->type_count + 1, sizeof(uint32_t));
    tw_free(&allocator, layout, 1, sizeof *layout);
}

const tw_part *tw_layout_part(const tw_layout *layout, tw_type_id id) {
    uint32_t index = id <= layout->schema->type_count ? layout->part_of_type[id] : 0;
    return index ? &layout->parts[index] : NULL;
}
