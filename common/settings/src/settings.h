/* Settings while they are read: each declaration with where its value came from. */
#ifndef TW_SETTINGS_SETTINGS_H
#define TW_SETTINGS_SETTINGS_H

#include <tickwire/settings.h>

/* In rising order of precedence. */
typedef enum tw_setting_origin {
    TW_ORIGIN_DEFAULT,
    TW_ORIGIN_FILE,
    TW_ORIGIN_ENVIRONMENT,
    TW_ORIGIN_FLAG
} tw_setting_origin;

enum { TW_SETTING_TEXT_SIZE = 128 };

typedef struct tw_setting_state {
    tw_setting setting;
    char *name;
    char *owned_text;
    char default_text[TW_SETTING_TEXT_SIZE];
    tw_setting_origin origin;
    uint32_t line;                  /* of the file that named it */
    tw_setting_origin blank_origin; /* where a guard was named with no value */
    uint32_t blank_line;
    bool flag_only; /* an action, such as --help */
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
/* The present value as text, in `scratch` or borrowed; NULL for text that is not set. */
const char *tw_setting_print(const tw_setting *setting, char scratch[TW_SETTING_TEXT_SIZE]);

void tw_settings_print_help(const tw_settings *settings, const tw_settings_desc *desc);
void tw_settings_print_config(const tw_settings *settings);

#endif
