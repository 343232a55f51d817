/* Runs the real programs over loopback, and reads what they leave. */
#ifndef TESTS_END_TO_END_PROGRAMS_H
#define TESTS_END_TO_END_PROGRAMS_H

#include "support/support.h"

typedef struct server {
    child process;
    int port;
} server;

/* arena-server with these flags, on a free port. */
server server_start(const char *format, ...) TW_PRINTF(1, 2);
/* Ends it with SIGTERM, and expects status 0. */
void server_stop(server *s);

/* Starts arena-client --headless on that server. */
child bots_start(const server *s, const char *format, ...) TW_PRINTF(2, 3);
/* Waits for a program's end, and shows what it said if the status is not this. */
void expect_exit(child *process, int status);

/* A number in a JSON object. */
double json_number_in(const char *path, const char *key);

/* Exports both recordings, and expects the same rows at each of the client's complete ticks from
 * `from` on, but for the owner-only columns. Returns how many ticks it compared. */
uint64_t expect_equal_exports(const char *server_path, const char *client_path, uint64_t from);

#endif
