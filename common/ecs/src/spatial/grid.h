/* The spatial index: a grid that is rebuilt by a counting sort.
 *
 * Points lie in one array, cell after cell and in index order within a cell, so the cells of a row
 * that a query covers are one stretch of memory. The grid wraps around at its edges. Its size can
 * then follow the number of points, however far apart they are: distant cells share a bucket, and
 * the exact test sorts them out. */
#ifndef TW_ECS_GRID_H
#define TW_ECS_GRID_H

#include "base/memory.h"

#include <tickwire/spatial.h>

enum { TW_SPATIAL_AXES = 3, TW_MAX_CELL = 1 << 29 };

typedef struct tw_point {
    float at[TW_SPATIAL_AXES];
    uint32_t bucket;
    tw_entity entity;
} tw_point;

typedef struct tw_box {
    float min[TW_SPATIAL_AXES], max[TW_SPATIAL_AXES];
} tw_box;

struct tw_spatial {
    tw_spatial_desc desc;
    const tw_field *axes[TW_SPATIAL_AXES]; /* z is NULL in 2D */
    uint32_t value_size;

    tw_point *points, *unsorted;
    uint32_t count, point_capacity, unsorted_capacity;
    uint32_t *starts; /* each bucket's first point, and then the end */
    uint32_t start_capacity;

    tw_box bounds;
    float cell_size, cells_per_unit;
    uint32_t buckets[TW_SPATIAL_AXES]; /* powers of two */
};

/* Cells count from the origin, so that one outlier costs the others no precision. */
static inline uint32_t tw_spatial_cell(const tw_spatial *spatial, float at) {
    float cell = at * spatial->cells_per_unit;
    cell = TW_MAX(cell, (float)-TW_MAX_CELL);
    cell = TW_MIN(cell, (float)TW_MAX_CELL);
    int32_t whole = (int32_t)cell;
    return (uint32_t)(whole - (cell < (float)whole)) + TW_MAX_CELL;
}

static inline uint32_t tw_bucket_of(const tw_spatial *spatial, uint32_t x, uint32_t y, uint32_t z) {
    const uint32_t *size = spatial->buckets;
    return ((z & (size[2] - 1)) * size[1] + (y & (size[1] - 1))) * size[0] + (x & (size[0] - 1));
}

#endif
