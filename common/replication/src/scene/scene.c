/* A scene's tracks, and the steps of drawing a frame. */
#include "scene_state.h"

#include "base/memory.h"
#include "ecs/apply.h"
#include "replication/apply.h"

/* A larger component is written only when its row has changed, and not in every frame. */
enum { MOST_LANES_REWRITTEN = 64 };

static size_t presence_size(const tw_scene *scene) {
    return tw_row_first_lane(scene->layout) * sizeof(uint32_t);
}

static void free_track(const tw_scene *scene, tw_track *track) {
    tw_motion_free(scene, track);
    tw_free(&scene->layout->allocator, track->place, 1, sizeof *track->place);
    tw_free(&scene->layout->allocator, track, 1, sizeof *track + presence_size(scene));
}

static void free_tracks(tw_scene *scene) {
    while (scene->tracks.count) free_track(scene, scene->tracks.items[--scene->tracks.count]);
}

tw_result tw_scene_create(const tw_layout *layout, tw_world *world, uint32_t tick_rate,
                          uint32_t smoothing_ms, tw_scene **out, tw_error *err) {
    tw_scene *scene = *out = tw_alloc(&layout->allocator, 1, sizeof *scene);
    if (!scene) return tw_no_memory(err);

    scene->layout = layout;
    scene->world = world;
    scene->second = tick_rate;
    scene->smoothing =
        scene->second * (smoothing_ms ? smoothing_ms : TW_DEFAULT_SMOOTHING_MS) / 1000;
    for (uint32_t i = 1; i < layout->component_count; i++)
        scene->has_relative |= (layout->parts[i].any_flags & TW_RELATIVE) != 0;
    return TW_OK;
}

void tw_scene_destroy(tw_scene *scene) {
    if (!scene) return;
    const tw_allocator *allocator = &scene->layout->allocator;
    free_tracks(scene);
    tw_free(allocator, scene->tracks.items, scene->tracks.capacity, sizeof(tw_track *));
    tw_free(allocator, scene->spare.items, scene->spare.capacity, sizeof(tw_track *));
    tw_free(allocator, scene, 1, sizeof *scene);
}

void tw_scene_clear(tw_scene *scene) {
    free_tracks(scene);
    scene->follows_on = false;
    tw_world_clear(scene->world);
}

static void forget_motion(tw_track *track) {
    tw_motion_jump(track);
    for (uint32_t i = 0; i < track->field_count; i++) track->fields[i].key_count = 0;
    memset(track->key_ticks, 0, sizeof track->key_ticks);
    track->coasted = track->extrapolated = false;
    if (track->place) *track->place = (tw_track_place){.jumped = true};
    track->version = 0;
}

void tw_scene_cut(tw_scene *scene) {
    scene->follows_on = false;
    for (uint32_t i = 0; i < scene->tracks.count; i++) forget_motion(scene->tracks.items[i]);
}

tw_track *tw_track_find(const tw_scene *scene, uint32_t index) {
    for (uint32_t low = 0, high = scene->tracks.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        tw_track *track = scene->tracks.items[middle];
        if (track->index == index) return track;
        if (track->index < index)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

/* ---- Planning ---- */

/* Makes a track, and room for it and so many more among the spare ones. NULL when memory is short.
 */
static tw_track *add_track(tw_scene *scene, uint32_t index, uint32_t more, bool *ok) {
    const tw_allocator *allocator = &scene->layout->allocator;
    tw_track_list *list = &scene->spare;
    tw_track *track = NULL;
    if (tw_reserve(allocator, &list->items, &list->capacity, (size_t)list->count + 1 + more,
                   sizeof(tw_track *)))
        track = tw_alloc(allocator, 1, sizeof *track + presence_size(scene));
    if (track && scene->has_relative &&
        !(track->place = tw_alloc(allocator, 1, sizeof *track->place))) {
        free_track(scene, track);
        track = NULL;
    }
    if (track) track->index = index;
    *ok &= track != NULL;
    return track;
}

/* Plans every index that the source, the prediction or the tracks have. False when memory is short.
 */
static bool plan_tracks(tw_scene *scene, const tw_scene_frame *frame) {
    const tw_allocator *allocator = &scene->layout->allocator;
    const tw_scene_source *source = &frame->source;
    const tw_track_list *old = &scene->tracks;
    tw_track_list *planned = &scene->spare;
    planned->count = 0;
    if (!tw_reserve(allocator, &planned->items, &planned->capacity, old->count, sizeof(tw_track *)))
        return false;

    bool ok = true;
    uint32_t at = 0, sample = 0, from_source = 0;
    if (!source->next_index(source->user, &from_source)) from_source = UINT32_MAX;
    for (;;) {
        uint32_t from_tracks = at < old->count ? old->items[at]->index : UINT32_MAX;
        uint32_t from_prediction = sample < frame->predicted_count
                                       ? tw_entity_index(frame->predicted[sample].entity)
                                       : UINT32_MAX;
        uint32_t index = TW_MIN(from_source, TW_MIN(from_tracks, from_prediction));
        if (index == UINT32_MAX) break;

        tw_track *track = index == from_tracks ? old->items[at++] : NULL;
        const tw_predicted_sample *predicted =
            index == from_prediction ? &frame->predicted[sample++] : NULL;
        if (!track && predicted) track = add_track(scene, index, old->count - at, &ok);
        tw_track_plan plan = tw_plan_index(scene, frame, index, track, predicted);
        if (index == from_source) {
            from_source++;
            if (!source->next_index(source->user, &from_source)) from_source = UINT32_MAX;
        }

        if (!track && plan.action == TW_TRACK_SHOW)
            track = add_track(scene, index, old->count - at, &ok);
        if (!track) continue;
        bool stays = plan.action == TW_TRACK_SHOW && tw_same_life(plan.life, track->life);
        if (stays || !track->life.entity)
            track->ended_by = 0;
        else if (!track->ended_by)
            track->ended_by = frame->newest;
        track->plan = plan;
        planned->items[planned->count++] = track;
    }

    tw_track_list spare = scene->tracks;
    scene->tracks = scene->spare;
    scene->spare = spare;
    return ok;
}

/* A stand-in's children are to follow it to its new id, which is no change of parent. */
static void follow_stand_ins(const tw_scene *scene, const tw_scene_frame *frame) {
    bool any = false;
    for (uint32_t i = 0; i < frame->predicted_count; i++) {
        const tw_predicted_sample *sample = &frame->predicted[i];
        tw_track *stand_in =
            sample->stand_in ? tw_track_find(scene, tw_entity_index(sample->stand_in)) : NULL;
        if (!stand_in || stand_in->life.entity != sample->stand_in) continue;
        stand_in->successor = sample->entity;
        any = true;
    }

    for (uint32_t i = 0; any && i < scene->tracks.count; i++) {
        tw_track *child = scene->tracks.items[i];
        const tw_track *parent =
            child->parent ? tw_track_find(scene, tw_entity_index(child->parent)) : NULL;
        if (parent && parent->successor) child->parent = parent->successor;
    }
}

/* ---- Writing the world ---- */

bool tw_scene_shows(const tw_scene *scene, tw_entity entity) {
    const tw_track *track = tw_track_find(scene, tw_entity_index(entity));
    return track && track->life.entity == entity;
}

bool tw_scene_holds_back(const tw_scene *scene, tw_entity entity) {
    const tw_track *track = tw_track_find(scene, tw_entity_index(entity));
    return track && track->life.entity == entity && track->plan.action == TW_TRACK_KEEP;
}

static bool is_going(const tw_track *track) {
    const tw_track_plan *plan = &track->plan;
    return track->life.entity && !track->successor &&
           (plan->action == TW_TRACK_NONE ||
            (plan->action == TW_TRACK_SHOW && !tw_same_life(plan->life, track->life)));
}

/* Observers may do anything to the children, so each search starts over. */
static void despawn(const tw_scene *scene, tw_entity entity, tw_despawn_reason reason) {
    tw_world *world = scene->world;
    for (tw_entity child = tw_entity_first_child(world, entity); child;) {
        bool is_the_games =
            tw_entity_index(child) >= TW_LOCAL_INDEX && !tw_scene_shows(scene, child);
        if (is_the_games && tw_entity_destroy(world, child) == TW_OK)
            child = tw_entity_first_child(world, entity);
        else
            child = tw_entity_next_sibling(world, child);
    }
    if (tw_entity_exists(world, entity)) tw_apply_despawn(world, entity, reason);
}

void tw_scene_remove(tw_scene *scene, tw_entity stand_in) {
    despawn(scene, stand_in, TW_DESPAWN_DESTROYED);
}

/* Children go before their parents, as they do on the server. */
static void end_life(const tw_scene *scene, tw_track *track, uint32_t depth) {
    tw_entity entity = track->life.entity;
    track->life = (tw_life){0};
    for (tw_entity child = tw_entity_first_child(scene->world, entity);
         child && depth < TW_MAX_ATTACHMENT_DEPTH;) {
        tw_entity next = tw_entity_next_sibling(scene->world, child);
        tw_track *below = tw_track_find(scene, tw_entity_index(child));
        if (below && below->life.entity == child && is_going(below))
            end_life(scene, below, depth + 1);
        child = next;
    }

    bool left_view = track->plan.action == TW_TRACK_NONE && track->plan.key.left_view;
    despawn(scene, entity, left_view ? TW_DESPAWN_LEFT_VIEW : TW_DESPAWN_DESTROYED);
    track->is_ahead = false;
}

/* The motion of a stand-in goes on under the entity's own id. */
static void take_over(const tw_scene *scene, tw_track *track, tw_track *stand_in) {
    tw_motion_free(scene, track);
    tw_track own = *track;
    *track = *stand_in;
    memcpy(track->presence, stand_in->presence, presence_size(scene));
    track->index = own.index;
    track->plan = own.plan;
    track->successor = 0;
    stand_in->place = own.place;
    stand_in->fields = NULL;
    stand_in->field_count = 0;
}

static tw_result begin_life(const tw_scene *scene, tw_track *track) {
    const tw_track_plan *plan = &track->plan;
    tw_entity replaced = plan->predicted ? plan->predicted->stand_in : 0;
    tw_track *stand_in = replaced ? tw_track_find(scene, tw_entity_index(replaced)) : NULL;
    if (stand_in && stand_in->successor == plan->life.entity) {
        take_over(scene, track, stand_in);
    } else {
        forget_motion(track);
        track->parent = plan->parent;
    }

    track->life = plan->life;
    if (tw_entity_exists(scene->world, plan->life.entity)) return TW_OK;
    tw_apply_absence(scene->world, track->index, false);
    return tw_apply_spawn(scene->world, plan->life.entity);
}

/* Writes all but the fields that interpolate. */
static tw_result write_row(const tw_scene *scene, tw_track *track) {
    const tw_track_plan *plan = &track->plan;
    const uint32_t *row = plan->predicted ? plan->predicted->row : plan->key.row;
    tw_world *world = scene->world;
    tw_entity entity = plan->life.entity;
    bool is_new = !track->life.entity || !tw_entity_exists(world, entity);
    tw_result result = is_new ? begin_life(scene, track) : TW_OK;
    if (result != TW_OK) return result;

    tw_tick version = plan->predicted ? 0 : plan->key.version;
    bool is_same = version && version == track->version;
    result = tw_apply_over(world, scene->layout, entity, is_new ? row : track->presence, row,
                           is_same ? MOST_LANES_REWRITTEN : UINT32_MAX);
    if (result != TW_OK) return result;
    if (is_new || memcmp(track->presence + TW_ROW_PRESENCE, row + TW_ROW_PRESENCE,
                         presence_size(scene) - sizeof *row) != 0) {
        if (!tw_motion_reshape(scene, track, row)) return TW_ERR_MEMORY;
        memcpy(track->presence, row, presence_size(scene));
    }
    track->version = version;

    tw_traits traits = tw_row_traits(scene->layout, row);
    tw_player owner = plan->predicted ? plan->predicted->owner : plan->key.owner;
    if (tw_row_has(row, 0))
        result = tw_apply_builtins(world, entity, plan->parent,
                                   (uint16_t)(traits.activations << 8 | traits.teleports));
    if (result == TW_OK && tw_entity_owner(world, entity) != owner)
        result = tw_entity_set_owner(world, entity, owner);

    bool teleported = traits.teleports != track->teleports;
    if (teleported || plan->parent != track->parent) tw_motion_jump(track);
    if (track->place) {
        track->place->jumped |= teleported;
        track->place->changed_parent = plan->parent != track->parent;
    }
    track->teleports = traits.teleports;
    track->parent = plan->parent;
    track->is_ahead = plan->predicted != NULL;
    return result;
}

static void drop_idle_tracks(tw_scene *scene, tw_tick shown) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < scene->tracks.count; i++) {
        tw_track *track = scene->tracks.items[i];
        tw_tick until =
            TW_MAX(track->resume_tick,
                   track->ended[0].tick ? track->ended[0].tick + (tw_tick)scene->second : 0);
        bool remembers = track->index < TW_LOCAL_INDEX && shown < until;
        if ((track->life.entity && !track->successor) || remembers)
            scene->tracks.items[kept++] = track;
        else
            free_track(scene, track);
    }
    scene->tracks.count = kept;
}

static void start_frame(tw_scene *scene, const tw_scene_frame *frame) {
    tw_instant last = scene->shown;
    bool is_later = scene->follows_on && frame->shown.tick >= last.tick;
    scene->step =
        is_later ? TW_MAX(tw_instant_since(frame->shown, last.tick) - last.fraction, 0) : 0;
    scene->is_idle = scene->step == 0 && frame->idle_ticks > 0;
    scene->fade_ticks = scene->is_idle ? frame->idle_ticks : scene->step;
    scene->predicted_step =
        is_later ? TW_MAX(scene->step + frame->predicted_lead - scene->lead, 0) : 0;
    scene->shown = frame->shown;
    scene->lead = frame->predicted_lead;
    scene->predicted_alpha = frame->predicted_alpha;

    /* Nothing waits for a relative across a cut. */
    for (uint32_t i = 0; !scene->follows_on && i < scene->tracks.count; i++)
        scene->tracks.items[i]->kept_ticks = scene->second;
    scene->follows_on = true;
}

tw_result tw_scene_draw(tw_scene *scene, const tw_scene_frame *frame, tw_error *err) {
    start_frame(scene, frame);
    if (!plan_tracks(scene, frame)) return tw_no_memory(err);
    follow_stand_ins(scene, frame);
    tw_plan_hierarchy(scene, frame);

    for (uint32_t i = 0; i < scene->tracks.count; i++)
        if (is_going(scene->tracks.items[i])) end_life(scene, scene->tracks.items[i], 0);

    tw_result result = TW_OK;
    for (uint32_t i = 0; result == TW_OK && i < scene->tracks.count; i++) {
        tw_track *track = scene->tracks.items[i];
        tw_track_action action = track->plan.action;
        track->kept_ticks = action == TW_TRACK_KEEP ? track->kept_ticks + scene->fade_ticks : 0;
        if (action == TW_TRACK_SHOW) result = write_row(scene, track);
        if (result == TW_OK && action != TW_TRACK_NONE) tw_motion_draw(scene, frame, track);
    }
    if (result == TW_OK && scene->has_relative) tw_attachment_draw(scene, frame);
    drop_idle_tracks(scene, frame->shown.tick);

    if (result == TW_OK || result == TW_ERR_MEMORY)
        return result == TW_OK ? TW_OK : tw_no_memory(err);
    return tw_fail(err, result, "the displayed world cannot take an entity; it holds %u",
                   tw_entity_count(scene->world));
}
