#include "game.h"

enum { SMALL_COMPONENTS = 36, RECORD_BYTES = 5 * ROW_WORDS };

const char *sprawling_schema(void) {
    static char text[4096];
    int size = snprintf(
        text, sizeof text,
        "struct Slot { u16 item  u8 secret [max = 99, owner_only] }"
        "component Body { vec2 at [min = -100, max = 100, step = 0.01]  angle aim [bits = 9]"
        "  f32 exact  f64 wide  i64 big  bool flag  u8 fixed [min = 7, max = 7]  quat turn }"
        "component Purse [owner_only] { u32 gold [default = 5] }"
        "component Name { string text [max = 10]  entity friend  u8 ammo [owner_only, default = 3] "
        "}"
        "tag Marked  tag Watched [owner_only]"
        "component Bag { Slot slots[..270] }");
    for (int i = 0; i < SMALL_COMPONENTS; i++)
        size += snprintf(text + size, sizeof text - (size_t)size,
                         "component Small%d { u16 a [max = %d]  bool b%s }", i, 2 + 37 * i,
                         i % 9 ? "" : " [owner_only]");
    return text;
}

test_game game_open(const char *schema) {
    test_game game = {.random = number_from_environment("TICKWIRE_SEED", 1)};
    tw_error err;
    if (tw_schema_parse(schema, strlen(schema), "test", NULL, &game.schema, &err) != TW_OK)
        fail_msg("%s", err.message);
    assert_ok(tw_layout_create(game.schema, NULL, &game.layout, NULL));
    assert_true(game.layout->max_row_words <= ROW_WORDS);
    assert_ok(tw_codebook_create(game.layout, &game.codebook, NULL));
    assert_ok(tw_trainer_create(game.layout, &game.trainer, NULL));
    return game;
}

void game_close(test_game *game) {
    tw_trainer_destroy(game->trainer);
    tw_codebook_destroy(game->codebook);
    tw_layout_destroy(game->layout);
    tw_schema_destroy(game->schema);
}

static void start_row(const tw_layout *layout, uint32_t *row, uint32_t generation) {
    memset(row, 0, tw_row_first_lane(layout) * sizeof *row);
    row[TW_ROW_GENERATION] = generation;
}

/* Parts are added in order. Returns its lanes. */
static uint32_t *add_part(const tw_layout *layout, uint32_t *row, uint32_t index) {
    const tw_part *part = &layout->parts[index];
    row[TW_ROW_PRESENCE + index / TW_WORD_PARTS] |= UINT32_C(1) << index % TW_WORD_PARTS;
    return memcpy(row + tw_part_offset(layout, row, index), layout->defaults + part->first_lane,
                  part->lane_count * sizeof *row);
}

void default_row(const test_game *game, uint32_t *row) {
    start_row(game->layout, row, 1);
    for (uint32_t part = 1; part < game->layout->component_count; part++)
        add_part(game->layout, row, part);
}

void random_row(test_game *game, uint32_t *row) {
    uint32_t odds = 1 + tw_random_below(&game->random, 4);
    start_row(game->layout, row,
              (uint32_t)tw_random_next(&game->random) >> tw_random_below(&game->random, 32) | 1);
    for (uint32_t part = 0; part < game->layout->component_count; part++)
        if (tw_random_below(&game->random, odds) == 0) add_part(game->layout, row, part);
    disturb_row(game, row, 1 + tw_random_below(&game->random, 8));
}

static uint32_t disturbed(uint64_t *random, const tw_lane *lane, uint32_t value) {
    uint64_t values = (uint64_t)lane->max + 1;
    float whole = (float)tw_random_below(random, 200) - 100;
    switch (tw_random_below(random, 4)) {
    case 0: return (uint32_t)(tw_random_next(random) % values);
    case 1: return tw_random_below(random, 2) ? lane->max : 0;
    default:
        if (lane->kind != TW_LANE_FLOAT)
            return (uint32_t)((value + 4 * values + tw_random_below(random, 9) - 4) % values);
        memcpy(&value, &whole, sizeof value);
        return value;
    }
}

void disturb_row(test_game *game, uint32_t *row, uint32_t odds) {
    const tw_layout *layout = game->layout;
    uint32_t *value = row + tw_row_first_lane(layout);
    for (uint32_t index = 0; index < layout->component_count; index++) {
        const tw_part *part = &layout->parts[index];
        for (uint32_t i = 0; i < part->lane_count && tw_row_has(row, index); i++, value++)
            if (tw_random_below(&game->random, odds) == 0)
                *value = disturbed(&game->random, &layout->lanes[part->first_lane + i], *value);
    }
}

static const tw_part *part_named(const test_game *game, const char *component) {
    const tw_part *part = tw_layout_part(game->layout, tw_schema_find(game->schema, component));
    assert_non_null(part);
    return part;
}

uint32_t lane_of(const test_game *game, const char *component, const char *field) {
    const tw_part *part = part_named(game, component);
    const tw_field *wanted = tw_type_field(part->type, field);
    assert_non_null(wanted);

    uint32_t lane = part->first_lane;
    while (game->layout->lanes[lane].field != wanted) lane++;
    return lane;
}

uint32_t *lane_in(const test_game *game, uint32_t *row, const char *component, const char *field) {
    const tw_part *part = part_named(game, component);
    return row + tw_part_offset(game->layout, row, (uint32_t)(part - game->layout->parts)) +
           lane_of(game, component, field) - part->first_lane;
}

/* A row as its reader should see it. Returns the sum of its parts' raw bits. */
static size_t as_seen(const tw_layout *layout, const uint32_t *row, bool owned, uint32_t *seen) {
    size_t raw_bits = 0;
    start_row(layout, seen, row[TW_ROW_GENERATION]);
    for (uint32_t index = 0; index < layout->component_count; index++) {
        const tw_part *part = &layout->parts[index];
        if (!tw_row_has(row, index) || (!owned && (part->flags & TW_OWNER_ONLY))) continue;

        const uint32_t *from = tw_lanes_or_defaults(layout, row, index);
        uint32_t *to = add_part(layout, seen, index);
        for (uint32_t i = 0; i < part->lane_count; i++)
            if (owned || !(layout->lanes[part->first_lane + i].flags & TW_OWNER_ONLY))
                to[i] = from[i];
        raw_bits += part->raw_bits;
    }
    return raw_bits;
}

static size_t tallied_bits(const test_game *game, const tw_delta *record) {
    tw_lane_bits *lanes = calloc(game->layout->lane_count, sizeof *lanes);
    assert_non_null(lanes);
    tw_bit_counts with = {.lanes = lanes}, without = {0};
    tw_bit_counts_note(&with, game->codebook, (tw_entry_header){0}, record);
    tw_bit_counts_note(&without, game->codebook, (tw_entry_header){0}, NULL);

    size_t bits = with.id_bits - without.id_bits + with.mask_bits;
    for (uint32_t lane = 0; lane < game->layout->lane_count; lane++) bits += lanes[lane].bits;
    free(lanes);
    return bits;
}

size_t round_trip(const test_game *game, const tw_delta *record) {
    const tw_layout *layout = game->layout;
    uint8_t bytes[RECORD_BYTES + TW_BITS_SLACK];
    tw_bit_writer writer = {.data = bytes, .capacity = RECORD_BYTES};
    tw_delta_write(&writer, game->codebook, record);
    size_t bits = writer.at;

    uint32_t expected[ROW_WORDS], base[ROW_WORDS], row[ROW_WORDS];
    size_t raw_bits = as_seen(layout, record->row, record->owned, expected);
    assert_true(bits <= tw_delta_max_bits(layout, raw_bits));
    assert_int_equal(tallied_bits(game, record), bits);

    tw_delta theirs = {.base = record->base ? base : NULL,
                       .age = record->age,
                       .last_generation = record->last_generation,
                       .spawn = record->spawn,
                       .owned = record->owned,
                       .tick = record->tick};
    if (record->base) as_seen(layout, record->base, record->owned, base);
    tw_bit_reader reader = {.data = bytes, .size = tw_bits_finish(&writer)};
    uint32_t words = tw_delta_read(&reader, game->codebook, &theirs, row);
    assert_int_equal(words, tw_row_words(layout, expected));
    assert_memory_equal(row, expected, words * sizeof *row);
    assert_int_equal(reader.at, bits);
    return bits;
}

size_t send_record(test_game *game, const tw_delta *record) {
    tw_entry_header step = {record->spawn ? TW_OP_SPAWN : TW_OP_UPDATE, 0};
    uint8_t slack[TW_BITS_SLACK];
    tw_bit_writer counter = {.data = slack};
    tw_entry_header_write(&counter, game->codebook, step);
    tw_trainer_note(game->trainer, step, record);
    return counter.at + round_trip(game, record);
}

static void take_up(test_game *game, tw_codebook *codebook) {
    size_t size;
    tw_codebook_bytes(codebook, &size);
    tw_codebook_destroy(game->codebook);
    game->codebook = codebook;
    game->sets++;
    game->set_bits += 8 * size;
}

void end_tick(test_game *game) {
    tw_codebook *codebook;
    assert_ok(tw_trainer_tick(game->trainer, game->codebook, &codebook, NULL));
    if (codebook) take_up(game, codebook);
    game->tick++;
}

void build_codes(test_game *game) {
    tw_codebook *codebook;
    assert_ok(tw_trainer_build(game->trainer, &codebook, NULL));
    take_up(game, codebook);
}
