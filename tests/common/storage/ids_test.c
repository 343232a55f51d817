#include "support/support.h"

#include "keep.h"

#include <signal.h>
#include <sys/wait.h>
#include <tickwire/storage.h>
#include <unistd.h>

#define YEAR_2030_MS UINT64_C(1893456000000)

static uint64_t read_clock(void *user) {
    return *(uint64_t *)user;
}

static tw_ids *create(tw_ids_desc desc) {
    tw_ids *ids;
    assert_ok(tw_ids_create(&desc, &ids, NULL));
    return ids;
}

static uint64_t next(tw_ids *ids) {
    uint64_t id;
    assert_ok(tw_ids_next(ids, &id, NULL));
    return id;
}

TEST(timed_ids_rise_through_bursts_and_a_clock_that_steps_back) {
    uint64_t now = YEAR_2030_MS, last = 0;
    tw_ids *ids = create((tw_ids_desc){true, 517, .clock_ms = read_clock, .user = &now});
    for (int i = 1; i < 30000; i++) {
        if (i % 10000 == 0) now -= 3600000;
        uint64_t id = next(ids);
        assert_true(id > last);
        assert_int_equal(id >> 12 & 1023, 517); /* so no other node can make it */
        if (i == 1) assert_int_equal(id >> 22, YEAR_2030_MS - UINT64_C(1577836800000));
        last = id;
    }

    now = UINT64_MAX;
    assert_int_equal(tw_ids_next(ids, &last, NULL), TW_ERR_LIMIT);
    tw_ids_destroy(ids);
}

TEST(with_a_file_timed_ids_survive_a_restart_with_the_clock_set_back) {
    uint64_t now = YEAR_2030_MS;
    const tw_ids_desc desc = {true, 1, temp_path("timed"), read_clock, &now, .reserved = {0}};
    tw_ids *ids = create(desc);
    uint64_t before = next(ids);
    tw_ids_destroy(ids);

    now -= 60000;
    ids = create(desc);
    assert_true(next(ids) > before);
    tw_ids_destroy(ids);
}

TEST(a_counter_never_repeats_after_a_crash) {
    const tw_ids_desc desc = {.path = temp_path("counter")};
    for (int issued = 1; issued < 10000; issued *= 9) {
        int ends[2];
        assert_int_equal(pipe(ends), 0);
        pid_t pid = fork();
        if (pid == 0) {
            tw_ids *ids = create(desc);
            uint64_t id = 0;
            for (int i = 0; i < issued; i++) id = next(ids);
            if (write(ends[1], &id, sizeof id) > 0) raise(SIGKILL);
            _exit(1);
        }

        uint64_t last;
        assert_int_equal(read(ends[0], &last, sizeof last), sizeof last);
        waitpid(pid, NULL, 0);
        tw_ids *ids = create(desc);
        assert_true(next(ids) > last);
        tw_ids_destroy(ids);
    }
}

TEST(links_share_one_counter) {
    const char *const names[] = {"symbolic", "linked", "hard"};
    assert_int_equal(symlink("linked", temp_path("symbolic")), 0);
    uint64_t last = 0;
    for (int i = 0; i < 9; i++) {
        tw_ids *ids = create((tw_ids_desc){.path = temp_path(names[i % 3])});
        uint64_t id = next(ids);
        assert_true(id > last);
        last = id;
        tw_ids_destroy(ids);
        if (i == 0) assert_int_equal(link(temp_path("linked"), temp_path("hard")), 0);
    }
}

TEST(two_counters_on_one_file_never_meet) {
    const tw_ids_desc desc = {.path = temp_path("both")};
    tw_ids *both[] = {create(desc), create(desc)};
    static bool seen[1 << 15];
    for (int i = 0; i < 20000; i++) {
        uint64_t id = next(both[i % 2]);
        assert_true(id < sizeof seen && !seen[id]);
        seen[id] = true;
    }
    tw_ids_destroy(both[0]);
    tw_ids_destroy(both[1]);
}

TEST(the_kept_counter_of_version_1_goes_on_and_damage_is_refused) {
    size_t size;
    char *bytes = read_file(SOURCE_DIR "/tests/formats/ids-1.twids", &size);
    tw_ids_desc desc = {.path = temp_path("kept")};
    tw_ids *ids;
    for (size_t at = 0; at < size; at++) {
        bytes[at] ^= 1;
        write_file(desc.path, bytes, size);
        assert_int_not_equal(tw_ids_create(&desc, &ids, NULL), TW_OK);
        bytes[at] ^= 1;
    }

    write_file(desc.path, bytes, size);
    ids = create(desc);
    assert_int_equal(next(ids), 4097);
    tw_ids_destroy(ids);
    free(bytes);

    desc.timed = true;
    assert_int_equal(tw_ids_create(&desc, &ids, NULL), TW_ERR_ARGUMENT);
    assert_int_equal(tw_ids_create(&(tw_ids_desc){0}, &ids, NULL), TW_ERR_ARGUMENT);
    assert_int_equal(tw_ids_create(&(tw_ids_desc){.timed = true, .node = 1024}, &ids, NULL),
                     TW_ERR_ARGUMENT);
}

TEST(an_entity_is_found_by_its_durable_id) {
    tw_world *world;
    tw_index *index;
    tw_ids *ids = create((tw_ids_desc){.timed = true});
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &keep_schema}, &world, NULL));
    const tw_index_desc by_id = {.component = KEEP_LABEL, .field = "durable"};
    assert_ok(tw_index_create(world, &by_id, &index, NULL));

    tw_entity entities[100];
    for (int i = 0; i < 100; i++) {
        entities[i] = tw_entity_create(world);
        assert_ok(keep_label_set(world, entities[i], (keep_label){.durable = next(ids)}));
    }
    assert_ok(tw_index_update(index));
    for (int i = 0; i < 100; i++) {
        keep_label wanted = {.durable = keep_label_get(world, entities[i])->durable};
        tw_entities found = tw_index_find(index, &wanted);
        assert_true(found.count == 1 && found.items[0] == entities[i]);
    }
    tw_index_destroy(index);
    tw_world_destroy(world);
    tw_ids_destroy(ids);
}

static tw_result draw_one(tw_allocator allocator, void *path) {
    tw_ids *ids;
    uint64_t id;
    tw_result result =
        tw_ids_create(&(tw_ids_desc){.path = path, .allocator = allocator}, &ids, NULL);
    if (result == TW_OK) result = tw_ids_next(ids, &id, NULL);
    tw_ids_destroy(ids);
    return result;
}

TEST(a_failed_allocation_is_an_error) {
    assert_ok(draw_one((tw_allocator){0}, (char *)temp_path("short")));
    fail_each_allocation(draw_one, (char *)temp_path("short"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timed_ids_rise_through_bursts_and_a_clock_that_steps_back),
        cmocka_unit_test(with_a_file_timed_ids_survive_a_restart_with_the_clock_set_back),
        cmocka_unit_test(a_counter_never_repeats_after_a_crash),
        cmocka_unit_test(links_share_one_counter),
        cmocka_unit_test(two_counters_on_one_file_never_meet),
        cmocka_unit_test(the_kept_counter_of_version_1_goes_on_and_damage_is_refused),
        cmocka_unit_test(an_entity_is_found_by_its_durable_id),
        cmocka_unit_test(a_failed_allocation_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
