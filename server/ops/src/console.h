/* The console: lines from standard input or RCON, and the built-in commands that they name. */
#ifndef TW_OPS_CONSOLE_H
#define TW_OPS_CONSOLE_H

#include "actions.h"
#include "base/bytes.h"

#include <tickwire/ops.h>

enum { TW_CONSOLE_LINE_SIZE = 1024, TW_WORD_SIZE = 128 };

typedef struct tw_console {
    char line[TW_CONSOLE_LINE_SIZE]; /* of standard input */
    size_t length;                   /* of the line so far, which may be more than fits */
    bool ended;
    tw_buffer *reply; /* while a command from RCON runs */
} tw_console;

/* Runs the commands that have been typed. Never waits. */
void tw_ops_read_console(tw_ops *ops);
/* Runs each line that these bytes complete. */
void tw_ops_feed_console(tw_ops *ops, const char *typed, size_t size);
/* Runs one command, whatever bytes it holds. With an `address`, what it prints and logs is appended
 * to `reply`. */
void tw_ops_run_command(tw_ops *ops, const char *text, size_t size, const char *address,
                        tw_buffer *reply);

/* For the commands: */
extern const tw_command tw_match_commands[], tw_player_commands[];

static inline tw_ops *tw_ops_of(tw_match *match) {
    return (tw_ops *)match;
}

/* Copies the first word of `text`, cut to fit, and returns what follows the spaces after it. */
const char *tw_take_word(const char *text, char word[TW_WORD_SIZE]);
/* Fails unless `rest` is empty. */
tw_result tw_expect_end(const char *rest, tw_error *err);

#endif
