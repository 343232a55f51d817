#include "interest/cell_cache.h"

uint32_t tw_cells_in_reach(const tw_aoi_grid *grid, const float position[TW_AOI_AXES],
                           tw_grid_cell cells[TW_MAX_CELLS]) {
    double reach = (double)grid->settings.radius + grid->settings.margin;
    uint64_t low[TW_AOI_AXES], high[TW_AOI_AXES];
    for (int axis = 0; axis < TW_AOI_AXES; axis++) {
        double extent = axis < TW_AOI_AXES - 1 || grid->three_dimensional ? reach : 0;
        low[axis] = tw_aoi_cell(grid, position[axis] - extent);
        high[axis] = tw_aoi_cell(grid, position[axis] + extent);
        high[axis] = TW_MIN(high[axis], low[axis] + TW_MAX_CELLS_ACROSS - 1);
    }

    uint32_t count = 0;
    for (uint64_t z = low[2]; z <= high[2]; z++)
        for (uint64_t y = low[1]; y <= high[1]; y++)
            for (uint64_t x = low[0]; x <= high[0]; x++) cells[count++].key = tw_cell_key(x, y, z);
    return count;
}

static tw_grid_cell *slot_of(tw_cell_copies *copies, uint64_t key) {
    return &copies->cells[tw_key_hash(key, TW_CACHED_CELL_BITS)];
}

/* The lists are walked side by side, so that their cache misses overlap. */
static size_t count_nodes(const tw_node **lists, uint32_t count) {
    size_t total = 0;
    while (count) {
        uint32_t unfinished = 0;
        total += count;
        for (uint32_t i = 0; i < count; i++) {
            const tw_node *next = lists[i]->links[TW_BY_PLACE].next;
            tw_prefetch(next, 1);
            lists[unfinished] = next;
            unfinished += next != NULL;
        }
        count = unfinished;
    }
    return total;
}

/* A list may hold the nodes of other cells too, and of groups. */
static void copy_cell(tw_cell_copies *copies, const tw_aoi_grid *grid, tw_grid_cell *cell) {
    cell->first = copies->point_count;
    for (const tw_node *node = *tw_node_list(grid, TW_BY_PLACE, cell->key); node;
         node = node->links[TW_BY_PLACE].next) {
        if (node->links[TW_BY_PLACE].key != cell->key || node->placement != TW_PLACE_GRID) continue;
        tw_cell_point *point = &copies->points[cell->first + cell->count++];
        memcpy(point->position, node->position, sizeof point->position);
        point->index = node->index;
    }
    copies->point_count += cell->count;
    if (cell->count) *slot_of(copies, cell->key) = *cell;
}

static void prefetch_former_nodes(tw_cell_copies *before, const tw_aoi_grid *grid, uint64_t key) {
    const tw_grid_cell *cell = slot_of(before, key);
    for (uint32_t i = 0; cell->key == key && i < cell->count; i++)
        tw_prefetch(tw_node_at(grid, before->points[cell->first + i].index), 1);
}

const tw_cell_point *tw_cell_cache_fetch(tw_cell_cache *cache, const tw_aoi_grid *grid,
                                         tw_grid_cell *cells, uint32_t count) {
    /* Cells that share a slot are copied again and again. */
    tw_cell_copies *copies = &cache->copies[cache->present];
    if (cache->grid_version != grid->version || copies->point_count > tw_index_limit(grid)) {
        cache->grid_version = grid->version;
        cache->present ^= 1;
        copies = &cache->copies[cache->present];
        memset(copies->cells, 0, sizeof copies->cells);
        copies->point_count = 0;
    }

    const tw_node *lists[TW_MAX_CELLS];
    uint32_t list_count = 0;
    for (tw_grid_cell *cell = cells; cell < cells + count; cell++) {
        const tw_grid_cell *cached = slot_of(copies, cell->key);
        *cell = cached->key == cell->key ? *cached : (tw_grid_cell){.key = cell->key};
        if (cell->count) continue;
        prefetch_former_nodes(&cache->copies[cache->present ^ 1], grid, cell->key);
        lists[list_count] = *tw_node_list(grid, TW_BY_PLACE, cell->key);
        list_count += lists[list_count] != NULL;
    }

    size_t most = 1 + copies->point_count + count_nodes(lists, list_count);
    if (!tw_reserve_ahead(&grid->layout->allocator, &copies->points, &copies->point_capacity, most,
                          sizeof *copies->points))
        return NULL;
    for (tw_grid_cell *cell = cells; cell < cells + count; cell++)
        if (!cell->count) copy_cell(copies, grid, cell);
    return copies->points;
}

void tw_cell_cache_free(tw_cell_cache *cache, const tw_allocator *allocator) {
    for (size_t i = 0; i < TW_COUNT(cache->copies); i++)
        tw_free(allocator, cache->copies[i].points, cache->copies[i].point_capacity,
                sizeof(tw_cell_point));
}
