#include "support/support.h"

#include "ecs/save.h"
#include "ecs/visibility.h"
#include "keep.h"

#include <tickwire/math.h>
#include <tickwire/storage.h>

#define KEPT_SAVE SOURCE_DIR "/tests/formats/save-1.twsave"
#define KEPT_SAVE_2 SOURCE_DIR "/tests/formats/save-2.twsave"

static tw_world *empty_world(const tw_schema *schema, test_log *log) {
    tw_world_desc desc = {.schema = schema, .logger = log ? log_collector(log) : (tw_logger){0}};
    tw_world *world;
    assert_ok(tw_world_create(&desc, &world, NULL));
    return world;
}

/* Has something of all that version 1 holds, and is the kept save of that version. */
static tw_world *sample_world(void) {
    tw_world *world = empty_world(&keep_schema, NULL);
    tw_world_set_tick(world, UINT64_C(5000000000));
    tw_entity hero = tw_entity_make(0, 1), pet = tw_entity_make(70, 3);
    assert_ok(tw_entity_create_as(world, hero));
    assert_ok(tw_entity_create_as(world, pet));
    assert_ok(tw_entity_create_as(world, tw_entity_make(2, 9)));
    assert_ok(tw_entity_destroy(world, tw_entity_make(2, 9)));

    assert_ok(keep_health_set(world, hero, (keep_health){.hp = -5, .secret = 42}));
    assert_ok(
        keep_pose_set(world, hero, (keep_pose){{1, -0.0f, 3.3f}, {0, 0.6f, 0, 0.8f}, 7, 0.3f}));
    assert_ok(
        keep_label_set(world, hero, (keep_label){"Zoë", KEEP_TEAM_GREEN, pet, UINT64_MAX, 0.1}));
    assert_ok(keep_bag_set(world, pet, (keep_bag){{3, {{1, 2}, {3, 4}, {5, 6}}}, {false, true}}));
    assert_ok(keep_invincible_set(world, pet));
    assert_ok(keep_clock_set(world, (keep_clock){INT64_MIN}));
    assert_ok(tw_entity_set_name(world, hero, "hero"));
    assert_ok(tw_entity_set_owner(world, hero, 12));
    assert_ok(tw_entity_set_parent(world, pet, hero));
    assert_ok(tw_entity_set_active(world, pet, false));
    assert_ok(tw_entity_teleport(world, hero));
    return world;
}

/* Likewise for version 2. */
static tw_world *sample_world_2(void) {
    tw_world *world = sample_world();
    tw_entity hero = tw_entity_at(world, 0), pet = tw_entity_at(world, 70);
    assert_ok(tw_entity_set_visibility(world, hero, (tw_stored_visibility){.seen = 3}));
    assert_ok(tw_entity_set_visibility(world, pet,
                                       (tw_stored_visibility){hero, UINT32_MAX, UINT16_MAX, 4}));
    return world;
}

static const char *saved_sample(void) {
    const char *path = temp_path("sample.twsave");
    tw_world *world = sample_world_2();
    assert_ok(tw_world_save(world, path, true, NULL));
    assert_int_equal(tw_world_save(world, path, false, NULL), TW_ERR_EXISTS);
    tw_world_destroy(world);
    return path;
}

static void assert_same(const tw_world *a, const tw_world *b) {
    tw_error difference;
    if (!tw_world_equal(a, b, &difference)) fail_msg("%s", difference.message);
    assert_int_equal(tw_world_tick(a), tw_world_tick(b));
    for (tw_entity e = 0; (e = tw_entity_next(a, e));)
        assert_true(tw_visibility_equal(tw_entity_visibility(a, e), tw_entity_visibility(b, e)));
}

static void churn(tw_world *world, uint64_t seed) {
    for (int step = 0; step < 2000; step++) {
        tw_entity entity = tw_entity_at(world, tw_random_below(&seed, 300));
        if (entity) tw_entity_destroy(world, entity);
        if (!entity) keep_health_set(world, tw_entity_create(world), (keep_health){step, 1});
    }
}

TEST(a_loaded_world_goes_on_identically) {
    tw_world *original = sample_world_2(), *loaded = empty_world(&keep_schema, NULL);
    churn(original, 1);
    churn(loaded, 2);
    assert_ok(tw_world_save(original, temp_path("churned"), false, NULL));
    assert_ok(tw_world_load(loaded, temp_path("churned"), NULL));
    assert_same(original, loaded);

    churn(original, 3);
    churn(loaded, 3);
    assert_same(original, loaded);
    tw_world_destroy(original);
    tw_world_destroy(loaded);
}

TEST(the_kept_save_of_version_1_opens_whole) {
    tw_world *expected = sample_world(), *loaded = empty_world(&keep_schema, NULL);
    assert_ok(tw_world_load(loaded, KEPT_SAVE, NULL));
    assert_same(expected, loaded);

    tw_entity hero = tw_entity_find(loaded, "hero");
    assert_int_equal(keep_health_get(loaded, hero)->hp, -5);
    assert_int_equal(keep_health_get(loaded, hero)->secret, 42);
    assert_int_equal(tw_entity_owner(loaded, hero), 12);
    assert_int_equal(tw_entity_first_child(loaded, hero), tw_entity_make(70, 3));
    assert_int_equal(tw_entity_create_as(loaded, tw_entity_make(2, 9)), TW_ERR_EXISTS);
    tw_world_destroy(expected);
    tw_world_destroy(loaded);
}

TEST(the_kept_save_of_version_2_and_a_new_one_open_whole) {
    const char *paths[] = {saved_sample(), KEPT_SAVE_2};
    for (size_t i = 0; i < 2; i++) {
        tw_world *expected = sample_world_2(), *loaded = empty_world(&keep_schema, NULL);
        assert_ok(tw_world_load(loaded, paths[i], NULL));
        assert_same(expected, loaded);
        assert_int_equal(tw_entity_visibility(loaded, tw_entity_at(loaded, 70)).group, UINT32_MAX);
        tw_world_destroy(expected);
        tw_world_destroy(loaded);
    }
}

TEST(a_trait_that_is_unknown_or_out_of_range_is_refused) {
    const tw_entity hero = tw_entity_make(0, 1);
    const struct {
        tw_result result;
        uint64_t varints[8];
    } cases[] = {
        {TW_OK, {1, hero, 4, 9, 9, 9}},
        {TW_ERR_VERSION, {1000}},
        {TW_ERR_FORMAT, {1, 0, 1}},
        {TW_ERR_FORMAT, {1, tw_entity_make(2, 9), 1}},
        {TW_ERR_FORMAT, {1, hero, TW_SEEN_COUNT}},
        {TW_ERR_FORMAT, {1, hero, 0, 0, UINT64_C(1) << 32}},
        {TW_ERR_FORMAT, {1, hero, 0, 0, 0, 1 << 16}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tw_world *world = sample_world();
        tw_buffer bytes = {0};
        for (size_t at = 0; at < 8; at++) tw_put_varint(&bytes, cases[i].varints[at]);
        tw_cursor in = {.data = bytes.data, .size = bytes.size};
        assert_int_equal(tw_world_read_numbered_builtins(world, &in, NULL), cases[i].result);
        tw_buffer_free(&bytes);
        tw_world_destroy(world);
    }
}

static const char *field_text(const tw_world *world, uint32_t index, const char *type,
                              const char *field) {
    static char text[64];
    const tw_schema *schema = tw_world_schema(world);
    tw_type_id id = tw_schema_find(schema, type);
    const void *value = tw_get(world, tw_entity_at(world, index), id);
    assert_non_null(value);
    tw_field_print(tw_type_field(tw_schema_type(schema, id), field), value, text, sizeof text);
    return text;
}

TEST(a_changed_schema_loads_by_name_and_says_what_is_lost) {
    const char text[] = "enum Team { green, red }  struct Slot { u32 item }\n"
                        "component Label { Team team  string text [max = 40] }\n"
                        "component Bag { Slot slots[..2] }\n"
                        "component Health { u8 armour [default = 3]  u64 secret  i64 hp }";
    tw_schema *newer;
    assert_ok(tw_schema_parse(text, strlen(text), "newer", NULL, &newer, NULL));
    test_log log = {0};
    tw_world *world = empty_world(newer, &log);
    assert_ok(tw_world_load(world, saved_sample(), NULL));

    assert_string_equal(field_text(world, 0, "Health", "hp"), "-5");
    assert_string_equal(field_text(world, 0, "Health", "secret"), "42");
    assert_string_equal(field_text(world, 0, "Health", "armour"), "3");
    assert_string_equal(field_text(world, 0, "Label", "team"), "green");
    assert_string_equal(field_text(world, 0, "Label", "text"), "Zoë");
    assert_string_equal(field_text(world, 70, "Bag", "slots.count"), "2");
    assert_string_equal(field_text(world, 70, "Bag", "slots[1].item"), "3");
    assert_contains(log.text, "Pose");
    assert_contains(log.text, "weight");
    tw_world_destroy(world);
    tw_schema_destroy(newer);
}

TEST(a_damaged_save_changes_nothing) {
    size_t size;
    char *bytes = read_file(saved_sample(), &size);
    tw_world *world = empty_world(&keep_schema, NULL);
    churn(world, 4);
    uint64_t before = tw_world_hash(world);

    for (size_t at = 0; at < size; at++) {
        assert_int_equal(tw_world_load_bytes(world, bytes, at, NULL), TW_ERR_FORMAT);
        bytes[at] ^= 0x10;
        tw_result expected = at >= 8 && at < 12 ? TW_ERR_VERSION : TW_ERR_FORMAT;
        assert_int_equal(tw_world_load_bytes(world, bytes, size, NULL), expected);
        bytes[at] ^= 0x10;
    }
    assert_int_equal(tw_world_hash(world), before);

    tw_error err;
    assert_int_equal(tw_world_load(world, temp_text("notes.txt", "hello"), &err), TW_ERR_FORMAT);
    assert_contains(err.message, "notes.txt: this is not a Tickwire save");
    tw_world_destroy(world);
    free(bytes);
}

static tw_result load_and_save(tw_allocator allocator, void *path) {
    tw_world *world;
    const tw_world_desc desc = {.schema = &keep_schema, .allocator = allocator};
    tw_result result = tw_world_create(&desc, &world, NULL);
    if (result != TW_OK) return result;

    result = tw_world_load(world, path, NULL);
    assert_int_equal(tw_entity_count(world), result == TW_OK ? 3 : 0);
    if (result == TW_OK) result = tw_world_save(world, path, true, NULL);
    tw_world_destroy(world);
    return result;
}

TEST(a_failed_allocation_is_an_error) {
    fail_each_allocation(load_and_save, (char *)saved_sample());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loaded_world_goes_on_identically),
        cmocka_unit_test(the_kept_save_of_version_1_opens_whole),
        cmocka_unit_test(the_kept_save_of_version_2_and_a_new_one_open_whole),
        cmocka_unit_test(a_trait_that_is_unknown_or_out_of_range_is_refused),
        cmocka_unit_test(a_changed_schema_loads_by_name_and_says_what_is_lost),
        cmocka_unit_test(a_damaged_save_changes_nothing),
        cmocka_unit_test(a_failed_allocation_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
