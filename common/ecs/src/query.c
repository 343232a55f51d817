/* Queries. The summaries of the required tables are ANDed to find a region's candidate blocks, and
 * then their presence words to find a block's matches, which become `pending`.
 *
 * A query's columns are its required terms and then its optional ones. All that it has cached is
 * good until the world's count of changes moves; then it seeks again, from the first index that it
 * has not handed out. */
#include "state.h"

typedef struct tw_query_column column;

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
    query->columns[query->column_count++] = (column){.id = id, .size = size, .table = store};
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
        if (!tw_is_component(query->world, desc->all[i])) return false;
        add_column(query, tw_store_of(desc->all[i]));
    }
    if (desc->via.component && !resolve_reference(query)) return false;
    if (desc->owner) add_column(query, TW_STORE_OWNER);
    if (!query->column_count) add_column(query, TW_STORE_ALIVE);
    query->required_count = query->column_count;

    for (uint32_t i = 0; i < TW_QUERY_TERMS && desc->optional[i]; i++) {
        if (!tw_is_component(query->world, desc->optional[i])) continue;
        add_column(query, tw_store_of(desc->optional[i]));
    }
    return true;
}

static uint64_t candidates_in(const tw_query *query, uint32_t region) {
    uint64_t blocks = UINT64_MAX;
    for (uint32_t i = 0; i < query->required_count; i++) {
        const tw_table *table = tw_table_of(query->world, query->columns[i].table);
        blocks &= tw_block_bits_word(&table->summary, region);
    }
    return blocks;
}

/* Forgets what it had found, and goes on from `index`. */
static void seek(tw_query *query, uint32_t index) {
    const tw_directory *directory = &query->world->directory;
    query->changes_seen = *query->changes;
    query->next_index = index;
    query->pending = 0;
    query->region =
        index < query->end_index ? tw_region_from(directory, index / TW_REGION_ROWS) : 0;
    query->candidates = query->region ? candidates_in(query, query->region) : 0;
    if (directory->regions[query->region].number == index / TW_REGION_ROWS) {
        query->candidates &= UINT64_MAX << index / TW_BLOCK_ROWS % TW_REGION_BLOCKS;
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

tw_query tw_query_begin(const tw_world *world, const tw_query_desc *desc) {
    return tw_query_begin_range(world, desc, 0, TW_INDEX_END);
}

static tw_entity target_at(const tw_query *query, tw_place place) {
    const void *holder = tw_value_at(query->world, tw_store_of(query->desc.via.component), place);
    return tw_field_bits(query->reference, holder);
}

/* The terms that look at values. */
static bool values_match(const tw_query *query, tw_place place) {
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

static uint64_t excluded_in(const tw_query *query, uint32_t slot) {
    const tw_world *world = query->world;
    const tw_query_desc *desc = &query->desc;
    uint64_t rows = desc->inactive ? 0 : tw_table_word(tw_table_of(world, TW_STORE_INACTIVE), slot);
    for (uint32_t i = 0; i < TW_QUERY_TERMS && desc->none[i]; i++) {
        if (!tw_is_type(world, desc->none[i])) continue;
        rows |= tw_table_word(tw_table_of(world, tw_store_of(desc->none[i])), slot);
    }
    return rows;
}

/* Points the columns at a candidate block, and returns those of `rows` that match. */
static uint64_t open_block(tw_query *query, uint32_t slot, uint64_t rows) {
    for (uint32_t i = 0; i < query->column_count; i++) {
        column *term = &query->columns[i];
        const tw_table *table = tw_table_of(query->world, term->table);
        tw_cell cell = slot < table->cell_count ? table->cells[slot] : (tw_cell){0};
        term->present = cell.present;
        term->values = cell.page;
        if (i < query->required_count) rows &= cell.present;
    }
    rows &= ~excluded_in(query, slot);
    if (!query->desc.owner && !query->reference) return rows;

    for (uint64_t left = rows; left;) {
        uint32_t bit = tw_pop_row(&left);
        if (values_match(query, (tw_place){slot, bit})) continue;
        rows &= ~tw_bit(bit);
    }
    return rows;
}

/* Moves the start of the block to its row `bit`. */
static void skip_rows(tw_query *query, uint32_t bit) {
    for (uint32_t i = 0; i < query->column_count; i++) {
        column *term = &query->columns[i];
        term->present >>= bit;
        term->values = term->present & 1
                           ? tw_value_at(query->world, term->table, (tw_place){query->slot, bit})
                           : NULL;
    }
    query->first_index += bit;
    query->generations += bit;
}

/* Finds the next block with matches at or after `next_index`, and makes them pending. */
static bool find_block(tw_query *query) {
    const tw_directory *directory = &query->world->directory;
    while (query->region) {
        const tw_region *region = &directory->regions[query->region];
        if (!query->candidates) {
            query->region = region->next;
            query->candidates = candidates_in(query, query->region);
            continue;
        }

        uint32_t block = tw_pop_row(&query->candidates);
        uint32_t first = region->number * TW_REGION_ROWS + block * TW_BLOCK_ROWS;
        if (first >= query->end_index) break;

        uint32_t passed = first < query->next_index ? query->next_index - first : 0;
        query->slot = region->slots[block];
        query->pending = open_block(query, query->slot, UINT64_MAX << passed);
        if (!query->pending) continue;

        query->first_index = first;
        query->next_index = first + TW_BLOCK_ROWS;
        query->generations = directory->blocks[query->slot].generations;
        return true;
    }

    query->region = 0;
    query->next_index = query->end_index;
    return false;
}

/* Leaves the block's rows from `bit` on for a later step. */
static void put_back(tw_query *query, uint32_t bit) {
    query->next_index = query->first_index + bit;
    query->candidates |= tw_bit(query->first_index / TW_BLOCK_ROWS % TW_REGION_BLOCKS);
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
    if (query->pending) put_back(query, bit + 1);
    skip_rows(query, bit);
    query->pending = 1;
    return true;
}

/* Takes the pending rows that have the same optional components as the first, up to one that has
 * not. Each column is then present throughout or not at all. */
static uint64_t take_uniform_rows(tw_query *query) {
    uint32_t first = tw_first_row(query->pending);
    uint64_t unlike = 0;
    for (uint32_t i = query->required_count; i < query->column_count; i++) {
        const column *term = &query->columns[i];
        unlike |= term->present >> first & 1 ? ~term->present : term->present;
    }
    unlike &= query->pending;
    return unlike ? query->pending & (tw_bit(tw_first_row(unlike)) - 1) : query->pending;
}

/* Hands out `rows`, the first of the pending ones, and keeps the others for the next step. */
static void hand_out(tw_query *query, uint64_t rows) {
    uint64_t rest = query->pending & ~rows;
    if (rest) put_back(query, tw_first_row(rest));
    query->pending = 0;
    query->rows = rows;
}

bool tw_query_next_block(tw_query *query) {
    if (!tw_query_refill(query)) return false;

    hand_out(query, take_uniform_rows(query));
    uint32_t first = tw_first_row(query->rows);
    for (uint32_t i = 0; i < query->column_count; i++) {
        query->columns[i].present >>= first;
    }
    return true;
}

/* Whether all 64 of a block match, with values that go on where a run of `count` ends. */
static bool continues_run(const tw_query *query, uint32_t slot, uint32_t count) {
    for (uint32_t i = 0; i < query->column_count; i++) {
        const column *term = &query->columns[i];
        const tw_table *table = tw_table_of(query->world, term->table);
        if (tw_table_word(table, slot) != (term->present & 1 ? UINT64_MAX : 0)) return false;
        if (term->values && table->cells[slot].page != term->values + (size_t)count * term->size) {
            return false;
        }
    }
    return !excluded_in(query, slot);
}

/* Lengthens a run that has reached the end of its block, by whole blocks. */
static void extend_run(tw_query *query) {
    const tw_directory *directory = &query->world->directory;
    if (directory->packed || query->desc.owner || query->reference) return;

    uint32_t end = query->first_index + query->count;
    while (end < query->end_index &&
           continues_run(query, tw_block_slot(directory, end / TW_BLOCK_ROWS), query->count)) {
        query->count += TW_BLOCK_ROWS;
        end += TW_BLOCK_ROWS;
    }
    if (end > query->next_index) seek(query, end);
}

bool tw_query_next_run(tw_query *query) {
    if (!tw_query_refill(query)) return false;

    /* Adding the lowest bit carries through the first stretch of ones. */
    uint64_t rows = take_uniform_rows(query);
    uint32_t first = tw_first_row(rows);
    rows &= ~(rows + tw_bit(first));
    hand_out(query, rows);

    if (!query->world->directory.packed) skip_rows(query, first);
    query->count = tw_count_bits(rows);
    query->entity = tw_entity_make(query->first_index, query->generations[0]);
    if (first + query->count == TW_BLOCK_ROWS) extend_run(query);
    return true;
}

tw_entity tw_query_entity(const tw_query *query, uint32_t row) {
    return tw_entity_at(query->world, query->first_index + row);
}

tw_entity tw_query_target(const tw_query *query) {
    tw_place place;
    bool holds =
        query->reference &&
        tw_locate_in(query->world, tw_store_of(query->desc.via.component), query->entity, &place);
    return holds ? target_at(query, place) : 0;
}

uint32_t tw_query_count(const tw_world *world, const tw_query_desc *desc) {
    uint32_t count = 0;
    for (tw_query query = tw_query_begin(world, desc); find_block(&query);) {
        count += tw_count_bits(query.pending);
    }
    return count;
}
