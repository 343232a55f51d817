/* A release is not told the alignment, so every allocation comes from the aligned heap. */
#include "base/os.h"

#include "base/memory.h"

#include <malloc.h>
#include <string.h>

void *tw_heap_allocate(size_t size, size_t align) {
    align = TW_MAX(align, TW_PLAIN_ALIGN);
    return size > SIZE_MAX / 2 ? NULL : _aligned_malloc(size, align);
}

void *tw_heap_allocate_zeroed(size_t size) {
    void *memory = tw_heap_allocate(size, TW_PLAIN_ALIGN);
    return memory ? memset(memory, 0, size) : NULL;
}

void tw_heap_release(void *memory) {
    _aligned_free(memory);
}
