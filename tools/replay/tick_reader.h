/* A pass over a recording, through the ticks, entities and types that flags select. */
#ifndef TOOLS_TICK_READER_H
#define TOOLS_TICK_READER_H

#include "range.h"

typedef struct tick_reader {
    /* From flags: */
    tick_range range;
    const char *as;      /* a player's id or name */
    tw_replay_desc view; /* what it is to show */
    bool reads_saves;
    bool complete_only;
    const char *entity_list, *type_list;
    uint32_t memory_mib;
    const char *second_path; /* the second argument */

    const char *path;
    tw_replay *replay; /* NULL for a save, which has one tick */
    tw_schema *save_schema;
    tw_replay_tick save_tick;
    bool piped;
    tw_world *world;
    const tw_schema *schema;
    const tw_replay_tick *tick;          /* the one that it is at */
    uint64_t ticks_read, private_events; /* the latter were left out */
    bool skipped_incomplete;             /* a tick in the range was left out for being incomplete */
    bool failed;

    tw_entity *entities; /* a generation of 0 stands for any */
    size_t entity_count;
    bool *types; /* types[id - 1] */
    progress_meter progress;
} tick_reader;

/* Which flags a command has, and how it reads. */
enum {
    READ_WORLD = 1 << 0,
    READ_TICKS = 1 << 1,
    READ_RANGE = READ_WORLD | READ_TICKS,
    READ_FILTERS = 1 << 2,
    READ_AS = 1 << 3,
    READ_ALL_EVENTS = 1 << 4,
    READ_OWNER_DATA = 1 << 5,    /* it hides that without the flag */
    READ_KEEPS_PRIVATE = 1 << 6, /* it gets all events without a flag, but for --as */
    READ_SAVES = 1 << 7
};

/* A command whose first argument is a recording. */
typedef struct reader_command {
    tw_settings_desc settings; /* with its own flags; it takes one argument unless it says more */
    uint32_t flags;
    const char *verb; /* labels its progress */
    bool (*run)(tick_reader *reader, void *options);
    const char *const *output; /* the value of its -o, which is required; NULL when it has none */
} reader_command;

/* Reads the flags, opens the recording and runs the command. Returns the exit status, which is a
 * failure too when the recording is damaged. */
int reader_main(const reader_command *command, void *options, int argc, char **argv);

/* For a second recording. These return an exit status; close it whatever that is. */
int reader_open(tick_reader *reader, const char *path);
int reader_close(tick_reader *reader, int status);

/* False at the end, after a failure, or once standard output has closed. */
bool reader_next(tick_reader *reader);

/* After a pass, says so if private events were left out. */
void warn_of_private_events(const tick_reader *reader);
/* After a pass that read no tick, says why, unless a failure has been reported. Returns false. */
bool explain_no_ticks(const tick_reader *reader);

bool wants_tick(tick_reader *reader, const tw_replay_tick *tick);
bool wants_type(const tick_reader *reader, tw_type_id type);
/* An entity must also have one of the components, if any are listed. */
bool wants_entity(const tick_reader *reader, tw_entity entity);
/* An event must name one of the entities, if any are listed. */
bool wants_event(const tick_reader *reader, const tw_event *event);

static inline bool is_component(const tw_type *type) {
    return type->role != TW_ROLE_INPUT && type->role != TW_ROLE_EVENT;
}

#endif
