/* Helpers for text that people type. None depends on the locale. */
#ifndef TW_PROTO_TEXT_H
#define TW_PROTO_TEXT_H

#include <tickwire/base.h>

TW_BEGIN_API

/* The length of the valid UTF-8 character at `text`, or 0 for an invalid one or the end. */
size_t tw_utf8_next(const char *text, uint32_t *out_code_point);

/* Equal but for the case of ASCII letters. */
bool tw_same_word(const char *a, const char *b);

/* Finds what a mistyped name was meant to be: set `typed`, then offer each known name. */
typedef struct tw_suggestion {
    const char *typed;
    const char *nearest; /* NULL while nothing offered is close */
    uint32_t distance;
    char hint[96]; /* "" or "; did you mean 'NEAREST'?", to end a message with */
} tw_suggestion;

void tw_suggest(tw_suggestion *suggestion, const char *name);

TW_END_API
#endif
