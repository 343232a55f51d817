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

static void measure_matches(const char *scratch) {
    static const struct {
        uint32_t players, npcs;
        float view_radius;
    } matches[] = {{2, 0, 0}, {8, 8, 0}, {16, 0, 0}, {8, 56, 1000}, {64, 0, 1000}, {64, 0, 0}};
    for (size_t i = 0; i < COUNT(matches); i++) {
        char label[80];
        snprintf(label, sizeof label, "%u players, %u NPCs, a view radius of %.0f",
                 matches[i].players, matches[i].npcs, (double)matches[i].view_radius);
        record_players(matches[i].players, matches[i].npcs, matches[i].view_radius, scratch);
        measure_growth(label, scratch);
    }
}

int main(int argc, char **argv) {
    const char *only = "all";
    const char *traces = NULL;
    const char *recording = NULL;
    double hours = 10;
    const tw_setting flags[] = {
        {"only", "NAME", "all, size, growth, seek, playback or tick", .text = &only,
         .choices = "all|size|growth|seek|playback|tick"},
        {"traces", "FOLDER", "matches as NAME.csv.xz, and their own games' bytes in peers.csv",
         .text = &traces},
        {"recording", "FILE", "your own, for the growth benchmark", .text = &recording},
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
    if (chosen(only, "growth") && recording) measure_growth(recording, recording);
    if (chosen(only, "growth") && !recording) measure_matches(scratch);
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
