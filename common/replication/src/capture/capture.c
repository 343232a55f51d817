/* Capture goes through the world in *waves* of blocks. The jobs each turn a share of a wave into
 * rows, and the caller's thread then puts those in the history, in the order of their indices. */
#include "replication/capture.h"

#include "shadow.h"

#include "base/jobs.h"
#include "base/prefetch.h"

enum {
    /* Alone, a wave's rows stay in the cache. With threads, waking them has to be worth it. */
    BLOCKS_ALONE = 8,
    BLOCKS_FOR_A_JOB = 256,
    MAX_JOBS = 16,
    BLOCK_LIMIT = TW_LOCAL_INDEX / TW_BLOCK_ROWS
};

struct tw_capture {
    tw_allocator allocator;
    tw_jobs jobs;
    tw_history *history;
    const tw_layout *layout;
    size_t scratch_size;

    tw_shadow **shadows; /* by block; NULL for one that was never in use */
    uint32_t shadow_capacity;

    tw_block_view *wave;
    uint32_t wave_count, wave_capacity;
    uint32_t maker_count;
    tw_row_maker makers[MAX_JOBS]; /* the first one's clamps are the sum of all */
};

tw_result tw_capture_create(tw_history *history, const tw_jobs *jobs, const tw_allocator *allocator,
                            tw_capture **out, tw_error *err) {
    *out = NULL;
    tw_capture *capture = tw_alloc(allocator, 1, sizeof *capture);
    if (!capture) return tw_no_memory(err);

    const tw_layout *layout = tw_history_layout(history);
    if (allocator) capture->allocator = *allocator;
    if (jobs && jobs->run) capture->jobs = *jobs;
    capture->history = history;
    capture->layout = layout;
    capture->scratch_size = TW_BLOCK_ROWS * sizeof(tw_entity);
    for (uint32_t i = 1; i < layout->component_count; i++)
        capture->scratch_size =
            TW_MAX(capture->scratch_size, TW_BLOCK_ROWS * layout->parts[i].type->size);

    capture->maker_count = TW_MIN(TW_MAX(capture->jobs.threads, 1), MAX_JOBS);
    capture->wave_capacity =
        capture->maker_count > 1 ? capture->maker_count * BLOCKS_FOR_A_JOB : BLOCKS_ALONE;
    capture->wave = tw_alloc(allocator, capture->wave_capacity, sizeof *capture->wave);
    bool made = capture->wave != NULL;
    for (uint32_t i = 0; i < capture->maker_count; i++) {
        tw_row_maker *maker = &capture->makers[i];
        *maker = (tw_row_maker){
            .layout = layout, .history = history, .rows.allocator = &capture->allocator};
        maker->scratch = tw_alloc_aligned(allocator, capture->scratch_size, TW_CACHE_LINE);
        maker->clamps = tw_alloc(allocator, layout->lane_count, sizeof *maker->clamps);
        made &= maker->scratch && maker->clamps;
    }
    if (!made) {
        tw_capture_destroy(capture);
        return tw_no_memory(err);
    }
    *out = capture;
    return TW_OK;
}

void tw_capture_destroy(tw_capture *capture) {
    if (!capture) return;
    tw_allocator allocator = capture->allocator;
    for (uint32_t i = 0; i < capture->shadow_capacity; i++)
        tw_shadow_destroy(capture->shadows[i], capture->layout, &allocator);
    for (uint32_t i = 0; i < capture->maker_count; i++) {
        tw_row_maker *maker = &capture->makers[i];
        tw_free(&allocator, maker->scratch, 1, capture->scratch_size);
        tw_free(&allocator, maker->clamps, capture->layout->lane_count, sizeof *maker->clamps);
        tw_buffer_free(&maker->rows);
    }
    tw_free(&allocator, capture->shadows, capture->shadow_capacity, sizeof *capture->shadows);
    tw_free(&allocator, capture->wave, capture->wave_capacity, sizeof *capture->wave);
    tw_free(&allocator, capture, 1, sizeof *capture);
}

const uint64_t *tw_capture_clamps(const tw_capture *capture) {
    return capture->makers[0].clamps;
}

static void make_rows(void *context, uint32_t job) {
    tw_capture *capture = context;
    uint32_t end = capture->wave_count * (job + 1) / capture->maker_count;
    tw_buffer_clear(&capture->makers[job].rows);
    for (uint32_t i = capture->wave_count * job / capture->maker_count; i < end; i++)
        tw_make_rows(&capture->makers[job], capture->shadows[capture->wave[i].number],
                     &capture->wave[i]);
}

static tw_result put_rows(tw_history *history, const tw_buffer *rows, tw_error *err) {
    tw_result result = rows->failed ? tw_no_memory(err) : TW_OK;
    for (size_t at = 0; !result && at < rows->size;) {
        const uint32_t *made = (const void *)(rows->data + at);
        uint32_t index = made[TW_MADE_INDEX];
        uint32_t words = made[TW_MADE_WORDS];
        result = words ? tw_history_put(history, index, made + TW_MADE_ROW, words, err)
                       : tw_history_remove(history, index, err);
        at += (TW_MADE_ROW + words) * sizeof *made;
    }
    return result;
}

static tw_result finish_wave(tw_capture *capture, tw_error *err) {
    tw_jobs_run(&capture->jobs, make_rows, capture, capture->maker_count);
    tw_result result = TW_OK;
    for (uint32_t i = 0; !result && i < capture->maker_count; i++)
        result = put_rows(capture->history, &capture->makers[i].rows, err);

    for (uint32_t i = 0; result && i < capture->wave_count; i++)
        capture->shadows[capture->wave[i].number]->stale = true;
    capture->wave_count = 0;
    return result;
}

static tw_result add_to_wave(tw_capture *capture, tw_block_view block, tw_error *err) {
    if (!tw_reserve_ahead(&capture->allocator, &capture->shadows, &capture->shadow_capacity,
                          block.number + 1, sizeof *capture->shadows))
        return tw_no_memory(err);
    tw_shadow **shadow = &capture->shadows[block.number];
    if (!*shadow) *shadow = tw_shadow_create(capture->layout, &capture->allocator);
    if (!*shadow) return tw_no_memory(err);

    tw_prefetch(*shadow, sizeof **shadow + 4 * TW_CACHE_LINE);
    capture->wave[capture->wave_count++] = block;
    return capture->wave_count == capture->wave_capacity ? finish_wave(capture, err) : TW_OK;
}

/* Blocks that no longer have an entity, but may still have rows. */
static tw_result add_emptied(tw_capture *capture, uint32_t from, uint32_t end, tw_error *err) {
    tw_result result = TW_OK;
    for (uint32_t number = from; !result && number < TW_MIN(end, capture->shadow_capacity);
         number++) {
        const tw_shadow *shadow = capture->shadows[number];
        if (shadow && (shadow->active || shadow->stale))
            result = add_to_wave(capture, (tw_block_view){.number = number}, err);
    }
    return result;
}

static void sum_clamps(tw_capture *capture) {
    for (uint32_t i = 1; i < capture->maker_count; i++) {
        for (uint32_t lane = 0; lane < capture->layout->lane_count; lane++) {
            capture->makers[0].clamps[lane] += capture->makers[i].clamps[lane];
            capture->makers[i].clamps[lane] = 0;
        }
    }
}

tw_result tw_capture_world(tw_capture *capture, const tw_world *world, tw_error *err) {
    for (uint32_t i = 0; i < capture->maker_count; i++) capture->makers[i].world = world;
    capture->wave_count = 0;

    tw_result result = TW_OK;
    uint32_t next = 0;
    for (tw_block_view block;
         !result && tw_block_find(world, next, &block) && block.number < BLOCK_LIMIT;
         next = block.number + 1) {
        result = add_emptied(capture, next, block.number, err);
        if (!result) result = add_to_wave(capture, block, err);
    }
    if (!result) result = add_emptied(capture, next, BLOCK_LIMIT, err);
    if (!result) result = finish_wave(capture, err);

    sum_clamps(capture);
    return result ? result : tw_history_commit(capture->history, tw_world_tick(world), err);
}
