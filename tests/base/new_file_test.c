/* Writing files: links, modes, locks, and a writer that is blocked. */
#include "support/support.h"

#include "base/file_writer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHELL(line) assert_int_equal(run_command(NULL, "cd %s && %s", temp_path(""), line), 0)

static void assert_holds(const char *name, const char *text) {
    char *content = read_file(temp_path(name), NULL);
    assert_string_equal(content, text);
    free(content);
}

TEST(every_spelling_of_a_path_is_one_file_before_and_after_it_is_made) {
    SHELL("mkdir -p s/sub && ln -s s alias && ln -s ../x s/sub/up && ln -s $PWD/s/sub/up chain");
    const char *const spellings[] = {"s/./x", "s//x", "s/sub/../x", "alias/x", "s/sub/up", "chain"};
    for (int made = 0; made < 2; made++) {
        for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
            assert_true(tw_file_same(temp_path("s/x"), temp_path(spellings[i])));
            assert_false(tw_file_same(temp_path("s/y"), temp_path(spellings[i])));
            assert_false(tw_file_same(temp_path("s/sub/x"), temp_path(spellings[i])));
        }
        SHELL("touch s/x");
    }
    SHELL("ln s/x hard");
    assert_true(tw_file_same(temp_path("hard"), temp_path("chain")));
}

TEST(a_link_is_followed_and_the_mode_is_kept) {
    SHELL("mkdir real && ln -s real/file link && ln -s loop loop");
    assert_ok(tw_file_check_writable(temp_path("link"), 0, NULL));
    assert_ok(tw_file_write(temp_path("link"), "old", 3, 0, NULL));
    SHELL("chmod 640 real/file");
    assert_ok(tw_file_write(temp_path("link"), "new", 3, TW_FILE_OVERWRITE, NULL));
    assert_holds("real/file", "new");
    SHELL("test -L link && test $(stat -c %a real/file) = 640 && test $(ls real) = file");
    assert_int_equal(tw_file_write(temp_path("loop"), "", 0, TW_FILE_OVERWRITE, NULL), TW_ERR_IO);
}

TEST(the_longest_name_can_be_written) {
    char name[256] = "";
    memset(name, 'n', sizeof name - 1);
    assert_ok(tw_file_write(temp_path(name), "x", 1, 0, NULL));
    assert_holds(name, "x");
}

static tw_new_file *publish_over(const char *path) {
    tw_new_file *file;
    assert_ok(tw_new_file_create(path, TW_FILE_OVERWRITE, &file, NULL));
    assert_ok(tw_new_file_write(file, "new", 3, NULL));
    assert_ok(tw_new_file_publish(file, NULL));
    return file;
}

TEST(a_growing_file_keeps_the_old_one_until_it_is_committed) {
    const char *path = temp_text("growing", "old");
    tw_new_file *file = publish_over(path);
    assert_holds("growing", "new");
    SHELL("grep -qx old growing.*.old");

    tw_error err;
    assert_int_equal(tw_file_write(path, "x", 1, TW_FILE_OVERWRITE, &err), TW_ERR_IO);
    assert_contains(err.message, "still being written");

    tw_new_file_close(file);
    assert_holds("growing", "old");
    SHELL("grep -qx new growing.*.part && rm growing.*.part");

    file = publish_over(path);
    assert_ok(tw_new_file_sync(file, NULL));
    assert_ok(tw_new_file_commit(file, NULL));
    tw_new_file_close(file);
    assert_holds("growing", "new");
    SHELL("test $(ls growing*) = growing");
}

TEST(a_claim_holds_through_links_and_leaves_nothing) {
    SHELL("ln -s claimed to-claimed");
    tw_file_claim *first, *second;
    assert_ok(tw_file_claim_take(temp_path("claimed"), &first, NULL));
    assert_int_equal(tw_file_claim_take(temp_path("to-claimed"), &second, NULL), TW_ERR_IO);
    assert_int_equal(tw_file_check_writable(temp_path("to-claimed"), 0, NULL), TW_ERR_IO);
    tw_file_claim_release(first);

    assert_ok(tw_file_claim_take(temp_path("to-claimed"), &second, NULL));
    tw_file_claim_release(second);
    SHELL("! ls claimed*");
}

TEST(a_report_replaces_only_a_report) {
    const char *path = temp_text("notes", "my notes");
    assert_int_equal(tw_report_check(path, false, NULL), TW_ERR_EXISTS);
    assert_int_equal(tw_report_write(path, "{}", false, NULL), TW_ERR_EXISTS);
    assert_ok(tw_report_write(path, "{}", true, NULL));
    assert_ok(tw_report_write(path, "{ }", false, NULL));
    assert_holds("notes", "{ }");
}

TEST(offsets_have_64_bits) {
    FILE *file;
    assert_ok(tw_file_open_temporary(&file, NULL));
    assert_true(tw_file_seek(file, INT64_C(5) << 30, SEEK_SET));
    assert_true(tw_file_tell(file) == INT64_C(5) << 30);
    fclose(file);
}

static bool opens_safely(const char *path) {
    bool inherited[64];
    for (int i = 0; i < 64; i++) inherited[i] = fcntl(i, F_GETFD) == 0;
    for (int i = 0; i < 3; i++) close(i);

    FILE *reading, *temporary;
    tw_new_file *writing;
    tw_file_claim *claim;
    if (tw_file_open(path, &reading, NULL) || tw_file_open_temporary(&temporary, NULL) ||
        tw_new_file_create(path, TW_FILE_OVERWRITE, &writing, NULL) ||
        tw_file_claim_take(path, &claim, NULL))
        return false;

    for (int i = 0; i < 64; i++) {
        struct stat status;
        if (i < 3 && fstat(i, &status) == 0 && S_ISREG(status.st_mode)) return false;
        if (fcntl(i, F_GETFD) == 0 && !inherited[i]) return false;
    }
    return true;
}

TEST(no_file_becomes_a_standard_stream_or_passes_to_a_child) {
    const char *path = temp_text("opened", "x");
    pid_t pid = fork();
    if (pid == 0) _exit(!opens_safely(path));
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, 0);
}

TEST(a_pipe_that_blocks_is_given_up) {
    static const char bytes[1 << 20];
    const _Atomic uint32_t timeout_ms = 200;
    const tw_file_writer_desc desc = {
        .path = temp_path("pipe"), .flags = TW_FILE_ALLOW_PIPE, .timeout_ms = &timeout_ms};
    assert_int_equal(mkfifo(desc.path, 0600), 0);

    int reader = -1;
    for (int opened = 0; opened < 2; opened++) {
        if (opened) reader = open(desc.path, O_RDONLY | O_NONBLOCK);
        tw_error err;
        assert_int_equal(tw_file_writer_run(&desc, bytes, sizeof bytes, &err), TW_ERR_IO);
        assert_contains(err.message, "it is blocked");
    }
    close(reader);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_path_is_one_file_before_and_after_it_is_made),
        cmocka_unit_test(a_link_is_followed_and_the_mode_is_kept),
        cmocka_unit_test(the_longest_name_can_be_written),
        cmocka_unit_test(a_growing_file_keeps_the_old_one_until_it_is_committed),
        cmocka_unit_test(a_claim_holds_through_links_and_leaves_nothing),
        cmocka_unit_test(a_report_replaces_only_a_report),
        cmocka_unit_test(offsets_have_64_bits),
        cmocka_unit_test(no_file_becomes_a_standard_stream_or_passes_to_a_child),
        cmocka_unit_test(a_pipe_that_blocks_is_given_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
