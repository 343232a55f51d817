/* Events on their way to the displayed world.
 *
 * The server's wait until the state of their tick is on show. A predicted one is posted at once,
 * and then stands for one event of its type: it follows that event through rollbacks, and takes the
 * place of the server's copy, even if a late input or a correction has changed its tick or values.
 */
#include "display/display.h"

#include "base/memory.h"
#include "proto/field.h"

#include <math.h>
#include <tickwire/query.h>
#include <tickwire/transform.h>

typedef tw_queued_display_event queued;

/* How far its tick may move besides what a late press explains, and how long the server's copy is
 * waited for. */
static const double most_shift_seconds = 0.25;
enum { DUPLICATE_SECONDS = 3, VALUE_ALIGN = TW_PLAIN_ALIGN };
/* An entity that an event names may be deferred by the budget, or else hidden, which looks the
 * same. */
enum { MOST_WAIT_SECONDS = 1 };

static size_t value_size(const tw_display_state *display, tw_type_id type) {
    return tw_schema_type(display->layout->schema, type)->size;
}

static size_t padded(size_t size) {
    return (size / VALUE_ALIGN + 1) * VALUE_ALIGN;
}

static uint8_t *value_of(const tw_display_events *events, const queued *event) {
    return events->values.data + event->offset;
}

static bool append(tw_display_state *display, tw_display_events *events, queued head,
                   const void *value) {
    /* Comparing cannot fail later. */
    const tw_part *part = tw_layout_part(display->layout, head.type);
    size_t lanes_size = 2 * sizeof(uint32_t) * (part ? part->lane_count + 1 : 1);
    if (display->lanes.size < lanes_size && !tw_buffer_extend(&display->lanes, lanes_size))
        return false;

    size_t size = value_size(display, head.type);
    head.offset = events->values.size;
    if (!tw_reserve(display->allocator, &events->items, &events->capacity, events->count + 1,
                    sizeof head) ||
        !tw_buffer_extend(&events->values, padded(size)))
        return false;
    if (size) memcpy(value_of(events, &head), value, size);
    events->items[events->count++] = head;
    return true;
}

static void remove_done(const tw_display_state *display, tw_display_events *events) {
    uint32_t kept = 0;
    size_t offset = 0;
    for (uint32_t i = 0; i < events->count; i++) {
        queued event = events->items[i];
        if (event.is_done) continue;
        size_t size = padded(value_size(display, event.type));
        memmove(events->values.data + offset, value_of(events, &event), size);
        event.offset = offset;
        events->items[kept++] = event;
        offset += size;
    }
    events->count = kept;
    events->values.size = offset;
}

void tw_display_events_free(tw_display_events *events) {
    tw_free(events->values.allocator, events->items, events->capacity, sizeof *events->items);
    tw_buffer_free(&events->values);
}

/* ---- Likeness ---- */

#define UNLIKE UINT64_MAX
enum { VALUE_BITS = 52 }; /* of a distance, below the ticks */
#define VALUE_MASK ((UINT64_C(1) << VALUE_BITS) - 1)

/* How far a predicted event is from another of its type: first by their ticks, and then by their
 * values. They must name the same entities, but a predicted spawn packs as 0, and may be any. */
static uint64_t distance(const tw_display_state *display, const queued *predicted, tw_type_id type,
                         tw_tick tick, const void *value) {
    const tw_layout *layout = display->layout;
    uint64_t shift = TW_MAX(tick, predicted->tick) - TW_MIN(tick, predicted->tick);
    uint64_t most_shift = (uint64_t)ceil(most_shift_seconds * display->tick_rate);
    if (tick > predicted->tick && predicted->latest > predicted->tick)
        most_shift += predicted->latest - predicted->tick;
    if (type != predicted->type || shift > most_shift) return UNLIKE;

    const tw_part *part = tw_layout_part(layout, type);
    uint64_t sum = 0;
    if (part) {
        uint32_t *ours = (void *)display->lanes.data, *theirs = ours + part->lane_count;
        tw_part_pack(layout, part, value_of(&display->predicted_events, predicted), ours, NULL);
        tw_part_pack(layout, part, value, theirs, NULL);
        for (uint32_t i = 0; i < part->packing_count; i++) {
            tw_sent_field sent = tw_part_field(layout, part, i);
            const uint32_t *a = ours + sent.lane, *b = theirs + sent.lane;
            if (sent.field->kind != TW_KIND_ENTITY)
                for (uint32_t j = 0; j < sent.lane_count; j++)
                    sum += TW_MAX(a[j], b[j]) - TW_MIN(a[j], b[j]);
            else if (a[1] && b[1] && (a[0] != b[0] || a[1] != b[1]))
                return UNLIKE;
        }
    }
    shift = TW_MIN(shift, (UNLIKE >> VALUE_BITS) - 1);
    return shift << VALUE_BITS | TW_MIN(sum, VALUE_MASK);
}

/* ---- Predicted events ---- */

static bool is_near_own_entity(const tw_world *predicted, tw_player player, const tw_audience *to) {
    tw_transform place;
    for (tw_query q = tw_query_begin(predicted, &(tw_query_desc){.owner = player});
         tw_query_next(&q);)
        if (tw_entity_transform(predicted, q.entity, &place) &&
            tw_vec3_length(tw_vec3_sub(place.position, to->centre)) <= to->radius)
            return true;
    return false;
}

/* Where the client cannot tell, it is left to the server's copy. */
static bool is_for_player(const tw_display_state *display, const tw_world *predicted,
                          const tw_audience *to) {
    switch (to->reach) {
    case TW_REACH_PLAYER: return to->player == display->player;
    case TW_REACH_TEAM: return false;
    case TW_REACH_GROUP: return to->group == 0;
    case TW_REACH_NEAR: return to->group == 0 && is_near_own_entity(predicted, display->player, to);
    case TW_REACH_VIEWERS:
        for (size_t i = 0; i < TW_COUNT(to->entities); i++)
            if (tw_entity_exists(display->world, to->entities[i]) ||
                tw_entity_exists(predicted, to->entities[i]) || tw_is_local(to->entities[i]))
                return true;
        return false;
    default: return true;
    }
}

void tw_display_delay_events(tw_display_state *display, tw_tick unacked_press, tw_tick newest) {
    /* The last frame's counts, since the server may have taken it in any tick up to its ack. */
    tw_tick from = display->unacked_press;
    tw_display_events *events = &display->predicted_events;
    for (uint32_t i = 0; from && i < events->count; i++)
        if (events->items[i].tick >= from) events->items[i].latest = newest + 1;
    display->unacked_press = unacked_press;
}

void tw_display_undo_events(tw_display_state *display, tw_tick from) {
    tw_display_events *events = &display->predicted_events;
    for (uint32_t i = 0; i < events->count; i++)
        events->items[i].is_undone |= events->items[i].tick >= from;
}

bool tw_display_add_predicted_event(tw_display_state *display, const tw_world *predicted,
                                    const tw_event *event, tw_event_origin origin) {
    if (!display->wanted || !is_for_player(display, predicted, &event->audience)) return true;

    queued head = {event->tick, event->type, .earliest = event->tick, .origin = origin,
                   .is_local = event->audience.reach == TW_REACH_LOCAL};
    for (size_t i = 0;
         event->audience.reach == TW_REACH_VIEWERS && i < TW_COUNT(event->audience.entities); i++)
        head.is_own |= tw_entity_owner(predicted, event->audience.entities[i]) == display->player;
    return append(display, &display->predicted_events, head, event->value);
}

/* A new event takes the place of the undone one that is most like it, among those whose distance
 * has no bit of `must_agree`. */
static void redo_event(tw_display_state *display, queued *event, uint64_t must_agree) {
    tw_display_events *events = &display->predicted_events;
    if (event->origin == TW_EVENT_OF_NEW_PRESS) must_agree |= VALUE_MASK;
    queued *same = NULL;
    uint64_t least = UNLIKE;
    for (queued *undone = events->items; least > 0 && undone < event; undone++) {
        if (!undone->is_undone || undone->is_own != event->is_own) continue;
        uint64_t apart =
            distance(display, undone, event->type, event->tick, value_of(events, event));
        if (apart >= least || apart & must_agree) continue;
        same = undone;
        least = apart;
    }
    if (!same) return;

    same->is_undone = false;
    same->tick = event->tick;
    same->earliest = TW_MIN(same->earliest, event->tick);
    memcpy(value_of(events, same), value_of(events, event), value_size(display, event->type));
    event->is_done = true;
}

/* A late press takes back every event since, but one that the server has sent has not moved. */
static void keep_confirmed_events(tw_display_state *display) {
    tw_display_events *ours = &display->predicted_events, *theirs = &display->server_events;
    for (uint32_t i = 0; i < ours->count; i++) {
        queued *undone = &ours->items[i];
        for (uint32_t j = 0; undone->is_undone && j < theirs->count; j++) {
            const queued *event = &theirs->items[j];
            undone->is_undone =
                event->tick != undone->tick ||
                distance(display, undone, event->type, event->tick, value_of(theirs, event)) > 0;
        }
    }
}

/* The surest pairs come first, since a replay may also emit events that it did not before, as for
 * another player's press. */
static void redo_events(tw_display_state *display) {
    static const uint64_t must_agree[] = {UINT64_MAX, VALUE_MASK, 0};
    tw_display_events *events = &display->predicted_events;
    for (size_t pass = 0; pass < TW_COUNT(must_agree); pass++)
        for (uint32_t i = 0; i < events->count; i++)
            if (!events->items[i].is_posted && !events->items[i].is_done)
                redo_event(display, &events->items[i], must_agree[pass]);

    for (uint32_t i = 0; i < events->count; i++)
        events->items[i].is_done |=
            !events->items[i].is_posted && events->items[i].origin == TW_EVENT_OF_REPLAY;
    remove_done(display, events);
}

/* Each predicted event waits for the server's that is most like it to be ready, and takes its
 * place. */
static void drop_duplicates(tw_display_state *display, tw_tick shown) {
    tw_display_events *ours = &display->predicted_events, *theirs = &display->server_events;
    for (queued *predicted = ours->items; predicted && predicted < ours->items + ours->count;
         predicted++) {
        if (predicted->is_local || predicted->is_done ||
            (predicted->earliest > shown && !predicted->is_undone))
            continue;

        queued *same = NULL;
        uint64_t least = UNLIKE;
        for (queued *event = theirs->items;
             least > 0 && event && event < theirs->items + theirs->count; event++) {
            if (event->is_done || (event->tick < predicted->earliest && !predicted->is_undone))
                continue;
            uint64_t apart =
                distance(display, predicted, event->type, event->tick, value_of(theirs, event));
            if (apart >= least || (apart > 0 && predicted->is_own && !event->is_own)) continue;
            same = event;
            least = apart;
        }
        if (same && same->is_ready) same->is_done = predicted->is_done = true;
    }
}

/* ---- The server's events ---- */

bool tw_display_add_event(tw_display_state *display, const tw_event *event, bool is_own) {
    queued head = {event->tick, event->type, event->audience.player, .is_own = is_own,
                   .due = UINT64_MAX};
    return !display->wanted || append(display, &display->server_events, head, event->value);
}

void tw_display_force_events(tw_display_state *display) {
    tw_display_events *events = &display->server_events;
    for (uint32_t i = 0; i < events->count; i++)
        events->items[i].is_forced = events->items[i].is_ready = true;
    drop_duplicates(display, UINT64_MAX);
    display->predicted_events.count = 0;
    tw_buffer_clear(&display->predicted_events.values);
}

/* Whether the display has yet to show what became of an entity by `tick`. One that is on show and
 * that the budget leaves unmentioned has most likely not changed. */
static bool is_awaited(const tw_display_state *display, const tw_display_frame *frame,
                       tw_entity entity, tw_tick tick) {
    uint32_t index = tw_entity_index(entity);
    tw_entity_state state = {0}, later;
    tw_receiver_at_or_before(frame->receiver, index, frame->shown.tick, &state);
    bool is_shown = tw_entity_exists(display->world, tw_displayed_id(display, entity));
    if (is_shown && tw_scene_holds_back(display->scene, entity)) return true;
    if (state.tick >= tick ||
        (state.row && state.row[TW_ROW_GENERATION] > tw_entity_generation(entity)))
        return false;
    return !is_shown || tw_receiver_after(frame->receiver, index, frame->shown.tick, &later);
}

static bool has_its_state(const tw_display_state *display, const tw_display_frame *frame,
                          queued *event) {
    tw_tick reached, shown = frame->shown.tick;
    if (event->tick > shown) return false;
    if (event->due > shown && tw_receiver_reached(frame->receiver, event->tick, &reached))
        event->due = TW_MIN(event->due, reached);
    if (event->due > shown) return false;
    if (shown - event->due >= (tw_tick)MOST_WAIT_SECONDS * display->tick_rate) return true;

    const tw_type *type = tw_schema_type(display->layout->schema, event->type);
    for (const tw_field *field = type->fields; field && field < type->fields + type->field_count;
         field++) {
        tw_entity named = field->kind == TW_KIND_ENTITY
                              ? tw_field_bits(field, value_of(&display->server_events, event))
                              : 0;
        if (named && is_awaited(display, frame, named, event->tick)) return false;
    }
    return true;
}

/* None overtakes one of its own tick or an earlier one. */
static void find_ready(tw_display_state *display, const tw_display_frame *frame) {
    tw_display_events *events = &display->server_events;
    tw_tick held_from = UINT64_MAX;
    for (queued *event = events->items; event && event < events->items + events->count; event++) {
        event->is_ready = event->is_forced || (frame->receiver && event->tick < held_from &&
                                               has_its_state(display, frame, event));
        if (!event->is_ready) held_from = TW_MIN(held_from, event->tick);
    }
}

/* ---- Posting ---- */

static void translate_references(const tw_display_state *display, tw_type_id id, void *value) {
    const tw_type *type = tw_schema_type(display->layout->schema, id);
    for (const tw_field *field = type->fields; field && field < type->fields + type->field_count;
         field++)
        if (field->kind == TW_KIND_ENTITY)
            tw_field_set_bits(field, value, tw_displayed_id(display, tw_field_bits(field, value)));
}

static bool post(const tw_display_state *display, const tw_display_events *events,
                 const queued *head, tw_player sender) {
    tw_event event = {head->type, value_of(events, head), .tick = head->tick, .sender = sender};
    if (head->recipient) event.audience = tw_to_player(head->recipient);
    if (sender || display->stand_ins.count > 0)
        translate_references(display, head->type, value_of(events, head));
    return tw_event_post(display->world, &event) == TW_OK;
}

bool tw_display_post_events(tw_display_state *display, const tw_display_frame *frame) {
    tw_display_events *theirs = &display->server_events, *ours = &display->predicted_events;
    keep_confirmed_events(display);
    redo_events(display);
    find_ready(display, frame);
    drop_duplicates(display, frame->shown.tick);

    bool ok = true;
    for (queued *event = theirs->items; event && event < theirs->items + theirs->count; event++) {
        if (!event->is_ready || event->is_done) continue;
        ok &= post(display, theirs, event, 0);
        event->is_done = true;
    }
    for (queued *event = ours->items; event && event < ours->items + ours->count; event++) {
        if (!event->is_posted) ok &= post(display, ours, event, display->player);
        event->is_posted = true;
        event->is_done |=
            event->tick + (tw_tick)DUPLICATE_SECONDS * display->tick_rate < frame->shown.tick;
    }
    remove_done(display, theirs);
    remove_done(display, ours);
    return ok;
}
