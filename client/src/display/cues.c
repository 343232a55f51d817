/* Events on their way to the displayed world. A queue is a run of cues, each a head and a value.
 *
 * A predicted event is posted at once. If it has an audience the server will send it too, so its
 * cue stays a while, to know that echo by. */
#include "client_state.h"

#include "proto/field.h"

typedef struct cue {
    tw_tick tick;
    tw_type_id type;
    uint32_t value_size;
    bool posted, awaits_echo;
} cue;

static bool append(const tw_client *client, tw_buffer *queue, const tw_event *event,
                   bool awaits_echo) {
    cue head = {
        .tick = event->tick,
        .type = event->type,
        .value_size = tw_schema_type(client->layout->schema, event->type)->size,
        .awaits_echo = awaits_echo,
    };
    uint8_t *bytes = tw_buffer_extend(queue, sizeof head + head.value_size);
    if (!bytes) return false;

    memcpy(bytes, &head, sizeof head);
    if (head.value_size) memcpy(bytes + sizeof head, event->value, head.value_size);
    return true;
}

static cue head_at(const tw_buffer *queue, size_t at) {
    cue head;
    memcpy(&head, queue->data + at, sizeof head);
    return head;
}

/* `lanes` has room for two. A reference to a predicted spawn packs as 0, and matches any. */
static bool is_echo(const tw_layout *layout, const tw_event *event, const void *predicted,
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

bool tw_cues_add(tw_client *client, const tw_event *event) {
    tw_screen *screen = &client->screen;
    if (!screen->wanted) return true;

    tw_buffer_clear(&screen->lanes);
    void *lanes =
        tw_buffer_extend(&screen->lanes, 2 * sizeof(uint32_t) * (client->codec.lane_capacity + 1));
    if (!lanes) return false;

    tw_buffer *predicted = &screen->predicted_cues;
    for (size_t at = 0; at < predicted->size;) {
        cue head = head_at(predicted, at);
        if (head.awaits_echo && head.tick == event->tick && head.type == event->type &&
            is_echo(client->layout, event, predicted->data + at + sizeof head, lanes)) {
            head.awaits_echo = false;
            memcpy(predicted->data + at, &head, sizeof head);
            return true;
        }
        at += sizeof head + head.value_size;
    }
    return append(client, &screen->server_cues, event, false);
}

bool tw_cues_add_predicted(tw_client *client) {
    if (!client->screen.wanted) return true;

    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(client->predictor.world, 0, &cursor, &event);)
        if (!append(client, &client->screen.predicted_cues, &event,
                    event.audience.reach != TW_REACH_LOCAL))
            return false;
    return true;
}

static void translate_references(const tw_client *client, tw_type_id id, void *value) {
    const tw_type *type = tw_schema_type(client->layout->schema, id);
    for (const tw_field *field = type->fields; field < type->fields + type->field_count; field++)
        if (field->kind == TW_KIND_ENTITY)
            tw_field_set_bits(field, value,
                              tw_figures_translate(&client->screen, tw_field_bits(field, value)));
}

/* `sender` is the player for the predicted queue, and otherwise 0. */
static bool post_due(tw_client *client, tw_buffer *queue, tw_player sender, tw_tick last_tick) {
    bool ok = true;
    size_t kept = 0;
    for (size_t at = 0; at < queue->size;) {
        cue head = head_at(queue, at);
        uint8_t *value = queue->data + at + sizeof head;
        at += sizeof head + head.value_size;

        if (!head.posted && head.tick <= last_tick) {
            if (sender) translate_references(client, head.type, value);
            tw_event event = {head.type, value, .tick = head.tick, .sender = sender};
            ok &= tw_event_post(client->screen.world, &event) == TW_OK;
            head.posted = true;
        }
        if (head.tick + client->ring_ticks < client->clock.newest) head.awaits_echo = false;
        if (head.posted && !head.awaits_echo) continue;

        memcpy(queue->data + kept, &head, sizeof head);
        memmove(queue->data + kept + sizeof head, value, head.value_size);
        kept += sizeof head + head.value_size;
    }
    queue->size = kept;
    return ok;
}

bool tw_cues_post(tw_client *client, tw_tick tick) {
    tw_screen *screen = &client->screen;
    return post_due(client, &screen->server_cues, 0, tick) &&
           post_due(client, &screen->predicted_cues, client->player, UINT64_MAX);
}
