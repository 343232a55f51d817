/* An old recording in a newer game. */
#include "sample_match.h"

/* The sample's schema with fields added, removed, reordered and widened. */
static const char grown[] =
    "enum Team { Yellow, Green, Blue, Red }\n"
    "event Hit { u64 amount  bool critical [default = true]  entity victim }\n"
    "component Mana { u8 points }\n"
    "tag Shielded\n"
    "component Weapon { i32 ammo }\n"
    "component Badge { u16 bag[..8]  entity ally  Team team  string name [max = 63] }\n"
    "component Body { i64 serial  u8 armour [default = 7]\n"
    "                 vec2 at [min = -4096, max = 4096, step = 0.1] }\n";

static const char shrunk[] =
    "enum Team { Green, Red }\n"
    "component Body { i8 serial [min = -5]  f64 heat  u8 \"at.x\" [max = 2]\n"
    "                 f32 \"at.y\" [min = -0.5, max = 1, step = 0.5] }\n"
    "component Badge { string name [max = 2]  Team team [default = Red]\n"
    "                  bool ally  u8 bag[..1] }\n"
    "component Weapon { u8 ammo [server_only] }\n"
    "event Shielded { bool on }\n";

typedef struct update {
    tw_buffer bytes;
    tw_schema *schema;
    tw_replay *replay;
    test_log log;
} update;

static tw_result open_in(update *game, tw_allocator allocator) {
    const tw_replay_desc desc = {.bytes = game->bytes.data,
                                 .size = game->bytes.size,
                                 .schema = game->schema,
                                 .allocator = allocator,
                                 .logger = log_collector(&game->log)};
    return tw_replay_open(&desc, &game->replay, NULL);
}

static void begin(update *game, const char *schema) {
    tw_error err;
    *game = (update){.bytes = record(&(sample_match){.ticks = 60})};
    if (tw_schema_parse(schema, strlen(schema), "new", NULL, &game->schema, &err) != TW_OK)
        fail_msg("%s", err.message);
    assert_ok(open_in(game, (tw_allocator){0}));
}

static void end(update *game) {
    tw_replay_close(game->replay);
    tw_schema_destroy(game->schema);
    tw_buffer_free(&game->bytes);
}

static void check_value(const tw_type *type, const void *value, const char *field,
                        const char *expected) {
    char text[64];
    assert_non_null(value);
    tw_field_print(tw_type_field(type, field), value, text, sizeof text);
    assert_string_equal(text, expected);
}

static void check_field(const tw_world *world, uint32_t index, const char *component,
                        const char *field, const char *expected) {
    tw_type_id id = tw_schema_find(tw_world_schema(world), component);
    check_value(tw_schema_type(tw_world_schema(world), id),
                tw_get(world, tw_entity_at(world, index), id), field, expected);
}

/* Every field that both have prints the same. */
static void check_entity(const tw_world *old, const tw_world *new, tw_entity entity) {
    assert_true(tw_entity_exists(new, entity));
    for (tw_type_id id = SAMPLE_BODY; id <= SAMPLE_SHIELDED; id++) {
        const tw_type *type = tw_schema_type(&sample_schema, id);
        tw_type_id new_id = tw_schema_find(tw_world_schema(new), type->name);
        assert_int_equal(tw_has(new, entity, new_id), tw_has(old, entity, id));

        for (uint32_t i = 0; tw_has(old, entity, id) && i < type->field_count; i++) {
            const char *name = type->fields[i].name;
            if (strcmp(name, "heat") == 0 || strcmp(name, "secret") == 0) continue;
            char text[64];
            tw_field_print(&type->fields[i], tw_get(old, entity, id), text, sizeof text);
            check_field(new, tw_entity_index(entity), type->name, name, text);
        }
    }
}

TEST(an_old_recording_gives_the_same_values_in_a_grown_schema) {
    update game;
    begin(&game, grown);
    assert_string_equal(game.log.text, "the field Body.heat is gone\nthe type Chat is gone\n");
    assert_int_equal(tw_replay_get_info(game.replay)->not_carried, 2);

    tw_world *old;
    const tw_world *new = tw_replay_mirror(game.replay);
    assert_ok(
        tw_world_create(&(tw_world_desc){.schema = &sample_schema, .mirror = true}, &old, NULL));
    for (tw_tick i = 0; i < 120; i++) {
        assert_ok(i < 60 ? tw_replay_step(game.replay, NULL)
                         : tw_replay_seek(game.replay, i * 7 % 60, NULL));
        assert_ok(set_state_at(old, tw_world_tick(new), 0));
        assert_int_equal(tw_entity_count(new), tw_entity_count(old));
        for (tw_query query = tw_query_begin(old, &(tw_query_desc){0}); tw_query_next(&query);)
            check_entity(old, new, query.entity);
    }

    assert_ok(tw_replay_seek(game.replay, 11, NULL));
    assert_ok(tw_replay_step(game.replay, NULL));
    check_field(new, 0, "Body", "armour", "7");

    const tw_replay_tick *tick = tw_replay_current(game.replay);
    assert_int_equal(tick->event_count, 1);
    const tw_type *hit = tw_schema_type(game.schema, tick->events[0].type);
    check_value(hit, tick->events[0].value, "amount", "12");
    check_value(hit, tick->events[0].value, "critical", "1");
    tw_world_destroy(old);
    end(&game);
}

TEST(what_a_shrunk_schema_cannot_hold_is_named_and_cut_to_fit) {
    update game;
    begin(&game, shrunk);
    const char *const warnings[] = {
        "Body.serial is narrower",     "Body.at.x is narrower", "Body.at.y is narrower",
        "Badge.name is narrower",      "Badge.team has lost",   "Badge.ally is of another kind",
        "Badge.bag[2] is gone",        "Weapon.ammo is gone",   "type Shielded has another role",
        "Badge.bag.count is narrower", "type Hit is gone",
    };
    for (size_t i = 0; i < sizeof warnings / sizeof *warnings; i++)
        assert_contains(game.log.text, warnings[i]);
    assert_lacks(game.log.text, "heat");

    const tw_world *world = tw_replay_mirror(game.replay);
    assert_ok(tw_replay_seek(game.replay, 15, NULL));
    check_field(world, 1, "Body", "serial", "-5");
    check_field(world, 1, "Body", "at.x", "2");
    check_field(world, 1, "Body", "at.y", "-0.5");
    check_field(world, 63, "Body", "heat", "0.0625");
    check_field(world, 1, "Badge", "name", "no");
    check_field(world, 1, "Badge", "team", "Red");
    check_field(world, 70000, "Badge", "team", "Green");
    check_field(world, 1, "Badge", "bag.count", "1");
    end(&game);
}

static tw_result play_a_little(tw_allocator allocator, void *context) {
    update *game = context;
    game->log.text[0] = '\0';
    tw_result result = open_in(game, allocator);
    if (result == TW_OK) result = tw_replay_seek(game->replay, 8, NULL);
    tw_replay_close(game->replay);
    game->replay = NULL;
    return result;
}

TEST(any_allocation_may_fail) {
    update game;
    begin(&game, grown);
    tw_replay_close(game.replay);
    fail_each_allocation(play_a_little, &game);
    end(&game);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_old_recording_gives_the_same_values_in_a_grown_schema),
        cmocka_unit_test(what_a_shrunk_schema_cannot_hold_is_named_and_cut_to_fit),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
