#include "random_observers.h"

#include "ecs/save.h"
#include "fixture.h"

#include <tickwire/storage.h>

enum { ROUNDS = 300, CHECK_EVERY = 50, CALLS_A_ROUND = 30, MAX_KNOWN = 16384, LISTENERS = 6 };
enum { EVERYTHING = TW_ON_SPAWN | TW_ON_DESPAWN | TW_ON_ADD | TW_ON_REMOVE | TW_ON_CHANGE };

/* An observer, and the entities that by what it has calls exist, or have its component. */
typedef struct listener {
    struct run *run;
    tw_type_id component;
    tw_entity known[MAX_KNOWN];
    uint32_t count;
} listener;

typedef struct run {
    tw_world *world, *earlier; /* the second is a copy, to go back to */
    const tw_prefabs *prefabs;
    tw_schedule *schedule;
    uint64_t seed, random;
    uint32_t calls_left; /* in this round, so that it ends */
    uint32_t depth;      /* of observers, systems and destructors */
    uint32_t names;
    tw_type_id handle; /* a local component with a destructor */
    tw_entity recent[8];
    listener listeners[LISTENERS];
} run;

static uint32_t roll(run *self, uint32_t limit) {
    return tw_random_below(&self->random, limit);
}

static void expect(const run *self, bool holds, const char *what) {
    if (!holds) fail_msg("seed %llu: %s", (unsigned long long)self->seed, what);
}

static tw_entity pick(run *self, tw_entity subject) {
    switch (roll(self, 6)) {
    case 0:
    case 1: return subject;
    case 2: return tw_entity_parent(self->world, subject);
    case 3: return tw_entity_next(self->world, subject);
    default: return self->recent[roll(self, 8)];
    }
}

static tw_type_id pick_component(run *self) {
    const tw_type_id all[] = {GAME_HEALTH, GAME_HEALTH, GAME_FROZEN, GAME_ROUND, self->handle};
    return all[roll(self, 5)];
}

static void check_families(const run *self) {
    const tw_world *world = self->world;
    uint32_t count = 0, with_parent = 0, children = 0;
    for (tw_entity id = 0; (id = tw_entity_next(world, id)); count++) {
        tw_entity parent = tw_entity_parent(world, id);
        const char *name = tw_entity_name(world, id);
        expect(self, !parent || tw_entity_exists(world, parent), "a child outlived its parent");
        expect(self, !name || tw_entity_find(world, name) == id, "a name finds another entity");
        with_parent += parent != 0;
        for (tw_entity child = tw_entity_first_child(world, id); child; children++) {
            expect(self, tw_entity_parent(world, child) == id, "a child has another parent");
            child = tw_entity_next_sibling(world, child);
        }
    }
    expect(self, count == tw_entity_count(world) && children == with_parent, "a count is wrong");
}

static void check_save(const run *self) {
    tw_world *loaded = reloaded(self->world);
    assert_worlds_equal(loaded, self->world);
    tw_world_destroy(loaded);
}

static void random_call(run *self, tw_entity subject);

static void call_back(run *self, tw_entity subject) {
    self->depth++;
    for (uint32_t calls = roll(self, 3); calls > 0; calls--) random_call(self, subject);
    self->depth--;
}

static void passing_observer(void *user, const tw_observation *seen) {
    call_back(user, seen->entity);
}

static void deferred_call(tw_world *world, tw_entity entity, const void *data) {
    (void)world;
    call_back(*(run *const *)data, entity);
}

static void random_system(const tw_step *step) {
    run *self = step->user;
    call_back(self, self->recent[0]);
    tw_defer_call(step, self->recent[1], deferred_call, &self, sizeof(run *));
    if (!roll(self, 4)) tw_defer_destroy(step, self->recent[2]);
}

static void destroy_handle(void *user, void *value) {
    run *self = user;
    (void)value;
    uint32_t count = tw_entity_count(self->world);
    tw_entity_destroy(self->world, self->recent[roll(self, 8)]);
    expect(self, !tw_entity_create(self->world) && tw_entity_count(self->world) == count,
           "a destructor changed the world");
}

static tw_result load_into(void *world, const void *bytes, size_t size, tw_error *err) {
    return tw_world_load_bytes(world, bytes, size, err);
}

/* Each would pull the world or the schedule from under the caller. */
static void refused_call(run *self) {
    tw_world *world = self->world;
    tw_result result = TW_ERR_ARGUMENT;
    switch (roll(self, 4)) {
    case 0: result = tw_world_copy(world, self->earlier, NULL); break;
    case 1: result = tw_world_save_bytes(self->earlier, load_into, world, NULL); break;
    case 2: result = tw_schedule_run(self->schedule, world, NULL, NULL); break;
    default: tw_world_destroy(world);
    }
    expect(self, result == TW_ERR_ARGUMENT, "a call was not refused");
}

static void rare_call(run *self) {
    tw_world *world = self->world;
    char name[16];
    tw_type_id id;
    snprintf(name, sizeof name, "n%u", self->names++);
    tw_observer_desc passing = {
        .on = EVERYTHING, .component = pick_component(self), passing_observer, self};

    switch (roll(self, 12)) {
    case 0: tw_observer_add(world, &passing, NULL); break;
    case 1: tw_observer_remove(world, passing_observer, self); break;
    case 2: tw_component_register(world, &(tw_component_desc){name, .size = 4}, &id, NULL); break;
    case 3: tw_world_clear(world); break;
    case 4: assert_ok(tw_world_copy(self->earlier, world, NULL)); break;
    case 5: check_save(self); break;
    case 6:
        tw_schedule_add(self->schedule,
                        &(tw_system_desc){.name = name, .run = random_system, .user = self}, NULL);
        break;
    case 7: tw_player_add(world, 1 + roll(self, 3), name); break;
    case 8: tw_player_remove(world, 1 + roll(self, 3)); break;
    case 9: game_kill_emit(world, (game_kill){0}, tw_to_systems()); break;
    default:
        if (self->depth) refused_call(self);
    }
}

static void create(run *self, tw_entity parent) {
    tw_entity made[3] = {0};
    const tw_prefab *prefab = tw_prefabs_at(self->prefabs, roll(self, 3));
    uint32_t way = roll(self, 4);
    if (way == 0) {
        /* In a mirror, this can bring back the very id that is being destroyed. */
        made[0] = roll(self, 2) ? parent : tw_entity_make(roll(self, 200), 1 + roll(self, 50));
        tw_entity_create_as(self->world, made[0]);
    } else if (way == 1) {
        made[0] = tw_entity_create(self->world);
    } else {
        tw_spawn_many(self->world, prefab, 1 + roll(self, 3), made);
    }
    self->recent[roll(self, 8)] = made[0];
    if (roll(self, 2)) tw_entity_set_parent(self->world, made[0], parent);
}

static void random_call(run *self, tw_entity subject) {
    if (!self->calls_left) return;
    self->calls_left--;

    tw_world *world = self->world;
    tw_entity id = pick(self, subject);
    game_health *health = game_health_get(world, id);
    switch (roll(self, 20)) {
    case 0:
    case 1:
    case 2: create(self, id); break;
    case 3:
    case 4: tw_entity_destroy(world, id); break;
    case 5:
    case 6: tw_entity_set_parent(world, id, pick(self, subject)); break;
    case 7: tw_set(world, id, pick_component(self), NULL); break;
    case 8: game_health_set(world, id, (game_health){(int32_t)roll(self, 5000)}); break;
    case 9:
    case 10: tw_unset(world, id, pick_component(self)); break;
    case 11: tw_entity_apply(world, id, tw_prefabs_at(self->prefabs, roll(self, 2))); break;
    case 12: roll(self, 2) ? tw_entity_strip(world, id, NULL) : tw_entity_reset(world, id); break;
    case 13: tw_world_notify(world); break;
    case 14: tw_entity_set_name(world, id, roll(self, 2) ? "one" : "other"); break;
    case 15: tw_entity_set_active(world, id, roll(self, 2)); break;
    case 16: tw_entity_set_owner(world, id, roll(self, 3)); break;
    case 17: tw_singleton_set(world, GAME_ROUND, NULL); break;
    case 18:
        if (health) health->hp++;
        break;
    default: rare_call(self);
    }
}

static uint32_t place_of(const listener *self, tw_entity id) {
    uint32_t place = 0;
    while (place < self->count && self->known[place] != id) place++;
    return place;
}

static bool is_present(const listener *self, tw_entity id) {
    const tw_world *world = self->run->world;
    return self->component ? tw_has(world, id, self->component) : tw_entity_exists(world, id);
}

static void listen(void *user, const tw_observation *seen) {
    listener *self = user;
    uint32_t place = place_of(self, seen->entity);
    expect(self->run, is_present(self, seen->entity), "an observer calls of what is not there");
    expect(self->run, seen->value == tw_get(seen->world, seen->entity, seen->component), "a value");

    if (seen->what & (TW_ON_SPAWN | TW_ON_ADD)) {
        expect(self->run, place == self->count && place < MAX_KNOWN, "an arrival was told twice");
        self->known[self->count++] = seen->entity;
    } else {
        expect(self->run, place < self->count, "an observer never calls of the arrival");
        if (seen->what != TW_ON_CHANGE) self->known[place] = self->known[--self->count];
    }
    call_back(self->run, seen->entity);
}

/* Two on each thing, so that one acts before the other has calls. */
static void add_listeners(run *self) {
    const tw_type_id components[] = {0, GAME_HEALTH, GAME_FROZEN};
    for (uint32_t i = 0; i < LISTENERS; i++) {
        listener *added = &self->listeners[i];
        added->run = self;
        added->component = components[i % 3];
        for (tw_entity id = 0; (id = tw_entity_next(self->world, id));) {
            if (is_present(added, id)) added->known[added->count++] = id;
        }

        uint32_t on_entity = TW_ON_SPAWN | TW_ON_DESPAWN;
        tw_observer_desc desc = {.on = added->component ? EVERYTHING & ~on_entity : on_entity,
                                 .component = added->component,
                                 .call = listen,
                                 .user = added};
        assert_ok(tw_observer_add(self->world, &desc, NULL));
    }
}

static void check(run *self) {
    self->calls_left = 0;
    tw_world_notify(self->world);
    check_families(self);
    check_save(self);

    for (const listener *at = self->listeners; at < self->listeners + LISTENERS; at++) {
        tw_query_desc all = {.all = {at->component}, .inactive = true};
        expect(self, at->count == tw_query_count(self->world, &all), "an observer lost count");
        for (uint32_t i = 0; i < at->count; i++) {
            expect(self, is_present(at, at->known[i]), "an observer missed a loss");
        }
    }
}

void run_random_observers(tw_world *world, const tw_prefabs *prefabs, uint64_t seed) {
    run *self = calloc(1, sizeof *self);
    assert_non_null(self);
    self->world = world;
    self->earlier = world_with(*tw_world_describe(world));
    self->prefabs = prefabs;
    self->seed = self->random = seed;

    tw_component_desc handle = {"Handle", .size = 4, .destroy = destroy_handle, .user = self};
    assert_ok(tw_component_register(world, &handle, &self->handle, NULL));
    const tw_system_desc systems[] = {
        {.name = "alone", .run = random_system, .user = self},
        {.name = "batched", .run = random_system, .user = self, .writes = {GAME_HEALTH}},
    };
    self->schedule = schedule_of(systems, 2);
    add_listeners(self);

    for (uint32_t round = 1; round <= ROUNDS; round++) {
        self->calls_left = CALLS_A_ROUND;
        if (roll(self, 10)) {
            random_call(self, self->recent[roll(self, 8)]);
        } else {
            assert_ok(tw_schedule_run(self->schedule, world, NULL, NULL));
        }
        if (round % CHECK_EVERY == 0) check(self);
    }

    self->calls_left = 10 * CALLS_A_ROUND;
    tw_world_clear(world);
    expect(self, tw_entity_count(world) == 0, "an entity outlived a clear");
    check(self);

    tw_schedule_destroy(self->schedule);
    tw_world_destroy(self->earlier);
    free(self);
}
