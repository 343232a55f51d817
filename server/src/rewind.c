/* Lag compensation. The world's host is its server, whose history has a frame for each past tick.
 */
#include "server_state.h"

#include "ecs/rewound.h"
#include "ecs/tick.h"
#include "proto/field.h"
#include "proto/row.h"
#include "replication/interpolate.h"
#include "replication/sample.h"

#include <tickwire/rewind.h>

/* The frames on either side of the tick that a player was shown. */
typedef struct past {
    const tw_rewind *rewind;
    const tw_layout *layout;
    const tw_frame *before, *after; /* `before` is NULL for the present, `after` at the newest */
    double tick, seconds_ago;
} past;

static past find_past(const tw_rewind *rewind) {
    tw_tick now = tw_world_tick(rewind->world);
    past present = {.rewind = rewind, .tick = (double)now};
    const tw_server *server = tw_world_server(rewind->world);
    const tw_player_info *player = tw_player_find(rewind->world, rewind->player);
    if (!server || !player) return present;

    double rate = server->desc.tick_rate;
    double most_ticks = server->desc.history_ms * rate * TW_MILLISECOND / TW_SECOND;
    double tick = fmax(player->shown_tick, fmax(present.tick - most_ticks, 0));
    if (tick >= present.tick) return present;

    const tw_frame *before = tw_history_at(server->history, (tw_tick)tick);
    if (!before) return present;
    return (past){
        .rewind = rewind,
        .layout = server->layout,
        .before = before,
        .after = tw_history_after(server->history, before),
        .tick = tick,
        .seconds_ago = (double)(now - tw_frame_tick(before)) / rate,
    };
}

/* NULL for a component that the player was not shown in the past. */
static const tw_part *rewound_part(const past *then, tw_entity entity, tw_type_id component) {
    const tw_part *part = then->before ? tw_layout_part(then->layout, component) : NULL;
    if (!part || tw_entity_owner(then->rewind->world, entity) != then->rewind->player) return part;
    return (part->any_flags & (TW_INTERPOLATED | TW_PREDICTED)) == TW_INTERPOLATED ? part : NULL;
}

/* False unless the entity had the part then, and has come here since with no jump. */
static bool sample_entity(const past *then, tw_entity entity, const tw_part *part, tw_sample *out) {
    const tw_layout *layout = then->layout;
    const tw_world *world = then->rewind->world;
    uint32_t index = tw_entity_index(entity);
    const uint32_t *row = tw_frame_row(then->before, index);
    if (!tw_entity_exists(world, entity) || !tw_row_lanes(layout, row, part) ||
        tw_row_entity(row, index) != entity)
        return false;

    if (tw_row_traits(layout, row).teleports != tw_entity_teleports(world, entity)) return false;

    tw_tick from = tw_frame_tick(then->before);
    double span = then->after ? (double)(tw_frame_tick(then->after) - from) : 1;
    *out = tw_sample_make(layout, row, tw_frame_row(then->after, index),
                          (then->tick - (double)from) / span);
    return true;
}

double tw_rewind_tick(const tw_rewind *rewind) {
    return find_past(rewind).tick;
}

bool tw_rewind_get(const tw_rewind *rewind, tw_entity entity, tw_type_id component, void *out) {
    const tw_type *type = tw_schema_type(tw_world_schema(rewind->world), component);
    if (!type || !tw_type_is_component(type)) return false;

    past then = find_past(rewind);
    const tw_part *part = rewound_part(&then, entity, component);
    bool has_now = tw_has(rewind->world, entity, component);
    tw_sample sample = {0};
    if (part ? !sample_entity(&then, entity, part, &sample) : !has_now) return false;
    if (!out || type->size == 0) return true;

    memcpy(out, has_now ? tw_get(rewind->world, entity, component) : type->defaults, type->size);
    if (part) {
        tw_part_unpack(then.layout, part, tw_row_lanes(then.layout, sample.row, part), out);
        tw_sample_interpolate(then.layout, &sample, part, 0, out);
    }
    return true;
}

static bool move_back(const void *user, tw_entity entity, tw_type_id component, float at[3]) {
    const past *then = user;
    const tw_part *part = rewound_part(then, entity, component);
    if (!part) return true;

    tw_sample sample;
    if (!sample_entity(then, entity, part, &sample)) return false;
    for (uint32_t i = 0; i < part->packing_count; i++) {
        const tw_field *field = tw_part_field(then->layout, part, i).field;
        tw_interpolated_value value;
        if (field->flags & TW_POSITION && tw_sample_field(then->layout, &sample, part, i, &value))
            *at++ = (float)tw_number_load(field, &value);
    }
    return true;
}

static tw_rewound_points rewound_points(const past *then) {
    float speed = then->rewind->max_speed;
    float reach = speed > 0 ? speed * (float)then->seconds_ago : INFINITY;
    return (tw_rewound_points){.reach = reach, .move = move_back, .user = then};
}

uint32_t tw_rewind_radius(const tw_rewind *rewind, tw_vec3 centre, float radius,
                          tw_spatial_hit *hits, uint32_t capacity) {
    past then = find_past(rewind);
    tw_rewound_points back = rewound_points(&then);
    return tw_rewound_radius(rewind->index, then.before ? &back : NULL, centre, radius, hits,
                             capacity);
}

uint32_t tw_rewind_ray(const tw_rewind *rewind, tw_vec3 from, tw_vec3 to, float radius,
                       tw_spatial_hit *hits, uint32_t capacity) {
    past then = find_past(rewind);
    tw_rewound_points back = rewound_points(&then);
    return tw_rewound_ray(rewind->index, then.before ? &back : NULL, from, to, radius, hits,
                          capacity);
}
