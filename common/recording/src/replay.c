/* Steps and seeks through a recording's chunks.
 *
 * A step decodes one frame and applies it. A seek decodes from the start of a chunk, and applies
 * only the difference between the frame that was shown and the one that it arrives at. */
#include <tickwire/replay.h>

#include "base/memory.h"
#include "block_reader.h"
#include "chunk.h"
#include "ecs/tick.h"
#include "header.h"
#include "mirror.h"

#include <inttypes.h>
#include <string.h>

enum { DEFAULT_MEMORY_LIMIT = 192 << 20, VALUE_ALIGN = TW_PLAIN_ALIGN };

/* The events of one tick, in the mirror's schema. */
typedef struct event_list {
    tw_event *events;
    uint32_t count, capacity;
    tw_buffer values;
} event_list;

struct tw_replay {
    tw_quota quota;
    tw_allocator allocator; /* within the quota */
    tw_replay_info info;
    tw_recording_header header;
    tw_block_reader *blocks;
    tw_mirror mirror;

    tw_chunk_reader chunk;
    tw_history *history; /* its newest frame is the last one decoded */
    uint32_t *scratch;   /* for a row, or an event's lanes */
    size_t scratch_words;

    tw_file_block decoded_from; /* the chunk of that frame */
    bool decoded_complete;
    event_list events;

    bool started;
    tw_replay_tick current;
    tw_buffer level;

    tw_result failure; /* after which the replay cannot go on */
    tw_error error;
};

/* Names the limit as the cause when it was, and hands the message to the caller. */
static tw_result explain(tw_replay *replay, tw_result result, tw_error *err) {
    if (result == TW_ERR_MEMORY && replay->quota.exceeded)
        result = tw_fail(&replay->error, TW_ERR_LIMIT,
                         "the recording claims to need more memory than the limit of %zu MiB",
                         replay->quota.limit >> 20);
    if (result != TW_OK && err) *err = replay->error;
    return result;
}

static tw_result start(tw_replay *replay, const tw_replay_desc *desc) {
    const tw_allocator *allocator = &replay->allocator;
    tw_recording_header *header = &replay->header;
    tw_error *err = &replay->error;

    tw_result result = tw_block_reader_open(desc, allocator, &replay->info, &header->payload,
                                            &replay->blocks, err);
    if (result == TW_OK)
        result = tw_header_parse(header, tw_block_reader_name(replay->blocks), err);
    if (result == TW_OK)
        result = tw_mirror_start(&replay->mirror, header->schema,
                                 desc->schema ? desc->schema : header->schema, &desc->logger,
                                 allocator, err);
    if (result != TW_OK) return result;

    replay->info.schema = header->schema;
    replay->info.tick_rate = header->tick_rate;
    replay->info.metadata = header->metadata;
    replay->info.metadata_count = header->metadata_count;
    if (replay->mirror.migration)
        replay->info.not_carried = tw_migration_losses(replay->mirror.migration->migration);

    const tw_layout *layout = replay->chunk.layout = replay->mirror.layout;
    replay->chunk.version = replay->info.format_version;
    replay->scratch_words = TW_MAX(layout->max_row_words, layout->lane_count);
    replay->scratch = tw_alloc(allocator, replay->scratch_words, sizeof *replay->scratch);
    if (!replay->scratch) return tw_no_memory(err);

    tw_history_desc history = {.layout = layout, .allocator = *allocator};
    return tw_history_create(&history, &replay->history, err);
}

tw_result tw_replay_open(const tw_replay_desc *desc, tw_replay **out, tw_error *err) {
    *out = NULL;
    tw_replay *replay = tw_alloc(&desc->allocator, 1, sizeof *replay);
    if (!replay) return tw_no_memory(err);

    replay->quota.inner = desc->allocator;
    replay->quota.limit = desc->memory_limit ? desc->memory_limit : DEFAULT_MEMORY_LIMIT;
    replay->allocator = tw_quota_allocator(&replay->quota);
    replay->header.payload = replay->chunk.payload = replay->events.values = replay->level =
        (tw_buffer){.allocator = &replay->allocator};

    tw_result result = explain(replay, start(replay, desc), err);
    if (result == TW_OK)
        *out = replay;
    else
        tw_replay_close(replay);
    return result;
}

static void free_events(tw_replay *replay, event_list *list) {
    tw_free(&replay->allocator, list->events, list->capacity, sizeof *list->events);
    tw_buffer_free(&list->values);
}

void tw_replay_close(tw_replay *replay) {
    if (!replay) return;
    const tw_world *world = replay->mirror.world;
    if (world && !tw_world_check_idle(world, "close a replay")) return;
    free_events(replay, &replay->events);
    tw_buffer_free(&replay->level);
    tw_free(&replay->allocator, replay->scratch, replay->scratch_words, sizeof *replay->scratch);
    tw_chunk_reader_free(&replay->chunk);
    tw_history_destroy(replay->history);
    tw_mirror_free(&replay->mirror);
    tw_block_reader_close(replay->blocks);
    tw_header_free(&replay->header);

    tw_allocator allocator = replay->quota.inner;
    tw_free(&allocator, replay, 1, sizeof *replay);
}

const tw_replay_info *tw_replay_get_info(const tw_replay *replay) {
    return &replay->info;
}

tw_world *tw_replay_mirror(const tw_replay *replay) {
    return replay->mirror.world;
}

const tw_mirror *tw_replay_mirror_state(const tw_replay *replay) {
    return &replay->mirror;
}

const tw_replay_tick *tw_replay_current(const tw_replay *replay) {
    return replay->started ? &replay->current : NULL;
}

static size_t room_for(const tw_type *type) {
    return ((size_t)type->size + VALUE_ALIGN - 1) / VALUE_ALIGN * VALUE_ALIGN;
}

/* Fills `list` with the events of the tick that `chunk` is at. */
static tw_result take_events(tw_replay *replay, tw_chunk_reader *chunk, event_list *list) {
    const tw_schema *schema = tw_world_schema(replay->mirror.world);
    list->count = 0;
    tw_buffer_clear(&list->values);

    for (uint64_t i = 0; i < chunk->event_count; i++) {
        tw_event event;
        const tw_part *part;
        tw_result result = tw_chunk_take_event(chunk, &event, &part, replay->scratch);
        if (result != TW_OK) return result;

        event.type = tw_apply_type(replay->mirror.migration, part);
        const tw_type *type = tw_schema_type(schema, event.type);
        if (!type) continue;

        void *value = tw_buffer_extend(&list->values, room_for(type));
        if (!value || !tw_reserve(&replay->allocator, &list->events, &list->capacity,
                                  list->count + 1, sizeof event))
            return tw_no_memory(&replay->error);
        memcpy(value, type->defaults, type->size);
        tw_apply_value(chunk->layout, replay->mirror.migration, part, replay->scratch, value);
        list->events[list->count++] = event;
    }

    /* The values no longer move. */
    size_t offset = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        list->events[i].value = list->values.data + offset;
        offset += room_for(tw_schema_type(schema, list->events[i].type));
    }
    return TW_OK;
}

/* Gives up on the rest of a chunk if `result` says that it is malformed, which is no failure. */
static tw_result skip_if_malformed(tw_replay *replay, tw_chunk_reader *chunk, tw_result result) {
    if (result != TW_ERR_FORMAT && result != TW_ERR_VERSION) return result;
    tw_block_reader_report_damage(replay->blocks, &chunk->block);
    chunk->remaining = 0;
    return TW_OK;
}

/* Leaves `chunk` at a tick, going on to later chunks if need be. */
static tw_result reach_tick(tw_replay *replay, tw_chunk_reader *chunk) {
    while (chunk->remaining == 0) {
        const tw_file_block previous = chunk->block;
        tw_result result =
            tw_block_reader_next_chunk(replay->blocks, previous.offset ? &previous : NULL,
                                       &chunk->block, &chunk->payload, &replay->error);
        if (result == TW_OK) result = skip_if_malformed(replay, chunk, tw_chunk_begin(chunk));
        if (result != TW_OK) return result;
    }
    return TW_OK;
}

/* Decodes the next tick, unless it is after `limit`. TW_ERR_CLOSED when there is none. */
static tw_result decode_tick(tw_replay *replay, tw_tick limit) {
    tw_chunk_reader *chunk = &replay->chunk;
    for (;;) {
        tw_result result = reach_tick(replay, chunk);
        if (result != TW_OK) return result;
        if (chunk->tick > limit) return TW_ERR_CLOSED;

        result = take_events(replay, chunk, &replay->events);
        if (result == TW_OK)
            result = tw_chunk_take_frame(chunk, replay->history, replay->scratch, &replay->error);
        if (result == TW_OK) break;

        result = skip_if_malformed(replay, chunk, result);
        if (result != TW_OK) return result;
    }

    /* The level is fetched now, before a stream passes the next one. */
    tw_result result = TW_OK;
    if (chunk->block.link != replay->decoded_from.link)
        result = tw_block_reader_load_level(replay->blocks, &chunk->block, &replay->level,
                                            &replay->error);

    replay->decoded_from = chunk->block;
    replay->decoded_complete = chunk->complete;
    tw_chunk_next_tick(chunk);
    return result;
}

/* Brings the mirror to the frame that was last decoded. */
static tw_result show(tw_replay *replay, bool stepped) {
    const tw_frame *frame = tw_history_newest(replay->history);
    bool same_world = replay->started && replay->current.world == replay->decoded_from.world;

    /* This comes first, for the mirror's observers to see. */
    replay->started = true;
    replay->current = (tw_replay_tick){
        .tick = tw_frame_tick(frame),
        .complete = replay->decoded_complete,
        .jumped = !stepped || !same_world,
        .world = replay->decoded_from.world,
        .level = replay->level.size > 0 ? replay->level.data : NULL,
        .level_size = replay->level.size,
        .events = replay->events.events,
        .event_count = stepped ? replay->events.count : 0,
    };
    if (!same_world) tw_mirror_empty(&replay->mirror);
    return tw_mirror_show(&replay->mirror, frame, &replay->error);
}

/* Any failure but the end may leave a frame half made, and so is final. */
static tw_result conclude(tw_replay *replay, tw_result result, tw_error *err) {
    if (result == TW_ERR_CLOSED) {
        replay->current.event_count = 0;
        return tw_fail(err, result, "the recording has no more ticks");
    }
    return replay->failure = explain(replay, result, err);
}

tw_result tw_replay_step(tw_replay *replay, tw_error *err) {
    tw_result result = tw_world_require_idle(replay->mirror.world, "step a replay", err);
    if (result != TW_OK) return result;

    result = replay->failure;
    if (result == TW_OK) result = decode_tick(replay, UINT64_MAX);
    if (result == TW_OK) result = show(replay, true);
    return conclude(replay, result, err);
}

/* Decodes the first tick of the last intact chunk that starts at or before `tick`, or else of the
 * first one. */
static tw_result jump_to_chunk(tw_replay *replay, tw_tick tick) {
    tw_chunk_reader *chunk = &replay->chunk;
    chunk->remaining = 0;

    for (tw_tick latest = tick;; latest = chunk->block.ticks.first - 1) {
        tw_result result =
            tw_block_reader_find_chunk(replay->blocks, latest, &chunk->block, &replay->error);
        if (result == TW_ERR_CLOSED) break;

        const tw_file_block found = chunk->block;
        if (result == TW_OK)
            result = tw_block_reader_load(replay->blocks, &found, &chunk->payload, &replay->error);
        if (result == TW_OK) result = tw_chunk_begin(chunk);
        if (result == TW_OK) result = decode_tick(replay, tick);
        if (result != TW_ERR_FORMAT && result != TW_ERR_CLOSED) return result;

        tw_block_reader_report_damage(replay->blocks, &found);
        chunk->block = found;
        chunk->remaining = 0;
        if (found.ticks.first == 0) break;
    }

    chunk->block = (tw_file_block){0};
    return decode_tick(replay, UINT64_MAX);
}

static tw_tick decoded_tick(const tw_replay *replay) {
    return tw_frame_tick(tw_history_newest(replay->history));
}

static tw_result seek(tw_replay *replay, tw_tick tick) {
    bool stream = tw_block_reader_is_stream(replay->blocks);
    bool near =
        replay->started && tick >= replay->current.tick && tick <= replay->decoded_from.ticks.last;

    tw_result result = TW_OK;
    if (!stream && !near) result = jump_to_chunk(replay, tick);
    if (stream && !replay->started) result = decode_tick(replay, UINT64_MAX);
    if (result != TW_OK) return result;

    while (result == TW_OK && decoded_tick(replay) < tick) result = decode_tick(replay, tick);
    return result == TW_OK || result == TW_ERR_CLOSED ? show(replay, false) : result;
}

tw_result tw_replay_seek(tw_replay *replay, tw_tick tick, tw_error *err) {
    tw_result result = tw_world_require_idle(replay->mirror.world, "seek in a replay", err);
    if (result != TW_OK) return result;
    if (tw_block_reader_is_stream(replay->blocks) && replay->started && tick < replay->current.tick)
        return tw_fail(err, TW_ERR_ARGUMENT, "cannot go back to tick %" PRIu64 " in a stream",
                       tick);
    return conclude(replay, replay->failure == TW_OK ? seek(replay, tick) : replay->failure, err);
}

tw_result tw_replay_list_events(tw_replay *replay, void (*visit)(void *user, const tw_event *event),
                                void *user, tw_error *err) {
    if (tw_block_reader_is_stream(replay->blocks))
        return tw_fail(err, TW_ERR_ARGUMENT, "cannot list the events of a stream");

    tw_chunk_reader chunk = {.layout = replay->chunk.layout,
                             .version = replay->chunk.version,
                             .payload.allocator = &replay->allocator};
    event_list list = {.values.allocator = &replay->allocator};
    tw_result result = replay->failure;
    while (result == TW_OK && (result = reach_tick(replay, &chunk)) == TW_OK) {
        result = take_events(replay, &chunk, &list);
        for (uint32_t i = 0; result == TW_OK && i < list.count; i++) visit(user, &list.events[i]);
        tw_chunk_next_tick(&chunk);
        result = skip_if_malformed(replay, &chunk, result);
    }

    tw_chunk_reader_free(&chunk);
    free_events(replay, &list);
    return result == TW_ERR_CLOSED ? TW_OK : explain(replay, result, err);
}
