/* Commands on standard input. Answers go to standard output, and mistakes to the log. */
#include "ops.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { READ_SIZE = 512, SHOWN_NAME_SIZE = 4 * TW_NAME_SIZE };

static tw_ops *ops_of(tw_match *match) {
    return (tw_ops *)match;
}

/* Ends the first word of `text`, and returns the rest. */
static char *cut_word(char *text) {
    char *rest = text + strcspn(text, " \t");
    if (*rest) *rest++ = '\0';
    return rest + strspn(rest, " \t");
}

/* 0 unless the first word is a number. */
static tw_player leading_player(const char *text, const char **rest) {
    size_t digits = strspn(text, "0123456789");
    *rest = text + digits + strspn(text + digits, " \t");
    return digits == strcspn(text, " \t") ? strtoull(text, NULL, 10) : 0;
}

static tw_result show_status(tw_match *match, const char *text, tw_error *err) {
    (void)text, (void)err;
    const tw_ops *ops = ops_of(match);
    const tw_histogram *times = &ops->tick_stats.tick_times;
    tw_server_stats stats = tw_server_get_stats(match->server);
    printf("tick %" PRIu64 ", %u entities, %u players, %u spectators, %u away%s\n",
           tw_world_tick(match->world), stats.entities, stats.players, stats.spectators, stats.away,
           stats.recording ? ", recording" : "");
    tw_locale *locale = tw_use_c_locale();
    printf("a tick takes %.2f ms (p99 %.2f ms); %" PRIu64 " were late; %" PRIu64 " bytes sent\n",
           tw_ratio(tw_histogram_percentile_ns(times, 50), TW_MILLISECOND),
           tw_ratio(tw_histogram_percentile_ns(times, 99), TW_MILLISECOND), ops->pacer.late_ticks,
           stats.bytes_sent);
    tw_restore_locale(locale);
    return TW_OK;
}

static tw_result list_players(tw_match *match, const char *text, tw_error *err) {
    (void)text, (void)err;
    static const char *const states[] = {"loading", "playing", "away"};
    printf("%6s  %-9s %-16s %7s %6s  %s\n", "id", "state", "address", "ping", "loss", "name");
    for (uint32_t i = 0; i < tw_server_player_count(match->server); i++) {
        tw_player player = tw_server_player_at(match->server, i);
        tw_player_stats stats;
        if (!tw_server_get_player_stats(match->server, player, &stats)) continue;

        char name[SHOWN_NAME_SIZE];
        tw_locale *locale = tw_use_c_locale();
        printf("%6" PRIu64 "  %-9s %-16s %4" PRIu64 " ms %5.1f%%  %s\n", player,
               stats.spectator ? "watching" : states[stats.state], stats.address,
               stats.round_trip_ns / TW_MILLISECOND, (double)stats.loss * 100,
               tw_printable(stats.name, name, sizeof name));
        tw_restore_locale(locale);
    }
    return TW_OK;
}

static tw_result kick(tw_match *match, const char *text, tw_error *err) {
    const char *reason;
    tw_player player = leading_player(text, &reason);
    if (!player) return tw_fail(err, TW_ERR_ARGUMENT, "expected an id, as `players` lists them");
    return tw_server_kick(match->server, player, *reason ? reason : NULL, err);
}

/* Bans match the text that `players` shows, so 10.0.0 or 10.0.0.07 would ban nobody. */
static bool is_plain_address(const char *text) {
    enum { PARTS = 4, MAX_DIGITS = 3 };
    for (int part = 1; part <= PARTS; part++) {
        size_t digits = strspn(text, "0123456789");
        if (digits == 0 || digits > MAX_DIGITS || (digits > 1 && *text == '0')) return false;
        if (digits == MAX_DIGITS && strncmp(text, "255", MAX_DIGITS) > 0) return false;
        if (text[digits] != (part < PARTS ? '.' : '\0')) return false;
        text += digits + 1;
    }
    return true;
}

static tw_result ban_address(tw_match *match, const char *address, tw_error *err) {
    tw_result result = tw_server_ban_address(match->server, address, err);
    if (result == TW_OK) tw_log(&match->logger, TW_LOG_INFO, "banned the address %s", address);
    return result;
}

static tw_result ban(tw_match *match, const char *text, tw_error *err) {
    const char *rest;
    tw_player player = leading_player(text, &rest);
    if (is_plain_address(text)) return ban_address(match, text, err);
    if (!player || *rest) return tw_fail(err, TW_ERR_ARGUMENT, "expected an id or an address");

    tw_result result = tw_server_ban_player(match->server, player, err);
    if (result == TW_OK) tw_log(&match->logger, TW_LOG_INFO, "banned player %" PRIu64, player);
    return result;
}

static tw_result unban(tw_match *match, const char *text, tw_error *err) {
    const char *rest;
    tw_player player = leading_player(text, &rest);
    if (!player && !is_plain_address(text)) {
        return tw_fail(err, TW_ERR_ARGUMENT, "expected an id or an address");
    }
    if (player) tw_server_unban_player(match->server, player);
    if (!player) tw_server_unban_address(match->server, text);
    tw_log(&match->logger, TW_LOG_INFO, "lifted any ban on %s", text);
    return TW_OK;
}

static tw_result say(tw_match *match, const char *text, tw_error *err) {
    const tw_ops_desc *desc = ops_of(match)->desc;
    if (!desc->say) return tw_fail(err, TW_ERR_ARGUMENT, "this game shows no messages");
    if (!*text) return tw_fail(err, TW_ERR_ARGUMENT, "expected something to say");
    return desc->say(match, text, err);
}

static tw_result record(tw_match *match, const char *text, tw_error *err) {
    if (!*text) return tw_fail(err, TW_ERR_ARGUMENT, "expected a file, or `stop`");
    if (!tw_same_word(text, "stop")) return tw_ops_record(ops_of(match), text, err);

    if (!tw_server_get_stats(match->server).recording) {
        return tw_fail(err, TW_ERR_NOT_FOUND, "nothing is being recorded");
    }
    return tw_ops_stop_recording(ops_of(match), err);
}

static tw_result save(tw_match *match, const char *text, tw_error *err) {
    return tw_ops_save(ops_of(match), *text ? text : NULL, err);
}

static tw_result quit(tw_match *match, const char *text, tw_error *err) {
    (void)text, (void)err;
    ops_of(match)->quitting = true;
    return TW_OK;
}

static tw_result show_help(tw_match *match, const char *text, tw_error *err);

static const tw_command built_in[] = {
    {"status", "", "how the match and the machine are doing", .run = show_status},
    {"players", "", "list who is connected", .run = list_players},
    {"kick", "ID [REASON]", "disconnect a player", .run = kick},
    {"ban", "ID|ADDRESS", "disconnect, and refuse from now on", .run = ban},
    {"unban", "ID|ADDRESS", "lift a ban", .run = unban},
    {"say", "TEXT", "tell all players", .run = say},
    {"record", "FILE|stop", "start or finish a recording", .run = record},
    {"save", "[FILE]", "save the world", .run = save},
    {"quit", "", "end the match now", .run = quit},
    {"help", "", "list the commands", .run = show_help},
    {0},
};

static void describe(const tw_command *command) {
    for (; command && command->name; command++) {
        printf("%-8s %-12s %s\n", command->name, command->arguments ? command->arguments : "",
               command->help ? command->help : "");
    }
}

static tw_result show_help(tw_match *match, const char *text, tw_error *err) {
    (void)text, (void)err;
    describe(built_in);
    describe(ops_of(match)->desc->commands);
    return TW_OK;
}

static const tw_command *find(const tw_command *command, tw_suggestion *suggestion) {
    for (; command && command->name; command++) {
        if (tw_same_word(command->name, suggestion->typed)) return command;
        tw_suggest(suggestion, command->name);
    }
    return NULL;
}

static tw_result run_line(tw_ops *ops, char *line, size_t length, tw_error *err) {
    if (length >= TW_CONSOLE_LINE_SIZE) {
        return tw_fail(err, TW_ERR_LIMIT, "a line may have %d bytes", TW_CONSOLE_LINE_SIZE - 1);
    }
    while (length && strchr(" \t\r", line[length - 1])) length--;
    line[length] = '\0';
    char *name = line + strspn(line, " \t");
    const char *text = cut_word(name);
    if (!*name) return TW_OK;

    /* The game's come first, so that a later release's new command cannot hide one of them. */
    tw_suggestion suggestion = {.typed = name};
    const tw_command *command = find(ops->desc->commands, &suggestion);
    if (!command) command = find(built_in, &suggestion);
    if (!command) {
        return tw_fail(err, TW_ERR_NOT_FOUND, "unknown command '%s'%s", name,
                       suggestion.nearest ? suggestion.hint : "; try 'help'");
    }

    tw_result result = command->run(&ops->match, text, err);
    ops->match.world = tw_server_world(ops->match.server);
    return result == TW_OK ? TW_OK : tw_fail(err, result, "%s: %s", command->name, err->message);
}

static void end_line(tw_ops *ops) {
    tw_error err = {"failed"};
    if (run_line(ops, ops->console.line, ops->console.length, &err) != TW_OK) {
        tw_log(&ops->match.logger, TW_LOG_ERROR, "%s", err.message);
    }
    ops->console.length = 0;
    fflush(stdout);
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
