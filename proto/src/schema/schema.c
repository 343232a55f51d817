/* Look-ups in any schema, and the memory of a parsed one: a chain of chunks, freed together. */
#include "schema/parser.h"

#include "base/memory.h"

#include <string.h>

enum { CHUNK_WORDS = 1024 };

typedef struct tw_schema_chunk {
    struct tw_schema_chunk *next;
    size_t used, capacity;
    uint64_t words[];
} tw_schema_chunk;

static size_t chunk_size(size_t words) {
    return sizeof(tw_schema_chunk) + words * sizeof(uint64_t);
}

void *tw_parsed_alloc(tw_parsed *parsed, size_t size) {
    size_t words = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    tw_schema_chunk *chunk = parsed->chunks;
    if (!chunk || words > chunk->capacity - chunk->used) {
        size_t capacity = TW_MAX(words, CHUNK_WORDS);
        chunk = tw_alloc(&parsed->allocator, 1, chunk_size(capacity));
        if (!chunk) return NULL;
        chunk->next = parsed->chunks;
        chunk->capacity = capacity;
        parsed->chunks = chunk;
    }

    chunk->used += words;
    return chunk->words + (chunk->used - words);
}

void tw_schema_destroy(tw_schema *schema) {
    if (!schema) return;

    tw_parsed *parsed = (tw_parsed *)schema;
    tw_allocator allocator = parsed->allocator;
    while (parsed->chunks) {
        tw_schema_chunk *chunk = parsed->chunks;
        parsed->chunks = chunk->next;
        tw_free(&allocator, chunk, 1, chunk_size(chunk->capacity));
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
