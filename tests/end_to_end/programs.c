#include "programs.h"

#include <inttypes.h>
#include <signal.h>

#include <jansson.h>

enum { LONGEST_FLAGS = 1024, MOST_COLUMNS = 256 };

server server_start(const char *format, ...) {
    char flags[LONGEST_FLAGS];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(flags, sizeof flags, format, arguments);
    va_end(arguments);

    server s = {.process = child_start("arena-server --bind 127.0.0.1 --port 0 %s", flags)};
    s.port = child_port(&s.process);
    return s;
}

void server_stop(server *s) {
    kill(s->process.pid, SIGTERM);
    expect_exit(&s->process, 0);
}

child bots_start(const server *s, const char *format, ...) {
    char flags[LONGEST_FLAGS];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(flags, sizeof flags, format, arguments);
    va_end(arguments);
    return child_start("arena-client 127.0.0.1:%d --headless %s", s->port, flags);
}

void expect_exit(child *process, int status) {
    int actual = child_wait(process);
    if (actual != status) fail_msg("status %d, not %d:\n%s", actual, status, process->err);
}

double json_number_in(const char *path, const char *key) {
    json_t *object = json_load_file(path, 0, NULL);
    json_t *value = json_object_get(object, key);
    if (!json_is_number(value)) fail_msg("%s has no number \"%s\"", path, key);

    double number = json_number_value(value);
    json_decref(object);
    return number;
}

/* An export, read a row at a time. No cell of arena's holds a comma, unless a player's name does.
 */
typedef struct export {
    child process;
    char *rest; /* of its output */
    bool hidden[MOST_COLUMNS];
    char *row; /* less its hidden cells; NULL at the end */
    uint64_t tick;
}
export;

static void next_row(export *e) {
    e->row = *e->rest ? strsep(&e->rest, "\n") : NULL;
    if (!e->row) return;

    char *out = e->row;
    int column = 0;
    for (const char *in = e->row; *in; in++) {
        column += *in == ',';
        assert_true(column < MOST_COLUMNS);
        if (!e->hidden[column]) *out++ = *in;
    }
    *out = '\0';
    e->tick = strtoull(e->row, NULL, 10);
}

static void open_export(export *e, const char *path, uint64_t from) {
    *e = (export){0};
    assert_int_equal(run_command(&e->process,
                                 "tickwire-replay export %s --complete-only --from %" PRIu64, path,
                                 from),
                     0);
    e->rest = e->process.out;

    char *header = strsep(&e->rest, "\n");
    assert_contains(header, "Transform.at.x");
    for (int column = 0; header && column < MOST_COLUMNS; column++)
        e->hidden[column] = strncmp(strsep(&header, ","), "Weapon.", strlen("Weapon.")) == 0;
    next_row(e);
}

uint64_t expect_equal_exports(const char *server_path, const char *client_path, uint64_t from) {
    export truth, mirror;
    open_export(&truth, server_path, from);
    open_export(&mirror, client_path, from);

    uint64_t compared = 0;
    for (; mirror.row; compared++) {
        uint64_t tick = mirror.tick;
        while (truth.row && truth.tick < tick) next_row(&truth);

        while ((truth.row && truth.tick == tick) || (mirror.row && mirror.tick == tick)) {
            assert_true(truth.row && mirror.row);
            assert_string_equal(mirror.row, truth.row);
            next_row(&truth);
            next_row(&mirror);
        }
    }
    return compared;
}
