#include "game.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "proto/snapshot.h"
#include "support/support.h"

enum { MAX_LANES = 256, MAX_CELLS = 200 };

static const struct {
    const char *type, *attributes;
} field_kinds[] = {
    {"bool", ""},
    {"u8", "max = 3, default = 2"},
    {"i16", "min = -100, max = 1000"},
    {"u32", ""},
    {"i64", ""},
    {"Mood", ""},
    {"f32", ""},
    {"f64", ""},
    {"f32", "min = -64, max = 64, step = 0.125"},
    {"vec2", "min = 0, max = 8192, step = 0.015625"},
    {"angle", "bits = 9"},
    {"quat", ""},
    {"entity", ""},
    {"string", "max = 7"},
};

static const char *random_flag(uint64_t *random) {
    if (chance(random, 12)) return "owner_only";
    if (chance(random, 12)) return "team_only";
    return chance(random, 8) ? "server_only" : "";
}

static void print_attributes(tw_buffer *text, const char *first, const char *second) {
    if (*first || *second)
        tw_put_format(text, " [%s%s%s]", first, *first && *second ? ", " : "", second);
}

static void print_component(tw_buffer *text, uint32_t number, uint64_t *random) {
    const char *flag = random_flag(random);
    bool tag = chance(random, 20);
    tw_put_format(text, "%s C%u", tag ? "tag" : "component", number);
    print_attributes(text, flag, "");
    if (!tag) tw_put_format(text, " {");

    for (uint32_t left = tag ? 0 : 1 + tw_random_below(random, 4); left; left--) {
        uint32_t kind = tw_random_below(random, TW_COUNT(field_kinds));
        const char *shape = chance(random, 10) ? "[..3]" : chance(random, 10) ? "[2]" : "";
        tw_put_format(text, " %s f%u%s", field_kinds[kind].type, left, shape);
        print_attributes(text, field_kinds[kind].attributes, *flag ? "" : random_flag(random));
    }
    tw_put_format(text, tag ? "\n" : " }\n");
}

static tw_schema *random_schema(uint64_t *random) {
    tw_buffer text = {0};
    tw_put_format(&text, "enum Mood { Calm, Cross, Gone }\n");
    /* Now and then there are more components than one word of presence holds. */
    uint32_t count = chance(random, 2) ? 36 : 1 + tw_random_below(random, 5);
    for (uint32_t i = 0; i < count; i++) print_component(&text, i, random);
    if (chance(random, 35)) {
        tw_put_format(&text, "component Chunk { u16 cells[%s%u]", chance(random, 30) ? ".." : "",
                      20 + tw_random_below(random, MAX_CELLS - 20));
        print_attributes(&text, random_flag(random), "");
        tw_put_format(&text, " f32 glow [interpolated] }\n");
    }

    tw_schema *schema;
    tw_error err;
    if (tw_schema_parse((const char *)text.data, text.size, "random", NULL, &schema, &err))
        fail_msg("%s", err.message);
    tw_buffer_free(&text);
    return schema;
}

void game_replace_world(game *self) {
    tw_world_destroy(self->world);
    assert_ok(tw_world_create(&(tw_world_desc){.schema = self->schema}, &self->world, NULL));
    /* Ids repeat those of the world before, which a client must not confuse them with. */
    for (uint32_t slot = 0; slot < self->slot_count; slot++)
        self->generations[slot] = slot % 7 ? 0 : UINT32_MAX - 1000;
}

void game_start(game *self, uint64_t seed) {
    *self = (game){.random = seed};
    uint64_t *random = &self->random;
    self->schema = random_schema(random);
    assert_ok(tw_layout_create(self->schema, NULL, &self->layout, NULL));

    static const uint32_t restlessness[] = {0, 2, 10, 50, 100};
    self->slot_count = 1 + tw_random_below(random, chance(random, 50) ? MAX_SLOTS : MAX_SLOTS / 3);
    bool spread = chance(random, 15);
    for (uint32_t slot = 0, index = 0; slot < self->slot_count; slot++) {
        index += chance(random, 85) ? 0 : tw_random_below(random, chance(random, 90) ? 40 : 5000);
        /* These share their slots among the departed rows. */
        if (spread && slot % 3 == 0) index = (index / TW_DEPARTED_SLOTS + 1) * TW_DEPARTED_SLOTS;
        self->indices[slot] = index++;
        self->restlessness[slot] = restlessness[tw_random_below(random, TW_COUNT(restlessness))];
    }
    game_replace_world(self);
}

void game_stop(game *self) {
    tw_world_destroy(self->world);
    tw_layout_destroy(self->layout);
    tw_schema_destroy(self->schema);
}

/* Small entry headers and a few favourite values, so that values often come back to a baseline. */
static uint32_t changed_lane(uint64_t *random, uint32_t value, uint32_t max) {
    uint64_t range = (uint64_t)max + 1;
    switch (tw_random_below(random, 4)) {
    case 0: return (uint32_t)(tw_random_next(random) % range);
    case 1: return TW_MIN(tw_random_below(random, 2), max);
    case 2: return (uint32_t)((value + range - 1) % range);
    default: return (uint32_t)(((uint64_t)value + 1) % range);
    }
}

static void change_value(game *self, tw_type_id id, uint8_t *value) {
    const tw_type *type = tw_schema_type(self->schema, id);
    const tw_field *field = &type->fields[tw_random_below(&self->random, type->field_count)];
    if (field->flags & TW_SERVER_ONLY) {
        if (!field->list && field->kind != TW_KIND_STRING) value[field->offset] ^= 1;
        return;
    }

    const tw_part *part = tw_layout_part(self->layout, id);
    uint32_t lanes[MAX_LANES];
    tw_part_pack(self->layout, part, value, lanes, NULL);
    /* Now and then a component is rewritten, so that a large one's delta fits no datagram. */
    bool rewritten = part->lane_count > 16 && chance(&self->random, 15);
    for (uint32_t left = rewritten ? part->lane_count : 1; left; left--) {
        uint32_t lane = tw_random_below(&self->random, part->lane_count);
        lanes[lane] = changed_lane(&self->random, lanes[lane],
                                   self->layout->lanes[part->first_lane + lane].max);
    }

    /* Twice, so that the world holds a value that the wire carries exactly. */
    tw_part_unpack(self->layout, part, lanes, value);
    tw_part_pack(self->layout, part, value, lanes, NULL);
    tw_part_unpack(self->layout, part, lanes, value);
}

static void change_component(game *self, tw_entity entity) {
    tw_type_id id = 1 + tw_random_below(&self->random, self->schema->type_count);
    if (!tw_has(self->world, entity, id)) {
        assert_ok(tw_set(self->world, entity, id, NULL));
    } else if (chance(&self->random, 8)) {
        assert_ok(tw_unset(self->world, entity, id));
        return;
    }
    if (tw_schema_type(self->schema, id)->field_count)
        change_value(self, id, tw_get(self->world, entity, id));
}

static void change_entity(game *self, tw_entity entity) {
    tw_world *world = self->world;
    uint64_t *random = &self->random;
    switch (tw_random_below(random, 40)) {
    case 0: assert_ok(tw_entity_teleport(world, entity)); break;
    case 1: assert_ok(tw_entity_set_active(world, entity, chance(random, 60))); break;
    case 2: {
        /* A cycle is refused, which changes nothing. */
        uint32_t index = self->indices[tw_random_below(random, self->slot_count)];
        tw_entity_set_parent(world, entity, chance(random, 50) ? tw_entity_at(world, index) : 0);
        break;
    }
    default: change_component(self, entity);
    }
}

void game_change(game *self) {
    uint64_t *random = &self->random;
    for (uint32_t slot = 0; slot < self->slot_count; slot++) {
        tw_entity entity = tw_entity_at(self->world, self->indices[slot]);
        if (entity && self->restlessness[slot] && chance(random, 2)) {
            assert_ok(tw_entity_destroy(self->world, entity));
            entity = 0;
        }
        if (!entity && chance(random, 25)) {
            entity = tw_entity_make(self->indices[slot], ++self->generations[slot]);
            assert_ok(tw_entity_create_as(self->world, entity));
            for (uint32_t i = tw_random_below(random, 6); i; i--) change_component(self, entity);
        }
        if (!entity) continue;

        if (chance(random, 2))
            assert_ok(tw_entity_set_owner(self->world, entity, tw_random_below(random, 4)));
        if (chance(random, self->restlessness[slot])) change_entity(self, entity);
    }
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static uint64_t digest_fields(uint64_t hash, const tw_type *type, const uint8_t *value,
                              uint32_t hidden) {
    for (uint32_t i = 0; i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        const uint8_t *bytes = (field->flags & hidden ? type->defaults : value);
        bytes += field->offset;
        size_t size = field->kind == TW_KIND_STRING ? strlen((const char *)bytes) : field->size;
        for (size_t at = 0; at < size; at += 8)
            hash = mix(hash, tw_load_uint(bytes + at, TW_MIN(size - at, 8)));
        hash = mix(hash, size);
    }
    return hash;
}

uint64_t digest_entity(const tw_world *world, uint32_t index, uint32_t hidden) {
    tw_entity entity = tw_entity_at(world, index);
    if (!entity || !tw_entity_is_active(world, entity)) return 0;

    uint64_t hash = mix(mix(entity, 1), tw_entity_parent(world, entity));
    hash = mix(hash, tw_entity_teleports(world, entity));
    const tw_schema *schema = tw_world_schema(world);
    for (tw_type_id id = 1; id <= schema->type_count; id++) {
        const tw_type *type = &schema->types[id - 1];
        if (type->flags & hidden || !tw_has(world, entity, id)) continue;
        hash = digest_fields(mix(hash, id), type, tw_get(world, entity, id), hidden);
    }
    return hash | 1;
}
