/* What --help and --print-config show. */
#include "settings.h"

#include <stdio.h>
#include <string.h>

enum { HELP_COLUMN = 28, PAGE_WIDTH = 100, VALUE_SIZE = 4096 };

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
    const char *initial = state->default_text;
    if (*initial && strcmp(initial, "0") != 0 && strcmp(initial, "no") != 0 && !setting->secret) {
        char note[TW_SETTING_TEXT_SIZE + 16];
        snprintf(note, sizeof note, "(default %s)", initial);
        print_wrapped(note, column);
    }
    printf("\n");
}

void tw_settings_print_help(const tw_settings *settings, const tw_settings_desc *desc) {
    printf("Usage: %s [FLAGS]%s%s\n\n", desc->program, desc->arguments ? " " : "",
           desc->arguments ? desc->arguments : "");
    if (desc->summary) printf("%s\n\n", desc->summary);

    for (uint32_t i = 0; i < settings->count; i++) print_flag(&settings->states[i]);
    if (desc->environment) {
        printf("\nThe environment can give a flag too: %s_SOME_NAME stands for --some-name.\n",
               desc->environment);
    }
    if (desc->example) printf("\nExample:\n  %s\n", desc->example);
}

static bool needs_quotes(const char *value) {
    size_t length = strlen(value);
    return length == 0 || strpbrk(value, ";#\"") || value[0] == ' ' || value[length - 1] == ' ';
}

/* The output is itself a configuration file. */
void tw_settings_print_config(const tw_settings *settings) {
    static const char *const sources[] = {"default", "file", "environment", "flag"};
    for (uint32_t i = 0; i < settings->count; i++) {
        const tw_setting_state *state = &settings->states[i];
        if (state->asks || state->setting.text == &settings->config_path) continue;

        char scratch[TW_SETTING_TEXT_SIZE], shown[VALUE_SIZE];
        const char *value = tw_setting_print(&state->setting, scratch);
        int width;
        if (!value || state->setting.secret) {
            width = printf("; %s is %s", state->name, value ? "set, and secret" : "not set");
        } else {
            const char *quote = needs_quotes(value) ? "\"" : "";
            tw_printable(value, shown, sizeof shown);
            width = printf("%s = %s%s%s", state->name, quote, shown, quote);
        }
        int padding = width < HELP_COLUMN + 8 ? HELP_COLUMN + 8 - width : 0;
        printf("%*s ; %s\n", padding, "", sources[state->source]);
    }
}
