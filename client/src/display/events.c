/* Events on their way to the displayed world. A queue holds each as a head and a value.
 *
 * A predicted event is posted at once. If it has an audience the server will send it too, so it
 * stays in the queue a while, to suppress that duplicate. */
#include "display/display.h"

#include "proto/field.h"

typedef struct event_head {
    tw_tick tick;
    tw_type_id type;
    uint32_t value_size;
    bool posted, awaits_duplicate;
} event_head;

static bool append(const tw_display_state *display, tw_buffer *queue, const tw_event *event,
                   bool awaits_duplicate) {
    event_head head = {
        .tick = event->tick,
        .type = event->type,
        .value_size = tw_schema_type(display->layout->schema, event->type)->size,
        .awaits_duplicate = awaits_duplicate,
    };
    uint8_t *bytes = tw_buffer_extend(queue, sizeof head + head.value_size);
    if (!bytes) return false;

    memcpy(bytes, &head, sizeof head);
    if (head.value_size) memcpy(bytes + sizeof head, event->value, head.value_size);
    return true;
}

static event_head head_at(const tw_buffer *queue, size_t at) {
    event_head head;
    memcpy(&head, queue->data + at, sizeof head);
    return head;
}

/* `lanes` has room for two. A reference to a predicted spawn packs as 0, and matches any. */
static bool is_duplicate(const tw_layout *layout, const tw_event *event, const void *predicted,
                         uint32_t *lanes) {
    const tw_part *part = tw_layout_part(layout, event->type);
    uint32_t *theirs = lanes + part->lane_count;
    tw_part_pack(layout, part, predicted, lanes, NULL);
    tw_part_pack(layout, part, event->value, theirs, NULL);

    for (uint32_t i = 0; i < part->lane_count; i++) {
        bool is_reference = layout->lanes[part->first_lane + i].field->kind == TW_KIND_ENTITY;
        if (lanes[i] != theirs[i] && !(is_reference && lanes[i] == 0)) return false;
    }
    return true;
}

bool tw_display_add_event(tw_display_state *display, const tw_event *event) {
    if (!display->wanted) return true;

    tw_buffer_clear(&display->lanes);
    void *lanes = tw_buffer_extend(
        &display->lanes,
        2 * sizeof(uint32_t) * (tw_layout_part(display->layout, event->type)->lane_count + 1));
    if (!lanes) return false;

    tw_buffer *predicted = &display->predicted_events;
    for (size_t at = 0; at < predicted->size;) {
        event_head head = head_at(predicted, at);
        if (head.awaits_duplicate && head.tick == event->tick && head.type == event->type &&
            is_duplicate(display->layout, event, predicted->data + at + sizeof head, lanes)) {
            head.awaits_duplicate = false;
            memcpy(predicted->data + at, &head, sizeof head);
            return true;
        }
        at += sizeof head + head.value_size;
    }
    return append(display, &display->server_events, event, false);
}

bool tw_display_add_predicted_event(tw_display_state *display, const tw_event *event) {
    return !display->wanted || append(display, &display->predicted_events, event,
                                      event->audience.reach != TW_REACH_LOCAL);
}

static void translate_references(const tw_display_state *display, tw_type_id id, void *value) {
    const tw_type *type = tw_schema_type(display->layout->schema, id);
    for (const tw_field *field = type->fields; field < type->fields + type->field_count; field++)
        if (field->kind == TW_KIND_ENTITY)
            tw_field_set_bits(field, value,
                              tw_smoothing_displayed_id(display, tw_field_bits(field, value)));
}

/* `sender` is the player for the predicted queue, and otherwise 0. */
static bool post_due(tw_display_state *display, tw_buffer *queue, tw_player sender, tw_tick newest,
                     tw_tick last_tick) {
    bool ok = true;
    size_t kept = 0;
    for (size_t at = 0; at < queue->size;) {
        event_head head = head_at(queue, at);
        uint8_t *value = queue->data + at + sizeof head;
        at += sizeof head + head.value_size;

        if (!head.posted && head.tick <= last_tick) {
            if (sender) translate_references(display, head.type, value);
            tw_event event = {head.type, value, .tick = head.tick, .sender = sender};
            ok &= tw_event_post(display->world, &event) == TW_OK;
            head.posted = true;
        }
        if (head.tick + display->duplicate_ticks < newest) head.awaits_duplicate = false;
        if (head.posted && !head.awaits_duplicate) continue;

        memcpy(queue->data + kept, &head, sizeof head);
        memmove(queue->data + kept + sizeof head, value, head.value_size);
        kept += sizeof head + head.value_size;
    }
    queue->size = kept;
    return ok;
}

bool tw_display_post_events(tw_display_state *display, tw_tick newest, tw_tick tick) {
    return post_due(display, &display->server_events, 0, newest, tick) &&
           post_due(display, &display->predicted_events, display->player, newest, UINT64_MAX);
}
