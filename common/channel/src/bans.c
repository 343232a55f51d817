#include "bans.h"

#include "base/memory.h"
#include "base/number.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

enum { ADDRESS_BITS = 32, ESCAPE_SIZE = 4, WORD_SIZE = ESCAPE_SIZE * TW_ADDRESS_SIZE };

static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
static const char HEADING[] =
    "# One ban a line, read when the server starts:\n"
    "# [player ID] [address ADDRESS[/BITS]] [until 2031-01-31T12:00Z] [reason TEXT]\n";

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

/* A leading zero is refused, since some read it as octal. */
static bool take_ipv4(const char **text, uint32_t *out) {
    *out = 0;
    for (int i = 0; i < 4; i++) {
        if (i > 0 && !skip(text, '.')) return false;
        const char *start = *text;
        uint32_t part;
        if (!take_number(text, UINT8_MAX, &part) || (*start == '0' && *text > start + 1))
            return false;
        *out = *out << 8 | part;
    }
    return true;
}

tw_ban tw_ban_make(tw_player player, const char *address) {
    tw_ban ban = {.player = player};
    snprintf(ban.address, sizeof ban.address, "%s", address);

    const char *text = ban.address;
    uint32_t network, bits;
    ban.is_range = take_ipv4(&text, &network) && skip(&text, '/') &&
                   take_number(&text, ADDRESS_BITS, &bits) && !*text;
    if (ban.is_range) {
        ban.mask = bits ? UINT32_MAX << (ADDRESS_BITS - bits) : 0;
        ban.network = network & ban.mask;
    }
    return ban;
}

static bool names(const tw_ban *ban, tw_player player, const char *address) {
    return (player && ban->player == player) || (*address && strcmp(ban->address, address) == 0);
}

bool tw_ban_matches(const tw_ban *ban, tw_player player, const char *address) {
    uint32_t number;
    return names(ban, player, address) || (ban->is_range && take_ipv4(&address, &number) &&
                                           !*address && (number & ban->mask) == ban->network);
}

static bool same_ban(const tw_ban *a, const tw_ban *b) {
    return a->player == b->player && a->until_unix_seconds == b->until_unix_seconds &&
           strcmp(a->address, b->address) == 0;
}

/* ---- The list ---- */

bool tw_ban_list_matches(const tw_ban_list *list, tw_player player, const char *address,
                         uint64_t unix_seconds) {
    for (uint32_t i = 0; i < list->count; i++) {
        const tw_ban *ban = &list->bans[i];
        bool expired = ban->until_unix_seconds && ban->until_unix_seconds <= unix_seconds;
        if (!expired && tw_ban_matches(ban, player, address)) return true;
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

bool tw_ban_list_add(tw_ban_list *list, const tw_ban *ban) {
    for (uint32_t i = 0; i < list->count; i++)
        if (same_ban(&list->bans[i], ban)) return true;
    return append(list, ban);
}

void tw_ban_list_lift(tw_ban_list *list, const tw_ban *lifted) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < list->count; i++)
        if (!names(&list->bans[i], lifted->player, lifted->address))
            list->bans[kept++] = list->bans[i];
    list->count = kept;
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

/* False at the line's end or a comment. A word that is cut is still too long to mean anything. */
static bool take_word(tw_cursor *line, char word[WORD_SIZE]) {
    size_t length = 0;
    while (line->at < line->size && line->data[line->at] <= ' ') line->at++;
    for (; line->at < line->size; line->at++) {
        uint8_t byte = line->data[line->at];
        if (byte <= ' ' || byte == '#') break;
        if (length < WORD_SIZE - 1) word[length++] = (char)byte;
    }
    word[length] = '\0';
    return length > 0;
}

/* Addresses are a transport's own text, but such as 10.0.0.07 or 10.0.0.1:24680 match nobody. */
static bool is_mistyped(const char *address) {
    if (tw_ban_make(0, address).is_range) return false;
    if (strpbrk(address, "/*,;\"'")) return true;
    if (!strchr(address, '.') || address[strspn(address, "0123456789.:-")]) return false;
    uint32_t number;
    return !take_ipv4(&address, &number) || *address;
}

static bool read_address(const char *word, char out[TW_ADDRESS_SIZE]) {
    if (!*word || is_mistyped(word)) return false;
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

/* Returns NULL, or what was expected in place of `word`. A line with no ban leaves `out` zeroed. */
static const char *read_line(tw_cursor line, tw_ban *out, char word[WORD_SIZE]) {
    char address[TW_ADDRESS_SIZE] = "";
    tw_player player = 0;
    uint64_t until = 0;
    *out = (tw_ban){0};

    while (take_word(&line, word) && !tw_same_word(word, "reason")) {
        if (tw_same_word(word, "player") && !player) {
            take_word(&line, word);
            if (!tw_uint_parse(word, &player) || !player) return "a player's id";
        } else if (tw_same_word(word, "address") && !*address) {
            take_word(&line, word);
            if (!read_address(word, address)) return "an address, or a range such as 10.0.0.0/8";
        } else if (tw_same_word(word, "until") && !until) {
            take_word(&line, word);
            if (!read_date(word, &until)) return "a date such as 2031-01-31 or 2031-01-31T12:00Z";
        } else {
            return "player, address, until or reason, each at most once";
        }
    }
    if (!player && !*address && (until || *word)) return "a player or an address";

    *out = tw_ban_make(player, address);
    out->until_unix_seconds = until;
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

static void write_line(const tw_ban *ban, tw_buffer *out) {
    uint8_t last = out->size ? out->data[out->size - 1] : '\n';
    if (last != '\n' && last != '\r') tw_put_format(out, "\n");
    if (ban->player)
        tw_put_format(out, "player %" PRIu64 "%s", ban->player, *ban->address ? " " : "");
    if (*ban->address) tw_put_format(out, "address ");

    /* What would read as a mistake is meant, so all of it is escaped. */
    bool literal = is_mistyped(ban->address);
    for (const char *at = ban->address; *at; at++) {
        uint8_t byte = (uint8_t)*at;
        if (literal || byte <= ' ' || byte > '~' || byte == '#' || byte == '\\')
            tw_put_format(out, "\\x%02x", byte);
        else
            tw_put_uint(out, byte, 1);
    }
    tw_put_format(out, "\n");
}

static bool is_lifted(const tw_ban *ban, const tw_ban_change *changes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (changes[i].lifted && names(ban, changes[i].ban.player, changes[i].ban.address))
            return true;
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
        if (is_lifted(&ban, changes, count)) continue;
        tw_put_bytes(out, line.data, line.size);
        if (!append(&written, &ban)) out->failed = true;
    }

    for (size_t i = 0; i < count; i++) {
        const tw_ban *ban = &changes[i].ban;
        if (changes[i].lifted || is_lifted(ban, changes + i, count - i)) continue;
        uint32_t count_before = written.count;
        if (!tw_ban_list_add(&written, ban)) out->failed = true;
        if (written.count > count_before) write_line(ban, out);
    }
    tw_ban_list_free(&written);
}
