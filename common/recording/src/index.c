/* The sparse index of a recording's chunks. */
#include "index.h"

enum { ENTRY_SIZE = 16 };

static void forget_every_other(tw_chunk_index *index) {
    index->count /= 2;
    index->stride_log2++;
    for (size_t i = 0; i < index->count; i++) index->entries[i] = index->entries[2 * i];
}

void tw_chunk_index_add(tw_chunk_index *index, const tw_file_block *chunk) {
    if (index->chunks % (UINT64_C(1) << index->stride_log2) == 0) {
        if (index->count == TW_INDEX_ENTRIES) forget_every_other(index);
        index->entries[index->count++] = (tw_index_entry){chunk->ticks.first, chunk->offset};
    }

    if (index->chunks++ == 0) index->ticks.first = chunk->ticks.first;
    index->ticks.last = chunk->ticks.last;
    index->ticks.count += chunk->ticks.count;
}

uint64_t tw_chunk_index_find(const tw_chunk_index *index, tw_tick tick) {
    uint32_t low = 0;
    uint32_t high = index->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (index->entries[middle].first_tick <= tick)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? index->entries[low - 1].offset : 0;
}

void tw_chunk_index_write(const tw_chunk_index *index, tw_buffer *out) {
    for (uint32_t i = 0; i < index->count; i++) {
        tw_put_uint(out, index->entries[i].first_tick, 8);
        tw_put_uint(out, index->entries[i].offset, 8);
    }
}

bool tw_chunk_index_read(tw_chunk_index *index, const tw_buffer *payload) {
    size_t count = payload->size / ENTRY_SIZE;
    if (payload->size % ENTRY_SIZE != 0 || count > TW_INDEX_ENTRIES) return false;

    tw_cursor cursor = {.data = payload->data, .size = payload->size};
    for (size_t i = 0; i < count; i++) {
        tw_index_entry *entry = &index->entries[i];
        entry->first_tick = tw_take_uint(&cursor, 8);
        entry->offset = tw_take_uint(&cursor, 8);
        if (i > 0 &&
            (entry->first_tick <= entry[-1].first_tick || entry->offset <= entry[-1].offset))
            return false;
    }
    index->count = (uint32_t)count;
    return true;
}
