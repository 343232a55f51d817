/* Keeps samples of what is sent, and decides when to train on them and when a new codebook pays.
 *
 * Training passes come quickly at first, then at a steady period, and old samples decay. Between
 * them a cheap check watches what a delta costs and how many there are. When either jumps, the game
 * has changed, and training passes come quickly again. Ticks in which nothing is sent do not count.
 *
 * A pass takes milliseconds, so it is cut into *slices* of counted work, one for each tick. */
#include "codec/fast_path.h"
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

    SLICE_WORK = 40000,      /* about half a millisecond */
    FAST_PATH_SAMPLES = 512, /* of each side, that it is shown at a time */

    CHECK_TICKS = 32,
    MIN_CHECK_DELTAS = 32,
    COST_JUMP = 2, /* times the usual */
    TRAFFIC_JUMP = 8
};

/* What the next slice does. */
typedef enum phase { IDLE, TRAINING, LOADING, ADDING_FAST_PATH, ENDED } phase;

typedef struct progress {
    phase phase;
    bool slice_due;
    const tw_train_result *result;
    tw_samples samples[TW_STREAMS]; /* as they were when it began */
    tw_codebook *codebook;
    tw_result failure; /* only for memory */
} progress;

struct tw_trainer {
    const tw_layout *layout;
    tw_train_pass *pass;
    progress progress;
    tw_samples samples[TW_STREAMS];
    uint32_t tick;
    uint32_t sampled_ticks; /* that the samples stand for */
    uint32_t period_ticks;  /* from the last pass to the next */
    uint32_t wait_ticks;    /* until the next pass */
    bool changed;           /* the game has, and the schedule is to restart */
    bool noted;             /* in this tick */
    uint64_t notes;         /* since the last check */
    uint64_t usual_notes;   /* between the last checks, or 0 */
    uint64_t usual_cost;    /* of an update at the last checks, or 0 */
};

static void restart_schedule(tw_trainer *trainer) {
    trainer->wait_ticks = trainer->period_ticks = FIRST_PERIOD_TICKS;
    trainer->usual_notes = trainer->usual_cost = 0;
    trainer->changed = false;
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
    tw_codebook_destroy(trainer->progress.codebook);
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
    item[TW_ITEM_ROW_TICK] = delta->tick;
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
    const tw_samples recent = tw_samples_since_mark(&trainer->samples[TW_UPDATES]);
    uint64_t bits = 0, count = 0;
    for (const uint32_t *item = tw_samples_next(&recent, NULL); item;
         item = tw_samples_next(&recent, item)) {
        tw_delta delta = tw_item_delta(item, TW_UPDATES);
        bits += tw_delta_bits(current, &delta);
        count++;
    }
    return count >= MIN_CHECK_DELTAS &&
           jumped(&trainer->usual_cost, bits * TW_BIT / count, COST_JUMP);
}

static void learn_patterns(tw_codebook *codebook, tw_samples samples, uint32_t side) {
    const uint32_t *item = codebook->fast_path ? tw_samples_next(&samples, NULL) : NULL;
    uint32_t stride = item ? 1 + samples.used / (1 + item[-1]) / FAST_PATH_SAMPLES : 1;
    for (uint32_t place = 0; item; item = tw_samples_next(&samples, item), place++) {
        if (place % stride) continue;
        tw_delta delta = tw_item_delta(item, side);
        tw_fast_path_learn(codebook->fast_path, codebook, &delta);
    }
}

/* The fast path only saves time, so when memory is short there is none. */
static void add_fast_path(tw_codebook *codebook, const tw_samples samples[TW_STREAMS]) {
    if (samples[TW_UPDATES].count) codebook->fast_path = tw_fast_path_create(codebook);
    for (uint32_t side = TW_UPDATES; side <= TW_SPAWNS; side++)
        learn_patterns(codebook, samples[side], side);
}

static bool pays(const tw_train_result *result) {
    uint64_t price = result->size * 8 + result->bits * MIN_GAIN_PERCENT / 100;
    return result->bits + price < result->current_bits;
}

bool tw_trainer_has_work(const tw_trainer *trainer) {
    return trainer->progress.slice_due;
}

void tw_trainer_work(tw_trainer *trainer) {
    progress *now = &trainer->progress;
    if (!now->slice_due) return;
    now->slice_due = false;

    if (now->phase == TRAINING) {
        now->result = tw_train_pass_run(trainer->pass, SLICE_WORK);
        if (now->result) now->phase = pays(now->result) ? LOADING : ENDED;
    } else if (now->phase == LOADING) {
        now->failure = tw_codebook_load(trainer->layout, now->result->bytes, now->result->size,
                                        &now->codebook, NULL);
        now->phase = now->failure ? ENDED : ADDING_FAST_PATH;
    } else {
        add_fast_path(now->codebook, now->samples);
        now->phase = ENDED;
    }
}

static void pin_samples(tw_trainer *trainer, bool pinned) {
    for (uint32_t stream = 0; stream < TW_STREAMS; stream++)
        trainer->samples[stream].pinned = pinned;
}

static void begin_pass(tw_trainer *trainer, const tw_codebook *current) {
    trainer->period_ticks = TW_MIN(trainer->period_ticks * PERIOD_GROWTH, STEADY_PERIOD_TICKS);
    trainer->wait_ticks = trainer->period_ticks;
    tw_train_pass_desc desc = {
        .samples = trainer->samples,
        .future = trainer->period_ticks * TW_BIT / trainer->sampled_ticks,
        .bucket_ticks = TW_MAX(trainer->sampled_ticks / TW_TIME_BUCKETS, MIN_BUCKET_TICKS),
        .current = current};
    tw_train_pass_begin(trainer->pass, &desc);
    pin_samples(trainer, true);
    trainer->progress = (progress){.phase = TRAINING};
    memcpy(trainer->progress.samples, trainer->samples, sizeof trainer->samples);
}

static tw_result end_pass(tw_trainer *trainer, tw_codebook **out, tw_error *err) {
    bool failed = trainer->progress.failure != TW_OK;
    *out = trainer->progress.codebook;
    trainer->progress = (progress){0};
    pin_samples(trainer, false);
    if (trainer->sampled_ticks > MEMORY_PERIODS * trainer->period_ticks) decay(trainer);
    if (*out) trainer->usual_cost = 0;
    return failed ? tw_no_memory(err) : TW_OK;
}

/* Counts a tick in which something was sent. */
static void keep_schedule(tw_trainer *trainer, tw_codebook *current) {
    trainer->tick++;
    if (trainer->tick % CHECK_TICKS == 0) {
        trainer->changed |= traffic_jumped(trainer) || cost_jumped(trainer, current);
        /* A codebook may last for hours, and meet what its own samples lacked. */
        for (uint32_t side = TW_UPDATES; side <= TW_SPAWNS; side++) {
            learn_patterns(current, tw_samples_since_mark(&trainer->samples[side]), side);
            trainer->samples[side].mark = trainer->samples[side].used;
        }
    }

    bool idle = trainer->progress.phase == IDLE;
    if (idle && trainer->changed) {
        decay(trainer);
        restart_schedule(trainer);
    }
    trainer->sampled_ticks++;
    trainer->wait_ticks -= trainer->wait_ticks > 0;
    if (idle && !trainer->wait_ticks) begin_pass(trainer, current);
}

tw_result tw_trainer_tick(tw_trainer *trainer, tw_codebook *current, tw_codebook **out,
                          tw_error *err) {
    *out = NULL;
    tw_trainer_work(trainer);
    tw_result result = trainer->progress.phase == ENDED ? end_pass(trainer, out, err) : TW_OK;

    if (trainer->noted) keep_schedule(trainer, *out ? *out : current);
    trainer->noted = false;
    trainer->progress.slice_due = trainer->progress.phase != IDLE;
    return result;
}

tw_result tw_trainer_build(tw_trainer *trainer, tw_codebook **out, tw_error *err) {
    tw_train_pass_desc desc = {.samples = trainer->samples, .future = TW_BIT, .bucket_ticks = 1};
    tw_train_pass_begin(trainer->pass, &desc);
    const tw_train_result *trained = tw_train_pass_run(trainer->pass, UINT64_MAX);
    tw_result result = tw_codebook_load(trainer->layout, trained->bytes, trained->size, out, err);
    if (result == TW_OK) add_fast_path(*out, trainer->samples);

    trainer->sampled_ticks = 0;
    for (uint32_t stream = 0; stream < TW_STREAMS; stream++)
        tw_samples_clear(&trainer->samples[stream]);
    return result;
}
