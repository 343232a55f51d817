/* Queries: the entities that have some components and lack others, in the order of their indices.
 *
 *     tw_query q = tw_query_begin(world, &(tw_query_desc){.all = {GAME_BODY}});
 *     while (tw_query_next(&q)) game_body_of(&q)->y -= 1;
 *
 * A query owns no memory, and may be abandoned anywhere. Step it with one of tw_query_next,
 * tw_query_next_run and tw_query_next_rows throughout. The world may change between steps: what
 * has ceased to match is skipped, and what has come to match further on may be visited. */
#ifndef TICKWIRE_QUERY_H
#define TICKWIRE_QUERY_H

#include <tickwire/world.h>

TW_BEGIN_API

enum { TW_QUERY_TERMS = 8, TW_QUERY_ROWS = 1024 };

/* Each list ends at its first 0. A zeroed descriptor matches every active entity, and one that
 * requires an unknown component or field matches none. */
typedef struct tw_query_desc {
    tw_type_id all[TW_QUERY_TERMS];
    tw_type_id none[TW_QUERY_TERMS];
    tw_type_id optional[TW_QUERY_TERMS];
    /* A join through a reference: only entities whose `component` names, in `field`, an active
     * entity that has `all`. */
    struct {
        tw_type_id component;
        const char *field;
        tw_type_id all[TW_QUERY_TERMS];
    } via;
    tw_player owner; /* only this player's entities; 0 is anybody's, and nobody's too */
    bool inactive;   /* inactive entities too */
    uint64_t reserved[4];
} tw_query_desc;

/* Private: which of 64 entities have a component, and where their values are. */
typedef struct tw_cell {
    uint64_t present;
    unsigned char *page;
} tw_cell;

/* Private. */
typedef struct tw_query_column {
    tw_type_id id;
    uint32_t size, store;
    uint64_t present;
    unsigned char *values;
    const tw_cell *cells;
} tw_query_column;

typedef struct tw_query {
    tw_entity entity; /* the current one, or the first of a run */
    uint32_t count;   /* entities in the current run or list of rows */

    /* The rest is private, and here so that a step compiles to a few instructions. */
    uint32_t row, first_index, next_index, end_index;
    uint32_t region, slot, required_count, column_count;
    uint64_t pending;
    uint64_t candidates, excluding, solitary;
    const uint32_t *generations;
    const uint64_t *changes;
    uint64_t changes_seen;
    const tw_world *world;
    const tw_field *reference;
    uint8_t column_hints[64];
    tw_query_column columns[2 * TW_QUERY_TERMS + 2];
    tw_query_desc desc;
    uint64_t reserved[4];
} tw_query;

tw_query tw_query_begin(const tw_world *world, const tw_query_desc *desc);
/* The same on the heap, for a language that should not copy the struct's private layout. */
tw_result tw_query_create(const tw_world *world, const tw_query_desc *desc, tw_query **out,
                          tw_error *err);
/* Only for one that was created. It may outlive its world, if it is not stepped. */
void tw_query_destroy(tw_query *query);
/* Its `entity`, and its `count` in `out_count`, which may be NULL. */
tw_entity tw_query_current(const tw_query *query, uint32_t *out_count);
/* How many entities match. */
uint32_t tw_query_count(const tw_world *world, const tw_query_desc *desc);

/* Steps to the next `count` matches with consecutive indices. tw_query_get then gives arrays, which
 * a compiler can vectorise a loop over; an optional one is there for the whole run or NULL. This is
 * the fastest way where nearly all entities of a kind match. */
bool tw_query_next_run(tw_query *query);

/* Steps to the next `count` matches that lie in the same arrays, and lists their places there. The
 * arrays are as for a run. This is the fastest way where matches are scattered:
 *
 *     for (uint32_t i = 0; i < q.count; i++) bodies[rows[i]].y -= 1; */
bool tw_query_next_rows(tw_query *query, uint16_t rows[TW_QUERY_ROWS]);

/* The entity at a place in the current arrays. */
tw_entity tw_query_entity(const tw_query *query, uint32_t row);
/* The entity that the current one names through `via`. */
tw_entity tw_query_target(const tw_query *query);

/* Private: what the two inline functions below are made of. */
bool tw_query_refill(tw_query *query);
void *tw_query_search(const tw_query *query, tw_type_id component);

/* Clears the lowest set bit of `rows`, which is not 0, and returns its place. */
TW_ECS_INLINE uint32_t tw_pop_row(uint64_t *rows) {
#ifdef __GNUC__
    uint32_t row = (uint32_t)__builtin_ctzll(*rows);
#else
    uint32_t row = 0;
    while (!(*rows >> row & 1)) row++;
#endif
    *rows &= *rows - 1;
    return row;
}

/* Steps to the next entity. */
TW_ECS_INLINE bool tw_query_next(tw_query *query) {
    bool ready = query->pending && *query->changes == query->changes_seen;
    if (!ready && !tw_query_refill(query)) return false;

    query->row = tw_pop_row(&query->pending);
    query->entity = tw_entity_make(query->first_index + query->row, query->generations[query->row]);
    return true;
}

/* The current entity's component, or NULL. For arrays, it must be in `all` or `optional`. A
 * component that was removed during this step may still be returned. */
TW_ECS_INLINE void *tw_query_get(const tw_query *query, tw_type_id component) {
    uint8_t hint = query->column_hints[component % sizeof query->column_hints];
    const tw_query_column *column = &query->columns[hint];
    if (component && column->id == component && column->present >> query->row & 1) {
        return column->values + (size_t)query->row * column->size;
    }
    return tw_query_search(query, component);
}

/* tw_get for one component, with its table found beforehand, for a loop over many ids. Its members
 * are private. It stays right when the world changes, and is then no faster than tw_get. */
typedef struct tw_lookup {
    const tw_world *world;
    const uint64_t *changes;
    uint64_t changes_seen;
    const uint32_t *generations;
    const tw_cell *cells;
    tw_type_id component;
    uint32_t size, end_index;
} tw_lookup;

tw_lookup tw_lookup_begin(const tw_world *world, tw_type_id component);

TW_ECS_INLINE void *tw_lookup_get(const tw_lookup *lookup, tw_entity entity) {
    uint32_t index = tw_entity_index(entity);
    if (index >= lookup->end_index || *lookup->changes != lookup->changes_seen) {
        return tw_get(lookup->world, entity, lookup->component);
    }

    const uint32_t cell_rows = 8 * sizeof lookup->cells->present;
    const tw_cell *cell = &lookup->cells[index / cell_rows];
    uint32_t row = index % cell_rows;
    bool found =
        lookup->generations[index] == tw_entity_generation(entity) && cell->present >> row & 1;
    return found ? cell->page + (size_t)row * lookup->size : NULL;
}

/* The active entities that have exactly one set of components. Valid during the call. */
typedef struct tw_archetype {
    const tw_type_id *components;
    const tw_entity *entities;
    uint32_t component_count, entity_count;
    uint64_t reserved[2];
} tw_archetype;

/* Calls `visit` for each set of components that occurs. Fails only with TW_ERR_MEMORY. */
tw_result tw_world_archetypes(const tw_world *world,
                              void (*visit)(void *user, const tw_archetype *archetype), void *user);

TW_END_API
#endif
