/* Copies of the grid's cells, each in one run of memory. A cell is a list through large nodes, and
 * in each tick many views scan it. So a thread copies it once, and scans the copy. */
#ifndef TW_SERVER_INTEREST_CELL_CACHE_H
#define TW_SERVER_INTEREST_CELL_CACHE_H

#include "interest/aoi_grid.h"

enum {
    TW_MAX_CELLS_ACROSS = 2 * TW_CELLS_PER_REACH + 2, /* one more than can be, but for rounding */
    TW_MAX_CELLS = TW_MAX_CELLS_ACROSS * TW_MAX_CELLS_ACROSS * TW_MAX_CELLS_ACROSS,
    TW_CACHED_CELL_BITS = 10
};

typedef struct tw_cell_point {
    float position[TW_AOI_AXES];
    uint32_t index;
} tw_cell_point;

typedef struct tw_grid_cell {
    uint64_t key;
    uint32_t first, count; /* among the cache's points */
} tw_grid_cell;

typedef struct tw_cell_copies {
    tw_cell_point *points;
    uint32_t point_count, point_capacity;
    tw_grid_cell cells[1 << TW_CACHED_CELL_BITS]; /* by a hash; none is empty */
} tw_cell_copies;

/* Starts zeroed. */
typedef struct tw_cell_cache {
    tw_cell_copies
        copies[2]; /* the present ones, and those of before, which say what to prefetch */
    uint32_t present;
    uint64_t grid_version;
} tw_cell_cache;

/* Fills in the keys of the cells that are within reach of a position, and counts them. */
uint32_t tw_cells_in_reach(const tw_aoi_grid *grid, const float position[TW_AOI_AXES],
                           tw_grid_cell cells[TW_MAX_CELLS]);
/* Fills in the rest, and returns the points, which hold until the next call. NULL when memory is
 * short. */
const tw_cell_point *tw_cell_cache_fetch(tw_cell_cache *cache, const tw_aoi_grid *grid,
                                         tw_grid_cell *cells, uint32_t count);
void tw_cell_cache_free(tw_cell_cache *cache, const tw_allocator *allocator);

#endif
