#include "sample_match.h"

#include "base/memory.h"

#include <inttypes.h>

static const uint32_t indices[] = {0, 1, 2, 63, 64, 70000};

enum { HIT_EVERY = 4, CHAT_EVERY = 6, LEVEL_SIZE = 32 };

/* Each place has lives of its own length, with a gap after every other one. */
static tw_entity entity_at(uint32_t place, tw_tick tick) {
    tw_tick life = tick / (7 + 3 * place);
    return life % 3 == 2 ? 0 : tw_entity_make(indices[place], (uint32_t)life + 1);
}

static tw_result dress(tw_world *world, uint32_t place, tw_tick tick, uint32_t secret) {
    tw_entity entity = entity_at(place, tick);
    const sample_body body = {
        .at = {(float)(tick % 400) * 0.25f, (float)-(int)place},
        .heat = place == 1 ? -0.0f : 1.0f / (float)(tick + 1),
        .serial = INT64_MIN + (int64_t)(tick / 9),
        .secret = secret,
    };
    sample_badge badge = {.team = (uint8_t)(place % 3), .ally = entity_at(0, tick)};
    snprintf(badge.name, sizeof badge.name, "no. %" PRIu32, place);
    badge.bag.count = (uint8_t)(tick / 5 % 4);
    memset(badge.bag.items, 9, badge.bag.count);
    const sample_weapon weapon = {.ammo = (uint8_t)(tick / 2 % 31)};

    const struct {
        tw_type_id id;
        bool present;
        const void *value;
    } parts[] = {
        {SAMPLE_BODY, place != 2, &body},
        {SAMPLE_BADGE, place != 2 && place != 4, &badge},
        {SAMPLE_WEAPON, place == 0 && tick % 11 != 0, &weapon},
        {SAMPLE_SHIELDED, place == 3 && tick % 5 < 2, NULL},
    };
    tw_result result = TW_OK;
    for (size_t i = 0; i < TW_COUNT(parts) && result == TW_OK; i++) {
        if (parts[i].present)
            result = tw_set(world, entity, parts[i].id, parts[i].value);
        else
            tw_unset(world, entity, parts[i].id);
    }
    return result;
}

tw_result set_state_at(tw_world *world, tw_tick tick, uint32_t secret) {
    tw_result result = TW_OK;
    for (uint32_t place = 0; place < TW_COUNT(indices) && result == TW_OK; place++) {
        tw_entity entity = entity_at(place, tick);
        tw_entity was = tw_entity_at(world, indices[place]);
        if (was != entity) tw_entity_destroy(world, was);
        if (entity && was != entity) result = tw_entity_create_as(world, entity);
        if (entity && result == TW_OK) result = dress(world, place, tick, secret);
    }
    tw_world_set_tick(world, tick);
    return result;
}

static uint32_t world_of(const sample_match *match, tw_tick tick) {
    return match->world_ticks ? (uint32_t)((tick - FIRST_TICK) / match->world_ticks) : 0;
}

static bool starts_world(const sample_match *match, tw_tick tick) {
    return tick == FIRST_TICK || world_of(match, tick) != world_of(match, tick - 1);
}

/* The third world has none. */
static size_t level_of(uint32_t world, char out[LEVEL_SIZE]) {
    return world == 2 ? 0 : (size_t)snprintf(out, LEVEL_SIZE, "level %" PRIu32, world);
}

bool is_recorded(const sample_match *match, tw_tick tick) {
    if (tick < FIRST_TICK || tick >= FIRST_TICK + match->ticks) return false;
    return !match->lossy || starts_world(match, tick) || (tick % 7 != 3 && tick / 20 % 5 != 2);
}

static bool is_complete(const sample_match *match, tw_tick tick) {
    return !match->lossy || tick % 3 != 0;
}

tw_recorder_desc describe(tw_recorder_desc desc) {
    static const tw_metadata metadata[] = {{"map", "quarry"}, {"date", "2001-02-03T04:05:06Z"}};
    desc.schema = &sample_schema;
    desc.tick_rate = TICK_RATE;
    desc.metadata = metadata;
    desc.metadata_count = TW_COUNT(metadata);
    return desc;
}

static size_t append(void *buffer, const void *bytes, size_t size) {
    tw_put_bytes(buffer, bytes, size);
    return size;
}

tw_sink buffer_sink(tw_buffer *buffer) {
    return (tw_sink){.write = append, .user = buffer};
}

tw_result record_tick(tw_recorder *recorder, tw_world *world, const sample_match *match,
                      tw_tick tick) {
    tw_result result = set_state_at(world, tick, match->secret);
    char level[LEVEL_SIZE];
    if (result == TW_OK && starts_world(match, tick))
        result =
            tw_recorder_begin_world(recorder, level, level_of(world_of(match, tick), level), NULL);

    const sample_hit hit = {.victim = entity_at(0, tick), .amount = (uint16_t)tick};
    const sample_chat chat = {.text = "good game"};
    const sample_whisper whisper = {.code = (uint8_t)match->secret};
    const tw_event events[] = {
        {.type = SAMPLE_WHISPER, .value = &whisper, .tick = tick},
        {.type = tick % HIT_EVERY ? 0 : SAMPLE_HIT, .value = &hit, .tick = tick},
        {.type = tick % CHAT_EVERY ? 0 : SAMPLE_CHAT,
         .value = &chat,
         .tick = tick - 1,
         .sender = 77},
    };
    for (size_t i = 0; i < TW_COUNT(events) && result == TW_OK; i++)
        if (events[i].type) result = tw_recorder_add_event(recorder, &events[i], NULL);

    return result == TW_OK ? tw_recorder_write(recorder, world, is_complete(match, tick), NULL)
                           : result;
}

tw_result record_into(const tw_recorder_desc *desc, const sample_match *match) {
    tw_world *world = NULL;
    tw_recorder *recorder = NULL;
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &sample_schema}, &world, NULL));

    tw_result result = tw_recorder_open(desc, &recorder, NULL);
    for (tw_tick tick = FIRST_TICK; tick < FIRST_TICK + match->ticks && result == TW_OK; tick++)
        if (is_recorded(match, tick)) result = record_tick(recorder, world, match, tick);

    tw_result closed = tw_recorder_close(recorder, NULL);
    tw_world_destroy(world);
    return result == TW_OK ? closed : result;
}

tw_buffer record(const sample_match *match) {
    tw_buffer bytes = {0};
    const tw_recorder_desc desc =
        describe((tw_recorder_desc){.sink = buffer_sink(&bytes), .wait_for_disk = true});
    assert_ok(record_into(&desc, match));
    return bytes;
}

tw_result try_open(const tw_buffer *bytes, test_log *log, tw_replay **out, tw_error *err) {
    tw_replay_desc desc = {.bytes = bytes->data, .size = bytes->size, .schema = &sample_schema};
    if (log) desc.logger = log_collector(log);
    return tw_replay_open(&desc, out, err);
}

tw_replay *open_bytes(const tw_buffer *bytes) {
    tw_replay *replay;
    assert_ok(try_open(bytes, NULL, &replay, NULL));
    return replay;
}

static size_t trickle(void *user, uint64_t offset, void *out, size_t size) {
    tw_cursor *cursor = user;
    assert_int_equal(offset, cursor->at);
    size = TW_MIN(TW_MIN(size, 23), cursor->size - cursor->at);
    memcpy(out, cursor->data + cursor->at, size);
    cursor->at += size;
    return size;
}

tw_source stream_source(tw_cursor *cursor) {
    return (tw_source){.read = trickle, .user = cursor};
}

static void check_entities(const tw_world *mirror, tw_tick tick) {
    tw_world *expected;
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &sample_schema, .mirror = true}, &expected,
                              NULL));
    assert_ok(set_state_at(expected, tick, 0));

    tw_error difference;
    if (!tw_world_equal(expected, mirror, &difference))
        fail_msg("tick %" PRIu64 ": %s", tick, difference.message);
    tw_world_destroy(expected);
}

tw_tick check_current(const tw_replay *replay, const sample_match *match) {
    const tw_replay_tick *current = tw_replay_current(replay);
    assert_non_null(current);
    assert_true(is_recorded(match, current->tick));
    assert_int_equal(tw_world_tick(tw_replay_mirror(replay)), current->tick);
    assert_int_equal(current->complete, is_complete(match, current->tick));
    assert_int_equal(current->world, world_of(match, current->tick));

    char level[LEVEL_SIZE];
    assert_int_equal(current->level_size, level_of(current->world, level));
    assert_memory_equal(current->level, level, current->level_size);

    check_entities(tw_replay_mirror(replay), current->tick);
    return current->tick;
}

static void check_events(const tw_replay_tick *current) {
    tw_tick tick = current->tick;
    assert_int_equal(current->event_count, (tick % HIT_EVERY == 0) + (tick % CHAT_EVERY == 0));

    if (tick % HIT_EVERY == 0) {
        const sample_hit *hit = sample_hit_from(&current->events[0]);
        assert_non_null(hit);
        assert_int_equal(hit->victim, entity_at(0, tick));
        assert_int_equal(hit->amount, (uint16_t)tick);
    }
    if (tick % CHAT_EVERY == 0) {
        const tw_event *event = &current->events[current->event_count - 1];
        assert_int_equal(event->type, SAMPLE_CHAT);
        assert_string_equal(sample_chat_from(event)->text, "good game");
        assert_int_equal(event->tick, tick - 1);
        assert_int_equal(event->sender, 77);
    }
}

uint64_t check_playback(tw_replay *replay, const sample_match *match) {
    uint64_t count = 0;
    tw_result result;
    for (tw_tick previous = 0; (result = tw_replay_step(replay, NULL)) == TW_OK; count++) {
        tw_tick tick = check_current(replay, match);
        assert_true(tick > previous);
        check_events(tw_replay_current(replay));
        previous = tick;
    }
    assert_int_equal(result, TW_ERR_CLOSED);
    return count;
}
