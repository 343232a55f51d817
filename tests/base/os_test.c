#include "support/support.h"

#include "base/os.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

static void assert_file_is(const char *path, const char *text) {
    tw_buffer buffer = {0};
    assert_ok(tw_file_read(path, 100, &buffer, NULL));
    assert_string_equal(buffer.data, text);
    tw_buffer_free(&buffer);
}

TEST(a_file_is_replaced_only_when_asked) {
    const char *path = temp_path("kept");
    tw_error err;
    assert_ok(tw_file_write(path, "old", 3, 0, NULL));
    assert_int_equal(tw_file_write(path, "new", 3, 0, &err), TW_ERR_EXISTS);
    assert_contains(err.message, path);
    assert_file_is(path, "old");

    assert_ok(tw_file_write(path, "new", 3, TW_FILE_OVERWRITE | TW_FILE_PRIVATE, NULL));
    assert_file_is(path, "new");
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

TEST(a_full_disk_leaves_the_old_file_and_no_litter) {
    const char *path = temp_text("full", "old");
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max});
    tw_result result = tw_file_write(path, "much longer", 11, TW_FILE_OVERWRITE, NULL);
    setrlimit(RLIMIT_FSIZE, &before);

    assert_int_equal(result, TW_ERR_IO);
    assert_file_is(path, "old");
    assert_int_not_equal(run_command(NULL, "ls %s.*", path), 0);
}

TEST(what_is_no_plain_file_is_never_replaced) {
    const char *pipe = temp_path("pipe");
    assert_int_equal(mkfifo(pipe, 0600), 0);
    assert_int_equal(tw_file_write(pipe, "x", 1, TW_FILE_OVERWRITE, NULL), TW_ERR_IO);
}

TEST(reading_names_what_went_wrong) {
    tw_buffer buffer = {0};
    assert_int_equal(tw_file_read(temp_path("none"), 9, &buffer, NULL), TW_ERR_NOT_FOUND);
    assert_int_equal(tw_file_read(temp_path(""), 9, &buffer, NULL), TW_ERR_IO);
    assert_int_equal(tw_file_read(temp_text("four", "1234"), 3, &buffer, NULL), TW_ERR_LIMIT);
    assert_int_equal(buffer.size, 0);
    assert_ok(tw_file_read(temp_path("four"), 4, &buffer, NULL));
    tw_buffer_free(&buffer);
}

typedef struct grid {
    tw_jobs jobs;
    int cells[16][16];
} grid;

static void count_cell(void *row, uint32_t index) {
    ((int *)row)[index]++;
}

static void count_row(void *context, uint32_t index) {
    grid *self = context;
    self->jobs.run(self->jobs.user, count_cell, self->cells[index], 16);
}

static tw_result run_nested_jobs(tw_allocator allocator, void *context) {
    (void)context;
    grid self = {0};
    tw_result result = tw_jobs_start(3, &allocator, &self.jobs, NULL);
    if (result != TW_OK) return result;

    for (int round = 0; round < 50; round++) self.jobs.run(self.jobs.user, count_row, &self, 16);
    for (int i = 0; i < 256; i++) assert_int_equal(self.cells[i / 16][i % 16], 50);
    tw_jobs_stop(&self.jobs);
    return TW_OK;
}

TEST(each_job_runs_once_even_when_nested) {
    fail_each_allocation(run_nested_jobs, NULL);
}

TEST(stop_signals_are_counted) {
    tw_catch_stop_signals();
    raise(SIGTERM);
    raise(SIGINT);
    assert_int_equal(tw_stop_signals(), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_replaced_only_when_asked),
        cmocka_unit_test(a_full_disk_leaves_the_old_file_and_no_litter),
        cmocka_unit_test(what_is_no_plain_file_is_never_replaced),
        cmocka_unit_test(reading_names_what_went_wrong),
        cmocka_unit_test(each_job_runs_once_even_when_nested),
        cmocka_unit_test(stop_signals_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
