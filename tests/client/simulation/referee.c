/* The systems that only the server runs, and its record of what happened. */
#include "simulation.h"

#include "base/memory.h"

#include <tickwire/rewind.h>

static life *life_of(game *g, tw_entity entity) {
    return &g->lives[((const life_id *)tw_get(g->world, entity, g->types.life))->id];
}

static void judge_place(const game *g, const tw_rewind *seen, tw_entity entity, float drawn,
                        double guessed) {
    tw_transform at;
    place value;
    if (g->setup.is_relative ? !tw_rewind_transform(seen, entity, &at)
                             : !tw_rewind_get(seen, entity, g->types.place, &value))
        return;
    float x = g->setup.is_relative ? transform_x(g, at) : value.at.x;
    /* A speed is only known to within a step for each tick. */
    if (fabsf(x - drawn) > (3 + guessed) * g->setup.step)
        fail_msg("a shot was judged at %f, but drawn at %f", x, drawn);
    g->seen->judged++;
}

static bool is_undisturbed(game *g, tw_entity entity, double since) {
    if (!tw_entity_is_active(g->world, entity)) return false;
    for (; entity; entity = tw_entity_parent(g->world, entity))
        if ((double)life_of(g, entity)->disturbed >= since) return false;
    return true;
}

void judge(const tw_step *step) {
    game *g = step->user;
    for (uint32_t player = 0; player < g->setup.players; player++) {
        const trigger *pulled = tw_player_input(g->world, g->players[player], g->types.trigger);
        tw_entity shooter = tw_player_entity(g->world, g->players[player], g->types.gun);
        if (!shooter || !pulled || !pulled->shot) continue;

        g->fired[player] |= 1u << (pulled->shot - 1);
        shot *aimed = &g->shots[player][pulled->shot - 1];
        aimed->fired = step->tick;
        tw_rewind seen = {.world = g->world, .player = g->players[player]};
        double rewound_ms =
            ((double)step->tick - tw_rewind_tick(&seen)) * 1000 / g->setup.tick_rate;
        if (g->setup.has_outages || rewound_ms >= HISTORY_MS) continue;
        if (aimed->own_is_steady) judge_place(g, &seen, shooter, aimed->own_x, 0);
        if (aimed->target_is_steady &&
            is_undisturbed(g, aimed->target, tw_rewind_tick(&seen) - g->setup.tick_rate))
            judge_place(g, &seen, aimed->target, aimed->target_x, aimed->guessed);
    }
}

static void restamp(game *g, tw_entity entity) {
    uint32_t tick = (uint32_t)tw_world_tick(g->world),
             id = (uint32_t)(life_of(g, entity) - g->lives);
    assert_ok(tw_set(g->world, entity, g->types.stamp, &(stamp){tick, stamp_check(id, tick)}));
}

static tw_entity spawn_walker(game *g) {
    if (g->life_count == FIRST_PELLET_LIFE) return 0;
    place at = {{tw_random_between(&g->random, -4000, -3000), 0}, 0};
    if (g->setup.turns) {
        at.at = tw_vec2_scale(tw_vec2_from_angle(at.at.x / TURN_RADIUS), TURN_RADIUS);
        at.facing = tw_random_between(&g->random, -3, 3);
    }
    tw_entity entity = game_spawn(g, g->world, g->life_count++, at);
    if (game_below(g, 4) == 0) assert_ok(tw_set(g->world, entity, g->types.sway, NULL));
    restamp(g, entity);
    if (g->setup.budget) assert_ok(tw_set(g->world, entity, g->types.noise, NULL));
    return entity;
}

/* One of the server's own entities, and no player's avatar or pellet; or 0. */
static tw_entity pick_walker(game *g) {
    tw_entity entity = tw_entity_at(g->world, game_below(g, g->setup.crowd + 8));
    bool fits = tw_entity_is_active(g->world, entity) && tw_has(g->world, entity, g->types.stamp) &&
                !tw_has(g->world, entity, g->types.gun);
    return fits ? entity : 0;
}

static bool hangs_from_inactive(const game *g, tw_entity entity) {
    while ((entity = tw_entity_parent(g->world, entity)))
        if (!tw_entity_is_active(g->world, entity)) return true;
    return false;
}

static void change_parent(game *g, tw_entity entity) {
    tw_entity parent = game_below(g, 3) ? pick_walker(g) : 0;
    if (game_below(g, 5) == 0) parent = tw_player_entity(g->world, g->players[0], g->types.gun);
    if (game_below(g, 5) == 0) parent = spawn_walker(g);
    if (hangs_from_inactive(g, entity) || hangs_from_inactive(g, parent)) return;
    if (g->setup.is_relative)
        tw_entity_attach(g->world, entity, parent);
    else
        tw_entity_set_parent(g->world, entity, parent);
}

static void pool(game *g, tw_entity entity) {
    tw_entity *slot = &g->resting[game_below(g, 8)];
    if (*slot || (tw_entity_first_child(g->world, entity) && game_below(g, 3))) return;
    assert_ok(tw_entity_set_active(g->world, *slot = entity, false));
    for (tw_entity other = 0; (other = tw_entity_next(g->world, other));)
        if (hangs_from_inactive(g, other)) life_of(g, other)->orphaned = tw_world_tick(g->world);
}

static void reuse_pooled(game *g) {
    for (tw_entity *slot = g->resting; slot < g->resting + 8; slot++) {
        if (!tw_entity_exists(g->world, *slot)) *slot = 0;
        if (!*slot || (!g->is_quiet && game_below(g, 2)) || g->life_count == FIRST_PELLET_LIFE)
            continue;
        life_of(g, *slot)->death = TW_MIN(life_of(g, *slot)->death, tw_world_tick(g->world));
        assert_ok(tw_set(g->world, *slot, g->types.life, &(life_id){g->life_count++}));
        ((place *)tw_get(g->world, *slot, g->types.place))->at.x -= 200;
        if (tw_entity_first_child(g->world, *slot)) assert_ok(tw_entity_teleport(g->world, *slot));
        restamp(g, *slot);
        assert_ok(tw_entity_set_active(g->world, *slot, true));
        *slot = 0;
    }
}

static void emit_mark(game *g, tw_entity subject) {
    if (!subject || g->mark_count == MAX_MARKS) return;
    restamp(g, subject);
    tw_player only_for = game_below(g, 3) ? 0 : g->players[game_below(g, g->setup.players)];
    g->marks[g->mark_count] = (mark_record){tw_world_tick(g->world), only_for,
                                            (uint32_t)(life_of(g, subject) - g->lives)};
    assert_ok(tw_event_emit(g->world, g->types.mark, &(mark){subject, g->mark_count++},
                            only_for ? tw_to_player(only_for) : tw_to_everyone()));
}

static void toggle(game *g, tw_entity entity, tw_type_id type) {
    assert_ok(tw_has(g->world, entity, type) ? tw_unset(g->world, entity, type)
                                             : tw_set(g->world, entity, type, NULL));
}

/* What carries something of a player's is predicted at any distance, so its time may change. */
static void disturb_ancestors(game *g, tw_entity entity) {
    while (g->setup.prediction_radius > 0 && (entity = tw_entity_parent(g->world, entity)))
        life_of(g, entity)->disturbed = tw_world_tick(g->world);
}

/* One may get out in the very tick in which its vehicle teleports or is destroyed. */
static void maybe_drop_rider(game *g, tw_entity vehicle) {
    tw_entity rider = tw_entity_first_child(g->world, vehicle);
    if (!rider || game_below(g, 2) || hangs_from_inactive(g, rider)) return;
    disturb_ancestors(g, rider);
    life_of(g, rider)->disturbed = tw_world_tick(g->world);
    assert_ok(g->setup.is_relative ? tw_entity_attach(g->world, rider, 0)
                                   : tw_entity_set_parent(g->world, rider, 0));
}

static void meddle(game *g) {
    tw_entity entity = pick_walker(g);
    if (!entity) {
        if (tw_entity_count(g->world) < g->setup.crowd + 4) emit_mark(g, spawn_walker(g));
        return;
    }

    life *record = life_of(g, entity);
    tw_tick was_disturbed = record->disturbed;
    record->disturbed = tw_world_tick(g->world);
    uint32_t kind = game_below(g, 12);
    if (kind < 6) disturb_ancestors(g, entity);
    switch (kind) {
    case 0:
        maybe_drop_rider(g, entity);
        assert_ok(tw_entity_destroy(g->world, entity));
        if (game_below(g, 2)) spawn_walker(g);
        return;
    case 1: pool(g, entity); return;
    case 2:
        assert_ok(
            tw_entity_set_owner(g->world, entity, g->players[game_below(g, g->setup.players)]));
        return;
    case 3: assert_ok(tw_entity_set_owner(g->world, entity, 0)); return;
    case 4:
    case 5:
        change_parent(g, entity);
        disturb_ancestors(g, entity);
        return;
    case 6:
        ((place *)tw_get(g->world, entity, g->types.place))->at.x -= 100;
        assert_ok(tw_entity_teleport(g->world, entity));
        maybe_drop_rider(g, entity);
        return;
    case 7: toggle(g, entity, g->types.shared); return;
    case 8:
        toggle(g, entity, g->types.fillers[game_below(g, g->setup.fillers)]);
        restamp(g, entity);
        break;
    case 9: {
        /* A shove to the side, which a shooter cannot predict. On a circle, that is forwards or
         * backwards for its riders. */
        tw_entity shooter =
            tw_player_entity(g->world, g->players[game_below(g, g->setup.players)], g->types.gun);
        if (shooter && !g->setup.turns)
            ((place *)tw_get(g->world, shooter, g->types.place))->at.y += 0.9f;
        break;
    }
    default: emit_mark(g, entity);
    }
    record->disturbed = was_disturbed;
}

static void keep_record(game *g) {
    tw_tick tick = tw_world_tick(g->world);
    for (tw_query q = tw_query_begin(g->world, &(tw_query_desc){.all = {g->types.life}});
         tw_query_next(&q);) {
        life *record = life_of(g, q.entity);
        if (!record->entity)
            *record =
                (life){q.entity, g->world_number, tick, .disturbed = tick, .order = ++g->births};
        record->death = tick + 1;
        if (record->birth < tick && record->parent != tw_entity_parent(g->world, q.entity))
            record->moved = tick;
        record->parent = tw_entity_parent(g->world, q.entity);
        if (hangs_from_inactive(g, q.entity)) record->orphaned = tick;
        for (tw_entity up = q.entity; up; up = tw_entity_parent(g->world, up)) {
            tw_player owner = tw_entity_owner(g->world, up);
            record->was_moved |= life_of(g, up)->moved || life_of(g, up)->was_moved;
            if (up == q.entity && owner) record->had_owners |= UINT64_C(1) << owner;
            record->was_predictable |=
                owner || (g->setup.shares && tw_has(g->world, up, g->types.shared));
        }
    }
}

void referee(const tw_step *step) {
    game *g = step->user;
    for (uint32_t i = 0; i < tw_player_count(g->world); i++) {
        const tw_player_info *player = tw_player_at(g->world, i);
        tw_entity avatar = player->joined ? spawn_walker(g) : 0;
        if (!avatar) continue;
        assert_ok(tw_set(g->world, avatar, g->types.gun, NULL));
        assert_ok(tw_set(g->world, avatar, g->types.sway, NULL));
        if (g->setup.relays) assert_ok(tw_set(g->world, avatar, g->types.shared, NULL));
        assert_ok(tw_entity_set_owner(g->world, avatar, player->id));
    }
    if (step->tick == g->world_start + 1 || tw_entity_count(g->world) == 0)
        for (uint32_t i = 0; i < g->setup.crowd; i++) spawn_walker(g);

    if (!g->is_quiet && game_below(g, g->setup.tick_rate) < g->setup.meddlings) meddle(g);
    reuse_pooled(g);
    for (tw_query q = tw_query_begin(g->world, &(tw_query_desc){.all = {g->types.noise}});
         tw_query_next(&q);)
        for (int i = 0; i < 6; i++)
            ((uint32_t *)tw_get(g->world, q.entity, g->types.noise))[i] = game_below(g, UINT32_MAX);
    keep_record(g);
}
