/* A save is a header, then one zstd frame of its content. docs/storage.md has every byte. */
#ifndef TW_STORAGE_SAVE_FORMAT_H
#define TW_STORAGE_SAVE_FORMAT_H

#include "base/bytes.h"

#include <tickwire/world.h>

#define TW_SAVE_MAGIC "TWSAVE\r\n"

enum { TW_SAVE_VERSION = 2, TW_SAVE_MAX_CONTENT = 1 << 30 };
enum {
    TW_SAVE_VERSION_AT = 8,
    TW_SAVE_CHECKSUM_AT = 12, /* of all that follows it */
    TW_SAVE_CONTENT_SIZE_AT = 16,
    TW_SAVE_HEADER_SIZE = 24
};

/* The content: the schema as text, the entities, then each component's holders and values. */
void tw_save_write_content(const tw_world *world, tw_buffer *out);
/* Takes the start of the content. */
tw_result tw_save_read_schema(tw_cursor *in, const tw_allocator *allocator, tw_schema **out,
                              tw_error *err);
/* Into a new world, which after a failure is fit only to be destroyed. */
tw_result tw_save_read_content(tw_world *world, tw_cursor *in, uint32_t version, tw_error *err);

#endif
