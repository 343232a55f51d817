/* Making entities from prefabs, a block at a time. */
#include "prefab.h"
#include "state.h"

#include "base/memory.h"
#include "ecs/apply.h"

/* The entities that one step of a spawn made. */
typedef struct spawn_batch {
    uint32_t slot;
    uint64_t rows;
} spawn_batch;

static bool fits(const tw_world *world, const tw_prefab *prefab) {
    return tw_prefabs_schema(prefab->collection) == world->desc.schema;
}

static bool reserve_parts(tw_world *world, const tw_prefab *prefab, tw_location place) {
    for (uint32_t i = 0; i < prefab->part_count; i++) {
        if (!tw_store_reserve(world, tw_store_of(prefab->parts[i].id), place)) return false;
    }
    return true;
}

static void write_parts(tw_world *world, const tw_prefab *prefab, spawn_batch batch) {
    for (uint32_t i = 0; i < prefab->part_count; i++) {
        uint32_t store = tw_store_of(prefab->parts[i].id);
        const void *value = prefab->parts[i].value;
        size_t size = tw_table_of(world, store)->size;
        tw_store_insert(world, store, batch.slot, batch.rows);
        if (!size) continue;

        uint32_t first = tw_first_row(batch.rows);
        unsigned char *values = tw_value_at(world, store, (tw_location){batch.slot, first});
        for (uint64_t rows = batch.rows >> first; rows;) {
            tw_copy_value(values + tw_pop_row(&rows) * size, value, (uint32_t)size);
        }
    }
}

static tw_result spawn_into_block(tw_world *world, const tw_prefab *prefab, uint32_t wanted,
                                  spawn_batch *out) {
    uint32_t kind = prefab ? 1 + prefab->place % (TW_KIND_COUNT - 1) : 0;
    tw_result result = tw_create_rows(world, kind, wanted, &out->slot, &out->rows);
    if (result != TW_OK || !prefab) return result;

    if (!reserve_parts(world, prefab, (tw_location){out->slot, tw_first_row(out->rows)})) {
        tw_uncreate_rows(world, out->slot, out->rows);
        return TW_ERR_MEMORY;
    }
    write_parts(world, prefab, *out);
    return TW_OK;
}

tw_entity tw_spawn(tw_world *world, const tw_prefab *prefab) {
    if (!prefab) tw_warn(world, "cannot spawn: the prefab is NULL; is its name misspelt?");
    tw_entity entity = 0;
    return prefab && tw_spawn_many(world, prefab, 1, &entity) == TW_OK ? entity : 0;
}

static tw_result spawn_into(tw_world *world, const tw_prefab *prefab, uint32_t count,
                            tw_entity *ids) {
    const tw_directory *directory = &world->directory;
    tw_result result = TW_OK;
    uint32_t made = 0;
    while (made < count) {
        spawn_batch batch = {0};
        result = spawn_into_block(world, prefab, count - made, &batch);
        if (result != TW_OK) break;

        uint32_t first = directory->blocks[batch.slot].number * TW_BLOCK_ROWS;
        const uint32_t *generations = tw_generations(directory, batch.slot);
        for (uint64_t rows = batch.rows; rows;) {
            uint32_t bit = tw_pop_row(&rows);
            ids[made++] = tw_entity_make(first + bit, generations[bit]);
        }
    }

    while (result != TW_OK && made) {
        tw_location place = tw_location_of(directory, tw_entity_index(ids[--made]));
        tw_uncreate_rows(world, place.slot, tw_bit(place.bit));
        ids[made] = 0;
    }
    for (uint32_t i = 0; world->observer_count && i < made; i++) tw_apply_notify(world, ids[i]);
    return result;
}

tw_result tw_spawn_many(tw_world *world, const tw_prefab *prefab, uint32_t count, tw_entity *out) {
    if (prefab && !fits(world, prefab)) return TW_ERR_ARGUMENT;
    if (count > world->desc.capacity - world->entity_count) return TW_ERR_LIMIT;
    if (out) return spawn_into(world, prefab, count, out);

    /* The ids are needed all the same, to undo a failure and to notify observers. */
    tw_entity few[TW_BLOCK_ROWS];
    if (count <= TW_COUNT(few)) return spawn_into(world, prefab, count, few);

    tw_entity *ids = tw_alloc(&world->desc.allocator, count, sizeof *ids);
    tw_result result = ids ? spawn_into(world, prefab, count, ids) : TW_ERR_MEMORY;
    tw_free(&world->desc.allocator, ids, count, sizeof *ids);
    return result;
}

tw_result tw_entity_apply(tw_world *world, tw_entity entity, const tw_prefab *prefab) {
    if (!prefab || !fits(world, prefab)) return TW_ERR_ARGUMENT;
    tw_location place;
    tw_result result = tw_locate_to_change(world, "apply a prefab to", entity, &place);
    if (result != TW_OK) return result;
    if (!reserve_parts(world, prefab, place)) return TW_ERR_MEMORY;

    write_parts(world, prefab, (spawn_batch){place.slot, tw_bit(place.bit)});
    tw_apply_notify(world, entity);
    return TW_OK;
}
