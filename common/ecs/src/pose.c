/* Poses: composing them, and reading and writing the fields that hold them. */
#include "ecs/pose.h"

#include "base/memory.h"
#include "proto/field.h"

tw_pose tw_pose_identity(void) {
    return (tw_pose){.rotation = {0, 0, 0, 1}};
}

static void rotate(tw_quat q, double v[TW_POSE_AXES]) {
    if (q.x == 0 && q.y == 0 && q.z == 0) return;

    /* Dividing by the length spares a long offset the rounding of the quaternion's floats. */
    double x = q.x, y = q.y, z = q.z, w = q.w;
    double scale = 2 / (x * x + y * y + z * z + w * w);
    double tx = scale * (y * v[2] - z * v[1]);
    double ty = scale * (z * v[0] - x * v[2]);
    double tz = scale * (x * v[1] - y * v[0]);
    v[0] += w * tx + (y * tz - z * ty);
    v[1] += w * ty + (z * tx - x * tz);
    v[2] += w * tz + (x * ty - y * tx);
}

tw_pose tw_pose_compose(tw_pose parent, tw_pose local) {
    rotate(parent.rotation, local.at);
    for (int axis = 0; axis < TW_POSE_AXES; axis++) local.at[axis] += parent.at[axis];
    local.rotation = tw_quat_multiply(parent.rotation, local.rotation);
    return local;
}

tw_pose tw_pose_relative_to(tw_pose parent, tw_pose pose) {
    tw_quat inverse = tw_quat_inverse(parent.rotation);
    for (int axis = 0; axis < TW_POSE_AXES; axis++) pose.at[axis] -= parent.at[axis];
    rotate(inverse, pose.at);
    pose.rotation = tw_quat_multiply(inverse, pose.rotation);
    return pose;
}

tw_pose tw_pose_lerp(tw_pose from, tw_pose to, double alpha) {
    for (int axis = 0; axis < TW_POSE_AXES; axis++)
        from.at[axis] += (to.at[axis] - from.at[axis]) * alpha;
    from.rotation = tw_quat_lerp(from.rotation, to.rotation, (float)alpha);
    return from;
}

tw_transform tw_pose_to_transform(tw_pose pose) {
    return (tw_transform){{(float)pose.at[0], (float)pose.at[1], (float)pose.at[2]}, pose.rotation};
}

static float angle_of(tw_quat q) {
    return tw_atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z);
}

float tw_transform_angle(tw_transform transform) {
    return angle_of(transform.rotation);
}

/* ---- Fields ---- */

static tw_quat load_rotation(const tw_field *field, const void *from) {
    tw_quat q;
    if (field->kind == TW_KIND_QUAT) {
        memcpy(&q, from, sizeof q);
    } else {
        float half = (float)tw_float_load(from, field->size) / 2;
        q = (tw_quat){0, 0, tw_sin(half), tw_cos(half)};
    }
    return tw_quat_normalize(q);
}

static void store_rotation(const tw_field *field, void *to, tw_quat q) {
    q = tw_quat_normalize(q);
    if (field->kind == TW_KIND_QUAT)
        memcpy(to, &q, sizeof q);
    else
        tw_float_store(to, field->size, angle_of(q));
}

/* An integer gets the nearest value in its range. */
static void store_coordinate(const tw_field *field, void *to, double value) {
    if (field->kind == TW_KIND_FLOAT) {
        tw_float_store(to, field->size, value);
        return;
    }
    double min =
        field->kind == TW_KIND_INT ? (double)field->int_min : (double)(uint64_t)field->int_min;
    double whole = round(value);
    uint64_t bits = (uint64_t)field->int_min;
    if (whole >= min + (double)field->int_span)
        bits += field->int_span;
    else if (whole > min)
        bits = whole < 0 ? (uint64_t)(int64_t)whole : (uint64_t)whole;
    tw_integer_store(to, field->size, bits);
}

tw_local_pose tw_local_pose_begin(tw_entity parent, uint8_t teleports) {
    return (tw_local_pose){.pose = tw_pose_identity(), .parent = parent, .teleports = teleports};
}

void tw_local_pose_set_position(tw_local_pose *local, const tw_pose_source *source,
                                const void *const axes[TW_POSE_AXES]) {
    local->position = source;
    if (!(source->axes[0]->flags & TW_RELATIVE)) local->parent = 0;
    for (int axis = 0; axis < TW_POSE_AXES && source->axes[axis]; axis++)
        local->pose.at[axis] = tw_number_load(source->axes[axis], axes[axis]);
}

void tw_local_pose_set_rotation(tw_local_pose *local, const tw_pose_source *source,
                                const void *rotation) {
    local->rotation = source;
    local->pose.rotation = load_rotation(source->rotation, rotation);
}

void tw_local_pose_add(tw_local_pose *local, const tw_pose_source *source, const void *value) {
    const char *bytes = value;
    if (source->axes[0] && !local->position) {
        const void *axes[TW_POSE_AXES] = {0};
        for (int axis = 0; axis < TW_POSE_AXES && source->axes[axis]; axis++)
            axes[axis] = bytes + source->axes[axis]->offset;
        tw_local_pose_set_position(local, source, axes);
    }
    if (source->rotation && !local->rotation)
        tw_local_pose_set_rotation(local, source, bytes + source->rotation->offset);
}

void tw_local_pose_store(const tw_local_pose *local, const tw_pose_source *source, tw_pose pose,
                         void *value) {
    char *bytes = value;
    for (int axis = 0; source == local->position && axis < TW_POSE_AXES; axis++) {
        const tw_field *field = source->axes[axis];
        if (field) store_coordinate(field, bytes + field->offset, pose.at[axis]);
    }
    if (source == local->rotation)
        store_rotation(source->rotation, bytes + source->rotation->offset, pose.rotation);
}

bool tw_pose_to_world_space(tw_local_pose *local, tw_pose_reader *read, void *user) {
    for (int depth = 0; local->parent; depth++) {
        tw_local_pose parent;
        if (depth == TW_MAX_ATTACHMENT_DEPTH || !read(user, local->parent, &parent)) return false;

        local->pose = tw_pose_compose(parent.pose, local->pose);
        local->parent = parent.parent;
        local->teleports = (uint8_t)(local->teleports + parent.teleports);
        if (!local->position) local->position = parent.position;
    }
    return true;
}
