/* Keeps samples of what is sent, and decides when to review them and when a new set pays.
 *
 * Reviews come quickly at first, then at a steady period, and old samples fade. Between them a
 * cheap check watches what a record costs and how many there are. When either leaps, the game has
 * changed, and reviews come quickly again. Ticks in which nothing is sent do not count. */
#include "codec/train/fit.h"
#include "codec/train/review.h"

#include "base/memory.h"
#include <proto/tuner.h>
#include <stdalign.h>

enum {
    SAMPLE_RECORDS = 2048, /* of the largest size, for each side */
    MAX_SAMPLE_WORDS = 1 << 18,

    FIRST_PERIOD_TICKS = 12,
    PERIOD_GROWTH = 3,
    STEADY_PERIOD_TICKS = 512,
    MIN_SPELL_TICKS = 8,
    MEMORY_PERIODS = 2,   /* samples that stand for more than this fade */
    MIN_GAIN_PERCENT = 2, /* a set always looks a little better on the samples that made it */

    CHECK_TICKS = 32,
    MIN_CHECK_RECORDS = 32,
    COST_LEAP = 2, /* times the usual */
    TRAFFIC_LEAP = 8
};

struct tw_tuner {
    const tw_layout *layout;
    tw_review *review;
    tw_samples samples[TW_STREAMS];
    uint32_t tick;
    uint32_t sampled_ticks; /* that the samples stand for */
    uint32_t period_ticks;  /* from the last review to the next */
    uint32_t wait_ticks;    /* until the next review */
    bool noted;             /* in this tick */
    uint64_t notes;         /* since the last check */
    uint64_t usual_notes;   /* between the last checks, or 0 */
    uint64_t usual_cost;    /* of an update at the last checks, or 0 */
};

static void hurry(tw_tuner *tuner) {
    tuner->wait_ticks = tuner->period_ticks = FIRST_PERIOD_TICKS;
    tuner->usual_notes = tuner->usual_cost = 0;
}

static void fade(tw_tuner *tuner) {
    tuner->sampled_ticks /= 2;
    for (uint32_t stream = 0; stream < TW_STREAMS; stream++)
        tw_samples_fade(&tuner->samples[stream]);
}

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
    hurry(tuner);
    tuner->review = tw_review_create(layout);
    if (tuner->review && make_samples(tuner, TW_UPDATES, 2 * side_words) &&
        make_samples(tuner, TW_SPAWNS, side_words) &&
        make_samples(tuner, TW_STEPS, (1 + TW_STEP_ITEM_WORDS) * TW_MAX_SAMPLES))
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

static void note_step(tw_tuner *tuner, tw_record_step step) {
    tw_samples *samples = &tuner->samples[TW_STEPS];
    uint32_t *item = tw_samples_want(samples) ? tw_samples_add(samples, TW_STEP_ITEM_WORDS) : NULL;
    if (!item) return;

    item[TW_ITEM_TICK] = tuner->tick;
    item[TW_ITEM_STEP] = tw_step_key(step);
}

static void note_record(tw_tuner *tuner, const tw_record *record) {
    const tw_layout *layout = tuner->layout;
    tw_samples *samples = &tuner->samples[record->spawn ? TW_SPAWNS : TW_UPDATES];
    if (!tw_samples_want(samples)) return;

    uint32_t row_words = tw_row_words(layout, record->row);
    uint32_t base_words = record->spawn ? 0 : tw_row_words(layout, record->base);
    uint32_t *item = tw_samples_add(samples, TW_ITEM_ROW + row_words + base_words);
    if (!item) return;

    item[TW_ITEM_TICK] = tuner->tick;
    item[TW_ITEM_AGE] = record->spawn ? 0 : record->age;
    item[TW_ITEM_ROW_WORDS] = row_words;
    memcpy(item + TW_ITEM_ROW, record->row, row_words * sizeof *item);
    if (base_words) memcpy(item + TW_ITEM_ROW + row_words, record->base, base_words * sizeof *item);
}

void tw_tuner_note(tw_tuner *tuner, tw_record_step step, const tw_record *record) {
    tuner->noted = true;
    tuner->notes++;
    note_step(tuner, step);
    if (record) note_record(tuner, record);
}

/* Takes a measure into its running mean. Returns whether it is over `factor` times what that was.
 */
static bool leapt(uint64_t *usual, uint64_t measure, uint32_t factor) {
    uint64_t before = *usual ? *usual : measure;
    *usual = (3 * before + measure) / 4;
    return measure > factor * before;
}

static bool traffic_leapt(tw_tuner *tuner) {
    uint64_t notes = tuner->notes;
    tuner->notes = 0;
    return leapt(&tuner->usual_notes, notes, TRAFFIC_LEAP);
}

/* Whether the updates since the last check cost far more than those before. */
static bool cost_leapt(tw_tuner *tuner, const tw_codes *current) {
    const tw_samples *samples = &tuner->samples[TW_UPDATES];
    uint64_t bits = 0, count = 0;
    for (const uint32_t *item = tw_samples_next(samples, NULL); item;
         item = tw_samples_next(samples, item)) {
        if (tuner->tick - item[TW_ITEM_TICK] > CHECK_TICKS) continue;
        tw_record record = tw_item_record(item, false);
        bits += tw_record_bits(current, &record);
        count++;
    }
    return count >= MIN_CHECK_RECORDS &&
           leapt(&tuner->usual_cost, bits * TW_BIT / count, COST_LEAP);
}

static tw_verdict review_for_next_period(tw_tuner *tuner, const tw_codes *current) {
    tuner->period_ticks = TW_MIN(tuner->period_ticks * PERIOD_GROWTH, STEADY_PERIOD_TICKS);
    tuner->wait_ticks = tuner->period_ticks;
    tw_review_desc desc = {.samples = tuner->samples,
                           .future = tuner->period_ticks * TW_BIT / tuner->sampled_ticks,
                           .spell_ticks = TW_MAX(tuner->sampled_ticks / TW_SPELLS, MIN_SPELL_TICKS),
                           .rival = current};
    tw_verdict verdict = tw_review_run(tuner->review, &desc);

    if (tuner->sampled_ticks > MEMORY_PERIODS * tuner->period_ticks) fade(tuner);
    return verdict;
}

tw_result tw_tuner_tick(tw_tuner *tuner, const tw_codes *current, tw_codes **out, tw_error *err) {
    *out = NULL;
    if (!tuner->noted) return TW_OK;
    tuner->noted = false;

    tuner->tick++;
    if (tuner->tick % CHECK_TICKS == 0 && (traffic_leapt(tuner) || cost_leapt(tuner, current))) {
        fade(tuner);
        hurry(tuner);
    }
    tuner->sampled_ticks++;
    if (--tuner->wait_ticks) return TW_OK;

    tw_verdict verdict = review_for_next_period(tuner, current);
    uint64_t price = verdict.size * 8 + verdict.bits * MIN_GAIN_PERCENT / 100;
    if (verdict.bits + price >= verdict.rival_bits) return TW_OK;

    tuner->usual_cost = 0;
    return tw_codes_load(tuner->layout, verdict.bytes, verdict.size, out, err);
}

tw_result tw_tuner_build(tw_tuner *tuner, tw_codes **out, tw_error *err) {
    tw_review_desc desc = {.samples = tuner->samples, .future = TW_BIT, .spell_ticks = 1};
    tw_verdict verdict = tw_review_run(tuner->review, &desc);
    tuner->sampled_ticks = 0;
    for (uint32_t stream = 0; stream < TW_STREAMS; stream++)
        tw_samples_clear(&tuner->samples[stream]);
    return tw_codes_load(tuner->layout, verdict.bytes, verdict.size, out, err);
}
