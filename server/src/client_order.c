#include "client_order.h"

#include "server_state.h"

enum { CURVE_BITS = 16 };

bool tw_client_order_add(tw_client_order *order, tw_player_slot *slot,
                         const tw_allocator *allocator) {
    if (!tw_reserve(allocator, &order->slots, &order->capacity, order->count + 1,
                    sizeof *order->slots))
        return false;
    order->slots[order->count++] = slot;
    return true;
}

void tw_client_order_remove(tw_client_order *order, const tw_player_slot *slot) {
    uint32_t at = 0;
    while (order->slots[at] != slot) at++;
    order->slots[at] = order->slots[--order->count];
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
void tw_client_order_sort(tw_client_order *order, const tw_aoi_grid *grid) {
    tw_player_slot **slots = order->slots;
    for (uint32_t i = 0; i < order->count; i++)
        slots[i]->morton_code = morton_code(grid, slots[i]->viewer.position);

    for (uint32_t gap = order->count; gap > 1;) {
        gap = gap / 3 + (gap < 3);
        for (uint32_t i = gap; i < order->count; i++) {
            tw_player_slot *slot = slots[i];
            uint32_t at = i;
            for (; at >= gap && slots[at - gap]->morton_code > slot->morton_code; at -= gap)
                slots[at] = slots[at - gap];
            slots[at] = slot;
        }
    }
}

void tw_client_order_free(tw_client_order *order, const tw_allocator *allocator) {
    tw_free(allocator, order->slots, order->capacity, sizeof *order->slots);
}
