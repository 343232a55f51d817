/* Tokens: words, numbers, quoted text and symbols, between which spaces and # comments are skipped.
 * A token is only a span of the source; its text is decoded on demand. */
#include "schema/parser.h"

#include "base/number.h"

#include <inttypes.h>
#include <string.h>

static bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_word_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
}

bool tw_is_identifier(const char *text) {
    size_t length = 0;
    while (is_word_character(text[length])) length++;
    return length > 0 && !text[length] && !is_digit(text[0]);
}

/* Zero past the end. */
static char peek(const tw_schema_text *source, size_t at) {
    return (char)(at < source->size ? source->text[at] : '\0');
}

static bool starts_with(const tw_schema_text *source, size_t at, const char *text) {
    size_t length = strlen(text);
    return length <= source->size - at && memcmp(source->text + at, text, length) == 0;
}

static size_t skip_blanks(const tw_schema_text *source, size_t at) {
    if (at == 0 && starts_with(source, 0, "\xEF\xBB\xBF")) at = 3;
    for (bool comment = false; at < source->size; at++) {
        char c = source->text[at];
        comment = c == '#' || (comment && c != '\n' && c != '\r');
        if (!comment && !is_one_of(c, " \t\r\n")) break;
    }
    return at;
}

/* Takes in whatever might belong to it, so that "12ab" is one bad number. */
static size_t end_of_number(const tw_schema_text *source, size_t at) {
    for (at++;; at++) {
        char c = peek(source, at);
        bool exponent_sign = is_one_of(c, "+-") && is_one_of(peek(source, at - 1), "eE");
        if (!is_word_character(c) && c != '.' && !exponent_sign) return at;
    }
}

static int hex_value(char c) {
    if (is_digit(c)) return c - '0';
    if (c >= 'a' && c <= 'f') return c - 'a' + 10;
    return c >= 'A' && c <= 'F' ? c - 'A' + 10 : -1;
}

/* One byte of quoted text, which may be written \", \\ or \xNN. Zero for a bad escape. */
static char take_quoted_byte(const tw_schema_text *source, size_t *at) {
    char c = peek(source, (*at)++);
    if (c != '\\') return c;

    c = peek(source, (*at)++);
    if (c != 'x') return (char)(is_one_of(c, "\"\\") ? c : '\0');

    int high = hex_value(peek(source, (*at)++));
    int low = hex_value(peek(source, (*at)++));
    return (char)(high < 0 || low < 0 ? 0 : high * 16 + low);
}

/* Decodes into the parser's text, and returns where the token ends. */
static size_t read_quoted(tw_parser *parser, size_t start) {
    const tw_schema_text *source = &parser->source;
    size_t at = start + 1;
    size_t length = 0;
    while (parser->result == TW_OK && peek(source, at) != '"') {
        size_t here = at;
        char c = take_quoted_byte(source, &at);
        if (here >= source->size || is_one_of(source->text[here], "\r\n")) {
            tw_parser_fail(parser, start, "expected a closing quote on this line");
        } else if (!c) {
            tw_parser_fail(parser, here, "expected a character, \\\", \\\\ or \\x01 to \\xff");
        } else if (length == TW_STRING_MAX_BYTES) {
            tw_parser_fail(parser, start, "quoted text is at most %d bytes", TW_STRING_MAX_BYTES);
        } else {
            parser->text[length++] = c;
        }
    }
    parser->text[length] = '\0';
    return at + 1;
}

static tw_lexer_token read_token(tw_parser *parser, size_t at) {
    const tw_schema_text *source = &parser->source;
    char c = peek(source, at);
    size_t end = at + 1;
    tw_lexer_token_kind kind = TW_LEXER_SYMBOL;

    if (at == source->size) return (tw_lexer_token){TW_LEXER_END, at, 0};
    if (starts_with(source, at, "..")) {
        end++;
    } else if (is_digit(c) || is_one_of(c, "+-") || (c == '.' && is_digit(peek(source, end)))) {
        kind = TW_LEXER_NUMBER;
        end = end_of_number(source, at);
    } else if (is_word_character(c)) {
        kind = TW_LEXER_WORD;
        while (is_word_character(peek(source, end))) end++;
    } else if (c == '"') {
        kind = TW_LEXER_QUOTED;
        end = read_quoted(parser, at);
    } else if (at == 0 &&
               (starts_with(source, 0, "\xFF\xFE") || starts_with(source, 0, "\xFE\xFF"))) {
        tw_parser_fail(parser, at, "expected UTF-8, but the file was saved as UTF-16");
    } else if (!is_one_of(c, "{}[]()=,;")) {
        tw_parser_fail(parser, at, "expected a name, a number or one of { } [ ] ( ) = ,%s",
                       c == '/' ? "; a comment starts with #" : "");
    }

    if (kind != TW_LEXER_QUOTED && end - at > TW_NAME_MAX_BYTES) {
        tw_parser_fail(parser, at, "a name or a number is at most %d bytes", TW_NAME_MAX_BYTES);
    }
    return (tw_lexer_token){kind, at, end - at};
}

tw_lexer_token tw_lexer_take(tw_parser *parser) {
    tw_lexer_token taken = parser->token;
    parser->token = read_token(parser, skip_blanks(&parser->source, taken.at + taken.size));
    if (parser->result != TW_OK)
        parser->token = (tw_lexer_token){TW_LEXER_END, parser->source.size, 0};
    return taken;
}

const char *tw_lexer_text(tw_parser *parser, tw_lexer_token token) {
    if (token.kind == TW_LEXER_QUOTED) {
        read_quoted(parser, token.at);
    } else {
        memcpy(parser->text, parser->source.text + token.at, token.size);
        parser->text[token.size] = '\0';
    }
    return parser->text;
}

bool tw_lexer_accept(tw_parser *parser, const char *spelling) {
    tw_lexer_token token = parser->token;
    bool found = token.size == strlen(spelling) && starts_with(&parser->source, token.at, spelling);
    if (found) tw_lexer_take(parser);
    return found;
}

bool tw_lexer_unexpected(tw_parser *parser, const char *what, const char *hint) {
    tw_lexer_token token = parser->token;
    if (token.kind == TW_LEXER_END) {
        return tw_parser_fail(parser, token.at, "expected %s, found the end of the text", what);
    }
    return tw_parser_fail(parser, token.at, "expected %s, found '%.40s'%s", what,
                          tw_lexer_text(parser, token), hint);
}

bool tw_lexer_expect(tw_parser *parser, const char *symbol) {
    const char quoted[] = {'\'', symbol[0], '\'', '\0'};
    return tw_lexer_accept(parser, symbol) || tw_lexer_unexpected(parser, quoted, "");
}

bool tw_lexer_take_name(tw_parser *parser, const char *what, tw_name *out) {
    tw_lexer_token token = parser->token;
    if (token.kind != TW_LEXER_WORD && token.kind != TW_LEXER_QUOTED) {
        return tw_lexer_unexpected(parser, what, "");
    }

    const char *text = tw_lexer_text(parser, token);
    char shown[TW_NAME_MAX_BYTES + 1];
    if (!*text || strcmp(tw_printable(text, shown, sizeof shown), text) != 0) {
        return tw_parser_fail(parser, token.at, "a name is 1 to %d bytes of printable UTF-8",
                              TW_NAME_MAX_BYTES);
    }

    *out = (tw_name){tw_parser_keep(parser, text, strlen(text) + 1), token.at,
                     token.kind == TW_LEXER_QUOTED};
    tw_lexer_take(parser);
    return parser->result == TW_OK;
}

bool tw_lexer_count(tw_parser *parser, tw_lexer_token token, uint32_t min, uint32_t max,
                    uint32_t *out) {
    const char *text = tw_lexer_text(parser, token);
    uint64_t count = 0;
    if (!tw_uint_parse(text, &count) || count < min || count > max) {
        return tw_parser_fail(parser, token.at,
                              "expected a whole number from %" PRIu32 " to %" PRIu32
                              ", found '%.40s'",
                              min, max, text);
    }
    *out = (uint32_t)count;
    return true;
}
