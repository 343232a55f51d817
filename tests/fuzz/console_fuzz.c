/* Any bytes as what is typed at a server's console, and as one command from RCON. */
#include "dots.h"
#include "server/ops/src/ops.h"

#include <stdlib.h>

/* Hides the commands that would write to the paths that the input names. */
static tw_result refuse(tw_match *match, const char *text, tw_error *err) {
    (void)match;
    return tw_fail(err, TW_ERR_IO, "not writing %s", text);
}

/* Nothing that the console prints may act on a terminal. */
static void check_text(const char *text, size_t size) {
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)text[i] < ' ' && text[i] != '\n') abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const tw_command commands[] = {{"record", .run = refuse}, {"save", .run = refuse}, {0}};
    static const tw_ops_desc desc = {.program = "fuzz", .say = refuse, .commands = commands};
    if (!freopen("/dev/null", "w", stdout)) abort();

    tw_ops ops = {.desc = &desc, .allocator = &desc.server.allocator, .client_capacity = 100};
    tw_match *match = &ops.match;
    tw_options_read(&desc, 1, (char *[]){"fuzz", NULL}, &ops.options, &ops.settings);
    if (!ops.settings ||
        tw_world_create(&(tw_world_desc){.schema = &dots_schema}, &match->world, NULL) != TW_OK ||
        tw_server_create(&(tw_server_desc){.world = match->world}, &match->server, NULL) != TW_OK)
        abort();

    tw_ops_feed_console(&ops, (const char *)data, size);
    tw_ops_feed_console(&ops, "\nquit\n", 6);
    if (!ops.quitting) abort();

    tw_buffer reply = {0};
    tw_ops_run_command(&ops, (const char *)data, size, "127.0.0.1", &reply);
    tw_ops_run_command(&ops, "bans", 4, "127.0.0.1", &reply);
    tw_ops_run_command(&ops, "get", 3, "127.0.0.1", &reply);
    check_text((const char *)reply.data, reply.size);

    tw_buffer_free(&reply);
    tw_server_destroy(match->server);
    tw_world_destroy(match->world);
    tw_settings_destroy(ops.settings);
    return 0;
}
