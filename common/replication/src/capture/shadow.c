#include "shadow.h"

#include "frame_tree.h"
#include "rows.h"

enum { COLUMN_TELEPORTS, COLUMN_PARENT, TRAIT_COLUMNS };

/* The entities of a block that need a new row. */
typedef struct block_changes {
    uint64_t values;
    uint64_t shapes; /* they came or went, or their components did, or their traits changed */
    uint32_t first_part, end_part; /* a range with every component whose values changed */
} block_changes;

static uint32_t column_count(const tw_layout *layout) {
    return layout->component_count + 1;
}

static size_t value_size(const tw_layout *layout, uint32_t column) {
    if (column == COLUMN_TELEPORTS) return sizeof(uint16_t);
    if (column == COLUMN_PARENT) return sizeof(tw_entity);
    const tw_part *part = &layout->parts[column - 1];
    return part->lane_count ? part->type->size : 0;
}

static size_t shadow_size(const tw_layout *layout) {
    return sizeof(tw_shadow) + column_count(layout) * sizeof(tw_shadow_column);
}

tw_shadow *tw_shadow_create(const tw_layout *layout, const tw_allocator *allocator) {
    return tw_alloc(allocator, 1, shadow_size(layout));
}

void tw_shadow_destroy(tw_shadow *shadow, const tw_layout *layout, const tw_allocator *allocator) {
    for (uint32_t i = 0; shadow && i < column_count(layout); i++)
        tw_free(allocator, shadow->columns[i].values, TW_BLOCK_ROWS, value_size(layout, i));
    tw_free(allocator, shadow, 1, shadow_size(layout));
}

/* Most values are a few words, for which a call of memcmp costs more than the comparing. */
static bool values_differ(const uint8_t *a, const uint8_t *b, size_t size) {
    uint32_t a_word, b_word;
    if (size % sizeof a_word || size > TW_CACHE_LINE) return memcmp(a, b, size) != 0;

    uint32_t difference = 0;
    for (size_t at = 0; at < size && !difference; at += sizeof a_word) {
        memcpy(&a_word, a + at, sizeof a_word);
        memcpy(&b_word, b + at, sizeof b_word);
        difference = a_word ^ b_word;
    }
    return difference;
}

/* One by one, so that a lone large component does not cost as much as 64. */
static uint64_t update_large_values(uint8_t *shadow, const uint8_t *values, size_t size,
                                    uint64_t wanted) {
    uint64_t changed = 0;
    while (wanted) {
        uint32_t i = tw_pop_bit(&wanted);
        if (memcmp(shadow + i * size, values + i * size, size) == 0) continue;
        memcpy(shadow + i * size, values + i * size, size);
        changed |= UINT64_C(1) << i;
    }
    return changed;
}

/* Brings 64 values up to date, and returns which of those in `wanted` differed. */
static uint64_t update_values(void *shadow, const void *values, size_t size, uint64_t wanted) {
    if (size > 4 * TW_CACHE_LINE) return update_large_values(shadow, values, size, wanted);
    if (memcmp(shadow, values, TW_BLOCK_ROWS * size) == 0) return 0;
    uint64_t changed = 0;
    while (wanted) {
        uint32_t i = tw_pop_bit(&wanted);
        changed |= (uint64_t)values_differ((uint8_t *)shadow + i * size,
                                           (const uint8_t *)values + i * size, size)
                   << i;
    }
    memcpy(shadow, values, TW_BLOCK_ROWS * size);
    return changed;
}

static tw_column read_column(const tw_row_maker *maker, const tw_block_view *block,
                             uint32_t column) {
    if (column >= TRAIT_COLUMNS) {
        tw_type_id id = maker->layout->parts[column - 1].id;
        if (tw_block_may_have(block, id))
            return tw_block_column(maker->world, block, id, maker->scratch);
    } else {
        tw_builtin builtin = column == COLUMN_PARENT ? TW_BUILTIN_PARENT : TW_BUILTIN_TELEPORTS;
        if (tw_block_may_have_builtin(block, builtin))
            return tw_block_builtin(maker->world, block, builtin, maker->scratch);
    }
    return (tw_column){0};
}

static bool update_columns(const tw_row_maker *maker, const tw_block_view *block, tw_shadow *shadow,
                           block_changes *changes) {
    changes->shapes |=
        update_values(shadow->generations, block->generations, sizeof(uint32_t), block->active);

    for (uint32_t i = 0; i < column_count(maker->layout); i++) {
        tw_shadow_column *copy = &shadow->columns[i];
        tw_column column = read_column(maker, block, i);
        if (!(copy->present | column.present)) continue;
        changes->shapes |= copy->present ^ column.present;
        copy->present = column.present;
        copy->changed = 0;

        size_t size = column.present ? value_size(maker->layout, i) : 0;
        if (!size) continue;
        if (!copy->values) copy->values = tw_alloc(maker->rows.allocator, TW_BLOCK_ROWS, size);
        if (!copy->values) return false;
        copy->changed = update_values(copy->values, column.values, size, column.present);
        if (i < TRAIT_COLUMNS) {
            changes->shapes |= copy->changed;
        } else if (copy->changed) {
            if (!changes->values) changes->first_part = i - 1;
            changes->end_part = i;
            changes->values |= copy->changed;
        }
    }
    return true;
}

static tw_traits traits_of(const tw_shadow *shadow, uint32_t slot) {
    const tw_shadow_column *teleports = &shadow->columns[COLUMN_TELEPORTS];
    const tw_shadow_column *parents = &shadow->columns[COLUMN_PARENT];
    tw_traits traits = {0};
    if (teleports->present >> slot & 1) {
        uint16_t counts;
        memcpy(&counts, teleports->values + slot * sizeof counts, sizeof counts);
        traits = (tw_traits){.teleports = (uint8_t)counts, .activations = (uint8_t)(counts >> 8)};
    }
    if (parents->present >> slot & 1)
        memcpy(&traits.parent, parents->values + slot * sizeof traits.parent, sizeof traits.parent);
    return traits;
}

static void pack_part(const tw_row_maker *maker, const tw_shadow *shadow, uint32_t slot,
                      uint32_t number, uint32_t *lanes) {
    const tw_part *part = &maker->layout->parts[number];
    tw_part_pack(maker->layout, part, shadow->columns[number + 1].values + slot * part->type->size,
                 lanes, maker->clamps);
}

/* These two fill `row` and return its words. */
static uint32_t pack_row(const tw_row_maker *maker, const tw_shadow *shadow, uint32_t slot,
                         uint32_t *row) {
    const tw_layout *layout = maker->layout;
    uint32_t words = tw_row_begin(layout, row, shadow->generations[slot], traits_of(shadow, slot));
    for (uint32_t i = 1; i < layout->component_count; i++) {
        if (!(shadow->columns[i + 1].present >> slot & 1)) continue;
        uint32_t *lanes = tw_row_add(layout, row, &words, i);
        if (layout->parts[i].lane_count) pack_part(maker, shadow, slot, i, lanes);
    }
    return words;
}

static uint32_t patch_row(const tw_row_maker *maker, const tw_shadow *shadow, uint32_t slot,
                          const block_changes *changes, const uint32_t *old, uint32_t *row) {
    memcpy(row, old, tw_stored_row_words(old) * sizeof *row);
    for (uint32_t i = changes->first_part; i < changes->end_part; i++)
        if (shadow->columns[i + 1].changed >> slot & 1)
            pack_part(maker, shadow, slot, i, row + tw_part_offset(maker->layout, old, i));
    return tw_stored_row_words(old);
}

static void append_rows(tw_row_maker *maker, const tw_shadow *shadow, uint32_t first_index,
                        block_changes changes) {
    const tw_leaf *leaf = tw_history_leaf(maker->history, first_index);
    for (uint64_t rest = changes.values | changes.shapes; rest;) {
        uint32_t slot = tw_pop_bit(&rest);
        size_t most = maker->layout->max_row_words;
        uint32_t *made =
            (void *)tw_buffer_extend(&maker->rows, (TW_MADE_ROW + most) * sizeof *made);
        if (!made) return;

        const uint32_t *old = tw_leaf_row(leaf, slot);
        made[TW_MADE_INDEX] = first_index + slot;
        if (!(shadow->active >> slot & 1))
            made[TW_MADE_WORDS] = 0;
        else if (old && !(changes.shapes >> slot & 1))
            made[TW_MADE_WORDS] = patch_row(maker, shadow, slot, &changes, old, made + TW_MADE_ROW);
        else
            made[TW_MADE_WORDS] = pack_row(maker, shadow, slot, made + TW_MADE_ROW);
        maker->rows.size -= (most - made[TW_MADE_WORDS]) * sizeof *made;
    }
}

void tw_make_rows(tw_row_maker *maker, tw_shadow *shadow, const tw_block_view *block) {
    block_changes changes = {.shapes = shadow->stale ? UINT64_MAX : shadow->active ^ block->active};
    shadow->stale = false;
    shadow->active = block->active;

    /* What changed last time probably has again. Its rows arrive while the columns are compared. */
    const uint32_t first_index = block->number * TW_BLOCK_ROWS;
    const tw_leaf *old = shadow->changed ? tw_history_leaf(maker->history, first_index) : NULL;
    for (uint64_t left = shadow->changed; left;)
        tw_prefetch_row(tw_leaf_row(old, tw_pop_bit(&left)));

    if (block->active && !update_columns(maker, block, shadow, &changes))
        maker->rows.failed = true;
    else if (changes.values | changes.shapes)
        append_rows(maker, shadow, first_index, changes);
    shadow->changed = changes.values;
}
