/* The payload of a recording's first block: the tick rate, the sent schema as text, and metadata.
 */
#ifndef TW_RECORDING_HEADER_H
#define TW_RECORDING_HEADER_H

#include "base/bytes.h"

#include <tickwire/recorder.h>

/* Starts zeroed but for the payload's allocator. */
typedef struct tw_recording_header {
    tw_buffer payload; /* the metadata's text points into it */
    uint32_t tick_rate;
    tw_schema *schema;
    tw_metadata *metadata;
    uint32_t metadata_count, metadata_capacity;
} tw_recording_header;

void tw_header_write(const tw_recorder_desc *desc, tw_buffer *out);

/* Fills in the rest from `payload`. `name` is for messages. */
tw_result tw_header_parse(tw_recording_header *header, const char *name, tw_error *err);
void tw_header_free(tw_recording_header *header);

#endif
