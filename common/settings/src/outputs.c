/* Keeps an output off the files that the other settings name. */
#include "settings.h"

#include "base/os.h"

#include <string.h>

static const char *file_named_by(const tw_setting *setting) {
    const char *word = setting->placeholder;
    bool is_file = setting->text && word && (strstr(word, "FILE") || strstr(word, "PATH"));
    return is_file ? *setting->text : NULL;
}

static bool is_listed(const char *name, const char *const *list) {
    for (; list && *list; list++)
        if (strcmp(name, *list) == 0) return true;
    return false;
}

tw_result tw_settings_check_output(const tw_settings *settings, const char *path,
                                   const char *const *except, tw_error *err) {
    char shown[256];
    tw_printable(path, shown, sizeof shown);

    for (uint32_t i = 0; i < settings->count; i++) {
        const tw_setting_state *state = &settings->states[i];
        const char *other = file_named_by(&state->setting);
        if (!other || is_listed(state->name, except) || !tw_file_same(path, other)) continue;
        return tw_fail(err, TW_ERR_ARGUMENT, "%s is named for two purposes: it is also --%s", shown,
                       state->name);
    }
    for (uint32_t i = 0; i < settings->argument_count; i++) {
        const char *other = settings->arguments[i];
        if (tw_file_exists(other) && tw_file_same(path, other))
            return tw_fail(err, TW_ERR_ARGUMENT, "%s is the input itself; choose another name",
                           shown);
    }
    return TW_OK;
}
