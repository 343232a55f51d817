#include "store/directory.h"

#include "base/memory.h"

#include <string.h>

uint32_t tw_count_bits(uint64_t word) {
    word -= word >> 1 & UINT64_C(0x5555555555555555);
    word = (word & UINT64_C(0x3333333333333333)) + (word >> 2 & UINT64_C(0x3333333333333333));
    word = (word + (word >> 4)) & UINT64_C(0x0F0F0F0F0F0F0F0F);
    return (uint32_t)(word * UINT64_C(0x0101010101010101) >> 56);
}

/* Copies an array that may be NULL when empty, and zeroes the rest of `to`. */
static void copy_items(void *to, size_t to_count, const void *from, size_t from_count,
                       size_t size) {
    size_t common = TW_MIN(to_count, from_count);
    if (common) memcpy(to, from, common * size);
    if (to_count > common) memset((char *)to + common * size, 0, (to_count - common) * size);
}

bool tw_block_bits_reserve(tw_block_bits *bits, const tw_allocator *allocator, uint32_t regions) {
    return tw_reserve(allocator, &bits->words, &bits->capacity, regions, sizeof *bits->words);
}

void tw_block_bits_copy(tw_block_bits *to, const tw_block_bits *from) {
    copy_items(to->words, to->capacity, from->words, from->capacity, sizeof *to->words);
}

void tw_block_bits_free(tw_block_bits *bits, const tw_allocator *allocator) {
    tw_free(allocator, bits->words, bits->capacity, sizeof *bits->words);
}

uint32_t tw_block_bits_find(const tw_block_bits *bits, const tw_directory *directory,
                            uint32_t from) {
    uint32_t first_region = from / TW_REGION_BLOCKS;
    for (uint32_t slot = tw_region_from(directory, first_region); slot;) {
        const tw_region *region = &directory->regions[slot];
        uint64_t word = tw_block_bits_word(bits, slot);
        if (region->number == first_region) word &= UINT64_MAX << from % TW_REGION_BLOCKS;
        if (word) return region->slots[tw_first_row(word)];
        slot = region->next;
    }
    return 0;
}

static bool reserve(tw_directory *self, const tw_allocator *allocator, uint32_t region_span,
                    uint32_t regions, uint32_t blocks) {
    size_t indices = (size_t)blocks * TW_BLOCK_ROWS;
    return tw_reserve(allocator, &self->region_slots, &self->region_span, region_span,
                      sizeof *self->region_slots) &&
           tw_reserve(allocator, &self->regions, &self->region_capacity, regions,
                      sizeof *self->regions) &&
           tw_reserve(allocator, &self->blocks, &self->block_capacity, blocks,
                      sizeof *self->blocks) &&
           tw_reserve(allocator, &self->generations, &self->generation_capacity, indices,
                      sizeof *self->generations) &&
           tw_reserve(allocator, &self->rows, &self->row_capacity, self->packed ? indices : 0,
                      sizeof *self->rows);
}

static bool reserve_spare_rows(tw_directory *self, const tw_allocator *allocator, uint32_t count) {
    return tw_reserve(allocator, &self->spare_rows, &self->spare_capacity, count,
                      sizeof *self->spare_rows);
}

bool tw_directory_init(tw_directory *directory, const tw_allocator *allocator, bool packed) {
    *directory = (tw_directory){.packed = packed, .region_count = 1, .block_count = 1};
    return reserve(directory, allocator, 0, 1, 1);
}

void tw_directory_free(tw_directory *directory, const tw_allocator *allocator) {
    tw_free(allocator, directory->region_slots, directory->region_span, sizeof(uint16_t));
    tw_free(allocator, directory->regions, directory->region_capacity, sizeof(tw_region));
    tw_free(allocator, directory->blocks, directory->block_capacity, sizeof(tw_index_block));
    tw_free(allocator, directory->generations, directory->generation_capacity, sizeof(uint32_t));
    tw_free(allocator, directory->rows, directory->row_capacity, sizeof(uint32_t));
    tw_free(allocator, directory->spare_rows, directory->spare_capacity, sizeof(uint32_t));
}

/* The slot of the highest region below `number`, or 0. */
static uint32_t region_below(const tw_directory *directory, uint32_t number) {
    for (number = TW_MIN(number, directory->region_span); number > 0; number--) {
        if (directory->region_slots[number - 1]) return directory->region_slots[number - 1];
    }
    return 0;
}

uint32_t tw_region_from(const tw_directory *directory, uint32_t from) {
    uint32_t slot = tw_region_slot(directory, from);
    return slot ? slot : directory->regions[region_below(directory, from)].next;
}

static uint32_t add_region(tw_directory *directory, uint32_t number) {
    uint32_t slot = directory->region_count++;
    tw_region *below = &directory->regions[region_below(directory, number)];
    directory->regions[slot] = (tw_region){.number = number, .next = below->next};
    below->next = slot;
    directory->region_slots[number] = (uint16_t)slot;
    return slot;
}

uint32_t tw_directory_add_block(tw_directory *directory, const tw_allocator *allocator,
                                uint32_t number) {
    uint32_t region_number = number / TW_REGION_BLOCKS;
    uint32_t region = tw_region_slot(directory, region_number);
    uint32_t slot = directory->released_block;
    if (!reserve(directory, allocator, region_number + 1, directory->region_count + !region,
                 directory->block_count + !slot)) {
        return 0;
    }

    if (!region) region = add_region(directory, region_number);
    if (slot) {
        directory->released_block = directory->blocks[slot].number;
    } else {
        slot = directory->block_count++;
    }
    directory->blocks[slot] = (tw_index_block){.number = number, .region = (uint16_t)region};
    directory->regions[region].slots[number % TW_REGION_BLOCKS] = slot;
    memset(tw_generations(directory, slot), 0, TW_BLOCK_ROWS * sizeof *directory->generations);

    bool next_in_line = slot == number + 1 && directory->direct_end == number * TW_BLOCK_ROWS;
    if (next_in_line && !directory->packed) directory->direct_end += TW_BLOCK_ROWS;
    return slot;
}

void tw_directory_release_block(tw_directory *directory, uint32_t slot) {
    tw_index_block *block = &directory->blocks[slot];
    directory->regions[block->region].slots[block->number % TW_REGION_BLOCKS] = 0;
    block->number = directory->released_block;
    directory->released_block = slot;
}

bool tw_directory_reserve_row(tw_directory *directory, const tw_allocator *allocator) {
    if (directory->spare_count) return true;
    if (!reserve_spare_rows(directory, allocator, directory->row_count + 1)) return false;
    directory->spare_rows[directory->spare_count++] = directory->row_count++;
    return true;
}

void tw_directory_take_row(tw_directory *directory, tw_location place) {
    directory->rows[place.slot * TW_BLOCK_ROWS + place.bit] =
        directory->spare_rows[--directory->spare_count];
}

void tw_directory_release_row(tw_directory *directory, tw_location place) {
    directory->spare_rows[directory->spare_count++] =
        directory->rows[place.slot * TW_BLOCK_ROWS + place.bit];
}

bool tw_directory_reserve_copy(tw_directory *to, const tw_directory *from,
                               const tw_allocator *allocator) {
    uint32_t span = 0;
    for (uint32_t slot = 1; slot < from->region_count; slot++) {
        span = TW_MAX(span, from->regions[slot].number + 1);
    }
    return reserve(to, allocator, span, from->region_count, from->block_count) &&
           reserve_spare_rows(to, allocator, from->row_count);
}

void tw_directory_copy(tw_directory *to, const tw_directory *from) {
    for (uint32_t slot = 1; slot < to->region_count; slot++) {
        to->region_slots[to->regions[slot].number] = 0;
    }
    for (uint32_t slot = 1; slot < from->region_count; slot++) {
        to->region_slots[from->regions[slot].number] = (uint16_t)slot;
    }

    memcpy(to->regions, from->regions, from->region_count * sizeof *to->regions);
    memcpy(to->blocks, from->blocks, from->block_count * sizeof *to->blocks);
    memcpy(to->generations, from->generations,
           (size_t)from->block_count * TW_BLOCK_ROWS * sizeof *to->generations);
    to->direct_end = from->direct_end;
    to->region_count = from->region_count;
    to->block_count = from->block_count;
    to->released_block = from->released_block;
    if (!from->packed) return;

    memcpy(to->rows, from->rows, (size_t)from->block_count * TW_BLOCK_ROWS * sizeof *to->rows);
    copy_items(to->spare_rows, from->spare_count, from->spare_rows, from->spare_count,
               sizeof *to->spare_rows);
    to->row_count = from->row_count;
    to->spare_count = from->spare_count;
}
