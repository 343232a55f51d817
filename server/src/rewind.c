/* Lag compensation. The world's host is its server, whose history has a frame for each past tick.
 *
 * A player's display mixes two times: what it interpolates is at its shown tick, and what it
 * predicts is at its predicted tick. Each field is taken from the time at which it was drawn. */
#include "server_state.h"

#include "ecs/apply.h"
#include "ecs/pose.h"
#include "ecs/rewound.h"
#include "ecs/tick.h"
#include "proto/field.h"
#include "proto/row.h"
#include "replication/interpolate.h"
#include "replication/sample.h"
#include "replication/scene.h"

#include <tickwire/rewind.h>

/* The frames on either side of a fractional tick. */
typedef struct instant {
    const tw_frame *before, *after; /* `before` is NULL for the present, `after` at the newest */
    double tick, alpha;
} instant;

/* What one player was shown. */
typedef struct past {
    const tw_rewind *rewind;
    const tw_server *server; /* NULL when all is as it is now */
    const tw_view *view;     /* NULL while the player is not connected */
    instant shown, predicted;
    /* A root whose time was not the one that the view now gives it, and whether it was ahead. */
    tw_entity passing;
    bool was_ahead;
} past;

static instant find_instant(const tw_server *server, tw_tick now, double wanted) {
    double most_ticks =
        (double)server->desc.history_ms * server->desc.tick_rate * TW_MILLISECOND / TW_SECOND;
    double tick = fmax(wanted, fmax((double)now - most_ticks, 0));
    const tw_frame *before =
        tick < (double)now ? tw_history_at(server->history, (tw_tick)tick) : NULL;
    if (!before) return (instant){.tick = (double)now};

    const tw_frame *after = tw_history_after(server->history, before);
    tw_tick from = tw_frame_tick(before);
    double span = after ? (double)(tw_frame_tick(after) - from) : 1;
    return (instant){before, after, tick, (tick - (double)from) / span};
}

static past find_past(const tw_rewind *rewind) {
    tw_tick now = tw_world_tick(rewind->world);
    past then = {.rewind = rewind, .shown.tick = (double)now};
    const tw_server *server = tw_world_server(rewind->world);
    const tw_player_info *player = tw_player_find(rewind->world, rewind->player);
    if (!server || !player) return then;

    then.shown = find_instant(server, now, player->shown_tick);
    if (!then.shown.before) return then;

    const tw_player_slot *slot = tw_slot_find(&server->players, player->id);
    then.server = server;
    then.view = slot && tw_playing_session(slot) ? &slot->session->view : NULL;
    if (player->predicted_tick > 0)
        then.predicted = find_instant(server, now, player->predicted_tick);
    return then;
}

/* ---- One entity ---- */

/* Of a passing from one time to the other that began at `tick`, from 1 to 0. A client takes twice
 * the distance between them for it. */
static double part_left(const past *then, tw_tick tick) {
    double least = (double)then->server->desc.tick_rate * TW_DEFAULT_SMOOTHING_MS / 1000;
    double ticks = fmax(2 * (then->predicted.tick - then->shown.tick), least);
    return fmax(fmin(1 - (then->shown.tick - (double)tick) / ticks, 1), 0);
}

/* How far it was drawn from the shown time to the predicted one, from 0 to 1. */
static double part_ahead(const past *then, const tw_node *node, bool is_predicted) {
    const tw_view *view = then->view;
    double part = is_predicted;
    for (uint64_t age = 1; age <= TW_MIN(view->handover_count, TW_KEPT_HANDOVERS); age++) {
        const tw_handover *handover =
            &view->handovers[(view->handover_count - age) % TW_KEPT_HANDOVERS];
        double left = part_left(then, handover->tick);
        if (left == 0) break;
        if (handover->entity == node->entity && handover->teleports == node->teleports)
            part += handover->is_to_predicted ? -left : left;
    }
    return fmin(fmax(part, 0), 1);
}

/* The times of one entity, which differ from the rest's while its root is passing between them. */
static past past_of(const past *then, tw_entity entity) {
    const tw_world *world = then->rewind->world;
    past own = *then;
    if (!then->view || !then->view->handover_count || !then->predicted.before) return own;

    const tw_node *root = NULL;
    for (int depth = 0; entity && depth <= TW_MAX_ATTACHMENT_DEPTH; depth++) {
        if (tw_entity_owner(world, entity) == then->rewind->player) return own;
        root = tw_node_of(&then->server->aoi, entity);
        entity = tw_entity_parent(world, entity);
    }
    if (!root) return own;

    bool is_predicted = tw_view_predicts(then->view, root->entity);
    double part = part_ahead(then, root, is_predicted);
    if (part == is_predicted) return own;
    own.passing = root->entity;
    own.was_ahead = part > 0;
    own.predicted =
        find_instant(then->server, tw_world_tick(world),
                     then->shown.tick + part * (then->predicted.tick - then->shown.tick));
    return own;
}

typedef struct drawn {
    tw_entity entity;
    bool is_predicted; /* by the player, in its own right or as a descendant */
    bool is_current; /* that or its own: what is not interpolated was as the newest snapshot said */
    bool in_parents_time; /* a parent that is not predicted holds back its absolute position */
} drawn;

static bool predicts(const past *then, tw_entity entity) {
    if (entity == then->passing) return then->was_ahead;
    if (then->view && tw_view_predicts(then->view, entity)) return true;
    if (tw_entity_owner(then->rewind->world, entity) != then->rewind->player) return false;
    const tw_node *node = tw_node_of(&then->server->aoi, entity);
    return !node || node->predicted;
}

/* Whether the shown tick is from before it got its present parent. */
static bool has_yet_to_board(const past *then, tw_entity entity) {
    return then->shown.tick < (double)tw_reparenting_of(&then->server->aoi, entity).tick &&
           tw_entity_owner(then->rewind->world, entity) != then->rewind->player;
}

static drawn how_drawn(const past *then, tw_entity entity) {
    const tw_world *world = then->rewind->world;
    drawn how = {.entity = entity};
    bool trails = false;
    for (int depth = 0; entity && depth <= TW_MAX_ATTACHMENT_DEPTH; depth++) {
        bool predicted = predicts(then, entity);
        tw_entity parent = tw_entity_parent(world, entity);
        how.is_predicted |= predicted && !trails;
        how.in_parents_time = !predicted;
        trails |= parent && (tw_is_passenger(world, entity, then->rewind->player) ||
                             has_yet_to_board(then, entity));
        entity = parent;
    }
    how.is_current = how.is_predicted || tw_entity_owner(world, how.entity) == then->rewind->player;
    return how;
}

/* When a field with these flags was drawn. NULL for the present. */
static const instant *instant_for(const past *then, const drawn *how, uint32_t flags) {
    if (flags & TW_SERVER_ONLY) return NULL;
    if (!how->is_current) return &then->shown;
    if (!(flags & TW_INTERPOLATED)) return NULL;

    bool is_absolute = (flags & (TW_POSITION | TW_RELATIVE)) == TW_POSITION;
    if (!(flags & TW_PREDICTED) || (is_absolute && how->in_parents_time)) return &then->shown;
    return then->predicted.before ? &then->predicted : NULL;
}

static const uint32_t *row_of(const tw_frame *frame, tw_entity entity) {
    const uint32_t *row = tw_frame_row(frame, tw_entity_index(entity));
    return row && tw_row_entity(row, tw_entity_index(entity)) == entity ? row : NULL;
}

/* Its `row` is NULL when the entity was not there. */
static tw_sample sample_at(const past *then, const instant *when, tw_entity entity) {
    return tw_sample_make(then->server->layout, row_of(when->before, entity),
                          row_of(when->after, entity), when->alpha);
}

/* Whether it was there, and has come to the present with no jump. */
static bool has_come_smoothly(const past *then, const uint32_t *row, tw_entity entity) {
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
    const past *then;
    tw_entity attached;   /* the next one up, while the chain is still the present's */
    tw_type_id component; /* whose position the first has; 0 for the usual rule */
    uint32_t crossings;
} walk;

static bool read_link(void *user, tw_entity entity, tw_local_pose *out);

/* Adds the position or the rotation of a source. A NULL `sample` is the present. */
static void add_source(const past *then, tw_entity entity, const tw_sample *sample,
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

static const tw_sample *sample_for(const past *then, const drawn *how, const samples *both,
                                   uint32_t flags) {
    const instant *when = instant_for(then, how, flags);
    const tw_sample *sample = when == &then->shown ? &both->shown : &both->predicted;
    return when && sample->row ? sample : NULL;
}

/* Its parent goes with its position, since an offset means nothing under another. Returns the
 * sample that both came from. */
static const tw_sample *read_pose(const past *then, const drawn *how, const samples *both,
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
static bool cross_parents(const walk *up, const drawn *how, samples *both, const tw_sample *placed,
                          tw_type_id component, tw_local_pose *local) {
    const past *then = up->then;
    const tw_layout *layout = then->server->layout;
    const instant *when = placed == &both->shown ? &then->shown : &then->predicted;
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

    past start = *then, end = *then;
    (when == &then->shown ? &start.shown : &start.predicted)->alpha = 0;
    *(when == &then->shown ? &end.shown : &end.predicted) =
        (instant){when->after, .tick = when->tick};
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
    const past *then = up->then;
    drawn how = how_drawn(then, entity);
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

static bool walk_up(const past *then, tw_entity entity, tw_type_id component, tw_local_pose *out) {
    walk up = {then, entity, component, 0};
    return read_link(&up, entity, out) && tw_pose_to_world_space(out, read_link, &up);
}

/* Adds a part of how far a parent was drawn ahead of its place at the shown tick. */
static void add_lead(const past *then, tw_entity parent, double part, tw_pose *pose) {
    past behind = *then;
    behind.predicted = then->shown;
    tw_local_pose as_drawn, shown;
    if (!parent || !walk_up(then, parent, 0, &as_drawn) || !walk_up(&behind, parent, 0, &shown))
        return;
    for (int axis = 0; axis < TW_POSE_AXES; axis++)
        pose->at[axis] += part * (as_drawn.pose.at[axis] - shown.pose.at[axis]);
}

/* Whether it was still being drawn on its way from its former parent's time. */
static bool is_passing_rider(const past *then, tw_entity entity) {
    const uint32_t needed = TW_RELATIVE | TW_INTERPOLATED;
    tw_tick tick = tw_reparenting_of(&then->server->aoi, entity).tick;
    tw_local_pose local;
    return tick && then->predicted.before && then->shown.tick >= (double)tick &&
           part_left(then, tick) > 0 && !predicts(then, entity) &&
           tw_world_local_pose(then->rewind->world, entity, &local) && local.position &&
           (local.position->axes[0]->flags & needed) == needed;
}

static bool rewind_pose(const past *then, tw_entity entity, tw_type_id component,
                        tw_local_pose *out) {
    const tw_aoi_grid *grid = &then->server->aoi;
    if (!walk_up(then, entity, component, out)) return false;
    if (part_left(then, grid->reparented) == 0) return true;

    tw_local_pose local;
    for (int depth = 0; depth <= TW_MAX_ATTACHMENT_DEPTH &&
                        tw_world_local_pose(then->rewind->world, entity, &local);
         depth++, entity = local.parent) {
        if (!is_passing_rider(then, entity)) continue;
        tw_reparenting last = tw_reparenting_of(grid, entity);
        add_lead(then, last.former_parent, part_left(then, last.tick), &out->pose);
        add_lead(then, local.parent, -part_left(then, last.tick), &out->pose);
    }
    return true;
}

bool tw_rewind_transform(const tw_rewind *rewind, tw_entity entity, tw_transform *out) {
    past all = find_past(rewind), then = past_of(&all, entity);
    tw_local_pose local;
    if (then.server && rewind_pose(&then, entity, 0, &local) && local.position) {
        *out = tw_pose_to_transform(local.pose);
        return true;
    }

    /* A player always has a place of its own, even on a vehicle that has just jumped. */
    bool is_present = !then.server || how_drawn(&then, entity).is_current;
    return tw_entity_transform(rewind->world, is_present ? entity : 0, out);
}

/* ---- Components ---- */

double tw_rewind_tick(const tw_rewind *rewind) {
    return find_past(rewind).shown.tick;
}

/* Whether a component's values may mean something else under another parent. */
static bool depends_on_parent(const tw_part *part, const tw_local_pose *now) {
    return part->any_flags & (TW_POSITION | TW_ROTATION) ||
           (!now->position && part->any_flags & TW_INTERPOLATED);
}

/* Makes a value from under a former parent relative to where the present parent then was. Only a
 * `relative` position says how. */
static bool move_under_present_parent(const past *then, tw_entity entity, const tw_part *part,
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
static bool has_same_parent(const past *then, const instant *when, tw_entity entity) {
    const tw_layout *layout = then->server->layout;
    const uint32_t *after = row_of(when->after, entity);
    tw_entity parent = tw_entity_parent(then->rewind->world, entity);
    return tw_row_traits(layout, row_of(when->before, entity)).parent == parent &&
           (!after || tw_row_traits(layout, after).parent == parent);
}

/* For a component that was drawn as a whole at the shown tick. */
static bool get_shown(const past *then, tw_entity entity, const tw_part *part, void *out) {
    const tw_layout *layout = then->server->layout;
    tw_sample sample = sample_at(then, &then->shown, entity);
    const uint32_t *lanes = tw_row_lanes(layout, sample.row, part);
    if (!lanes || !has_come_smoothly(then, sample.row, entity)) return false;

    if (out) {
        tw_part_unpack(layout, part, lanes, out);
        tw_sample_interpolate(layout, &sample, part, 0, out);
    }
    return (has_same_parent(then, &then->shown, entity) && !is_passing_rider(then, entity)) ||
           move_under_present_parent(then, entity, part, out);
}

/* Overwrites the interpolated fields of a present value, where they can be had. */
static void get_predicted(const past *then, const drawn *how, const tw_part *part, void *out) {
    const tw_layout *layout = then->server->layout;
    bool reparented = is_passing_rider(then, how->entity);
    const instant *const times[] = {&then->shown, &then->predicted};
    for (size_t t = 0; t < TW_COUNT(times); t++) {
        tw_sample sample = sample_at(then, times[t], how->entity);
        if (!tw_row_lanes(layout, sample.row, part) ||
            !has_come_smoothly(then, sample.row, how->entity))
            continue;

        bool same_parent = has_same_parent(then, times[t], how->entity);
        for (uint32_t i = 0; i < part->packing_count; i++) {
            tw_sent_field sent = tw_part_field(layout, part, i);
            if (instant_for(then, how, sent.field->flags) != times[t] ||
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

    past all = find_past(rewind), then = past_of(&all, entity);
    const tw_part *part = then.server ? tw_layout_part(then.server->layout, component) : NULL;
    drawn how = part ? how_drawn(&then, entity) : (drawn){0};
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
    const past *all = user;
    if (!tw_layout_part(all->server->layout, component) &&
        !tw_entity_parent(all->rewind->world, entity))
        return true;

    past then = past_of(all, entity);
    tw_local_pose local;
    if (!rewind_pose(&then, entity, component, &local)) return how_drawn(&then, entity).is_current;
    for (int axis = 0; axis < TW_POSE_AXES && local.position->axes[axis]; axis++)
        at[axis] = (float)local.pose.at[axis];
    return true;
}

static tw_rewound_points rewound_points(const past *then) {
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
    past then = find_past(rewind);
    tw_rewound_points back = rewound_points(&then);
    return tw_rewound_radius(rewind->index, then.server ? &back : NULL, centre, radius, hits,
                             capacity);
}

uint32_t tw_rewind_ray(const tw_rewind *rewind, tw_vec3 from, tw_vec3 to, float radius,
                       tw_spatial_hit *hits, uint32_t capacity) {
    past then = find_past(rewind);
    tw_rewound_points back = rewound_points(&then);
    return tw_rewound_ray(rewind->index, then.server ? &back : NULL, from, to, radius, hits,
                          capacity);
}
