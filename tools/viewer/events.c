/* A recording's events, kept so that the timeline can show any of them at once. */
#include "out.h"
#include "viewer.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_EVENTS = 1 << 20, MAX_VALUE_BYTES = 64 << 20, VALUE_ALIGN = 8 };

static void keep(void *user, const tw_event *event) {
    event_list *self = user;
    uint32_t size = tw_schema_type(self->schema, event->type)->size;
    uint32_t room = (size + VALUE_ALIGN - 1) / VALUE_ALIGN * VALUE_ALIGN;
    if (self->left_out || self->count == MAX_EVENTS || room > MAX_VALUE_BYTES - self->value_bytes) {
        self->left_out++;
        return;
    }
    if (self->events) {
        self->events[self->count] = (kept_event){event->tick, event->type, self->value_bytes};
        if (size) memcpy(self->values + self->value_bytes, event->value, size);
    }
    self->count++;
    self->value_bytes += room;
}

/* The first pass only measures. */
tw_result events_load(event_list *self, tw_replay *replay, tw_error *err) {
    event_list needed = {.schema = tw_world_schema(tw_replay_mirror(replay))};
    tw_result result = tw_replay_list_events(replay, keep, &needed, err);
    if (result != TW_OK) return result;

    *self = (event_list){.schema = needed.schema,
                         .events = calloc(needed.count + 1, sizeof *self->events),
                         .values = malloc(needed.value_bytes + 1)};
    if (!self->events || !self->values) return tw_fail(err, TW_ERR_MEMORY, "out of memory");
    return tw_replay_list_events(replay, keep, self, err);
}

void events_free(event_list *self) {
    free(self->events);
    free(self->values);
    *self = (event_list){0};
}

void events_out_all(const event_list *self) {
    out_begin();
    for (const kept_event *event = self->events; event < self->events + self->count; event++) {
        out_number((double)event->tick);
        out_number(event->type);
    }
    out_end();
}

void events_out_one(const event_list *self, uint32_t index) {
    const kept_event *event = &self->events[index];
    out_value(tw_schema_type(self->schema, event->type), self->values + event->offset);
}
