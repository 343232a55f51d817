/* The order in which a tick serves the seats: along a curve that visits one neighbourhood after
 * another. Neighbours see much the same entities, so each finds in the cache what the last has
 * fetched. The order changes nothing that is sent. */
#ifndef TW_SERVER_ROUTE_H
#define TW_SERVER_ROUTE_H

#include "interest/map.h"

typedef struct tw_seat tw_seat;

/* Starts zeroed. */
typedef struct tw_route {
    tw_seat **seats;
    uint32_t count, capacity;
} tw_route;

/* False when memory is short. */
bool tw_route_add(tw_route *route, tw_seat *seat, const tw_allocator *allocator);
void tw_route_remove(tw_route *route, const tw_seat *seat);
/* Catches up with where the players are. */
void tw_route_sort(tw_route *route, const tw_interest_map *map);
void tw_route_free(tw_route *route, const tw_allocator *allocator);

#endif
