/* Seeded random operations on a world and on a plain hash map of records, which must agree. Now and
 * then the world is swapped for a copy or a saved one, and a twin that never is must stay equal.
 * Each run ends with observers that make random calls of their own. */
#include "fixture.h"
#include "random_observers.h"

enum { BUCKETS = 512, MAX_IDS = 8192, OPERATIONS = 4000, CHECK_EVERY = 250, PLAYERS = 3 };

typedef struct record {
    struct record *next;
    tw_entity id, parent;
    tw_player owner;
    bool inactive, frozen, has_health, has_body;
    int32_t hp;
} record;

typedef struct trial {
    record *buckets[BUCKETS];
    uint32_t live;
    tw_entity ids[MAX_IDS]; /* every one that there has been, so most go stale */
    uint32_t id_count;

    tw_world *worlds[2];
    const tw_prefabs *prefabs;
    uint64_t seed, random;
} trial;

static uint32_t roll(trial *self, uint32_t limit) {
    return tw_random_below(&self->random, limit);
}

static void expect(const trial *self, bool holds, const char *what) {
    if (!holds) fail_msg("seed %llu: %s", (unsigned long long)self->seed, what);
}

static record **link_to(trial *self, tw_entity id) {
    record **link = &self->buckets[id % BUCKETS];
    while (*link && (*link)->id != id) link = &(*link)->next;
    return link;
}

static record *remember(trial *self, tw_entity id) {
    expect(self, id && !*link_to(self, id), "a new id is in use");
    record *added = *link_to(self, id) = calloc(1, sizeof *added);
    assert_non_null(added);
    added->id = self->ids[self->id_count++] = id;
    self->live++;
    return added;
}

static void forget(trial *self, tw_entity id) {
    record **link = link_to(self, id);
    record *gone = *link;
    *link = gone->next;
    free(gone);
    self->live--;

    for (uint32_t i = 0; i < self->id_count; i++) {
        const record *other = *link_to(self, self->ids[i]);
        if (other && other->parent == id) forget(self, other->id);
    }
}

static bool descends(trial *self, tw_entity id, tw_entity ancestor) {
    while (id && id != ancestor) id = (*link_to(self, id))->parent;
    return id != 0;
}

static void create(trial *self) {
    enum { MOST = 150 };
    uint32_t count = roll(self, 40) ? 1 : roll(self, MOST);
    const tw_prefab *prefab = tw_prefabs_at(self->prefabs, roll(self, 3));
    if (self->id_count + count > MAX_IDS) return;

    tw_entity ids[2][MOST];
    for (int i = 0; i < 2; i++) assert_ok(tw_spawn_many(self->worlds[i], prefab, count, ids[i]));
    for (uint32_t i = 0; i < count; i++) {
        expect(self, ids[0][i] == ids[1][i], "a copied or loaded world chose another id");
        record *added = remember(self, ids[0][i]);
        added->has_health = added->has_body = prefab != NULL;
        added->frozen = tw_prefab_has(prefab, GAME_FROZEN);
        added->hp = added->frozen ? 500 : 100;
    }
}

static void create_far_away(trial *self) {
    uint32_t index = roll(self, 2) ? roll(self, TW_LOCAL_INDEX) : 100000 + roll(self, 300);
    tw_entity id = tw_entity_make(index, self->id_count + 1000000);
    if (self->id_count == MAX_IDS || tw_entity_at(self->worlds[0], index)) return;

    for (int i = 0; i < 2; i++) assert_ok(tw_entity_create_as(self->worlds[i], id));
    remember(self, id);
}

enum {
    DESTROY,
    SET_HEALTH,
    UNSET_HEALTH,
    TOGGLE_BODY,
    TOGGLE_FROZEN,
    ACTIVATE,
    OWN,
    ADOPT,
    CHANGES
};

typedef struct change {
    uint32_t what, number;
    tw_entity id, other;
} change;

static tw_result toggle(tw_world *world, tw_entity id, tw_type_id component) {
    return tw_has(world, id, component) ? tw_unset(world, id, component)
                                        : tw_set(world, id, component, NULL);
}

static tw_result change_world(tw_world *world, change c) {
    switch (c.what) {
    case DESTROY: return tw_entity_destroy(world, c.id);
    case SET_HEALTH: return game_health_set(world, c.id, (game_health){(int32_t)c.number});
    case UNSET_HEALTH: return game_health_unset(world, c.id);
    case TOGGLE_BODY: return toggle(world, c.id, GAME_BODY);
    case TOGGLE_FROZEN: return toggle(world, c.id, GAME_FROZEN);
    case ACTIVATE: return tw_entity_set_active(world, c.id, c.number % 2);
    case OWN: return tw_entity_set_owner(world, c.id, c.number % PLAYERS);
    default: return tw_entity_set_parent(world, c.id, c.other);
    }
}

static tw_result change_model(trial *self, change c) {
    record *item = *link_to(self, c.id);
    if (!item) return TW_ERR_NOT_FOUND;

    switch (c.what) {
    case DESTROY: forget(self, c.id); break;
    case SET_HEALTH:
        item->has_health = true;
        item->hp = (int32_t)c.number;
        break;
    case UNSET_HEALTH:
        if (!item->has_health) return TW_ERR_NOT_FOUND;
        item->has_health = false;
        break;
    case TOGGLE_BODY: item->has_body = !item->has_body; break;
    case TOGGLE_FROZEN: item->frozen = !item->frozen; break;
    case ACTIVATE: item->inactive = !(c.number % 2); break;
    case OWN: item->owner = c.number % PLAYERS; break;
    default:
        if (!*link_to(self, c.other)) return TW_ERR_NOT_FOUND;
        if (descends(self, c.other, c.id)) return TW_ERR_ARGUMENT;
        item->parent = c.other;
    }
    return TW_OK;
}

static void change_something(trial *self) {
    change c;
    c.what = roll(self, CHANGES);
    c.number = roll(self, 1000);
    c.id = self->ids[roll(self, self->id_count)];
    c.other = self->ids[roll(self, self->id_count)];

    tw_result expected = change_model(self, c);
    for (int i = 0; i < 2; i++) {
        expect(self, change_world(self->worlds[i], c) == expected, "a call gave another result");
    }
}

static void check_entity(trial *self, const tw_world *world, tw_entity id) {
    const record *item = *link_to(self, id);
    const record gone = {.inactive = true};
    expect(self, tw_entity_exists(world, id) == (item != NULL), "existence");
    if (!item) item = &gone;

    const game_health *health = game_health_get(world, id);
    expect(self, item->has_health ? health && health->hp == item->hp : !health, "Health");
    expect(self, game_body_has(world, id) == item->has_body, "Body");
    expect(self, game_frozen_has(world, id) == item->frozen, "Frozen");
    expect(self, tw_entity_is_active(world, id) == !item->inactive, "activity");
    expect(self, tw_entity_owner(world, id) == item->owner, "owner");
    expect(self, tw_entity_parent(world, id) == item->parent, "parent");
}

static bool matches(const record *item, const tw_query_desc *desc) {
    return item && (desc->inactive || !item->inactive) && (!desc->all[0] || item->has_health) &&
           (!desc->none[0] || !item->frozen) && (!desc->owner || item->owner == desc->owner);
}

/* One step of a query, in any of its three ways. */
static bool step(tw_query *query, int way, uint16_t rows[TW_QUERY_ROWS]) {
    if (way == 0) return tw_query_next(query);
    return way == 1 ? tw_query_next_run(query) : tw_query_next_rows(query, rows);
}

static void check_query(trial *self, const tw_world *world, const tw_query_desc *desc, int way) {
    uint32_t expected = 0;
    for (uint32_t i = 0; i < self->id_count; i++) {
        expected += matches(*link_to(self, self->ids[i]), desc);
    }
    expect(self, tw_query_count(world, desc) == expected, "a query's count");

    int64_t last_index = -1;
    uint16_t rows[TW_QUERY_ROWS];
    for (tw_query query = tw_query_begin(world, desc); step(&query, way, rows);) {
        game_health *healths = game_health_of(&query);
        game_body *bodies = game_body_of(&query);
        for (uint32_t i = 0; i < (way ? query.count : 1); i++) {
            uint32_t row = way == 2 ? rows[i] : i;
            tw_entity id = way ? tw_query_entity(&query, row) : query.entity;
            expect(self, matches(*link_to(self, id), desc), "a query gave a stranger");
            expect(self, tw_entity_index(id) > last_index, "a query's order");
            expect(self, !desc->all[0] || &healths[row] == game_health_get(world, id), "a column");
            expect(self,
                   !desc->optional[0] || (bodies ? &bodies[row] : NULL) == game_body_get(world, id),
                   "an option");
            last_index = tw_entity_index(id);
            expected--;
        }
    }
    expect(self, expected == 0, "a query missed an entity");
}

static void check(trial *self) {
    const tw_world *world = self->worlds[0];
    expect(self, tw_entity_count(world) == self->live, "the count");
    for (uint32_t i = 0; i < self->id_count; i++) check_entity(self, world, self->ids[i]);

    tw_query_desc desc = {0};
    desc.optional[0] = roll(self, 2) ? GAME_BODY : 0;
    desc.all[0] = roll(self, 4) ? GAME_HEALTH : 0;
    desc.none[0] = roll(self, 2) ? GAME_FROZEN : 0;
    desc.owner = roll(self, 4) ? 0 : 1;
    desc.inactive = roll(self, 2);
    for (int way = 0; way < 3; way++) check_query(self, world, &desc, way);
    assert_worlds_equal(world, self->worlds[1]);
}

/* `spare` is an older world, so that a copy has something to overwrite. */
static void swap_world(trial *self, tw_world **spare) {
    tw_world *old = self->worlds[0];
    if (roll(self, 2)) {
        assert_ok(tw_world_copy(*spare, old, NULL));
        self->worlds[0] = *spare;
    } else {
        tw_world_destroy(*spare);
        self->worlds[0] = reloaded(old);
    }
    *spare = old;
}

static void run_trial(trial *self) {
    tw_world_desc desc = {.mirror = self->seed % 2};
    tw_world *spare = world_with(desc);
    for (int i = 0; i < 2; i++) self->worlds[i] = world_with(desc);

    for (uint32_t i = 1; i <= OPERATIONS; i++) {
        uint32_t choice = roll(self, 100);
        if (choice < 12 || !self->id_count) {
            create(self);
        } else if (choice < 14) {
            create_far_away(self);
        } else {
            change_something(self);
        }
        if (i % CHECK_EVERY) continue;
        swap_world(self, &spare);
        check(self);
    }

    tw_world *observed = reloaded(self->worlds[0]);
    run_random_observers(observed, self->prefabs, self->seed);
    tw_world_destroy(observed);

    for (uint32_t i = 0; i < self->id_count; i++) {
        if (*link_to(self, self->ids[i])) forget(self, self->ids[i]);
    }
    for (int i = 0; i < 2; i++) tw_world_clear(self->worlds[i]);
    check(self);
    for (int i = 0; i < 2; i++) tw_world_destroy(self->worlds[i]);
    tw_world_destroy(spare);
}

TEST(random_operations_agree_with_a_hash_map) {
    tw_prefabs *prefabs = new_prefabs();
    uint64_t seeds = number_from_environment("TICKWIRE_SEEDS", 12);
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        trial self = {.prefabs = prefabs, .seed = seed, .random = seed};
        run_trial(&self);
    }
    tw_prefabs_destroy(prefabs);
}

/* With few entities, observers' calls meet each other far more often. */
TEST(random_observers_leave_a_small_world_consistent) {
    tw_prefabs *prefabs = new_prefabs();
    uint64_t seeds = 20 * number_from_environment("TICKWIRE_SEEDS", 12);
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        tw_world *world = world_with((tw_world_desc){.mirror = seed % 2, .capacity = 40});
        run_random_observers(world, prefabs, seed);
        tw_world_destroy(world);
    }
    tw_prefabs_destroy(prefabs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_operations_agree_with_a_hash_map),
        cmocka_unit_test(random_observers_leave_a_small_world_consistent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
