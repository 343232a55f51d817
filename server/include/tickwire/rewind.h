/* Lag compensation: a server's system asks about the world as a player saw it.
 *
 *     tw_rewind seen = {.world = step->world, .player = shooter, .index = targets};
 *     uint32_t count = tw_rewind_ray(&seen, muzzle, end, TARGET_RADIUS, hits, 2);
 *
 * Each input says at which tick its player was shown the others. The server believes that as far
 * back as its `history_ms`, and samples the past with the client's own interpolation.
 *
 * Only sent fields rewind. What the player owns or predicts is as it is now, but for its
 * `interpolated` fields, which are as they were drawn. Any other entity that has since been
 * destroyed or teleported, or that did not yet exist, is not found. For player 0, or in a world
 * that no server runs, the answers are the present's. These calls only read, so systems may make
 * them side by side. */
#ifndef TICKWIRE_REWIND_H
#define TICKWIRE_REWIND_H

#include <tickwire/spatial.h>
#include <tickwire/transform.h>

TW_BEGIN_API

typedef struct tw_rewind {
    const tw_world *world;
    tw_player player;

    /* For the queries by place: the entities to consider, where they are now. */
    const tw_spatial *index;
    /* The fastest that any of them moves through the world, in units a second, so that only those
     * nearby need be rewound. 0 rewinds them all. */
    float max_speed;
    uint64_t reserved[4];
} tw_rewind;

/* The fractional tick that the other calls answer for. */
double tw_rewind_tick(const tw_rewind *rewind);

/* Writes a component as it was shown. Its server-only fields are the present's. False when the
 * entity is not found or did not have it. `out` may be NULL, as for a tag.
 *
 * If the entity has changed its parent since, a `relative` position is given as an offset from
 * where its present parent was. A component with any other position is then not found. */
bool tw_rewind_get(const tw_rewind *rewind, tw_entity entity, tw_type_id component, void *out);

/* As tw_entity_transform: where it was drawn, on the parents that it had then. */
bool tw_rewind_transform(const tw_rewind *rewind, tw_entity entity, tw_transform *out);

/* As tw_spatial_radius and tw_spatial_ray, by those places. */
uint32_t tw_rewind_radius(const tw_rewind *rewind, tw_vec3 centre, float radius,
                          tw_spatial_hit *hits, uint32_t capacity);
uint32_t tw_rewind_ray(const tw_rewind *rewind, tw_vec3 from, tw_vec3 to, float radius,
                       tw_spatial_hit *hits, uint32_t capacity);

TW_END_API
#endif
