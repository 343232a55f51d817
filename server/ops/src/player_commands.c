/* The console's commands for moderation. */
#include "ops.h"

#include "base/ip.h"
#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, WEEK = 7 * DAY, MAX_COUNT_DIGITS = 9 };
enum { DURATION_SIZE = 2 * TW_NUMBER_TEXT_SIZE, TARGET_SIZE = 3 * TW_WORD_SIZE };

/* 0 unless it is a number. */
static tw_player read_player(const char *word) {
    tw_player player;
    return !word[strspn(word, DIGITS)] && tw_uint_parse(word, &player) ? player : 0;
}

/* Such as 10.0.0 or 10.0.0.07 would ban nobody. */
static bool is_address_or_range(const char *word) {
    char host[TW_WORD_SIZE];
    size_t length = strcspn(word, "/");
    snprintf(host, sizeof host, "%.*s", (int)length, word);
    tw_ip ip;
    if (!tw_ip_parse(host, &ip)) return false;
    if (!word[length]) return true;

    const char *digits = word + length + 1;
    uint64_t prefix;
    bool is_mapped = strchr(host, ':') && tw_ip_is_v4(&ip);
    return !is_mapped && !digits[strspn(digits, DIGITS)] && tw_uint_parse(digits, &prefix) &&
           prefix <= (tw_ip_is_v4(&ip) ? TW_IPV4_BITS : TW_IPV6_BITS);
}

static tw_result read_target(const char *word, tw_ban_desc *ban, tw_error *err) {
    ban->player = read_player(word);
    if (is_address_or_range(word)) ban->address = word;
    if (ban->player || ban->address) return TW_OK;
    return tw_fail(err, TW_ERR_ARGUMENT,
                   "expected an id or an address, or a range such as 10.0.0.0/8");
}

/* Such as 90s, 1h30m or 2w. 0 for anything else. */
static uint64_t read_duration(const char *word) {
    static const char units[] = "smhdw";
    static const uint32_t seconds[] = {1, MINUTE, HOUR, DAY, WEEK};
    uint64_t total = 0;
    while (*word) {
        size_t digits = strspn(word, DIGITS);
        const char *unit = word[digits] ? strchr(units, word[digits]) : NULL;
        if (digits == 0 || digits > MAX_COUNT_DIGITS || !unit) return 0;
        total += strtoull(word, NULL, 10) * seconds[unit - units];
        word += digits + 1;
    }
    return total;
}

/* In its two largest units. */
static const char *print_duration(uint64_t seconds, char out[DURATION_SIZE]) {
    static const char units[] = "dhms";
    static const uint32_t sizes[] = {DAY, HOUR, MINUTE, 1};
    size_t i = 0;
    while (sizes[i] > 1 && seconds < sizes[i]) i++;
    uint64_t rest = sizes[i] > 1 ? seconds % sizes[i] / sizes[i + 1] : 0;
    int length = snprintf(out, DURATION_SIZE, "%" PRIu64 "%c", seconds / sizes[i], units[i]);
    if (rest)
        snprintf(out + length, DURATION_SIZE - (size_t)length, "%" PRIu64 "%c", rest, units[i + 1]);
    return out;
}

static tw_result list_players(tw_match *match, const char *text, tw_error *err) {
    (void)text, (void)err;
    static const char *const states[] = {"loading", "playing", "away"};
    tw_match_reply(match, "%6s  %-9s %-5s %-16s %7s %6s  %s", "id", "state", "muted", "address",
                   "ping", "loss", "name");
    for (uint32_t i = 0; i < tw_server_player_count(match->server); i++) {
        tw_player player = tw_server_player_at(match->server, i);
        tw_player_stats stats;
        if (!tw_server_get_player_stats(match->server, player, &stats)) continue;
        tw_match_reply(match, "%6" PRIu64 "  %-9s %-5s %-16s %4" PRIu64 " ms %5.1f%%  %s", player,
                       stats.spectator ? "watching" : states[stats.state],
                       stats.muted ? "yes" : "no", stats.address,
                       stats.round_trip_ns / TW_MILLISECOND, (double)stats.loss * 100, stats.name);
    }
    return TW_OK;
}

/* Reads an id, and what is known of that player, which may be nothing. */
static tw_result take_player(const tw_match *match, const char **text, tw_player *player,
                             tw_player_stats *stats, tw_error *err) {
    char word[TW_WORD_SIZE];
    *text = tw_take_word(*text, word);
    *player = read_player(word);
    if (!tw_server_get_player_stats(match->server, *player, stats)) *stats = (tw_player_stats){0};
    return *player ? TW_OK
                   : tw_fail(err, TW_ERR_ARGUMENT, "expected an id, as `players` lists them");
}

static const char *or_null(const char *text) {
    return text && *text ? text : NULL;
}

static tw_result kick(tw_match *match, const char *text, tw_error *err) {
    tw_player player;
    tw_player_stats stats;
    tw_result result = take_player(match, &text, &player, &stats, err);
    if (result == TW_OK) result = tw_server_kick(match->server, player, or_null(text), err);
    if (result != TW_OK) return result;

    const tw_log_fields fields = {"kick", player, stats.name, stats.address,
                                  .reason = or_null(text)};
    tw_log_event(&match->logger, TW_LOG_INFO, &fields, "kicked player %" PRIu64 " (%s)", player,
                 stats.name);
    return TW_OK;
}

static tw_result set_muted(tw_match *match, const char *text, bool muted, tw_error *err) {
    tw_player player;
    tw_player_stats stats;
    tw_result result = take_player(match, &text, &player, &stats, err);
    if (result == TW_OK) result = tw_expect_end(text, err);
    if (result == TW_OK) result = tw_server_set_muted(match->server, player, muted, err);
    if (result != TW_OK) return result;

    const char *event = muted ? "mute" : "unmute";
    const tw_log_fields fields = {event, player, or_null(stats.name),
                                  .address = or_null(stats.address)};
    tw_log_event(&match->logger, TW_LOG_INFO, &fields, "%sd player %" PRIu64 " (%s)", event, player,
                 stats.name);
    return TW_OK;
}

static tw_result mute(tw_match *match, const char *text, tw_error *err) {
    return set_muted(match, text, true, err);
}

static tw_result unmute(tw_match *match, const char *text, tw_error *err) {
    return set_muted(match, text, false, err);
}

static void log_ban(tw_match *match, const tw_ban_desc *ban, const tw_player_stats *stats) {
    char target[TARGET_SIZE], duration[DURATION_SIZE];
    if (ban->player && *stats->name)
        snprintf(target, sizeof target, "player %" PRIu64 " (%s)", ban->player, stats->name);
    else if (ban->player)
        snprintf(target, sizeof target, "player %" PRIu64, ban->player);
    else
        snprintf(target, sizeof target, "the address %s", ban->address);

    const tw_log_field more[] = {{ban->seconds ? "seconds" : NULL, .number = (int64_t)ban->seconds},
                                 {0}};
    const tw_log_fields fields = {"ban",
                                  ban->player,
                                  or_null(stats->name),
                                  ban->address ? ban->address : or_null(stats->address),
                                  ban->reason,
                                  .more = more};
    tw_log_event(&match->logger, TW_LOG_INFO, &fields, "banned %s %s%s%s%s", target,
                 ban->seconds ? "for " : "until it is lifted",
                 ban->seconds ? print_duration(ban->seconds, duration) : "",
                 ban->reason ? ": " : "", ban->reason ? ban->reason : "");
}

static tw_result ban(tw_match *match, const char *text, tw_error *err) {
    char target[TW_WORD_SIZE], duration[TW_WORD_SIZE];
    tw_ban_desc desc = {0};
    text = tw_take_word(text, target);
    tw_result result = read_target(target, &desc, err);
    if (result != TW_OK) return result;

    /* A number must not slip into the reason, and make a short ban a permanent one. */
    const char *after_duration = tw_take_word(text, duration);
    if (strspn(duration + (*duration == '-'), DIGITS)) {
        desc.seconds = read_duration(duration);
        if (!desc.seconds)
            return tw_fail(err, TW_ERR_ARGUMENT,
                           "expected a duration such as 30m, 12h or 7d, not '%s'", duration);
    }
    desc.reason =
        or_null(desc.seconds || tw_same_word(duration, "forever") ? after_duration : text);

    tw_player_stats stats = {0};
    tw_server_get_player_stats(match->server, desc.player, &stats);
    result = tw_server_ban(match->server, &desc, err);
    if (result != TW_OK) return result;

    log_ban(match, &desc, &stats);
    const tw_options *options = &tw_ops_of(match)->options;
    const tw_admission *admission = &options->server.admission;
    if (!admission->key_file && !admission->save_file && !options->save && !options->load)
        tw_match_reply(match, "a restart forgets it; --world or --key-file gives bans a file");
    return TW_OK;
}

static uint32_t count_bans(const tw_server *server) {
    uint32_t count = 0;
    tw_ban_desc desc;
    for (uint32_t cursor = 0; tw_server_next_ban(server, &cursor, &desc);) count++;
    return count;
}

static tw_result unban(tw_match *match, const char *text, tw_error *err) {
    char target[TW_WORD_SIZE];
    tw_ban_desc desc = {0};
    const char *rest = tw_take_word(text, target);
    tw_result result = read_target(target, &desc, err);
    if (result == TW_OK) result = tw_expect_end(rest, err);
    if (result != TW_OK) return result;

    uint32_t count_before = count_bans(match->server);
    if (desc.player) tw_server_unban_player(match->server, desc.player);
    if (desc.address) tw_server_unban_address(match->server, desc.address);
    if (count_bans(match->server) == count_before)
        return tw_fail(err, TW_ERR_NOT_FOUND, "no ban names %s; `bans` lists them", target);

    const tw_log_fields fields = {"unban", desc.player, .address = desc.address};
    tw_log_event(&match->logger, TW_LOG_INFO, &fields, "lifted the ban on %s", target);
    return TW_OK;
}

static tw_result list_bans(tw_match *match, const char *text, tw_error *err) {
    (void)text, (void)err;
    tw_match_reply(match, "%6s  %-20s %-8s %-16s %s", "id", "address", "left", "name", "reason");
    tw_ban_desc desc;
    for (uint32_t cursor = 0; tw_server_next_ban(match->server, &cursor, &desc);) {
        char player[TW_NUMBER_TEXT_SIZE] = "-", left[DURATION_SIZE] = "forever";
        if (desc.player) tw_uint_print(desc.player, player);
        if (desc.seconds) print_duration(desc.seconds, left);
        tw_match_reply(match, "%6s  %-20s %-8s %-16s %s", player,
                       *desc.address ? desc.address : "-", left, *desc.name ? desc.name : "-",
                       desc.reason);
    }
    return TW_OK;
}

const tw_command tw_player_commands[] = {
    {"players", "", "list who is connected", .run = list_players},
    {"kick", "ID [REASON]", "disconnect a player", .run = kick},
    {"mute", "ID", "drop a player's messages", .run = mute},
    {"unmute", "ID", "take them again", .run = unmute},
    {"ban", "ID|ADDRESS [DURATION] [REASON]",
     "disconnect and refuse, for 30m, 7d and so on, or forever", .run = ban},
    {"unban", "ID|ADDRESS", "lift a ban", .run = unban},
    {"bans", "", "list the bans", .run = list_bans},
    {0},
};
