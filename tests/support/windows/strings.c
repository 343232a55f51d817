/* Two functions of glibc's that tests use. */
#include "support/support.h"

char *strsep(char **rest, const char *separators) {
    char *start = *rest, *end = start ? strpbrk(start, separators) : NULL;
    if (end) *end++ = '\0';
    *rest = end;
    return start;
}

void *memmem(const void *bytes, size_t size, const void *part, size_t part_size) {
    for (size_t at = 0; at + part_size <= size; at++)
        if (memcmp((const char *)bytes + at, part, part_size) == 0) return (char *)bytes + at;
    return NULL;
}
