/* The arithmetic of attachment, for whatever holds entities: a world, or the rows of a past tick.
 * <tickwire/transform.h> states the rules. A *pose* is a tw_transform that is as exact as an f64
 * position. */
#ifndef TW_ECS_POSE_H
#define TW_ECS_POSE_H

#include <tickwire/transform.h>

TW_BEGIN_API

enum { TW_POSE_AXES = 3 };

typedef struct tw_pose {
    double at[TW_POSE_AXES];
    tw_quat rotation;
} tw_pose;

tw_pose tw_pose_identity(void);
/* From a parent's space to the space that the parent is in, and back. */
tw_pose tw_pose_compose(tw_pose parent, tw_pose local);
tw_pose tw_pose_relative_to(tw_pose parent, tw_pose pose);
tw_pose tw_pose_lerp(tw_pose from, tw_pose to, double alpha);
tw_transform tw_pose_to_transform(tw_pose pose);

/* A component that has a position, a rotation or both. */
typedef struct tw_pose_source {
    tw_type_id component;
    const tw_field *axes[TW_POSE_AXES]; /* NULL for those that it lacks */
    const tw_field *rotation;
} tw_pose_source;

/* Those of the world's schema, in its order. They last as long as the world. */
const tw_pose_source *tw_world_pose_sources(const tw_world *world, uint32_t *out_count);

/* One entity's own pose, and the space that it is in. */
typedef struct tw_local_pose {
    tw_pose pose;
    tw_entity parent;                          /* 0 for world space, whatever the entity's parent */
    const tw_pose_source *position, *rotation; /* where each came from; NULL for none */
    uint8_t teleports;
} tw_local_pose;

/* Start with this, and add each source that the entity has, in order. */
tw_local_pose tw_local_pose_begin(tw_entity parent, uint8_t teleports);
/* `value` is a struct of the source's component. */
void tw_local_pose_add(tw_local_pose *local, const tw_pose_source *source, const void *value);
/* Its two halves, from the bytes of single fields. They overwrite what was added before. */
void tw_local_pose_set_position(tw_local_pose *local, const tw_pose_source *source,
                                const void *const axes[TW_POSE_AXES]);
void tw_local_pose_set_rotation(tw_local_pose *local, const tw_pose_source *source,
                                const void *rotation);
/* Writes the fields of a struct that `local` took from `source`, so that they say `pose`. */
void tw_local_pose_store(const tw_local_pose *local, const tw_pose_source *source, tw_pose pose,
                         void *value);

/* False when the entity is missing. */
typedef bool tw_pose_reader(void *user, tw_entity entity, tw_local_pose *out);

/* Takes a pose up through its ancestors to world space. `position` is then NULL only if none of
 * them has one either, and `teleports` is their sum. False when one is missing or too far up. */
bool tw_pose_to_world_space(tw_local_pose *local, tw_pose_reader *read, void *user);

/* The same for the entities of a world. */
bool tw_world_local_pose(const tw_world *world, tw_entity entity, tw_local_pose *out);
bool tw_world_to_world_space(const tw_world *world, tw_local_pose *local);

/* As tw_entity_transform and tw_entity_set_transform. */
bool tw_world_pose(const tw_world *world, tw_entity entity, tw_pose *out);
tw_result tw_world_set_pose(tw_world *world, tw_entity entity, tw_pose pose);

/* Lets the entities of `world` have parents that only `context` holds. It has the same schema, and
 * outlives `world`. */
void tw_world_set_context(tw_world *world, const tw_world *context);

TW_END_API
#endif
