/* Checks where a recording goes, and spools it until it is whole, since a pipe cannot be undone. */
#include "destination.h"

#include <tickwire/file.h>

tw_setting output_setting(const char **path) {
    return (tw_setting){"output", "FILE", "the recording to make", .text = path, .letter = 'o'};
}

tw_setting force_setting(bool *force) {
    return (tw_setting){"force", NULL, "overwrite a file that exists", .on = force};
}

int missing_output(void) {
    return wrong_usage("say where the recording goes, with -o FILE");
}

int check_output_flag(const tw_settings *settings, const char *output) {
    if (!output) return missing_output();
    if (is_pipe(output)) return TW_EXIT_DONE;

    tw_error err;
    tw_result result =
        tw_settings_check_output(settings, output, (const char *[]){"output", NULL}, &err);
    return result == TW_OK ? TW_EXIT_DONE : wrong_usage("%s", err.message);
}

static uint32_t file_flags(bool force) {
    return TW_FILE_ALLOW_PIPE | (force ? TW_FILE_OVERWRITE : 0);
}

bool check_destination(const char *path, bool force) {
    if (is_pipe(path)) return true;

    tw_error err;
    tw_result result = tw_file_check_writable(path, file_flags(force), &err);
    if (result == TW_ERR_EXISTS) return fail("%s; --force overwrites it", err.message);
    return succeeded(result, &err);
}

static size_t write_stream(void *stream, const void *bytes, size_t size) {
    size_t written = fwrite(bytes, 1, size, stream);
    return fflush(stream) == 0 ? written : 0;
}

tw_sink stream_sink(FILE *stream) {
    return (tw_sink){.write = write_stream, .user = stream};
}

bool spool_begin(spooled_recording *spooled, tw_recorder_desc desc) {
    tw_error err;
    if (!succeeded(tw_file_open_temporary(&spooled->spool, &err), &err)) return false;

    desc.sink = stream_sink(spooled->spool);
    desc.wait_for_disk = true;
    return succeeded(tw_recorder_open(&desc, &spooled->recorder, &err), &err);
}

static bool publish(const spooled_recording *spooled) {
    rewind(spooled->spool);
    if (is_pipe(spooled->path)) return copy_stream(spooled->spool, stdout) || !output_open();

    tw_error err;
    return succeeded(
        tw_file_write_from(spooled->path, spooled->spool, file_flags(spooled->force), &err), &err);
}

bool spool_end(spooled_recording *spooled, bool keep) {
    tw_error err;
    tw_result result = tw_recorder_close(spooled->recorder, &err);
    keep = keep && succeeded(result, &err) && publish(spooled);
    if (spooled->spool) fclose(spooled->spool);
    return keep;
}
