/* Attachment: an entity's transform in world space, through the hierarchy of its parents.
 *
 * An entity's position is the fields marked `position`, and its rotation the field marked
 * `rotation`, each in the first of its components that has one. If the position is `relative`, or
 * it has none, both are in its parent's space. Otherwise both are in world space already. An angle
 * turns about z, from the x axis toward the y axis.
 *
 * A client's predicted world looks in the mirror for an ancestor that it does not hold itself. A
 * system that declares its reads and writes must name the components that these calls use. */
#ifndef TICKWIRE_TRANSFORM_H
#define TICKWIRE_TRANSFORM_H

#include <tickwire/math.h>
#include <tickwire/world.h>

TW_BEGIN_API

/* The most ancestors that an entity's transform may depend on. */
enum { TW_MAX_ATTACHMENT_DEPTH = 64 };

typedef struct tw_transform {
    tw_vec3 position; /* z is 0 in 2D */
    tw_quat rotation;
} tw_transform;

/* Where an entity is in the world. False, with the identity in `out`, when neither it nor an
 * ancestor has a position, or an ancestor that it depends on is missing or too far up. */
bool tw_entity_transform(const tw_world *world, tw_entity entity, tw_transform *out);

/* Writes those of its position and rotation that it has, so that it is there in the world.
 * TW_ERR_NOT_FOUND when it or an ancestor that it depends on is missing, or is too far up. */
tw_result tw_entity_set_transform(tw_world *world, tw_entity entity, tw_transform transform);

/* As tw_entity_set_parent, but the entity stays where it is in the world: a relative position and
 * its rotation are rewritten. A parent of 0 detaches it. After a failure nothing has changed. */
tw_result tw_entity_attach(tw_world *world, tw_entity entity, tw_entity parent);

/* Its rotation as an angle, for 2D: the direction into which it turns the x axis. */
float tw_transform_angle(tw_transform transform);

TW_END_API
#endif
