/* Settings of a program that is running. Their variables and choices must still be alive. */
#ifndef TW_SETTINGS_LIVE_H
#define TW_SETTINGS_LIVE_H

#include "base/bytes.h"

#include <tickwire/settings.h>

TW_BEGIN_API

/* NULL, with the nearest name in `err`, when there is none. */
const tw_setting *tw_settings_find(const tw_settings *settings, const char *name, tw_error *err);

uint32_t tw_settings_count(const tw_settings *settings);
const tw_setting *tw_settings_at(const tw_settings *settings, uint32_t index);

enum { TW_SETTING_TEXT_SIZE = 128 };
/* The present value as text, in `scratch` or borrowed; NULL for text that is not set. */
const char *tw_setting_print(const tw_setting *setting, char scratch[TW_SETTING_TEXT_SIZE]);
/* Before the program has used it: stores what tw_setting_print gave, unless a flag gave a value. */
tw_result tw_settings_restore(tw_settings *settings, const char *name, const char *text,
                              tw_error *err);

/* Appends the line that --print-config has for one setting, or with NULL for each. */
void tw_settings_describe(const tw_settings *settings, const tw_setting *only, tw_buffer *out);

/* Stores `text`, or for NULL the default, and calls `apply`. If that fails, the old value is back.
 * A setting that is not `live` is refused. */
tw_result tw_settings_set(tw_settings *settings, const char *name, const char *text,
                          tw_result (*apply)(void *user, const tw_setting *setting, tw_error *err),
                          void *user, tw_error *err);

/* Reads --config again. If all of it is valid, calls `change`, which is to call tw_settings_set,
 * for each value that differs from the one in force, and with NULL for each line that is gone. What
 * a flag or the environment gave still wins. Every change that is not made is logged by name, and
 * makes the call fail once the others are made. */
tw_result tw_settings_reload(tw_settings *settings,
                             tw_result (*change)(void *user, const char *name, const char *text,
                                                 tw_error *err),
                             void *user, const tw_logger *logger, tw_error *err);

TW_END_API
#endif
