/* Queries on the heap, for languages that should not know the struct's size. */
#include "state.h"

#include "base/memory.h"

#include <tickwire/system.h>

typedef struct query_handle {
    tw_query query;
    tw_allocator allocator; /* so that a garbage collector may free it after its world */
} query_handle;

static tw_result keep(const tw_world *world, tw_query query, tw_query **out, tw_error *err) {
    query_handle *handle = tw_alloc(&world->desc.allocator, 1, sizeof *handle);
    *out = handle ? &handle->query : NULL;
    if (!handle) return tw_no_memory(err);
    *handle = (query_handle){query, world->desc.allocator};
    return TW_OK;
}

tw_result tw_query_create(const tw_world *world, const tw_query_desc *desc, tw_query **out,
                          tw_error *err) {
    return keep(world, tw_query_begin(world, desc), out, err);
}

tw_result tw_step_query_create(const tw_step *step, const tw_query_desc *desc, tw_query **out,
                               tw_error *err) {
    return keep(step->world, tw_step_query(step, desc), out, err);
}

void tw_query_destroy(tw_query *query) {
    if (!query) return;
    query_handle *handle = (query_handle *)query;
    tw_allocator allocator = handle->allocator;
    tw_free(&allocator, handle, 1, sizeof *handle);
}

tw_entity tw_query_current(const tw_query *query, uint32_t *out_count) {
    if (out_count) *out_count = query->count;
    return query->entity;
}
