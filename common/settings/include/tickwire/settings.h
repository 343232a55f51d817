/* A program's settings, declared once. One declaration gives the flag (--tick-rate 30), the INI
 * key (tick-rate = 30), the environment variable (ARENA_TICK_RATE=30) and the help. A flag wins
 * over the environment, and that over the file. */
#ifndef TICKWIRE_SETTINGS_H
#define TICKWIRE_SETTINGS_H

#include <tickwire/base.h>

TW_BEGIN_API

/* A program's exit status. */
enum { TW_EXIT_DONE = 0, TW_EXIT_FAILED = 1, TW_EXIT_USAGE = 2 };

typedef struct tw_setting {
    const char *name;        /* "tick-rate"; NULL ends a list */
    const char *placeholder; /* what the help calls the value, such as "HZ" */
    const char *help;

    /* Exactly one of these says where the value goes. What it holds beforehand is the default. */
    bool *on;
    uint32_t *u32;
    uint64_t *u64;
    double *number;
    const char **text;

    double min, max;     /* of a number; a `max` of 0 is no limit */
    const char *choices; /* of text, in lower case, such as "csv|jsonl" */
    char letter;         /* a short flag, such as 'o' */
    bool secret;         /* never printed; a secret is also a guard */
    /* It keeps somebody out, so giving it empty or blank is an error, not a way to have none. */
    bool guard;
    /* A server's console may change it between ticks. Text is then replaced, and the old freed. */
    bool live;
    const char *alias; /* a second name, which works wherever `name` does */
    uint64_t reserved[1];
} tw_setting;

typedef struct tw_settings_desc {
    const char *program;   /* "arena-client", or "tickwire-replay export" */
    const char *arguments; /* for the usage line, such as "HOST[:PORT]" */
    const char *summary;
    const char *example;
    const char *version;             /* NULL selects the library's */
    const tw_setting *settings;      /* borrowed for the call */
    const tw_setting *more_settings; /* a second list, or NULL */
    uint32_t min_arguments, max_arguments;
    const char *environment; /* the variables' prefix, such as "ARENA"; NULL reads none */
    bool config_file;        /* offer --config FILE and --print-config */
    tw_allocator allocator;
    uint64_t reserved[4];
} tw_settings_desc;

typedef struct tw_settings tw_settings;

/* Fills in the settings, skipping argv[0]. When the program should go on, sets `*out`, which owns
 * the text that was read. Otherwise it has printed the help, the version, the configuration or
 * what is wrong, leaves `*out` NULL, and returns the status to exit with.
 *
 * On Windows it takes main's arguments in UTF-8, and makes the standard streams binary. */
int tw_settings_read(const tw_settings_desc *desc, int argc, char **argv, tw_settings **out);
void tw_settings_destroy(tw_settings *settings);

/* The arguments that are not flags; NULL past the last. */
const char *tw_settings_argument(const tw_settings *settings, uint32_t index);
/* Whether a setting was given in any way, rather than left at its default. */
bool tw_settings_given(const tw_settings *settings, const char *name);

/* Fails with TW_ERR_ARGUMENT if writing to `path` would replace, however it is spelled, a file that
 * is an argument, --config, or the value of a setting with FILE or PATH in its placeholder.
 * `except` names the settings that may share it, such as its own; NULL ends the list. The settings'
 * variables and placeholders must still be alive. */
tw_result tw_settings_check_output(const tw_settings *settings, const char *path,
                                   const char *const *except, tw_error *err);

TW_END_API
#endif
