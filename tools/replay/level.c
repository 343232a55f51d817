/* level: the level data of a world, as the game gave it to its server. */
#include "commands.h"
#include "destination.h"
#include "tick_reader.h"

#include <tickwire/file.h>

typedef struct level_options {
    const char *output;
    bool force;
} level_options;

static bool write_level(tick_reader *reader, void *user) {
    const level_options *options = user;
    if (!check_destination(options->output, options->force)) return false;
    if (!reader_next(reader)) return explain_no_ticks(reader);

    const tw_replay_tick *tick = reader->tick;
    if (tick->level_size == 0) return fail("world %" PRIu32 " has no level data", tick->world);
    if (is_pipe(options->output)) {
        fwrite(tick->level, 1, tick->level_size, stdout);
        return true;
    }

    tw_error err;
    uint32_t flags = TW_FILE_ALLOW_PIPE | (options->force ? TW_FILE_OVERWRITE : 0);
    return succeeded(tw_file_write(options->output, tick->level, tick->level_size, flags, &err),
                     &err);
}

int level_command(int argc, char **argv) {
    level_options options = {.output = "-"};
    const tw_setting flags[] = {
        {"output", "FILE", "where it goes", .text = &options.output, .letter = 'o'},
        force_setting(&options.force),
        {0},
    };
    const reader_command command = {
        .settings = {.program = PROGRAM " level",
                     .arguments = "FILE",
                     .summary = "Writes the level data of the first world, or of another.",
                     .example = PROGRAM " level match.twr --world 2 -o round.map",
                     .settings = flags},
        .flags = READ_WORLD,
        .verb = "reading",
        .run = write_level,
        .output = &options.output,
    };
    return reader_main(&command, &options, argc, argv);
}
