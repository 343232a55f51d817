/* Trains a table for each slot that the samples used. */
#include "codec/train/pass.h"

#include "codec/train/fit.h"
#include "codec/train/learn.h"

#include "base/memory.h"
#include <stdalign.h>

enum {
    MAX_USES = 1 << 16,
    MIN_LINK_EXAMPLES = 12,
    MAX_LINK_SEARCHES = 2 * TW_MAX_LINKS,
    LINK_BITS = 32 /* about what a link adds to its table */
};

/* What a slot carried in one delta. */
typedef struct slot_use {
    uint32_t earlier; /* 1 + the place of the slot's one before, or 0 */
    uint32_t item;    /* the delta's place among the samples' words */
    uint32_t key, old;
    uint8_t plain_bits;
    bool escaped;
} slot_use;

typedef struct slot_index {
    uint32_t last; /* 1 + the place of what it carried last, or 0 */
    uint32_t count;
} slot_index;

typedef struct link_candidate {
    uint32_t slot;
    tw_rated_predictor alone, linked;
    uint64_t gain;
} link_candidate;

struct tw_train_pass {
    tw_codebook *plain; /* codebook 0 */
    const tw_plan *plan;
    slot_index *indexes; /* by slot */
    uint32_t *sources;   /* by lane: 1 + its source, if it is a link */

    const tw_train_pass_desc *desc;
    tw_train_result result;
    tw_bit_writer out;

    /* The stream that it is training on. */
    const tw_samples *samples;
    uint32_t side;
    uint32_t item;  /* being indexed */
    uint64_t worth; /* the future uses that each item stands for, times TW_BIT */
    uint32_t use_count;

    slot_use uses[MAX_USES];
    tw_training_set set;
    tw_fitting fitting;
    uint8_t bytes[TW_CODEBOOK_MAX_SIZE + TW_BITS_SLACK];
};

tw_train_pass *tw_train_pass_create(const tw_layout *layout) {
    tw_codebook *plain;
    if (tw_codebook_create(layout, &plain, NULL) != TW_OK) return NULL;

    tw_train_pass *pass =
        tw_alloc_aligned(&layout->allocator, sizeof *pass, alignof(tw_train_pass));
    if (!pass) {
        tw_codebook_destroy(plain);
        return NULL;
    }

    pass->plain = plain;
    pass->plan = &plain->plan;
    pass->indexes = tw_alloc(&layout->allocator, plain->plan.slot_count, sizeof *pass->indexes);
    pass->sources = tw_alloc(&layout->allocator, plain->plan.lane_count, sizeof *pass->sources);
    if (pass->indexes && pass->sources) return pass;
    tw_train_pass_destroy(pass);
    return NULL;
}

void tw_train_pass_destroy(tw_train_pass *pass) {
    if (!pass) return;

    const tw_allocator *allocator = &pass->plan->layout->allocator;
    tw_free(allocator, pass->indexes, pass->plan->slot_count, sizeof *pass->indexes);
    tw_free(allocator, pass->sources, pass->plan->lane_count, sizeof *pass->sources);
    tw_codebook_destroy(pass->plain);
    tw_free(allocator, pass, 1, sizeof *pass);
}

static void index_symbol(void *user, const tw_coded_symbol *symbol) {
    tw_train_pass *pass = user;
    slot_index *index = &pass->indexes[symbol->slot];
    if (pass->use_count == MAX_USES) return;

    pass->uses[pass->use_count++] = (slot_use){.earlier = index->last,
                                               .item = pass->item,
                                               .key = symbol->key,
                                               .old = symbol->old,
                                               .plain_bits = (uint8_t)symbol->bits,
                                               .escaped = symbol->escaped};
    index->last = pass->use_count;
    index->count++;
}

/* Indexes one item, and returns its bits in the current codebook. */
static size_t index_item(tw_train_pass *pass, const uint32_t *item, uint32_t stream) {
    const tw_codebook *current = pass->desc->current;
    pass->item = (uint32_t)(item - pass->samples->words);
    if (stream == TW_HEADERS) {
        tw_entry_header header = tw_entry_header_of_key(item[TW_ITEM_HEADER]);
        uint32_t bits = tw_entry_header_bits(pass->plain, header);
        index_symbol(pass, &(tw_coded_symbol){.slot = TW_SLOT_HEADER,
                                              .key = tw_entry_header_key(header),
                                              .bits = bits});
        return current ? tw_entry_header_bits(current, header) : 0;
    }

    tw_delta delta = tw_item_delta(item, pass->side);
    tw_delta_visit(pass->plain, &delta, TW_FORM_CODED, &(tw_symbol_visitor){index_symbol, pass});
    return current ? tw_delta_bits(current, &delta) : 0;
}

/* Indexes a stream's samples, as far as there is room. The result counts them as
 * in codebook 0, until tables take their savings off. */
static void index_stream(tw_train_pass *pass, uint32_t stream) {
    const tw_samples *samples = pass->samples = &pass->desc->samples[stream];
    pass->side = stream;
    pass->use_count = 0;
    memset(pass->indexes, 0, pass->plan->slot_count * sizeof *pass->indexes);

    uint64_t plain_bits = 0, current_bits = 0;
    uint32_t count = 0;
    for (const uint32_t *item = tw_samples_next(samples, NULL); item && pass->use_count < MAX_USES;
         item = tw_samples_next(samples, item), count++)
        current_bits += index_item(pass, item, stream);
    for (uint32_t i = 0; i < pass->use_count; i++) plain_bits += pass->uses[i].plain_bits;

    pass->worth = count ? samples->offered * pass->desc->future / count : 0;
    pass->result.bits += plain_bits * pass->worth / TW_BIT;
    pass->result.current_bits += current_bits * pass->worth / TW_BIT;
}

static tw_example example_of(const tw_train_pass *pass, const slot_use *value) {
    tw_delta delta = tw_item_delta(pass->samples->words + value->item, pass->side);
    return (tw_example){delta.row, delta.base, delta.age, value->key, value->old};
}

/* Takes examples from all over the slot's index. */
static const tw_training_set *gather_examples(tw_train_pass *pass, uint32_t slot) {
    const tw_layout *layout = pass->plan->layout;
    const slot_index *index = &pass->indexes[slot];
    tw_training_set *set = &pass->set;
    set->layout = layout;
    set->is_float = tw_slot_lane(pass->plan, slot, &set->lane) &&
                    layout->lanes[set->lane].kind == TW_LANE_FLOAT;
    set->example_count = 0;

    uint32_t passed = 0;
    for (uint32_t at = index->last; at; at = pass->uses[at - 1].earlier, passed++)
        if (passed * TW_MAX_EXAMPLES >= set->example_count * index->count &&
            set->example_count < TW_MAX_EXAMPLES)
            set->examples[set->example_count++] = example_of(pass, &pass->uses[at - 1]);
    return set;
}

static tw_slot_observation observation_of(const tw_train_pass *pass, const tw_table_spec *spec,
                                          uint32_t classes, const slot_use *seen) {
    uint32_t tick = pass->samples->words[seen->item + TW_ITEM_TICK];
    tw_split split = {.class = TW_SYMBOL_ESCAPE}, value_split;
    if (classes == TW_HEADER_CLASSES)
        split = tw_split_entry_header(tw_entry_header_of_key(seen->key));
    if (classes == TW_VALUE_CLASSES) {
        tw_example example = example_of(pass, seen);
        if (tw_split_example(pass->plan->layout, &spec->predictor, &example, &value_split))
            split = value_split;
    }
    return (tw_slot_observation){.key = seen->key,
                                 .class = (uint16_t)split.class,
                                 .extra_bits = (uint8_t)split.extra_bits,
                                 .plain_bits = seen->plain_bits,
                                 .time_bucket =
                                     (uint8_t)(tick / pass->desc->bucket_ticks % TW_TIME_BUCKETS),
                                 .escaped = seen->escaped};
}

/* Fits a code to the slot, and writes its table if that pays and there is room. */
static void train_table(tw_train_pass *pass, uint32_t slot, tw_value_predictor predictor) {
    tw_table_spec spec = {.slot = slot, .predictor = predictor};
    tw_fitting *fitting = &pass->fitting;
    uint32_t classes = tw_slot_classes(pass->plan, slot);
    fitting->observation_count = 0;
    fitting->worth = pass->worth;
    fitting->forecast = pass->desc->current != NULL;

    uint64_t plain_bits = 0;
    for (uint32_t at = pass->indexes[slot].last; at; at = pass->uses[at - 1].earlier) {
        const slot_use *seen = &pass->uses[at - 1];
        fitting->observations[fitting->observation_count++] =
            observation_of(pass, &spec, classes, seen);
        plain_bits += seen->plain_bits;
    }

    uint64_t bits = tw_fit(fitting, &spec);
    if (bits >= plain_bits) return;

    tw_bit_writer out = pass->out;
    tw_put_bits(&out, 1, 1);
    tw_table_spec_write(&out, pass->plan, &spec);
    uint64_t saved = tw_fitting_future(fitting, fitting->time_buckets, plain_bits - bits);
    if (saved <= out.at - pass->out.at || out.at >= TW_CODEBOOK_MAX_SIZE * 8) return;

    pass->out = out;

    /* The one in use gets full credit for the samples, so this one must too. */
    saved = (plain_bits - bits) * pass->worth / TW_BIT;
    pass->result.bits -= TW_MIN(saved, pass->result.bits);
}

/* Looks for the slot's best link that closes no circle, and says what it would gain. */
static void search_link(tw_train_pass *pass, link_candidate *link) {
    link->linked = tw_learn_link(gather_examples(pass, link->slot), link->alone, pass->sources);

    uint64_t uses = pass->indexes[link->slot].count * pass->worth / TW_BIT;
    uint64_t saved = (link->alone.cost - link->linked.cost) * uses / TW_BIT;
    link->gain = saved > LINK_BITS ? saved : 0;
}

/* Accepts the links that gain most, and takes the gain from the others. */
static void choose_links(tw_train_pass *pass, link_candidate *links, uint32_t count) {
    uint32_t first_slot = pass->plan->sides[pass->side].lanes;
    for (uint32_t accepted = 0; accepted < TW_MAX_LINKS;) {
        link_candidate *best = NULL;
        for (link_candidate *link = links; link < links + count; link++)
            if (link->gain > (best ? best->gain : 0)) best = link;
        if (!best) return;

        uint32_t lane = best->slot - first_slot, source = best->linked.predictor.source.lane;
        if (tw_link_closes_circle(pass->sources, lane, source)) {
            search_link(pass, best);
        } else {
            pass->sources[lane] = 1 + source;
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

static void train_lanes(tw_train_pass *pass) {
    const tw_plan *plan = pass->plan;
    uint32_t first_slot = plan->sides[pass->side].lanes;
    link_candidate links[MAX_LINK_SEARCHES];
    uint32_t count = 0;
    memset(pass->sources, 0, plan->lane_count * sizeof *pass->sources);

    for (uint32_t slot = first_slot; slot < first_slot + plan->lane_count; slot++) {
        if (!pass->indexes[slot].count) continue;

        link_candidate link = {.slot = slot};
        link.alone = tw_learn_predictor(gather_examples(pass, slot), tw_slot_holding(plan, slot));
        if (count < MAX_LINK_SEARCHES && pass->indexes[slot].count >= MIN_LINK_EXAMPLES) {
            search_link(pass, &link);
            links[count++] = link;
        } else {
            train_table(pass, slot, link.alone.predictor);
        }
    }

    choose_links(pass, links, count);
    for (uint32_t depth = 0; depth <= TW_MAX_LINKS; depth++)
        for (const link_candidate *link = links; link < links + count; link++)
            if (link_depth(pass->sources, link->slot - first_slot) == depth)
                train_table(pass, link->slot, (depth ? link->linked : link->alone).predictor);
}

static void train_unpredicted(tw_train_pass *pass, uint32_t first_slot, uint32_t end_slot) {
    for (uint32_t slot = first_slot; slot < end_slot; slot++)
        if (pass->indexes[slot].count) train_table(pass, slot, (tw_value_predictor){0});
}

static void train_side(tw_train_pass *pass, uint32_t stream) {
    const tw_slot_range *side = &pass->plan->sides[stream];
    index_stream(pass, stream);
    train_unpredicted(pass, side->blocks, side->lanes);
    train_lanes(pass);
    if (stream == TW_UPDATES) return;

    train_unpredicted(pass, side->presence, side->presence + pass->plan->layout->presence_words);
    if (!pass->indexes[side->generation].count) return;
    tw_rated_predictor generation = tw_learn_predictor(
        gather_examples(pass, side->generation), tw_slot_holding(pass->plan, side->generation));
    train_table(pass, side->generation, generation.predictor);
}

tw_train_result tw_train_pass_run(tw_train_pass *pass, const tw_train_pass_desc *desc) {
    pass->desc = desc;
    pass->result = (tw_train_result){.bytes = pass->bytes};
    pass->out = (tw_bit_writer){.data = pass->bytes, .capacity = TW_CODEBOOK_MAX_SIZE};
    tw_put_bits(&pass->out, TW_CODEBOOK_VERSION, 8);

    index_stream(pass, TW_HEADERS);
    train_unpredicted(pass, TW_SLOT_HEADER, TW_SLOT_HEADER + 1);
    for (uint32_t side = 0; side < TW_SIDES; side++) train_side(pass, side);

    tw_put_bits(&pass->out, 0, 1);
    pass->result.size = tw_bits_finish(&pass->out);
    return pass->result;
}
