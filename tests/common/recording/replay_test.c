#include "sample_match.h"

#include <tickwire/math.h>

static const sample_match rounds = {.ticks = 400, .world_ticks = 70, .lossy = true};

static uint64_t recorded_ticks(const sample_match *match) {
    uint64_t count = 0;
    for (tw_tick tick = 0; tick < FIRST_TICK + match->ticks; tick++)
        count += is_recorded(match, tick);
    return count;
}

/* Where a seek should arrive. */
static tw_tick landing(const sample_match *match, tw_tick tick) {
    while (tick > FIRST_TICK && !is_recorded(match, tick)) tick--;
    return tick > FIRST_TICK ? tick : FIRST_TICK;
}

TEST(a_match_plays_back_with_its_events_marks_and_levels) {
    tw_buffer bytes = record(&rounds);
    tw_replay *replay = open_bytes(&bytes);
    assert_null(tw_replay_current(replay));

    const tw_replay_info *info = tw_replay_get_info(replay);
    assert_int_equal(info->ticks, recorded_ticks(&rounds));
    assert_int_equal(info->first_tick, FIRST_TICK);
    assert_int_equal(info->last_tick, 404);
    assert_int_equal(info->tick_rate, TICK_RATE);
    assert_int_equal(info->size, bytes.size);
    assert_int_equal(info->metadata_count, 2);
    assert_string_equal(info->metadata[0].value, "quarry");

    assert_int_equal(check_playback(replay, &rounds), info->ticks);
    assert_int_equal(check_current(replay, &rounds), 404);
    assert_false(info->truncated || info->damaged || info->not_carried);
    tw_replay_close(replay);
    tw_buffer_free(&bytes);
}

TEST(it_needs_no_game_to_be_read) {
    const char *path = temp_path("plain.twr");
    const tw_recorder_desc desc = describe((tw_recorder_desc){.path = path, .wait_for_disk = true});
    assert_ok(record_into(&desc, &rounds));

    tw_replay *replay;
    assert_ok(tw_replay_open(&(tw_replay_desc){.path = path}, &replay, NULL));
    assert_ok(tw_replay_seek(replay, 9, NULL));

    const tw_world *mirror = tw_replay_mirror(replay);
    tw_type_id badge = tw_schema_find(tw_world_schema(mirror), "Badge");
    const tw_field *team = tw_type_field(tw_schema_type(tw_world_schema(mirror), badge), "team");
    char text[16];
    tw_field_print(team, tw_get(mirror, tw_entity_at(mirror, 1), badge), text, sizeof text);
    assert_string_equal(text, "Blue");
    tw_replay_close(replay);
}

TEST(nothing_is_stale_after_a_seek) {
    tw_buffer bytes = record(&rounds);
    tw_replay *replay = open_bytes(&bytes);

    uint64_t random = 7;
    for (int i = 0; i < 1000; i++) {
        tw_tick tick = tw_random_below(&random, 420);
        assert_ok(tw_replay_seek(replay, tick, NULL));
        assert_int_equal(check_current(replay, &rounds), landing(&rounds, tick));
        assert_true(tw_replay_current(replay)->jumped);
        assert_int_equal(tw_replay_current(replay)->event_count, 0);

        if (i % 2 || tw_replay_step(replay, NULL) != TW_OK) continue;
        assert_int_equal(landing(&rounds, check_current(replay, &rounds) - 1),
                         landing(&rounds, tick));
    }
    tw_replay_close(replay);
    tw_buffer_free(&bytes);
}

TEST(seeks_land_right_among_more_chunks_than_the_index_holds) {
    const sample_match match = {.ticks = 2500, .world_ticks = 900};
    tw_buffer bytes = {0};
    const tw_recorder_desc desc = describe(
        (tw_recorder_desc){.sink = buffer_sink(&bytes), .chunk_ms = 1, .wait_for_disk = true});
    assert_ok(record_into(&desc, &match));

    for (int cut = 0; cut <= 1; cut++) {
        bytes.size -= (size_t)cut;
        tw_replay *replay = open_bytes(&bytes);
        assert_int_equal(tw_replay_get_info(replay)->truncated, cut);
        for (tw_tick tick = 2504; tick > 13; tick -= 13) {
            assert_ok(tw_replay_seek(replay, tick, NULL));
            assert_int_equal(check_current(replay, &match), tick);
        }
        tw_replay_close(replay);
    }
    tw_buffer_free(&bytes);
}

static void count_call(void *count, const tw_observation *observation) {
    (void)observation;
    ++*(uint32_t *)count;
}

TEST(a_new_world_despawns_even_entities_whose_ids_return) {
    const sample_match match = {.ticks = 4, .world_ticks = 1};
    tw_buffer bytes = record(&match);
    tw_replay *replay = open_bytes(&bytes);
    tw_world *mirror = tw_replay_mirror(replay);
    assert_ok(tw_replay_step(replay, NULL));

    uint32_t despawns = 0;
    uint32_t entities = tw_entity_count(mirror);
    tw_entity local = tw_entity_create(mirror);
    const tw_observer_desc observer = {.on = TW_ON_DESPAWN, .call = count_call, .user = &despawns};
    assert_ok(tw_observer_add(mirror, &observer, NULL));

    assert_ok(tw_replay_step(replay, NULL));
    assert_true(tw_replay_current(replay)->jumped);
    assert_int_equal(despawns, entities);
    assert_true(tw_entity_exists(mirror, local));
    tw_replay_close(replay);
    tw_buffer_free(&bytes);
}

TEST(a_stream_plays_and_seeks_forward_only) {
    tw_buffer bytes = record(&rounds);
    tw_cursor cursor = {.data = bytes.data, .size = bytes.size};
    const tw_replay_desc desc = {.source = stream_source(&cursor), .schema = &sample_schema};
    tw_replay *replay;
    assert_ok(tw_replay_open(&desc, &replay, NULL));

    for (tw_tick tick = 0; tick < 300; tick += 11) {
        assert_ok(tw_replay_seek(replay, tick, NULL));
        assert_int_equal(check_current(replay, &rounds), landing(&rounds, tick));
    }
    assert_int_equal(tw_replay_seek(replay, 100, NULL), TW_ERR_ARGUMENT);
    assert_int_equal(tw_replay_list_events(replay, NULL, NULL, NULL), TW_ERR_ARGUMENT);

    assert_true(check_playback(replay, &rounds) > 0);
    const tw_replay_info *info = tw_replay_get_info(replay);
    assert_int_equal(info->ticks, recorded_ticks(&rounds));
    assert_int_equal(info->size, bytes.size);
    assert_false(info->truncated || info->damaged);
    tw_replay_close(replay);
    tw_buffer_free(&bytes);
}

static void sum_hits(void *sum, const tw_event *event) {
    const sample_hit *hit = sample_hit_from(event);
    if (hit) *(uint64_t *)sum += hit->amount;
}

static size_t read_so_far(void *user, uint64_t offset, void *out, size_t size) {
    const tw_buffer *written = user;
    if (offset >= written->size) return 0;
    if (size > written->size - offset) size = written->size - (size_t)offset;
    memcpy(out, written->data + offset, size);
    return size;
}

TEST(a_recording_can_be_followed_as_it_grows) {
    const sample_match match = {.ticks = 100, .world_ticks = 40, .lossy = true};
    tw_buffer bytes = record(&match), written = {.data = bytes.data};
    tw_replay_desc desc = {.source = {.read = read_so_far, .user = &written},
                           .schema = &sample_schema,
                           .follow = true};
    tw_replay *replay;
    while (tw_replay_open(&desc, &replay, NULL) != TW_OK) assert_true(++written.size < bytes.size);

    uint64_t ticks = 0;
    for (; written.size <= bytes.size; written.size++) {
        for (; tw_replay_step(replay, NULL) == TW_OK; ticks++) check_current(replay, &match);
        assert_int_equal(tw_replay_get_info(replay)->truncated, written.size < bytes.size);
    }
    assert_int_equal(ticks, recorded_ticks(&match));
    assert_int_equal(tw_replay_get_info(replay)->ticks, ticks);
    assert_int_equal(tw_replay_get_info(replay)->damaged, 0);
    tw_replay_close(replay);

    desc.source.size = bytes.size;
    assert_int_equal(tw_replay_open(&desc, &replay, NULL), TW_ERR_ARGUMENT);
    tw_buffer_free(&bytes);
}

TEST(events_are_listed_without_moving_the_mirror) {
    const sample_match match = {.ticks = 96};
    tw_buffer bytes = record(&match);
    tw_replay *replay = open_bytes(&bytes);
    assert_ok(tw_replay_seek(replay, 40, NULL));

    uint64_t sum = 0;
    assert_ok(tw_replay_list_events(replay, sum_hits, &sum, NULL));
    assert_int_equal(sum, (8 + 100) * 24 / 2);

    assert_int_equal(check_playback(replay, &match), 60);
    tw_replay_close(replay);
    tw_buffer_free(&bytes);
}

TEST(a_recording_with_no_ticks_opens) {
    tw_buffer bytes = record(&(sample_match){0});
    tw_replay *replay = open_bytes(&bytes);
    assert_int_equal(tw_replay_get_info(replay)->ticks, 0);
    assert_false(tw_replay_get_info(replay)->truncated);
    assert_int_equal(tw_replay_step(replay, NULL), TW_ERR_CLOSED);
    assert_int_equal(tw_replay_seek(replay, 3, NULL), TW_ERR_CLOSED);
    tw_replay_close(replay);
    tw_buffer_free(&bytes);
}

TEST(what_cannot_be_opened_is_named) {
    const struct {
        const char *path;
        tw_result result;
        const char *message;
    } cases[] = {
        {temp_path("absent.twr"), TW_ERR_NOT_FOUND, "absent.twr: No such file"},
        {temp_text("empty.twr", ""), TW_ERR_FORMAT, "empty.twr is not a Tickwire recording"},
        {temp_text("notes.txt", "Dear diary, today"), TW_ERR_FORMAT, "not a Tickwire recording"},
        {SOURCE_DIR, TW_ERR_IO, "Is a directory"},
        {NULL, TW_ERR_ARGUMENT, "one of a path, bytes and a source"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tw_replay *replay;
        tw_error err;
        assert_int_equal(tw_replay_open(&(tw_replay_desc){.path = cases[i].path}, &replay, &err),
                         cases[i].result);
        assert_contains(err.message, cases[i].message);
        assert_null(replay);
    }
}

static tw_result replay_everything(tw_allocator allocator, void *context) {
    const tw_buffer *bytes = context;
    const tw_replay_desc desc = {.bytes = bytes->data, .size = bytes->size, .allocator = allocator};
    tw_replay *replay;
    uint64_t sum = 0;

    tw_result result = tw_replay_open(&desc, &replay, NULL);
    if (result == TW_OK) result = tw_replay_seek(replay, 27, NULL);
    if (result == TW_OK) result = tw_replay_list_events(replay, sum_hits, &sum, NULL);
    if (result == TW_OK) result = tw_replay_seek(replay, 0, NULL);
    while (result == TW_OK) result = tw_replay_step(replay, NULL);
    if (result == TW_ERR_CLOSED) assert_int_equal(tw_replay_get_info(replay)->damaged, 0);
    tw_replay_close(replay);
    return result == TW_ERR_CLOSED ? TW_OK : result;
}

TEST(any_allocation_may_fail) {
    tw_buffer bytes = record(&(sample_match){.ticks = 30, .world_ticks = 20});
    fail_each_allocation(replay_everything, &bytes);
    tw_buffer_free(&bytes);
}

static void check_kept(const char *path) {
    const sample_match match = {.ticks = 100, .world_ticks = 40, .lossy = true};

    tw_replay *replay;
    assert_ok(
        tw_replay_open(&(tw_replay_desc){.path = path, .schema = &sample_schema}, &replay, NULL));
    assert_int_equal(check_playback(replay, &match), recorded_ticks(&match));
    assert_false(tw_replay_get_info(replay)->damaged || tw_replay_get_info(replay)->truncated);
    tw_replay_close(replay);
}

TEST(the_kept_recordings_still_play) {
    check_kept(SOURCE_DIR "/tests/formats/recording-1.twr");
    check_kept(SOURCE_DIR "/tests/formats/recording-2.twr");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_match_plays_back_with_its_events_marks_and_levels),
        cmocka_unit_test(it_needs_no_game_to_be_read),
        cmocka_unit_test(nothing_is_stale_after_a_seek),
        cmocka_unit_test(seeks_land_right_among_more_chunks_than_the_index_holds),
        cmocka_unit_test(a_new_world_despawns_even_entities_whose_ids_return),
        cmocka_unit_test(a_stream_plays_and_seeks_forward_only),
        cmocka_unit_test(a_recording_can_be_followed_as_it_grows),
        cmocka_unit_test(events_are_listed_without_moving_the_mirror),
        cmocka_unit_test(a_recording_with_no_ticks_opens),
        cmocka_unit_test(what_cannot_be_opened_is_named),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(the_kept_recordings_still_play),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
