/* cut: plays a range of ticks into a new recording. So it also mends one that was cut short. */
#include "commands.h"
#include "destination.h"
#include "tick_reader.h"

typedef struct cut_options {
    const char *output;
    bool force;
} cut_options;

static tw_result copy_tick(const tick_reader *reader, tw_recorder *recorder, bool new_world,
                           tw_error *err) {
    const tw_replay_tick *tick = reader->tick;
    tw_result result = TW_OK;
    if (new_world) result = tw_recorder_begin_world(recorder, tick->level, tick->level_size, err);
    return result == TW_OK ? tw_recorder_copy(recorder, reader->replay, err) : result;
}

static bool copy_ticks(tick_reader *reader, tw_recorder *recorder) {
    for (uint32_t world = 0; reader_next(reader); world = reader->tick->world) {
        tw_error err;
        bool new_world = reader->ticks_read == 1 || reader->tick->world != world;
        if (!succeeded(copy_tick(reader, recorder, new_world, &err), &err)) return false;
    }
    if (reader->failed) return false;
    return reader->ticks_read > 0 || explain_no_ticks(reader);
}

static bool cut(tick_reader *reader, void *user) {
    const cut_options *options = user;
    if (!check_destination(options->output, options->force)) return false;

    const tw_replay_info *info = tw_replay_get_info(reader->replay);
    const tw_recorder_desc desc = {
        .schema = reader->schema,
        .tick_rate = info->tick_rate,
        .metadata = info->metadata,
        .metadata_count = info->metadata_count,
    };
    spooled_recording spooled = {.path = options->output, .force = options->force};
    bool copied = spool_begin(&spooled, desc) && copy_ticks(reader, spooled.recorder);
    return spool_end(&spooled, copied);
}

int cut_command(int argc, char **argv) {
    cut_options options = {0};
    const tw_setting flags[] = {
        output_setting(&options.output), force_setting(&options.force), {0}};
    const reader_command command = {
        .settings =
            {.program = PROGRAM " cut",
             .arguments = "FILE -o FILE",
             .summary =
                 "Copies a range of ticks, with their events and players, to a new recording.",
             .example = PROGRAM " cut match.twr --from 1:30 --to 1:45 -o fight.twr",
             .settings = flags},
        .flags = READ_RANGE | READ_AS | READ_KEEPS_PRIVATE,
        .verb = "cutting",
        .run = cut,
        .output = &options.output,
    };
    return reader_main(&command, &options, argc, argv);
}
