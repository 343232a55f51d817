/* Any bytes as a recording, and as the payloads of one, behind its checksums and compression: a
 * blob for the header, then for each chunk its first tick, last tick and count, and a blob. */
#include "recording/block_writer.h"
#include "sample.h"

#include <stdlib.h>
#include <tickwire/playback.h>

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

static size_t discard(void *user, const void *bytes, size_t size) {
    (void)user, (void)bytes;
    return size;
}

static void copy_some(tw_replay *replay) {
    const tw_recorder_desc desc = {.schema = tw_world_schema(tw_replay_mirror(replay)),
                                   .sink.write = discard,
                                   .wait_for_disk = true};
    tw_recorder *recorder;
    if (tw_recorder_open(&desc, &recorder, NULL) != TW_OK) return;
    for (int i = 0; i < MAX_STEPS / 10 && tw_replay_step(replay, NULL) == TW_OK; i++)
        tw_recorder_copy(recorder, replay, NULL);
    tw_recorder_close(recorder, NULL);
}

static void display_some(tw_replay *replay) {
    tw_playback *playback;
    if (tw_playback_create(replay, NULL, &playback, NULL) != TW_OK) return;
    double first = (double)tw_replay_get_info(replay)->first_tick;
    for (int i = 0; i < MAX_STEPS / 10; i++) tw_playback_show(playback, first + i * 0.75, NULL);
    tw_playback_destroy(playback);
}

/* Returns one of its players, or 0. */
static tw_player play(const uint8_t *bytes, size_t size, const tw_schema *schema,
                      tw_player player) {
    const tw_replay_desc desc = {.bytes = bytes,
                                 .size = size,
                                 .schema = schema,
                                 .player = player,
                                 .all_events = !player,
                                 .memory_limit = MEMORY_LIMIT,
                                 .logger.write = ignore};
    tw_replay *replay;
    if (tw_replay_open(&desc, &replay, NULL) != TW_OK) return 0;

    tw_tick last = 0;
    for (int i = 0; i < MAX_STEPS && tw_replay_step(replay, NULL) == TW_OK; i++) {
        if (i > 0 && tw_replay_current(replay)->tick <= last) abort();
        last = tw_replay_current(replay)->tick;
    }
    tw_replay_seek(replay, last / 2, NULL);
    if (size % 4 == 0) copy_some(replay);
    display_some(replay);
    tw_replay_seek(replay, UINT64_MAX, NULL);
    tw_replay_list_events(replay, check_event, (void *)tw_world_schema(tw_replay_mirror(replay)),
                          NULL);
    tw_replay_contents contents;
    bool listed =
        tw_replay_get_contents(replay, &contents, NULL) == TW_OK && contents.player_count > 0;
    player = listed ? contents.players[size % contents.player_count].id : 0;
    tw_replay_close(replay);
    return player;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    play(data, size, NULL, 0);

    tw_buffer file = wrap(data, size);
    tw_player player = play(file.data, file.size, NULL, 0);
    if (player) play(file.data, file.size, NULL, player);
    play(file.data, file.size, &sample_schema, 0);

    /* The same payloads as those of version 1. */
    file.data[TW_RECORDING_MAGIC_SIZE] = 1;
    play(file.data, file.size, &sample_schema, 0);
    tw_buffer_free(&file);
    return 0;
}
