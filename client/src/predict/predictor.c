#include "predict/predictor.h"

#include "base/memory.h"
#include "ecs/apply.h"
#include "ecs/pose.h"
#include "ecs/save.h"
#include "ecs/tick.h"
#include "replication/apply.h"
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
    predictor->exact.allocator = allocator;

    for (uint32_t i = 1; i < layout->component_count; i++)
        predictor->value_size = TW_MAX(predictor->value_size, padded(layout->parts[i].type->size));
    predictor->values = tw_alloc(allocator, 2, predictor->value_size);
    predictor->frames = tw_alloc(allocator, desc->ring_ticks, sizeof(tw_predicted_frame));
    predictor->states = tw_alloc(allocator, desc->ring_ticks, state_size(predictor));
    if (!predictor->values || !predictor->frames || !predictor->states) return tw_no_memory(err);

    tw_result result = tw_world_create(tw_world_describe(desc->mirror), &predictor->world, err);
    if (result != TW_OK) return result;
    tw_world_set_context(predictor->world, desc->mirror);
    tw_world_spawn_log(predictor->world)->wanted = true;
    return tw_player_add_unseen(predictor->world, desc->player) ? TW_OK : tw_no_memory(err);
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
    tw_buffer_free(&predictor->exact);
    tw_free(&layout->allocator, predictor->spawns, predictor->spawn_capacity,
            sizeof *predictor->spawns);
    tw_free(&layout->allocator, predictor->values, 2, predictor->value_size);
    tw_free(&layout->allocator, predictor->frames, ring_ticks, sizeof(tw_predicted_frame));
    tw_free(&layout->allocator, predictor->states, ring_ticks, state_size(predictor));
}

void tw_predictor_restart(tw_predictor *predictor) {
    if (predictor->world) tw_world_clear(predictor->world);
    predictor->running = predictor->awaiting_datagrams = false;
    predictor->confirmed.count = 0;
    predictor->replay_until = predictor->late_until = 0;
    tw_buffer_clear(&predictor->exact);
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

/* Keys last from frame to frame, and this tick's spawns get theirs as they do on the server. */
static bool give_keys(tw_predictor *predictor, tw_predicted_frame *frame,
                      const tw_predicted_frame *earlier) {
    const tw_layout *layout = predictor->desc.layout;
    for (uint32_t i = 0; i < frame->count; i++) {
        const tw_predicted_entity *same =
            tw_predicted_frame_find(earlier, frame->entities[i].entity);
        if (same) frame->entities[i].key = same->key;
    }

    tw_spawn_log *log = tw_world_spawn_log(predictor->world);
    if (!tw_reserve(&layout->allocator, &predictor->spawns, &predictor->spawn_capacity, log->count,
                    sizeof *predictor->spawns))
        return false;
    uint32_t count = 0;
    for (uint32_t i = 0; i < log->count; i++) {
        tw_predicted_entity *item = tw_predicted_frame_find(frame, log->entities[i]);
        if (!item) continue;
        predictor->spawns[count++] =
            (tw_logged_spawn){tw_entity_owner(predictor->world, item->entity),
                              tw_spawn_kind(layout, tw_predicted_row(frame, item)), i, &item->key};
    }
    tw_number_spawns(predictor->spawns, count, tw_world_tick(predictor->world));
    log->count = 0;
    return true;
}

/* `earlier` is the frame that the world was in before. */
static tw_result keep_frame(tw_predictor *predictor, const tw_predicted_frame *earlier,
                            tw_error *err) {
    const tw_predictor_desc *desc = &predictor->desc;
    tw_world *world = predictor->world;
    tw_tick tick = tw_world_tick(world);
    tw_predicted_frame *frame = &predictor->frames[tick % desc->ring_ticks];

    /* What a system gives away stays predicted, until the server confirms that. */
    bool kept = tw_predicted_frame_list(frame, desc->layout, world, desc->player, desc->shared) &&
                tw_predicted_frame_add_survivors(frame, desc->layout, world, earlier, desc->player);
    for (uint32_t i = 0; kept && i < frame->count; i++) {
        /* What the systems make of data that is hidden from the client is no prediction. */
        tw_predicted_entity *item = &frame->entities[i];
        const tw_predicted_entity *before =
            item->owned ? NULL : tw_predicted_frame_find(earlier, item->entity);
        item->hidden = before ? before->hidden : 0;
        kept = tw_predicted_frame_pack(frame, desc->layout, item, world);
    }
    if (!kept || !give_keys(predictor, frame, earlier)) return tw_no_memory(err);

    /* What it spawned for anybody else is the server's to send. */
    if (tw_entity_count(world) > frame->count) despawn_all_but(world, frame);

    if (desc->game.save) desc->game.save(desc->game.game, state_of(predictor, tick));
    return TW_OK;
}

static void give_input(tw_predictor *predictor, tw_tick tick) {
    const tw_predictor_desc *desc = &predictor->desc;
    const uint32_t *input = tw_inputs_at(desc->inputs, tick);
    uint32_t with_late[TW_MAX_INPUT_LANES];
    predictor->has_own_press = input && tw_input_has_press(desc->codec, input);
    for (tw_tick late; input && (late = tw_inputs_next_press(desc->inputs, predictor->late_from,
                                                             predictor->late_until));) {
        input = memmove(with_late, input, desc->codec->input_lane_count * sizeof *input);
        if (!tw_input_take_late(desc->codec, with_late, tw_inputs_at(desc->inputs, late),
                                tick - late))
            break;
        predictor->late_from = late + 1;
        predictor->has_own_press = false;
    }
    tw_give_input(predictor->world, desc->player, desc->codec, input);
}

bool tw_predictor_is_replaying(const tw_predictor *predictor) {
    return tw_world_tick(predictor->world) < predictor->replay_until;
}

tw_result tw_predictor_step(tw_predictor *predictor, tw_error *err) {
    const tw_predictor_desc *desc = &predictor->desc;
    tw_world *world = predictor->world;
    const tw_predicted_frame *earlier = &predictor->frames[tw_world_tick(world) % desc->ring_ticks];
    bool replays = tw_predictor_is_replaying(predictor);
    tw_run_desc run = {
        .dt = 1 / (float)desc->tick_rate,
        .mode = replays ? TW_MODE_REPLAY : TW_MODE_PREDICTION,
        .game = desc->game.game,
        .context = desc->mirror,
    };
    predictor->stats.ticks_replayed += replays;
    predictor->stats.ticks_predicted += !replays;

    give_input(predictor, tw_world_tick(world) + 1);
    tw_shared_give_inputs(desc->shared, desc->codec, world);
    tw_result result = tw_schedule_run(desc->game.schedule, world, &run, err);
    if (result != TW_OK) return result;

    tw_clamp_predicted(world, desc->layout, NULL);
    return keep_frame(predictor, earlier, err);
}

static tw_result restore_confirmed(tw_predictor *predictor, tw_tick tick, tw_error *err) {
    tw_world *world = predictor->world;
    const tw_predicted_frame *confirmed = &predictor->confirmed;

    if (!tw_shared_fill_roster(predictor->desc.shared, world, predictor->desc.player))
        return tw_no_memory(err);
    predictor->desc.shared->inputs_changed = false;

    despawn_all_but(world, confirmed);
    for (uint32_t i = 0; i < confirmed->count; i++) {
        const tw_predicted_entity *item = &confirmed->entities[i];
        tw_result result =
            tw_apply_row(world, predictor->desc.layout, tw_entity_index(item->entity), NULL,
                         tw_predicted_row(confirmed, item), err);
        if (result != TW_OK) return result;
        tw_remainders_apply(predictor->desc.layout, world, item->entity,
                            tw_predicted_row(confirmed, item), tw_hidden_flags(item),
                            confirmed->words + item->first_remainder, item->remainder_count);
        if (tw_entity_set_owner(world, item->entity, item->owner) != TW_OK)
            return tw_no_memory(err);
    }

    bool was_saved = tw_predictor_frame(predictor, tick) != NULL;
    tw_world_set_tick(world, tick);
    predictor->oldest = tick;
    predictor->running = true;

    const tw_prediction *game = &predictor->desc.game;
    if (game->restore)
        game->restore(game->game, was_saved ? state_of(predictor, tick) : NULL, world);
    return keep_frame(predictor, confirmed, err);
}

tw_result tw_predictor_reconcile(tw_predictor *predictor, tw_tick tick, bool tick_is_open,
                                 bool *rolled_back, tw_error *err) {
    if (!tw_reconcile(predictor, tick, tick_is_open, rolled_back)) return tw_no_memory(err);
    if (!*rolled_back) return TW_OK;

    predictor->replay_until = predictor->running ? tw_world_tick(predictor->world) : 0;
    tw_predicted_frame *newest = tw_predictor_frame(predictor, predictor->replay_until);
    predictor->has_replaced = newest != NULL;
    if (newest) {
        tw_predicted_frame spare = predictor->replaced;
        predictor->replaced = *newest;
        *newest = spare;
        predictor->stats.rollbacks++;
    }
    return restore_confirmed(predictor, tick, err);
}

tw_rollback tw_predictor_rollback(tw_predictor *predictor) {
    if (!predictor->has_replaced) return (tw_rollback){0};
    return (tw_rollback){&predictor->replaced,
                         tw_predictor_frame(predictor, tw_world_tick(predictor->world))};
}
