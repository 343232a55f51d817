/* Keeps samples of what is sent, and decides when to train on them and when a new codebook pays.
 *
 * Training passes come quickly at first, then at a steady period, and old samples decay. Between
 * them a cheap check watches what a delta costs and how many there are. When either jumps, the game
 * has changed, and training passes come quickly again. Ticks in which nothing is sent do not count.
 */
#include "codec/train/fit.h"
#include "codec/train/pass.h"

#include "base/memory.h"
#include "proto/trainer.h"
#include <stdalign.h>

enum {
    SAMPLE_DELTAS = 2048, /* of the largest size, for each side */
    MAX_SAMPLE_WORDS = 1 << 18,

    FIRST_PERIOD_TICKS = 12,
    PERIOD_GROWTH = 3,
    STEADY_PERIOD_TICKS = 512,
    MIN_BUCKET_TICKS = 8,
    MEMORY_PERIODS = 2,   /* samples that stand for more than this decay */
    MIN_GAIN_PERCENT = 2, /* a codebook always looks a little better on the samples that made it */

    CHECK_TICKS = 32,
    MIN_CHECK_DELTAS = 32,
    COST_JUMP = 2, /* times the usual */
    TRAFFIC_JUMP = 8
};

struct tw_trainer {
    const tw_layout *layout;
    tw_train_pass *pass;
    tw_samples samples[TW_STREAMS];
    uint32_t tick;
    uint32_t sampled_ticks; /* that the samples stand for */
    uint32_t period_ticks;  /* from the last pass to the next */
    uint32_t wait_ticks;    /* until the next pass */
    bool noted;             /* in this tick */
    uint64_t notes;         /* since the last check */
    uint64_t usual_notes;   /* between the last checks, or 0 */
    uint64_t usual_cost;    /* of an update at the last checks, or 0 */
};

static void restart_schedule(tw_trainer *trainer) {
    trainer->wait_ticks = trainer->period_ticks = FIRST_PERIOD_TICKS;
    trainer->usual_notes = trainer->usual_cost = 0;
}

static void decay(tw_trainer *trainer) {
    trainer->sampled_ticks /= 2;
    for (uint32_t stream = 0; stream < TW_STREAMS; stream++)
        tw_samples_decay(&trainer->samples[stream]);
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

    size_t side_words = (size_t)SAMPLE_DELTAS * (1 + TW_ITEM_ROW + layout->max_row_words);
    trainer->layout = layout;
    restart_schedule(trainer);
    trainer->pass = tw_train_pass_create(layout);
    if (trainer->pass && make_samples(trainer, TW_UPDATES, 2 * side_words) &&
        make_samples(trainer, TW_SPAWNS, side_words) &&
        make_samples(trainer, TW_BASED_SPAWNS, 2 * side_words) &&
        make_samples(trainer, TW_HEADERS, (1 + TW_HEADER_ITEM_WORDS) * TW_MAX_SAMPLES))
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
    tw_train_pass_destroy(trainer->pass);
    tw_free(allocator, trainer, 1, sizeof *trainer);
}

static void note_header(tw_trainer *trainer, tw_entry_header header) {
    tw_samples *samples = &trainer->samples[TW_HEADERS];
    uint32_t *item =
        tw_samples_want(samples) ? tw_samples_add(samples, TW_HEADER_ITEM_WORDS) : NULL;
    if (!item) return;

    item[TW_ITEM_TICK] = trainer->tick;
    item[TW_ITEM_HEADER] = tw_entry_header_key(header);
}

static void note_delta(tw_trainer *trainer, const tw_delta *delta) {
    const tw_layout *layout = trainer->layout;
    tw_samples *samples = &trainer->samples[tw_delta_side(delta)];
    if (!tw_samples_want(samples)) return;

    uint32_t row_words = tw_row_words(layout, delta->row);
    uint32_t base_words = delta->base ? tw_row_words(layout, delta->base) : 0;
    uint32_t *item = tw_samples_add(samples, TW_ITEM_ROW + row_words + base_words);
    if (!item) return;

    item[TW_ITEM_TICK] = trainer->tick;
    item[TW_ITEM_AGE] = delta->spawn ? delta->last_generation : delta->age;
    item[TW_ITEM_ROW_WORDS] = row_words;
    memcpy(item + TW_ITEM_ROW, delta->row, row_words * sizeof *item);
    if (base_words) memcpy(item + TW_ITEM_ROW + row_words, delta->base, base_words * sizeof *item);
}

void tw_trainer_note(tw_trainer *trainer, tw_entry_header header, const tw_delta *delta) {
    trainer->noted = true;
    trainer->notes++;
    note_header(trainer, header);
    if (delta) note_delta(trainer, delta);
}

/* Takes a measure into its running mean. Returns whether it is over `factor` times what that was.
 */
static bool jumped(uint64_t *usual, uint64_t measure, uint32_t factor) {
    uint64_t before = *usual ? *usual : measure;
    *usual = (3 * before + measure) / 4;
    return measure > factor * before;
}

static bool traffic_jumped(tw_trainer *trainer) {
    uint64_t notes = trainer->notes;
    trainer->notes = 0;
    return jumped(&trainer->usual_notes, notes, TRAFFIC_JUMP);
}

/* Whether the updates since the last check cost far more than those before. */
static bool cost_jumped(tw_trainer *trainer, const tw_codebook *current) {
    const tw_samples *samples = &trainer->samples[TW_UPDATES];
    uint64_t bits = 0, count = 0;
    for (const uint32_t *item = tw_samples_next(samples, NULL); item;
         item = tw_samples_next(samples, item)) {
        if (trainer->tick - item[TW_ITEM_TICK] > CHECK_TICKS) continue;
        tw_delta delta = tw_item_delta(item, TW_UPDATES);
        bits += tw_delta_bits(current, &delta);
        count++;
    }
    return count >= MIN_CHECK_DELTAS &&
           jumped(&trainer->usual_cost, bits * TW_BIT / count, COST_JUMP);
}

static tw_train_result train_for_next_period(tw_trainer *trainer, const tw_codebook *current) {
    trainer->period_ticks = TW_MIN(trainer->period_ticks * PERIOD_GROWTH, STEADY_PERIOD_TICKS);
    trainer->wait_ticks = trainer->period_ticks;
    tw_train_pass_desc desc = {
        .samples = trainer->samples,
        .future = trainer->period_ticks * TW_BIT / trainer->sampled_ticks,
        .bucket_ticks = TW_MAX(trainer->sampled_ticks / TW_TIME_BUCKETS, MIN_BUCKET_TICKS),
        .current = current};
    tw_train_result result = tw_train_pass_run(trainer->pass, &desc);

    if (trainer->sampled_ticks > MEMORY_PERIODS * trainer->period_ticks) decay(trainer);
    return result;
}

tw_result tw_trainer_tick(tw_trainer *trainer, const tw_codebook *current, tw_codebook **out,
                          tw_error *err) {
    *out = NULL;
    if (!trainer->noted) return TW_OK;
    trainer->noted = false;

    trainer->tick++;
    if (trainer->tick % CHECK_TICKS == 0 &&
        (traffic_jumped(trainer) || cost_jumped(trainer, current))) {
        decay(trainer);
        restart_schedule(trainer);
    }
    trainer->sampled_ticks++;
    if (--trainer->wait_ticks) return TW_OK;

    tw_train_result result = train_for_next_period(trainer, current);
    uint64_t price = result.size * 8 + result.bits * MIN_GAIN_PERCENT / 100;
    if (result.bits + price >= result.current_bits) return TW_OK;

    trainer->usual_cost = 0;
    return tw_codebook_load(trainer->layout, result.bytes, result.size, out, err);
}

tw_result tw_trainer_build(tw_trainer *trainer, tw_codebook **out, tw_error *err) {
    tw_train_pass_desc desc = {.samples = trainer->samples, .future = TW_BIT, .bucket_ticks = 1};
    tw_train_result result = tw_train_pass_run(trainer->pass, &desc);
    trainer->sampled_ticks = 0;
    for (uint32_t stream = 0; stream < TW_STREAMS; stream++)
        tw_samples_clear(&trainer->samples[stream]);
    return tw_codebook_load(trainer->layout, result.bytes, result.size, out, err);
}
