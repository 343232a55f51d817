#include "base/os.h"

#include "base/memory.h"

#include <stdlib.h>

void *tw_heap_allocate(size_t size, size_t align) {
    if (align <= TW_PLAIN_ALIGN) return malloc(size);
    if (size > SIZE_MAX - align) return NULL;
    return aligned_alloc(align, (size + align - 1) & ~(align - 1));
}

void *tw_heap_allocate_zeroed(size_t size) {
    return calloc(1, size);
}

void tw_heap_release(void *memory) {
    free(memory);
}
