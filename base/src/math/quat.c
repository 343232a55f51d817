/* Rotations as unit quaternions. */
#include <tickwire/math.h>

static double dot(tw_quat a, tw_quat b) {
    return (double)a.x * b.x + (double)a.y * b.y + (double)a.z * b.z + (double)a.w * b.w;
}

tw_quat tw_quat_from_axis_angle(tw_vec3 axis, float angle) {
    tw_vec3 v = tw_vec3_scale(tw_vec3_normalize(axis), tw_sin(angle / 2));
    return tw_quat_normalize((tw_quat){v.x, v.y, v.z, tw_cos(angle / 2)});
}

tw_quat tw_quat_multiply(tw_quat a, tw_quat b) {
    return (tw_quat){a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
                     a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
                     a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w,
                     a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z};
}

tw_quat tw_quat_inverse(tw_quat q) {
    return (tw_quat){-q.x, -q.y, -q.z, q.w};
}

tw_quat tw_quat_normalize(tw_quat q) {
    double length = sqrt(dot(q, q));
    if (length == 0 || !isfinite(length)) return (tw_quat){.w = 1};
    return (tw_quat){(float)(q.x / length), (float)(q.y / length), (float)(q.z / length),
                     (float)(q.w / length)};
}

tw_quat tw_quat_lerp(tw_quat from, tw_quat to, float t) {
    if (dot(from, to) < 0) to = (tw_quat){-to.x, -to.y, -to.z, -to.w};
    return tw_quat_normalize((tw_quat){tw_lerp(from.x, to.x, t), tw_lerp(from.y, to.y, t),
                                       tw_lerp(from.z, to.z, t), tw_lerp(from.w, to.w, t)});
}

tw_vec3 tw_quat_rotate(tw_quat q, tw_vec3 v) {
    tw_vec3 axis = {q.x, q.y, q.z};
    tw_vec3 twice = tw_vec3_scale(tw_vec3_cross(axis, v), 2);
    return tw_vec3_add(tw_vec3_add(v, tw_vec3_scale(twice, q.w)), tw_vec3_cross(axis, twice));
}
