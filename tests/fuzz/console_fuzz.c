/* Any bytes as what is typed at a server's console. */
#include "dots.h"
#include "server/ops/src/ops.h"

#include <stdlib.h>

/* Hides the commands that would write to the paths that the input names. */
static tw_result refuse(tw_match *match, const char *text, tw_error *err) {
    (void)match;
    return tw_fail(err, TW_ERR_IO, "not writing %s", text);
}

static void check_line(void *user, tw_log_level level, const char *message) {
    (void)user, (void)level;
    for (; *message; message++)
        if ((unsigned char)*message < ' ') abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const tw_command commands[] = {{"record", .run = refuse}, {"save", .run = refuse}, {0}};
    static const tw_ops_desc desc = {.program = "fuzz", .say = refuse, .commands = commands};
    if (!freopen("/dev/null", "w", stdout)) abort();

    tw_ops ops = {
        .desc = &desc, .allocator = &desc.server.allocator, .match.logger.write = check_line};
    tw_match *match = &ops.match;
    if (tw_world_create(&(tw_world_desc){.schema = &dots_schema}, &match->world, NULL) != TW_OK ||
        tw_server_create(&(tw_server_desc){.world = match->world}, &match->server, NULL) != TW_OK)
        abort();

    tw_ops_feed_console(&ops, (const char *)data, size);
    tw_ops_feed_console(&ops, "\nquit\n", 6);
    if (!ops.quitting) abort();
    tw_server_destroy(match->server);
    tw_world_destroy(match->world);
    return 0;
}
