/* Reconciliation: compares the newest snapshot with what was predicted for its tick. */
#include "predict/predictor.h"

#include <string.h>

/* A snapshot of several datagrams may lack the one that matters. A later one will likely have it,
 * and is waited for this fraction of a second. */
enum { WAITS_PER_SECOND = 10 };

/* For an entity that the snapshot does not cover, the prediction is the best that is known. */
static bool gather_confirmed(tw_predictor *predictor, tw_tick tick,
                             const tw_predicted_frame *predicted, bool *all_known) {
    const tw_predictor_desc *desc = &predictor->desc;
    tw_predicted_frame *confirmed = &predictor->confirmed;
    bool ok = tw_predicted_frame_list(confirmed, desc->layout, desc->mirror, desc->player);

    uint32_t count = 0;
    for (uint32_t i = 0; ok && i < confirmed->count; i++) {
        tw_predicted_entity item = confirmed->entities[i];
        tw_entity_state state;
        if (!tw_receiver_at_or_before(desc->receiver, tw_entity_index(item.entity), UINT64_MAX,
                                      &state) ||
            !state.row || state.row[TW_ROW_GENERATION] != tw_entity_generation(item.entity))
            continue; /* the game's own addition to the mirror */

        bool known = !item.predicted || state.tick == tick;
        const tw_predicted_entity *guess =
            known ? NULL : tw_predicted_frame_find(predicted, item.entity);
        const uint32_t *row = guess ? tw_predicted_row(predicted, guess) : state.row;
        ok = tw_predicted_frame_put(confirmed, desc->layout, &item, row,
                                    guess ? guess->word_count : tw_stored_row_words(row));
        confirmed->entities[count++] = item;
        *all_known &= known;
    }
    confirmed->count = count;
    return ok;
}

static bool is_same(const tw_predicted_frame *a, const tw_predicted_frame *b) {
    if (a->count != b->count || a->word_count != b->word_count) return false;
    for (uint32_t i = 0; i < a->count; i++)
        if (a->entities[i].entity != b->entities[i].entity ||
            a->entities[i].owned != b->entities[i].owned)
            return false;
    return a->count == 0 || memcmp(a->words, b->words, a->word_count * sizeof *a->words) == 0;
}

static bool misses_a_spawn(const tw_predicted_frame *predicted) {
    for (uint32_t i = 0; i < predicted->count; i++)
        if (tw_is_local(predicted->entities[i].entity) && !predicted->entities[i].match)
            return true;
    return false;
}

static void notify_game(const tw_predictor *predictor, const tw_correction *correction) {
    const tw_prediction *game = &predictor->desc.game;
    if (game->corrected) game->corrected(game->game, correction);
}

/* NULL for no lanes. `side` is 0 or 1. */
static const void *unpack(const tw_predictor *predictor, const tw_part *part, const uint32_t *lanes,
                          size_t side) {
    if (!lanes) return NULL;
    uint8_t *value = predictor->values + side * predictor->value_size;
    if (part->type->size) memcpy(value, part->type->defaults, part->type->size);
    tw_part_unpack(predictor->desc.layout, part, lanes, value);
    return value;
}

/* Each of the next two reports what was predicted wrongly, and says whether anything was. */

static bool correct_part(const tw_predictor *predictor, tw_correction correction,
                         const tw_part *part, const uint32_t *ours, const uint32_t *theirs) {
    correction.component = part->id;
    correction.predicted = unpack(predictor, part, ours, 0);
    correction.confirmed = unpack(predictor, part, theirs, 1);
    if (!ours || !theirs) {
        notify_game(predictor, &correction);
        return true;
    }

    for (uint32_t i = 0; i < part->packing_count; i++) {
        tw_sent_field sent = tw_part_field(predictor->desc.layout, part, i);
        if (!(sent.field->flags & TW_PREDICTED) ||
            memcmp(ours + sent.lane, theirs + sent.lane, sent.lane_count * sizeof *ours) == 0)
            continue;
        correction.field = sent.field;
        notify_game(predictor, &correction);
    }
    return correction.field != NULL;
}

static bool correct_entity(const tw_predictor *predictor, tw_tick tick,
                           const tw_predicted_frame *predicted, const tw_predicted_entity *item) {
    const tw_layout *layout = predictor->desc.layout;
    const tw_predicted_frame *confirmed = &predictor->confirmed;
    const tw_predicted_entity *match = tw_predicted_frame_find(confirmed, item->match);
    tw_correction correction = {.tick = tick, .entity = match ? match->entity : item->entity};
    if (!match) {
        notify_game(predictor, &correction);
        return true;
    }

    bool wrong = false;
    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if (!(part->any_flags & TW_PREDICTED)) continue;
        const uint32_t *ours = tw_row_lanes(layout, tw_predicted_row(predicted, item), part);
        const uint32_t *theirs = tw_row_lanes(layout, tw_predicted_row(confirmed, match), part);
        if (ours || theirs) wrong |= correct_part(predictor, correction, part, ours, theirs);
    }
    return wrong;
}

static bool keeps_waiting(tw_predictor *predictor, tw_tick tick, bool lacks_datagrams) {
    if (!predictor->awaiting_datagrams) predictor->awaiting_since = tick;
    tw_tick waited = tick - predictor->awaiting_since;
    predictor->awaiting_datagrams =
        lacks_datagrams && waited <= predictor->desc.tick_rate / WAITS_PER_SECOND;
    return predictor->awaiting_datagrams;
}

bool tw_reconcile(tw_predictor *predictor, tw_tick tick, bool tick_is_open, bool *must_roll_back) {
    tw_predicted_frame *predicted = tw_predictor_frame(predictor, tick);
    tw_predicted_frame *confirmed = &predictor->confirmed;
    bool all_known = true;
    if (!gather_confirmed(predictor, tick, predicted, &all_known)) return false;

    *must_roll_back = true;
    if (!predicted) return true;

    tw_predicted_frame_match(predicted, confirmed, predictor->desc.layout);
    bool may_lack_spawn = tick_is_open && misses_a_spawn(predicted);
    if (keeps_waiting(predictor, tick, !all_known || may_lack_spawn) ||
        is_same(predicted, confirmed)) {
        *must_roll_back = false;
        return true;
    }

    bool wrong = false;
    for (uint32_t i = 0; i < predicted->count; i++)
        if (predicted->entities[i].predicted)
            wrong |= correct_entity(predictor, tick, predicted, &predicted->entities[i]);
    predictor->stats.corrections += wrong;
    return true;
}
