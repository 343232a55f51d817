/* Random changes of every kind, with each view compared in every tick to the rules worked out the
 * slow way. Bodies that move say so with a teleport, so no view may lag. Now and then the world is
 * copied, saved, rolled back or given to a new server, and the model's choices must still hold.
 * Under a `max_view`, a view is some of those trees: never too many, and in time the nearest. */
#include "fixture.h"
#include "support/strides.h"

#include <tickwire/storage.h>

enum { ENTITIES = 150, PLAYERS = 3, GROUPS = 3, RADIUS = 100, SIDE = 400, TICKS = 200 };

typedef struct population {
    tw_entity entities[ENTITIES];
    tw_visibility choices[ENTITIES];
} population;

typedef struct model {
    server_fixture *f;
    uint64_t seed, random;
    tw_interest interest;
    bool chooses; /* or else it makes no call about interest at all */

    population now, earlier;
    tw_world *earlier_world;
    tw_entity eyes[PLAYERS];
    uint32_t groups[PLAYERS];
    uint32_t skipped[ENTITIES]; /* targets, to break cycles */
    uint32_t cycles, left_out;
    bool has_settled;
} model;

static uint32_t roll(model *w, uint32_t sides) {
    return tw_random_below(&w->random, sides);
}

static tw_player player_at(const model *w, uint32_t place) {
    return player_of(&w->f->clients[place]);
}

/* ---- The rules ---- */

/* ENTITIES for one that is dead. */
static uint32_t number_of(const model *w, tw_entity entity) {
    if (!tw_entity_exists(w->f->world, entity)) return ENTITIES;
    uint32_t i = 0;
    while (w->now.entities[i] != entity) i++;
    return i;
}

static bool is_passed_over(const model *w, tw_entity parent) {
    const tw_world *world = w->f->world;
    if (!parent || tw_entity_is_active(world, parent)) return false;
    const tw_visibility *choice = &w->now.choices[number_of(w, parent)];
    return !choice->seen && !choice->group && !yard_label_has(world, parent) &&
           !(w->interest.radius > 0 && yard_body_has(world, parent));
}

typedef struct targets {
    tw_entity left[4]; /* after those that it skips, and then zeros */
    tw_entity parent;
} targets;

static targets targets_of(const model *w, uint32_t i) {
    const tw_world *world = w->f->world;
    const tw_visibility *choice = &w->now.choices[i];
    targets found = {0};
    if (!tw_entity_is_active(world, w->now.entities[i])) return found;
    if (choice->seen && choice->seen != TW_SEEN_WITH) return found;
    if (choice->seen && !choice->with) return found;

    const yard_label *label = yard_label_get(world, w->now.entities[i]);
    found.parent = tw_entity_parent(world, w->now.entities[i]);
    while (is_passed_over(w, found.parent)) found.parent = tw_entity_parent(world, found.parent);
    const tw_entity all[] = {choice->seen ? choice->with : 0, label ? label->of : 0, found.parent};
    for (uint32_t at = 0, count = 0; at < 3; at++)
        if (all[at] && count++ >= w->skipped[i]) found.left[count - 1 - w->skipped[i]] = all[at];
    return found;
}

static uint32_t followed_by(const model *w, uint32_t i) {
    return number_of(w, targets_of(w, i).left[0]);
}

static int rank_of(const model *w, uint32_t i) {
    targets found = targets_of(w, i);
    if (found.parent) return found.left[1] ? 2 : 0;
    const yard_label *label = yard_label_get(w->f->world, w->now.entities[i]);
    bool has_more = found.left[1] || w->now.choices[i].group || (label && !label->of) ||
                    yard_body_has(w->f->world, w->now.entities[i]);
    return has_more ? 2 : 1;
}

static bool break_cycle_through(model *w, uint32_t first) {
    uint32_t members[ENTITIES], count = 0, at = first;
    int highest = 0;
    do {
        if (at == ENTITIES || count == ENTITIES) return false;
        members[count++] = at;
        if (rank_of(w, at) > highest) highest = rank_of(w, at);
        at = followed_by(w, at);
    } while (at != first);

    for (uint32_t i = 0; i < count; i++)
        w->skipped[members[i]] += rank_of(w, members[i]) == highest;
    w->cycles++;
    return true;
}

static void break_cycles(model *w) {
    memset(w->skipped, 0, sizeof w->skipped);
    for (bool opened = true; opened;) {
        opened = false;
        for (uint32_t i = 0; i < ENTITIES; i++) opened |= break_cycle_through(w, i);
    }
}

static bool is_near(const model *w, uint32_t place, tw_entity entity) {
    const yard_body *body = yard_body_get(w->f->world, entity);
    tw_vec2 eye = yard_body_get(w->f->world, w->eyes[place])->at;
    return body &&
           (w->interest.radius == 0 || hypotf(body->at.x - eye.x, body->at.y - eye.y) <= RADIUS);
}

static bool should_see(const model *w, uint32_t place, uint32_t i) {
    const tw_world *world = w->f->world;
    if (i == ENTITIES || !tw_entity_is_active(world, w->now.entities[i])) return false;
    tw_entity entity = w->now.entities[i];
    if (tw_entity_owner(world, entity) == player_at(w, place)) return true;

    const tw_visibility *choice = &w->now.choices[i];
    if (choice->group && choice->group != w->groups[place]) return false;
    if (choice->seen == TW_SEEN_NEARBY) return is_near(w, place, entity);
    if (choice->seen == TW_SEEN_ALWAYS) return true;
    if (choice->seen == TW_SEEN_BY_OWNER) return false;
    if (choice->seen == TW_SEEN_WITH && !choice->with) return false;

    if (targets_of(w, i).left[0]) return should_see(w, place, followed_by(w, i));
    if (yard_body_has(world, entity)) return is_near(w, place, entity);
    const yard_label *label = yard_label_get(world, entity);
    return !label || label->of;
}

static bool is_above_what_it_owns(const model *w, uint32_t place, tw_entity entity) {
    const tw_world *world = w->f->world;
    for (uint32_t i = 0; tw_entity_is_active(world, entity) && i < ENTITIES; i++) {
        tw_entity at = w->now.entities[i];
        if (!tw_entity_is_active(world, at) || tw_entity_owner(world, at) != player_at(w, place))
            continue;
        while (at && at != entity) at = tw_entity_parent(world, at);
        if (at) return true;
    }
    return false;
}

/* The root of its tree, if `max_view` may leave that out; or else ENTITIES. */
static uint32_t optional_root(const model *w, uint32_t place, uint32_t i) {
    for (;; i = followed_by(w, i)) {
        tw_entity entity = w->now.entities[i];
        if (tw_entity_owner(w->f->world, entity) == player_at(w, place)) return ENTITIES;
        if (targets_of(w, i).left[0]) continue;
        bool is_placed = yard_body_has(w->f->world, entity);
        return is_placed && w->now.choices[i].seen != TW_SEEN_ALWAYS ? i : ENTITIES;
    }
}

static float distance_to(const model *w, uint32_t place, uint32_t i) {
    tw_vec2 at = yard_body_get(w->f->world, w->now.entities[i])->at;
    tw_vec2 eye = yard_body_get(w->f->world, w->eyes[place])->at;
    return hypotf(at.x - eye.x, at.y - eye.y);
}

static void check_view(model *w, uint32_t place) {
    const test_client *c = &w->f->clients[place];
    const uint32_t limit = w->interest.max_view;
    uint32_t sizes[ENTITIES + 1] = {0}, held[ENTITIES + 1] = {0}, ancestors = 0, all = 0;
    for (uint32_t i = 0; i < ENTITIES; i++) {
        bool visible = should_see(w, place, i), has = client_has(c, w->now.entities[i]);
        bool is_ancestor = is_above_what_it_owns(w, place, w->now.entities[i]);
        uint32_t root = limit && visible && !is_ancestor ? optional_root(w, place, i) : ENTITIES;
        if (root == ENTITIES && has != (visible || is_ancestor))
            fail_msg("seed %d: guest %u is wrong about entity %u", (int)w->seed, place, i);
        assert_int_equal(tw_server_sees(w->f->server, player_of(c), w->now.entities[i]), has);
        all += has;
        sizes[root]++;
        held[root] += has;
        ancestors += is_ancestor;
    }
    assert_true(mirror_is_right(w->f, c));

    uint32_t count = held[ENTITIES], nearest_out = ENTITIES, furthest_in = ENTITIES;
    for (uint32_t i = 0; i < PLAYERS; i++) count += client_has(c, w->eyes[i]);
    assert_int_equal(stats_of(w->f, c).entities_visible, all + count - held[ENTITIES]);
    for (uint32_t i = 0; i < ENTITIES; i++) {
        if (!sizes[i]) continue;
        if (held[i]) assert_int_equal(held[i], sizes[i]);
        count += held[i];
        w->left_out += !held[i];
        uint32_t *extreme = held[i] ? &furthest_in : &nearest_out;
        if (*extreme == ENTITIES ||
            (distance_to(w, place, i) > distance_to(w, place, *extreme)) == (held[i] != 0))
            *extreme = i;
    }
    if (furthest_in != ENTITIES) assert_in_range(count, 0, limit);

    /* Trees with ancestors in them are larger than they were counted. */
    if (!w->has_settled || nearest_out == ENTITIES || ancestors > sizes[nearest_out]) return;
    uint32_t needed = sizes[nearest_out] + 2 * ancestors;
    if (count + needed + (limit + 7) / 8 <= limit)
        fail_msg("seed %d: %u of %u are in view, and %u more fit", (int)w->seed, count, limit,
                 needed);
    if (furthest_in != ENTITIES && needed <= sizes[furthest_in])
        assert_true(distance_to(w, place, furthest_in) <=
                    1.101f * distance_to(w, place, nearest_out));
}

static void check_views(model *w) {
    break_cycles(w);
    for (uint32_t place = 0; place < PLAYERS; place++) check_view(w, place);
}

/* Runs a tick with an event for the viewers of each of a few entities. */
static void run_with_events(model *w) {
    bool is_named[ENTITIES] = {false};
    for (uint32_t i = roll(w, 30); i < ENTITIES; i += 1 + roll(w, 30)) {
        is_named[i] = tw_entity_is_active(w->f->world, w->now.entities[i]);
        if (is_named[i])
            assert_ok(yard_spark_emit(w->f->world, (yard_spark){(uint16_t)i},
                                      tw_to_viewers(w->now.entities[i], 0)));
    }
    for (uint32_t place = 0; place < PLAYERS; place++) w->f->clients[place].event_count = 0;
    fixture_run(w->f, 1);

    for (const test_client *c = w->f->clients; c < w->f->clients + PLAYERS; c++) {
        uint32_t count = 0;
        for (uint32_t i = 0; i < ENTITIES; i++)
            if (is_named[i] && client_has(c, w->now.entities[i]))
                assert_int_equal(c->events[count++].number, i);
        assert_int_equal(c->event_count, count);
    }
}

/* ---- Changes ---- */

/* On a lattice that has no point within the margin of another's radius. */
static float any_coordinate(model *w) {
    return (float)(roll(w, SIDE / 40) * 40);
}

static void choose(model *w, uint32_t i, tw_entity other) {
    tw_visibility *choice = &w->now.choices[i];
    *choice = (tw_visibility){.with = other};
    if (roll(w, 2)) choice->seen = (tw_seen)roll(w, TW_SEEN_WITH + 1);
    if (roll(w, 2)) choice->group = roll(w, GROUPS + 1);
    assert_ok(tw_server_set_visibility(w->f->server, w->now.entities[i], choice, NULL));
}

static void change_something(model *w) {
    tw_world *world = w->f->world;
    uint32_t i = roll(w, ENTITIES);
    /* Mostly one of the same three, which makes for cycles. */
    uint32_t j = roll(w, 4) ? i / 3 * 3 + roll(w, 3) : roll(w, ENTITIES);
    tw_entity entity = w->now.entities[i], other = w->now.entities[j];
    if (!tw_entity_exists(world, entity)) {
        w->now.entities[i] = tw_entity_create(world);
        w->now.choices[i] = (tw_visibility){0};
        return;
    }

    switch (roll(w, 12)) {
    case 0: tw_entity_destroy(world, entity); break;
    case 1:
        tw_entity_set_owner(world, entity, roll(w, 2) ? 0 : player_at(w, roll(w, PLAYERS)));
        break;
    case 2:
    case 3: yard_label_set(world, entity, (yard_label){.of = roll(w, 4) ? other : 0}); break;
    case 4: tw_unset(world, entity, roll(w, 2) ? YARD_LABEL : YARD_BODY); break;
    case 5: tw_entity_set_parent(world, entity, roll(w, 2) ? 0 : other); break;
    case 6: tw_entity_set_active(world, entity, roll(w, 3) != 0); break;
    case 7:
    case 8:
        if (w->chooses) choose(w, i, other);
        break;
    case 9: tw_unset(world, entity, YARD_BODY); break;
    default:
        move_body(world, entity, any_coordinate(w), any_coordinate(w));
        tw_entity_teleport(world, entity);
    }
}

static void change_group(model *w) {
    uint32_t place = roll(w, PLAYERS);
    w->groups[place] = roll(w, GROUPS + 1);
    assert_ok(tw_server_set_groups(w->f->server, player_at(w, place), &w->groups[place], 1, NULL));
}

/* Groups and viewpoints have ended. Only the viewpoints are set again. */
static void begin_round(model *w) {
    memset(w->groups, 0, sizeof w->groups);
    for (uint32_t place = 0; w->chooses && place < PLAYERS; place++)
        assert_ok(tw_server_set_viewpoint(w->f->server, player_at(w, place), w->eyes[place], NULL));
    fixture_run(w->f, 10);
}

static void start_server(model *w, tw_world *world) {
    w->f = fixture_start((tw_server_desc){.world = world, .interest = w->interest},
                         (tw_conditions){0});
    for (uint32_t place = 0; place < PLAYERS; place++) {
        tw_player player = player_of(fixture_join(w->f, (tw_client_desc){0}));
        for (uint32_t i = 0; i < ENTITIES; i++)
            assert_int_not_equal(tw_entity_owner(world, w->now.entities[i]), player);
    }
    begin_round(w);
}

static tw_result load_into(void *world, const void *bytes, size_t size, tw_error *err) {
    return tw_world_load_bytes(world, bytes, size, err);
}

static tw_world *copy_or_load(model *w, tw_world *to, const tw_world *from) {
    assert_ok(roll(w, 2) ? tw_world_copy(to, from, NULL)
                         : tw_world_save_bytes(from, load_into, to, NULL));
    return to;
}

/* The visibilities go back behind the server's back. The entities stay: an id that died cannot
 * return without a change of world. */
static void choose_and_roll_back(model *w) {
    tw_world *world = w->f->world, *kept = copy_or_load(w, new_world(), world);
    const population before = w->now;
    for (uint32_t i = 0; w->chooses && i < ENTITIES; i += 1 + roll(w, 5))
        if (tw_entity_exists(world, w->now.entities[i])) choose(w, i, 0);
    fixture_run(w->f, 1);
    check_views(w);

    tw_world_set_tick(kept, tw_world_tick(world));
    copy_or_load(w, world, kept);
    w->now = before;
    tw_world_destroy(kept);
}

static void change_world(model *w) {
    server_fixture *f = w->f;
    tw_world *old = f->world;
    tw_server_pump(f->server, f->now_ns); /* an acknowledgement that is cut off looks like delay */
    switch (roll(w, 6)) {
    case 0: choose_and_roll_back(w); return;
    case 1: {
        tw_world *restored = copy_or_load(w, new_world(), old);
        fixture_destroy(f);
        start_server(w, restored);
        /* Its owners could have the ids that the new server hands out. */
        copy_or_load(w, w->earlier_world, restored);
        w->earlier = w->now;
        return;
    }
    case 2:
        copy_or_load(w, w->earlier_world, old);
        w->earlier = w->now;
        return;
    case 3:
        copy_or_load(w, old, w->earlier_world);
        w->now = w->earlier;
        break;
    case 4: f->world = copy_or_load(w, new_world(), old); break;
    default: break;
    }
    assert_ok(tw_server_set_world(f->server, f->world, NULL, 0, NULL));
    if (f->world != old) tw_world_destroy(old);
    begin_round(w);
}

static void settle_and_change_limit(model *w) {
    fixture_run(w->f, 110);
    w->has_settled = true;
    check_views(w);
    w->has_settled = false;
    w->interest.max_view = roll(w, 8) ? 1 + roll(w, 90) : 0;
    tw_server_set_max_view(w->f->server, w->interest.max_view);
}

static void run_seed(uint64_t seed) {
    model w = {.seed = seed, .random = seed, .chooses = seed % 4 != 0};
    if (seed % 2) w.interest = (tw_interest){.radius = RADIUS, .margin = 1, .refresh_ticks = 50};
    const bool is_limited = seed % 3 == 0 && w.chooses;
    if (is_limited) w.interest.max_view = 10;
    tw_world *world = new_world();
    for (uint32_t place = 0; place < PLAYERS; place++) w.eyes[place] = spawn_body(world, 0, 0);
    w.earlier_world = copy_or_load(&w, new_world(), world);
    start_server(&w, world);

    for (uint32_t tick = 0; tick < TICKS; tick++) {
        for (uint32_t count = roll(&w, 40); count > 0; count--) change_something(&w);
        if (roll(&w, 10) == 0)
            move_body(w.f->world, w.eyes[roll(&w, PLAYERS)], any_coordinate(&w), 200);
        tw_world_set_tick(w.f->world, tw_world_tick(w.f->world) + next_stride(seed, &w.random) - 1);
        if (roll(&w, 3) == 0 && w.chooses) change_group(&w);
        if (roll(&w, 20) == 0) change_world(&w);
        run_with_events(&w);
        check_views(&w);
        if (is_limited && roll(&w, 15) == 0) settle_and_change_limit(&w);
    }
    assert_int_equal(w.left_out > 0, is_limited);
    assert_true(w.cycles > 0);
    tw_world_destroy(w.earlier_world);
    fixture_destroy(w.f);
}

TEST(incremental_views_equal_full_ones) {
    uint64_t seeds = number_from_environment("TICKWIRE_INTEREST_SEEDS", 10);
    for (uint64_t seed = 1; seed <= seeds; seed++) run_seed(seed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(incremental_views_equal_full_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
