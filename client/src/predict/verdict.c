/* Compares the newest snapshot with what was predicted for its tick. */
#include "client_state.h"

/* A snapshot of several datagrams may lack the one that matters. A later one will likely have it,
 * and is waited for this long. */
enum { DOUBTS_PER_SECOND = 10 };

/* For an entity that the snapshot has not told of, the prediction is the best that is known. */
static bool gather(tw_client *client, const tw_moment *predicted, bool *all_known) {
    tw_moment *confirmed = &client->predictor.confirmed;
    bool ok = tw_moment_list(confirmed, client->layout, client->mirror, client->player);

    uint32_t count = 0;
    for (uint32_t i = 0; ok && i < confirmed->count; i++) {
        tw_pose pose = confirmed->poses[i];
        tw_entity_state seen;
        if (!tw_receiver_at_or_before(client->receiver, tw_entity_index(pose.entity), UINT64_MAX,
                                      &seen) ||
            !seen.row || seen.row[TW_ROW_GENERATION] != tw_entity_generation(pose.entity))
            continue; /* the game's own addition to the mirror */

        bool known = !pose.owned || seen.tick == client->clock.newest;
        const tw_pose *guess = known ? NULL : tw_moment_find(predicted, pose.entity);
        const uint32_t *row = guess ? tw_pose_row(predicted, guess) : seen.row;
        ok = tw_moment_put(confirmed, client->layout, &pose, row,
                           guess ? guess->word_count : tw_stored_row_words(row));
        confirmed->poses[count++] = pose;
        *all_known &= known;
    }
    confirmed->count = count;
    return ok;
}

static bool is_same(const tw_moment *a, const tw_moment *b) {
    if (a->count != b->count || a->word_count != b->word_count) return false;
    for (uint32_t i = 0; i < a->count; i++)
        if (a->poses[i].entity != b->poses[i].entity || a->poses[i].owned != b->poses[i].owned)
            return false;
    return a->count == 0 || memcmp(a->words, b->words, a->word_count * sizeof *a->words) == 0;
}

static bool misses_a_spawn(const tw_moment *predicted) {
    for (uint32_t i = 0; i < predicted->count; i++)
        if (tw_is_local(predicted->poses[i].entity) && !predicted->poses[i].twin) return true;
    return false;
}

static void report(const tw_client *client, const tw_correction *correction) {
    const tw_prediction *game = &client->desc.prediction;
    if (game->corrected) game->corrected(game->game, correction);
}

/* NULL for no lanes. `side` is 0 or 1. */
static const void *unpack(const tw_client *client, const tw_part *part, const uint32_t *lanes,
                          size_t side) {
    if (!lanes) return NULL;
    uint8_t *value = client->predictor.values + side * client->predictor.value_size;
    if (part->type->size) memcpy(value, part->type->defaults, part->type->size);
    tw_part_unpack(client->layout, part, lanes, value);
    return value;
}

/* Each of the next two reports what was predicted wrongly, and says whether anything was. */

static bool correct_part(const tw_client *client, tw_correction correction, const tw_part *part,
                         const uint32_t *ours, const uint32_t *theirs) {
    correction.component = part->id;
    correction.predicted = unpack(client, part, ours, 0);
    correction.confirmed = unpack(client, part, theirs, 1);
    if (!ours || !theirs) {
        report(client, &correction);
        return true;
    }

    for (uint32_t i = 0; i < part->packing_count; i++) {
        tw_sent_field sent = tw_part_field(client->layout, part, i);
        if (!(sent.field->flags & TW_PREDICTED) ||
            memcmp(ours + sent.lane, theirs + sent.lane, sent.lane_count * sizeof *ours) == 0)
            continue;
        correction.field = sent.field;
        report(client, &correction);
    }
    return correction.field != NULL;
}

static bool correct_entity(const tw_client *client, const tw_moment *predicted,
                           const tw_pose *pose) {
    const tw_layout *layout = client->layout;
    const tw_moment *confirmed = &client->predictor.confirmed;
    const tw_pose *twin = tw_moment_find(confirmed, pose->twin);
    tw_correction correction = {.tick = client->clock.newest,
                                .entity = twin ? twin->entity : pose->entity};
    if (!twin) {
        report(client, &correction);
        return true;
    }

    bool wrong = false;
    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if (!(part->any_flags & TW_PREDICTED)) continue;
        const uint32_t *ours = tw_row_lanes(layout, tw_pose_row(predicted, pose), part);
        const uint32_t *theirs = tw_row_lanes(layout, tw_pose_row(confirmed, twin), part);
        if (ours || theirs) wrong |= correct_part(client, correction, part, ours, theirs);
    }
    return wrong;
}

static bool keeps_waiting(tw_client *client, bool in_doubt) {
    tw_predictor *predictor = &client->predictor;
    if (!predictor->in_doubt) predictor->doubted_since = client->clock.newest;
    tw_tick waited = client->clock.newest - predictor->doubted_since;
    predictor->in_doubt = in_doubt && waited <= client->tick_rate / DOUBTS_PER_SECOND;
    return predictor->in_doubt;
}

bool tw_predictor_judge(tw_client *client, tw_verdict *out) {
    tw_moment *predicted = tw_predictor_moment(client, client->clock.newest);
    tw_moment *confirmed = &client->predictor.confirmed;
    bool all_known = true;
    if (!gather(client, predicted, &all_known)) return false;

    *out = TW_VERDICT_DIFFERS;
    if (!predicted) return true;

    tw_moment_pair(predicted, confirmed, client->layout);
    bool may_lack_spawn = client->tick_is_open && misses_a_spawn(predicted);
    if (keeps_waiting(client, !all_known || may_lack_spawn)) {
        *out = TW_VERDICT_AWAITED;
    } else if (is_same(predicted, confirmed)) {
        *out = TW_VERDICT_AGREES;
    } else {
        bool wrong = false;
        for (uint32_t i = 0; i < predicted->count; i++)
            if (predicted->poses[i].owned)
                wrong |= correct_entity(client, predicted, &predicted->poses[i]);
        client->prediction_stats.corrections += wrong;
    }
    return true;
}
