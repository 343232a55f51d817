/* Settings while they are read: each declaration with where its value came from. */
#ifndef TW_SETTINGS_SETTINGS_H
#define TW_SETTINGS_SETTINGS_H

#include "base/text.h"
#include "settings/live.h"

#include <tickwire/settings.h>

/* In rising order of precedence. */
typedef enum tw_setting_origin {
    TW_ORIGIN_DEFAULT,
    TW_ORIGIN_FILE,
    TW_ORIGIN_ENVIRONMENT,
    TW_ORIGIN_FLAG,
    TW_ORIGIN_CONSOLE
} tw_setting_origin;

typedef union tw_setting_value {
    bool on;
    uint32_t u32;
    uint64_t u64;
    double number;
    const char *text;
} tw_setting_value;

typedef struct tw_setting_state {
    tw_setting setting;
    tw_setting_value initial; /* the default */
    char *name, *alias;
    char *owned_text;
    char default_text[TW_SETTING_TEXT_SIZE];
    tw_setting_origin origin;
    uint32_t line;                  /* of the file that named it */
    tw_setting_origin blank_origin; /* where a guard was named with no value */
    uint32_t blank_line;
    bool flag_only; /* an action, such as --help */
    bool pinned;    /* a flag or the environment gave it, so the file never does */
} tw_setting_state;

struct tw_settings {
    tw_allocator allocator;
    tw_setting_state *states;
    uint32_t count, capacity;
    const char **arguments;
    uint32_t argument_count, argument_capacity;

    const char *config_path;
    bool help, version, print_config;
};

/* Checks `text` and, with `store`, stores it. A text value is stored as the pointer that was given.
 */
tw_result tw_setting_parse(const tw_setting *setting, const char *text, bool store, tw_error *err);

tw_setting_value tw_setting_load(const tw_setting *setting);
void tw_setting_store(const tw_setting *setting, tw_setting_value value);

/* By name, in any of its spellings. `suggestion` may be NULL. */
tw_setting_state *tw_settings_state(const tw_settings *self, const char *typed,
                                    tw_suggestion *suggestion);
/* Checks `text`, and stores it unless a stronger origin has given a value. `label` is the setting
 * as that origin spelled it. */
tw_result tw_settings_assign(tw_settings *self, tw_setting_state *state, tw_setting_origin origin,
                             const char *label, const char *text, tw_error *err);
/* Reads --config, and refuses a guard that it leaves blank. */
tw_result tw_settings_read_file(tw_settings *self, tw_error *err);

void tw_settings_print_help(const tw_settings *settings, const tw_settings_desc *desc);

#endif
