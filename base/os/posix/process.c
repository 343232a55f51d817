/* What belongs to the whole process: signals, limits, the environment and standard input. */
#include "native.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* A signal handler has nowhere else to write. */
static atomic_uint stop_signals;

static void count_stop_signal(int number) {
    /* A terminal that closes sends SIGHUP twice, which is no request to hurry. */
    if (number != SIGHUP || atomic_load(&stop_signals) == 0) atomic_fetch_add(&stop_signals, 1);
}

void tw_catch_stop_signals(void) {
    struct sigaction action = {.sa_handler = count_stop_signal, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);

    /* It is ignored under nohup, and a game may have a use of its own for it. */
    struct sigaction hang_up;
    sigaction(SIGHUP, NULL, &hang_up);
    if (hang_up.sa_handler == SIG_DFL) sigaction(SIGHUP, &action, NULL);

    /* A reader of the log that goes away must not take the unfinished recording with it. */
    action.sa_handler = SIG_IGN;
    sigaction(SIGPIPE, &action, NULL);
}

uint32_t tw_stop_signals(void) {
    return atomic_load(&stop_signals);
}

bool tw_stderr_is_terminal(void) {
    return isatty(STDERR_FILENO) == 1;
}

uint64_t tw_raise_descriptor_limit(uint64_t wanted) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_cur >= wanted) return limit.rlim_cur;

    struct rlimit raised = {TW_MIN((rlim_t)wanted, limit.rlim_max), limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

void tw_reserve_standard_descriptors(void) {
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++) {
        if (fcntl(standard, F_GETFD) >= 0) continue;

        int wrong_way = standard == STDIN_FILENO ? O_WRONLY : O_RDONLY;
        int filler = open("/dev/null", wrong_way | O_CLOEXEC);
        if (filler < 0) filler = open("/", O_RDONLY | O_CLOEXEC); /* a chroot may have no /dev */
        if (filler > STDERR_FILENO) close(filler);                /* another thread was first */
    }
}

void tw_close_on_exec(int descriptor) {
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

uint32_t tw_process_id(void) {
    return (uint32_t)getpid();
}

char **tw_process_start(int argc, char **argv) {
    (void)argc;
    return argv;
}

const char *tw_environment(const char *name) {
    return getenv(name);
}

size_t tw_console_read(char *out, size_t capacity, bool *ended) {
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&input, 1, 0) <= 0) return 0;

    /* A background job that reads its terminal is stopped, and the match with it. */
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    if (foreground >= 0 && foreground != getpgrp()) return 0;

    ssize_t size = read(STDIN_FILENO, out, capacity);
    if (size > 0) return (size_t)size;
    if (size == 0 || (errno != EINTR && errno != EAGAIN)) *ended = true;
    return 0;
}
