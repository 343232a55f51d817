/* Builds a predictor a term at a time. Every driver is tried on a few examples, against what the
 * terms so far miss them by. The best of each kind is fitted together with those, and rated. */
#include "codec/train/learn.h"

#include "codec/train/fit.h"

#include "base/memory.h"
#include <math.h>

enum {
    TRIAL_EXAMPLES = 48,     /* on which each driver is tried */
    FIRST_STRIDE = 4,        /* it is first tried on one in so many of those, */
    FIRST_SLACK = 2,         /* and dropped if it misses by this many more bits than another did */
    FINALISTS = 3,           /* the kinds of term that are then fitted and rated */
    MIN_SEARCHED_BITS = 256, /* a lane that costs less in all is not worth a search for links */
    RARELY = 8,              /* a lane that differs in under one example in so many is no source */

    /* What a predictor must save on each value, in 1/256 of a bit. */
    MARGIN = TW_BIT / 4,   /* for each term, for a centre and for being a link: these cost time */
    CLOCK_MARGIN = TW_BIT, /* a value that merely drifts looks like a clock for a while */
    /* What a term must save in all, in bits. */
    TERM_BITS = 36,  /* over its uses: about what it adds to its table */
    CHANCE_BITS = 16 /* over the examples: the best of so many drivers saves that by chance */
};

/* A term whose sources are among the set's neighbours. */
typedef struct draft_term {
    tw_term_kind kind;
    uint32_t source, timer;
    double amount;
} draft_term;

typedef struct draft {
    tw_rated_predictor rated;
    draft_term terms[TW_MAX_TERMS];
} draft;

bool tw_split_example(const tw_layout *layout, const tw_value_predictor *predictor,
                      const tw_example *example, tw_split *out) {
    const tw_guess_inputs in = {layout, example->row, example->base,
                                NULL,   example->age, example->tick};
    return tw_split_value(predictor, example->value, tw_guess(predictor, example->old, &in), out);
}

static uint64_t driver_of(const tw_training_set *set, const draft_term *term, uint32_t i) {
    const tw_source_numbers none = {0};
    bool link = tw_term_source_count(term->kind);
    return tw_driver(term->kind, set->examples[i].age, set->examples[i].tick,
                     link ? set->neighbours[term->source].numbers[i] : none,
                     link ? set->neighbours[term->timer].numbers[i] : none);
}

/* The shortest way round from one number to another. */
static double distance(const tw_value_predictor *predictor, uint32_t from, uint32_t to) {
    uint32_t change = (to - from) & predictor->mask;
    return change > predictor->mask >> 1 ? (double)change - predictor->mask - 1 : change;
}

/* A centred predictor is fitted to the differences between pairs of examples, in which its centre
 * cancels. The two are far apart in time, which shows a clock's rate best. */
static uint32_t partner_of(const tw_training_set *set, uint32_t i) {
    uint32_t partner = i + set->example_count / 2;
    return partner < set->example_count ? partner : partner - set->example_count;
}

static double target_at(const tw_training_set *set, const tw_value_predictor *predictor,
                        uint32_t i) {
    const tw_example *example = &set->examples[i];
    uint32_t from = predictor->centred ? set->examples[partner_of(set, i)].value : example->old;
    return distance(predictor, tw_number_of(predictor, from),
                    tw_number_of(predictor, example->value));
}

static double driver_at(const tw_training_set *set, bool centred, const draft_term *term,
                        uint32_t i) {
    uint64_t driver = driver_of(set, term, i);
    if (centred) driver -= driver_of(set, term, partner_of(set, i));
    return driver >> 63 ? -(double)(0 - driver) : (double)driver;
}

static void pose(const tw_training_set *set, const draft *plan, tw_regression *out) {
    const tw_value_predictor *predictor = &plan->rated.predictor;
    out->count = set->example_count;
    out->term_count = predictor->term_count;
    for (uint32_t i = 0; i < out->count; i++) out->targets[i] = target_at(set, predictor, i);
    for (uint32_t k = 0; k < out->term_count; k++) {
        out->amounts[k] = plan->terms[k].amount;
        for (uint32_t i = 0; i < out->count; i++)
            out->drivers[k][i] = driver_at(set, predictor->centred, &plan->terms[k], i);
    }
}

static uint32_t charge_of(const tw_training_set *set, const tw_value_predictor *predictor) {
    uint32_t charge = MARGIN * ((uint32_t)predictor->is_link + predictor->centred);
    for (uint32_t k = 0; k < predictor->term_count; k++)
        charge += MARGIN + CLOCK_MARGIN * (uint32_t)(predictor->terms[k].kind == TW_TERM_TICK) +
                  (uint32_t)((uint64_t)TERM_BITS * TW_BIT / (set->uses + 1)) +
                  CHANCE_BITS * TW_BIT / set->example_count;
    return charge;
}

/* Gives the predictor its amounts and its centre, and rates it by the mean cost of the examples in
 * a code that is fitted to their classes. */
static void rate(tw_training_set *set, draft *plan) {
    tw_value_predictor *predictor = &plan->rated.predictor;
    const uint32_t count = set->example_count;
    plan->rated.cost = UINT32_MAX;
    set->work += count * (1 + predictor->term_count);

    uint64_t sums[TW_MAX_EXAMPLES] = {0};
    for (uint32_t k = 0; k < predictor->term_count; k++) {
        double amount = plan->terms[k].amount * (1 << TW_SCALE_BITS);
        if (!(fabs(amount) < INT32_MAX)) return;
        predictor->terms[k].amount = (int32_t)(amount < 0 ? amount - 0.5 : amount + 0.5);
        for (uint32_t i = 0; i < count; i++)
            sums[i] += driver_of(set, &plan->terms[k], i) * (uint64_t)predictor->terms[k].amount;
    }

    if (predictor->centred) {
        double rests[TW_MAX_EXAMPLES];
        for (uint32_t i = 0; i < count; i++)
            rests[i] =
                tw_signed(tw_number_of(predictor, set->examples[i].value) - tw_scaled(sums[i]));
        predictor->centre = (uint32_t)(int32_t)tw_median(rests, count);
    }

    uint32_t counts[TW_VALUE_CLASSES + 1] = {0}, cost = 0;
    for (uint32_t i = 0; i < count; i++) {
        const tw_example *example = &set->examples[i];
        uint32_t guess = tw_guess_start(predictor, example->old) + tw_scaled(sums[i]);
        tw_split split;
        if (!tw_split_value(predictor, example->value, guess, &split))
            split = (tw_split){.class = TW_VALUE_CLASSES, .extra_bits = 32};
        counts[split.class]++;
        cost += split.extra_bits * TW_BIT;
    }
    for (uint32_t class = 0; class < TW_COUNT(counts); class ++)
        if (counts[class]) cost += counts[class] * tw_symbol_cost(counts[class], count);
    plan->rated.cost = cost / count + charge_of(set, predictor);
}

static void keep_better(tw_training_set *set, draft *plan, draft *best) {
    rate(set, plan);
    if (plan->rated.cost < best->rated.cost) *best = *plan;
}

/* Adds a term. The amounts are rated as they are, which finds exact ones, and then refined. */
static void consider(tw_training_set *set, draft plan, draft_term added, draft *best) {
    tw_value_predictor *predictor = &plan.rated.predictor;
    tw_term term = {.kind = added.kind};
    for (uint32_t i = 0; i < tw_term_source_count(added.kind); i++)
        term.sources[i] = set->neighbours[i ? added.timer : added.source].source;
    plan.terms[predictor->term_count] = added;
    tw_predictor_add(predictor, term);
    keep_better(set, &plan, best);

    tw_regression problem;
    pose(set, &plan, &problem);
    tw_regression_refine(&problem);
    set->work += 4 * problem.count * problem.term_count;
    for (uint32_t k = 0; k < problem.term_count; k++) plan.terms[k].amount = problem.amounts[k];
    keep_better(set, &plan, best);
}

/* The search for one more term. */
typedef struct trial {
    bool centred;
    uint32_t count, places[TRIAL_EXAMPLES];
    double misses[TRIAL_EXAMPLES];
    draft_term favourites[TW_TERM_KINDS];
    uint32_t missed[TW_TERM_KINDS]; /* by those; UINT32_MAX where there is none */
    uint32_t first_missed[TW_TERM_KINDS];
    uint32_t unaided; /* what is missed with no new term */
} trial;

static void begin_trial(const tw_training_set *set, const draft *plan, trial *out) {
    const tw_value_predictor *predictor = &plan->rated.predictor;
    *out = (trial){.centred = predictor->centred};
    out->count = TW_MIN(set->example_count, TRIAL_EXAMPLES);
    memset(out->first_missed, 0xFF, sizeof out->first_missed);
    memset(out->missed, 0xFF, sizeof out->missed);
    for (uint32_t i = 0; i < out->count; i++) {
        uint32_t place = out->places[i] = i * set->example_count / out->count;
        out->misses[i] = target_at(set, predictor, place);
        for (const draft_term *term = plan->terms; term < plan->terms + predictor->term_count;
             term++)
            out->misses[i] -= term->amount * driver_at(set, out->centred, term, place);
    }
    out->unaided = tw_miss_lengths(out->misses, out->count);
}

/* Tries the term on every `stride`th of the trial's examples. */
static uint32_t missed_by(tw_training_set *set, const trial *search, uint32_t stride,
                          draft_term *term) {
    double misses[TRIAL_EXAMPLES], drivers[TRIAL_EXAMPLES];
    uint32_t count = 0;
    for (uint32_t i = 0; i < search->count; i += stride, count++) {
        misses[count] = search->misses[i];
        drivers[count] = driver_at(set, search->centred, term, search->places[i]);
    }
    set->work += 2 * count;
    return tw_try_driver(misses, drivers, count, &term->amount);
}

static void try_term(tw_training_set *set, trial *search, draft_term term) {
    /* Most drivers explain nothing, which a few of the examples show. */
    if (search->count == TRIAL_EXAMPLES) {
        uint32_t *least = &search->first_missed[term.kind];
        uint32_t missed = missed_by(set, search, FIRST_STRIDE, &term);
        *least = TW_MIN(*least, missed);
        if (missed == UINT32_MAX || missed - *least > FIRST_SLACK) return;
    }

    uint32_t missed = missed_by(set, search, 1, &term);
    if (missed >= search->missed[term.kind]) return;
    search->missed[term.kind] = missed;
    search->favourites[term.kind] = term;
}

static void try_neighbours(tw_training_set *set, trial *search) {
    const bool based = set->examples[0].base, update = set->examples[0].age;
    for (uint32_t i = 0; i < set->neighbour_count; i++) {
        const tw_neighbour *neighbour = &set->neighbours[i];
        if (based) try_term(set, search, (draft_term){TW_TERM_BEFORE, i, i, 0});
        if (neighbour->unread) continue;
        if (update) try_term(set, search, (draft_term){TW_TERM_SPEED, i, i, 0});
        if (!neighbour->changes) continue;
        if (based) try_term(set, search, (draft_term){TW_TERM_FOLLOW, i, i, 0});
        try_term(set, search, (draft_term){TW_TERM_AFTER, i, i, 0});
    }

    /* Pairs are too many, but what is a speed by another lane's time is roughly one by the age. */
    if (search->missed[TW_TERM_SPEED] == UINT32_MAX) return;
    uint32_t speed = search->favourites[TW_TERM_SPEED].source;
    for (uint32_t i = 0; i < set->neighbour_count; i++)
        if (set->neighbours[i].changes && !set->neighbours[i].unread)
            try_term(set, search, (draft_term){TW_TERM_TRAVEL, speed, i, 0});
}

/* Takes the best of the drafts that have one more term than `plan`, if it is better than `best`. */
static void extend(tw_training_set *set, const draft *plan, draft *best) {
    trial search;
    begin_trial(set, plan, &search);
    if (set->examples[0].age) try_term(set, &search, (draft_term){.kind = TW_TERM_AGE});
    if (search.centred) try_term(set, &search, (draft_term){.kind = TW_TERM_TICK});
    try_neighbours(set, &search);

    for (int finalist = 0; finalist < FINALISTS; finalist++) {
        uint32_t kind = 0;
        for (uint32_t other = 1; other < TW_TERM_KINDS; other++)
            if (search.missed[other] < search.missed[kind]) kind = other;
        if (search.missed[kind] > search.unaided) return;
        search.missed[kind] = UINT32_MAX;
        consider(set, *plan, search.favourites[kind], best);
    }
}

/* The best with up to `most` terms, whether it starts from the old value or from a centre. */
static tw_rated_predictor grow(tw_training_set *set, tw_value_predictor like, uint32_t most) {
    tw_rated_predictor best = {.cost = UINT32_MAX};
    for (int centred = 0; centred < 2; centred++) {
        draft plan = {
            .rated.predictor = {.mask = like.mask, .whole = like.whole, .centred = centred}};
        rate(set, &plan);

        /* With no base the old value is a constant, and a float's bits are no number to add terms
         * to. */
        bool grows = (centred || set->examples[0].base) && like.whole == set->is_float;
        for (uint32_t terms = 0; grows && terms < most && best.cost > 2 * MARGIN; terms++) {
            const draft shorter = plan;
            extend(set, &shorter, &plan);
            grows = plan.rated.cost < shorter.rated.cost;
        }
        if (plan.rated.cost < best.cost) best = plan.rated;
    }
    return best;
}

tw_rated_predictor tw_learn_predictor(tw_training_set *set, tw_value_predictor holding) {
    set->neighbour_count = 0;
    tw_rated_predictor best = grow(set, holding, 1);
    if (!set->is_float) return best;

    holding.whole = true;
    tw_rated_predictor whole = grow(set, holding, 1);
    return whole.cost < best.cost ? whole : best;
}

/* Lists the lanes of a typical example's row that are nearest to the set's, and may be sources. */
static uint32_t list_lanes(const tw_training_set *set, uint32_t out[2 * TW_REACH]) {
    const tw_layout *layout = set->layout;
    const uint32_t *row = set->examples[set->example_count / 2].row;
    uint32_t before = 0, after = 0;
    for (uint32_t index = 0; index < layout->component_count && after < TW_REACH; index++) {
        const tw_part *part = &layout->parts[index];
        for (uint32_t i = 0; i < part->lane_count && tw_row_has(row, index); i++) {
            uint32_t lane = part->first_lane + i;
            const tw_lane *about = &layout->lanes[lane];
            if ((about->flags & TW_PRIVATE_FLAGS) || about->kind == TW_LANE_BYTES) continue;
            if (lane < set->lane)
                out[before++ % TW_REACH] = lane;
            else if (after < TW_REACH)
                out[TW_MIN(before, TW_REACH) + after++] = lane;
        }
    }
    return TW_MIN(before, TW_REACH) + after;
}

static void read_neighbours(tw_training_set *set, uint32_t count) {
    for (uint32_t i = 0; i < set->example_count; i++) {
        const tw_example *example = &set->examples[i];
        const uint32_t *old = NULL, *now = NULL;
        for (tw_neighbour *next = set->neighbours; next < set->neighbours + count; next++) {
            const tw_lane_source *source = &next->source;
            if (!now || source->part != next[-1].source.part) {
                old = tw_lanes_or_defaults(set->layout, example->base, source->part);
                now = tw_lanes_or_defaults(set->layout, example->row, source->part);
            }
            next->numbers[i] =
                (tw_source_numbers){tw_lane_source_number(source, old[source->offset]),
                                    tw_lane_source_number(source, now[source->offset])};
        }
    }
    set->work += count * set->example_count / 4;
}

/* Keeps those that differ from one example to another, or within one. */
static void gather_neighbours(tw_training_set *set, const uint32_t *unread, uint32_t unread_count) {
    uint32_t lanes[2 * TW_REACH], count = list_lanes(set, lanes);
    for (uint32_t i = 0; i < count; i++)
        set->neighbours[i].source = tw_lane_source_of(set->layout, lanes[i]);
    read_neighbours(set, count);

    set->neighbour_count = 0;
    for (tw_neighbour *next = set->neighbours; next < set->neighbours + count; next++) {
        uint32_t changes = 0, others = 0;
        for (uint32_t i = 0; i < set->example_count; i++) {
            changes += next->numbers[i].after != next->numbers[i].before;
            others += next->numbers[i].after != next->numbers[0].after;
        }
        next->changes = changes * RARELY > set->example_count;
        next->unread = next->source.lane == set->lane;
        for (uint32_t i = 0; i < unread_count; i++) next->unread |= next->source.lane == unread[i];
        if (next->changes || others * RARELY > set->example_count)
            memmove(&set->neighbours[set->neighbour_count++], next, sizeof *next);
    }
}

tw_rated_predictor tw_learn_link(tw_training_set *set, tw_rated_predictor alone,
                                 const uint32_t *unread, uint32_t unread_count) {
    if (alone.cost <= TW_BIT || alone.cost * set->uses < (uint64_t)MIN_SEARCHED_BITS * TW_BIT ||
        (set->is_float && !alone.predictor.whole))
        return alone;

    gather_neighbours(set, unread, unread_count);
    tw_rated_predictor linked = grow(set, alone.predictor, TW_MAX_TERMS);
    return linked.cost < alone.cost ? linked : alone;
}
