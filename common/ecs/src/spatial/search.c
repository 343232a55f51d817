/* Box, radius and ray queries. Each walks the cells that a box covers, and tests their points. */
#include "spatial/grid.h"

#include "ecs/rewound.h"

#include <float.h>
#include <math.h>

enum { MAX_RAY_PIECES = 64 };

/* A query under way. `test` is handed each stretch of points that may match. */
typedef struct search {
    void (*test)(struct search *self, const tw_point *first, const tw_point *end);
    tw_spatial_hit *hits;
    uint32_t count, capacity;

    tw_box area;
    float centre[TW_SPATIAL_AXES], radius; /* a ray starts at the centre */
    double direction[TW_SPATIAL_AXES], length;
    double piece_from, piece_to; /* the part of a ray that `area` is around */

    const tw_rewound_points *rewound; /* or NULL */
    tw_type_id component;
    float reach; /* how far off a point may be in the index, and still match */
} search;

static void search_area(const tw_spatial *spatial, search *self) {
    uint32_t first[TW_SPATIAL_AXES], count[TW_SPATIAL_AXES];
    for (int axis = 0; axis < TW_SPATIAL_AXES; axis++) {
        bool ignored = !spatial->axes[axis];
        if (ignored) self->area.min[axis] = self->area.max[axis] = 0;
        if (!spatial->count || !(self->area.min[axis] <= self->area.max[axis])) return;

        float low = TW_MAX(self->area.min[axis], spatial->bounds.min[axis]);
        float high = TW_MIN(self->area.max[axis], spatial->bounds.max[axis]);
        if (low > high) return;
        first[axis] = tw_spatial_cell(spatial, low);
        count[axis] =
            TW_MIN(tw_spatial_cell(spatial, high) - first[axis] + 1, spatial->buckets[axis]);
    }

    const tw_point *points = spatial->points;
    uint32_t width = spatial->buckets[0];
    uint32_t x = first[0] & (width - 1);
    uint32_t wrapped = x + count[0] > width ? x + count[0] - width : 0;
    for (uint32_t z = first[2]; z < first[2] + count[2]; z++) {
        for (uint32_t y = first[1]; y < first[1] + count[1]; y++) {
            const uint32_t *row = &spatial->starts[tw_bucket_of(spatial, 0, y, z)];
            self->test(self, points + row[x], points + row[x + count[0] - wrapped]);
            if (wrapped) self->test(self, points + row[0], points + row[wrapped]);
        }
    }
}

static void test_box(search *self, const tw_point *first, const tw_point *end) {
    for (const tw_point *item = first; item < end; item++) {
        bool inside = true;
        for (int axis = 0; axis < TW_SPATIAL_AXES; axis++) {
            inside &=
                item->at[axis] >= self->area.min[axis] && item->at[axis] <= self->area.max[axis];
        }
        if (self->count < self->capacity)
            self->hits[self->count] = (tw_spatial_hit){item->entity, 0};
        self->count += inside;
    }
}

uint32_t tw_spatial_box(const tw_spatial *spatial, tw_vec3 min, tw_vec3 max, tw_spatial_hit *hits,
                        uint32_t capacity) {
    search self = {test_box, hits, 0, capacity,
                   .area = {{min.x, min.y, min.z}, {max.x, max.y, max.z}}};
    search_area(spatial, &self);
    return self.count;
}

/* A hit is written and then kept or not, since a branch here could not be predicted. */
static void test_ball(search *self, const tw_point *first, const tw_point *end) {
    const float x = self->centre[0], y = self->centre[1], z = self->centre[2];
    const float limit = self->radius * self->radius;
    const uint32_t capacity = self->capacity;
    tw_spatial_hit *hits = self->hits;
    uint32_t count = self->count;
    for (const tw_point *item = first; item < end; item++) {
        float dx = item->at[0] - x, dy = item->at[1] - y, dz = item->at[2] - z;
        float squared = dx * dx + dy * dy + dz * dz;
        if (count < capacity) hits[count] = (tw_spatial_hit){item->entity, squared};
        count += squared <= limit;
    }
    self->count = count;
}

static bool rewind_point(const search *self, tw_point *item) {
    const tw_rewound_points *by = self->rewound;
    return by->move(by->user, item->entity, self->component, item->at);
}

static void test_rewound_ball(search *self, const tw_point *first, const tw_point *end) {
    for (const tw_point *item = first; item < end; item++) {
        tw_point moved = *item;
        if (rewind_point(self, &moved)) test_ball(self, &moved, &moved + 1);
    }
}

/* Sets an axis of the area, a little wider than rounding could make a test reach. */
static void cover(search *self, int axis, double a, double b) {
    double margin = self->reach + (fabs(a) + fabs(b) + self->reach) * 4 * FLT_EPSILON;
    self->area.min[axis] = (float)fmin(fmax(fmin(a, b) - margin, -FLT_MAX), FLT_MAX);
    self->area.max[axis] = (float)fmin(fmax(fmax(a, b) + margin, -FLT_MAX), FLT_MAX);
}

static bool start_at(const tw_spatial *spatial, search *self, tw_vec3 centre, float radius) {
    self->centre[0] = centre.x;
    self->centre[1] = centre.y;
    self->centre[2] = spatial->axes[2] ? centre.z : 0;
    self->radius = radius;
    self->reach = radius + (self->rewound ? self->rewound->reach : 0);
    self->component = spatial->desc.component;
    return radius >= 0 && isfinite(centre.x) && isfinite(centre.y) && isfinite(self->centre[2]);
}

uint32_t tw_spatial_radius(const tw_spatial *spatial, tw_vec3 centre, float radius,
                           tw_spatial_hit *hits, uint32_t capacity) {
    return tw_rewound_radius(spatial, NULL, centre, radius, hits, capacity);
}

uint32_t tw_rewound_radius(const tw_spatial *spatial, const tw_rewound_points *rewound,
                           tw_vec3 centre, float radius, tw_spatial_hit *hits, uint32_t capacity) {
    search self = {.test = rewound ? test_rewound_ball : test_ball,
                   .hits = hits,
                   .capacity = capacity,
                   .rewound = rewound};
    if (!start_at(spatial, &self, centre, radius)) return 0;

    for (int axis = 0; axis < TW_SPATIAL_AXES; axis++)
        cover(&self, axis, self.centre[axis], self.centre[axis]);
    search_area(spatial, &self);
    return self.count;
}

static bool comes_before(tw_spatial_hit a, tw_spatial_hit b) {
    if (a.measure != b.measure) return a.measure < b.measure;
    return tw_entity_index(a.entity) < tw_entity_index(b.entity);
}

/* Pieces are searched in order, so a hit seldom moves far. */
static void insert_in_order(search *self, tw_spatial_hit hit) {
    uint32_t at = TW_MIN(self->count, self->capacity);
    self->count++;
    for (; at > 0 && comes_before(hit, self->hits[at - 1]); at--) {
        if (at < self->capacity) self->hits[at] = self->hits[at - 1];
    }
    if (at < self->capacity) self->hits[at] = hit;
}

/* A point as a ray passes it. */
typedef struct passing {
    double along, nearest; /* distances down the line: to the point, and to the segment's nearest */
    double aside, apart;   /* squared distances: from the line, and from the segment */
} passing;

static inline passing pass(const search *self, const tw_point *item) {
    double offset[TW_SPATIAL_AXES], along = 0, aside = 0;
    for (int axis = 0; axis < TW_SPATIAL_AXES; axis++) {
        offset[axis] = (double)item->at[axis] - self->centre[axis];
        along += offset[axis] * self->direction[axis];
    }
    for (int axis = 0; axis < TW_SPATIAL_AXES; axis++) {
        double across = offset[axis] - along * self->direction[axis];
        aside += across * across;
    }
    double nearest = TW_MIN(TW_MAX(along, 0), self->length);
    return (passing){along, nearest, aside, aside + (along - nearest) * (along - nearest)};
}

/* A point belongs to the piece that passes nearest to it in the index, so it is found once. */
static void test_ray(search *self, const tw_point *first, const tw_point *end) {
    double limit = (double)self->radius * self->radius;
    for (const tw_point *item = first; item < end; item++) {
        passing by = pass(self, item);
        if (by.apart > (double)self->reach * self->reach || by.nearest < self->piece_from ||
            by.nearest >= self->piece_to)
            continue;

        if (self->rewound) {
            tw_point moved = *item;
            if (!rewind_point(self, &moved)) continue;
            by = pass(self, &moved);
            if (!(by.apart <= limit)) continue;
        }
        double touch = TW_MAX(by.along - sqrt(limit - by.aside), 0);
        insert_in_order(self, (tw_spatial_hit){item->entity, (float)TW_MIN(touch, FLT_MAX)});
    }
}

uint32_t tw_spatial_ray(const tw_spatial *spatial, tw_vec3 from, tw_vec3 to, float radius,
                        tw_spatial_hit *hits, uint32_t capacity) {
    return tw_rewound_ray(spatial, NULL, from, to, radius, hits, capacity);
}

uint32_t tw_rewound_ray(const tw_spatial *spatial, const tw_rewound_points *rewound, tw_vec3 from,
                        tw_vec3 to, float radius, tw_spatial_hit *hits, uint32_t capacity) {
    search self = {.test = test_ray, .hits = hits, .capacity = capacity, .rewound = rewound};
    if (!spatial->count || !start_at(spatial, &self, from, radius)) return 0;

    const double end[TW_SPATIAL_AXES] = {to.x, to.y, spatial->axes[2] ? to.z : 0};
    for (int axis = 0; axis < TW_SPATIAL_AXES; axis++) {
        self.direction[axis] = end[axis] - self.centre[axis];
        self.length += self.direction[axis] * self.direction[axis];
    }
    self.length = sqrt(self.length);
    if (!isfinite(self.length)) return 0;
    for (int axis = 0; axis < TW_SPATIAL_AXES && self.length > 0; axis++)
        self.direction[axis] /= self.length;

    /* One box around a slanting ray would cover most of the world. */
    double stride = 2 * fmax(spatial->cell_size, self.reach);
    int pieces = (int)fmin(1 + self.length / stride, MAX_RAY_PIECES);
    for (int piece = 0; piece < pieces; piece++) {
        double start = self.length * piece / pieces;
        double stop = self.length * (piece + 1) / pieces;
        self.piece_from = start;
        self.piece_to = piece + 1 < pieces ? stop : INFINITY;
        for (int axis = 0; axis < TW_SPATIAL_AXES; axis++) {
            cover(&self, axis, self.centre[axis] + start * self.direction[axis],
                  self.centre[axis] + stop * self.direction[axis]);
        }
        search_area(spatial, &self);
    }
    return self.count;
}
