/* A spatial index (a uniform grid): finds entities by where they are, in 2D or 3D.
 *
 * It holds the points that the schema marks `position`, as of its last update and in world space
 * (transform.h); in 2D every z is
 * ignored. Any number of threads may query it between updates. A query writes up to `capacity` hits
 * and returns how many there are in all. The same world gives the same hits in the same order. */
#ifndef TICKWIRE_SPATIAL_H
#define TICKWIRE_SPATIAL_H

#include <tickwire/math.h>
#include <tickwire/query.h>

TW_BEGIN_API

typedef struct tw_spatial tw_spatial;

typedef struct tw_spatial_desc {
    const tw_schema *schema;
    tw_type_id component; /* 0 selects the first that has a position */
    tw_query_desc filter; /* what else its entities must match */
    /* Best near a third of the usual query's radius. 0 derives it from the entities' bounds, which
     * one far outlier spoils. */
    float cell_size;
    tw_allocator allocator;
    uint64_t reserved[4];
} tw_spatial_desc;

typedef struct tw_spatial_hit {
    tw_entity entity;
    /* From a radius query, the square of the distance to the centre. From a ray, how far along it
     * the entity is first touched. From a box, 0. */
    float measure;
} tw_spatial_hit;

/* It starts empty. TW_ERR_NOT_FOUND when the component has no position. */
tw_result tw_spatial_create(const tw_spatial_desc *desc, tw_spatial **out, tw_error *err);
void tw_spatial_destroy(tw_spatial *spatial);

/* Reads every position from a world of its schema, leaving out those that are not finite or
 * are relative to a missing parent. It
 * allocates only for more entities than ever before; after TW_ERR_MEMORY it is as it was. */
tw_result tw_spatial_update(tw_spatial *spatial, const tw_world *world);

/* Edges are included. */
uint32_t tw_spatial_box(const tw_spatial *spatial, tw_vec3 min, tw_vec3 max, tw_spatial_hit *hits,
                        uint32_t capacity);
uint32_t tw_spatial_radius(const tw_spatial *spatial, tw_vec3 centre, float radius,
                           tw_spatial_hit *hits, uint32_t capacity);
/* Takes each entity as a ball of `radius`, and finds those that the segment touches. The hits that
 * are written are the nearest, in order. */
uint32_t tw_spatial_ray(const tw_spatial *spatial, tw_vec3 from, tw_vec3 to, float radius,
                        tw_spatial_hit *hits, uint32_t capacity);

TW_END_API
#endif
