#include "bans.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/os.h"
#include "base/text.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

enum { MAPPED_PREFIX_BITS = 96, ESCAPE_SIZE = 4, WORD_SIZE = ESCAPE_SIZE * TW_ADDRESS_SIZE };

enum { MS_PER_SECOND = 1000 };
static const uint64_t LAST_SECOND = 253402300799; /* of the year 9999 */

static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
static const char HEADING[] =
    "# One ban a line, in force a second after the file is saved:\n"
    "# [player ID] [address ADDRESS[/BITS]] [name NAME] [until 2031-01-31T12:00Z]"
    " [reason TEXT]\n";

/* ---- Matching ---- */

static bool skip(const char **text, char expected) {
    if (**text != expected) return false;
    ++*text;
    return true;
}

static bool take_number(const char **text, uint32_t max, uint32_t *out) {
    const char *start = *text;
    for (*out = 0; **text >= '0' && **text <= '9' && *out <= max; ++*text)
        *out = *out * 10 + (uint32_t)(**text - '0');
    return *text > start && *out <= max;
}

/* ADDRESS or ADDRESS/BITS. */
static bool read_range(const char *text, tw_ip *network, uint32_t *prefix) {
    char host[TW_ADDRESS_SIZE];
    size_t length = strcspn(text, "/");
    snprintf(host, sizeof host, "%.*s", (int)length, text);
    if (!tw_ip_parse(host, network)) return false;

    const char *rest = text + length;
    *prefix = tw_ip_subscriber_bits(network);
    if (!skip(&rest, '/')) return true;

    uint32_t implied = strchr(host, ':') ? 0 : MAPPED_PREFIX_BITS;
    if (!take_number(&rest, TW_IPV6_BITS - implied, prefix) || *rest) return false;
    *prefix += implied;
    return !tw_ip_is_v4(network) || *prefix >= MAPPED_PREFIX_BITS;
}

tw_ban tw_ban_make(tw_player player, const char *address) {
    tw_ban ban = {.player = player};
    snprintf(ban.address, sizeof ban.address, "%s", address);

    tw_ip network;
    uint32_t prefix;
    if (read_range(ban.address, &network, &prefix)) {
        ban.network = tw_ip_network(network, prefix);
        ban.prefix = prefix;
        ban.is_ip = true;
    }
    return ban;
}

/* An IPv6 range, even ::/0, holds no IPv4 address. `address` may be NULL. */
static bool covers(const tw_ban *ban, const tw_ip *address) {
    if (!ban->is_ip || !address || tw_ip_is_v4(address) != tw_ip_is_v4(&ban->network)) return false;
    tw_ip network = tw_ip_network(*address, ban->prefix);
    return memcmp(&network, &ban->network, sizeof network) == 0;
}

/* However each is spelled. */
static bool same_address(const tw_ban *a, const tw_ban *b) {
    return strcmp(a->address, b->address) == 0 ||
           (b->is_ip && a->prefix == b->prefix && covers(a, &b->network));
}

static bool is_lifted_by(const tw_ban *ban, const tw_ban *lifted) {
    return (lifted->player && ban->player == lifted->player) ||
           (*lifted->address && same_address(ban, lifted));
}

static bool same_target(const tw_ban *a, const tw_ban *b) {
    return a->player == b->player && same_address(a, b);
}

/* NULL for what is no IP address. A link-local address may end in %INTERFACE. */
static const tw_ip *ip_of(const char *address, tw_ip *out) {
    char host[TW_ADDRESS_SIZE];
    snprintf(host, sizeof host, "%.*s", (int)strcspn(address, "%"), address);
    return tw_ip_parse(host, out) ? out : NULL;
}

static bool matches(const tw_ban *ban, tw_player player, const char *address, const tw_ip *ip) {
    return (player && ban->player == player) || covers(ban, ip) ||
           (*address && strcmp(ban->address, address) == 0);
}

static bool has_expired(const tw_ban *ban, uint64_t unix_seconds) {
    return ban->until_unix_seconds && ban->until_unix_seconds <= unix_seconds;
}

tw_ban tw_ban_from(const tw_ban_desc *desc, uint64_t wall_clock_ms) {
    tw_ban ban = tw_ban_make(desc->player, desc->address ? desc->address : "");
    uint64_t start = (wall_clock_ms + MS_PER_SECOND - 1) / MS_PER_SECOND;
    if (desc->seconds)
        ban.until_unix_seconds = TW_MIN(start + TW_MIN(desc->seconds, LAST_SECOND), LAST_SECOND);
    if (desc->name) tw_copy_text(ban.name, sizeof ban.name, desc->name);
    if (desc->reason) tw_printable(desc->reason, ban.reason, sizeof ban.reason);
    return ban;
}

/* To the second, as the file has it. */
static const char *print_date(uint64_t unix_seconds, char out[TW_DATE_SIZE]) {
    tw_format_date(unix_seconds * MS_PER_SECOND, out);
    memcpy(strchr(out, '.'), "Z", sizeof "Z");
    return out;
}

void tw_ban_describe(const tw_ban *ban, char *out, size_t capacity) {
    char date[TW_DATE_SIZE] = "";
    if (ban->until_unix_seconds) print_date(ban->until_unix_seconds, date);
    snprintf(out, capacity, "banned from the server%s%s%s%s", *date ? " until " : "", date,
             *ban->reason ? ": " : "", ban->reason);
}

/* ---- The list ---- */

const tw_ban *tw_ban_list_matches(const tw_ban_list *list, tw_player player, const char *address,
                                  uint64_t unix_seconds) {
    tw_ip parsed;
    const tw_ip *ip = list->count ? ip_of(address, &parsed) : NULL;
    for (uint32_t i = 0; i < list->count; i++) {
        const tw_ban *ban = &list->bans[i];
        if (!has_expired(ban, unix_seconds) && matches(ban, player, address, ip)) return ban;
    }
    return NULL;
}

bool tw_ban_list_next(const tw_ban_list *list, uint64_t wall_clock_ms, uint32_t *cursor,
                      tw_ban_desc *out) {
    uint64_t now = wall_clock_ms / MS_PER_SECOND;
    while (*cursor < list->count) {
        const tw_ban *ban = &list->bans[(*cursor)++];
        if (has_expired(ban, now)) continue;
        *out = (tw_ban_desc){.player = ban->player,
                             .address = ban->address,
                             .seconds = ban->until_unix_seconds ? ban->until_unix_seconds - now : 0,
                             .reason = ban->reason,
                             .name = ban->name};
        return true;
    }
    return false;
}

static bool append(tw_ban_list *list, const tw_ban *ban) {
    if (!tw_reserve(list->allocator, &list->bans, &list->capacity, (size_t)list->count + 1,
                    sizeof *ban))
        return false;
    list->bans[list->count++] = *ban;
    return true;
}

static void remove_where(tw_ban_list *list, bool (*goes)(const tw_ban *, const tw_ban *),
                         const tw_ban *other) {
    uint32_t count_before = list->count;
    list->count = 0;
    for (uint32_t i = 0; i < count_before; i++)
        if (!goes(&list->bans[i], other)) list->bans[list->count++] = list->bans[i];
}

bool tw_ban_list_add(tw_ban_list *list, const tw_ban *ban) {
    remove_where(list, same_target, ban);
    return append(list, ban);
}

void tw_ban_list_lift(tw_ban_list *list, const tw_ban *lifted) {
    remove_where(list, is_lifted_by, lifted);
}

void tw_ban_list_free(tw_ban_list *list) {
    tw_free(list->allocator, list->bans, list->capacity, sizeof *list->bans);
    *list = (tw_ban_list){.allocator = list->allocator};
}

/* ---- Reading the file ---- */

/* The next line, with its end: LF, CRLF or CR. */
static tw_cursor take_line(tw_cursor *text) {
    size_t start = text->at;
    while (text->at < text->size) {
        uint8_t byte = text->data[text->at++];
        bool before_lf = text->at < text->size && text->data[text->at] == '\n';
        if (byte == '\n' || (byte == '\r' && !before_lf)) break;
    }
    tw_cursor line = {.data = text->data + start, .size = text->at - start};
    size_t mark_size = strlen(BYTE_ORDER_MARK);
    if (line.size >= mark_size && memcmp(line.data, BYTE_ORDER_MARK, mark_size) == 0)
        line.at = mark_size;
    return line;
}

/* The length of the space or control character that comes next. Pasted text has no-break spaces. */
static size_t space_ahead(const tw_cursor *line) {
    const uint8_t *at = line->data + line->at;
    size_t left = line->size - line->at;
    if (left >= 2 && at[0] == 0xC2 && at[1] == 0xA0) return 2;
    return left && at[0] <= ' ' ? 1 : 0;
}

static void skip_spaces(tw_cursor *line) {
    while (space_ahead(line)) line->at += space_ahead(line);
}

/* False at the line's end or a comment. A word that is cut is still too long to mean anything. */
static bool take_word(tw_cursor *line, char word[WORD_SIZE]) {
    size_t length = 0;
    skip_spaces(line);
    for (; line->at < line->size; line->at++) {
        uint8_t byte = line->data[line->at];
        if (space_ahead(line) || byte == '#') break;
        if (length < WORD_SIZE - 1) word[length++] = (char)byte;
    }
    word[length] = '\0';
    return length > 0;
}

/* Addresses are a transport's own text, but such as 10.0.0.07, 10.0.0.1:24680, [::1] or 2001:db8:
 * match nobody. */
static bool is_mistyped(const char *address) {
    if (tw_ban_make(0, address).is_ip) return false;
    if (strpbrk(address, "/*,;\"'[")) return true;
    if (strchr(address, '.') && strspn(address, "0123456789.")) return true;
    for (const char *at = address; *at; at++)
        if ((uint8_t)*at > '~') return true;
    return strchr(address, ':') != strrchr(address, ':') &&
           !address[strspn(address, "0123456789abcdefABCDEF.:")];
}

_Static_assert((int)TW_BAN_NAME_SIZE == (int)TW_ADDRESS_SIZE, "one function reads both");

static bool unescape(const char *word, char out[TW_ADDRESS_SIZE]) {
    if (!*word) return false;
    size_t length = 0;
    for (; *word && length < TW_ADDRESS_SIZE - 1; length++) {
        uint8_t byte = (uint8_t)*word++;
        if (byte == '\\') {
            if (!skip(&word, 'x') || !word[0] || !word[1] ||
                sodium_hex2bin(&byte, 1, word, 2, NULL, NULL, NULL) != 0)
                return false;
            word += 2;
        }
        if (byte == 0) return false;
        out[length] = (char)byte;
    }
    out[length] = '\0';
    return !*word;
}

static uint32_t days_in_month(uint32_t year, uint32_t month) {
    static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month - 1] + (month == 2 && leap ? 1U : 0U);
}

static uint32_t leap_years_before(uint32_t year) {
    return (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400;
}

/* 2031-01-31, or that and T12:00Z or T12:00:00Z. */
static bool read_date(const char *text, uint64_t *out_unix_seconds) {
    uint32_t year, month, day, hour = 0, minute = 0, second = 0;
    if (!take_number(&text, 9999, &year) || year < 1970 || !skip(&text, '-') ||
        !take_number(&text, 12, &month) || month == 0 || !skip(&text, '-') ||
        !take_number(&text, days_in_month(year, month), &day) || day == 0)
        return false;
    if (skip(&text, 'T') || skip(&text, 't')) {
        if (!take_number(&text, 23, &hour) || !skip(&text, ':') ||
            !take_number(&text, 59, &minute) ||
            (skip(&text, ':') && !take_number(&text, 59, &second)) ||
            !(skip(&text, 'Z') || skip(&text, 'z')))
            return false;
    }

    uint64_t days = (year - 1970) * 365 + leap_years_before(year) - leap_years_before(1970);
    for (uint32_t earlier = 1; earlier < month; earlier++) days += days_in_month(year, earlier);
    uint64_t seconds = (((days + day - 1) * 24 + hour) * 60 + minute) * 60 + second;
    *out_unix_seconds = TW_MAX(seconds, 1);
    return !*text;
}

/* The rest of the line, less the spaces at its ends. */
static void read_reason(tw_cursor line, char out[TW_BAN_REASON_SIZE]) {
    char text[TW_BAN_REASON_SIZE] = "";
    skip_spaces(&line);
    while (line.at < line.size && line.data[line.size - 1] <= ' ') line.size--;
    memcpy(text, line.data + line.at, TW_MIN(line.size - line.at, sizeof text - 1));
    tw_printable(text, out, TW_BAN_REASON_SIZE);
}

/* Returns NULL, or what was expected in place of `word`. A line with no ban leaves `out` zeroed. */
static const char *read_line(tw_cursor line, tw_ban *out, char word[WORD_SIZE]) {
    char address[TW_ADDRESS_SIZE] = "", name[TW_BAN_NAME_SIZE] = "";
    tw_player player = 0;
    uint64_t until = 0;
    *out = (tw_ban){0};

    while (take_word(&line, word) && !tw_same_word(word, "reason")) {
        if (tw_same_word(word, "player") && !player) {
            take_word(&line, word);
            if (!tw_uint_parse(word, &player) || !player) return "a player's id";
        } else if (tw_same_word(word, "address") && !*address) {
            take_word(&line, word);
            if (is_mistyped(word) || !unescape(word, address))
                return "an address, or a range such as 10.0.0.0/8";
        } else if (tw_same_word(word, "name") && !*name) {
            take_word(&line, word);
            if (!unescape(word, name)) return "a name, with \\x20 for a space";
        } else if (tw_same_word(word, "until") && !until) {
            take_word(&line, word);
            if (!read_date(word, &until)) return "a date such as 2031-01-31 or 2031-01-31T12:00Z";
        } else {
            return "player, address, name, until or reason, each at most once";
        }
    }
    if (!player && !*address && (until || *name || *word)) return "a player or an address";

    *out = tw_ban_make(player, address);
    out->until_unix_seconds = until;
    memcpy(out->name, name, sizeof name);
    if (*word) read_reason(line, out->reason);
    return NULL;
}

tw_result tw_ban_file_parse(tw_cursor text, const char *path, tw_ban_list *list, tw_error *err) {
    if (text.size && memchr(text.data, 0, text.size))
        return tw_fail(err, TW_ERR_FORMAT, "%s is not plain text; save it as UTF-8", path);

    for (uint32_t number = 1; text.at < text.size; number++) {
        tw_ban ban;
        char word[WORD_SIZE], shown[TW_ADDRESS_SIZE];
        const char *expected = read_line(take_line(&text), &ban, word);
        if (expected)
            return tw_fail(err, TW_ERR_FORMAT, "%s:%" PRIu32 ": expected %s, not '%s'", path,
                           number, expected, tw_printable(word, shown, sizeof shown));
        if ((ban.player || *ban.address) && !append(list, &ban)) return tw_no_memory(err);
    }
    return TW_OK;
}

/* ---- Writing it ---- */

/* One word, whatever the text. A name may keep its letters beyond ASCII. */
static void write_word(const char *text, bool escape_all, tw_buffer *out) {
    while (*text) {
        char character[sizeof(uint32_t) + 1] = "", shown[ESCAPE_SIZE * sizeof character];
        size_t length = tw_utf8_next(text, NULL);
        tw_printable(memcpy(character, text, length), shown, sizeof shown);
        bool plain = length && !escape_all && strcmp(character, shown) == 0 &&
                     !tw_space_length(text) && !strchr("#\\", *text);
        if (plain) tw_put_bytes(out, text, length);
        if (!plain) tw_put_format(out, "\\x%02x", (uint8_t)*text);
        text += plain ? length : 1;
    }
}

static void write_line(const tw_ban *ban, tw_buffer *out) {
    uint8_t last = out->size ? out->data[out->size - 1] : '\n';
    if (last != '\n' && last != '\r') tw_put_format(out, "\n");
    if (ban->player)
        tw_put_format(out, "player %" PRIu64 "%s", ban->player, *ban->address ? " " : "");
    if (*ban->address) tw_put_format(out, "address ");
    /* What would read as a mistake is meant, so all of it is escaped. */
    write_word(ban->address, is_mistyped(ban->address), out);

    if (*ban->name) tw_put_format(out, " name ");
    write_word(ban->name, false, out);
    char date[TW_DATE_SIZE];
    if (ban->until_unix_seconds)
        tw_put_format(out, " until %s", print_date(ban->until_unix_seconds, date));
    tw_put_format(out, "%s%s\n", *ban->reason ? " reason " : "", ban->reason);
}

/* Whether adding `ban` tells nothing that `old` does not. */
static bool repeats(const tw_ban *ban, const tw_ban *old) {
    return same_target(ban, old) && ban->until_unix_seconds == old->until_unix_seconds &&
           (!*ban->reason || strcmp(ban->reason, old->reason) == 0);
}

static bool is_undone(const tw_ban *ban, const tw_ban_change *changes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const tw_ban *other = &changes[i].ban;
        if (changes[i].lifted ? is_lifted_by(ban, other)
                              : same_target(ban, other) && !repeats(other, ban))
            return true;
    }
    return false;
}

void tw_ban_file_edit(tw_cursor text, const tw_ban_change *changes, size_t count, tw_buffer *out) {
    tw_ban_list written = {.allocator = out->allocator};
    if (text.size == 0) tw_put_format(out, "%s", HEADING);

    while (text.at < text.size) {
        tw_ban ban;
        char word[WORD_SIZE];
        tw_cursor line = take_line(&text);
        read_line(line, &ban, word);
        if (is_undone(&ban, changes, count)) continue;
        tw_put_bytes(out, line.data, line.size);
        if (!append(&written, &ban)) out->failed = true;
    }

    for (size_t i = 0; i < count; i++) {
        const tw_ban *ban = &changes[i].ban;
        bool is_new = !changes[i].lifted && !is_undone(ban, changes + i, count - i);
        for (uint32_t j = 0; j < written.count && is_new; j++)
            is_new = !repeats(ban, &written.bans[j]);
        if (!is_new) continue;
        if (!append(&written, ban)) out->failed = true;
        write_line(ban, out);
    }
    tw_ban_list_free(&written);
}
