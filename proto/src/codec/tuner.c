/* Keeps samples of what is sent, and decides when to review them and when a new set pays. */
#include "codec/fit.h"
#include "codec/review.h"

#include <proto/memory.h>
#include <proto/tuner.h>
#include <stdalign.h>

enum {
    SAMPLE_RECORDS = 2048, /* of the largest size, for each side */
    MAX_SAMPLE_WORDS = 1 << 17,
    FIRST_REVIEW_TICKS = 16,
    PERIOD_GROWTH = 3,
    LONGEST_PERIOD_TICKS = 512,
    MIN_GAIN_PERCENT = 2 /* a set always looks a little better on the samples that made it */
};

struct tw_tuner {
    const tw_layout *layout;
    tw_review *review;
    tw_samples samples[TW_STREAMS];
    uint32_t sampled_ticks; /* that the samples stand for */
    uint32_t wait_ticks;    /* until the next review */
    uint32_t period_ticks;  /* from the last review to the next */
};

static bool make_samples(tw_tuner *tuner, uint32_t stream, size_t capacity) {
    tw_samples *samples = &tuner->samples[stream];
    samples->capacity = (uint32_t)TW_MIN(capacity, MAX_SAMPLE_WORDS);
    samples->words = tw_alloc_aligned(&tuner->layout->allocator,
                                      samples->capacity * sizeof(uint32_t), alignof(uint32_t));
    return samples->words != NULL;
}

tw_result tw_tuner_create(const tw_layout *layout, tw_tuner **out, tw_error *err) {
    tw_tuner *tuner = *out = tw_alloc(&layout->allocator, 1, sizeof *tuner);
    if (!tuner) return tw_no_memory(err);

    size_t side_words = (size_t)SAMPLE_RECORDS * (1 + TW_ITEM_ROW + layout->max_row_words);
    tuner->layout = layout;
    tuner->wait_ticks = tuner->period_ticks = FIRST_REVIEW_TICKS;
    tuner->review = tw_review_create(layout);
    if (tuner->review && make_samples(tuner, TW_UPDATES, 2 * side_words) &&
        make_samples(tuner, TW_SPAWNS, side_words) &&
        make_samples(tuner, TW_STEPS, 2 * TW_MAX_SAMPLES))
        return TW_OK;

    tw_tuner_destroy(tuner);
    *out = NULL;
    return tw_no_memory(err);
}

void tw_tuner_destroy(tw_tuner *tuner) {
    if (!tuner) return;

    const tw_allocator *allocator = &tuner->layout->allocator;
    for (tw_samples *samples = tuner->samples; samples < tuner->samples + TW_STREAMS; samples++)
        tw_free(allocator, samples->words, 1, samples->capacity * sizeof(uint32_t));
    tw_review_destroy(tuner->review);
    tw_free(allocator, tuner, 1, sizeof *tuner);
}

static void note_record(tw_tuner *tuner, const tw_record *record) {
    const tw_layout *layout = tuner->layout;
    tw_samples *samples = &tuner->samples[record->spawn ? TW_SPAWNS : TW_UPDATES];
    if (!tw_samples_want(samples)) return;

    uint32_t row_words = tw_row_words(layout, record->row);
    uint32_t base_words = record->spawn ? 0 : tw_row_words(layout, record->base);
    uint32_t *item = tw_samples_add(samples, TW_ITEM_ROW + row_words + base_words);
    if (!item) return;

    item[TW_ITEM_AGE] = record->spawn ? 0 : record->age;
    item[TW_ITEM_ROW_WORDS] = row_words;
    memcpy(item + TW_ITEM_ROW, record->row, row_words * sizeof *item);
    if (base_words) memcpy(item + TW_ITEM_ROW + row_words, record->base, base_words * sizeof *item);
}

void tw_tuner_note(tw_tuner *tuner, tw_record_step step, const tw_record *record) {
    tw_samples *steps = &tuner->samples[TW_STEPS];
    uint32_t *item = tw_samples_want(steps) ? tw_samples_add(steps, 1) : NULL;
    if (item) *item = tw_step_key(step);
    if (record) note_record(tuner, record);
}

tw_result tw_tuner_tick(tw_tuner *tuner, const tw_codes *current, tw_codes **out, tw_error *err) {
    *out = NULL;
    tuner->sampled_ticks++;
    if (--tuner->wait_ticks) return TW_OK;

    tuner->period_ticks = TW_MIN(tuner->period_ticks * PERIOD_GROWTH, LONGEST_PERIOD_TICKS);
    tuner->wait_ticks = tuner->period_ticks;
    tw_review_desc desc = {tuner->samples, tuner->period_ticks * TW_BIT / tuner->sampled_ticks,
                           current};
    tw_verdict verdict = tw_review_run(tuner->review, &desc);

    if (tuner->sampled_ticks >= LONGEST_PERIOD_TICKS) {
        tuner->sampled_ticks /= 2;
        for (uint32_t stream = 0; stream < TW_STREAMS; stream++)
            tw_samples_fade(&tuner->samples[stream]);
    }

    uint64_t doubt = verdict.bits * MIN_GAIN_PERCENT / 100;
    if (verdict.bits + doubt + verdict.size * 8 >= verdict.rival_bits) return TW_OK;
    return tw_codes_load(tuner->layout, verdict.bytes, verdict.size, out, err);
}

tw_result tw_tuner_build(tw_tuner *tuner, tw_codes **out, tw_error *err) {
    tw_review_desc desc = {.samples = tuner->samples, .future = TW_BIT};
    tw_verdict verdict = tw_review_run(tuner->review, &desc);

    tuner->sampled_ticks = 0;
    for (uint32_t stream = 0; stream < TW_STREAMS; stream++)
        tw_samples_clear(&tuner->samples[stream]);
    return tw_codes_load(tuner->layout, verdict.bytes, verdict.size, out, err);
}
