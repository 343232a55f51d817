/* Attachment: transforms through parents, against plain trigonometry. */
#include "fixture.h"

#include "ecs/apply.h"
#include "ecs/pose.h"

enum { FLAT = 1, TURRET, SOLID, FIXED, TILE, FAR };
typedef struct flat {
    tw_vec2 at;
    float facing;
} flat;
typedef struct solid {
    tw_vec3 at;
    tw_quat turn;
} solid;

static tw_schema *schema;
static tw_world *world;

static int set_up(void **state) {
    (void)state;
    static const char text[] =
        "component Flat { vec2 at [position, relative]  angle facing [rotation] }"
        "component Turret { angle yaw [rotation] }"
        "component Solid { vec3 at [position, relative]  quat turn [rotation] }"
        "component Fixed { vec2 at [position]  angle facing [rotation] }"
        "component Tile [position, relative] { i8 x  i8 y }"
        "component Far [position, relative] { f64 x  f64 y }";
    return tw_schema_parse(text, strlen(text), "test", NULL, &schema, NULL) ||
           tw_world_create(&(tw_world_desc){.schema = schema}, &world, NULL);
}

static int tear_down(void **state) {
    (void)state;
    tw_world_destroy(world);
    tw_schema_destroy(schema);
    return 0;
}

static tw_entity spawn(tw_entity parent, tw_type_id component, const void *value) {
    tw_entity entity = tw_entity_create(world);
    if (component) assert_ok(tw_set(world, entity, component, value));
    assert_ok(tw_entity_set_parent(world, entity, parent));
    return entity;
}

static tw_transform place_in(const tw_world *in, tw_entity entity) {
    tw_transform place;
    assert_true(tw_entity_transform(in, entity, &place));
    return place;
}

static void assert_at(tw_transform place, double x, double y, double z) {
    assert_float_equal(place.position.x, x, 1e-3);
    assert_float_equal(place.position.y, y, 1e-3);
    assert_float_equal(place.position.z, z, 1e-3);
}

TEST(offsets_and_angles_add_up_along_a_chain) {
    uint64_t random = 1;
    double x = 0, y = 0, angle = 0;
    tw_entity entity = 0;
    for (int depth = 0; depth <= TW_MAX_ATTACHMENT_DEPTH; depth++) {
        flat own = {{tw_random_between(&random, -9, 9), tw_random_between(&random, -9, 9)},
                    tw_random_between(&random, -7, 7)};
        entity = spawn(entity, FLAT, &own);
        x += own.at.x * cos(angle) - own.at.y * sin(angle);
        y += own.at.x * sin(angle) + own.at.y * cos(angle);
        angle += own.facing;

        tw_transform place = place_in(world, entity);
        assert_at(place, x, y, 0);
        assert_float_equal(tw_angle_difference(tw_transform_angle(place), (float)angle), 0, 1e-4);
    }

    tw_transform place;
    tw_entity loose = spawn(0, FLAT, &(flat){{1, 2}, 0});
    assert_false(tw_entity_transform(world, spawn(entity, FLAT, NULL), &place));
    assert_int_equal(tw_entity_attach(world, loose, entity), TW_ERR_NOT_FOUND);
    assert_int_equal(tw_entity_parent(world, loose), 0);
    assert_at(place_in(world, loose), 1, 2, 0);
}

TEST(what_has_no_position_is_at_its_parent_and_what_is_not_relative_ignores_it) {
    tw_entity tank = spawn(0, FIXED, &(flat){{100, 50}, TW_PI / 2});
    tw_entity turret = spawn(tank, TURRET, &(float){TW_PI / 2});
    assert_at(place_in(world, turret), 100, 50, 0);
    assert_at(place_in(world, spawn(turret, FLAT, &(flat){{3, 0}, 0})), 97, 50, 0);

    tw_entity drone = spawn(turret, FIXED, &(flat){{7, 8}, 0});
    assert_at(place_in(world, spawn(drone, FLAT, &(flat){{1, 0}, 0})), 8, 8, 0);

    tw_transform place;
    tw_entity folder = spawn(0, 0, NULL);
    assert_false(tw_entity_transform(world, folder, &place));
    assert_true(place.rotation.w == 1);
    assert_at(place_in(world, spawn(folder, FLAT, &(flat){{4, 5}, 0})), 4, 5, 0);
}

TEST(a_quaternion_turns_offsets_in_three_dimensions) {
    tw_quat pitch = tw_quat_from_axis_angle((tw_vec3){0, 1, 0}, TW_PI / 2);
    tw_quat roll = tw_quat_from_axis_angle((tw_vec3){1, 0, 0}, TW_PI / 2);
    tw_entity ship = spawn(0, SOLID, &(solid){{10, 20, 30}, pitch});
    tw_entity arm = spawn(ship, SOLID, &(solid){{2, 0, 0}, roll});
    assert_at(place_in(world, arm), 10, 20, 28);
    assert_at(place_in(world, spawn(arm, SOLID, &(solid){.at = {0, 1, 0}})), 11, 20, 28);
}

TEST(attaching_and_detaching_move_nothing) {
    enum { COUNT = 12 };
    uint64_t random = 2;
    tw_entity all[COUNT];
    tw_transform places[COUNT];
    for (int i = 0; i < COUNT; i++) {
        tw_vec3 at = {tw_random_between(&random, -9, 9), tw_random_between(&random, -9, 9), 3};
        places[i] = (tw_transform){at, tw_quat_from_axis_angle(at, (float)i)};
        all[i] = spawn(i ? all[i / 2] : 0, SOLID, NULL);
        assert_ok(tw_entity_set_transform(world, all[i], places[i]));
    }

    int refused = 0;
    for (int round = 0; round < 100; round++) {
        tw_entity child = all[tw_random_below(&random, COUNT)];
        tw_entity parent = round % 5 ? all[tw_random_below(&random, COUNT)] : 0;
        if (tw_entity_attach(world, child, parent) == TW_ERR_ARGUMENT)
            refused++;
        else
            assert_int_equal(tw_entity_parent(world, child), parent);

        for (int i = 0; i < COUNT; i++) {
            tw_transform place = place_in(world, all[i]);
            assert_at(place, places[i].position.x, places[i].position.y, 3);
            tw_quat apart = tw_quat_multiply(tw_quat_inverse(places[i].rotation), place.rotation);
            assert_float_equal(fabsf(apart.w), 1, 1e-5);
        }
    }
    assert_in_range(refused, 1, 60);
}

TEST(integers_are_rounded_and_doubles_keep_their_precision) {
    tw_entity cart = spawn(0, FIXED, &(flat){{-0.3f, -200}, 0});
    tw_entity tile = spawn(0, TILE, (int8_t[]){-5, 7});
    assert_ok(tw_entity_attach(world, tile, cart));
    assert_memory_equal(tw_get(world, tile, TILE), ((int8_t[]){-5, 127}), 2);

    tw_entity station = spawn(0, FAR, (double[]){1e12, 0});
    tw_entity probe = spawn(0, FAR, (double[]){1e12 + 0.25, 0});
    assert_ok(tw_entity_attach(world, probe, station));
    assert_true(*(double *)tw_get(world, probe, FAR) == 0.25);
}

TEST(the_spatial_index_holds_places_in_the_world) {
    tw_entity raft = spawn(0, FIXED, &(flat){{500, 0}, TW_PI});
    tw_entity rider = spawn(raft, FLAT, &(flat){{2, 0}, 0});
    tw_entity orphan = spawn(0, FLAT, &(flat){{2, 0}, 0});
    assert_ok(tw_apply_builtins(world, orphan, tw_entity_make(999, 1), 0));

    tw_spatial *index;
    tw_spatial_hit hit;
    assert_ok(tw_spatial_create(&(tw_spatial_desc){.schema = schema}, &index, NULL));
    assert_ok(tw_spatial_update(index, world));
    assert_int_equal(tw_spatial_radius(index, (tw_vec3){2, 0, 0}, 100, &hit, 1), 0);
    assert_int_equal(tw_spatial_radius(index, (tw_vec3){498, 0, 0}, 0.01f, &hit, 1), 1);
    assert_int_equal(hit.entity, rider);
    tw_spatial_destroy(index);
}

TEST(a_world_finds_ancestors_in_its_context) {
    tw_entity deck = spawn(0, FLAT, &(flat){{100, 0}, 0}), rider = spawn(0, 0, NULL);
    tw_entity bag = spawn(rider, 0, NULL);
    tw_world *ahead;
    assert_ok(tw_world_create(&(tw_world_desc){.schema = schema, .mirror = true}, &ahead, NULL));
    assert_ok(tw_entity_create_as(ahead, rider));
    assert_ok(tw_set(ahead, rider, FLAT, &(flat){{105, 0}, 0}));
    assert_int_equal(tw_entity_attach(ahead, rider, deck), TW_ERR_NOT_FOUND);

    tw_world_set_context(ahead, world);
    assert_int_equal(tw_entity_attach(ahead, rider, bag), TW_ERR_ARGUMENT);
    assert_ok(tw_entity_attach(ahead, rider, deck));
    ((flat *)tw_get(world, deck, FLAT))->at.x += 10;
    assert_at(place_in(ahead, rider), 115, 0, 0);
    tw_world_destroy(ahead);
}

TEST(a_teleport_counts_for_the_riders_that_it_carries) {
    tw_entity ship = spawn(0, FLAT, NULL), deck = spawn(ship, FLAT, NULL);
    tw_entity turret = spawn(deck, TURRET, NULL), gunner = spawn(turret, FLAT, NULL);
    tw_entity buoy = spawn(ship, FIXED, NULL), gull = spawn(buoy, FLAT, NULL);
    assert_ok(tw_entity_teleport(world, ship));
    assert_ok(tw_entity_teleport(world, deck));

    const tw_entity entities[] = {ship, deck, turret, gunner, buoy, gull};
    const uint8_t counts[] = {1, 2, 0, 2, 0, 0};
    for (size_t i = 0; i < sizeof counts; i++)
        assert_int_equal(tw_entity_teleports(world, entities[i]), counts[i]);
}

#define IN_WORLD(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_WORLD(offsets_and_angles_add_up_along_a_chain),
        IN_WORLD(what_has_no_position_is_at_its_parent_and_what_is_not_relative_ignores_it),
        IN_WORLD(a_quaternion_turns_offsets_in_three_dimensions),
        IN_WORLD(attaching_and_detaching_move_nothing),
        IN_WORLD(integers_are_rounded_and_doubles_keep_their_precision),
        IN_WORLD(the_spatial_index_holds_places_in_the_world),
        IN_WORLD(a_world_finds_ancestors_in_its_context),
        IN_WORLD(a_teleport_counts_for_the_riders_that_it_carries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
