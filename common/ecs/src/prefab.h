/* What a prefab is made of, for the code that spawns from it. */
#ifndef TW_ECS_PREFAB_H
#define TW_ECS_PREFAB_H

#include <tickwire/prefab.h>

typedef struct tw_prefab_part {
    tw_type_id id;
    void *value;
} tw_prefab_part;

struct tw_prefab {
    tw_prefabs *collection;
    char *name;
    uint32_t place;
    tw_prefab_part *parts;
    uint32_t part_count, part_capacity;
};

#endif
