/* A dedicated server's whole main(): settings, a tick loop, logs, a console (also over RCON),
 * signals, saves, recordings, metrics, an inspector, and Agones.
 *
 *     static tw_result start(tw_match *match, tw_error *err) {
 *         return tw_schedule_add(match->schedule, &(tw_system_desc){"move", move}, err);
 *     }
 *
 *     int main(int argc, char **argv) {
 *         return tw_ops_main(&(tw_ops_desc){"game-server", &game_schema, start}, argc, argv);
 *     }
 *
 * It takes over SIGINT, SIGTERM, SIGHUP and the standard streams, so that a game's own printf never
 * waits for a reader. Every callback runs on the caller's thread, between ticks. */
#ifndef TICKWIRE_OPS_H
#define TICKWIRE_OPS_H

#include <tickwire/log.h>
#include <tickwire/server.h>
#include <tickwire/settings.h>

TW_BEGIN_API

/* What the callbacks are handed. It stays where it is until `stop` returns, so a game may keep the
 * pointer. All that it holds belongs to ops, but for what `start` sets. A world given to
 * tw_server_set_world becomes ops's, and the one that it replaces the game's to destroy. */
typedef struct tw_match {
    void *game;
    tw_world *world;
    tw_schedule *schedule;
    tw_server *server; /* NULL during `start` and `stop`; systems use tw_world_server */
    tw_logger logger;
    uint32_t tick_rate;
    bool loaded; /* the world came from --load or --world, and is not to be filled again */
    bool rerun;  /* this is --rerun, so leave databases and the like alone */

    /* `start` may set these, to memory that lasts until `stop`. */
    const void *level;
    size_t level_size;
    const tw_metadata *metadata; /* for recordings */
    uint32_t metadata_count;
    const char *map; /* its name, for --advertise; may be changed at any time */
    uint64_t reserved[7];
} tw_match;

/* A line for the console. */
typedef struct tw_command {
    const char *name;      /* NULL ends a list */
    const char *arguments; /* for the help; with "", a line that has any is refused */
    const char *help;
    /* `text` is the rest of the line. A failure is shown, and the match goes on. */
    tw_result (*run)(tw_match *match, const char *text, tw_error *err);
    uint64_t reserved[2];
} tw_command;

/* Prints a line for whoever gave the command that is running: to standard output, or over RCON,
 * which also gets what the command logs. Control characters are escaped. */
void tw_match_reply(tw_match *match, const char *format, ...) TW_PRINTF(2, 3);

/* A count of the game's own: NAME in the report, and tickwire_game_NAME_total in the metrics. */
typedef struct tw_counter {
    const char *name; /* lower-case letters, digits and _; NULL ends a list */
    const char *help;
    const uint64_t *value;
    uint64_t reserved[2];
} tw_counter;

typedef struct tw_ops_desc {
    const char *program;
    const tw_schema *schema;
    /* Adds the systems and fills the world. The settings have been read. A failure ends the
     * program, as one of `after_tick` does. */
    tw_result (*start)(tw_match *match, tw_error *err);

    /* The rest is optional. */
    tw_result (*after_tick)(tw_match *match, tw_error *err); /* the place to change the world */
    /* Shows the console's `say`, and the notice of a shutdown, to the players. */
    tw_result (*say)(tw_match *match, const char *text, tw_error *err);
    void (*stop)(tw_match *match); /* last of all, also when `start` failed */

    const char *summary, *example; /* for --help */
    const char *environment;       /* the variables' prefix; NULL selects "TICKWIRE" */
    const tw_setting *settings;
    const tw_command *commands;
    const tw_counter *counters;

    /* The game pointer, the allocator, the callbacks, and the defaults of the settings. Its world,
     * schedule, level, jobs, clock and logger are ops's to set. */
    tw_server_desc server;

    /* The console has changed one of the game's `live` settings. A failure restores its value. */
    tw_result (*setting_changed)(tw_match *match, const char *name, tw_error *err);
    /* A player's score, for --advertise. It may not be in the world yet. */
    int32_t (*score)(tw_match *match, tw_player player);
    uint64_t reserved[14];
} tw_ops_desc;

/* Runs until the match ends, and returns the status to exit with. */
int tw_ops_main(const tw_ops_desc *desc, int argc, char **argv);

TW_END_API
#endif
