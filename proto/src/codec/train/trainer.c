/* Keeps samples of what is sent, and decides when to review them and when a new set pays.
 *
 * Reviews come quickly at first, then at a steady period, and old samples fade. Between them a
 * cheap check watches what a record costs and how many there are. When either leaps, the game has
 * changed, and reviews come quickly again. Ticks in which nothing is sent do not count. */
#include "codec/train/fit.h"
#include "codec/train/review.h"

#include "base/memory.h"
#include "proto/trainer.h"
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

struct tw_trainer {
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

static void hurry(tw_trainer *trainer) {
    trainer->wait_ticks = trainer->period_ticks = FIRST_PERIOD_TICKS;
    trainer->usual_notes = trainer->usual_cost = 0;
}

static void fade(tw_trainer *trainer) {
    trainer->sampled_ticks /= 2;
    for (uint32_t stream = 0; stream < TW_STREAMS; stream++)
        tw_samples_fade(&trainer->samples[stream]);
}

static bool make_samples(tw_trainer *trainer, uint32_t stream, size_t capacity) {
    tw_samples *samples = &trainer->samples[stream];
    samples->capacity = (uint32_t)TW_MIN(capacity, MAX_SAMPLE_WORDS);
    samples->words = tw_alloc_aligned(&trainer->layout->allocator,
                                      samples->capacity * sizeof(uint32_t), alignof(uint32_t));
    return samples->words != NULL;
}

tw_result tw_trainer_create(const tw_layout *layout, tw_trainer **out, tw_error *err) {
    tw_trainer *trainer = *out = tw_alloc(&layout->allocator, 1, sizeof *trainer);
    if (!trainer) return tw_no_memory(err);

    size_t side_words = (size_t)SAMPLE_RECORDS * (1 + TW_ITEM_ROW + layout->max_row_words);
    trainer->layout = layout;
    hurry(trainer);
    trainer->review = tw_review_create(layout);
    if (trainer->review && make_samples(trainer, TW_UPDATES, 2 * side_words) &&
        make_samples(trainer, TW_SPAWNS, side_words) &&
        make_samples(trainer, TW_STEPS, (1 + TW_STEP_ITEM_WORDS) * TW_MAX_SAMPLES))
        return TW_OK;

    tw_trainer_destroy(trainer);
    *out = NULL;
    return tw_no_memory(err);
}

void tw_trainer_destroy(tw_trainer *trainer) {
    if (!trainer) return;

    const tw_allocator *allocator = &trainer->layout->allocator;
    for (tw_samples *samples = trainer->samples; samples < trainer->samples + TW_STREAMS; samples++)
        tw_free(allocator, samples->words, 1, samples->capacity * sizeof(uint32_t));
    tw_review_destroy(trainer->review);
    tw_free(allocator, trainer, 1, sizeof *trainer);
}

static void note_step(tw_trainer *trainer, tw_entry_header step) {
    tw_samples *samples = &trainer->samples[TW_STEPS];
    uint32_t *item = tw_samples_want(samples) ? tw_samples_add(samples, TW_STEP_ITEM_WORDS) : NULL;
    if (!item) return;

    item[TW_ITEM_TICK] = trainer->tick;
    item[TW_ITEM_STEP] = tw_step_key(step);
}

static void note_record(tw_trainer *trainer, const tw_delta *record) {
    const tw_layout *layout = trainer->layout;
    tw_samples *samples = &trainer->samples[record->spawn ? TW_SPAWNS : TW_UPDATES];
    if (!tw_samples_want(samples)) return;

    uint32_t row_words = tw_row_words(layout, record->row);
    uint32_t base_words = record->spawn ? 0 : tw_row_words(layout, record->base);
    uint32_t *item = tw_samples_add(samples, TW_ITEM_ROW + row_words + base_words);
    if (!item) return;

    item[TW_ITEM_TICK] = trainer->tick;
    item[TW_ITEM_AGE] = record->spawn ? 0 : record->age;
    item[TW_ITEM_ROW_WORDS] = row_words;
    memcpy(item + TW_ITEM_ROW, record->row, row_words * sizeof *item);
    if (base_words) memcpy(item + TW_ITEM_ROW + row_words, record->base, base_words * sizeof *item);
}

void tw_trainer_note(tw_trainer *trainer, tw_entry_header step, const tw_delta *record) {
    trainer->noted = true;
    trainer->notes++;
    note_step(trainer, step);
    if (record) note_record(trainer, record);
}

/* Takes a measure into its running mean. Returns whether it is over `factor` times what that was.
 */
static bool leapt(uint64_t *usual, uint64_t measure, uint32_t factor) {
    uint64_t before = *usual ? *usual : measure;
    *usual = (3 * before + measure) / 4;
    return measure > factor * before;
}

static bool traffic_leapt(tw_trainer *trainer) {
    uint64_t notes = trainer->notes;
    trainer->notes = 0;
    return leapt(&trainer->usual_notes, notes, TRAFFIC_LEAP);
}

/* Whether the updates since the last check cost far more than those before. */
static bool cost_leapt(tw_trainer *trainer, const tw_codebook *current) {
    const tw_samples *samples = &trainer->samples[TW_UPDATES];
    uint64_t bits = 0, count = 0;
    for (const uint32_t *item = tw_samples_next(samples, NULL); item;
         item = tw_samples_next(samples, item)) {
        if (trainer->tick - item[TW_ITEM_TICK] > CHECK_TICKS) continue;
        tw_delta record = tw_item_delta(item, false);
        bits += tw_delta_bits(current, &record);
        count++;
    }
    return count >= MIN_CHECK_RECORDS &&
           leapt(&trainer->usual_cost, bits * TW_BIT / count, COST_LEAP);
}

static tw_verdict review_for_next_period(tw_trainer *trainer, const tw_codebook *current) {
    trainer->period_ticks = TW_MIN(trainer->period_ticks * PERIOD_GROWTH, STEADY_PERIOD_TICKS);
    trainer->wait_ticks = trainer->period_ticks;
    tw_review_desc desc = {.samples = trainer->samples,
                           .future = trainer->period_ticks * TW_BIT / trainer->sampled_ticks,
                           .spell_ticks =
                               TW_MAX(trainer->sampled_ticks / TW_SPELLS, MIN_SPELL_TICKS),
                           .rival = current};
    tw_verdict verdict = tw_review_run(trainer->review, &desc);

    if (trainer->sampled_ticks > MEMORY_PERIODS * trainer->period_ticks) fade(trainer);
    return verdict;
}

tw_result tw_trainer_tick(tw_trainer *trainer, const tw_codebook *current, tw_codebook **out,
                          tw_error *err) {
    *out = NULL;
    if (!trainer->noted) return TW_OK;
    trainer->noted = false;

    trainer->tick++;
    if (trainer->tick % CHECK_TICKS == 0 &&
        (traffic_leapt(trainer) || cost_leapt(trainer, current))) {
        fade(trainer);
        hurry(trainer);
    }
    trainer->sampled_ticks++;
    if (--trainer->wait_ticks) return TW_OK;

    tw_verdict verdict = review_for_next_period(trainer, current);
    uint64_t price = verdict.size * 8 + verdict.bits * MIN_GAIN_PERCENT / 100;
    if (verdict.bits + price >= verdict.rival_bits) return TW_OK;

    trainer->usual_cost = 0;
    return tw_codebook_load(trainer->layout, verdict.bytes, verdict.size, out, err);
}

tw_result tw_trainer_build(tw_trainer *trainer, tw_codebook **out, tw_error *err) {
    tw_review_desc desc = {.samples = trainer->samples, .future = TW_BIT, .spell_ticks = 1};
    tw_verdict verdict = tw_review_run(trainer->review, &desc);
    trainer->sampled_ticks = 0;
    for (uint32_t stream = 0; stream < TW_STREAMS; stream++)
        tw_samples_clear(&trainer->samples[stream]);
    return tw_codebook_load(trainer->layout, verdict.bytes, verdict.size, out, err);
}
