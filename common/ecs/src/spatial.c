/* The spatial index: a grid that is rebuilt by a counting sort.
 *
 * Points lie in one array, cell after cell and in index order within a cell, so the cells of a row
 * that a query covers are one stretch of memory. The grid wraps around at its edges. Its size can
 * then follow the number of points, however far apart they are: distant cells share a bucket, and
 * the exact test sorts them out. */
#include "state.h"

#include "proto/memory.h"

#include <tickwire/spatial.h>

#include <float.h>
#include <math.h>

enum {
    AXES = 3,
    POINTS_PER_CELL = 4,   /* the aim, when the cell size is derived */
    BUCKETS_PER_POINT = 2, /* at most */
    MAX_CELL = 1 << 30,
    MAX_RAY_PIECES = 64
};

typedef struct point {
    float at[AXES];
    uint32_t bucket;
    tw_entity entity;
} point;

typedef struct box {
    float min[AXES], max[AXES];
} box;

struct tw_spatial {
    tw_spatial_desc desc;
    const tw_field *axes[AXES]; /* z is NULL in 2D */
    uint32_t value_size;

    point *points, *unsorted;
    uint32_t count, point_capacity, unsorted_capacity;
    uint32_t *starts; /* each bucket's first point, and then the end */
    uint32_t start_capacity;

    box bounds;
    float cell_size, cells_per_unit;
    uint32_t buckets[AXES]; /* powers of two */
};

static bool find_axes(tw_spatial *spatial, tw_type_id component) {
    const tw_type *type = tw_schema_type(spatial->desc.schema, component);
    uint32_t found = 0;
    if (!type || !tw_type_is_component(type)) return false;

    for (uint32_t i = 0; i < type->field_count && found < AXES; i++) {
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
    tw_free(&allocator, spatial->points, spatial->point_capacity, sizeof(point));
    tw_free(&allocator, spatial->unsorted, spatial->unsorted_capacity, sizeof(point));
    tw_free(&allocator, spatial->starts, spatial->start_capacity, sizeof(uint32_t));
    tw_free(&allocator, spatial, 1, sizeof *spatial);
}

static bool reserve(tw_spatial *spatial, uint32_t count) {
    const tw_allocator *allocator = &spatial->desc.allocator;
    return tw_reserve(allocator, &spatial->points, &spatial->point_capacity, count,
                      sizeof(point)) &&
           tw_reserve(allocator, &spatial->unsorted, &spatial->unsorted_capacity, count,
                      sizeof(point)) &&
           tw_reserve(allocator, &spatial->starts, &spatial->start_capacity,
                      (size_t)spatial->point_capacity * BUCKETS_PER_POINT + 2, sizeof(uint32_t));
}

static float coordinate(const tw_field *axis, const unsigned char *value) {
    if (!axis) return 0;

    const unsigned char *at = value + axis->offset;
    if (axis->kind == TW_KIND_FLOAT) return (float)tw_float_load(at, axis->size);
    uint64_t whole = tw_integer_load(at, axis->size, axis->kind == TW_KIND_INT);
    return axis->kind == TW_KIND_INT ? (float)(int64_t)whole : (float)whole;
}

static void gather(tw_spatial *spatial, const tw_world *world) {
    box bounds = {{FLT_MAX, FLT_MAX, FLT_MAX}, {-FLT_MAX, -FLT_MAX, -FLT_MAX}};
    uint32_t count = 0;
    for (tw_query query = tw_query_begin(world, &spatial->desc.filter); tw_query_next(&query);) {
        const unsigned char *value = tw_query_get(&query, spatial->desc.component);
        point found = {.entity = query.entity};
        for (int axis = 0; axis < AXES; axis++)
            found.at[axis] = coordinate(spatial->axes[axis], value);
        if (!isfinite(found.at[0]) || !isfinite(found.at[1]) || !isfinite(found.at[2])) continue;

        for (int axis = 0; axis < AXES; axis++) {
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

/* Shrinks cells until the bounds hold enough of them. A flat or thin world needs no special case.
 */
static float derive_cell_size(const tw_spatial *spatial) {
    const double shrink = 0.75;
    double size = fmax(fmax(extent(spatial, 0), extent(spatial, 1)), extent(spatial, 2));
    for (; size > FLT_MIN; size *= shrink) {
        double cells = 1;
        for (int axis = 0; axis < AXES; axis++) cells *= 1 + extent(spatial, axis) / size;
        if (cells * POINTS_PER_CELL >= spatial->count) return (float)fmin(size, FLT_MAX);
    }
    return 1;
}

/* Cells count from the origin, so that one outlier costs the others no precision. */
static uint32_t cell_of(const tw_spatial *spatial, float at) {
    float cell = at * spatial->cells_per_unit;
    cell = TW_MAX(cell, (float)-MAX_CELL);
    cell = TW_MIN(cell, (float)MAX_CELL);
    int32_t whole = (int32_t)cell;
    return (uint32_t)(whole - (cell < (float)whole)) + MAX_CELL;
}

/* Doubles the buckets of each axis in turn, until they span the bounds or are too many. */
static uint32_t choose_buckets(tw_spatial *spatial) {
    uint32_t total = 1;
    for (int axis = 0; axis < AXES; axis++) spatial->buckets[axis] = 1;

    for (bool grew = true; grew;) {
        grew = false;
        for (int axis = 0; axis < AXES; axis++) {
            uint32_t span = cell_of(spatial, spatial->bounds.max[axis]) -
                            cell_of(spatial, spatial->bounds.min[axis]);
            if (spatial->buckets[axis] > span || 2 * total > spatial->count * BUCKETS_PER_POINT)
                continue;
            spatial->buckets[axis] *= 2;
            total *= 2;
            grew = true;
        }
    }
    return total;
}

static uint32_t bucket_of(const tw_spatial *spatial, uint32_t x, uint32_t y, uint32_t z) {
    const uint32_t *size = spatial->buckets;
    return ((z & (size[2] - 1)) * size[1] + (y & (size[1] - 1))) * size[0] + (x & (size[0] - 1));
}

static void sort_into_buckets(tw_spatial *spatial, uint32_t bucket_count) {
    uint32_t *starts = spatial->starts;
    memset(starts, 0, (bucket_count + 1) * sizeof *starts);
    for (uint32_t i = 0; i < spatial->count; i++) {
        point *item = &spatial->unsorted[i];
        item->bucket = bucket_of(spatial, cell_of(spatial, item->at[0]),
                                 cell_of(spatial, item->at[1]), cell_of(spatial, item->at[2]));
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

/* A query under way. `test` is handed each stretch of points that may match. */
typedef struct search {
    void (*test)(struct search *self, const point *first, const point *end);
    tw_hit *hits;
    uint32_t count, capacity;

    box area;
    float centre[AXES], radius; /* a ray starts at the centre */
    double direction[AXES], length;
    double piece_from, piece_to; /* the part of a ray that `area` is around */
} search;

static void search_area(const tw_spatial *spatial, search *self) {
    uint32_t first[AXES], count[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        bool ignored = !spatial->axes[axis];
        if (ignored) self->area.min[axis] = self->area.max[axis] = 0;
        if (!spatial->count || !(self->area.min[axis] <= self->area.max[axis])) return;

        float low = TW_MAX(self->area.min[axis], spatial->bounds.min[axis]);
        float high = TW_MIN(self->area.max[axis], spatial->bounds.max[axis]);
        if (low > high) return;
        first[axis] = cell_of(spatial, low);
        count[axis] = TW_MIN(cell_of(spatial, high) - first[axis] + 1, spatial->buckets[axis]);
    }

    const point *points = spatial->points;
    uint32_t width = spatial->buckets[0];
    uint32_t x = first[0] & (width - 1);
    uint32_t wrapped = x + count[0] > width ? x + count[0] - width : 0;
    for (uint32_t z = first[2]; z < first[2] + count[2]; z++) {
        for (uint32_t y = first[1]; y < first[1] + count[1]; y++) {
            const uint32_t *row = &spatial->starts[bucket_of(spatial, 0, y, z)];
            self->test(self, points + row[x], points + row[x + count[0] - wrapped]);
            if (wrapped) self->test(self, points + row[0], points + row[wrapped]);
        }
    }
}

static void test_box(search *self, const point *first, const point *end) {
    for (const point *item = first; item < end; item++) {
        bool inside = true;
        for (int axis = 0; axis < AXES; axis++) {
            inside &=
                item->at[axis] >= self->area.min[axis] && item->at[axis] <= self->area.max[axis];
        }
        if (self->count < self->capacity) self->hits[self->count] = (tw_hit){item->entity, 0};
        self->count += inside;
    }
}

uint32_t tw_spatial_box(const tw_spatial *spatial, tw_vec3 min, tw_vec3 max, tw_hit *hits,
                        uint32_t capacity) {
    search self = {test_box, hits, 0, capacity,
                   .area = {{min.x, min.y, min.z}, {max.x, max.y, max.z}}};
    search_area(spatial, &self);
    return self.count;
}

/* A hit is written and then kept or not, since a branch here could not be predicted. */
static void test_ball(search *self, const point *first, const point *end) {
    const float x = self->centre[0], y = self->centre[1], z = self->centre[2];
    const float limit = self->radius * self->radius;
    const uint32_t capacity = self->capacity;
    tw_hit *hits = self->hits;
    uint32_t count = self->count;
    for (const point *item = first; item < end; item++) {
        float dx = item->at[0] - x, dy = item->at[1] - y, dz = item->at[2] - z;
        float squared = dx * dx + dy * dy + dz * dz;
        if (count < capacity) hits[count] = (tw_hit){item->entity, squared};
        count += squared <= limit;
    }
    self->count = count;
}

/* Sets an axis of the area, a little wider than rounding could make a test reach. */
static void cover(search *self, int axis, double a, double b) {
    double margin = self->radius + (fabs(a) + fabs(b) + self->radius) * 4 * FLT_EPSILON;
    self->area.min[axis] = (float)fmin(fmax(fmin(a, b) - margin, -FLT_MAX), FLT_MAX);
    self->area.max[axis] = (float)fmin(fmax(fmax(a, b) + margin, -FLT_MAX), FLT_MAX);
}

static bool start_at(const tw_spatial *spatial, search *self, tw_vec3 centre, float radius) {
    self->centre[0] = centre.x;
    self->centre[1] = centre.y;
    self->centre[2] = spatial->axes[2] ? centre.z : 0;
    self->radius = radius;
    return radius >= 0 && isfinite(centre.x) && isfinite(centre.y) && isfinite(self->centre[2]);
}

uint32_t tw_spatial_radius(const tw_spatial *spatial, tw_vec3 centre, float radius, tw_hit *hits,
                           uint32_t capacity) {
    search self = {.test = test_ball, .hits = hits, .capacity = capacity};
    if (!start_at(spatial, &self, centre, radius)) return 0;

    for (int axis = 0; axis < AXES; axis++)
        cover(&self, axis, self.centre[axis], self.centre[axis]);
    search_area(spatial, &self);
    return self.count;
}

static bool comes_before(tw_hit a, tw_hit b) {
    if (a.measure != b.measure) return a.measure < b.measure;
    return tw_entity_index(a.entity) < tw_entity_index(b.entity);
}

/* Pieces are searched in order, so a hit seldom moves far. */
static void insert_in_order(search *self, tw_hit hit) {
    uint32_t at = TW_MIN(self->count, self->capacity);
    self->count++;
    for (; at > 0 && comes_before(hit, self->hits[at - 1]); at--) {
        if (at < self->capacity) self->hits[at] = self->hits[at - 1];
    }
    if (at < self->capacity) self->hits[at] = hit;
}

/* A point belongs to the piece that passes nearest to it, so it is found once. */
static void test_ray(search *self, const point *first, const point *end) {
    double limit = (double)self->radius * self->radius;
    for (const point *item = first; item < end; item++) {
        double offset[AXES], along = 0, aside = 0;
        for (int axis = 0; axis < AXES; axis++) {
            offset[axis] = (double)item->at[axis] - self->centre[axis];
            along += offset[axis] * self->direction[axis];
        }
        double nearest = TW_MIN(TW_MAX(along, 0), self->length);
        if (nearest < self->piece_from || nearest >= self->piece_to) continue;

        for (int axis = 0; axis < AXES; axis++) {
            double across = offset[axis] - along * self->direction[axis];
            aside += across * across;
        }
        if (aside + (along - nearest) * (along - nearest) > limit) continue;

        double touch = TW_MAX(along - sqrt(limit - aside), 0);
        insert_in_order(self, (tw_hit){item->entity, (float)TW_MIN(touch, FLT_MAX)});
    }
}

uint32_t tw_spatial_ray(const tw_spatial *spatial, tw_vec3 from, tw_vec3 to, float radius,
                        tw_hit *hits, uint32_t capacity) {
    search self = {.test = test_ray, .hits = hits, .capacity = capacity};
    if (!spatial->count || !start_at(spatial, &self, from, radius)) return 0;

    const double end[AXES] = {to.x, to.y, spatial->axes[2] ? to.z : 0};
    for (int axis = 0; axis < AXES; axis++) {
        self.direction[axis] = end[axis] - self.centre[axis];
        self.length += self.direction[axis] * self.direction[axis];
    }
    self.length = sqrt(self.length);
    if (!isfinite(self.length)) return 0;
    for (int axis = 0; axis < AXES && self.length > 0; axis++) self.direction[axis] /= self.length;

    /* One box around a slanting ray would cover most of the world. */
    double stride = 2 * fmax(spatial->cell_size, radius);
    int pieces = (int)fmin(1 + self.length / stride, MAX_RAY_PIECES);
    for (int piece = 0; piece < pieces; piece++) {
        double near = self.length * piece / pieces;
        double far = self.length * (piece + 1) / pieces;
        self.piece_from = near;
        self.piece_to = piece + 1 < pieces ? far : INFINITY;
        for (int axis = 0; axis < AXES; axis++) {
            cover(&self, axis, self.centre[axis] + near * self.direction[axis],
                  self.centre[axis] + far * self.direction[axis]);
        }
        search_area(spatial, &self);
    }
    return self.count;
}
