/* Real matches: their size as recordings beside their CSV under xz, and their bytes a tick as
 * snapshots beside what their own games spend. */
#include "benchmarks.h"

#include "import.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <tickwire/profile.h>

/* The path reaches the shell through the environment, where no character is special. */
static FILE *unpack(const char *path) {
    setenv("TRACE", path, 1);
    FILE *pipe = popen("xz -dc -- \"$TRACE\"", "r");
    FILE *file = tmpfile();
    if (!pipe || !file || !copy_stream(pipe, file) || pclose(pipe) != 0)
        exit(exit_status(fail("cannot unpack %s", path)));
    rewind(file);
    return file;
}

static long size_of(const char *path) {
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    if (file) fclose(file);
    return size;
}

enum { HEADLINE_DELAY = 3 };

typedef struct ratio_sum {
    double sum;
    int count;
} ratio_sum;

static double bytes_per_tick(const char *recording, uint32_t ack_delay) {
    tw_error err;
    tw_replay *replay;
    require(tw_replay_open(&(tw_replay_desc){.path = recording}, &replay, &err), &err);
    const tw_world *world = tw_replay_mirror(replay);

    tw_profiler *profiler;
    const tw_profiler_desc desc = {.schema = tw_world_schema(world), .ack_delay = ack_delay};
    require(tw_profiler_create(&desc, &profiler, &err), &err);
    tw_result result;
    while ((result = tw_replay_step(replay, &err)) == TW_OK)
        require(tw_profiler_send(profiler, world, &err), &err);
    if (result != TW_ERR_CLOSED) require(result, &err);

    const tw_profile *profile = tw_profiler_read(profiler);
    double bytes = (double)profile->bytes / (double)profile->ticks;
    tw_profiler_destroy(profiler);
    tw_replay_close(replay);
    return bytes;
}

/* The folder's peers.csv, if any, has rows of trace,tick_rate,ack_delay,peer_bytes_per_tick. */
static void compare_with_own_game(const char *folder, const char *file_name, const char *recording,
                                  ratio_sum *headline) {
    char line[4096];
    snprintf(line, sizeof line, "%s/peers.csv", folder);
    FILE *peers = fopen(line, "r");
    if (!peers) return;

    while (fgets(line, sizeof line, peers)) {
        char name[64];
        char delay_text[8];
        char peer_text[16];
        if (sscanf(line, "%63[^,],%*[^,],%7[^,],%15[^,]", name, delay_text, peer_text) != 3)
            continue;
        snprintf(line, sizeof line, "%s.csv.xz", name);
        if (strcmp(line, file_name) != 0) continue;

        uint32_t delay = (uint32_t)strtoul(delay_text, NULL, 10);
        double ours = bytes_per_tick(recording, delay);
        double theirs = strtod(peer_text, NULL);
        printf("bytes: %-23s %7.1f a tick at an ack delay of %" PRIu32
               ", against %.1f: %.3f times\n",
               name, ours, delay, theirs, ours / theirs);
        if (delay != HEADLINE_DELAY) continue;
        headline->sum += ours / theirs;
        headline->count++;
    }
    fclose(peers);
}

void measure_traces(const char *folder, const char *scratch) {
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/*.csv.xz", folder);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0) exit(exit_status(fail("there is no %s", pattern)));

    ratio_sum headline = {0};
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        const import_options options = {.output = scratch, .force = true, .tick_rate = 30};
        if (!import_table(unpack(path), path, &options)) exit(TW_EXIT_FAILED);

        printf("size: %-24s %7ld bytes, against %7ld under xz: %.2f times\n",
               strrchr(path, '/') + 1, size_of(scratch), size_of(path),
               (double)size_of(scratch) / (double)size_of(path));
        compare_with_own_game(folder, strrchr(path, '/') + 1, scratch, &headline);
    }
    if (headline.count > 0)
        printf("bytes: the mean of %d at an ack delay of %d is %.3f times\n", headline.count,
               HEADLINE_DELAY, headline.sum / headline.count);
    globfree(&found);
}
