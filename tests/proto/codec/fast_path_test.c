/* The fast path writes what the general writer does, in codebooks that no trainer would make. */
#include "game.h"

#include "codec/fast_path.h"

enum { MAX_SYMBOLS = 96, UPDATES = 400, UPDATE_BYTES = 5 * ROW_WORDS };

static const char *const schemas[] = {
    "component Body { vec2 at [min = 0, max = 900, step = 0.1]  i8 vx  i8 vy  angle aim [bits = 9] "
    "}"
    "component Life { u8 hp [max = 100]  bool on  u8 fixed [min = 7, max = 7]  u16 score }",
    "component P { f32 a  f32 b  u32 c  i32 d [min = -5, max = 2000000000] }  tag Marked "
    "component Q { u16 e  u8 secret [owner_only] }  component R [owner_only] { u8 f }",
    "component Long { u8 values[21] [max = 30] }", NULL /* the sprawling one */};

static uint32_t below(test_game *game, uint32_t limit) {
    return tw_random_below(&game->random, limit);
}

/* Of any length, and often next to a power of two. */
static uint32_t any_number(test_game *game) {
    uint32_t shift = below(game, 32);
    if (below(game, 3) == 0) return (UINT32_C(1) << shift) + below(game, 3) - 1;
    return (uint32_t)tw_random_next(&game->random) >> shift;
}

static void put_amount(test_game *game, tw_bit_writer *out) {
    tw_put_bits(out, 32, 6);
    tw_put_bits(out, any_number(game), 32);
}

/* Its sources are among the `read` lanes, but for old values. Returns whether it is a link. */
static bool put_predictor(test_game *game, tw_bit_writer *out, const tw_plan *plan, uint32_t lane,
                          const uint32_t *read, uint32_t read_count) {
    bool centred = below(game, 3) == 0, link = false;
    tw_put_bits(out, plan->layout->lanes[lane].kind == TW_LANE_FLOAT && below(game, 3), 1);
    tw_put_bits(out, centred, 1);
    if (centred) put_amount(game, out);

    uint32_t terms = below(game, TW_MAX_TERMS + 1);
    tw_put_bits(out, terms, 2);
    for (; terms; terms--) {
        tw_term_kind kind = (tw_term_kind)below(game, read_count ? TW_TERM_KINDS : TW_TERM_SPEED);
        tw_put_bits(out, kind, 3);
        put_amount(game, out);
        for (uint32_t i = 0; i < tw_term_source_count(kind); i++, link = true) {
            bool own = kind == TW_TERM_BEFORE && below(game, 2);
            tw_put_bits(out, own ? lane : read[below(game, read_count)],
                        tw_bit_length(plan->lane_count));
        }
    }
    return link;
}

static void put_code(test_game *game, tw_bit_writer *out, uint32_t classes) {
    uint32_t class_count = classes ? classes - below(game, 2) * below(game, classes) : 0;
    uint32_t key_count = below(game, 2) || !classes ? 1 + below(game, 24) : 0;
    uint32_t lengths[MAX_SYMBOLS] = {0}, *length = lengths;
    for (uint32_t count = 1; count < class_count + 1 + key_count;) {
        uint32_t leaf = below(game, count);
        if (lengths[leaf] < TW_MAX_CODE_BITS) lengths[count++] = ++lengths[leaf];
    }

    if (classes) tw_put_gamma(out, class_count);
    for (uint32_t i = 0; i < class_count; i++) {
        tw_put_gamma(out, i == class_count / 2 ? (classes - class_count) / 2 : 0);
        tw_put_bits(out, *length++, TW_LENGTH_BITS);
    }
    tw_put_bits(out, *length++, TW_LENGTH_BITS);
    tw_put_gamma(out, key_count);
    if (key_count) tw_put_bits(out, 8, 6);
    for (uint32_t i = 0; i < key_count; i++) {
        tw_put_bits(out, i * (1 + class_count % 8), 8);
        tw_put_bits(out, *length++, TW_LENGTH_BITS);
    }
}

/* Mostly for the lanes of `row`. */
static void put_tables(test_game *game, tw_bit_writer *out, const tw_slot_range *side,
                       const uint32_t *row) {
    const tw_plan *plan = &game->codebook->plan;
    uint32_t read[ROW_WORDS], read_count = 0, links = 0, lane = below(game, plan->lane_count);
    for (uint32_t slot = side->blocks; slot < side->lanes; slot++) {
        if (below(game, 2)) continue;
        tw_put_bits(out, 1 | slot << 1, 1 + tw_bit_length(plan->slot_count));
        put_code(game, out, 0);
    }
    for (uint32_t i = 0; i < plan->lane_count && links < TW_MAX_LINKS; i++) {
        lane = (lane + 1) % plan->lane_count;
        if (game->layout->lanes[lane].flags & TW_PRIVATE_FLAGS) continue;
        if (!tw_row_has(row, tw_lane_part(game->layout, lane)) && below(game, 20)) continue;
        if (below(game, 6)) {
            tw_put_bits(out, 1 | (side->lanes + lane) << 1, 1 + tw_bit_length(plan->slot_count));
            links += put_predictor(game, out, plan, lane, read, read_count);
            put_code(game, out, TW_VALUE_CLASSES);
        }
        read[read_count++] = lane;
    }
}

/* Makes the game's codebook, and returns its twin with no fast path. */
static tw_codebook *invent_codebook(test_game *game, const uint32_t *row, bool for_spawns) {
    const tw_plan *plan = &game->codebook->plan;
    uint8_t bytes[TW_CODEBOOK_MAX_SIZE + TW_BITS_SLACK];
    tw_bit_writer out = {.data = bytes, .capacity = TW_CODEBOOK_MAX_SIZE};
    tw_put_bits(&out, TW_CODEBOOK_VERSION, 8);
    put_tables(game, &out, &plan->sides[for_spawns], row);

    tw_put_bits(&out, 1 | TW_SLOT_GENERATION << 1, 1 + tw_bit_length(plan->slot_count));
    put_predictor(game, &out, plan, 0, NULL, 0);
    put_code(game, &out, TW_VALUE_CLASSES);
    tw_put_bits(&out, 0, 1);

    tw_codebook *twin;
    size_t size = tw_bits_finish(&out);
    tw_codebook_destroy(game->codebook);
    assert_ok(tw_codebook_load(game->layout, bytes, size, &game->codebook, NULL));
    assert_ok(tw_codebook_load(game->layout, bytes, size, &twin, NULL));
    return twin;
}

/* In memory of its own size, so that a sanitizer sees a read past its end. */
static uint32_t *copy_of(const test_game *game, const uint32_t *row) {
    size_t size = tw_row_words(game->layout, row) * sizeof *row;
    uint32_t *copy = malloc(size);
    assert_non_null(copy);
    return memcpy(copy, row, size);
}

/* Returns whether the fast path took it. */
static bool compare(test_game *game, const tw_codebook *twin, const tw_delta *delta) {
    uint8_t fast[UPDATE_BYTES + TW_BITS_SLACK], general[sizeof fast];
    uint32_t lead = below(game, 8);
    tw_bit_writer a = {.data = fast, .capacity = UPDATE_BYTES}, b = a;
    b.data = general;
    tw_put_bits(&a, (1u << lead) - 1, lead);
    tw_put_bits(&b, (1u << lead) - 1, lead);

    bool taken = tw_fast_path_write(&a, game->codebook, delta);
    if (!taken) tw_delta_write(&a, game->codebook, delta);
    tw_delta_write(&b, twin, delta);
    assert_int_equal(a.at, b.at);
    tw_bits_finish(&a);
    assert_memory_equal(fast, general, tw_bits_finish(&b));
    return taken;
}

static uint32_t play(test_game *game, bool spawns) {
    static uint32_t shapes[3][ROW_WORDS];
    for (size_t i = 0; i < TW_COUNT(shapes); i++) random_row(game, shapes[i]);
    if (game->layout->max_row_words <= TW_FAST_ROW_WORDS) default_row(game, shapes[0]);
    tw_codebook *twin = invent_codebook(game, shapes[0], spawns);
    tw_fast_path *path = game->codebook->fast_path = tw_fast_path_create(game->codebook);

    uint32_t taken = 0, odds = 1 + below(game, 6);
    for (int i = 0; path && i < UPDATES; i++) {
        uint32_t *shape = shapes[below(game, 4) ? 0 : below(game, TW_COUNT(shapes))];
        uint32_t *base = copy_of(game, below(game, 30) ? shape : shapes[1]);
        disturb_row(game, shape, odds);
        uint32_t *row = copy_of(game, shape);

        tw_delta delta = {row, base, .age = below(game, 4) ? below(game, 9) : any_number(game),
                          .tick = any_number(game)};
        delta.spawn = below(game, 10) ? spawns : !spawns;
        if (delta.spawn && below(game, 10)) delta.base = NULL;
        if (delta.spawn && below(game, 10) == 0) delta.last_generation = below(game, 3);
        if (below(game, 4)) tw_fast_path_learn(path, game->codebook, &delta);
        delta.owned = below(game, 8) == 0;
        taken += compare(game, twin, &delta);
        free(row);
        free(base);
    }
    tw_codebook_destroy(twin);
    return taken;
}

static bool has_fast_path(const test_game *game) {
    tw_fast_path *path = tw_fast_path_create(game->codebook);
    tw_free(&game->layout->allocator, path, 1, sizeof *path);
    return path;
}

TEST(it_changes_no_bit_in_any_codebook) {
    uint64_t seeds = TW_MAX(number_from_environment("TICKWIRE_SEEDS", 0), 100);
    for (size_t i = 0; i < TW_COUNT(schemas); i++) {
        test_game game = game_open(schemas[i] ? schemas[i] : sprawling_schema());
        uint64_t taken[2] = {0};
        for (uint64_t seed = 0; seed < 2 * seeds; seed++) taken[seed % 2] += play(&game, seed % 2);
        print_message("it took %.1f%% in games of updates, and %.1f%% in those of spawns\n",
                      100.0 * (double)taken[0] / (double)seeds / UPDATES,
                      100.0 * (double)taken[1] / (double)seeds / UPDATES);
        assert_true(taken[0] > seeds * UPDATES / 100 || !has_fast_path(&game));
        assert_true(taken[1] > seeds * UPDATES / 100 || i > 0 || !has_fast_path(&game));
        game_close(&game);
    }
}

TEST(a_trained_codebook_takes_nearly_every_usual_update_by_it) {
    test_game game = game_open("component P { u16 x  u16 y  i8 vx  i8 vy  u8 aim  bool on }");
    uint32_t row[] = {1, 2, 0, 0, 128, 128, 0, 0}, base[TW_COUNT(row)], taken = 0;
    for (int tick = 0; tick < 330; tick++, end_tick(&game)) {
        for (int i = 0; i < 20; i++) {
            memcpy(base, row, sizeof row);
            for (int axis = 0; axis < 2; axis++) {
                if (below(&game, 3) == 0) row[4 + axis] = 100 + below(&game, 57);
                row[2 + axis] = (row[2 + axis] + row[4 + axis] - 128) % 65536;
            }
            if (below(&game, 2)) row[6] = (row[6] + below(&game, 9) - 4) % 256;
            row[7] ^= tick > 160 && below(&game, 3) == 0; /* which its codebook never saw */

            const tw_delta delta = {row, base, .age = 1};
            send_record(&game, &delta);
            uint8_t slack[TW_BITS_SLACK];
            if (tick >= 230 && game.codebook->fast_path)
                taken += tw_fast_path_write(&(tw_bit_writer){.data = slack}, game.codebook, &delta);
        }
    }
    assert_true(taken > 100 * 20 * 95 / 100 || !has_fast_path(&game));
    game_close(&game);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_changes_no_bit_in_any_codebook),
        cmocka_unit_test(a_trained_codebook_takes_nearly_every_usual_update_by_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
