#include "store/table.h"

#include "base/memory.h"

#include <string.h>

#if defined __SSE2__ || defined _M_X64
#include <emmintrin.h>
#endif

enum {
    /* Slabs double up to DOUBLING_BYTES, and from then on add an eighth, which bounds the waste. */
    FIRST_SLAB_BYTES = 2 << 10,
    DOUBLING_BYTES = 64 << 10,
    GROWTH_DIVISOR = 8,
    CACHE_LINE = 64,
    UNCACHED_BYTES = 6 << 20 /* a copy of a table this large would not stay in the caches */
};

static size_t page_size(const tw_table *table) {
    return (size_t)table->size * TW_BLOCK_ROWS;
}

static bool add_slab(tw_table *table, const tw_allocator *allocator, uint32_t pages) {
    if (pages > SIZE_MAX / page_size(table) ||
        !tw_reserve(allocator, &table->slabs, &table->slab_capacity, table->slab_count + 1,
                    sizeof *table->slabs)) {
        return false;
    }

    size_t size = pages * page_size(table);
    void *memory = tw_alloc_aligned(allocator, size, TW_MAX(table->align, (uint32_t)CACHE_LINE));
    if (!memory) return false;

    table->slabs[table->slab_count++] = (tw_page_slab){memory, size};
    table->spare = memory;
    table->spare_pages = pages;
    return true;
}

static uint32_t next_slab_pages(const tw_table *table) {
    uint32_t doubling = TW_MIN(table->page_count, (uint32_t)(DOUBLING_BYTES / page_size(table)));
    uint32_t least = TW_MAX((uint32_t)(FIRST_SLAB_BYTES / page_size(table)), 1U);
    return TW_MAX(TW_MAX(doubling, table->page_count / GROWTH_DIVISOR), least);
}

static bool attach_page(tw_table *table, const tw_allocator *allocator, tw_cell *cell) {
    if (!table->spare_pages && !add_slab(table, allocator, next_slab_pages(table))) return false;

    /* Zeroed, since whole pages are compared and copied. */
    cell->page = memset(table->spare, 0, page_size(table));
    table->spare += page_size(table);
    table->spare_pages--;
    table->page_count++;
    return true;
}

static bool reserve_cells(tw_table *table, const tw_allocator *allocator, uint32_t count) {
    return tw_reserve(allocator, &table->cells, &table->cell_count, count, sizeof *table->cells);
}

bool tw_table_reserve(tw_table *table, const tw_directory *directory, const tw_allocator *allocator,
                      tw_location place) {
    uint32_t page = table->size ? tw_row_of(directory, place).slot : 0;
    uint32_t region = directory->blocks[place.slot].region;
    if (!reserve_cells(table, allocator, TW_MAX(place.slot, page) + 1) ||
        !tw_block_bits_reserve(&table->summary, allocator, region + 1)) {
        return false;
    }
    return !table->size || table->cells[page].page ||
           attach_page(table, allocator, &table->cells[page]);
}

tw_entity tw_table_next(const tw_table *table, const tw_directory *directory, uint32_t from) {
    tw_location place = tw_location_of(directory, from);
    uint64_t rows = tw_table_word(table, place.slot) & UINT64_MAX << place.bit;
    if (!rows) {
        place.slot = tw_block_bits_find(&table->summary, directory, from / TW_BLOCK_ROWS + 1);
        rows = tw_table_word(table, place.slot);
    }
    return rows ? tw_entity_in(directory, (tw_location){place.slot, tw_first_row(rows)}) : 0;
}

void tw_table_free(tw_table *table, const tw_allocator *allocator) {
    for (uint32_t i = 0; i < table->slab_count; i++) {
        tw_free(allocator, table->slabs[i].memory, 1, table->slabs[i].size);
    }
    tw_free(allocator, table->slabs, table->slab_capacity, sizeof *table->slabs);
    tw_free(allocator, table->cells, table->cell_count, sizeof *table->cells);
    tw_block_bits_free(&table->summary, allocator);
}

bool tw_table_reserve_copy(tw_table *to, const tw_table *from, const tw_directory *directory,
                           const tw_allocator *allocator) {
    uint32_t used = from->cell_count;
    while (used && !from->cells[used - 1].present && !from->cells[used - 1].page) used--;

    uint32_t regions = TW_MIN(from->summary.capacity, directory->region_count);
    if (!reserve_cells(to, allocator, used) ||
        !tw_block_bits_reserve(&to->summary, allocator, regions)) {
        return false;
    }

    for (uint32_t i = 0; i < used; i++) {
        bool lacking = from->cells[i].page && !to->cells[i].page;
        if (lacking && !attach_page(to, allocator, &to->cells[i])) return false;
    }
    return true;
}

/* Writes past the caches, as memcpy would if it could see the whole. Pages start on cache lines. */
static void stream_pages(unsigned char *to, const unsigned char *from, size_t size) {
#if defined __SSE2__ || defined _M_X64
    for (size_t at = 0; at < size; at += sizeof(__m128i)) {
        _mm_stream_si128((__m128i *)(to + at), _mm_load_si128((const __m128i *)(from + at)));
    }
    _mm_sfence();
#else
    memcpy(to, from, size);
#endif
}

/* Pages that lie side by side in both tables go in one memcpy. */
static void copy_pages(tw_table *to, const tw_table *from, uint32_t count) {
    size_t size = page_size(from);
    for (uint32_t i = 0; i < count;) {
        unsigned char *target = to->cells[i].page;
        const unsigned char *source = from->cells[i++].page;
        if (!source) continue;

        size_t length = size;
        while (i < count && from->cells[i].page == source + length &&
               to->cells[i].page == target + length) {
            length += size;
            i++;
        }
        if (from->page_count * size < UNCACHED_BYTES) {
            memcpy(target, source, length);
        } else {
            stream_pages(target, source, length);
        }
    }
}

void tw_table_copy(tw_table *to, const tw_table *from) {
    for (uint32_t i = 0; i < to->cell_count; i++) to->cells[i].present = tw_table_word(from, i);
    tw_block_bits_copy(&to->summary, &from->summary);
    if (from->size) copy_pages(to, from, TW_MIN(to->cell_count, from->cell_count));
}
