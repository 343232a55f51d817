#include "shared_row.h"

#include "base/memory.h"
#include "replication/frame.h"

#include <string.h>

static size_t size_of(uint32_t word_count) {
    return sizeof(tw_shared_row) + word_count * sizeof(uint32_t);
}

tw_shared_row *tw_shared_row_acquire(tw_shared_row_slot *slot, const uint32_t *row,
                                     const tw_allocator *allocator) {
    tw_shared_row *shared = atomic_load(slot);
    if (!shared) {
        uint32_t word_count = tw_stored_row_words(row);
        tw_shared_row *copy = tw_alloc(allocator, 1, size_of(word_count));
        if (!copy) return NULL;
        atomic_init(&copy->references, 1);
        copy->word_count = word_count;
        memcpy(copy->words, row, word_count * sizeof *row);

        /* Another thread may have been quicker. */
        if (atomic_compare_exchange_strong(slot, &shared, copy))
            shared = copy;
        else
            tw_shared_row_release(copy, allocator);
    }
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

void tw_shared_row_release(tw_shared_row *shared, const tw_allocator *allocator) {
    if (shared && atomic_fetch_sub(&shared->references, 1) == 1)
        tw_free(allocator, shared, 1, size_of(shared->word_count));
}
