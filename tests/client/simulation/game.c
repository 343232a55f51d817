/* A seed's schema and rules, and the server's record of what happened. */
#include "simulation.h"

#include "base/memory.h"

#include <tickwire/rewind.h>
#include <tickwire/transform.h>

#define PICK(g, ...)                                                                               \
    ((const double[]){                                                                             \
        __VA_ARGS__}[below((g), sizeof((const double[]){__VA_ARGS__}) / sizeof(double))])

/* Of a world that turns: the distance at which an entity goes at the seed's speed. */
static const float radius = 3500;

static uint32_t below(game *g, size_t limit) {
    return tw_random_below(&g->random, (uint32_t)limit);
}

static void choose_setup(game *g) {
    setup *s = &g->setup;
    s->tick_rate = (uint32_t)PICK(g, 20, 30, 30, 60, 60, 60, 128);
    s->send_rate = s->tick_rate / (uint32_t)PICK(g, 1, 1, 1, 2, 3, 5);
    s->players = 1 + (below(g, 3) == 0);
    s->has_spectator = below(g, 6) == 0;
    s->crowd = 4 + below(g, 14);
    s->fillers = (uint32_t)PICK(g, 1, 3, 8, 8, 40, MAX_FILLERS);
    s->is_relative = below(g, 2);
    s->turns = s->is_relative && below(g, 2);
    s->shares = below(g, 3) == 0;
    s->relays = s->shares && below(g, 3);
    s->relays_shots = s->relays && below(g, 2);
    if (s->relays) s->players = MAX_PLAYERS;
    s->meddlings = 14;
    s->records = below(g, 5) == 0;
    s->seconds = 4;
    s->prediction_radius = s->shares && s->crowd % 2 ? 300 : 0;
    s->step = s->turns ? 0.01f : (float)PICK(g, 0.015625, 0.01, 0.05);
    s->speed = s->step * tw_random_between(&g->random, 30, 60);

    s->link.latency_ms = PICK(g, 0, 30, 80, 150, 300);
    uint32_t kind = below(g, 6);
    s->is_punctual = kind < 2;
    s->has_outages = kind == 5;
    if (kind == 2 || (kind > 2 && below(g, 3) == 0))
        s->budget = 2000 + s->send_rate * (110 + below(g, 150));
    if (kind < 3) return;
    s->link.jitter_ms = PICK(g, 0, 10, 40);
    s->link.loss_percent = PICK(g, 0, 2, 5, 10);
    s->link.burst_length = PICK(g, 0, 0, 3);
    s->link.reorder_percent = PICK(g, 0, 5);
    s->link.duplicate_percent = PICK(g, 0, 5);
}

/* The game's own types are shuffled in among the fillers. */
static void make_schema(game *g) {
    const setup *s = &g->setup;
    enum { OWN = 12, LINE = 200 };
    char lines[OWN + MAX_FILLERS][LINE] = {
        "",
        "component Life { u32 id }",
        "component Stamp { u32 tick  u32 check }",
        "component Gun [predicted] { u32 shots }",
        "component Fuse [predicted] { u32 ticks  u32 owned_ticks }",
        "",
        "component Noise { u32 words[6] }",
        "",
        "event Mark { entity subject  u32 number }",
        "event Bang { f32 y  u32 shot }",
        "component Sway [predicted, interpolated] { f32 by [min = -4e3, max = 4e3, step = 0.01] }"};
    snprintf(lines[0], LINE,
             "component Place [predicted, interpolated] { vec2 at [min = -8192, max = 8192, step = "
             "%g%s] %s }",
             s->step, s->is_relative ? ", position, relative" : "",
             s->turns ? "angle facing [rotation, bits = 24]" : "f32 facing [server_only]");
    snprintf(lines[7], LINE, "input Trigger%s { u32 shot [max = 255, momentary] }",
             s->relays_shots ? " [relayed]" : "");
    snprintf(lines[11], LINE, "input Pad%s { i8 steer }", s->relays ? " [relayed]" : "");
    snprintf(lines[5], LINE, "tag Shared%s", s->shares ? " [predicted_by_all]" : "");
    static const char *const fillers[] = {
        "tag F%u", "component F%u { u8 a  string b [max = 9] }",
        "component F%u [interpolated] { i32 a  quat b  f64 c[..2] }",
        ("component F%u [predicted] { angle a [interpolated]  f64 b [min = -1, max = 1, step = "
         "0.3, "
         "default = 0.1] }"),
        "component F%u [owner_only] { u16 a }"};
    for (uint32_t i = 0; i < s->fillers; i++) {
        const char *form = fillers[below(g, 5)], *gap = strchr(form, '%');
        snprintf(lines[OWN + i], LINE, "%.*s%u%s", (int)(gap - form), form, i, gap + 2);
    }

    char text[sizeof lines];
    size_t size = 0;
    for (uint32_t left = OWN + s->fillers; left > 0; left--) {
        char *line = lines[below(g, left)];
        size += (size_t)snprintf(text + size, sizeof text - size, "%s\n", line);
        memmove(line, lines[left - 1], LINE);
    }
    tw_error err;
    if (tw_schema_parse(text, size, "seeded", NULL, &g->schema, &err)) fail_msg("%s", err.message);

    static const char *const names[OWN] = {"Place", "Life",    "Stamp", "Gun",  "Fuse", "Shared",
                                           "Noise", "Trigger", "Mark",  "Bang", "Sway", "Pad"};
    types *t = &g->types;
    tw_type_id *ids[OWN] = {&t->place, &t->life,    &t->stamp, &t->gun,  &t->fuse, &t->shared,
                            &t->noise, &t->trigger, &t->mark,  &t->bang, &t->sway, &t->pad};
    for (int i = 0; i < OWN; i++) *ids[i] = tw_schema_find(g->schema, names[i]);
    for (uint32_t i = 0; i < s->fillers; i++) {
        snprintf(text, sizeof text, "F%u", i);
        t->fillers[i] = tw_schema_find(g->schema, text);
    }
}

uint32_t stamp_check(uint32_t id, uint32_t tick) {
    return id * 2654435761u ^ tick * 40503u;
}

static float x_of(const game *g, tw_transform at) {
    return g->setup.turns ? radius * atan2f(at.position.y, at.position.x) : at.position.x;
}

float world_x(const game *g, const tw_world *world, tw_entity entity) {
    if (!g->setup.is_relative) return ((const place *)tw_get(world, entity, g->types.place))->at.x;
    tw_transform at;
    assert_true(tw_entity_transform(world, entity, &at));
    return x_of(g, at);
}

float world_facing(const game *g, const tw_world *world, tw_entity entity) {
    tw_transform at;
    if (!g->setup.turns) return 0;
    assert_true(tw_entity_transform(world, entity, &at));
    return tw_transform_angle(at);
}

float turn_between(float facing, float later) {
    return radius * tw_angle_difference(facing, later);
}

/* ---- Predicted systems ---- */

static void advance(const game *g, place *p) {
    if (!g->setup.turns) {
        p->at.x += g->setup.speed;
        return;
    }
    float turn = g->setup.speed / radius, fall = turn * turn / 2;
    p->at.x -= p->at.y * turn + p->at.x * fall;
    p->at.y += p->at.x * turn + p->at.y * fall;
    p->facing = tw_angle_wrap(p->facing + turn);
}

static void move(const tw_step *step) {
    const game *g = step->user;
    for (tw_query q = tw_step_query(step, &(tw_query_desc){.all = {g->types.place}});
         tw_query_next(&q);)
        if (!g->setup.is_relative || !tw_entity_parent(step->world, q.entity))
            advance(g, tw_get(step->world, q.entity, g->types.place));
}

static void swing(const tw_step *step) {
    const game *g = step->user;
    for (tw_query q = tw_step_query(step, &(tw_query_desc){.all = {g->types.sway}});
         tw_query_next(&q);) {
        tw_tick phase = step->tick + 7 * (tw_tick)tw_entity_index(q.entity);
        int way = phase / g->setup.tick_rate % 2 ? 1 : -1;
        if (tw_has(step->world, q.entity, g->types.gun)) {
            const pad *held =
                tw_player_input(step->world, tw_entity_owner(step->world, q.entity), g->types.pad);
            way = held && held->steer < 0 ? -1 : 1;
        }
        ((sway *)tw_get(step->world, q.entity, g->types.sway))->by += (float)way * SWAY_SPEED;
    }
}

static void burn(const tw_step *step) {
    const game *g = step->user;
    for (tw_query q = tw_step_query(step, &(tw_query_desc){.all = {g->types.fuse}});
         tw_query_next(&q);) {
        fuse *f = tw_get(step->world, q.entity, g->types.fuse);
        if (f->owned_ticks && --f->owned_ticks == 0)
            assert_ok(tw_entity_set_owner(step->world, q.entity, 0));
        if (--f->ticks == 0) assert_ok(tw_entity_destroy(step->world, q.entity));
    }
}

static tw_entity spawn(const game *g, tw_world *world, uint32_t id, place at) {
    tw_entity entity = tw_entity_create(world);
    assert_ok(tw_set(world, entity, g->types.place, &at));
    assert_ok(tw_set(world, entity, g->types.life, &(life_id){id}));
    return entity;
}

static void spawn_pellets(const game *g, tw_world *world, tw_entity shooter, uint32_t player,
                          uint32_t number) {
    uint64_t random = number * 977 + player;
    uint32_t first = FIRST_PELLET_LIFE + (player * MAX_SHOTS + number) * SPAWNS_PER_SHOT;
    place at = *(const place *)tw_get(world, shooter, g->types.place);
    for (uint32_t i = 0, count = 1 + tw_random_below(&random, 3); i < count; i++) {
        tw_entity pellet =
            spawn(g, world, first + i, (place){{at.at.x, at.at.y + (float)i}, at.facing});
        fuse f = {
            2 + tw_random_below(&random, 1 + (g->setup.tick_rate >> tw_random_below(&random, 3))),
            0};
        /* Some are thrown: given away once the client has had them confirmed. */
        if (g->setup.is_punctual && tw_random_below(&random, 4) == 0)
            f.owned_ticks =
                3 + g->setup.tick_rate / 5 + 4 * g->setup.tick_rate / g->setup.send_rate;
        assert_ok(tw_set(world, pellet, g->types.fuse, &f));
        assert_ok(tw_entity_set_owner(world, pellet, tw_entity_owner(world, shooter)));
        if (i > 0 || number % 2) continue;

        tw_entity child =
            spawn(g, world, first + 3, g->setup.is_relative ? (place){{0, 1}, 1} : at);
        assert_ok(tw_entity_set_parent(world, child, pellet));
    }
}

static void shoot(const tw_step *step) {
    const game *g = step->user;
    for (uint32_t player = 0; player < g->setup.players; player++) {
        const trigger *pulled = tw_player_input(step->world, g->players[player], g->types.trigger);
        tw_entity shooter = tw_player_entity(step->world, g->players[player], g->types.gun);
        if (!shooter || !pulled || !pulled->shot) continue;

        uint32_t number = pulled->shot - 1;
        ((gun *)tw_get(step->world, shooter, g->types.gun))->shots++;
        spawn_pellets(g, step->world, shooter, player, number);
        bang value = {((const place *)tw_get(step->world, shooter, g->types.place))->at.y,
                      player * MAX_SHOTS + number};
        assert_ok(tw_event_emit(step->world, g->types.bang, &value, tw_to_viewers(shooter, 0)));
    }
}

/* ---- The server's own systems ---- */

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
    float x = g->setup.is_relative ? x_of(g, at) : value.at.x;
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

static void judge(const tw_step *step) {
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
        at.at = tw_vec2_scale(tw_vec2_from_angle(at.at.x / radius), radius);
        at.facing = tw_random_between(&g->random, -3, 3);
    }
    tw_entity entity = spawn(g, g->world, g->life_count++, at);
    if (below(g, 4) == 0) assert_ok(tw_set(g->world, entity, g->types.sway, NULL));
    restamp(g, entity);
    if (g->setup.budget) assert_ok(tw_set(g->world, entity, g->types.noise, NULL));
    return entity;
}

/* One of the server's own entities, and no player's avatar or pellet; or 0. */
static tw_entity pick_walker(game *g) {
    tw_entity entity = tw_entity_at(g->world, below(g, g->setup.crowd + 8));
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
    tw_entity parent = below(g, 3) ? pick_walker(g) : 0;
    if (below(g, 5) == 0) parent = tw_player_entity(g->world, g->players[0], g->types.gun);
    if (below(g, 5) == 0) parent = spawn_walker(g);
    if (hangs_from_inactive(g, entity) || hangs_from_inactive(g, parent)) return;
    if (g->setup.is_relative)
        tw_entity_attach(g->world, entity, parent);
    else
        tw_entity_set_parent(g->world, entity, parent);
}

static void pool(game *g, tw_entity entity) {
    tw_entity *slot = &g->resting[below(g, 8)];
    if (*slot || (tw_entity_first_child(g->world, entity) && below(g, 3))) return;
    assert_ok(tw_entity_set_active(g->world, *slot = entity, false));
    for (tw_entity other = 0; (other = tw_entity_next(g->world, other));)
        if (hangs_from_inactive(g, other)) life_of(g, other)->orphaned = tw_world_tick(g->world);
}

static void reuse_pooled(game *g) {
    for (tw_entity *slot = g->resting; slot < g->resting + 8; slot++) {
        if (!tw_entity_exists(g->world, *slot)) *slot = 0;
        if (!*slot || (!g->is_quiet && below(g, 2)) || g->life_count == FIRST_PELLET_LIFE) continue;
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
    tw_player only_for = below(g, 3) ? 0 : g->players[below(g, g->setup.players)];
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
    if (!rider || below(g, 2) || hangs_from_inactive(g, rider)) return;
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
    uint32_t kind = below(g, 12);
    if (kind < 6) disturb_ancestors(g, entity);
    switch (kind) {
    case 0:
        maybe_drop_rider(g, entity);
        assert_ok(tw_entity_destroy(g->world, entity));
        if (below(g, 2)) spawn_walker(g);
        return;
    case 1: pool(g, entity); return;
    case 2:
        assert_ok(tw_entity_set_owner(g->world, entity, g->players[below(g, g->setup.players)]));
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
        toggle(g, entity, g->types.fillers[below(g, g->setup.fillers)]);
        restamp(g, entity);
        break;
    case 9: {
        /* A shove to the side, which a shooter cannot predict. On a circle, that is forwards or
         * backwards for its riders. */
        tw_entity shooter =
            tw_player_entity(g->world, g->players[below(g, g->setup.players)], g->types.gun);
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

static void referee(const tw_step *step) {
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

    if (!g->is_quiet && below(g, g->setup.tick_rate) < g->setup.meddlings) meddle(g);
    reuse_pooled(g);
    for (tw_query q = tw_query_begin(g->world, &(tw_query_desc){.all = {g->types.noise}});
         tw_query_next(&q);)
        for (int i = 0; i < 6; i++)
            ((uint32_t *)tw_get(g->world, q.entity, g->types.noise))[i] = below(g, UINT32_MAX);
    keep_record(g);
}

void game_new_world(game *g) {
    g->world_start = g->world ? tw_world_tick(g->world) : 0;
    g->world_number++;
    memset(g->resting, 0, sizeof g->resting);
    assert_ok(tw_world_create(&(tw_world_desc){.schema = g->schema}, &g->world, NULL));
}

void game_start(game *g, uint64_t seed, coverage *seen) {
    *g = (game){.random = seed, .life_count = 1, .seen = seen};
    choose_setup(g);
    make_schema(g);
    game_new_world(g);

    const tw_system_desc systems[] = {{"judge", judge, .user = g},
                                      {"move", move, .user = g, .predicted = true},
                                      {"swing", swing, .user = g, .predicted = true},
                                      {"burn", burn, .user = g, .predicted = true},
                                      {"shoot", shoot, .user = g, .predicted = true},
                                      {"referee", referee, .user = g},
                                      {0}};
    assert_ok(tw_schedule_create(NULL, &g->schedule, NULL));
    assert_ok(tw_schedule_add_all(g->schedule, systems, NULL));
}

void game_end(game *g) {
    tw_world_destroy(g->world);
    tw_schedule_destroy(g->schedule);
    tw_schema_destroy(g->schema);
}
