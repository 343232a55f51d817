/* The client's recording. It may be asked for before the schema and the tick rate are known. */
#include "client_state.h"

#include "base/file_writer.h"

#include <tickwire/platform.h>

/* When ticks stop coming, those that came should not wait for their chunk to fill. */
enum { IDLE_FLUSH_MS = 400 };

static tw_result open_recorder(tw_client *client, tw_recorder_desc desc, tw_error *err) {
    desc.schema = client->layout->schema;
    desc.tick_rate = client->tick_rate;
    desc.allocator = client->desc.allocator;
    return tw_live_open(&client->recording.live, desc, &client->desc.logger, err);
}

static size_t text_size(const char *text) {
    return text ? strlen(text) + 1 : 0;
}

static const char *append_text(char **end, const char *text) {
    if (!text) return NULL;
    const char *copy = memcpy(*end, text, text_size(text));
    *end += text_size(text);
    return copy;
}

/* Copies the descriptor, with its metadata and then all of its text in one block. */
static tw_result keep_desc(tw_client *client, const tw_recorder_desc *desc, tw_error *err) {
    tw_client_recording *recording = &client->recording;
    size_t size = desc->metadata_count * sizeof(tw_metadata) + text_size(desc->path);
    for (uint32_t i = 0; i < desc->metadata_count; i++)
        size += text_size(desc->metadata[i].key) + text_size(desc->metadata[i].value);
    tw_metadata *metadata = tw_alloc(&client->desc.allocator, 1, size);
    if (!metadata) return tw_no_memory(err);

    recording->memory = metadata;
    recording->memory_size = size;
    recording->waiting = *desc;
    recording->waiting.metadata = metadata;

    char *end = (char *)(metadata + desc->metadata_count);
    recording->waiting.path = append_text(&end, desc->path);
    for (uint32_t i = 0; i < desc->metadata_count; i++) {
        metadata[i].key = append_text(&end, desc->metadata[i].key);
        metadata[i].value = append_text(&end, desc->metadata[i].value);
    }
    return TW_OK;
}

tw_result tw_client_record(tw_client *client, const tw_recorder_desc *desc, tw_error *err) {
    if (client->recording.wanted)
        return tw_fail(err, TW_ERR_EXISTS, "the client is already recording");

    uint32_t flags = TW_FILE_ALLOW_PIPE | (desc->overwrite ? TW_FILE_OVERWRITE : 0);
    tw_result result = desc->path ? tw_file_check_writable(desc->path, flags, err) : TW_OK;
    if (result != TW_OK) return result == TW_ERR_NOT_FOUND ? TW_ERR_IO : result;

    result = client->receiver ? open_recorder(client, *desc, err) : keep_desc(client, desc, err);
    client->recording.wanted = result == TW_OK;
    if (client->has_level) tw_client_record_level(client);
    return result;
}

/* Events that came after the last tick was flushed need a tick to be stored with. */
static void record_last_events(tw_client *client) {
    client->recording.stopping = true;
    tw_tick tick = tw_world_tick(client->mirror);
    tw_world_set_tick(client->mirror, client->open_tick + 1);
    tw_client_record_tick(client, false);
    tw_world_set_tick(client->mirror, tick);
}

static tw_result stop(tw_client *client, tw_recorder **out_detached, tw_error *err) {
    tw_client_recording *recording = &client->recording;
    if (recording->flushed && recording->has_events) record_last_events(client);
    tw_result result = tw_live_stop(&recording->live, out_detached, err);
    tw_free(&client->desc.allocator, recording->memory, 1, recording->memory_size);
    *recording = (tw_client_recording){0};
    return result;
}

tw_result tw_client_detach_recorder(tw_client *client, tw_recorder **out, tw_error *err) {
    return stop(client, out, err);
}

tw_result tw_client_stop_recording(tw_client *client, tw_error *err) {
    return stop(client, NULL, err);
}

void tw_client_record_connected(tw_client *client) {
    tw_client_recording *recording = &client->recording;
    tw_error err;
    if (recording->wanted)
        tw_live_note(&recording->live, open_recorder(client, recording->waiting, &err), &err);
}

void tw_client_record_level(tw_client *client) {
    tw_live_begin_world(&client->recording.live, client->level.data, client->level.size);
}

void tw_client_record_event(tw_client *client, const tw_event *event) {
    tw_live_add_event(&client->recording.live, event, NULL);
    client->recording.has_events = true;
}

typedef struct closed_tick {
    tw_client *client;
    bool complete;
} closed_tick;

/* A playback needs what the display gets from the receiver: why entities went, and how old they
 * are.
 */
static void annotate(void *user, tw_annotations *out) {
    const closed_tick *closed = user;
    tw_client *client = closed->client;
    const tw_recorded_player self = {
        .id = client->player, .name = client->name, .is_recorder = true};
    tw_roster_entry *entry = self.id ? tw_annotate_player(out, &self, false) : NULL;
    if (entry && entry->first == out->tick) {
        tw_client_recording *recording = &client->recording;
        if (!recording->stopping)
            recording->round_trip_ms = tw_rounded_ms(tw_client_get_stats(client).round_trip_ns);
        entry->round_trip_ms = recording->round_trip_ms;
    }

    tw_entity_state state;
    for (tw_frame_diff diff = {.from = out->last_frame, .to = out->frame};
         tw_frame_diff_next(&diff);)
        if (!diff.after &&
            tw_receiver_at_or_before(client->receiver, diff.index, out->tick, &state) &&
            state.left_view)
            tw_annotate_left_view(out, diff.index);

    for (tw_frame_diff all = {.to = out->frame}; !closed->complete && tw_frame_diff_next(&all);)
        if (tw_receiver_at_or_before(client->receiver, all.index, out->tick, &state) &&
            state.tick < out->tick)
            tw_annotate_stale(out, all.index, state.tick);
}

void tw_client_record_tick(tw_client *client, bool complete) {
    tw_live_write(&client->recording.live, client->mirror, NULL, complete,
                  (tw_annotator){annotate, &(closed_tick){client, complete}});
    client->recording.flush_ns = client->now_ns + IDLE_FLUSH_MS * TW_MILLISECOND;
    client->recording.flushed = client->recording.has_events = false;
}

void tw_client_record_idle(tw_client *client) {
    tw_client_recording *recording = &client->recording;
    if (!recording->live.recorder || !recording->flush_ns || client->now_ns < recording->flush_ns)
        return;
    tw_recorder_flush(recording->live.recorder);
    recording->flushed = true;
}
