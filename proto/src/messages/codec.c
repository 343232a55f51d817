/* What inputs and events need of a schema: where each input type lies within an input, and room to
 * turn lanes into a struct. */
#include "proto/messages.h"

#include "base/memory.h"
#include "proto/field.h"

#include <math.h>

static tw_result add_input_part(tw_message_codec *codec, const tw_part *part, tw_error *err) {
    const tw_layout *layout = codec->layout;
    if (codec->input_part_count == TW_MAX_INPUT_LANES ||
        part->lane_count > TW_MAX_INPUT_LANES - codec->input_lane_count)
        return tw_fail(err, TW_ERR_LIMIT,
                       "input %s does not fit: all inputs together may have %d values of 32 bits",
                       part->type->name, TW_MAX_INPUT_LANES - TW_INPUT_DELAY_LANES);

    codec->input_parts[codec->input_part_count++] = (tw_input_part){part, codec->input_lane_count};
    for (uint32_t i = part->first_lane; i < part->first_lane + part->lane_count; i++) {
        const tw_lane *lane = &layout->lanes[i];
        codec->input_defaults[codec->input_lane_count] = layout->defaults[i];
        codec->input_lanes[codec->input_lane_count++] =
            (tw_input_lane){lane->bits, lane->max, (lane->flags & TW_MOMENTARY) != 0,
                            (lane->flags & TW_RELAYED) != 0};
    }
    return TW_OK;
}

tw_result tw_message_codec_init(tw_message_codec *codec, const tw_layout *layout, tw_error *err) {
    *codec = (tw_message_codec){.layout = layout, .input_lane_count = TW_INPUT_DELAY_LANES};
    for (uint32_t i = 0; i < TW_INPUT_DELAY_LANES; i++)
        codec->input_lanes[i] =
            (tw_input_lane){TW_DELAY_BITS, (1u << TW_DELAY_BITS) - 1, false, false};

    for (uint32_t i = 0; i < layout->component_count; i++)
        codec->shares_prediction |= (layout->parts[i].any_flags & TW_PREDICTED_BY_ALL) != 0;

    for (uint32_t i = layout->component_count; i < layout->part_count; i++) {
        const tw_part *part = &layout->parts[i];
        codec->lane_capacity = TW_MAX(codec->lane_capacity, part->lane_count);
        codec->value_size = TW_MAX(codec->value_size, part->type->size);
        if (part->type->role != TW_ROLE_INPUT) continue;

        codec->relays_inputs |= codec->shares_prediction && part->any_flags & TW_RELAYED;
        tw_result result = add_input_part(codec, part, err);
        if (result != TW_OK) return result;
    }

    codec->lanes = tw_alloc(&layout->allocator, codec->lane_capacity, sizeof *codec->lanes);
    codec->value = tw_alloc(&layout->allocator, 1, codec->value_size);
    return codec->lanes && codec->value ? TW_OK : tw_no_memory(err);
}

void tw_message_codec_free(tw_message_codec *codec) {
    if (!codec->layout) return;
    tw_free(&codec->layout->allocator, codec->lanes, codec->lane_capacity, sizeof *codec->lanes);
    tw_free(&codec->layout->allocator, codec->value, 1, codec->value_size);
    codec->layout = NULL;
}

const void *tw_message_unpack(tw_message_codec *codec, const tw_part *part, const uint32_t *lanes) {
    const tw_type *type = part->type;
    if (type->size == 0) return codec->value;

    memcpy(codec->value, type->defaults, type->size);
    tw_part_unpack(codec->layout, part, lanes, codec->value);
    for (uint32_t i = 0; i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        const char *at = (const char *)codec->value + field->offset;
        if (field->kind == TW_KIND_FLOAT && !isfinite(tw_float_load(at, field->size)))
            tw_field_set_bits(field, codec->value, tw_field_bits(field, type->defaults));
    }
    return codec->value;
}

void tw_clear_references(const tw_type *type, void *value) {
    for (uint32_t i = 0; i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        if (field->kind == TW_KIND_ENTITY) memset((char *)value + field->offset, 0, field->size);
    }
}
