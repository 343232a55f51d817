/* Lag compensation. The world's host is its server, whose history has a frame for each past tick.
 * Each field is taken from the time at which it was drawn. */
#include "rewind_times.h"

#include "ecs/apply.h"
#include "ecs/pose.h"
#include "ecs/rewound.h"
#include "proto/field.h"
#include "proto/row.h"
#include "replication/interpolate.h"
#include "replication/sample.h"

static const uint32_t *row_of(const tw_frame *frame, tw_entity entity) {
    const uint32_t *row = tw_frame_row(frame, tw_entity_index(entity));
    return row && tw_row_entity(row, tw_entity_index(entity)) == entity ? row : NULL;
}

/* Its `row` is NULL when the entity was not there. */
static tw_sample sample_at(const tw_past *then, const tw_past_instant *when, tw_entity entity) {
    return tw_sample_make(then->server->layout, row_of(when->before, entity),
                          row_of(when->after, entity), when->alpha);
}

/* Whether it was there, and has come to the present with no jump. */
static bool has_come_smoothly(const tw_past *then, const uint32_t *row, tw_entity entity) {
    const tw_world *world = then->rewind->world;
    tw_traits traits = tw_row_traits(then->server->layout, row);
    return row && tw_entity_exists(world, entity) &&
           traits.teleports == tw_entity_teleports(world, entity) &&
           traits.activations == tw_entity_activations(world, entity);
}

/* ---- Places in the world ---- */

/* Changes of parent that one chain is interpolated across. Each doubles the work. */
enum { MAX_CROSSINGS = 4 };

/* A walk from an entity up through the parents that it had. */
typedef struct walk {
    const tw_past *then;
    tw_entity attached;   /* the next one up, while the chain is still the present's */
    tw_type_id component; /* whose position the first has; 0 for the usual rule */
    uint32_t crossings;
} walk;

static bool read_link(void *user, tw_entity entity, tw_local_pose *out);

/* Adds the position or the rotation of a source. A NULL `sample` is the present. */
static void add_source(const tw_past *then, tw_entity entity, const tw_sample *sample,
                       const tw_pose_source *source, uint32_t flag, tw_local_pose *local) {
    const tw_layout *layout = then->server->layout;
    const tw_part *part = sample ? tw_layout_part(layout, source->component) : NULL;
    tw_interpolated_value values[TW_POSE_AXES] = {0};
    const void *fields[TW_POSE_AXES] = {0};
    uint32_t count = 0;

    if (part) {
        for (uint32_t i = 0; tw_row_lanes(layout, sample->row, part) && i < part->packing_count;
             i++) {
            if (!(tw_part_field(layout, part, i).field->flags & flag)) continue;
            tw_sample_field(layout, sample, part, i, &values[count]);
            fields[count] = &values[count];
            count++;
        }
    } else if (tw_has(then->rewind->world, entity, source->component)) {
        const char *value = tw_get(then->rewind->world, entity, source->component);
        if (flag == TW_ROTATION) fields[count++] = value + source->rotation->offset;
        for (; flag == TW_POSITION && count < TW_POSE_AXES && source->axes[count]; count++)
            fields[count] = value + source->axes[count]->offset;
    }
    if (count && flag == TW_POSITION) tw_local_pose_set_position(local, source, fields);
    if (count && flag == TW_ROTATION) tw_local_pose_set_rotation(local, source, fields[0]);
}

/* An entity's samples at the two times. One whose `row` is NULL leaves its fields as they are now.
 */
typedef struct samples {
    tw_sample shown, predicted;
} samples;

static const tw_sample *sample_for(const tw_past *then, const tw_drawn *how, const samples *both,
                                   uint32_t flags) {
    const tw_past_instant *when = tw_instant_for(then, how, flags);
    const tw_sample *sample = when == &then->shown ? &both->shown : &both->predicted;
    return when && sample->row ? sample : NULL;
}

/* Its parent goes with its position, since an offset means nothing under another. Returns the
 * sample that both came from. */
static const tw_sample *read_pose(const tw_past *then, const tw_drawn *how, const samples *both,
                                  tw_type_id component, tw_local_pose *out) {
    const tw_world *world = then->rewind->world;
    const tw_sample *placed =
        sample_for(then, how, both, how->is_predicted ? TW_PREDICTED | TW_INTERPOLATED : 0);
    *out = tw_local_pose_begin(0, 0);

    uint32_t count;
    const tw_pose_source *source = tw_world_pose_sources(world, &count);
    for (; count > 0; count--, source++) {
        if (source->axes[0] && !out->position && (!component || source->component == component)) {
            const tw_sample *sample = sample_for(then, how, both, source->axes[0]->flags);
            add_source(then, how->entity, sample, source, TW_POSITION, out);
            if (out->position) placed = sample;
        }
        if (source->rotation && !out->rotation)
            add_source(then, how->entity, sample_for(then, how, both, source->rotation->flags),
                       source, TW_ROTATION, out);
    }
    if (!out->position || out->position->axes[0]->flags & TW_RELATIVE)
        out->parent = placed ? tw_row_traits(then->server->layout, placed->row).parent
                             : tw_entity_parent(world, how->entity);
    return placed;
}

/* Between two ticks with different parents, it was drawn on its way from one place in the world to
 * the other. */
static bool cross_parents(const walk *up, const tw_drawn *how, samples *both,
                          const tw_sample *placed, tw_type_id component, tw_local_pose *local) {
    const tw_past *then = up->then;
    const tw_layout *layout = then->server->layout;
    const tw_past_instant *when = placed == &both->shown ? &then->shown : &then->predicted;
    const uint32_t *after = row_of(when->after, how->entity);
    const uint32_t needed = TW_RELATIVE | TW_INTERPOLATED;
    if (!after || placed->other || when->alpha == 0 || up->crossings == MAX_CROSSINGS ||
        !local->position || (local->position->axes[0]->flags & needed) != needed)
        return true;
    tw_traits from = tw_row_traits(layout, placed->row), to = tw_row_traits(layout, after);
    if (from.parent == to.parent || from.teleports != to.teleports ||
        from.activations != to.activations)
        return true;

    tw_local_pose later;
    *(placed == &both->shown ? &both->shown : &both->predicted) = (tw_sample){.row = after};
    read_pose(then, how, both, component, &later);

    tw_past start = *then, end = *then;
    (when == &then->shown ? &start.shown : &start.predicted)->alpha = 0;
    *(when == &then->shown ? &end.shown : &end.predicted) =
        (tw_past_instant){when->after, .tick = when->tick};
    walk first = {&start, up->attached, .crossings = up->crossings + 1}, second = first;
    second.then = &end;
    if (!tw_pose_to_world_space(local, read_link, &first)) return false;
    if (later.position && tw_pose_to_world_space(&later, read_link, &second))
        local->pose = tw_pose_lerp(local->pose, later.pose, when->alpha);
    return true;
}

/* An ancestor that it has left since may have jumped or died: that no longer moves it. */
static bool read_link(void *user, tw_entity entity, tw_local_pose *out) {
    walk *up = user;
    const tw_past *then = up->then;
    tw_drawn how = tw_how_drawn(then, entity);
    samples both = {.shown = sample_at(then, &then->shown, entity)};
    if (how.is_current) both.predicted = sample_at(then, &then->predicted, entity);

    if (entity == up->attached) {
        if (!has_come_smoothly(then, both.shown.row, entity)) both.shown.row = NULL;
        if (!has_come_smoothly(then, both.predicted.row, entity)) both.predicted.row = NULL;
    }
    if (!how.is_current && !both.shown.row) return false;

    tw_type_id component = up->component;
    up->attached = entity == up->attached ? tw_entity_parent(then->rewind->world, entity) : 0;
    up->component = 0;
    const tw_sample *placed = read_pose(then, &how, &both, component, out);
    if (component && !out->position) return false;
    return !placed || cross_parents(up, &how, &both, placed, component, out);
}

static bool walk_up(const tw_past *then, tw_entity entity, tw_type_id component,
                    tw_local_pose *out) {
    walk up = {then, entity, component, 0};
    return read_link(&up, entity, out) && tw_pose_to_world_space(out, read_link, &up);
}

/* Adds a part of how far a parent was drawn ahead of its place at the shown tick. */
static void add_lead(const tw_past *then, tw_entity parent, double part, tw_pose *pose) {
    tw_past behind = *then;
    behind.predicted = then->shown;
    tw_local_pose as_drawn, shown;
    if (!parent || !walk_up(then, parent, 0, &as_drawn) || !walk_up(&behind, parent, 0, &shown))
        return;
    for (int axis = 0; axis < TW_POSE_AXES; axis++)
        pose->at[axis] += part * (as_drawn.pose.at[axis] - shown.pose.at[axis]);
}

static bool rewind_pose(const tw_past *then, tw_entity entity, tw_type_id component,
                        tw_local_pose *out) {
    const tw_aoi_grid *grid = &then->server->aoi;
    if (!walk_up(then, entity, component, out)) return false;
    if (tw_part_left(then, grid->reparented) == 0) return true;

    tw_local_pose local;
    for (int depth = 0; depth <= TW_MAX_ATTACHMENT_DEPTH &&
                        tw_world_local_pose(then->rewind->world, entity, &local);
         depth++, entity = local.parent) {
        if (!tw_is_passing_rider(then, entity)) continue;
        tw_reparenting last = tw_reparenting_of(grid, entity);
        add_lead(then, last.former_parent, tw_part_left(then, last.tick), &out->pose);
        add_lead(then, local.parent, -tw_part_left(then, last.tick), &out->pose);
    }
    return true;
}

bool tw_rewind_transform(const tw_rewind *rewind, tw_entity entity, tw_transform *out) {
    tw_past all = tw_find_past(rewind), then = tw_past_of(&all, entity);
    tw_local_pose local;
    if (then.server && rewind_pose(&then, entity, 0, &local) && local.position) {
        *out = tw_pose_to_transform(local.pose);
        return true;
    }

    /* A player always has a place of its own, even on a vehicle that has just jumped. */
    bool is_present = !then.server || tw_how_drawn(&then, entity).is_current;
    return tw_entity_transform(rewind->world, is_present ? entity : 0, out);
}

/* ---- Components ---- */

double tw_rewind_tick(const tw_rewind *rewind) {
    return tw_find_past(rewind).shown.tick;
}

/* Whether a component's values may mean something else under another parent. */
static bool depends_on_parent(const tw_part *part, const tw_local_pose *now) {
    return part->any_flags & (TW_POSITION | TW_ROTATION) ||
           (!now->position && part->any_flags & TW_INTERPOLATED);
}

/* Makes a value from under a former parent relative to where the present parent then was. Only a
 * `relative` position says how. */
static bool move_under_present_parent(const tw_past *then, tw_entity entity, const tw_part *part,
                                      void *value) {
    tw_local_pose now, was, space = tw_local_pose_begin(0, 0);
    tw_world_local_pose(then->rewind->world, entity, &now);
    if (!depends_on_parent(part, &now)) return true;
    if (now.position ? !(now.position->axes[0]->flags & TW_RELATIVE) : !now.rotation) return false;
    if (!rewind_pose(then, entity, 0, &was) ||
        (now.parent && !rewind_pose(then, now.parent, 0, &space)))
        return false;

    const tw_pose_source *source =
        now.position && now.position->component == part->id ? now.position : now.rotation;
    if (!source || source->component != part->id) return false;
    if (value) tw_local_pose_store(&now, source, tw_pose_relative_to(space.pose, was.pose), value);
    return true;
}

/* Whether it had its present parent on both sides of an instant at which it was there. */
static bool has_same_parent(const tw_past *then, const tw_past_instant *when, tw_entity entity) {
    const tw_layout *layout = then->server->layout;
    const uint32_t *after = row_of(when->after, entity);
    tw_entity parent = tw_entity_parent(then->rewind->world, entity);
    return tw_row_traits(layout, row_of(when->before, entity)).parent == parent &&
           (!after || tw_row_traits(layout, after).parent == parent);
}

/* For a component that was drawn as a whole at the shown tick. */
static bool get_shown(const tw_past *then, tw_entity entity, const tw_part *part, void *out) {
    const tw_layout *layout = then->server->layout;
    tw_sample sample = sample_at(then, &then->shown, entity);
    const uint32_t *lanes = tw_row_lanes(layout, sample.row, part);
    if (!lanes || !has_come_smoothly(then, sample.row, entity)) return false;

    if (out) {
        tw_part_unpack(layout, part, lanes, out);
        tw_sample_interpolate(layout, &sample, part, 0, out);
    }
    return (has_same_parent(then, &then->shown, entity) && !tw_is_passing_rider(then, entity)) ||
           move_under_present_parent(then, entity, part, out);
}

/* Overwrites the interpolated fields of a present value, where they can be had. */
static void get_predicted(const tw_past *then, const tw_drawn *how, const tw_part *part,
                          void *out) {
    const tw_layout *layout = then->server->layout;
    bool reparented = tw_is_passing_rider(then, how->entity);
    const tw_past_instant *const times[] = {&then->shown, &then->predicted};
    for (size_t t = 0; t < TW_COUNT(times); t++) {
        tw_sample sample = sample_at(then, times[t], how->entity);
        if (!tw_row_lanes(layout, sample.row, part) ||
            !has_come_smoothly(then, sample.row, how->entity))
            continue;

        bool same_parent = has_same_parent(then, times[t], how->entity);
        for (uint32_t i = 0; i < part->packing_count; i++) {
            tw_sent_field sent = tw_part_field(layout, part, i);
            if (tw_instant_for(then, how, sent.field->flags) != times[t] ||
                !tw_field_interpolates(sent.field) || sent.counts_list)
                continue;
            if (same_parent)
                tw_sample_field(layout, &sample, part, i, (char *)out + sent.field->offset);
            reparented |= !same_parent;
        }
    }
    if (reparented) move_under_present_parent(then, how->entity, part, out);
}

bool tw_rewind_get(const tw_rewind *rewind, tw_entity entity, tw_type_id component, void *out) {
    const tw_type *type = tw_schema_type(tw_world_schema(rewind->world), component);
    if (!type || !tw_type_is_component(type)) return false;
    if (type->size == 0) out = NULL;

    tw_past all = tw_find_past(rewind), then = tw_past_of(&all, entity);
    const tw_part *part = then.server ? tw_layout_part(then.server->layout, component) : NULL;
    tw_drawn how = part ? tw_how_drawn(&then, entity) : (tw_drawn){0};
    bool has_now = tw_has(rewind->world, entity, component);
    bool is_shown =
        part && (!how.is_current ||
                 (part->any_flags & (TW_INTERPOLATED | TW_PREDICTED)) == TW_INTERPOLATED);
    if (is_shown ? !get_shown(&then, entity, part, NULL) : !has_now) return false;
    if (!out) return true;

    memcpy(out, has_now ? tw_get(rewind->world, entity, component) : type->defaults, type->size);
    if (is_shown) return get_shown(&then, entity, part, out);
    if (part && part->any_flags & TW_INTERPOLATED) get_predicted(&then, &how, part, out);
    return true;
}

/* ---- Queries by place ---- */

static bool move_back(const void *user, tw_entity entity, tw_type_id component, float at[3]) {
    const tw_past *all = user;
    if (!tw_layout_part(all->server->layout, component) &&
        !tw_entity_parent(all->rewind->world, entity))
        return true;

    tw_past then = tw_past_of(all, entity);
    tw_local_pose local;
    if (!rewind_pose(&then, entity, component, &local))
        return tw_how_drawn(&then, entity).is_current;
    for (int axis = 0; axis < TW_POSE_AXES && local.position->axes[axis]; axis++)
        at[axis] = (float)local.pose.at[axis];
    return true;
}

static tw_rewound_points rewound_points(const tw_past *then) {
    tw_rewound_points points = {.reach = INFINITY, .move = move_back, .user = then};
    if (then->server && then->rewind->max_speed > 0) {
        tw_tick oldest = tw_frame_tick(then->shown.before);
        if (then->predicted.before) oldest = TW_MIN(oldest, tw_frame_tick(then->predicted.before));
        double ticks = (double)(tw_world_tick(then->rewind->world) - oldest);
        points.reach = then->rewind->max_speed * (float)(ticks / then->server->desc.tick_rate);
    }
    return points;
}

uint32_t tw_rewind_radius(const tw_rewind *rewind, tw_vec3 centre, float radius,
                          tw_spatial_hit *hits, uint32_t capacity) {
    tw_past then = tw_find_past(rewind);
    tw_rewound_points back = rewound_points(&then);
    return tw_rewound_radius(rewind->index, then.server ? &back : NULL, centre, radius, hits,
                             capacity);
}

uint32_t tw_rewind_ray(const tw_rewind *rewind, tw_vec3 from, tw_vec3 to, float radius,
                       tw_spatial_hit *hits, uint32_t capacity) {
    tw_past then = tw_find_past(rewind);
    tw_rewound_points back = rewound_points(&then);
    return tw_rewound_ray(rewind->index, then.server ? &back : NULL, from, to, radius, hits,
                          capacity);
}
