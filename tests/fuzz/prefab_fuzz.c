/* Any text as a prefab file, which also covers the INI reader that configuration shares. */
#include "keep.h"

#include <tickwire/storage.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tw_prefabs *prefabs;
    tw_error err;
    tw_prefabs_parse(&keep_schema, (const char *)data, size, "fuzz", NULL, &prefabs, &err);
    tw_prefabs_destroy(prefabs);
    return 0;
}
