/* Draws the predicted entities: between their last two ticks, and offset by an error that takes up
 * each correction and then fades. The predicted world itself is never smoothed. */
#include "client_state.h"

#include "ecs/apply.h"

enum { DEFAULT_SMOOTHING_MS = 100 };

static tw_figure *find_among(const tw_screen *screen, uint32_t count, tw_entity entity) {
    uint32_t at = tw_seek_entity(screen->figures, count, sizeof(tw_figure), entity);
    return at < count && screen->figures[at].entity == entity ? &screen->figures[at] : NULL;
}

tw_entity tw_figures_translate(const tw_screen *screen, tw_entity entity) {
    if (!tw_is_local(entity)) return entity;
    const tw_figure *figure = find_among(screen, screen->figure_count, entity);
    return figure ? figure->shown : 0;
}

static void forget_errors(tw_client *client, tw_figure *figure) {
    tw_free(&client->allocator, figure->errors, client->layout->packing_count,
            sizeof(tw_value_diff));
    figure->errors = NULL;
}

void tw_figures_clear(tw_client *client) {
    tw_screen *screen = &client->screen;
    while (screen->figure_count) forget_errors(client, &screen->figures[--screen->figure_count]);
}

static bool is_smoothed(tw_sent_field sent) {
    return sent.field->flags & TW_PREDICTED && tw_field_interpolates(sent.field) &&
           !sent.counts_list;
}

/* ---- Corrections ---- */

/* Sets the errors so that `after` is drawn just where `before` was. */
static void absorb_part(const tw_layout *layout, const tw_part *part, const uint32_t *before,
                        const uint32_t *after, tw_value_diff *errors) {
    for (uint32_t i = 0; i < part->packing_count; i++) {
        tw_sent_field sent = tw_part_field(layout, part, i);
        tw_interpolated_value drawn, right;
        if (before && after && is_smoothed(sent) &&
            tw_field_unpack(layout, part, i, before, &drawn) &&
            tw_field_unpack(layout, part, i, after, &right)) {
            tw_field_add(sent.field, &drawn, errors[i]);
            errors[i] = tw_field_diff(sent.field, &right, &drawn);
        } else {
            errors[i] = (tw_value_diff){{0}};
        }
    }
}

static uint32_t teleports_in(const tw_layout *layout, const uint32_t *row) {
    const uint32_t *traits = tw_row_lanes(layout, row, layout->parts);
    return traits ? traits[TW_LANE_TELEPORTS] : 0;
}

static bool absorb(tw_client *client, tw_figure *figure, const uint32_t *before,
                   const uint32_t *after) {
    const tw_layout *layout = client->layout;
    if (teleports_in(layout, before) != teleports_in(layout, after)) {
        forget_errors(client, figure);
        return true;
    }

    if (!figure->errors)
        figure->errors = tw_alloc(&client->allocator, layout->packing_count, sizeof(tw_value_diff));
    if (!figure->errors) return false;

    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if (part->any_flags & TW_PREDICTED)
            absorb_part(layout, part, tw_row_lanes(layout, before, part),
                        tw_row_lanes(layout, after, part), figure->errors + part->first_packing);
    }
    return true;
}

bool tw_figures_correct(tw_client *client, tw_moment *before, tw_moment *after) {
    tw_screen *screen = &client->screen;
    if (screen->figure_count == 0) return true;
    tw_moment_pair(before, after, client->layout);

    bool ok = true;
    for (uint32_t i = 0; i < screen->figure_count; i++) {
        tw_figure *figure = &screen->figures[i];
        const tw_pose *was = tw_moment_find(before, figure->entity);
        const tw_pose *is = was ? tw_moment_find(after, was->twin) : NULL;
        if (!is) continue;

        figure->entity = is->entity;
        ok &= absorb(client, figure, tw_pose_row(before, was), tw_pose_row(after, is));
    }
    tw_sort_by_entity(screen->figures, screen->figure_count, sizeof(tw_figure));
    return ok;
}

/* ---- Who is drawn ---- */

static bool add_figure(tw_client *client, tw_entity entity) {
    tw_screen *screen = &client->screen;
    if (!tw_reserve(&client->allocator, &screen->figures, &screen->figure_capacity,
                    screen->figure_count + 1, sizeof(tw_figure)))
        return false;
    screen->figures[screen->figure_count++] = (tw_figure){.entity = entity, .drawn = true};
    return true;
}

/* One that lives on with no claim is left for the past to take over. */
static void retire(tw_client *client, tw_figure *figure) {
    tw_screen *screen = &client->screen;
    if (tw_is_local(figure->shown) || tw_claims_find(screen, tw_entity_index(figure->shown)))
        tw_apply_despawn(screen->world, figure->shown, TW_DESPAWN_DESTROYED);
    forget_errors(client, figure);
}

static bool cast_figures(tw_client *client, const tw_moment *present) {
    tw_screen *screen = &client->screen;
    uint32_t sorted_count = screen->figure_count;
    for (uint32_t i = 0; i < sorted_count; i++) screen->figures[i].drawn = false;

    for (uint32_t i = 0; i < present->count; i++) {
        tw_entity entity = present->poses[i].entity;
        if (!tw_is_shown_ahead(client, entity)) continue;
        tw_figure *figure = find_among(screen, sorted_count, entity);
        if (figure)
            figure->drawn = true;
        else if (!add_figure(client, entity))
            return false;
    }

    bool added = screen->figure_count > sorted_count;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < screen->figure_count; i++) {
        if (screen->figures[i].drawn)
            screen->figures[kept++] = screen->figures[i];
        else
            retire(client, &screen->figures[i]);
    }
    screen->figure_count = kept;
    if (added) tw_sort_by_entity(screen->figures, kept, sizeof(tw_figure));
    return true;
}

/* Gives each predicted spawn a local id that lasts through rollbacks. It is born with no notice,
 * so that observers hear of it with its components. */
static bool name_stand_ins(tw_screen *screen) {
    for (uint32_t i = 0; i < screen->figure_count; i++) {
        tw_figure *figure = &screen->figures[i];
        if (!tw_is_local(figure->entity) || tw_entity_exists(screen->world, figure->shown))
            continue;
        figure->shown = tw_apply_create(screen->world);
        if (!figure->shown) return false;
    }
    return true;
}

/* ---- Drawing ---- */

/* A copy of the pose's row, with displayed ids in place of predicted ones. */
static const uint32_t *shown_row(tw_client *client, const tw_moment *present, const tw_pose *pose,
                                 tw_entity shown) {
    tw_screen *screen = &client->screen;
    tw_buffer_clear(&screen->row);
    tw_put_bytes(&screen->row, tw_pose_row(present, pose), pose->word_count * sizeof(uint32_t));
    if (screen->row.failed) return NULL;

    uint32_t *row = (void *)screen->row.data;
    row[TW_ROW_GENERATION] = tw_entity_generation(shown);
    tw_entity parent = tw_entity_parent(client->predictor.world, pose->entity);
    if (parent) {
        uint32_t *traits = row + TW_ROW_PRESENCE + client->layout->presence_words;
        parent = tw_figures_translate(screen, parent);
        traits[TW_LANE_PARENT_INDEX] = tw_entity_index(parent);
        traits[TW_LANE_PARENT_GENERATION] = tw_entity_generation(parent);
    }
    return row;
}

static void smooth(const tw_layout *layout, const tw_part *part, tw_value_diff *errors, double fade,
                   uint8_t *value) {
    for (uint32_t i = 0; i < part->packing_count; i++) {
        tw_sent_field sent = tw_part_field(layout, part, i);
        if (!is_smoothed(sent)) continue;
        errors[i] = tw_value_diff_scale(errors[i], fade);
        tw_field_add(sent.field, value + sent.field->offset, errors[i]);
    }
}

/* Fields that are interpolated but not predicted only move when the server says so. They come from
 * the past, as any other entity's do. */
static void finish_values(tw_client *client, tw_figure *figure, tw_entity shown, double fade) {
    const tw_layout *layout = client->layout;
    tw_sample past = tw_display_sample(client, tw_entity_index(shown));
    if (past.row && past.row[TW_ROW_GENERATION] != tw_entity_generation(shown)) past.row = NULL;

    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        void *value = part->any_flags & TW_INTERPOLATED
                          ? tw_get(client->screen.world, shown, part->id)
                          : NULL;
        if (!value) continue;

        if (tw_row_lanes(layout, past.row, part))
            tw_sample_interpolate(layout, &past, part, TW_PREDICTED, value);
        if (figure->errors) smooth(layout, part, figure->errors + part->first_packing, fade, value);
    }
}

static void replace_stand_in(tw_client *client, tw_entity stand_in, tw_entity entity) {
    const tw_prediction *game = &client->desc.prediction;
    if (game->matched) game->matched(game->game, stand_in, entity);
    tw_apply_despawn(client->screen.world, stand_in, TW_DESPAWN_DESTROYED);
}

static tw_result draw_figure(tw_client *client, tw_figure *figure, const tw_moment *present,
                             double fade, tw_error *err) {
    const tw_layout *layout = client->layout;
    tw_world *world = client->screen.world;
    tw_instant now = tw_clock_input(&client->clock);
    const tw_moment *previous = tw_predictor_moment(client, now.tick - 1);
    const tw_pose *pose = tw_moment_find(present, figure->entity);
    const uint32_t *row = tw_pose_row(present, pose);
    const uint32_t *earlier = tw_pose_row(previous, tw_moment_find(previous, figure->entity));
    if (earlier && teleports_in(layout, earlier) != teleports_in(layout, row))
        forget_errors(client, figure);

    tw_entity shown = tw_is_local(figure->entity) ? figure->shown : figure->entity;
    tw_sample sample = tw_sample_make(layout, row, earlier, 1 - now.fraction);
    sample.row = shown_row(client, present, pose, shown);
    if (!sample.row) return tw_no_memory(err);

    tw_result result = tw_sample_apply(world, layout, tw_entity_index(shown), &sample, err);
    if (result != TW_OK) return result;
    if (tw_entity_set_owner(world, shown, pose->owned ? client->player : 0) != TW_OK)
        return tw_no_memory(err);
    finish_values(client, figure, shown, fade);

    if (figure->shown && figure->shown != shown) replace_stand_in(client, figure->shown, shown);
    figure->shown = shown;
    return TW_OK;
}

tw_result tw_figures_draw(tw_client *client, const tw_moment *present, tw_error *err) {
    tw_screen *screen = &client->screen;
    if (!cast_figures(client, present) || !name_stand_ins(screen)) return tw_no_memory(err);

    uint32_t smoothing_ms = client->desc.display.smoothing_ms;
    double elapsed_ms = (double)(client->now_ns - screen->drawn_ns) / TW_MILLISECOND;
    double fade = exp(-elapsed_ms / (smoothing_ms ? smoothing_ms : DEFAULT_SMOOTHING_MS));

    tw_result result = TW_OK;
    for (uint32_t i = 0; result == TW_OK && i < screen->figure_count; i++)
        result = draw_figure(client, &screen->figures[i], present, fade, err);
    return result;
}
