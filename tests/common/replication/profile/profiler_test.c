/* The profiler, on a shooting range whose every change is known. */
#include "range.h"
#include "support/support.h"

#include "replication/change_stats.h"

#include <tickwire/profile.h>

enum { TARGETS = 10, TICKS = 200 };

static tw_world *open_range(void) {
    tw_world *world;
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &range_schema}, &world, NULL));
    for (uint32_t i = 0; i < TARGETS; i++)
        assert_ok(tw_entity_create_as(world, tw_entity_make(i, 1)));
    return world;
}

/* `x` changes in every tick, `height` in every tenth, and one rifle fires all the time. */
static void pose(tw_world *world, uint32_t tick) {
    tw_world_set_tick(world, tick);
    for (uint32_t i = 0; i < TARGETS; i++) {
        range_target target = {.x = (int16_t)(tick + i - 100),
                               .height = 1.5f + (float)(tick / 10 % 2)};
        assert_ok(range_target_set(world, tw_entity_make(i, 1), target));
    }

    tw_entity shooter = tw_entity_make(0, 1);
    assert_ok(range_rifle_set(world, shooter, (range_rifle){.model = 3, .ammo = (uint8_t)tick}));
    assert_ok(range_wallet_set(world, shooter, (range_wallet){tick}));
    assert_ok(range_plan_set(world, shooter, (range_plan){tick}));
    assert_ok(range_lit_set(world, shooter));
}

static tw_profiler *profile_range(tw_profiler_desc desc) {
    tw_world *world = open_range();
    tw_profiler *profiler;
    desc.schema = &range_schema;
    assert_ok(tw_profiler_create(&desc, &profiler, NULL));
    for (uint32_t tick = 0; tick < TICKS; tick++) {
        pose(world, tick);
        assert_ok(tw_profiler_send(profiler, world, NULL));
    }
    tw_world_destroy(world);
    return profiler;
}

static tw_field_profile field_named(tw_profiler *profiler, const char *name) {
    const tw_profile *profile = tw_profiler_read(profiler);
    for (uint32_t i = 1; i < profile->field_count; i++)
        if (strcmp(profile->fields[i].field->name, name) == 0) return profile->fields[i];
    return (tw_field_profile){0};
}

TEST(every_bit_is_accounted_for) {
    tw_profiler *profiler = profile_range((tw_profiler_desc){0});
    const tw_profile *profile = tw_profiler_read(profiler);
    assert_int_equal(profile->ticks_checked, TICKS);
    assert_int_equal(profile->datagrams, TICKS);
    assert_int_equal(profile->spawns, TARGETS);
    assert_int_equal(profile->updates, TARGETS * (TICKS - 1));
    assert_true(profile->table_bits > 0);

    /* Headers are what is left over, so they must come to a header's size. */
    assert_in_range(profile->header_bits, 6 * TICKS, 14 * TICKS);
    tw_profiler_destroy(profiler);
}

TEST(changes_and_ranges_are_those_of_the_world) {
    tw_profiler *profiler = profile_range((tw_profiler_desc){.ack_delay = 3});
    tw_field_profile x = field_named(profiler, "x"), height = field_named(profiler, "height");
    assert_int_equal(x.holdings, TARGETS * TICKS);
    assert_int_equal(x.changes, TARGETS * (TICKS - 1));
    assert_true(x.has_range && x.lowest == -100 && x.highest == TICKS - 1 + TARGETS - 1 - 100);

    assert_int_equal(height.changes, TARGETS * (TICKS / 10 - 1));
    assert_int_equal(height.sends, 3 * height.changes);
    assert_true(height.lowest == 1.5 && height.highest == 2.5);

    assert_int_equal(field_named(profiler, "model").holdings, TICKS);
    assert_false(field_named(profiler, "next").has_range);
    assert_null(field_named(profiler, "goal").field);
    tw_profiler_destroy(profiler);
}

TEST(owner_only_fields_cost_only_an_owner) {
    for (int owner = 0; owner < 2; owner++) {
        tw_profiler *profiler = profile_range((tw_profiler_desc){.owner = owner});
        assert_int_equal(field_named(profiler, "ammo").bits, owner ? 8 * (TICKS - 1) : 0);
        assert_int_equal(field_named(profiler, "coins").bits > 0, owner);

        size_t each_tick = TARGETS * sizeof(range_target) +
                           (owner ? sizeof(range_rifle) + sizeof(range_wallet) : 0);
        assert_int_equal(tw_profiler_read(profiler)->struct_bytes,
                         TICKS * each_tick + (owner ? 0 : sizeof(range_rifle)));
        tw_profiler_destroy(profiler);
    }
}

TEST(lost_ticks_are_not_checked_and_the_rest_are) {
    tw_profiler *profiler = profile_range((tw_profiler_desc){.ack_delay = 4, .loss_percent = 25});
    assert_in_range(tw_profiler_read(profiler)->ticks_checked, TICKS * 6 / 10, TICKS * 9 / 10);
    tw_profiler_destroy(profiler);
}

TEST(a_tick_that_goes_back_starts_a_new_world) {
    tw_profiler *profiler = profile_range((tw_profiler_desc){.ack_delay = 5});
    tw_world *world = open_range();
    for (uint32_t tick = 7; tick < 17; tick++) {
        pose(world, tick);
        assert_ok(tw_profiler_send(profiler, world, NULL));
    }
    assert_int_equal(tw_profiler_read(profiler)->ticks_checked, TICKS + 10);
    assert_int_equal(field_named(profiler, "x").holdings, TARGETS * (TICKS + 10));
    tw_world_destroy(world);
    tw_profiler_destroy(profiler);
}

TEST(an_entity_that_fits_no_datagram_is_sent_and_counted) {
    tw_world *world = open_range();
    range_banner banner = {"Sixty letters are more than a small datagram has room for!!"};
    assert_ok(range_banner_set(world, tw_entity_make(4, 1), banner));
    assert_ok(tw_set(world, tw_entity_make(4, 1), RANGE_POSTER, &banner));

    tw_profiler *profiler;
    tw_profiler_desc desc = {.schema = &range_schema, .datagram_size = 120};
    assert_ok(tw_profiler_create(&desc, &profiler, NULL));
    for (tw_tick tick = 1; tick <= 5; tick++) {
        tw_world_set_tick(world, tick);
        assert_ok(tw_profiler_send(profiler, world, NULL));
    }
    const tw_profile *profile = tw_profiler_read(profiler);
    assert_int_equal(profile->ticks_checked, 4);
    assert_true(profile->field_bits > 2 * 8 * strlen(banner.text));
    tw_profiler_destroy(profiler);
    tw_world_destroy(world);
}

TEST(senseless_arguments_are_refused) {
    const tw_profiler_desc bad[] = {{0},
                                    {&range_schema, .ack_delay = TW_MAX_ACK_DELAY + 1},
                                    {&range_schema, .loss_percent = 100},
                                    {&range_schema, .loss_percent = -1}};
    tw_profiler *profiler;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(tw_profiler_create(&bad[i], &profiler, NULL), TW_ERR_ARGUMENT);

    tw_world *other;
    assert_ok(tw_world_create(&(tw_world_desc){0}, &other, NULL));
    assert_ok(tw_profiler_create(&(tw_profiler_desc){.schema = &range_schema}, &profiler, NULL));
    assert_int_equal(tw_profiler_send(profiler, other, NULL), TW_ERR_ARGUMENT);
    tw_profiler_destroy(profiler);
    tw_world_destroy(other);
}

/* What the check says of a mirror that has this row, where a rifle of model 3 with 17 rounds was
 * sent to somebody else. */
static const char *verdict_on(const uint32_t *mirrored, uint32_t words) {
    static tw_error err;
    tw_layout *layout;
    tw_history *history;
    tw_profile_builder builder;
    tw_change_stats changes;
    assert_ok(tw_layout_create(&range_schema, NULL, &layout, NULL));
    assert_ok(tw_history_create(&(tw_history_desc){.layout = layout, .ticks = 2}, &history, NULL));
    assert_ok(tw_profile_builder_init(&builder, layout, NULL));
    assert_true(tw_change_stats_init(&changes, &builder, false));

    assert_ok(tw_history_put(history, 5, (const uint32_t[]){1, 1 << 2, 3, 17}, 4, NULL));
    assert_ok(tw_history_commit(history, 1, NULL));
    assert_ok(words ? tw_history_put(history, 5, mirrored, words, NULL)
                    : tw_history_remove(history, 5, NULL));
    assert_ok(tw_history_commit(history, 2, NULL));
    tw_result result =
        tw_change_stats_check(&changes, tw_history_at(history, 1), tw_history_at(history, 2), &err);

    tw_change_stats_free(&changes);
    tw_profile_builder_free(&builder);
    tw_history_destroy(history);
    tw_layout_destroy(layout);
    return result == TW_OK ? "right" : err.message;
}

TEST(a_wrong_mirror_is_caught_and_named) {
    assert_contains(verdict_on((const uint32_t[]){1, 1 << 2, 3, 0}, 4), "right");
    assert_contains(verdict_on((const uint32_t[]){1, 1 << 2, 4, 0}, 4), "entity 5's Rifle");
    assert_contains(verdict_on((const uint32_t[]){1, 1 << 2, 3, 17}, 4), "entity 5's Rifle");
    assert_contains(verdict_on((const uint32_t[]){1, 0}, 2), "entity 5's Rifle");
    assert_contains(verdict_on((const uint32_t[]){1, 3 << 2, 3, 0, 9}, 5), "entity 5's Wallet");
    assert_contains(verdict_on((const uint32_t[]){2, 1 << 2, 3, 0}, 4), "entity 5's id");
    assert_contains(verdict_on(NULL, 0), "entity 5's id");
}

static tw_result profile_with(tw_allocator allocator, void *world) {
    tw_profiler *profiler;
    tw_profiler_desc desc = {.schema = &range_schema, .allocator = allocator};
    tw_result result = tw_profiler_create(&desc, &profiler, NULL);
    for (uint32_t tick = 0; tick < 3 && result == TW_OK; tick++) {
        pose(world, tick);
        result = tw_profiler_send(profiler, world, NULL);
    }
    tw_profiler_destroy(profiler);
    return result;
}

TEST(any_allocation_may_fail) {
    tw_world *world = open_range();
    fail_each_allocation(profile_with, world);
    tw_world_destroy(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_bit_is_accounted_for),
        cmocka_unit_test(changes_and_ranges_are_those_of_the_world),
        cmocka_unit_test(owner_only_fields_cost_only_an_owner),
        cmocka_unit_test(lost_ticks_are_not_checked_and_the_rest_are),
        cmocka_unit_test(a_tick_that_goes_back_starts_a_new_world),
        cmocka_unit_test(an_entity_that_fits_no_datagram_is_sent_and_counted),
        cmocka_unit_test(senseless_arguments_are_refused),
        cmocka_unit_test(a_wrong_mirror_is_caught_and_named),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
