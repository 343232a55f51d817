/* A code set, then steps and records in it. Whatever is read must be in range, and must come back
 * the same when it is written again. The input is the set as a blob, then the bits. */
#include "base/bytes.h"
#include "proto/delta.h"
#include "proto/row.h"

#include <stdlib.h>

enum { ROW_WORDS = 96, MAX_RECORDS = 200 };

static const char schema_text[] =
    "component Body { vec2 at [min = -100, max = 100, step = 0.01]  f32 exact  i64 big  bool flag }"
    "component Purse [owner_only] { u32 gold [default = 5] }  tag Marked "
    "component Name { string text [max = 6]  entity friend  u8 ammo [max = 30, owner_only] }"
    "component Bag { u8 slots[..40] [max = 9] }";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void must(bool holds) {
    if (!holds) abort();
}

static void check_ranges(const tw_layout *layout, const uint32_t *row, bool owned) {
    for (uint32_t index = 0; index < layout->component_count; index++) {
        const tw_part *part = &layout->parts[index];
        const uint32_t *values = tw_lanes_or_defaults(layout, row, index);
        for (uint32_t i = 0, lane = part->first_lane; i < part->lane_count; i++, lane++) {
            bool hidden = !owned && (layout->lanes[lane].flags & TW_OWNER_ONLY);
            must(hidden ? values[i] == layout->defaults[lane]
                        : values[i] <= layout->lanes[lane].max);
        }
    }
}

static void check_rewritten(const tw_codebook *codes, const tw_delta *record, uint32_t words) {
    uint8_t bytes[4 * ROW_WORDS + TW_BITS_SLACK];
    tw_bit_writer writer = {.data = bytes, .capacity = 4 * ROW_WORDS};
    tw_delta_write(&writer, codes, record);

    uint32_t again[ROW_WORDS];
    tw_bit_reader reader = {.data = bytes, .size = tw_bits_finish(&writer)};
    must(tw_delta_read(&reader, codes, record, again) == words && tw_bits_ended(&reader));
    must(memcmp(again, record->row, words * sizeof *again) == 0);
}

/* Each update is against the row before, and its step's skip serves as its age. */
static void read_records(const tw_layout *layout, const tw_codebook *codes, tw_bit_reader *reader) {
    uint32_t base[ROW_WORDS] = {1}, row[ROW_WORDS];
    tw_delta record = {.row = row, .base = base};
    for (int i = 0; i < MAX_RECORDS && !tw_bits_failed(reader); i++) {
        tw_entry_header step = tw_entry_header_read(reader, codes);
        must(step.op < TW_OP_COUNT && step.skip < TW_LOCAL_INDEX);
        record.age = step.skip;
        record.tick += 1 + (step.skip << i % 16);
        record.spawn = step.op >= TW_OP_SPAWN;
        record.base = record.spawn && step.op < TW_OP_RESPAWN ? NULL : base;
        record.last_generation = record.base ? base[TW_ROW_GENERATION] : 0;
        if (!record.base) record.owned = step.op == TW_OP_SPAWN_OWNED;

        uint32_t words = tw_delta_read(reader, codes, &record, row);
        if (!words) return;
        must(words == tw_row_words(layout, row));
        check_ranges(layout, row, record.owned);
        check_rewritten(codes, &record, words);
        memcpy(base, row, words * sizeof *row);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static tw_schema *schema;
    static tw_layout *layout;
    if (!layout) {
        must(!tw_schema_parse(schema_text, sizeof schema_text - 1, "fuzz", NULL, &schema, NULL));
        must(!tw_layout_create(schema, NULL, &layout, NULL) && layout->max_row_words <= ROW_WORDS);
    }

    size_t set_size;
    tw_cursor cursor = {.data = data, .size = size};
    const uint8_t *set = tw_take_blob(&cursor, &set_size);
    tw_codebook *codes;
    if (!set || tw_codebook_load(layout, set, set_size, &codes, NULL) != TW_OK) return 0;

    read_records(layout, codes,
                 &(tw_bit_reader){.data = data + cursor.at, .size = size - cursor.at});
    tw_codebook_destroy(codes);
    return 0;
}
