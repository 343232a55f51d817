/* The bytes of a recording on their way from a recorder's thread to a replay that follows it. */
#ifndef TOOLS_DELAY_BUFFER_H
#define TOOLS_DELAY_BUFFER_H

#include "tool.h"

#include <stdatomic.h>

typedef struct delay_block delay_block;

typedef struct delay_buffer {
    size_t limit;
    _Atomic size_t held;
    atomic_bool overflowed; /* something was refused, and so is all that follows */

    delay_block *last;  /* the writer's */
    delay_block *first; /* the reader's, as is the rest */
    uint64_t read_end;
} delay_buffer;

void delay_buffer_init(delay_buffer *buffer, size_t limit);
/* Once the recorder is closed. */
void delay_buffer_free(delay_buffer *buffer);

tw_sink delay_buffer_sink(delay_buffer *buffer);
tw_source delay_buffer_source(delay_buffer *buffer);
bool delay_buffer_is_empty(const delay_buffer *buffer);
/* Frees what has been read. Call it only after a step that succeeded. */
void delay_buffer_trim(delay_buffer *buffer);

/* Counts other memory against the limit. False when it does not fit. */
bool delay_buffer_charge(delay_buffer *buffer, size_t size);
void delay_buffer_refund(delay_buffer *buffer, size_t size);

#endif
