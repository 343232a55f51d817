/* Reads the sources from the strongest down: flags, the environment, then the file that either
 * named. A weaker source's value is still checked, so a mistake does not hide behind a flag. */
#include "settings.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/text.h"
#include "settings/ini.h"
#include "settings/live.h"

#include <stdio.h>
#include <string.h>

enum { NAME_SIZE = 128 };

static tw_result declare(tw_settings *self, const tw_setting *list, bool flag_only, tw_error *err) {
    for (; list && list->name; list++) {
        if (!list->on && !list->u32 && !list->u64 && !list->number && !list->text) {
            return tw_fail(err, TW_ERR_ARGUMENT, "the setting %s has no variable", list->name);
        }
        if (!tw_reserve(&self->allocator, &self->states, &self->capacity, self->count + 1,
                        sizeof *self->states)) {
            return tw_no_memory(err);
        }

        tw_setting_state *state = &self->states[self->count++];
        *state = (tw_setting_state){
            .setting = *list, .initial = tw_setting_load(list), .flag_only = flag_only};
        state->name = tw_text_copy(&self->allocator, list->name);
        if (list->alias) state->alias = tw_text_copy(&self->allocator, list->alias);
        if (!state->name || (list->alias && !state->alias)) return tw_no_memory(err);

        char scratch[TW_SETTING_TEXT_SIZE];
        const char *initial = tw_setting_print(list, scratch);
        tw_printable(initial ? initial : "", state->default_text, sizeof state->default_text);
    }
    return TW_OK;
}

static tw_result declare_all(tw_settings *self, const tw_settings_desc *desc, tw_error *err) {
    const tw_setting config[] = {
        {"config", "FILE", "INI file with the same names as the flags", .text = &self->config_path,
         .guard = true},
        {0},
    };
    const tw_setting actions[] = {
        {"print-config", NULL, "show the settings in force, and exit", .on = &self->print_config},
        {"help", NULL, "show this help, and exit", .on = &self->help, .letter = 'h'},
        {"version", NULL, "show the version, and exit", .on = &self->version},
        {0},
    };

    tw_result result = declare(self, desc->settings, false, err);
    if (result == TW_OK) result = declare(self, desc->more_settings, false, err);
    if (result == TW_OK && desc->config_file) result = declare(self, config, false, err);
    if (result == TW_OK) result = declare(self, actions + !desc->config_file, true, err);
    return result;
}

/* People write tick_rate and "Tick Rate" for tick-rate. */
tw_setting_state *tw_settings_state(const tw_settings *self, const char *typed,
                                    tw_suggestion *suggestion) {
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s", typed);
    for (char *at = strpbrk(name, "_ "); at; at = strpbrk(at, "_ ")) *at = '-';

    for (uint32_t i = 0; i < self->count; i++) {
        tw_setting_state *state = &self->states[i];
        if (tw_same_word(name, state->name) || tw_same_word(typed, state->name)) return state;
        if (state->alias && tw_same_word(name, state->alias)) return state;
        if (suggestion) tw_suggest(suggestion, state->name);
    }
    return NULL;
}

static tw_setting_state *find_letter(const tw_settings *self, const char *letter) {
    for (uint32_t i = 0; i < self->count && !letter[1]; i++) {
        if (self->states[i].setting.letter == *letter) return &self->states[i];
    }
    return NULL;
}

static bool is_blank_guard(const tw_setting_state *state, const char *text) {
    return (state->setting.secret || state->setting.guard) && tw_is_blank(text);
}

tw_result tw_settings_assign(tw_settings *self, tw_setting_state *state, tw_setting_origin origin,
                             const char *label, const char *text, tw_error *err) {
    char *copy = tw_text_copy(&self->allocator, text);
    if (!copy) return tw_no_memory(err);
    for (char *at = copy; *at && state->setting.choices; at++) {
        if (*at >= 'A' && *at <= 'Z') *at = (char)(*at - 'A' + 'a');
    }

    bool overruled = origin < state->origin;
    tw_result result = tw_setting_parse(&state->setting, copy, !overruled, err);
    if (result != TW_OK || overruled) {
        tw_text_free(&self->allocator, copy);
        if (result == TW_OK) return TW_OK;
        char shown[NAME_SIZE];
        tw_printable(state->setting.secret ? "..." : text, shown, sizeof shown);
        return tw_fail(err, result, "%s: %s, not '%s'", label, err->message, shown);
    }

    tw_text_free(&self->allocator, state->owned_text);
    state->owned_text = copy;
    state->origin = origin;
    state->pinned |= origin == TW_ORIGIN_FLAG || origin == TW_ORIGIN_ENVIRONMENT;
    return TW_OK;
}

/* Reads the flag at argv[*at], and moves past its value. */
static tw_result read_flag(tw_settings *self, int argc, char **argv, int *at, tw_error *err) {
    const char *word = argv[*at], *equals = strchr(word, '=');
    char flag[NAME_SIZE];
    tw_printable(word, flag, sizeof flag);
    flag[strcspn(flag, "=")] = '\0';

    tw_suggestion suggestion = {.typed = flag + strspn(flag, "-")};
    tw_setting_state *state = tw_settings_state(self, suggestion.typed, &suggestion);
    if (!state && flag[1] && flag[1] != '-') state = find_letter(self, flag + 1);
    if (!state) {
        if (!suggestion.nearest) return tw_fail(err, TW_ERR_FORMAT, "unknown flag %s", flag);
        return tw_fail(err, TW_ERR_FORMAT, "unknown flag %s; did you mean --%s?", flag,
                       suggestion.nearest);
    }

    const char *value = equals ? equals + 1 : "yes";
    if (!equals && !state->setting.on) {
        if (*at + 1 == argc || strncmp(argv[*at + 1], "--", 2) == 0) {
            return tw_fail(err, TW_ERR_FORMAT, "%s needs a value", flag);
        }
        value = argv[++*at];
    }
    if (is_blank_guard(state, value)) {
        return tw_fail(err, TW_ERR_FORMAT, "%s is empty; give it a value, or leave it out", flag);
    }
    return tw_settings_assign(self, state, TW_ORIGIN_FLAG, flag, value, err);
}

static tw_result read_command_line(tw_settings *self, int argc, char **argv, tw_error *err) {
    bool flags_ended = false;
    for (int at = 1; at < argc; at++) {
        if (!flags_ended && strcmp(argv[at], "--") == 0) {
            flags_ended = true;
        } else if (!flags_ended && argv[at][0] == '-' && argv[at][1]) {
            tw_result result = read_flag(self, argc, argv, &at, err);
            if (result != TW_OK) return result;
        } else if (tw_reserve(&self->allocator, &self->arguments, &self->argument_capacity,
                              self->argument_count + 1, sizeof *self->arguments)) {
            self->arguments[self->argument_count++] = argv[at];
        } else {
            return tw_no_memory(err);
        }
    }
    return TW_OK;
}

static tw_result check_arguments(const tw_settings *self, const tw_settings_desc *desc,
                                 tw_error *err) {
    if (self->argument_count < desc->min_arguments && !self->print_config) {
        return tw_fail(err, TW_ERR_FORMAT, "expected %s",
                       desc->arguments ? desc->arguments : "more arguments");
    }
    const char *extra =
        tw_settings_argument(self, TW_MAX(desc->min_arguments, desc->max_arguments));
    if (!extra) return TW_OK;
    char shown[NAME_SIZE];
    return tw_fail(err, TW_ERR_FORMAT, "unexpected argument '%s'",
                   tw_printable(extra, shown, sizeof shown));
}

static const char *variable_name(const char *prefix, const char *name, char out[NAME_SIZE]) {
    snprintf(out, NAME_SIZE, "%s_%s", prefix, name);
    for (char *at = out; *at; at++) {
        if (*at >= 'a' && *at <= 'z') *at = (char)(*at - 'a' + 'A');
        if (*at == '-') *at = '_';
    }
    return out;
}

static tw_result read_environment(tw_settings *self, const char *prefix, tw_error *err) {
    tw_result result = TW_OK;
    for (uint32_t i = 0; i < self->count && result == TW_OK; i++) {
        tw_setting_state *state = &self->states[i];
        char variable[NAME_SIZE];
        const char *value = tw_environment(variable_name(prefix, state->name, variable));
        if (state->alias && (!value || !*value)) {
            const char *other = tw_environment(variable_name(prefix, state->alias, variable));
            if (other) value = other;
        }
        if (!value || state->flag_only) continue;

        if (is_blank_guard(state, value)) {
            state->blank_origin = TW_ORIGIN_ENVIRONMENT;
        } else if (*value) {
            result = tw_settings_assign(self, state, TW_ORIGIN_ENVIRONMENT, variable, value, err);
        }
    }
    return result;
}

static void note_blank_line(tw_setting_state *state, uint32_t line) {
    state->blank_origin = TW_ORIGIN_FILE;
    state->blank_line = line;
}

/* Version 0.1 printed a secret as the comment "NAME is set, and secret ; SOURCE". */
static void read_comment(tw_settings *self, const tw_ini_entry *entry) {
    const char *words = strstr(entry->comment, " is set, and secret ");
    if (!words || strstr(words, "; default")) return;

    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)(words - entry->comment), entry->comment);
    tw_setting_state *state = tw_settings_state(self, name, NULL);
    if (state && state->setting.secret) note_blank_line(state, entry->line);
}

/* Sections only group the keys for whoever reads the file. */
static tw_result read_entry(void *user, const tw_ini_entry *entry, tw_error *err) {
    tw_settings *self = user;
    if (entry->comment) read_comment(self, entry);
    if (!entry->key) return TW_OK;

    tw_suggestion suggestion = {.typed = entry->key + strspn(entry->key, "-")};
    tw_setting_state *state = tw_settings_state(self, suggestion.typed, &suggestion);
    if (!state) {
        /* With its = forgotten, "password c2VjcmV0==" has the secret in its key. */
        size_t first_word = strcspn(entry->key, " \t");
        return tw_fail(err, TW_ERR_FORMAT, "unknown key '%.*s%s'%s", (int)first_word, entry->key,
                       entry->key[first_word] ? " ..." : "", suggestion.hint);
    }
    if (state->flag_only || state->setting.text == &self->config_path) {
        return tw_fail(err, TW_ERR_FORMAT, "%s cannot be set from a file", state->name);
    }
    if (is_blank_guard(state, entry->value)) {
        note_blank_line(state, entry->line);
        return TW_OK;
    }
    if (state->line) {
        return tw_fail(err, TW_ERR_FORMAT, "%s is also set on line %u", state->name, state->line);
    }
    state->line = entry->line;
    return tw_settings_assign(self, state, TW_ORIGIN_FILE, state->name, entry->value, err);
}

/* An unset shell variable, a password that begins like a comment, or one that --print-config left
 * out must not open a server. So a guard that was named needs a value from somewhere. */
static const tw_setting_state *find_blank_guard(const tw_settings *self, tw_setting_origin origin) {
    for (uint32_t i = 0; i < self->count; i++) {
        const tw_setting_state *state = &self->states[i];
        if (state->origin == TW_ORIGIN_DEFAULT && !state->pinned && state->blank_origin == origin)
            return state;
    }
    return NULL;
}

tw_result tw_settings_read_file(tw_settings *self, tw_error *err) {
    tw_buffer file = {.allocator = &self->allocator};
    tw_result result = tw_file_read(self->config_path, TW_INI_MAX_FILE_SIZE, &file, err);
    if (result == TW_OK) {
        result = tw_ini_parse((const char *)file.data, file.size, self->config_path,
                              &self->allocator, read_entry, self, err);
    }
    tw_buffer_free(&file);

    const tw_setting_state *blank = find_blank_guard(self, TW_ORIGIN_FILE);
    if (result != TW_OK || !blank) return result;
    return tw_fail(err, TW_ERR_FORMAT,
                   "%s:%u: %s is empty; give it a value (quote one that starts with ';'), "
                   "or delete the line",
                   self->config_path, blank->blank_line, blank->name);
}

static tw_result read_all(tw_settings *self, const tw_settings_desc *desc, int argc, char **argv,
                          tw_error *err) {
    tw_result result = declare_all(self, desc, err);
    if (result == TW_OK) result = read_command_line(self, argc, argv, err);
    if (result != TW_OK || self->help || self->version) return result;

    result = check_arguments(self, desc, err);
    if (result == TW_OK && desc->environment) {
        result = read_environment(self, desc->environment, err);
    }
    if (result == TW_OK && self->config_path) result = tw_settings_read_file(self, err);

    const tw_setting_state *blank = find_blank_guard(self, TW_ORIGIN_ENVIRONMENT);
    if (result != TW_OK || !blank) return result;
    char variable[NAME_SIZE];
    return tw_fail(err, TW_ERR_FORMAT, "%s is empty; give it a value, or unset it",
                   variable_name(desc->environment, blank->name, variable));
}

int tw_settings_read(const tw_settings_desc *desc, int argc, char **argv, tw_settings **out) {
    *out = NULL;
    argv = tw_process_start(argc, argv);
    tw_error err;
    tw_settings *self = tw_alloc(&desc->allocator, 1, sizeof *self);
    if (self) self->allocator = desc->allocator;
    tw_result result = self ? read_all(self, desc, argc, argv, &err) : tw_no_memory(&err);

    int status = TW_EXIT_DONE;
    if (result != TW_OK) {
        status = result == TW_ERR_FORMAT || result == TW_ERR_LIMIT ? TW_EXIT_USAGE : TW_EXIT_FAILED;
        fprintf(stderr, "%s: %s\n", desc->program, err.message);
        if (status == TW_EXIT_USAGE) fprintf(stderr, "Try '%s --help'.\n", desc->program);
    } else if (self->help) {
        tw_settings_print_help(self, desc);
    } else if (self->version) {
        printf("%s %s\n", desc->program, desc->version ? desc->version : tw_version());
    } else if (self->print_config) {
        tw_buffer text = {.allocator = &self->allocator};
        tw_settings_describe(self, NULL, &text);
        if (text.failed) status = TW_EXIT_FAILED;
        if (text.size) fwrite(text.data, 1, text.size, stdout);
        tw_buffer_free(&text);
    } else {
        *out = self;
    }

    if (!*out) tw_settings_destroy(self);
    return status;
}

void tw_settings_destroy(tw_settings *settings) {
    if (!settings) return;
    tw_allocator allocator = settings->allocator;
    for (uint32_t i = 0; i < settings->count; i++) {
        tw_text_free(&allocator, settings->states[i].name);
        tw_text_free(&allocator, settings->states[i].alias);
        tw_text_free(&allocator, settings->states[i].owned_text);
    }
    tw_free(&allocator, settings->states, settings->capacity, sizeof *settings->states);
    tw_free(&allocator, settings->arguments, settings->argument_capacity, sizeof(char *));
    tw_free(&allocator, settings, 1, sizeof *settings);
}

const char *tw_settings_argument(const tw_settings *settings, uint32_t index) {
    return index < settings->argument_count ? settings->arguments[index] : NULL;
}

bool tw_settings_given(const tw_settings *settings, const char *name) {
    const tw_setting_state *state = tw_settings_state(settings, name, NULL);
    return state && state->origin != TW_ORIGIN_DEFAULT;
}
