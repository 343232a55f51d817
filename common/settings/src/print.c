/* What --help and --print-config show. */
#include "settings.h"

#include "base/text.h"
#include "settings/live.h"

#include <stdio.h>
#include <string.h>

enum { HELP_COLUMN = 28, PAGE_WIDTH = 100 };

/* Prints from `column`, breaking between words. Returns the column reached. */
static size_t print_wrapped(const char *text, size_t column) {
    while (*text) {
        size_t length = strcspn(text, " ");
        if (column > HELP_COLUMN && column + 1 + length > PAGE_WIDTH) {
            printf("\n%*s", HELP_COLUMN, "");
            column = HELP_COLUMN;
        }
        column += (size_t)printf("%s%.*s", column > HELP_COLUMN ? " " : "", (int)length, text);
        text += length + (text[length] == ' ');
    }
    return column;
}

static void print_flag(const tw_setting_state *state) {
    const tw_setting *setting = &state->setting;
    const char *placeholder = setting->placeholder ? setting->placeholder : setting->choices;
    int width = setting->letter ? printf("  -%c, ", setting->letter) : printf("  ");
    width += printf("--%s", state->name);
    if (!setting->on) width += printf(" %s", placeholder ? placeholder : "VALUE");
    if (width > HELP_COLUMN - 2) width = printf("\n") - 1;
    printf("%*s", HELP_COLUMN - width, "");

    size_t column = print_wrapped(setting->help ? setting->help : "", HELP_COLUMN);
    char note[TW_SETTING_TEXT_SIZE + 16];
    if (state->alias) {
        snprintf(note, sizeof note, "(also --%s)", state->alias);
        column = print_wrapped(note, column);
    }
    if (setting->live) column = print_wrapped("(live)", column);
    const char *initial = state->default_text;
    if (*initial && strcmp(initial, "0") != 0 && strcmp(initial, "no") != 0 && !setting->secret) {
        snprintf(note, sizeof note, "(default %s)", initial);
        print_wrapped(note, column);
    }
    printf("\n");
}

void tw_settings_print_help(const tw_settings *settings, const tw_settings_desc *desc) {
    printf("Usage: %s [FLAGS]%s%s\n\n", desc->program, desc->arguments ? " " : "",
           desc->arguments ? desc->arguments : "");
    if (desc->summary) printf("%s\n\n", desc->summary);

    bool any_live = false;
    for (uint32_t i = 0; i < settings->count; i++) {
        print_flag(&settings->states[i]);
        any_live |= settings->states[i].setting.live;
    }
    if (any_live) printf("\nThe console's `set` and `reload` can change a live setting.\n");
    if (desc->environment) {
        printf("\nThe environment can give a flag too: %s_SOME_NAME stands for --some-name.\n",
               desc->environment);
    }
    if (desc->example) printf("\nExample:\n  %s\n", desc->example);
}

/* The length of the character at `text`, or 0 if a terminal would not show it as it is. */
static size_t printable_length(const char *text) {
    uint32_t code;
    size_t length = tw_utf8_next(text, &code);
    char character[sizeof code + 1] = {0}, shown[sizeof "\\xff" * sizeof code];
    tw_printable(memcpy(character, text, length), shown, sizeof shown);
    return strcmp(character, shown) == 0 ? length : 0;
}

static bool needs_escapes(const char *value) {
    if (strchr(value, '"') && strpbrk(value, ";#")) return true;
    while (*value && printable_length(value)) value += printable_length(value);
    return *value != '\0';
}

static bool needs_quotes(const char *value) {
    if (!*value || strpbrk(value, ";#\"") || tw_space_length(value)) return true;
    size_t length = strlen(value);
    return tw_is_blank(value + length - 1) || (length > 1 && tw_is_blank(value + length - 2));
}

static void put_value(const char *value, tw_buffer *out) {
    if (!needs_escapes(value)) {
        tw_put_format(out, needs_quotes(value) ? "\"%s\"" : "%s", value);
        return;
    }
    tw_put_format(out, "e\"");
    while (*value) {
        size_t length = *value == '"' || *value == '\\' ? 0 : printable_length(value);
        if (length) tw_put_bytes(out, value, length);
        if (!length) tw_put_format(out, "\\x%02x", (unsigned)(unsigned char)*value);
        value += length ? length : 1;
    }
    tw_put_format(out, "\"");
}

/* The output is itself a configuration file. A secret that was given has its key but no value, so
 * the file is refused until the secret is given again. */
void tw_settings_describe(const tw_settings *settings, const tw_setting *only, tw_buffer *out) {
    static const char *const origins[] = {"default", "file", "environment", "flag", "console"};
    for (uint32_t i = 0; i < settings->count; i++) {
        const tw_setting_state *state = &settings->states[i];
        bool is_for_file = !state->flag_only && state->setting.text != &settings->config_path;
        if (only ? only != &state->setting : !is_for_file) continue;

        char scratch[TW_SETTING_TEXT_SIZE];
        const char *value = tw_setting_print(&state->setting, scratch);
        bool secret = value && state->setting.secret;
        size_t start = out->size;
        if (!value || (secret && state->origin == TW_ORIGIN_DEFAULT)) {
            tw_put_format(out, "; %s is %s", state->name, value ? "secret" : "not set");
        } else {
            tw_put_format(out, "%s = ", state->name);
            if (!secret) put_value(value, out);
        }
        size_t width = out->size - start;
        int padding = width < HELP_COLUMN + 8 ? HELP_COLUMN + 8 - (int)width : 0;
        tw_put_format(out, "%*s ; %s%s\n", padding, "", origins[state->origin],
                      secret ? "; the secret is left out" : "");
    }
}
