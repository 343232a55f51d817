/* info and verify: what a recording says of itself, and whether that is true. */
#include "commands.h"
#include "print.h"
#include "tick_reader.h"

#include <stdlib.h>

static char *schema_text(const tw_schema *schema) {
    size_t size = tw_schema_print(schema, 0, NULL, 0) + 1;
    char *text = allocate(size, 1);
    tw_schema_print(schema, 0, text, size);
    return text;
}

static void print_json(const tw_replay_info *info, const char *schema) {
    printf("{\"ticks\":%" PRIu64 ",\"first_tick\":%" PRIu64 ",\"last_tick\":%" PRIu64
           ",\"tick_rate\":%" PRIu32 ",\"truncated\":%s,\"bytes\":%" PRIu64
           ",\"format_version\":%" PRIu32 ",\"metadata\":{",
           info->ticks, info->first_tick, info->last_tick, info->tick_rate,
           info->truncated ? "true" : "false", info->size, info->format_version);
    for (uint32_t i = 0; i < info->metadata_count; i++) {
        if (i > 0) putchar(',');
        print_json_string(info->metadata[i].key);
        putchar(':');
        print_json_string(info->metadata[i].value);
    }
    fputs("},\"schema\":", stdout);
    print_json_string(schema);
    puts("}");
}

static void print_summary(const tw_replay_info *info, const char *schema) {
    printf("ticks: %" PRIu64, info->ticks);
    if (info->ticks > 0)
        printf(", from %" PRIu64 " to %" PRIu64 " (%.1f s)", info->first_tick, info->last_tick,
               ((double)(info->last_tick - info->first_tick) + 1) / info->tick_rate);
    printf("\ntick rate: %" PRIu32 " Hz\nsize: %" PRIu64 " bytes", info->tick_rate, info->size);
    if (info->ticks > 0) printf(", %.1f a tick", (double)info->size / (double)info->ticks);
    printf("\nformat version: %" PRIu32 "\ntruncated: %s\n", info->format_version,
           info->truncated ? "yes" : "no");

    puts("\nmetadata:");
    for (uint32_t i = 0; i < info->metadata_count; i++) {
        fputs("  ", stdout);
        print_text(info->metadata[i].key);
        fputs(": ", stdout);
        print_text(info->metadata[i].value);
        putchar('\n');
    }
    printf("\nschema:\n%s", schema);
}

static bool print_info(tick_reader *reader, void *json) {
    while (reader->piped && reader_next(reader)) continue;
    if (reader->failed) return false;

    const tw_replay_info *info = tw_replay_get_info(reader->replay);
    char *schema = schema_text(info->schema);
    (*(bool *)json ? print_json : print_summary)(info, schema);
    free(schema);
    return true;
}

int info_command(int argc, char **argv) {
    bool json = false;
    const tw_setting flags[] = {{"json", NULL, "print one JSON object", .on = &json}, {0}};
    const reader_command command = {
        .settings = {.program = PROGRAM " info",
                     .arguments = "FILE",
                     .summary = "Shows a recording's schema, metadata and size.",
                     .example = PROGRAM " info match.twr --json",
                     .settings = flags},
        .verb = "reading",
        .run = print_info,
    };
    return reader_main(&command, &json, argc, argv);
}

static bool verify(tick_reader *reader, void *options) {
    (void)options;
    while (reader_next(reader)) continue;
    if (reader->failed) return false;

    const tw_replay_info *info = tw_replay_get_info(reader->replay);
    bool whole = !info->truncated && info->damaged == 0 && reader->ticks_read == info->ticks;
    if (whole) {
        printf("ok: %" PRIu64 " ticks\n", reader->ticks_read);
    } else {
        const char *fault = info->truncated && info->damaged == 0 ? "cut short" : "damaged";
        printf("%s: %" PRIu64 " ticks play\n", fault, reader->ticks_read);
    }
    return whole;
}

int verify_command(int argc, char **argv) {
    const reader_command command = {
        .settings = {.program = PROGRAM " verify",
                     .arguments = "FILE",
                     .summary = "Checks every byte, and fails if it is damaged or cut short.",
                     .example = PROGRAM " verify match.twr"},
        .verb = "verifying",
        .run = verify,
    };
    return reader_main(&command, NULL, argc, argv);
}
