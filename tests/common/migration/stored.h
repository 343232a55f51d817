/* One entity, stored with one schema and read with another. */
#ifndef TESTS_STORED_H
#define TESTS_STORED_H

#include "support/support.h"

#include <tickwire/playback.h>
#include <tickwire/storage.h>

typedef enum medium { SAVE, REPLAY, PLAYBACK, MEDIUM_COUNT } medium;

typedef struct stored {
    tw_schema *from, *to;
    tw_world *written;
    const tw_world *read;
    test_log log;

    tw_world *loaded;
    tw_replay *replay;
    tw_playback *playback;
} stored;

void stored_begin(stored *self, const char *from, const char *to);
/* `path` is "Type.field", or "Type" to add it with its defaults. The value may be out of range. */
void stored_set(stored *self, const char *path, const char *text);
/* Writes the file, and reads it afresh. Returns its path. */
const char *stored_read(stored *self, medium through);
/* NULL if the entity lacks the type. Valid until the next call. */
const char *stored_get(const stored *self, const char *path);
void stored_end(stored *self);

#endif
