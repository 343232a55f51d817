/* For standard input, answers go to standard output and mistakes to the log. */
#include "console.h"

#include "base/text.h"
#include "ops.h"
#include "settings/live.h"

#include <stdio.h>
#include <string.h>

#define SPACES " \t"

enum { READ_SIZE = 512 };

const char *tw_take_word(const char *text, char word[TW_WORD_SIZE]) {
    size_t length = strcspn(text, SPACES);
    snprintf(word, TW_WORD_SIZE, "%.*s", (int)length, text);
    return text + length + strspn(text + length, SPACES);
}

tw_result tw_expect_end(const char *rest, tw_error *err) {
    return *rest ? tw_fail(err, TW_ERR_ARGUMENT, "unexpected argument '%s'", rest) : TW_OK;
}

void tw_match_reply(tw_match *match, const char *format, ...) {
    char raw[2 * TW_CONSOLE_LINE_SIZE], line[sizeof raw];
    va_list arguments;
    va_start(arguments, format);
    tw_vformat(raw, sizeof raw, format, arguments);
    va_end(arguments);

    tw_buffer *reply = tw_ops_of(match)->console.reply;
    tw_printable(raw, line, sizeof line);
    if (reply)
        tw_put_format(reply, "%s\n", line);
    else
        printf("%s\n", line);
}

static tw_result show_help(tw_match *match, const char *text, tw_error *err);

static const tw_command help[] = {{"help", "", "list the commands", .run = show_help}, {0}};
static const tw_command *const built_in[] = {tw_match_commands, tw_player_commands, help};

static void describe(tw_match *match, const tw_command *command) {
    for (; command && command->name; command++) {
        tw_match_reply(match, "%-8s %-30s %s", command->name,
                       command->arguments ? command->arguments : "",
                       command->help ? command->help : "");
    }
}

static tw_result show_help(tw_match *match, const char *text, tw_error *err) {
    (void)text, (void)err;
    for (size_t i = 0; i < TW_COUNT(built_in); i++) describe(match, built_in[i]);
    describe(match, tw_ops_of(match)->desc->commands);
    return TW_OK;
}

static const tw_command *find(const tw_command *command, tw_suggestion *suggestion) {
    for (; command && command->name; command++) {
        if (tw_same_word(command->name, suggestion->typed)) return command;
        tw_suggest(suggestion, command->name);
    }
    return NULL;
}

/* How much of a command's text may be logged. A mistyped line may hold a secret too. */
static size_t loggable_length(const tw_ops *ops, const tw_command *command, const char *text) {
    if (!command) return 0;
    if (strcmp(command->name, "set") != 0) return strlen(text);
    size_t name_length = strcspn(text, SPACES "=");
    char name[TW_WORD_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)name_length, text);
    const tw_setting *setting = tw_settings_find(ops->settings, name, NULL);
    return setting && !setting->secret ? strlen(text) : name_length;
}

static void log_command(tw_ops *ops, const char *name, const char *text, size_t length,
                        const char *address) {
    char line[TW_CONSOLE_LINE_SIZE + TW_WORD_SIZE];
    snprintf(line, sizeof line, "%s%s%.*s%s", name, length ? " " : "", (int)length, text,
             text[length] ? " ..." : "");
    const tw_log_field more[] = {
        {"sender", .text = address ? "rcon" : "stdin"}, {"command", .text = line}, {0}};
    tw_log_event(&ops->match.logger, TW_LOG_INFO,
                 &(tw_log_fields){"command", .address = address, .more = more},
                 "command from %s%s: %s", address ? "RCON at " : "standard input",
                 address ? address : "", line);
}

static tw_result run_line(tw_ops *ops, const char *line, const char *address, tw_error *err) {
    char name[TW_WORD_SIZE];
    const char *text = tw_take_word(line + strspn(line, SPACES), name);
    if (!*name) return TW_OK;

    /* The game's come first, so that a later release's new command cannot hide one of them. */
    tw_suggestion suggestion = {.typed = name};
    const tw_command *games = find(ops->desc->commands, &suggestion), *command = games;
    for (size_t i = 0; i < TW_COUNT(built_in) && !command; i++)
        command = find(built_in[i], &suggestion);

    tw_log_copy_to(NULL);
    log_command(ops, name, text, loggable_length(ops, command, text), address);
    tw_log_copy_to(ops->console.reply);
    if (!command) {
        return tw_fail(err, TW_ERR_NOT_FOUND, "unknown command '%s'%s", name,
                       suggestion.nearest ? suggestion.hint : "; try 'help'");
    }

    tw_result result =
        command->arguments && !*command->arguments ? tw_expect_end(text, err) : TW_OK;
    if (result == TW_OK) {
        result = games ? tw_ops_apply(ops, (tw_action){TW_ACTION_COMMAND, games->name, text}, err)
                       : command->run(&ops->match, text, err);
    }
    return result == TW_OK ? TW_OK : tw_fail(err, result, "%s: %s", command->name, err->message);
}

void tw_ops_run_command(tw_ops *ops, const char *text, size_t size, const char *address,
                        tw_buffer *reply) {
    ops->console.reply = reply;
    tw_log_copy_to(reply);

    tw_error err = {"failed"};
    tw_result result;
    char line[TW_CONSOLE_LINE_SIZE];
    if (size < sizeof line) {
        while (size && strchr(SPACES "\r\n", text[size - 1])) size--;
        snprintf(line, sizeof line, "%.*s", (int)size, text);
        result = run_line(ops, line, address, &err);
    } else {
        result = tw_fail(&err, TW_ERR_LIMIT, "a line may have %d bytes", TW_CONSOLE_LINE_SIZE - 1);
    }
    if (result != TW_OK) tw_log(&ops->match.logger, TW_LOG_ERROR, "%s", err.message);

    tw_log_copy_to(NULL);
    ops->console.reply = NULL;
    fflush(stdout);
}

static void end_line(tw_ops *ops) {
    tw_ops_run_command(ops, ops->console.line, ops->console.length, NULL, NULL);
    ops->console.length = 0;
}

void tw_ops_feed_console(tw_ops *ops, const char *typed, size_t size) {
    tw_console *console = &ops->console;
    for (size_t i = 0; i < size; i++) {
        if (typed[i] == '\n') {
            end_line(ops);
        } else if (console->length++ < sizeof console->line) {
            console->line[console->length - 1] = typed[i];
        }
    }
}

void tw_ops_read_console(tw_ops *ops) {
    if (ops->console.ended) return;

    char typed[READ_SIZE];
    tw_ops_feed_console(ops, typed, tw_console_read(typed, sizeof typed, &ops->console.ended));
    if (ops->console.ended) end_line(ops);
}
