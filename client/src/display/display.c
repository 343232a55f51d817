#include "client_state.h"

#include "ecs/tick.h"
#include "replication/apply.h"

tw_world *tw_client_displayed(tw_client *client) {
    client->screen.wanted = true;
    return client->screen.world;
}

void tw_display_init(tw_client *client) {
    tw_buffer empty = {.allocator = &client->allocator};
    client->screen =
        (tw_screen){.row = empty, .server_cues = empty, .predicted_cues = empty, .lanes = empty};
}

void tw_display_free(tw_client *client) {
    tw_screen *screen = &client->screen;
    tw_figures_clear(client);
    tw_world_destroy(screen->world);
    tw_free(&client->allocator, screen->figures, screen->figure_capacity, sizeof(tw_figure));
    tw_free(&client->allocator, screen->claims, screen->claim_capacity, sizeof(tw_claim));
    tw_buffer_free(&screen->row);
    tw_buffer_free(&screen->server_cues);
    tw_buffer_free(&screen->predicted_cues);
    tw_buffer_free(&screen->lanes);
}

void tw_display_restart(tw_client *client) {
    tw_screen *screen = &client->screen;
    tw_figures_clear(client);
    screen->claim_count = 0;
    tw_buffer_clear(&screen->server_cues);
    tw_buffer_clear(&screen->predicted_cues);
    tw_world_clear(screen->world);
}

/* An entity goes on as it was going, for a limited time. If others' news keeps coming, it has
 * probably stopped, so it then eases back to where it was last seen. */
static tw_sample extrapolate(const tw_client *client, uint32_t index, const tw_entity_state *last,
                             double ticks_since) {
    double limit = client->clock.limits.extrapolation;
    double ticks = fmin(ticks_since, 2 * limit - ticks_since);

    tw_entity_state earlier;
    if (ticks <= 0 || last->tick == 0 ||
        !tw_receiver_at_or_before(client->receiver, index, last->tick - 1, &earlier))
        return (tw_sample){.row = last->row};
    return tw_sample_make(client->layout, last->row, earlier.row,
                          -ticks / (double)(last->tick - earlier.tick));
}

/* Also gives the sighting at or before the shown time, which is zeroed if there is none. */
static tw_sample sample_index(const tw_client *client, uint32_t index, tw_entity_state *before) {
    tw_instant shown = client->shown;
    *before = (tw_entity_state){0};
    if (!tw_receiver_at_or_before(client->receiver, index, shown.tick, before) || !before->row)
        return (tw_sample){0};

    tw_entity_state after;
    double ticks_since = tw_instant_since(shown, before->tick);
    if (!tw_receiver_after(client->receiver, index, shown.tick, &after))
        return extrapolate(client, index, before, ticks_since);
    return tw_sample_make(client->layout, before->row, after.row,
                          ticks_since / (double)(after.tick - before->tick));
}

tw_sample tw_display_sample(const tw_client *client, uint32_t index) {
    tw_entity_state before;
    return sample_index(client, index, &before);
}

static tw_result show_index(tw_client *client, uint32_t index, tw_error *err) {
    tw_world *world = client->screen.world;
    tw_entity_state seen;
    tw_sample sample = sample_index(client, index, &seen);
    tw_entity entity = sample.row ? tw_entity_make(index, sample.row[TW_ROW_GENERATION]) : 0;

    const tw_claim *claim = tw_claims_find(&client->screen, index);
    if (claim && tw_entity_exists(world, claim->entity)) return TW_OK;
    if (!entity || (claim && claim->entity == entity)) {
        tw_apply_absence(world, index, seen.left_view);
        return TW_OK;
    }

    tw_result result = tw_sample_apply(world, client->layout, index, &sample, err);
    if (result == TW_OK && tw_entity_set_owner(world, entity, seen.owned ? client->player : 0))
        return tw_no_memory(err);
    return result;
}

/* Visits the receiver's indices and the display's together: after a stall, the receiver has
 * forgotten some that are still displayed. */
static tw_result show_past(tw_client *client, tw_error *err) {
    tw_result result = TW_OK;
    for (uint32_t from = 0; result == TW_OK;) {
        uint32_t index = from;
        if (!tw_receiver_next_index(client->receiver, &index)) index = TW_LOCAL_INDEX;
        tw_entity displayed =
            tw_entity_next(client->screen.world, from ? tw_entity_make(from - 1, 1) : 0);
        if (displayed) index = TW_MIN(index, tw_entity_index(displayed));
        if (index >= TW_LOCAL_INDEX) break;

        result = show_index(client, index, err);
        from = index + 1;
    }
    return result;
}

static tw_result draw(tw_client *client, tw_error *err) {
    const tw_moment *present = tw_predictor_moment(client, tw_clock_input(&client->clock).tick);
    if (present && !tw_claims_update(client, present)) return tw_no_memory(err);

    tw_result result = present ? tw_figures_draw(client, present, err) : TW_OK;
    if (result == TW_OK) result = show_past(client, err);
    if (result == TW_OK && !tw_cues_post(client, client->shown.tick)) result = tw_no_memory(err);
    return result;
}

/* A frame is a tick to the displayed world: it clears the events and tells the observers. */
tw_result tw_display_update(tw_client *client, tw_error *err) {
    tw_screen *screen = &client->screen;
    if (!screen->wanted || !screen->world) return TW_OK;

    tw_result result = TW_OK;
    tw_world_begin_tick(screen->world);
    tw_world_set_tick(screen->world, client->shown.tick);
    if (client->state == TW_CLIENT_PLAYING && client->clock.running && !client->play_failed)
        result = draw(client, err);
    if (client->state == TW_CLIENT_ENDED) tw_cues_post(client, UINT64_MAX);
    tw_world_end_tick(screen->world);

    screen->drawn_ns = client->now_ns;
    return result;
}
