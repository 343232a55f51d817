#include "sample_match.h"

#include "base/memory.h"
#include "recording/block.h"

/* Two worlds of two chunks each. */
static const sample_match small = {.ticks = 36, .world_ticks = 18};

/* The block that holds a byte, which is past the signature. */
static tw_file_block block_at(const tw_buffer *bytes, size_t at) {
    tw_file_block block;
    for (uint64_t offset = TW_SIGNATURE_SIZE;; offset = tw_file_block_end(&block)) {
        assert_true(tw_file_block_unpack(bytes->data + offset, offset, &block));
        if (at < tw_file_block_end(&block)) return block;
    }
}

static tw_file_block first_block(const tw_buffer *bytes, tw_file_block_kind kind) {
    tw_file_block block = block_at(bytes, TW_SIGNATURE_SIZE);
    while (block.kind != kind) block = block_at(bytes, tw_file_block_end(&block));
    return block;
}

static tw_result open_stream(const tw_buffer *bytes, tw_cursor *cursor, tw_replay **out) {
    *cursor = (tw_cursor){.data = bytes->data, .size = bytes->size};
    const tw_replay_desc desc = {.source = stream_source(cursor), .schema = &sample_schema};
    return tw_replay_open(&desc, out, NULL);
}

static void check_cut(tw_replay *replay, uint64_t whole_ticks) {
    const tw_replay_info *info = tw_replay_get_info(replay);
    assert_int_equal(tw_replay_seek(replay, UINT64_MAX, NULL), whole_ticks ? TW_OK : TW_ERR_CLOSED);
    if (whole_ticks) assert_int_equal(check_current(replay, &small), FIRST_TICK + whole_ticks - 1);
    assert_int_equal(info->ticks, whole_ticks);
    assert_true(info->truncated);
    assert_int_equal(info->damaged, 0);
    tw_replay_close(replay);
}

TEST(cut_at_every_byte_it_plays_to_its_last_whole_chunk) {
    tw_buffer bytes = record(&small);
    tw_file_block header = first_block(&bytes, TW_BLOCK_HEADER);
    uint64_t whole_ticks = 0;

    for (tw_buffer cut = {.data = bytes.data}; cut.size < bytes.size; cut.size++) {
        tw_replay *replay;
        tw_cursor cursor;
        if (cut.size < tw_file_block_end(&header)) {
            assert_int_equal(try_open(&cut, NULL, &replay, NULL), TW_ERR_FORMAT);
            assert_int_equal(open_stream(&cut, &cursor, &replay), TW_ERR_FORMAT);
            continue;
        }

        tw_file_block last = block_at(&bytes, cut.size - 1);
        if (last.kind == TW_BLOCK_CHUNK && cut.size == tw_file_block_end(&last))
            whole_ticks += last.ticks.count;

        replay = open_bytes(&cut);
        if (cut.size % 16 == 0) assert_int_equal(check_playback(replay, &small), whole_ticks);
        check_cut(replay, whole_ticks);
        assert_ok(open_stream(&cut, &cursor, &replay));
        check_cut(replay, whole_ticks);
    }
    assert_int_equal(whole_ticks, small.ticks);
    tw_buffer_free(&bytes);
}

static void check_damaged(tw_replay *replay, const tw_file_block *hit) {
    uint64_t lost = hit->kind == TW_BLOCK_CHUNK ? hit->ticks.count : 0;
    assert_int_equal(check_playback(replay, &small), small.ticks - lost);
    assert_int_equal(tw_replay_get_info(replay)->damaged, 1);
}

/* A seek into a lost chunk arrives at the tick before it, or if there is none, the one after. */
static void check_seeks_around(tw_replay *replay, const tw_file_block *hit) {
    const tw_tick targets[] = {39, 9, 24, 21};
    for (size_t i = 0; i < TW_COUNT(targets); i++) {
        tw_tick tick = targets[i];
        bool lost =
            hit->kind == TW_BLOCK_CHUNK && tick >= hit->ticks.first && tick <= hit->ticks.last;
        tw_tick nearest =
            hit->ticks.first == FIRST_TICK ? hit->ticks.last + 1 : hit->ticks.first - 1;
        assert_ok(tw_replay_seek(replay, tick, NULL));
        assert_int_equal(check_current(replay, &small), lost ? nearest : tick);
    }
}

TEST(a_flipped_byte_anywhere_is_noticed_and_costs_at_most_its_chunk) {
    tw_buffer bytes = record(&small);
    for (size_t at = 0; at < bytes.size; at++) {
        tw_file_block hit = block_at(&bytes, TW_MAX(at, TW_SIGNATURE_SIZE));
        uint8_t flip = (uint8_t)(1 << at % 8);
        bytes.data[at] ^= flip;

        tw_replay *replay;
        tw_cursor cursor;
        test_log log = {0};
        tw_result result = try_open(&bytes, &log, &replay, NULL);
        if (hit.kind == TW_BLOCK_HEADER) {
            assert_true(result == TW_ERR_FORMAT || result == TW_ERR_VERSION);
        } else {
            assert_ok(result);
            check_damaged(replay, &hit);
            assert_contains(log.text, "is damaged");
            check_seeks_around(replay, &hit);
            tw_replay_close(replay);
        }

        if (hit.kind != TW_BLOCK_HEADER && at % 8 == 0) {
            assert_ok(open_stream(&bytes, &cursor, &replay));
            check_damaged(replay, &hit);
            tw_replay_close(replay);
        }
        bytes.data[at] ^= flip;
    }
    tw_buffer_free(&bytes);
}

TEST(bytes_after_the_end_are_damage) {
    tw_buffer bytes = record(&small);
    tw_put_bytes(&bytes, "more", 4);

    tw_replay *replay = open_bytes(&bytes);
    check_damaged(replay, &(tw_file_block){0});
    tw_replay_close(replay);

    tw_cursor cursor;
    assert_ok(open_stream(&bytes, &cursor, &replay));
    check_damaged(replay, &(tw_file_block){0});
    tw_replay_close(replay);
    tw_buffer_free(&bytes);
}

TEST(an_unknown_format_version_is_refused_by_name) {
    tw_buffer bytes = record(&small);
    bytes.data[TW_RECORDING_MAGIC_SIZE] = 9;

    tw_replay *replay;
    tw_error err;
    assert_int_equal(try_open(&bytes, NULL, &replay, &err), TW_ERR_VERSION);
    assert_contains(err.message, "format version 9, but this build reads 1 to 2");
    tw_buffer_free(&bytes);
}

/* Opens and plays `bytes` with one head replaced, checksum and all. */
static tw_result play_with(tw_buffer *bytes, const tw_file_block *forged, uint32_t *out_damaged) {
    uint8_t honest[TW_BLOCK_HEAD_SIZE];
    memcpy(honest, bytes->data + forged->offset, sizeof honest);
    tw_file_block_pack(forged, bytes->data + forged->offset);

    test_heap heap = {0};
    const tw_replay_desc desc = {
        .bytes = bytes->data, .size = bytes->size, .allocator = heap_allocator(&heap)};
    tw_replay *replay;
    tw_result result = tw_replay_open(&desc, &replay, NULL);
    while (result == TW_OK) result = tw_replay_step(replay, NULL);
    if (replay) {
        assert_int_equal(tw_replay_step(replay, NULL), result);
        *out_damaged = tw_replay_get_info(replay)->damaged;
    }
    tw_replay_close(replay);

    assert_true(heap.peak_bytes < 16 << 20);
    memcpy(bytes->data + forged->offset, honest, sizeof honest);
    return result;
}

TEST(huge_claims_are_refused_before_memory_is_taken) {
    tw_buffer bytes = record(&small);
    for (const char *kind = "HLCI"; *kind; kind++) {
        uint32_t damaged = 0;
        tw_file_block block = first_block(&bytes, (tw_file_block_kind)*kind);
        block.plain_size = UINT32_MAX;
        assert_int_equal(play_with(&bytes, &block, &damaged), TW_ERR_LIMIT);

        /* Past the header, that is more than the file has, and nothing is allocated for it. */
        block.stored_size = UINT32_MAX;
        assert_int_equal(play_with(&bytes, &block, &damaged),
                         *kind == 'H' ? TW_ERR_LIMIT : TW_ERR_CLOSED);
        assert_int_equal(damaged, *kind == 'L' || *kind == 'C');
    }
    tw_buffer_free(&bytes);
}

TEST(a_head_that_belies_its_chunk_is_damage) {
    tw_buffer bytes = record(&small);
    const tw_tick_span lies[] = {
        {5, 19, 14}, {5, 20, 15}, {4, 19, 15}, {19, 5, 15}, {5, 19, 0}, {0, UINT64_MAX, UINT64_MAX},
    };
    for (size_t i = 0; i < TW_COUNT(lies); i++) {
        uint32_t damaged = 0;
        tw_file_block chunk = first_block(&bytes, TW_BLOCK_CHUNK);
        chunk.ticks = lies[i];
        assert_int_equal(play_with(&bytes, &chunk, &damaged), TW_ERR_CLOSED);
        assert_true(damaged > 0);
    }
    tw_buffer_free(&bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cut_at_every_byte_it_plays_to_its_last_whole_chunk),
        cmocka_unit_test(a_flipped_byte_anywhere_is_noticed_and_costs_at_most_its_chunk),
        cmocka_unit_test(bytes_after_the_end_are_damage),
        cmocka_unit_test(an_unknown_format_version_is_refused_by_name),
        cmocka_unit_test(huge_claims_are_refused_before_memory_is_taken),
        cmocka_unit_test(a_head_that_belies_its_chunk_is_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
