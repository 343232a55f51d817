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
    if (result == TW_ERR_EXISTS) return complain("%s; --force overwrites it", err.message);
    return succeeded(result, &err);
}

static size_t write_stream(void *stream, const void *bytes, size_t size) {
    size_t written = fwrite(bytes, 1, size, stream);
    return fflush(stream) == 0 ? written : 0;
}

tw_sink stream_sink(FILE *stream) {
    return (tw_sink){.write = write_stream, .user = stream};
}

bool draft_begin(draft_recording *draft, tw_recorder_desc desc) {
    tw_error err;
    if (!succeeded(tw_file_open_temporary(&draft->spool, &err), &err)) return false;

    desc.sink = stream_sink(draft->spool);
    desc.wait_for_disk = true;
    return succeeded(tw_recorder_open(&desc, &draft->recorder, &err), &err);
}

static bool publish(const draft_recording *draft) {
    rewind(draft->spool);
    if (is_pipe(draft->path)) return copy_stream(draft->spool, stdout) || !output_open();

    tw_error err;
    return succeeded(tw_file_write_from(draft->path, draft->spool, file_flags(draft->force), &err),
                     &err);
}

bool draft_end(draft_recording *draft, bool keep) {
    tw_error err;
    tw_result result = tw_recorder_close(draft->recorder, &err);
    keep = keep && succeeded(result, &err) && publish(draft);
    if (draft->spool) fclose(draft->spool);
    return keep;
}
