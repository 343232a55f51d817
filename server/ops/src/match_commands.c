/* The console's commands for the match, its files and its settings. */
#include "ops.h"

#include "settings/live.h"

#include <stdio.h>
#include <string.h>

static tw_result show_status(tw_match *match, const char *text, tw_error *err) {
    (void)text, (void)err;
    const tw_ops *ops = tw_ops_of(match);
    const tw_histogram *times = &ops->tick_stats.tick_times;
    tw_server_stats stats = tw_server_get_stats(match->server);
    tw_match_reply(match, "tick %" PRIu64 ", %u entities, %u players, %u spectators, %u away%s%s",
                   tw_world_tick(match->world), stats.entities, stats.players, stats.spectators,
                   stats.away, stats.recording ? ", recording" : "", ops->paused ? ", paused" : "");
    tw_match_reply(
        match, "a tick takes %.2f ms (p99 %.2f ms); %" PRIu64 " were late; %" PRIu64 " bytes sent",
        tw_ratio(tw_histogram_percentile_ns(times, 50), TW_MILLISECOND),
        tw_ratio(tw_histogram_percentile_ns(times, 99), TW_MILLISECOND), ops->pacer.late_ticks,
        stats.bytes_sent);
    return TW_OK;
}

static tw_result say(tw_match *match, const char *text, tw_error *err) {
    tw_ops *ops = tw_ops_of(match);
    if (!*text) return tw_fail(err, TW_ERR_ARGUMENT, "expected something to say");
    tw_result result = tw_ops_apply(ops, (tw_action){TW_ACTION_SAY, .text = text}, err);
    if (result == TW_OK && ops->paused)
        tw_match_reply(match, "the players get it once the match resumes");
    return result;
}

static tw_result pause_match(tw_match *match, const char *text, tw_error *err) {
    (void)text;
    return tw_ops_apply(tw_ops_of(match), (tw_action){.kind = TW_ACTION_PAUSE}, err);
}

static tw_result resume_match(tw_match *match, const char *text, tw_error *err) {
    (void)text;
    return tw_ops_apply(tw_ops_of(match), (tw_action){.kind = TW_ACTION_RESUME}, err);
}

static const char *unquote(const char *text, char out[TW_CONSOLE_LINE_SIZE]) {
    size_t length = strlen(text);
    bool quoted = length >= 2 && text[0] == '"' && text[length - 1] == '"';
    snprintf(out, TW_CONSOLE_LINE_SIZE, "%.*s", (int)(quoted ? length - 2 : length), text + quoted);
    return out;
}

static tw_result record(tw_match *match, const char *text, tw_error *err) {
    char word[TW_WORD_SIZE], path[TW_CONSOLE_LINE_SIZE];
    if (!*unquote(text, path)) return tw_fail(err, TW_ERR_ARGUMENT, "expected a file, or `stop`");
    const char *rest = tw_take_word(text, word);
    if (!tw_same_word(word, "stop")) return tw_ops_record(tw_ops_of(match), path, err);

    if (*rest) return tw_expect_end(rest, err);
    if (!tw_server_get_stats(match->server).recording) {
        return tw_fail(err, TW_ERR_NOT_FOUND, "nothing is being recorded");
    }
    tw_result result = tw_ops_stop_recording(tw_ops_of(match), err);
    if (result == TW_OK) tw_match_reply(match, "finishing the recording");
    return result;
}

static tw_result save(tw_match *match, const char *text, tw_error *err) {
    tw_ops *ops = tw_ops_of(match);
    char path[TW_CONSOLE_LINE_SIZE];
    if (!*unquote(text, path) && *text) return tw_fail(err, TW_ERR_ARGUMENT, "expected a file");
    tw_result result = tw_ops_save(ops, *text ? path : NULL, err);
    if (result == TW_OK) tw_match_reply(match, "saving to %s", *text ? path : ops->options.save);
    return result;
}

static tw_result get(tw_match *match, const char *text, tw_error *err) {
    const tw_ops *ops = tw_ops_of(match);
    char name[TW_WORD_SIZE];
    tw_result result = tw_expect_end(tw_take_word(text, name), err);
    if (result != TW_OK) return result;
    const tw_setting *only = *name ? tw_settings_find(ops->settings, name, err) : NULL;
    if (*name && !only) return TW_ERR_NOT_FOUND;

    tw_buffer lines = {.allocator = ops->allocator};
    tw_settings_describe(ops->settings, only, &lines);
    if (lines.failed) result = tw_no_memory(err);
    for (const char *at = (const char *)lines.data; result == TW_OK && at && *at;
         at = strchr(at, '\n') + 1)
        tw_match_reply(match, "%.*s", (int)strcspn(at, "\n"), at);
    tw_buffer_free(&lines);
    return result;
}

/* NAME VALUE or NAME = VALUE. The value is the rest of the line, less one pair of quotes. */
static tw_result set(tw_match *match, const char *text, tw_error *err) {
    char name[TW_WORD_SIZE], value[TW_CONSOLE_LINE_SIZE];
    size_t length = strcspn(text, " \t=");
    snprintf(name, sizeof name, "%.*s", (int)length, text);
    text += length + strspn(text + length, " \t");
    if (*text == '=') text += 1 + strspn(text + 1, " \t");
    if (!*name || !*text) return tw_fail(err, TW_ERR_ARGUMENT, "expected a setting and a value");

    unquote(text, value);
    return tw_ops_apply(tw_ops_of(match), (tw_action){TW_ACTION_SET, name, value}, err);
}

static tw_result change_setting(void *ops, const char *name, const char *text, tw_error *err) {
    return tw_ops_apply(ops, (tw_action){TW_ACTION_SET, name, text}, err);
}

static tw_result unset(tw_match *match, const char *text, tw_error *err) {
    char name[TW_WORD_SIZE];
    if (*tw_take_word(text, name) || !*name)
        return tw_fail(err, TW_ERR_ARGUMENT, "expected one setting");
    return change_setting(tw_ops_of(match), name, NULL, err);
}

static tw_result reload(tw_match *match, const char *text, tw_error *err) {
    (void)text;
    tw_ops *ops = tw_ops_of(match);
    tw_result result = tw_settings_reload(ops->settings, change_setting, ops, &match->logger, err);
    if (result == TW_OK) tw_log(&match->logger, TW_LOG_INFO, "reloaded the configuration");
    return result;
}

static tw_result quit(tw_match *match, const char *text, tw_error *err) {
    (void)text, (void)err;
    tw_ops_of(match)->quitting = true;
    return TW_OK;
}

const tw_command tw_match_commands[] = {
    {"status", "", "how the match and the machine are doing", .run = show_status},
    {"say", "TEXT", "tell all players", .run = say},
    {"pause", "", "stop the ticks, and keep the connections", .run = pause_match},
    {"resume", "", "go on after a pause", .run = resume_match},
    {"record", "FILE|stop", "start or finish a recording", .run = record},
    {"save", "[FILE]", "save the world", .run = save},
    {"get", "[SETTING]", "show one setting, or all", .run = get},
    {"set", "SETTING VALUE", "change a setting until the server stops", .run = set},
    {"unset", "SETTING", "give a setting its default", .run = unset},
    {"reload", "", "read the configuration file again", .run = reload},
    {"quit", "", "end the match now", .run = quit},
    {0},
};
