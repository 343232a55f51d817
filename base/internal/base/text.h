/* Helpers for text that people type. None depends on the locale. */
#ifndef TW_BASE_TEXT_H
#define TW_BASE_TEXT_H

#include <tickwire/base.h>

TW_BEGIN_API

/* Finds what a mistyped name was meant to be: set `typed`, then offer each known name. */
typedef struct tw_suggestion {
    const char *typed;
    const char *nearest; /* NULL while nothing offered is close */
    uint32_t distance;
    char hint[96]; /* "" or "; did you mean 'NEAREST'?", to end a message with */
} tw_suggestion;

void tw_suggest(tw_suggestion *suggestion, const char *name);

/* The length of the white space that `text` starts with, or 0. Pasted text has no-break spaces. */
static inline size_t tw_space_length(const char *text) {
    if (*text == ' ' || (*text >= '\t' && *text <= '\r')) return 1;
    return text[0] == '\xc2' && text[1] == '\xa0' ? 2 : 0;
}

/* Whether it is empty, or nothing but white space. */
static inline bool tw_is_blank(const char *text) {
    while (tw_space_length(text)) text += tw_space_length(text);
    return !*text;
}

TW_END_API
#endif
