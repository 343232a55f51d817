/* bench-recording: how small recordings are, and what writing, playing and seeking them costs. */
#include "benchmarks.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void require(tw_result result, const tw_error *err) {
    if (!succeeded(result, err)) exit(TW_EXIT_FAILED);
}

static bool chosen(const char *only, const char *name) {
    return strcmp(only, "all") == 0 || strcmp(only, name) == 0;
}

int main(int argc, char **argv) {
    const char *only = "all";
    const char *traces = NULL;
    double hours = 10;
    const tw_setting flags[] = {
        {"only", "NAME", "all, size, seek, playback or tick", .text = &only,
         .choices = "all|size|seek|playback|tick"},
        {"traces", "FOLDER", "matches as NAME.csv.xz, and their own games' bytes in peers.csv",
         .text = &traces},
        {"hours", "N", "the length of the long recording", .number = &hours, .min = 0.1},
        {0},
    };
    const tw_settings_desc desc = {.program = "bench-recording",
                                   .summary = "Measures the size and speed of recordings.",
                                   .example = "bench-recording --only seek",
                                   .settings = flags};
    tw_settings *settings;
    int status = tw_settings_read(&desc, argc, argv, &settings);
    if (!settings) return status;

    char scratch[] = "/tmp/bench-recording-XXXXXX";
    int file = mkstemp(scratch);
    if (file < 0) return exit_status(fail("cannot create %s", scratch));
    close(file);

    if (chosen(only, "size") && traces) measure_traces(traces, scratch);
    if (chosen(only, "size") && !traces) puts("size: not measured, for want of --traces");
    if (chosen(only, "playback")) measure_playback(scratch);
    for (int journal = 0; journal <= 1 && chosen(only, "tick"); journal++) {
        measure_tick_cost(0, journal, scratch);
        measure_tick_cost(8, journal, scratch);
    }
    if (chosen(only, "seek")) measure_seeks(hours, scratch);

    remove(scratch);
    tw_settings_destroy(settings);
    return TW_EXIT_DONE;
}
