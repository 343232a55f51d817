/* /map: where the entities are, in world space, and which of them one client sees. The tick's
 * thread only copies them; turning that into JSON takes far longer, and is left to an HTTP thread.
 */
#include "ops.h"

#include "ecs/pose.h"
#include "proto/field.h"

#include <math.h>
#include <string.h>

/* Past this many, the answer holds a sample. */
enum { MAX_MARKERS = 2000 };

/* A copy is its markers, and then a summary. */
typedef struct marker {
    tw_entity entity;
    double at[TW_POSE_AXES];
    const char *kind; /* the schema's */
    char label[TW_NAME_SIZE];
    bool seen;
} marker;

typedef struct summary {
    uint32_t counts[2]; /* of entities with a position: unseen, and seen */
    int axes;
} summary;

typedef struct map_builder {
    const tw_world *world;
    const tw_server *server;
    tw_player viewer; /* 0 sees all */
    summary summary;
    tw_buffer *markers; /* NULL while they are only counted */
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
    marker item = {.entity = entity, .kind = kind_of(self->world, entity, position), .seen = seen};
    memcpy(item.at, pose.at, sizeof item.at);

    tw_player owner = tw_entity_owner(self->world, entity);
    tw_player_stats stats;
    const char *label = tw_entity_name(self->world, entity);
    if (owner && tw_server_get_player_stats(self->server, owner, &stats)) label = stats.name;
    if (label) tw_copy_text(item.label, sizeof item.label, label);
    tw_put_bytes(self->markers, &item, sizeof item);
}

/* By a hash of the index, so that the same entities stay in it and no pattern of indices is left
 * out. What players own is kept while there is room. */
static bool is_sampled(const map_builder *self, tw_entity entity, bool seen) {
    uint64_t hash = (uint32_t)(tw_entity_index(entity) * UINT32_C(2654435769));
    if (self->markers->size / sizeof(marker) >= 3 * (size_t)MAX_MARKERS) return false;
    return (hash * self->summary.counts[seen]) >> 32 < MAX_MARKERS ||
           tw_entity_owner(self->world, entity);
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
                self->summary.counts[seen]++;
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

void tw_ops_copy_map(const tw_ops *ops, tw_player viewer, tw_buffer *out) {
    map_builder self = {.world = ops->match.world, .server = ops->match.server, .viewer = viewer};
    self.summary.axes = count_axes(self.world);
    visit_placed(&self);
    self.markers = out;
    visit_placed(&self);
    tw_put_bytes(out, &self.summary, sizeof self.summary);
}

void tw_map_copy_to_json(tw_buffer *copy) {
    json_t *list = json_array();
    size_t end = copy->size - sizeof(summary);
    for (size_t at = 0; at < end; at += sizeof(marker)) {
        marker item;
        memcpy(&item, copy->data + at, sizeof item);
        json_t *entry =
            json_pack("{so s[fff] ss sb}", "id", tw_json_entity(item.entity), "at", item.at[0],
                      item.at[1], item.at[2], "kind", item.kind, "seen", item.seen);
        if (*item.label) json_object_set_new(entry, "label", tw_json_text(item.label));
        json_array_append_new(list, entry);
    }

    summary all;
    memcpy(&all, copy->data + end, sizeof all);
    json_t *map = json_pack("{si so so so}", "axes", all.axes, "total",
                            tw_json_count(all.counts[0] + all.counts[1]), "seen",
                            tw_json_count(all.counts[1]), "entities", list);
    tw_buffer_clear(copy);
    tw_put_json(copy, map, JSON_COMPACT);
    json_decref(map);
}
