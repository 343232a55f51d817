/* The order in which a tick serves the slots: along a curve that visits one neighbourhood after
 * another. Neighbours see much the same entities, so each finds in the cache what the last has
 * fetched. The order changes nothing that is sent. */
#ifndef TW_SERVER_CLIENT_ORDER_H
#define TW_SERVER_CLIENT_ORDER_H

#include "interest/aoi_grid.h"

typedef struct tw_player_slot tw_player_slot;

/* Starts zeroed. */
typedef struct tw_client_order {
    tw_player_slot **slots;
    uint32_t count, capacity;
} tw_client_order;

/* False when memory is short. */
bool tw_client_order_add(tw_client_order *order, tw_player_slot *slot,
                         const tw_allocator *allocator);
void tw_client_order_remove(tw_client_order *order, const tw_player_slot *slot);
/* Catches up with where the players are. */
void tw_client_order_sort(tw_client_order *order, const tw_aoi_grid *grid);
void tw_client_order_free(tw_client_order *order, const tw_allocator *allocator);

#endif
