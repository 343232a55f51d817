/* Any text as the inspector's entity filter. The listing must always be JSON. */
#include "dots.h"
#include "server/ops/src/ops.h"

#include <stdlib.h>
#include <string.h>

enum { ENTITIES = 3 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char filter[TW_FILTER_SIZE] = "";
    if (size) memcpy(filter, data, size < sizeof filter ? size : sizeof filter - 1);

    tw_world *world;
    if (tw_world_create(&(tw_world_desc){.schema = &dots_schema}, &world, NULL) != TW_OK) abort();
    for (int i = 0; i < ENTITIES; i++)
        dots_dot_set(world, tw_entity_create(world), dots_dot_default());
    tw_entity_set_name(world, tw_entity_at(world, 0), "first");

    json_t *state = json_object();
    tw_inspect_entities(world, filter, state);
    json_t *listed = json_object_get(state, "entities");
    json_int_t matches = json_integer_value(json_object_get(state, "matches"));
    if (!json_is_string(json_object_get(state, "filter_problem")) || matches > ENTITIES ||
        json_array_size(listed) != (size_t)matches)
        abort();
    json_decref(state);
    tw_world_destroy(world);
    return 0;
}
