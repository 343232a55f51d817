#include "support.h"

void check_contains(const char *text, const char *part, bool wanted, const char *file, int line) {
    if ((strstr(text, part) != NULL) == wanted) return;
    print_error("expected %s\"%s\" in:\n%s\n", wanted ? "" : "no ", part, text);
    _fail(file, line);
}

uint64_t number_from_environment(const char *name, uint64_t fallback) {
    const char *text = getenv(name);
    return text && *text ? strtoull(text, NULL, 10) : fallback;
}

static void collect(void *user, tw_log_level level, const char *message) {
    (void)level;
    test_log *log = user;
    size_t length = strlen(log->text);
    snprintf(log->text + length, sizeof log->text - length, "%s\n", message);
}

tw_logger log_collector(test_log *log) {
    return (tw_logger){.write = collect, .user = log};
}

void need(bool present, const char *what) {
    if (present) return;
    if (getenv("TICKWIRE_NO_SKIP")) fail_msg("%s is not installed", what);
    print_message("SKIPPED: %s is not installed\n", what);
    skip();
}
