#include "predict/predictor.h"

#include "base/memory.h"
#include "ecs/apply.h"
#include "ecs/save.h"
#include "replication/apply.h"
#include "replication/rounding.h"
#include "replication/simulate.h"

/* Keeps each of a row of values aligned for any type. */
static size_t padded(size_t size) {
    const size_t align = TW_PLAIN_ALIGN;
    return (size + align - 1) / align * align;
}

static size_t state_size(const tw_predictor *predictor) {
    return padded(predictor->desc.game.state_size);
}

static void *state_of(const tw_predictor *predictor, tw_tick tick) {
    return predictor->states + tick % predictor->desc.ring_ticks * state_size(predictor);
}

tw_result tw_predictor_init(tw_predictor *predictor, const tw_predictor_desc *desc, tw_error *err) {
    const tw_layout *layout = desc->layout;
    const tw_allocator *allocator = &layout->allocator;
    predictor->desc = *desc;

    for (uint32_t i = 1; i < layout->component_count; i++)
        predictor->value_size = TW_MAX(predictor->value_size, padded(layout->parts[i].type->size));
    predictor->values = tw_alloc(allocator, 2, predictor->value_size);
    predictor->frames = tw_alloc(allocator, desc->ring_ticks, sizeof(tw_predicted_frame));
    predictor->states = tw_alloc(allocator, desc->ring_ticks, state_size(predictor));
    if (!predictor->values || !predictor->frames || !predictor->states) return tw_no_memory(err);

    tw_result result = tw_world_create(tw_world_describe(desc->mirror), &predictor->world, err);
    if (result != TW_OK) return result;
    if (tw_player_add(predictor->world, desc->player, NULL) == TW_ERR_MEMORY)
        return tw_no_memory(err);

    /* The player's joining is the server's to act on, so let it pass unseen. */
    return tw_schedule_run(NULL, predictor->world, NULL, err);
}

void tw_predictor_free(tw_predictor *predictor) {
    const tw_layout *layout = predictor->desc.layout;
    uint32_t ring_ticks = predictor->desc.ring_ticks;
    if (!layout) return;

    for (uint32_t i = 0; predictor->frames && i < ring_ticks; i++)
        tw_predicted_frame_free(&predictor->frames[i], layout);
    tw_predicted_frame_free(&predictor->confirmed, layout);
    tw_predicted_frame_free(&predictor->replaced, layout);
    tw_world_destroy(predictor->world);
    tw_free(&layout->allocator, predictor->values, 2, predictor->value_size);
    tw_free(&layout->allocator, predictor->frames, ring_ticks, sizeof(tw_predicted_frame));
    tw_free(&layout->allocator, predictor->states, ring_ticks, state_size(predictor));
}

void tw_predictor_restart(tw_predictor *predictor) {
    if (predictor->world) tw_world_clear(predictor->world);
    predictor->running = predictor->awaiting_datagrams = false;
    predictor->confirmed.count = 0;
}

tw_predicted_frame *tw_predictor_frame(const tw_predictor *predictor, tw_tick tick) {
    if (!predictor->running) return NULL;

    tw_tick present = tw_world_tick(predictor->world);
    bool held =
        tick >= predictor->oldest && tick <= present && present - tick < predictor->desc.ring_ticks;
    return held ? &predictor->frames[tick % predictor->desc.ring_ticks] : NULL;
}

static void despawn_all_but(tw_world *world, const tw_predicted_frame *kept) {
    for (tw_entity entity = 0; (entity = tw_entity_next(world, entity));)
        if (!tw_predicted_frame_find(kept, entity))
            tw_apply_despawn(world, entity, TW_DESPAWN_DESTROYED);
}

static tw_result keep_frame(tw_predictor *predictor, tw_error *err) {
    tw_world *world = predictor->world;
    tw_tick tick = tw_world_tick(world);
    tw_predicted_frame *frame = &predictor->frames[tick % predictor->desc.ring_ticks];

    bool kept =
        tw_predicted_frame_list(frame, predictor->desc.layout, world, predictor->desc.player);
    for (uint32_t i = 0; kept && i < frame->count; i++)
        kept = tw_predicted_frame_pack(frame, predictor->desc.layout, &frame->entities[i], world);
    if (!kept) return tw_no_memory(err);

    /* What a system spawned for nobody, or gave away, is the server's to send. */
    if (tw_entity_count(world) > frame->count) despawn_all_but(world, frame);

    const tw_prediction *game = &predictor->desc.game;
    if (game->save) game->save(game->game, state_of(predictor, tick));
    return TW_OK;
}

static tw_result run_tick(tw_predictor *predictor, tw_mode mode, tw_error *err) {
    tw_world *world = predictor->world;
    tw_run_desc run = {
        .dt = 1 / (float)predictor->desc.tick_rate,
        .mode = mode,
        .game = predictor->desc.game.game,
        .context = predictor->desc.mirror,
    };
    tw_give_input(world, predictor->desc.player, predictor->desc.codec,
                  tw_inputs_at(predictor->desc.inputs, tw_world_tick(world) + 1));
    tw_result result = tw_schedule_run(predictor->desc.game.schedule, world, &run, err);
    if (result != TW_OK) return result;

    tw_round_predicted(world, predictor->desc.layout, NULL);
    return keep_frame(predictor, err);
}

static tw_result restore_confirmed(tw_predictor *predictor, tw_tick tick, tw_error *err) {
    tw_world *world = predictor->world;
    const tw_predicted_frame *confirmed = &predictor->confirmed;

    despawn_all_but(world, confirmed);
    for (uint32_t i = 0; i < confirmed->count; i++) {
        const tw_predicted_entity *item = &confirmed->entities[i];
        tw_result result =
            tw_apply_row(world, predictor->desc.layout, tw_entity_index(item->entity), NULL,
                         tw_predicted_row(confirmed, item), err);
        if (result != TW_OK) return result;
        if (tw_entity_set_owner(world, item->entity, item->owned ? predictor->desc.player : 0) !=
            TW_OK)
            return tw_no_memory(err);
    }

    bool was_saved = tw_predictor_frame(predictor, tick) != NULL;
    tw_world_set_tick(world, tick);
    predictor->oldest = tick;
    predictor->running = true;

    const tw_prediction *game = &predictor->desc.game;
    if (game->restore)
        game->restore(game->game, was_saved ? state_of(predictor, tick) : NULL, world);
    return keep_frame(predictor, err);
}

/* Comes back to the present tick, unless the snapshot is past it. */
static tw_result roll_back(tw_predictor *predictor, tw_tick tick, tw_rollback *out, tw_error *err) {
    tw_tick present = predictor->running ? tw_world_tick(predictor->world) : 0;
    tw_predicted_frame *newest = tw_predictor_frame(predictor, present);
    if (newest) {
        tw_predicted_frame spare = predictor->replaced;
        predictor->replaced = *newest;
        *newest = spare;
        predictor->stats.rollbacks++;
    }

    tw_result result = restore_confirmed(predictor, tick, err);
    while (result == TW_OK && tw_world_tick(predictor->world) < present) {
        result = run_tick(predictor, TW_MODE_REPLAY, err);
        predictor->stats.ticks_replayed++;
    }
    if (result != TW_OK || !newest) return result;

    out->before = &predictor->replaced;
    out->after = tw_predictor_frame(predictor, tw_world_tick(predictor->world));
    return TW_OK;
}

tw_result tw_predictor_reconcile(tw_predictor *predictor, tw_tick tick, bool tick_is_open,
                                 tw_rollback *out, tw_error *err) {
    *out = (tw_rollback){0};
    bool must_roll_back;
    if (!tw_reconcile(predictor, tick, tick_is_open, &must_roll_back)) return tw_no_memory(err);
    return must_roll_back ? roll_back(predictor, tick, out, err) : TW_OK;
}

tw_result tw_predictor_step(tw_predictor *predictor, tw_error *err) {
    predictor->stats.ticks_predicted++;
    return run_tick(predictor, TW_MODE_PREDICTION, err);
}
