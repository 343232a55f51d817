#include "rewind_times.h"

#include "ecs/pose.h"
#include "ecs/tick.h"
#include "replication/scene.h"

static tw_past_instant find_instant(const tw_server *server, tw_tick now, double wanted) {
    double most_ticks =
        (double)server->desc.history_ms * server->desc.tick_rate * TW_MILLISECOND / TW_SECOND;
    double tick = fmax(wanted, fmax((double)now - most_ticks, 0));
    const tw_frame *before =
        tick < (double)now ? tw_history_at(server->history, (tw_tick)tick) : NULL;
    if (!before) return (tw_past_instant){.tick = (double)now};

    const tw_frame *after = tw_history_after(server->history, before);
    tw_tick from = tw_frame_tick(before);
    double span = after ? (double)(tw_frame_tick(after) - from) : 1;
    return (tw_past_instant){before, after, tick, (tick - (double)from) / span};
}

tw_past tw_find_past(const tw_rewind *rewind) {
    tw_tick now = tw_world_tick(rewind->world);
    tw_past then = {.rewind = rewind, .shown.tick = (double)now};
    const tw_server *server = tw_world_server(rewind->world);
    const tw_player_info *player = tw_player_find(rewind->world, rewind->player);
    if (!server || !player) return then;

    then.shown = find_instant(server, now, player->shown_tick);
    if (!then.shown.before) return then;

    const tw_player_slot *slot = tw_slot_find(&server->players, player->id);
    then.server = server;
    then.view = slot && tw_playing_session(slot) ? &slot->session->view : NULL;
    if (player->predicted_tick > 0) {
        then.predicted = find_instant(server, now, player->predicted_tick);
        then.lead = then.predicted.tick - then.shown.tick;
    }
    return then;
}

double tw_part_left(const tw_past *then, tw_tick tick) {
    double least = (double)then->server->desc.tick_rate * TW_DEFAULT_SMOOTHING_MS / 1000;
    double ticks = fmax(2 * then->lead, least);
    return fmax(fmin(1 - (then->shown.tick - (double)tick) / ticks, 1), 0);
}

/* How far it was drawn from the shown time to the predicted one, from 0 to 1. */
static double part_ahead(const tw_past *then, const tw_node *node, bool is_predicted) {
    const tw_view *view = then->view;
    double part = is_predicted;
    for (uint64_t age = 1; age <= TW_MIN(view->handover_count, TW_KEPT_HANDOVERS); age++) {
        const tw_handover *handover =
            &view->handovers[(view->handover_count - age) % TW_KEPT_HANDOVERS];
        double left = tw_part_left(then, handover->tick);
        if (left == 0) break;
        if (handover->entity == node->entity && handover->teleports == node->teleports)
            part += handover->is_to_predicted ? -left : left;
    }
    return fmin(fmax(part, 0), 1);
}

tw_past tw_past_of(const tw_past *then, tw_entity entity) {
    const tw_world *world = then->rewind->world;
    tw_past own = *then;
    if (!then->view || !then->view->handover_count || !then->predicted.before) return own;

    const tw_node *root = NULL;
    for (int depth = 0; entity && depth <= TW_MAX_ATTACHMENT_DEPTH; depth++) {
        if (tw_entity_owner(world, entity) == then->rewind->player) return own;
        root = tw_node_of(&then->server->aoi, entity);
        entity = tw_entity_parent(world, entity);
    }
    if (!root) return own;

    bool is_predicted = tw_view_predicts(then->view, root->entity);
    double part = part_ahead(then, root, is_predicted);
    if (part == is_predicted) return own;
    own.is_passing = true;
    own.predicted =
        find_instant(then->server, tw_world_tick(world), then->shown.tick + part * then->lead);
    return own;
}

static bool predicts(const tw_past *then, tw_entity entity) {
    const tw_node *node = tw_node_of(&then->server->aoi, entity);
    if (then->view) {
        bool is_listed = tw_view_predicts(then->view, entity);
        if (then->is_passing && node ? part_ahead(then, node, is_listed) > 0 : is_listed)
            return true;
    }
    if (tw_entity_owner(then->rewind->world, entity) != then->rewind->player) return false;
    return !node || node->predicted;
}

/* Whether the shown tick is from before it got its present parent. */
static bool has_yet_to_board(const tw_past *then, tw_entity entity) {
    return then->shown.tick < (double)tw_reparenting_of(&then->server->aoi, entity).tick &&
           tw_entity_owner(then->rewind->world, entity) != then->rewind->player;
}

tw_drawn tw_how_drawn(const tw_past *then, tw_entity entity) {
    const tw_world *world = then->rewind->world;
    tw_drawn how = {.entity = entity};
    bool trails = false;
    for (int depth = 0; entity && depth <= TW_MAX_ATTACHMENT_DEPTH; depth++) {
        bool predicted = predicts(then, entity);
        tw_entity parent = tw_entity_parent(world, entity);
        how.is_predicted |= predicted && !trails;
        how.in_parents_time = !predicted;
        trails |= parent && (tw_is_passenger(world, entity, then->rewind->player) ||
                             has_yet_to_board(then, entity));
        entity = parent;
    }
    how.is_current = how.is_predicted || tw_entity_owner(world, how.entity) == then->rewind->player;
    return how;
}

const tw_past_instant *tw_instant_for(const tw_past *then, const tw_drawn *how, uint32_t flags) {
    if (flags & TW_SERVER_ONLY) return NULL;
    if (!how->is_current) return &then->shown;
    if (!(flags & TW_INTERPOLATED)) return NULL;

    bool is_absolute = (flags & (TW_POSITION | TW_RELATIVE)) == TW_POSITION;
    if (!(flags & TW_PREDICTED) || (is_absolute && how->in_parents_time)) return &then->shown;
    return then->predicted.before ? &then->predicted : NULL;
}

bool tw_is_passing_rider(const tw_past *then, tw_entity entity) {
    const uint32_t needed = TW_RELATIVE | TW_INTERPOLATED;
    tw_tick tick = tw_reparenting_of(&then->server->aoi, entity).tick;
    tw_local_pose local;
    return tick && then->predicted.before && then->shown.tick >= (double)tick &&
           tw_part_left(then, tick) > 0 && !predicts(then, entity) &&
           tw_world_local_pose(then->rewind->world, entity, &local) && local.position &&
           (local.position->axes[0]->flags & needed) == needed;
}
