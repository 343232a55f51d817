/* Building the grid from a world. */
#include "spatial/grid.h"

#include "query.h"
#include "state.h"

#include <float.h>
#include <math.h>

enum {
    POINTS_PER_CELL = 4,  /* the aim, when the cell size is derived */
    BUCKETS_PER_POINT = 2 /* at most */
};

static bool find_axes(tw_spatial *spatial, tw_type_id component) {
    const tw_type *type = tw_schema_type(spatial->desc.schema, component);
    uint32_t found = 0;
    if (!type || !tw_type_is_component(type)) return false;

    for (uint32_t i = 0; i < type->field_count && found < TW_SPATIAL_AXES; i++) {
        if (type->fields[i].flags & TW_POSITION) spatial->axes[found++] = &type->fields[i];
    }
    spatial->desc.component = component;
    spatial->value_size = type->size;
    return found >= 2;
}

static tw_result resolve(tw_spatial *spatial, tw_error *err) {
    tw_spatial_desc *desc = &spatial->desc;
    if (!desc->schema) return tw_fail(err, TW_ERR_ARGUMENT, "a spatial index needs a schema");
    if (!(desc->cell_size >= 0 && desc->cell_size <= FLT_MAX)) {
        return tw_fail(err, TW_ERR_ARGUMENT, "a cell size of %g is not a length", desc->cell_size);
    }

    tw_type_id last = desc->component ? desc->component : desc->schema->type_count;
    tw_type_id id = desc->component ? desc->component : 1;
    while (!find_axes(spatial, id)) {
        if (id++ < last) continue;
        return tw_fail(err, TW_ERR_NOT_FOUND,
                       "a spatial index needs a component with 2 or 3 fields marked `position`");
    }
    return tw_query_keep(&desc->filter, desc->schema, id, err);
}

tw_result tw_spatial_create(const tw_spatial_desc *desc, tw_spatial **out, tw_error *err) {
    *out = NULL;
    tw_spatial spatial = {.desc = *desc};
    tw_result result = resolve(&spatial, err);
    if (result != TW_OK) return result;

    *out = tw_alloc(&desc->allocator, 1, sizeof **out);
    if (!*out) return tw_no_memory(err);
    **out = spatial;
    return TW_OK;
}

void tw_spatial_destroy(tw_spatial *spatial) {
    if (!spatial) return;

    tw_allocator allocator = spatial->desc.allocator;
    tw_free(&allocator, spatial->points, spatial->point_capacity, sizeof(tw_point));
    tw_free(&allocator, spatial->unsorted, spatial->unsorted_capacity, sizeof(tw_point));
    tw_free(&allocator, spatial->starts, spatial->start_capacity, sizeof(uint32_t));
    tw_free(&allocator, spatial, 1, sizeof *spatial);
}

static bool reserve(tw_spatial *spatial, uint32_t count) {
    const tw_allocator *allocator = &spatial->desc.allocator;
    return tw_reserve(allocator, &spatial->points, &spatial->point_capacity, count,
                      sizeof(tw_point)) &&
           tw_reserve(allocator, &spatial->unsorted, &spatial->unsorted_capacity, count,
                      sizeof(tw_point)) &&
           tw_reserve(allocator, &spatial->starts, &spatial->start_capacity,
                      (size_t)spatial->point_capacity * BUCKETS_PER_POINT + 2, sizeof(uint32_t));
}

static float coordinate(const tw_field *axis, const unsigned char *value) {
    return axis ? (float)tw_number_load(axis, value + axis->offset) : 0;
}

static bool to_world_space(const tw_spatial *spatial, const tw_world *world, tw_point *point) {
    tw_local_pose local = tw_local_pose_begin(tw_entity_parent(world, point->entity), 0);
    if (!local.parent) return true;

    for (int axis = 0; axis < TW_SPATIAL_AXES; axis++) local.pose.at[axis] = point->at[axis];
    if (!tw_world_to_world_space(world, &local)) return false;
    for (int axis = 0; axis < TW_SPATIAL_AXES && spatial->axes[axis]; axis++)
        point->at[axis] = (float)local.pose.at[axis];
    return true;
}

static void gather(tw_spatial *spatial, const tw_world *world) {
    tw_box bounds = {{FLT_MAX, FLT_MAX, FLT_MAX}, {-FLT_MAX, -FLT_MAX, -FLT_MAX}};
    uint32_t count = 0;
    bool relative = spatial->axes[0]->flags & TW_RELATIVE;
    for (tw_query query = tw_query_begin(world, &spatial->desc.filter); tw_query_next(&query);) {
        const unsigned char *value = tw_query_get(&query, spatial->desc.component);
        tw_point found = {.entity = query.entity};
        for (int axis = 0; axis < TW_SPATIAL_AXES; axis++)
            found.at[axis] = coordinate(spatial->axes[axis], value);
        if (relative && !to_world_space(spatial, world, &found)) continue;
        if (!isfinite(found.at[0]) || !isfinite(found.at[1]) || !isfinite(found.at[2])) continue;

        for (int axis = 0; axis < TW_SPATIAL_AXES; axis++) {
            bounds.min[axis] = TW_MIN(bounds.min[axis], found.at[axis]);
            bounds.max[axis] = TW_MAX(bounds.max[axis], found.at[axis]);
        }
        spatial->unsorted[count++] = found;
    }
    spatial->bounds = bounds;
    spatial->count = count;
}

static double extent(const tw_spatial *spatial, int axis) {
    return (double)spatial->bounds.max[axis] - spatial->bounds.min[axis];
}

/* Shrinks cells until the bounds hold enough of them, which also suits a flat or thin world. */
static float derive_cell_size(const tw_spatial *spatial) {
    const double shrink = 0.75;
    double size = fmax(fmax(extent(spatial, 0), extent(spatial, 1)), extent(spatial, 2));
    while (size > FLT_MIN) {
        double cells = 1;
        for (int axis = 0; axis < TW_SPATIAL_AXES; axis++)
            cells *= 1 + extent(spatial, axis) / size;
        if (cells * POINTS_PER_CELL >= spatial->count) return (float)fmin(size, FLT_MAX);
        size *= shrink;
    }
    return 1;
}

/* Doubles the buckets of each axis in turn, until they span the bounds or are too many. */
static uint32_t choose_buckets(tw_spatial *spatial) {
    uint32_t total = 1;
    for (int axis = 0; axis < TW_SPATIAL_AXES; axis++) spatial->buckets[axis] = 1;

    for (bool grew = true; grew;) {
        grew = false;
        for (int axis = 0; axis < TW_SPATIAL_AXES; axis++) {
            uint32_t span = tw_spatial_cell(spatial, spatial->bounds.max[axis]) -
                            tw_spatial_cell(spatial, spatial->bounds.min[axis]);
            if (spatial->buckets[axis] > span || 2 * total > spatial->count * BUCKETS_PER_POINT)
                continue;
            spatial->buckets[axis] *= 2;
            total *= 2;
            grew = true;
        }
    }
    return total;
}

static void sort_into_buckets(tw_spatial *spatial, uint32_t bucket_count) {
    uint32_t *starts = spatial->starts;
    memset(starts, 0, (bucket_count + 1) * sizeof *starts);
    for (uint32_t i = 0; i < spatial->count; i++) {
        tw_point *item = &spatial->unsorted[i];
        item->bucket = tw_bucket_of(spatial, tw_spatial_cell(spatial, item->at[0]),
                                    tw_spatial_cell(spatial, item->at[1]),
                                    tw_spatial_cell(spatial, item->at[2]));
        starts[item->bucket]++;
    }

    /* Each bucket's end, which then counts down to its start. */
    for (uint32_t i = 0; i < bucket_count; i++) starts[i + 1] += starts[i];
    for (uint32_t i = spatial->count; i-- > 0;) {
        spatial->points[--starts[spatial->unsorted[i].bucket]] = spatial->unsorted[i];
    }
}

tw_result tw_spatial_update(tw_spatial *spatial, const tw_world *world) {
    if (world->desc.schema != spatial->desc.schema) return TW_ERR_ARGUMENT;
    if (!reserve(spatial, tw_query_count(world, &spatial->desc.filter))) return TW_ERR_MEMORY;

    gather(spatial, world);
    if (!spatial->count) return TW_OK;

    float wanted = spatial->desc.cell_size;
    spatial->cell_size = wanted >= FLT_MIN ? wanted : derive_cell_size(spatial);
    spatial->cells_per_unit = 1 / spatial->cell_size;
    sort_into_buckets(spatial, choose_buckets(spatial));
    return TW_OK;
}
