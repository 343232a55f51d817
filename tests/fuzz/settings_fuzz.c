/* Flags and a configuration file. The input is the file, then the arguments, with a zero between
 * each two. What is accepted must be within its declared limits. */
#include "base/text.h"
#include "support/support.h"

#include <tickwire/settings.h>

enum { MAX_ARGUMENTS = 16 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *path;
    static FILE *discard;
    if (!path) path = temp_path("fuzz.ini");
    if (!discard) discard = fopen("/dev/null", "w");

    char *text = calloc(size + 1, 1);
    if (!text || !discard) abort();
    if (size) memcpy(text, data, size);
    write_file(path, text, strlen(text));

    char *argv[MAX_ARGUMENTS] = {"fuzz", "--config", (char *)path};
    int argc = 3;
    for (char *at = text + strlen(text) + 1; at < text + size && argc < MAX_ARGUMENTS;
         at += strlen(at) + 1) {
        bool names_a_file = strcasestr(at, "config") && strcmp(at, "--print-config") != 0;
        if (!names_a_file) argv[argc++] = at;
    }

    bool on = false;
    uint32_t rate = 60;
    uint64_t ticks = 0;
    double seconds = 0;
    const char *name = NULL, *format = "text", *password = NULL;
    const tw_setting list[] = {
        {"on", .on = &on, .letter = 'o'},
        {"tick-rate", .u32 = &rate, .min = 1, .max = 1000},
        {"ticks", .u64 = &ticks},
        {"seconds", .number = &seconds, .max = 10},
        {"name", .text = &name},
        {"format", .text = &format, .choices = "text|json"},
        {"password", .text = &password, .secret = true},
        {0},
    };
    const tw_settings_desc desc = {
        .program = "fuzz", .settings = list, .max_arguments = 2, .config_file = true};

    FILE *out = stdout, *err = stderr;
    stdout = stderr = discard;
    tw_settings *settings;
    tw_settings_read(&desc, argc, argv, &settings);
    stdout = out, stderr = err;

    if (settings) {
        if (rate < 1 || rate > 1000 || !(seconds >= 0 && seconds <= 10)) abort();
        if (strcmp(format, "text") != 0 && strcmp(format, "json") != 0) abort();
        if (password && tw_is_blank(password)) abort();
    }
    tw_settings_destroy(settings);
    free(text);
    return 0;
}
