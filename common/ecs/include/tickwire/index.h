/* An index: a query's entities, sorted by a key. It gives an order (sprites by layer) and look-ups
 * (the members of a team), and leaves the tables alone.
 *
 * It shows the world as of its last update. Entities with equal keys come in the order of their
 * indices. Any number of threads may read it between updates. */
#ifndef TICKWIRE_INDEX_H
#define TICKWIRE_INDEX_H

#include <tickwire/query.h>

TW_BEGIN_API

typedef struct tw_index tw_index;

typedef struct tw_index_desc {
    tw_type_id component; /* holds the key */
    /* The key is this field, of any kind but a quaternion. Strings are grouped, not alphabetical.
     */
    const char *field;
    /* Or it is computed from the component, which may then be a local one. */
    double (*key)(void *user, const void *value);
    void *user;
    tw_query_desc filter; /* what else its entities must match */
    uint64_t reserved[4];
} tw_index_desc;

/* Part of an index, valid until its next update. */
typedef struct tw_entities {
    const tw_entity *items;
    uint32_t count;
} tw_entities;

/* It starts empty. The world must outlive it. An unknown component or field is TW_ERR_NOT_FOUND. */
tw_result tw_index_create(const tw_world *world, const tw_index_desc *desc, tw_index **out,
                          tw_error *err);
void tw_index_destroy(tw_index *index);

/* Reads and sorts every key, in linear time. After TW_ERR_MEMORY it is as it was. */
tw_result tw_index_update(tw_index *index);

tw_entities tw_index_all(const tw_index *index);
/* Those whose key equals that of `value`, a struct of the index's component. */
tw_entities tw_index_find(const tw_index *index, const void *value);
/* Those from the key of `low` to that of `high`, both included. NULL leaves an end open. */
tw_entities tw_index_range(const tw_index *index, const void *low, const void *high);

TW_END_API
#endif
