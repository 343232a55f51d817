/* /map: where the entities are, in world space, and which of them one client sees. */
#include "ops.h"

#include "ecs/pose.h"
#include "proto/field.h"

#include <math.h>

/* The answer is built between two ticks, so past this many it holds a sample. */
enum { MAX_MARKERS = 2000 };

typedef struct map_builder {
    const tw_world *world;
    const tw_server *server;
    tw_player viewer;   /* 0 sees all */
    uint32_t counts[2]; /* of entities with a position: unseen, and seen */
    json_t *markers;    /* NULL while they are only counted */
} map_builder;

/* The first of its components that holds data and is not its position, which is what tells a
 * rocket from a pickup. Tags come and go too often. */
static const char *kind_of(const tw_world *world, tw_entity entity, tw_type_id position) {
    const tw_schema *schema = tw_world_schema(world);
    for (tw_type_id id = 1; id <= schema->type_count; id++) {
        const tw_type *type = tw_schema_type(schema, id);
        if (id != position && type->size && tw_type_is_component(type) && tw_has(world, entity, id))
            return type->name;
    }
    return tw_schema_type(schema, position)->name;
}

static void add_marker(const map_builder *self, tw_entity entity, tw_type_id position, bool seen) {
    tw_pose pose;
    if (!tw_world_pose(self->world, entity, &pose) ||
        !isfinite(pose.at[0] + pose.at[1] + pose.at[2]))
        return;
    json_t *marker =
        json_pack("{so s[fff] ss sb}", "id", tw_json_entity(entity), "at", pose.at[0], pose.at[1],
                  pose.at[2], "kind", kind_of(self->world, entity, position), "seen", seen);

    tw_player owner = tw_entity_owner(self->world, entity);
    tw_player_stats stats;
    const char *label = tw_entity_name(self->world, entity);
    if (owner && tw_server_get_player_stats(self->server, owner, &stats)) label = stats.name;
    if (label && *label) json_object_set_new(marker, "label", tw_json_text(label));
    json_array_append_new(self->markers, marker);
}

/* By a hash of the index, so that the same entities stay in it and no pattern of indices is left
 * out. What players own is kept while there is room. */
static bool is_sampled(const map_builder *self, tw_entity entity, bool seen) {
    uint64_t hash = (uint32_t)(tw_entity_index(entity) * UINT32_C(2654435769));
    if (json_array_size(self->markers) >= 3 * (size_t)MAX_MARKERS) return false;
    return (hash * self->counts[seen]) >> 32 < MAX_MARKERS || tw_entity_owner(self->world, entity);
}

static void visit_placed(map_builder *self) {
    uint32_t source_count;
    const tw_pose_source *sources = tw_world_pose_sources(self->world, &source_count);
    for (const tw_pose_source *source = sources; source < sources + source_count; source++) {
        if (!source->axes[0]) continue;
        for (tw_query query =
                 tw_query_begin(self->world, &(tw_query_desc){.all = {source->component}});
             tw_query_next(&query);) {
            bool placed_earlier = false;
            for (const tw_pose_source *other = sources; other < source; other++)
                placed_earlier |=
                    other->axes[0] && tw_has(self->world, query.entity, other->component);
            if (placed_earlier) continue;

            bool seen = !self->viewer || tw_server_sees(self->server, self->viewer, query.entity);
            if (!self->markers)
                self->counts[seen]++;
            else if (is_sampled(self, query.entity, seen))
                add_marker(self, query.entity, source->component, seen);
        }
    }
}

static int count_axes(const tw_world *world) {
    uint32_t count;
    const tw_pose_source *sources = tw_world_pose_sources(world, &count);
    int axes = 0;
    for (uint32_t i = 0; i < count; i++)
        while (axes < TW_POSE_AXES && sources[i].axes[axes]) axes++;
    return axes;
}

void tw_ops_write_map(const tw_ops *ops, tw_player viewer, tw_buffer *out) {
    map_builder self = {.world = ops->match.world, .server = ops->match.server, .viewer = viewer};
    visit_placed(&self);
    self.markers = json_array();
    if (self.markers) visit_placed(&self);

    json_t *map = json_pack("{si so so so}", "axes", count_axes(self.world), "total",
                            tw_json_count(self.counts[0] + self.counts[1]), "seen",
                            tw_json_count(self.counts[1]), "entities", self.markers);
    tw_put_json(out, map, JSON_COMPACT);
    json_decref(map);
}
