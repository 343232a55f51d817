/* The spatial index, against a search of every entity. */
#include "fixture.h"

#include <math.h>

enum { COUNT = 600, QUERIES = 60 };

typedef struct scene {
    tw_world *world;
    tw_spatial *spatial;
    tw_vec3 points[COUNT]; /* by entity index */
    uint64_t random;
    bool flat;
} scene;

/* Whole numbers, so that points often lie exactly on an edge. */
static tw_vec3 random_point(scene *self) {
    float at[3];
    for (int axis = 0; axis < 3; axis++)
        at[axis] = (float)tw_random_below(&self->random, 200) - 100;
    return tw_vec3_make(at[0], at[1], self->flat ? 0 : at[2]);
}

static void build(scene *self, float cell_size, float outlier) {
    self->world = new_world();
    for (uint32_t i = 0; i < COUNT; i++) {
        tw_vec3 at = random_point(self);
        if (i == 0) at.x += outlier;
        self->points[i] = at;

        tw_entity entity = tw_entity_create(self->world);
        assert_ok(self->flat ? game_body_set(self->world, entity, (game_body){at.x, at.y})
                             : game_star_set(self->world, entity, (game_star){at.x, at.y, at.z}));
    }

    tw_spatial_desc desc = {
        .schema = &game_schema, .component = self->flat ? 0 : GAME_STAR, .cell_size = cell_size};
    assert_ok(tw_spatial_create(&desc, &self->spatial, NULL));
    assert_ok(tw_spatial_update(self->spatial, self->world));
}

static void assert_hits_are(const tw_spatial_hit *hits, uint32_t count, bool expected[COUNT]) {
    for (uint32_t i = 0; i < count; i++) {
        assert_true(expected[tw_entity_index(hits[i].entity)]);
        expected[tw_entity_index(hits[i].entity)] = false;
    }
    for (uint32_t i = 0; i < COUNT; i++) assert_false(expected[i]);
}

static float squared_distance(tw_vec3 a, tw_vec3 b) {
    return tw_vec3_dot(tw_vec3_sub(a, b), tw_vec3_sub(a, b));
}

static void check_radius(scene *self) {
    tw_vec3 centre = random_point(self);
    float radius = (float)tw_random_below(&self->random, 120);
    bool expected[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) {
        expected[i] = squared_distance(self->points[i], centre) <= radius * radius;
    }

    tw_spatial_hit hits[COUNT];
    uint32_t count = tw_spatial_radius(self->spatial, centre, radius, hits, COUNT);
    assert_hits_are(hits, count, expected);
    for (uint32_t i = 0; i < count; i++) {
        tw_vec3 at = self->points[tw_entity_index(hits[i].entity)];
        assert_true(hits[i].measure == squared_distance(at, centre));
    }
    assert_int_equal(tw_spatial_radius(self->spatial, centre, radius, NULL, 0), count);
}

static void check_box(scene *self) {
    tw_vec3 min = random_point(self);
    tw_vec3 max = tw_vec3_add(min, tw_vec3_make(70, 25, 90));
    bool expected[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) {
        tw_vec3 at = self->points[i];
        expected[i] = at.x >= min.x && at.x <= max.x && at.y >= min.y && at.y <= max.y &&
                      at.z >= min.z && at.z <= max.z;
    }

    tw_spatial_hit hits[COUNT];
    assert_hits_are(hits, tw_spatial_box(self->spatial, min, max, hits, COUNT), expected);
}

static void check_ray(scene *self) {
    const float radius = 9.123F;
    tw_vec3 from = random_point(self);
    tw_vec3 path = tw_vec3_sub(random_point(self), from);
    bool expected[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) {
        float share =
            tw_vec3_dot(tw_vec3_sub(self->points[i], from), path) / tw_vec3_dot(path, path);
        tw_vec3 nearest = tw_vec3_add(from, tw_vec3_scale(path, fminf(fmaxf(share, 0), 1)));
        expected[i] = squared_distance(self->points[i], nearest) <= radius * radius;
    }

    tw_vec3 to = tw_vec3_add(from, path);
    tw_spatial_hit hits[COUNT];
    uint32_t count = tw_spatial_ray(self->spatial, from, to, radius, hits, COUNT);
    assert_hits_are(hits, count, expected);
    for (uint32_t i = 1; i < count; i++) assert_true(hits[i - 1].measure <= hits[i].measure);

    tw_spatial_hit first;
    assert_int_equal(tw_spatial_ray(self->spatial, from, to, radius, &first, 1), count);
    if (count) assert_int_equal(first.entity, hits[0].entity);
}

TEST(queries_find_what_a_full_search_finds) {
    const float cell_sizes[] = {0, 0.5F, 16, 5000};
    const float outliers[] = {0, 1e15F};
    for (uint32_t variant = 0; variant < 16; variant++) {
        scene self = {.random = variant, .flat = variant & 1};
        build(&self, cell_sizes[variant / 4], outliers[variant / 2 % 2]);
        for (int i = 0; i < QUERIES; i++) {
            check_radius(&self);
            check_box(&self);
            check_ray(&self);
        }
        tw_spatial_destroy(self.spatial);
        tw_world_destroy(self.world);
    }
}

static tw_entity body_at(tw_world *world, float x, float y) {
    tw_entity entity = tw_entity_create(world);
    assert_ok(game_body_set(world, entity, (game_body){x, y}));
    return entity;
}

TEST(a_ray_says_how_far_it_went_before_touching) {
    tw_world *world = new_world();
    tw_entity far = body_at(world, 50, 3);
    tw_entity around = body_at(world, 1, 0);
    body_at(world, -6, 0);

    tw_spatial *spatial;
    tw_spatial_hit hits[3];
    assert_ok(tw_spatial_create(&(tw_spatial_desc){.schema = &game_schema}, &spatial, NULL));
    assert_ok(tw_spatial_update(spatial, world));
    assert_int_equal(tw_spatial_ray(spatial, (tw_vec3){0, 0, 7}, (tw_vec3){99, 0, 9}, 5, hits, 3),
                     2);
    assert_true(hits[0].entity == around && hits[0].measure == 0);
    assert_true(hits[1].entity == far && hits[1].measure == 46);
    assert_int_equal(tw_spatial_ray(spatial, (tw_vec3){0}, (tw_vec3){0}, 5, hits, 3), 1);

    tw_spatial_destroy(spatial);
    tw_world_destroy(world);
}

TEST(the_filtered_the_inactive_and_the_infinite_are_left_out) {
    tw_world *world = new_world();
    tw_spatial *spatial;
    tw_spatial_desc desc = {.schema = &game_schema, .filter.none = {GAME_FROZEN}};
    tw_spatial_hit hit;
    assert_ok(tw_spatial_create(&desc, &spatial, NULL));
    assert_int_equal(tw_spatial_radius(spatial, (tw_vec3){0}, INFINITY, &hit, 1), 0);

    body_at(world, NAN, 0);
    body_at(world, 0, INFINITY);
    assert_ok(game_frozen_set(world, body_at(world, 0, 0)));
    assert_ok(tw_entity_set_active(world, body_at(world, 0, 0), false));
    tw_entity kept = body_at(world, 0, 0);
    assert_ok(tw_spatial_update(spatial, world));

    assert_int_equal(tw_spatial_radius(spatial, (tw_vec3){0}, INFINITY, &hit, 1), 1);
    assert_int_equal(hit.entity, kept);
    assert_int_equal(tw_spatial_radius(spatial, (tw_vec3){NAN, 0, 0}, 1, &hit, 1), 0);
    assert_int_equal(tw_spatial_radius(spatial, (tw_vec3){0}, NAN, &hit, 1), 0);
    assert_int_equal(tw_spatial_box(spatial, (tw_vec3){NAN, 0, 0}, (tw_vec3){0}, &hit, 1), 0);
    assert_int_equal(tw_spatial_ray(spatial, (tw_vec3){0}, (tw_vec3){NAN, 0, 0}, 1, &hit, 1), 0);

    tw_spatial_destroy(spatial);
    tw_world_destroy(world);
}

TEST(a_component_with_no_position_is_refused) {
    tw_spatial *spatial;
    tw_error err;
    tw_spatial_desc desc = {.schema = &game_schema, .component = GAME_HEALTH};
    assert_int_equal(tw_spatial_create(&desc, &spatial, &err), TW_ERR_NOT_FOUND);
    assert_contains(err.message, "`position`");

    desc = (tw_spatial_desc){.schema = &game_schema, .cell_size = -1};
    assert_int_equal(tw_spatial_create(&desc, &spatial, NULL), TW_ERR_ARGUMENT);
    assert_null(spatial);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queries_find_what_a_full_search_finds),
        cmocka_unit_test(a_ray_says_how_far_it_went_before_touching),
        cmocka_unit_test(the_filtered_the_inactive_and_the_infinite_are_left_out),
        cmocka_unit_test(a_component_with_no_position_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
