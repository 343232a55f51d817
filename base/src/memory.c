#include "base/memory.h"

#include "base/os.h"

#include <string.h>

enum { FIRST_CAPACITY = 4 };

static bool is_custom(const tw_allocator *allocator) {
    return allocator && allocator->allocate;
}

/* An empty allocation takes a byte, so that NULL always means failure. */
static size_t at_least_one(size_t size) {
    return size ? size : 1;
}

void *tw_alloc_aligned(const tw_allocator *allocator, size_t size, size_t align) {
    size = at_least_one(size);
    if (is_custom(allocator)) return allocator->allocate(allocator->user, size, align);
    return tw_heap_allocate(size, align);
}

void *tw_alloc(const tw_allocator *allocator, size_t count, size_t size) {
    if (size && count > SIZE_MAX / size) return NULL;
    size_t bytes = at_least_one(count * size);
    if (!is_custom(allocator)) return tw_heap_allocate_zeroed(bytes);

    void *memory = allocator->allocate(allocator->user, bytes, TW_PLAIN_ALIGN);
    return memory ? memset(memory, 0, bytes) : NULL;
}

void tw_free(const tw_allocator *allocator, void *memory, size_t count, size_t size) {
    if (!is_custom(allocator)) {
        tw_heap_release(memory);
    } else if (memory && allocator->release) {
        allocator->release(allocator->user, memory, at_least_one(count * size));
    }
}

bool tw_reserve(const tw_allocator *allocator, void *items, uint32_t *capacity, size_t needed,
                size_t size) {
    if (needed <= *capacity) return true;
    if (needed > UINT32_MAX) return false;

    uint64_t doubled = TW_MAX((uint64_t)*capacity * 2, (uint64_t)FIRST_CAPACITY);
    uint32_t grown = (uint32_t)TW_MIN(TW_MAX(doubled, (uint64_t)needed), (uint64_t)UINT32_MAX);
    void *larger = tw_alloc(allocator, grown, size);
    if (!larger) return false;

    void *old; /* copied as bytes, since `items` points to a pointer of any type */
    memcpy(&old, items, sizeof old);
    if (old) memcpy(larger, old, *capacity * size);
    tw_free(allocator, old, *capacity, size);
    memcpy(items, &larger, sizeof larger);
    *capacity = grown;
    return true;
}

char *tw_text_copy(const tw_allocator *allocator, const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = tw_alloc(allocator, size, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

void tw_text_free(const tw_allocator *allocator, char *text) {
    if (text) tw_free(allocator, text, strlen(text) + 1, 1);
}

static void *allocate_within(void *user, size_t size, size_t align) {
    tw_quota *quota = user;
    if (quota->used > quota->limit || size > quota->limit - quota->used) {
        quota->exceeded = true;
        return NULL;
    }
    void *memory = tw_alloc_aligned(&quota->inner, size, align);
    if (memory) quota->used += size;
    return memory;
}

static void release_within(void *user, void *memory, size_t size) {
    tw_quota *quota = user;
    quota->used -= size;
    tw_free(&quota->inner, memory, 1, size);
}

tw_allocator tw_quota_allocator(tw_quota *quota) {
    return (tw_allocator){.allocate = allocate_within, .release = release_within, .user = quota};
}
