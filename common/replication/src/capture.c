/* Capture works a block of 64 entities at a time. Each block has a *shadow*: the bytes of its
 * columns as they were last captured. Comparing finds the values that changed, and only those are
 * quantised; the rest of a row is copied from the last one. */
#include "replication/capture.h"

#include "rows.h"

#include "ecs/blocks.h"
#include "proto/memory.h"

/* The two traits make up part 0. Every other part is the column after its own number. */
enum { COLUMN_TELEPORTS, COLUMN_PARENT, TRAIT_COLUMNS };

typedef struct shadow_column {
    uint64_t present;
    uint64_t changed; /* in the capture under way */
    uint8_t *values;  /* 64 of them, once any has been present */
} shadow_column;

typedef struct shadow_block {
    uint64_t active;
    bool stale; /* a capture failed midway, so the history may not match it */
    uint32_t generations[TW_BLOCK_ROWS];
    shadow_column columns[];
} shadow_block;

struct tw_capture {
    tw_allocator allocator;
    tw_history *history;
    const tw_layout *layout;
    uint32_t column_count;

    shadow_block **blocks; /* by number; NULL for one that was never in use */
    uint32_t block_capacity;

    uint64_t *clamps;
    uint32_t *row;
    void *scratch; /* for tw_block_column */
    size_t scratch_size;
};

/* The entities of a block that need a new row. */
typedef struct block_changes {
    uint64_t values;
    uint64_t shapes; /* they came or went, or their components did */
} block_changes;

enum { COLUMN_ALIGN = 64 };

static const tw_part *column_part(const tw_capture *capture, uint32_t column) {
    return &capture->layout->parts[column - 1];
}

static size_t value_size(const tw_capture *capture, uint32_t column) {
    if (column == COLUMN_TELEPORTS) return sizeof(uint8_t);
    if (column == COLUMN_PARENT) return sizeof(tw_entity);
    const tw_part *part = column_part(capture, column);
    return part->lane_count ? part->type->size : 0;
}

static size_t block_size(const tw_capture *capture) {
    return sizeof(shadow_block) + capture->column_count * sizeof(shadow_column);
}

tw_result tw_capture_create(tw_history *history, const tw_jobs *jobs, const tw_allocator *allocator,
                            tw_capture **out, tw_error *err) {
    (void)jobs;
    *out = NULL;
    tw_capture *capture = tw_alloc(allocator, 1, sizeof *capture);
    if (!capture) return tw_no_memory(err);

    const tw_layout *layout = tw_history_layout(history);
    if (allocator) capture->allocator = *allocator;
    capture->history = history;
    capture->layout = layout;
    capture->column_count = layout->component_count + 1;

    size_t largest = sizeof(tw_entity);
    for (uint32_t i = 1; i < layout->component_count; i++)
        largest = TW_MAX(largest, layout->parts[i].type->size);
    capture->scratch_size = TW_BLOCK_ROWS * largest;
    capture->scratch = tw_alloc_aligned(allocator, capture->scratch_size, COLUMN_ALIGN);
    capture->clamps = tw_alloc(allocator, layout->lane_count, sizeof *capture->clamps);
    capture->row = tw_alloc(allocator, layout->max_row_words, sizeof *capture->row);
    if (!capture->scratch || !capture->clamps || !capture->row) {
        tw_capture_destroy(capture);
        return tw_no_memory(err);
    }
    *out = capture;
    return TW_OK;
}

void tw_capture_destroy(tw_capture *capture) {
    if (!capture) return;
    tw_allocator allocator = capture->allocator;
    for (uint32_t i = 0; i < capture->block_capacity; i++) {
        shadow_block *shadow = capture->blocks[i];
        for (uint32_t j = 0; shadow && j < capture->column_count; j++)
            tw_free(&allocator, shadow->columns[j].values, TW_BLOCK_ROWS, value_size(capture, j));
        tw_free(&allocator, shadow, 1, block_size(capture));
    }
    tw_free(&allocator, capture->blocks, capture->block_capacity, sizeof *capture->blocks);
    tw_free(&allocator, capture->clamps, capture->layout->lane_count, sizeof *capture->clamps);
    tw_free(&allocator, capture->row, capture->layout->max_row_words, sizeof *capture->row);
    tw_free(&allocator, capture->scratch, 1, capture->scratch_size);
    tw_free(&allocator, capture, 1, sizeof *capture);
}

const uint64_t *tw_capture_clamps(const tw_capture *capture) {
    return capture->clamps;
}

/* Brings 64 values up to date, and returns which of those in `wanted` differed. */
static uint64_t update_values(void *shadow, const void *values, size_t size, uint64_t wanted) {
    if (memcmp(shadow, values, TW_BLOCK_ROWS * size) == 0) return 0;
    uint64_t changed = 0;
    while (wanted) {
        uint32_t i = tw_pop_bit(&wanted);
        if (memcmp((uint8_t *)shadow + i * size, (const uint8_t *)values + i * size, size) != 0)
            changed |= UINT64_C(1) << i;
    }
    memcpy(shadow, values, TW_BLOCK_ROWS * size);
    return changed;
}

static tw_column read_column(const tw_capture *capture, const tw_world *world,
                             const tw_block_view *block, uint32_t column) {
    if (column >= TRAIT_COLUMNS)
        return tw_block_column(world, block, column_part(capture, column)->id, capture->scratch);
    tw_trait trait = column == COLUMN_PARENT ? TW_TRAIT_PARENT : TW_TRAIT_TELEPORTS;
    return tw_block_trait(world, block, trait, capture->scratch);
}

static bool update_shadow(tw_capture *capture, const tw_world *world, const tw_block_view *block,
                          shadow_block *shadow, block_changes *changes) {
    changes->shapes |= shadow->active ^ block->active;
    changes->shapes |=
        update_values(shadow->generations, block->generations, sizeof(uint32_t), block->active);
    shadow->active = block->active;

    for (uint32_t i = 0; i < capture->column_count; i++) {
        shadow_column *copy = &shadow->columns[i];
        tw_column column = read_column(capture, world, block, i);
        changes->shapes |= copy->present ^ column.present;
        copy->present = column.present;
        copy->changed = 0;

        size_t size = column.present ? value_size(capture, i) : 0;
        if (!size) continue;
        if (!copy->values) copy->values = tw_alloc(&capture->allocator, TW_BLOCK_ROWS, size);
        if (!copy->values) return false;
        copy->changed = update_values(copy->values, column.values, size, column.present);
        changes->values |= copy->changed;
    }
    return true;
}

/* Writes part 0, and returns whether it is present. */
static bool pack_traits(const shadow_block *shadow, uint32_t slot, uint32_t *lanes) {
    const shadow_column *teleports = &shadow->columns[COLUMN_TELEPORTS];
    const shadow_column *parents = &shadow->columns[COLUMN_PARENT];
    tw_entity parent = 0;
    if (parents->present >> slot & 1)
        memcpy(&parent, parents->values + slot * sizeof parent, sizeof parent);

    lanes[TW_LANE_TELEPORTS] = teleports->present >> slot & 1 ? teleports->values[slot] : 0;
    lanes[TW_LANE_PARENT_INDEX] = tw_entity_index(parent);
    lanes[TW_LANE_PARENT_GENERATION] = tw_entity_generation(parent);
    return parent || lanes[TW_LANE_TELEPORTS];
}

/* Fills capture->row and returns its words. `old` is a row of the same shape, or NULL. */
static uint32_t pack_row(tw_capture *capture, const shadow_block *shadow, uint32_t slot,
                         const uint32_t *old) {
    const tw_layout *layout = capture->layout;
    uint32_t *row = capture->row;
    uint32_t at = tw_row_first_lane(layout);
    if (old)
        memcpy(row, old, tw_stored_row_words(old) * sizeof *row);
    else
        memset(row, 0, at * sizeof *row);
    row[TW_ROW_GENERATION] = shadow->generations[slot];

    uint32_t traits[TW_ENTITY_LANES];
    if (pack_traits(shadow, slot, traits)) {
        row[TW_ROW_PRESENCE] |= 1;
        memcpy(row + at, traits, sizeof traits);
        at += TW_ENTITY_LANES;
    }

    for (uint32_t i = 1; i < layout->component_count; i++) {
        const shadow_column *column = &shadow->columns[i + 1];
        if (!(column->present >> slot & 1)) continue;
        const tw_part *part = &layout->parts[i];
        row[TW_ROW_PRESENCE + i / 32] |= UINT32_C(1) << i % 32;
        if (part->lane_count && (!old || column->changed >> slot & 1))
            tw_part_pack(layout, part, column->values + slot * part->type->size, row + at,
                         capture->clamps);
        at += part->lane_count;
    }
    return at;
}

static tw_result put_rows(tw_capture *capture, uint32_t number, const shadow_block *shadow,
                          block_changes changes, tw_error *err) {
    tw_result result = TW_OK;
    for (uint64_t rest = changes.values | changes.shapes; rest && !result;) {
        uint32_t slot = tw_pop_bit(&rest);
        uint32_t index = number * TW_BLOCK_ROWS + slot;
        if (shadow->active >> slot & 1) {
            bool reshaped = changes.shapes >> slot & 1;
            const uint32_t *old = reshaped ? NULL : tw_history_row(capture->history, index);
            uint32_t words = pack_row(capture, shadow, slot, old);
            result = tw_history_put(capture->history, index, capture->row, words, err);
        } else {
            result = tw_history_remove(capture->history, index, err);
        }
    }
    return result;
}

static tw_result capture_block(tw_capture *capture, const tw_world *world,
                               const tw_block_view *block, tw_error *err) {
    if (!tw_reserve(&capture->allocator, &capture->blocks, &capture->block_capacity,
                    block->number + 1, sizeof *capture->blocks))
        return tw_no_memory(err);
    shadow_block **shadow = &capture->blocks[block->number];
    if (!*shadow) *shadow = tw_alloc(&capture->allocator, 1, block_size(capture));
    if (!*shadow) return tw_no_memory(err);

    block_changes changes = {.shapes = (*shadow)->stale ? UINT64_MAX : 0};
    tw_result result = update_shadow(capture, world, block, *shadow, &changes)
                           ? put_rows(capture, block->number, *shadow, changes, err)
                           : tw_no_memory(err);
    (*shadow)->stale = result != TW_OK;
    return result;
}

/* Removes the rows of blocks that no longer have an entity. */
static tw_result clear_blocks(tw_capture *capture, uint32_t from, uint32_t end, tw_error *err) {
    for (uint32_t number = from; number < TW_MIN(end, capture->block_capacity); number++) {
        shadow_block *shadow = capture->blocks[number];
        if (!shadow || !(shadow->active || shadow->stale)) continue;
        shadow->active = 0;
        tw_result result =
            put_rows(capture, number, shadow, (block_changes){.shapes = UINT64_MAX}, err);
        shadow->stale = result != TW_OK;
        if (result) return result;
    }
    return TW_OK;
}

tw_result tw_capture_world(tw_capture *capture, const tw_world *world, tw_error *err) {
    const uint32_t end = TW_LOCAL_INDEX / TW_BLOCK_ROWS;
    tw_result result = TW_OK;
    uint32_t next = 0;
    for (tw_block_view block; !result && tw_block_find(world, next, &block) && block.number < end;
         next = block.number + 1) {
        result = clear_blocks(capture, next, block.number, err);
        if (!result) result = capture_block(capture, world, &block, err);
    }
    if (!result) result = clear_blocks(capture, next, end, err);
    return result ? result : tw_history_commit(capture->history, tw_world_tick(world), err);
}
