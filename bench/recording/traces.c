/* The size of real matches as recordings, beside their CSV under xz. */
#include "benchmarks.h"

#include "import.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

/* The path reaches the shell through the environment, where no character is special. */
static FILE *unpack(const char *path) {
    setenv("TRACE", path, 1);
    FILE *pipe = popen("xz -dc -- \"$TRACE\"", "r");
    FILE *file = tmpfile();
    if (!pipe || !file || !copy_stream(pipe, file) || pclose(pipe) != 0)
        exit(exit_status(complain("cannot unpack %s", path)));
    rewind(file);
    return file;
}

static long size_of(const char *path) {
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    if (file) fclose(file);
    return size;
}

void measure_traces(const char *folder, const char *scratch) {
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/*.csv.xz", folder);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0) exit(exit_status(complain("there is no %s", pattern)));

    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        const import_options options = {.output = scratch, .force = true, .tick_rate = 30};
        if (!import_table(unpack(path), path, &options)) exit(TW_EXIT_FAILED);

        printf("size: %-24s %7ld bytes, against %7ld under xz: %.2f times\n",
               strrchr(path, '/') + 1, size_of(scratch), size_of(path),
               (double)size_of(scratch) / (double)size_of(path));
    }
    globfree(&found);
}
