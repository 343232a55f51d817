/* The public calls of <tickwire/interest.h>. */
#include "server_state.h"

#include <inttypes.h>

_Static_assert(TW_SEEN_WITH + 1 == TW_SEEN_COUNT, "a save must take every tw_seen");

static tw_result require_entity(const tw_server *server, tw_entity entity, tw_error *err) {
    if (tw_entity_exists(server->desc.world, entity) && tw_entity_index(entity) < TW_LOCAL_INDEX)
        return TW_OK;
    return tw_fail(err, TW_ERR_NOT_FOUND, "there is no entity %" PRIu32 ":%" PRIu32,
                   tw_entity_index(entity), tw_entity_generation(entity));
}

tw_result tw_server_set_visibility(tw_server *server, tw_entity entity,
                                   const tw_visibility *visibility, tw_error *err) {
    tw_visibility choice = visibility ? *visibility : (tw_visibility){0};
    if ((uint32_t)choice.seen > TW_SEEN_WITH)
        return tw_fail(err, TW_ERR_ARGUMENT, "%d is no tw_seen", (int)choice.seen);

    tw_result result = require_entity(server, entity, err);
    if (result != TW_OK) return result;

    tw_stored_visibility stored = {choice.with, choice.group, choice.priority,
                                   (uint8_t)choice.seen};
    return tw_aoi_grid_set_visibility(&server->aoi, server->desc.world, entity, stored, err);
}

tw_result tw_server_set_viewpoint(tw_server *server, tw_player player, tw_entity entity,
                                  tw_error *err) {
    tw_player_slot *slot;
    tw_result result = tw_slot_require(&server->players, player, &slot, err);
    if (result == TW_OK && entity) result = require_entity(server, entity, err);
    if (result == TW_OK) slot->viewer.chosen_viewpoint = entity;
    return result;
}

tw_result tw_server_set_groups(tw_server *server, tw_player player, const uint32_t *groups,
                               uint32_t count, tw_error *err) {
    tw_player_slot *slot;
    tw_result result = tw_slot_require(&server->players, player, &slot, err);
    if (result != TW_OK) return result;
    if (count > TW_MAX_GROUPS)
        return tw_fail(err, TW_ERR_LIMIT, "a player can be in %d groups, not %" PRIu32,
                       TW_MAX_GROUPS, count);

    bool changed = count != slot->viewer.group_count;
    for (uint32_t i = 0; i < count; i++) {
        changed |= slot->viewer.groups[i] != groups[i];
        slot->viewer.groups[i] = groups[i];
    }
    slot->viewer.group_count = count;
    if (changed && slot->session) slot->session->view.incremental = false;
    return TW_OK;
}

void tw_server_set_max_view(tw_server *server, uint32_t max_view) {
    if (max_view == server->aoi.settings.max_view) return;
    server->aoi.settings.max_view = max_view;
    for (uint32_t i = 0; i < server->players.count; i++) {
        tw_session *session = server->players.by_id[i]->session;
        if (!session) continue;
        session->view.incremental = false;
        session->view.limit = (tw_view_limit){0};
    }
}

bool tw_server_sees(const tw_server *server, tw_player player, tw_entity entity) {
    const tw_player_slot *slot = tw_slot_find(&server->players, player);
    return slot && tw_playing_session(slot) &&
           tw_view_holds(&slot->session->view, &server->aoi, entity);
}
