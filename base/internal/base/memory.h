/* Memory from a tw_allocator, which may be NULL or zeroed for the C library's. */
#ifndef TW_BASE_MEMORY_H
#define TW_BASE_MEMORY_H

#include <tickwire/base.h>

#define TW_COUNT(array) (sizeof(array) / sizeof *(array))
#define TW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TW_MAX(a, b) ((a) > (b) ? (a) : (b))

TW_BEGIN_API

/* What malloc gives. MSVC's C has no max_align_t. */
enum { TW_PLAIN_ALIGN = 2 * sizeof(void *) };

/* `count` zeroed items, or NULL, also when the size overflows. A count of 0 succeeds. */
void *tw_alloc(const tw_allocator *allocator, size_t count, size_t size);
/* Not zeroed, so untouched pages cost nothing. Free it with a count of 1. */
void *tw_alloc_aligned(const tw_allocator *allocator, size_t size, size_t align);
/* Takes the count and size that the memory was allocated with. Accepts NULL. */
void tw_free(const tw_allocator *allocator, void *memory, size_t count, size_t size);

/* Makes room for `needed` items in a growing array; `items` is the address of its pointer. New
 * items are zeroed. On failure the array is as it was. */
bool tw_reserve(const tw_allocator *allocator, void *items, uint32_t *capacity, size_t needed,
                size_t size);

char *tw_text_copy(const tw_allocator *allocator, const char *text);
void tw_text_free(const tw_allocator *allocator, char *text);

/* Bounds what outside input can make an object hold. For one thread at a time. */
typedef struct tw_quota {
    tw_allocator inner;
    size_t limit, used;
    bool exceeded; /* an allocation has failed because of the limit */
} tw_quota;

/* The quota must stay where it is while the allocator is in use. */
tw_allocator tw_quota_allocator(tw_quota *quota);

/* Says so in `err`, and returns TW_ERR_MEMORY. */
static inline tw_result tw_no_memory(tw_error *err) {
    tw_fail(err, TW_ERR_MEMORY, "out of memory");
    return TW_ERR_MEMORY;
}

TW_END_API
#endif
