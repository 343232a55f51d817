/* Writes and parses a recording's header. Each text in it ends with a zero. */
#include "header.h"

#include "base/memory.h"
#include "base/os.h"
#include "proto/migration.h"

#include <string.h>

static void put_text(tw_buffer *out, const char *text) {
    tw_put_bytes(out, text, strlen(text) + 1);
}

static const char *take_text(tw_cursor *cursor) {
    if (cursor->at == cursor->size) return NULL;
    const uint8_t *start = cursor->data + cursor->at;
    const uint8_t *zero = memchr(start, 0, cursor->size - cursor->at);
    return zero ? (const char *)tw_take_bytes(cursor, (size_t)(zero - start) + 1) : NULL;
}

void tw_header_write(const tw_recorder_desc *desc, tw_buffer *out) {
    tw_put_uint(out, desc->tick_rate, 4);

    size_t size = tw_schema_print_stored(desc->schema, TW_SERVER_ONLY, NULL, 0) + 1;
    char *text = (char *)tw_buffer_extend(out, size);
    if (text) tw_schema_print_stored(desc->schema, TW_SERVER_ONLY, text, size);

    bool dated = false;
    for (uint32_t i = 0; i < desc->metadata_count; i++) {
        put_text(out, desc->metadata[i].key);
        put_text(out, desc->metadata[i].value);
        dated |= strcmp(desc->metadata[i].key, "date") == 0;
    }
    if (dated) return;

    char date[TW_DATE_SIZE];
    tw_format_date(tw_wall_clock_ms(), date);
    put_text(out, "date");
    put_text(out, date);
}

tw_result tw_header_parse(tw_recording_header *header, const char *name, tw_error *err) {
    const tw_allocator *allocator = header->payload.allocator;
    tw_cursor cursor = {.data = header->payload.data, .size = header->payload.size};
    header->tick_rate = (uint32_t)tw_take_uint(&cursor, 4);
    const char *schema = cursor.failed ? NULL : take_text(&cursor);

    bool valid = header->tick_rate > 0 && schema;
    while (valid && cursor.at < cursor.size) {
        if (!tw_reserve(allocator, &header->metadata, &header->metadata_capacity,
                        header->metadata_count + 1, sizeof *header->metadata))
            return tw_no_memory(err);

        tw_metadata *entry = &header->metadata[header->metadata_count++];
        entry->key = take_text(&cursor);
        entry->value = take_text(&cursor);
        valid = entry->key && entry->value;
    }
    if (!valid) return tw_fail(err, TW_ERR_FORMAT, "the header of %s is malformed", name);

    return tw_schema_parse(schema, strlen(schema), name, allocator, &header->schema, err);
}

void tw_header_free(tw_recording_header *header) {
    tw_schema_destroy(header->schema);
    tw_free(header->payload.allocator, header->metadata, header->metadata_capacity,
            sizeof *header->metadata);
    tw_buffer_free(&header->payload);
}
