/* The WebAssembly half of the viewer: one open recording, read by its own schema. */
#ifndef VIEWER_VIEWER_H
#define VIEWER_VIEWER_H

#include <tickwire/playback.h>

typedef struct kept_event {
    tw_tick tick;
    tw_type_id type;
    uint32_t offset; /* of its value */
} kept_event;

typedef struct event_list {
    const tw_schema *schema;
    kept_event *events;
    unsigned char *values;
    uint32_t count, value_bytes;
    uint64_t left_out; /* for want of room */
} event_list;

tw_result events_load(event_list *self, tw_replay *replay, tw_error *err);
void events_free(event_list *self);
/* Each event's tick and type, in turn. */
void events_out_all(const event_list *self);
void events_out_one(const event_list *self, uint32_t index);

/* Where a schema keeps positions. */
typedef struct position_source {
    uint32_t axes; /* 0 when it has none */
    /* If no field is marked `position`, the first vector of any component stands in. */
    tw_type_id stand_in;
    const tw_field *stand_in_x;
} position_source;

position_source world_find_positions(const tw_schema *schema);
/* Each entity, with its kind, name, owner and position. `mirror` knows the owners. */
void world_out_entities(const tw_world *world, const tw_world *mirror,
                        const position_source *positions);
void world_out_components(const tw_world *world, tw_entity entity);

#endif
