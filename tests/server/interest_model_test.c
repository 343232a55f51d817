/* Random changes of every kind, with each view compared in every tick to the rules worked out the
 * slow way. Bodies that move say so with a teleport, so no view may lag. */
#include "match.h"
#include "support/strides.h"

enum { ENTITIES = 150, PLAYERS = 3, GROUPS = 3, RADIUS = 100, SIDE = 400, TICKS = 200 };

typedef struct model {
    match *m;
    uint64_t random;
    tw_entity entities[ENTITIES], eyes[PLAYERS];
    tw_visibility choices[ENTITIES];
} model;

static uint32_t roll(model *w, uint32_t sides) {
    return tw_random_below(&w->random, sides);
}

/* On a lattice that has no point within the margin of another's radius. */
static float any_coordinate(model *w) {
    return (float)(roll(w, SIDE / 40) * 40);
}

static void change_something(model *w) {
    tw_world *world = w->m->world;
    uint32_t i = roll(w, ENTITIES);
    tw_entity entity = w->entities[i], other = w->entities[roll(w, ENTITIES)];
    if (!tw_entity_exists(world, entity)) {
        w->entities[i] = tw_entity_create(world);
        w->choices[i] = (tw_visibility){0};
        return;
    }

    switch (roll(w, 10)) {
    case 0: tw_entity_destroy(world, entity); break;
    case 1: tw_entity_set_owner(world, entity, roll(w, 2) ? 0 : 1 + roll(w, PLAYERS)); break;
    case 2: yard_label_set(world, entity, (yard_label){.of = roll(w, 4) ? other : 0}); break;
    case 3: tw_unset(world, entity, roll(w, 2) ? YARD_LABEL : YARD_BODY); break;
    case 4: tw_entity_set_parent(world, entity, roll(w, 4) ? 0 : other); break;
    case 5:
        w->choices[i] = (tw_visibility){.seen = (tw_seen)(roll(w, 2) * roll(w, TW_SEEN_WITH + 1)),
                                        .with = other,
                                        .group = roll(w, 2) * roll(w, GROUPS + 1)};
        assert_ok(tw_server_set_visibility(w->m->server, entity, &w->choices[i], NULL));
        break;
    default:
        move_body(world, entity, any_coordinate(w), any_coordinate(w));
        tw_entity_teleport(world, entity);
    }
}

static bool is_near(const model *w, tw_player player, tw_entity entity) {
    const yard_body *body = yard_body_get(w->m->world, entity);
    tw_vec2 eye = yard_body_get(w->m->world, w->eyes[player - 1])->at;
    return body && hypotf(body->at.x - eye.x, body->at.y - eye.y) <= RADIUS;
}

/* Player n is in group n. */
static bool should_see(const model *w, tw_player player, tw_entity entity, uint32_t depth) {
    const tw_world *world = w->m->world;
    if (!tw_entity_exists(world, entity) || depth > ENTITIES) return false;
    if (tw_entity_owner(world, entity) == player) return true;

    uint32_t i = 0;
    while (w->entities[i] != entity) i++;
    const tw_visibility *choice = &w->choices[i];
    if (choice->group && choice->group != player) return false;
    if (choice->seen == TW_SEEN_WITH) return should_see(w, player, choice->with, depth + 1);
    if (choice->seen == TW_SEEN_NEARBY) return is_near(w, player, entity);
    if (choice->seen != TW_SEEN_BY_DEFAULT) return choice->seen == TW_SEEN_ALWAYS;

    const yard_label *label = yard_label_get(world, entity);
    tw_entity target = label && label->of ? label->of : tw_entity_parent(world, entity);
    if (target) return should_see(w, player, target, depth + 1);
    return yard_body_has(world, entity) ? is_near(w, player, entity) : !label;
}

static void check_views(const model *w, uint64_t seed) {
    for (tw_player player = 1; player <= PLAYERS; player++) {
        const guest *g = &w->m->guests[player - 1];
        for (uint32_t i = 0; i < ENTITIES; i++)
            if (guest_has(g, w->entities[i]) != should_see(w, player, w->entities[i], 0))
                fail_msg("seed %d: player %d is wrong about entity %u", (int)seed, (int)player, i);
        assert_true(mirror_is_right(w->m, g));
    }
}

static void run_seed(uint64_t seed) {
    tw_interest interest = {.radius = RADIUS, .margin = 1, .refresh_ticks = 50};
    model w = {match_start((tw_server_desc){.interest = interest}, (tw_conditions){0}),
               .random = seed};
    for (uint32_t player = 1; player <= PLAYERS; player++) {
        match_join(w.m, (tw_client_desc){0});
        w.eyes[player - 1] = spawn_body(w.m->world, 0, 0);
        assert_ok(tw_server_set_viewpoint(w.m->server, player, w.eyes[player - 1], NULL));
        assert_ok(tw_server_set_groups(w.m->server, player, &player, 1, NULL));
    }

    for (uint32_t tick = 0; tick < TICKS; tick++) {
        for (uint32_t count = roll(&w, 30); count > 0; count--) change_something(&w);
        if (roll(&w, 10) == 0)
            move_body(w.m->world, w.eyes[roll(&w, PLAYERS)], any_coordinate(&w), 200);
        tw_world_set_tick(w.m->world, tw_world_tick(w.m->world) + next_stride(seed, &w.random) - 1);
        match_run(w.m, 1);
        check_views(&w, seed);
    }
    match_end(w.m);
}

TEST(mended_views_equal_those_found_from_nothing) {
    uint64_t seeds = number_from_environment("TICKWIRE_INTEREST_SEEDS", 8);
    for (uint64_t seed = 1; seed <= seeds; seed++) run_seed(seed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mended_views_equal_those_found_from_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
