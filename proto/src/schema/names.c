/* The parser's sorted indexes of names. */
#include "schema/parser.h"

#include "proto/memory.h"

#include <string.h>

/* The first entry that does not sort before `name`. */
static uint32_t place_of(const tw_name_index *index, const char *name) {
    uint32_t low = 0;
    uint32_t high = index->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (strcmp(index->entries[middle].name, name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const tw_name_entry *tw_name_find(const tw_name_index *index, const char *name) {
    uint32_t place = place_of(index, name);
    bool found = place < index->count && strcmp(index->entries[place].name, name) == 0;
    return found ? &index->entries[place] : NULL;
}

bool tw_name_add(tw_parser *parser, tw_name_index *index, tw_name_entry entry, size_t at) {
    if (tw_name_find(index, entry.name)) {
        return tw_parser_fail(parser, at, "'%s' is declared twice", entry.name);
    }
    bool grown = tw_reserve(parser->allocator, &index->entries, &index->capacity, index->count + 1,
                            sizeof entry);
    if (!tw_parser_allocated(parser, grown)) return false;

    uint32_t place = place_of(index, entry.name);
    memmove(&index->entries[place + 1], &index->entries[place],
            (index->count++ - place) * sizeof entry);
    index->entries[place] = entry;
    return true;
}
