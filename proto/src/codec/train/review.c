/* Drafts a table for each slot that the samples used. */
#include "codec/train/review.h"

#include "codec/train/fit.h"
#include "codec/train/learn.h"

#include "base/memory.h"
#include <stdalign.h>

enum {
    MAX_HEARD = 1 << 16,
    MIN_LINK_EXAMPLES = 12,
    MAX_LINK_SEARCHES = 2 * TW_MAX_LINKS,
    LINK_BITS = 32 /* about what a link adds to its table */
};

/* What a slot carried in one record. */
typedef struct heard {
    uint32_t earlier; /* 1 + the place of the slot's one before, or 0 */
    uint32_t item;    /* the record's place among the samples' words */
    uint32_t key, old;
    uint8_t plain_bits;
    bool escaped;
} heard;

typedef struct slot_file {
    uint32_t last; /* 1 + the place of what it carried last, or 0 */
    uint32_t count;
} slot_file;

typedef struct link_draft {
    uint32_t slot;
    tw_rated_predictor alone, linked;
    uint64_t gain;
} link_draft;

struct tw_review {
    tw_codebook *plain; /* set 0 */
    const tw_plan *plan;
    slot_file *files;  /* by slot */
    uint32_t *sources; /* by lane: 1 + its source, if it is a link */

    const tw_review_desc *desc;
    tw_verdict verdict;
    tw_bit_writer out;

    /* The stream under review. */
    const tw_samples *samples;
    bool spawn;
    uint32_t item;  /* being recited */
    uint64_t worth; /* the future uses that each item stands for, times TW_BIT */
    uint32_t heard_count;

    heard heard[MAX_HEARD];
    tw_lesson lesson;
    tw_fitting fitting;
    uint8_t bytes[TW_CODEBOOK_MAX_SIZE + TW_BITS_SLACK];
};

tw_review *tw_review_create(const tw_layout *layout) {
    tw_codebook *plain;
    if (tw_codebook_create(layout, &plain, NULL) != TW_OK) return NULL;

    tw_review *review = tw_alloc_aligned(&layout->allocator, sizeof *review, alignof(tw_review));
    if (!review) {
        tw_codebook_destroy(plain);
        return NULL;
    }

    review->plain = plain;
    review->plan = &plain->plan;
    review->files = tw_alloc(&layout->allocator, plain->plan.slot_count, sizeof *review->files);
    review->sources = tw_alloc(&layout->allocator, plain->plan.lane_count, sizeof *review->sources);
    if (review->files && review->sources) return review;
    tw_review_destroy(review);
    return NULL;
}

void tw_review_destroy(tw_review *review) {
    if (!review) return;

    const tw_allocator *allocator = &review->plan->layout->allocator;
    tw_free(allocator, review->files, review->plan->slot_count, sizeof *review->files);
    tw_free(allocator, review->sources, review->plan->lane_count, sizeof *review->sources);
    tw_codebook_destroy(review->plain);
    tw_free(allocator, review, 1, sizeof *review);
}

static void file_utterance(void *user, const tw_utterance *utterance) {
    tw_review *review = user;
    slot_file *file = &review->files[utterance->slot];
    if (review->heard_count == MAX_HEARD) return;

    review->heard[review->heard_count++] = (heard){.earlier = file->last,
                                                   .item = review->item,
                                                   .key = utterance->key,
                                                   .old = utterance->old,
                                                   .plain_bits = (uint8_t)utterance->bits,
                                                   .escaped = utterance->escaped};
    file->last = review->heard_count;
    file->count++;
}

/* Files one item, and returns its bits in the rival set. */
static size_t recite(tw_review *review, const uint32_t *item, uint32_t stream) {
    const tw_codebook *rival = review->desc->rival;
    review->item = (uint32_t)(item - review->samples->words);
    if (stream == TW_STEPS) {
        tw_entry_header step = tw_step_of_key(item[TW_ITEM_STEP]);
        uint32_t bits = tw_entry_header_bits(review->plain, step);
        file_utterance(
            review, &(tw_utterance){.slot = TW_SLOT_STEP, .key = tw_step_key(step), .bits = bits});
        return rival ? tw_entry_header_bits(rival, step) : 0;
    }

    tw_delta record = tw_item_delta(item, review->spawn);
    tw_delta_visit(review->plain, &record, TW_FORM_CODED, &(tw_listener){file_utterance, review});
    return rival ? tw_delta_bits(rival, &record) : 0;
}

/* Files a stream's samples, as far as there is room. The verdict counts them as
 * in set 0, until tables take their savings off. */
static void hear_stream(tw_review *review, uint32_t stream) {
    const tw_samples *samples = review->samples = &review->desc->samples[stream];
    review->spawn = stream == TW_SPAWNS;
    review->heard_count = 0;
    memset(review->files, 0, review->plan->slot_count * sizeof *review->files);

    uint64_t plain_bits = 0, rival_bits = 0;
    uint32_t count = 0;
    for (const uint32_t *item = tw_samples_next(samples, NULL);
         item && review->heard_count < MAX_HEARD; item = tw_samples_next(samples, item), count++)
        rival_bits += recite(review, item, stream);
    for (uint32_t i = 0; i < review->heard_count; i++) plain_bits += review->heard[i].plain_bits;

    review->worth = count ? samples->offered * review->desc->future / count : 0;
    review->verdict.bits += plain_bits * review->worth / TW_BIT;
    review->verdict.rival_bits += rival_bits * review->worth / TW_BIT;
}

static tw_example example_of(const tw_review *review, const heard *value) {
    tw_delta record = tw_item_delta(review->samples->words + value->item, review->spawn);
    return (tw_example){record.row, record.base, record.age, value->key, value->old};
}

/* Takes examples from all over the slot's file. */
static const tw_lesson *prepare_lesson(tw_review *review, uint32_t slot) {
    const tw_layout *layout = review->plan->layout;
    const slot_file *file = &review->files[slot];
    tw_lesson *lesson = &review->lesson;
    lesson->layout = layout;
    lesson->is_float = tw_slot_lane(review->plan, slot, &lesson->lane) &&
                       layout->lanes[lesson->lane].kind == TW_LANE_FLOAT;
    lesson->example_count = 0;

    uint32_t passed = 0;
    for (uint32_t at = file->last; at; at = review->heard[at - 1].earlier, passed++)
        if (passed * TW_MAX_EXAMPLES >= lesson->example_count * file->count &&
            lesson->example_count < TW_MAX_EXAMPLES)
            lesson->examples[lesson->example_count++] = example_of(review, &review->heard[at - 1]);
    return lesson;
}

static tw_case case_of(const tw_review *review, const tw_draft *draft, uint32_t classes,
                       const heard *seen) {
    uint32_t tick = review->samples->words[seen->item + TW_ITEM_TICK];
    tw_split split = {.class = TW_SYMBOL_ESCAPE}, value_split;
    if (classes == TW_STEP_CLASSES) split = tw_split_step(tw_step_of_key(seen->key));
    if (classes == TW_VALUE_CLASSES) {
        tw_example example = example_of(review, seen);
        if (tw_split_example(review->plan->layout, &draft->predictor, &example, &value_split))
            split = value_split;
    }
    return (tw_case){.key = seen->key,
                     .class = (uint8_t)split.class,
                     .extra_bits = (uint8_t)split.extra_bits,
                     .plain_bits = seen->plain_bits,
                     .spell = (uint8_t)(tick / review->desc->spell_ticks % TW_SPELLS),
                     .escaped = seen->escaped};
}

/* Fits a code to the slot, and writes its table if that pays and there is room. */
static void draft_table(tw_review *review, uint32_t slot, tw_predictor predictor) {
    tw_draft draft = {.slot = slot, .predictor = predictor};
    tw_fitting *fitting = &review->fitting;
    uint32_t classes = tw_slot_classes(review->plan, slot);
    fitting->case_count = 0;
    fitting->worth = review->worth;
    fitting->forecast = review->desc->rival != NULL;

    uint64_t plain_bits = 0;
    for (uint32_t at = review->files[slot].last; at; at = review->heard[at - 1].earlier) {
        const heard *seen = &review->heard[at - 1];
        fitting->cases[fitting->case_count++] = case_of(review, &draft, classes, seen);
        plain_bits += seen->plain_bits;
    }

    uint64_t bits = tw_fit(fitting, &draft);
    if (bits >= plain_bits) return;

    tw_bit_writer out = review->out;
    tw_put_bits(&out, 1, 1);
    tw_draft_write(&out, review->plan, &draft);
    uint64_t saved = tw_fitting_future(fitting, fitting->spells, plain_bits - bits);
    if (saved <= out.at - review->out.at || out.at >= TW_CODEBOOK_MAX_SIZE * 8) return;

    review->out = out;

    /* The rival gets full credit for the samples, so this set must too. */
    saved = (plain_bits - bits) * review->worth / TW_BIT;
    review->verdict.bits -= TW_MIN(saved, review->verdict.bits);
}

/* Looks for the slot's best link that closes no circle, and says what it would gain. */
static void search_link(tw_review *review, link_draft *link) {
    link->linked = tw_learn_link(prepare_lesson(review, link->slot), link->alone, review->sources);

    uint64_t uses = review->files[link->slot].count * review->worth / TW_BIT;
    uint64_t saved = (link->alone.cost - link->linked.cost) * uses / TW_BIT;
    link->gain = saved > LINK_BITS ? saved : 0;
}

/* Accepts the links that gain most, and takes the gain from the others. */
static void choose_links(tw_review *review, link_draft *links, uint32_t count) {
    uint32_t first_slot = review->plan->sides[review->spawn].lanes;
    for (uint32_t accepted = 0; accepted < TW_MAX_LINKS;) {
        link_draft *best = NULL;
        for (link_draft *link = links; link < links + count; link++)
            if (link->gain > (best ? best->gain : 0)) best = link;
        if (!best) return;

        uint32_t lane = best->slot - first_slot, source = best->linked.predictor.source.lane;
        if (tw_link_closes_circle(review->sources, lane, source)) {
            search_link(review, best);
        } else {
            review->sources[lane] = 1 + source;
            best->gain = 0;
            accepted++;
        }
    }
}

/* The links that must be read before this lane can be, itself included. */
static uint32_t link_depth(const uint32_t *sources, uint32_t lane) {
    uint32_t depth = 0;
    for (; sources[lane]; lane = sources[lane] - 1) depth++;
    return depth;
}

static void draft_lanes(tw_review *review) {
    const tw_plan *plan = review->plan;
    uint32_t first_slot = plan->sides[review->spawn].lanes;
    link_draft links[MAX_LINK_SEARCHES];
    uint32_t count = 0;
    memset(review->sources, 0, plan->lane_count * sizeof *review->sources);

    for (uint32_t slot = first_slot; slot < first_slot + plan->lane_count; slot++) {
        if (!review->files[slot].count) continue;

        link_draft link = {.slot = slot};
        link.alone = tw_learn_predictor(prepare_lesson(review, slot), tw_slot_holding(plan, slot));
        if (count < MAX_LINK_SEARCHES && review->files[slot].count >= MIN_LINK_EXAMPLES) {
            search_link(review, &link);
            links[count++] = link;
        } else {
            draft_table(review, slot, link.alone.predictor);
        }
    }

    choose_links(review, links, count);
    for (uint32_t depth = 0; depth <= TW_MAX_LINKS; depth++)
        for (const link_draft *link = links; link < links + count; link++)
            if (link_depth(review->sources, link->slot - first_slot) == depth)
                draft_table(review, link->slot, (depth ? link->linked : link->alone).predictor);
}

static void draft_unpredicted(tw_review *review, uint32_t first_slot, uint32_t end_slot) {
    for (uint32_t slot = first_slot; slot < end_slot; slot++)
        if (review->files[slot].count) draft_table(review, slot, (tw_predictor){0});
}

static void draft_side(tw_review *review, uint32_t stream) {
    const tw_side *side = &review->plan->sides[stream == TW_SPAWNS];
    hear_stream(review, stream);
    draft_unpredicted(review, side->blocks, side->lanes);
    draft_lanes(review);
}

tw_verdict tw_review_run(tw_review *review, const tw_review_desc *desc) {
    const tw_plan *plan = review->plan;
    review->desc = desc;
    review->verdict = (tw_verdict){.bytes = review->bytes};
    review->out = (tw_bit_writer){.data = review->bytes, .capacity = TW_CODEBOOK_MAX_SIZE};
    tw_put_bits(&review->out, TW_CODEBOOK_VERSION, 8);

    hear_stream(review, TW_STEPS);
    draft_unpredicted(review, TW_SLOT_STEP, TW_SLOT_STEP + 1);
    draft_side(review, TW_UPDATES);
    draft_side(review, TW_SPAWNS);
    draft_unpredicted(review, TW_SLOT_PRESENCE, plan->sides[0].blocks);
    if (review->files[TW_SLOT_GENERATION].count) {
        tw_rated_predictor generation = tw_learn_predictor(
            prepare_lesson(review, TW_SLOT_GENERATION), tw_slot_holding(plan, TW_SLOT_GENERATION));
        draft_table(review, TW_SLOT_GENERATION, generation.predictor);
    }

    tw_put_bits(&review->out, 0, 1);
    review->verdict.size = tw_bits_finish(&review->out);
    return review->verdict;
}
