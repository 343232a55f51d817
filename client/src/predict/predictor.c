#include "client_state.h"

#include "ecs/apply.h"
#include "replication/apply.h"
#include "replication/rounding.h"

/* Keeps each of a row of values aligned for any type. */
static size_t padded(size_t size) {
    const size_t align = _Alignof(max_align_t);
    return (size + align - 1) / align * align;
}

static size_t state_size(const tw_client *client) {
    return padded(client->desc.prediction.state_size);
}

static void *state_of(const tw_client *client, tw_tick tick) {
    return client->predictor.states + tick % client->ring_ticks * state_size(client);
}

tw_result tw_predictor_init(tw_client *client, tw_error *err) {
    tw_predictor *predictor = &client->predictor;
    const tw_layout *layout = client->layout;
    if (!client->desc.prediction.schedule) return TW_OK;

    for (uint32_t i = 1; i < layout->component_count; i++)
        predictor->value_size = TW_MAX(predictor->value_size, padded(layout->parts[i].type->size));
    predictor->values = tw_alloc(&client->allocator, 2, predictor->value_size);
    predictor->moments = tw_alloc(&client->allocator, client->ring_ticks, sizeof(tw_moment));
    predictor->states = tw_alloc(&client->allocator, client->ring_ticks, state_size(client));
    if (!predictor->values || !predictor->moments || !predictor->states) return tw_no_memory(err);

    tw_result result = tw_client_create_world(client, &predictor->world, err);
    if (result != TW_OK) return result;
    if (tw_player_add(predictor->world, client->player, NULL) == TW_ERR_MEMORY)
        return tw_no_memory(err);

    /* The player's joining is the server's to act on, so let it pass unseen. */
    return tw_schedule_run(NULL, predictor->world, NULL, err);
}

void tw_predictor_free(tw_client *client) {
    tw_predictor *predictor = &client->predictor;
    if (predictor->moments) {
        for (uint32_t i = 0; i < client->ring_ticks; i++)
            tw_moment_free(&predictor->moments[i], client->layout);
        tw_moment_free(&predictor->confirmed, client->layout);
        tw_moment_free(&predictor->replaced, client->layout);
    }
    tw_world_destroy(predictor->world);
    tw_free(&client->allocator, predictor->values, 2, predictor->value_size);
    tw_free(&client->allocator, predictor->moments, client->ring_ticks, sizeof(tw_moment));
    tw_free(&client->allocator, predictor->states, client->ring_ticks, state_size(client));
}

void tw_predictor_restart(tw_client *client) {
    tw_predictor *predictor = &client->predictor;
    if (predictor->world) tw_world_clear(predictor->world);
    predictor->running = predictor->in_doubt = false;
    predictor->confirmed.count = 0;
}

const tw_world *tw_client_predicted(const tw_client *client) {
    return client->predictor.world;
}

tw_moment *tw_predictor_moment(const tw_client *client, tw_tick tick) {
    const tw_predictor *predictor = &client->predictor;
    if (!predictor->running) return NULL;

    tw_tick present = tw_world_tick(predictor->world);
    bool held = tick >= predictor->oldest && tick <= present && present - tick < client->ring_ticks;
    return held ? &predictor->moments[tick % client->ring_ticks] : NULL;
}

static void despawn_all_but(tw_world *world, const tw_moment *kept) {
    for (tw_entity entity = 0; (entity = tw_entity_next(world, entity));)
        if (!tw_moment_find(kept, entity)) tw_apply_despawn(world, entity, TW_DESPAWN_DESTROYED);
}

static tw_result keep_moment(tw_client *client, tw_error *err) {
    tw_world *world = client->predictor.world;
    tw_tick tick = tw_world_tick(world);
    tw_moment *moment = &client->predictor.moments[tick % client->ring_ticks];

    bool kept = tw_moment_list(moment, client->layout, world, client->player);
    for (uint32_t i = 0; kept && i < moment->count; i++)
        kept = tw_moment_pack(moment, client->layout, &moment->poses[i], world);
    if (!kept) return tw_no_memory(err);

    /* What a system spawned for nobody, or gave away, is the server's to tell of. */
    if (tw_entity_count(world) > moment->count) despawn_all_but(world, moment);

    const tw_prediction *game = &client->desc.prediction;
    if (game->save) game->save(game->game, state_of(client, tick));
    return TW_OK;
}

static void give_input(tw_client *client, tw_tick tick) {
    tw_message_codec *codec = &client->codec;
    const uint32_t *input = tw_inputs_at(client, tick);
    for (uint32_t i = 0; i < codec->input_part_count; i++) {
        const tw_input_part *at = &codec->input_parts[i];
        tw_player_set_input(client->predictor.world, client->player, at->part->id,
                            input ? tw_message_unpack(codec, at->part, input + at->first_lane)
                                  : NULL);
    }
}

static tw_result run_tick(tw_client *client, tw_mode mode, tw_error *err) {
    tw_world *world = client->predictor.world;
    tw_run_desc run = {
        .dt = 1 / (float)client->tick_rate,
        .mode = mode,
        .game = client->desc.prediction.game,
        .context = client->mirror,
    };
    give_input(client, tw_world_tick(world) + 1);
    tw_result result = tw_schedule_run(client->desc.prediction.schedule, world, &run, err);
    if (result != TW_OK) return result;

    tw_round_predicted(world, client->layout, NULL);
    return keep_moment(client, err);
}

static tw_result restore_confirmed(tw_client *client, tw_error *err) {
    tw_predictor *predictor = &client->predictor;
    tw_world *world = predictor->world;
    const tw_moment *confirmed = &predictor->confirmed;

    despawn_all_but(world, confirmed);
    for (uint32_t i = 0; i < confirmed->count; i++) {
        const tw_pose *pose = &confirmed->poses[i];
        tw_result result = tw_apply_row(world, client->layout, tw_entity_index(pose->entity), NULL,
                                        tw_pose_row(confirmed, pose), err);
        if (result != TW_OK) return result;
        if (tw_entity_set_owner(world, pose->entity, pose->owned ? client->player : 0) != TW_OK)
            return tw_no_memory(err);
    }

    tw_tick tick = client->clock.newest;
    bool was_saved = tw_predictor_moment(client, tick) != NULL;
    tw_world_set_tick(world, tick);
    predictor->oldest = tick;
    predictor->running = true;

    const tw_prediction *game = &client->desc.prediction;
    if (game->restore) game->restore(game->game, was_saved ? state_of(client, tick) : NULL, world);
    return keep_moment(client, err);
}

/* Comes back to the present tick, unless the snapshot is past it. */
static tw_result roll_back(tw_client *client, tw_error *err) {
    tw_predictor *predictor = &client->predictor;
    tw_tick present = predictor->running ? tw_world_tick(predictor->world) : 0;
    tw_moment *newest = tw_predictor_moment(client, present);
    if (newest) {
        tw_moment spare = predictor->replaced;
        predictor->replaced = *newest;
        *newest = spare;
        client->prediction_stats.rollbacks++;
    }

    tw_result result = restore_confirmed(client, err);
    while (result == TW_OK && tw_world_tick(predictor->world) < present) {
        result = run_tick(client, TW_MODE_REPLAY, err);
        client->prediction_stats.ticks_replayed++;
    }
    if (result != TW_OK || !newest) return result;

    newest = tw_predictor_moment(client, tw_world_tick(predictor->world));
    return tw_figures_correct(client, &predictor->replaced, newest) ? TW_OK : tw_no_memory(err);
}

tw_result tw_predictor_update(tw_client *client, tw_tick tick, tw_error *err) {
    tw_predictor *predictor = &client->predictor;
    if (!predictor->world) return TW_OK;

    tw_verdict verdict = TW_VERDICT_AGREES;
    if (predictor->has_news && !tw_predictor_judge(client, &verdict)) return tw_no_memory(err);
    predictor->has_news = false;

    tw_result result = verdict == TW_VERDICT_DIFFERS ? roll_back(client, err) : TW_OK;
    while (result == TW_OK && tw_world_tick(predictor->world) < tick) {
        result = run_tick(client, TW_MODE_PREDICTION, err);
        if (result == TW_OK && !tw_cues_add_predicted(client)) result = tw_no_memory(err);
        client->prediction_stats.ticks_predicted++;
    }
    return result;
}
