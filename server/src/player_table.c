#include "player_table.h"

#include <inttypes.h>

enum { CURVE_BITS = 16 };

/* Where the player's slot is, or would go. There is no branch to mispredict. */
static uint32_t place_for(const tw_player_table *table, tw_player player) {
    uint32_t from = 0, count = table->count;
    for (; count > 1; count -= count / 2)
        from += table->ids[from + count / 2] < player ? count / 2 : 0;
    return from + (count && table->ids[from] < player);
}

tw_player_slot *tw_slot_find(const tw_player_table *table, tw_player player) {
    uint32_t place = place_for(table, player);
    bool found = place < table->count && table->ids[place] == player;
    return found ? table->by_id[place] : NULL;
}

tw_result tw_slot_require(const tw_player_table *table, tw_player player, tw_player_slot **out,
                          tw_error *err) {
    *out = tw_slot_find(table, player);
    if (*out) return TW_OK;
    tw_fail(err, TW_ERR_NOT_FOUND, "there is no player %" PRIu64, player);
    return TW_ERR_NOT_FOUND;
}

tw_player_slot *tw_player_table_add(tw_player_table *table, const tw_allocator *allocator,
                                    tw_player player) {
    if (!tw_reserve(allocator, &table->by_id, &table->id_capacity, table->count + 1,
                    sizeof *table->by_id) ||
        !tw_reserve(allocator, &table->ids, &table->ids_capacity, table->count + 1,
                    sizeof *table->ids) ||
        !tw_reserve(allocator, &table->by_position, &table->position_capacity, table->count + 1,
                    sizeof *table->by_position))
        return NULL;
    tw_player_slot *slot = tw_alloc(allocator, 1, sizeof *slot);
    if (!slot) return NULL;

    slot->id = player;
    uint32_t place = place_for(table, player);
    memmove(table->by_id + place + 1, table->by_id + place,
            (table->count - place) * sizeof *table->by_id);
    memmove(table->ids + place + 1, table->ids + place, (table->count - place) * sizeof player);
    table->ids[place] = player;
    table->by_id[place] = table->by_position[table->count++] = slot;
    return slot;
}

void tw_player_table_remove(tw_player_table *table, const tw_allocator *allocator,
                            tw_player_slot *slot) {
    uint32_t place = place_for(table, slot->id);
    memmove(table->by_id + place, table->by_id + place + 1,
            (--table->count - place) * sizeof *table->by_id);
    memmove(table->ids + place, table->ids + place + 1, (table->count - place) * sizeof slot->id);

    uint32_t at = 0;
    while (table->by_position[at] != slot) at++;
    table->by_position[at] = table->by_position[table->count];
    tw_free(allocator, slot, 1, sizeof *slot);
}

/* Morton's curve: the bits of the cell's coordinates, interleaved. */
static uint64_t morton_code(const tw_aoi_grid *grid, const float position[TW_AOI_AXES]) {
    uint64_t place = 0;
    for (uint32_t axis = 0; axis < TW_AOI_AXES; axis++) {
        uint64_t cell = tw_aoi_cell(grid, position[axis]);
        for (uint32_t bit = 0; bit < CURVE_BITS; bit++)
            place |= (cell >> bit & 1) << (bit * TW_AOI_AXES + axis);
    }
    return place;
}

/* Shell's sort, since qsort may allocate. */
void tw_player_table_sort(tw_player_table *table, const tw_aoi_grid *grid) {
    tw_player_slot **slots = table->by_position;
    for (uint32_t i = 0; i < table->count; i++)
        slots[i]->morton_code = morton_code(grid, slots[i]->viewer.position);

    for (uint32_t gap = table->count; gap > 1;) {
        gap = gap / 3 + (gap < 3);
        for (uint32_t i = gap; i < table->count; i++) {
            tw_player_slot *slot = slots[i];
            uint32_t at = i;
            for (; at >= gap && slots[at - gap]->morton_code > slot->morton_code; at -= gap)
                slots[at] = slots[at - gap];
            slots[at] = slot;
        }
    }
}

void tw_player_table_free(tw_player_table *table, const tw_allocator *allocator) {
    tw_free(allocator, table->by_id, table->id_capacity, sizeof *table->by_id);
    tw_free(allocator, table->ids, table->ids_capacity, sizeof *table->ids);
    tw_free(allocator, table->by_position, table->position_capacity, sizeof *table->by_position);
}
