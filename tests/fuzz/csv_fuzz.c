/* Any bytes as a table to import, with a schema and without. What is imported must play. */
#include "import.h"
#include "sample.h"
#include "support/support.h"

static void import_and_play(const uint8_t *data, size_t size, const tw_schema *schema) {
    static const char *path;
    if (!path) path = temp_path("imported.twr");

    const import_options options = {.output = path, .force = true, .schema = schema};
    FILE *file = fmemopen((void *)data, size, "rb");
    if (!file || !import_table(file, "the table", &options)) return;

    tw_replay *replay;
    if (tw_replay_open(&(tw_replay_desc){.path = path}, &replay, NULL) != TW_OK) abort();
    uint64_t ticks = 0;
    while (tw_replay_step(replay, NULL) == TW_OK) ticks++;

    const tw_replay_info *info = tw_replay_get_info(replay);
    if (ticks != info->ticks || info->damaged || info->truncated) abort();
    tw_replay_close(replay);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    import_and_play(data, size, NULL);
    import_and_play(data, size, &sample_schema);
    return 0;
}
