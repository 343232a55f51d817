#include "settings/live.h"

#include "base/memory.h"
#include "base/text.h"
#include "settings.h"

#include <string.h>

static tw_setting_state *require(const tw_settings *self, const char *name, tw_error *err) {
    tw_suggestion suggestion = {.typed = name + strspn(name, "-")};
    tw_setting_state *state = tw_settings_state(self, suggestion.typed, &suggestion);
    if (state && !state->flag_only) return state;
    tw_fail(err, TW_ERR_NOT_FOUND, "unknown setting '%s'%s", name, state ? "" : suggestion.hint);
    return NULL;
}

const tw_setting *tw_settings_find(const tw_settings *settings, const char *name, tw_error *err) {
    const tw_setting_state *state = require(settings, name, err);
    return state ? &state->setting : NULL;
}

uint32_t tw_settings_count(const tw_settings *settings) {
    return settings->count;
}

const tw_setting *tw_settings_at(const tw_settings *settings, uint32_t index) {
    return &settings->states[index].setting;
}

tw_result tw_settings_restore(tw_settings *settings, const char *name, const char *text,
                              tw_error *err) {
    tw_setting_state *state = require(settings, name, err);
    if (!state) return TW_ERR_NOT_FOUND;
    return tw_settings_assign(settings, state, TW_ORIGIN_ENVIRONMENT, state->name, text, err);
}

static tw_result refuse_fixed(const tw_setting_state *state, tw_error *err) {
    return tw_fail(err, TW_ERR_ARGUMENT, "%s cannot change while running; it takes a restart",
                   state->name);
}

tw_result tw_settings_set(tw_settings *settings, const char *name, const char *text,
                          tw_result (*apply)(void *user, const tw_setting *setting, tw_error *err),
                          void *user, tw_error *err) {
    tw_setting_state *state = require(settings, name, err);
    if (!state) return TW_ERR_NOT_FOUND;
    const tw_setting *setting = &state->setting;
    if (!setting->live) return refuse_fixed(state, err);
    if (text && (setting->secret || setting->guard) && tw_is_blank(text))
        return tw_fail(err, TW_ERR_FORMAT, "%s is empty; give it a value, or unset it",
                       state->name);

    /* The old text stays allocated until the new one is accepted. */
    tw_setting_state before = *state;
    tw_setting_value old = tw_setting_load(setting);
    state->owned_text = NULL;
    state->origin = TW_ORIGIN_DEFAULT;
    tw_result result = TW_OK;
    if (text)
        result = tw_settings_assign(settings, state, TW_ORIGIN_CONSOLE, state->name, text, err);
    if (!text) tw_setting_store(setting, state->initial);
    if (result == TW_OK) result = apply(user, setting, err);

    tw_text_free(&settings->allocator, result == TW_OK ? before.owned_text : state->owned_text);
    if (result != TW_OK) {
        tw_setting_store(setting, old);
        *state = before;
    }
    return result;
}

/* The same declarations, but that each variable is its own state's `initial`. */
static bool make_scratch(const tw_settings *self, tw_settings *out) {
    *out = (tw_settings){.allocator = self->allocator, .config_path = self->config_path};
    out->states = tw_alloc(&self->allocator, self->count, sizeof *out->states);
    for (; out->states && out->count < self->count; out->count++) {
        const tw_setting_state *from = &self->states[out->count];
        tw_setting_state *state = &out->states[out->count];
        tw_setting *setting = &state->setting;
        *state = (tw_setting_state){
            .setting = from->setting,
            .name = from->name,
            .alias = from->alias,
            .initial = from->initial,
            .flag_only = from->flag_only || from->setting.text == &self->config_path,
            .pinned = from->pinned,
        };
        if (setting->on) setting->on = &state->initial.on;
        if (setting->u32) setting->u32 = &state->initial.u32;
        if (setting->u64) setting->u64 = &state->initial.u64;
        if (setting->number) setting->number = &state->initial.number;
        if (setting->text) setting->text = &state->initial.text;
    }
    return out->states != NULL;
}

static bool same_value(const tw_setting *a, const tw_setting *b) {
    char scratch[2][TW_SETTING_TEXT_SIZE];
    const char *first = tw_setting_print(a, scratch[0]), *second = tw_setting_print(b, scratch[1]);
    return first && second ? strcmp(first, second) == 0 : first == second;
}

tw_result tw_settings_reload(tw_settings *settings,
                             tw_result (*change)(void *user, const char *name, const char *text,
                                                 tw_error *err),
                             void *user, const tw_logger *logger, tw_error *err) {
    if (!settings->config_path) return tw_fail(err, TW_ERR_ARGUMENT, "there is no --config file");
    tw_settings file;
    if (!make_scratch(settings, &file)) return tw_no_memory(err);
    tw_result result = tw_settings_read_file(&file, err);

    uint32_t refused = 0;
    for (uint32_t i = 0; i < settings->count && result == TW_OK; i++) {
        tw_setting_state *state = &settings->states[i];
        const tw_setting_state *read = &file.states[i];
        if (read->origin != TW_ORIGIN_FILE && state->origin != TW_ORIGIN_FILE) continue;

        bool differs = !same_value(&state->setting, &read->setting);
        tw_error why;
        if (state->pinned) {
            if (differs)
                tw_log(logger, TW_LOG_INFO,
                       "%s stays: a flag or the environment overrides the file", state->name);
        } else if (differs && state->setting.secret && read->origin != TW_ORIGIN_FILE) {
            /* The file may be half written, and must not open the server. */
            tw_log(logger, TW_LOG_WARNING,
                   "%s stays though its line is gone; `unset %s` removes it", state->name,
                   state->name);
            refused++;
        } else if (differs && change(user, state->name, read->owned_text, &why) != TW_OK) {
            tw_log(logger, TW_LOG_WARNING, "%s", why.message);
            refused++;
        } else {
            state->origin = read->origin;
        }
    }

    for (uint32_t i = 0; i < file.count; i++)
        tw_text_free(&file.allocator, file.states[i].owned_text);
    tw_free(&file.allocator, file.states, file.count, sizeof *file.states);
    if (!refused) return result;
    return tw_fail(err, TW_ERR_ARGUMENT, "%u of the changes could not be made", refused);
}
