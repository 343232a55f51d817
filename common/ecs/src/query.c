/* Queries: finding the next block that has matches. query.h describes a query's state. */
#include "query.h"

#include "state.h"

static bool require(tw_query_desc *desc, tw_type_id component) {
    for (uint32_t i = 0; i < TW_QUERY_TERMS; i++) {
        if (desc->all[i] && desc->all[i] != component) continue;
        if (!desc->all[i] && i + 1 < TW_QUERY_TERMS) desc->all[i + 1] = 0;
        desc->all[i] = component;
        return true;
    }
    return false;
}

tw_result tw_query_keep(tw_query_desc *desc, const tw_schema *schema, tw_type_id component,
                        tw_error *err) {
    if (!require(desc, component)) {
        return tw_fail(err, TW_ERR_LIMIT, "a filter can require at most %d components",
                       TW_QUERY_TERMS - 1);
    }
    if (!desc->via.component) return TW_OK;

    const tw_type *type = schema ? tw_schema_type(schema, desc->via.component) : NULL;
    const tw_field *field = type && desc->via.field ? tw_type_field(type, desc->via.field) : NULL;
    if (!field) return tw_fail(err, TW_ERR_NOT_FOUND, "a filter joins through an unknown field");
    desc->via.field = field->name;
    return TW_OK;
}

/* A column with no values has no id either, so that tw_query_get passes over it. */
static void add_column(tw_query *query, uint32_t store) {
    uint32_t size = tw_table_of(query->world, store)->size;
    tw_type_id id = size && store >= TW_FIRST_TYPE_STORE ? tw_type_of(store) : 0;
    if (id) query->column_hints[id % sizeof query->column_hints] = (uint8_t)query->column_count;
    query->columns[query->column_count++] =
        (tw_query_column){.id = id, .size = size, .store = store};
    if (id) tw_check_access(query->world, id, false);
}

static bool resolve_reference(tw_query *query) {
    tw_type_id holder = query->desc.via.component;
    if (!tw_is_component(query->world, holder) || !query->desc.via.field) return false;

    const tw_type *type = &query->world->stores[tw_store_of(holder)].type;
    query->reference = tw_type_field(type, query->desc.via.field);
    query->desc.via.field = NULL; /* the caller's text need not outlive the call */
    if (!tw_listed(query->desc.all, TW_QUERY_TERMS, holder)) add_column(query, tw_store_of(holder));
    return query->reference && query->reference->kind == TW_KIND_ENTITY;
}

/* False when nothing can match. */
static bool resolve_terms(tw_query *query) {
    const tw_query_desc *desc = &query->desc;
    for (uint32_t i = 0; i < TW_QUERY_TERMS && desc->all[i]; i++) {
        if (!tw_is_component(query->world, desc->all[i])) {
            tw_warn(query->world, "cannot query %s: that is no component",
                    tw_type_label(query->world, desc->all[i]));
            return false;
        }
        add_column(query, tw_store_of(desc->all[i]));
    }
    const char *field = desc->via.field ? desc->via.field : "";
    if (desc->via.component && !resolve_reference(query)) {
        tw_warn(query->world, "cannot join through %s: it has no entity field '%s'",
                tw_type_label(query->world, desc->via.component), field);
        return false;
    }
    if (desc->owner) add_column(query, TW_STORE_OWNER);
    if (!query->column_count) add_column(query, TW_STORE_ALIVE);
    query->required_count = query->column_count;

    for (uint32_t i = 0; i < TW_QUERY_TERMS && desc->optional[i]; i++) {
        if (!tw_is_component(query->world, desc->optional[i])) continue;
        add_column(query, tw_store_of(desc->optional[i]));
    }
    return true;
}

static uint64_t blocks_in(const tw_query *query, uint32_t store) {
    return tw_block_bits_word(&tw_table_of(query->world, store)->summary, query->region);
}

static void open_region(tw_query *query, uint32_t region) {
    const tw_query_desc *desc = &query->desc;
    query->region = region;
    query->candidates = UINT64_MAX;
    for (uint32_t i = 0; i < query->required_count; i++) {
        query->candidates &= blocks_in(query, query->columns[i].store);
    }
    if (!query->candidates) return;

    query->excluding = desc->inactive ? 0 : blocks_in(query, TW_STORE_INACTIVE);
    for (uint32_t i = 0; i < TW_QUERY_TERMS && desc->none[i]; i++) {
        if (!tw_is_type(query->world, desc->none[i])) continue;
        query->excluding |= blocks_in(query, tw_store_of(desc->none[i]));
    }

    bool by_row = desc->owner || query->reference || query->world->directory.packed;
    query->solitary = by_row ? UINT64_MAX : 0;
    for (uint32_t i = query->required_count; i < query->column_count; i++) {
        query->solitary |= blocks_in(query, query->columns[i].store);
    }
}

/* Forgets what it had found, and goes on from `index`. */
static void seek(tw_query *query, uint32_t index) {
    const tw_directory *directory = &query->world->directory;
    query->changes_seen = *query->changes;
    query->next_index = index;
    query->pending = 0;
    query->region = 0;
    if (index >= query->end_index) return;

    for (uint32_t i = 0; i < query->required_count; i++) {
        query->columns[i].cells = tw_table_of(query->world, query->columns[i].store)->cells;
    }
    open_region(query, tw_region_from(directory, index / TW_REGION_ROWS));
    if (directory->regions[query->region].number == index / TW_REGION_ROWS) {
        query->candidates &= UINT64_MAX << tw_block_in_region(index);
    }
}

tw_query tw_query_begin_range(const tw_world *world, const tw_query_desc *desc, uint32_t first,
                              uint32_t end) {
    tw_query query = {.world = world, .changes = &world->changes, .end_index = end};
    if (desc) query.desc = *desc;
    if (!resolve_terms(&query)) query.end_index = 0;
    seek(&query, first);
    return query;
}

/* Every call of a split system would visit every entity, and write it once for each share. */
static void check_share(const tw_world *world, const tw_query_desc *desc) {
    const tw_system_desc *system = world->running_system;
    if (!desc || !system || !system->split || world->lock != TW_LOCK_BATCH) return;

    for (uint32_t i = 0; i < TW_QUERY_TERMS && desc->all[i]; i++) {
        if (!tw_listed(system->writes, TW_SYSTEM_TERMS, desc->all[i])) continue;
        tw_warn(world, "is split, but queries every %s; tw_step_query keeps to its share",
                tw_type_label(world, desc->all[i]));
    }
}

tw_query tw_query_begin(const tw_world *world, const tw_query_desc *desc) {
    check_share(world, desc);
    return tw_query_begin_range(world, desc, 0, TW_INDEX_END);
}

static tw_entity target_at(const tw_query *query, tw_location place) {
    const void *holder = tw_value_at(query->world, tw_store_of(query->desc.via.component), place);
    return tw_field_bits(query->reference, holder);
}

/* The terms that look at values. */
static bool values_match(const tw_query *query, tw_location place) {
    const tw_query_desc *desc = &query->desc;
    const tw_world *world = query->world;
    if (desc->owner && *(tw_player *)tw_value_at(world, TW_STORE_OWNER, place) != desc->owner) {
        return false;
    }
    if (!query->reference) return true;

    tw_entity target = target_at(query, place);
    for (uint32_t i = 0; i < TW_QUERY_TERMS && desc->via.all[i]; i++) {
        if (!tw_has(world, target, desc->via.all[i])) return false;
    }
    return desc->inactive ? tw_entity_exists(world, target) : tw_entity_is_active(world, target);
}

uint64_t tw_query_excluded(const tw_query *query, uint32_t slot) {
    const tw_world *world = query->world;
    const tw_query_desc *desc = &query->desc;
    uint64_t rows = desc->inactive ? 0 : tw_table_word(tw_table_of(world, TW_STORE_INACTIVE), slot);
    for (uint32_t i = 0; i < TW_QUERY_TERMS && desc->none[i]; i++) {
        if (!tw_is_type(world, desc->none[i])) continue;
        rows |= tw_table_word(tw_table_of(world, tw_store_of(desc->none[i])), slot);
    }
    return rows;
}

static uint64_t filter_by_value(const tw_query *query, uint64_t rows) {
    for (uint64_t left = rows; left;) {
        uint32_t bit = tw_pop_row(&left);
        if (!values_match(query, (tw_location){query->slot, bit})) rows &= ~tw_bit(bit);
    }
    return rows;
}

/* Points the columns at a candidate of the region, and returns those of `rows` that match. */
static inline uint64_t open_block(tw_query *query, uint32_t block, uint64_t rows) {
    uint32_t slot = query->slot;
    tw_query_column *term = query->columns;
    for (; term < query->columns + query->required_count; term++) {
        term->present = term->cells[slot].present;
        term->values = term->cells[slot].page;
        rows &= term->present;
    }
    for (; term < query->columns + query->column_count; term++) {
        const tw_table *table = tw_table_of(query->world, term->store);
        term->present = tw_table_word(table, slot);
        term->values = term->present ? table->cells[slot].page : NULL;
    }

    if (query->excluding >> block & 1) rows &= ~tw_query_excluded(query, slot);
    return query->desc.owner || query->reference ? filter_by_value(query, rows) : rows;
}

void tw_query_skip_rows(tw_query *query, uint32_t bit) {
    for (uint32_t i = 0; i < query->column_count; i++) {
        tw_query_column *term = &query->columns[i];
        term->present >>= bit;
        term->values = term->present & 1
                           ? tw_value_at(query->world, term->store, (tw_location){query->slot, bit})
                           : NULL;
    }
    query->first_index += bit;
    query->generations += bit;
}

/* Finds the next block with matches at or after `next_index`, and makes them pending. */
static inline bool find_block(tw_query *query) {
    const tw_directory *directory = &query->world->directory;
    while (query->region) {
        const tw_region *region = &directory->regions[query->region];
        if (!query->candidates) {
            open_region(query, region->next);
            continue;
        }

        uint32_t block = tw_pop_row(&query->candidates);
        uint32_t first = region->number * TW_REGION_ROWS + block * TW_BLOCK_ROWS;
        if (first >= query->end_index) break;

        uint32_t passed = first < query->next_index ? query->next_index - first : 0;
        query->slot = region->slots[block];
        query->pending = open_block(query, block, UINT64_MAX << passed);
        if (!query->pending) continue;

        query->first_index = first;
        query->next_index = first + TW_BLOCK_ROWS;
        query->generations = tw_generations(directory, query->slot);
        return true;
    }

    query->region = 0;
    query->next_index = query->end_index;
    return false;
}

bool tw_query_refill(tw_query *query) {
    if (*query->changes != query->changes_seen) {
        seek(query, query->pending ? query->first_index + tw_first_row(query->pending)
                                   : query->next_index);
    }
    if (!find_block(query)) return false;
    if (!query->world->directory.packed) return true;

    /* A packed world's values are not side by side, so each entity is a block of its own. */
    uint32_t bit = tw_pop_row(&query->pending);
    if (query->pending) tw_query_put_back(query, bit + 1);
    tw_query_skip_rows(query, bit);
    query->pending = 1;
    return true;
}

void *tw_query_search(const tw_query *query, tw_type_id component) {
    bool by_entity = !query->count;
    bool current = !by_entity || *query->changes == query->changes_seen;
    for (uint32_t i = 0; component && current && i < query->column_count; i++) {
        const tw_query_column *term = &query->columns[i];
        if (term->id != component) continue;
        if (!(term->present >> query->row & 1)) return NULL;
        return term->values + (size_t)query->row * term->size;
    }
    return by_entity ? tw_get(query->world, query->entity, component) : NULL;
}

tw_entity tw_query_entity(const tw_query *query, uint32_t row) {
    return tw_entity_at(query->world, query->first_index + row);
}

tw_entity tw_query_target(const tw_query *query) {
    tw_location place;
    bool holds =
        query->reference &&
        tw_locate_in(query->world, tw_store_of(query->desc.via.component), query->entity, &place);
    return holds ? target_at(query, place) : 0;
}

uint32_t tw_query_count(const tw_world *world, const tw_query_desc *desc) {
    uint32_t count = 0;
    tw_query query = tw_query_begin_range(world, desc, 0, TW_INDEX_END);
    while (find_block(&query)) {
        count += tw_count_bits(query.pending);
    }
    return count;
}
