#include "support.h"

#include "base/os.h"

/* Stands just before each block. */
typedef struct block_header {
    void *start;
    size_t size;
} block_header;

static void *allocate(void *user, size_t size, size_t align) {
    test_heap *heap = user;
    if (++heap->allocations == heap->fail_at) return NULL;
    if (heap->limit_bytes && size > heap->limit_bytes - heap->live_bytes) return NULL;

    size_t lead = align > sizeof(block_header) ? align : sizeof(block_header);
    void *start = size > SIZE_MAX / 2 ? NULL : tw_heap_allocate(lead + size, lead);
    if (!start) return NULL;
    block_header *block = (block_header *)((char *)start + lead);
    block[-1] = (block_header){start, size};

    heap->live_blocks++;
    size_t live = atomic_fetch_add(&heap->live_bytes, size) + size;
    if (live > heap->peak_bytes) heap->peak_bytes = live;
    return block;
}

static void release(void *user, void *memory, size_t size) {
    test_heap *heap = user;
    block_header header = ((block_header *)memory)[-1];
    if (header.size != size) {
        fprintf(stderr, "a block of %zu bytes was released as one of %zu\n", header.size, size);
        abort();
    }
    heap->live_blocks--;
    heap->live_bytes -= size;
    tw_heap_release(header.start);
}

tw_allocator heap_allocator(test_heap *heap) {
    return (tw_allocator){.allocate = allocate, .release = release, .user = heap};
}

void fail_each_allocation(tw_result (*attempt)(tw_allocator, void *), void *context) {
    for (size_t failing = 1;; failing++) {
        test_heap heap = {.fail_at = failing};
        tw_result result = attempt(heap_allocator(&heap), context);
        if (heap.live_blocks) fail_msg("a leak when allocation %zu fails", failing);
        if (heap.allocations < failing) {
            assert_ok(result);
            assert_true(failing > 1);
            return;
        }
        if (result != TW_OK && result != TW_ERR_MEMORY) {
            fail_msg("result %d when allocation %zu fails", result, failing);
        }
    }
}
