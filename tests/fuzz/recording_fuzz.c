/* Any bytes as a recording, and as the payloads of one, behind its checksums and compression: a
 * blob for the header, then for each chunk its first tick, last tick and count, and a blob. */
#include "recording/block_writer.h"
#include "sample.h"

#include <stdlib.h>
#include <tickwire/replay.h>

enum { MEMORY_LIMIT = 32 << 20, MAX_STEPS = 200 };

static size_t append(void *file, const void *bytes, size_t size) {
    tw_put_bytes(file, bytes, size);
    return size;
}

static tw_buffer take_payload(tw_cursor *cursor) {
    tw_buffer payload = {0};
    payload.data = (uint8_t *)tw_take_blob(cursor, &payload.size);
    return payload;
}

static tw_buffer wrap(const uint8_t *data, size_t size) {
    tw_cursor cursor = {.data = data, .size = size};
    tw_buffer file = {0};
    tw_buffer header = take_payload(&cursor);
    tw_block_writer *writer;
    if (tw_block_writer_open(&(tw_recorder_desc){.sink = {append, &file}}, &header, NULL, &writer,
                             NULL) != TW_OK)
        abort();

    while (!cursor.failed && cursor.at < cursor.size) {
        tw_tick_span ticks;
        ticks.first = tw_take_varint(&cursor);
        ticks.last = tw_take_varint(&cursor);
        ticks.count = tw_take_varint(&cursor);
        tw_buffer payload = take_payload(&cursor);
        tw_block_writer_chunk(writer, ticks, true, &payload, NULL);
    }
    if (size % 2) tw_block_writer_finish(writer, NULL);
    tw_block_writer_close(writer);
    return file;
}

static void check_event(void *schema, const tw_event *event) {
    if (tw_schema_type(schema, event->type)->role != TW_ROLE_EVENT) abort();
}

static void ignore(void *user, tw_log_level level, const char *message) {
    (void)user, (void)level, (void)message;
}

static void play(const uint8_t *bytes, size_t size, const tw_schema *schema) {
    const tw_replay_desc desc = {.bytes = bytes,
                                 .size = size,
                                 .schema = schema,
                                 .memory_limit = MEMORY_LIMIT,
                                 .logger.write = ignore};
    tw_replay *replay;
    if (tw_replay_open(&desc, &replay, NULL) != TW_OK) return;

    tw_tick last = 0;
    for (int i = 0; i < MAX_STEPS && tw_replay_step(replay, NULL) == TW_OK; i++) {
        if (i > 0 && tw_replay_current(replay)->tick <= last) abort();
        last = tw_replay_current(replay)->tick;
    }
    tw_replay_seek(replay, last / 2, NULL);
    tw_replay_seek(replay, UINT64_MAX, NULL);
    tw_replay_list_events(replay, check_event, (void *)tw_world_schema(tw_replay_mirror(replay)),
                          NULL);
    tw_replay_close(replay);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    play(data, size, NULL);

    tw_buffer file = wrap(data, size);
    play(file.data, file.size, NULL);
    play(file.data, file.size, &sample_schema);
    tw_buffer_free(&file);
    return 0;
}
