/* Trains a table for each slot that the samples used. */
#include "codec/train/pass.h"

#include "codec/train/fit.h"
#include "codec/train/links.h"

#include "base/memory.h"
#include <stdalign.h>

enum {
    MAX_USES = 1 << 16,
    MIN_LINK_EXAMPLES = 12,

    /* What things take, in the units of `work`. */
    WORK_OF_SYMBOL = 4,
    WORK_OF_OBSERVATION = 4,
    WORK_OF_TABLE = 300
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

/* What a pass does with each stream, in this order. */
typedef enum stage { INDEX, UNPREDICTED, LANES, CHOOSE_LINKS, LINKS, STAGES } stage;

struct tw_train_pass {
    tw_codebook *plain; /* codebook 0 */
    const tw_plan *plan;
    slot_index *indexes; /* by slot */

    tw_train_pass_desc desc;
    tw_samples streams[TW_STREAMS]; /* as they were when it began */
    tw_train_result result;
    tw_bit_writer out;

    /* Where it is. */
    uint32_t stream;
    stage stage;
    uint32_t next; /* the item, slot or link within the stage */
    uint64_t work;

    /* The stream that it is training on. */
    const tw_samples *samples;
    uint32_t side;
    const uint32_t *item;              /* that was indexed last */
    uint64_t plain_bits, current_bits; /* of the items so far */
    uint64_t worth;                    /* the future uses that each item stands for, times TW_BIT */
    uint32_t use_count;

    slot_use uses[MAX_USES];
    tw_link_choice links;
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
    if (pass->indexes) return pass;
    tw_train_pass_destroy(pass);
    return NULL;
}

void tw_train_pass_destroy(tw_train_pass *pass) {
    if (!pass) return;

    const tw_allocator *allocator = &pass->plan->layout->allocator;
    tw_free(allocator, pass->indexes, pass->plan->slot_count, sizeof *pass->indexes);
    tw_codebook_destroy(pass->plain);
    tw_free(allocator, pass, 1, sizeof *pass);
}

static void index_symbol(void *user, const tw_coded_symbol *symbol) {
    tw_train_pass *pass = user;
    slot_index *index = &pass->indexes[symbol->slot];
    if (pass->use_count == MAX_USES) return;

    pass->uses[pass->use_count++] =
        (slot_use){.earlier = index->last,
                   .item = (uint32_t)(pass->item - pass->samples->words),
                   .key = symbol->key,
                   .old = symbol->old,
                   .plain_bits = (uint8_t)symbol->bits,
                   .escaped = symbol->escaped};
    index->last = pass->use_count;
    index->count++;
    pass->plain_bits += symbol->bits;
    pass->work += WORK_OF_SYMBOL;
}

/* Indexes one item, and returns its bits in the current codebook. */
static size_t index_item(tw_train_pass *pass, const uint32_t *item) {
    const tw_codebook *current = pass->desc.current;
    pass->item = item;
    if (pass->stream == TW_HEADERS) {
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

static void begin_stream(tw_train_pass *pass, uint32_t stream) {
    pass->stream = stream;
    pass->stage = INDEX;
    pass->samples = &pass->streams[stream];
    pass->side = stream == TW_HEADERS ? TW_UPDATES : stream;
    pass->item = NULL;
    pass->plain_bits = pass->current_bits = 0;
    pass->next = pass->use_count = pass->links.count = pass->links.accepted = 0;
    memset(pass->indexes, 0, pass->plan->slot_count * sizeof *pass->indexes);
}

/* Indexes as many samples as there is room for. The result counts them as in codebook 0, until
 * tables take their savings off. */
static bool index_next(tw_train_pass *pass) {
    const uint32_t *item = tw_samples_next(pass->samples, pass->item);
    if (item && pass->use_count < MAX_USES) {
        pass->current_bits += index_item(pass, item);
        return true;
    }

    pass->worth = pass->next ? pass->samples->offered * pass->desc.future / pass->next : 0;
    pass->result.bits += pass->plain_bits * pass->worth / TW_BIT;
    pass->result.current_bits += pass->current_bits * pass->worth / TW_BIT;
    return false;
}

static tw_example example_of(const tw_train_pass *pass, const slot_use *value) {
    tw_delta delta = tw_item_delta(pass->samples->words + value->item, pass->side);
    return (tw_example){delta.row, delta.base, delta.age, delta.tick, value->key, value->old};
}

/* Takes examples from all over the slot's index. */
static tw_training_set *gather_examples(tw_train_pass *pass, uint32_t slot) {
    const tw_layout *layout = pass->plan->layout;
    const slot_index *index = &pass->indexes[slot];
    tw_training_set *set = &pass->set;
    set->layout = layout;
    set->is_float = tw_slot_lane(pass->plan, slot, &set->lane) &&
                    layout->lanes[set->lane].kind == TW_LANE_FLOAT;
    set->uses = index->count * pass->worth / TW_BIT;
    set->example_count = 0;
    pass->work += index->count;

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
                                     (uint8_t)(tick / pass->desc.bucket_ticks % TW_TIME_BUCKETS),
                                 .escaped = seen->escaped};
}

/* Fits a code to the slot, and writes its table if that pays and there is room. */
static void train_table(tw_train_pass *pass, uint32_t slot, tw_value_predictor predictor) {
    tw_table_spec spec = {.slot = slot, .predictor = predictor};
    tw_fitting *fitting = &pass->fitting;
    uint32_t classes = tw_slot_classes(pass->plan, slot);
    fitting->observation_count = 0;
    fitting->worth = pass->worth;
    fitting->forecast = pass->desc.current != NULL;

    uint64_t plain_bits = 0;
    for (uint32_t at = pass->indexes[slot].last; at; at = pass->uses[at - 1].earlier) {
        const slot_use *seen = &pass->uses[at - 1];
        fitting->observations[fitting->observation_count++] =
            observation_of(pass, &spec, classes, seen);
        plain_bits += seen->plain_bits;
    }

    pass->work += WORK_OF_TABLE + (uint64_t)WORK_OF_OBSERVATION * fitting->observation_count;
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

/* The slots before the lanes', of which a stream has used only its own. */
static bool train_next_unpredicted(tw_train_pass *pass) {
    uint32_t slot = pass->next;
    if (slot == pass->plan->sides[pass->side].lanes) return false;
    if (!pass->indexes[slot].count) return true;
    /* Presence is learned from spawns alone, though a few updates have it too. */
    if (pass->stream == TW_UPDATES && slot < pass->plan->sides[TW_UPDATES].blocks) return true;

    tw_value_predictor predictor = tw_slot_holding(pass->plan, slot);
    if (tw_slot_is_generation(pass->plan, slot))
        predictor = tw_learn_predictor(gather_examples(pass, slot), predictor).predictor;
    train_table(pass, slot, predictor);
    return true;
}

/* A lane that may become a link gets its table later. */
static bool train_next_lane(tw_train_pass *pass) {
    uint32_t lane = pass->next, slot = pass->plan->sides[pass->side].lanes + lane;
    if (lane == pass->plan->lane_count) return false;
    if (!pass->indexes[slot].count) return true;

    tw_training_set *set = gather_examples(pass, slot);
    tw_rated_predictor alone = tw_learn_predictor(set, tw_slot_holding(pass->plan, slot));
    tw_link_choice *links = &pass->links;
    if (links->count == TW_MAX_LINK_CANDIDATES || set->example_count < MIN_LINK_EXAMPLES) {
        train_table(pass, slot, alone.predictor);
        return true;
    }

    tw_link_candidate *candidate = &links->candidates[links->count++];
    *candidate = (tw_link_candidate){.lane = lane, .alone = alone};
    tw_link_search(links, candidate, set);
    return true;
}

static bool choose_next_links(tw_train_pass *pass) {
    uint32_t first_slot = pass->plan->sides[pass->side].lanes;
    tw_link_candidate *again = tw_links_accept(&pass->links);
    if (again)
        tw_link_search(&pass->links, again, gather_examples(pass, first_slot + again->lane));
    else
        tw_links_sort(&pass->links);
    return again;
}

static bool train_next_candidate(tw_train_pass *pass) {
    if (pass->next == pass->links.count) return false;

    const tw_link_candidate *candidate = &pass->links.candidates[pass->next];
    train_table(pass, pass->plan->sides[pass->side].lanes + candidate->lane,
                (candidate->accepted ? candidate->linked : candidate->alone).predictor);
    return true;
}

/* Does one step. False when the pass has ended. */
static bool step(tw_train_pass *pass) {
    /* Each returns false when its stage has nothing left. */
    static bool (*const steps[STAGES])(tw_train_pass *) = {index_next, train_next_unpredicted,
                                                           train_next_lane, choose_next_links,
                                                           train_next_candidate};

    pass->set.work = 0;
    bool stays = steps[pass->stage](pass);
    pass->work += 1 + pass->set.work;
    pass->next = stays ? pass->next + 1 : 0;
    if (stays || ++pass->stage < STAGES) return true;

    if (pass->stream + 1 == TW_SIDES) return false;
    begin_stream(pass, pass->stream == TW_HEADERS ? 0 : pass->stream + 1);
    return true;
}

void tw_train_pass_begin(tw_train_pass *pass, const tw_train_pass_desc *desc) {
    pass->desc = *desc;
    memcpy(pass->streams, desc->samples, sizeof pass->streams);
    pass->result = (tw_train_result){.bytes = pass->bytes};
    pass->out = (tw_bit_writer){.data = pass->bytes, .capacity = TW_CODEBOOK_MAX_SIZE};
    tw_put_bits(&pass->out, TW_CODEBOOK_VERSION, 8);
    begin_stream(pass, TW_HEADERS); /* first, in case the codebook fills up */
}

const tw_train_result *tw_train_pass_run(tw_train_pass *pass, uint64_t work) {
    for (pass->work = 0; step(pass);)
        if (pass->work >= work) return NULL;

    tw_put_bits(&pass->out, 0, 1);
    pass->result.size = tw_bits_finish(&pass->out);
    return &pass->result;
}
