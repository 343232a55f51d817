/* The file of --report. */
#include "base/file_writer.h"

#include <string.h>

static uint32_t flags_for(const char *path, bool overwrite) {
    int first = tw_file_first_byte(path);
    return TW_FILE_ALLOW_PIPE | (overwrite || first == EOF || first == '{' ? TW_FILE_OVERWRITE : 0);
}

static tw_result explain(tw_result result, tw_error *err) {
    if (result != TW_ERR_EXISTS || !err) return result;
    return tw_fail(err, result, "%s, and is not a report", err->message);
}

tw_result tw_report_check(const char *path, bool overwrite, tw_error *err) {
    return explain(tw_file_check_writable(path, flags_for(path, overwrite), err), err);
}

tw_result tw_report_write(const char *path, const char *json, bool overwrite, tw_error *err) {
    const _Atomic uint32_t timeout_ms = TW_WRITE_TIMEOUT_MS;
    const tw_file_writer_desc desc = {
        .path = path, .flags = flags_for(path, overwrite), .timeout_ms = &timeout_ms};
    return explain(tw_file_writer_run(&desc, json, strlen(json), err), err);
}
