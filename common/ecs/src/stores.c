/* Putting entities into a store and taking them out, with its observers' table kept in step. */
#include "state.h"

#include "base/memory.h"

void tw_store_write(const tw_world *world, uint32_t store, tw_location place, const void *value) {
    const tw_component_store *self = &world->stores[store];
    tw_copy_value(tw_value_at(world, store, place), value ? value : self->type.defaults,
                  self->table.size);
}

void tw_store_find_fast_ends(tw_world *world, uint32_t store) {
    tw_component_store *self = &world->stores[store];
    uint32_t blocks = self->table.cell_count ? self->table.cell_count - 1 : 0;
    uint32_t end = TW_MIN(world->directory.direct_end / TW_BLOCK_ROWS, blocks) * TW_BLOCK_ROWS;
    self->fast_read_end = self->table.size && !world->desc.strict ? end : 0;
    self->fast_write_end = self->plain ? end : 0;
}

bool tw_store_reserve(tw_world *world, uint32_t store, tw_location place) {
    tw_component_store *self = &world->stores[store];
    const tw_allocator *allocator = &world->desc.allocator;
    if (!world->directory.packed && !self->last_notified && tw_table_word(&self->table, place.slot))
        return true;

    world->changes++; /* the cells may move */
    bool reserved = tw_table_reserve(&self->table, &world->directory, allocator, place) &&
                    (!self->last_notified ||
                     tw_table_reserve(self->last_notified, &world->directory, allocator, place));
    tw_store_find_fast_ends(world, store);
    return reserved;
}

bool tw_store_put(tw_world *world, uint32_t store, tw_location place, const void *value) {
    if (!tw_store_reserve(world, store, place)) return false;
    tw_store_insert(world, store, place.slot, tw_bit(place.bit));
    tw_store_write(world, store, place, value);
    return true;
}

void tw_store_erase(tw_world *world, uint32_t store, tw_location place) {
    tw_component_store *self = &world->stores[store];
    if (!tw_table_has(&self->table, place)) return;

    tw_table_erase(&self->table, &world->directory, place);
    if (self->last_notified && tw_table_has(self->last_notified, place)) {
        tw_table_erase(self->last_notified, &world->directory, place);
    }
    world->changes++;
}

void tw_store_drop(tw_world *world, uint32_t store, tw_location place) {
    const tw_component_store *self = &world->stores[store];
    if (!self->destroy || !tw_table_has(&self->table, place)) return;

    bool locks = !world->lock; /* in a batch, other threads are reading the lock */
    if (locks) world->lock = TW_LOCK_DESTRUCTOR;
    self->destroy(self->destroy_user, tw_value_at(world, store, place));
    if (locks) world->lock = TW_UNLOCKED;
}

void tw_store_drop_all(tw_world *world, uint32_t store) {
    if (!world->stores[store].destroy) return;

    const tw_table *table = tw_table_of(world, store);
    for (uint32_t slot = 0; slot < table->cell_count; slot++) {
        for (uint64_t rows = table->cells[slot].present; rows;) {
            tw_store_drop(world, store, (tw_location){slot, tw_pop_row(&rows)});
        }
    }
}
