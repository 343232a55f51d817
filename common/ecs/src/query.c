/* Queries. The summaries of the required tables are ANDed to find a region's candidate blocks, and
 * then their presence words to find a block's matches, which become `pending`.
 *
 * A query's columns are its required terms and then its optional ones. All that it has cached is
 * good until the world's count of changes moves; then it seeks again, from the first index that it
 * has not handed out. */
#include "state.h"

enum { FEW_ROWS = 4 };

typedef tw_query_column column;

static uint32_t block_in_region(uint32_t index) {
    return index / TW_BLOCK_ROWS % TW_REGION_BLOCKS;
}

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
    query->columns[query->column_count++] = (column){.id = id, .size = size, .store = store};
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
        query->candidates &= UINT64_MAX << block_in_region(index);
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

static uint64_t filter_by_value(const tw_query *query, uint64_t rows) {
    for (uint64_t left = rows; left;) {
        uint32_t bit = tw_pop_row(&left);
        if (!values_match(query, (tw_place){query->slot, bit})) rows &= ~tw_bit(bit);
    }
    return rows;
}

/* Points the columns at a candidate of the region, and returns those of `rows` that match. */
static inline uint64_t open_block(tw_query *query, uint32_t block, uint64_t rows) {
    uint32_t slot = query->slot;
    column *term = query->columns;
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

    if (query->excluding >> block & 1) rows &= ~excluded_in(query, slot);
    return query->desc.owner || query->reference ? filter_by_value(query, rows) : rows;
}

/* Moves the start of the block to its row `bit`. */
static void skip_rows(tw_query *query, uint32_t bit) {
    for (uint32_t i = 0; i < query->column_count; i++) {
        column *term = &query->columns[i];
        term->present >>= bit;
        term->values = term->present & 1
                           ? tw_value_at(query->world, term->store, (tw_place){query->slot, bit})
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

/* Leaves the block's rows from `bit` on for a later step. */
static void put_back(tw_query *query, uint32_t bit) {
    query->next_index = query->first_index + bit;
    query->candidates |= tw_bit(block_in_region(query->first_index));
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
}

/* Of the region's blocks after the open one, those that could be handed out along with it. */
static uint64_t followers_of(const tw_query *query, uint32_t open) {
    uint32_t blocks_left = query->end_index / TW_BLOCK_ROWS - query->first_index / TW_BLOCK_ROWS;
    uint64_t stops = query->solitary & UINT64_MAX << open;
    if (blocks_left < TW_REGION_BLOCKS - open) stops |= tw_bit(open + blocks_left);
    return query->candidates & UINT64_MAX << open << 1 & (stops - 1) & ~stops;
}

/* Leaves the blocks up to `last` of the region behind. */
static void pass_blocks(tw_query *query, uint32_t last) {
    uint32_t region_start = query->first_index - query->first_index % TW_REGION_ROWS;
    query->candidates &= UINT64_MAX << last << 1;
    query->next_index = region_start + (last + 1) * TW_BLOCK_ROWS;
}

/* Lengthens a run that has reached the end of its block, by full blocks whose pages follow on. */
static void extend_run(tw_query *query) {
    const uint32_t *slots = query->world->directory.regions[query->region].slots;
    uint32_t open = block_in_region(query->first_index);
    uint64_t followers = (followers_of(query, open) & ~query->excluding) >> open >> 1;
    uint32_t end = open + 1 + tw_first_row(~followers);

    for (uint32_t i = 0; i < query->required_count; i++) {
        const column *term = &query->columns[i];
        uintptr_t page = (uintptr_t)term->values + (size_t)query->count * term->size;
        uint32_t block = open + 1;
        for (; block < end; block++, page += (size_t)TW_BLOCK_ROWS * term->size) {
            const tw_cell *cell = &term->cells[slots[block]];
            if (cell->present != UINT64_MAX || (uintptr_t)cell->page != page) break;
        }
        end = block;
    }

    query->count += (end - open - 1) * TW_BLOCK_ROWS;
    pass_blocks(query, end - 1);
}

bool tw_query_next_run(tw_query *query) {
    if (!tw_query_refill(query)) return false;

    /* Adding the lowest bit carries through the first stretch of ones. */
    uint64_t rows = take_uniform_rows(query);
    uint32_t first = tw_first_row(rows);
    rows &= ~(rows + tw_bit(first));
    hand_out(query, rows);

    if (first) skip_rows(query, first);
    query->count = tw_count_bits(rows);
    query->entity = tw_entity_make(query->first_index, query->generations[0]);
    if (first + query->count == TW_BLOCK_ROWS) extend_run(query);
    return true;
}

/* Lists the set bits of `word`, counted from `base`, and returns the end of the list. It may write
 * up to 64 places whatever their number. */
static inline uint16_t *list_rows(uint16_t *out, uint64_t word, uint32_t base) {
    static const uint16_t places[16][4] = {
        {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
        {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    static const uint8_t counts[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    const uint64_t each_place = UINT64_C(0x0001000100010001);

    /* The first few one by one, which is all that a rare component needs. */
    uint64_t rest = word;
    for (int i = 0; i < FEW_ROWS; i++) rest &= rest - 1;
    if (!rest) {
        for (int i = 0; i < FEW_ROWS; i++) {
            *out = (uint16_t)(base + tw_first_row(word | tw_bit(63)));
            out += word != 0;
            word &= word - 1;
        }
        return out;
    }

    /* Four bits at a time, with no branch that depends on them. */
    uint64_t bases = base * each_place;
    for (int i = 0; i < 16; i++, word >>= 4, bases += 4 * each_place) {
        uint64_t four;
        memcpy(&four, places[word % 16], sizeof four);
        four += bases;
        memcpy(out, &four, sizeof four);
        out += counts[word % 16];
    }
    return out;
}

/* Goes on listing matches from later blocks, while their pages lie where the arrays would be. */
static uint16_t *extend_rows(tw_query *query, uint16_t *out, const uint16_t *limit) {
    const uint32_t *slots = query->world->directory.regions[query->region].slots;
    const column *end = query->columns + query->required_count;
    uint32_t open = block_in_region(query->first_index);
    uint32_t last = open;

    for (uint64_t blocks = followers_of(query, open); blocks && out <= limit;) {
        uint32_t block = tw_pop_row(&blocks);
        uint32_t base = (block - open) * TW_BLOCK_ROWS;
        uint64_t rows = UINT64_MAX;
        uintptr_t astray = 0;
        for (const column *term = query->columns; term < end; term++) {
            const tw_cell *cell = &term->cells[slots[block]];
            rows &= cell->present;
            astray |= (uintptr_t)cell->page - (uintptr_t)term->values - (size_t)base * term->size;
        }
        if (astray) break;

        if (query->excluding >> block & 1) rows &= ~excluded_in(query, slots[block]);
        out = list_rows(out, rows, base);
        last = block;
    }
    if (last != open) pass_blocks(query, last);
    return out;
}

bool tw_query_next_rows(tw_query *query, uint16_t rows[TW_QUERY_ROWS]) {
    if (!tw_query_refill(query)) return false;

    uint64_t uniform = take_uniform_rows(query);
    hand_out(query, uniform);
    for (uint32_t i = 0; i < query->column_count; i++) {
        query->columns[i].present >>= tw_first_row(uniform);
    }

    uint16_t *end = list_rows(rows, uniform, 0);
    if (!query->world->directory.packed)
        end = extend_rows(query, end, rows + TW_QUERY_ROWS - TW_BLOCK_ROWS);
    query->count = (uint32_t)(end - rows);
    return true;
}

void *tw_query_search(const tw_query *query, tw_type_id component) {
    for (uint32_t i = 0; component && i < query->column_count; i++) {
        const column *term = &query->columns[i];
        if (term->id != component) continue;
        return term->present >> query->row & 1 ? term->values + (size_t)query->row * term->size
                                               : NULL;
    }
    return query->count ? NULL : tw_get(query->world, query->entity, component);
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
