/* Helpers for text that people type. None depends on the locale. */
#ifndef TW_PROTO_TEXT_H
#define TW_PROTO_TEXT_H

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

TW_END_API
#endif
