/* export: a row of CSV or a line of JSON for each entity and tick, or for each event. */
#include "commands.h"
#include "csv/cell.h"
#include "print.h"
#include "tick_reader.h"

#include <string.h>

typedef struct export_options {
    const char *format;
    bool events_only;
} export_options;

static bool has_columns(const tick_reader *reader, tw_type_id id, bool events) {
    const tw_type *type = tw_schema_type(reader->schema, id);
    return wants_type(reader, id) && (events ? type->role == TW_ROLE_EVENT : is_component(type));
}

static void print_csv_header(const tick_reader *reader, bool events) {
    fputs(events ? "tick,event,sender" : "tick,entity,generation", stdout);
    for (tw_type_id id = 1; id <= reader->schema->type_count; id++) {
        if (!has_columns(reader, id, events)) continue;

        const tw_type *type = tw_schema_type(reader->schema, id);
        for (uint32_t i = 0; i < column_count(type); i++) {
            char name[FIELD_TEXT_SIZE];
            putchar(',');
            print_csv_text(column_name(type, i, name, sizeof name));
        }
    }
    putchar('\n');
}

static void print_csv_cells(const tw_type *type, bool present, const void *value) {
    for (uint32_t i = 0; i < column_count(type); i++) {
        putchar(',');
        if (!present) continue;

        char text[FIELD_TEXT_SIZE];
        if (type->field_count == 0)
            putchar('1');
        else if (field_is_text(&type->fields[i]))
            print_csv_text(field_text(&type->fields[i], value, text));
        else
            fputs(field_text(&type->fields[i], value, text), stdout);
    }
}

static void print_csv_entity(const tick_reader *reader, tw_entity entity) {
    printf("%" PRIu64 ",%" PRIu32 ",%" PRIu32, reader->tick->tick, tw_entity_index(entity),
           tw_entity_generation(entity));
    for (tw_type_id id = 1; id <= reader->schema->type_count; id++)
        if (has_columns(reader, id, false))
            print_csv_cells(tw_schema_type(reader->schema, id), tw_has(reader->world, entity, id),
                            tw_get(reader->world, entity, id));
    putchar('\n');
}

static void print_csv_event(const tick_reader *reader, const tw_event *event) {
    printf("%" PRIu64 ",", event->tick);
    print_csv_text(tw_schema_type(reader->schema, event->type)->name);
    printf(",%" PRIu64, event->sender);
    for (tw_type_id id = 1; id <= reader->schema->type_count; id++)
        if (has_columns(reader, id, true))
            print_csv_cells(tw_schema_type(reader->schema, id), id == event->type, event->value);
    putchar('\n');
}

static void print_json_entity(const tick_reader *reader, tw_entity entity) {
    printf("{\"tick\":%" PRIu64 ",\"entity\":%" PRIu32 ",\"generation\":%" PRIu32,
           reader->tick->tick, tw_entity_index(entity), tw_entity_generation(entity));
    if (!reader->tick->complete) fputs(",\"complete\":false", stdout);

    tw_entity parent = tw_entity_parent(reader->world, entity);
    if (parent) {
        fputs(",\"parent\":\"", stdout);
        print_entity(parent);
        putchar('"');
    }

    const char *separator = "";
    fputs(",\"components\":{", stdout);
    for (tw_type_id id = 1; id <= reader->schema->type_count; id++) {
        if (!has_columns(reader, id, false) || !tw_has(reader->world, entity, id)) continue;
        const tw_type *type = tw_schema_type(reader->schema, id);
        fputs(separator, stdout);
        print_json_string(type->name);
        putchar(':');
        print_json_value(type, tw_get(reader->world, entity, id));
        separator = ",";
    }
    puts("}}");
}

static void print_json_event(const tick_reader *reader, const tw_event *event) {
    const tw_type *type = tw_schema_type(reader->schema, event->type);
    printf("{\"tick\":%" PRIu64 ",\"event\":", event->tick);
    print_json_string(type->name);
    printf(",\"sender\":%" PRIu64 ",\"fields\":", event->sender);
    print_json_value(type, event->value);
    puts("}");
}

static bool lists_only_events(const tick_reader *reader) {
    for (tw_type_id id = 1; reader->types && id <= reader->schema->type_count; id++)
        if (has_columns(reader, id, false)) return false;
    return reader->types != NULL;
}

static void warn_of_types_left_out(const tick_reader *reader, bool entities, bool events) {
    for (tw_type_id id = 1; reader->types && id <= reader->schema->type_count; id++) {
        const char *name = tw_schema_type(reader->schema, id)->name;
        if (!entities && has_columns(reader, id, false))
            warn("%s is left out: it is a component, and --events writes only events", name);
        if (!events && has_columns(reader, id, true))
            warn("%s is left out: it is an event; export it by itself, or use --format jsonl",
                 name);
    }
}

static bool export(tick_reader *reader, void *user) {
    const export_options *options = user;
    bool csv = strcmp(options->format, "csv") == 0;
    bool entities = !options->events_only && !lists_only_events(reader);
    bool events = !entities || !csv; /* a table has rows of one kind */
    warn_of_types_left_out(reader, entities, events);
    if (csv) print_csv_header(reader, events);

    while (reader_next(reader)) {
        tw_query query = tw_query_begin(reader->world, &(tw_query_desc){0});
        while (entities && tw_query_next(&query))
            if (wants_entity(reader, query.entity))
                (csv ? print_csv_entity : print_json_entity)(reader, query.entity);

        for (uint32_t i = 0; events && i < reader->tick->event_count; i++)
            if (wants_event(reader, &reader->tick->events[i]))
                (csv ? print_csv_event : print_json_event)(reader, &reader->tick->events[i]);
    }
    if (reader->ticks_read == 0) explain_no_ticks(reader);
    return true;
}

int export_command(int argc, char **argv) {
    export_options options = {.format = "csv"};
    const tw_setting flags[] = {
        {"format", "FORMAT", "a table, or JSON lines, which have the events too",
         .text = &options.format, .choices = "csv|jsonl"},
        {"events", NULL, "write the events in place of the entities", .on = &options.events_only},
        {0},
    };
    const reader_command command = {
        .settings = {.program = PROGRAM " export",
                     .arguments = "FILE",
                     .summary = "Writes each live entity of each tick to standard output.",
                     .example = PROGRAM " export match.twr --from 600 --to 1200 > fight.csv",
                     .settings = flags},
        .flags = READ_FILTERS,
        .verb = "exporting",
        .run = export,
    };
    return reader_main(&command, &options, argc, argv);
}
