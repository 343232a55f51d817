/* Queries that hand out arrays: runs, and lists of rows. Each starts from one block's matches, and
 * takes in later blocks of the region for as long as their pages continue the same arrays. */
#include "query.h"
#include "state.h"

enum { BYTE_BITS = 8, FEW_ROWS = 3 /* in a block: all that a rare component usually has */ };

/* Takes the pending rows that have the same optional components as the first, up to one that has
 * not. Each column is then present throughout or not at all. */
static uint64_t take_uniform_rows(tw_query *query) {
    uint32_t first = tw_first_row(query->pending);
    uint64_t unlike = 0;
    for (uint32_t i = query->required_count; i < query->column_count; i++) {
        const tw_query_column *term = &query->columns[i];
        unlike |= term->present >> first & 1 ? ~term->present : term->present;
    }
    unlike &= query->pending;
    return unlike ? query->pending & (tw_bit(tw_first_row(unlike)) - 1) : query->pending;
}

/* Hands out `rows`, the first of the pending ones, and keeps the others for the next step. */
static void hand_out(tw_query *query, uint64_t rows) {
    uint64_t rest = query->pending & ~rows;
    if (rest) tw_query_put_back(query, tw_first_row(rest));
    query->pending = 0;
}

/* Of the region's blocks after the open one, those that could be handed out along with it. */
static uint64_t later_blocks(const tw_query *query, uint32_t open) {
    uint32_t blocks_left = query->end_index / TW_BLOCK_ROWS - query->first_index / TW_BLOCK_ROWS;
    uint64_t stops = query->solitary & UINT64_MAX << open;
    if (blocks_left < TW_REGION_BLOCKS - open) stops |= tw_bit(open + blocks_left);
    return query->candidates & UINT64_MAX << open << 1 & (stops - 1) & ~stops;
}

/* Leaves the blocks up to `last` of the region behind. */
static void pass_blocks(tw_query *query, uint32_t last) {
    uint32_t region_start = query->first_index - query->first_index % TW_REGION_ROWS;
    query->candidates &= UINT64_MAX << last << 1;
    query->next_index = region_start + (last + 1) * TW_BLOCK_ROWS;
}

/* Lengthens a run that has reached the end of its block, by full blocks whose pages follow on. */
static void extend_run(tw_query *query) {
    const uint32_t *slots = query->world->directory.regions[query->region].slots;
    uint32_t open = tw_block_in_region(query->first_index);
    uint64_t followers = (later_blocks(query, open) & ~query->excluding) >> open >> 1;
    uint32_t end = open + 1 + tw_first_row(~followers);

    for (uint32_t i = 0; i < query->required_count; i++) {
        const tw_query_column *term = &query->columns[i];
        uintptr_t page = (uintptr_t)term->values + (size_t)query->count * term->size;
        uint32_t block = open + 1;
        for (; block < end; block++, page += (size_t)TW_BLOCK_ROWS * term->size) {
            const tw_cell *cell = &term->cells[slots[block]];
            if (cell->present != UINT64_MAX || (uintptr_t)cell->page != page) break;
        }
        end = block;
    }

    query->count += (end - open - 1) * TW_BLOCK_ROWS;
    pass_blocks(query, end - 1);
}

bool tw_query_next_run(tw_query *query) {
    if (!tw_query_refill(query)) return false;

    /* Adding the lowest bit carries through the first stretch of ones. */
    uint64_t rows = take_uniform_rows(query);
    uint32_t first = tw_first_row(rows);
    rows &= ~(rows + tw_bit(first));
    hand_out(query, rows);

    if (first) tw_query_skip_rows(query, first);
    query->count = tw_count_bits(rows);
    query->entity = tw_entity_make(query->first_index, query->generations[0]);
    if (first + query->count == TW_BLOCK_ROWS) extend_run(query);
    return true;
}

/* For each byte, how many bits it has set and their places. ROWS_n lists the bytes that differ in
 * their low n bits, given the count and the places of the bits above, which end in a spare 0. */
/* clang-format off */
#define ROWS_0(count, ...) {count, {__VA_ARGS__}}
#define ROWS_1(count, ...) ROWS_0(count, __VA_ARGS__), ROWS_0((count) + 1, 0, __VA_ARGS__)
#define ROWS_2(count, ...) ROWS_1(count, __VA_ARGS__), ROWS_1((count) + 1, 1, __VA_ARGS__)
#define ROWS_3(count, ...) ROWS_2(count, __VA_ARGS__), ROWS_2((count) + 1, 2, __VA_ARGS__)
#define ROWS_4(count, ...) ROWS_3(count, __VA_ARGS__), ROWS_3((count) + 1, 3, __VA_ARGS__)
#define ROWS_5(count, ...) ROWS_4(count, __VA_ARGS__), ROWS_4((count) + 1, 4, __VA_ARGS__)
#define ROWS_6(count, ...) ROWS_5(count, __VA_ARGS__), ROWS_5((count) + 1, 5, __VA_ARGS__)
#define ROWS_7(count, ...) ROWS_6(count, __VA_ARGS__), ROWS_6((count) + 1, 6, __VA_ARGS__)
#define ROWS_8(count, ...) ROWS_7(count, __VA_ARGS__), ROWS_7((count) + 1, 7, __VA_ARGS__)
/* clang-format on */

static const struct byte_rows {
    uint16_t count, places[BYTE_BITS + 1];
} rows_of_byte[1 << BYTE_BITS] = {ROWS_8(0, 0)};

/* Lists the set bits of `word`, counted from `base`, and returns the end of the list. It may write
 * up to 64 places whatever their number, which spares it a branch for each. */
static inline uint16_t *list_rows(uint16_t *restrict out, uint64_t word, uint32_t base) {
    uint64_t beyond_few = word;
    for (int i = 0; i < FEW_ROWS; i++) beyond_few &= beyond_few - 1;
    if (!beyond_few) {
        for (int i = 0; i < FEW_ROWS; i++) {
            *out = (uint16_t)(base + tw_first_row(word | tw_bit(TW_BLOCK_ROWS - 1)));
            out += word != 0;
            word &= word - 1;
        }
        return out;
    }

    for (uint32_t bit = 0; bit < TW_BLOCK_ROWS; bit += BYTE_BITS) {
        const struct byte_rows *byte = &rows_of_byte[(uint8_t)(word >> bit)];
        uint16_t rows[BYTE_BITS];
        for (int i = 0; i < BYTE_BITS; i++) rows[i] = (uint16_t)(byte->places[i] + bit + base);
        memcpy(out, rows, sizeof rows);
        out += byte->count;
    }
    return out;
}

/* Goes on listing matches from later blocks, while their pages lie where the arrays would be. */
static uint16_t *extend_rows(tw_query *query, uint16_t *out, const uint16_t *limit) {
    const uint32_t *slots = query->world->directory.regions[query->region].slots;
    const tw_query_column *end = query->columns + query->required_count;
    uint32_t open = tw_block_in_region(query->first_index);
    uint32_t last = open;

    for (uint64_t blocks = later_blocks(query, open); blocks && out <= limit;) {
        uint32_t block = tw_pop_row(&blocks);
        uint32_t base = (block - open) * TW_BLOCK_ROWS;
        uint64_t rows = UINT64_MAX;
        uintptr_t astray = 0;
        for (const tw_query_column *term = query->columns; term < end; term++) {
            const tw_cell *cell = &term->cells[slots[block]];
            rows &= cell->present;
            astray |= (uintptr_t)cell->page - (uintptr_t)term->values - (size_t)base * term->size;
        }
        if (astray) break;

        if (query->excluding >> block & 1) rows &= ~tw_query_excluded(query, slots[block]);
        out = list_rows(out, rows, base);
        last = block;
    }
    if (last != open) pass_blocks(query, last);
    return out;
}

bool tw_query_next_rows(tw_query *query, uint16_t rows[TW_QUERY_ROWS]) {
    if (!tw_query_refill(query)) return false;

    uint64_t uniform = take_uniform_rows(query);
    hand_out(query, uniform);
    for (uint32_t i = 0; i < query->column_count; i++) {
        query->columns[i].present >>= tw_first_row(uniform);
    }

    uint16_t *end = list_rows(rows, uniform, 0);
    end = extend_rows(query, end, rows + TW_QUERY_ROWS - TW_BLOCK_ROWS);
    query->count = (uint32_t)(end - rows);
    return true;
}
