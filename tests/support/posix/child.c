#include "support/files.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Patience is long, since it is only there to end a hang. */
enum { POLL_US = 5000, PATIENCE_POLLS = 120 * 1000000 / POLL_US };

static const char *fresh_file(const char *ending) {
    static int serial;
    char name[64];
    snprintf(name, sizeof name, "child-%d.%s", serial++, ending);
    return temp_text(name, "");
}

static child start(const char *lead, const char *format, va_list arguments) {
    /* scripts/test-windows puts other programs in their place. */
    const char *programs = getenv("TICKWIRE_PROGRAMS");
    char *command, *line;
    assert_true(vasprintf(&command, format, arguments) >= 0);
    assert_true(
        asprintf(&line, "PATH='%s':$PATH; %s%s", programs ? programs : BIN_DIR, lead, command) > 0);

    int input[2];
    assert_int_equal(pipe2(input, O_CLOEXEC), 0);
    child process = {.out_path = fresh_file("out"), .err_path = fresh_file("err")};
    process.pid = fork();
    assert_true(process.pid >= 0);
    if (process.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(input[0], STDIN_FILENO);
        dup2(open(process.out_path, O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
        dup2(open(process.err_path, O_WRONLY | O_CLOEXEC), STDERR_FILENO);
        execl("/bin/sh", "sh", "-c", line, (char *)NULL);
        _exit(127);
    }

    close(input[0]);
    process.input = input[1];
    free(command);
    free(line);
    return process;
}

child child_start(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    child process = start("exec ", format, arguments);
    va_end(arguments);
    return process;
}

static void collect_output(child *process) {
    process->out = keep_until_exit(read_file(process->out_path, NULL));
    process->err = keep_until_exit(read_file(process->err_path, NULL));
}

static bool has_ended(const child *process) {
    siginfo_t info = {0};
    waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG | WNOWAIT);
    return info.si_pid != 0;
}

static bool file_holds(const char *path, const char *text) {
    char *content = read_file(path, NULL);
    bool found = strstr(content, text) != NULL;
    free(content);
    return found;
}

const char *child_await(child *process, const char *text) {
    for (int polls = 0; polls < PATIENCE_POLLS && !has_ended(process); polls++) {
        if (file_holds(process->out_path, text) || file_holds(process->err_path, text)) break;
        usleep(POLL_US);
    }

    collect_output(process);
    const char *found = strstr(process->out, text);
    if (!found) found = strstr(process->err, text);
    if (!found) fail_msg("no \"%s\" in:\n%s%s", text, process->out, process->err);
    return found + strlen(text);
}

int child_port(child *process) {
    const char *address = child_await(process, "listening on ");
    const char *colon = strchr(address + (*address == '[' ? strcspn(address, "]") : 0), ':');
    assert_non_null(colon);
    return (int)strtol(colon + 1, NULL, 10);
}

void child_type(child *process, const char *text) {
    assert_int_equal(write(process->input, text, strlen(text)), strlen(text));
}

int child_wait(child *process) {
    close(process->input);
    for (int polls = 0; polls < PATIENCE_POLLS && !has_ended(process); polls++) usleep(POLL_US);
    bool hung = !has_ended(process);
    if (hung) kill(process->pid, SIGKILL);

    int status;
    waitpid(process->pid, &status, 0);
    collect_output(process);
    if (hung) fail_msg("the program hung, after:\n%s", process->err);

    /* A sanitizer exits with 1, which a test of a failure would take for the expected status. */
    assert_lacks(process->err, "Sanitizer");
    assert_lacks(process->err, "runtime error:");
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int child_stop(child *process, int signal_number) {
    kill(process->pid, signal_number);
    return child_wait(process);
}

int run_command(child *process, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    child started = start("", format, arguments);
    va_end(arguments);

    int status = child_wait(&started);
    if (process) *process = started;
    return status;
}

void expect_failure(int status, const char *message, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    child process = start("", format, arguments);
    va_end(arguments);

    int actual = child_wait(&process);
    if (actual == status && (strstr(process.out, message) || strstr(process.err, message))) return;
    fail_msg("expected status %d and \"%s\", but got %d and:\n%s%s", status, message, actual,
             process.out, process.err);
}

void need_program(const char *program) {
    need(run_command(NULL, "command -v %s", program) == 0, program);
}
