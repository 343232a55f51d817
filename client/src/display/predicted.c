/* Takes the predicted entities to the scene: under their displayed ids, and with each rollback's
 * corrections for error smoothing. */
#include "display/display.h"

#include "base/memory.h"
#include "ecs/apply.h"

#include <tickwire/transform.h>

static tw_stand_in *find_stand_in(const tw_stand_ins *list, tw_entity entity) {
    uint32_t at = tw_seek_entity(list->items, list->count, sizeof *list->items, entity);
    return at < list->count && list->items[at].entity == entity ? &list->items[at] : NULL;
}

tw_entity tw_displayed_id(const tw_display_state *display, tw_entity entity) {
    const tw_stand_in *stand_in = find_stand_in(&display->stand_ins, entity);
    if (stand_in) return stand_in->shown;
    return tw_is_local(entity) ? 0 : entity;
}

static tw_entity parent_in(const tw_layout *layout, const tw_predicted_frame *frame,
                           const tw_predicted_entity *item) {
    return tw_row_traits(layout, tw_predicted_row(frame, item)).parent;
}

bool tw_display_correct(tw_display_state *display, tw_predicted_frame *before,
                        tw_predicted_frame *after, const tw_predicted_frame *earlier,
                        bool is_same_tick) {
    const tw_layout *layout = display->layout;
    if (!display->wanted) return true;
    if (!tw_predicted_frame_match(before, after, layout)) return false;

    for (const tw_predicted_entity *was = before->entities;
         is_same_tick && was && was < before->entities + before->count; was++) {
        const tw_predicted_entity *is = tw_predicted_frame_find(after, was->match);
        tw_entity parent = parent_in(layout, before, was);
        const tw_predicted_entity *predicted_parent =
            tw_is_local(parent) ? tw_predicted_frame_find(before, parent) : NULL;
        if (is &&
            (predicted_parent ? predicted_parent->match : parent) == parent_in(layout, after, is))
            tw_scene_correct(
                display->scene, tw_displayed_id(display, was->entity),
                tw_predicted_row(before, was), tw_predicted_row(after, is),
                tw_predicted_row(earlier, tw_predicted_frame_find(earlier, is->entity)));
    }

    tw_stand_ins *list = &display->stand_ins;
    for (uint32_t i = 0; i < list->count; i++) {
        const tw_predicted_entity *was = tw_predicted_frame_find(before, list->items[i].entity);
        list->items[i].entity = was ? was->match : 0;
    }
    tw_sort_by_entity(list->items, list->count, sizeof *list->items);
    return true;
}

static bool is_in_parents_time(const tw_layout *layout, const tw_predicted_frame *frame,
                               const tw_predicted_entity *item) {
    for (int depth = 0; item && depth < TW_MAX_ATTACHMENT_DEPTH; depth++) {
        tw_entity parent = parent_in(layout, frame, item);
        if (!parent) return false;
        item = tw_predicted_frame_find(frame, parent);
    }
    return true;
}

/* Whether a passenger comes first on the way up, or what is predicted in its own right. */
static bool is_passenger(const tw_layout *layout, const tw_predicted_frame *frame,
                         const tw_predicted_entity *item) {
    for (int depth = 0; item && !item->predicted && depth < TW_MAX_ATTACHMENT_DEPTH; depth++) {
        if (item->is_passenger) return true;
        item = tw_predicted_frame_find(frame, parent_in(layout, frame, item));
    }
    return false;
}

/* Gives the sample its id, or 0 while it has to wait for its index. A stand-in is made with no
 * notice, so that observers see it with its components. */
static bool name_sample(tw_display_state *display, const tw_scene_frame *scene, tw_entity entity,
                        tw_predicted_sample *sample) {
    const tw_stand_in *stand_in = find_stand_in(&display->stand_ins, entity);
    tw_entity shown =
        stand_in && tw_entity_exists(display->world, stand_in->shown) ? stand_in->shown : 0;
    if (!tw_is_local(entity) &&
        tw_scene_has_room(display->scene, scene, tw_entity_index(entity), sample->row)) {
        sample->entity = entity;
        sample->stand_in = shown;
        return true;
    }

    if (!shown && tw_is_local(entity)) {
        shown = tw_apply_create(display->world);
        if (!shown) return false;
    }
    sample->entity = shown;
    tw_stand_ins *kept = &display->spare_stand_ins;
    if (shown) kept->items[kept->count++] = (tw_stand_in){entity, shown};
    return true;
}

static bool sample_present(tw_display_state *display, const tw_display_frame *frame,
                           const tw_scene_frame *scene) {
    const tw_predicted_frame *present = frame->present;
    display->spare_stand_ins.count = 0;
    for (const tw_predicted_entity *item = present->entities;
         item && item < present->entities + present->count; item++) {
        tw_predicted_sample sample = {
            .parent = parent_in(display->layout, present, item),
            .owner = item->owned ? display->player : 0,
            .row = tw_predicted_row(present, item),
            .earlier = tw_predicted_row(frame->previous,
                                        tw_predicted_frame_find(frame->previous, item->entity)),
            .in_parents_time = is_in_parents_time(display->layout, present, item),
            .is_passenger = is_passenger(display->layout, present, item),
        };
        if (!name_sample(display, scene, item->entity, &sample)) return false;
        if (sample.entity) display->samples[display->sample_count++] = sample;
    }

    tw_stand_ins spare = display->stand_ins;
    display->stand_ins = display->spare_stand_ins;
    display->spare_stand_ins = spare;
    for (uint32_t i = 0; i < display->sample_count; i++) {
        tw_entity parent = tw_displayed_id(display, display->samples[i].parent);
        if (parent) display->samples[i].parent = parent;
    }
    return true;
}

bool tw_display_sample_prediction(tw_display_state *display, const tw_display_frame *frame,
                                  tw_scene_frame *scene) {
    const tw_predicted_frame *confirmed = frame->confirmed;
    uint32_t confirmed_count = confirmed ? confirmed->count : 0;
    tw_stand_ins *spare = &display->spare_stand_ins;
    display->sample_count = 0;
    scene->predictor = display->player;
    if (!tw_reserve(display->allocator, &spare->items, &spare->capacity, frame->present->count,
                    sizeof *spare->items) ||
        !tw_reserve(display->allocator, &display->samples, &display->sample_capacity,
                    (size_t)frame->present->count + confirmed_count, sizeof *display->samples) ||
        !sample_present(display, frame, scene))
        return false;

    for (uint32_t i = 0; i < confirmed_count; i++) {
        const tw_predicted_entity *item = &confirmed->entities[i];
        if (!tw_is_local(item->entity) && !tw_predicted_frame_find(frame->present, item->entity))
            display->samples[display->sample_count++] = (tw_predicted_sample){
                .entity = item->entity, .row = tw_predicted_row(confirmed, item), .is_gone = true};
    }
    tw_sort_by_entity(display->samples, display->sample_count, sizeof *display->samples);

    scene->predicted = display->samples;
    scene->predicted_count = display->sample_count;
    scene->predicted_alpha = 1 - frame->ahead.fraction;
    if (frame->ahead.tick > frame->shown.tick)
        scene->predicted_lead =
            tw_instant_since(frame->ahead, frame->shown.tick + 1) - frame->shown.fraction;
    return true;
}

void tw_display_finish_stand_ins(tw_display_state *display) {
    for (const tw_predicted_sample *sample = display->samples;
         sample && sample < display->samples + display->sample_count; sample++) {
        bool is_shown = tw_scene_shows(display->scene, sample->entity);
        if (sample->stand_in && is_shown && display->matched)
            display->matched(display->game, sample->stand_in, sample->entity);
        if (sample->stand_in) tw_scene_remove(display->scene, sample->stand_in);
        if (!is_shown && tw_is_local(sample->entity))
            tw_scene_remove(display->scene, sample->entity);
    }
}
