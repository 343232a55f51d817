/* Steps and seeks through a recording's chunks.
 *
 * A step decodes one frame and applies it. A seek decodes from the start of a chunk, and applies
 * only the difference between the frame that was shown and the one that it arrives at. */
#include "replay_state.h"

#include "ecs/tick.h"

#include <inttypes.h>
#include <string.h>

enum { DEFAULT_MEMORY_LIMIT = 192 << 20, VALUE_ALIGN = TW_PLAIN_ALIGN };

/* Names the limit as the cause when it was, and hands the message to the caller. */
static tw_result explain(tw_replay *replay, tw_result result, tw_error *err) {
    if (result == TW_ERR_MEMORY && replay->quota.exceeded)
        result = tw_fail(&replay->error, TW_ERR_LIMIT,
                         "the recording claims to need more memory than the limit of %zu MiB",
                         replay->quota.limit >> 20);
    if (result != TW_OK && err) *err = replay->error;
    return result;
}

static tw_result scan_contents(tw_replay *replay) {
    if (replay->has_contents || tw_block_reader_is_stream(replay->blocks)) return TW_OK;

    tw_chunk_reader chunk;
    tw_chunk_reader_init(&chunk, replay->chunk.layout, replay->chunk.version, &replay->allocator);
    tw_result result = tw_contents_scan(&replay->contents, replay->blocks, &chunk, &replay->error);
    tw_chunk_reader_free(&chunk);
    replay->has_contents = result == TW_OK;
    return result;
}

static tw_result check_player(tw_replay *replay) {
    if (!replay->player) return TW_OK;
    const char *name = tw_block_reader_name(replay->blocks);
    if (replay->info.format_version == 1)
        return tw_fail(&replay->error, TW_ERR_NOT_FOUND,
                       "%s is in format version 1, which has no players", name);

    tw_result result = scan_contents(replay);
    if (!replay->has_contents || tw_contents_find(&replay->contents, replay->player)) return result;
    return tw_fail(&replay->error, TW_ERR_NOT_FOUND, "%s has no player %" PRIu64, name,
                   replay->player);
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

    if (replay->info.format_version == 1) tw_layout_drop_activations(replay->mirror.layout);
    const tw_layout *layout = replay->mirror.layout;
    tw_chunk_reader_init(&replay->chunk, layout, replay->info.format_version, allocator);
    replay->scratch_words = TW_MAX(layout->max_row_words, layout->lane_count);
    replay->scratch = tw_alloc(allocator, replay->scratch_words, sizeof *replay->scratch);
    if (!replay->scratch) return tw_no_memory(err);

    tw_history_desc history = {.layout = layout, .allocator = *allocator};
    result = tw_history_create(&history, &replay->history, err);
    if (result == TW_OK && (desc->player || desc->hide_owner_only))
        result = tw_player_view_start(&replay->view, layout, header->tick_rate, desc, err);
    return result == TW_OK ? check_player(replay) : result;
}

tw_result tw_replay_open(const tw_replay_desc *desc, tw_replay **out, tw_error *err) {
    *out = NULL;
    tw_replay *replay = tw_alloc(&desc->allocator, 1, sizeof *replay);
    if (!replay) return tw_no_memory(err);

    replay->quota.inner = desc->allocator;
    replay->quota.limit = desc->memory_limit ? desc->memory_limit : DEFAULT_MEMORY_LIMIT;
    replay->allocator = tw_quota_allocator(&replay->quota);
    replay->header.payload = replay->events.values = replay->players = replay->names =
        replay->level = (tw_buffer){.allocator = &replay->allocator};
    replay->contents.allocator = &replay->allocator;
    replay->player = desc->player;
    replay->all_events = desc->all_events;

    tw_result result = explain(replay, start(replay, desc), err);
    if (result == TW_OK)
        *out = replay;
    else
        tw_replay_close(replay);
    return result;
}

static void free_events(tw_replay *replay, tw_event_list *list) {
    tw_free(&replay->allocator, list->events, list->capacity, sizeof *list->events);
    tw_free(&replay->allocator, list->recipients, list->recipient_capacity,
            sizeof *list->recipients);
    tw_buffer_free(&list->values);
}

void tw_replay_close(tw_replay *replay) {
    if (!replay) return;
    const tw_world *world = replay->mirror.world;
    if (world && !tw_world_check_idle(world, "close a replay")) return;
    free_events(replay, &replay->events);
    tw_buffer_free(&replay->level);
    tw_buffer_free(&replay->players);
    tw_buffer_free(&replay->names);
    tw_contents_free(&replay->contents);
    tw_player_view_free(&replay->view);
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

tw_result tw_replay_get_contents(tw_replay *replay, tw_replay_contents *out, tw_error *err) {
    tw_result result = replay->failure == TW_OK ? scan_contents(replay) : replay->failure;
    const tw_contents *contents = &replay->contents;
    *out = (tw_replay_contents){.worlds = contents->worlds,
                                .players = contents->players,
                                .world_count = contents->world_count,
                                .player_count = contents->player_count};
    return explain(replay, result, err);
}

tw_result tw_replay_find_player(tw_replay *replay, const char *text, tw_player *out,
                                tw_error *err) {
    tw_replay_contents contents;
    tw_result result = tw_replay_get_contents(replay, &contents, err);
    if (result != TW_OK) return result;
    return tw_contents_identify(&replay->contents, text, tw_block_reader_name(replay->blocks), out,
                                err);
}

const tw_replay_tick *tw_replay_current(const tw_replay *replay) {
    return replay->started ? &replay->current : NULL;
}

static size_t room_for(const tw_type *type) {
    return ((size_t)type->size + VALUE_ALIGN - 1) / VALUE_ALIGN * VALUE_ALIGN;
}

/* `frame` is the event's tick's, or NULL to take the player for a viewer of everything. */
static bool may_show(const tw_replay *replay, const tw_chunk_reader *chunk, const tw_frame *frame,
                     const tw_stored_event *stored) {
    const tw_annotation_reader *roster = &chunk->annotations;
    const tw_audience *to = &stored->event.audience;
    if (replay->all_events) return true;
    if (!replay->player)
        return !tw_audience_is_private(to) ||
               (roster->entry_count > 0 && roster->entries[0].is_recorder);

    const tw_roster_entry *self = tw_annotations_find(roster, replay->player, chunk->tick);
    if (!self) return to->reach == TW_REACH_PLAYER && to->player == replay->player;
    if (self->is_recorder) return true;
    if (to->reach == TW_REACH_VIEWERS && frame)
        return tw_player_view_has(&replay->view, frame, to->entities[0]) ||
               tw_player_view_has(&replay->view, frame, to->entities[1]);
    return tw_stored_event_reaches(stored, self->id, self->team);
}

/* Fills `list` with the events of the tick that `chunk` is at. `frame` is as for may_show. */
static tw_result take_events(tw_replay *replay, tw_chunk_reader *chunk, const tw_frame *frame,
                             tw_event_list *list) {
    const tw_schema *schema = tw_world_schema(replay->mirror.world);
    list->count = list->private_count = 0;
    tw_buffer_clear(&list->values);

    for (uint64_t i = 0; i < chunk->event_count; i++) {
        tw_stored_event stored;
        if (!tw_events_take(&chunk->events, chunk->layout, chunk->version, chunk->tick, &stored,
                            replay->scratch))
            return TW_ERR_FORMAT;

        stored.event.type = tw_apply_type(replay->mirror.migration, stored.part);
        const tw_type *type = tw_schema_type(schema, stored.event.type);
        if (!type) continue;
        if (!may_show(replay, chunk, frame, &stored)) {
            list->private_count += !replay->player;
            continue;
        }

        void *value = tw_buffer_extend(&list->values, room_for(type));
        if (!value ||
            !tw_reserve(&replay->allocator, &list->events, &list->capacity, list->count + 1,
                        sizeof *list->events) ||
            !tw_reserve(&replay->allocator, &list->recipients, &list->recipient_capacity,
                        list->count + 1, sizeof *list->recipients))
            return tw_no_memory(&replay->error);
        memcpy(value, type->defaults, type->size);
        tw_apply_value(chunk->layout, replay->mirror.migration, stored.part, replay->scratch,
                       value);
        list->recipients[list->count] = stored.recipients;
        list->events[list->count++] = stored.event;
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
        if (result == TW_OK)
            result = skip_if_malformed(replay, chunk, tw_chunk_begin(chunk, &replay->error));
        if (result == TW_OK && chunk->remaining > 0 && tw_block_reader_is_stream(replay->blocks) &&
            !tw_contents_add(&replay->contents, &chunk->block, &chunk->annotations))
            result = tw_no_memory(&replay->error);
        if (result != TW_OK) return result;
    }
    return TW_OK;
}

static void forget_decoded(tw_replay *replay) {
    tw_frame_release(replay->decoded);
    replay->decoded = NULL;
}

/* They are copied, since a seek may look at the next chunk before it shows this tick. */
static bool list_players(tw_replay *replay) {
    const tw_chunk_reader *chunk = &replay->chunk;
    const tw_annotation_reader *roster = &chunk->annotations;
    tw_buffer_clear(&replay->players);
    tw_buffer_clear(&replay->names);
    char *name =
        (char *)tw_buffer_extend(&replay->names, ((size_t)roster->entry_count + 1) * TW_NAME_SIZE);

    for (uint32_t i = 0; name && i < roster->entry_count; i++) {
        if (!tw_entry_is_at(&roster->entries[i], chunk->tick)) continue;
        tw_recorded_player player = tw_annotations_player(roster, &roster->entries[i], chunk->tick);
        player.name = memcpy(name, player.name, TW_NAME_SIZE);
        name += TW_NAME_SIZE;
        tw_put_bytes(&replay->players, &player, sizeof player);
    }
    return name && !replay->players.failed;
}

/* Takes all of the tick that the chunk is at. */
static tw_result take_tick(tw_replay *replay) {
    tw_chunk_reader *chunk = &replay->chunk;
    const tw_frame *previous =
        chunk->block.world == replay->decoded_from.world ? replay->decoded : NULL;
    tw_result result =
        tw_chunk_take_frame(chunk, replay->history, previous, replay->scratch, &replay->error);
    if (result != TW_OK) return result;

    const tw_frame *frame = tw_history_newest(replay->history);
    if (replay->view.layout)
        result = tw_player_view_add(&replay->view, frame, &chunk->annotations, previous != NULL,
                                    &replay->error);
    if (result == TW_OK) result = take_events(replay, chunk, frame, &replay->events);
    if (result != TW_OK) return result;

    forget_decoded(replay);
    replay->decoded = tw_frame_retain(frame);
    replay->decoded_count++;
    return list_players(replay) ? TW_OK : tw_no_memory(&replay->error);
}

/* Decodes the next tick, unless it is after `limit`. TW_ERR_CLOSED when there is none. */
static tw_result decode_tick(tw_replay *replay, tw_tick limit) {
    tw_chunk_reader *chunk = &replay->chunk;
    for (;;) {
        tw_result result = reach_tick(replay, chunk);
        if (result != TW_OK) return result;
        if (chunk->tick > limit) return TW_ERR_CLOSED;

        result = take_tick(replay);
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
    const tw_frame *frame = replay->decoded;
    const tw_entity_notes *notes = &replay->chunk.annotations.notes;
    if (replay->view.layout) {
        tw_result result = tw_player_view_show(&replay->view, notes, &replay->error);
        if (result != TW_OK) return result;
        frame = tw_history_newest(replay->view.shown);
        notes = &replay->view.notes;
    }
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
        .private_events = stepped ? replay->events.private_count : 0,
        .players = (const tw_recorded_player *)(const void *)replay->players.data,
        .player_count = (uint32_t)(replay->players.size / sizeof(tw_recorded_player)),
    };
    if (!same_world) tw_mirror_empty(&replay->mirror);
    return tw_mirror_show(&replay->mirror, frame, notes, &replay->error);
}

/* Any failure but the end may leave a frame half made, and so is final. */
static tw_result conclude(tw_replay *replay, tw_result result, tw_error *err) {
    if (result == TW_ERR_CLOSED) {
        replay->current.event_count = replay->current.private_events = 0;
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
    forget_decoded(replay);

    for (tw_tick latest = tick;; latest = chunk->block.ticks.first - 1) {
        tw_result result =
            tw_block_reader_find_chunk(replay->blocks, latest, &chunk->block, &replay->error);
        if (result == TW_ERR_CLOSED) break;

        const tw_file_block found = chunk->block;
        if (result == TW_OK)
            result = tw_block_reader_load(replay->blocks, &found, &chunk->payload, &replay->error);
        if (result == TW_OK) result = tw_chunk_begin(chunk, &replay->error);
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

static tw_result seek(tw_replay *replay, tw_tick tick) {
    bool stream = tw_block_reader_is_stream(replay->blocks);
    bool near = replay->started && replay->decoded && tick >= replay->current.tick &&
                tick <= replay->decoded_from.ticks.last;

    tw_result result = TW_OK;
    /* A player's view needs the ticks that it was shown, too. */
    tw_tick start = TW_MIN(tick, replay->info.last_tick);
    start -= TW_MIN(start, replay->player ? replay->view.max_delay + 1 : 0);
    if (!stream && !near) result = jump_to_chunk(replay, start);
    if (stream && !replay->started) result = decode_tick(replay, UINT64_MAX);
    if (result != TW_OK) return result;

    while (result == TW_OK && tw_frame_tick(replay->decoded) < tick)
        result = decode_tick(replay, tick);
    if (result != TW_OK && result != TW_ERR_CLOSED) return result;
    return show(replay, false);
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

    tw_chunk_reader chunk;
    tw_chunk_reader_init(&chunk, replay->chunk.layout, replay->chunk.version, &replay->allocator);
    tw_event_list list = {.values.allocator = &replay->allocator};
    tw_result result = replay->failure;
    while (result == TW_OK && (result = reach_tick(replay, &chunk)) == TW_OK) {
        result = take_events(replay, &chunk, NULL, &list);
        for (uint32_t i = 0; result == TW_OK && i < list.count; i++) visit(user, &list.events[i]);
        tw_chunk_next_tick(&chunk);
        result = skip_if_malformed(replay, &chunk, result);
    }

    tw_chunk_reader_free(&chunk);
    free_events(replay, &list);
    return result == TW_ERR_CLOSED ? TW_OK : explain(replay, result, err);
}
