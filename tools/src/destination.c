/* Refuses to overwrite, and spools a recording until it is whole. It is then copied, not renamed,
 * because the destination may be a pipe or a device. */
#include "destination.h"

#include <errno.h>
#include <string.h>

tw_setting output_setting(const char **path) {
    return (tw_setting){"output", "FILE", "the recording to make", .text = path, .letter = 'o'};
}

tw_setting force_setting(bool *force) {
    return (tw_setting){"force", NULL, "overwrite a file that exists", .on = force};
}

int missing_output(void) {
    return wrong_usage("say where the recording goes, with -o FILE");
}

int check_output_flag(const char *output, const char *input) {
    if (!output) return missing_output();
    if (is_pipe(output) || strcmp(output, input) != 0) return TW_EXIT_DONE;
    return wrong_usage("-o names the input itself; give the recording another name");
}

bool check_destination(const char *path, bool force) {
    if (is_pipe(path)) return true;

    FILE *probe = fopen(path, "wbx");
    if (probe) {
        fclose(probe);
        remove(path);
        return true;
    }
    if (errno != EEXIST) return complain("cannot create %s: %s", path, strerror(errno));
    return force || complain("%s exists already; --force overwrites it", path);
}

static size_t write_stream(void *stream, const void *bytes, size_t size) {
    size_t written = fwrite(bytes, 1, size, stream);
    return fflush(stream) == 0 ? written : 0;
}

tw_sink stream_sink(FILE *stream) {
    return (tw_sink){.write = write_stream, .user = stream};
}

bool draft_begin(draft_recording *draft, tw_recorder_desc desc) {
    draft->spool = tmpfile();
    if (!draft->spool) return complain("cannot create a temporary file: %s", strerror(errno));

    tw_error err;
    desc.sink = stream_sink(draft->spool);
    desc.wait_for_disk = true;
    return succeeded(tw_recorder_open(&desc, &draft->recorder, &err), &err);
}

static bool publish(const draft_recording *draft) {
    rewind(draft->spool);
    if (is_pipe(draft->path)) return copy_stream(draft->spool, stdout) || !output_open();

    FILE *file = fopen(draft->path, "wbx");
    bool created = file != NULL;
    if (!created && draft->force) file = fopen(draft->path, "wb");
    if (!file) return complain("cannot create %s: %s", draft->path, strerror(errno));

    bool copied = copy_stream(draft->spool, file);
    if (fclose(file) == 0 && copied) return true;

    warn("cannot write %s: %s", draft->path, strerror(errno));
    if (created) remove(draft->path);
    return false;
}

bool draft_end(draft_recording *draft, bool keep) {
    tw_error err;
    tw_result result = tw_recorder_close(draft->recorder, &err);
    keep = keep && succeeded(result, &err) && publish(draft);
    if (draft->spool) fclose(draft->spool);
    return keep;
}
