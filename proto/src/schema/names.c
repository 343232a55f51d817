/* The parser's indexes of names. Each is an AA tree in an array, whose links count from 1. */
#include "schema/parser.h"

#include "base/memory.h"

#include <string.h>

const tw_name_entry *tw_name_find(const tw_name_index *index, const char *name) {
    for (uint32_t link = index->count ? index->root : 0; link;) {
        const tw_name_entry *entry = &index->entries[link - 1];
        int order = strcmp(name, entry->name);
        if (order == 0) return entry;
        link = order < 0 ? entry->left : entry->right;
    }
    return NULL;
}

static uint32_t skew(tw_name_entry *entries, uint32_t top) {
    uint32_t left = entries[top - 1].left;
    if (!left || entries[left - 1].level != entries[top - 1].level) return top;
    entries[top - 1].left = entries[left - 1].right;
    entries[left - 1].right = top;
    return left;
}

static uint32_t split(tw_name_entry *entries, uint32_t top) {
    uint32_t right = entries[top - 1].right;
    uint32_t beyond = right ? entries[right - 1].right : 0;
    if (!beyond || entries[beyond - 1].level != entries[top - 1].level) return top;
    entries[top - 1].right = entries[right - 1].left;
    entries[right - 1].left = top;
    entries[right - 1].level++;
    return right;
}

/* Returns the subtree's new root. */
static uint32_t insert(tw_name_entry *entries, uint32_t top, uint32_t added) {
    if (!top) return added;
    tw_name_entry *entry = &entries[top - 1];
    uint32_t *side =
        strcmp(entries[added - 1].name, entry->name) < 0 ? &entry->left : &entry->right;
    *side = insert(entries, *side, added);
    return split(entries, skew(entries, top));
}

bool tw_name_add(tw_parser *parser, tw_name_index *index, tw_name_entry entry, size_t at) {
    if (tw_name_find(index, entry.name)) {
        return tw_parser_fail(parser, at, "'%s' is declared twice", entry.name);
    }
    bool grown = tw_reserve(parser->allocator, &index->entries, &index->capacity, index->count + 1,
                            sizeof entry);
    if (!tw_parser_allocated(parser, grown)) return false;

    uint32_t root = index->count ? index->root : 0;
    index->entries[index->count++] = entry;
    index->root = insert(index->entries, root, index->count);
    return true;
}

void tw_name_index_free(const tw_parser *parser, tw_name_index *index) {
    tw_free(parser->allocator, index->entries, index->capacity, sizeof *index->entries);
}
