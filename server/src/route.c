#include "route.h"

#include "server_state.h"

enum { CURVE_BITS = 16 };

bool tw_route_add(tw_route *route, tw_seat *seat, const tw_allocator *allocator) {
    if (!tw_reserve(allocator, &route->seats, &route->capacity, route->count + 1,
                    sizeof *route->seats))
        return false;
    route->seats[route->count++] = seat;
    return true;
}

void tw_route_remove(tw_route *route, const tw_seat *seat) {
    uint32_t at = 0;
    while (route->seats[at] != seat) at++;
    route->seats[at] = route->seats[--route->count];
}

/* Morton's curve: the bits of the cell's coordinates, interleaved. */
static uint64_t place_on_curve(const tw_interest_map *map, const float position[TW_AXES]) {
    uint64_t place = 0;
    for (uint32_t axis = 0; axis < TW_AXES; axis++) {
        uint64_t cell = tw_cell_of(map, position[axis]);
        for (uint32_t bit = 0; bit < CURVE_BITS; bit++)
            place |= (cell >> bit & 1) << (bit * TW_AXES + axis);
    }
    return place;
}

/* Shell's sort, since qsort may allocate. */
void tw_route_sort(tw_route *route, const tw_interest_map *map) {
    tw_seat **seats = route->seats;
    for (uint32_t i = 0; i < route->count; i++)
        seats[i]->place_on_route = place_on_curve(map, seats[i]->viewer.position);

    for (uint32_t gap = route->count; gap > 1;) {
        gap = gap / 3 + (gap < 3);
        for (uint32_t i = gap; i < route->count; i++) {
            tw_seat *seat = seats[i];
            uint32_t at = i;
            for (; at >= gap && seats[at - gap]->place_on_route > seat->place_on_route; at -= gap)
                seats[at] = seats[at - gap];
            seats[at] = seat;
        }
    }
}

void tw_route_free(tw_route *route, const tw_allocator *allocator) {
    tw_free(allocator, route->seats, route->capacity, sizeof *route->seats);
}
