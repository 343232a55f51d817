/* bench-ecs: the world beside plain arrays, a hash map and EnTT. */
#include "benchmarks.h"

#include <tickwire/settings.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void must(tw_result result) {
    if (result == TW_OK) return;
    fprintf(stderr, "bench-ecs: a call failed with code %d\n", (int)result);
    exit(TW_EXIT_FAILED);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    must(memory ? TW_OK : TW_ERR_MEMORY);
    return memory;
}

static bool wanted(const char *chosen, const char *part) {
    return strcmp(chosen, "all") == 0 || strcmp(chosen, part) == 0;
}

static void run(const char *part, const uint32_t *sizes, size_t size_count) {
    score total = {0};
    for (size_t i = 0; i < size_count; i++) {
        if (wanted(part, "changes")) time_changes(sizes[i], &total);
        if (wanted(part, "joins")) time_joins(sizes[i], &total);
    }
    if (total.lines) {
        printf("\ngeometric mean of %u lines: %.2f times as fast as EnTT's better way for each\n",
               total.lines, exp(-total.log_sum / total.lines));
    }
    if (!wanted(part, "world")) return;

    printf("\n");
    for (size_t i = 0; i < size_count; i++) time_copy(sizes[i]);
    measure_memory();
    time_spatial();
    time_threads();
}

int main(int argc, char **argv) {
    static const uint32_t usual_sizes[] = {10000, 100000, 1000000};
    const char *part = "all";
    uint32_t size = 0;
    const tw_setting list[] = {
        {"part", "NAME", "all, changes, joins or world", .text = &part,
         .choices = "all|changes|joins|world"},
        {"entities", "N", "one size of world; 0 is 10,000, 100,000 and 1,000,000", .u32 = &size,
         .max = 1000000},
        {0},
    };
    tw_settings *settings;
    tw_settings_desc desc = {.program = "bench-ecs",
                             .summary = "Times the world beside arrays, a hash map and EnTT.",
                             .example = "bench-ecs --part joins --entities 100000",
                             .settings = list};
    int status = tw_settings_read(&desc, argc, argv, &settings);
    if (!settings) return status;

    run(part, size ? &size : usual_sizes, size ? 1 : sizeof usual_sizes / sizeof *usual_sizes);
    tw_settings_destroy(settings);
    return TW_EXIT_DONE;
}
