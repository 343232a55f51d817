/* Look-ups in any schema, and the memory of a parsed one: a chain of blocks, freed together. */
#include "schema/parser.h"

#include "base/memory.h"

#include <string.h>

enum { BLOCK_WORDS = 1024 };

typedef struct tw_block {
    struct tw_block *next;
    size_t used, capacity;
    uint64_t words[];
} tw_block;

static size_t block_size(size_t words) {
    return sizeof(tw_block) + words * sizeof(uint64_t);
}

void *tw_parsed_alloc(tw_parsed *parsed, size_t size) {
    size_t words = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    tw_block *block = parsed->blocks;
    if (!block || words > block->capacity - block->used) {
        size_t capacity = TW_MAX(words, BLOCK_WORDS);
        block = tw_alloc(&parsed->allocator, 1, block_size(capacity));
        if (!block) return NULL;
        block->next = parsed->blocks;
        block->capacity = capacity;
        parsed->blocks = block;
    }

    block->used += words;
    return block->words + (block->used - words);
}

void tw_schema_destroy(tw_schema *schema) {
    if (!schema) return;

    tw_parsed *parsed = (tw_parsed *)schema;
    tw_allocator allocator = parsed->allocator;
    while (parsed->blocks) {
        tw_block *block = parsed->blocks;
        parsed->blocks = block->next;
        tw_free(&allocator, block, 1, block_size(block->capacity));
    }
    tw_free(&allocator, parsed, 1, sizeof *parsed);
}

const tw_declaration *tw_schema_declarations(const tw_schema *schema) {
    return ((const tw_parsed *)schema)->declarations;
}

tw_name tw_schema_declared_name(const tw_schema *schema) {
    return ((const tw_parsed *)schema)->name;
}

tw_type_id tw_schema_find(const tw_schema *schema, const char *name) {
    for (uint32_t i = 0; schema && i < schema->type_count; i++) {
        if (strcmp(schema->types[i].name, name) == 0) return i + 1;
    }
    return 0;
}

const tw_type *tw_schema_type(const tw_schema *schema, tw_type_id id) {
    return schema && id >= 1 && id <= schema->type_count ? &schema->types[id - 1] : NULL;
}

const tw_field *tw_type_field(const tw_type *type, const char *name) {
    for (uint32_t i = 0; type && i < type->field_count; i++) {
        if (strcmp(type->fields[i].name, name) == 0) return &type->fields[i];
    }
    return NULL;
}
