/* Reads [flag, key = value, ...]. Values stay tokens, since what they mean depends on the
 * field's type and on each other. */
#include "schema/parser.h"

#include "base/memory.h"
#include "base/text.h"

static const char *const FLAG_WORDS[] = {
    "server_only",  "owner_only",       "predicted",  "interpolated", "position",
    "visible_with", "momentary",        "unreliable", "from_client",  "relative",
    "rotation",     "predicted_by_all", "relayed",    "unrecorded",   "team_only"};
static const char *const ATTRIBUTE_WORDS[TW_ATTRIBUTE_COUNT] = {"min",     "max", "step", "bits",
                                                                "default", "was", "list", "slot"};

const char *tw_flag_word(uint32_t bit) {
    return bit < TW_COUNT(FLAG_WORDS) ? FLAG_WORDS[bit] : NULL;
}

static bool read_value(tw_parser *parser, tw_lexer_token *out) {
    if (parser->token.kind == TW_LEXER_END || parser->token.kind == TW_LEXER_SYMBOL) {
        return tw_lexer_unexpected(parser, "a value", "");
    }
    *out = tw_lexer_take(parser);
    return true;
}

/* One value, or several in brackets. */
static bool read_defaults(tw_parser *parser, tw_attributes *out) {
    out->values[TW_ATTRIBUTE_DEFAULT] = parser->token;
    bool several = tw_lexer_accept(parser, "(");
    do {
        if (!read_value(parser, &out->defaults[out->default_count++])) return false;
    } while (several && out->default_count < TW_MAX_AXES && tw_lexer_accept(parser, ","));
    return !several || tw_lexer_expect(parser, ")");
}

static void list_choices(const char *const *words, size_t count, uint32_t allowed, tw_buffer *list,
                         tw_suggestion *suggestion) {
    for (size_t i = 0; i < count; i++) {
        if (!(allowed >> i & 1)) continue;
        tw_put_format(list, "%s%s", list->size ? ", " : "one of ", words[i]);
        tw_suggest(suggestion, words[i]);
    }
}

/* Says which attributes would do here, but for those that only flat text needs. */
static bool refuse(tw_parser *parser, uint32_t flags, uint32_t allowed_keys) {
    tw_suggestion suggestion = {.typed = tw_lexer_text(parser, parser->token)};
    tw_buffer list = {.allocator = parser->allocator};
    list_choices(ATTRIBUTE_WORDS, TW_ATTRIBUTE_LIST, allowed_keys, &list, &suggestion);
    list_choices(FLAG_WORDS, TW_COUNT(FLAG_WORDS), flags, &list, &suggestion);

    if (tw_parser_allocated(parser, !list.failed)) {
        tw_lexer_unexpected(parser, (const char *)list.data, suggestion.hint);
    }
    tw_buffer_free(&list);
    return false;
}

static bool read_attribute(tw_parser *parser, uint32_t flags, uint32_t allowed_keys,
                           tw_attributes *out) {
    size_t at = parser->token.at;
    for (uint32_t bit = 0; bit < TW_COUNT(FLAG_WORDS); bit++) {
        if (!(flags >> bit & 1) || !tw_lexer_accept(parser, FLAG_WORDS[bit])) continue;
        out->flags |= 1U << bit;
        if (out->flags & TW_PREDICTED_BY_ALL) out->flags |= TW_PREDICTED;
        return true;
    }

    for (uint32_t i = 0; i < TW_ATTRIBUTE_COUNT; i++) {
        if (!(allowed_keys >> i & 1) || !tw_lexer_accept(parser, ATTRIBUTE_WORDS[i])) continue;
        if (out->values[i].size) {
            return tw_parser_fail(parser, at, "'%s' is given twice", ATTRIBUTE_WORDS[i]);
        }
        if (!tw_lexer_expect(parser, "=")) return false;
        if (i == TW_ATTRIBUTE_WAS) {
            out->values[i] = parser->token;
            return tw_was_read(parser, out);
        }
        return i == TW_ATTRIBUTE_DEFAULT ? read_defaults(parser, out)
                                         : read_value(parser, &out->values[i]);
    }
    return refuse(parser, flags, allowed_keys);
}

bool tw_attributes_read(tw_parser *parser, uint32_t flags, uint32_t allowed_keys,
                        tw_attributes *out) {
    while (!tw_lexer_accept(parser, "]")) {
        if (!read_attribute(parser, flags, allowed_keys, out)) return false;
        if (tw_lexer_accept(parser, "]")) break;
        if (!tw_lexer_accept(parser, ",")) return tw_lexer_unexpected(parser, "',' or ']'", "");
    }
    return true;
}
