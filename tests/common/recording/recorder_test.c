#include "sample_match.h"

#include "base/memory.h"

#include <tickwire/platform.h>

/* Takes a few bytes at a time, until it is full. While it is stalled, it does not return. */
typedef struct disk {
    tw_buffer bytes;
    size_t room;
    atomic_bool stalled;
} disk;

static size_t write_to_disk(void *user, const void *bytes, size_t size) {
    disk *to = user;
    while (to->stalled) tw_sleep_until(tw_now_ns() + TW_MILLISECOND);

    size = TW_MIN(TW_MIN(size, 50), to->room - to->bytes.size);
    tw_put_bytes(&to->bytes, bytes, size);
    return size;
}

typedef struct recorded_world {
    tw_world *world;
    tw_recorder *recorder;
} recorded_world;

static recorded_world begin(tw_recorder_desc desc) {
    recorded_world opened;
    desc = describe(desc);
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &sample_schema}, &opened.world, NULL));
    assert_ok(tw_recorder_open(&desc, &opened.recorder, NULL));
    return opened;
}

static tw_result end(recorded_world *opened, tw_error *err) {
    tw_world_destroy(opened->world);
    return tw_recorder_close(opened->recorder, err);
}

static uint64_t play(tw_buffer *bytes, const sample_match *match, bool truncated) {
    tw_replay *replay = open_bytes(bytes);
    uint64_t ticks = check_playback(replay, match);
    assert_int_equal(tw_replay_get_info(replay)->truncated, truncated);
    assert_int_equal(tw_replay_get_info(replay)->damaged, 0);
    tw_replay_close(replay);
    tw_buffer_free(bytes);
    return ticks;
}

TEST(a_full_disk_gives_one_error_and_all_that_was_written_plays) {
    const sample_match match = {.ticks = 1000};
    disk small = {.room = 3000};
    recorded_world live =
        begin((tw_recorder_desc){.sink = {write_to_disk, &small}, .wait_for_disk = true});

    int errors = 0;
    for (tw_tick tick = FIRST_TICK; is_recorded(&match, tick); tick++) {
        tw_result result = record_tick(live.recorder, live.world, &match, tick);
        assert_true(result == TW_OK || result == TW_ERR_IO);
        errors += result != TW_OK;
    }
    uint64_t written = tw_recorder_get_stats(live.recorder).ticks_written;
    assert_ok(end(&live, NULL));

    assert_int_equal(errors, 1);
    assert_true(written >= CHUNK_TICKS);
    assert_int_equal(play(&small.bytes, &match, true), written);
}

TEST(a_disk_that_fills_at_any_moment_is_reported) {
    const sample_match match = {.ticks = 20};
    tw_buffer whole = record(&match);
    for (size_t room = 0; room < whole.size; room += 37) {
        disk small = {.room = room};
        const tw_recorder_desc desc = describe((tw_recorder_desc){.sink = {write_to_disk, &small}});
        assert_int_equal(record_into(&desc, &match), TW_ERR_IO);
        tw_buffer_free(&small.bytes);
    }
    tw_buffer_free(&whole);
}

/* Memory also grows while the encode thread waits for a core, but not for ever. So the match is
 * doubled until a doubling takes next to none. */
TEST(a_stalled_disk_neither_stalls_ticks_nor_grows_memory) {
    enum { MAX_TICKS = 512000 };
    sample_match match = {.ticks = 1000, .world_ticks = 1000};
    test_heap heap = {0};
    disk slow = {.room = SIZE_MAX};
    recorded_world live = begin(
        (tw_recorder_desc){.sink = {write_to_disk, &slow}, .allocator = heap_allocator(&heap)});
    slow.stalled = true;

    tw_tick tick = FIRST_TICK;
    for (size_t before = 0;; before = heap.live_bytes, match.ticks *= 2) {
        for (; is_recorded(&match, tick); tick++)
            assert_ok(record_tick(live.recorder, live.world, &match, tick));
        if (heap.live_bytes < before + 4096) break;
        assert_true(match.ticks < MAX_TICKS);
    }
    uint64_t dropped = tw_recorder_get_stats(live.recorder).ticks_dropped;
    assert_true(dropped >= match.ticks - 16 * CHUNK_TICKS);

    tw_error err;
    slow.stalled = false;
    assert_int_equal(end(&live, &err), TW_ERR_LIMIT);
    assert_contains(err.message, "fell behind");
    assert_int_equal(play(&slow.bytes, &match, false), match.ticks - dropped);
}

TEST(closing_gives_up_on_a_disk_that_stays_stalled) {
    static disk stuck = {.room = SIZE_MAX}; /* the stalled call outlasts the recorder */
    const sample_match match = {.ticks = 500};
    test_heap heap = {0};
    recorded_world live = begin((tw_recorder_desc){
        .sink = {write_to_disk, &stuck}, .timeout_ms = 200, .allocator = heap_allocator(&heap)});
    stuck.stalled = true;
    for (tw_tick tick = FIRST_TICK; is_recorded(&match, tick); tick++)
        assert_ok(record_tick(live.recorder, live.world, &match, tick));

    assert_false(tw_recorder_finish(live.recorder));
    assert_int_equal(tw_recorder_begin_world(live.recorder, NULL, 0, NULL), TW_ERR_CLOSED);
    tw_error err;
    assert_int_equal(end(&live, &err), TW_ERR_IO);
    assert_contains(err.message, "blocked");
    assert_int_equal(heap.live_bytes, 0);
    stuck.stalled = false;
}

static void await_written(const tw_recorder *recorder, uint64_t ticks) {
    uint64_t deadline_ns = tw_now_ns() + 60 * TW_SECOND;
    while (tw_recorder_get_stats(recorder).ticks_written < ticks) {
        assert_true(tw_now_ns() < deadline_ns);
        tw_sleep_until(tw_now_ns() + TW_MILLISECOND);
    }
}

TEST(under_two_seconds_are_ever_held_back_from_the_disk) {
    const sample_match match = {.ticks = 100};
    recorded_world live = begin((tw_recorder_desc){.path = temp_path("growing.twr")});
    for (tw_tick count = 1; count <= match.ticks; count++) {
        assert_ok(record_tick(live.recorder, live.world, &match, FIRST_TICK + count - 1));
        if (count >= 2 * TICK_RATE) await_written(live.recorder, count - 2 * TICK_RATE + 1);
    }
    assert_ok(end(&live, NULL));
}

TEST(a_flush_writes_a_chunk_that_is_not_full) {
    const sample_match match = {.ticks = 3};
    const char *path = temp_path("flushed.twr");
    recorded_world live = begin((tw_recorder_desc){.path = path});
    for (tw_tick tick = FIRST_TICK; is_recorded(&match, tick); tick++)
        assert_ok(record_tick(live.recorder, live.world, &match, tick));

    tw_recorder_flush(live.recorder);
    await_written(live.recorder, 1);

    tw_replay *replay;
    assert_ok(
        tw_replay_open(&(tw_replay_desc){.path = path, .schema = &sample_schema}, &replay, NULL));
    assert_true(tw_replay_get_info(replay)->truncated);
    assert_int_equal(tw_replay_get_info(replay)->size,
                     tw_recorder_get_stats(live.recorder).bytes_written);
    assert_int_equal(check_playback(replay, &match), 3);
    tw_replay_close(replay);
    assert_ok(end(&live, NULL));
}

TEST(events_after_the_last_tick_are_kept) {
    tw_buffer bytes = {0};
    recorded_world live = begin((tw_recorder_desc){.sink = buffer_sink(&bytes)});
    assert_ok(tw_recorder_write(live.recorder, live.world, true, NULL));
    assert_ok(tw_recorder_add_event(live.recorder, &(tw_event){.type = SAMPLE_HIT}, NULL));
    assert_ok(end(&live, NULL));

    tw_replay *replay = open_bytes(&bytes);
    assert_ok(tw_replay_step(replay, NULL));
    assert_int_equal(tw_replay_current(replay)->event_count, 1);
    tw_replay_close(replay);
    tw_buffer_free(&bytes);
}

TEST(server_only_data_leaves_no_trace) {
    tw_buffer one = record(&(sample_match){.ticks = 50, .secret = 1});
    tw_buffer other = record(&(sample_match){.ticks = 50, .secret = 0xC0FFEE});
    assert_int_equal(one.size, other.size);
    assert_memory_equal(one.data, other.data, one.size);

    tw_replay *replay = open_bytes(&one);
    char schema[2048];
    tw_schema_print(tw_replay_get_info(replay)->schema, 0, schema, sizeof schema);
    assert_contains(schema, "serial");
    assert_lacks(schema, "secret");
    assert_lacks(schema, "Whisper");
    tw_replay_close(replay);
    tw_buffer_free(&one);
    tw_buffer_free(&other);
}

TEST(a_file_is_dated_and_overwritten_only_on_request) {
    tw_recorder_desc desc = {.schema = &sample_schema, .path = temp_text("taken.twr", "precious")};
    tw_recorder *recorder;
    tw_error err;
    assert_int_equal(tw_recorder_open(&desc, &recorder, &err), TW_ERR_EXISTS);
    assert_contains(err.message, "taken.twr");
    char *text = read_file(desc.path, NULL);
    assert_string_equal(text, "precious");
    free(text);

    desc.overwrite = true;
    assert_ok(tw_recorder_open(&desc, &recorder, NULL));
    assert_ok(tw_recorder_close(recorder, NULL));

    tw_replay *replay;
    assert_ok(tw_replay_open(&(tw_replay_desc){.path = desc.path}, &replay, NULL));
    assert_int_equal(tw_replay_get_info(replay)->tick_rate, 60);
    assert_string_equal(tw_replay_get_info(replay)->metadata[0].key, "date");
    assert_contains(tw_replay_get_info(replay)->metadata[0].value, "Z");
    tw_replay_close(replay);
}

TEST(misuse_is_refused_and_spoils_nothing) {
    tw_recorder *recorder;
    tw_buffer bytes = {0};
    const tw_recorder_desc wrong[] = {
        {.sink = buffer_sink(&bytes)},
        {.schema = &sample_schema},
        {.schema = &sample_schema, .sink = buffer_sink(&bytes), .metadata_count = 1},
    };
    for (size_t i = 0; i < TW_COUNT(wrong); i++)
        assert_int_equal(tw_recorder_open(&wrong[i], &recorder, NULL), TW_ERR_ARGUMENT);
    const tw_recorder_desc nowhere = {.schema = &sample_schema, .path = temp_path("no/such.twr")};
    assert_int_equal(tw_recorder_open(&nowhere, &recorder, NULL), TW_ERR_IO);

    const sample_match match = {.ticks = 2};
    recorded_world live = begin((tw_recorder_desc){.sink = buffer_sink(&bytes)});
    tw_world *stranger;
    tw_error err;
    assert_ok(tw_world_create(&(tw_world_desc){0}, &stranger, NULL));
    assert_ok(record_tick(live.recorder, live.world, &match, FIRST_TICK));
    assert_int_equal(tw_recorder_write(live.recorder, live.world, true, &err), TW_ERR_ARGUMENT);
    assert_contains(err.message, "tick 5 after tick 5");
    assert_int_equal(tw_recorder_write(live.recorder, stranger, true, NULL), TW_ERR_ARGUMENT);
    assert_int_equal(tw_recorder_add_event(live.recorder, &(tw_event){.type = SAMPLE_BODY}, NULL),
                     TW_ERR_ARGUMENT);
    assert_ok(record_tick(live.recorder, live.world, &match, FIRST_TICK + 1));

    assert_ok(end(&live, NULL));
    assert_int_equal(play(&bytes, &match, false), 2);
    tw_world_destroy(stranger);
}

static tw_result record_a_little(tw_allocator allocator, void *context) {
    tw_buffer bytes = {0};
    const tw_recorder_desc desc = describe((tw_recorder_desc){
        .sink = buffer_sink(&bytes), .wait_for_disk = true, .allocator = allocator});
    tw_result result = record_into(&desc, context);
    if (result == TW_OK) assert_int_equal(play(&bytes, context, false), 20);
    tw_buffer_free(&bytes);
    return result;
}

TEST(any_allocation_may_fail) {
    fail_each_allocation(record_a_little, &(sample_match){.ticks = 20, .world_ticks = 12});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_disk_gives_one_error_and_all_that_was_written_plays),
        cmocka_unit_test(a_disk_that_fills_at_any_moment_is_reported),
        cmocka_unit_test(a_stalled_disk_neither_stalls_ticks_nor_grows_memory),
        cmocka_unit_test(closing_gives_up_on_a_disk_that_stays_stalled),
        cmocka_unit_test(under_two_seconds_are_ever_held_back_from_the_disk),
        cmocka_unit_test(a_flush_writes_a_chunk_that_is_not_full),
        cmocka_unit_test(events_after_the_last_tick_are_kept),
        cmocka_unit_test(server_only_data_leaves_no_trace),
        cmocka_unit_test(a_file_is_dated_and_overwritten_only_on_request),
        cmocka_unit_test(misuse_is_refused_and_spoils_nothing),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
