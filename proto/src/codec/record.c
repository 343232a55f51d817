/* Steps and records in set 0: a bit for each part and lane that says whether it changed. */
#include <proto/memory.h>
#include <proto/tally.h>
#include <proto/tuner.h>

struct tw_codes {
    const tw_layout *layout;
};

static const uint8_t set_zero[] = {0};

tw_result tw_codes_create(const tw_layout *layout, tw_codes **out, tw_error *err) {
    *out = tw_alloc(&layout->allocator, 1, sizeof **out);
    if (!*out) return tw_no_memory(err);
    (*out)->layout = layout;
    return TW_OK;
}

tw_result tw_codes_load(const tw_layout *layout, const uint8_t *bytes, size_t size, tw_codes **out,
                        tw_error *err) {
    *out = NULL;
    if (size != 1 || bytes[0] != 0) return tw_fail(err, TW_ERR_FORMAT, "damaged code set");
    return tw_codes_create(layout, out, err);
}

void tw_codes_destroy(tw_codes *codes) {
    if (codes) tw_free(&codes->layout->allocator, codes, 1, sizeof *codes);
}

const uint8_t *tw_codes_bytes(const tw_codes *codes, size_t *out_size) {
    (void)codes;
    *out_size = sizeof set_zero;
    return set_zero;
}

void tw_step_write(tw_bit_writer *writer, const tw_codes *codes, tw_record_step step) {
    (void)codes;
    uint32_t length = tw_bit_length(step.skip);
    tw_put_bits(writer, (uint32_t)step.op | length << 3, 8);
    tw_put_bits(writer, step.skip, length);
}

tw_record_step tw_step_read(tw_bit_reader *reader, const tw_codes *codes) {
    (void)codes;
    uint32_t op = tw_take_bits(reader, 3);
    uint32_t skip = tw_take_bits(reader, tw_take_bits(reader, 5));
    if (op < TW_OP_COUNT && skip < TW_LOCAL_INDEX) return (tw_record_step){(tw_op)op, skip};
    reader->invalid = true;
    return (tw_record_step){0};
}

static bool holds(const uint32_t *row, uint32_t part) {
    return row && (row[TW_ROW_PRESENCE + part / 32] >> part % 32 & 1);
}

static bool hidden(const tw_record *record, uint32_t flags) {
    return !record->owned && (flags & TW_OWNER_ONLY);
}

void tw_record_write(tw_bit_writer *writer, const tw_codes *codes, const tw_record *record) {
    const tw_layout *layout = codes->layout;
    const uint32_t *base = record->spawn ? NULL : record->base;
    uint32_t at = TW_ROW_PRESENCE + layout->presence_words, base_at = at;

    if (record->spawn) tw_put_gamma(writer, record->row[TW_ROW_GENERATION]);
    for (uint32_t p = 0; p < layout->component_count; p++) {
        const tw_part *part = &layout->parts[p];
        bool sent = holds(record->row, p) && !hidden(record, part->flags);
        const uint32_t *old = holds(base, p) ? base + base_at : layout->defaults + part->first_lane;
        tw_put_bits(writer, sent, 1);
        for (uint32_t i = 0; sent && i < part->lane_count; i++) {
            const tw_lane *lane = &layout->lanes[part->first_lane + i];
            if (hidden(record, lane->flags)) continue;
            tw_put_bits(writer, record->row[at + i] != old[i], 1);
            if (record->row[at + i] != old[i]) tw_put_bits(writer, record->row[at + i], lane->bits);
        }
        if (holds(record->row, p)) at += part->lane_count;
        if (holds(base, p)) base_at += part->lane_count;
    }
}

uint32_t tw_record_read(tw_bit_reader *reader, const tw_codes *codes, const tw_record *record,
                        uint32_t *row) {
    const tw_layout *layout = codes->layout;
    const uint32_t *base = record->spawn ? NULL : record->base;
    uint32_t at = TW_ROW_PRESENCE + layout->presence_words, base_at = at;

    memset(row, 0, at * sizeof *row);
    row[TW_ROW_GENERATION] = base ? base[TW_ROW_GENERATION] : tw_take_gamma(reader);
    if (!row[TW_ROW_GENERATION]) reader->invalid = true;
    for (uint32_t p = 0; p < layout->component_count; p++) {
        const tw_part *part = &layout->parts[p];
        const uint32_t *defaults = layout->defaults + part->first_lane;
        const uint32_t *old = holds(base, p) ? base + base_at : defaults;
        if (holds(base, p)) base_at += part->lane_count;
        if (!tw_take_bits(reader, 1)) continue;

        row[TW_ROW_PRESENCE + p / 32] |= UINT32_C(1) << p % 32;
        for (uint32_t i = 0; i < part->lane_count; i++, at++) {
            const tw_lane *lane = &layout->lanes[part->first_lane + i];
            if (hidden(record, lane->flags))
                row[at] = defaults[i];
            else
                row[at] = tw_take_bits(reader, 1) ? tw_take_bits(reader, lane->bits) : old[i];
            if (row[at] > lane->max) reader->invalid = true;
        }
    }
    return tw_bits_failed(reader) ? 0 : at;
}

size_t tw_record_max_bits(const tw_layout *layout, size_t raw_bits) {
    return 65 + layout->component_count + raw_bits + TW_MIN(raw_bits, layout->max_row_words);
}

struct tw_tuner {
    const tw_layout *layout;
};

tw_result tw_tuner_create(const tw_layout *layout, tw_tuner **out, tw_error *err) {
    *out = tw_alloc(&layout->allocator, 1, sizeof **out);
    if (!*out) return tw_no_memory(err);
    (*out)->layout = layout;
    return TW_OK;
}

void tw_tuner_destroy(tw_tuner *tuner) {
    if (tuner) tw_free(&tuner->layout->allocator, tuner, 1, sizeof *tuner);
}

void tw_tuner_note(tw_tuner *tuner, tw_record_step step, const tw_record *record) {
    (void)tuner, (void)step, (void)record;
}

tw_result tw_tuner_tick(tw_tuner *tuner, const tw_codes *current, tw_codes **out, tw_error *err) {
    (void)tuner, (void)current, (void)err;
    *out = NULL;
    return TW_OK;
}

tw_result tw_tuner_build(tw_tuner *tuner, tw_codes **out, tw_error *err) {
    return tw_codes_create(tuner->layout, out, err);
}

void tw_tally_note(tw_tally *tally, const tw_codes *codes, tw_record_step step,
                   const tw_record *record) {
    (void)tally, (void)codes, (void)step, (void)record;
}
