/* info and verify: what a recording says of itself, and whether that is true. */
#include "commands.h"
#include "print.h"
#include "tick_reader.h"

#include <stdlib.h>
#include <string.h>

static char *schema_text(const tw_schema *schema) {
    size_t size = tw_schema_print(schema, 0, NULL, 0) + 1;
    char *text = allocate(size, 1);
    tw_schema_print(schema, 0, text, size);
    return text;
}

/* For a line such as `    u8 "cells[20]" [max = 9]`. */
static bool declares_folded_field(const char *line) {
    const char *name = line + strcspn(line, "\"[\n");
    return line[0] == ' ' && *name == '"' && is_folded(name + 1, strcspn(name + 1, "\"\n"));
}

/* Flat text has a line for each element of an array, and terrain has thousands. */
static void print_schema(const char *text) {
    puts("\nschema:");
    uint32_t folded = 0;
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        if (declares_folded_field(text)) {
            folded++;
            continue;
        }
        if (folded) printf("    # and %" PRIu32 " more, which --json lists\n", folded);
        folded = 0;
        printf("%.*s\n", (int)length, text);
    }
}

static void print_json_contents(const tw_replay_contents *contents) {
    fputs("\"worlds\":[", stdout);
    for (uint32_t i = 0; i < contents->world_count; i++) {
        const tw_world_summary *world = &contents->worlds[i];
        printf("%s{\"world\":%" PRIu32 ",\"first_tick\":%" PRIu64 ",\"last_tick\":%" PRIu64
               ",\"ticks\":%" PRIu64 "}",
               i > 0 ? "," : "", world->world, world->first_tick, world->last_tick, world->ticks);
    }
    fputs("],\"players\":[", stdout);
    for (uint32_t i = 0; i < contents->player_count; i++) {
        const tw_player_summary *player = &contents->players[i];
        printf("%s{\"id\":%" PRIu64 ",\"name\":", i > 0 ? "," : "", player->id);
        print_json_string(player->name);
        printf(",\"team\":%" PRIu32 ",\"round_trip_ms\":%.0f,\"first_tick\":%" PRIu64
               ",\"last_tick\":%" PRIu64 ",\"ticks\":%" PRIu64 "}",
               player->team, player->round_trip_ms, player->first_tick, player->last_tick,
               player->ticks);
    }
    putchar(']');
}

static void print_json(const tw_replay_info *info, const tw_replay_contents *contents,
                       const char *schema) {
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
    fputs("},", stdout);
    print_json_contents(contents);
    fputs(",\"schema\":", stdout);
    print_json_string(schema);
    puts("}");
}

static void print_span(const tw_replay_info *info, tw_tick first, tw_tick last) {
    char from[TIME_TEXT_SIZE], to[TIME_TEXT_SIZE];
    printf("ticks %" PRIu64 " to %" PRIu64 " (%s to %s)", first, last,
           time_text(first - info->first_tick, info->tick_rate, from),
           time_text(last - info->first_tick, info->tick_rate, to));
}

static void print_contents(const tw_replay_info *info, const tw_replay_contents *contents) {
    if (contents->world_count > 0) puts("\nworlds:");
    for (uint32_t i = 0; i < contents->world_count; i++) {
        printf("  %" PRIu32 ": ", contents->worlds[i].world);
        print_span(info, contents->worlds[i].first_tick, contents->worlds[i].last_tick);
        putchar('\n');
    }

    if (contents->player_count > 0) puts("\nplayers:");
    for (uint32_t i = 0; i < contents->player_count; i++) {
        const tw_player_summary *player = &contents->players[i];
        printf("  %" PRIu64 ": ", player->id);
        print_json_string(player->name);
        if (player->team) printf(", team %" PRIu32, player->team);
        printf(", round trip %.0f ms, ", player->round_trip_ms);
        print_span(info, player->first_tick, player->last_tick);
        putchar('\n');
    }
}

static void print_summary(const tw_replay_info *info, const tw_replay_contents *contents,
                          const char *schema) {
    printf("ticks: %" PRIu64, info->ticks);
    if (info->ticks > 0)
        printf(", from %" PRIu64 " to %" PRIu64 " (%.1f s)", info->first_tick, info->last_tick,
               ((double)(info->last_tick - info->first_tick) + 1) / info->tick_rate);
    printf("\ntick rate: %" PRIu32 " Hz\nsize: %" PRIu64 " bytes", info->tick_rate, info->size);
    if (info->ticks > 0) printf(", %.1f a tick", (double)info->size / (double)info->ticks);
    printf("\nformat version: %" PRIu32 "\ntruncated: %s\n", info->format_version,
           info->truncated ? "yes" : "no");
    print_contents(info, contents);

    puts("\nmetadata:");
    for (uint32_t i = 0; i < info->metadata_count; i++) {
        fputs("  ", stdout);
        print_text(info->metadata[i].key);
        fputs(": ", stdout);
        print_text(info->metadata[i].value);
        putchar('\n');
    }
    print_schema(schema);
}

static void print_save(const tick_reader *reader, bool json) {
    char *schema = schema_text(reader->schema);
    tw_tick tick = reader->save_tick.tick;
    uint32_t entities = tw_entity_count(reader->world);
    if (json) {
        printf("{\"save\":true,\"ticks\":1,\"first_tick\":%" PRIu64 ",\"last_tick\":%" PRIu64
               ",\"entities\":%" PRIu32 ",\"schema\":",
               tick, tick, entities);
        print_json_string(schema);
        puts("}");
    } else {
        printf("a save of tick %" PRIu64 "\nentities: %" PRIu32 "\n", tick, entities);
        print_schema(schema);
    }
    free(schema);
}

static bool print_info(tick_reader *reader, void *json) {
    if (!reader->replay) {
        print_save(reader, *(bool *)json);
        return true;
    }
    while (reader->piped && reader_next(reader)) continue;
    if (reader->failed) return false;

    tw_error err;
    tw_replay_contents contents;
    if (!succeeded(tw_replay_get_contents(reader->replay, &contents, &err), &err)) return false;

    const tw_replay_info *info = tw_replay_get_info(reader->replay);
    char *schema = schema_text(info->schema);
    (*(bool *)json ? print_json : print_summary)(info, &contents, schema);
    free(schema);
    return true;
}

int info_command(int argc, char **argv) {
    bool json = false;
    const tw_setting flags[] = {{"json", NULL, "print one JSON object", .on = &json}, {0}};
    const reader_command command = {
        .settings = {.program = PROGRAM " info",
                     .arguments = "FILE",
                     .summary =
                         "Shows a recording's worlds, players, metadata and schema, or a save's.",
                     .example = PROGRAM " info match.twr --json",
                     .settings = flags},
        .flags = READ_SAVES,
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
