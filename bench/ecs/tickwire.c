/* Tickwire, through its public headers: once with the fastest way to step a query and to look up
 * ids, and once with the simplest. */
#include "benchmarks.h"

#include <stdlib.h>

typedef struct state {
    tw_world *world;
    tw_prefabs *prefabs;
    tw_query_desc joined;
    uint32_t tables;
    tw_entity *ids, *selected;
    const uint32_t *numbers;
    uint32_t count;
} state;

static const tw_type_id table_ids[MAX_TABLES] = {BENCH_POSITION, BENCH_VELOCITY, BENCH_DRIFT};
static const float ones[2] = {1, 1};

tw_prefabs *prefab_of_tables(uint32_t tables) {
    tw_prefabs *prefabs;
    tw_prefab *prefab;
    must(tw_prefabs_create(&bench_schema, NULL, &prefabs, NULL));
    must(tw_prefabs_add(prefabs, "mover", NULL, &prefab, NULL));
    for (uint32_t i = 0; i < tables && i < MAX_TABLES; i++)
        must(tw_prefab_set(prefab, table_ids[i], ones));
    return prefabs;
}

static void *open_world(uint32_t size, uint32_t tables) {
    state *self = allocate(1, sizeof *self);
    must(tw_world_create(&(tw_world_desc){.schema = &bench_schema}, &self->world, NULL));
    self->prefabs = prefab_of_tables(tables);
    for (uint32_t i = 0; i < tables && i < MAX_TABLES; i++) self->joined.all[i] = table_ids[i];
    self->tables = tables;
    self->ids = allocate(size, sizeof *self->ids);
    self->selected = allocate(size, sizeof *self->selected);
    return self;
}

static void close_world(void *context) {
    state *self = context;
    tw_world_destroy(self->world);
    tw_prefabs_destroy(self->prefabs);
    free(self->ids);
    free(self->selected);
    free(self);
}

static void select_entities(void *context, const uint32_t *numbers, uint32_t count) {
    state *self = context;
    for (uint32_t i = 0; i < self->count; i++) self->ids[self->numbers[i]] = self->selected[i];
    for (uint32_t i = 0; i < count; i++) self->selected[i] = self->ids[numbers[i]];
    self->numbers = numbers;
    self->count = count;
}

static void create(void *context) {
    state *self = context;
    for (uint32_t i = 0; i < self->count; i++) {
        tw_entity entity = self->selected[i] = tw_entity_create(self->world);
        bench_position_set(self->world, entity, (bench_position){1, 1});
        if (self->tables > 1) bench_velocity_set(self->world, entity, (bench_velocity){1, 1});
        if (self->tables > 2) bench_drift_set(self->world, entity, (bench_drift){1, 1});
    }
}

static void create_in_bulk(void *context) {
    state *self = context;
    must(tw_spawn_many(self->world, tw_prefabs_at(self->prefabs, 0), self->count, self->selected));
}

static void destroy(void *context) {
    state *self = context;
    for (uint32_t i = 0; i < self->count; i++) tw_entity_destroy(self->world, self->selected[i]);
}

static void add_last(void *context) {
    state *self = context;
    tw_type_id last = table_ids[self->tables - 1];
    for (uint32_t i = 0; i < self->count; i++) tw_set(self->world, self->selected[i], last, ones);
}

static void remove_last(void *context) {
    state *self = context;
    tw_type_id last = table_ids[self->tables - 1];
    for (uint32_t i = 0; i < self->count; i++) tw_unset(self->world, self->selected[i], last);
}

static uint32_t look_up(void *context) {
    const state *self = context;
    const tw_lookup positions = tw_lookup_begin(self->world, BENCH_POSITION);
    const tw_entity *end = self->selected + self->count;
    uint32_t sum = 0;
    for (const tw_entity *entity = self->selected; entity < end; entity++) {
        sum += bits_of(tw_lookup_get(&positions, *entity));
    }
    return sum;
}

static uint32_t get(void *context) {
    const state *self = context;
    uint32_t sum = 0;
    for (uint32_t i = 0; i < self->count; i++) {
        sum += bits_of(bench_position_get(self->world, self->selected[i]));
    }
    return sum;
}

static void join_by_run(const state *self) {
    for (tw_query q = tw_query_begin(self->world, &self->joined); tw_query_next_run(&q);) {
        move_arrays(self->tables, q.count, bench_position_of(&q), bench_velocity_of(&q),
                    bench_drift_of(&q));
    }
}

static void join_by_rows(const state *self) {
    uint16_t rows[TW_QUERY_ROWS];
    for (tw_query q = tw_query_begin(self->world, &self->joined); tw_query_next_rows(&q, rows);) {
        bench_position *positions = bench_position_of(&q);
        if (self->tables == 1) {
            for (uint32_t i = 0; i < q.count; i++) move_1(&positions[rows[i]]);
            continue;
        }

        const bench_velocity *velocities = bench_velocity_of(&q);
        if (self->tables == 2) {
            for (uint32_t i = 0; i < q.count; i++)
                move_2(&positions[rows[i]], &velocities[rows[i]]);
            continue;
        }

        const bench_drift *drifts = bench_drift_of(&q);
        for (uint32_t i = 0; i < q.count; i++) {
            move_3(&positions[rows[i]], &velocities[rows[i]], &drifts[rows[i]]);
        }
    }
}

static void join(void *context, bool dense) {
    if (dense) {
        join_by_run(context);
    } else {
        join_by_rows(context);
    }
}

static void join_by_entity(void *context, bool dense) {
    const state *self = context;
    (void)dense;
    tw_query q = tw_query_begin(self->world, &self->joined);
    while (self->tables == 1 && tw_query_next(&q)) move_1(bench_position_of(&q));
    while (self->tables == 2 && tw_query_next(&q)) {
        move_2(bench_position_of(&q), bench_velocity_of(&q));
    }
    while (self->tables == 3 && tw_query_next(&q)) {
        move_3(bench_position_of(&q), bench_velocity_of(&q), bench_drift_of(&q));
    }
}

const contender tickwire_contender = {
    "tickwire", open_world, close_world, select_entities, create, create_in_bulk,
    destroy,    add_last,   remove_last, look_up,         join,
};

const contender tickwire_by_entity_contender = {
    "by entity", open_world,  close_world, select_entities, create, create_in_bulk, destroy,
    add_last,    remove_last, get,         join_by_entity,
};
