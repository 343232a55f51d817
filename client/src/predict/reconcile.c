/* Reconciliation: compares the newest snapshot with what was predicted for its tick. */
#include "predict/predictor.h"

#include "base/memory.h"

#include <string.h>

/* A snapshot of several datagrams may lack the one that matters. A later one will likely have it,
 * and is waited for this fraction of a second. */
enum { WAITS_PER_SECOND = 10 };

/* The mirror knows only what the player owns. The list may be a little ahead of the snapshot, or
 * behind it, and the snapshot has the last word on that. */
static tw_player listed_owner(const tw_predictor_desc *desc, tw_entity entity) {
    const tw_shared_entity *listed = tw_shared_find(desc->shared, entity);
    return listed && listed->owner != desc->player ? listed->owner : 0;
}

/* For another's entity. Only a team mate's has any `team_only` value. */
static uint32_t hidden_flags(const tw_layout *layout, const uint32_t *row) {
    uint32_t flags = 0;
    bool has_team_data = false;
    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        flags |= part->any_flags & TW_PRIVATE_FLAGS;
        const uint32_t *lanes =
            part->any_flags & TW_TEAM_ONLY ? tw_row_lanes(layout, row, part) : NULL;
        has_team_data |= lanes && part->flags & TW_TEAM_ONLY;
        for (uint32_t lane = part->first_lane; lanes && lane < part->first_lane + part->lane_count;
             lane++)
            has_team_data |= layout->lanes[lane].flags & TW_TEAM_ONLY &&
                             lanes[lane - part->first_lane] != layout->defaults[lane];
    }
    return has_team_data ? flags & TW_OWNER_ONLY : flags;
}

/* For an entity that the snapshot does not cover, the prediction is the best that is known. */
static bool gather_confirmed(tw_predictor *predictor, tw_tick tick,
                             const tw_predicted_frame *predicted, bool *all_known) {
    const tw_predictor_desc *desc = &predictor->desc;
    tw_predicted_frame *confirmed = &predictor->confirmed;
    bool ok =
        tw_predicted_frame_list(confirmed, desc->layout, desc->mirror, desc->player, desc->shared);

    uint32_t count = 0;
    for (uint32_t i = 0; ok && i < confirmed->count; i++) {
        tw_predicted_entity item = confirmed->entities[i];
        tw_entity_state state;
        if (!tw_receiver_at_or_before(desc->receiver, tw_entity_index(item.entity), UINT64_MAX,
                                      &state) ||
            !state.row || state.row[TW_ROW_GENERATION] != tw_entity_generation(item.entity))
            continue; /* the game's own addition to the mirror */

        if (!item.owned) {
            item.owner = listed_owner(desc, item.entity);
            item.hidden = hidden_flags(desc->layout, state.row);
        }

        bool known = state.tick == tick || !tw_row_has_flag(desc->layout, state.row, TW_PREDICTED);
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

tw_result tw_predictor_set_exact(tw_predictor *predictor, tw_tick tick, tw_cursor in,
                                 tw_error *err) {
    for (tw_exact_head head; tw_exact_read(&in, &head);) {
        for (uint32_t i = 0; i < head.remainder_count; i++) tw_exact_read_remainder(&in);
        if (head.age > tick) in.failed = true;
    }
    if (in.failed) return tw_fail(err, TW_ERR_FORMAT, "the server sent malformed exact state");

    predictor->exact_tick = tick;
    tw_buffer_clear(&predictor->exact);
    tw_put_bytes(&predictor->exact, in.data, in.size);
    return predictor->exact.failed ? tw_no_memory(err) : TW_OK;
}

/* Gives the confirmed entities the keys and remainders that came with their snapshot. */
static bool read_exact(tw_predictor *predictor, tw_tick tick) {
    const tw_predictor_desc *desc = &predictor->desc;
    tw_predicted_frame *confirmed = &predictor->confirmed;
    tw_cursor in = {.data = predictor->exact.data,
                    .size = predictor->exact_tick == tick ? predictor->exact.size : 0};
    for (tw_exact_head head; tw_exact_read(&in, &head);) {
        tw_entity_state state;
        bool known = tw_receiver_at_or_before(desc->receiver, head.index, tick, &state) &&
                     state.tick == tick;
        tw_predicted_entity *item =
            known ? tw_predicted_frame_find(confirmed, tw_entity_at(desc->mirror, head.index))
                  : NULL;
        if (item && head.has_spawn_key) item->key = (tw_spawn_key){tick - head.age, head.ordinal};

        /* A key may come alone. */
        uint32_t *remainders = NULL;
        if (item && (head.remainder_count > 0 || !head.has_spawn_key)) {
            remainders = tw_predicted_frame_add_remainders(confirmed, desc->layout, item,
                                                           head.remainder_count);
            if (!remainders) return false;
        }
        for (uint32_t i = 0; i < head.remainder_count; i++) {
            uint32_t remainder = tw_exact_read_remainder(&in);
            if (remainders) remainders[i] = remainder;
        }
    }
    return true;
}

/* Where the server sent none, the prediction's will do, as long as the rows agree. */
static bool guess_remainders(tw_predictor *predictor, const tw_predicted_frame *predicted) {
    const tw_layout *layout = predictor->desc.layout;
    tw_predicted_frame *confirmed = &predictor->confirmed;
    for (uint32_t i = 0; i < confirmed->count; i++) {
        tw_predicted_entity *item = &confirmed->entities[i];
        const tw_predicted_entity *guess = tw_predicted_frame_find(predicted, item->match);
        if (item->has_remainders || !guess || guess->remainder_count == 0 ||
            guess->owned != item->owned ||
            !tw_rows_round_alike(layout, tw_predicted_row(predicted, guess),
                                 tw_predicted_row(confirmed, item)))
            continue;

        uint32_t *remainders =
            tw_predicted_frame_add_remainders(confirmed, layout, item, guess->remainder_count);
        if (!remainders) return false;
        memcpy(remainders, predicted->words + guess->first_remainder,
               guess->remainder_count * sizeof *remainders);
    }
    return true;
}

static bool same_words(const uint32_t *a, uint32_t a_count, const uint32_t *b, uint32_t b_count) {
    return a_count == b_count && memcmp(a, b, a_count * sizeof *a) == 0;
}

static bool is_same(const tw_predicted_frame *a, const tw_predicted_frame *b) {
    if (a->count != b->count) return false;
    for (uint32_t i = 0; i < a->count; i++) {
        const tw_predicted_entity *x = &a->entities[i], *y = &b->entities[i];
        if (x->entity != y->entity || x->owner != y->owner ||
            !same_words(tw_predicted_row(a, x), x->word_count, tw_predicted_row(b, y),
                        y->word_count) ||
            !same_words(a->words + x->first_remainder, x->remainder_count,
                        b->words + y->first_remainder, y->remainder_count))
            return false;
    }
    return true;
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
    if (!match && !item->owned && tw_entity_exists(predictor->desc.mirror, item->entity))
        return false; /* it has only left the prediction set */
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
    if (!gather_confirmed(predictor, tick, predicted, &all_known) || !read_exact(predictor, tick))
        return false;

    /* The server gives a press that has yet to reach it to a later tick, and so must the replay. */
    const tw_input_history *inputs = predictor->desc.inputs;
    tw_tick late = tw_inputs_next_press(inputs, inputs->acknowledged + 1, tick);
    bool is_late = late && inputs->acked_at == tick;
    *must_roll_back = true;
    if (predicted) {
        if (!tw_predicted_frame_match(predicted, confirmed, predictor->desc.layout) ||
            !guess_remainders(predictor, predicted))
            return false;
        bool may_lack_more = tick_is_open && (misses_a_spawn(predicted) || (late && !is_late));
        *must_roll_back =
            !keeps_waiting(predictor, tick, !all_known || may_lack_more) &&
            (is_late || predictor->desc.shared->inputs_changed || !is_same(predicted, confirmed));
    }
    if (*must_roll_back) {
        predictor->late_from = late;
        predictor->late_until = is_late ? tick : 0;
    }
    if (!predicted || !*must_roll_back) return true;

    bool wrong = false;
    for (uint32_t i = 0; i < predicted->count; i++)
        if (predicted->entities[i].predicted)
            wrong |= correct_entity(predictor, tick, predicted, &predicted->entities[i]);
    predictor->stats.corrections += wrong;
    return true;
}
