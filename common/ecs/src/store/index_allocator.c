#include "store/index_allocator.h"

#include "base/memory.h"

static void set_membership(tw_block_set *set, const tw_index_block *block, bool member) {
    uint64_t word = set->bits.words[block->region];
    if ((word >> block->number % TW_REGION_BLOCKS & 1) == member) return;

    if (member) {
        tw_block_bits_set(&set->bits, block);
        if (!set->count++ || block->number < set->floor) set->floor = block->number;
    } else {
        tw_block_bits_clear(&set->bits, block);
        set->count--;
    }
}

/* A slot, or 0. */
static uint32_t lowest_in(tw_block_set *set, const tw_directory *directory) {
    if (!set->count) return 0;
    uint32_t slot = tw_block_bits_find(&set->bits, directory, set->floor);
    set->floor = directory->blocks[slot].number;
    return slot;
}

static bool reserve_kinds(tw_index_allocator *indices, const tw_allocator *allocator,
                          uint32_t count) {
    return tw_reserve(allocator, &indices->open, &indices->kind_capacity, count,
                      sizeof *indices->open);
}

static bool reserve_kind(tw_index_allocator *indices, const tw_allocator *allocator, uint32_t kind,
                         uint32_t regions) {
    return reserve_kinds(indices, allocator, kind + 1) &&
           tw_block_bits_reserve(&indices->open[kind].bits, allocator, regions) &&
           tw_block_bits_reserve(&indices->vacant.bits, allocator, regions);
}

void tw_index_allocator_init(tw_index_allocator *indices, uint32_t first_index) {
    uint32_t first = first_index / TW_BLOCK_ROWS;
    *indices = (tw_index_allocator){.first_block = first,
                                    .end_block = first + TW_LOCAL_INDEX / TW_BLOCK_ROWS,
                                    .next_block = first};
}

void tw_index_allocator_free(tw_index_allocator *indices, const tw_allocator *allocator) {
    for (uint32_t kind = 0; kind < indices->kind_capacity; kind++) {
        tw_block_bits_free(&indices->open[kind].bits, allocator);
    }
    tw_free(allocator, indices->open, indices->kind_capacity, sizeof *indices->open);
    tw_block_bits_free(&indices->vacant.bits, allocator);
}

void tw_index_allocator_update(tw_index_allocator *indices, const tw_index_block *block,
                               uint64_t alive) {
    if (!tw_index_allocator_owns(indices, block->number)) return;
    bool open = (alive | block->spent) != UINT64_MAX;
    set_membership(&indices->open[block->kind], block, open);
    set_membership(&indices->vacant, block, open && !alive);
}

uint32_t tw_index_allocator_add_block(tw_index_allocator *indices, tw_directory *directory,
                                      const tw_allocator *allocator, uint32_t number,
                                      uint32_t kind) {
    bool owned = tw_index_allocator_owns(indices, number);
    if (owned && !reserve_kind(indices, allocator, kind, directory->region_count + 1)) return 0;

    uint32_t slot = tw_directory_add_block(directory, allocator, number);
    if (!slot) return 0;
    directory->blocks[slot].kind = (uint16_t)kind;
    tw_index_allocator_update(indices, &directory->blocks[slot], 0);
    return slot;
}

static bool change_kind(tw_index_allocator *indices, const tw_allocator *allocator,
                        tw_index_block *vacant, uint32_t kind) {
    if (!reserve_kind(indices, allocator, kind, vacant->region + 1U)) return false;
    set_membership(&indices->open[vacant->kind], vacant, false);
    vacant->kind = (uint16_t)kind;
    set_membership(&indices->open[kind], vacant, true);
    return true;
}

tw_result tw_index_allocator_find(tw_index_allocator *indices, tw_directory *directory,
                                  const tw_allocator *allocator, uint32_t kind,
                                  uint32_t *out_slot) {
    *out_slot = kind < indices->kind_capacity ? lowest_in(&indices->open[kind], directory) : 0;
    if (*out_slot) return TW_OK;

    *out_slot = lowest_in(&indices->vacant, directory);
    if (*out_slot) {
        tw_index_block *vacant = &directory->blocks[*out_slot];
        return change_kind(indices, allocator, vacant, kind) ? TW_OK : TW_ERR_MEMORY;
    }

    while (indices->next_block < indices->end_block &&
           tw_block_slot(directory, indices->next_block)) {
        indices->next_block++;
    }
    if (indices->next_block < indices->end_block) {
        *out_slot =
            tw_index_allocator_add_block(indices, directory, allocator, indices->next_block, kind);
        return *out_slot ? TW_OK : TW_ERR_MEMORY;
    }

    /* With every block in use, another kind's will do. */
    for (uint32_t other = 0; other < indices->kind_capacity && !*out_slot; other++) {
        *out_slot = lowest_in(&indices->open[other], directory);
    }
    return *out_slot ? TW_OK : TW_ERR_LIMIT;
}

bool tw_index_allocator_reserve_copy(tw_index_allocator *to, const tw_index_allocator *from,
                                     const tw_directory *directory, const tw_allocator *allocator) {
    for (uint32_t kind = 0; kind < from->kind_capacity; kind++) {
        uint32_t regions = TW_MIN(from->open[kind].bits.capacity, directory->region_count);
        if (regions && !reserve_kind(to, allocator, kind, regions)) return false;
    }
    return true;
}

static void copy_set(tw_block_set *to, const tw_block_set *from) {
    tw_block_bits_copy(&to->bits, &from->bits);
    to->count = from->count;
    to->floor = from->floor;
}

void tw_index_allocator_copy(tw_index_allocator *to, const tw_index_allocator *from) {
    const tw_block_set empty = {0};
    for (uint32_t kind = 0; kind < to->kind_capacity; kind++) {
        copy_set(&to->open[kind], kind < from->kind_capacity ? &from->open[kind] : &empty);
    }
    copy_set(&to->vacant, &from->vacant);
    to->next_block = from->next_block;
}
