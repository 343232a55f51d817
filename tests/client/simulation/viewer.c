/* The promises for the displayed world, checked in each frame against the server's record. Where
 * one yields, docs/prediction.md says so too. */
#include "simulation.h"

#include "base/memory.h"

#include <inttypes.h>
#include <tickwire/transform.h>

#define REQUIRE(v, holds, id, what)                                                                \
    do {                                                                                           \
        if (!(holds))                                                                              \
            fail_msg("viewer %d, frame %" PRIu64 ", shown tick %.2f, number %u: %s", (v)->number,  \
                     (v)->frame, (v)->shown, (id), (what));                                        \
    } while (0)

enum { UPDATES_TO_EXTRAPOLATE = 3 };

static uint32_t id_of(const viewer *v, tw_entity entity) {
    const life_id *value = tw_get(v->displayed, entity, v->game->types.life);
    return value ? value->id : 0;
}

/* A pooled entity may be in another life there than in the displayed world. */
static bool has_life(const viewer *v, const tw_world *world, tw_entity entity) {
    const life_id *value = tw_get(world, entity, v->game->types.life);
    return value && value->id == id_of(v, entity);
}

static tw_player player_of(const viewer *v) {
    return v->number >= 0 ? v->game->players[v->number] : 0;
}

static bool is_own_pellet(const viewer *v, uint32_t id) {
    return id >= FIRST_PELLET_LIFE &&
           (int)((id - FIRST_PELLET_LIFE) / (MAX_SHOTS * SPAWNS_PER_SHOT)) == v->number;
}

/* Whether the server has failed to fire a shot in the tick for which the viewer predicted it. */
static bool was_late(const viewer *v, uint32_t number) {
    const shot *aimed = &v->game->shots[v->number][number];
    return aimed->predicted && aimed->predicted <= tw_world_tick(v->game->world) &&
           aimed->fired != aimed->predicted;
}

static bool is_late_pellet(const viewer *v, uint32_t id) {
    return is_own_pellet(v, id) &&
           was_late(v, (id - FIRST_PELLET_LIFE) / SPAWNS_PER_SHOT % MAX_SHOTS);
}

/* Late presses may change places, and their spawns are matched in order. */
static bool may_stand_for(const viewer *v, uint32_t id, uint32_t other) {
    return id == other || (is_own_pellet(v, id) && is_own_pellet(v, other) &&
                           (is_late_pellet(v, id) || is_late_pellet(v, other)));
}

/* Whether it may be hidden for the sake of an inactive ancestor, or lately was. */
static bool is_orphaned(const viewer *v, uint32_t id) {
    tw_tick last = v->game->lives[id].orphaned;
    return last && v->shown < (double)last + 2 * v->game->setup.tick_rate;
}

static bool is_predicted(const viewer *v, tw_entity entity) {
    return v->number >= 0 && (tw_entity_index(entity) >= TW_LOCAL_INDEX ||
                              has_life(v, tw_client_predicted(v->client), entity));
}

static double snapshot_interval(const viewer *v) {
    return ceil((double)v->game->setup.tick_rate / v->game->setup.send_rate);
}

static bool has_every_snapshot(const viewer *v) {
    return v->game->setup.is_punctual || !v->client;
}

static bool is_starved(const viewer *v) {
    return v->client && v->shown > (double)tw_world_tick(tw_client_mirror(v->client));
}

/* ---- Observers: each entity gets a local child, as for its sprite ---- */

static void on_life(void *user, const tw_observation *seen) {
    viewer *v = user;
    if (seen->what == TW_ON_REMOVE) {
        v->spawns--;
        return;
    }
    v->spawns++;
    tw_entity sprite = tw_entity_create(seen->world);
    assert_ok(tw_set(seen->world, sprite, v->sprite, seen->value));
    assert_ok(tw_entity_set_parent(seen->world, sprite, seen->entity));
}

void viewer_start(viewer *v, game *g, tw_world *displayed) {
    v->game = g;
    v->displayed = displayed;
    assert_ok(tw_component_register(
        displayed, &(tw_component_desc){"Sprite", .size = sizeof(life_id)}, &v->sprite, NULL));
    tw_observer_desc observer = {TW_ON_ADD | TW_ON_REMOVE, g->types.life, on_life, .user = v};
    assert_ok(tw_observer_add(displayed, &observer, NULL));
}

/* A sprite is made once, so one of another life shows that observers missed a spawn. */
static void check_sprites(const viewer *v, uint32_t count) {
    uint32_t sprites = 0;
    for (tw_query q = tw_query_begin(v->displayed, &(tw_query_desc){.all = {v->sprite}});
         tw_query_next(&q); sprites++) {
        uint32_t id = ((const life_id *)tw_get(v->displayed, q.entity, v->sprite))->id;
        REQUIRE(v, may_stand_for(v, id, id_of(v, tw_entity_parent(v->displayed, q.entity))), id,
                "a local child has outlived its parent's life");
    }
    REQUIRE(v, sprites == count && v->spawns == count, count,
            "observers have missed a spawn or a despawn");
    REQUIRE(v, tw_entity_count(v->displayed) == 2 * count, count,
            "there is an entity with no components");
}

void viewer_check_match(viewer *v, tw_entity stand_in, tw_entity entity) {
    uint32_t id = id_of(v, entity);
    tw_entity sprite = tw_entity_first_child(v->displayed, stand_in);
    while (sprite && !tw_has(v->displayed, sprite, v->sprite))
        sprite = tw_entity_next_sibling(v->displayed, sprite);
    uint32_t was = sprite ? ((const life_id *)tw_get(v->displayed, sprite, v->sprite))->id : id;
    REQUIRE(v, may_stand_for(v, was, id), id, "a stand-in was matched with another spawn");
    v->game->seen->matches++;
}

/* ---- Lives ---- */

static void check_arrival(viewer *v, uint32_t id, tw_entity entity) {
    const game *g = v->game;
    const life *record = &g->lives[id];
    /* A new parent may come later than its child can wait. */
    bool has_waited = v->client && record->was_moved && g->setup.budget;
    REQUIRE(v,
            !v->lives[id].has_gone || v->lives[id].may_return || is_orphaned(v, id) ||
                is_late_pellet(v, id) || has_waited,
            id, "a life has come back");
    g->seen->lives++;

    uint32_t index = tw_entity_index(entity);
    if (index >= TW_LOCAL_INDEX) return;
    REQUIRE(v, record->entity == entity, id, "it has another entity's id");
    REQUIRE(v,
            is_predicted(v, entity) || v->shown >= (double)record->birth || record->was_predictable,
            id, "it has come before its tick");
    REQUIRE(v, record->order >= v->last_order[index], id, "the lives of an index are out of order");
    v->last_order[index] = record->order;
}

/* For how long it may stay, since a child that has left it may be waiting for its new parent. */
static double time_for_children(const viewer *v, tw_entity entity) {
    for (tw_entity child = tw_entity_first_child(v->displayed, entity); child && v->client;
         child = tw_entity_next_sibling(v->displayed, child)) {
        const life *record = &v->game->lives[id_of(v, child)];
        if (record->was_moved && record->was_predictable) return v->game->setup.tick_rate;
    }
    return 0;
}

static void check_state(viewer *v, uint32_t id, tw_entity entity) {
    const game *g = v->game;
    const life *record = &g->lives[id];
    sighting *seen = &v->lives[id];
    tw_entity parent = tw_entity_parent(v->displayed, entity);
    REQUIRE(v, !parent || tw_entity_exists(v->displayed, parent), id,
            "a child is there without its parent");

    const stamp *stamped = tw_get(v->displayed, entity, g->types.stamp);
    if (stamped) {
        REQUIRE(v, stamped->check == stamp_check(id, stamped->tick), id, "its state is of no tick");
        REQUIRE(v, stamped->tick >= seen->stamp, id, "its state has gone back");
        REQUIRE(v, stamped->tick <= v->shown || record->was_predictable, id,
                "its state is ahead of the shown tick");
        seen->stamp = stamped->tick;
    }

    tw_player owner = tw_entity_owner(v->displayed, entity);
    if (v->client && !is_own_pellet(v, id))
        REQUIRE(v, !owner || (owner == player_of(v) && record->had_owners >> owner & 1), id,
                "it has an owner that it never had");

    bool is_over = record->entity && record->death <= tw_world_tick(g->world) &&
                   record->world == g->world_number;
    if (has_every_snapshot(v) && !is_starved(v) && is_over)
        REQUIRE(v,
                v->shown <
                    (double)record->death + snapshot_interval(v) + time_for_children(v, entity),
                id, "it has outlived its tick");
}

/* As it was last displayed. Those ancestors may be from another tick. */
static bool had_orphaned_ancestor(const viewer *v, uint32_t id) {
    for (int depth = 0; id && depth < TW_MAX_ATTACHMENT_DEPTH; depth++, id = v->lives[id].parent)
        if (is_orphaned(v, id)) return true;
    return false;
}

/* With every snapshot in hand, whatever lives at the shown tick and is not predicted is there. */
static void check_absences(viewer *v) {
    const game *g = v->game;
    for (uint32_t id = 1; id < MAX_LIVES;
         id = id + 1 == g->life_count ? FIRST_PELLET_LIFE : id + 1) {
        sighting *seen = &v->lives[id];
        if (seen->frame == v->frame || (!seen->entity && !g->lives[id].entity)) continue;
        if (seen->entity) seen->may_return = had_orphaned_ancestor(v, id);
        seen->has_gone |= seen->entity != 0;
        seen->entity = 0;

        const life *record = &g->lives[id];
        bool may_be_ahead = v->number >= 0 && (is_own_pellet(v, id) ||
                                               (id < FIRST_PELLET_LIFE && record->was_predictable));
        bool is_due = record->entity && record->world == v->world_number && !is_orphaned(v, id) &&
                      !may_be_ahead && v->shown >= (double)record->birth + snapshot_interval(v) &&
                      v->shown < (double)record->death - 1;
        /* An earlier life of its index may have had to stay. */
        tw_entity earlier =
            is_due ? tw_entity_at(v->displayed, tw_entity_index(record->entity)) : 0;
        is_due &= !earlier || time_for_children(v, earlier) == 0;
        REQUIRE(v, !is_due || !has_every_snapshot(v) || is_starved(v) || !v->has_world, id,
                "a life is missing");
    }
}

/* ---- Motion ---- */

/* Whether enough of its places have come, since it appeared or jumped, to know its speed. */
static bool knows_speed(viewer *v, sighting *seen, tw_entity entity) {
    if (has_every_snapshot(v)) return true;
    const tw_world *mirror = tw_client_mirror(v->client);
    const place *value =
        has_life(v, mirror, entity) ? tw_get(mirror, entity, v->game->types.place) : NULL;
    if (value && value->at.x != seen->mirror_x) {
        seen->mirror_x = value->at.x;
        if (++seen->updates == UPDATES_TO_EXTRAPOLATE)
            seen->known_at = (double)tw_world_tick(mirror);
    }
    return seen->updates >= UPDATES_TO_EXTRAPOLATE && v->shown - v->shown_step >= seen->known_at;
}

static void check_step(viewer *v, uint32_t id, float step, bool is_known, bool is_new) {
    const setup *s = &v->game->setup;
    double least = fmin(v->shown_step, v->predicted_step) * s->speed,
           most = fmax(v->shown_step, v->predicted_step) * s->speed;
    double slack = 2.5 * s->step;
    bool is_paused = v->shown_step == 0;
    bool ends_level = !v->client && v->shown > (double)v->game->lives[id].death - 1;
    if (is_late_pellet(v, id) || (is_paused && v->client) || ends_level) return;

    v->game->seen->steps++;
    bool catches_up = v->shown < v->lives[id].catches_up_until;
    REQUIRE(v, step >= -slack, id, "it has gone backwards");
    if (!is_known || catches_up) return;
    REQUIRE(v, step <= (s->is_punctual ? 3 : 4) * most + slack, id, "it has leapt");
    bool was_cut_off = s->has_outages && v->shown < v->held_at + s->tick_rate / 2.0;
    REQUIRE(v, is_new || was_cut_off || step >= least / 8 - slack, id, "it hangs");
}

static tw_entity root_of(const viewer *v, tw_entity entity) {
    for (tw_entity up; v->game->setup.is_relative && (up = tw_entity_parent(v->displayed, entity));)
        entity = up;
    return entity;
}

/* Whether it, or an ancestor that it moves with, has just begun a life or teleported. */
static bool has_jumped(const viewer *v, tw_entity entity) {
    for (; entity;
         entity = v->game->setup.is_relative ? tw_entity_parent(v->displayed, entity) : 0) {
        const sighting *seen = &v->lives[id_of(v, entity)];
        if (seen->jumped_frame == v->frame) return true;
    }
    return false;
}

static void note_changes(viewer *v, uint32_t id, tw_entity entity) {
    sighting *seen = &v->lives[id];
    uint32_t parent = id_of(v, tw_entity_parent(v->displayed, entity));
    bool predicted = is_predicted(v, entity);
    bool has_new_parent = seen->entity && parent != seen->parent;
    v->game->seen->new_parents += has_new_parent;
    v->game->seen->handovers += seen->entity && predicted != seen->was_predicted;

    /* Only a relative position says how to go on under another parent. */
    bool teleported = tw_entity_teleports(v->displayed, entity) != seen->teleports;
    bool leaves_in_mid_jump =
        has_new_parent && seen->parent && seen->carried > 0 &&
        v->shown - v->shown_step < seen->carried + 2 * v->game->setup.tick_rate;
    if (teleported || leaves_in_mid_jump || (has_new_parent && !v->game->setup.is_relative) ||
        (!seen->entity && seen->has_gone))
        seen->jumped_frame = v->frame;
    if (!seen->entity || teleported || has_new_parent) {
        seen->since = v->shown;
        seen->updates = 0;
        seen->has_set_off = false;
        /* One that leaves the prediction is shown a jump as soon as the mirror has it. */
        bool is_early = seen->jumped_frame == v->frame && !predicted && v->number >= 0 &&
                        v->game->lives[id].was_predictable;
        seen->first_tick = is_early ? (double)tw_world_tick(tw_client_mirror(v->client)) : v->shown;
    }
    if (seen->since == v->shown || predicted != seen->was_predicted) seen->changed = v->shown;
    if (seen->entity && predicted && !seen->was_predicted && !tw_entity_owner(v->displayed, entity))
        seen->changed = (double)tw_world_tick(tw_client_mirror(v->client));
    /* It changes its time before it has a speed. */
    seen->is_astray = v->client && seen->entity && predicted != seen->was_predicted &&
                      !has_new_parent && v->shown - v->shown_step <= seen->since + 1;
    seen->is_new = !seen->entity;
    seen->entity = entity;
    seen->frame = v->frame;
    seen->parent = parent;
    seen->teleports = tw_entity_teleports(v->displayed, entity);
    seen->was_predicted = predicted;
}

static void check_motion(viewer *v, uint32_t id, tw_entity entity) {
    sighting *seen = &v->lives[id];
    float x = world_x(v->game, v->displayed, entity);
    tw_entity root = root_of(v, entity);
    sighting *mover = &v->lives[id_of(v, root)];
    bool is_known = knows_speed(v, mover, root) || mover->was_predicted;
    /* A spawn, or what has just jumped, has no speed until its second tick under one parent. */
    double first_tick = fmax(seen->first_tick, mover->first_tick);
    const life *record = &v->game->lives[id_of(v, root)];
    if (!mover->has_set_off)
        first_tick = fmax(first_tick, (double)TW_MAX(record->moved, record->orphaned));
    bool is_new = v->shown - v->shown_step <= first_tick + snapshot_interval(v) + 1;
    /* One whose speed was not known has stood still, and must make up for that. */
    if (!is_known || seen->is_astray)
        seen->catches_up_until =
            v->shown + 2 * (v->predicted - v->shown) + v->game->setup.tick_rate;
    seen->catches_up_until = fmax(seen->catches_up_until, mover->catches_up_until);
    if (seen->parent && (seen->is_new || has_jumped(v, entity))) seen->carried = v->shown;
    float facing = world_facing(v->game, v->displayed, entity);
    if (!seen->is_new && !has_jumped(v, entity)) {
        check_step(v, id, x - seen->x, is_known, is_new);
        if (v->game->setup.turns)
            check_step(v, id, turn_between(seen->facing, facing), is_known, is_new);
        v->game->seen->turns += v->game->setup.turns;
    }
    seen->has_set_off |= seen->since < v->shown && x > seen->x;
    seen->x = x;
    seen->facing = facing;
}

/* Another player's input is held until the next comes, so a steady one is predicted exactly. */
static void check_relayed_input(viewer *v, uint32_t id, tw_entity entity, float by) {
    const game *g = v->game;
    const setup *s = &g->setup;
    int other = 1 - v->number;
    tw_tick now = tw_world_tick(g->world);
    if (!s->relays || !s->is_punctual || v->number < 0 || g->lives[id].world != g->world_number ||
        entity != tw_player_entity(g->world, g->players[other], g->types.gun) ||
        !g->pads[other].steer || !is_predicted(v, entity) || !viewer_is_steady(v, entity) ||
        (double)(now - g->steered[other]) < s->tick_rate + v->predicted - v->shown)
        return;

    double ticks = v->predicted - (double)now;
    double expected = ((const sway *)tw_get(g->world, entity, g->types.sway))->by +
                      ticks * g->pads[other].steer * SWAY_SPEED;
    REQUIRE(v, fabs(by - expected) < SWAY_SPEED / 4, id, "it does not follow its player's input");
    g->seen->relayed++;
}

/* A wrong guess is at most the time that was guessed over, at twice the speed. It is made good in
 * no less than the smoothing time. */
static void check_sway(viewer *v, uint32_t id, tw_entity entity) {
    const game *g = v->game;
    sighting *seen = &v->lives[id];
    const sway *drawn = tw_get(v->displayed, entity, g->types.sway);
    if (!drawn) return;

    const tw_world *mirror = v->client ? tw_client_mirror(v->client) : NULL;
    const sway *known =
        mirror && has_life(v, mirror, entity) ? tw_get(mirror, entity, g->types.sway) : NULL;
    if (known && known->by != seen->mirror_sway) {
        tw_tick since = seen->swayed ? seen->swayed : g->lives[id].birth;
        seen->swayed = tw_world_tick(mirror);
        seen->longest_gap = TW_MAX(seen->longest_gap, seen->swayed - since);
        seen->mirror_sway = known->by;
    }

    double guessed = v->predicted - v->shown + (double)seen->longest_gap;
    double speed = SWAY_SPEED * (3 + 3 * guessed / (g->setup.tick_rate / 10.0));
    double ticks = fmax(v->frame_ticks, fmax(v->shown_step, v->predicted_step));
    if (seen->since < v->shown && v->shown_step > 0) {
        REQUIRE(v, fabsf(drawn->by - seen->sway) <= speed * ticks, id,
                "a wrong guess has not been smoothed");
        g->seen->sways++;
    }
    seen->sway = drawn->by;
    check_relayed_input(v, id, entity, drawn->by);
}

bool viewer_is_steady(const viewer *v, tw_entity entity) {
    const setup *s = &v->game->setup;
    bool is_steady = tw_entity_index(entity) < TW_LOCAL_INDEX && !s->budget;
    for (; entity; entity = tw_entity_parent(v->displayed, entity)) {
        const sighting *seen = &v->lives[id_of(v, entity)];
        /* A rider passes between the two times after its parent has. */
        double passes = s->is_relative && seen->parent ? 2 : 1;
        is_steady &=
            v->shown > seen->changed + passes * 2 * (v->predicted - v->shown) + s->tick_rate / 2.0;
    }
    return is_steady;
}

/* ---- Events ---- */

static void check_mark(viewer *v, const tw_event *event) {
    const game *g = v->game;
    const mark *value = event->value;
    const mark_record *record = &g->marks[value->number];
    REQUIRE(v, v->marks[value->number]++ == 0, value->number, "an event has come twice");
    REQUIRE(v, !record->only_for || record->only_for == player_of(v), value->number,
            "an event has come to the wrong player");
    g->seen->marks++;

    const life *subject = &g->lives[record->subject];
    const sighting *seen = &v->lives[record->subject];
    if (subject->world != v->world_number || !v->has_world) return;
    REQUIRE(v, v->shown >= (double)record->tick, value->number,
            "an event has come before its tick");

    /* Under a budget it waits for its subject to be there, but not for a change to it. */
    bool may_be_missing = seen->has_gone || is_orphaned(v, record->subject) ||
                          (double)subject->death <= v->shown + g->setup.tick_rate ||
                          v->shown >= (double)record->tick + g->setup.tick_rate;
    REQUIRE(v, seen->entity || may_be_missing, value->number,
            "an event has come before its subject");
    REQUIRE(v, !seen->entity || seen->stamp >= record->tick || (g->setup.budget && v->client),
            value->number, "an event has come before the state of its tick");
}

static void check_frames_events(viewer *v) {
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(v->displayed, 0, &cursor, &event);) {
        if (event.type == v->game->types.mark) {
            check_mark(v, &event);
            continue;
        }
        uint32_t number = ((const bang *)event.value)->shot;
        REQUIRE(v, v->bangs[number / MAX_SHOTS][number % MAX_SHOTS]++ == 0, number,
                "a shot has been heard twice");
        if (event.sender && (int)(number / MAX_SHOTS) == v->number)
            v->game->shots[v->number][number % MAX_SHOTS].predicted = event.tick;
        v->game->seen->bangs++;
    }
}

void viewer_check_events(const viewer *v) {
    const game *g = v->game;
    for (uint32_t i = 0; i < g->mark_count; i++)
        REQUIRE(v, v->marks[i] == (!g->marks[i].only_for || g->marks[i].only_for == player_of(v)),
                i, "an event is missing");
    for (uint32_t i = 0; i < g->setup.players * MAX_SHOTS; i++) {
        bool was_fired = g->fired[i / MAX_SHOTS] >> i % MAX_SHOTS & 1;
        bool is_own = (int)(i / MAX_SHOTS) == v->number;
        bool may_be_unseen = g->world_number > 1 || (is_own && g->setup.has_outages);
        REQUIRE(v, !was_fired || v->bangs[i / MAX_SHOTS][i % MAX_SHOTS] || may_be_unseen, i,
                "a shot has not been heard");
    }
}

/* ---- A frame ---- */

void viewer_check_frame(viewer *v, double shown, double predicted, double frame_ticks) {
    const game *g = v->game;
    v->frame++;
    if (v->shown_step == 0) v->held_at = shown;
    v->shown_step = shown - v->shown;
    v->predicted_step = v->number >= 0 ? predicted - v->predicted : v->shown_step;
    v->frame_ticks = frame_ticks;
    v->shown = shown;
    v->predicted = v->number >= 0 ? predicted : shown;
    double guessed = is_starved(v) ? shown - (double)tw_world_tick(tw_client_mirror(v->client)) : 0;
    if (guessed >= v->guessed || shown > v->guessed_at + g->setup.tick_rate) {
        v->guessed = guessed;
        v->guessed_at = shown;
    }
    g->seen->frames++;

    tw_entity entities[MAX_LIVES];
    uint32_t count = 0;
    for (tw_query q = tw_query_begin(v->displayed, &(tw_query_desc){.all = {g->types.life}});
         tw_query_next(&q);)
        entities[count++] = q.entity;
    check_sprites(v, count);

    bool has_others = false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t id = id_of(v, entities[i]);
        if (id < FIRST_PELLET_LIFE && g->lives[id].world != v->world_number) {
            REQUIRE(v, g->lives[id].world > v->world_number, id, "an older world is back");
            v->world_number = g->lives[id].world;
            memset(v->last_order, 0, sizeof v->last_order);
        }
        /* It goes by its own list of what to predict and its own parents, which may be behind. */
        if (id < FIRST_PELLET_LIFE && !g->setup.is_punctual && is_predicted(v, entities[i]))
            v->game->lives[id].was_predictable = true;
        has_others |=
            !is_predicted(v, entities[i]) && (!v->client || !g->lives[id].was_predictable);
        REQUIRE(v, v->lives[id].frame != v->frame || is_late_pellet(v, id), id,
                "a life is there twice");
        if (!v->lives[id].entity) check_arrival(v, id, entities[i]);
        check_state(v, id, entities[i]);
        note_changes(v, id, entities[i]);
    }
    v->has_world = has_others;

    for (uint32_t i = 0; i < count; i++) {
        check_motion(v, id_of(v, entities[i]), entities[i]);
        check_sway(v, id_of(v, entities[i]), entities[i]);
    }
    check_absences(v);
    check_frames_events(v);
}

void viewer_check_rest(const viewer *v, bool exactly) {
    const game *g = v->game;
    for (tw_query q = tw_query_begin(g->world, &(tw_query_desc){.all = {g->types.life}});
         tw_query_next(&q);) {
        uint32_t id = ((const life_id *)tw_get(g->world, q.entity, g->types.life))->id;
        const sighting *seen = &v->lives[id];
        if (g->lives[id].orphaned == tw_world_tick(g->world) || is_own_pellet(v, id)) continue;
        REQUIRE(v, seen->entity == q.entity, id, "a paused world lacks an entity");
        REQUIRE(v,
                seen->stamp ==
                    (id < FIRST_PELLET_LIFE
                         ? ((const stamp *)tw_get(g->world, q.entity, g->types.stamp))->tick
                         : 0),
                id, "a paused world has an old state");

        double ahead = (is_predicted(v, root_of(v, q.entity)) ? v->predicted : v->shown) -
                       (double)tw_world_tick(g->world);
        double off = seen->x - world_x(g, g->world, q.entity) - ahead * g->setup.speed;
        REQUIRE(v, fabs(off) <= (4 + fabs(ahead)) * g->setup.step, id,
                "a paused world has an entity out of place");
        off = turn_between(world_facing(g, g->world, q.entity), seen->facing) -
              ahead * g->setup.speed;
        REQUIRE(v, !g->setup.turns || fabs(off) <= (4 + fabs(ahead)) * g->setup.step, id,
                "a paused world has an entity that faces the wrong way");
    }
    REQUIRE(v, v->shown_step == 0 && v->predicted_step == 0, 0u, "a paused world is not at rest");
    REQUIRE(v, !exactly || fabs(v->shown - (double)tw_world_tick(g->world)) < 0.5, 0u,
            "a pause has run on");
    g->seen->rests++;
}
